"""Every element that gives a signal, beside a stock filter, on what real sources deliver.

The stock filter sets how many samples there are and when. Their values are those that the same
element makes of each unbroken stretch in one piece.
"""

import struct
import threading
import wave
from dataclasses import dataclass

import numpy as np
import pytest
from pipeline import SIMULATED, PipelineError, assert_filter_accuracy, audio_caps, process
from recorder import (
    SINK,
    Gst,
    Recording,
    fill,
    parse,
    parse_bin,
    play,
    record,
    require,
    seek,
    wait_until_idle,
)

RATE = 48000
CAPS = audio_caps(RATE, 2)
DECODED = f"audioconvert ! {CAPS}"
STOCK = "audiocheblimit mode=low-pass cutoff=1000"
TOLERANCE = 0.040
REVERB = ",".join(f"{tap:.5f}" for tap in np.random.default_rng(0).normal(0, 0.01, 2400))


@dataclass(frozen=True)
class Subject:
    elements: str
    memory: float = 0  # seconds, as exactly as the holes here need


SUBJECTS = [
    Subject("cudasosfilter type=highpass cutoff=100 zero-phase=true", 0.07),
    Subject(f"cudafirfilter taps={REVERB}", 0.05),
    Subject("cudasosfilter type=lowpass cutoff=1000"),
    Subject("cudasosfilter type=highpass cutoff=100 min-block=30000", 0.07),
    Subject("cudafirfilter type=lowpass cutoff=4000"),
    Subject("cudafirfilter interpolation=2 decimation=3"),
    Subject("cudaresample rate=44100"),
    Subject("cudachannelmix select=1,0 ! cudareference"),
    Subject("rawiqparse ! cudademod mode=am"),
    Subject("rawiqparse ! cudachannelizer channels=2 ! cudademod mode=iq"),
    Subject("rawiqparse ! cudatuner frequencies=0 bandwidth=7000 rate=16000 ! cudademod mode=iq"),
    Subject("cudastft fft-size=512 ! cudaspectrummask ! cudaistft"),
    Subject("cudafft size=1000 ! cudafft inverse=true"),
    Subject("cudastft post-messages=true ! audio/x-raw ! identity"),
][: 2 if SIMULATED else None]


def music(seconds):
    time = np.arange(round(seconds * RATE))[:, None] / RATE
    return 0.3 * np.sin(2 * np.pi * np.array([443, 617]) * time) + 0.2 * np.sin(900 * time)


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return f"filesrc location={path} ! wavparse"


def encode(path, samples, encoders, beside=""):
    require(*(part.split()[0] for part in encoders.split("!") if "/" not in part))
    source = write_wav(path.with_suffix(".source"), samples)
    play(parse(f"{source} ! audioconvert ! {encoders} ! filesink location={path} {beside}"))
    return path


def assert_like_stock(subject, ours, given, stock):
    samples, times = given.samples, stock.times
    assert len(times) == len(samples)
    holes = np.flatnonzero(np.diff(times) > max(subject.memory, 0.003)) + 1
    channels, rate = ours.field("channels"), ours.field("rate")
    expected, expected_times = [], []
    for run, run_times in zip(np.split(samples, holes), np.split(times, holes), strict=True):
        made = process(run, CAPS, subject.elements, "cpu").reshape(-1, channels)
        places = np.arange(len(made)) * RATE / rate
        within = np.minimum(places.astype(int), len(run) - 1)
        expected.append(made)
        expected_times.append(run_times[within] + (places - within) / RATE)
    assert len(ours.samples) == sum(map(len, expected)), subject.elements[:60]
    assert_filter_accuracy(ours.samples, np.concatenate(expected), samples)
    assert np.abs(ours.times - np.concatenate(expected_times)).max() <= TOLERANCE
    assert np.all(np.array(ours.starts[1:]) >= np.array(ours.ends[:-1]) - 1e-8)
    assert ours.gaps == stock.gaps


