"""Cascades of second-order sections, beside CuPy's."""

import functools
import json
from dataclasses import dataclass

import numpy as np
import torch
from harness import Bench, Result, Row, filter_error
from numpy.typing import NDArray
from product import audio_caps
from scipy import signal

RATE = 30000
CHECKED_FRAMES = 1 << 18
LEAD_IN_FRAMES = 1 << 20  # more than the slowest filter here remembers


@dataclass
class Filter:
    name: str
    properties: str
    sections: NDArray[np.float64]  # [section][6], or that for each channel
    zero_phase: bool = False
    sixteen_bits: bool = False  # in and out


def butterworth(kind: str, order: int, cutoff: float) -> Filter:
    sections = signal.butter(order, cutoff, kind, fs=RATE, output="sos")
    name = f"{kind} {order} at {cutoff / (RATE / 2):.2g}"
    return Filter(name, f"type={kind} order={order} cutoff={cutoff}", sections)


def spike_band(zero_phase: bool, sixteen_bits: bool) -> Filter:
    sections = signal.butter(3, (300, 6000), "bandpass", fs=RATE, output="sos")
    name = "zero-phase " * zero_phase + "bandpass 3" + ", S16 in and out" * sixteen_bits
    properties = "type=bandpass order=3 cutoff=300 cutoff-high=6000"
    properties += " zero-phase=true" * zero_phase + " output-format=s16le" * sixteen_bits
    return Filter(name, properties, sections, zero_phase, sixteen_bits)


def for_each_channel(channels: int) -> Filter:
    cutoffs = np.linspace(RATE / 30, RATE / 10, channels)
    sections = np.array([signal.butter(8, cutoff, fs=RATE, output="sos") for cutoff in cutoffs])
    properties = f'sos="{json.dumps(sections.tolist())}"'
    return Filter("lowpass 8, different on each channel", properties, sections)


def tuned(design: Filter) -> Filter:
    return Filter(f"{design.name}, tuned", f"{design.properties} tune=true", design.sections)


def equalizer() -> Filter:
    """Octave bands at plus and minus 4 dB."""
    rows = []
    for band in range(10):
        angle, gain = 2 * np.pi * 20 * 2**band / RATE, 10 ** ((-1) ** band * 4 / 40)
        width, middle = np.sin(angle) / (2 * 1.41), -2 * np.cos(angle)
        row = [
            1 + width * gain,
            middle,
            1 - width * gain,
            1 + width / gain,
            middle,
            1 - width / gain,
        ]
        rows.append(np.array(row) / row[3])
    text = "; ".join(" ".join(repr(float(number)) for number in row) for row in rows)
    return Filter("10-band equalizer", f'sos="{text}"', np.array(rows))


def error_of(design: Filter, samples: torch.Tensor, output: torch.Tensor) -> float:
    """Of the end of the first and the last channel, which all earlier work leads up to."""
    assert bool(output.isfinite().all())
    tail = samples[-CHECKED_FRAMES - LEAD_IN_FRAMES :, [0, -1]].cpu().double()
    reference = signal.sosfiltfilt if design.zero_phase else signal.sosfilt
    shared = design.sections.ndim == 2
    sections = [design.sections] * 2 if shared else design.sections[[0, -1]]
    expected = torch.from_numpy(np.stack(list(map(reference, sections, tail.numpy().T)), axis=1))
    actual = output[-CHECKED_FRAMES:, [0, -1]].cpu().double()
    expected = expected[-CHECKED_FRAMES:]
    if design.sixteen_bits:  # what lies beyond the rounding to whole numbers
        actual -= (actual - expected).clamp(-0.5, 0.5)
    return filter_error(actual, expected, tail[-CHECKED_FRAMES:])


def cupy_seconds(bench: Bench, design: Filter, samples: torch.Tensor) -> dict[str, float]:
    """In float32, and with each channel's samples together, as CuPy wants them."""
    import cupy
    from cupyx.scipy import signal as theirs

    name = "sosfiltfilt" if design.zero_phase else "sosfilt"
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        planar = cupy.asarray(samples.T.float().contiguous())
        sections = cupy.asarray(design.sections, cupy.float32)
        seconds = bench.seconds(lambda: getattr(theirs, name)(sections, planar), 3)
    cupy.get_default_memory_pool().free_all_blocks()
    return {f"CuPy {name}": seconds}


def measure(design: Filter, channels: int, with_peer: bool, bench: Bench) -> Result:
    samples = bench.noise(bench.samples // channels, channels)
    output = bench.poisoned(*samples.shape)
    if design.sixteen_bits:
        samples = samples.mul_(1000).short()
        output = torch.full_like(samples, 32767)
    caps = audio_caps(RATE, channels, "S16LE" if design.sixteen_bits else "F32LE")
    operator = bench.operator(f"cudasosfilter {design.properties}", caps)
    seconds = bench.seconds(lambda: operator.run(samples, output, drain=True))
    error = error_of(design, samples, output)
    peers = cupy_seconds(bench, design, samples) if with_peer and bench.on_cuda else {}
    return bench.throughput(samples.numel(), seconds, 2 * samples.nbytes, error, peers)


def rows(design: Filter, *channel_counts: int, with_peer: bool = False) -> list[Row]:
    return [
        Row(
            f"filter: {design.name}, {count} ch",
            functools.partial(measure, design, count, with_peer),
        )
        for count in channel_counts
    ]


ROWS = [
    *rows(butterworth("lowpass", 8, RATE / 20), 1, 2, 64, 384, 16384, with_peer=True),
    *rows(for_each_channel(2), 2),
    *rows(for_each_channel(384), 384),
    *rows(spike_band(zero_phase=True, sixteen_bits=False), 384, with_peer=True),
    *rows(spike_band(zero_phase=False, sixteen_bits=True), 385, with_peer=True),
    *rows(spike_band(zero_phase=True, sixteen_bits=True), 385, with_peer=True),
    *rows(butterworth("lowpass", 8, RATE / 20), 3, 6, 385),
    *rows(butterworth("highpass", 8, 300), 2, 384),
    *rows(butterworth("highpass", 8, 0.5), 2, 384),
    *rows(butterworth("lowpass", 16, RATE / 20), 2, 384),
    *rows(equalizer(), 2, 384),
    *rows(tuned(butterworth("lowpass", 8, RATE / 20)), 385),
    *rows(tuned(butterworth("highpass", 8, 300)), 384),
]
