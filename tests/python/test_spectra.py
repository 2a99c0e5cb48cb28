"""The transforms against PyTorch, and mel spectrograms against what each clip gives alone."""

import tracemalloc

import numpy as np
import pytest
from kinds import assert_transformed, noise, wide
from scipy.signal import get_window

cudadsp = pytest.importorskip("cudadsp")

SETTINGS = [
    {"n_fft": 64},
    {"n_fft": 400, "hop_length": 160, "window": get_window("hann", 400)},
    {"n_fft": 512, "hop_length": 75, "win_length": 301, "window": get_window("hamming", 301)},
    {"n_fft": 256, "normalized": True, "center": False},
    {"n_fft": 51, "hop_length": 10, "onesided": False},
]
PRESETS = [
    ("none", 8000),
    ("whisper", 16000),
    ("kaldi", 16000),
    ("nemo", 16000),
    ("hifigan", 22050),
]


def by_torch(name, array, settings, **more):
    torch = pytest.importorskip("torch")
    window = settings.get("window", np.ones(settings["n_fft"]))
    arguments = settings | more | {"window": torch.from_numpy(window)}
    return getattr(torch, name)(torch.from_numpy(wide(array)), **arguments).numpy()


def test_a_spectrum_is_the_fft_of_its_windowed_slice(kind):
    x, window = noise(2, 3, 3001), get_window("hann", 256)
    spectra = cudadsp.stft(kind.put(x), 256, window=kind.put(window), backend=kind.backend)
    padded = np.pad(wide(x), ((0, 0), (0, 0), (128, 128)), "reflect")
    slices = np.lib.stride_tricks.sliding_window_view(padded, 256, -1)[:, :, ::64]
    assert_transformed(kind.get(spectra), np.fft.rfft(slices * window).mT)
    back = cudadsp.istft(spectra, 256, window=window, length=3001, backend=kind.backend)
    assert_transformed(kind.get(back), x)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_stft_and_istft_are_torchs(kind, settings, dtype):
    x = noise(3, 1501, dtype=dtype)
    for pad_mode, array in (("reflect", kind.put(x)), ("constant", kind.put(x.T).T)):
        spectra = cudadsp.stft(array, **settings, pad_mode=pad_mode, backend=kind.backend)
        expected = by_torch("stft", x, settings, pad_mode=pad_mode, return_complex=True)
        assert_transformed(kind.get(spectra), expected)
    for length in (None, 1000):
        more = {"length": length, "return_complex": dtype == np.complex64}
        for array in (spectra, kind.put(kind.get(spectra))):
            back = kind.get(cudadsp.istft(array, **settings, **more, backend=kind.backend))
            assert back.dtype == dtype
            assert_transformed(back, by_torch("istft", kind.get(spectra), settings, **more))


def test_a_real_signal_is_made_of_the_positive_frequencies_of_two_sided_spectra(kind):
    spectra = noise(2, 64, 20, dtype=np.complex64)
    back = cudadsp.istft(kind.put(spectra), 64, backend=kind.backend)
    assert_transformed(kind.get(back), cudadsp.istft(wide(spectra[:, :33]), 64))


def test_runs_of_few_and_of_many_frames_each_get_their_own_tail(kind):
    window = get_window("hamming", 64)
    for length in (500, 64, 96, 80, 400, 64):
        x, settings = noise(2, length - length % 16), {"window": window, "center": False}
        spectra = kind.put(cudadsp.stft(x, 64, **settings))
        assert_transformed(
            kind.get(cudadsp.istft(spectra, 64, **settings, backend=kind.backend)), x
        )


def test_the_spectra_of_stft_go_into_istft_without_a_copy():
    spectra = cudadsp.stft(noise(2, 20000), 256)
    tracemalloc.start()
    cudadsp.istft(spectra, 256)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < spectra.nbytes / 2


def test_mel_properties_win_over_the_preset_and_match_librosa(kind):
    librosa = pytest.importorskip("librosa")
    x = noise(2, 4000)
    properties = {"fft_size": 512, "bands": 40, "output": "power", "max_frequency": 7000}
    mel = cudadsp.melspectrogram(kind.put(x), 16000, "whisper", **properties, backend=kind.backend)
    options = {"n_fft": 512, "hop_length": 160, "n_mels": 40, "fmax": 7000, "dtype": float}
    expected = librosa.feature.melspectrogram(y=wide(x), sr=16000, pad_mode="reflect", **options)
    assert_transformed(kind.get(mel), expected.mT)


@pytest.mark.parametrize(("preset", "rate"), PRESETS)
@pytest.mark.parametrize(
    "more", [{}, {"mfcc": 13}, {"fft_size": 1031, "snip_edges": False}], ids=str
)
def test_each_clip_gets_the_frames_that_it_would_get_alone(kind, preset, rate, more):
    lengths = np.array([[9001, 0, 1], [4800, 399, 8000]])
    clips = noise(2, 3, 9001) / 10
    for clip, length in zip(clips.reshape(6, -1), lengths.flat, strict=True):
        clip[length:] = np.nan
    arguments = (kind.put(clips), rate, preset, kind.put(lengths))
    mel = kind.get(cudadsp.melspectrogram(*arguments, **more, backend=kind.backend))
    counts = cudadsp.mel_frames(lengths, rate, preset, **more)
    assert mel.shape[:3] == (2, 3, counts.max())
    for at in np.ndindex(2, 3):
        alone = cudadsp.melspectrogram(wide(clips[at][: lengths[at]]), rate, preset, **more)
        assert len(alone) == counts[at]
        if lengths[at] > 1:  # the logarithm of a constant's empty bands is all rounding
            np.testing.assert_allclose(mel[at][: counts[at]], alone, rtol=1e-4, atol=2e-3)
        assert np.isfinite(mel[at]).all() and not mel[at][counts[at] :].any()


def test_pcm_gives_the_features_of_its_floats(kind):
    pcm = (3000 * noise(3, 5001)).astype(np.int16)
    mel = kind.get(cudadsp.melspectrogram(kind.put(pcm), 16000, "kaldi", backend=kind.backend))
    assert mel.shape == (3, 29, 80) and mel.dtype == np.float32
    np.testing.assert_allclose(mel, cudadsp.melspectrogram(pcm / 32768, 16000, "kaldi"), atol=2e-3)


def test_kaldis_features(kind):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    x, options = noise(8000) / 10, kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    theirs = kaldi.OnlineFbank(options)
    theirs.accept_waveform(16000, (32768 * x).tolist())
    expected = [theirs.get_frame(index) for index in range(theirs.num_frames_ready)]
    mel = cudadsp.melspectrogram(kind.put(x), 16000, preset="kaldi", backend=kind.backend)
    np.testing.assert_allclose(kind.get(mel), expected, atol=2e-3)
