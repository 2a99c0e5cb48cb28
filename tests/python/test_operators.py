"""The classes, pickling, settings and refusals."""

import pickle

import numpy as np
import pytest
from kinds import assert_filtered, noise, wide
from scipy import signal

cudadsp = pytest.importorskip("cudadsp")

SOS = signal.butter(4, 0.2, output="sos")
TAPS = signal.firwin(41, 0.3)
WINDOW = signal.get_window("hann", 256)
X = noise(2, 3000)

# The class, its arguments, the call on the whole signal, and the axis of its output's time.
OPERATORS = {
    "iir": ("SosFilter", (SOS,), {}, lambda x: cudadsp.sosfilt(SOS, x), -1),
    "both": ("SosFilter", (SOS,), {"zero_phase": True}, lambda x: cudadsp.sosfiltfilt(SOS, x), -1),
    "fir": ("FirFilter", (TAPS, 3, 2), {}, lambda x: cudadsp.upfirdn(TAPS, x, 3, 2), -1),
    "resampler": ("Resampler", (441, 160), {}, lambda x: cudadsp.resample(x, 441, 160), -1),
    "stft": ("Stft", (256,), {"window": WINDOW}, lambda x: cudadsp.stft(x, 256, window=WINDOW), -1),
    "mel": ("MelSpectrogram", (8000,), {}, lambda x: cudadsp.melspectrogram(x, 8000), -2),
}


@pytest.mark.parametrize("case", OPERATORS.values(), ids=OPERATORS)
def test_pieces_give_the_whole_also_after_a_reset_and_from_a_pickle(kind, case):
    name, arguments, keywords, whole, axis = case
    operator = getattr(cudadsp, name)(*arguments, **keywords, backend=kind.backend)
    operator.process(kind.put(noise(5, 700)))
    twin = pickle.loads(pickle.dumps(operator))
    operator.reset()
    for each in (operator, operator, twin):
        pieces = [each.process(kind.put(x)) for x in np.split(X, [1, 1, 300, 2100], axis=-1)]
        joined = np.concatenate([kind.get(piece) for piece in (*pieces, each.drain())], axis)
        assert_filtered(joined, whole(wide(X)), X)
    assert len(operator.drain()) == 0


def test_spectra_go_back_piece_by_piece(kind):
    forward = cudadsp.Stft(256, window=WINDOW, backend=kind.backend)
    inverse = cudadsp.Istft(256, window=WINDOW, backend=kind.backend)
    pieces = [inverse.process(forward.process(kind.put(x))) for x in np.split(X, [9, 900], -1)]
    pieces.append(inverse.process(forward.drain()))
    with pytest.raises(ValueError, match=r"^length=2000: the run has given"):
        inverse.drain(length=2000)
    pieces.append(inverse.drain(length=3000))
    assert_filtered(np.concatenate(list(map(kind.get, pieces)), -1), wide(X), X)


def test_a_piece_of_another_shape_is_refused_and_the_run_goes_on(backend):
    operator = cudadsp.SosFilter(SOS, axis=0, backend=backend)
    first = operator.process(X.T[:100].copy())
    for wrong in (noise(10, 3), wide(X.T)):
        with pytest.raises(ValueError, match=r"^x: a piece must"):
            operator.process(wrong)
    y = np.concatenate([first, operator.process(X.T[100:])])
    assert_filtered(y, signal.sosfilt(SOS, wide(X)).T, X)


def test_a_pickle_holds_the_settings_as_they_were_and_needs_no_library_but_numpy(kind):
    taps = kind.put(TAPS)
    operator = cudadsp.FirFilter(taps, down=kind.put(np.array(2)), backend=kind.backend)
    taps *= 0
    stored = pickle.dumps(operator)
    assert b"torch" not in stored and b"cupy" not in stored
    y = kind.get(pickle.loads(stored).process(kind.put(X)))
    assert_filtered(y, signal.upfirdn(TAPS, wide(X), 1, 2)[:, :1500], X)


