"""Block transforms beside bare cuFFT, and the inverse STFT and the mask beside torch."""

import ctypes
import functools

import torch
from harness import Bench, Result, Row, transform_error
from product import audio_caps, iq_caps, spectrum_caps
from rows.stft import PEER_REPEATS, Job, compiled, require_same

RATE = 48000
CUFFT_R2C, CUFFT_C2R, CUFFT_C2C = 0x2A, 0x2C, 0x29
CUFFT_FORWARD, CUFFT_INVERSE = -1, 1


def widened(values: torch.Tensor) -> torch.Tensor:
    return values.to(torch.promote_types(values.dtype, torch.double))


def bare_cufft_seconds(bench: Bench, source: torch.Tensor, expected: torch.Tensor) -> float:
    """One plan for exactly this batch, and nothing around its call, so an inverse is not scaled."""
    source = source.clone()  # an inverse may overwrite it
    target = torch.zeros_like(expected)
    cufft = ctypes.CDLL(f"libcufft.so.{int(torch.version.cuda.split('.')[0]) - 1}")
    plan = ctypes.c_int()
    to_complex = CUFFT_C2C if source.is_complex() else CUFFT_R2C
    kind = to_complex if target.is_complex() else CUFFT_C2R
    direction = CUFFT_INVERSE if kind == CUFFT_C2R else CUFFT_FORWARD
    size = max(source.shape[1], target.shape[1])
    assert cufft.cufftPlan1d(ctypes.byref(plan), size, kind, len(source)) == 0
    assert cufft.cufftSetStream(plan, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)) == 0
    pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (source, target)]

    def transform() -> None:
        assert cufft.cufftXtExec(plan, *pointers, direction) == 0

    transform()
    require_same("cuFFT", target, expected)
    seconds = bench.seconds(transform)
    cufft.cufftDestroy(plan)
    return seconds


