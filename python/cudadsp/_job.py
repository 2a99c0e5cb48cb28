"""The way of an array through a native recipe, whole or piece by piece."""

import math
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from . import _native
from ._arguments import LARGEST_INT, Backend, axis_of, plain, whole
from ._arrays import FLOAT32, Array, Library, library_of

_PROPERTY = re.compile(r"\b[a-z][a-z0-9-]*(?=[=:])")
_MOST_SIGNALS = 8192  # at once, where there are more than an operator takes


@dataclass(frozen=True)
class Job:
    """Checked settings. Its arrays have time as their last axis, or last before their bins."""

    recipe: _native.Recipe
    # The arguments that stand for the core's settings. The first is blamed for unnamed faults.
    names: Mapping[str, str] = field(default_factory=dict)
    signal: str = "x"
    pcm: bool = False
    needs_complex: bool = False

    def take(self, library: Library, x: Any) -> Any:
        x = library.signal(x, self.signal, self.pcm)
        return library.as_complex(x) if self.needs_complex else x

    def run(self, library: Library, x: Any, backend: Backend, *options: Any) -> Any:
        try:
            return _native.run(self.recipe, library, x, backend, *options)
        except _native.TooManySignalsError as error:
            if any(option is not None for option in options[1:]):
                raise self.explain(error) from None
        except (_native.SettingError, _native.FormatError) as error:
            raise self.explain(error) from None
        return self._run_in_groups(library, x, backend, *options)

    def along(self, x: Any, axis: int, backend: Backend) -> Any:
        """For a job that turns a signal into a signal."""
        library = library_of(x)
        x = self.take(library, x)
        if axis == -1 or (axis := axis_of(x, axis)) == x.ndim - 1:
            return self.run(library, x, backend)
        return library.moveaxis(self.run(library, library.moveaxis(x, axis, -1), backend), -1, axis)

    def explain(self, error: ValueError) -> ValueError:
        """Puts the names of the arguments in place of those of the elements' properties."""
        text = _PROPERTY.sub(lambda name: self.names.get(name[0], name[0]), str(error))
        if text.startswith(tuple(name + end for name in self.names.values() for end in "=:")):
            return ValueError(text)
        settings = self.names.values() if isinstance(error, _native.SettingError) else ()
        return ValueError(f"{next(iter(settings), self.signal)}: {text}")

    def _run_in_groups(self, library: Library, x: Any, backend: Backend, *options: Any) -> Any:
        time = x.ndim - (2 if self.recipe.takes_spectra else 1)
        rows = x.reshape(math.prod(x.shape[:time]), *x.shape[time:])
        result = library.module.concatenate(
            [
                self.run(library, rows[first : first + _MOST_SIGNALS], backend, *options)
                for first in range(0, len(rows), _MOST_SIGNALS)
            ]
        )
        return result.reshape(*x.shape[:time], *result.shape[1:])


class Operator:
    """Works on a signal that comes in pieces. A pickle holds its settings, and not its state."""

    def __init__(self, job: Job, backend: Backend, axis: int = -1) -> None:
        self._job = job
        self._axis = whole(axis, "axis", -LARGEST_INT)
        self._run = _native.Run(job.recipe, backend)
        self._lock = threading.Lock()
        self._like: Any = None  # an empty array of the kind of the run's pieces

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        self._settings = tuple(map(_stored, arguments)), {k: _stored(keywords[k]) for k in keywords}
        return self

    _settings: tuple[tuple[Any, ...], dict[str, Any]]

    def __reduce__(self) -> tuple[Any, ...]:
        return _make, (type(self), *self._settings)

    def process(self, x: Array) -> Array:
        """Takes the next piece, and returns the output that is complete so far.

        All pieces of a run have the same device and dtype, and differ in shape only along time.
        """
        library = library_of(x)
        piece = self._to_core(library, self._job.take(library, x))
        with self._lock:
            if not self._run.has_begun:
                self._like = library.empty(piece, [0], FLOAT32)
            try:
                result = self._run.process(library, piece)
            except (_native.SettingError, _native.FormatError) as error:
                raise self._job.explain(error) from None
        return self._from_core(library, result)

    def drain(self) -> Any:
        """Ends the run, and returns the rest of its output. The next piece begins a new run."""
        return self._drain(None)

    def reset(self) -> None:
        """Ends the run, and discards the rest of its output."""
        with self._lock:
            self._run.reset()

    def _drain(self, length: int | None) -> Any:
        with self._lock:
            if not self._run.has_begun:
                if length:
                    raise ValueError(f"length={length}: no run has begun")
                return np.empty(0, np.float32)
            library = library_of(self._like)
            return self._from_core(library, self._run.drain(library, self._like, length))

    def _to_core(self, library: Library, x: Any) -> Any:
        return x if self._axis == -1 else library.moveaxis(x, axis_of(x, self._axis), -1)

    def _from_core(self, library: Library, result: Any) -> Any:
        return result if self._axis == -1 else library.moveaxis(result, -1, self._axis)


def _stored(setting: Any) -> Any:
    """A copy that no later write changes, and that opens without PyTorch, CuPy or a card."""
    return np.array(setting) if isinstance(setting, np.ndarray) else plain(setting)


def _make(kind: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return kind(*arguments, **keywords)
