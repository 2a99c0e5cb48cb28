"""Tensors in and out of a pipeline on a real card, while PyTorch's own streams lag behind."""

import ctypes
import runpy
import sys

import pytest
from pipeline import BUILD, ROOT, SIMULATED, iq_caps

ROUNDS = 12
LAG_CYCLES = 5_000_000


@pytest.mark.parametrize("blocks", [1, 256])
def test_tensors_pass_through_in_stream_order(backend, blocks, monkeypatch):
    if backend != "cuda" or SIMULATED:
        pytest.skip("it needs a real card")
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "api/python")
    monkeypatch.syspath_prepend(BUILD / "api/python")
    call = runpy.run_path(ROOT / "examples/mel-to-torch.py")["call"]
    frames = sys.modules["gstcudadsp"].Frames

    call("gst_init", None, None)
    description = f"appsrc name=in caps={iq_caps(1000)} ! cudafft ! appsink name=out sync=false"
    pipeline = call("gst_parse_launch", description, None)
    source, sink = (call("gst_bin_get_by_name", pipeline, name) for name in ("in", "out"))
    call("gst_element_set_state", pipeline, 4)

    signals = torch.randn(ROUNDS, blocks, 1024, dtype=torch.complex64, device="cuda")
    outputs = torch.zeros_like(signals)
    writer, reader = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()

    for index, signal in enumerate(signals):
        with torch.cuda.stream(writer):
            torch.cuda._sleep(LAG_CYCLES)
            buffer = ctypes.c_void_p(frames.to_buffer_address(signal.clone()))
            call("gst_app_src_push_buffer", source, buffer)
            torch.zeros_like(signal)  # which would take the memory if the buffer did not keep it
        sample = call("gst_app_sink_try_pull_sample", sink, ctypes.c_uint64(10**10))
        with torch.cuda.stream(reader):
            spectra = torch.from_dlpack(frames(sample.value))
            call("gst_mini_object_unref", sample)
            torch.cuda._sleep(10 * LAG_CYCLES)
            outputs[index].copy_(spectra[:, 0])
            del spectra
    call("gst_element_set_state", pipeline, 1)
    torch.cuda.synchronize()

    expected = torch.fft.fft(signals.to(torch.complex128))
    assert torch.linalg.norm(outputs - expected) <= 2e-6 * torch.linalg.norm(expected)
