"""The product's operators and pipelines, through the module built from native/."""

import ctypes
import enum
import functools
import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack

BUILD = Path(os.environ.get("CUDADSP_BUILD", Path(__file__).resolve().parents[1] / "build"))
LARGEST_BUFFER_BYTES = 64 << 20
CORES = len(os.sched_getaffinity(0))


@functools.cache
def _module() -> Any:
    sys.path.insert(0, str(BUILD / "benchmarks"))
    return importlib.import_module("_bench")


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(_module().__file__)
    library.benchError.restype = ctypes.c_char_p
    return library


def call(name: str, *arguments: int | str | Any) -> int:
    """Calls a native entry point. Integers, pointers among them, go as 64 bits."""
    function = getattr(_library(), name)
    function.restype = ctypes.c_int64
    result: int = function(
        *(
            ctypes.c_int64(a) if isinstance(a, int) else a.encode() if isinstance(a, str) else a
            for a in arguments
        )
    )
    if result < 0:
        raise RuntimeError(_library().benchError().decode())
    return result


def audio_caps(rate: int, channels: int = 1, sample_format: str = "F32LE") -> str:
    return f"audio/x-raw,format={sample_format},rate={rate},channels={channels},layout=interleaved"


def iq_caps(rate: int, channels: int = 1, sample_format: str = "CF32LE") -> str:
    return f"application/x-iq,format={sample_format},rate={rate},channels={channels}"


def spectrum_caps(rate: int, size: int, hop: int, bins: int, channels: int = 1) -> str:
    fields = f"rate={rate},channels={channels},bins={bins},fft-size={size},hop={hop}"
    return f"application/x-spectrum,format=CF32LE,{fields}"


class Operator:
    """The operator of one element, such as "cudastft hop=160", on torch's current stream."""

    def __init__(self, element: str, caps: str, device: torch.device) -> None:
        stream = torch.cuda.current_stream().cuda_stream if device.type == "cuda" else 0
        self._operator = _module().Operator(element, caps, stream)

    def run(self, signal: torch.Tensor, output: torch.Tensor, drain: bool = False) -> int:
        """Starts a run on `signal`, whose first axis is its frames. Returns the frames written."""
        return int(self._operator.run(to_dlpack(signal), to_dlpack(output), drain))


class Memory(enum.IntEnum):
    """Where a pipeline's input lies. With DEVICE, all output but the last stays there too."""

    PAGEABLE = 0
    PINNED = 1
    DEVICE = 2


class _PipelineRun(ctypes.Structure):
    _fields_ = (
        ("description", ctypes.c_char_p),
        ("caps", ctypes.c_char_p),
        ("input", ctypes.c_void_p),
        ("input_bytes", ctypes.c_int64),
        ("buffer_bytes", ctypes.c_int64),
        ("memory", ctypes.c_int64),
        ("buffers", ctypes.c_int64),
        ("pushed_at", ctypes.c_void_p),
        ("last_output", ctypes.c_void_p),
        ("last_output_room", ctypes.c_int64),
        ("cores", ctypes.c_int64),
        ("output_bytes", ctypes.c_int64),
    )


@dataclass
class PipelineResult:
    pushed_at: NDArray[np.float64]  # each push's start, then when the last output was readable
    last_output: NDArray[np.uint8]
    output_bytes: int

    def seconds_per_buffer(self, warm_up: int) -> float:
        times = self.pushed_at[warm_up:]
        return float(times[-1] - times[0]) / (len(times) - 1)


def run_pipeline(
    elements: str, caps: str, buffers: NDArray[Any], count: int, memory: Memory, cores: int = CORES
) -> PipelineResult:
    """Pushes `count` buffers, taking the rows of `buffers` round and round."""
    buffers = np.ascontiguousarray(buffers)
    pushed_at = np.zeros(count + 1)
    last = np.empty(LARGEST_BUFFER_BYTES, np.uint8)
    run = _PipelineRun(
        *(elements.encode(), caps.encode(), buffers.ctypes.data, buffers.nbytes),
        *(buffers[0].nbytes, memory, count, pushed_at.ctypes.data, last.ctypes.data, last.nbytes),
        cores,
    )
    size = call("benchPipeline", ctypes.byref(run))
    return PipelineResult(pushed_at, last[:size], run.output_bytes)


class LiveRun(ctypes.Structure):
    _fields_ = (
        ("description", ctypes.c_char_p),
        ("pipelines", ctypes.c_int64),
        ("seconds", ctypes.c_int64),
        ("buffers", ctypes.c_int64),
        ("late_buffers", ctypes.c_int64),
        ("longest_delay", ctypes.c_double),
        ("least_peak", ctypes.c_double),
        ("greatest_peak", ctypes.c_double),
    )


def run_live(description: str, pipelines: int, seconds: int) -> LiveRun:
    run = LiveRun(description.encode(), pipelines, seconds)
    call("benchLive", ctypes.byref(run))
    return run
