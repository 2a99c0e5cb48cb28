"""soapysrc, with a synthetic receiver whose I counts the samples and whose Q tells its settings."""

import json
import time
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from pipeline import PipelineError
from receiver import synthetic
from recorder import SINK, Gst, parse, play

FRAME = 10_000  # nanoseconds, at the receiver's own rate


class Listener:
    """`changes` gives the properties to set after the buffer of each number."""

    def __init__(self, settings="num-buffers=5", changes=None, dtype=np.int16, **arguments):
        self.pipeline = parse(
            f'soapysrc name=radio device="{synthetic(**arguments)}" {settings} ! {SINK} name=end'
        )
        self.radio = self.pipeline.get_by_name("radio")
        self.pipeline.get_by_name("end").connect("handoff", self._note)
        self.buffers, self.changes, self.dtype = [], changes or {}, dtype

    def _note(self, _sink, buffer, pad):
        samples = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), self.dtype)
        self.buffers.append(
            SimpleNamespace(
                samples=samples.reshape(-1, 2),
                start=buffer.pts,
                end=buffer.pts + buffer.duration,
                discont=buffer.has_flags(Gst.BufferFlags.DISCONT),
                caps=pad.get_current_caps().to_string(),
            )
        )
        for name, value in self.changes.get(len(self.buffers), {}).items():
            self.radio.set_property(name, value)

    def listen(self):
        self.warnings = play(self.pipeline)
        return self

    @property
    def samples(self):
        return np.concatenate([buffer.samples for buffer in self.buffers])

    @property
    def holes(self):
        """In frames, by the count of frames that came before."""
        found, frames = {}, 0
        for before, after in pairwise(self.buffers):
            frames += len(before.samples)
            assert after.discont == (after.start != before.end)
            if after.discont:
                found[frames] = (after.start - before.end) / FRAME
        return found


@pytest.mark.parametrize(
    ("arguments", "name", "dtype", "factor"),
    [
        ({}, "CS16LE", np.int16, 1),
        ({"scale": 32767}, "CS16LE", np.int16, 1),
        ({"scale": 2047}, "CS16LE", np.int16, 16),
        ({"format": "CS8"}, "CS8", np.int8, 1),
        ({"format": "CF32"}, "CF32LE", np.float32, 1),
        ({"format": "CS12"}, "CF32LE", np.float32, 1),
    ],
)
def test_samples_come_in_the_receivers_own_format(arguments, name, dtype, factor):
    heard = Listener(dtype=dtype, **arguments).listen()
    expected = np.stack([np.arange(10000) % 100, np.full(10000, -1)], axis=1)
    np.testing.assert_array_equal(heard.samples, factor * expected)
    assert f"{name}, rate=(int)100000" in heard.buffers[0].caps
    assert all(buffer.end - buffer.start == 2000 * FRAME for buffer in heard.buffers)
    assert (heard.warnings, heard.radio.props.overflows) == ([], 0)


def test_settings_reach_the_receiver_and_the_caps_tell_what_it_took():
    settings = "num-buffers=1 sample-rate=250400 center-frequency=433.92e6 gain=20 antenna=B"
    heard = Listener(settings).listen()
    assert "rate=(int)250000" in heard.buffers[0].caps
    assert "center-frequency=(double)433920000" in heard.buffers[0].caps
    assert "the receiver gives 250000" in heard.warnings[0]
    assert set(heard.samples[:, 1]) == {21}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("sample-rate=1e8", "sample-rate=.*too fast"),
        ("center-frequency=5", "center-frequency=5: the receiver takes"),
        ("gain=60", "gain=60: the receiver takes 0 to 50"),
        ("antenna=C", "antenna=C: the receiver has A, B"),
        ("channel=1", "channel=1: the receiver has 1"),
        ("! application/x-iq,format=CF32LE", "format=CS16LE, but .* only format=CF32LE"),
        ("device=driver=synthetic,band=absent", "no such receiver can be opened"),
    ],
)
def test_a_setting_that_the_receiver_refuses_is_named(settings, cause):
    with pytest.raises(PipelineError, match=cause):
        Listener(settings).listen()


