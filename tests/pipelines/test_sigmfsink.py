"""sigmfsink writes what sigmfsrc and sigmf-python read, whatever happens to it."""

import json
import subprocess
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from gst_launch import run_to_end
from pipeline import TIMEOUT_SECONDS, PipelineError, audio_caps, iq_caps, run
from recorder import Gst, parse, play

TUNED = iq_caps(1000, 1, "CS8") + ",center-frequency=1e8"
DATATYPES = {
    iq_caps(1000.5, 1, "CF32LE"): "cf32_le",
    iq_caps(1000.5, 3, "CF64LE"): "cf64_le",
    iq_caps(1000.5, 2, "CS16LE"): "ci16_le",
    iq_caps(1000.5, 1, "CS8"): "ci8",
    iq_caps(1000.5, 1, "CU8"): "cu8",
    audio_caps(8000, 2, "F32LE"): "rf32_le",
    audio_caps(8000, 1, "F64LE"): "rf64_le",
    audio_caps(8000, 3, "S32LE"): "ri32_le",
    audio_caps(8000, 1, "S16LE"): "ri16_le",
    audio_caps(8000, 1, "S8"): "ri8",
    audio_caps(8000, 1, "U8"): "ru8",
}


def metadata(stem):
    return json.loads(stem.with_suffix(".sigmf-meta").read_text())


def captures(stem, *keys):
    return [tuple(each.get(f"core:{key}") for key in keys) for each in metadata(stem)["captures"]]


def played(stem):
    run(f"sigmfsrc location={stem} ! filesink location={stem}.played", "cpu")
    return stem.with_suffix(".played").read_bytes()


def write(stem, data, caps=TUNED, settings=""):
    stem.with_suffix(".in").write_bytes(data)
    source = f"filesrc location={stem}.in blocksize=1001"
    return play(parse(f"{source} ! {caps} ! sigmfsink location={stem} {settings}"))


def stream(stem, *items, through=""):
    """Sends caps, events, and buffers that are given as (milliseconds, frames)."""
    pipeline = parse(f"identity name=head {through} ! sigmfsink location={stem} async=false")
    pad = Gst.Pad.new("src", Gst.PadDirection.SRC)
    pad.set_active(True)
    pad.link(pipeline.get_by_name("head").get_static_pad("sink"))
    pipeline.set_state(Gst.State.PLAYING)
    segment = Gst.Segment()
    segment.init(Gst.Format.TIME)
    pad.push_event(Gst.Event.new_stream_start("test"))
    pad.push_event(Gst.Event.new_caps(Gst.Caps.from_string(TUNED)))
    pad.push_event(Gst.Event.new_segment(segment))
    for item in items:
        if isinstance(item, str):
            pad.push_event(Gst.Event.new_caps(Gst.Caps.from_string(item)))
        elif isinstance(item, tuple):
            buffer = Gst.Buffer.new_wrapped(bytes(2 * item[1]))
            buffer.pts = item[0] * Gst.MSECOND
            buffer.set_flags(item[2] if len(item) > 2 else 0)
            assert pad.push(buffer) == Gst.FlowReturn.OK
        elif callable(item):
            item(pipeline)
        else:
            pad.push_event(item)
    pad.push_event(Gst.Event.new_eos())
    return play(pipeline)


@pytest.mark.parametrize(("caps", "datatype"), DATATYPES.items())
def test_every_format_comes_back_bit_for_bit(caps, datatype, tmp_path):
    data = np.random.default_rng(0).bytes(48 * 100)
    assert not write(tmp_path / "a", data, caps)
    fields = metadata(tmp_path / "a")["global"]
    assert fields["core:datatype"] == datatype
    assert f"rate={fields['core:sample_rate']:g},channels={fields['core:num_channels']}" in caps
    assert captures(tmp_path / "a", "sample_start", "frequency", "datetime") == [(0, None, None)]
    assert played(tmp_path / "a") == data


def test_sigmf_python_validates_and_reads_it(tmp_path):
    sigmf = pytest.importorskip("sigmf")
    samples = np.arange(600, dtype=np.float32).view(np.complex64).reshape(-1, 3)
    caps = iq_caps(1000, 3) + ",center-frequency=1e8,channel-spacing=500"
    write(tmp_path / "bank", samples.tobytes(), caps, r'description="a \"b\" é"')
    stream(tmp_path / "holes", (0, 100), (300, 100), TUNED.replace("1e8", "2e8"), (400, 50))
    run(f"audiotestsrc is-live=true num-buffers=2 ! sigmfsink location={tmp_path}/live", "cpu")
    read = {name: sigmf.fromfile(str(tmp_path / name)) for name in ("bank", "holes", "live")}
    for name, recording in read.items():
        recording.validate()
        sigmf.validate.validate(metadata(tmp_path / name))
    np.testing.assert_array_equal(read["bank"].read_samples(), samples)
    assert read["bank"].get_global_field("core:description") == 'a "b" é'
    assert len(read["holes"].read_samples_in_capture(2)) == 50


