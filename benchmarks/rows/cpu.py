"""The CPU backend on one core beside the stock elements and libraries, and on eight."""

import functools
import time
import timeit
from collections.abc import Callable

import numpy as np
import scipy.fft
import torch
from harness import Bench, Result, Row, filter_error, is_installed, transform_error
from numpy.typing import NDArray
from product import CORES, Memory, PipelineResult, audio_caps, run_pipeline
from scipy import signal

RATE = 48000
BUFFER_SAMPLES = 1 << 16
LARGE_BUFFER_SAMPLES = 1 << 22
SIZE = 1024


def noise_buffers(channels: int) -> NDArray[np.float32]:
    shape = 4, BUFFER_SAMPLES // channels, channels
    return np.random.default_rng().standard_normal(shape, np.float32)


def play(
    element: str, buffers: NDArray[np.float32], rate: int = RATE
) -> tuple[PipelineResult, float]:
    caps = audio_caps(rate, buffers.shape[2]) + ",channel-mask=(bitmask)0"
    run = run_pipeline(element, caps, buffers, 128, Memory.PAGEABLE)
    return run, 1e-6 * BUFFER_SAMPLES / run.seconds_per_buffer(8)


def rate_of(work: Callable[[], object]) -> float:
    """In millions of samples a second, for work on one buffer."""
    return 1e-6 * BUFFER_SAMPLES / float(np.median(timeit.repeat(work, number=1, repeat=30)))


def gnu_radio_rate(sections: NDArray[np.float64]) -> float:
    """One direct-form block, on one channel, since a cascade would take a core for each section."""
    from gnuradio import blocks, filter, gr

    samples = 64 * BUFFER_SAMPLES
    graph = gr.top_block()
    graph.connect(
        blocks.vector_source_f(noise_buffers(1).ravel(), True),
        blocks.head(gr.sizeof_float, samples),
        filter.iir_filter_ffd(*signal.sos2tf(sections), False),
        blocks.null_sink(gr.sizeof_float),
    )
    start = time.perf_counter()
    graph.run()
    return 1e-6 * samples / (time.perf_counter() - start)


def low_pass(channels: int, _bench: Bench) -> Result:
    buffers = noise_buffers(channels)
    design = "type=lowpass design=chebyshev1 order=8 ripple=0.25 cutoff=2400"
    ours, rate = play(f"cudasosfilter backend=cpu {design}", buffers)
    sections = signal.cheby1(8, 0.25, 2400, fs=RATE, output="sos")
    stream = buffers.reshape(-1, channels)
    expected = signal.sosfilt(sections, stream.astype(np.float64), axis=0)[-len(buffers[0]) :]
    actual = ours.last_output.view(np.float32).reshape(-1, channels)
    error = filter_error(*map(torch.from_numpy, (actual, expected.copy(), buffers[-1])))

    planar, rounded = buffers[0].T.copy(), sections.astype(np.float32)
    peers = {
        "audiocheblimit": play("audiocheblimit poles=8 ripple=0.25 cutoff=2400", buffers)[1],
        "SciPy sosfilt": rate_of(lambda: signal.sosfilt(rounded, planar)),
    }
    if is_installed("gnuradio"):
        peers["GNU Radio"] = gnu_radio_rate(sections)
    return Result(rate, "Msample/s", error, peers=peers)


def levels(_bench: Bench) -> Result:
    buffers = noise_buffers(1)
    element = f"cudastft backend=cpu fft-size={SIZE} hop={SIZE} center=false output=dbfs"
    ours, rate = play(element, buffers)
    frames, window = buffers[-1].reshape(-1, SIZE), signal.get_window("hann", SIZE)
    expected = np.abs(np.fft.rfft(frames * window)) * 2 / SIZE
    expected[:, 1:-1] *= 2
    actual = 10 ** (ours.last_output.view(np.float32).astype(np.float64) / 20)
    error = transform_error(*map(torch.from_numpy, (actual, expected.ravel())))

    def rate_with(transform: Callable[[NDArray[np.float32]], NDArray[np.complex64]]) -> float:
        rounded = window.astype(np.float32)
        return rate_of(lambda: 20 * np.log10(np.abs(transform(frames * rounded))))

    peers = {
        "spectrum": play(f"spectrum bands={SIZE // 2 + 1} post-messages=false", buffers)[1],
        "SciPy rfft": rate_with(scipy.fft.rfft),
    }
    if is_installed("pyfftw"):
        import pyfftw

        peers["FFTW"] = rate_with(
            pyfftw.builders.rfft(frames.copy(), planner_effort="FFTW_MEASURE")
        )
    return Result(rate, "Msample/s", error, peers=peers)


def scaling(element: str, channels: int, _bench: Bench) -> Result:
    """The rows above check the arithmetic, so here the bits need only be those of one core."""
    shape = 4, LARGE_BUFFER_SAMPLES // channels, channels
    buffers = np.random.default_rng().standard_normal(shape, np.float32)
    caps = audio_caps(RATE, channels) + ",channel-mask=(bitmask)0"
    one, several = (
        run_pipeline(f"{element} backend=cpu", caps, buffers, 64, Memory.PAGEABLE, cores)
        for cores in (1, min(CORES, 8))
    )
    rate, alone = (1e-6 * LARGE_BUFFER_SAMPLES / r.seconds_per_buffer(8) for r in (several, one))
    error = 0 if np.array_equal(one.last_output, several.last_output) else np.inf
    return Result(rate, "Msample/s", error, peers={"one core": alone})


SCALING_JOBS = {
    "filter, 8 poles, 64 ch": ("cudasosfilter type=lowpass order=8 cutoff=2400", 64),
    "FIR low-pass, 64 ch": ("cudafirfilter type=lowpass cutoff=2400 transition=700", 64),
    "STFT 1024/256, dBFS": ("cudastft fft-size=1024 hop=256 output=dbfs", 1),
}
ROWS = [
    *(Row(f"CPU: filter, 8 poles, {n} ch", functools.partial(low_pass, n)) for n in (2, 64)),
    Row("CPU: STFT 1024/1024, dBFS", levels),
    *(
        Row(f"CPU: {name}, on 8 cores", functools.partial(scaling, *job))
        for name, job in SCALING_JOBS.items()
    ),
]
