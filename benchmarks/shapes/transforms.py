"""Short-time and block transforms, in both directions."""

from collections.abc import Callable

import numpy as np
import torch
import torchaudio
from product import spectrum_caps
from rows.stft import slaney_bank
from shapes.shape import Array, Bound, Dice, Shape, Stream

POWERS_OF_TWO = [128, 256, 512, 512, 1024, 1024, 2048, 2048, 4096, 8192, 16384]
# Whole milliseconds at the usual rates, and round numbers.
OTHER_SIZES = [200, 240, 320, 400, 441, 480, 600, 640, 800, 882, 960, 1000, 1200, 1536, 1764, 1920]
OTHER_SIZES += [2000, 2400, 3000, 4410, 4800, 6000, 10000]


@torch.compile(dynamic=True)
def logarithm(bins: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    return (bins.square().sum(-1) * scale).clamp(min=1e-20).log10() * 10


def size_and_hop(dice: Dice) -> tuple[int, int]:
    size = dice.pick(*dice.pick(POWERS_OF_TWO, OTHER_SIZES))
    return size, size // dice.pick(2, 4, 4, 4, 8)


def spectra(x: torch.Tensor, size: int, hop: int) -> Callable[[], torch.Tensor]:
    """[channel][frame][bin] of frames that are not centred, which spares torch a copy."""
    window = torch.hann_window(size, dtype=x.real.dtype, device=x.device)
    return lambda: torch.stft(x, size, hop, window=window, center=False, return_complex=True).mT


def exact_spectra(x: Array, size: int, hop: int) -> Array:
    return np.asarray(spectra(torch.from_numpy(x.T), size, hop)().transpose(0, 1))


def stft(dice: Dice) -> Shape:
    stream = dice.iq() if dice.pick(False, False, True) else dice.audio()
    size, hop = size_and_hop(dice)
    hop = dice.pick(size, size // 2) if stream.iq else hop
    return stft_of(stream, size, hop, dice.pick("complex", "magnitude", "power", "dbfs", "dbfs"))


def stft_of(stream: Stream, size: int, hop: int, output: str) -> Shape:
    gain = np.full(size if stream.iq else size // 2 + 1, 2 / size)
    if not stream.iq:
        gain[1 : (size + 1) // 2] *= 2

    def reference(x: Array, _: int) -> Array:
        bins = exact_spectra(x, size, hop)
        return bins if output == "complex" else np.abs(bins) * (gain if output == "dbfs" else 1)

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        transform = spectra(x, size, hop)
        scale = torch.tensor(gain**2, dtype=torch.float32, device=x.device)
        return {
            "complex": transform,
            "magnitude": lambda: transform().abs(),
            "power": lambda: transform().abs().square_(),
            "dbfs": lambda: logarithm(torch.view_as_real(transform()), scale),
        }[output]

    undo: dict[str, Callable[[Array], Array]] = {"power": np.sqrt, "dbfs": lambda y: 10 ** (y / 20)}
    return Shape(
        f"cudastft fft-size={size} hop={hop} center=false output={output}",
        stream,
        reference,
        Bound.TRANSFORM,
        {"torch.stft": peer},
        period=hop,
        memory=size,
        linear=undo.get(output, np.asarray),
    )


def welch(dice: Dice) -> Shape:
    stream = dice.iq() if dice.pick(False, True) else dice.audio(most_channels=64)
    size, count = size_and_hop(dice)[0], dice.pick(8, 10, 32, 100)
    hop = size // 2

    def means(powers: torch.Tensor) -> torch.Tensor:
        """Of the whole groups. The last group lacks a frame."""
        return powers[:, : powers.shape[1] // count * count].unflatten(1, (-1, count)).mean(2)

    def powers(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        transform = spectra(x, size, hop)

        def work() -> torch.Tensor:
            each = transform().abs().square_()
            rest = each[:, each.shape[1] // count * count :].mean(1, keepdim=True)
            return torch.cat((means(each), rest), 1)

        return work

    return Shape(
        f"cudastft fft-size={size} hop={hop} center=false output=power average={count}",
        stream,
        lambda x, _: np.sqrt(powers(torch.from_numpy(x.T))().transpose(0, 1).numpy()),
        Bound.TRANSFORM,
        {"torch.stft": powers},
        period=hop * count,
        linear=np.sqrt,
    )


def mel(dice: Dice) -> Shape:
    stream = dice.audio(most_channels=256)
    stream.rate = 16000
    size, hop = dice.pick((400, 160), (512, 160), (640, 320), (800, 200), (1024, 256), (1200, 300))
    bands = dice.pick(40, 64, 80, 128)
    bank = slaney_bank(size, bands).numpy()

    def peer(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        options = {"center": False, "norm": "slaney", "mel_scale": "slaney"}
        theirs = torchaudio.transforms.MelSpectrogram(
            stream.rate, size, hop_length=hop, n_mels=bands, **options
        ).to(x.device)
        return lambda: theirs(x).clamp_(min=1e-10).log10_().mT

    return Shape(
        f"cudamelspectrogram fft-size={size} hop={hop} bands={bands} center=false output=log10",
        stream,
        lambda x, _: np.abs(exact_spectra(x, size, hop)) ** 2 @ bank,
        Bound.TRANSFORM,
        {"torchaudio": peer},
        period=hop,
        linear=lambda y: 10**y,
    )


def istft(dice: Dice) -> Shape:
    return istft_of(size_and_hop(dice)[0], dice.audio(most_channels=64).channels)


def istft_of(size: int, channels: int) -> Shape:
    hop, bins = size // 4, size // 2 + 1
    caps = spectrum_caps(48000, size, hop, bins, channels)

    def inverse(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        window = torch.hann_window(size, dtype=x.real.dtype, device=x.device)
        return lambda: torch.istft(x.mT, size, hop, window=window)

    return Shape(
        "cudaistft",
        Stream(48000, channels, "CF32LE", caps, bins),
        lambda x, _: inverse(torch.from_numpy(x).transpose(0, 1))().T.numpy(),
        Bound.TRANSFORM,
        {"torch.istft": inverse},
        frame_samples=hop,
    )


def fft(dice: Dice) -> Shape:
    stream = dice.iq() if dice.pick(False, True) else dice.audio()
    size = dice.pick(size_and_hop(dice)[0], dice.pick(*POWERS_OF_TWO, 65536))
    norm, shift = dice.pick("backward", "ortho"), stream.iq and dice.pick(False, True)

    def blocks(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        transform = torch.fft.fft if stream.iq else torch.fft.rfft
        rows = x.unflatten(1, (-1, size))
        if shift:
            return lambda: torch.fft.fftshift(transform(rows, norm=norm), -1)
        return lambda: transform(rows, norm=norm)

    return Shape(
        f"cudafft size={size} norm={norm}" + " shift=true" * shift,
        stream,
        lambda x, _: blocks(torch.from_numpy(x.T))().transpose(0, 1).numpy(),
        Bound.TRANSFORM,
        {"torch.fft": blocks},
        period=size,
    )
