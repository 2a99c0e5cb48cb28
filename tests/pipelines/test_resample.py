"""cudaresample beside audioresample and soxr, and measured over its whole band."""

import numpy as np
import pytest
from pipeline import SIMULATED, audio_caps, data_file, process, run
from scipy import signal
from scipy.io import wavfile


@pytest.mark.parametrize(("quality", "band", "depth"), [("high", 0.91, 120), ("medium", 0.8, 80)])
@pytest.mark.parametrize("rate", [16000, 48000, 96000][: 1 if SIMULATED else None])
def test_an_impulse_shows_the_whole_response(backend, quality, band, depth, rate):
    impulse = np.zeros(201)
    impulse[100] = 1
    element = f"cudaresample rate={rate} quality={quality}"
    output = process(impulse, audio_caps(8000, 1, "F64LE"), element, backend, np.float64)
    hertz, response = signal.freqz(output * 8000 / rate, worN=1 << 16, fs=rate)
    gain = np.abs(response)
    assert np.abs(20 * np.log10(gain[hertz <= band * 4000])).max() < 0.01
    assert 20 * np.log10(gain[hertz >= 4000].max()) < -depth


def test_a_tone_above_the_new_nyquist_frequency_leaves_no_alias(backend):
    tone = np.sin(2 * np.pi * 8500 * np.arange(6000) / 48000).astype(np.float32)
    output = process(tone, audio_caps(48000), "cudaresample ! audio/x-raw,rate=16000", backend)
    assert len(output) == 2000
    assert np.abs(output[100:-100]).max() < 1e-6


@pytest.mark.parametrize("rate", [8000, 44100, 48001])
def test_speech_comes_out_as_from_soxr(backend, rate):
    soxr = pytest.importorskip("soxr")
    recorded_rate, speech = wavfile.read(data_file("jfk.wav"))
    # The two differ above their passbands.
    speech = np.convolve(speech[8000:12000] / 32768, signal.firwin(201, 0.4)).astype(np.float32)
    output = process(speech, audio_caps(recorded_rate), f"cudaresample rate={rate}", backend)
    expected = soxr.resample(speech, recorded_rate, rate, "VHQ")
    assert len(output) - len(expected) in (0, 1)
    assert np.linalg.norm(output[: len(expected)] - expected) < 1e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_it_stands_in_for_audioresample(backend, rate, tmp_path):
    def converted(element):
        run(
            "audiotestsrc num-buffers=10 samplesperbuffer=441 "
            f"! {audio_caps(44100, 2, 'S16LE')} ! {element} ! {audio_caps(rate, 2, 'S16LE')} "
            f"! filesink location={tmp_path}/out",
            backend,
        )
        return np.fromfile(tmp_path / "out", np.int16).astype(int)

    ours, stock = converted("cudaresample"), converted("audioresample quality=10")
    assert len(ours) == len(stock)
    # The stock element is off by a fraction of a sample, so the tone itself is the measure.
    tone = 0.8 * 32767 * np.sin(2 * np.pi * 440 * (np.arange(len(ours) // 2) / rate + 1 / 44100))
    assert np.abs(ours[::2] - tone)[100:-100].max() < 2
