"""cudaresample at its default quality, beside torchaudio on the card and soxr on one core."""

import functools
import importlib
import math

import torch
from harness import Bench, Result, Row, is_installed
from product import Operator, audio_caps
from rows.cpu import BUFFER_SAMPLES, play, rate_of

RIPPLE = 10 ** (0.01 / 20) - 1
EDGE_FRAMES = 100


def tones(frames: int, channels: int, rate: int, device: torch.device) -> torch.Tensor:
    """Another whole frequency in each channel, so that the samples at any rate are known."""
    hertz = torch.linspace(300, 3000, channels, device=device).long()
    turns = torch.arange(frames, device=device)[:, None] * hertz % rate
    return torch.sin(turns.double() * (2 * math.pi / rate)).float()


def error_of(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """As a share of the ripple that the passband may have."""
    return float((actual - expected)[EDGE_FRAMES:-EDGE_FRAMES].abs().max()) / RIPPLE


def on_device(source: int, target: int, channels: int, bench: Bench) -> Result:
    signal = tones(bench.samples // 2 // channels, channels, source, bench.device)
    output = bench.poisoned(-(-len(signal) * target // source), channels)
    resampler = bench.operator(f"cudaresample rate={target}", audio_caps(source, channels))
    seconds = bench.seconds(lambda: resampler.run(signal, output, drain=True))
    error = error_of(output, tones(len(output), channels, target, bench.device))

    peers = {}
    # It needs a filter for each phase, which for an awkward ratio would take gigabytes.
    if is_installed("torchaudio") and math.gcd(source, target) >= 100:
        # About as steep and as deep, and on planar data.
        peer = importlib.import_module("torchaudio.transforms").Resample(
            source, target, "sinc_interp_kaiser", 84, 0.955, 12.26
        )
        peer, planar = peer.to(bench.device), signal.T.contiguous()
        peers["torchaudio"] = bench.seconds(lambda: peer(planar), 3)
    return bench.throughput(signal.numel(), seconds, signal.nbytes + output.nbytes, error, peers)


def on_one_core(source: int, target: int, _bench: Bench) -> Result:
    host = torch.device("cpu")
    signal = tones(BUFFER_SAMPLES // 2, 2, source, host)
    expected = tones(-(-len(signal) * target // source), 2, target, host)
    output = torch.full_like(expected, torch.nan)
    resampler = Operator(f"cudaresample rate={target}", audio_caps(source, 2), host)
    rate = rate_of(lambda: resampler.run(signal, output, drain=True))
    error = error_of(output, expected)

    buffers = signal.numpy()[None]
    stock = f"audioresample quality=10 ! audio/x-raw,rate={target} ! identity"
    peers = {"audioresample quality=10": play(stock, buffers, source)[1]}
    if is_installed("soxr"):
        soxr = importlib.import_module("soxr").ResampleStream(source, target, 2, quality="HQ")
        peers["soxr HQ"] = rate_of(lambda: soxr.resample_chunk(buffers[0]))
    return Result(rate, "Msample/s", error, peers=peers)


ROWS = [
    *(
        Row(f"cudaresample, {a} to {b} Hz, {n} ch", functools.partial(on_device, a, b, n))
        for a, b, n in ((44100, 48000, 2), (48000, 16000, 512), (44100, 48001, 2), (96000, 8000, 2))
    ),
    *(
        Row(f"CPU: cudaresample, {a} to {b} Hz", functools.partial(on_one_core, a, b))
        for a, b in ((44100, 48000), (48000, 16000), (44100, 48001))
    ),
]
