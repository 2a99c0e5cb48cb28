"""A job from file to file is worked in large blocks, and nothing else is."""

import threading

import numpy as np
import pytest
from pipeline import TIMEOUT_SECONDS, PipelineError, audio_caps
from recorder import SINK, Gst, Recording, gi, parse, play, reach_state, require, wait_until_idle

CAPS = audio_caps(48000)
FILTER = "cudasosfilter name=filter type=lowpass cutoff=1000"
BRANCH = f"tee name=t ! queue ! {FILTER} ! {SINK} name=end t. ! queue !"
BUFFERS = 1100  # of 4096 bytes, which is a block and a little
START = 12  # of them last a quarter of a second, and are not gathered
BLOCKS = [4096] * START + [4 << 20, (BUFFERS - START - 1024) * 4096]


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


def sizes_of(recording):
    return [piece.nbytes for piece in recording.pieces]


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
    assert sizes_of(first) == BLOCKS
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
    sizes = np.array(sizes_of(first))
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


@pytest.mark.parametrize(
    ("job", "gathers"),
    [
        ("{0} ! {1} ! audiomixer name=mix ! fakesink {0} ! cudasosfilter ! mix.", True),
        (
            "{0} ! cudasosfilter ! tee name=t ! queue ! {1} ! audiomixer name=mix ! fakesink "
            "t. ! queue ! mix.",
            False,
        ),
        ("concat name=c ! {1} ! fakesink {0} ! c. {0} ! c.", True),
        ("{0} ! {1} ! encodebin profile=audio/x-vorbis ! fakesink", True),
        ("multifilesrc location={2}/part%d caps={3} ! {1} ! fakesink", True),
    ],
    ids=["two files mixed", "wet and dry mixed", "concat", "encodebin", "multifilesrc"],
)
def test_a_job_gathers_unless_another_branch_would_stall(source, tmp_path, job, gathers):
    require("vorbisenc", "multifilesrc")
    for part in range(30):
        (tmp_path / f"part{part}").write_bytes(bytes(4096))
    short = source.replace(" ! ", " num-buffers=30 ! ")
    pipeline = parse(job.format(short, FILTER, tmp_path, CAPS))
    element, taken = pipeline.get_by_name("filter"), []
    at_buffer(pipeline, 25, lambda _: taken.append(element.props.stats.get_value("frames-in")))
    play(pipeline)
    assert taken == [(START if gathers else 25) * 1024]


@pytest.mark.parametrize("between", ["", "cudaresample !", "cudasosfilter min-block=1 !"])
def test_stock_elements_get_buffers_of_the_usual_size(backend, source, between):
    cut, whole = (
        record(f"{source} ! {FILTER} ! {between} {stock} ! {SINK} name=end", backend)
        for stock in ("volume", "identity")
    )
    assert max(sizes_of(cut)) == 40 * 48 * 4
    np.testing.assert_array_equal(cut.samples, whole.samples)
    np.testing.assert_allclose(cut.times, whole.times, atol=1e-8)


def test_a_controller_acts_in_time_behind_an_element_that_gathers(source):
    gi.require_version("GstController", "1.0")
    from gi.repository import GstController

    def control(pipeline):
        element, curve = pipeline.get_by_name("filter"), GstController.InterpolationControlSource()
        curve.set(0, 100)
        curve.set(5 * Gst.SECOND, 10000)
        element.add_control_binding(
            GstController.DirectControlBinding.new_absolute(element, "cutoff", curve)
        )

    job = f"{source} ! cudasosfilter ! {FILTER} ! {SINK} name=end"
    samples = record(job, prepare=control).samples
    assert samples[4 * 48000 : 5 * 48000].std() < 0.1 < 0.5 < samples[5 * 48000 : 6 * 48000].std()


def test_a_property_that_is_set_after_the_preroll_applies_at_once(source):
    pipeline = parse(f"{source} ! {FILTER} ! {SINK} name=end")
    recording = Recording().watch(pipeline.get_by_name("end"))
    play(pipeline, lambda: pipeline.get_by_name("filter").set_property("cutoff", 10000.0))
    assert recording.samples[4800:9600].std() > 0.5


@pytest.mark.parametrize("after", ["", "cudasosfilter ! queue !"])
def test_an_error_upstream_comes_after_the_samples_before_it(backend, source, after):
    job = f"{source} ! identity error-after=101 ! {FILTER} ! {after} {SINK} name=end"
    pipeline = parse(job, backend)
    recording, at_error = Recording().watch(pipeline.get_by_name("end")), []
    pipeline.get_bus().enable_sync_message_emission()
    pipeline.get_bus().connect(
        "sync-message::error", lambda *_: at_error.append(sum(sizes_of(recording)))
    )
    with pytest.raises(PipelineError):
        play(pipeline)
    assert at_error[0] == 100 * 4096


def test_an_error_gets_out_of_a_pipeline_that_never_prerolls(source):
    job = f"{source} ! identity error-after=5 ! {BRANCH} valve drop=true ! fakesink"
    with pytest.raises(PipelineError):
        play(parse(job))


def test_planes_are_gathered_like_interleaved_samples(backend, source):
    three = source.replace("channels=1", "channels=3,channel-mask=(bitmask)0")
    three = three.replace(" ! ", " blocksize=3996 num-buffers=1100 ! ")
    planar, interleaved = (
        record(
            f"{three} ! audioconvert ! audio/x-raw,layout={layout} ! cudasosfilter "
            f"! audio/x-raw,layout=interleaved ! {SINK} name=end",
            backend,
        )
        for layout in ("non-interleaved", "interleaved")
    )
    assert sizes_of(planar) == sizes_of(interleaved)
    np.testing.assert_array_equal(planar.samples, interleaved.samples)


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
        prepare=lambda pipeline: at_buffer(pipeline, START + 7, lambda pad: pad.push_event(mark)),
    )
    assert recording.pieces[START].size == 7 * 1024


@pytest.mark.parametrize(("blocksize", "more"), [(4096, ""), (4096, "min-block=1"), (3999, "")])
@pytest.mark.parametrize("rate", [8000, 48000, 96000])
def test_a_resampler_has_no_break_where_downstream_changes_its_rate(
    backend, tmp_path, blocksize, more, rate
):
    np.sin(np.arange(20 * 1024) * 2 * np.pi / 100).astype(np.float32).tofile(tmp_path / "in")
    pipeline = parse(
        f"filesrc location={tmp_path}/in blocksize={blocksize} ! {CAPS} "
        f"! cudaresample {more} name=filter "
        f"! capsfilter name=rate caps=audio/x-raw,rate=16000 ! {SINK} name=end",
        backend,
    )
    end, rates = pipeline.get_by_name("end"), []
    recording = Recording().watch(end)
    end.connect("handoff", lambda *_: rates.append(recording.field("rate")))
    wanted = Gst.Caps.from_string(f"audio/x-raw,rate={rate}")
    at_buffer(pipeline, 15, lambda _: pipeline.get_by_name("rate").set_property("caps", wanted))
    play(pipeline)
    times = np.concatenate(
        [
            start + np.arange(piece.size) / hertz
            for start, piece, hertz in zip(recording.starts, recording.pieces, rates, strict=True)
        ]
    )
    assert rates[-1] == rate
    assert np.diff(times).max() < 1 / 16000 + 1 / rate
    inner = (times > 0.02) & (times < 0.4)
    error = recording.samples[:, 0] - np.sin(2 * np.pi * 480 * times)
    assert np.abs(error[inner]).max() < 1e-3