def test_a_hole_a_retune_and_the_end_of_a_clip_each_begin_a_capture(tmp_path):
    end_run = Gst.Event.new_custom(
        Gst.EventType.CUSTOM_DOWNSTREAM, Gst.Structure.new_empty("cudadsp-end-run")
    )
    stream(
        tmp_path / "a",
        *((0, 100), (100, 100, Gst.BufferFlags.DISCONT), (201, 100), (300, 100)),
        (405, 100, Gst.BufferFlags.DISCONT),
        *(TUNED.replace("1e8", "3e8"), TUNED.replace("1e8", "2e8"), (505, 100)),
        *((905, 100), end_run, (1005, 100), TUNED),
    )
    expected = [(0, 0, 1e8), (400, 405, 1e8), (500, 505, 2e8), (600, 905, 2e8), (700, None, 2e8)]
    assert captures(tmp_path / "a", "sample_start", "global_index", "frequency") == expected
    assert len(played(tmp_path / "a")) == 1600


def test_a_filter_that_is_retuned_begins_a_capture(tmp_path):
    def retune(pipeline):
        pipeline.get_by_name("f").set_property("frequency-offset", -200)

    tuner = "! cudafirfilter name=f frequency-offset=100"
    stream(tmp_path / "a", (0, 100), retune, (100, 100), through=tuner)
    assert captures(tmp_path / "a", "sample_start", "frequency") == [
        (0, 1e8 + 100),
        (100, 1e8 - 200),
    ]


def test_another_rate_goes_on_in_a_recording_that_replaces_none(tmp_path):
    write(tmp_path / "a-2", b"mine")
    (warning,) = stream(tmp_path / "a", (0, 100), TUNED.replace("1000", "2000"), (100, 30))
    assert "a-3" in warning
    assert [len(played(tmp_path / name)) for name in ("a", "a-2", "a-3")] == [200, 4, 60]
    assert metadata(tmp_path / "a-3")["global"]["core:sample_rate"] == 2000


def test_a_live_stream_is_given_the_time_of_day(tmp_path):
    before = time.time()
    run(f"audiotestsrc is-live=true num-buffers=2 ! sigmfsink location={tmp_path}/a", "cpu")
    ((written,),) = captures(tmp_path / "a", "datetime")
    stamp = datetime.strptime(written, "%Y-%m-%dT%H:%M:%S.%fZ").replace(tzinfo=UTC)
    assert before - 0.01 <= stamp.timestamp() <= time.time()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("2024-01-02T03:04:05.123456789Z", "2024-01-02T03:04:05.123456789Z"),
        ("2024-01-02 08:34:05+05:30", "2024-01-02T03:04:05.000000Z"),
        ("2024-01-02T03:04:05", None),
        ("yesterday", None),
        (5, None),
    ],
)
def test_a_copy_keeps_the_time_of_day_in_utc(given, expected, tmp_path):
    write(tmp_path / "a", b"abcd")
    fields = metadata(tmp_path / "a")
    fields["captures"][0]["core:datetime"] = given
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(fields))
    run(f"sigmfsrc location={tmp_path}/a ! sigmfsink location={tmp_path}/b", "cpu")
    assert captures(tmp_path / "b", "datetime") == [(expected,)]


def test_a_recording_stays_until_there_is_a_sample_to_replace_it(tmp_path):
    write(tmp_path / "a", b"precious")
    assert "no samples" in write(tmp_path / "a", b"")[0]
    assert "1 bytes into a sample" in write(tmp_path / "a", b"x")[0]
    with pytest.raises(PipelineError):
        run(f"sigmfsrc location={tmp_path}/absent ! sigmfsink location={tmp_path}/a", "cpu")
    assert played(tmp_path / "a") == b"precious"
    assert not list(tmp_path.glob(".*"))


