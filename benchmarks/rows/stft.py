"""The STFT beside torch.stft, and the mel spectrogram beside torchaudio."""

import functools
import importlib
from dataclasses import dataclass
from types import ModuleType

import torch
import torchaudio
from harness import Bench, Result, Row, is_installed, transform_error
from product import audio_caps, iq_caps

RATE = 16000
PEER_REPEATS = 3
INTEGER_TYPES = {"S16LE": torch.int16, "CS8": torch.int8}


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
        """As it is stored: [time][channel][part]."""
        shape = bench.samples // self.channels, self.channels, 2 if self.iq else 1
        return bench.noise(*shape, dtype=INTEGER_TYPES.get(self.sample_format, torch.float32))

    def planar(self, stored: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """As torch takes it: [channel][time]."""
        parts = stored.to(dtype)
        if not stored.is_floating_point():
            parts /= -torch.iinfo(stored.dtype).min
        return (torch.view_as_complex(parts) if self.iq else parts[..., 0]).T.contiguous()

    def reference(self, bench: Bench, stored: torch.Tensor) -> torch.Tensor:
        """[frame][channel][bin]"""
        window = torch.hann_window(self.size, dtype=torch.double, device=bench.device)
        signal = self.planar(stored, torch.double)
        padding = "constant" if self.iq else "reflect"
        bins = torch.stft(
            signal, self.size, self.hop, window=window, pad_mode=padding, return_complex=True
        )
        return bins.permute(2, 0, 1)

    def time(self, bench: Bench, element: str, stored: torch.Tensor, output: torch.Tensor) -> float:
        caps = (iq_caps if self.iq else audio_caps)(RATE, self.channels, self.sample_format)
        operator = bench.operator(f"{element} fft-size={self.size} hop={self.hop}", caps)
        return bench.seconds(lambda: operator.run(stored, output, drain=True))


def stft(job: Job, output: str, bench: Bench) -> Result:
    stored = job.noise(bench)
    expected = job.reference(bench, stored)
    in_db = output == "dbfs"
    actual = bench.poisoned(*expected.shape, dtype=torch.float32 if in_db else torch.complex64)
    seconds = job.time(bench, f"cudastft output={output}", stored, actual)
    if in_db:
        expected = expected.abs() / (job.size / 2)
        if not job.iq:
            expected[..., 1:-1] *= 2
    error = transform_error(10 ** (actual.double() / 20) if in_db else actual, expected)

    # torch is spared the conversion, the transposition and the copy that centring costs it.
    signal = job.planar(stored, torch.float32)
    window = torch.hann_window(job.size, device=bench.device)

    def peer() -> torch.Tensor:
        bins = torch.stft(
            signal, job.size, job.hop, window=window, center=False, return_complex=True
        )
        return bins.abs().clamp_(min=1e-10).log10_().mul_(20) if in_db else bins

    peers = {"torch.stft": bench.seconds(peer, PEER_REPEATS)}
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
    powers = job.reference(bench, stored).abs().square_()
    expected = (powers @ slaney_bank(job.size, bands).to(bench.device)).clamp_(min=1e-10)
    actual = bench.poisoned(*expected.shape)
    seconds = job.time(bench, f"cudamelspectrogram bands={bands} output=log10", stored, actual)
    error = transform_error(10 ** actual.double(), expected)

    signal = job.planar(stored, torch.float32)

    def seconds_of(library: ModuleType) -> float:
        options = {"center": False, "norm": "slaney", "mel_scale": "slaney"}
        mel = library.MelSpectrogram(RATE, job.size, hop_length=job.hop, n_mels=bands, **options)
        mel = mel.to(bench.device)
        return bench.seconds(lambda: mel(signal).clamp_(min=1e-10).log10_(), PEER_REPEATS)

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
    *(Job(size, size // 4) for size in (320, 480, 800, 960, 1000, 8192, 16384)),
]
DB_JOBS = [
    Job(400, 160),
    Job(1024, 256),
    Job(2048, 512),
    Job(1024, 1024, 1, "CF32LE"),
    Job(1024, 1024, 1, "CS8"),
    Job(4096, 4096, 1, "CS8"),
]
MEL_JOBS = [(Job(400, 160), 80), (Job(400, 160, 1, "S16LE"), 80), (Job(2048, 512), 128)]

ROWS = [
    *(Row(f"STFT {job}", functools.partial(stft, job, "complex")) for job in COMPLEX_JOBS),
    *(Row(f"STFT {job}, dBFS", functools.partial(stft, job, "dbfs")) for job in DB_JOBS),
    *(
        Row(f"Log-mel {job}, {bands} bands", functools.partial(log_mel, job, bands))
        for job, bands in MEL_JOBS
    ),
]
