"""Timing, ceilings and checking, for the modules in rows/."""

import contextlib
import functools
import importlib.util
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from product import Operator

REPEATS = 15


@dataclass
class Result:
    value: float
    unit: str
    error: float  # of the output that was timed, as a share of what the accuracy promise allows
    floor_share: float | None = None
    peers: dict[str, float] = field(default_factory=dict)  # in the same unit


@dataclass
class Row:
    name: str
    measure: Callable[["Bench"], Result]


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _norm(values: torch.Tensor) -> float:
    return float(
        torch.linalg.vector_norm(values.to(torch.promote_types(values.dtype, torch.double)))
    )


def filter_error(actual: torch.Tensor, expected: torch.Tensor, signal: torch.Tensor) -> float:
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    return _norm(actual - expected) / (1e-5 * _norm(expected) + 1e-6 * _norm(signal))


def transform_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    return _norm(actual - expected) / (2e-6 * _norm(expected))


class Bench:
    def __init__(self, backend: str, samples: int, live_seconds: int) -> None:
        self.backend = backend
        self.live_seconds = live_seconds
        self.samples = samples  # for a device-resident row: far more than the L2 cache holds
        self.device = torch.device(backend)
        self.on_cuda = backend == "cuda"
        self.card = torch.cuda.get_device_name() if self.on_cuda else "CPU"

    def own_stream(self) -> contextlib.AbstractContextManager[object]:
        """The product has no use for the null handle of the default stream."""
        return torch.cuda.stream(torch.cuda.Stream()) if self.on_cuda else contextlib.nullcontext()

    def noise(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        if dtype.is_floating_point or dtype.is_complex:
            return torch.randn(shape, dtype=dtype, device=self.device)
        limits = torch.iinfo(dtype)
        return torch.randint(limits.min, limits.max, shape, dtype=dtype, device=self.device)

    def poisoned(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.full(shape, torch.nan, dtype=dtype, device=self.device)

    def operator(self, element: str, caps: str) -> Operator:
        return Operator(element, caps, self.device)

    def seconds(self, work: Callable[[], object], repeats: int = REPEATS) -> float:
        """The median time to completed output of work on torch's current stream."""
        work()
        if not self.on_cuda:
            start = time.perf_counter()
            work()
            return time.perf_counter() - start
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
        for mark in marks:
            work()
            mark.record()
        torch.cuda.synchronize()
        return 1e-3 * float(statistics.median(map(torch.cuda.Event.elapsed_time, marks, marks[1:])))

    def throughput(
        self,
        samples: int,
        seconds: float,
        moved_bytes: int,
        error: float,
        peer_seconds: dict[str, float] | None = None,
    ) -> Result:
        """A device-resident row. `moved_bytes` is its input once and its output once."""
        peers = {name: 1e-9 * samples / s for name, s in (peer_seconds or {}).items()}
        floor_share = moved_bytes / self.copy_rate / seconds
        return Result(1e-9 * samples / seconds, "Gsample/s", error, floor_share, peers)

    @functools.cached_property
    def copy_rate(self) -> float:
        """Bytes read and written a second by a copy on the device."""
        source = self.noise(2 * self.samples)
        target = torch.empty_like(source)
        return float(2 * source.nbytes / self.seconds(lambda: target.copy_(source)))

    @functools.cached_property
    def memcpy_rate(self) -> float:
        """Bytes a second that one core copies, in pieces as large as the pipeline rows push."""
        source = np.ones((8, self.samples // 32), np.float32)
        target = source.copy()
        times = timeit.repeat(lambda: list(map(np.copyto, target, source)), number=1, repeat=5)
        return source.nbytes / statistics.median(times)

    @functools.cached_property
    def pcie_rates(self) -> dict[str, float]:
        """Bytes a second from and to pinned memory, alone and in each direction at once."""
        if not self.on_cuda:
            return {}
        there = [self.noise(self.samples // 2) for _ in range(2)]
        here = [tensor.cpu().pin_memory() for tensor in there]
        main, beside = torch.cuda.current_stream(), torch.cuda.Stream()

        def upload() -> None:
            there[0].copy_(here[0], non_blocking=True)

        def download() -> None:
            here[1].copy_(there[1], non_blocking=True)

        def both_ways() -> None:
            beside.wait_stream(main)
            upload()
            with torch.cuda.stream(beside):
                download()
            main.wait_stream(beside)

        copies = {"upload": upload, "download": download, "both ways": both_ways}
        return {name: here[0].nbytes / self.seconds(copy, 5) for name, copy in copies.items()}
