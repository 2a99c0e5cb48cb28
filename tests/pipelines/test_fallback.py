"""Without a card, a driver or cuFFT, the plugin loads and says why it runs on the CPU."""

import re

import pytest
from pipeline import SIMULATED, PipelineError, launch

JOB = "audiotestsrc num-buffers=2 ! cudafft size=1001 ! fakesink"


def assert_falls_back(reason):
    assert len(re.findall(f"running on the CPU, because .*({reason})", launch(JOB, "auto"))) == 1
    with pytest.raises(PipelineError, match=f"backend=cuda: .*({reason})"):
        launch(JOB, "cuda")


def test_without_a_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert_falls_back("no NVIDIA driver|no CUDA-capable device|no CUDA backend")


@pytest.mark.cuda
def test_without_cufft(monkeypatch):
    if not SIMULATED:
        pytest.skip("only the simulator can take cuFFT away")
    monkeypatch.setenv("CUDADSP_SIMULATE_NO_CUFFT", "1")
    assert_falls_back(r"cuFFT \(libcufft.so.\d+\) is not installed")
    fused = launch("audiotestsrc num-buffers=2 ! cudastft ! cudaistft ! fakesink", "auto")
    assert "running on the CPU" not in fused


@pytest.mark.cuda
def test_on_a_card_that_the_build_is_not_for(monkeypatch):
    if not SIMULATED:
        pytest.skip("only the simulator can take the kernels away")
    monkeypatch.setenv("CUDADSP_SIMULATE_NO_KERNELS", "1")
    assert_falls_back("no code for the simulated card: build again with -Dgpu_archs=90")
