"""The STFT beside torch.stft, and the mel spectrogram beside torchaudio."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import torch
import torchaudio
from harness import Bench, Result, Row, is_installed, transform_error
from product import audio_caps, iq_caps

RATE = 16000
PEER_REPEATS = 3
PEER_TOLERANCE = 1000  # times our bound: a peer may be less exact, but must do the same job
INTEGER_TYPES = {"S16LE": torch.int16, "CS16LE": torch.int16, "CS8": torch.int8}


@functools.cache
def compiled(arguments: str, expression: str) -> Callable[..., torch.Tensor]:
    """One kernel for the card, which is ready far sooner than one from torch.compile."""
    parameters = ", ".join(f"T {name}" for name in arguments.split())
    code = f"template <typename T> T peer({parameters}) {{ return {expression}; }}"
    kernel: Callable[..., torch.Tensor] = torch.cuda.jiterator._create_jit_fn(code)
    return kernel


def require_same(peer: str, theirs: torch.Tensor, expected: torch.Tensor) -> None:
    assert transform_error(theirs, expected) <= PEER_TOLERANCE, f"{peer} does another job"


def decibels(bins: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    if not bins.is_cuda:
        return (bins.abs().square() * scale).clamp(min=1e-20).log10() * 10
    kernel = compiled("x y scale", "10 * log10f(fmaxf((x * x + y * y) * scale, 1e-20f))")
    return kernel(bins.real, bins.imag, scale)


def mean_powers(parts: torch.Tensor) -> torch.Tensor:
    """Of [channel][group][frame][bin][part], which it reads once."""
    norms: torch.Tensor = torch.linalg.vector_norm(parts, dim=2)
    return norms.square().sum(-1) / parts.shape[2]


@dataclass
class Job:
    size: int
    hop: int
    channels: int = 1
    sample_format: str = "F32LE"

    @property
    def iq(self) -> bool:
        return self.sample_format.startswith("C")

    def __str__(self) -> str:
        return f"{self.size}/{self.hop}, {self.channels} ch {self.sample_format.removesuffix('LE')}"

    def noise(self, bench: Bench) -> torch.Tensor:
        """As it is stored: [time][channel][part], where the parts of S24 are its bytes."""
        if self.sample_format == "S24LE":
            return bench.noise(bench.samples // self.channels, self.channels, 3, dtype=torch.int8)
        shape = bench.samples // self.channels, self.channels, 2 if self.iq else 1
        return bench.noise(*shape, dtype=INTEGER_TYPES.get(self.sample_format, torch.float32))

    def planar(self, stored: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """As torch takes it: [channel][time]."""
        parts = stored.to(dtype)
        if self.sample_format == "S24LE":
            parts = (parts[..., :1] % 256 + parts[..., 1:2] % 256 * 256) / 2**23 + parts[
                ..., 2:
            ] / 128
        elif not stored.is_floating_point():
            parts /= -torch.iinfo(stored.dtype).min
        return (torch.view_as_complex(parts) if self.iq else parts[..., 0]).T.contiguous()

    def spectra(self, signal: torch.Tensor) -> Callable[[], torch.Tensor]:
        """[channel][frame][bin] of a planar signal, which is padded beforehand."""
        window = torch.hann_window(self.size, dtype=signal.real.dtype, device=signal.device)
        margins = self.size // 2, self.size // 2
        padded = torch.nn.functional.pad(signal, margins, "constant" if self.iq else "reflect")
        options = {"window": window, "center": False, "return_complex": True}
        return lambda: torch.stft(padded, self.size, self.hop, **options).mT

    def reference(self, stored: torch.Tensor) -> torch.Tensor:
        """[frame][channel][bin]"""
        return self.spectra(self.planar(stored, torch.double))().transpose(0, 1)

    def time(self, bench: Bench, element: str, stored: torch.Tensor, output: torch.Tensor) -> float:
        caps = (iq_caps if self.iq else audio_caps)(RATE, self.channels, self.sample_format)
        operator = bench.operator(f"{element} fft-size={self.size} hop={self.hop}", caps)
        return bench.seconds(lambda: operator.run(stored, output, drain=True))


def stft(job: Job, output: str, bench: Bench) -> Result:
    stored = job.noise(bench)
    expected = job.reference(stored)
    in_db = output == "dbfs"
    actual = bench.poisoned(*expected.shape, dtype=torch.float32 if in_db else torch.complex64)
    seconds = job.time(bench, f"cudastft output={output}", stored, actual)
    gains = torch.full(expected.shape[-1:], 2 / job.size, dtype=torch.double, device=bench.device)
    if not job.iq:
        gains[1 : (job.size + 1) // 2] *= 2
    if in_db:
        expected = expected.abs() * gains

    def linear(values: torch.Tensor) -> torch.Tensor:
        return 10 ** (values.double() / 20) if in_db else values

    error = transform_error(linear(actual), expected)

    # torch is spared the conversion, the transposition and the copy that centring costs it.
    signal = job.planar(stored, torch.float32)
    spectra, scale = job.spectra(signal), gains.square().float()

    def peer() -> torch.Tensor:
        return decibels(spectra(), scale) if in_db else spectra()

    require_same("torch.stft", linear(peer()).transpose(0, 1), expected)
    peers = {"torch.stft": bench.seconds(peer, PEER_REPEATS)}
    return bench.throughput(signal.numel(), seconds, stored.nbytes + actual.nbytes, error, peers)


def welch(job: Job, count: int, bench: Bench) -> Result:
    """The checks and the peer leave out the last group, which is not full."""
    stored = job.noise(bench)

    def grouped(spectra: torch.Tensor) -> torch.Tensor:
        whole = spectra[:, : spectra.shape[1] // count * count]
        return torch.view_as_real(whole.unflatten(1, (-1, count)))

    expected = mean_powers(grouped(job.reference(stored).transpose(0, 1)))
    actual = bench.poisoned(expected.shape[1] + 1, job.channels, expected.shape[2])
    seconds = job.time(bench, f"cudastft output=power average={count}", stored, actual)
    error = transform_error(actual[:-1].transpose(0, 1), expected)

    signal = job.planar(stored, torch.float32)
    spectra = job.spectra(signal)
    require_same("torch.stft", mean_powers(grouped(spectra())), expected)
    peers = {"torch.stft": bench.seconds(lambda: mean_powers(grouped(spectra())), PEER_REPEATS)}
    return bench.throughput(signal.numel(), seconds, stored.nbytes + actual.nbytes, error, peers)


def slaney_bank(size: int, bands: int) -> torch.Tensor:
    torch.set_default_dtype(torch.double)  # the only way to a bank in 64 bits
    bank: torch.Tensor = torchaudio.functional.melscale_fbanks(
        size // 2 + 1, 0, RATE / 2, bands, RATE, "slaney", "slaney"
    )
    torch.set_default_dtype(torch.float32)
    return bank


def log_mel(job: Job, bands: int, bench: Bench) -> Result:
    stored = job.noise(bench)
    powers = job.reference(stored).abs().square_()
    expected = (powers @ slaney_bank(job.size, bands).to(bench.device)).clamp_(min=1e-10)
    actual = bench.poisoned(*expected.shape)
    seconds = job.time(bench, f"cudamelspectrogram bands={bands} output=log10", stored, actual)
    error = transform_error(10 ** actual.double(), expected)

    signal = job.planar(stored, torch.float32)
    padded = torch.nn.functional.pad(signal, (job.size // 2, job.size // 2), "reflect")

    def seconds_of(library: ModuleType) -> float:
        options = {"center": False, "norm": "slaney", "mel_scale": "slaney"}
        mel = library.MelSpectrogram(RATE, job.size, hop_length=job.hop, n_mels=bands, **options)
        mel = mel.to(bench.device)
        require_same(library.__name__, mel(padded).permute(2, 0, 1), expected)
        return bench.seconds(lambda: mel(padded).clamp_(min=1e-10).log10_(), PEER_REPEATS)

    peers = {"torchaudio": seconds_of(torchaudio.transforms)}
    if bench.on_cuda and is_installed("flashmel"):
        peers["flashmel"] = seconds_of(importlib.import_module("flashmel"))
    return bench.throughput(signal.numel(), seconds, stored.nbytes + actual.nbytes, error, peers)


COMPLEX_JOBS = [
    *(Job(400, 160, channels) for channels in (1, 2)),
    *(Job(1024, 256, channels) for channels in (1, 2, 6, 64)),
    *(Job(1024, 256, channels, "S16LE") for channels in (1, 2, 64)),
    *(Job(size, size // 4, channels) for size in (256, 512, 2048, 4096) for channels in (1, 64)),
    *(Job(size, size // 4, 1, "S16LE") for size in (256, 4096)),
    *(Job(size, size // 4) for size in (320, 480, 800, 960, 8192, 16384)),
    *(Job(size, size // 4) for size in (882, 1000, 1920, 6000, 10000)),
    *(Job(1000, 250, channels) for channels in (2, 64)),
    Job(1024, 256, 2, "S24LE"),
]
DB_JOBS = [
    Job(400, 160),
    Job(1024, 256),
    Job(2048, 512),
    Job(1024, 1024, 1, "CF32LE"),
    Job(1024, 1024, 1, "CS8"),
    Job(4096, 4096, 1, "CS8"),
    Job(1000, 250),
    Job(8192, 8192, 1, "CS16LE"),
    Job(65536, 65536, 1, "CS16LE"),
]
MEL_JOBS = [
    (Job(400, 160), 80),
    (Job(400, 160, 1, "S16LE"), 80),
    (Job(2048, 512), 128),
    (Job(1200, 300), 80),
]
WELCH_JOB = Job(4096, 2048, 1, "CS16LE")

ROWS = [
    *(Row(f"STFT {job}", functools.partial(stft, job, "complex")) for job in COMPLEX_JOBS),
    *(Row(f"STFT {job}, dBFS", functools.partial(stft, job, "dbfs")) for job in DB_JOBS),
    *(
        Row(f"Log-mel {job}, {bands} bands", functools.partial(log_mel, job, bands))
        for job, bands in MEL_JOBS
    ),
    Row(f"Welch {WELCH_JOB}, mean of 100", functools.partial(welch, WELCH_JOB, 100)),
]
