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
    data_file,
    iq_caps,
    process,
)
from scipy import signal
from scipy.io import wavfile

RATE = 48000


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(7).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("properties", "sections"),
    [
        ("type=highpass cutoff=80", signal.butter(4, 80, "high", fs=RATE, output="sos")),
        (
            "type=bandpass design=elliptic order=7 ripple=0.5 attenuation=70 "
            "cutoff=300 cutoff-high=3400",
            signal.ellip(7, 0.5, 70, (300, 3400), "bandpass", fs=RATE, output="sos"),
        ),
        ("type=notch cutoff=50", [np.concatenate(signal.iirnotch(50, 30, fs=RATE))]),
    ],
)
def test_a_design_equals_sosfilt(backend, properties, sections, dtype):
    samples = noise(9000, 3, dtype=dtype)
    caps = audio_caps(RATE, 3, "F32LE" if dtype == np.float32 else "F64LE")
    output = process(samples, caps, f"cudasosfilter {properties}", backend, dtype, 10001)
    assert_filter_accuracy(output, signal.sosfilt(sections, samples.astype(float), axis=0), samples)


def test_iq_starts_steady_as_sosfilt_zi(backend):
    samples = (noise(5000, 2) + 3).view(np.complex64)[:, 0]
    sections = signal.butter(5, 1e5, fs=2.4e6, output="sos")
    element = "cudasosfilter type=lowpass order=5 cutoff=1e5 start=steady"
    output = process(samples, iq_caps(2400000), element, backend, np.complex64)
    start = signal.sosfilt_zi(sections) * complex(samples[0])
    expected, _ = signal.sosfilt(sections, samples.astype(complex), zi=start)
    assert_filter_accuracy(output, expected, samples)


@pytest.mark.parametrize("frames", [40, 20000])
@pytest.mark.parametrize("order", [3, 4])
def test_zero_phase_equals_sosfiltfilt(backend, order, frames):
    samples = noise(frames, 2) + 5
    element = f"cudasosfilter type=highpass order={order} cutoff=200 zero-phase=true"
    output = process(samples, audio_caps(RATE, 2), element, backend, buffer_bytes=4100)
    sections = signal.butter(order, 200, "high", fs=RATE, output="sos")
    assert_filter_accuracy(output, signal.sosfiltfilt(sections, samples.astype(float), 0), samples)


def test_a_real_ecg_loses_its_drift(backend):
    samples = np.fromfile(data_file("ecg-4ch-500Hz.s16"), np.int16).reshape(-1, 4)
    element = "cudasosfilter type=bandpass cutoff=0.5 cutoff-high=40 zero-phase=true"
    output = process(samples, audio_caps(500, 4, "S16LE"), element, backend)
    sections = signal.butter(4, (0.5, 40), "bandpass", fs=500, output="sos")
    scaled = samples / 32768
    assert_filter_accuracy(output, signal.sosfiltfilt(sections, scaled, axis=0), scaled)


def test_a_design_above_nyquist_stops_the_pipeline(backend):
    with pytest.raises(PipelineError, match="cutoff=9600"):
        process(noise(100), audio_caps(16000), "cudasosfilter type=peak cutoff=9600", backend)


def test_the_spike_band_example_filters_all_but_the_sync_line(backend, tmp_path):
    samples = (1000 * noise(2500, 385)).astype(np.int16)
    recording, filtered = tmp_path / "a recording.bin", tmp_path / "it's filtered.bin"
    samples.tofile(recording)
    command = [ROOT / "examples/spike-band", recording, filtered, "385", backend]
    subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)

    output = np.fromfile(filtered, np.int16).reshape(samples.shape)
    sections = signal.butter(3, (300, 6000), "bandpass", fs=30000, output="sos")
    expected = signal.sosfiltfilt(sections, samples[:, :-1].astype(float), axis=0)
    assert np.abs(output[:, :-1] - expected).max() < 0.51
    assert np.array_equal(output[:, -1], samples[:, -1])


def made_correction(folder):
    path = folder / "my headphones.txt"
    path.write_text("Preamp: -6 dB\nFilter 1: ON PK Fc 1000 Hz Gain -4 dB Q 20\n")
    return path, {20: -6, 1000: -10, 10000: -6}


def real_correction(_folder):
    levels = {20: -0.0302, 100: -5.6067, 1000: -6.6396, 3000: -7.1604, 10000: -3.0408}
    return data_file("autoeq-HD650.txt"), levels


@pytest.mark.parametrize("correction", [made_correction, real_correction])
def test_the_headphone_example_corrects_what_playbin_plays(backend, correction, tmp_path):
    pytest.importorskip("gi")
    path, levels = correction(tmp_path)
    click = np.zeros((RATE, 2), np.int16)
    click[0] = 16384
    wavfile.write(tmp_path / "click.wav", RATE, click)
    command = [sys.executable, ROOT / "examples/headphone-eq.py", path, tmp_path / "click.wav"]
    command += [f"--output={tmp_path}/heard.wav", f"--backend={backend}"]
    subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)

    _, heard = wavfile.read(tmp_path / "heard.wav")
    assert heard.shape == click.shape
    response = 20 * np.log10(2 * np.abs(np.fft.rfft(heard[:, 1].astype(float))))
    assert response[list(levels)] == pytest.approx(list(levels.values()), abs=1e-3)


@pytest.mark.parametrize("first", [0, 700])
@pytest.mark.parametrize("mode", ["start=steady", "zero-phase=true"])
def test_nan_counts_as_the_last_finite_sample(backend, mode, first):
    samples = noise(9000) + 1000
    samples[first::900] = np.nan
    finite = np.isfinite(samples)
    sources = np.maximum.accumulate(np.where(finite, np.arange(len(samples)), finite.argmax()))
    held = samples[sources].astype(float)
    sections = signal.butter(4, 300, "high", fs=RATE, output="sos")
    if mode == "start=steady":
        expected, _ = signal.sosfilt(sections, held, zi=signal.sosfilt_zi(sections) * held[0])
    else:
        expected = signal.sosfiltfilt(sections, held)
    element = f"cudasosfilter type=highpass cutoff=300 {mode}"
    output = process(samples, audio_caps(RATE, 1), element, backend, np.float32).ravel()
    assert np.array_equal(np.isnan(output), ~finite)
    assert np.abs(output[finite]).max() < 10
    assert_filter_accuracy(output[finite], expected[finite], held)
