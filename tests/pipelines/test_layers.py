"""scripts/check-layers, on small trees of its own."""

import subprocess

import pytest
from pipeline import ROOT, TIMEOUT_SECONDS


def check(folder, includes, *files):
    """`includes` gives each file's one include. Returns the faults."""
    for name, header in includes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'#include <vector>\n#include "{header}"\n')
    result = subprocess.run(
        [ROOT / "scripts/check-layers", *files],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert (result.returncode, result.stderr) == (1 if result.stdout else 0, "")
    return result.stdout.splitlines()


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        ("gpucore/design/a.h", "gpucore/operators/b.h"),
        ("kernels/common/a.cuh", "kernels/fft/b.h"),
        ("kernels/new/a.h", "gpucore/error.h"),
        ("gpucore/operators/runner.h", "gpucore/operators/istft.h"),
        ("gpucore/operators/sos_filter.h", "gpucore/operators/demod/b.h"),
        ("gpucore/design/a.h", "gpucore/design/sos_source.h"),
        ("api/a.h", "plugins/base/b.h"),
    ],
)
def test_a_circle_is_blamed_on_the_lower_layer(tmp_path, lower, upper):
    assert check(tmp_path, {lower: "cmath", upper: lower}) == []
    (fault,) = check(tmp_path, {lower: upper})
    assert fault.startswith(f"{lower}:2: ") and fault.endswith(f"may not include {upper}")
    assert check(tmp_path, {}, upper) == []
    assert check(tmp_path, {}, lower) == [fault]


def test_features_may_not_include_each_other_even_by_a_relative_path(tmp_path):
    includes = {"kernels/one/a.h": "../two/b.h", "kernels/two/b.h": "kernels/one/a.h"}
    assert check(tmp_path, {**includes, "kernels/one/c.cu": "a.h"}) == [
        "kernels/one/a.h:2: kernels/one may not include kernels/two/b.h",
        "kernels/two/b.h:2: kernels/two may not include kernels/one/a.h",
    ]


def test_the_product_keeps_to_the_layers_and_tests_are_free(tmp_path):
    includes = {"gpucore/new/a.h": "cmath", "api/b.h": "tests/c.h", "tests/c.h": "api/b.h"}
    assert check(tmp_path, includes) == [
        "api/b.h:2: api may not include tests/c.h",
        "gpucore/new/a.h: lies in no layer of scripts/check-layers",
    ]
