"""A job from file to file is worked in large blocks, and nothing else is."""

import threading

import numpy as np
import pytest
from pipeline import TIMEOUT_SECONDS, audio_caps
from recorder import SINK, Gst, Recording, parse, play, reach_state, wait_until_idle

CAPS = audio_caps(48000)
FILTER = "cudasosfilter name=filter type=lowpass cutoff=1000"
BRANCH = f"tee name=t ! queue ! {FILTER} ! {SINK} name=end t. ! queue !"
BUFFERS = 1100  # of 4096 bytes, which is a block and a little


@pytest.fixture
def source(tmp_path):
    np.random.default_rng(0).normal(size=BUFFERS * 1024).astype(np.float32).tofile(tmp_path / "in")
    return f"filesrc location={tmp_path}/in ! {CAPS}"


def record(description, backend="cpu", prepare=lambda pipeline: None):
    pipeline = parse(description, backend)
    recording = Recording().watch(pipeline.get_by_name("end"))
    prepare(pipeline)
    play(pipeline)
    return recording


def at_buffer(pipeline, number, action, before="filter"):
    count = iter(range(BUFFERS))

    def probe(pad, _info):
        if next(count) == number:
            action(pad)
        return Gst.PadProbeReturn.OK

    pad = pipeline.get_by_name(before).get_static_pad("sink").get_peer()
    pad.add_probe(Gst.PadProbeType.BUFFER, probe)


def test_a_file_job_takes_bounded_blocks_and_gives_the_same_bits_each_time(backend, source):
    first, second = (record(f"{source} ! {FILTER} ! {SINK} name=end", backend) for _ in range(2))
    assert [piece.nbytes for piece in first.pieces] == [4 << 20, (BUFFERS - 1024) * 4096]
    np.testing.assert_array_equal(first.samples, second.samples)


@pytest.mark.parametrize(
    "rest",
    [
        f"{FILTER} min-block=1 ! {SINK} name=end",
        f"{FILTER} ! {SINK} name=end sync=true ts-offset={-100 * Gst.SECOND}",
        f"{BRANCH} fakesink sync=true ts-offset={-100 * Gst.SECOND}",
        f"{BRANCH} appsink sync=false wait-on-eos=false",
    ],
)
def test_nothing_is_gathered_where_somebody_may_be_waiting(source, rest):
    assert len(record(f"{source} ! {rest}").pieces) == BUFFERS


def test_beside_another_branch_the_blocks_grow_and_nothing_stalls(backend, source):
    first, second = (record(f"{source} ! {BRANCH} fakesink", backend) for _ in range(2))
    sizes = np.array([piece.nbytes for piece in first.pieces])
    assert len(sizes) < BUFFERS / 5
    assert np.all(sizes[1:] <= np.maximum(np.cumsum(sizes)[:-1] / 8 + 4096, 4096))
    np.testing.assert_array_equal(first.samples, second.samples)
    assert first.samples.size == BUFFERS * 1024


def test_a_job_with_two_branches_can_pause(source):
    pipeline = parse(f"{source} ! {BRANCH.replace('queue', 'queue max-size-buffers=2')} fakesink")
    recording = Recording().watch(pipeline.get_by_name("end"))
    midway, pausing = threading.Event(), threading.Event()
    at_buffer(pipeline, 1030, lambda _: (midway.set(), pausing.wait(TIMEOUT_SECONDS)), before="t")
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_state(TIMEOUT_SECONDS * Gst.SECOND)
    assert midway.wait(TIMEOUT_SECONDS)
    wait_until_idle()
    pipeline.set_state(Gst.State.PAUSED)
    pausing.set()
    reach_state(pipeline, 30)
    play(pipeline)
    assert recording.samples.size == BUFFERS * 1024


def test_nothing_is_gathered_before_a_mixer_with_another_input(source):
    pipeline = parse(
        f"{source} ! {FILTER} ! identity name=end ! audiomixer name=mix ! fakesink "
        f"audiotestsrc num-buffers=9 ! {CAPS} ! mix."
    )
    sizes = set()
    pipeline.get_by_name("end").connect("handoff", lambda _, buffer: sizes.add(buffer.get_size()))
    play(pipeline)
    assert sizes == {4096}


@pytest.mark.parametrize("before", ["identity", "audioconvert ! audio/x-raw,format=F32BE"])
def test_gathering_changes_no_sample_however_the_file_is_cut(backend, source, before):
    wide = source.replace(" ! ", " blocksize=3999 ! ").replace("channels=1", "channels=11")
    parsed = wide if before == "identity" else source
    gathered, plain = (
        record(f"{parsed} ! {before} ! cudasosfilter {more} ! {SINK} name=end", backend).samples
        for more in ("", "min-block=100000")
    )
    np.testing.assert_array_equal(gathered, plain)
    assert gathered.size == BUFFERS * 1024


def test_an_application_that_pushes_one_buffer_gets_its_output():
    pipeline = parse(
        f"appsrc name=in stream-type=seekable size=99999999 caps={CAPS} ! {FILTER} "
        "! appsink name=out sync=false"
    )
    pipeline.get_by_name("in").connect("seek-data", lambda *_: True)
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_by_name("in").emit("push-buffer", Gst.Buffer.new_wrapped(bytes(400)))
    sample = pipeline.get_by_name("out").emit("try-pull-sample", 60 * Gst.SECOND)
    pipeline.set_state(Gst.State.NULL)
    assert sample


def test_a_live_source_gains_no_latency():
    live = f"audiotestsrc is-live=true num-buffers=5 samplesperbuffer=48 ! {CAPS}"
    assert len(record(f"{live} ! {FILTER} ! {SINK} name=end").pieces) == 5


def test_a_property_applies_from_the_buffer_at_which_it_was_set(backend, source):
    def retuned(more):
        def prepare(pipeline):
            element = pipeline.get_by_name("filter")
            at_buffer(pipeline, 1090, lambda _: element.set_property("cutoff", 4000.0))

        return record(f"{source} ! {FILTER} {more} ! {SINK} name=end", backend, prepare).samples

    tail = slice(1080 * 1024, None)
    np.testing.assert_allclose(retuned("")[tail], retuned("min-block=1")[tail], atol=1e-4)


def test_an_event_keeps_its_place_among_gathered_samples(source):
    mark = Gst.Event.new_custom(Gst.EventType.CUSTOM_DOWNSTREAM, Gst.Structure.new_empty("mark"))
    recording = record(
        f"{source} ! {FILTER} ! {SINK} name=end",
        prepare=lambda pipeline: at_buffer(pipeline, 7, lambda pad: pad.push_event(mark)),
    )
    assert recording.pieces[0].size == 7 * 1024
