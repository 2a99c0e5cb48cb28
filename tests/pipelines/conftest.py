import functools
import os
import wave

import numpy as np
import pytest
from pipeline import BUILD, ROOT, PipelineError, run

os.environ["GST_PLUGIN_PATH"] = str(BUILD / "plugins")
os.environ["GST_REGISTRY_1_0"] = str(BUILD / "registry.bin")
os.environ["G_DEBUG"] = "fatal-criticals"
# For the programs that tests start.
for variable, folder in (
    ("GI_TYPELIB_PATH", BUILD / "api"),
    ("LD_LIBRARY_PATH", BUILD / "api"),
    ("PYTHONPATH", ROOT / "api/python"),
    ("PYTHONPATH", BUILD / "api/python"),
):
    os.environ[variable] = os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))


@functools.cache
def why_cuda_is_unusable():
    try:
        run("audiotestsrc num-buffers=1 ! cudafft ! fakesink", "cuda")
    except PipelineError as error:
        return str(error)
    return None


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def backend(request):
    if request.param == "cuda" and (reason := why_cuda_is_unusable()):
        (pytest.fail if os.environ.get("CUDADSP_REQUIRE_CUDA") else pytest.skip)(reason)
    return request.param


@pytest.fixture
def speech_wav(tmp_path):
    """Two seconds of a voice-like sound, as 16-bit mono at 16 kHz."""
    time = np.arange(32000) / 16000
    phase = 2 * np.pi * (120 * time + 3 * np.sin(2 * np.pi * time))
    voice = sum(np.sin(k * phase) / k for k in range(1, 30)) * np.sin(3 * np.pi * time) ** 2
    breath = np.random.default_rng(0).normal(0, 0.02, time.size)
    with wave.open(str(tmp_path / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((8000 * (voice + breath)).astype("<i2").tobytes())
    return tmp_path / "speech.wav"
