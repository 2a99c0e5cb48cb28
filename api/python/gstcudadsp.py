"""Passes data between a pipeline and PyTorch, CuPy, JAX or NumPy without a copy.

    tensor = torch.from_dlpack(gstcudadsp.Frames(appsink.emit("pull-sample")))
    appsrc.emit("push-buffer", gstcudadsp.Frames.to_buffer(tensor))

It also works where PyGObject is not installed, with addresses in place of its objects.
"""

from typing import Any

import _gstcudadsp

_ON_A_CARD = (2, 13)  # DLPack's device types for a card's own memory and for managed memory
_DEFAULT_STREAM, _UNORDERED = 1, -1
_VERSION = (1, 0)


def _capsule_of(array: Any) -> object:
    stream = _DEFAULT_STREAM if array.__dlpack_device__()[0] in _ON_A_CARD else None
    try:
        return array.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:  # which is how the protocol tells a library from before DLPack 1.0
        return array.__dlpack__(stream=stream)


class Frames:
    """A Gst.Sample, or the address of a GstSample, as a DLPack array on the sample's device.

    An array made from it keeps the data alive. It is read-only unless it was made with copy=True.
    """

    def __init__(self, sample: object) -> None:
        if not sample:
            raise ValueError("there is no sample: the stream has ended or failed")
        if not isinstance(sample, int) and type(sample).__name__ != "Sample":
            raise TypeError(f"Frames takes a Gst.Sample or its address, not {type(sample)}")
        # PyGObject's hash of a sample is its address. A copy, because appsink reuses its sample.
        self._sample = _gstcudadsp.copy_sample(hash(sample))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _gstcudadsp.sample_device(self._sample)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        here = self.__dlpack_device__()
        there = here if dl_device is None else dl_device
        if there != here and copy is False:
            raise BufferError(f"copy=False: the frames are on device {here}, and not on {there}")
        return _gstcudadsp.export_sample(
            self._sample,
            _DEFAULT_STREAM if stream is None or stream == _UNORDERED else stream,
            max_version is not None and max_version[0] >= _VERSION[0],
            there,
            bool(copy) or there != here,
        )

    @staticmethod
    def to_buffer(array: Any) -> Any:
        """Returns a Gst.Buffer that shares the memory of a contiguous DLPack array.

        The pipeline reads it after the work that is on the array library's current stream, and
        keeps it alive. Do not write to the array afterwards.
        """
        from gi.repository import Gst

        buffer = Gst.Buffer.new()
        _gstcudadsp.wrap_tensor(_capsule_of(array), hash(buffer))
        return buffer

    @staticmethod
    def to_buffer_address(array: Any) -> int:
        """As to_buffer, but returns the address of a GstBuffer, whose reference is the caller's."""
        return _gstcudadsp.wrap_tensor(_capsule_of(array), 0)
