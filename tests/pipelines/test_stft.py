import importlib
import wave

import numpy as np
import pytest
import scipy.signal
from pipeline import assert_transform_accuracy, audio_caps, data_file, iq_caps, launch, process

WINDOWS = {
    "hann": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "blackman-harris": "blackmanharris",
    "flattop": "flattop",
    "kaiser": ("kaiser", 12),
    "rectangular": "boxcar",
}
PADDINGS = {"reflect": "pad-mode=reflect", "constant": "pad-mode=zeros", None: "center=false"}


def numpy_stft(signal, size, hop, window, pad_mode="reflect"):
    """[time][channel] to [frame][channel][bin]. A pad_mode of None leaves frames uncentred."""
    signal = signal.astype(np.result_type(signal, np.float64))
    if pad_mode:
        signal = np.pad(signal, [(size // 2, size // 2), (0, 0)], pad_mode)
    before = (size - len(window)) // 2
    frames = np.lib.stride_tricks.sliding_window_view(signal, size, axis=0)[::hop]
    frames = frames * np.pad(window, (before, size - len(window) - before))
    return np.fft.fft(frames) if np.iscomplexobj(signal) else np.fft.rfft(frames)


def noise(random, shape, dtype):
    signal = random.uniform(-1, 1, shape)
    if np.issubdtype(dtype, np.complexfloating):
        signal = signal + 1j * random.uniform(-1, 1, shape)
    return signal.astype(dtype)


def caps_of(signal, rate=48000):
    bits = 8 * signal.real.itemsize
    if np.iscomplexobj(signal):
        return iq_caps(rate, signal.shape[1], f"CF{bits}LE")
    return audio_caps(rate, signal.shape[1], f"F{bits}LE")


def sweep(backend, seed):
    """Yields a signal, its random settings, and the element's complex output."""
    random = np.random.default_rng(seed)
    for size in (256, 400, 512, 1024, 2048, 4096, *random.integers(4, 1500, 8)):
        dtype = random.choice(["float32", "float32", "complex64", "float64", "complex128"])
        signal = noise(random, (random.integers(size, 5 * size), random.integers(1, 4)), dtype)
        hop = random.integers(size // 8 + 1, size + 9)
        name = random.choice(list(WINDOWS))
        length = random.choice([size, random.integers(size // 2, size)])
        pad_mode = random.choice(list(PADDINGS))
        element = f"cudastft fft-size={size} hop={hop} window={name} window-length={length} "
        element += PADDINGS[pad_mode]
        output_type = np.result_type(signal, np.complex64)
        actual = process(
            signal, caps_of(signal), element, backend, output_type, random.integers(500, 30000)
        )
        window = scipy.signal.get_window(WINDOWS[name], length)
        yield signal, (int(size), int(hop), window, pad_mode), actual


def test_a_sweep_of_settings_equals_numpy(backend):
    for signal, settings, actual in sweep(backend, seed=1):
        assert_transform_accuracy(actual, numpy_stft(signal, *settings))


def test_a_sweep_of_settings_equals_torch(backend):
    torch = pytest.importorskip("torch")
    for signal, (size, hop, window, pad_mode), actual in sweep(backend, seed=2):
        expected = torch.stft(
            torch.from_numpy(signal.T.astype(np.result_type(signal, np.float64))),
            size,
            hop,
            len(window),
            torch.from_numpy(window),
            center=pad_mode is not None,
            pad_mode=pad_mode or "reflect",
            return_complex=True,
        )
        assert_transform_accuracy(actual, expected.permute(2, 0, 1).numpy())


@pytest.mark.parametrize("name", WINDOWS)
def test_windows_equal_scipy_s(backend, name):
    signal = noise(np.random.default_rng(3), (100, 1), np.float64)
    for length in (1, 31, 64):
        element = f"cudastft fft-size=64 window={name} window-length={length}"
        actual = process(signal, caps_of(signal), element, backend, np.complex128)
        window = scipy.signal.get_window(WINDOWS[name], length)
        assert_transform_accuracy(actual, numpy_stft(signal, 64, 16, window))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.float64])
@pytest.mark.parametrize("size", [256, 255])
def test_an_averaged_density_is_welch_s(backend, size, dtype):
    signal = noise(np.random.default_rng(4), (20000, 2), dtype) + dtype(0.25)
    element = f"cudastft fft-size={size} hop=128 center=false output=psd average=1000000"
    actual = process(signal, caps_of(signal), element, backend, signal.real.dtype)
    _, expected = scipy.signal.welch(
        signal.T.astype(np.result_type(dtype, np.float64)),
        48000,
        nperseg=size,
        noverlap=size - 128,
        detrend=False,
        return_onesided=not np.iscomplexobj(signal),
    )
    assert_transform_accuracy(actual, expected)


@pytest.mark.parametrize("average", [0, 1000000000])
@pytest.mark.parametrize(("size", "hop"), [(1024, 512), (4096, 2048), (8192, 8192), (64, 1)])
def test_the_average_of_the_whole_run_is_welch_s_at_any_hop(backend, size, hop, average):
    signal = noise(np.random.default_rng(5), (20 * hop + size + 7, 1), np.float32)
    element = f"cudastft fft-size={size} hop={hop} center=false output=psd average={average}"
    _, expected = scipy.signal.welch(
        signal.T.astype(float), 48000, nperseg=size, noverlap=size - hop, detrend=False
    )
    assert_transform_accuracy(process(signal, caps_of(signal), element, backend), expected)


def test_python_reads_a_message_s_levels_as_bytes():
    gi = pytest.importorskip("gi")
    gi.require_version("Gst", "1.0")
    gst = importlib.import_module("gi.repository.Gst")
    gst.init([])
    pipeline = gst.parse_launch(
        "audiotestsrc freq=1000 volume=0.5 ! audio/x-raw,rate=16000,channels=2 "
        "! cudastft backend=cpu bands=129 multi-channel=true ! audioconvert ! fakesink"
    )
    pipeline.set_state(gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(60 * gst.SECOND, gst.MessageType.ELEMENT)
    pipeline.set_state(gst.State.NULL)
    data = message.get_structure().get_value("magnitude-bytes").get_data()
    levels = np.frombuffer(data, np.float32).reshape(2, 129)
    assert levels[:, 16] == pytest.approx(20 * np.log10(0.5), abs=0.01)


def read_speech():
    with wave.open(str(data_file("jfk.wav"))) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768


def test_filtered_speech_in_dbfs_equals_scipy(backend, tmp_path):
    launch(
        f"filesrc location={data_file('jfk.wav')} ! wavparse "
        "! cudasosfilter type=highpass cutoff=80 ! cudastft fft-size=400 hop=160 output=dbfs "
        f"! filesink location={tmp_path}/out.f32",
        backend,
    )
    speech = read_speech()
    filtered = scipy.signal.sosfilt(
        scipy.signal.butter(4, 80, "high", fs=16000, output="sos"), speech
    )
    _, _, bins = scipy.signal.stft(
        filtered, nperseg=400, noverlap=240, boundary="even", padded=False
    )
    expected = np.abs(bins.T)
    expected[:, 1:-1] *= 2
    actual = 10 ** (np.fromfile(tmp_path / "out.f32", np.float32).astype(float) / 20)
    # The filter's allowance and the transform's, together.
    allowed = 1e-5 + 2e-6 + 1e-6 * np.linalg.norm(speech) / np.linalg.norm(filtered)
    assert actual.size == 1101 * 201
    assert np.linalg.norm(actual - expected.ravel()) <= allowed * np.linalg.norm(expected)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("name", [*WINDOWS, "povey", "sqrt-hann"])
def test_both_forms_of_each_window_equal_scipy_s(backend, name, symmetric):
    exponent = {"povey": 0.85, "sqrt-hann": 0.5}.get(name, 1)
    for size in (16, 17):
        window = scipy.signal.get_window(WINDOWS.get(name, "hann"), size, not symmetric) ** exponent
        element = f"cudastft fft-size={size} center=false window={name} "
        element += f"window-symmetric={symmetric}"
        bins = process(np.ones(size), audio_caps(8000, 1, "F64LE"), element, backend, complex)
        assert_transform_accuracy(bins, np.fft.rfft(window))


@pytest.mark.parametrize("dtype", ["float32", "complex64", "float64"])
@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("size", [1024, 300])
def test_a_detrended_density_equals_welch_s_default(backend, dtype, offset, size):
    signal = noise(np.random.default_rng(3), (9000, 2), dtype) + offset
    element = f"cudastft fft-size={size} hop={size // 2} center=false detrend=constant output=psd"
    actual = process(signal, caps_of(signal), f"{element} average=0", backend, signal.real.dtype)
    iq = np.iscomplexobj(signal)
    exact = signal.astype(np.result_type(signal, float)) - offset
    _, expected = scipy.signal.welch(exact.T, 48000, nperseg=size, return_onesided=not iq)
    assert_transform_accuracy(actual, expected)
