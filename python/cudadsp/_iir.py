"""Cascades of second-order sections."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Backend, axis_of, cached, one_of, whole
from ._arrays import COMPLEX128, FLOAT64, Array, Values, library_of, values_of
from ._job import Job, Operator
from ._padding import pad

_NAMES = {"sos": "sos", "zero-phase": "zero_phase"}


def _sections(sos: Values) -> list[list[list[float]]]:
    """[filter][section][6], with one filter for all channels or one for each."""
    if sos.is_complex or not 1 <= len(sos.shape) <= 3 or sos.shape[-1] != 6 or not sos.data:
        raise ValueError("sos must be real, and of shape (n_sections, 6)")
    if not (sos.array()[..., 3] == 1).all():
        raise ValueError("sos[:, 3] must be all ones")
    return np.array(sos.array(), ndmin=3).tolist()


@cached
def _job(sos: Values, zero_phase: bool, padding: int | None, has_state: bool) -> Job:
    return Job(_native.sos_block_filter(_sections(sos), zero_phase, padding, has_state), _NAMES)


@cached
def _default_padding(sos: Values) -> int:
    return _native.default_padding(_sections(sos))


@overload
def sosfilt(
    sos: ArrayLike, x: Array, axis: int = -1, zi: None = None, *, backend: Backend = "auto"
) -> Array: ...
@overload
def sosfilt(
    sos: ArrayLike, x: Array, axis: int = -1, zi: Any = ..., *, backend: Backend = "auto"
) -> tuple[Array, Array]: ...
def sosfilt(
    sos: ArrayLike, x: Any, axis: int = -1, zi: Any = None, *, backend: Backend = "auto"
) -> Any:
    """Filters `x` along an axis, as scipy.signal.sosfilt does.

    With `zi`, the sections' initial state, it returns the output and the final state. That state
    has 64 bits whatever `x` has, since fewer would spoil the next piece.
    """
    sections = values_of(sos, "sos")
    job = _job(sections, False, None, zi is not None)
    if zi is None:
        return job.along(x, axis, backend)

    library = library_of(x)
    x = job.take(library, x)
    axis = axis_of(x, axis)
    zi = library.beside(x, library_of(zi).signal(zi, "zi"))
    count = sections.shape[-2] if len(sections.shape) > 1 else 1
    shape = (count, *x.shape[:axis], 2, *x.shape[axis + 1 :])
    if tuple(zi.shape) != shape:
        raise ValueError(f"zi has the shape {tuple(zi.shape)}: it must have {shape}")
    if library.kind(zi) == "c":
        x = library.as_complex(x)
    wide = COMPLEX128 if library.kind(x) == "c" else FLOAT64
    before = library.contiguous(library.cast(library.moveaxis(zi, axis + 1, -1), wide))
    after = library.empty(x, list(before.shape), wide)
    after[...] = before  # which is what no samples leave
    y = job.run(library, library.moveaxis(x, axis, -1), backend, None, None, before, after)
    return library.moveaxis(y, -1, axis), library.moveaxis(after, -1, axis + 1)


def sosfiltfilt(
    sos: ArrayLike,
    x: Array,
    axis: int = -1,
    padtype: Literal["odd", "even", "constant"] | None = "odd",
    padlen: int | None = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """Filters `x` forward and then backward, as scipy.signal.sosfiltfilt does."""
    sections = values_of(sos, "sos")
    padtype = one_of(padtype, "padtype", ("odd", "even", "constant", None))
    count = _default_padding(sections) if padlen is None else whole(padlen, "padlen", 0)
    count = 0 if padtype is None else count
    library = library_of(x)
    signal = library.signal(x, "x")
    axis = axis_of(signal, axis)
    length = signal.shape[axis]
    if length <= count:
        raise ValueError(f"padlen={count}: x must be longer than that, but has {length} samples")

    if padtype == "odd" or count == 0:
        job = _job(sections, True, None if padlen is None and count else count, False)
        return job.along(signal, axis, backend)
    mode = "reflect" if padtype == "even" else "edge"
    padded = pad(library, library.moveaxis(signal, axis, -1), count, mode)
    y = _job(sections, True, 0, False).run(library, padded, backend)
    return library.moveaxis(y[..., count:-count], -1, axis)


class SosFilter(Operator):
    """sosfilt on a signal that comes in pieces, or with `zero_phase` sosfiltfilt.

    With zero phase the output lags, since it waits for as many samples as the filter remembers.
    """

    def __init__(
        self, sos: ArrayLike, axis: int = -1, *, zero_phase: bool = False, backend: Backend = "auto"
    ) -> None:
        recipe = _native.sos_filter(_sections(values_of(sos, "sos")), bool(zero_phase))
        super().__init__(Job(recipe, _NAMES), backend, axis)
