"""Arrays of each library, and the accuracy promise."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build")).resolve()
TIMEOUT_SECONDS = 300


@dataclass
class Kind:
    """A library with a backend. Only NumPy's arrays stay on the host under CUDA."""

    module: ModuleType
    backend: str

    def put(self, array):
        if self.module.__name__ == "torch":
            return self.module.from_numpy(array.copy()).to(self.backend)
        return self.module.array(array, order="C")

    def get(self, array):
        """Also checks that it is of this kind."""
        assert type(array) is type(self.put(np.ones(1)))
        if self.module.__name__ == "torch":
            assert array.device.type == self.backend
            return array.cpu().numpy()
        return array if self.module is np else array.get()


def noise(*shape, dtype=np.float32, seed=0):
    values = np.random.default_rng(seed).normal(size=(2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def wide(array):
    return array.astype(np.promote_types(array.dtype, np.float64))


def is_single(array):
    return array.dtype in (np.float32, np.complex64)


def assert_filtered(actual, expected, signal):
    assert actual.shape == expected.shape
    relative, of_input = (1e-5, 1e-6) if is_single(actual) else (1e-7, 1e-9)
    bound = relative * np.linalg.norm(expected) + of_input * np.linalg.norm(wide(signal))
    assert np.linalg.norm(actual - expected) <= bound


def assert_transformed(actual, expected):
    assert actual.shape == expected.shape
    relative = 2e-6 if is_single(actual) else 1e-12
    assert np.linalg.norm(actual - expected) <= relative * np.linalg.norm(expected)
