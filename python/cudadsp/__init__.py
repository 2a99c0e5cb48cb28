"""The filters and transforms of gst-cudadsp, on NumPy, PyTorch and CuPy arrays.

An array may have any layout. Its result is of the same kind, on the same device and in the same
precision, and on a card it is ordered on the current stream of the array's library.

Every call takes `backend`, which says where an array on the host is worked on: "cpu", "cuda", or
by default "auto", which sends a large array through the card if there is one.
"""

from . import _cufft
from ._convolve import oaconvolve
from ._fir import FirFilter, Resampler, resample, resample_poly, upfirdn
from ._iir import SosFilter, sosfilt, sosfiltfilt
from ._mel import MelSpectrogram, mel_frames, melspectrogram
from ._native import DeviceError, __version__, clear_cache
from ._stft import Istft, Stft, istft, stft
from ._welch import welch

__all__ = [
    "DeviceError",
    "FirFilter",
    "Istft",
    "MelSpectrogram",
    "Resampler",
    "SosFilter",
    "Stft",
    "__version__",
    "clear_cache",
    "istft",
    "mel_frames",
    "melspectrogram",
    "oaconvolve",
    "resample",
    "resample_poly",
    "sosfilt",
    "sosfiltfilt",
    "stft",
    "upfirdn",
    "welch",
]

_cufft.prefer_the_wheels()
