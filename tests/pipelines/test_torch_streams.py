"""Tensors in and out of a pipeline on a real card, while PyTorch's own streams lag behind."""

import ctypes
import runpy
import sys

import numpy as np
import pytest
from pipeline import BUILD, ROOT, SIMULATED, iq_caps

ROUNDS = 12
LAG_CYCLES = 5_000_000


@pytest.fixture
def transform(backend, monkeypatch):
    """A playing cudafft, as functions that push an array and that pull its frames."""
    if backend != "cuda" or SIMULATED:
        pytest.skip("it needs a real card")
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "api/python")
    monkeypatch.syspath_prepend(BUILD / "api/python")
    call = runpy.run_path(ROOT / "examples/mel-to-torch.py")["call"]
    frames = sys.modules["gstcudadsp"].Frames

    call("gst_init", None, None)
    description = f"appsrc name=in caps={iq_caps(1000)} ! cudafft ! appsink name=out sync=false"
    pipeline = call("gst_parse_launch", description, None)
    source, sink = (call("gst_bin_get_by_name", pipeline, name) for name in ("in", "out"))
    call("gst_element_set_state", pipeline, 4)

    def push(array):
        call("gst_app_src_push_buffer", source, ctypes.c_void_p(frames.to_buffer_address(array)))

    def pull():
        sample = call("gst_app_sink_try_pull_sample", sink, ctypes.c_uint64(10**10))
        pulled = frames(sample.value)
        call("gst_mini_object_unref", sample)
        return pulled

    yield push, pull
    call("gst_element_set_state", pipeline, 1)


@pytest.mark.parametrize("blocks", [1, 256])
def test_tensors_pass_through_in_stream_order(transform, blocks):
    torch = pytest.importorskip("torch")
    push, pull = transform
    signals = torch.randn(ROUNDS, blocks, 1024, dtype=torch.complex64, device="cuda")
    outputs = torch.zeros_like(signals)
    writer, reader = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()

    for index, signal in enumerate(signals):
        with torch.cuda.stream(writer):
            torch.cuda._sleep(LAG_CYCLES)
            push(signal.clone())
            torch.zeros_like(signal)  # which would take the memory if the buffer did not keep it
        with torch.cuda.stream(reader):
            spectra = torch.from_dlpack(pull())
            torch.cuda._sleep(10 * LAG_CYCLES)
            outputs[index].copy_(spectra[:, 0])
            del spectra
    torch.cuda.synchronize()

    expected = torch.fft.fft(signals.to(torch.complex128))
    assert torch.linalg.norm(outputs - expected) <= 2e-6 * torch.linalg.norm(expected)


def test_each_library_takes_frames_in_place_as_a_copy_and_on_the_host(transform):
    torch, cupy = map(pytest.importorskip, ("torch", "cupy"))
    push, pull = transform
    push(cupy.ones(1024, cupy.complex64))
    frames = pull()
    torch.from_dlpack(frames, copy=True).zero_()
    cupy.from_dlpack(frames, copy=True).fill(0)
    assert torch.from_dlpack(frames).data_ptr() == cupy.from_dlpack(frames).data.ptr
    on_host = np.from_dlpack(frames, device="cpu"), torch.from_dlpack(frames, device="cpu")
    assert [complex(array.sum()) for array in on_host] == [1024, 1024]


def test_jax_may_drop_an_array_while_its_work_still_reads_it(transform, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    push, pull = transform
    square = jax.numpy.ones((4096, 4096)) / 4096

    @jax.jit
    def read_late(spectra, square):
        for _ in range(20):
            square = square @ square
        return spectra[:, 0, 0].real * (square[0, 0] > 0)

    results = []
    for level in range(ROUNDS):
        push(np.full((64, 1024), level, np.complex64))
        results.append(read_late(jax.numpy.from_dlpack(pull()), square))
    assert [float(result[-1]) / 1024 for result in results] == list(range(ROUNDS))
