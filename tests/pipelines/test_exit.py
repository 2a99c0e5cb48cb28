"""A program may call exit() without stopping its pipelines first."""

import subprocess
import sys
from pathlib import Path

import pytest
from pipeline import TIMEOUT_SECONDS

ENDLESS = {
    "chain": (
        "audiotestsrc ! cudasosfilter type=highpass cutoff=80 ! cudastft fft-size=300 ! cudaistft "
        "! queue ! cudastft ! cudawaterfall ! video/x-raw,width=240,height=120"
    ),
    # The sink goes on mapping buffers that wait on the card, in a thread that never enters ours.
    "backlog": "audiotestsrc ! cudafft ! queue ! identity sleep-time=20000",
}
PROGRAM = """
import ctypes, os, sys, threading, time
from pipeline import run
threading.Thread(target=run, args=sys.argv[2:], daemon=True).start()
while not (os.path.exists(sys.argv[1]) and os.path.getsize(sys.argv[1])):
    time.sleep(0.01)
ctypes.CDLL(None).exit(7)
"""
# It is the first handler to be added, so it runs after ours and before Pixman's destructor.
WATCHER = """
import ctypes, os, sys, time
@ctypes.CFUNCTYPE(None)
def watch():
    time.sleep(1)
    size = os.path.getsize(sys.argv[1])
    time.sleep(0.3)
    os._exit(int(os.path.getsize(sys.argv[1]) > size))
ctypes.CDLL(None).on_exit(watch, None)
"""


def status_of(program, elements, backend, output):
    description = f"{elements} ! filesink buffer-mode=unbuffered location={output}"
    return subprocess.run(
        [sys.executable, "-c", program, output, description, backend],
        cwd=Path(__file__).parent,
        timeout=TIMEOUT_SECONDS,
        check=False,
    ).returncode


@pytest.mark.parametrize("elements", ENDLESS.values(), ids=ENDLESS)
def test_exit_while_playing_gives_the_programs_own_status(backend, tmp_path, elements):
    for attempt in range(3):
        assert status_of(PROGRAM, elements, backend, tmp_path / str(attempt)) == 7


def test_no_label_is_drawn_once_exit_has_begun(backend, tmp_path):
    elements = ENDLESS["chain"].replace("audiotestsrc", "audiotestsrc is-live=true")
    assert status_of(WATCHER + PROGRAM, elements, backend, tmp_path / "pictures") == 0
