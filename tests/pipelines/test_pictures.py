"""scripts/demo and the ADS-B example, as users run them."""

import json
import os
import struct
import subprocess

import numpy as np
import pytest
from pipeline import BUILD, ROOT, TIMEOUT_SECONDS, data_file, run
from scipy.io import wavfile

SIZE = "480x240"
AWKWARD_NAME = """-a ! "b" c='d', $(e) \\f; <g>&é"""


def call(script, *arguments, folder):
    return subprocess.run(
        [ROOT / script, *arguments],
        cwd=folder,
        env={**os.environ, "CUDADSP_BUILD": str(BUILD)},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def demo(folder, *arguments):
    return call(
        "scripts/demo", "--no-build", f"--size={SIZE}", "-oout.png", *arguments, folder=folder
    )


def plot_of(png):
    """The brightness inside the plot's frame, with the lowest frequency in the first row."""
    width, height = struct.unpack(">II", png.read_bytes()[16:24])
    raw = png.with_suffix(".rgba")
    decoder = "pngdec ! videoconvert ! video/x-raw,format=RGBA"
    run(f"filesrc location={png} ! {decoder} ! filesink location={raw}", "cpu")
    pixels = np.fromfile(raw, np.uint8).reshape(height, width, 4)[..., :3].astype(int)
    frame = np.all(pixels == (0x6B, 0x72, 0x80), axis=2)
    top, bottom = np.flatnonzero(frame.mean(axis=1) > 0.5)
    left, right = np.flatnonzero(frame.mean(axis=0) > 0.5)[:2]
    return pixels[bottom - 1 : top : -1, left + 1 : right].sum(axis=2)


def place_of_tone(result, folder):
    assert result.returncode == 0, result.stderr
    plot = plot_of(folder / "out.png")
    return plot.mean(axis=1).argmax() / len(plot)


def quarter_rate_tone():
    return 0.5 * np.exp(0.5j * np.pi * np.arange(8192)).astype(np.complex64)


def test_the_demo_draws_a_signal_of_its_own_and_names_the_backend(tmp_path):
    result = demo(tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Backend: cpu" in result.stdout or "Backend: cuda (" in result.stdout
    assert ("Backend: cpu" in result.stdout) == ("CUDA is unusable" in result.stdout)
    assert plot_of(tmp_path / "out.png").std() > 50


@pytest.mark.parametrize(
    ("name", "chunk", "options"),
    [
        ("a.wav", b"auxi" + struct.pack("<I32xI", 36, 100_000_000), []),
        ("baseband_100000000Hz_12-00-00.wav", b"", []),
        ("a.wav", b"", ["--format=wav"]),
    ],
    ids=["auxi", "name", "option"],
)
def test_the_demo_draws_both_sides_of_a_receivers_wav_file(name, chunk, options, tmp_path):
    wavfile.write(tmp_path / name, 48000, quarter_rate_tone().conj().view("f4").reshape(-1, 2))
    plain = (tmp_path / name).read_bytes()
    size = struct.pack("<I", len(plain) + len(chunk) - 8)
    (tmp_path / name).write_bytes(b"RIFF" + size + b"WAVE" + chunk + plain[12:])
    assert place_of_tone(demo(tmp_path, *options, name), tmp_path) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("name", [AWKWARD_NAME, os.fsdecode(b"caf\xe9")], ids=["signs", "latin-1"])
def test_the_demo_takes_audio_by_any_name(name, tmp_path):
    tone = quarter_rate_tone().real
    wavfile.write(tmp_path / f"{name}.wav", 8000, np.stack([0 * tone, tone], axis=1))
    result = demo(tmp_path, "--channel", "1", "--", f"{name}.wav")
    assert place_of_tone(result, tmp_path) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("pass-137.1MHz-1.024Msps.cf32", "1.024e6 samples a second around 137.1e6 Hz"),
        ("g001_433.92M_250k.cfile", "250e3 samples a second around 433.92e6 Hz"),
        ("gqrx_20200101_120000_145500000_96000_fc.raw", "96000 samples a second around 145500000"),
        ("capture.cf32", "no sample rate"),
    ],
)
def test_the_demo_reads_what_it_can_from_the_name_of_raw_iq(name, told, tmp_path):
    quarter_rate_tone().tofile(tmp_path / name)
    result = demo(tmp_path, name)
    assert told in result.stdout
    assert place_of_tone(result, tmp_path) == pytest.approx(0.75, abs=0.02)


def test_the_demo_takes_a_sigmf_recording(tmp_path):
    fields = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"}
    meta = {"global": fields, "captures": [{"core:sample_start": 0}], "annotations": []}
    (tmp_path / f"{AWKWARD_NAME}.sigmf-meta").write_text(json.dumps(meta))
    quarter_rate_tone().conj().tofile(tmp_path / f"{AWKWARD_NAME}.sigmf-data")
    result = demo(tmp_path, "--", f"{AWKWARD_NAME}.sigmf-meta")
    assert place_of_tone(result, tmp_path) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("absent.wav", None, "no such file"),
        ("empty.wav", b"", "the file is empty"),
        ("notes.txt", b"no sound in here\n" * 3, "type of stream"),
        ("cut.wav", b"RIFF\xff\0\0\0WAVEfmt ", "inside its WAV header"),
        ("capture.iq", b"abcd", "--format"),
        ("broken.sigmf-meta", b"{", "JSON"),
    ],
    ids=["absent", "empty", "text", "cut WAV", "unknown IQ", "malformed SigMF"],
)
def test_the_demo_says_why_it_cannot_draw_and_keeps_the_old_picture(
    name, contents, cause, tmp_path
):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "out.png").write_text("old")
    result = demo(tmp_path, name)
    assert result.returncode == 1
    assert name in result.stderr
    assert cause in result.stderr
    assert (tmp_path / "out.png").read_text() == "old"


@pytest.mark.cuda
def test_the_adsb_example_shows_the_bursts_where_they_are(tmp_path):
    capture = data_file("adsb-2Msps.cu8")
    result = call("examples/adsb-picture", capture, "out.png", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    plot = plot_of(tmp_path / "out.png")

    iq = ((np.fromfile(capture, np.uint8) - 127.4) / 128).view(np.complex128)
    power = np.convolve(np.abs(iq) ** 2, np.hanning(128) ** 2, "same")
    columns = np.arange(plot.shape[1]) * len(iq) // plot.shape[1]
    assert np.corrcoef(plot.mean(axis=0), np.log(np.maximum.reduceat(power, columns)))[0, 1] > 0.9
    carrier = np.fft.fftfreq(len(iq))[np.abs(np.fft.fft(iq)).argmax()]
    assert plot.mean(axis=1).argmax() / len(plot) == pytest.approx(0.5 + carrier, abs=0.01)
