"""The receiver's examples, on synthesised bands."""

import json
import os
import signal
import subprocess
import sys
import time
import wave

import numpy as np
import pytest
from pipeline import ROOT, TIMEOUT_SECONDS, run
from receiver import synthetic
from test_radio import fit_tones, modulated, noise, run_example, tone

RATE = 2_400_000
RADIO = [sys.executable, ROOT / "examples/fm-radio"]


def broadcast(left, right, offset, count):
    """Each side is a dictionary of levels by frequency."""
    sides = [
        sum(
            (level * (1 + 2j * np.pi * f * 75e-6) * tone(f, count, RATE)).real
            for f, level in side.items()
        )
        for side in (left, right)
    ]
    pilot, subcarrier = tone(19000, count, RATE).imag, tone(38000, count, RATE).imag
    multiplex = (sides[0] + sides[1]) / 2 + (sides[0] - sides[1]) / 2 * subcarrier + 0.09 * pilot
    return 0.25 * modulated(multiplex, 75000, RATE) * tone(offset, count, RATE)


def sinks(folder):
    picture = "video/x-raw,width=640,height=240"
    return {
        **os.environ,
        "VIDEO_SINK": f"{picture} ! filesink location={folder}/video",
        "AUDIO_SINK": f"filesink buffer-mode=unbuffered location={folder}/audio",
    }


@pytest.mark.cuda
def test_the_radio_draws_the_band_and_recovers_a_station_from_standard_input(tmp_path):
    pytest.importorskip("gi")
    count, levels = 600_000, {440: 0.4, 3100: 0.15, 9700: 0.04}
    band = broadcast(levels, levels, -300e3, count) + 0.005 * noise(count, dtype=np.complex128)
    band += 2 * broadcast({1000: 0.8}, {1000: 0.8}, -700e3, count)
    subprocess.run(
        [*RADIO, "100e6", "-300e3"],
        input=np.rint(band.view(np.float64) * 128 + 127.4).astype(np.uint8).tobytes(),
        env=sinks(tmp_path),
        timeout=TIMEOUT_SECONDS,
        check=True,
    )
    audio = np.fromfile(tmp_path / "audio", np.float32).reshape(-1, 2)
    assert len(audio) == count // 50
    amplitudes, sinad = fit_tones(audio[400:-400].mean(axis=1), levels, 48000)
    print(f"SINAD: {sinad:.1f} dB")
    np.testing.assert_allclose(amplitudes, list(levels.values()), rtol=0.01)
    assert sinad > 60
    pictures = np.fromfile(tmp_path / "video", np.uint8).reshape(-1, 240, 640, 4)
    assert len(pictures) >= 6
    assert (pictures[0] != pictures[-1]).any()


def listen(audio, seconds):
    """Waits for that much more sound, and returns the last tenth of a second."""
    frames = audio.stat().st_size // 8 if audio.exists() else 0
    end = frames + int(seconds * 48000)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not audio.exists() or audio.stat().st_size < 8 * end:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return np.fromfile(audio, np.float32, 2 * end).reshape(-1, 2)[-4800:]


@pytest.mark.cuda
def test_the_radio_plays_in_stereo_and_is_retuned_while_it_plays(tmp_path):
    pytest.importorskip("gi")
    count = RATE // 100  # every tone fits it a whole number of times
    stations = {100.3: (1000, 1700), 99.6: (600, 1000), 100.95: (1000, 400)}
    band = sum(
        broadcast({left: 0.7}, {right: 0.7}, round((megahertz - 100) * 1e6), count)
        for megahertz, (left, right) in stations.items()
    )
    band.astype(np.complex64).tofile(tmp_path / "band")
    device = synthetic(band=tmp_path / "band", band_center=100e6)
    command = [*RADIO, "--device", device, "100.3e6"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env=sinks(tmp_path)) as radio:
        try:
            # The second lies within the band, and the third moves the receiver.
            for megahertz, pitches in stations.items():
                radio.stdin.write(f"{megahertz}\n".encode())
                for _ in range(20):  # until the queues have let the change through
                    sides = listen(tmp_path / "audio", 0.2).T
                    fits = [fit_tones(side, pitches, 48000) for side in sides]
                    if min(sinad for _, sinad in fits) > 40:
                        break
                (left, left_sinad), (right, right_sinad) = fits
                separation = 20 * np.log10([left[0] / right[0], right[1] / left[1]])
                print(f"{megahertz}: {separation} dB apart, SINAD {left_sinad}, {right_sinad} dB")
                assert min(left_sinad, right_sinad) > 40
                assert separation.min() > 35
                np.testing.assert_allclose([left[0], right[1]], 0.7, rtol=0.02)
            radio.stdin.write(b"q\n")
            assert radio.wait(TIMEOUT_SECONDS) == 0
        finally:
            radio.kill()


