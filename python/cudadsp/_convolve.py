"""Convolution of two arrays, of which the smaller becomes a FIR filter."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ._arguments import Backend, axis_of, one_of
from ._arrays import NUMPY, Array, Library, Values, library_of, values_of
from ._fir import fir_job


def _convolved_axis(first: Any, second: Any, axes: int | Sequence[int] | None) -> int:
    named = range(first.ndim) if axes is None else np.atleast_1d(axes).tolist()
    chosen = [axis_of(first, axis, "axes") for axis in named]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"axes={axes!r}: must name an axis, and none of them twice")
    long = [axis for axis in range(first.ndim) if min(first.shape[axis], second.shape[axis]) > 1]
    convolved = [axis for axis in long if axis in chosen]
    if len(convolved) > 1:
        raise ValueError(f"axes={axes!r}: cudadsp convolves along one axis only")
    if any(first.shape[axis] != second.shape[axis] for axis in long if axis not in convolved):
        shapes = f"{tuple(first.shape)} and {tuple(second.shape)}"
        raise ValueError(f"in2 does not broadcast with in1: they have the shapes {shapes}")
    return (convolved or chosen)[-1]


def _convolve(library: Library, x: Any, taps: Values, names: tuple[str, str], backend: Any) -> Any:
    """In full along the last axis, over which `x` and the taps broadcast."""
    if math.prod(taps.shape[:-1]) == 1:
        taps = taps._replace(shape=taps.shape[-1:])
    else:
        batch = np.broadcast_shapes(x.shape[:-1], taps.shape[:-1])
        x = library.module.broadcast_to(x, (*batch, x.shape[-1]))
        each = np.broadcast_to(taps.array(), (*batch, taps.shape[-1]))
        taps = values_of(each.reshape(-1, taps.shape[-1]).T, names[1])
    job = fir_job(taps, 1, 1, names[1], names[0])
    return job.run(library, job.take(library, x), backend)


def oaconvolve(
    in1: Array,
    in2: Any,
    mode: Literal["full", "same", "valid"] = "full",
    axes: int | Sequence[int] | None = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """Convolves two arrays along one axis, as scipy.signal.oaconvolve does.

    They broadcast along their other axes. The smaller array is taken as the filter, and must be
    finite. The result has the precision of the larger.
    """
    one_of(mode, "mode", ("full", "same", "valid"))
    first, second = library_of(in1).signal(in1, "in1"), library_of(in2).signal(in2, "in2")
    library = library_of(second if library_of(first) is NUMPY else first)
    like = first if library is library_of(first) else second
    if first.ndim != second.ndim:
        raise ValueError(f"in2 has {second.ndim} axes: it must have {first.ndim}, as in1 has")
    if first.ndim == 0:
        raise ValueError("in1 is a single number, which has no axis to convolve along")
    if 0 in first.shape or 0 in second.shape:
        return library.beside(like, np.empty(0))
    axis = _convolved_axis(first, second, axes)

    swaps = math.prod(second.shape) > math.prod(first.shape)
    x, taps = (second, first) if swaps else (first, second)
    names = ("in2", "in1") if swaps else ("in1", "in2")
    values = values_of(taps, names[1])
    x = x if x is like else library.beside(like, x)
    if axis == x.ndim - 1:
        y = _convolve(library, x, values, names, backend)
    else:
        values = values_of(np.moveaxis(values.array(), axis, -1), names[1])
        y = _convolve(library, library.moveaxis(x, axis, -1), values, names, backend)
        y = library.moveaxis(y, -1, axis)
    if mode == "full":
        return y

    shape = list(first.shape if mode == "same" else y.shape)
    if mode == "valid":
        shape[axis] = abs(first.shape[axis] - second.shape[axis]) + 1
    starts = [(full - size) // 2 for full, size in zip(y.shape, shape, strict=True)]
    return y[tuple(slice(a, a + size) for a, size in zip(starts, shape, strict=True))]
