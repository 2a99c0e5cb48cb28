"""The presets and MFCCs against the tools whose features they give, on real speech."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pipeline import (
    PipelineError,
    assert_transform_accuracy,
    audio_caps,
    data_file,
    launch,
    process,
)
from scipy.fft import dct, rfft
from scipy.io import wavfile
from scipy.signal import get_window

pytestmark = pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(scope="module")
def speech():
    """It begins and ends within a word, so that the padding matters."""
    return wavfile.read(data_file("jfk.wav"))[1][6000:30123] / 32768


def features(speech, settings, backend, columns=80, dtype=np.float32, rate=16000):
    caps = audio_caps(rate, 1, "F32LE" if dtype == np.float32 else "F64LE")
    element = f"cudamelspectrogram {settings}"
    return process(speech.astype(dtype), caps, element, backend, dtype, 30000).reshape(-1, columns)


def assert_each_frame_is_accurate(actual, exact):
    """For natural logarithms. The promise holds before them, and here for each frame alone."""
    assert actual.shape == exact.shape
    for frame, sums in zip(np.exp(actual.astype(float) / 2), np.exp(exact / 2), strict=True):
        assert_transform_accuracy(frame.astype(actual.dtype), sums)
    if actual.dtype == np.float64:
        np.testing.assert_allclose(actual, exact, rtol=0, atol=1e-10)


def assert_levels_match(actual, expected):
    """No weak band may stray either."""
    assert_each_frame_is_accurate(actual, expected)
    assert_transform_accuracy(np.exp(actual.astype(float)).astype(actual.dtype), np.exp(expected))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)


def assert_near_a_32_bit_tool(actual, expected, gain=1):
    """`gain` is on natural logarithms. Kaldi's own rounding reaches 2.4e-3 in its weakest band."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 5e-3 * gain
    assert np.abs(actual - expected).mean() < 3e-5 * gain


def model_of_fbank(
    speech,
    bands=80,
    snip_edges=True,
    window_type="povey",
    remove_dc_offset=True,
    frame_length_ms=25,
    preemph_coeff=0.97,
):
    """Kaldi's levels and energies in the precision of `speech`, under the names of its options."""
    size, count = 16 * frame_length_ms, None
    if not snip_edges:
        count = (len(speech) + 80) // 160
        speech = np.pad(speech, (size // 2 - 80, size), "symmetric")
    frames = sliding_window_view(32768 * speech, size)[::160][:count]
    frames = frames - remove_dc_offset * frames.mean(axis=1, keepdims=True)
    emphasized = frames - preemph_coeff * np.c_[frames[:, 0], frames[:, :-1]]
    window = np.hanning(size) ** 0.85 if window_type == "povey" else np.hamming(size)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), bands + 2)
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 16000) / 700)[:, None]
    bank = np.maximum(1 - np.abs(mels - edges[1:-1]) / (edges[1] - edges[0]), 0)
    levels = np.log(np.abs(rfft(emphasized * window.astype(speech.dtype), 512)) ** 2 @ bank)
    return levels, np.log(np.sum(frames**2, axis=1))


def run_kaldi(computer, speech):
    computer.accept_waveform(16000, (speech * 32768).tolist())
    computer.input_finished()
    return np.array([computer.get_frame(i) for i in range(computer.num_frames_ready)])


@each_precision
@pytest.mark.parametrize(
    ("settings", "frame_options"),
    [
        ("", {}),
        ("snip-edges=false", {"snip_edges": False}),
        ("window=hamming detrend=none", {"window_type": "hamming", "remove_dc_offset": False}),
        ("window-length=320 preemphasis=0.5", {"frame_length_ms": 20, "preemph_coeff": 0.5}),
    ],
)
def test_kaldi_s_bands(speech, backend, dtype, settings, frame_options):
    """The tool rounds to 32 bits throughout, so it only vouches for the exact model."""
    exact, _ = model_of_fbank(speech, **frame_options)
    actual = features(speech, f"preset=kaldi {settings}", backend, dtype=dtype)
    assert_each_frame_is_accurate(actual, exact)
    # Any FFT in 32 bits leaves noise in the weakest bands, so SciPy's is the measure there.
    rounded, _ = model_of_fbank(speech.astype(np.float32), **frame_options)
    assert np.abs(actual - exact).mean() < 1.5 * np.abs(rounded - exact).mean()

    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.FbankOptions()
    options.mel_opts.num_bins = 80
    for name, value in {"dither": 0, **frame_options}.items():
        setattr(options.frame_opts, name, value)
    assert_near_a_32_bit_tool(exact, run_kaldi(knf.OnlineFbank(options), speech))


@each_precision
@pytest.mark.parametrize("energy", [True, False])
def test_kaldi_s_mfcc(speech, backend, dtype, energy):
    def cepstra(levels):
        values = dct(levels, norm="ortho")[:, :13] * (1 + 11 * np.sin(np.pi * np.arange(13) / 22))
        return np.c_[energies, values[:, 1:]] if energy else values

    exact, energies = model_of_fbank(speech, 23)
    levels = features(speech, "preset=kaldi bands=23", backend, 23, dtype)
    assert_levels_match(levels, exact)
    settings = "preset=kaldi mfcc=13" if energy else "use-energy=false mfcc=13 preset=kaldi"
    actual = features(speech, settings, backend, 13, dtype)
    assert_transform_accuracy(actual, cepstra(levels.astype(float)))

    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.MfccOptions()
    options.frame_opts.dither = 0
    options.use_energy = energy
    assert_near_a_32_bit_tool(cepstra(exact), run_kaldi(knf.OnlineMfcc(options), speech), gain=12)


