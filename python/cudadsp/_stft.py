"""The short-time Fourier transform and its inverse, with PyTorch's arguments."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._arguments import Backend, cached, one_of, whole, window_values
from ._arrays import Array, Library, Values, library_of, values_of
from ._job import Job, Operator

PadMode = Literal["reflect", "constant"]

_NAMES = {"fft-size": "n_fft", "hop": "hop_length", "window-location": "window"}


class _Frames(NamedTuple):
    n_fft: int
    hop_length: int | None
    win_length: int | None
    window: Values | None
    center: bool
    normalized: bool

    def settings(self) -> _native.StftSettings:
        settings = _native.StftSettings()
        settings.fft_size = size = whole(self.n_fft, "n_fft", 2, _native.LARGEST_FFT)
        settings.hop = whole(
            size // 4 if self.hop_length is None else self.hop_length, "hop_length"
        )
        length = size if self.win_length is None else whole(self.win_length, "win_length", 1, size)
        window = window_values(self.window) if self.window else np.ones(length)
        if len(window) != length:
            raise ValueError(f"window has {len(window)} values: it must have win_length={length}")
        settings.set_window((window / math.sqrt(size) if self.normalized else window).tobytes())
        settings.center = bool(self.center)
        return settings


def _window(window: object) -> Values | None:
    return None if window is None else values_of(window, "window")


@cached
def _forward_job(pad_mode: str, onesided: bool | None, *frames: Any) -> Job:
    settings = _Frames(*frames).settings()
    reflects = one_of(pad_mode, "pad_mode", ("reflect", "constant")) == "reflect"
    settings.pad_mode = "reflect" if reflects else "zeros"
    two_sided = onesided is not None and not onesided
    return Job(_native.stft(settings, 1), _NAMES, "input", needs_complex=two_sided)


@cached
def _inverse_job(onesided: bool, return_complex: bool, *frames: Any) -> Job:
    if onesided and return_complex:
        raise ValueError("return_complex=True: a one-sided spectrum has a real signal")
    return Job(_native.istft(_Frames(*frames).settings(), bool(return_complex)), _NAMES, "input")


def _require_real(library: Library, signal: Any, onesided: bool | None) -> None:
    if onesided and library.kind(signal) == "c":
        raise ValueError("onesided=True: the spectrum of a complex input has two sides")


def _frames_first(spectra: Any) -> Any:
    if spectra.ndim < 2:
        raise ValueError("input must have an axis of bins, and after it one of frames")
    return spectra.mT


def _used_bins(spectra: Any, n_fft: int, onesided: bool, return_complex: bool) -> Any:
    """As in PyTorch, a real signal is made of the positive frequencies alone."""
    if onesided or return_complex:
        return spectra
    if spectra.shape[-1] != n_fft:
        raise ValueError(f"input has {spectra.shape[-1]} bins: onesided=False needs {n_fft}")
    return spectra[..., : int(n_fft) // 2 + 1]


def _length(length: int | None) -> int | None:
    return None if length is None else whole(length, "length", 0, 2**53)


def stft(
    input: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    pad_mode: PadMode = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """Turns [..., sample] into complex spectra, [..., bin, frame], as torch.stft does.

    As there, the window is rectangular unless one is given.
    """
    if return_complex is not None and not return_complex:
        raise ValueError("return_complex=False: the spectra are always complex")
    job = _forward_job(
        pad_mode, onesided, n_fft, hop_length, win_length, _window(window), center, normalized
    )
    library = library_of(input)
    signal = job.take(library, input)
    _require_real(library, signal, onesided)
    return job.run(library, signal, backend).mT


def istft(
    input: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
    *,
    backend: Backend = "auto",
) -> Array:
    """Turns complex spectra, [..., bin, frame], back into [..., sample], as torch.istft does."""
    library = library_of(input)
    spectra = _frames_first(library.signal(input, "input"))
    if onesided is None:
        onesided = spectra.shape[-1] != n_fft
    job = _inverse_job(
        onesided, return_complex, n_fft, hop_length, win_length, _window(window), center, normalized
    )
    spectra = _used_bins(spectra, n_fft, onesided, return_complex)
    return job.run(library, spectra, backend, _length(length))


class Stft(Operator):
    """stft on a signal that comes in pieces. The outputs join along their last axis."""

    def __init__(
        self,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Any = None,
        center: bool = True,
        pad_mode: PadMode = "reflect",
        normalized: bool = False,
        onesided: bool | None = None,
        *,
        backend: Backend = "auto",
    ) -> None:
        frames = (n_fft, hop_length, win_length, _window(window), center, normalized)
        super().__init__(_forward_job(pad_mode, onesided, *frames), backend)
        self._onesided = onesided

    def _to_core(self, library: Library, x: Any) -> Any:
        _require_real(library, x, self._onesided)
        return x

    def _from_core(self, library: Library, result: Any) -> Any:
        return result.mT


class Istft(Operator):
    """istft on spectra that come in pieces. They are one-sided unless the signal is complex."""

    def __init__(
        self,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Any = None,
        center: bool = True,
        normalized: bool = False,
        onesided: bool | None = None,
        return_complex: bool = False,
        *,
        backend: Backend = "auto",
    ) -> None:
        frames = (n_fft, hop_length, win_length, _window(window), center, normalized)
        onesided = not return_complex if onesided is None else onesided
        super().__init__(_inverse_job(onesided, return_complex, *frames), backend)
        self._sides = n_fft, onesided, return_complex

    def drain(self, length: int | None = None) -> Any:
        """Ends the run, and returns the rest of its output: up to `length` samples in all."""
        return self._drain(_length(length))

    def _to_core(self, library: Library, x: Any) -> Any:
        return _used_bins(_frames_first(x), *self._sides)
