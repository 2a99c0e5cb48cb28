"""Tuning and the channel bank, beside cupyx.scipy.signal."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
import torch
from harness import Bench, Result, Row, filter_error
from numpy.typing import NDArray
from product import iq_caps

RATE = 2_400_000
OFFSET = 312_345


def peer_seconds(
    bench: Bench, name: str, work: Callable[..., object], *tensors: torch.Tensor
) -> dict[str, float]:
    """Times work(cupyx.scipy.signal, *tensors as CuPy arrays) on torch's stream."""
    if not bench.on_cuda:
        return {}
    cupy, signal = map(importlib.import_module, ("cupy", "cupyx.scipy.signal"))
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        arrays = [cupy.from_dlpack(tensor) for tensor in tensors]
        seconds = bench.seconds(lambda: work(signal, *arrays), 3)
    cupy.get_default_memory_pool().free_all_blocks()
    return {f"CuPy {name}": seconds}


def on_device(bench: Bench, taps: NDArray[Any]) -> torch.Tensor:
    return torch.tensor(taps, dtype=torch.float32, device=bench.device)


def convolved(signal: torch.Tensor, taps: NDArray[Any]) -> torch.Tensor:
    """The full convolution along the first axis, in complex128."""
    length = len(signal) + len(taps) - 1
    size = scipy.fft.next_fast_len(length)
    response = torch.fft.fft(torch.tensor(taps, device=signal.device), size)
    spectrum = torch.fft.fft(signal.movedim(0, -1).to(torch.complex128), size)
    return torch.fft.ifft(spectrum * response).movedim(-1, 0)[:length]


def tuner(decimation: int, sample_format: str, bench: Bench) -> Result:
    count = bench.samples
    if sample_format == "CS8":
        stored = bench.noise(count, 2, dtype=torch.int8)
        signal = torch.view_as_complex(stored / 128)
    else:
        stored = signal = bench.noise(count, dtype=torch.complex64)
    output = bench.poisoned(-(-count // decimation), dtype=torch.complex64)
    element = f"cudafirfilter frequency-offset={OFFSET} decimation={decimation}"
    fir = bench.operator(element, iq_caps(RATE, 1, sample_format))
    seconds = bench.seconds(lambda: fir.run(stored, output, drain=True))

    turns = (torch.arange(count, device=bench.device) * OFFSET % RATE).double() / RATE
    oscillator = torch.exp(-2j * np.pi * turns)
    taps = scipy.signal.firwin(20 * decimation + 1, 1 / decimation, window=("kaiser", 5))
    expected = convolved(signal * oscillator, taps)[len(taps) // 2 :: decimation][: len(output)]
    # The peer gets its oscillator and its taps ready made.
    peers = peer_seconds(
        bench,
        "resample_poly",
        lambda cusignal, x, wave, h: cusignal.resample_poly(x * wave, 1, decimation, window=h),
        *(signal, oscillator.to(torch.complex64), on_device(bench, taps)),
    )
    error = filter_error(output, expected, signal)
    return bench.throughput(count, seconds, stored.nbytes + output.nbytes, error, peers)


def critically_sampled(signal: torch.Tensor, phases: torch.Tensor, late: int) -> torch.Tensor:
    """The bank's frames at the samples that lie `late` after each multiple of its channels."""
    channels = phases.shape[1]
    frames = len(signal) // channels
    # Row m + 11 holds the samples from m * channels + late backwards.
    rows = torch.cat((signal.new_zeros(phases.numel() - 1 - late), signal))
    rows = rows[: (frames + 11) * channels].view(-1, channels).flip(1).to(torch.complex128)
    folded = torch.zeros_like(rows[:frames])
    for age in range(12):
        folded += phases[age] * rows[11 - age :][:frames]
    bins: torch.Tensor = torch.fft.ifft(folded.roll(-late, 1), norm="forward")
    return bins


def bank(channels: int, oversample: int, bench: Bench) -> Result:
    frames = bench.samples // oversample // channels
    signal = bench.noise(frames * channels, dtype=torch.complex64)
    output = bench.poisoned(frames * oversample, channels, dtype=torch.complex64)
    element = f"cudachannelizer channels={channels} oversample={oversample}"
    channelizer = bench.operator(element, iq_caps(RATE))
    seconds = bench.seconds(lambda: channelizer.run(signal, output))

    window = ("kaiser", scipy.signal.kaiser_beta(80))
    taps = scipy.signal.firwin(12 * channels, min(oversample, 2) / channels, window=window)
    phases = torch.tensor(taps, device=bench.device).view(12, channels)
    hops = range(0, channels, channels // oversample)
    expected = torch.stack([critically_sampled(signal, phases, late) for late in hops], 1)
    error = filter_error(output, expected.flatten(0, 1), signal)

    # cupyx.scipy.signal has no filter bank; this is the polyphase form in its own terms.
    def polyphase(cusignal: Any, x: Any, h: Any) -> Any:
        branches = cusignal.fftconvolve(x.reshape(-1, channels)[:, ::-1], h, axes=0)
        return importlib.import_module("cupy.fft").ifft(branches, norm="forward")

    peers = peer_seconds(bench, "fftconvolve", polyphase, signal, phases.float())
    peers |= peer_seconds(
        bench,
        "channelize_poly",
        lambda _, x, h: importlib.import_module("cupyx.signal").channelize_poly(x, h, channels),
        *(signal, on_device(bench, taps)),
    )
    # Neither oversamples, so each would have to run once for every hop.
    peers = {name: oversample * once for name, once in peers.items()}
    return bench.throughput(len(signal), seconds, signal.nbytes + output.nbytes, error, peers)


ROWS = [
    *(
        Row(f"tuner, decimation {factor}, {stored}", functools.partial(tuner, factor, stored))
        for factor, stored in (
            *((factor, "CF32LE") for factor in (4, 10, 50)),
            *((factor, "CS8") for factor in (10, 800)),
        )
    ),
    *(
        Row(f"channelizer, {channels} channels", functools.partial(bank, channels, 1))
        for channels in (16, 256, 400, 1000, 1024)
    ),
    Row("channelizer, 1024 channels, oversampled by 2", functools.partial(bank, 1024, 2)),
]
