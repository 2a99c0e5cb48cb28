"""Only a job that needs cuFFT loads it."""

import subprocess
import sys
from pathlib import Path

import pytest
from pipeline import TIMEOUT_SECONDS

PROGRAM = """
import sys
from pipeline import run
run(sys.argv[1], "cuda")
print(open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("backend", [pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(
    ("elements", "needs_cufft"),
    [
        ("cudasosfilter type=highpass cutoff=80", False),
        ("cudafirfilter decimation=2", False),
        ("cudafirfilter type=lowpass cutoff=1000 transition=10", False),
        ("cudastft fft-size=1024 post-messages=true ! cudaistft", False),
        ("cudamelspectrogram fft-size=400", False),
        ("cudastft fft-size=1000 ! cudaistft", False),
        ("cudafft ! cudafft inverse=true", False),
        ("cudastft fft-size=65536", False),
        ("cudastft fft-size=1001", True),
        ("cudastft fft-size=1001 post-messages=false ! audio/x-raw", True),
        ("cudafft size=1001", True),
    ],
)
def test_cufft_is_mapped_only_where_it_is_needed(elements, needs_cufft):
    job = f"audiotestsrc num-buffers=4 ! {elements} ! fakesink"
    maps = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, job],
        cwd=Path(__file__).parent,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert "libcudadsp" in maps
    assert ("libcufft" in maps) == needs_cufft
