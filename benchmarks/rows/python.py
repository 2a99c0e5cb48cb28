"""The Python package on channel-major arrays, beside its own operators and the other libraries."""

import functools
import importlib
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.signal
import torch
import torchaudio
from harness import Bench, Result, Row, filter_error, is_installed, transform_error
from product import BUILD, audio_caps, spectrum_caps

sys.path.insert(0, str(BUILD / "python"))

RATE = 16000
PEER_REPEATS = 3
SOS = scipy.signal.butter(8, 0.1, output="sos")
SHORT_TAPS = scipy.signal.firwin(127, 0.2)
LONG_TAPS = np.random.default_rng(0).normal(0, 1 / 64, 4096)
POLYPHASE_TAPS = scipy.signal.firwin(3201, 1 / 160, window=("kaiser", 5))
LOWPASS = f"cudasosfilter type=lowpass order=8 cutoff={RATE / 20}"

Call = Callable[[Any, Any], Any]  # takes a module with SciPy's functions, and an array


def package() -> Any:
    return importlib.import_module("cudadsp")


def like(x: Any, values: Any) -> Any:
    """Coefficients for that array's library. CuPy gets them in float32 on the card."""
    is_cupy = type(x).__module__.startswith("cupy")
    return _on_card(values.tobytes()).reshape(values.shape) if is_cupy else values


@functools.cache
def _on_card(values: bytes) -> Any:
    return importlib.import_module("cupy").asarray(np.frombuffer(values), np.float32)


@dataclass
class Job:
    """A call that SciPy and CuPy have too, and the element that does the same."""

    name: str
    call: Call
    element: str
    taps: Any = None
    others: dict[str, Callable[[torch.Tensor], object]] = field(default_factory=dict)


def torchaudio_resample(x: torch.Tensor) -> object:
    return _resampler(x.device)(x)


@functools.cache
def _resampler(device: torch.device) -> Any:
    return torchaudio.transforms.Resample(44100, 48000).to(device)


def torchaudio_convolve(x: torch.Tensor) -> object:
    return torchaudio.functional.fftconvolve(x, x.new_ones(1, len(LONG_TAPS)))


def resample_poly(module: Any, x: Any) -> Any:
    """CuPy is spared the design."""
    window = like(x, POLYPHASE_TAPS)
    return module.resample_poly(x, 160, 147, -1, *([] if window is POLYPHASE_TAPS else [window]))


JOBS = [
    Job("sosfilt", lambda m, x: m.sosfilt(like(x, SOS), x), LOWPASS),
    Job("sosfiltfilt", lambda m, x: m.sosfiltfilt(like(x, SOS), x), f"{LOWPASS} zero-phase=true"),
    Job(
        "upfirdn 127 taps, down 4",
        lambda m, x: m.upfirdn(like(x, SHORT_TAPS), x, 1, 4),
        "cudafirfilter decimation=4",
        SHORT_TAPS,
    ),
    Job(
        "resample_poly 160/147",
        resample_poly,
        "cudafirfilter interpolation=160 decimation=147",
        others={"torchaudio": torchaudio_resample},
    ),
    Job(
        "oaconvolve 4096 taps",
        lambda m, x: m.oaconvolve(x, like(x, LONG_TAPS)[None], axes=-1),
        "cudafirfilter",
        LONG_TAPS,
        {"torchaudio": torchaudio_convolve},
    ),
    Job(
        "welch 1024",
        lambda m, x: m.welch(x, nperseg=1024)[1],
        "cudastft fft-size=1024 hop=512 center=false detrend=constant output=psd average=0",
    ),
]


def operator_seconds(
    bench: Bench, element: str, caps: str, x: torch.Tensor, y: torch.Tensor, time_axis: int = -1
) -> dict[str, float]:
    """On time-major frames, as the element has them."""
    operator, frames = bench.operator(element, caps), x.movedim(time_axis, 0).contiguous()
    output = y.new_empty(y.numel())
    return {"operator": bench.seconds(lambda: operator.run(frames, output, drain=True))}