def test_settings_may_be_arrays_of_one_number_that_change_between_calls(kind):
    x, number, backend = kind.put(X), kind.put(np.array(100)), kind.backend
    for hop in (100, 101):
        spectra = cudadsp.stft(x, 256, number, backend=backend)
        assert spectra.shape == (2, 129, 1 + 3000 // hop)
        assert cudadsp.istft(spectra, 256, number, length=number, backend=backend).shape == (2, hop)
        assert cudadsp.resample(x, 3000, number, backend=backend).shape == (2, hop)
        number += 1
    mel = cudadsp.melspectrogram(x, 16000, hop=0.01 * 16000, center=np.False_, backend=backend)
    assert mel.shape == (2, 13, 80)


SPECTRA = noise(129, 10, dtype=np.complex64)
REFUSALS = [
    ("sos", lambda: cudadsp.sosfilt([[1, 0, 0, 1, -2, 1.5]], X)),
    ("sos", lambda: cudadsp.sosfilt(2 * SOS, X)),
    ("sos", lambda: cudadsp.sosfilt(SOS * 1j, X)),
    ("sos", lambda: cudadsp.sosfilt(np.stack([SOS] * 3), X)),
    ("x", lambda: cudadsp.sosfilt(SOS, X.astype(np.longdouble))),
    ("x", lambda: cudadsp.sosfilt(SOS, np.ma.masked_greater(X, 1))),
    ("x", lambda: cudadsp.sosfilt(SOS, 1.0)),
    ("axis", lambda: cudadsp.sosfilt(SOS, X, 2)),
    ("zi", lambda: cudadsp.sosfilt(SOS, X, zi=np.zeros((2, 2)))),
    ("backend", lambda: cudadsp.sosfilt(SOS, X, backend="gpu")),
    ("backend", lambda: cudadsp.sosfilt(SOS, X, backend=None)),
    ("backend", lambda: cudadsp.SosFilter(SOS, backend="gpu")),
    ("sos", lambda: cudadsp.sosfilt(np.ma.masked_greater(SOS, 1.5), X)),
    ("x", lambda: cudadsp.sosfilt(SOS, [[1, 2], [3]])),
    ("padlen", lambda: cudadsp.sosfiltfilt(SOS, X[:, :15])),
    ("padtype", lambda: cudadsp.sosfiltfilt(SOS, X, padtype="zeros")),
    ("h", lambda: cudadsp.upfirdn([1, np.nan], X)),
    ("h", lambda: cudadsp.upfirdn([], X)),
    ("up", lambda: cudadsp.upfirdn(TAPS, X, 1.5)),
    ("up", lambda: cudadsp.upfirdn(TAPS, X, [3])),
    ("cval", lambda: cudadsp.upfirdn(TAPS, X, cval=1j)),
    ("down", lambda: cudadsp.upfirdn(TAPS, X, 1, 10**6)),
    ("mode", lambda: cudadsp.upfirdn(TAPS, X, mode="smooth")),
    ("padtype", lambda: cudadsp.resample_poly(X, 2, 1, padtype="median")),
    ("cval", lambda: cudadsp.resample_poly(X, 2, 1, padtype="edge", cval=1)),
    ("window", lambda: cudadsp.resample_poly(X, 2, 1, window="round")),
    ("axes", lambda: cudadsp.oaconvolve(X, X)),
    ("in2", lambda: cudadsp.oaconvolve(X[0], [1, np.inf])),
    ("average", lambda: cudadsp.welch(X, average="median")),
    ("detrend", lambda: cudadsp.welch(X, detrend="linear")),
    ("noverlap", lambda: cudadsp.welch(X, noverlap=256)),
    ("nfft", lambda: cudadsp.welch(X, nfft=100)),
    ("n_fft", lambda: cudadsp.stft(X, 0)),
    ("hop_length", lambda: cudadsp.stft(X, 256, 0)),
    ("window", lambda: cudadsp.stft(X, 512, window=WINDOW)),
    ("pad_mode", lambda: cudadsp.stft(X, 256, pad_mode="circular")),
    ("onesided", lambda: cudadsp.stft(X * 1j, 256, onesided=True)),
    ("return_complex", lambda: cudadsp.stft(X, 256, return_complex=False)),
    ("hop_length", lambda: cudadsp.istft(SPECTRA, 256, 256, window=WINDOW)),
    ("input", lambda: cudadsp.istft(SPECTRA, 512)),
    ("input", lambda: cudadsp.istft(SPECTRA.real, 256)),
    ("input", lambda: cudadsp.istft(SPECTRA, 256, onesided=False)),
    ("new_freq", lambda: cudadsp.resample(X, 8000, 0)),
    ("quality", lambda: cudadsp.resample(X, 8000, 4000, quality="best")),
    ("preset", lambda: cudadsp.melspectrogram(X, 16000, "wav2vec")),
    ("preset", lambda: cudadsp.melspectrogram(X, 16000, None)),
    ("window", lambda: cudadsp.melspectrogram(X, 16000, window=WINDOW * np.nan)),
    ("sample_rate", lambda: cudadsp.melspectrogram(X, 8000, "whisper")),
    ("max_frequency", lambda: cudadsp.melspectrogram(X, 8000, max_frequency=5000)),
    ("bands", lambda: cudadsp.melspectrogram(X, 8000, bands=1.5)),
    ("kaiser_beta", lambda: cudadsp.melspectrogram(X, 8000, kaiser_beta=3)),
    ("lengths", lambda: cudadsp.melspectrogram(X, 8000, lengths=[1, 3001])),
    ("lengths", lambda: cudadsp.melspectrogram(X, 8000, lengths=[1])),
]


@pytest.mark.parametrize(("name", "call"), REFUSALS, ids=[name for name, _ in REFUSALS])
def test_a_refusal_begins_with_the_arguments_name(name, call):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        call()


def test_a_tensor_that_needs_a_gradient_is_refused_and_a_lazy_conjugate_is_resolved():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(noise(50, dtype=np.complex64)).requires_grad_()
    with pytest.raises(ValueError, match=r"^x requires a gradient"):
        cudadsp.sosfilt(SOS, x)
    with torch.no_grad():
        for lazy in (x.conj(), x.conj().imag):
            values = lazy.numpy(force=True)
            assert_filtered(cudadsp.sosfilt(SOS, lazy).numpy(), signal.sosfilt(SOS, values), values)
