"""Each mode of the demodulator, on signals whose audio is known."""

import functools
import math

import torch
from harness import Bench, Result, Row
from product import iq_caps

DEVIATION = 2500
PITCH = 1000
BROADCAST_RATE = 240_000
NARROW_RATE = 25_000
TOLERANCE = 0.01  # of the tone: the filters' ripple, and the sampling of a frequency


def modulated(mode: str, time: torch.Tensor) -> torch.Tensor:
    """It carries a tone of amplitude 0.5, which in stereo is on the left."""

    def phase(level: float, pitch: float, lag: float = 0) -> torch.Tensor:
        return level / pitch * torch.sin(2 * math.pi * pitch * time - lag)

    if mode == "fm-stereo":
        subcarrier = sum(phase(0.125, 38000 + side, math.pi / 2) for side in (PITCH, -PITCH))
        return torch.exp(
            75000j * (phase(0.25, PITCH) + phase(0.1, 19000, math.pi / 2) + subcarrier)
        )
    if mode == "fm":
        return torch.exp(1j * DEVIATION * phase(0.5, PITCH))
    if mode == "am":
        return (0.5 + PITCH * phase(0.5, PITCH)).to(torch.complex128)
    return 0.5 * torch.exp(2j * math.pi * PITCH * time)


def measure(mode: str, more: str, channels: int, bench: Bench) -> Result:
    rate, parts = (BROADCAST_RATE, 2) if mode == "fm-stereo" else (NARROW_RATE, 1)
    time = torch.arange(bench.samples // channels, dtype=torch.double, device=bench.device) / rate
    signal = modulated(mode, time).to(torch.complex64)[:, None].repeat(1, channels)
    audio = bench.poisoned(len(signal), channels * parts)
    deviation = f"deviation={DEVIATION}" * (mode == "fm")
    operator = bench.operator(f"cudademod mode={mode} {deviation} {more}", iq_caps(rate, channels))
    seconds = bench.seconds(lambda: operator.run(signal, audio, drain=True))
    levels = audio[-rate // 10 - 1000 : -1000, ::parts].double().std(0) * math.sqrt(2)
    error = float((levels / 0.5 - 1).abs().max()) / TOLERANCE
    return bench.throughput(signal.numel(), seconds, signal.nbytes + audio.nbytes, error)


ROWS = [
    Row(
        f"cudademod {mode}{more}, {channels} ch",
        functools.partial(measure, mode, more, channels),
    )
    for mode, more, channels in (
        ("fm", "", 1),
        ("fm", "", 400),
        ("am", "", 400),
        ("usb", "", 1),
        ("usb", "", 400),
        ("fm-stereo", "", 32),
        ("fm", " squelch=-40", 1),
        ("fm", " squelch=-40", 400),
        ("fm", " squelch=-40 agc=true", 400),
    )
]
