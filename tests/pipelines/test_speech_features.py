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


def assert_levels_match(actual, expected):
    """For natural logarithms: the promise holds before them, and no weak band may stray."""
    assert actual.shape == expected.shape
    assert_transform_accuracy(np.exp(actual.astype(float)).astype(actual.dtype), np.exp(expected))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)


def assert_near_a_32_bit_tool(actual, expected, gain=1):
    """`gain` is on natural logarithms. Kaldi's own rounding reaches 2.4e-3 in its weakest band."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 5e-3 * gain
    assert np.abs(actual - expected).mean() < 3e-5 * gain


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
    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.FbankOptions()
    options.mel_opts.num_bins = 80
    for name, value in {"dither": 0, **frame_options}.items():
        setattr(options.frame_opts, name, value)
    actual = features(speech, f"preset=kaldi {settings}", backend, dtype=dtype)
    assert_near_a_32_bit_tool(actual, run_kaldi(knf.OnlineFbank(options), speech))


@each_precision
@pytest.mark.parametrize("energy", [True, False])
def test_kaldi_s_mfcc(speech, backend, dtype, energy):
    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.MfccOptions()
    options.frame_opts.dither = 0
    options.use_energy = energy
    settings = "preset=kaldi mfcc=13" if energy else "use-energy=false mfcc=13 preset=kaldi"
    actual = features(speech, settings, backend, 13, dtype)
    assert_near_a_32_bit_tool(actual, run_kaldi(knf.OnlineMfcc(options), speech), gain=12)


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
    expected = librosa.feature.mfcc(S=librosa.power_to_db(bands, top_db=None)).T
    settings = "fft-size=2048 hop=512 bands=128 pad-mode=zeros mfcc=20"
    actual = features(speech, settings, backend, 20, dtype)
    if dtype == np.float64:
        assert_transform_accuracy(actual, expected)
    else:  # the promise holds before the logarithm, which a cepstrum cannot undo
        assert np.linalg.norm(actual - expected) < 1e-5 * np.linalg.norm(expected)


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
