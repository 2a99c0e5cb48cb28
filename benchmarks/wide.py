#!/usr/bin/env python3
"""Times shapes that are drawn from a seed as users would pick them, and checks each output."""

import argparse
import math
import re
import secrets
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import Bench, Result
from shapes import channels, filters, transforms
from shapes.shape import Array, Dice, Shape

# Each family comes up as often as it stands here.
FAMILIES: list[Callable[[Dice], Shape]] = [
    *(filters.iir, filters.fir, transforms.stft, filters.ratio, transforms.istft, transforms.fft),
    *(filters.resample, filters.tuning, transforms.welch, transforms.mel, channels.channelizer),
    *(filters.iir, filters.fir, transforms.stft, channels.demodulator, channels.select),
    *(channels.matrix, channels.reference, filters.iir, transforms.stft),
]
BITS = {"S8": 8, "S16LE": 16, "S24LE": 24, "S32LE": 32}
CHECKED_SAMPLES = 1 << 16
PEER_TOLERANCE = 1000  # times our bound: a peer may be less exact, but must do the same job
WORST_ROWS = 10


def draw_input(bench: Bench, shape: Shape) -> tuple[torch.Tensor, torch.Tensor]:
    """The stored samples, and their exact values as [frame][channel] or [frame][channel][bin]."""
    stream = shape.stream
    frames = bench.samples // (stream.channels * shape.frame_samples)
    size = [max(frames // shape.period, 1) * shape.period, stream.channels]
    size += [stream.bins] * bool(stream.spectrum)
    kind = torch.complex64 if stream.iq else torch.float32
    if shape.signal:
        time = torch.arange(size[0], dtype=torch.double, device=bench.device)
        values = shape.signal(time).to(kind)[:, None].repeat(1, stream.channels)
    else:
        values = bench.noise(*size, dtype=kind).mul_(0.1)
    bits = BITS.get(stream.sample_format.removeprefix("C"))
    if bits is None:
        return values, values
    parts = torch.view_as_real(values) if stream.iq else values
    words = parts.mul_(2.0 ** (bits - 1)).round_().int()
    parts.div_(2.0 ** (bits - 1))
    return words[..., None].view(torch.uint8)[..., : bits // 8].contiguous(), values


def widened(values: torch.Tensor) -> Array:
    scale = 1 / 32768 if values.dtype == torch.int16 else 1
    return np.asarray(values.cpu().to(torch.promote_types(values.dtype, torch.double)) * scale)


class Check:
    """Of the end of the first and the last channel, which all earlier work leads up to."""

    def __init__(self, shape: Shape, values: torch.Tensor) -> None:
        self._shape = shape
        self._channels = slice(None, None, 1 if shape.mixes_channels else values.shape[1] - 1 or 1)
        values = values[:, self._channels]
        frames = max(CHECKED_SAMPLES // values[0].numel(), 4 * shape.memory, 2 * shape.period, 16)
        first = max(len(values) - frames, 0) // shape.period * shape.period
        self._input = widened(values[first:])
        self.expected = shape.reference(self._input, first)
        self.frame_ratio = len(self.expected) / len(self._input)
        self._span = slice(-max(len(self.expected) // 2, 1), -shape.trim or None)

    def error(self, output: torch.Tensor) -> float:
        """As a share of the bound."""
        actual = self._shape.linear(widened(output[self._span, self._channels]))
        expected = self.expected[self._span]
        of_reference, of_input = self._shape.bound.value
        level = of_reference * rms(expected) + of_input * rms(self._input)
        rounding = 0.3 / 32768 if output.dtype == torch.int16 else 0
        return rms(actual - expected) / (level + rounding)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def peer_seconds(
    bench: Bench, shape: Shape, values: torch.Tensor, check: Check
) -> dict[str, float]:
    planar = values.transpose(0, 1).contiguous()
    seconds = {}
    for name, prepare in shape.peers.items():
        work = prepare(planar)
        if check.error(work().transpose(0, 1)) <= PEER_TOLERANCE:
            seconds[name] = bench.seconds(work, 2)
        else:
            print(f"  ({name} is left out of the next row, because its output is wrong)")
    return seconds


def measure(bench: Bench, shape: Shape, with_peers: bool) -> Result:
    stored, values = draw_input(bench, shape)
    check = Check(shape, values)
    frame = [check.expected.shape[1] if shape.mixes_channels else shape.stream.channels]
    frame += check.expected.shape[2:]
    kind = shape.output or (torch.complex64 if np.iscomplexobj(check.expected) else torch.float32)
    room = math.ceil(1.4 * check.frame_ratio * len(values)) + 16
    output = torch.empty(room, *frame, dtype=kind, device=bench.device)
    output.view(torch.uint8).fill_(0xFF)  # which is NaN
    operator = bench.operator(shape.element, shape.stream.caps)
    written = output[: operator.run(stored, output, drain=True)]
    seconds = bench.seconds(lambda: operator.run(stored, output, drain=True), 5)
    error = check.error(written) if bool(written.isfinite().all()) else math.inf
    peers = peer_seconds(bench, shape, values, check) if with_peers else {}
    samples = len(values) * shape.stream.channels * shape.frame_samples
    return bench.throughput(samples, seconds, stored.nbytes + written.nbytes, error, peers)


def lead(result: Result) -> float:
    return result.value / max(result.peers.values())


def describe(name: str, result: Result) -> str:
    line = f"{name:<92} {result.value:7.1f} {result.floor_share:5.0%} {result.error:5.2f}"
    if not result.peers:
        return line
    best = max(result.peers, key=result.peers.__getitem__)
    return f"{line}  {best} {result.peers[best]:.3g} ({lead(result):.1f}x)"


def summarize(results: dict[str, Result]) -> None:
    shares = {name: result.floor_share or 0 for name, result in results.items()}
    print(f"\nMedian of {len(shares)} rows: {statistics.median(shares.values()):.0%} of the floor")
    if leads := [lead(result) for result in results.values() if result.peers]:
        print(f"Beside the best peer: {statistics.median(leads):.1f}x, at worst {min(leads):.1f}x")
    print("The worst rows:")
    for name in sorted(shares, key=shares.__getitem__)[:WORST_ROWS]:
        print(describe(name, results[name]))


def main() -> int:
    families = {family.__name__ for family in FAMILIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new by default")
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=sorted(families), default=families)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--samples", type=int, default=1 << 27, help="in each row")
    options = parser.parse_args()

    bench = Bench(options.backend, options.samples, 0)
    torch.backends.cudnn.allow_tf32 = False  # which would put conv1d far outside the bound
    chosen = [family for family in FAMILIES if family.__name__ in options.only]
    results: dict[str, Result] = {}
    wrong = []
    with bench.own_stream(), tempfile.TemporaryDirectory() as folder:
        print(f"{bench.card}, seed {options.seed}: Gsample/s, share of the floor, error, best peer")
        for row in range(options.rows):
            shape = chosen[row % len(chosen)](Dice((options.seed, row), Path(folder)))
            name = f"{re.sub(f'{folder}/| center=false', '', shape.element)}, {shape.stream}"
            try:
                results[name] = measure(bench, shape, options.peers)
                print(describe(name, results[name]), flush=True)
            except RuntimeError as error:
                print(f"{name} failed: {error}", flush=True)
            if name not in results or not results[name].error <= 1:
                wrong.append(name)
    if results:
        summarize(results)
    if wrong:
        print("Failed or outside the accuracy promise:", "; ".join(wrong))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
