#!/usr/bin/python3
"""Listens to many frequencies of a band at once, and saves each transmission as a WAV file.

examples/scanner.py band.sigmf-meta --fm 145.5125e6 145.61e6 --am 145.2e6 --squelch -50
examples/scanner.py --tune 145.4e6 --device driver=rtlsdr --fm 145.5125e6 145.61e6

The second listens to a radio, until Ctrl-C.
"""

import argparse
import math
import signal
import sys
import wave
from dataclasses import dataclass
from pathlib import Path

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

RATE = 24000


@dataclass
class Transmission:
    channel: int
    file: wave.Wave_write
    start: int
    end: float = math.inf


def frame_at(time: int) -> int:
    return round(time * RATE / int(Gst.SECOND))


class Receivers:
    """All the frequencies of one mode. Its methods run on one streaming thread."""

    def __init__(self, mode: str, frequencies: list[float], folder: Path) -> None:
        self.mode = mode
        self.frequencies = frequencies
        self.folder = folder
        self.transmissions: list[Transmission] = []

    def branch(self, squelch: float, backend: str) -> str:
        # The high-pass takes out AM's carrier, and the offset of an FM sender that is off tune.
        return (
            f"band. ! queue ! cudatuner backend={backend} rate={RATE} "
            f"frequencies={','.join(map(str, self.frequencies))} "
            f"! cudademod backend={backend} name={self.mode} mode={self.mode} "
            f"squelch={squelch} agc=true {'deviation=2500' * (self.mode == 'fm')} "
            f"! cudasosfilter backend={backend} type=bandpass cutoff=200 cutoff-high=4000 "
            f"! appsink name={self.mode}-audio caps=audio/x-raw,format=S16LE "
            "sync=false emit-signals=true"
        )

    def note(self, activity: Gst.Structure) -> None:
        channel, time = activity.get_value("channel"), activity.get_value("timestamp")
        if not activity.get_value("open"):
            latest = next(t for t in reversed(self.transmissions) if t.channel == channel)
            latest.end = frame_at(time)
            return
        frequency, seconds = self.frequencies[channel], time / Gst.SECOND
        level = activity.get_value("level")
        print(f"{seconds:.3f} s {frequency / 1e6:.5f} MHz {self.mode} {level:.0f} dBFS", flush=True)
        path = self.folder / f"{frequency:.0f}Hz-{self.mode}-{seconds:.3f}s.wav"
        file = wave.open(str(path), "wb")  # noqa: SIM115 - it stays open over many buffers
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        self.transmissions.append(Transmission(channel, file, frame_at(time)))

    def save(self, sink: Gst.Element) -> Gst.FlowReturn:
        buffer = sink.emit("pull-sample").get_buffer()
        audio = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), "<i2")
        audio, first = audio.reshape(-1, len(self.frequencies)), frame_at(buffer.pts)
        for each in list(self.transmissions):
            start, end = np.clip((each.start - first, each.end - first), 0, len(audio)).astype(int)
            each.file.writeframes(audio[start:end, each.channel].tobytes())
            if each.end <= first + len(audio):
                each.file.close()
                self.transmissions.remove(each)
        return Gst.FlowReturn.OK


def scan(options: argparse.Namespace) -> None:
    modes = {mode: getattr(options, mode) for mode in ("fm", "am")}
    groups = {mode: Receivers(mode, them, options.folder) for mode, them in modes.items() if them}
    branches = (group.branch(options.squelch, options.backend) for group in groups.values())
    Gst.init([])
    if options.recording:
        source, settings = "sigmfsrc", {"location": options.recording}
    else:
        source = f"soapysrc center-frequency={options.tune} sample-rate={options.rate}"
        settings = {"device": options.device}
    pipeline = Gst.parse_launch(f"{source} name=source ! tee name=band {' '.join(branches)}")
    pipeline.get_by_name("source").set_properties(**settings)
    for mode, group in groups.items():
        pipeline.get_by_name(f"{mode}-audio").connect("new-sample", group.save)

    def on_message(_bus: Gst.Bus, message: Gst.Message) -> None:
        if message.has_name("cudadsp-activity"):
            groups[message.src.name].note(message.get_structure())

    # At once, so that each message is known before the sound that it tells of.
    bus = pipeline.get_bus()
    bus.enable_sync_message_emission()
    bus.connect("sync-message::element", on_message)
    play(pipeline)


def play(pipeline: Gst.Element) -> None:
    kinds = Gst.MessageType
    wanted = kinds.EOS | kinds.ERROR | kinds.WARNING
    pipeline.set_state(Gst.State.PLAYING)
    # Ending the stream closes each transmission's file.
    signal.signal(signal.SIGINT, lambda *_: pipeline.send_event(Gst.Event.new_eos()))
    try:
        while True:  # in short waits, so that Ctrl-C gets through
            message = pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, wanted)
            if not message:
                continue
            if message.type == kinds.EOS:
                return
            if message.type == kinds.ERROR:
                sys.exit(message.parse_error().gerror.message)
            print(f"{message.src.name}: {message.parse_warning().gerror.message}", file=sys.stderr)
    finally:
        pipeline.set_state(Gst.State.NULL)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    band = parser.add_mutually_exclusive_group(required=True)
    band.add_argument("recording", nargs="?", help="of the band, as sigmfsrc reads it")
    band.add_argument("--tune", type=float, metavar="HZ", help="the centre of a radio's band")
    parser.add_argument("--device", default="", help="SoapySDR's arguments for the radio")
    parser.add_argument("--rate", type=float, default=2.4e6, metavar="HZ", help="the radio's")
    parser.add_argument("--fm", type=float, nargs="+", metavar="HZ")
    parser.add_argument("--am", type=float, nargs="+", metavar="HZ")
    parser.add_argument("--squelch", type=float, default=-50, metavar="DBFS")
    parser.add_argument("--folder", type=Path, default=Path(), help="for the WAV files")
    parser.add_argument("--backend", default="auto", choices=("auto", "cuda", "cpu"))
    options = parser.parse_args()
    if not (options.fm or options.am):
        parser.error("name a frequency with --fm or --am")
    options.folder.mkdir(parents=True, exist_ok=True)
    scan(options)


if __name__ == "__main__":
    main()