def compare_behind(source, backend, prepare=lambda pipeline: {}):
    """Feeds all subjects from one source, which thus need not give the same twice."""
    branches = ["identity", STOCK, *(subject.elements for subject in SUBJECTS)]
    tails = (f"t. ! queue ! {branch} ! {SINK} name=end{i}" for i, branch in enumerate(branches))
    pipeline = parse(f"{source} ! {DECODED} ! tee name=t {' '.join(tails)}", backend)
    given, stock, *others = (
        Recording().watch(pipeline.get_by_name(f"end{i}")) for i in range(len(branches))
    )
    assert not play(pipeline, **prepare(pipeline))
    for subject, ours in zip(SUBJECTS, others, strict=True):
        assert_like_stock(subject, ours, given, stock)
    return stock


@pytest.mark.parametrize(
    "encoders",
    [
        "wavenc",
        "flacenc",
        "audio/x-raw,format=S24_32LE ! flacenc",
        "vorbisenc ! oggmux",
        "opusenc ! oggmux",
        "lamemp3enc",
        "lamemp3enc ! mpegaudioparse ! mp4mux",
        "audio/x-raw,format=S16BE ! qtmux",
        "vorbisenc ! matroskamux",
    ],
)
def test_containers_and_codecs(backend, tmp_path, encoders):
    media = encode(tmp_path / "media", music(1.2), encoders)
    compare_behind(f"filesrc location={media} ! decodebin", backend)


def video(seconds):
    return (
        f"videotestsrc num-buffers={5 * seconds} ! video/x-raw,width=16,height=16,framerate=5/1 "
        "! jpegenc ! mux."
    )


def test_audio_that_ends_before_its_video_gains_no_samples(backend, tmp_path):
    media = encode(tmp_path / "media", music(1), "flacenc ! matroskamux name=mux", video(6))
    stock = compare_behind(f"filesrc location={media} ! decodebin", backend)
    assert stock.gaps > 0


def test_a_track_that_starts_late_refuses_no_setting_on_provisional_caps(backend, tmp_path):
    require("lamemp3enc", "mpg123audiodec")
    track = f"{write_wav(tmp_path / 'in', music(1))} ! lamemp3enc ! mpegaudioparse"
    muxing = parse(
        f"mp4mux name=mux ! filesink location={tmp_path}/late "
        f"{track} name=late ! mux.audio_0 {track} ! mux.audio_1"
    )
    muxing.get_by_name("late").get_static_pad("src").set_offset(4 * Gst.SECOND)
    play(muxing)
    source = (
        f"filesrc location={tmp_path}/late ! qtdemux name=d d.audio_1 ! fakesink async=false "
        "d.audio_0 ! queue ! mpegaudioparse ! mpg123audiodec"
    )
    ours = record(f"{source} ! cudasosfilter type=lowpass cutoff=8000", backend)
    stock = record(f"{source} ! audioconvert ! audio/x-raw,format=F32LE ! {STOCK}")
    assert ours.field("rate") == RATE
    assert np.abs(ours.times - stock.times).max() <= TOLERANCE
    assert ours.starts[0] == pytest.approx(4, abs=TOLERANCE)


def test_opus_that_sends_nothing_in_silence(backend, tmp_path):
    require("opusenc", "rtpopuspay")
    bursts = music(4.5) * (np.arange(int(4.5 * RATE)) % (2 * RATE) < RATE / 2)[:, None]
    stock = compare_behind(
        f"{write_wav(tmp_path / 'bursts', bursts)} ! opusenc dtx=true audio-type=voice "
        "bitrate-type=vbr ! rtpopuspay dtx=true ! rtpopusdepay ! opusdec",
        backend,
    )
    assert len(stock.samples) < 3.5 * RATE


def rtp_packets(seconds, pace):
    """20 ms of L16 each, stamped by a clock that runs at `pace` times the sender's."""
    frames = RATE // 50
    for number, samples in enumerate((music(seconds) * 32767).reshape(-1, frames, 2)):
        header = struct.pack(">BBHII", 0x80, 96, number, number * frames, 1)
        yield number / 50 * pace, header + samples.astype(">i2").tobytes()


