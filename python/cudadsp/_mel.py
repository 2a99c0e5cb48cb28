"""Mel spectrograms, and the speech features that are made of them."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Backend, cached, one_of, whole, window_values
from ._arrays import Array, Values, library_of, values_of
from ._job import Job, Operator

Preset = Literal["none", "whisper", "kaldi", "nemo", "hifigan"]


class MelProperties(TypedDict, total=False):
    """The properties of cudamelspectrogram. `window` may also be the window's values."""

    fft_size: int
    hop: int
    window: Any
    window_length: int
    window_symmetric: bool
    window_align: str
    kaiser_beta: float
    center: bool
    pad_mode: str
    bands: int
    min_frequency: float
    max_frequency: float
    mel_scale: str
    mel_norm: str
    output: str
    mfcc: int
    snip_edges: bool
    exact_pad: bool
    detrend: str
    input_scale: float
    preemphasis: float
    preemphasis_scope: str
    mel_input: str
    power_offset: float
    log_floor: float
    log_offset: float
    lifter: float
    use_energy: bool
    model_rate: int


_NAMES = {
    "preset": "preset",
    "window-location": "window",
    "rate": "sample_rate",
    **{name.replace("_", "-"): name for name in MelProperties.__annotations__},
}


def _idle_properties(settings: Any, mfcc: int, has_values: bool) -> dict[str, str]:
    """Those that would have no effect, each with the reason."""
    pads = settings.center or settings.exact_pad or not settings.snip_edges
    rules = (
        (has_values, "with the values of a window", "window_symmetric", "kaiser_beta"),
        (settings.window != "kaiser", "without window='kaiser'", "kaiser_beta"),
        (not settings.snip_edges, "with snip_edges=False", "center", "exact_pad"),
        (settings.center, "with center=True", "exact_pad"),
        (not pads, "with center=False", "pad_mode"),
        (not settings.preemphasis, "with preemphasis=0", "preemphasis_scope"),
        (settings.mel_input == "power", "with mel_input='power'", "power_offset"),
        (settings.output == "power", "with output='power'", "log_floor", "log_offset"),
        (not mfcc, "without mfcc", "lifter", "use_energy"),
    )
    return {name: reason for holds, reason, *names in rules if holds for name in names}


@cached
def _cached_job(sample_rate: int, preset: str, names: Sequence[str], *values: Any) -> Job:
    properties = dict(zip(names, values, strict=True))
    mfcc = whole(properties.pop("mfcc", 0), "mfcc", 0)
    settings, defaults = _native.mel_preset(preset, mfcc), _native.mel_preset(preset, mfcc)
    window = properties.get("window")
    if isinstance(window, Values):
        settings.set_window(window_values(properties.pop("window")).tobytes())
    for name, value in properties.items():
        if name not in MelProperties.__annotations__:
            raise TypeError(f"{name} is not a property of a mel spectrogram")
        kind = MelProperties.__annotations__[name]
        if kind is int:
            value = whole(value, name, 0)
        elif kind is bool:
            value = bool(one_of(value, name, (False, True)))
        try:
            setattr(settings, name, value)
        except TypeError:
            raise ValueError(f"{name}={value!r}: the value is of the wrong type") from None
    for name, reason in _idle_properties(settings, mfcc, isinstance(window, Values)).items():
        if name in properties and properties[name] != getattr(defaults, name):
            raise ValueError(f"{name}={properties[name]!r}: it has no effect {reason}")
    rate = whole(sample_rate, "sample_rate")
    if settings.model_rate not in (0, rate):
        raise ValueError(
            f"sample_rate={rate}: these features are for audio at {settings.model_rate} Hz, "
            "so call cudadsp.resample first"
        )
    return Job(_native.stft(settings, rate), _NAMES, pcm=True)


def _job(sample_rate: int, preset: str, properties: MelProperties) -> Job:
    if not isinstance(properties.get("window", ""), str):
        properties["window"] = values_of(properties["window"], "window")
    return _cached_job(sample_rate, preset, tuple(properties), *properties.values())


def _lengths(lengths: object, most: float) -> NDArray[np.int64]:
    values = values_of(lengths, "lengths")
    array = values.array()
    if values.is_complex or not ((array >= 0) & (array <= most) & (array % 1 == 0)).all():
        raise ValueError(f"lengths must be whole numbers from 0 to {most}")
    return array.astype(np.int64)


def melspectrogram(
    x: Array,
    sample_rate: int,
    preset: Preset = "none",
    lengths: ArrayLike | None = None,
    *,
    backend: Backend = "auto",
    **properties: Unpack[MelProperties],
) -> Array:
    """Turns [..., sample] into [..., frame, band], as the element cudamelspectrogram does.

    The keywords are the element's properties, with underscores, and each wins over the preset.
    Integers count as PCM, whose full scale becomes 1.

    `lengths` gives the samples of each clip, if they differ. A clip then gets the frames that it
    would get alone, which mel_frames counts, and zeros after them.
    """
    job = _job(sample_rate, preset, properties)
    library = library_of(x)
    signal = job.take(library, x)
    if lengths is None or signal.ndim == 0:
        return job.run(library, signal, backend)
    counts, shape = _lengths(lengths, signal.shape[-1]), tuple(signal.shape[:-1])
    if counts.shape != shape:
        raise ValueError(f"lengths has the shape {counts.shape}: it must have {shape}")
    clips = library.contiguous(signal)
    return job.run(library, clips, backend, None, counts.tobytes())


def mel_frames(
    lengths: ArrayLike,
    sample_rate: int,
    preset: Preset = "none",
    **properties: Unpack[MelProperties],
) -> NDArray[np.int64]:
    """Returns the frames that melspectrogram makes of clips with those counts of samples."""
    job = _job(sample_rate, preset, properties)
    counts = _lengths(lengths, 2**53)
    try:
        frames = _native.count_frames(job.recipe, counts.ravel().tolist())
    except _native.SettingError as error:
        raise job.explain(error) from None
    return np.array(frames, np.int64).reshape(counts.shape)


class MelSpectrogram(Operator):
    """melspectrogram on a signal that comes in pieces. The outputs join along their frames."""

    def __init__(
        self,
        sample_rate: int,
        preset: Preset = "none",
        *,
        backend: Backend = "auto",
        **properties: Unpack[MelProperties],
    ) -> None:
        super().__init__(_job(sample_rate, preset, properties), backend)
