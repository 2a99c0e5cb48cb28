"""cudatuner beside SciPy, and on a band of stations."""

import numpy as np
import pytest
import scipy.signal
from pipeline import assert_filter_accuracy, iq_caps, process

BANDWIDTH = 12500


def impulse_response(rate):
    """The manual's, sampled at that rate."""
    reach = 34 * rate // BANDWIDTH
    x = np.arange(-reach, reach + 1) * BANDWIDTH / rate
    return 0.952 * BANDWIDTH / rate * np.sinc(0.952 * x) * np.exp(-2 * (0.0317 * np.pi * x) ** 2)


@pytest.mark.parametrize(("dtype", "name"), [(np.complex64, "CF32LE"), (np.complex128, "CF64LE")])
@pytest.mark.parametrize(("rate", "up", "down"), [(1_024_000, 25, 1024), (96000, 147, 320)])
def test_each_channel_is_a_shift_and_resample_poly(backend, dtype, name, rate, up, down):
    signal = np.random.default_rng(1).standard_normal((rate // 12, 2)) @ [1, 1j]
    signal = signal.astype(dtype)
    offsets = np.array([-31234.5, 0.25, 40000])
    frequencies = ",".join(str(433e6 + offset) for offset in offsets)
    output = process(
        signal,
        iq_caps(rate, 1, name) + ",center-frequency=433e6",
        f"cudatuner frequencies={frequencies} rate={rate * up // down}",
        backend,
        dtype,
        buffer_bytes=100_001,
    )
    moved = signal[:, None] * np.exp(-2j * np.pi / rate * np.outer(np.arange(len(signal)), offsets))
    expected = scipy.signal.resample_poly(moved, up, down, window=impulse_response(rate * up))
    assert_filter_accuracy(output, expected, signal)


def test_a_weak_station_is_heard_beside_a_strong_one(backend):
    rate, weak, strong = 250_000, 61_234.5, 73_734.5
    time = np.arange(rate // 4) / rate

    def station(frequency, tone):
        return np.exp(
            2j * np.pi * frequency * time + 1500j / tone * np.sin(2 * np.pi * tone * time)
        )

    band = (station(strong, 400) + 1e-3 * station(weak, 1000)).astype(np.complex64)
    elements = f"cudatuner frequencies={weak} ! cudademod mode=fm deemphasis=0"
    audio = process(band, iq_caps(rate), elements, backend)[500:5500]
    power = np.abs(np.fft.rfft(audio)) ** 2
    assert power[200] > 1e6 * (power.sum() - power[200])
