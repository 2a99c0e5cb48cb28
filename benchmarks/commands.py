#!/usr/bin/env python3
"""Times whole gst-launch-1.0 commands as people type them, on files in memory."""

import argparse
import os
import subprocess
import tempfile
import time
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("CUDADSP_BUILD", Path(__file__).resolve().parents[1] / "build"))
REPEATS = 5


@dataclass
class Job:
    name: str
    elements: str
    seconds: int
    rate: int
    channels: int
    stock: str | None = None


JOBS = [
    Job(
        "High-pass and STFT, 2 h at 16 kHz",
        "cudasosfilter type=highpass cutoff=80 ! cudastft fft-size=400 hop=160 output=dbfs",
        *(7200, 16000, 1),
    ),
    Job(
        "Low-pass, 20 min of stereo",
        "cudasosfilter type=lowpass cutoff=1000",
        *(1200, 48000, 2),
        stock="audioconvert ! audio/x-raw,format=F32LE ! audiocheblimit cutoff=1000",
    ),
    Job("65536 taps, 20 min of stereo", "cudafirfilter location=taps.npy", 1200, 48000, 2),
    Job(
        "Zero phase, 10 s of 385 channels",
        "cudasosfilter type=bandpass cutoff=300 cutoff-high=6000 zero-phase=true",
        *(10, 30000, 385),
    ),
]


def write_input(path: Path, job: Job, frames: int) -> str:
    """Returns the elements that read it."""
    samples = np.random.default_rng().integers(-9000, 9000, (frames, job.channels), np.int16)
    if job.channels > 2:
        samples.tofile(path)
        caps = f"format=S16LE,rate={job.rate},channels={job.channels},layout=interleaved"
        return f"filesrc location={path} ! audio/x-raw,{caps}"
    with wave.open(str(path), "wb") as file:
        file.setparams((job.channels, 2, job.rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return f"filesrc location={path} ! wavparse"


def seconds_for(reader: str, elements: str, folder: str) -> float:
    """The median of several runs, or one run if that is long."""
    # Python's own time limit would poll, and round each figure up to 50 ms.
    launch = "timeout 300 gst-launch-1.0 -q"
    command = f"{launch} {reader} ! {elements} ! filesink location=/dev/null".split()
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 3:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def on(backend: str, elements: str) -> str:
    return " ! ".join(f"{element} backend={backend}" for element in elements.split(" ! "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=["cuda", "cpu"])
    backends = parser.parse_args().backends
    os.environ["GST_PLUGIN_PATH"] = str(BUILD.resolve() / "plugins")
    print("Seconds for the whole command, and in brackets less the same on a tiny file")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        np.save(f"{folder}/taps.npy", np.random.default_rng().normal(0, 0.003, 65536))
        for job in JOBS:
            whole = write_input(Path(folder, "whole"), job, job.seconds * job.rate)
            tiny = write_input(Path(folder, "tiny"), job, 1000)
            rivals = {"no element": "identity"} | {b: on(b, job.elements) for b in backends}
            figures = []
            for name, elements in (rivals | ({"stock": job.stock} if job.stock else {})).items():
                start, total = (seconds_for(reader, elements, folder) for reader in (tiny, whole))
                figures.append(f"{name} {total:.2f} ({total - start:.2f})")
            print(f"{job.name}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
