"""IIR and FIR filters, and changes of rate."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torchaudio
from harness import is_installed
from scipy import signal
from shapes.shape import Array, Bound, Dice, Shape
from torch.nn import functional

LONGEST_CONV1D = 1024


def cupy_sosfilt(name: str, sections: Array, x: torch.Tensor) -> Callable[[], torch.Tensor]:
    import cupy
    from cupyx.scipy import signal as theirs

    stream = cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream)
    coefficients = torch.tensor(sections, dtype=torch.float32, device=x.device)

    def work() -> torch.Tensor:
        with stream:
            arrays = map(cupy.from_dlpack, (coefficients, x))
            return torch.from_dlpack(getattr(theirs, name)(*arrays))

    return work


def iir(dice: Dice) -> Shape:
    stream = dice.audio()
    kind = dice.pick("lowpass", "highpass", "bandpass")
    order = dice.pick(2, 3, 4, 4, 5, 6, 8)
    edge = dice.between(20, 400) if kind != "lowpass" else dice.between(200, 6000)
    element = f"cudasosfilter type={kind} order={order} cutoff={edge}"
    edges: int | tuple[int, int] = edge
    if kind == "bandpass":
        edges = edge, dice.between(1000, 7000)
        element += f" cutoff-high={edges[1]}"
    sections = signal.butter(order, edges, kind, fs=stream.rate, output="sos")
    name = dice.pick("sosfilt", "sosfilt", "sosfilt", "sosfiltfilt")
    shape = Shape(
        element + " zero-phase=true" * (name == "sosfiltfilt"),
        stream,
        lambda x, _: getattr(signal, name)(sections, x, axis=0),
        Bound.FILTER,
        {f"CuPy {name}": partial(cupy_sosfilt, name, sections)} if is_installed("cupy") else {},
        memory=30 * stream.rate // edge,
    )
    if stream.sample_format == "S16LE" and dice.pick(False, True):
        shape.element += " output-format=s16le"
        shape.output = torch.int16
    return shape


def overlap_save(taps: Array, x: torch.Tensor) -> Callable[[], torch.Tensor]:
    """`taps` is [tap][channel], with one column if they are shared."""
    size = max(4096, 1 << (4 * len(taps) - 1).bit_length())
    step, length = size - len(taps) + 1, x.shape[1] + len(taps) - 1
    response = torch.fft.rfft(torch.tensor(taps.T, dtype=x.dtype, device=x.device), size)[:, None]
    segments = functional.pad(x, (len(taps) - 1, size + len(taps))).unfold(1, size, step)

    def work() -> torch.Tensor:
        blocks = torch.fft.irfft(torch.fft.rfft(segments).mul_(response))
        return blocks[..., -step:].reshape(len(x), -1)[:, :length]

    return work


def conv1d(taps: Array, x: torch.Tensor) -> Callable[[], torch.Tensor]:
    weights = torch.tensor(taps[::-1].T.copy(), dtype=x.dtype, device=x.device)
    weights = weights.expand(len(x), -1)[:, None].contiguous()
    return lambda: functional.conv1d(x[None], weights, padding=len(taps) - 1, groups=len(x))[0]


def fir(dice: Dice) -> Shape:
    count = dice.between(15, 1024) if dice.pick(False, True) else dice.between(1024, 131072)
    stream = dice.audio(most_channels=min(1024, (1 << 21) // count))
    columns = dice.pick(1, 1, 1, stream.channels)
    taps = dice.random.standard_normal((count, columns)) / np.sqrt(count)
    checked = taps[:, [0, -1]][:, : stream.channels]
    return Shape(
        f"cudafirfilter location={dice.saved(taps.squeeze())}",
        stream,
        lambda x, _: signal.oaconvolve(x, checked, axes=0),
        Bound.FILTER,
        {"torch overlap-save": partial(overlap_save, taps)}
        | ({"torch conv1d": partial(conv1d, taps)} if count <= LONGEST_CONV1D else {}),
        memory=count,
    )


def strided_conv1d(up: int, down: int, x: torch.Tensor) -> Callable[[], torch.Tensor]:
    """resample_poly as one convolution, which has an output channel for each phase."""
    most = max(up, down)
    taps = up * signal.firwin(20 * most + 1, 1 / most, window=("kaiser", 5))
    before = 10 * most // up
    frames = np.arange(-before, before + down + 1)
    index = 10 * most + down * np.arange(up)[:, None] - up * frames
    weights = np.where((index >= 0) & (index < len(taps)), taps.take(index, mode="clip"), 0)
    kernel = torch.tensor(weights[:, None], dtype=x.dtype, device=x.device)
    padded = functional.pad(x, (before, before + 2 * down))[:, None]
    length = -(-x.shape[1] * up // down)
    return lambda: functional.conv1d(padded, kernel, stride=down).mT.reshape(len(x), -1)[:, :length]


def ratio(dice: Dice) -> Shape:
    stream = dice.audio()
    whole = [(1, 2), (1, 3), (1, 4), (1, 6), (1, 10), (1, 12), (1, 30), (2, 1), (4, 1)]
    up, down = dice.pick(*whole, (2, 3), (3, 2), (160, 147), (147, 160), (160, 441))
    stream.rate = down * 300
    return Shape(
        f"cudafirfilter interpolation={up} decimation={down}",
        stream,
        lambda x, _: signal.resample_poly(x, up, down),
        Bound.FILTER,
        {"torch conv1d": partial(strided_conv1d, up, down)},
        period=down,
    )


def resample(dice: Dice) -> Shape:
    """Checked on a tone in the passband, whose samples at the new rate are known."""
    stream = dice.audio()
    rate = dice.pick(*(r for r in (8000, 16000, 22050, 44100, 48000, 96000) if r != stream.rate))
    angle = 2 * np.pi * dice.between(100, 0.45 * min(rate, stream.rate))

    def reference(x: Array, first: int) -> Array:
        start, end = (-(-frame * rate // stream.rate) for frame in (first, first + len(x)))
        return np.tile(np.sin(angle * np.arange(start, end) / rate)[:, None] / 2, x.shape[1])

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        """With a filter of about the same steepness and depth."""
        resampler = torchaudio.transforms.Resample(
            *(stream.rate, rate, "sinc_interp_kaiser", 84, 0.955, 12.26)
        ).to(x.device)
        return lambda: resampler(x)

    return Shape(
        f"cudaresample rate={rate}",
        stream,
        reference,
        Bound.PASSBAND,
        {"torchaudio": peer},
        period=stream.rate // math.gcd(rate, stream.rate),
        signal=lambda frames: torch.sin(angle * frames / stream.rate) / 2,
        trim=1000,
    )


def tuning(dice: Dice) -> Shape:
    stream = dice.iq()
    down = dice.pick(2, 4, 5, 8, 10, 16, 25, 40, 50, 100, 200, 400, 800)
    offset = dice.between(1000, 0.45 * stream.rate)

    def reference(x: Array, first: int) -> Array:
        turns = np.arange(first, first + len(x)) * offset % stream.rate / stream.rate
        return signal.resample_poly(x * np.exp(-2j * np.pi * turns)[:, None], 1, down)

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        """It gets its oscillator ready made."""
        turns = torch.arange(x.shape[1], device=x.device) * offset % stream.rate / stream.rate
        wave = torch.exp(-2j * np.pi * turns)
        taps = signal.firwin(20 * down + 1, 1 / down, window=("kaiser", 5))
        kernel = torch.tensor(taps, dtype=torch.float32, device=x.device)[None, None]

        def work() -> torch.Tensor:
            parts = torch.view_as_real(x[0] * wave).T[:, None]
            return torch.complex(*functional.conv1d(parts, kernel, stride=down, padding=10 * down))

        return work

    element = f"cudafirfilter frequency-offset={offset} decimation={down}"
    return Shape(element, stream, reference, Bound.FILTER, {"torch conv1d": peer}, period=down)
