"""What NumPy, PyTorch and CuPy do in different ways. The native module calls some of it too."""

import math
import sys
import weakref
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = TypeVar("Array")

_RESULT_TYPES = ("float32", "float64", "complex64", "complex128")  # as the native ResultType
FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 = range(4)
_PCM_TYPES = ("int8", "uint8", "int16", "int32")
_DLPACK_VERSION = (1, 0)
_DOUBLE = np.dtype(float)


class Values(NamedTuple):
    """Coefficients in 64 bits on the host, in a form that can be the key of a cache."""

    data: bytes
    shape: tuple[int, ...]
    is_complex: bool

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self.data, complex if self.is_complex else float).reshape(self.shape)


def _as_ndarray(x: Any, name: str) -> NDArray[Any]:
    if np.ma.is_masked(x):
        raise ValueError(f"{name} has masked values: fill them first")
    try:
        return np.asarray(x)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


class Library:
    """NumPy, and the base of the others."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.types = [self.dtype(name) for name in _RESULT_TYPES]
        self._floats = frozenset(self.types)
        self._pcm = frozenset(map(self.dtype, _PCM_TYPES))
        self._latest = Values(b"", (), False)

    def signal(self, x: Any, name: str, pcm: bool = False) -> Any:
        """`x` in a dtype that operators take. They scale integers as PCM, which `pcm` allows."""
        x = self.adopt(x, name)
        if x.dtype in self._floats or (pcm and x.dtype in self._pcm):
            return x
        kind, size = self.kind(x), x.itemsize
        if kind in "biu" and not pcm:
            return self.cast(x, FLOAT64)
        if kind == "f" and size <= 8:
            return self.cast(x, FLOAT64 if size == 8 else FLOAT32)
        if kind == "c" and size <= 16:
            return self.cast(x, COMPLEX128 if size == 16 else COMPLEX64)
        integers = f"PCM ({', '.join(_PCM_TYPES)})" if pcm else "integers"
        rule = f"it must hold floats of up to 64 bits, or {integers}"
        raise ValueError(f"{name} has dtype {x.dtype}: {rule}")

    def as_complex(self, x: Any) -> Any:
        if self.kind(x) == "c":
            return x
        return self.cast(x, COMPLEX128 if x.itemsize == 8 else COMPLEX64)

    def values(self, array: Any, name: str) -> Values:
        host = array if type(array) is np.ndarray else _as_ndarray(array, name)
        if host.dtype is not _DOUBLE:
            if host.dtype.kind not in "biufc":
                raise ValueError(f"{name} has dtype {host.dtype}: it must hold numbers")
            host = host.astype(complex if host.dtype.kind == "c" else float)
        # A loop passes the same ones again, and to compare them is quicker than to hash them anew.
        latest, fields = self._latest, (host.tobytes(), host.shape, host.dtype.kind == "c")
        is_known = latest == fields
        values = self._latest = latest if is_known else Values(*fields)
        return values

    def moveaxis(self, x: Any, source: int, target: int) -> Any:
        """For axes that exist. NumPy's own takes as long as all the rest of a small call."""
        order = list(range(x.ndim))
        order.insert(target % x.ndim, order.pop(source))
        return x.transpose(order)

    def dtype(self, name: str) -> Any:
        return np.dtype(name)

    def kind(self, x: Any) -> str:
        return str(x.dtype.kind)

    def adopt(self, x: Any, name: str) -> Any:
        """`x` as an array of this library that DLPack can describe."""
        x = x if type(x) is np.ndarray else _as_ndarray(x, name)
        dtype = x.dtype
        if not dtype.isnative:
            return x.astype(dtype.newbyteorder())
        splits_items = dtype.kind == "c" and math.gcd(*x.strides) % dtype.itemsize
        return x if x.flags.aligned and not splits_items else x.copy()

    def cast(self, x: Any, result_type: int) -> Any:
        return x.astype(self.types[result_type], copy=False)

    def beside(self, like: Any, x: Any) -> Any:
        """`x` as an array of this library on the device of `like`."""
        return np.asarray(x)

    def capsule(self, x: Any) -> object:
        return x.__dlpack__(max_version=_DLPACK_VERSION)

    def contiguous(self, x: Any) -> Any:
        return self.module.ascontiguousarray(x)

    def empty(self, like: Any, shape: list[int], result_type: int) -> Any:
        return np.empty(shape, self.types[result_type])

    def frequencies(self, like: Any, size: int, rate: float, onesided: bool, **where: Any) -> Any:
        """Of the bins of a transform, in float64 beside `like`."""
        fft = self.module.fft
        return (fft.rfftfreq if onesided else fft.fftfreq)(size, 1 / rate, **where)


