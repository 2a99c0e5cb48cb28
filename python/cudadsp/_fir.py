"""FIR filters and resampling."""

import math
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import LARGEST_INT, Backend, axis_of, cached, one_of, plain, positive, whole
from ._arrays import Array, Values, library_of, values_of
from ._job import Job, Operator
from ._padding import MODES, pad

PadMode = Literal["constant", "edge", "wrap", "symmetric", "reflect"]
Quality = Literal["high", "medium"]

_DEFAULT_WINDOW = ("kaiser", 5.0)
_NAMED_WINDOWS = str | tuple | float | int  # as get_window takes them
_TAPS_PER_FACTOR = 10  # on each side of the middle, in the filter that resample_poly designs


@cached
def fir_job(taps: Values | None, up: int, down: int, name: str = "h", signal: str = "x") -> Job:
    """The taps are [tap], or [tap][channel]. Without any it is resample_poly."""
    if taps is not None and not (taps.data and 1 <= len(taps.shape) <= 2):
        raise ValueError(f"{name} must have one axis or two, and at least one value")
    taps = taps or Values(b"", (0,), False)
    real, imaginary = taps.array().real, taps.array().imag if taps.is_complex else np.empty(0)
    factors = whole(up, "up"), whole(down, "down")
    columns = math.prod(taps.shape[1:])
    recipe = _native.fir_filter(real.tobytes(), imaginary.tobytes(), columns, *factors)
    names = {"taps": name, "interpolation": "up", "decimation": "down"}
    return Job(recipe, names, signal, needs_complex=taps.is_complex)


def _vector(taps: object, name: str) -> Values:
    values = values_of(taps, name)
    if len(values.shape) != 1:
        raise ValueError(f"{name} has {len(values.shape)} axes: it must have one")
    return values


def _run_padded(
    job: Job, x: Any, axis: int, backend: Backend, padding: tuple[int, str, Any], kept: Any
) -> Any:
    """`kept` gives the slice of the output that stays, for the length of the input."""
    library = library_of(x)
    x = job.take(library, x)
    axis = axis_of(x, axis)
    x = library.moveaxis(x, axis, -1)
    part = kept(x.shape[-1])
    if padding[0]:
        x = pad(library, x, *padding)
    return library.moveaxis(job.run(library, x, backend)[..., part], -1, axis)


def _padding(tap_count: int, up: int, down: int, mode: str, cval: Any) -> tuple[int, str, Any]:
    """It covers the filter, and moves the output by whole samples."""
    if cval is not None and not isinstance(cval := plain(cval), int | float):
        raise ValueError(f"cval={cval!r}: must be a real number")
    is_zero = mode == "constant" and not cval
    return 0 if is_zero else math.ceil(tap_count / (up * down)) * down, mode, cval


def upfirdn(
    h: ArrayLike,
    x: Array,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: PadMode = "constant",
    cval: float = 0,
    *,
    backend: Backend = "auto",
) -> Array:
    """Upsamples, filters and downsamples `x`, as scipy.signal.upfirdn does."""
    taps = _vector(h, "h")
    job = fir_job(taps, up, down)
    if mode == "constant" and cval == 0:
        return job.along(x, axis, backend)
    up, down, count = int(up), int(down), taps.shape[0]
    padding = _padding(count, up, down, one_of(mode, "mode", MODES), cval)
    first = padding[0] * up // down

    def kept(length: int) -> slice:
        return slice(first, first + ((length - 1) * up + count - 1) // down + 1)

    return _run_padded(job, x, axis, backend, padding, kept)


@cached
def _centred_job(window: Any, up: int, down: int) -> tuple[Job, int, int]:
    """Returns the job, its count of taps, and the output samples by which it lags."""
    factor = max(up, down)
    if window == _DEFAULT_WINDOW or up == down:
        return fir_job(None, up, down), 2 * _TAPS_PER_FACTOR * factor + 1, 0
    if isinstance(window, Values):
        taps = window.array()
    else:
        from scipy.signal import firwin

        try:
            taps = firwin(2 * _TAPS_PER_FACTOR * factor + 1, 1 / factor, window=window)
        except ValueError as error:
            raise ValueError(f"window={window!r}: {error}") from None
    middle = (len(taps) - 1) // 2
    before = -middle % down
    # Zeros behind a short filter make its tail reach the last output.
    padded = np.pad(taps * up, (before, max(up + down + middle - len(taps), 0)))
    job = fir_job(values_of(padded, "window"), up, down, "window")
    return job, len(padded), (middle + before) // down


def resample_poly(
    x: Array,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = _DEFAULT_WINDOW,
    padtype: PadMode = "constant",
    cval: float | None = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """Resamples `x` by up / down, as scipy.signal.resample_poly does. Mind the default axis.

    `window` is one that scipy.signal.get_window knows, or the taps themselves.
    """
    up, down = whole(up, "up"), whole(down, "down")
    common = math.gcd(up, down)
    up, down = up // common, down // common
    if one_of(padtype, "padtype", MODES) != "constant" and cval is not None:
        raise ValueError(f"cval={cval!r}: it has no effect with padtype={padtype!r}")
    if not isinstance(window, _NAMED_WINDOWS):
        window = _vector(window, "window")
        if not window.data:
            raise ValueError("window must have at least one value")
    job, count, lag = _centred_job(window, up, down)
    padding = _padding(count, up, down, padtype, cval)
    if window == _DEFAULT_WINDOW and not padding[0]:
        return job.along(x, axis, backend)
    first = lag + padding[0] * up // down

    def kept(length: int) -> slice:
        return slice(first, first - (-length * up // down))

    return _run_padded(job, x, axis, backend, padding, kept)


@cached
def _resampling_job(orig_freq: float, new_freq: float, quality: str, pad_mode: str) -> Job:
    # Only the ratio matters, and the core takes it as two whole rates.
    ratio = Fraction(positive(new_freq, "new_freq")) / Fraction(positive(orig_freq, "orig_freq"))
    ratio = ratio.limit_denominator(max(int(LARGEST_INT / max(float(ratio), 1)), 1))
    rates = ratio.denominator, ratio.numerator
    names = {"rate": "new_freq", "quality": "quality", "pad-mode": "pad_mode"}
    return Job(_native.resampler(*rates, quality, pad_mode), names, pcm=True)


def resample(
    x: Array,
    orig_freq: float,
    new_freq: float,
    *,
    quality: Quality = "high",
    pad_mode: Literal["zeros", "edge"] = "zeros",
    backend: Backend = "auto",
) -> Array:
    """Brings the last axis from one rate to another, as the element cudaresample does.

    n samples give ceil(n * new_freq / orig_freq), in time with the input. Integers count as PCM,
    whose full scale becomes 1.
    """
    job = _resampling_job(orig_freq, new_freq, quality, pad_mode)
    return job.along(x, -1, backend)


class FirFilter(Operator):
    """upfirdn on a signal that comes in pieces. `h` may also be [tap][channel]."""

    def __init__(
        self, h: ArrayLike, up: int = 1, down: int = 1, axis: int = -1, *, backend: Backend = "auto"
    ) -> None:
        super().__init__(fir_job(values_of(h, "h"), up, down), backend, axis)


class Resampler(Operator):
    """resample on a signal that comes in pieces."""

    def __init__(
        self,
        orig_freq: float,
        new_freq: float,
        *,
        quality: Quality = "high",
        pad_mode: Literal["zeros", "edge"] = "zeros",
        backend: Backend = "auto",
    ) -> None:
        super().__init__(_resampling_job(orig_freq, new_freq, quality, pad_mode), backend)
