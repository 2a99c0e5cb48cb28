import subprocess
import sys

import numpy as np
import pytest
from kinds import ROOT, TIMEOUT_SECONDS, noise

cudadsp = pytest.importorskip("cudadsp")
soundfile = pytest.importorskip("soundfile")
pytest.importorskip("distributed")

# Rate, frames and channels.
FILES = {
    "a.wav": (16000, 5000, 1),
    "a.flac": (44100, 30001, 2),
    "deep/long.wav": (8000, 20000, 1),
    "short.wav": (48000, 10, 1),
    "empty.wav": (22050, 0, 1),
}


def test_a_folder_of_any_rates_and_lengths_becomes_features(backend, tmp_path):
    sounds, features = tmp_path / "sounds", tmp_path / "features"
    (sounds / "deep").mkdir(parents=True)
    for name, (rate, frames, channels) in FILES.items():
        soundfile.write(sounds / name, noise(frames, channels) / 10, rate)
    (sounds / "broken.wav").write_text("no sound")
    (sounds / "notes.txt").write_text("no sound either")

    example = ROOT / "examples/features-with-dask.py"
    options = ["--block-seconds", "1", *(["--cards", "0"] if backend == "cuda" else ["--cpu"])]
    result = subprocess.run(
        [sys.executable, example, sounds, features, *options],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 1 and "broken.wav" in result.stderr, result.stderr
    assert len(list(features.rglob("*.npy"))) == len(FILES)
    for name in FILES:
        samples, rate = soundfile.read(sounds / name, always_2d=True)
        speech = cudadsp.resample(samples.mean(axis=1), rate, 16000)
        actual = np.load(features / f"{name}.npy")
        expected = cudadsp.melspectrogram(speech, 16000, "kaldi")
        assert actual.shape == expected.shape
        error = np.linalg.norm(np.exp(actual / 2) - np.exp(expected / 2))
        assert error <= 1e-5 * np.linalg.norm(np.exp(expected / 2))