@pytest.mark.parametrize("bands", [80, 128])
def test_whisper_s_extractor(speech, backend, bands):
    transformers = pytest.importorskip("transformers")
    extract = transformers.WhisperFeatureExtractor(feature_size=bands)
    expected = extract(speech, sampling_rate=16000, padding="longest").input_features[0].T
    frames = features(speech, f"preset=whisper bands={bands}", backend, bands)[:-1]
    assert_near_a_32_bit_tool((np.maximum(frames, frames.max() - 8) + 4) / 4, expected)


def test_seamless_s_extractor_which_follows_kaldi(speech, backend):
    transformers = pytest.importorskip("transformers")
    extract = transformers.SeamlessM4TFeatureExtractor(stride=1)
    options = {"do_normalize_per_mel_bins": False, "pad_to_multiple_of": None}
    expected = extract(speech, sampling_rate=16000, **options).input_features[0]
    actual = features(speech, "preset=kaldi", backend, dtype=np.float64)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)  # it rounds only its results


def test_parakeet_s_extractor_which_follows_nemo(speech, backend):
    for module in ("torch", "librosa"):
        pytest.importorskip(module)
    extract = pytest.importorskip("transformers").ParakeetFeatureExtractor()
    valid = len(speech) // 160
    expected = np.asarray(extract(speech, sampling_rate=16000).input_features[0])[:valid]
    frames = features(speech, "preset=nemo", backend)[:valid].astype(float)
    assert_near_a_32_bit_tool((frames - frames.mean(0)) / (frames.std(0, ddof=1) + 1e-5), expected)


def powers(padded, window, hop):
    return np.abs(np.fft.rfft(sliding_window_view(padded, len(window))[::hop] * window)) ** 2


@each_precision
@pytest.mark.parametrize(
    ("settings", "padding"), [("", "constant"), ("pad-mode=reflect", "reflect")]
)
def test_a_model_of_nemo_s_features(speech, backend, dtype, settings, padding):
    bank = pytest.importorskip("librosa").filters.mel(sr=16000, n_fft=512, n_mels=80, dtype=float)
    emphasized = speech - 0.97 * np.append(0, speech[:-1])
    window = np.pad(get_window("hann", 400, fftbins=False), 56)
    expected = np.log(powers(np.pad(emphasized, 256, padding), window, 160) @ bank.T + 2.0**-24)
    assert_levels_match(features(speech, f"preset=nemo {settings}", backend, dtype=dtype), expected)


@each_precision
def test_a_model_of_hifi_gan_s_features(speech, backend, dtype):
    librosa = pytest.importorskip("librosa")
    bank = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000, dtype=float)
    bins = powers(np.pad(speech, 384, "reflect"), get_window("hann", 1024), 256)
    expected = np.log(np.maximum(np.sqrt(bins + 1e-9) @ bank.T, 1e-5))
    actual = features(speech, "preset=hifigan", backend, dtype=dtype, rate=22050)
    assert_levels_match(actual, expected)


@each_precision
def test_librosa_s_mfcc(speech, backend, dtype):
    librosa = pytest.importorskip("librosa")
    bands = librosa.feature.melspectrogram(y=speech, sr=16000, dtype=float)
    settings = "fft-size=2048 hop=512 bands=128 pad-mode=zeros"
    decibels = features(speech, f"{settings} output=db", backend, 128, dtype)
    exact = librosa.power_to_db(bands, top_db=None).T
    assert_each_frame_is_accurate(decibels * dtype(np.log(10) / 10), exact * np.log(10) / 10)
    # The promise holds before the logarithm, and again from there on.
    actual = features(speech, f"{settings} mfcc=20", backend, 20, dtype)
    assert_transform_accuracy(actual, librosa.feature.mfcc(S=decibels.T.astype(float)).T)


@pytest.mark.parametrize("preset", ["whisper", "kaldi", "nemo", "hifigan"])
def test_another_rate_is_an_error_that_names_the_cure(preset, backend):
    with pytest.raises(PipelineError, match=r"44100 Hz.*cudaresample"):
        features(np.zeros(4410), f"preset={preset}", backend, rate=44100)


@pytest.mark.parametrize("way", ["wavparse", "decodebin", "decodebin ! audioconvert ! queue"])
def test_a_resampler_learns_the_rate_and_without_one_the_error_says_so(way, backend, speech_wav):
    source = f"filesrc location={speech_wav} ! {way}"
    rest = f"cudamelspectrogram preset=hifigan ! filesink location={speech_wav}.f32"
    launch(f"{source} ! cudaresample ! {rest}", backend)
    assert len(np.fromfile(f"{speech_wav}.f32", np.float32)) == 44100 // 256 * 80
    with pytest.raises(PipelineError, match="cudaresample"):
        launch(f"{source} ! {rest}", backend)
