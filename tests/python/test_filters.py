"""The calls that are SciPy's, against SciPy in float64."""

import numpy as np
import pytest
from kinds import assert_filtered, assert_transformed, noise, wide
from scipy import signal

cudadsp = pytest.importorskip("cudadsp")

SOS = signal.butter(5, 0.1, output="sos")
TAPS = signal.firwin(31, 0.3)
DTYPES = (np.float32, np.float64, np.complex64)

LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.swapaxes(0, 2),
    "permuted": lambda x: x.swapaxes(0, 1),
    "with gaps": lambda x: x[::2, 1:, ::3],
    "cropped": lambda x: x[:, :, 1:-2],
    "one signal": lambda x: x[1, 2],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_and_axis_gives_the_same_kind_and_dtype(kind, layout):
    for dtype in DTYPES:
        x = noise(5, 4, 50, dtype=dtype)
        for axis in range(-1, layout(x).ndim):
            for name, first in (("sosfilt", SOS), ("upfirdn", TAPS)):
                call = getattr(cudadsp, name)
                y = kind.get(call(first, layout(kind.put(x)), axis=axis, backend=kind.backend))
                assert y.dtype == dtype
                assert_filtered(y, getattr(signal, name)(first, wide(layout(x)), axis=axis), x)


def test_numpy_arrays_that_dlpack_cannot_describe_as_they_are(backend):
    x = noise(3, 40)
    records = np.zeros(40, [("tag", "u4"), ("value", "c8")])
    records["value"] = x[0]
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
    odd = (x[::-1, ::-1], np.broadcast_to(x[0], (4, 40)), x.astype(">f4"), x.astype(np.float16))
    for array in (*odd, records["value"], unaligned, x.tolist(), (x * 99).astype(">i2"), x > 0):
        values = wide(np.asarray(array))
        y = cudadsp.sosfilt(SOS, array, backend=backend)
        assert_filtered(y, signal.sosfilt(SOS, values), values)


def test_empty_arrays_keep_their_shape(kind):
    for shape in ((0,), (3, 0), (0, 7)):
        y = cudadsp.sosfilt(SOS, kind.put(noise(*shape)), backend=kind.backend)
        assert kind.get(y).shape == shape


def test_more_signals_than_an_operator_takes():
    x = noise(3, 22000, 4)
    assert_filtered(cudadsp.sosfilt(SOS, x, backend="cpu"), signal.sosfilt(SOS, wide(x)), x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_state_goes_back_and_forth_with_scipy(kind, dtype):
    x, zi = noise(2, 300, 3, dtype=dtype), noise(3, 2, 2, 3, dtype=np.float64, seed=1)
    y, zf = map(kind.get, cudadsp.sosfilt(SOS, kind.put(x), 1, zi, backend=kind.backend))
    expected, expected_state = signal.sosfilt(SOS, wide(x), 1, zi)
    assert y.dtype == dtype
    assert_filtered(y, expected, x)
    assert_filtered(zf, expected_state, zi)


def test_a_filter_for_each_channel(kind):
    filters = np.stack([signal.butter(4, cutoff, output="sos") for cutoff in (0.1, 0.3, 0.5)])
    x = noise(3, 500)
    y = kind.get(cudadsp.sosfilt(filters, kind.put(x), backend=kind.backend))
    assert_filtered(y, np.stack(list(map(signal.sosfilt, filters, wide(x)))), x)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
def test_sosfiltfilt(kind, padtype):
    x = noise(200, 3) + 5
    for padlen in (None, 0, 150):
        y = cudadsp.sosfiltfilt(SOS, kind.put(x), 0, padtype, padlen, backend=kind.backend)
        assert_filtered(kind.get(y), signal.sosfiltfilt(SOS, wide(x), 0, padtype, padlen), x)


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "symmetric", "reflect"])
def test_upfirdn_and_resample_poly_continue_the_signal(kind, mode):
    cval = {"cval": 2.5} if mode == "constant" else {}
    for length, up, down in ((100, 3, 2), (7, 2, 6), (50, 1, 1)):
        x = noise(2, length)
        y = cudadsp.upfirdn(TAPS, kind.put(x), up, down, mode=mode, **cval, backend=kind.backend)
        assert_filtered(kind.get(y), signal.upfirdn(TAPS, wide(x), up, down, mode=mode, **cval), x)
        options = {"axis": 1, "padtype": mode, **cval}
        y = cudadsp.resample_poly(kind.put(x), up, down, **options, backend=kind.backend)
        assert_filtered(kind.get(y), signal.resample_poly(wide(x), up, down, **options), x)


