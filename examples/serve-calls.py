#!/usr/bin/python3
"""Turns telephone calls that arrive as RTP into log-mel features, all through one chain.

It makes the calls itself, from a 16 kHz mono WAV file, and sends them to a port of its own on
loopback. Some are then served alone, to show that a call in a batch gets the same features.
"""

import argparse
import socket
import struct
import sys
import threading
import time
import wave
from dataclasses import dataclass, field

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

RATE = 16000
PACKET = 320  # samples: 20 ms
PAYLOAD_TYPE = 96
HANG_UP_SECONDS = 1.0  # without a packet


def chain(backend: str) -> str:
    return (
        f"cudasosfilter backend={backend} type=highpass cutoff=80 ! cudamelspectrogram "
        f"backend={backend} fft-size=400 hop=160 bands=80 pad-mode=zeros output=log10"
    )


def floats_of(sample: Gst.Sample) -> NDArray[np.float32]:
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.float32)


@dataclass
class Line:
    """The elements and pads that one call has to itself."""

    receiver: Gst.Element
    sink: Gst.Element
    into_batch: Gst.Pad
    out_of_batch: Gst.Pad
    last_packet: float = field(default_factory=time.monotonic)
    has_hung_up: bool = False


class Server:
    def __init__(self, slots: int, latency_ms: int, backend: str) -> None:
        self.pipeline = Gst.parse_launch(
            "udpsrc name=port address=127.0.0.1 port=0 buffer-size=200000 caps=application/x-rtp,"
            f"media=audio,encoding-name=L16,clock-rate={RATE},channels=1,payload={PAYLOAD_TYPE} "
            "! rtpssrcdemux name=callers "
            f"cudabatch name=in backend={backend} slots={slots} latency={latency_ms * Gst.MSECOND} "
            f"! {chain(backend)} ! cudaunbatch name=out backend={backend}"
        )
        self.callers, self.batch, self.unbatch = map(
            self.pipeline.get_by_name, ("callers", "in", "out")
        )
        self.lines: dict[int, Line] = {}  # by SSRC
        self.features: dict[int, list[NDArray[np.float32]]] = {}
        self.callers.connect("new-ssrc-pad", self.answer)
        self.pipeline.set_state(Gst.State.PLAYING)
        self.port: int = self.pipeline.get_by_name("port").props.port

    def answer(self, _callers: Gst.Element, ssrc: int, packets: Gst.Pad) -> None:
        into_batch = self.batch.request_pad_simple("sink_%u")
        if into_batch is None:  # every slot is in use
            packets.add_probe(Gst.PadProbeType.BUFFER, lambda *_: Gst.PadProbeReturn.DROP)
            return
        out_of_batch = self.unbatch.request_pad_simple(into_batch.props.name.replace("sink", "src"))
        receiver = Gst.parse_bin_from_description(
            "rtpjitterbuffer mode=none latency=20 ! rtpL16depay", True
        )
        sink = Gst.parse_launch("appsink sync=false async=false wait-on-eos=false")
        line = Line(receiver, sink, into_batch, out_of_batch)

        def note_packet(*_: object) -> Gst.PadProbeReturn:
            line.last_packet = time.monotonic()
            return Gst.PadProbeReturn.DROP if line.has_hung_up else Gst.PadProbeReturn.OK

        packets.add_probe(Gst.PadProbeType.BUFFER, note_packet)
        for element in (sink, receiver):
            self.pipeline.add(element)
        out_of_batch.link(sink.sinkpads[0])
        receiver.srcpads[0].link(into_batch)
        packets.link(receiver.sinkpads[0])
        for element in (sink, receiver):
            element.sync_state_with_parent()
        self.features[ssrc] = []
        self.lines[ssrc] = line

    def attend(self) -> None:
        """Collects the features so far, and frees the slots of calls that are over."""
        if message := self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            self.pipeline.set_state(Gst.State.NULL)
            sys.exit(message.parse_error()[0].message)
        for ssrc, line in list(self.lines.items()):
            while sample := line.sink.emit("try-pull-sample", 0):
                self.features[ssrc].append(floats_of(sample))
            if line.has_hung_up and line.sink.props.eos:
                self.free(ssrc)
            elif not line.has_hung_up and time.monotonic() - line.last_packet > HANG_UP_SECONDS:
                line.has_hung_up = True
                line.receiver.sinkpads[0].send_event(Gst.Event.new_eos())

    def free(self, ssrc: int) -> None:
        line = self.lines[ssrc]
        self.callers.emit("clear-ssrc", ssrc)
        for element in (line.receiver, line.sink):
            element.set_state(Gst.State.NULL)
            self.pipeline.remove(element)
        self.unbatch.release_request_pad(line.out_of_batch)
        self.batch.release_request_pad(line.into_batch)
        del self.lines[ssrc]


