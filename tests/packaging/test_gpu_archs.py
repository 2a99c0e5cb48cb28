"""Which cards a build is for, on machines with a made-up nvidia-smi."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the path")


def output_of(*command):
    return subprocess.check_output(command, text=True, timeout=300)


@pytest.fixture
def code_for(tmp_path, monkeypatch):
    def configure(nvidia_smi, *options):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        output_of("meson", "setup", tmp_path / "out", ROOT, "-Dplugin=false", *options)
        command = output_of("ninja", "-C", tmp_path / "out", "-t", "commands", "product")
        return set(re.findall(r"--generate-code=arch=compute_(\d+),code=([^ ']+)", command))

    return configure


def machine_code_and_ptx(*archs):
    return {(str(arch), f"[sm_{arch},compute_{arch}]") for arch in archs}


def known_archs():
    return sorted(map(int, re.findall(r"\d+", output_of("nvcc", "--list-gpu-arch"))))


def test_it_is_for_each_card_that_is_present(code_for):
    assert code_for("echo 8.6; echo 9.0; echo 8.6") == machine_code_and_ptx(86, 90)


def test_a_card_newer_than_the_toolkit_gets_the_newest_code(code_for):
    assert code_for("echo 99.0") == machine_code_and_ptx(known_archs()[-1])


@pytest.mark.parametrize("nvidia_smi", ["echo No devices were found; exit 6", "echo '[N/A]'"])
def test_without_a_card_it_runs_on_every_card(nvidia_smi, code_for):
    oldest = known_archs()[0]
    assert code_for(nvidia_smi) == {(str(oldest), f"compute_{oldest}")} | machine_code_and_ptx(90)


def test_all_is_machine_code_for_each_common_card(code_for):
    common = {75, 80, 90, 100, 120} & set(known_archs())
    assert code_for("echo 9.0", "-Dgpu_archs=all") >= machine_code_and_ptx(*common)


def test_it_can_hold_ptx_alone(code_for):
    assert code_for("echo 9.0", "-Dgpu_archs=80-virtual") == {("80", "compute_80")}
