"""cudatuner, beside the same shared transform in torch."""

import functools
import math
from collections.abc import Callable

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from product import iq_caps

BANDWIDTH = 12500
OUTPUT_RATE = 25000
REACH = 24 / BANDWIDTH  # seconds, beyond which the impulse response no longer shows
CHECKED = 64


def frequencies_in(rate: int, count: int, device: torch.device) -> torch.Tensor:
    return torch.randint(-rate // 2, rate // 2, (count,), device=device)


def element_for(frequencies: torch.Tensor) -> str:
    return "cudatuner frequencies=" + ",".join(map(str, frequencies.tolist()))


def error_of(
    output: torch.Tensor, signal: torch.Tensor, frequencies: torch.Tensor, rate: int
) -> float:
    """Of scattered outputs, against the direct sum with the manual's impulse response."""
    offsets = torch.arange(-int(REACH * rate), int(REACH * rate), device=output.device)
    x = offsets.double() * BANDWIDTH / rate
    taps = torch.sinc(0.952 * x) * torch.exp(-2 * (0.0317 * math.pi * x) ** 2)
    taps *= 0.952 * BANDWIDTH / rate
    frames = np.linspace(0, len(output) - 1, CHECKED).astype(int)
    channels = np.random.default_rng().integers(output.shape[1], size=CHECKED)
    sums = []
    for frame, channel in zip(frames, channels, strict=True):
        times = int(frame) * (rate // OUTPUT_RATE) + offsets
        turns = (times * frequencies[channel] % rate).double() / rate
        samples = signal[times % len(signal)] * ((times >= 0) & (times < len(signal)))
        sums.append((samples * taps * torch.exp(-2j * math.pi * turns)).sum())
    expected = torch.stack(sums)
    return filter_error(output[frames, channels], expected, expected)


def in_torch(signal: torch.Tensor, frequencies: torch.Tensor, rate: int) -> Callable[[], object]:
    """It is spared the part of each frequency that lies between two bins, and the signal's ends."""
    points, overlap, decimation = 1024, 64, rate // OUTPUT_RATE
    size = points * decimation
    offsets = torch.fft.fftfreq(points, 1 / points, device=signal.device).long()
    bins = (frequencies[:, None] * size // rate + offsets) % size
    response = torch.special.erfc((offsets.abs() / points * 2 - 0.476) / 0.0448) / 2
    segments = signal.unfold(0, size, (points - overlap) * decimation)

    def work() -> torch.Tensor:
        narrow = torch.fft.ifft(torch.fft.fft(segments)[:, bins].mul_(response), norm="forward")
        return narrow[..., overlap:].transpose(0, 1).reshape(len(bins), -1)

    return work


def on_device(count: int, bench: Bench) -> Result:
    rate = 20_000_000
    signal = bench.noise(bench.samples, dtype=torch.complex64)
    frequencies = frequencies_in(rate, count, bench.device)
    output = bench.poisoned(-(-len(signal) * OUTPUT_RATE // rate), count, dtype=torch.complex64)
    tuner = bench.operator(element_for(frequencies), iq_caps(rate))
    seconds = bench.seconds(lambda: tuner.run(signal, output, drain=True))
    error = error_of(output, signal, frequencies, rate)
    peers = {"torch": bench.seconds(in_torch(signal, frequencies, rate), 3)}
    return bench.throughput(len(signal), seconds, signal.nbytes + output.nbytes, error, peers)


ROWS = [
    Row(f"cudatuner, {count} of 25 kS/s from 20 MS/s", functools.partial(on_device, count))
    for count in (16, 1024)
]
