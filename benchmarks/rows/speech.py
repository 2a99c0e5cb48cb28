"""The Kaldi preset of the mel spectrogram, beside torchaudio."""

import functools

import torch
import torchaudio
from harness import Bench, Result, Row, transform_error
from product import audio_caps

RATE, LENGTH, HOP, SIZE = 16000, 400, 160, 512
PEER_REPEATS = 3


def kaldi_bank(bands: int) -> torch.Tensor:
    """[bin][band]"""
    mels = torch.log1p(torch.arange(SIZE // 2 + 1, dtype=torch.double) * RATE / SIZE / 700)
    lowest = torch.log1p(torch.tensor(20 / 700, dtype=torch.double))
    places = (mels - lowest) / (mels[-1] - lowest) * (bands + 1)
    return (1 - (places[:, None] - torch.arange(1, bands + 1)).abs()).clamp(min=0)


def kaldi_bands(signal: torch.Tensor, bands: int) -> torch.Tensor:
    """In 64 bits, and before the logarithm."""
    frames = (32768 * signal.double()).unfold(0, LENGTH, HOP)
    frames = frames - frames.mean(1, keepdim=True)
    frames -= 0.97 * torch.cat((frames[:, :1], frames[:, :-1]), 1)
    frames *= torch.hann_window(LENGTH, False, dtype=torch.double, device=signal.device) ** 0.85
    powers: torch.Tensor = torch.fft.rfft(frames, SIZE).abs().square_()
    return powers @ kaldi_bank(bands).to(signal.device)


def kaldi_fbank(sample_format: str, bench: Bench) -> Result:
    integers = sample_format == "S16LE"
    stored = bench.noise(bench.samples, dtype=torch.int16 if integers else torch.float32)
    signal = stored / 32768 if integers else stored
    expected = kaldi_bands(signal, 80)
    actual = bench.poisoned(*expected.shape)
    operator = bench.operator("cudamelspectrogram preset=kaldi", audio_caps(RATE, 1, sample_format))
    seconds = bench.seconds(lambda: operator.run(stored, actual, drain=True))
    error = transform_error(actual.double().exp(), expected)

    scaled = 32768 * signal[None]
    fbank = functools.partial(torchaudio.compliance.kaldi.fbank, scaled, num_mel_bins=80)
    peers = {"torchaudio": bench.seconds(fbank, PEER_REPEATS)}
    return bench.throughput(len(stored), seconds, stored.nbytes + actual.nbytes, error, peers)


ROWS = [
    Row(f"Kaldi fbank, 1 ch {name}, 80 bands", functools.partial(kaldi_fbank, f"{name}LE"))
    for name in ("F32", "S16")
]
