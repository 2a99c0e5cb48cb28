#!/usr/bin/python3
"""Reads an audio file's spectra into NumPy, with the type and the shape that the caps give."""

import argparse
import sys
from typing import Any

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

DTYPES = {"F32LE": "<f4", "F64LE": "<f8", "CF32LE": "<c8", "CF64LE": "<c16"}


def to_array(sample: Gst.Sample) -> NDArray[Any]:
    """The sample's spectra as [frame][channel][bin]."""
    caps, buffer = sample.get_caps(), sample.get_buffer()
    # What caps.get_structure() returns differs between the versions of gst-python.
    field = Gst.Structure.new_from_string(caps.to_string()).get_value
    values = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), DTYPES[field("format")])
    return values.reshape(-1, field("channels"), field("bins"))


def read_spectra(path: str, backend: str) -> NDArray[Any]:
    pipeline = Gst.parse_launch(
        "filesrc name=file ! decodebin ! audioconvert "
        f"! cudastft backend={backend} fft-size=1024 hop=256 "
        "! appsink name=sink sync=false emit-signals=true"
    )
    pieces = []

    def keep(sink: Gst.Element) -> Gst.FlowReturn:
        pieces.append(to_array(sink.emit("pull-sample")))
        return Gst.FlowReturn.OK

    pipeline.get_by_name("file").set_property("location", path)
    pipeline.get_by_name("sink").connect("new-sample", keep)
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(f"{path}: {message.parse_error()[0].message}")
    if not pieces:
        sys.exit(f"{path} holds no sound")
    return np.concatenate(pieces)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", help="an audio file")
    parser.add_argument("--save", metavar="NPY", help="where to write the array")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()

    Gst.init([])
    spectra = read_spectra(options.audio, options.backend)
    print(f"{spectra.dtype} {list(spectra.shape)}")
    if options.save:
        np.save(options.save, spectra)


if __name__ == "__main__":
    main()
