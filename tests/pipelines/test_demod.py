"""Sidebands, stereo, squelch and gain, on signals whose content is known."""

import json
import subprocess
import sys
import wave

import numpy as np
import pytest
from pipeline import ROOT, TIMEOUT_SECONDS, PipelineError, iq_caps, launch, process
from test_radio import fit_tones, noise, tone


def demodulate(settings, signal, rate, backend, parts=1, dtype=np.complex64):
    signal = signal.reshape(len(signal), -1).astype(dtype)
    caps = iq_caps(rate, signal.shape[1], "CF32LE" if dtype == np.complex64 else "CF64LE")
    audio = process(signal, caps, f"cudademod {settings}", backend, signal.real.dtype, 30001)
    return audio.reshape(len(signal), parts * signal.shape[1])


def decibels(ratio):
    return 20 * np.log10(ratio)


def test_fm_is_right_at_every_angle_and_keeps_the_digits_of_a_small_one(backend):
    turns = np.concatenate((np.linspace(-3.14, 3.14, 3001), np.geomspace(1e-6, 1, 1000)))
    signal = np.exp(1j * np.cumsum(turns)).astype(np.complex64)
    exact = np.angle(signal[1:].astype(complex) * signal[:-1].astype(complex).conj())
    audio = demodulate(f"deviation={48000 / (2 * np.pi)}", signal, 48000, backend)
    np.testing.assert_allclose(audio[1:, 0], exact, rtol=1e-6)


def test_an_exact_half_turn_has_the_sign_that_numpy_gives_it(backend):
    signal = np.array([1, -1, 1, 1j, complex(0, -1), 1j, 1 + 1j, -1 - 1j, 1 + 1j])
    audio = demodulate(f"deviation={48000 / (2 * np.pi)}", signal, 48000, backend)
    np.testing.assert_allclose(audio[1:, 0], np.angle(signal[1:] * signal[:-1].conj()), rtol=1e-6)


