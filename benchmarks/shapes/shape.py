"""What the wide benchmark knows of one drawn job."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from product import audio_caps, iq_caps

T = TypeVar("T")
Array = NDArray[Any]
# Takes channel-major floats, and gives the work to time, whose result is channel-major too.
Peer = Callable[[torch.Tensor], Callable[[], torch.Tensor]]


class Bound(enum.Enum):
    """The error that is allowed, as shares of the reference and of the input."""

    FILTER = 1e-5, 1e-6
    TRANSFORM = 2e-6, 0
    PASSBAND = 10 ** (0.01 / 20) - 1, 0


@dataclass
class Stream:
    rate: int
    channels: int
    sample_format: str
    spectrum: str = ""  # the caps, if each frame is a spectrum
    bins: int = 1

    @property
    def iq(self) -> bool:
        return self.sample_format.startswith("C")

    @property
    def caps(self) -> str:
        make = iq_caps if self.iq else audio_caps
        return self.spectrum or make(self.rate, self.channels, self.sample_format)

    def __str__(self) -> str:
        kind = f"of {self.bins} bins" if self.spectrum else self.sample_format.removesuffix("LE")
        return f"{self.channels} ch {kind}"


@dataclass
class Shape:
    element: str
    stream: Stream
    # From the end of the input as [frame][channel], and the index of its first frame.
    reference: Callable[[Array, int], Array]
    bound: Bound
    peers: dict[str, Peer] = field(default_factory=dict)
    period: int = 1  # the reference's input must start at a multiple of this many frames
    memory: int = 0  # how many frames of input one output depends on
    mixes_channels: bool = False
    output: torch.dtype | None = None  # if it is not float
    linear: Callable[[Array], Array] = np.asarray  # undoes a logarithm in the output
    signal: Callable[[torch.Tensor], torch.Tensor] | None = None  # of time, in place of noise
    frame_samples: int = 1  # what one channel's frame counts as in the rate of work
    trim: int = 0  # output frames at the end that the reference does not model


class Dice:
    """Draws what users would pick. Files that a shape needs go into `folder`."""

    def __init__(self, seed: Sequence[int], folder: Path) -> None:
        self.random = np.random.default_rng(seed)
        self._folder = folder

    def pick(self, *choices: T) -> T:
        return choices[self.random.integers(len(choices))]

    def between(self, low: float, high: float) -> int:
        """Evenly on a logarithmic scale."""
        return round(float(np.exp(self.random.uniform(np.log(low), np.log(high)))))

    def audio(self, most_channels: int = 1024) -> Stream:
        counts = 1, 1, 1, 2, 2, 2, 2, 4, 6, 8, 12, 16, 19, 32, 64, 128, 256, 306, 384, 385, 1024
        return Stream(
            self.pick(16000, 30000, 44100, 48000, 96000),
            self.pick(*(count for count in counts if count <= most_channels)),
            self.pick("F32LE", "F32LE", "F32LE", "S16LE", "S16LE", "S16LE", "S24LE", "S32LE"),
        )

    def iq(self, channels: int = 1) -> Stream:
        rate = self.pick(2_400_000, 10_000_000, 20_000_000)
        return Stream(rate, channels, self.pick("CF32LE", "CS16LE", "CS8"))

    def saved(self, values: Array) -> Path:
        path = self._folder / f"{'x'.join(map(str, values.shape))}.npy"
        np.save(path, values)
        return path
