"""Checks of arguments. Each raises a ValueError that begins with the argument's name."""

import functools
import math
import numbers
from collections.abc import Callable, Collection
from typing import Any, Literal, ParamSpec, TypeVar, cast

import numpy as np

from ._arrays import NUMPY, Values, library_of

Backend = Literal["auto", "cuda", "cpu"]
Result = TypeVar("Result")
Settings = ParamSpec("Settings")

LARGEST_INT = 2**31 - 1


def plain(value: Any) -> Any:
    """In Python's own numbers, strings and tuples, also if it came as a list, array or tensor."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(plain, value)) if type(value) in (list, tuple) else value


def cached(make: Callable[Settings, Result]) -> Callable[Settings, Result]:
    """Keeps the latest results of `make`, which gets plain arguments."""

    @functools.lru_cache(maxsize=64, typed=True)
    def recall(*arguments: Any, **keywords: Any) -> Result:
        if any(library_of(value) is not NUMPY for value in (*arguments, *keywords.values())):
            raise TypeError("a tensor is no key, since its hash stays when its value changes")
        return make(*plain(arguments), **{name: plain(keywords[name]) for name in keywords})

    def call(*arguments: Any, **keywords: Any) -> Result:
        try:
            return recall(*arguments, **keywords)
        except TypeError:
            pass
        return recall(*plain(arguments), **{name: plain(keywords[name]) for name in keywords})

    return cast(Callable[Settings, Result], call)


def whole(value: Any, name: str, least: int = 1, most: int = LARGEST_INT) -> int:
    number = value if type(value) is int else plain(value)
    if not (isinstance(number, (int, float)) and least <= number <= most) or number % 1:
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
