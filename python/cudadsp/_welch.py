"""Welch's estimate of a power spectrum."""

import warnings
from typing import Any, Literal

import numpy as np

from . import _native
from ._arguments import Backend, axis_of, cached, one_of, positive, whole, window_values
from ._arrays import Array, Values, library_of, values_of
from ._job import Job

_DEFAULT_SEGMENT = 256
_NAMES = {"fft-size": "nfft", "output": "window"}


def _window_values(window: Any, length: int) -> Any:
    if isinstance(window, Values):
        return window_values(window)
    from scipy.signal import get_window

    try:
        return get_window(window, length)
    except ValueError as error:
        raise ValueError(f"window={window!r}: {error}") from None


@cached
def _job(
    fs: float, window: Any, length: int, noverlap: Any, nfft: int, detrend: bool, scaling: str
) -> tuple[Job, float]:
    """The job gives a density at a rate of 1, which is then divided by the number beside it."""
    values = _window_values(window, length)
    if not (np.isfinite(values).all() and (values.any() if scaling == "density" else values.sum())):
        raise ValueError("window must be finite, and its values must not add up to 0")
    overlap = length // 2 if noverlap is None else whole(noverlap, "noverlap", -(2**30), length - 1)
    settings = _native.StftSettings()
    settings.fft_size = nfft
    settings.hop = length - overlap
    settings.set_window(values.tobytes())
    settings.window_align = "start"
    settings.center = False
    settings.detrend = "constant" if detrend else "none"
    settings.output = "psd"
    settings.average = 0
    divisor = fs if scaling == "density" else values.sum() ** 2 / (values @ values)
    return Job(_native.stft(settings, 1), _NAMES), float(divisor)


def _segment_length(window: Any, nperseg: int | None, available: int) -> int:
    length = _DEFAULT_SEGMENT if nperseg is None else whole(nperseg, "nperseg")
    if isinstance(window, Values):
        count = len(window_values(window))
        if count > available or (nperseg is not None and length != count):
            raise ValueError(f"window has {count} values: they must equal nperseg, and fit into x")
        return count
    if length > available:
        message = f"nperseg={length} is greater than the signal's length, so {available} is used"
        warnings.warn(message, stacklevel=3)
    return min(length, available)


def welch(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Literal["constant", False] = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    average: Literal["mean"] = "mean",
    *,
    backend: Backend = "auto",
) -> tuple[Array, Array]:
    """Returns the frequencies and the mean power of segments, as scipy.signal.welch does."""
    one_of(detrend, "detrend", ("constant", False, None))
    one_of(scaling, "scaling", ("density", "spectrum"))
    one_of(average, "average", ("mean",))
    fs = positive(fs, "fs")
    library = library_of(x)
    signal = library.signal(x, "x")
    axis = axis_of(signal, axis)
    if 0 in signal.shape:
        nothing = library.beside(signal, np.empty(signal.shape))
        return nothing, nothing
    if not isinstance(window, str | tuple):
        window = values_of(window, "window")
    length = _segment_length(window, nperseg, signal.shape[axis])
    size = whole(length if nfft is None else nfft, "nfft", max(length, 2), _native.LARGEST_FFT)
    job, divisor = _job(fs, window, length, noverlap, size, bool(detrend), scaling)

    if not return_onesided:
        signal = library.as_complex(signal)
    power = job.run(library, library.moveaxis(signal, axis, -1), backend)[..., 0, :]
    frequencies = library.frequencies(signal, size, fs, library.kind(signal) != "c")
    return frequencies, library.moveaxis(power / divisor, -1, axis)
