"""cudafirfilter with a filter for each channel, from the files that people have."""

import subprocess
import sys

import numpy as np
import pytest
from pipeline import (
    ROOT,
    TIMEOUT_SECONDS,
    PipelineError,
    assert_filter_accuracy,
    audio_caps,
    iq_caps,
    launch,
    process,
)
from scipy import signal
from scipy.io import wavfile


def noise(*shape):
    return np.random.default_rng(shape).uniform(-0.5, 0.5, shape).astype(np.float32)


def room(columns):
    """The direct sound after 200 samples, and a decay."""
    response = noise(3000, columns) * np.exp(-np.arange(3000) / 300)[:, None] / 20
    response[0] = 0.5
    return np.pad(response, ((200, 0), (0, 0))).astype(np.float32)


@pytest.mark.parametrize("encoder", ["wavenc", "flacenc"])
@pytest.mark.parametrize("stored", ["S16LE", "S24LE"])
def test_a_sound_file_is_an_impulse_response(backend, encoder, stored, tmp_path):
    taps = (room(2) * 32768).astype(np.int16)
    wavfile.write(tmp_path / "saved.wav", 48000, taps)
    launch(
        f"filesrc location={tmp_path}/saved.wav ! wavparse ! audioconvert dithering=none "
        f"! audio/x-raw,format={stored} ! audioconvert dithering=none ! {encoder} "
        f"! filesink location={tmp_path}/response",
        backend,
    )
    samples = noise(2000, 2)
    element = f"cudafirfilter location={tmp_path}/response"
    expected = signal.fftconvolve(samples.astype(float), taps / 32768, axes=0)
    output = process(samples, audio_caps(48000, 2), element, backend)
    assert_filter_accuracy(output, expected, samples)


@pytest.mark.parametrize("save", [np.save, np.savetxt])
def test_numpy_saves_complex_taps_for_each_channel(backend, save, tmp_path):
    taps = noise(20, 6).astype(float).view(complex)
    save(tmp_path / "taps.npy", taps)
    samples = noise(500, 6).view(np.complex64)
    element = f"cudafirfilter location={tmp_path}/taps.npy"
    output = process(samples, iq_caps(8000, 3), element, backend, np.complex64)
    assert_filter_accuracy(output, signal.fftconvolve(samples, taps, axes=0), samples)


def test_a_response_that_does_not_fit_gives_both_shapes(backend, tmp_path):
    wavfile.write(tmp_path / "room.wav", 44100, room(2))
    with pytest.raises(PipelineError, match=r"\[3200 taps\]\[2 channels\].* channels=1"):
        process(noise(9), audio_caps(48000), f"cudafirfilter location={tmp_path}/room.wav", backend)


@pytest.mark.parametrize(("columns", "rate"), [(2, 48000), (4, 96000)])
def test_the_room_example_corrects_what_playbin_plays(backend, columns, rate, tmp_path):
    pytest.importorskip("gi")
    response = room(columns)
    wavfile.write(tmp_path / "my room.wav", rate, response)
    # Below 16 kHz, where SciPy's filter and ours are both flat.
    music = signal.fftconvolve(noise(6000, 2), signal.firwin(201, 0.7)[:, None], axes=0)
    wavfile.write(tmp_path / "music.wav", 44100, music.astype(np.float32))
    command = [sys.executable, ROOT / "examples/room-correction.py"]
    command += [tmp_path / "my room.wav", tmp_path / "music.wav"]
    command += [f"--output={tmp_path}/heard.wav", f"--backend={backend}"]
    subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)

    taps = signal.resample_poly(response.astype(float), 44100, rate, window=("kaiser", 10))
    paths = signal.fftconvolve(music.repeat(columns // 2, axis=1), taps * rate / 44100, axes=0)
    expected = paths.reshape(len(paths), -1, 2).sum(axis=1)
    heard_rate, heard = wavfile.read(tmp_path / "heard.wav")
    assert (heard_rate, heard.shape) == (44100, expected.shape)
    assert np.linalg.norm(heard - expected) < 1e-3 * np.linalg.norm(expected)
