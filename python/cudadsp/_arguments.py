"""Checks of arguments. Each raises a ValueError that begins with the argument's name."""

import math
import numbers
from collections.abc import Collection
from typing import Any, Literal, TypeVar

from ._arrays import Values

Backend = Literal["auto", "cuda", "cpu"]
Choice = TypeVar("Choice")

LARGEST_INT = 2**31 - 1


def whole(value: Any, name: str, least: int = 1, most: int = LARGEST_INT) -> int:
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most) or value % 1:
        raise ValueError(f"{name}={value!r}: must be a whole number from {least} to {most}")
    return math.trunc(float(value))


def positive(value: Any, name: str) -> float:
    if not (isinstance(value, numbers.Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name}={value!r}: must be a finite number above 0")
    return float(value)


def one_of(value: Choice, name: str, choices: Collection[object]) -> Choice:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError(f"{name}={value!r}: must be one of {', '.join(map(repr, choices))}")
    return value


def axis_of(x: Any, axis: Any, name: str = "axis") -> int:
    if x.ndim == 0:
        raise ValueError(f"{name}={axis!r}: the array is a single number, which has no axis")
    return whole(axis, name, -x.ndim, x.ndim - 1) % int(x.ndim)


def real_vector(values: Values, name: str) -> Values:
    if values.is_complex or len(values.shape) != 1 or not values.data:
        raise ValueError(f"{name} must be real, with one axis and at least one value")
    return values
