"""Each way to get the project into a program, tried from outside the checkout.

These need Meson and a compiler, and take minutes, so .ci/run starts them and scripts/test does not.
"""

import os
import re
import shutil
import subprocess
import wave
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build")).resolve()
TIMEOUT_SECONDS = 1800
NEWEST_CARD = 120
PEAK = "the peak is -6.02 dBFS at 1000 Hz"
MAIN_JOB = (
    "gst-launch-1.0 filesrc location=in.wav ! wavparse ! cudasosfilter type=highpass cutoff=80 "
    "! cudastft fft-size=400 hop=160 output=dbfs ! filesink location=out.f32"
)


def shell(command, folder, **variables):
    """Runs with none of the variables that point at the build."""
    ours = ("GST_", "GI_", "CUDADSP_", "LD_LIBRARY_PATH", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    result = subprocess.run(
        ["timeout", "-k30", str(TIMEOUT_SECONDS), "bash", "-euo", "pipefail", "-c", command],
        cwd=folder,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def assert_runs_the_main_job(folder, **variables):
    with wave.open(str(folder / "in.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(2 * 16000))
    shell(MAIN_JOB, folder, **variables)
    assert (folder / "out.f32").stat().st_size == 101 * 201 * 4


@pytest.fixture(scope="module")
def libdir(tmp_path_factory):
    """Of the build as installed in a new folder, with its pkg-config files pointing there."""
    tree = tmp_path_factory.mktemp("installed")
    shell('meson install -C "$BUILD" --no-rebuild --destdir "$PWD"', tree, BUILD=BUILD)
    for description in tree.rglob("*.pc"):
        description.write_text(description.read_text().replace("prefix=/", f"prefix={tree}/", 1))
    return next(tree.rglob("pkgconfig")).parent


def test_the_installed_plugin_finds_its_own_libraries(libdir, tmp_path):
    assert str(BUILD) not in shell("ldd gstreamer-1.0/libgstcudadsp.so", libdir)
    plugins = {"GST_PLUGIN_PATH": libdir / "gstreamer-1.0", "GST_REGISTRY": tmp_path / "registry"}
    assert_runs_the_main_job(tmp_path, **plugins)


def test_a_program_uses_the_installed_core_without_gstreamer(libdir, tmp_path):
    shutil.copytree(ROOT / "examples/core", tmp_path, dirs_exist_ok=True)
    commands = "meson setup out -Dwerror=true && ninja -C out && out/on-cpu"
    assert PEAK in shell(commands, tmp_path, PKG_CONFIG_PATH=libdir / "pkgconfig")
    libraries = shell("ldd out/on-cpu", tmp_path)
    assert str(libdir) in libraries
    assert "libgst" not in libraries and "libglib" not in libraries


def test_a_c_program_registers_the_plugin_statically(libdir, tmp_path):
    shutil.copy(ROOT / "examples/static-plugin.c", tmp_path)
    printed = shell(
        "cc -Wall -Werror static-plugin.c "
        "$(pkg-config --cflags --libs gstcudadsp gstreamer-app-1.0)"
        " && ./a.out && ldd a.out",
        tmp_path,
        PKG_CONFIG_PATH=libdir / "pkgconfig",
        LD_LIBRARY_PATH=libdir,
    )
    assert f"{513 * 8} bytes at" in printed
    assert "libgstcudadsp.so" not in printed


def test_a_program_builds_the_core_as_a_subproject_from_git(tmp_path):
    shutil.copytree(ROOT / "examples/core", tmp_path, dirs_exist_ok=True)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/gst-cudadsp.wrap").write_text(
        f"[wrap-git]\nurl = {ROOT.as_uri()}\nrevision = HEAD\n"
    )
    quickest = "--buildtype=plain --unity=on --unity-size=100 -Dgst-cudadsp:cuda=disabled"
    setup = f"meson setup out --force-fallback-for=gst-cudadsp {quickest}"
    assert PEAK in shell(f"{setup} && ninja -C out on-cpu && out/on-cpu", tmp_path)


@pytest.fixture(scope="module")
def deb():
    """For the newest card alone, since each takes minutes. test_gpu_archs.py checks the others."""
    return shell(f"scripts/package -Dgpu_archs={NEWEST_CARD}", ROOT).splitlines()[-1]


@pytest.fixture(scope="module")
def cubins(deb, tmp_path_factory):
    """The package's machine code, by compute capability."""
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the path")
    tree = tmp_path_factory.mktemp("unpacked")
    shell('dpkg-deb --extract "$DEB" .', tree, DEB=deb)
    return cubins_in(next(tree.rglob("libcudadsp-1.0.so.0")).read_bytes())


def cubins_in(library):
    """nvcc embeds them as plain ELF files, each of which notes the options that ptxas was given."""
    found = defaultdict(list)
    for image in library.split(b"\x7fELF")[2:]:
        if arch := re.search(rb"-arch sm_(\d+)", image):
            found[int(arch[1])].append(image)
    return found


def test_the_package_has_every_kernel_as_machine_code(cubins):
    files = len(list((ROOT / "kernels").rglob("*.cu")))
    assert [len(images) for images in cubins.values()] == [files]


def test_no_kernel_makes_a_system_call(cubins):
    """The driver would reserve gigabytes for it."""
    assert not {arch for arch in cubins if b"__cuda_syscall" in b"".join(cubins[arch])}


def test_the_package_depends_on_gstreamer_and_not_on_cuda(deb, tmp_path):
    depends = shell('dpkg-deb --field "$DEB" Depends', tmp_path, DEB=deb)
    assert "libgstreamer1.0-0" in depends
    assert "cu" not in depends and "nvidia" not in depends


@pytest.mark.skipif(
    not os.environ.get("CUDADSP_TEST_INSTALL"),
    reason="CUDADSP_TEST_INSTALL=1 lets it install the package on this machine, and remove it",
)
def test_the_installed_package_needs_no_environment_variable(deb, tmp_path):
    if Path("/usr/share/doc/gst-cudadsp").exists():
        pytest.skip("the package is installed already, and stays")
    dpkg = "dpkg" if os.geteuid() == 0 else "sudo dpkg"
    shell(f'{dpkg} --install "$DEB"', tmp_path, DEB=deb)
    try:
        assert_runs_the_main_job(tmp_path)
        shell(
            '/usr/bin/python3 -B -c "import gstcudadsp; from gi.repository import Gst, GstCudaDsp;'
            ' Gst.init([]); assert GstCudaDsp.event_new_reset_channel(0)"',
            tmp_path,
        )
    finally:
        shell(f"{dpkg} --purge gst-cudadsp", tmp_path)
