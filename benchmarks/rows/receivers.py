"""Thousands of FM receivers with squelch, live from one wide band of pinned CS16."""

import ctypes
import functools
from dataclasses import dataclass

import numpy as np
import scipy.fft
from harness import Bench, Result, Row
from numpy.typing import NDArray
from product import call, iq_caps

SPACING = 100_000  # Hz of the band for each receiver
AUDIO_RATE = 25_000
DEVIATION = 2500
TOLERANCE = 0.01  # of the tone
# The band repeats after a loop, so all its frequencies are multiples of RESOLUTION.
RESOLUTION = 10
LOOP_FRAMES = AUDIO_RATE // RESOLUTION
BUFFERS_IN_A_LOOP = 50
WARM_UP_LOOPS = 4
# A keyed station sends for 60 ms of the loop, with slopes of 5 ms. The squelch fades within 15.
KEYED_FRAMES, SLOPE_FRAMES, FADE_FRAMES = 1500, 125, 375


class ClockedRun(ctypes.Structure):
    _fields_ = (
        ("description", ctypes.c_char_p),
        ("caps", ctypes.c_char_p),
        ("input", ctypes.c_void_p),
        ("input_bytes", ctypes.c_int64),
        ("buffer_bytes", ctypes.c_int64),
        ("warm_up_buffers", ctypes.c_int64),
        ("buffers", ctypes.c_int64),
        ("period", ctypes.c_double),
        ("pace", ctypes.c_double),
        ("output_bytes_per_second", ctypes.c_double),
        ("ending", ctypes.c_void_p),
        ("ending_bytes", ctypes.c_int64),
        ("output_bytes", ctypes.c_int64),
        ("messages", ctypes.c_int64),
        ("seconds", ctypes.c_double),
        ("longest_delay", ctypes.c_double),
    )


@dataclass
class Band:
    samples: NDArray[np.int16]
    frequencies: NDArray[np.int64]
    squelch: float
    steady: int  # the count of such stations
    keyed: int
    audio: NDArray[np.float64]  # [frame][channel] over a loop; NaN where the squelch fades


@functools.cache
def make_band(count: int) -> Band:
    """Half of the stations always send a tone of their own, and a tenth come and go."""
    random = np.random.default_rng(0)
    channels, frames = np.arange(count), np.arange(LOOP_FRAMES)[:, None]
    is_steady, is_keyed = channels % 2 == 0, channels % 10 == 1
    pitches = RESOLUTION * random.integers(30, 80, count)
    turns = pitches * frames / AUDIO_RATE + random.random(count)
    phases = 0.5 * DEVIATION / pitches * np.sin(2 * np.pi * turns)
    since_keyed = (frames - random.integers(LOOP_FRAMES, size=count)) % LOOP_FRAMES
    inside = np.minimum(since_keyed, KEYED_FRAMES - since_keyed)
    inside = np.where(is_keyed, inside, np.where(is_steady, LOOP_FRAMES, -LOOP_FRAMES))
    envelopes = np.sin(np.pi / 2 * np.clip(inside / SLOPE_FRAMES, 0, 1)) ** 2

    amplitude = 0.15 / np.sqrt(count)
    stations = amplitude * envelopes * np.exp(1j * (phases + 2 * np.pi * random.random(count)))
    room = SPACING // RESOLUTION
    centers = (channels - count // 2) * room + random.integers(room // 4, room * 3 // 4, count)
    offsets = np.fft.ifftshift(frames - LOOP_FRAMES // 2)
    spectrum = np.zeros(count * room, np.complex64)
    spectrum[centers + offsets] = scipy.fft.fft(stations, axis=0, norm="forward")
    band = scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True).view(np.float32)

    tones = (phases - np.roll(phases, 1, axis=0)) * AUDIO_RATE / (2 * np.pi * DEVIATION)
    return Band(
        samples=np.rint(band * 32768).astype(np.int16),
        frequencies=centers * RESOLUTION,
        squelch=20 * np.log10(amplitude) - 10,
        steady=int(is_steady.sum()),
        keyed=int(is_keyed.sum()),
        audio=np.where(inside > FADE_FRAMES, tones, np.where(inside < 0, 0, np.nan)),
    )


def listen(bench: Bench, loops: int, pace: float) -> tuple[ClockedRun, float]:
    """Returns the run, and the error of its last loop over all channels."""
    count = 10_000 if bench.on_cuda else 20
    band = make_band(count)
    elements = (
        f"cudatuner backend={bench.backend} frequencies={','.join(map(str, band.frequencies))} "
        f"! cudademod backend={bench.backend} deviation={DEVIATION} squelch={band.squelch}"
    )
    audio = np.full((LOOP_FRAMES, count), np.nan, np.float32)
    run = ClockedRun(
        description=elements.encode(),
        caps=iq_caps(count * SPACING, 1, "CS16LE").encode(),
        input=band.samples.ctypes.data,
        input_bytes=band.samples.nbytes,
        buffer_bytes=band.samples.nbytes // BUFFERS_IN_A_LOOP,
        warm_up_buffers=WARM_UP_LOOPS * BUFFERS_IN_A_LOOP,
        buffers=loops * BUFFERS_IN_A_LOOP,
        period=1 / (RESOLUTION * BUFFERS_IN_A_LOOP),
        pace=pace,
        output_bytes_per_second=audio.nbytes * RESOLUTION,
        ending=audio.ctypes.data,
        ending_bytes=audio.nbytes,
    )
    call("benchClocked", ctypes.byref(run))

    # A keyed station comes and goes once in a loop, but the run's two ends cut into that.
    changes = (run.messages - band.steady) / band.keyed
    assert abs(changes - 2 * (WARM_UP_LOOPS + loops)) <= 2, run.messages
    expected = np.roll(band.audio, -(run.output_bytes // audio[0].nbytes), axis=0)
    error = np.abs(audio - expected)[~np.isnan(expected)].max()
    return run, float(error) / (0.5 * TOLERANCE)


def speed(bench: Bench) -> Result:
    run, error = listen(bench, 2 * RESOLUTION, pace=0)
    return Result(run.buffers * run.period / run.seconds, "x live", error)


def delay(bench: Bench) -> Result:
    run, error = listen(bench, bench.live_seconds * RESOLUTION, pace=1)
    return Result(1e3 * run.longest_delay, "ms", error)


NAME = "10000 FM receivers with squelch, CS16 at 1 GS/s"
ROWS = [Row(NAME, speed), Row(f"{NAME}, delay", delay)]
