"""Runs pipelines for the tests, and measures their output against a reference."""

import ctypes
import functools
import os
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from gst_launch import run_to_end

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build")).resolve()
SIMULATED = bool(os.environ.get("CUDADSP_SIMULATED"))
TIMEOUT_SECONDS = 300


class PipelineError(Exception):
    pass


def data_file(name):
    path = Path(os.environ.get("CUDADSP_TEST_DATA", "")) / name
    if not path.is_file():
        pytest.skip(f"{name} is not in the folder CUDADSP_TEST_DATA")
    return path


def require_introspection():
    pytest.importorskip("gi")
    if not (BUILD / "api/GstCudaDsp-1.0.typelib").exists():
        pytest.skip("the build has no introspection")


def audio_caps(rate, channels=1, sample_format="F32LE"):
    return f"audio/x-raw,format={sample_format},rate={rate},channels={channels},layout=interleaved"


def iq_caps(rate, channels=1, sample_format="CF32LE"):
    return f"application/x-iq,format={sample_format},rate={rate},channels={channels}"


def with_setting(description, setting):
    """Gives it to every cuda* element, ahead of those that the element has."""
    return re.sub(r"(?<!\S)(cuda[a-z]+)(?!\S)", rf"\1 {setting}", description)


def with_backend(description, backend):
    return with_setting(description, f"backend={backend}")


def launch(description, backend, stdin=None):
    """Runs gst-launch-1.0 itself, and returns what it printed."""
    command = ["gst-launch-1.0", *with_backend(description, backend).split()]
    ending = run_to_end(command, TIMEOUT_SECONDS, stdin)
    if not ending.succeeded:
        raise PipelineError(ending.printed)
    return ending.printed


class _GError(ctypes.Structure):
    _fields_ = (("domain", ctypes.c_uint32), ("code", ctypes.c_int), ("message", ctypes.c_char_p))


@functools.cache
def _gstreamer():
    # Through ctypes, because a GPU host may have no PyGObject.
    gst = ctypes.CDLL("libgstreamer-1.0.so.0")
    pointer = ctypes.c_void_p
    for name, result, arguments in (
        ("gst_parse_launch", pointer, (ctypes.c_char_p, pointer)),
        ("gst_element_set_state", ctypes.c_int, (pointer, ctypes.c_int)),
        ("gst_element_get_bus", pointer, (pointer,)),
        ("gst_bus_timed_pop_filtered", pointer, (pointer, ctypes.c_uint64, ctypes.c_int)),
        ("gst_message_get_structure", pointer, (pointer,)),
        ("gst_message_parse_error", None, (pointer, pointer, pointer)),
        ("gst_mini_object_unref", None, (pointer,)),
        ("gst_object_unref", None, (pointer,)),
    ):
        getattr(gst, name).restype = result
        getattr(gst, name).argtypes = arguments
    gst.gst_init(None, None)
    return gst


def run(description, backend):
    """As `launch`, but in this process, which spares a sweep the start of CUDA for each case."""
    null, playing, eos_or_error = 1, 4, 3
    gst = _gstreamer()
    error = ctypes.POINTER(_GError)()
    text = with_backend(description, backend).encode()
    pipeline = gst.gst_parse_launch(text, ctypes.byref(error))
    if error:
        raise PipelineError(error.contents.message.decode())
    bus = gst.gst_element_get_bus(pipeline)
    gst.gst_element_set_state(pipeline, playing)
    message = gst.gst_bus_timed_pop_filtered(bus, TIMEOUT_SECONDS * 10**9, eos_or_error)
    gst.gst_element_set_state(pipeline, null)
    assert message, f"no end to {description}"
    if gst.gst_message_get_structure(message):  # the end of the stream has none
        gst.gst_message_parse_error(message, ctypes.byref(error), None)
    gst.gst_mini_object_unref(message)
    gst.gst_object_unref(bus)
    gst.gst_object_unref(pipeline)
    if error:
        raise PipelineError(error.contents.message.decode())


def process(signal, caps, elements, backend, dtype=np.float32, buffer_bytes=65536):
    """Streams an array's bytes through `elements`, and returns the output as a flat array."""
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(signal).tofile(f"{folder}/in")
        # So that the elements take the buffers as they are cut.
        ungathered = with_setting(elements, "min-block=1")
        run(
            f"filesrc location={folder}/in blocksize={buffer_bytes} ! {caps} ! {ungathered} "
            f"! filesink location={folder}/out",
            backend,
        )
        return np.fromfile(f"{folder}/out", dtype)


def _is_64_bit(array):
    return array.real.dtype == np.float64


def assert_filter_accuracy(actual, expected, signal):
    of_expected, of_input = (1e-7, 1e-9) if _is_64_bit(actual) else (1e-5, 1e-6)
    allowed = of_expected * np.linalg.norm(expected) + of_input * np.linalg.norm(signal)
    assert actual.size == expected.size
    assert np.linalg.norm(actual.ravel() - expected.ravel()) <= allowed


def assert_transform_accuracy(actual, expected):
    allowed = (1e-12 if _is_64_bit(actual) else 2e-6) * np.linalg.norm(expected)
    assert actual.size == expected.size
    assert np.linalg.norm(actual.ravel() - expected.ravel()) <= allowed
