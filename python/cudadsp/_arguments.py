"""Checks of arguments. Each raises a ValueError that begins with the argument's name."""

import functools
import math
import numbers
from collections.abc import Callable, Collection
from typing import Any, Literal, TypeVar, cast

import numpy as np

from ._arrays import NUMPY, Values, library_of

Backend = Literal["auto", "cuda", "cpu"]
Maker = TypeVar("Maker", bound=Callable[..., object])

LARGEST_INT = 2**31 - 1
_PLAIN_TYPES = frozenset({int, float, bool, str, type(None)})


def plain(value: Any) -> Any:
    """In Python's own numbers, strings and tuples, also if it came as a list, array or tensor."""
    if type(value) in _PLAIN_TYPES:
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(plain, value)) if type(value) in (list, tuple) else value


def cached(make: Maker) -> Maker:
    """Keeps the latest results of `make`, which takes its arguments by position and plain."""

    @functools.lru_cache(maxsize=64)
    def recall(*arguments: Any) -> Any:
        if any(library_of(value) is not NUMPY for value in arguments):
            raise TypeError("a tensor is no key, since its hash stays when its value changes")
        return make(*plain(arguments))

    def call(*arguments: Any) -> Any:
        try:
            return recall(*arguments)
        except TypeError:
            arguments = plain(arguments)
        return recall(*arguments)

    return cast(Maker, call)


def whole(value: Any, name: str, least: int = 1, most: int = LARGEST_INT) -> int:
    if type(value) is int and least <= value <= most:
        return value
    number = plain(value)
    if not (isinstance(number, int | float) and least <= number <= most) or number % 1:
        raise ValueError(f"{name}={value!r}: must be a whole number from {least} to {most}")
    return int(number)


def positive(value: Any, name: str) -> float:
    number = plain(value)
    if not (isinstance(number, numbers.Real) and 0 < float(number) < math.inf):
        raise ValueError(f"{name}={value!r}: must be a finite number above 0")
    return float(number)


def one_of(value: Any, name: str, choices: Collection[object]) -> Any:
    choice = plain(value)
    if choice not in choices:
        raise ValueError(f"{name}={value!r}: must be one of {', '.join(map(repr, choices))}")
    return choice


def axis_of(x: Any, axis: Any, name: str = "axis") -> int:
    count: int = x.ndim
    if count == 0:
        raise ValueError(f"{name}={axis!r}: the array is a single number, which has no axis")
    return whole(axis, name, -count, count - 1) % count


def window_values(window: Values) -> Any:
    array = window.array()
    if window.is_complex or array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise ValueError("window must be real and finite, with one axis and at least one value")
    return array
