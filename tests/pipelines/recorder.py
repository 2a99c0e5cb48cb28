"""Plays whole pipelines through PyGObject, and records what reaches their sinks."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from pipeline import TIMEOUT_SECONDS, PipelineError, with_backend

gi = pytest.importorskip("gi")
gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init([])
SINK = "fakesink signal-handoffs=true sync=false"


@dataclass
class Recording:
    """Buffers of F32 numbers, with their running times in seconds."""

    pieces: list = field(default_factory=list)
    starts: list = field(default_factory=list)
    ends: list = field(default_factory=list)
    gaps: int = 0
    caps: Gst.Caps = None

    def watch(self, sink):
        sink.connect("handoff", self._note_buffer)
        sink.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, self._note_event)
        return self

    def _note_buffer(self, _sink, buffer, pad):
        segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
        start = (buffer.pts - segment.start - segment.offset + segment.base) / Gst.SECOND
        self.caps = pad.get_current_caps()
        self.pieces.append(np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.float32))
        self.starts.append(start)
        self.ends.append(start + buffer.duration / Gst.SECOND)

    def _note_event(self, _pad, info):
        event = info.get_event()
        self.gaps += event.type == Gst.EventType.GAP and event.parse_gap()[1] > 0
        return Gst.PadProbeReturn.OK

    def field(self, name):
        return int(self.caps.to_string().split(f"{name}=(int)")[1].split(",")[0])

    @property
    def samples(self):
        return np.concatenate(self.pieces).reshape(-1, self.field("channels"))

    @property
    def times(self):
        """Of each sample, as a sink that follows every timestamp would play it."""
        counts = [piece.size // self.field("channels") for piece in self.pieces]
        rate = self.field("rate")
        return np.concatenate(
            [start + np.arange(n) / rate for start, n in zip(self.starts, counts, strict=True)]
        )


def require(*factories):
    for name in factories:
        if not Gst.ElementFactory.find(name):
            pytest.skip(f"the stock element {name} is not installed")


def parse(description, backend="cpu"):
    return Gst.parse_launch(with_backend(description, backend))


def parse_bin(description, backend):
    return Gst.parse_bin_from_description(with_backend(description, backend), True)


def seek(pipeline, flags, start=0.0, stop=None):
    until = -1 if stop is None else int(stop * Gst.SECOND)
    at = Gst.SeekType.SET
    flags |= Gst.SeekFlags.ACCURATE
    if not pipeline.seek(1, Gst.Format.TIME, flags, at, int(start * Gst.SECOND), at, until):
        raise TimeoutError("the pipeline is not ready to seek")


def wait_until_idle():
    """The players can lose a seek or a track that comes while their threads are still starting."""
    tasks = Path("/proc/self/task")

    def is_busy(task):
        with suppress(OSError):  # it has ended
            return (task / "stat").read_text().rpartition(")")[2].split()[0] in "RD"

    quiet = 0
    for _ in range(2000):
        time.sleep(0.002)
        quiet = quiet + 1 if sum(bool(is_busy(task)) for task in tasks.iterdir()) == 1 else 0
        if quiet == 3:
            return


def reach_state(pipeline, seconds):
    if pipeline.get_state(seconds * Gst.SECOND)[0] == Gst.StateChangeReturn.ASYNC:
        raise TimeoutError("the pipeline has not prerolled")


def play(
    pipeline, once_paused=None, on_segment_done=None, until_warning=False, seconds=TIMEOUT_SECONDS
):
    """Plays to the end, and returns the warnings."""
    kinds = Gst.MessageType
    wanted = kinds.EOS | kinds.ERROR | kinds.WARNING | kinds.SEGMENT_DONE
    warnings = []
    try:
        if once_paused:
            pipeline.set_state(Gst.State.PAUSED)
            reach_state(pipeline, seconds)
            wait_until_idle()
            once_paused()
        pipeline.set_state(Gst.State.PLAYING)
        while True:
            message = pipeline.get_bus().timed_pop_filtered(seconds * Gst.SECOND, wanted)
            if not message:
                raise TimeoutError("the pipeline has stalled")
            if message.type == kinds.ERROR:
                raise PipelineError(message.parse_error()[0].message)
            if message.type == kinds.WARNING:
                warnings.append(message.parse_warning()[0].message)
            if message.type == kinds.SEGMENT_DONE:
                reach_state(pipeline, seconds)  # a seek before that would deadlock GstBin
                on_segment_done()
            if message.type == kinds.EOS or (until_warning and warnings):
                return warnings
    finally:
        pipeline.set_state(Gst.State.NULL)


def record(description, backend="cpu"):
    pipeline = parse(f"{description} ! {SINK} name=end", backend)
    recording = Recording().watch(pipeline.get_by_name("end"))
    play(pipeline)
    return recording


def fill(appsrc, packets):
    """Queues each (seconds, bytes), and then the end."""
    for seconds, data in packets:
        buffer = Gst.Buffer.new_wrapped(data)
        buffer.pts = buffer.dts = round(seconds * Gst.SECOND)
        appsrc.emit("push-buffer", buffer)
    appsrc.emit("end-of-stream")
