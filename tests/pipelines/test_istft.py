import numpy as np
import pytest
from pipeline import assert_transform_accuracy, audio_caps, iq_caps, process
from scipy.signal import get_window

SIZES = (256, 400, 512, 1024, 2048, 4096, 15, 1009)
WINDOWS = ("hann", "hamming", "blackman", "blackman-harris", "flattop", "kaiser", "rectangular")


def noise(rng, shape, dtype):
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize("seed", range(32))
def test_the_round_trip_returns_the_input(seed, backend):
    rng = np.random.default_rng(seed)
    size, window = SIZES[seed % 8], WINDOWS[seed % 7]
    length = int(rng.choice((size, size, size * 3 // 4)))
    hop = int(rng.choice((length // 4, rng.integers(length // 12 + 1, length // 4 + 1))))
    dtype, caps, name = (
        (np.float32, audio_caps, "F32LE"),
        (np.complex64, iq_caps, "CF32LE"),
        (np.float32, audio_caps, "F32LE"),
        (np.float64, audio_caps, "F64LE"),
        (np.complex128, iq_caps, "CF64LE"),
    )[seed % 5]
    channels = int(rng.choice((1, 2, 3)))
    signal = noise(rng, (rng.integers(1, 4 * size), channels), dtype)
    elements = (
        f"cudastft fft-size={size} hop={hop} window={window} window-length={length} "
        f"shift={seed % 2} pad-mode={rng.choice(('reflect', 'zeros'))} ! queue ! cudaistft"
    )
    buffer_bytes = rng.choice((4099, 1 << 20))
    output = process(signal, caps(48000, channels, name), elements, backend, dtype, buffer_bytes)
    assert_transform_accuracy(output, signal)


@pytest.mark.parametrize("symmetric", ["false", "true"])
@pytest.mark.parametrize("window", ["povey", "sqrt-hann", "hann", "kaiser"])
def test_each_form_of_a_window_reaches_the_inverse(window, symmetric, backend):
    signal = noise(np.random.default_rng(1), (3000,), np.float32)
    elements = f"cudastft fft-size=400 window={window} window-symmetric={symmetric} ! cudaistft"
    assert_transform_accuracy(process(signal, audio_caps(16000), elements, backend), signal)


def test_a_window_from_a_file_reaches_the_inverse(backend, tmp_path):
    np.savetxt(tmp_path / "window.txt", np.sqrt(get_window("hann", 400)))
    signal = noise(np.random.default_rng(1), (3000,), np.float32)
    elements = f"cudastft fft-size=512 hop=100 window-location={tmp_path}/window.txt ! cudaistft"
    assert_transform_accuracy(process(signal, audio_caps(16000), elements, backend), signal)


@pytest.mark.parametrize("seed", range(24))
def test_frames_of_no_signal_give_what_torch_gives(seed, backend):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(seed)
    size, window = SIZES[seed % 8], ("hann", "hamming", "blackman")[seed % 3]
    iq, wide, normalized = (rng.random(3) < 0.3).tolist()
    center = window != "hamming" or seed % 2 == 0
    length = int(rng.choice((size, size * 3 // 4))) if center else size
    hop = int(rng.integers(length // 12 + 1, length // 2))
    bins, channels = size if iq else size // 2 + 1, int(rng.choice((1, 2)))
    frames = noise(rng, (rng.integers(2, 20), channels, bins), "c16" if wide else "c8")
    expected = torch.istft(
        torch.from_numpy(frames.astype(complex)).permute(1, 2, 0),
        size,
        hop,
        length,
        torch.from_numpy(get_window(window, length)),
        center,
        normalized,
        return_complex=iq,
    )
    caps = (
        f"application/x-spectrum,format=CF{64 if wide else 32}LE,rate=48000,channels={channels},"
        f"bins={bins},fft-size={size},hop={hop},window={window},window-length={length},"
        f"center={str(center).lower()},norm={'ortho' if normalized else 'backward'}"
    )
    output = process(frames, caps, "cudaistft", backend, frames.dtype if iq else frames.real.dtype)
    assert_transform_accuracy(output, expected.numpy().T)
