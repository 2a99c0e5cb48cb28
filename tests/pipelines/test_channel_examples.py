"""The examples that treat channels each in its own way, beside SciPy and SpikeInterface."""

import importlib
import subprocess
import sys

import numpy as np
import pytest
from pipeline import ROOT, SIMULATED, TIMEOUT_SECONDS
from scipy import signal
from scipy.io import wavfile

RATE = 48000
PROBE_RATE = 30000
PROBE_DELAYS = np.arange(384) // 2 % 12 / 13
INNER = slice(300, -300)


def noise(*shape):
    return np.random.default_rng(0).normal(0, 1, shape)


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def delayed(samples, delays):
    size = 2 * len(samples)
    phases = np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(size), delays))
    return np.fft.irfft(np.fft.rfft(samples, size, axis=0) * phases, axis=0)[: len(samples)]


def run_script(name, *arguments):
    pytest.importorskip("gi")
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.check_output(command, text=True, timeout=TIMEOUT_SECONDS)


def slow_waves(frames, rate):
    return 500 + 300 * np.sin(2 * np.pi * np.outer(np.arange(frames) / rate, np.arange(384) + 5))


def probe_recording(frames):
    """Noise of each channel's own and of all, on slow waves, and the sync line."""
    own = signal.fftconvolve(noise(frames, 385), signal.firwin(41, 0.6)[:, None], "same", axes=0)
    channels = 40 * own[:, :384] + 90 * own[:, 384:] + slow_waves(frames, PROBE_RATE)
    return np.column_stack([channels, np.arange(frames) // 240 % 2 * 64]).round().astype(np.int16)


def front_end(samples, whitening, backend, folder):
    paths = [folder / name for name in ("a recording.bin", "it's white.npy", "spikes", "lfp")]
    samples.tofile(paths[0])
    np.save(paths[1], whitening)
    command = [ROOT / "examples/spike-front-end", *paths, backend]
    subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)
    return (np.fromfile(path, np.int16).reshape(-1, 385) for path in paths[2:])


def test_the_spike_front_end_matches_scipy_and_keeps_the_sync_line(backend, tmp_path):
    samples = probe_recording(720 if SIMULATED else 3600)
    whitening = 5 * np.eye(384) + noise(384, 384) / 10
    spikes, lfp = front_end(samples, whitening, backend, tmp_path)

    sections = signal.butter(3, (300, 6000), "bandpass", fs=PROBE_RATE, output="sos")
    band = signal.sosfiltfilt(sections, samples[:, :384], axis=0)
    # The ideal delay would spread a sharp end over the whole signal.
    taper = signal.windows.tukey(len(band), 400 / len(band))[:, None]
    aligned = delayed(band * taper, PROBE_DELAYS)
    expected = (aligned - np.median(aligned, axis=1, keepdims=True)) @ whitening.T
    assert np.abs(spikes[:, :384] - expected)[INNER].max() < 0.7
    assert np.array_equal(spikes[:, 384], samples[:, 384])
    assert np.array_equal(lfp[:, 384], samples[::12, 384])
    low_pass = signal.firwin(1601, 1200, window=("kaiser", 10), fs=PROBE_RATE)
    slow = signal.resample_poly(1.0 * samples[:, :384], 1, 12, window=low_pass, padtype="edge")
    assert relative_error(lfp[:, :384], slow) < 0.01


@pytest.mark.skipif(SIMULATED, reason="too long for the simulator")
def test_the_spike_front_end_matches_spikeinterface(backend, tmp_path):
    core = pytest.importorskip("spikeinterface.core")
    steps = importlib.import_module("spikeinterface.preprocessing")
    samples = probe_recording(6000)
    recording = core.NumpyRecording(samples[:, :384].astype(np.float32), PROBE_RATE)
    recording = steps.bandpass_filter(recording, 300, 6000, filter_order=3)
    recording = steps.phase_shift(recording, inter_sample_shift=PROBE_DELAYS)
    recording = steps.common_reference(recording, operator="median")
    traces = recording.get_traces()
    whitening = (
        200
        * steps.compute_whitening_matrix(
            core.NumpyRecording(traces, PROBE_RATE),
            "global",
            {"num_chunks_per_segment": 1, "chunk_size": 5000, "seed": 0},
            apply_mean=False,
        )[0]
    )
    expected = steps.whiten(recording, W=whitening, dtype="float32").get_traces()

    spikes, _ = front_end(samples, whitening.T, backend, tmp_path)
    assert np.abs(spikes[:, :384] - expected)[INNER].max() < 1


def test_the_crossover_adds_up_to_each_sides_correction(backend, tmp_path):
    (tmp_path / "config.txt").write_text(
        "Preamp: -6 dB\nChannel: L\nFilter: ON LPQ Fc 9000 Hz Q 0.70710678\n"
        "Channel: R\nFilter: ON HPQ Fc 100 Hz Q 0.70710678\nDelay: 1 ms\n"
    )
    wavfile.write(tmp_path / "click.wav", RATE, np.eye(4800, 1, dtype=np.float32))
    files = [tmp_path / "config.txt", tmp_path / "click.wav", f"--output={tmp_path}/heard.wav"]
    run_script("crossover.py", *files, "--frequency=1500", f"--backend={backend}")

    heard = np.fft.rfft(wavfile.read(tmp_path / "heard.wav")[1], axis=0)
    hertz = np.fft.rfftfreq(4800, 1 / RATE)

    def response(cutoff, kind):
        return signal.freqz(*signal.butter(2, cutoff, kind, fs=RATE), hertz, fs=RATE)[1]

    late = np.exp(-2j * np.pi * hertz / 1000)
    sides = 10**-0.3 * np.column_stack([response(9000, "low"), response(100, "high") * late])
    assert relative_error(heard[:, :2], sides * response(1500, "high")[:, None] ** 2) < 1e-5
    assert relative_error(heard[:, 2:], sides * response(1500, "low")[:, None] ** 2) < 1e-5
    assert np.abs(np.abs(heard[:, :2] + heard[:, 2:]) - np.abs(sides)).max() < 1e-5


def turned_in_each_bin(samples, delays):
    cycles, _, spectra = signal.stft(samples.T, nperseg=1024, noverlap=768, boundary="even")
    phases = np.exp(-2j * np.pi * np.outer(delays, cycles))
    return signal.istft(spectra * phases[..., None], noverlap=768)[1].T


@pytest.mark.parametrize(
    ("method", "steer", "microphones"), [("delays", delayed, 6), ("bins", turned_in_each_bin, 8)]
)
def test_the_beam_towards_a_source_gives_it_back(backend, method, steer, microphones, tmp_path):
    def lead(beam):
        turns = beam / 8 - np.arange(microphones) / microphones
        return 0.05 * np.cos(2 * np.pi * turns) / 343 * RATE

    source = np.convolve(noise(1592), signal.firwin(201, 0.7, window=("kaiser", 10)))[:, None] / 8
    heard = delayed(source, -lead(3))
    wavfile.write(tmp_path / "ring.wav", RATE, heard.astype(np.float32))
    options = [f"--method={method}", f"--backend={backend}"]
    run_script("beams.py", tmp_path / "ring.wav", tmp_path / "my beams.wav", *options)

    beams = wavfile.read(tmp_path / "my beams.wav")[1]
    expected = np.column_stack([steer(heard, lead(beam)).mean(axis=1) for beam in range(8)])
    assert relative_error(beams, expected) < 1e-4
    assert relative_error(beams[:, 3:4], source) < 1e-3


def test_third_octave_levels_are_scipys(backend, tmp_path):
    samples = noise(256 * 20) / 100 + 0.5 * np.sin(2 * np.pi * 1000 * np.arange(256 * 20) / RATE)
    wavfile.write(tmp_path / "tone.wav", RATE, np.column_stack([samples, samples]))
    printed = run_script("third-octaves.py", tmp_path / "tone.wav", f"--backend={backend}")

    centres, levels = np.loadtxt(printed.splitlines(), usecols=(0, 2), unpack=True)
    exact = 10 ** (np.arange(13, 44) / 10)
    edges = np.outer(exact, [10**-0.05, 10**0.05])
    bank = [signal.butter(3, band, "bandpass", fs=RATE, output="sos") for band in edges]
    powers = [np.mean(signal.sosfilt(sections, samples) ** 2) for sections in bank]
    assert np.abs(centres - exact).max() < 0.051
    assert np.abs(levels - 10 * np.log10(2 * np.array(powers))).max() < 0.01
    assert abs(levels[17] + 6.02) < 0.3