@pytest.mark.parametrize(("mode", "sign"), [("usb", 1), ("lsb", -1)])
@pytest.mark.parametrize(
    ("rate", "dtype"), [(8000, np.complex128), (48000, np.complex64), (96000, np.complex64)]
)
def test_a_sideband_keeps_its_tones_in_time_and_loses_the_other(backend, mode, sign, rate, dtype):
    pitches = np.array([300, 410, 1000, 3000, -300, -333, -1000, -3000])
    signal = np.stack([0.3 * tone(sign * pitch, rate // 4, rate) for pitch in pitches], axis=1)
    audio = demodulate(f"mode={mode}", signal, rate, backend, dtype=dtype)
    settled = slice(rate // 100, -rate // 100)
    np.testing.assert_allclose(audio[settled], signal[settled].real * (pitches > 0), atol=0.3e-3)


@pytest.mark.parametrize(
    ("rate", "channels", "frames"),
    [(25000, 1, 9001), (8000, 3, 3000), (44100, 35, 401), (12000, 2, 9)],
)
def test_a_sideband_is_the_same_in_32_and_64_bits(backend, rate, channels, frames):
    signal = noise(frames, channels, dtype=np.complex64)
    exact = demodulate("mode=lsb", signal, rate, "cpu", dtype=np.complex128)
    np.testing.assert_allclose(demodulate("mode=lsb", signal, rate, backend), exact, atol=3e-6)


def broadcast(left, right, pilot, rate, count):
    """Tones of amplitude 0.8 as a sender makes them, with the exact integral for the phase."""
    time = np.arange(count) / rate
    parts = [(0.1, pilot, np.pi / 2)] * (pilot > 0)
    for pitch, side in ((left, 1), (right, -1)):
        parts += [(0.4, pitch, 0)]
        parts += [(0.2 * side, 2 * pilot + way * pitch, np.pi / 2) for way in (1, -1) if pilot]
    phase = sum(
        size * 75000 / pitch * np.sin(2 * np.pi * pitch * (time + 1e-5) - lag)
        for size, pitch, lag in parts
    )
    return np.exp(1j * phase)


@pytest.mark.parametrize("rate", [240000, 400000])
def test_stereo_keeps_the_sides_apart_and_is_mono_without_a_pilot(backend, rate):
    stations = [broadcast(1000, 9000, pilot, rate, rate // 8) for pilot in (19000, 19003, 0)]
    audio = demodulate("mode=fm-stereo", np.stack(stations, axis=1), rate, backend, parts=2)
    settled = audio[rate // 16 :]
    for channel in range(4):
        amplitudes, sinad = fit_tones(settled[:, channel], [1000, 9000], rate)
        own, other = amplitudes[channel % 2], amplitudes[1 - channel % 2]
        assert own == pytest.approx(0.8, rel=0.015)
        assert decibels(own / other) > 45
        assert sinad > 55
    np.testing.assert_array_equal(settled[:, 4], settled[:, 5])
    np.testing.assert_allclose(fit_tones(settled[:, 4], [1000, 9000], rate)[0], 0.4, rtol=0.015)


@pytest.mark.parametrize(("rate", "dtype"), [(192000, np.complex128), (240000, np.complex64)])
def test_no_note_disturbs_the_pilot_and_a_hole_leaves_no_trace(backend, rate, dtype):
    # A whole number of cycles away from the pilot in a block of 32 or 64 frames, or nearly.
    pitches = [19000 - 2 * 3750 - 50, 19000 - 2 * 6000 + 50]
    signal = broadcast(*pitches, 19004, rate, rate // 8)
    signal[1000] = np.nan
    audio = demodulate("mode=fm-stereo", signal, rate, backend, parts=2, dtype=dtype)
    assert np.argwhere(np.isnan(audio)).tolist() == [[1000, 0], [1000, 1]]
    for side in range(2):
        assert fit_tones(audio[rate // 16 :, side], pitches, rate)[1] > 60


def test_stereo_refuses_a_rate_that_cannot_hold_it():
    with pytest.raises(PipelineError, match=r"rate=48000.* at least 120000"):
        demodulate("mode=fm-stereo", np.ones(9), 48000, "cpu")


def keyed_carrier(rate, count, start, end):
    """It is 1 kHz off tune, which FM reads as a steady value."""
    time = np.arange(count) / rate
    return 0.1 * tone(1000, count, rate) * ((time >= start) & (time < end))


def test_the_squelch_lets_no_noise_through_and_makes_no_click(backend):
    rate, spans = 12500, [(0.1013, 0.3007), (0, 0), (0.2042, 1)]
    signal = np.stack([keyed_carrier(rate, rate // 2, *span) for span in spans], axis=1)
    signal += 1e-4 * noise(*signal.shape, dtype=np.complex128)
    audio = demodulate("deviation=1000 squelch=-50", signal, rate, backend)
    time = np.arange(len(audio))[:, None] / rate
    starts, ends = np.minimum(spans, 0.5).T
    assert not audio[(time < starts) | (time >= ends)].any()
    plain = demodulate("deviation=1000", signal, rate, backend)
    inside = (time > starts + 0.011) & (time < ends - 0.011)
    np.testing.assert_array_equal(audio[inside], plain[inside])
    assert np.abs(np.diff(audio, axis=0)).max() < 0.04


@pytest.mark.parametrize("mode", ["am", "iq"])
def test_deep_modulation_by_a_low_note_does_not_close_the_squelch(backend, mode):
    rate, parts = 8000, 1 + (mode == "iq")
    envelopes = [1 + 0.95 * tone(pitch, rate // 2, rate).real for pitch in (40, 60, 100, 130)]
    signal = keyed_carrier(rate, rate // 2, 0.1013, 0.4007)[:, None] * np.stack(envelopes, axis=1)
    signal += 1e-4 * noise(*signal.shape, dtype=np.complex128)
    audio = demodulate(f"mode={mode} squelch=-26", signal, rate, backend, parts)
    plain = demodulate(f"mode={mode}", signal, rate, backend, parts)
    np.testing.assert_array_equal(audio[1000:3000], plain[1000:3000])
    assert not audio[:810].any()
    assert not audio[3206:].any()


@pytest.mark.parametrize(("size", "dtype"), [(1e30, np.complex64), (1e200, np.complex128)])
def test_a_huge_signal_opens_the_squelch(backend, size, dtype):
    audio = demodulate("mode=am squelch=200", np.full(800, size), 8000, backend, dtype=dtype)
    np.testing.assert_allclose(audio[100:-100], size, rtol=1e-6)


@pytest.mark.parametrize(("mode", "pauses_close_it"), [("fm", True), ("usb", False)])
def test_activity_is_posted_with_its_channel_level_and_time(
    backend, tmp_path, mode, pauses_close_it
):
    rate = 12500
    words = keyed_carrier(rate, rate, 0.2, 0.4) + keyed_carrier(rate, rate, 0.6, 1)
    np.stack((0 * words, words), axis=1).astype(np.complex64).tofile(tmp_path / "in")
    printed = launch(
        f"-m filesrc location={tmp_path}/in ! {iq_caps(rate, 2)} "
        f"! cudademod mode={mode} squelch=-40 ! fakesink",
        backend,
    )
    messages = [
        {
            name: value.split(")")[1]
            for name, value in (f.split("=") for f in line.split("activity, ")[1][:-1].split(", "))
        }
        for line in printed.splitlines()
        if "cudadsp-activity" in line
    ]
    times = [0.2, 0.4, 0.6, 1] if pauses_close_it else [0.2, 1]
    assert [m["open"] for m in messages] == ["true", "false"] * (len(times) // 2)
    assert {m["channel"] for m in messages} == {"1"}
    assert [int(m["timestamp"]) / 1e9 for m in messages] == pytest.approx(times, abs=0.005)
    assert float(messages[0]["level"]) == pytest.approx(-20, abs=0.01)


def test_agc_evens_out_channels_and_never_overshoots(backend):
    rate = 8000
    jump = np.where(np.arange(3 * rate) // 4001 == 1, 1, 0.03)
    levels = np.stack((np.full_like(jump, 0.9), np.full_like(jump, 1e-4), jump, 0 * jump), axis=1)
    signal = levels * tone(1000, len(jump), rate)[:, None]
    audio = demodulate("mode=usb agc=true", signal, rate, backend)
    assert np.abs(audio).max() < 0.52
    np.testing.assert_allclose(np.abs(audio[-2000:-200]).max(0), [0.5, 0.5, 0.5, 0], atol=0.02)


def test_the_scanner_saves_each_transmission_and_nothing_else(backend, tmp_path):
    pytest.importorskip("gi")
    rate, count, centre = 480_000, 384_000, 145e6
    time = np.arange(count) / rate
    # The offset, mode, level, pitch, start and end of each.
    senders = [
        (-101_337, "fm", 0.3, 700, 0.10, 0.45),
        (33_003, "am", 0.01, 1100, 0.15, 0.70),
        (-88_000, "fm", 0.01, 1900, 0.20, 0.60),
        (-101_337, "fm", 0.05, 500, 0.50, 0.80),
    ]
    band = 1e-4 * noise(count, dtype=np.complex128)
    for offset, mode, level, pitch, start, end in senders:
        sound = np.sin(2 * np.pi * pitch * time)
        signal = np.exp(1j * 1500 / pitch * sound) if mode == "fm" else 1 + 0.7 * sound
        key = np.clip(np.minimum(time - start, end - time) / 0.004, 0, 1)
        band += level * signal * tone(offset, count, rate) * np.sin(np.pi / 2 * key) ** 2
    band.astype(np.complex64).tofile(tmp_path / "band.sigmf-data")
    description = {"core:datatype": "cf32_le", "core:sample_rate": rate}
    captures = [{"core:sample_start": 0, "core:frequency": centre}]
    metadata = tmp_path / "band.sigmf-meta"
    metadata.write_text(json.dumps({"global": description, "captures": captures}))
    fm = [str(centre + offset) for offset in (-101_337, -88_000, 150_000)]
    printed = subprocess.check_output(
        [
            *(sys.executable, ROOT / "examples/scanner.py", metadata, "--fm", *fm),
            *("--am", str(centre + 33_003), "--folder", tmp_path / "heard", "--backend", backend),
        ],
        timeout=TIMEOUT_SECONDS,
        text=True,
    )

    files = sorted((tmp_path / "heard").iterdir(), key=lambda path: path.name.split("-")[-1])
    assert len(printed.splitlines()) == len(files) == len(senders)
    for path, (offset, mode, _, pitch, start, end) in zip(files, senders, strict=True):
        assert path.name.startswith(f"{centre + offset:.0f}Hz-{mode}")
        with wave.open(str(path)) as file:
            audio = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        assert len(audio) / 24000 == pytest.approx(end - start, abs=0.015)
        (amplitude,), sinad = fit_tones(audio[1500:-1000], [pitch], 24000)
        assert amplitude > 0.15
        assert sinad > 35
