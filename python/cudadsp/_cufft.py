"""Tells the core where NVIDIA's wheels keep cuFFT, which it opens when a job first needs it."""

import importlib.util
from pathlib import Path

from . import _native

_FOLDERS = ("cu13/lib", "cufft/lib")  # in the wheels for CUDA 13, and in those for CUDA 12


def prefer_the_wheels() -> None:
    """PyTorch and CuPy take theirs from the same wheels, so the process has only one."""
    nvidia = importlib.util.find_spec("nvidia")
    roots = (nvidia and nvidia.submodule_search_locations) or []
    _native.prefer_cufft_in([str(Path(root, folder)) for root in roots for folder in _FOLDERS])
