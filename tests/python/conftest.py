"""The package comes from the build if that has it, and else is the installed one."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from kinds import BUILD, Kind

if any(Path(BUILD, "python/cudadsp").glob("_native*.so")):
    sys.path.insert(0, str(BUILD / "python"))
    paths = (str(BUILD / "python"), os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def require_cuda():
    cudadsp = pytest.importorskip("cudadsp")
    try:
        cudadsp.upfirdn([1], np.ones(1), backend="cuda")
    except cudadsp.DeviceError as error:
        (pytest.fail if os.environ.get("CUDADSP_REQUIRE_CUDA") else pytest.skip)(str(error))


def on_card(name):
    return pytest.param(name, marks=pytest.mark.cuda)


@pytest.fixture(params=["cpu", on_card("cuda")])
def backend(request):
    if request.param == "cuda":
        require_cuda()
    return request.param


@pytest.fixture(
    params=["numpy-cpu", "torch-cpu", *map(on_card, ("numpy-cuda", "torch-cuda", "cupy-cuda"))]
)
def kind(request):
    library, backend = request.param.split("-")
    if backend == "cuda":
        require_cuda()
        if library != "numpy" and os.environ.get("CUDADSP_SIMULATED"):
            pytest.skip("PyTorch and CuPy cannot use the simulator")
    return Kind(pytest.importorskip(library), backend)
