#!/usr/bin/python3
"""Adds white noise to speech, takes it out again with cudaspectrummask, and measures the gain."""

import argparse
import sys

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

Samples = NDArray[np.float32]

RATE = 16000
AUDIO = f"audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate={RATE}"
HOP = 128
LEARNING_FRAMES = 60  # of noise alone, before the speech


class WienerGains:
    """Learns the noise from the first frames, then follows each bin's signal-to-noise ratio."""

    def __init__(self) -> None:
        self.noise_frames: list[Samples] = []
        self.noise = self.last_speech = np.zeros(1, np.float32)

    def __call__(self, _mask: Gst.Element, sample: Gst.Sample) -> GLib.Bytes:
        caps, buffer = sample.get_caps(), sample.get_buffer()
        bins = Gst.Structure.new_from_string(caps.to_string()).get_value("bins")
        spectra = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.complex64)
        gains = [self.next_frame(power) for power in np.abs(spectra.reshape(-1, bins)) ** 2]
        return GLib.Bytes.new(np.array(gains).tobytes())

    def next_frame(self, power: Samples) -> Samples:
        if len(self.noise_frames) < LEARNING_FRAMES:
            self.noise_frames.append(power)
            self.noise = np.mean(self.noise_frames, axis=0)
            return np.zeros_like(power)
        # Leaning on the last frame's result keeps stray peaks of noise from ringing through.
        speech = 0.9 * self.last_speech + 0.1 * np.maximum(power - self.noise, 0)
        gains: Samples = speech / (speech + self.noise)
        self.last_speech = gains**2 * power
        return gains


def run(pipeline: Gst.Pipeline, signal: Samples | None = None) -> Samples:
    """Feeds `signal` to the element named "in", and returns what reaches the one named "out"."""
    pieces = [b""]

    def keep(_sink: Gst.Element, buffer: Gst.Buffer, _pad: Gst.Pad) -> None:
        pieces.append(buffer.extract_dup(0, buffer.get_size()))

    if sink := pipeline.get_by_name("out"):
        sink.set_property("signal-handoffs", True)
        sink.connect("handoff", keep)
    pipeline.set_state(Gst.State.PLAYING)
    if signal is not None:
        source = pipeline.get_by_name("in")
        for start in range(0, len(signal), RATE // 10):
            piece = signal[start : start + RATE // 10]
            source.emit("push-buffer", Gst.Buffer.new_wrapped(piece.tobytes()))
        source.emit("end-of-stream")
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    return np.frombuffer(b"".join(pieces), np.float32)


def read(path: str, backend: str) -> Samples:
    pipeline = Gst.parse_launch(
        f"filesrc name=file ! decodebin ! audioconvert ! cudaresample backend={backend} "
        f"! {AUDIO} ! fakesink name=out"
    )
    pipeline.get_by_name("file").set_property("location", path)
    return run(pipeline)


def write(path: str, signal: Samples) -> None:
    pipeline = Gst.parse_launch(f"appsrc name=in caps={AUDIO} ! wavenc ! filesink name=file")
    pipeline.get_by_name("file").set_property("location", path)
    run(pipeline, signal)


def denoise(noisy: Samples, backend: str) -> Samples:
    pipeline = Gst.parse_launch(
        f"appsrc name=in caps={AUDIO} ! cudastft backend={backend} fft-size={4 * HOP} hop={HOP} "
        f"! cudaspectrummask backend={backend} name=mask ! cudaistft backend={backend} "
        f"! {AUDIO} ! fakesink name=out"
    )
    pipeline.get_by_name("mask").connect("compute-gains", WienerGains())
    return run(pipeline, noisy)


def snr_in_db(speech: Samples, estimate: Samples) -> float:
    return float(20 * np.log10(np.linalg.norm(speech) / np.linalg.norm(estimate - speech)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="an audio file")
    parser.add_argument("--snr", type=float, default=0, help="of the noisy speech, in dB")
    parser.add_argument("--noisy", metavar="WAV", help="where to write the noisy speech")
    parser.add_argument("--denoised", metavar="WAV", help="where to write the result")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()

    Gst.init([])
    speech = read(options.speech, options.backend)
    if not speech.any():
        sys.exit(f"{options.speech} is silent")
    lead = (LEARNING_FRAMES + 2) * HOP
    level = np.sqrt(np.mean(speech**2)) * 10 ** (-options.snr / 20)
    noise = np.random.default_rng(0).normal(0, level, lead + len(speech)).astype(np.float32)
    noisy = noise + np.pad(speech, (lead, 0))
    denoised = denoise(noisy, options.backend)

    for path, signal in ((options.noisy, noisy), (options.denoised, denoised)):
        if path:
            write(path, signal[lead:])
    before, after = (snr_in_db(speech, signal[lead:]) for signal in (noisy, denoised))
    print(f"SNR {before:z.1f} dB before, {after:.1f} dB after: a gain of {after - before:.1f} dB")


if __name__ == "__main__":
    main()
