"""Elements that make channels or combine them, and the demodulator."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import signal
from shapes.shape import Array, Bound, Dice, Shape, Stream

TAPS_PER_CHANNEL = 12


def many_channels(dice: Dice) -> Stream:
    channels = dice.pick(6, 8, 16, 32, 64, 128, 306, 384, 385)
    return Stream(30000, channels, dice.pick("F32LE", "S16LE"))


def select(dice: Dice) -> Shape:
    stream = many_channels(dice)
    first = dice.pick(0, 1)
    end = dice.between(stream.channels // 2, stream.channels)
    return Shape(
        f"cudachannelmix select={first}-{end - 1}",
        stream,
        lambda x, _: x[:, first:end],
        Bound.FILTER,
        {"torch": lambda x: lambda: x[first:end].clone()},
        mixes_channels=True,
        output=torch.int16 if stream.sample_format == "S16LE" else None,
    )


def matrix(dice: Dice) -> Shape:
    stream = many_channels(dice)
    gains = dice.random.standard_normal((dice.pick(2, 8, stream.channels), stream.channels))

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        weights = torch.tensor(gains, dtype=x.dtype, device=x.device)
        return lambda: weights @ x

    return Shape(
        f"cudachannelmix location={dice.saved(gains)}",
        stream,
        lambda x, _: x @ gains.T,
        Bound.FILTER,
        {"cuBLAS": peer},
        mixes_channels=True,
    )


def reference(dice: Dice) -> Shape:
    mode = dice.pick("median", "mean")

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        if mode == "mean":
            return lambda: x - x.mean(0)
        middle = slice((len(x) - 1) // 2, len(x) // 2 + 1)
        rows = x.T.contiguous()
        return lambda: x - rows.sort().values[:, middle].mean(1)

    return Shape(
        f"cudareference mode={mode}",
        many_channels(dice),
        lambda x, _: x - getattr(np, mode)(x, axis=1, keepdims=True),
        Bound.FILTER,
        {"torch": peer},
        mixes_channels=True,
    )


def channelizer(dice: Dice) -> Shape:
    count = dice.pick(8, 10, 16, 32, 50, 64, 96, 100, 128, 192, 400, 512, 800, 1000, 2048, 4096)
    window = ("kaiser", signal.kaiser_beta(80))
    taps = signal.firwin(TAPS_PER_CHANNEL * count, 1 / count, window=window)

    def bank(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        """A convolution down each branch, and then a transform across them."""
        frames = x.shape[1] // count
        padded = torch.cat((x.new_zeros(len(taps) - 1), x[0], x.new_zeros(len(taps))))
        rows = padded[: (frames + 2 * TAPS_PER_CHANNEL - 1) * count].view(-1, count).flip(1)
        branches = torch.view_as_real(rows).permute(2, 1, 0).contiguous()
        weights = torch.tensor(taps, dtype=branches.dtype, device=x.device)
        weights = weights.view(-1, count).flip(0).T[:, None].contiguous()

        def work() -> torch.Tensor:
            folded = torch.complex(*torch.nn.functional.conv1d(branches, weights, groups=count))
            return torch.fft.ifft(folded, dim=0, norm="forward")

        return work

    return Shape(
        f"cudachannelizer channels={count}",
        dice.iq(),
        lambda x, _: bank(torch.from_numpy(x.T))().T.numpy(),
        Bound.FILTER,
        {"torch conv1d": bank},
        period=count,
        memory=len(taps),
        mixes_channels=True,
    )


def demodulator(dice: Dice) -> Shape:
    stream = dice.iq(dice.pick(1, 1, 16, 100, 400, 1024))
    stream.rate = 240_000
    if dice.pick("am", "fm") == "am":
        peers = {"torch": lambda x: x.abs}
        return Shape("cudademod mode=am", stream, lambda x, _: np.abs(x), Bound.FILTER, peers)
    scale = stream.rate / (2 * np.pi * 75000)

    def frequency(x: Array, _: int) -> Array:
        return np.asarray(np.angle(x[1:] * x[:-1].conj()) * scale)

    return Shape(
        "cudademod mode=fm",
        stream,
        frequency,
        Bound.FILTER,
        {"torch": lambda x: lambda: (x[:, 1:] * x[:, :-1].conj()).angle().mul_(scale)},
        signal=lambda frames: torch.exp(20j * torch.sin(frames / 40)) / 2,
    )