def forward(size: int, iq: bool, bench: Bench, fraction: float = 1) -> Result:
    count = int(fraction * bench.samples) // size
    blocks = bench.noise(count, size, dtype=torch.complex64 if iq else torch.float32)
    spectra = bench.poisoned(count, size if iq else size // 2 + 1, dtype=torch.complex64)
    fft = bench.operator(f"cudafft size={size}", (iq_caps if iq else audio_caps)(RATE))
    seconds = bench.seconds(lambda: fft.run(blocks.view(-1), spectra))
    error = transform_error(spectra, (torch.fft.fft if iq else torch.fft.rfft)(widened(blocks)))
    peers = {"bare cuFFT": bare_cufft_seconds(bench, blocks, spectra)} if bench.on_cuda else {}
    return bench.throughput(blocks.numel(), seconds, blocks.nbytes + spectra.nbytes, error, peers)


def converting(job: Job, settings: str, bench: Bench) -> Result:
    """`settings` may hold norm=ortho and shift=true. cuFFT gets planar floats, and does neither."""
    stored = job.noise(bench)
    stored = stored[: len(stored) // job.size * job.size]
    transform = torch.fft.fft if job.iq else torch.fft.rfft
    plain = transform(job.planar(stored, torch.double).unflatten(1, (-1, job.size)))
    expected = plain / job.size**0.5 if "norm=ortho" in settings else plain
    expected = torch.fft.fftshift(expected, -1) if "shift=true" in settings else expected
    spectra = bench.poisoned(*expected.transpose(0, 1).shape, dtype=torch.complex64)
    caps = (iq_caps if job.iq else audio_caps)(RATE, job.channels, job.sample_format)
    fft = bench.operator(f"cudafft size={job.size} {settings}", caps)
    seconds = bench.seconds(lambda: fft.run(stored, spectra))
    error = transform_error(spectra.transpose(0, 1), expected)
    blocks = job.planar(stored, torch.float32).view(-1, job.size)
    theirs = plain.flatten(0, 1).to(torch.complex64)
    peers = {"bare cuFFT": bare_cufft_seconds(bench, blocks, theirs)} if bench.on_cuda else {}
    return bench.throughput(blocks.numel(), seconds, stored.nbytes + spectra.nbytes, error, peers)


def inverse(size: int, bench: Bench) -> Result:
    spectra = torch.fft.rfft(bench.noise(bench.samples // size, size))
    blocks = bench.poisoned(len(spectra), size)
    fft = bench.operator("cudafft inverse=true", spectrum_caps(RATE, size, size, spectra.shape[1]))
    seconds = bench.seconds(lambda: fft.run(spectra, blocks))
    error = transform_error(blocks, torch.fft.irfft(widened(spectra)))
    peers = (
        {"bare cuFFT": bare_cufft_seconds(bench, spectra, blocks * size)} if bench.on_cuda else {}
    )
    return bench.throughput(blocks.numel(), seconds, blocks.nbytes + spectra.nbytes, error, peers)


def two_axes(rows: int, columns: int, bench: Bench) -> Result:
    blocks = bench.noise(bench.samples // (rows * columns), rows, columns, dtype=torch.complex64)
    spectra = bench.poisoned(*blocks.shape, dtype=torch.complex64)
    fft = bench.operator(f"cudafft shape={rows}x{columns}", iq_caps(RATE))
    seconds = bench.seconds(lambda: fft.run(blocks.view(-1), spectra))
    error = transform_error(spectra, torch.fft.fft2(widened(blocks)))
    peers = {"torch.fft.fft2": bench.seconds(lambda: torch.fft.fft2(blocks))}
    return bench.throughput(blocks.numel(), seconds, 2 * blocks.nbytes, error, peers)


def overlap_add(frames: torch.Tensor, window: torch.Tensor) -> torch.Tensor:
    """Of [channel][frame][quarter][hop], where all four quarters overlap."""
    kernel = compiled("a b c d wa wb wc wd", "a * wa + b * wb + c * wc + d * wd")
    quarters = (frames[:, 3 - j : frames.shape[1] - j, j] for j in range(4))
    return kernel(*quarters, *window).flatten(1)


def istft(size: int, hop: int, channels: int, bench: Bench) -> Result:
    frames = bench.samples // (hop * channels)
    spectra = torch.fft.rfft(bench.noise(frames, channels, size))
    signal = bench.poisoned((frames - 1) * hop, channels)
    window = torch.hann_window(size, dtype=torch.double, device=bench.device)
    operator = bench.operator(
        "cudaistft", spectrum_caps(RATE, size, hop, spectra.shape[2], channels)
    )
    seconds = bench.seconds(lambda: operator.run(spectra, signal, drain=True))
    expected = torch.istft(widened(spectra).permute(1, 2, 0), size, hop, window=window)
    error = transform_error(signal, expected.T)
    planar, window = spectra.transpose(0, 1).contiguous(), window.float()

    def by_torch() -> torch.Tensor:
        return torch.istft(planar.mT, size, hop, window=window)

    require_same("torch.istft", by_torch(), expected)
    peers = {"torch.istft": bench.seconds(by_torch, PEER_REPEATS)}
    if bench.on_cuda and size == 4 * hop:
        gains = window.view(-1, hop) / window.view(-1, hop).square().sum(0) / size

        def by_cufft() -> torch.Tensor:
            return overlap_add(
                torch.fft.irfft(planar, norm="forward").unflatten(2, (-1, hop)), gains
            )

        margin = size // 2 - hop
        require_same("cuFFT", by_cufft(), expected[:, margin:-margin])
        peers["cuFFT and a compiled sum"] = bench.seconds(by_cufft, PEER_REPEATS)
    return bench.throughput(signal.numel(), seconds, spectra.nbytes + signal.nbytes, error, peers)


def mask(bench: Bench) -> Result:
    spectra = bench.noise(bench.samples // 1024, 513, dtype=torch.complex64)
    masked = bench.poisoned(*spectra.shape, dtype=torch.complex64)
    gains = bench.noise(513)
    element = f'cudaspectrummask gains="{" ".join(map(str, gains.tolist()))}"'
    operator = bench.operator(element, spectrum_caps(RATE, 1024, 1024, 513))
    seconds = bench.seconds(lambda: operator.run(spectra, masked))
    error = transform_error(masked, widened(spectra) * gains)
    peers = {"torch.mul": bench.seconds(lambda: torch.mul(spectra, gains, out=masked))}
    return bench.throughput(1024 * len(spectra), seconds, 2 * spectra.nbytes, error, peers)


ROWS = [
    *(
        Row(f"FFT {size}, {'IQ' if iq else 'real'}", functools.partial(forward, size, iq))
        for size in (1024, 4096)
        for iq in (False, True)
    ),
    Row("FFT 1024, real, an odd count", functools.partial(forward, 1024, False, fraction=2 / 3)),
    *(
        Row(f"FFT {job.size}, {name}", functools.partial(converting, job, settings))
        for name, job, settings in (
            ("S16", Job(1024, 1024, 1, "S16LE"), ""),
            ("64 ch", Job(1024, 1024, 64), ""),
            ("real, norm=ortho", Job(1000, 1000), "norm=ortho"),
            ("CS8, shift", Job(4096, 4096, 1, "CS8"), "shift=true"),
        )
    ),
    Row("FFT 128x1024, IQ", functools.partial(two_axes, 128, 1024)),
    *(
        Row(f"Inverse FFT {size}, real", functools.partial(inverse, size))
        for size in (256, 400, 512, 1000, 1024, 2048, 4096)
    ),
    *(
        Row(f"ISTFT {size}/{hop}, {channels} ch", functools.partial(istft, size, hop, channels))
        for size, hop, channels in (
            (1024, 256, 1),
            (1024, 256, 2),
            (1024, 256, 64),
            (256, 64, 1),
            (400, 160, 1),
            (512, 128, 1),
            (2048, 512, 1),
            (4096, 1024, 1),
            (960, 240, 1),
            (1000, 250, 1),
            (1000, 250, 2),
            (1920, 480, 1),
            (6000, 1500, 1),
            (16384, 4096, 1),
        )
    ),
    Row("Spectrum mask, 513 bins", mask),
]