def compare_over_rtp(packets, backend, receiver="identity"):
    def prepare(pipeline):
        pipeline.set_state(Gst.State.PAUSED)
        fill(pipeline.get_by_name("network"), packets)
        return {}

    caps = "application/x-rtp,media=audio,clock-rate=48000,encoding-name=L16,channels=2,payload=96"
    source = f"appsrc name=network format=time max-bytes=0 caps={caps} ! {receiver} ! rtpL16depay"
    return compare_behind(source, backend, prepare)


@pytest.mark.parametrize("receiver", ["identity", "rtpjitterbuffer mode=none do-lost=true"])
def test_rtp_with_loss_and_reordering(backend, receiver):
    packets = list(rtp_packets(1.4, 1))
    packets[20], packets[21] = packets[21], packets[20]
    del packets[40:50], packets[9]
    stock = compare_over_rtp(packets, backend, receiver)
    assert len(stock.samples) <= 59 * 960


@pytest.mark.parametrize("pace", [0.99, 1.01])
def test_rtp_from_a_sender_whose_clock_drifts(backend, pace):
    compare_over_rtp(list(rtp_packets(7, pace)), backend)


@pytest.fixture
def halves(tmp_path):
    parts = np.split(music(1.2), [29001])
    return [encode(tmp_path / f"{i}.flac", part, "flacenc") for i, part in enumerate(parts)]


def test_concat(backend, halves):
    inputs = " ".join(f"filesrc location={half} ! decodebin ! identity ! c." for half in halves)
    compare_behind(f"{inputs} concat name=c", backend)


def loop(pipeline):
    rounds = [Gst.SeekFlags.NONE, Gst.SeekFlags.SEGMENT]
    return {
        "once_paused": lambda: seek(pipeline, Gst.SeekFlags.FLUSH | Gst.SeekFlags.SEGMENT),
        "on_segment_done": lambda: seek(pipeline, rounds.pop()),
    }


def skip_ahead(pipeline):
    return {"once_paused": lambda: seek(pipeline, Gst.SeekFlags.FLUSH, 0.25)}


def queue_next(player, sink, track):
    started = threading.Event()
    rest = [track.as_uri()]

    def on_about_to_finish(source):
        if rest:
            started.wait(1)
            wait_until_idle()
            source.set_property("uri", rest.pop())

    sink.connect("handoff", lambda *_: started.set())
    player.connect("about-to-finish", on_about_to_finish)


@pytest.mark.parametrize("player", ["playbin", "playbin3"])
@pytest.mark.parametrize("action", ["gapless", loop, skip_ahead])
def test_players(backend, halves, player, action):
    def listen(elements, tries=4):
        pipeline = Gst.ElementFactory.make(player)
        pipeline.set_property("uri", halves[0].as_uri())
        Gst.util_set_object_arg(pipeline, "flags", "audio+native-audio")
        described = f"audioconvert ! capsfilter caps={CAPS} ! {elements}"
        pipeline.set_property("audio-filter", parse_bin(described, backend))
        sink = parse(SINK)
        pipeline.set_property("audio-sink", sink)
        recording = Recording().watch(sink)
        if action == "gapless":
            queue_next(pipeline, sink, halves[1])
        try:
            play(
                pipeline,
                seconds=10 if player == "playbin3" else 60,
                **({} if action == "gapless" else action(pipeline)),
            )
        except TimeoutError:
            # In 1.22 it stalls in about one of 200 such plays, with stock filters alone too.
            if player != "playbin3" or tries == 1:
                raise
            return listen(elements, tries - 1)
        return recording

    given, stock = listen("identity"), listen(STOCK)
    assert len(given.samples) == {"gapless": 57600, loop: 3 * 29001, skip_ahead: 17001}[action]
    for subject in SUBJECTS:
        assert_like_stock(subject, listen(subject.elements), given, stock)


