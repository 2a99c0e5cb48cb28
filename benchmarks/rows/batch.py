"""Thousands of live streams through one high-pass and log-mel, by cudabatch."""

import ctypes
import functools

import numpy as np
from harness import Bench, Result, Row
from numpy.typing import NDArray
from product import call
from scipy import signal
from torchaudio.functional import melscale_fbanks

RATE = 16000
TICK = 160
# The sources alone take the same share of the CPU however long they run.
LONGEST_BARE_SECONDS = 3
# Each has whole periods in a tick, so all frames of a stream are the same.
TONES = np.arange(200.0, 6300.0, 100.0)
# What the accuracy promises of the filter and the transform allow a power.
TOLERANCE = 2 * (1e-5 + 1e-6 + 2e-6)


class BatchRun(ctypes.Structure):
    _fields_ = (
        ("chain", ctypes.c_char_p),
        ("streams", ctypes.c_int64),
        ("seconds", ctypes.c_int64),
        ("tones", ctypes.c_int64),
        ("frequencies", ctypes.c_void_p),
        ("expected", ctypes.c_void_p),
        ("frames", ctypes.c_int64),
        ("late_frames", ctypes.c_int64),
        ("holes", ctypes.c_int64),
        ("catch_ups", ctypes.c_int64),
        ("cpu_seconds", ctypes.c_double),
        ("delay", ctypes.c_double),
        ("median_delay", ctypes.c_double),
        ("error", ctypes.c_double),
    )


def expected_bands() -> NDArray[np.float32]:
    """[tone][3][band]: log-mel, and the inverses of how far it may lie above and below that."""
    tones = 0.5 * np.sin(2 * np.pi * np.outer(TONES, np.arange(1, RATE + 1)) / RATE)
    filtered = signal.sosfilt(signal.butter(4, 80, "highpass", fs=RATE, output="sos"), tones)
    window = signal.get_window("hann", 400)
    spectra = np.fft.rfft(filtered[:, 90 * TICK - 200 : 90 * TICK + 200] * window)
    bank = melscale_fbanks(201, 0, RATE / 2, 80, RATE, "slaney", "slaney").numpy()
    power = np.maximum(np.abs(spectra) ** 2 @ bank, 1e-10)
    slack = TOLERANCE * np.linalg.norm(power, axis=1, keepdims=True)
    above, below = np.log10(1 + slack / power), -np.log10(np.maximum(1 - slack / power, 1e-30))
    return np.stack([np.log10(power), 1 / above, 1 / below], axis=1).astype(np.float32)


def chain_of(streams: int, backend: str) -> str:
    elements = (
        f"cudabatch name=in slots={streams}",
        "cudasosfilter type=highpass order=4 cutoff=80",
        "cudamelspectrogram fft-size=400 hop=160 bands=80 pad-mode=zeros output=log10",
    )
    return " ! ".join(f"{element} backend={backend}" for element in elements)


def run(entry: str, chain: str, streams: int, seconds: int) -> BatchRun:
    expected = expected_bands()
    tables = (len(TONES), TONES.ctypes.data, expected.ctypes.data)
    result = BatchRun(chain.encode(), streams, seconds, *tables)
    call(entry, ctypes.byref(result))
    assert result.frames > 0, "no frame came out, so none was checked"
    return result


@functools.cache
def with_sinks(streams: int, bench: Bench) -> BatchRun:
    chain = f"{chain_of(streams, bench.backend)} ! cudaunbatch name=out backend={bench.backend}"
    return run("benchBatchLive", chain, streams, bench.live_seconds)


@functools.cache
def to_tensors(streams: int, bench: Bench) -> BatchRun:
    sink = "fakesink name=out sync=false async=false enable-last-sample=false"
    chain = f"{chain_of(streams, bench.backend)} ! {sink}"
    return run("benchBatchTensor", chain, streams, bench.live_seconds)


def frames_due(result: BatchRun) -> int:
    return int(result.streams * result.seconds * RATE // TICK)


def cores(streams: int, bench: Bench) -> Result:
    batched = with_sinks(streams, bench)
    bare = run("benchBatchLive", "", streams, min(bench.live_seconds, LONGEST_BARE_SECONDS))
    # Work that was left undone would pass for speed.
    assert batched.frames > 0.95 * frames_due(batched), f"only {batched.frames} frames came out"
    peers = {"no element": bare.cpu_seconds / bare.seconds}
    return Result(batched.cpu_seconds / batched.seconds, "cores", batched.error, peers=peers)


def late_buffers(streams: int, bench: Bench) -> Result:
    result = with_sinks(streams, bench)
    print(
        f"    the worst came {1e3 * result.delay:.0f} ms after the stated latency; "
        f"{result.holes} holes and {result.catch_ups} catch-ups"
    )
    return Result(result.late_frames, f"of {frames_due(result)}", result.error)


def delay(streams: int, bench: Bench) -> Result:
    result = to_tensors(streams, bench)
    assert result.frames > 0.9 * frames_due(result), f"only {result.frames} frames came out"
    peers = {"median": 1e3 * result.median_delay}
    return Result(1e3 * result.delay, "ms", result.error, peers=peers)


def holes(streams: int, bench: Bench) -> Result:
    result = to_tensors(streams, bench)
    return Result(result.holes, f"of {result.frames}", result.error)


ROWS = [
    Row("batch: 4096 live sources and sinks, CPU time", functools.partial(cores, 4096)),
    Row("batch: 4096 live sources and sinks, late buffers", functools.partial(late_buffers, 4096)),
    Row("batch: 16384 streams to tensors, 99th percentile", functools.partial(delay, 16384)),
    Row("batch: 16384 streams to tensors, late buffers", functools.partial(holes, 16384)),
]