@pytest.mark.parametrize("window", [("kaiser", 5.0), "hamming", TAPS, [1.0], [0.5, 0.5]], ids=str)
def test_resample_poly_with_each_form_of_window(kind, window):
    x = noise(101, 2)
    for up, down in ((160, 441), (4, 2), (1, 3), (5, 5)):
        y = cudadsp.resample_poly(kind.put(x), up, down, window=window, backend=kind.backend)
        assert_filtered(kind.get(y), signal.resample_poly(wide(x), up, down, window=window), x)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((3000,), (700,), None),
        ((20,), (300,), None),
        ((3, 400), (1, 50), 1),
        ((400, 3), (50, 3), [0]),
        ((1, 400), (3, 50), -1),
    ],
)
def test_oaconvolve(kind, mode, first, second, axes):
    for dtype in (np.float32, np.complex64):
        x, taps = noise(*first), noise(*second, dtype=dtype, seed=1)
        y = cudadsp.oaconvolve(kind.put(x), kind.put(taps), mode, axes, backend=kind.backend)
        assert_filtered(kind.get(y), signal.oaconvolve(wide(x), wide(taps), mode, axes), x)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fs": 2.5, "nperseg": 100, "nfft": 256, "noverlap": 30},
        {"window": ("tukey", 0.3), "nperseg": 75, "scaling": "spectrum", "detrend": False},
        {"window": signal.get_window("flattop", 64), "return_onesided": False},
    ],
)
def test_welch(kind, options):
    for dtype in DTYPES:
        x = noise(2, 2000, dtype=dtype) + 1
        both = {"return_onesided": dtype != np.complex64} | options
        for axis, array in ((1, x), (0, x.T)):
            result = cudadsp.welch(kind.put(array), axis=axis, **both, backend=kind.backend)
            frequencies, power = map(kind.get, result)
            expected = signal.welch(wide(array), axis=axis, **both)
            np.testing.assert_allclose(frequencies, expected[0], rtol=1e-14)
            assert_transformed(power, expected[1])


def test_welch_of_signals_that_are_long_enough_for_sums_within_the_kernel(kind):
    x = noise(3, 30001) + np.float32([[0], [100], [-5]])
    power = cudadsp.welch(kind.put(x), nperseg=64, backend=kind.backend)[1]
    assert_transformed(kind.get(power), signal.welch(wide(x), nperseg=64)[1])


@pytest.mark.parametrize(("orig_freq", "new_freq"), [(44100, 16000), (8000, 22050), (2.5, 1.25)])
def test_resample_keeps_a_tone_in_time(kind, orig_freq, new_freq):
    def tone(count, rate):
        return np.sin(0.1 * min(orig_freq, new_freq) / rate * np.arange(count) + [[0], [1]])

    x = kind.put(tone(4001, orig_freq).astype(np.float32))
    y = kind.get(cudadsp.resample(x, orig_freq, new_freq, backend=kind.backend))
    assert y.shape == (2, np.ceil(4001 * new_freq / orig_freq))
    middle = slice(y.shape[1] // 4, -y.shape[1] // 4)
    np.testing.assert_allclose(y[:, middle], tone(y.shape[1], new_freq)[:, middle], atol=2e-3)


@pytest.mark.parametrize("rates", [(48000, 16000), (44100, 16000), (8000, 48000), (96000, 1000)])
def test_a_whole_signal_is_resampled_as_its_pieces_are(backend, rates):
    for length in (1, 1500):
        x = noise(2, length)
        resampler = cudadsp.Resampler(*rates, backend="cpu")
        expected = np.concatenate([resampler.process(wide(x)), resampler.drain()], -1)
        assert_filtered(cudadsp.resample(x, *rates, backend=backend), expected, x)


def test_resample_takes_integers_as_pcm(kind):
    pcm = (8000 * noise(2, 900)).astype(np.int16)
    y = kind.get(cudadsp.resample(kind.put(pcm), 3, 2, backend=kind.backend))
    assert y.dtype == np.float32
    assert_filtered(y, cudadsp.resample(pcm / 32768, 3, 2), pcm / 32768)