@pytest.mark.parametrize("encoders", ["wavenc", "vorbisenc ! oggmux", "qtmux"])
def test_the_container_cuts_no_last_frame_but_a_seek_does(backend, tmp_path, encoders):
    media = encode(tmp_path / "media", music(1), encoders)
    source = f"filesrc location={media} ! decodebin ! {DECODED}"
    assert len(record(f"{source} ! cudastft fft-size=16 hop=160 output=power").samples) == 301 * 9

    def length_between_stops(elements):
        pipeline = parse(f"{source} ! {elements} ! {SINK} name=end", backend)
        recording = Recording().watch(pipeline.get_by_name("end"))
        play(pipeline, lambda: seek(pipeline, Gst.SeekFlags.FLUSH, 0.25, 0.75))
        return len(recording.samples)

    assert length_between_stops(f"cudafirfilter taps={REVERB}") == length_between_stops(STOCK)


def test_a_mixer_gets_all_of_the_signal_around_a_lost_packet(backend):
    def mixed(elements):
        pipeline = parse(
            f"appsrc name=source format=time max-bytes=0 caps={CAPS} ! {elements} "
            f"! audiomixer discont-wait=0 ! {SINK} name=end",
            backend,
        )
        recording = Recording().watch(pipeline.get_by_name("end"))
        pipeline.set_state(Gst.State.PAUSED)
        pieces = music(1).astype(np.float32).reshape(10, -1)
        packets = [(i / 10, piece.tobytes()) for i, piece in enumerate(pieces) if i != 3]
        fill(pipeline.get_by_name("source"), packets)
        play(pipeline)
        return recording.samples

    long_but_plain = ",".join(["1"] + ["0"] * (RATE // 2))
    plain = mixed("identity")
    assert_filter_accuracy(
        mixed(f"cudafirfilter taps={long_but_plain}")[: len(plain)], plain, plain
    )


@pytest.mark.parametrize(
    "encoders",
    ["flacenc", "opusenc ! oggmux", "audioconvert ! lamemp3enc ! mpegaudioparse ! mp4mux"],
)
def test_encoders_and_muxers_behind(backend, tmp_path, encoders):
    require(*encoders.split(" ! "))
    source = write_wav(tmp_path / "in", music(1.5))

    def length_through(elements):
        play(
            parse(f"{source} ! {elements} ! {encoders} ! filesink location={tmp_path}/out", backend)
        )
        return len(record(f"filesrc location={tmp_path}/out ! decodebin ! {DECODED}").samples)

    for elements in (
        "cudasosfilter zero-phase=true type=highpass cutoff=20",
        "cudastft ! cudaistft",
        "rawiqparse ! cudademod mode=iq",
    ):
        assert length_through(elements) == length_through("identity")


@pytest.mark.parametrize(
    ("queue", "stalls"),
    [("queue", True), ("queue max-size-time=0 max-size-buffers=0 max-size-bytes=0", False)],
)
def test_a_dry_branch_too_short_for_the_latency_is_named(queue, stalls):
    pipeline = parse(
        f"audiotestsrc num-buffers=400 ! {CAPS} ! tee name=t ! {queue} ! audiomixer name=mix "
        "! fakesink t. ! queue ! cudasosfilter zero-phase=true type=notch cutoff=50 ! mix."
    )
    warnings = play(pipeline, until_warning=True)
    assert [" ms is more than the other branch into mix " in text for text in warnings] == [
        True
    ] * stalls


@pytest.mark.parametrize(
    ("behind", "message"),
    [
        ("audio/x-raw,rate=16000", "has rate=48000, but .* only rate=16000; cudaresample"),
        ("audio/x-raw,channels=1", "has channels=2, but .* only channels=1; audioconvert"),
    ],
)
def test_a_failed_negotiation_names_the_field_and_a_remedy(tmp_path, behind, message):
    for source in (write_wav(tmp_path / "in", music(0.1)), f"audiotestsrc ! {CAPS}"):
        with pytest.raises(PipelineError, match=message):
            record(f"{source} ! cudasosfilter ! {behind}")


def test_converters_before_the_element_give_what_the_next_one_takes(tmp_path):
    converted = f"{write_wav(tmp_path / 'in', music(0.1))} ! audioconvert ! audioresample"
    recording = record(f"{converted} ! cudasosfilter ! audio/x-raw,rate=16000,channels=1")
    assert recording.samples.shape == (1600, 1)
