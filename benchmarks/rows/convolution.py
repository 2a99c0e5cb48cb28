"""Long FIR filters, beside overlap-save in torch on planar data."""

import functools
import os
import subprocess
import tempfile
import timeit
import wave

import numpy as np
import scipy.fft
import scipy.signal
import torch
from harness import Bench, Result, Row, filter_error
from numpy.typing import NDArray
from product import BUILD, Memory, audio_caps, run_pipeline
from shapes.filters import overlap_save

RATE = 48000
ENDS = [0, -1]  # the channels that are checked


def random_taps(count: int, columns: int, device: torch.device) -> NDArray[np.float32]:
    return torch.randn(count, columns, device=device).div_(count**0.5).cpu().numpy()


def convolved(signal: torch.Tensor, taps: NDArray[np.float32]) -> torch.Tensor:
    """The full convolution of each column with its own, in float64."""
    length = len(signal) + len(taps) - 1
    size = scipy.fft.next_fast_len(length, real=True)
    response = torch.fft.rfft(torch.tensor(taps.T, device=signal.device).double(), size)
    return torch.fft.irfft(torch.fft.rfft(signal.T.double(), size) * response, size).T[:length]


def on_device(tap_count: int, channels: int, columns: int, bench: Bench) -> Result:
    signal = bench.noise(bench.samples // channels, channels)
    output = bench.poisoned(len(signal) + tap_count - 1, channels)
    taps = random_taps(tap_count, columns, bench.device)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, taps.squeeze())
        fir = bench.operator(f"cudafirfilter location={file.name}", audio_caps(RATE, channels))
    seconds = bench.seconds(lambda: fir.run(signal, output, drain=True))
    expected = convolved(signal[:, ENDS], taps[:, ENDS])
    error = filter_error(output[:, ENDS], expected, signal[:, ENDS])

    peer = overlap_save(taps, signal.T.contiguous())
    assert filter_error(peer()[ENDS].T, expected, signal[:, ENDS]) < 1
    peers = {"torch overlap-save": bench.seconds(peer, 3)}
    return bench.throughput(signal.numel(), seconds, signal.nbytes + output.nbytes, error, peers)


def live(bench: Bench) -> Result:
    """From pageable input to readable output, for half as long again as the filter lasts."""
    channels, tap_count, frames = (2048, 1 << 18, 128) if bench.on_cuda else (16, 1 << 14, 128)
    taps = random_taps(tap_count, channels, bench.device)
    buffers = np.random.default_rng().standard_normal((16, frames, channels), np.float32)
    count = 3 * tap_count // frames // 2
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, taps)
        element = f"cudafirfilter backend={bench.backend} location={file.name}"
        # Without the tail, so that the buffer that is checked is one of those that were timed.
        element += f" ! identity eos-after={count + 1}"
        run = run_pipeline(element, audio_caps(RATE, channels), buffers, count, Memory.PAGEABLE)
    assert run.output_bytes == count * buffers[0].nbytes
    actual = torch.from_numpy(run.last_output.view(np.float32).reshape(-1, channels)[:, ENDS])
    signal = torch.from_numpy(buffers.reshape(-1, channels)[:, ENDS]).repeat(count // 16, 1)
    expected = convolved(signal, taps[:, ENDS])[: len(signal)][-frames:]
    error = filter_error(actual, expected, signal[-frames:])
    round_trips = 1e3 * np.diff(run.pushed_at[:-1])
    peers = {"a buffer's length": 1e3 * frames / RATE}
    return Result(float(np.percentile(round_trips, 99)), "ms", error, peers=peers)


def from_wav(bench: Bench) -> Result:
    """A whole gst-launch-1.0 command on one core, with its start and the writing of its result."""
    samples = np.random.default_rng().integers(-9000, 9000, (bench.samples // 8, 2), np.int16)
    taps = random_taps(65536, 1, bench.device)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        np.save(f"{folder}/taps.npy", taps.squeeze())
        with wave.open(f"{folder}/in.wav", "wb") as file:
            file.setparams((2, 2, RATE, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
        command = (
            f"taskset -c {max(os.sched_getaffinity(0))} timeout 300 gst-launch-1.0 -q "
            "filesrc location=in.wav ! wavparse ! cudafirfilter backend=cpu location=taps.npy "
            "! filesink location=out.f32"
        )
        environment = os.environ | {"GST_PLUGIN_PATH": str(BUILD.resolve() / "plugins")}
        launch = functools.partial(
            subprocess.run, command.split(), cwd=folder, env=environment, check=True
        )
        seconds = min(timeit.repeat(launch, number=1, repeat=3))
        actual = torch.from_numpy(np.fromfile(f"{folder}/out.f32", np.float32).reshape(-1, 2))
    signal = torch.from_numpy(samples).to(bench.device) / 32768
    error = filter_error(actual.to(bench.device), convolved(signal, taps), signal)

    plane = signal[: 1 << 21, 0].cpu().numpy().copy()
    theirs = timeit.repeat(lambda: scipy.signal.oaconvolve(plane, taps[:, 0]), number=1, repeat=3)
    peers = {"SciPy oaconvolve, in memory": 1e-6 * len(plane) / min(theirs)}
    return Result(1e-6 * samples.size / seconds, "Msample/s", error, peers=peers)


SHAPES = ((255, 2), (255, 64), (4096, 2), (4096, 64), (131072, 2), (1 << 20, 2))
ROWS = [
    *(
        Row(
            f"convolution, {taps} taps, {channels} ch" + ", each its own" * (columns > 1),
            functools.partial(on_device, taps, channels, columns),
        )
        for taps, channels in SHAPES
        for columns in (1, channels)
    ),
    Row("live: 2048 x 262144 own taps, 128 frames, 99th percentile", live),
    Row("CPU: 65536 taps, from a WAV file", from_wav),
]