def cupy_seconds(bench: Bench, call: Call, x: torch.Tensor) -> dict[str, float]:
    if not bench.on_cuda:
        return {}
    cupy, signal = map(importlib.import_module, ("cupy", "cupyx.scipy.signal"))
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        array = cupy.from_dlpack(x)
        seconds = bench.seconds(lambda: call(signal, array), PEER_REPEATS)
    cupy.get_default_memory_pool().free_all_blocks()
    return {"CuPy": seconds}


def error_of(call: Call, x: Any, y: Any) -> float:
    """Of the last channel, which is the furthest into the arrays."""
    last = torch.as_tensor(x[-1:]).cpu().double()
    expected = torch.from_numpy(call(scipy.signal, last.numpy()).copy())
    actual = torch.as_tensor(y[-1:]).cpu()
    is_spectrum = expected.numel() < last.numel() / 8
    return (
        transform_error(actual, expected) if is_spectrum else filter_error(actual, expected, last)
    )


def as_scipy(job: Job, channels: int, bench: Bench) -> Result:
    x = bench.noise(channels, bench.samples // channels)
    seconds = bench.seconds(lambda: job.call(package(), x))
    y = job.call(package(), x)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        element, rate = job.element, 14700 if "147" in job.element else RATE
        if job.taps is not None:
            np.save(file.name, job.taps)
            element += f" location={file.name}"
        peers = operator_seconds(bench, element, audio_caps(rate, channels), x, y)
    peers |= cupy_seconds(bench, job.call, x)
    for name, other in job.others.items():
        peers[name] = bench.seconds(functools.partial(other, x), PEER_REPEATS)
    error = error_of(job.call, x, y)
    return bench.throughput(x.numel(), seconds, x.nbytes + y.nbytes, error, peers)


def resample(channels: int, bench: Bench) -> Result:
    """Checked against itself in float64, since the element's own row checks its filter."""
    x = bench.noise(channels, bench.samples // channels)
    seconds = bench.seconds(lambda: package().resample(x, 44100, 48000))
    y = package().resample(x, 44100, 48000)
    peers = operator_seconds(bench, "cudaresample rate=48000", audio_caps(44100, channels), x, y)
    peers["torchaudio"] = bench.seconds(lambda: torchaudio_resample(x), PEER_REPEATS)
    error = filter_error(y[-1], package().resample(x[-1].double(), 44100, 48000), x[-1])
    return bench.throughput(x.numel(), seconds, x.nbytes + y.nbytes, error, peers)


def stft(size: int, hop: int, channels: int, bench: Bench) -> Result:
    x = bench.noise(channels, bench.samples // channels)
    window = torch.hann_window(size, device=bench.device)

    def by(module: Any, x: torch.Tensor, window: torch.Tensor, center: bool = True) -> Any:
        return module.stft(x, size, hop, window=window, center=center, return_complex=True)

    seconds = bench.seconds(lambda: by(package(), x, window))
    y = by(package(), x, window)
    element = f"cudastft fft-size={size} hop={hop}"
    peers = operator_seconds(bench, element, audio_caps(RATE, channels), x, y)
    # torch is spared the copy that centring costs it.
    peers["torch"] = bench.seconds(lambda: by(torch, x, window, False), PEER_REPEATS)
    error = transform_error(y[-1], by(torch, x[-1].double(), window.double()))
    return bench.throughput(x.numel(), seconds, x.nbytes + y.nbytes, error, peers)


def istft(size: int, hop: int, channels: int, bench: Bench) -> Result:
    window = torch.hann_window(size, device=bench.device)
    signal = bench.noise(channels, bench.samples // channels)
    x = torch.stft(signal, size, hop, window=window, return_complex=True)
    seconds = bench.seconds(lambda: package().istft(x, size, hop, window=window))
    y = package().istft(x, size, hop, window=window)
    caps = spectrum_caps(RATE, size, hop, size // 2 + 1, channels)
    peers = operator_seconds(bench, "cudaistft", caps, x, y)
    peers["torch"] = bench.seconds(lambda: torch.istft(x, size, hop, window=window), PEER_REPEATS)
    expected = torch.istft(x[-1].cdouble(), size, hop, window=window.double())
    error = transform_error(y[-1], expected)
    return bench.throughput(y.numel(), seconds, x.nbytes + y.nbytes, error, peers)


def fbank(unequal: bool, bench: Bench) -> Result:
    """Unequal clips have from a tenth of the width to all of it, and only that counts."""
    x = bench.noise(1000, bench.samples // 1000 // 160 * 160) / 10
    width = x.shape[1]
    lengths = np.random.default_rng(0).integers(width // 10 if unequal else width, width + 1, 1000)

    def features() -> Any:
        return package().melspectrogram(x, RATE, "kaldi", lengths if unequal else None)

    seconds, y, samples = bench.seconds(features), features(), int(lengths.sum())
    flat = x.view(1, -1)[:, :samples]
    room = y.new_empty(samples // 160, 80)
    peers = operator_seconds(bench, "cudamelspectrogram preset=kaldi", audio_caps(RATE), flat, room)
    # It takes one signal at a time, and is given the clips as one.
    theirs = functools.partial(torchaudio.compliance.kaldi.fbank, flat, num_mel_bins=80)
    peers["torchaudio"] = bench.seconds(theirs, PEER_REPEATS)
    alone = package().melspectrogram(x[-1, : lengths[-1]].cpu().double(), RATE, "kaldi")
    error = transform_error(y[-1, : len(alone)].cpu().double().exp(), alone.exp())
    return bench.throughput(samples, seconds, 4 * samples + y.nbytes, error, peers)


def small(name: str, bench: Bench) -> Result:
    """The time of a call in a loop, until the last call's work is complete."""
    x, window = bench.noise(2, 4096), torch.hann_window(400, device=bench.device)
    cudadsp, count = package(), 1000
    call = {
        "sosfilt": lambda x: cudadsp.sosfilt(SOS, x),
        "upfirdn": lambda x: cudadsp.upfirdn(SHORT_TAPS, x),
        "resample": lambda x: cudadsp.resample(x, 48000, 16000),
        "stft": lambda x: cudadsp.stft(x, 400, 160, window=window),
        "melspectrogram": lambda x: cudadsp.melspectrogram(x, RATE),
    }[name]

    def loop() -> None:
        for _ in range(count):
            call(x)
        if bench.on_cuda:
            torch.cuda.synchronize()

    seconds = statistics.median(timeit.repeat(loop, number=1, repeat=5)) / count
    actual, expected = call(x).cpu(), call(x.cpu().double())
    if name in ("stft", "melspectrogram"):
        return Result(1e6 * seconds, "us", transform_error(actual, expected))
    return Result(1e6 * seconds, "us", filter_error(actual, expected, x))


def through_the_card(job: Job, bench: Bench) -> Result:
    """SciPy is timed on a part of the channels."""
    x = bench.noise(64, bench.samples // 128).cpu().numpy()
    y = job.call(package(), x)
    seconds = statistics.median(timeit.repeat(lambda: job.call(package(), x), number=1, repeat=3))
    job.call(scipy.signal, x[:1])
    start = time.perf_counter()
    job.call(scipy.signal, x[:4])
    peers = {"SciPy": 1e-9 * x[:4].size / (time.perf_counter() - start)}
    return Result(1e-9 * x.size / seconds, "Gsample/s", error_of(job.call, x, y), None, peers)


def row(name: str, measure: Callable[..., Result], *arguments: object) -> Row:
    return Row(f"Python {name}", functools.partial(measure, *arguments))


CHANNELS = (64, 1024)
SMALL_CALLS = ("sosfilt", "upfirdn", "resample", "stft", "melspectrogram")

ROWS = [
    *(row(f"{job.name}, {n} ch", as_scipy, job, n) for job in JOBS for n in CHANNELS),
    *(row(f"resample 44.1 to 48 kHz, {n} ch", resample, n) for n in CHANNELS),
    *(
        row(f"{measure.__name__} {size}/{hop}, {n} ch", measure, size, hop, n)
        for measure in (stft, istft)
        for size, hop, n in ((1024, 256, 2), (1024, 256, 64), (400, 160, 1024))
    ),
    row("fbank, 1000 clips", fbank, False),
    row("fbank, 1000 clips of unequal length", fbank, True),
    *(row(f"{name}, 2 x 4096", small, name) for name in SMALL_CALLS),
    *(row(f"{job.name}, NumPy there and back", through_the_card, job) for job in JOBS),
]
if not is_installed("cudadsp"):
    print("The rows of the Python package are left out, because it is neither built nor installed")
    ROWS = []
