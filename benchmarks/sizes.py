#!/usr/bin/env python3
"""Times and checks the STFT and its inverse over sizes with the factors 2, 3, 5 and 7."""

import argparse
import random
import secrets
import statistics
import sys
from collections.abc import Callable

from harness import Bench
from shapes.shape import Shape, Stream
from shapes.transforms import istft_of, stft_of
from wide import measure

RANGES = range(64, 2049), range(2049, 16385)
TRANSFORMS: dict[str, Callable[[int], Shape]] = {
    "STFT": lambda size: stft_of(Stream(48000, 1, "F32LE"), size, size // 4, "complex"),
    "ISTFT": lambda size: istft_of(size, 1),
}
WORST_SIZES = 5


def is_smooth(size: int) -> bool:
    return pow(2 * 3 * 5 * 7, size.bit_length(), size) == 0


def describe(shares: dict[int, float]) -> str:
    worst = sorted(shares, key=shares.__getitem__)[:WORST_SIZES]
    listed = ", ".join(f"{shares[size]:.0%} at {size}" for size in worst)
    return f"median {statistics.median(shares.values()):.0%}, worst {listed}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new by default")
    parser.add_argument("--sizes", type=int, default=25, help="at most, in each range")
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--samples", type=int, default=1 << 27, help="for each size")
    options = parser.parse_args()

    bench = Bench(options.backend, options.samples, 0)
    dice = random.Random(options.seed)
    wrong = []
    print(f"{bench.card}, seed {options.seed}: shares of the floor")
    with bench.own_stream():
        for span in RANGES:
            smooth = list(filter(is_smooth, span))
            sizes = dice.sample(smooth, min(options.sizes, len(smooth)))
            for name, shape_of in TRANSFORMS.items():
                results = {size: measure(bench, shape_of(size), with_peers=False) for size in sizes}
                shares = {size: result.floor_share or 0 for size, result in results.items()}
                print(f"{name}, {span[0]} to {span[-1]}: {describe(shares)}", flush=True)
                wrong += [f"{name} {size}" for size in sizes if not results[size].error <= 1]
    if wrong:
        print("Outside the accuracy promise:", ", ".join(wrong))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