def make_calls(path: str, count: int, longest: int) -> list[NDArray[np.int16]]:
    with wave.open(path) as file:
        if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, RATE):
            sys.exit(f"{path} must hold 16-bit mono at {RATE} Hz")
        speech = np.frombuffer(file.readframes(file.getnframes()), np.int16)
    if not speech.size:
        sys.exit(f"{path} holds no sound")
    random = np.random.default_rng(0)
    starts, lengths = random.integers(0, speech.size, count), random.integers(0, longest, count) + 1
    return [
        speech.take(start + np.arange(packets * PACKET), mode="wrap")
        for start, packets in zip(starts, lengths, strict=True)
    ]


def dial(calls: list[NDArray[np.int16]], server: Server, slots: int) -> None:
    """Sends the calls in real time, and begins each once the server has room for it."""
    sent: dict[int, int] = {}  # packets, by SSRC
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        while len(sent) < len(calls) or any(n * PACKET < calls[s].size for s, n in sent.items()):
            due = time.monotonic() + PACKET / RATE
            over = len(server.features) - len(server.lines)
            if len(sent) < len(calls) and len(sent) - over < slots:
                sent[len(sent)] = 0
            for ssrc, number in sent.items():
                if (samples := calls[ssrc][number * PACKET :][:PACKET]).size:
                    header = struct.pack(
                        "!BBHII", 0x80, PAYLOAD_TYPE, number, number * PACKET, ssrc
                    )
                    out.sendto(header + samples.astype(">i2").tobytes(), ("127.0.0.1", server.port))
                    sent[ssrc] += 1
            time.sleep(max(due - time.monotonic(), 0))


def serve_alone(call: NDArray[np.int16], backend: str) -> NDArray[np.float32]:
    pipeline = Gst.parse_launch(
        f"appsrc name=in caps=audio/x-raw,format=S16LE,layout=interleaved,rate={RATE},channels=1 "
        f"! {chain(backend)} ! appsink name=out sync=false"
    )
    source, sink = map(pipeline.get_by_name, ("in", "out"))
    pipeline.set_state(Gst.State.PLAYING)
    source.emit("push-buffer", Gst.Buffer.new_wrapped(call.tobytes()))
    source.emit("end-of-stream")
    features = [floats_of(sample) for sample in iter(lambda: sink.emit("pull-sample"), None)]
    pipeline.set_state(Gst.State.NULL)
    return np.concatenate(features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="a WAV file")
    parser.add_argument("--slots", type=int, default=64)
    parser.add_argument("--longest", type=int, default=100, help="a call's most packets of 20 ms")
    parser.add_argument("--latency", type=int, default=100, help="ms to wait for a late call")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()
    if min(options.slots, options.longest, options.latency) < 1 or options.longest > 65535:
        parser.error("--slots and --latency must be at least 1, and --longest from 1 to 65535")

    Gst.init([])
    try:
        calls = make_calls(options.speech, 2 * options.slots, options.longest)
    except (OSError, EOFError, wave.Error) as error:
        sys.exit(f"{options.speech} cannot be read as a WAV file: {error}")
    server = Server(options.slots, options.latency, options.backend)
    callers = threading.Thread(target=dial, args=(calls, server, options.slots), daemon=True)
    callers.start()
    last_busy = time.monotonic()
    while time.monotonic() - last_busy < HANG_UP_SECONDS:
        server.attend()
        last_busy = time.monotonic() if callers.is_alive() or server.lines else last_busy
        time.sleep(PACKET / RATE)
    server.pipeline.set_state(Gst.State.NULL)
    speech = sum(calls[ssrc].size for ssrc in server.features) / RATE
    print(f"{len(server.features)} calls in {options.slots} slots: {speech:.0f} s of speech")

    for ssrc in list(server.features)[-4:]:
        power = 10 ** np.concatenate(server.features[ssrc])
        expected = 10 ** serve_alone(calls[ssrc], options.backend)
        if power.shape != expected.shape:
            print(f"call {ssrc} lost packets, so it has a hole")
            continue
        difference = np.linalg.norm(power - expected) / np.linalg.norm(expected)
        print(f"call {ssrc}: relative difference from being served alone: {difference:.1e}")


if __name__ == "__main__":
    main()