def test_a_recording_may_replace_the_one_that_it_is_made_from(tmp_path):
    data = np.random.default_rng(0).bytes(10000)
    write(tmp_path / "a", data)
    source = f"sigmfsrc location={tmp_path}/a blocksize=100"
    run(f"{source} ! sigmfsink location={tmp_path}/a.sigmf-meta", "cpu")
    assert played(tmp_path / "a") == data
    assert captures(tmp_path / "a", "frequency") == [(1e8,)]


def test_a_link_to_another_folder_is_followed(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "a.sigmf-data").symlink_to("disk/samples")
    write(tmp_path / "a", b"abcd")
    assert (tmp_path / "disk/samples").read_bytes() == played(tmp_path / "a") == b"abcd"


@pytest.mark.parametrize(
    ("location", "cause"),
    [("", "name"), ("absent/a", "No such file"), ("a.sigmf", "archive"), ("b", "regular file")],
)
def test_a_bad_location_is_refused_at_the_start(location, cause, tmp_path):
    (tmp_path / "b.sigmf-data").mkdir()
    with pytest.raises(PipelineError, match=cause):
        run(f"audiotestsrc num-buffers=0 ! sigmfsink location={tmp_path}/{location}", "cpu")


def record_with_room(kibibytes, description):
    """A limit on the size of files fails a write as a full disk does."""
    script = f"trap '' XFSZ; ulimit -f {kibibytes}; exec gst-launch-1.0 {description}"
    ending = run_to_end(["bash", "-c", script], TIMEOUT_SECONDS)
    assert not ending.succeeded
    assert "cannot be written" in ending.printed


@pytest.mark.parametrize("kibibytes", [1, 50])
def test_a_full_disk_leaves_the_whole_samples_that_fitted(kibibytes, tmp_path):
    caps = audio_caps(8000, 3, "S16LE")
    record_with_room(kibibytes, f"audiotestsrc ! {caps} ! sigmfsink location={tmp_path}/a")
    assert (tmp_path / "a.sigmf-data").stat().st_size == kibibytes * 1024 // 6 * 6
    assert len(played(tmp_path / "a")) == kibibytes * 1024 // 6 * 6


def test_a_disk_that_is_full_from_the_start_leaves_the_older_recording(tmp_path):
    write(tmp_path / "a", b"precious")
    record_with_room(1, f"audiotestsrc ! sigmfsink location={tmp_path}/a")
    assert played(tmp_path / "a") == b"precious"


def test_no_room_for_a_capture_leaves_valid_metadata(tmp_path):
    stream(tmp_path / "a", *((100 * k, 2) for k in range(100)))
    record_with_room(2, f"sigmfsrc location={tmp_path}/a ! sigmfsink location={tmp_path}/b")
    count = len(captures(tmp_path / "b"))
    assert 10 < count < 100
    assert len(played(tmp_path / "b")) == 4 * count


def test_a_killed_process_leaves_a_recording(tmp_path):
    command = f"gst-launch-1.0 audiotestsrc is-live=true ! sigmfsink location={tmp_path}/a"
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with subprocess.Popen(command.split()) as process:
        while process.poll() is None and time.monotonic() < deadline:
            if (tmp_path / "a.sigmf-meta").exists():
                break
            time.sleep(0.01)
        process.kill()
    assert len(played(tmp_path / "a")) >= 2048


def test_each_channels_frequency_and_position_come_back(tmp_path):
    def retune(pipeline):
        pipeline.get_by_name("t").set_property("frequencies", "100000100,99999800")

    tuner = "! cudatuner name=t frequencies=100000100,100000200 bandwidth=100"
    stream(tmp_path / "a", (0, 10000), retune, (10000, 10000), through=tuner)
    told = [each["cudadsp:channel_frequencies"] for each in metadata(tmp_path / "a")["captures"]]
    assert told == [[1e8 + 100, 1e8 + 200], [1e8 + 100, 1e8 - 200]]
    write(tmp_path / "b", bytes(24), audio_caps(8000, 3) + ",channel-mask=(bitmask)0xb")
    write(tmp_path / "c", bytes(24), iq_caps(8000, 3) + ",center-frequency=5,channel-spacing=7")
    for name in "abc":
        run(f"sigmfsrc location={tmp_path}/{name} ! sigmfsink location={tmp_path}/copy", "cpu")
        assert metadata(tmp_path / "copy")["global"] == metadata(tmp_path / name)["global"]
        assert len(metadata(tmp_path / "copy")["global"]) >= 6
        copied = [
            each.get("cudadsp:channel_frequencies")
            for each in metadata(tmp_path / "copy")["captures"]
        ]
        assert copied == (told if name == "a" else [None])
