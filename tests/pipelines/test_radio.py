import os
import subprocess

import numpy as np
import pytest
import scipy.signal
from pipeline import (
    ROOT,
    TIMEOUT_SECONDS,
    PipelineError,
    assert_filter_accuracy,
    audio_caps,
    iq_caps,
    process,
)

RATE = 48000


def noise(*shape, dtype=np.float32):
    random = np.random.default_rng(1)
    values = random.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * random.standard_normal(shape)
    return values.astype(dtype)


def wide(signal):
    return signal.astype(np.promote_types(signal.dtype, np.float64))


def through(elements, signal, backend, rate=RATE, dtype=None):
    name = {"f": "F32LE", "d": "F64LE", "F": "CF32LE", "D": "CF64LE"}[signal.dtype.char]
    caps = (iq_caps if np.iscomplexobj(signal) else audio_caps)(rate, signal[0].size, name)
    return process(signal, caps, elements, backend, dtype or signal.dtype, buffer_bytes=10001)


def as_property(taps):
    return ",".join(str(float(tap)) for tap in taps)


def prototype(channels, per_channel=12):
    window = ("kaiser", scipy.signal.kaiser_beta(80))
    return scipy.signal.firwin(channels * per_channel, 1 / channels, window=window)


def tone(frequency, count, rate):
    return np.exp(2j * np.pi * frequency / rate * np.arange(count))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize(("up", "down"), [(1, 1), (1, 10), (4, 1), (147, 160), (6, 4), (3, 3)])
def test_a_ratio_is_resample_poly_and_given_taps_are_upfirdn(backend, dtype, up, down):
    signal = noise(2003, 2, dtype=dtype)
    element = f"cudafirfilter interpolation={up} decimation={down}"
    expected = scipy.signal.resample_poly(wide(signal), up, down)
    assert_filter_accuracy(through(element, signal, backend), expected, signal)

    taps = np.linspace(-1, 2, 23)
    expected = scipy.signal.upfirdn(taps, wide(signal), up, down, axis=0)
    actual = through(f"{element} taps={as_property(taps)}", signal, backend)
    assert_filter_accuracy(actual, expected, signal)


