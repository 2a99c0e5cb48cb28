"""cudabatch and cudaunbatch in whole pipelines, with stock sources and sinks."""

import re

import numpy as np
import pytest
from pipeline import (
    ROOT,
    SIMULATED,
    PipelineError,
    assert_filter_accuracy,
    audio_caps,
    launch,
    require_introspection,
    run,
)
from scipy import signal
from scipy.io import wavfile
from test_embedding import python, with_introspection

HIGH_PASS = "cudasosfilter type=highpass order=4 cutoff=80"


def test_files_of_any_length_match_scipy(backend, tmp_path):
    """Raw files come in bytes, in buffers that end within a frame."""
    clips = [np.random.default_rng(n).normal(0, 0.1, (n, 2)).astype("f4") for n in (9001, 3, 700)]
    branches = ""
    for slot, clip in enumerate(clips):
        clip.tofile(tmp_path / f"{slot}.in")
        branches += (
            f" filesrc location={tmp_path}/{slot}.in blocksize=1001 ! {audio_caps(16000, 2)} "
            f"! in.sink_{slot} out.src_{slot} ! wavenc ! filesink location={tmp_path}/{slot}.wav"
        )
    chain = f"{HIGH_PASS} ! queue ! cudafirfilter interpolation=3 decimation=2"
    launch(f"cudabatch name=in slots=4 ! {chain} ! cudaunbatch name=out {branches}", backend)
    sections = signal.butter(4, 80, "highpass", fs=16000, output="sos")
    for slot, clip in enumerate(clips):
        expected = signal.resample_poly(signal.sosfilt(sections, clip, axis=0), 3, 2)
        rate, actual = wavfile.read(tmp_path / f"{slot}.wav")
        assert rate == 24000
        assert_filter_accuracy(actual, expected, clip)


def test_each_branch_of_a_tee_gives_its_streams_back(backend, speech_wav, tmp_path):
    """One has its inverse after cudaunbatch, which must learn the signal's length."""
    run(
        f"filesrc location={speech_wav} ! wavparse ! in.sink_1 cudabatch name=in slots=2 ! tee "
        "name=both ! cudafft size=441 ! cudaunbatch name=spectra "
        "both. ! queue ! cudaunbatch name=plain "
        f"spectra.src_1 ! cudafft inverse=true ! filesink location={tmp_path}/back "
        f"plain.src_1 ! filesink location={tmp_path}/plain plain.src_0 ! fakesink",
        backend,
    )
    speech = wavfile.read(speech_wav)[1]
    np.testing.assert_array_equal(np.fromfile(tmp_path / "plain", "i2"), speech)
    assert_filter_accuracy(np.fromfile(tmp_path / "back", "f4"), speech / 32768, speech / 32768)


def test_live_sources_reach_sinks_that_keep_time(backend, tmp_path):
    counts = (5, 30, 17)
    branches = "".join(
        f" audiotestsrc is-live=true num-buffers={count} samplesperbuffer=160 "
        f"! {audio_caps(16000)} ! in.sink_{slot} "
        f"out.src_{slot} ! filesink sync=true location={tmp_path}/{slot}"
        for slot, count in enumerate(counts)
    )
    launch(f"cudabatch name=in slots=3 ! {HIGH_PASS} ! cudaunbatch name=out {branches}", backend)
    assert [(tmp_path / f"{slot}").stat().st_size for slot in range(3)] == [640 * n for n in counts]


def test_a_pad_beyond_the_slots_is_refused_with_the_reason():
    with pytest.raises(PipelineError, match="sink_2 is refused: slots=2"):
        launch("cudabatch name=in slots=2 ! fakesink audiotestsrc ! in.sink_2", "cpu")


def test_a_seek_on_one_sink_moves_its_stream_alone(backend, speech_wav):
    ends = " ".join(
        f"filesrc location={speech_wav} ! wavparse ! in.sink_{slot} "
        f"out.src_{slot} ! appsink name=end{slot} sync=false"
        for slot in range(2)
    )
    printed = with_introspection(f"""
        pipeline = Gst.parse_launch("cudabatch name=in slots=2 backend={backend} "
            "! cudafirfilter taps=1,1,1 backend={backend} ! cudaunbatch name=out {ends}")
        pipeline.set_state(Gst.State.PAUSED)
        pipeline.get_state(Gst.CLOCK_TIME_NONE)
        sinks = [pipeline.get_by_name(f"end{{slot}}") for slot in range(2)]
        print(sinks[1].query_duration(Gst.Format.TIME)[1])
        assert sinks[1].seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, Gst.SeekType.SET,
                             Gst.SECOND // 2, Gst.SeekType.SET, Gst.SECOND)
        pipeline.get_state(Gst.CLOCK_TIME_NONE)
        pipeline.set_state(Gst.State.PLAYING)
        for sink in sinks:
            samples = iter(lambda: sink.emit("pull-sample"), None)
            buffers = [sample.get_buffer() for sample in samples]
            print(buffers[0].pts, sum(buffer.get_size() for buffer in buffers) // 4)
        pipeline.set_state(Gst.State.NULL)
    """)
    assert printed == ["2000000000", "0", "32002", "500000000", "8000"]


def test_python_reads_the_meta_and_a_stream_may_join_after_the_end(backend):
    printed = with_introspection(f"""
        pipeline = Gst.parse_launch(
            "cudabatch name=in slots=4 backend={backend} ! appsink name=end sync=false async=false")
        pipeline.set_state(Gst.State.PLAYING)
        for slot in (2, 1):
            source = Gst.parse_launch("audiotestsrc num-buffers=1 samplesperbuffer=300 "
                                      "timestamp-offset=7000000000")
            pipeline.add(source)
            source.link_pads(None, pipeline.get_by_name("in"), f"sink_{{slot}}")
            source.sync_state_with_parent()
            while not (sample := pipeline.get_by_name("end").emit("try-pull-sample", Gst.SECOND)):
                pass
            meta = GstCudaDsp.buffer_get_batch_meta(sample.get_buffer())
            (span,) = meta.get_spans()
            print(meta.slots, span.stream, span.slot)
            print(span.first, span.frames, span.time, span.flags)
            assert np.frombuffer(meta.spans.get_data(), "u4")[6:].tolist() == [slot, 0, 300, 3]
            del meta, sample  # the appsink of 1.22 may complain of one that outlasts a flush
            pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS)
        pipeline.set_state(Gst.State.NULL)
    """)
    assert " ".join(printed) == "4 0 2 0 300 7000000000 3 4 1 1 0 300 7000000000 3"


def test_calls_over_rtp_come_out_as_they_would_alone(backend, speech_wav):
    require_introspection()
    slots = 2 if SIMULATED else 6
    options = ("--longest", 10, "--slots", slots, "--latency", 60000, "--backend", backend)
    printed = python(ROOT / "examples/serve-calls.py", speech_wav, *options)
    assert f"{2 * slots} calls in {slots} slots" in printed
    differences = [float(text) for text in re.findall(r"served alone: (\S+)", printed)]
    assert len(differences) == 4
    assert max(differences) < 1e-5
