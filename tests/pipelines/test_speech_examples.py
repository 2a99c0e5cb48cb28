"""The examples that put a model behind the features, or between the transform and its inverse."""

import re

import numpy as np
import pytest
from pipeline import assert_transform_accuracy, data_file, launch
from scipy.io import wavfile
from test_embedding import EXAMPLES, python, require_torch

MODEL = "openai/whisper-tiny"
WORDS = (
    "and so my fellow americans ask not what your country can do for you "
    "ask what you can do for your country"
)


def test_whisper_hears_the_right_words_in_a_stereo_ogg_file_at_another_rate(backend, tmp_path):
    require_torch()
    transformers = pytest.importorskip("transformers")
    try:
        transformers.WhisperConfig.from_pretrained(MODEL)
    except OSError:
        pytest.skip(f"{MODEL} cannot be downloaded here")
    launch(
        f"filesrc location={data_file('jfk.wav')} ! wavparse ! audioconvert ! audioresample "
        f"! audio/x-raw,rate=44100,channels=2 ! vorbisenc ! oggmux "
        f"! filesink location={tmp_path}/speech.ogg",
        backend,
    )
    printed = python(EXAMPLES / "transcribe.py", tmp_path / "speech.ogg", f"--backend={backend}")
    assert " ".join(re.findall(r"\w+", printed.lower())) == WORDS


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_a_model_returns_complex_spectra_with_no_download_and_the_length_is_kept(backend, tmp_path):
    torch = require_torch()
    pytest.importorskip("gi")
    signal = np.random.default_rng(0).uniform(-0.1, 0.1, (20011, 2)).astype(np.float32)
    paths = tmp_path / "in.wav", tmp_path / "out.wav"
    wavfile.write(paths[0], 16000, signal)
    printed = python(EXAMPLES / "model-on-spectra.py", *paths, f"--backend={backend}")
    assert printed == f"157 frames on {backend}, bytes-downloaded=0, bytes-uploaded=0\n"

    window = torch.hann_window(512, dtype=torch.double).sqrt()
    spectra = torch.stft(torch.tensor(signal.T).double(), 512, window=window, return_complex=True)
    pulses = spectra.abs() * (-1) ** torch.arange(257)[:, None] + 0j
    expected = torch.istft(pulses, 512, window=window, length=len(signal))
    assert_transform_accuracy(wavfile.read(paths[1])[1], expected.T.numpy())
