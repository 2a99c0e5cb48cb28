"""cudatuner, beside the same shared transform in torch."""

import functools
import math
from collections.abc import Callable

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from product import Memory, iq_caps, run_pipeline

BANDWIDTH = 12500
OUTPUT_RATE = 25000
REACH = 24 / BANDWIDTH  # seconds, beyond which the impulse response no longer shows
CHECKED = 64


def frequencies_in(rate: int, count: int, device: torch.device) -> torch.Tensor:
    return torch.randint(-rate // 2, rate // 2, (count,), device=device)


def element_for(frequencies: torch.Tensor) -> str:
    return "cudatuner frequencies=" + ",".join(map(str, frequencies.tolist()))


def error_of(
    output: torch.Tensor,
    first_frame: int,
    frequencies: torch.Tensor,
    rate: int,
    samples_at: Callable[[torch.Tensor], torch.Tensor],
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
        times = (first_frame + int(frame)) * (rate // OUTPUT_RATE) + offsets
        turns = (times * frequencies[channel] % rate).double() / rate
        sums.append((samples_at(times) * taps * torch.exp(-2j * math.pi * turns)).sum())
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

    def samples_at(times: torch.Tensor) -> torch.Tensor:
        return signal[times % len(signal)] * ((times >= 0) & (times < len(signal)))

    error = error_of(output, 0, frequencies, rate, samples_at)
    peers = {"torch": bench.seconds(in_torch(signal, frequencies, rate), 3)}
    return bench.throughput(len(signal), seconds, signal.nbytes + output.nbytes, error, peers)


@functools.cache
def live_run(bench: Bench) -> tuple[float, float, float]:
    """The input's speed over its rate, the longest delay in seconds, and the error."""
    rate, count = (1_000_000_000, 10_000) if bench.on_cuda else (10_000_000, 100)
    frames, pushes, warm_up = rate // 250, 256, 64
    stored = bench.noise(4 * frames, 2, dtype=torch.int16)
    frequencies = frequencies_in(rate, count, bench.device)
    element = f"{element_for(frequencies)} backend={bench.backend}"
    buffers = stored.cpu().numpy().reshape(4, -1)
    run = run_pipeline(element, iq_caps(rate, 1, "CS16LE"), buffers, pushes, Memory.PINNED)

    signal = torch.view_as_complex(stored / 32768)
    output = torch.from_numpy(run.last_output.view(np.complex64).reshape(-1, count))
    error = error_of(
        output.to(bench.device),
        run.output_bytes // (8 * count) - len(output),
        frequencies,
        rate,
        lambda times: signal[times % len(signal)] * (times < pushes * frames),
    )
    # A sample waits for its buffer to fill, for the element's block, and for the work on it.
    times = np.diff(run.pushed_at[warm_up:-1])
    block = 2 ** math.floor(math.log2(0.45 * 1024 * rate / BANDWIDTH)) / rate - 22 / BANDWIDTH
    return frames / rate / times.mean(), frames / rate + block + times.max(), error


def live_speed(bench: Bench) -> Result:
    speed, _, error = live_run(bench)
    return Result(speed, "x live", error)


def live_delay(bench: Bench) -> Result:
    _, delay, error = live_run(bench)
    return Result(1e3 * delay, "ms", error)


ROWS = [
    *(
        Row(f"cudatuner, {count} of 25 kS/s from 20 MS/s", functools.partial(on_device, count))
        for count in (16, 1024)
    ),
    Row("cudatuner, 10000 from pinned CS16 at 1 GS/s", live_speed),
    Row("cudatuner, 10000 from pinned CS16 at 1 GS/s, delay", live_delay),
]
