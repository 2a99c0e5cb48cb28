"""The Python package, installed into fresh virtual environments in each way that the manual shows.

Each way compiles the core library. With ccache, they find most of it done by the usual builds.
"""

import shutil
import sys
import zipfile

from test_routes import ROOT, shell

PROGRAM = """
import cudadsp, numpy as np
ones = np.ones(1 << 21, np.float32)
assert abs(cudadsp.sosfilt([0.5, 0, 0, 1, -0.5, 0], ones)[-1] - 1) < 1e-6
assert cudadsp.melspectrogram(ones[:16000], 16000, "kaldi").shape == (98, 80)
print(open("/proc/self/maps").read())
"""
TYPED_PROGRAM = """
import cudadsp, numpy as np
from typing import assert_type
from numpy.typing import NDArray
def features(x: NDArray[np.float32]) -> None:
    assert_type(cudadsp.melspectrogram(x, 16000, bands=40), NDArray[np.float32])
    cudadsp.melspectrogram(x, 16000, preset="wav2vec")  # type: ignore[arg-type]
"""


def install_and_run(requirement, folder, options=""):
    """Returns the process's memory map."""
    (folder / "program.py").write_text(PROGRAM)
    shell('"$PYTHON" -m venv venv', folder, PYTHON=sys.executable)
    shell(f'venv/bin/pip install -q {options} "$WHAT"', folder, WHAT=requirement)
    maps = shell("venv/bin/python program.py", folder)
    assert "libgst" not in maps and "libglib" not in maps and "libcudadsp" not in maps
    return maps


def test_pip_installs_the_checkout(tmp_path):
    install_and_run(ROOT, tmp_path)


def test_pip_installs_from_git_without_the_toolkit(tmp_path):
    install_and_run(
        f"git+{ROOT.as_uri()}", tmp_path, "--config-settings setup-args=-Dcuda=disabled"
    )


def test_the_wheel_brings_its_libraries_and_its_types(tmp_path):
    # The cards of the usual build, whose kernels ccache has.
    printed = shell("scripts/wheel -Dgpu_archs=", ROOT, PYTHON=sys.executable)
    wheel = shutil.move(printed.splitlines()[-1], tmp_path)
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "include" in name]
    libraries = [line for line in install_and_run(wheel, tmp_path).splitlines() if "libtbb" in line]
    assert libraries and all(str(tmp_path) in line for line in libraries if "malloc" not in line)
    (tmp_path / "typed.py").write_text(TYPED_PROGRAM)
    shell("venv/bin/pip install -q mypy && venv/bin/mypy --strict typed.py", tmp_path)
