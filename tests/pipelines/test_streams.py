"""What every element owes a real pipeline."""

import numpy as np
import pytest
from pipeline import (
    PipelineError,
    assert_filter_accuracy,
    audio_caps,
    iq_caps,
    launch,
    process,
    run,
)
from scipy import signal


def test_auto_without_a_device_runs_on_the_cpu_with_one_warning(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    printed = launch("audiotestsrc num-buffers=9 ! cudastft ! fakesink", "auto")
    assert printed.count("running on the CPU, because CUDA is unusable") == 1


def test_cuda_without_a_device_is_an_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(PipelineError, match="backend=cuda: "):
        launch("audiotestsrc num-buffers=9 ! cudastft ! fakesink", "cuda")


def test_a_file_without_caps_is_told_what_is_missing(backend):
    with pytest.raises(PipelineError, match="without caps"):
        run(f"filesrc location={__file__} ! cudastft ! fakesink", backend)


@pytest.mark.parametrize(
    ("name", "dtype", "zero", "scale"),
    [
        ("S8", "i1", 0, 2**7),
        ("U8", "u1", 128, 2**7),
        ("S16LE", "<i2", 0, 2**15),
        ("S32LE", "<i4", 0, 2**31),
    ],
)
def test_integers_from_a_file_cut_anywhere(backend, name, dtype, zero, scale):
    limits = np.iinfo(dtype)
    stored = np.random.default_rng(1).integers(limits.min, limits.max, (5000, 3), dtype)
    samples = (stored.astype(float) - zero) / scale
    expected = signal.sosfilt(signal.butter(4, 500, fs=8000, output="sos"), samples, axis=0)
    element = "cudasosfilter type=lowpass cutoff=500"
    actual = process(stored, audio_caps(8000, 3, name), element, backend, buffer_bytes=1001)
    assert_filter_accuracy(actual, expected, samples)


def test_what_downstream_wants_reaches_the_source(backend, tmp_path):
    run(
        "audiotestsrc num-buffers=1 samplesperbuffer=100 ! cudasosfilter ! cudastft ! cudaistft "
        f"! audio/x-raw,format=F64LE,rate=12345,channels=2 ! filesink location={tmp_path}/out",
        backend,
    )
    assert (tmp_path / "out").stat().st_size == 100 * 2 * 8


def test_a_resampler_asks_upstream_for_the_rate_of_its_output(backend, tmp_path):
    job = "audiotestsrc num-buffers=1 ! cudaresample ! audio/x-raw,format=F32LE,rate=16000"
    run(f"{job} ! filesink location={tmp_path}/out", backend)
    assert np.fromfile(tmp_path / "out", np.float32).size == 1024


def test_channels_that_audioconvert_cannot_mix_are_sent_to_cudachannelmix(backend):
    mono = "cudademod ! {} audioconvert ! audio/x-raw,channels=1"
    iq, caps = np.ones((100, 3), np.complex64), iq_caps(8000, 3)
    with pytest.raises(PipelineError, match=r"3 channels without positions.*cudachannelmix"):
        process(iq, caps, mono.format(""), backend)
    assert process(iq, caps, mono.format("cudachannelmix !"), backend).size == 100


def test_a_long_hold_does_not_hang_a_tee(backend, tmp_path):
    run(
        "audiotestsrc num-buffers=300 samplesperbuffer=480 ! audio/x-raw,format=F32LE,rate=48000 "
        f"! tee name=t ! queue ! filesink location={tmp_path}/direct "
        f"t. ! queue ! cudasosfilter min-block=1000000 ! filesink location={tmp_path}/held",
        backend,
    )
    assert (tmp_path / "held").stat().st_size == 300 * 480 * 4
    assert (tmp_path / "held").read_bytes() == (tmp_path / "direct").read_bytes()


def test_stock_and_device_readers_share_a_tee(backend, tmp_path):
    run(
        "audiotestsrc wave=white-noise num-buffers=60 ! audio/x-raw,format=F32LE ! cudasosfilter "
        f"! tee name=t ! queue ! volume volume=2 ! filesink location={tmp_path}/doubled "
        f"t. ! queue ! cudasosfilter ! filesink location={tmp_path}/plain",
        backend,
    )
    plain = np.fromfile(tmp_path / "plain", np.float32)
    assert plain.size == 60 * 1024
    np.testing.assert_array_equal(np.fromfile(tmp_path / "doubled", np.float32), 2 * plain)


def test_elements_are_named_after_their_factories():
    printed = launch(
        "-v audiotestsrc num-buffers=1 ! audio/x-raw,channels=2 ! rawiqparse ! cudastft ! fakesink",
        "cpu",
    )
    assert ":rawiqparse0." in printed
    assert ":cudastft0." in printed