@pytest.mark.cuda
def test_a_signal_is_recorded_and_cut_out_with_its_frequency_and_time(tmp_path):
    rate, count = 400_000, 4000
    voice = modulated(0.5 * tone(1000, count, rate).real, 2500, rate)
    band = 0.1 * voice * tone(61300, count, rate) + 0.7 * tone(75000, count, rate)
    band.astype(np.complex64).tofile(tmp_path / "band")
    device = synthetic(
        band=tmp_path / "band", band_center=145e6, overflow=80000, lose=500, stamps=1
    )
    source = f'soapysrc device="{device}" sample-rate={rate} center-frequency=145e6 num-buffers=20'
    run(f"{source} ! queue ! sigmfsink location={tmp_path}/wide", "cpu")
    run_example("cut-signal", tmp_path / "wide", "145.0613e6", "12500", tmp_path / 'a "b" ! c')

    wide = json.loads((tmp_path / "wide.sigmf-meta").read_text())
    narrow = json.loads((tmp_path / 'a "b" ! c.sigmf-meta').read_text())
    assert narrow["global"]["core:sample_rate"] == 25000
    assert narrow["global"]["core:datatype"] == "cf32_le"
    assert len(narrow["captures"]) >= 2
    for before, after in zip(wide["captures"], narrow["captures"], strict=True):
        assert after["core:frequency"] == 145.0613e6
        assert after["core:sample_start"] * 16 == before["core:sample_start"]
        assert after["core:datetime"] == before["core:datetime"]

    samples = np.fromfile(tmp_path / 'a "b" ! c.sigmf-data', np.complex64)[200:1800]
    audio = np.angle(samples[1:] * samples[:-1].conj()) * 25000 / (2 * np.pi * 2500)
    (amplitude,), sinad = fit_tones(audio, [1000], 25000)
    print(f"SINAD: {sinad:.1f} dB")
    assert amplitude == pytest.approx(0.5, rel=0.01)
    assert sinad > 50


def test_the_scanner_listens_to_a_radio_until_it_is_interrupted(tmp_path):
    pytest.importorskip("gi")
    rate, count = 200_000, 2000
    band = (
        0.1 * modulated(0.5 * tone(1000, count, rate).real, 2500, rate) * tone(31300, count, rate)
    )
    band.astype(np.complex64).tofile(tmp_path / "band")
    device = synthetic(band=tmp_path / "band", band_center=145e6)
    command = [sys.executable, ROOT / "examples/scanner.py", "--device", device, "--tune", "145e6"]
    command += ["--rate", str(rate), "--fm", "145.0313e6", "145.06e6", "--backend", "cpu"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as scanner:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not any(path.stat().st_size > 10_000 for path in tmp_path.glob("*.wav")):
                assert scanner.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
            scanner.send_signal(signal.SIGINT)
            printed, _ = scanner.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            scanner.kill()
    assert scanner.returncode == 0
    assert "145.03130 MHz fm -20 dBFS" in printed
    longest = max(tmp_path.glob("*.wav"), key=lambda path: path.stat().st_size)
    with wave.open(str(longest)) as file:
        audio = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    assert fit_tones(audio[1500:4000], [1000], 24000)[1] > 35


@pytest.mark.cuda
def test_a_signal_is_silent_in_a_capture_that_does_not_cover_it(tmp_path):
    np.ones(30_000, np.complex64).tofile(tmp_path / "wide.sigmf-data")
    captures = [
        {"core:sample_start": 10_000 * index, "core:frequency": frequency}
        for index, frequency in enumerate([7e6, 14e6, 7e6])
    ]
    description = {"core:datatype": "cf32_le", "core:sample_rate": 100_000}
    metadata = json.dumps({"global": description, "captures": captures})
    (tmp_path / "wide.sigmf-meta").write_text(metadata)
    run_example("cut-signal", tmp_path / "wide", "7e6", "12500", tmp_path / "narrow")
    narrow = np.fromfile(tmp_path / "narrow.sigmf-data", np.complex64).reshape(3, 2500)
    np.testing.assert_allclose(abs(narrow[:, 1250]), [1, 0, 1], atol=1e-4)