class _CuPy(Library):
    def values(self, array: Any, name: str) -> Values:
        return super().values(array.get(), name)

    def adopt(self, x: Any, name: str) -> Any:
        return x

    def beside(self, like: Any, x: Any) -> Any:
        with like.device:
            return self.module.asarray(x)

    def capsule(self, x: Any) -> object:
        return x.__dlpack__(stream=-1, max_version=_DLPACK_VERSION)  # we work on its own stream

    def empty(self, like: Any, shape: list[int], result_type: int) -> Any:
        with like.device:
            return self.module.empty(shape, self.types[result_type])

    def frequencies(self, like: Any, size: int, rate: float, onesided: bool, **where: Any) -> Any:
        with like.device:
            return super().frequencies(like, size, rate, onesided)

    def stream(self, card: int) -> int:
        return int(self.module.cuda.get_current_stream(card).ptr)


class _Torch(Library):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        # Tensor.__dlpack__ and current_stream() would take as long as all the rest of a call.
        self.capsule = module.utils.dlpack.to_dlpack  # type: ignore[method-assign]
        self.moveaxis = module.movedim  # type: ignore[method-assign]
        self.stream = getattr(module._C, "_cuda_getCurrentRawStream", None)
        self._downloads: dict[int, tuple[tuple[int, int], Values, object]] = {}

    def values(self, array: Any, name: str) -> Values:
        """A download waits for the card, so it is done again only when the tensor has changed."""
        if array.requires_grad:
            self._refuse_gradient(name)
        if not array.is_cuda or array.is_inference():
            return self._download(array, name)
        key, state = id(array), (array._version, array.data_ptr())
        known = self._downloads.get(key)
        if known is None or known[0] != state:
            forget = weakref.ref(array, lambda _: self._downloads.pop(key, None))
            known = self._downloads[key] = (state, self._download(array, name), forget)
        return known[1]

    def _download(self, array: Any, name: str) -> Values:
        if array.dtype == self.module.bfloat16:
            array = array.float()
        return super().values(array.numpy(force=True), name)

    def _refuse_gradient(self, name: str) -> None:
        if self.module.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, which cudadsp cannot give: detach it")

    def dtype(self, name: str) -> Any:
        return getattr(self.module, name)

    def kind(self, x: Any) -> str:
        return "c" if x.is_complex() else "f" if x.is_floating_point() else "i"

    def adopt(self, x: Any, name: str) -> Any:
        if x.requires_grad:
            self._refuse_gradient(name)
            x = x.detach()
        return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x

    def cast(self, x: Any, result_type: int) -> Any:
        return x.to(self.types[result_type])

    def beside(self, like: Any, x: Any) -> Any:
        if not isinstance(x, self.module.Tensor):
            x = self.module.from_dlpack(x.copy() if hasattr(x, "__dlpack__") else np.array(x))
        return x.to(like.device)

    def contiguous(self, x: Any) -> Any:
        return x.contiguous()

    def empty(self, like: Any, shape: list[int], result_type: int) -> Any:
        return like.new_empty(*shape, dtype=self.types[result_type])

    def frequencies(self, like: Any, size: int, rate: float, onesided: bool, **where: Any) -> Any:
        where = {"dtype": self.types[FLOAT64], "device": like.device}
        return super().frequencies(like, size, rate, onesided, **where)


NUMPY = Library(np)


class _Libraries(dict[type, Library]):
    """Whatever is neither PyTorch's nor CuPy's is read by NumPy."""

    def __missing__(self, array_type: type) -> Library:
        found = NUMPY
        for name, base, library in (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy)):
            module = sys.modules.get(name)
            if module is not None and issubclass(array_type, getattr(module, base)):
                found = library(module)
        return self.setdefault(array_type, found)


_LIBRARIES = _Libraries()


def library_of(x: Any) -> Library:
    return _LIBRARIES[type(x)]


def values_of(array: Any, name: str) -> Values:
    return _LIBRARIES[type(array)].values(array, name)
