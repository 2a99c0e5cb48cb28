#!/usr/bin/env python3
"""Runs a PyTorch model between cudastft and cudaistft, while the spectra stay on the GPU.

The model here makes a robot of any voice. Put your own in its place.
"""

import argparse
import sys

import gi
import gstcudadsp
import torch

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


class Robot(torch.nn.Module):
    """Turns each frame into a pulse at its centre, which no real gains could do."""

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        """Takes and returns complex numbers, [frame][channel][bin]."""
        pulses = spectra.abs().to(spectra.dtype)
        pulses[..., 1::2] *= -1
        return pulses


def replace_spectra(_mask: Gst.Element, sample: Gst.Sample, model: torch.nn.Module) -> Gst.Buffer:
    with torch.no_grad():
        spectra = model(torch.from_dlpack(gstcudadsp.Frames(sample)))
    return gstcudadsp.Frames.to_buffer(spectra.contiguous())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="an audio file")
    parser.add_argument("result", help="the WAV file to write")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()

    Gst.init([])
    backend = f"backend={options.backend}"
    pipeline = Gst.parse_launch(
        "filesrc name=in ! decodebin ! audioconvert "
        f"! cudastft name=stft {backend} fft-size=512 hop=128 window=sqrt-hann "
        f"! cudaspectrummask name=mask {backend} ! cudaistft {backend} ! wavenc ! filesink name=out"
    )
    pipeline.get_by_name("in").set_property("location", options.speech)
    pipeline.get_by_name("out").set_property("location", options.result)
    pipeline.get_by_name("mask").connect("replace-spectra", replace_spectra, Robot())

    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    stft, mask = (pipeline.get_by_name(name).get_property("stats") for name in ("stft", "mask"))
    downloaded = stft.get_value("bytes-downloaded") + mask.get_value("bytes-downloaded")
    print(
        f"{mask.get_value('frames-out')} frames on {mask.get_value('backend')}, "
        f"bytes-downloaded={downloaded}, bytes-uploaded={mask.get_value('bytes-uploaded')}"
    )


if __name__ == "__main__":
    main()
