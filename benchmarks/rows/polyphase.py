"""Short FIR filters and whole or fractional ratios, beside torch's conv1d on planar data."""

import functools
import tempfile
from collections.abc import Callable

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from product import audio_caps
from shapes.filters import conv1d, strided_conv1d

Peer = Callable[[torch.Tensor], Callable[[], torch.Tensor]]


def measure(bench: Bench, element: str, rate: int, stored: torch.Tensor, peer: Peer) -> Result:
    """The peer, run in float64, is the reference too."""
    integers = stored.dtype == torch.int16
    planes = (stored.T / (32768 if integers else 1)).contiguous()
    expected = peer(planes.double())().T
    output = bench.poisoned(*expected.shape)
    caps = audio_caps(rate, len(planes), "S16LE" if integers else "F32LE")
    fir = bench.operator(element, caps)
    seconds = bench.seconds(lambda: fir.run(stored, output, drain=True))
    error = filter_error(output, expected, planes)
    peers = {"torch conv1d": bench.seconds(peer(planes), 3)}
    return bench.throughput(stored.numel(), seconds, stored.nbytes + output.nbytes, error, peers)


def short_filter(channels: int, tap_sets: int, bench: Bench) -> Result:
    taps = np.random.default_rng(1).standard_normal((31, tap_sets)) / np.sqrt(31)
    stored = bench.noise(bench.samples // channels, channels)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, taps.squeeze())
        element = f"cudafirfilter location={file.name}"
        return measure(bench, element, 48000, stored, functools.partial(conv1d, taps))


def ratio(up: int, down: int, channels: int, dtype: torch.dtype, bench: Bench) -> Result:
    stored = bench.noise(bench.samples // channels, channels, dtype=dtype)
    element = f"cudafirfilter interpolation={up} decimation={down}"
    return measure(bench, element, 300 * down, stored, functools.partial(strided_conv1d, up, down))


ROWS = [
    *(
        Row(f"FIR, 31 taps, {channels} ch", functools.partial(short_filter, channels, 1))
        for channels in (1, 2, 64, 385)
    ),
    *(
        Row(f"FIR, 31 taps for each of {count} ch", functools.partial(short_filter, count, count))
        for count in (2, 384)
    ),
    Row("FIR, decimation 3, 512 ch S16", functools.partial(ratio, 1, 3, 512, torch.int16)),
    Row("FIR, decimation 12, 385 ch S16", functools.partial(ratio, 1, 12, 385, torch.int16)),
    Row("FIR, ratio 160/147, stereo", functools.partial(ratio, 160, 147, 2, torch.float32)),
]
