#!/usr/bin/env python3
"""Runs the built tests, several at a time. It needs neither Meson nor a compiler.

CUDA cases run on the GPU. Without one they skip, which CUDADSP_REQUIRE_CUDA=1 turns into a failure,
and then run on the simulator if that was built.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build")).resolve()
PROGRAMS = (BUILD / "tests/core/core-tests", BUILD / "tests/elements/element-tests")
PYTEST_FILES = sorted(
    [*ROOT.glob("tests/pipelines/test_*.py"), *ROOT.glob("tests/python/test_*.py")]
)
JOB_SECONDS = int(os.environ.get("CUDADSP_JOB_SECONDS", "1200"))
ALONE = "Alone*"  # cases that count or take all of the card's memory


@dataclass
class Job:
    name: str
    command: list[str | Path]
    report_option: str
    environment: dict[str, str]


def program_jobs(prefix: list[str | Path], pattern: str, shards: int) -> list[Job]:
    return [
        Job(
            f"{program.name} {shard + 1}/{shards}",
            [*prefix, program, "--gtest_brief=1", f"--gtest_filter={pattern}"],
            "--gtest_output=xml:",
            {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(shard)},
        )
        for program in PROGRAMS
        for shard in range(shards)
    ]


def pytest_jobs(prefix: list[str | Path], selection: list[str], files: list[Path]) -> list[Job]:
    pytest = [sys.executable, "-m", "pytest", "-q", "-rs", "--tb=short", "-p", "no:cacheprovider"]
    return [
        Job(
            f"{path.parent.name}/{path.name}",
            [*prefix, *pytest, *selection, path],
            "--junitxml=",
            {},
        )
        for path in files
    ]


def outcome_of(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def run_with_limit(command: list[str | Path], variables: dict[str, str]) -> tuple[int, bytes]:
    try:
        process = subprocess.run(
            command,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=JOB_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as expiry:
        return 1, (expiry.output or b"") + f"\nStopped after {JOB_SECONDS} s".encode()
    return process.returncode, process.stdout


def run(job: Job) -> Counter[str]:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        status, printed = run_with_limit(
            [*job.command, f"{job.report_option}{report}"], job.environment
        )
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    counts = Counter(map(outcome_of, cases))
    nothing_selected = 5  # pytest's status
    if status not in (0, nothing_selected):
        counts["failed"] = max(counts["failed"], 1)
    lines = [f"{job.name}: {summary(counts)} in {time.monotonic() - start:.0f} s"]
    reasons = {(s.get("message") or "").splitlines()[-1] for c in cases for s in c.iter("skipped")}
    lines += [f"  skipped: {reason}" for reason in sorted(reasons)]
    if counts["failed"]:
        lines.append(printed.decode(errors="replace"))
    print("\n".join(lines), flush=True)
    return counts


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def has_gpu() -> bool:
    answer = subprocess.check_output(BUILD / "tests/find-card", text=True, timeout=JOB_SECONDS)
    print(answer, end="", flush=True)
    return {"GPU": True, "No GPU": False}[answer.partition(":")[0]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--no-pipelines", action="store_true", help="run the C++ tests alone")
    part.add_argument("--files", nargs="+", type=Path, help="run these pytest files alone")
    parser.add_argument("--skip", default="", help="GoogleTest patterns of cases to leave out")
    options = parser.parse_args()
    workers = options.jobs
    shards = 0 if options.files else min(workers, 8)
    files = [] if options.no_pipelines else options.files or PYTEST_FILES

    os.environ["GST_REGISTRY_1_0"] = str(BUILD / "registry.bin")
    jobs = program_jobs([], f"-{ALONE}:{options.skip}", shards)
    jobs += pytest_jobs([], [], files)
    last_jobs = program_jobs([], ALONE, min(shards, 1))
    if (BUILD / "tests/simulator/libcudadsp-1.0.so.0").exists() and not has_gpu():
        simulate: list[str | Path] = [ROOT / "scripts/simulate"]
        simulated = program_jobs(simulate, f"*/cuda*-{options.skip}", shards)
        simulated += pytest_jobs(simulate, ["-m", "cuda"], files)
        for job in simulated:
            job.name += " on the simulator"
        jobs += simulated
    with ThreadPoolExecutor(workers) as pool:
        counts = sum(pool.map(run, jobs), Counter[str]())
    counts = sum(map(run, last_jobs), counts)
    print(summary(counts))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