def test_it_is_retuned_while_it_plays_and_a_refusal_stops_nothing():
    changes = {1: {"center-frequency": 2e8, "gain": 7}, 3: {"center-frequency": 5, "antenna": "B"}}
    heard = Listener(changes=changes).listen()
    assert [buffer.caps.split(")")[-1] for buffer in heard.buffers] == ["100000000"] + 4 * [
        "200000000"
    ]
    assert [buffer.samples[0, 1] for buffer in heard.buffers] == [-1, 7, 7, 8, 8]
    np.testing.assert_array_equal(heard.samples[:, 0], np.arange(10000) % 100)
    (warning,) = heard.warnings
    assert "center-frequency=5" in warning


@pytest.mark.parametrize("order", [1, -1])
def test_a_radio_and_the_tuner_behind_it_move_to_another_band_in_either_order(order):
    listener = Listener("num-buffers=20 ! cudatuner name=tuner frequencies=100e6", dtype=np.float32)
    steps = [
        (listener.radio, "center-frequency", 2e8),
        (listener.pipeline.get_by_name("tuner"), "frequencies", "200e6"),
    ][::order]

    def move(*_):
        if steps and len(listener.buffers) % 4 == 0:
            element, name, value = steps.pop()
            element.set_property(name, value)

    listener.pipeline.get_by_name("end").connect("handoff", move)
    assert "cover" in listener.listen().warnings[0]
    assert listener.samples[-1000:-100, 0].mean() == pytest.approx(49.5 / 32768, rel=0.05)


def test_a_tuner_behind_a_radio_has_half_the_latency():
    buffers = Listener("blocksize=400 num-buffers=30 ! cudatuner frequencies=1e8").listen().buffers
    assert buffers[0].end - buffers[0].start < 10 * Gst.MSECOND


@pytest.mark.parametrize("at", [3000, 4000])
@pytest.mark.parametrize("report", [{}, {"silent": 1}])
def test_an_overflow_is_a_hole_of_the_length_that_the_receiver_tells(at, report):
    heard = Listener(overflow=at, lose=1234, stamps=1, **report).listen()
    assert heard.holes[at] == 1234
    counts = np.arange(len(heard.samples))
    np.testing.assert_array_equal(heard.samples[:, 0], (counts + 1234 * (counts >= at)) % 100)
    assert heard.radio.props.overflows == 1
    assert "lost samples" in heard.warnings[0]


def test_without_the_receivers_times_the_clock_measures_a_hole():
    heard = Listener(overflow=3000, lose=100_000).listen()
    assert 50_000 < heard.holes[3000] < 200_000
    assert heard.radio.props.overflows == 1


def test_a_pause_in_the_samples_is_waited_out():
    heard = Listener(stall=3000, stall_ms=700).listen()
    assert heard.holes[3000] > 30_000
    np.testing.assert_array_equal(heard.samples[:, 0], np.arange(len(heard.samples)) % 100)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("vanish", "unplugged: STREAM_ERROR"),
        ("throws", "cable is out"),
        ("throws_number", "gives no reason"),
        ("stall", "timeout=0.5"),
    ],
)
def test_a_receiver_that_is_gone_is_an_error_after_its_last_sample(fault, cause):
    listener = Listener("timeout=0.5", **{fault: 3000})
    with pytest.raises(PipelineError, match=cause):
        listener.listen()
    assert len(listener.samples) == 3000


def test_a_silent_receiver_does_not_keep_the_pipeline_from_ending():
    listener = Listener("timeout=0", stall=0)
    listener.pipeline.set_state(Gst.State.PLAYING)
    time.sleep(0.1)
    listener.pipeline.send_event(Gst.Event.new_eos())
    assert not listener.listen().buffers


def test_time_goes_on_after_the_pipeline_was_paused():
    listener = Listener("num-buffers=30", stamps=1)
    listener.pipeline.set_state(Gst.State.PLAYING)
    listener.pipeline.get_state(60 * Gst.SECOND)
    listener.pipeline.set_state(Gst.State.PAUSED)
    time.sleep(0.3)
    buffers = listener.listen().buffers
    assert all(before.end <= after.start for before, after in pairwise(buffers))
    assert listener.radio.props.overflows == 0


def test_a_recording_tells_how_many_samples_an_overflow_cost(tmp_path):
    device = synthetic(overflow=3000, lose=1234, stamps=1)
    play(parse(f'soapysrc device="{device}" num-buffers=3 ! sigmfsink location={tmp_path}/a'))
    captures = json.loads((tmp_path / "a.sigmf-meta").read_text())["captures"]
    counts = [(each["core:sample_start"], each["core:global_index"]) for each in captures]
    assert counts == [(0, 0), (3000, 4234)]
    assert captures[0]["core:datetime"] < captures[1]["core:datetime"]
