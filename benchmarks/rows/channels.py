"""Work across channels, and the whole front end of spike sorting, beside torch and cuBLAS."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from product import Operator, audio_caps
from scipy import signal

RATE = 30000
CHECKED_FRAMES = 4096
FORMATS = {torch.float32: "F32LE", torch.int16: "S16LE"}
# What a Neuropixels 1.0 probe's shared converters make each channel early by, in samples.
DELAYS = np.arange(384) // 2 % 12 / 13


def recording(bench: Bench, channels: int, dtype: torch.dtype) -> torch.Tensor:
    values = bench.noise(bench.samples // channels, channels)
    return values if dtype == torch.float32 else values.mul_(300).to(dtype)


def real(values: torch.Tensor, dtype: torch.dtype = torch.double) -> torch.Tensor:
    return values.to(dtype) / 32768 if values.dtype == torch.int16 else values.to(dtype)


def mixer(bench: Bench, weights: torch.Tensor, settings: str, caps: str) -> Operator:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "weights.npy"), weights.cpu().numpy())
        return bench.operator(f"cudachannelmix location={folder}/weights.npy {settings}", caps)


def result_of(
    bench: Bench,
    operator: Operator,
    samples: torch.Tensor,
    output: torch.Tensor,
    formula: Callable[[torch.Tensor], torch.Tensor],
    peer: str,
) -> Result:
    """`formula` is both the reference, in float64, and the peer, in float32."""
    seconds = bench.seconds(lambda: operator.run(samples, output))
    end = real(samples[-CHECKED_FRAMES:])
    error = filter_error(real(output[-CHECKED_FRAMES:]), formula(end), end)
    ready = samples if output.dtype == samples.dtype else real(samples, torch.float32)
    peers = {peer: bench.seconds(lambda: formula(ready), 3)}
    return bench.throughput(samples.numel(), seconds, samples.nbytes + output.nbytes, error, peers)


def select(dtype: torch.dtype, bench: Bench) -> Result:
    samples = recording(bench, 385, dtype)
    operator = bench.operator("cudachannelmix select=0-383", audio_caps(RATE, 385, FORMATS[dtype]))
    output = samples.new_zeros(len(samples), 384)
    return result_of(bench, operator, samples, output, lambda x: x[:, :384].clone(), "torch")


def matrix(inputs: int, outputs: int, dtype: torch.dtype, bench: Bench) -> Result:
    samples = recording(bench, inputs, dtype)
    weights = bench.noise(outputs, inputs)
    operator = mixer(bench, weights, "", audio_caps(RATE, inputs, FORMATS[dtype]))
    output = bench.poisoned(len(samples), outputs)
    return result_of(bench, operator, samples, output, lambda x: x @ weights.T.to(x), "cuBLAS")


def less_median(values: torch.Tensor) -> torch.Tensor:
    count = values.shape[1]
    middle = values.sort().values[:, (count - 1) // 2 : count // 2 + 1]
    return values - middle.mean(1, keepdim=True)


def median(dtype: torch.dtype, bench: Bench) -> Result:
    samples = recording(bench, 384, dtype)
    operator = bench.operator("cudareference", audio_caps(RATE, 384, FORMATS[dtype]))
    output = bench.poisoned(*samples.shape)
    result = result_of(bench, operator, samples, output, less_median, "torch.sort")
    # Quicker, but it takes the lower of the two middle values.
    ready = real(samples, torch.float32)
    seconds = bench.seconds(lambda: ready - ready.median(1, keepdim=True).values, 3)
    result.peers["torch.median"] = 1e-9 * samples.numel() / seconds
    return result


def front_end(bench: Bench) -> Result:
    """The spike band of examples/spike-front-end. Each stage is checked from the one before."""
    samples = recording(bench, 385, torch.int16)
    whitening = torch.eye(384, device=bench.device) + bench.noise(384, 384) / 100
    sync, floats = "bypass-channels=384", audio_caps(RATE, 385)
    band = "type=bandpass order=3 cutoff=300 cutoff-high=6000 zero-phase=true"
    stages = [
        bench.operator(f"cudasosfilter {band} {sync}", audio_caps(RATE, 385, "S16LE")),
        bench.operator(f"cudafirfilter delays={','.join(map(str, DELAYS))},0 {sync}", floats),
        bench.operator(f"cudareference {sync}", floats),
        mixer(bench, whitening, f"{sync} output-format=s16le", floats),
    ]
    steps = [
        samples,
        *(bench.poisoned(*samples.shape) for _ in range(3)),
        torch.zeros_like(samples),
    ]

    def work() -> None:
        for stage, source, target in zip(stages, steps, steps[1:], strict=False):
            stage.run(source, target, drain=True)

    seconds = bench.seconds(work, 5)
    raw, filtered, delayed, referenced, white = (
        real(x[-CHECKED_FRAMES:, :384]).cpu() for x in steps
    )
    sections = signal.butter(3, (300, 6000), "bandpass", fs=RATE, output="sos")
    passed = torch.from_numpy(signal.sosfiltfilt(sections, raw.numpy(), axis=0).copy())
    turns = np.outer(np.fft.rfftfreq(len(raw)), DELAYS)
    spectra = torch.fft.rfft(filtered, dim=0) * torch.from_numpy(np.exp(-2j * np.pi * turns))
    shifted = torch.fft.irfft(spectra, len(raw), dim=0)
    inner = slice(len(raw) // 2, -len(raw) // 4)
    errors = (
        filter_error(filtered[inner], passed[inner], raw[inner]),
        float((delayed - shifted)[inner].norm() / shifted[inner].norm()) / 1e-4,
        filter_error(referenced, less_median(delayed), delayed),
        float((white - referenced @ whitening.T.cpu().double()).abs().max()) * 32768 / 0.51,
        2.0 * (not torch.equal(steps[-1][:, 384], samples[:, 384])),
    )
    return bench.throughput(samples.numel(), seconds, 2 * samples.nbytes, float(np.max(errors)))


ROWS = [
    *(
        Row(f"Channels: select 384 of 385, {name}", functools.partial(select, dtype))
        for dtype, name in FORMATS.items()
    ),
    *(
        Row(f"Channels: matrix, {a} to {b}, {FORMATS[kind]}", functools.partial(matrix, a, b, kind))
        for a, b, kind in (
            (2, 1, torch.int16),
            (64, 8, torch.float32),
            (64, 8, torch.int16),
            (384, 384, torch.float32),
            (385, 385, torch.float32),
        )
    ),
    *(
        Row(f"Channels: median of 384, {name}", functools.partial(median, dtype))
        for dtype, name in FORMATS.items()
    ),
    Row("Channels: spike sorting's front end, 385 ch S16", front_end),
]
