"""Through real elements."""

import functools

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from numpy.typing import NDArray
from product import (
    LiveRun,
    Memory,
    PipelineResult,
    audio_caps,
    run_live,
    run_pipeline,
    spectrum_caps,
)
from rows.stft import slaney_bank
from scipy import signal

RATE = 48000
CHANNELS = 2
CAPS = audio_caps(RATE, CHANNELS)
FILTER = f"cudasosfilter type=lowpass order=8 cutoff={RATE / 20}"
SECTIONS = signal.butter(8, 0.1, output="sos")
STFT = "cudastft fft-size=1024 hop=256"
THERE_AND_BACK = [FILTER, STFT, "cudaistft"]
SPEECH_RATE = 16000
SPEECH_FRONT_END = [
    "cudasosfilter type=highpass cutoff=80",
    "cudamelspectrogram fft-size=400 hop=160 output=log10",
]
QUEUE = "queue max-size-time=0 max-size-bytes=0 max-size-buffers=3"
CHECKED_FRAMES = 4096  # several times what the filter remembers


def linked(elements: list[str], backend: str) -> str:
    return " ! ".join(e + f" backend={backend}" * e.startswith("cuda") for e in elements)


def run_filter(
    description: str, buffers: NDArray[np.float32], count: int, memory: Memory
) -> tuple[PipelineResult, float]:
    """For a pipeline whose output is the filter's."""
    assert count % len(buffers) == 0
    result = run_pipeline(description, CAPS, buffers, count, memory)
    assert result.output_bytes == count * buffers[0].nbytes
    actual = result.last_output.view(np.float32).reshape(-1, CHANNELS)[-CHECKED_FRAMES:]
    tail = buffers.reshape(-1, CHANNELS)[-2 * CHECKED_FRAMES :]
    expected = signal.sosfilt(SECTIONS, tail.astype(np.float64), axis=0)[-len(actual) :].copy()
    return result, filter_error(*map(torch.from_numpy, (actual, expected, tail[-len(actual) :])))


def noise_buffers(count: int, frames: int) -> NDArray[np.float32]:
    return np.random.default_rng().standard_normal((count, frames, CHANNELS), np.float32)


def latency(elements: list[str], percentile: int, bench: Bench) -> Result:
    description = linked(elements, bench.backend)
    result, error = run_filter(description, noise_buffers(100, 256), 10000, Memory.PAGEABLE)
    round_trips = np.diff(result.pushed_at)[100:]
    return Result(1e6 * float(np.percentile(round_trips, percentile)), "us", error)


def throughput(memory: Memory, bench: Bench) -> Result:
    buffers = noise_buffers(8, bench.samples // 64)
    result, error = run_filter(linked([FILTER, QUEUE], bench.backend), buffers, 160, memory)
    rate = buffers[0].nbytes / result.seconds_per_buffer(warm_up=32)
    if memory == Memory.PINNED and bench.on_cuda:
        ceiling = {"two-way PCIe": 1e-9 * bench.pcie_rates["both ways"]}
    else:
        ceiling = {"memcpy": 1e-9 * bench.memcpy_rate}
    return Result(1e-9 * rate, "GB/s", error, peers=ceiling)


def resident_chain(bench: Bench) -> Result:
    buffers = noise_buffers(2, bench.samples // 16)
    description = linked(THERE_AND_BACK, bench.backend)
    result, error = run_filter(description, buffers, 400, Memory.DEVICE)

    samples = torch.from_numpy(buffers[0]).to(bench.device)
    filtered, restored = torch.empty_like(samples), torch.empty_like(samples)
    spectra = bench.poisoned(len(samples) // 256, CHANNELS, 513, dtype=torch.complex64)
    inputs = CAPS, CAPS, spectrum_caps(RATE, 1024, 256, 513, CHANNELS)
    first, second, third = map(bench.operator, THERE_AND_BACK, inputs)

    def operators() -> None:
        first.run(samples, filtered)
        third.run(spectra[: second.run(filtered, spectra)], restored)

    rate, alone = (
        1e-9 * samples.numel() / s
        for s in (result.seconds_per_buffer(32), bench.seconds(operators))
    )
    return Result(rate, "Gsample/s", error, peers={"its kernels alone": alone})


def buffer_size(frames: int, bench: Bench) -> Result:
    buffers = noise_buffers(max(2, 2 * CHECKED_FRAMES // frames), frames)
    count = len(buffers) * max(6, (1 << 17) // (len(buffers) * frames))

    def measure(backend: str, memory: Memory) -> tuple[float, float]:
        result, error = run_filter(linked([FILTER], backend), buffers, count, memory)
        return 1e-6 * buffers[0].size / float(np.median(np.diff(result.pushed_at))), error

    pageable, pinned, cpu = (
        measure(bench.backend, Memory.PAGEABLE),
        measure(bench.backend, Memory.PINNED),
        measure("cpu", Memory.PAGEABLE),
    )
    error = max(pageable[1], pinned[1], cpu[1])
    return Result(pageable[0], "Msample/s", error, peers={"pinned": pinned[0], "CPU": cpu[0]})


@functools.cache
def live_run(pipelines: int, bench: Bench) -> tuple[LiveRun, float]:
    """A tone in the middle of a bin, whose height is checked in every buffer."""
    source = f"audiotestsrc is-live=true freq=1000 volume=0.5 samplesperbuffer={SPEECH_RATE // 100}"
    elements = linked(SPEECH_FRONT_END, bench.backend)
    sink = "fakesink name=end sync=false enable-last-sample=false"
    run = run_live(
        f"{source} ! {audio_caps(SPEECH_RATE)} ! {elements} ! {sink}", pipelines, bench.live_seconds
    )
    highpass = signal.butter(4, 80, "highpass", fs=SPEECH_RATE, output="sos")
    tone = signal.sosfilt(highpass, 0.5 * np.sin(2 * np.pi * np.arange(8000) / 16))[-400:]
    powers = np.abs(np.fft.rfft(tone * signal.get_window("hann", 400))) ** 2
    height = (powers @ slaney_bank(400, 80).numpy()).max()
    errors = (abs(10**peak / height - 1) for peak in (run.least_peak, run.greatest_peak))
    return run, max(errors) / 2e-5  # a power has twice its amplitude's error


def late_buffers(pipelines: int, bench: Bench) -> Result:
    run, error = live_run(pipelines, bench)
    return Result(run.late_buffers, f"of {run.buffers}", error)


def longest_delay(pipelines: int, bench: Bench) -> Result:
    run, error = live_run(pipelines, bench)
    return Result(1e3 * run.longest_delay, "ms", error)


ROWS = [
    Row("pipeline: filter, 2 x 256, median", functools.partial(latency, [FILTER], 50)),
    Row("pipeline: filter, 2 x 256, 99th percentile", functools.partial(latency, [FILTER], 99)),
    Row(
        "pipeline: three elements, 2 x 256, median", functools.partial(latency, THERE_AND_BACK, 50)
    ),
    Row("pipeline: filter, large pinned buffers", functools.partial(throughput, Memory.PINNED)),
    Row("pipeline: filter, large pageable buffers", functools.partial(throughput, Memory.PAGEABLE)),
    Row("pipeline: three elements, on the device", resident_chain),
]
ROWS += [Row(f"buffer size: {4**n}", functools.partial(buffer_size, 4**n)) for n in range(3, 12)]
ROWS += [
    Row("live: 1024 pipelines, late buffers", functools.partial(late_buffers, 1024)),
    Row("live: 1024 pipelines, longest delay", functools.partial(longest_delay, 1024)),
]
