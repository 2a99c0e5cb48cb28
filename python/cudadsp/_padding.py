"""Continues a signal beyond its ends with copies of its own samples, or with a constant."""

from typing import Any

import numpy as np

from ._arrays import Library

MODES = ("constant", "edge", "wrap", "symmetric", "reflect")


def _sources(positions: Any, length: int, mode: str) -> Any:
    if mode == "wrap":
        return positions % length
    if mode == "edge" or length == 1:
        return positions.clip(0, length - 1)
    repeated = mode == "symmetric"  # whether a mirror image begins with the sample at its axis
    period = 2 * (length - 1 + repeated)
    return np.minimum(positions % period, period - repeated - positions % period)


def pad(library: Library, x: Any, count: int, mode: str, value: complex = 0) -> Any:
    """Adds `count` samples at both ends of the last axis, as numpy.pad does."""
    length = x.shape[-1]
    if length == 0:
        raise ValueError("x is empty, so it cannot be continued")
    sides = [
        x[..., library.beside(x, _sources(np.arange(first, first + count), length, mode))]
        for first in (-count, length)
    ]
    if mode == "constant":
        for side in sides:
            side[...] = value
    return library.module.concatenate([sides[0], x, sides[1]], axis=-1)
