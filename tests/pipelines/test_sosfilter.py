import json
import os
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


def bank(channels):
    """As [channel][section][6]. SciPy's zero-phase padding differs between odd and even orders."""
    return np.array(
        [signal.butter(3 + c % 2, 500 + 900 * c, fs=RATE, output="sos") for c in range(channels)]
    )


BANK_WRITERS = {
    "c.npy": np.save,
    "fortran.npy": lambda path, bank: np.save(path, np.asfortranarray(bank)),
    "bank.json": lambda path, bank: path.write_text(json.dumps({"sos": bank.tolist()}, indent=1)),
    "printed.txt": lambda path, bank: path.write_text(np.array2string(bank, floatmode="unique")),
}


@pytest.mark.parametrize("name", BANK_WRITERS)
@pytest.mark.parametrize("reference", [signal.sosfilt, signal.sosfiltfilt])
def test_each_channel_takes_its_own_filter(backend, name, reference, tmp_path):
    with np.printoptions(precision=17):
        BANK_WRITERS[name](tmp_path / name, bank(5))
    samples = noise(3000, 5) + 2
    element = f"cudasosfilter location={tmp_path / name}"
    element += " zero-phase=true" * (reference is signal.sosfiltfilt)
    output = process(samples, audio_caps(RATE, 5), element, backend, buffer_bytes=20004)
    for sections, actual, own in zip(bank(5), output.reshape(-1, 5).T, samples.T, strict=True):
        assert_filter_accuracy(actual, reference(sections, own.astype(float)), own)


def test_filters_that_do_not_fit_the_channels_stop_the_pipeline(backend, tmp_path):
    np.save(tmp_path / "bank.npy", bank(3))
    element = f"cudasosfilter location={tmp_path}/bank.npy"
    with pytest.raises(PipelineError, match=r"\[3\]\[2\]\[6\], and the stream has 2 channels"):
        process(noise(100, 2), audio_caps(RATE, 2), element, backend)


def test_an_equalizer_configuration_treats_left_and_right_apart(backend, tmp_path):
    (tmp_path / "left.txt").write_text("Filter 1: ON LP1 Fc 900 Hz\r\n")
    (tmp_path / "config.txt").write_text(
        "Preamp: -6 dB\r\nChannel: L\r\nInclude: left.txt\r\nChannel: R\r\nDelay: 2,5 ms\r\n"
        "Filter: ON IIR Order 1 Coefficients 1 -1 1 -0.9\r\n"
        "Channel: SUB\r\nPreamp: 10 dB\r\nChannel: all\r\nFilter: ON HP Fc 30 Hz\r\n"
    )
    samples = noise(5000, 2)
    element = f"cudasosfilter location={tmp_path}/config.txt"
    output = process(samples, audio_caps(RATE, 2), element, backend, buffer_bytes=800)
    both = signal.lfilter(*signal.butter(2, 30, "high", fs=RATE), samples.T.astype(float))
    left, right = both * 10 ** (-6 / 20)
    left = signal.lfilter(*signal.butter(1, 900, fs=RATE), left)
    right = np.pad(signal.lfilter([1, -1], [1, -0.9], right), (120, 0))[:-120]
    assert_filter_accuracy(output, np.stack([left, right], axis=1), samples)


def test_the_number_of_cores_changes_no_bit(tmp_path):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("there is only one core")
    noise(1 << 15, 40, dtype=np.float64).tofile(tmp_path / "in")
    for name, allowed in (("one", {min(cores)}), ("all", cores)):
        description = (
            f"filesrc location={tmp_path}/in blocksize=99999999 ! {audio_caps(RATE, 40, 'F64LE')} "
            f"! cudasosfilter backend=cpu type=lowpass cutoff=3000 "
            f"! filesink location={tmp_path}/{name}"
        )
        command = ["taskset", "-c", ",".join(map(str, allowed)), "gst-launch-1.0"]
        subprocess.run([*command, *description.split()], check=True, timeout=TIMEOUT_SECONDS)
    assert (tmp_path / "one").stat().st_size == (tmp_path / "in").stat().st_size
    assert (tmp_path / "one").read_bytes() == (tmp_path / "all").read_bytes()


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
