#!/usr/bin/env python3
"""Turns an audio file into Whisper's log-mel features, which reach PyTorch without leaving the GPU.

It calls GStreamer through ctypes, because few PyTorch environments have PyGObject.
"""

import argparse
import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from typing import Any

import gstcudadsp
import torch

NULL, PLAYING = 1, 4
ERROR_MESSAGE = 2
PATIENCE_NS = 100_000_000

gst = ctypes.CDLL("libgstapp-1.0.so.0")


def call(name: str, *arguments: object, returns: Any = c_void_p) -> Any:
    """Pointers come back as c_void_p, since ctypes would pass a plain int on as 32 bits."""
    function = getattr(gst, name)
    function.restype = returns
    result = function(*(a.encode() if isinstance(a, str) else a for a in arguments))
    return c_void_p(result) if returns is c_void_p else result


def exit_on_error(bus: c_void_p, path: str) -> None:
    if message := call("gst_bus_pop_filtered", bus, ERROR_MESSAGE):
        error = ctypes.POINTER(c_char_p)()
        call("gst_message_parse_error", message, byref(error), None)
        sys.exit(f"{path}: {error[1].decode()}")  # a GError's text follows two 32-bit numbers


def log_mel(path: str, backend: str, bands: int = 80) -> tuple[torch.Tensor, int]:
    """Returns the frames, [time][band], and the bytes that were copied from the GPU."""
    call("gst_init", None, None)
    pipeline = call(
        "gst_parse_launch",
        # The preset asks the two converters for one channel at its model's rate.
        f"filesrc name=file ! decodebin ! cudachannelmix backend={backend} "
        f"! cudaresample backend={backend} "
        f"! cudamelspectrogram name=mel preset=whisper bands={bands} backend={backend} "
        "! appsink name=sink sync=false caps=application/x-spectrum,format=F32LE",
        None,
    )
    file, mel, sink = (call("gst_bin_get_by_name", pipeline, n) for n in ("file", "mel", "sink"))
    if not mel:
        sys.exit("GStreamer does not find cudamelspectrogram: install it, or set GST_PLUGIN_PATH")
    call("gst_util_set_object_arg", file, "location", path)
    bus = call("gst_element_get_bus", pipeline)
    call("gst_element_set_state", pipeline, PLAYING)

    pieces = []
    while not call("gst_app_sink_is_eos", sink, returns=c_int):
        exit_on_error(bus, path)
        if sample := call("gst_app_sink_try_pull_sample", sink, c_uint64(PATIENCE_NS)):
            pieces.append(torch.from_dlpack(gstcudadsp.Frames(sample.value)))
            call("gst_mini_object_unref", sample)
    exit_on_error(bus, path)

    stats, downloaded = c_void_p(), c_uint64()
    call("g_object_get", mel, "stats", byref(stats), None)
    call("gst_structure_get_uint64", stats, "bytes-downloaded", byref(downloaded))
    call("gst_element_set_state", pipeline, NULL)
    if not pieces:
        sys.exit(f"{path} holds no sound")
    return torch.cat(pieces)[:, 0], downloaded.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="an audio file")
    parser.add_argument("--save", metavar="FILE", help="where torch.save puts the features")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()

    frames, downloaded = log_mel(options.speech, options.backend)
    features = (frames.clamp(min=frames.max() - 8) + 4) / 4  # Whisper's last step
    print(f"{list(features.shape)} on {features.device}, bytes-downloaded={downloaded}")
    if options.save:
        torch.save(features, options.save)


if __name__ == "__main__":
    main()
