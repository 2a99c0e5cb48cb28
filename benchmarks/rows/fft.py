"""Block transforms beside bare cuFFT, and the inverse STFT and the mask beside torch."""

import ctypes
import functools

import torch
from harness import Bench, Result, Row, transform_error
from product import audio_caps, iq_caps, spectrum_caps

RATE = 48000
CUFFT_R2C, CUFFT_C2C, CUFFT_FORWARD = 0x2A, 0x29, -1


def widened(values: torch.Tensor) -> torch.Tensor:
    return values.to(torch.promote_types(values.dtype, torch.double))


def bare_cufft_seconds(bench: Bench, blocks: torch.Tensor, spectra: torch.Tensor) -> float:
    """One plan for exactly this batch, and nothing around its call."""
    cufft = ctypes.CDLL(f"libcufft.so.{int(torch.version.cuda.split('.')[0]) - 1}")
    plan = ctypes.c_int()
    kind = CUFFT_C2C if blocks.is_complex() else CUFFT_R2C
    assert cufft.cufftPlan1d(ctypes.byref(plan), blocks.shape[1], kind, len(blocks)) == 0
    assert cufft.cufftSetStream(plan, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)) == 0
    pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (blocks, spectra)]

    def transform() -> None:
        assert cufft.cufftXtExec(plan, *pointers, CUFFT_FORWARD) == 0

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


def inverse(size: int, bench: Bench) -> Result:
    spectra = torch.fft.rfft(bench.noise(bench.samples // size, size))
    blocks = bench.poisoned(len(spectra), size)
    fft = bench.operator("cudafft inverse=true", spectrum_caps(RATE, size, size, spectra.shape[1]))
    seconds = bench.seconds(lambda: fft.run(spectra, blocks))
    error = transform_error(blocks, torch.fft.irfft(widened(spectra)))
    peers = {"torch.fft.irfft": bench.seconds(lambda: torch.fft.irfft(spectra))}
    return bench.throughput(blocks.numel(), seconds, blocks.nbytes + spectra.nbytes, error, peers)


def two_axes(rows: int, columns: int, bench: Bench) -> Result:
    blocks = bench.noise(bench.samples // (rows * columns), rows, columns, dtype=torch.complex64)
    spectra = bench.poisoned(*blocks.shape, dtype=torch.complex64)
    fft = bench.operator(f"cudafft shape={rows}x{columns}", iq_caps(RATE))
    seconds = bench.seconds(lambda: fft.run(blocks.view(-1), spectra))
    error = transform_error(spectra, torch.fft.fft2(widened(blocks)))
    peers = {"torch.fft.fft2": bench.seconds(lambda: torch.fft.fft2(blocks))}
    return bench.throughput(blocks.numel(), seconds, 2 * blocks.nbytes, error, peers)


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
    # In the memory order that torch.stft gives.
    theirs, window = spectra.transpose(0, 1).contiguous().transpose(1, 2), window.float()
    peers = {"torch.istft": bench.seconds(lambda: torch.istft(theirs, size, hop, window=window), 5)}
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
    Row("FFT 128x1024, IQ", functools.partial(two_axes, 128, 1024)),
    *(
        Row(f"Inverse FFT {size}, real", functools.partial(inverse, size))
        for size in (256, 400, 512, 1024, 2048, 4096)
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
        )
    ),
    Row("Spectrum mask, 513 bins", mask),
]
