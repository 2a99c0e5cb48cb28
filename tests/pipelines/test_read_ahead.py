"""A file job reads on while the card opens, and gives what it would have given without that."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pipeline import SIMULATED, TIMEOUT_SECONDS, audio_caps

pytest.importorskip("gi")

# A card opens once in a process, so only the first of the two runs reads ahead.
PROGRAM = """
import itertools, sys
import numpy as np
from pipeline import PipelineError
from recorder import SINK, Gst, Recording, parse, play

def run():
    pipeline = parse(f"{sys.argv[1]} ! {SINK} name=end", "cuda")
    recording = Recording().watch(pipeline.get_by_name("end"))
    element, count, ahead = pipeline.get_by_name("filter"), itertools.count(), []
    def probe(pad, _info):
        if next(count) == 20:
            ahead.append(not element.get_static_pad("src").has_current_caps())
            exec(sys.argv[2], {"Gst": Gst, "pad": pad, "element": element, "output": recording})
        return Gst.PadProbeReturn.OK
    element.get_static_pad("sink").get_peer().add_probe(Gst.PadProbeType.BUFFER, probe)
    try:
        exec(sys.argv[3], globals() | locals())
    except PipelineError:
        assert "error-after" in sys.argv[1]
    return recording, ahead[0]

(first, first_ahead), (second, _) = run(), run()
np.testing.assert_array_equal(first.samples, second.samples)
assert first.starts == second.starts
print(first_ahead, len(first.samples))
"""
PLANES = "audioconvert ! audio/x-raw,channels=2,layout=non-interleaved"
FLUSH = """
segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0)
for event in Gst.Event.new_flush_start(), Gst.Event.new_flush_stop(True), segment:
    pad.get_peer().send_event(event)
output.pieces.clear()  # how much came out before a flush is a matter of timing
output.starts.clear()
"""
PLAY = "play(pipeline)"
RETUNE = "element.set_property('cutoff', 4000.0)"
CONTROL = """
from gi.repository import GstController
curve = GstController.InterpolationControlSource()
curve.set(Gst.SECOND // 2, 4000)
element.add_control_binding(
    GstController.DirectControlBinding.new_absolute(element, "cutoff", curve))
play(pipeline)
"""


@pytest.mark.parametrize(
    ("before", "midway", "start", "buffers"),
    [
        pytest.param("identity", "pass", PLAY, 50, id="plain"),
        pytest.param("identity", RETUNE, PLAY, 50, id="retuned"),
        pytest.param("identity", "pass", f"play(pipeline, lambda: {RETUNE})", 50, id="prerolled"),
        pytest.param("identity", "pass", CONTROL, 50, id="controlled"),
        pytest.param("identity", FLUSH, PLAY, 30, id="flushed"),
        pytest.param("identity error-after=41", "pass", PLAY, 40, id="failed"),
        pytest.param(PLANES, "pass", PLAY, 50, id="planar"),
    ],
)
def test_reading_ahead_changes_no_bit(
    backend, tmp_path, monkeypatch, before, midway, start, buffers
):
    if backend == "cpu":
        pytest.skip("the CPU needs no opening")
    monkeypatch.setenv("CUDADSP_SIMULATE_SLOW_START", "1")
    np.random.default_rng(0).normal(size=50 * 1024).astype(np.float32).tofile(tmp_path / "in")
    job = (
        f"filesrc location={tmp_path}/in ! {audio_caps(48000)} ! {before} ! "
        "cudasosfilter name=filter type=lowpass cutoff=1000"
    )
    ahead, frames = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, job, midway, start],
        cwd=Path(__file__).parent,
        timeout=TIMEOUT_SECONDS,
        text=True,
    ).split()
    assert int(frames) == buffers * 1024
    if SIMULATED:  # a real card may be quicker than the file
        assert ahead == str(start != CONTROL)