@pytest.mark.parametrize(
    ("kind", "edges", "transition", "attenuation", "up", "down"),
    [
        ("lowpass", [3000], 500, 60, 1, 1),
        ("lowpass", [3000], 1000, 100, 2, 5),
        ("lowpass", [200], 40, 80, 1, 4),
        ("highpass", [9000], 2000, 40, 1, 1),
        ("bandpass", [300, 3400], 100, 60, 1, 6),
        ("bandstop", [5000, 9000], 800, 15, 1, 1),
    ],
)
def test_a_design_is_kaiserord_and_firwin_without_the_delay(
    backend, kind, edges, transition, attenuation, up, down
):
    count, beta = scipy.signal.kaiserord(attenuation, 2 * transition / (RATE * up))
    taps = scipy.signal.firwin(
        count | 1, edges, window=("kaiser", beta), pass_zero=kind, fs=RATE * up
    )
    signal = noise(9001, dtype=np.float64)
    delayed = scipy.signal.fftconvolve(scipy.signal.upfirdn([up], signal, up), taps)
    expected = delayed[len(taps) // 2 :][: len(signal) * up : down]
    element = (
        f"cudafirfilter type={kind} cutoff={edges[0]} cutoff-high={edges[-1]} "
        f"transition={transition} attenuation={attenuation} interpolation={up} decimation={down}"
    )
    assert_filter_accuracy(through(element, signal, backend), expected, signal)


@pytest.mark.parametrize("ratio", ["interpolation=3", "decimation=2"])
def test_a_resampling_highpass_passes_neither_images_nor_aliases(backend, ratio):
    unwanted = 0 if ratio.startswith("inter") else tone(17000, 4800, RATE)
    signal = tone(6000, 4800, RATE) + tone(1000, 4800, RATE) + unwanted
    output = through(f"cudafirfilter type=highpass cutoff=3000 {ratio}", signal, backend)
    error = output - tone(6000, len(output), 10 * len(output))
    assert np.abs(error[len(error) // 4 : -len(error) // 4]).max() < 3e-3


def test_a_room_response_from_a_file_is_convolved(backend, tmp_path):
    response = noise(1 << 17, dtype=np.float64) * np.exp(-np.arange(1 << 17) / 30000) / 100
    np.save(tmp_path / "room.npy", response)
    signal = noise(30000, 2)
    expected = scipy.signal.fftconvolve(wide(signal), response[:, None], axes=0)
    actual = through(f"cudafirfilter location={tmp_path}/room.npy", signal, backend)
    assert_filter_accuracy(actual, expected, signal)


def test_a_receivers_bytes_are_tuned_then_resampled(backend):
    stored = np.random.default_rng(2).integers(0, 256, (50000, 2), np.uint8)
    signal = (stored - 127.4) / 128 @ [1, 1j]
    expected = scipy.signal.resample_poly(signal * tone(-312345.5, len(signal), 2.4e6), 1, 10)
    element = "cudafirfilter frequency-offset=312345.5 decimation=10"
    actual = process(stored, iq_caps(2400000, 1, "CU8"), element, backend, np.complex64, 30001)
    assert_filter_accuracy(actual, expected, signal)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(("channels", "per_channel"), [(16, 12), (7, 5), (128, 20)])
def test_each_channel_is_the_input_moved_down_through_upfirdn(
    backend, dtype, channels, per_channel
):
    signal = noise(5001, dtype=dtype)
    moved = np.stack([signal * tone(-k, len(signal), channels) for k in range(channels)], axis=1)
    expected = scipy.signal.upfirdn(prototype(channels, per_channel), moved, 1, channels, axis=0)
    element = f"cudachannelizer channels={channels} taps-per-channel={per_channel}"
    assert_filter_accuracy(through(element, signal, backend), expected, signal)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_three_demodulations_equal_numpy(backend, dtype):
    signal = noise(3000, 5, dtype=dtype)
    turned = np.angle(wide(signal[1:]) * wide(signal[:-1]).conj())
    for settings, expected in {
        "deviation=5000": np.pad(turned, ((1, 0), (0, 0))) * RATE / (2 * np.pi * 5000),
        "mode=am": np.abs(wide(signal)),
        "mode=iq": wide(signal).view(np.float64),
    }.items():
        actual = through(f"cudademod {settings}", signal, backend, dtype=signal.real.dtype)
        assert_filter_accuracy(actual, expected, signal)


@pytest.mark.parametrize(("rate", "allowed_db"), [(48000, 0.4), (240000, 0.05)])
def test_deemphasis_follows_the_analogue_curve(backend, rate, allowed_db):
    step = np.exp(1j * (np.arange(2400) > 0))
    element = f"cudademod deemphasis=75 deviation={rate / (2 * np.pi)}"
    response = through(element, step, backend, rate, np.float64)
    frequencies = np.linspace(0, 15000, 50)
    _, gain = scipy.signal.freqz(response, worN=frequencies, fs=rate)
    ratio = np.abs(gain * (1 + 2j * np.pi * frequencies * 75e-6))
    assert np.abs(20 * np.log10(ratio)).max() < allowed_db


def test_a_fractional_rate_may_be_iq_but_not_audio(backend):
    signal = noise(700, dtype=np.complex64)
    assert len(through("cudafirfilter decimation=7", signal, backend)) == 100
    with pytest.raises(PipelineError, match="audio needs a whole rate"):
        through("cudachannelizer channels=7 ! cudademod", signal, backend)


def run_example(name, *arguments, stdin=None, **environment):
    command = [ROOT / "examples" / name, *arguments]
    environment = {**os.environ, **environment}
    subprocess.run(command, input=stdin, env=environment, timeout=TIMEOUT_SECONDS, check=True)


def modulated(message, deviation, rate):
    return np.exp(2j * np.pi * deviation / rate * np.cumsum(message))


def fit_tones(audio, frequencies, rate):
    """Their amplitudes, and their ratio in dB to everything else."""
    waves = np.stack([tone(f, len(audio), rate) for f in frequencies], axis=1)
    basis = np.hstack((waves.real, waves.imag))
    weights = np.linalg.lstsq(basis, audio, rcond=None)[0]
    fitted = basis @ weights
    snr = 20 * np.log10(np.linalg.norm(fitted) / np.linalg.norm(audio - fitted))
    return np.hypot(*weights.reshape(2, -1)), snr


@pytest.mark.cuda
def test_the_channel_example_recovers_each_transmitter_in_its_own_channel(tmp_path):
    rate, count = 5_000_000, 400_000
    pitches = {0: 300, 1: 450, 57: 700, 199: 1000, 200: 1200, 399: 850}
    band = sum(
        0.15 * modulated(0.5 * tone(pitch, count, rate).real, 2500, rate) * tone(k, count, 400)
        for k, pitch in pitches.items()
    )
    stored = np.rint(band.view(np.float64) * 128)
    stored.astype(np.int8).tofile(tmp_path / "wide capture")
    run_example("every-channel", tmp_path / "wide capture", tmp_path / "audio")

    audio = np.fromfile(tmp_path / "audio", np.float32).reshape(-1, 400)
    assert len(audio) == 1012
    lowpass = scipy.signal.butter(6, 5000, fs=12500, output="sos")
    for k, pitch in pitches.items():
        moved = stored.view(np.complex128) / 128 * tone(-k, count, 400)
        channel = scipy.signal.sosfilt(lowpass, scipy.signal.upfirdn(prototype(400), moved, 1, 400))
        expected = np.angle(channel[100:1000] * channel[99:999].conj()) * 12500 / (2 * np.pi * 2500)
        assert_filter_accuracy(audio[100:1000, k], expected, channel)
        (amplitude,), _ = fit_tones(audio[100:1000, k], [pitch], 12500)
        assert amplitude == pytest.approx(0.5, rel=0.03)
