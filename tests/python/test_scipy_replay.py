"""Every call in SciPy's own tests of these functions gives SciPy's result, or a ValueError."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kinds import TIMEOUT_SECONDS

pytest.importorskip("cudadsp")

MODULES = [f"scipy.signal.tests.test_{name}" for name in ("signaltools", "upfirdn", "spectral")]
SELECTION = "sosfilt or upfirdn or TestResample or oaconvolve or TestWelch"


def test_each_call_matches_or_raises(backend, tmp_path):
    if backend == "cuda" and "CUDADSP_SIMULATED" in os.environ:
        pytest.skip("thousands of calls take too long on the simulator")
    pytest.importorskip("scipy.signal.tests")  # which PyPI's wheels have, and conda's do not
    pytest.importorskip("hypothesis")
    report = tmp_path / "report.json"
    paths = (str(Path(__file__).parent), os.environ.get("PYTHONPATH"))
    variables = {"REPLAY_REPORT": str(report), "REPLAY_BACKEND": backend}
    options = ["-q", "-p", "replay_plugin", "-p", "no:cacheprovider", "-k", SELECTION]
    theirs = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *MODULES],
        cwd=tmp_path,
        env=os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert theirs.returncode == 0, theirs.stdout + theirs.stderr
    found = json.loads(report.read_text())
    print(json.dumps(found["counts"], indent=1), json.dumps(found["refusals"], indent=1))
    assert not found["differences"]
    assert len(found["counts"]) == 6
    assert all(outcomes["matches"] for outcomes in found["counts"].values())
