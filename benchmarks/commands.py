#!/usr/bin/env python3
"""Times whole gst-launch-1.0 commands as people type them, on files that lie in memory."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
import wave
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build"))
REPEATS = 5
ENCODERS = {"flac": "flacenc quality=0", "ogg": "audioconvert ! vorbisenc ! oggmux"}
RECORDING_BYTES = 4 << 30
RECORDING = "Averaged spectra, 4 GiB of SigMF"
PROBE_SECONDS = 60
SPIKES = f"Spike sorting's front end, {PROBE_SECONDS} s of 385 channels"


@dataclass
class Job:
    name: str
    elements: str
    seconds: int
    rate: int
    channels: int
    stock: str | None = None
    container: str = "wav"  # or raw, iq, flac or ogg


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
        container="raw",
    ),
    Job(
        "To 48 kHz, 5 min of stereo FLAC",
        "cudaresample rate=48000",
        *(300, 44100, 2),
        stock="audioresample ! audio/x-raw,rate=48000",
        container="flac",
    ),
    Job(
        "Whisper's features, 3 min of stereo Ogg",
        "cudachannelmix ! cudaresample ! cudamelspectrogram preset=whisper",
        *(180, 44100, 2),
        container="ogg",
    ),
    Job(
        "Three FM receivers, 10 s of IQ at 10 MS/s",
        "cudatuner frequencies=-1234567,89012,3456789 ! cudademod deviation=2500",
        *(10, 10_000_000, 2),
        container="iq",
    ),
]


def launch(pipeline: str, folder: Path) -> None:
    # Python's own time limit would poll, and round each figure up to 50 ms.
    command = f"timeout 300 gst-launch-1.0 -q {pipeline}".split()
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)
    if "WARNING" in printed:  # such as that of a fall back to the CPU
        raise RuntimeError(printed)


def write_input(path: Path, job: Job, frames: int) -> str:
    """Returns the elements that read it."""
    samples = np.random.default_rng().integers(-9000, 9000, (frames, job.channels), np.int16)
    source = f"filesrc location={path}"
    if job.container in ("raw", "iq"):
        samples.tofile(path)
        if job.container == "iq":
            return f"{source} ! rawiqparse format=cs16le sample-rate={job.rate}"
        caps = f"format=S16LE,rate={job.rate},channels={job.channels},layout=interleaved"
        return f"{source} ! audio/x-raw,{caps}"
    with wave.open(str(path), "wb") as file:
        file.setparams((job.channels, 2, job.rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    if job.container == "wav":
        return f"{source} ! wavparse"
    encoded = f"location={path}.{job.container}"
    launch(f"{source} ! wavparse ! {ENCODERS[job.container]} ! filesink {encoded}", path.parent)
    return f"filesrc {encoded} ! decodebin"


def median_seconds(command: Callable[[], object]) -> float:
    """Of several runs, or one run if that is long."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 2:
        start = time.perf_counter()
        command()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def seconds_for(reader: str, elements: str, folder: Path) -> float:
    pipeline = f"{reader} ! {elements} ! filesink location=/dev/null"
    return median_seconds(lambda: launch(pipeline, folder))


def on(backend: str, elements: str) -> str:
    return " ! ".join(f"{element} backend={backend}" for element in elements.split(" ! "))


def time_recording(folder: Path) -> None:
    """Of a cached recording. The temporary folder's file system decides how fast that is read."""
    metadata = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e8}, "captures": []}
    piece = np.random.default_rng().integers(-9000, 9000, 1 << 19, np.int16).tobytes()
    seconds = []
    for name, pieces in (("tiny", 1), ("whole", RECORDING_BYTES // len(piece))):
        (folder / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
        with (folder / f"{name}.sigmf-data").open("wb") as file:
            file.writelines([piece] * pieces)
        spectra = "cudastft fft-size=4096 hop=4096 average=1000 output=psd"
        seconds.append(seconds_for(f"sigmfsrc location={name}.sigmf-meta", spectra, folder))
    net = seconds[1] - seconds[0]
    print(f"{RECORDING}: {seconds[1]:.2f} ({net:.2f}), {1e-9 * RECORDING_BYTES / net:.1f} GB/s")


def time_spike_front_end(folder: Path) -> None:
    np.save(folder / "w.npy", np.eye(384) + np.random.default_rng().normal(0, 0.01, (384, 384)))
    second = np.random.default_rng().integers(-500, 500, (30000, 385), np.int16).tobytes()
    command = [f"{ROOT}/examples/spike-front-end", "probe", "w.npy", "/dev/null", "/dev/null"]
    seconds = []
    for recording in (second[: len(second) // 10], second * PROBE_SECONDS):
        (folder / "probe").write_bytes(recording)
        seconds.append(median_seconds(lambda: subprocess.run(command, cwd=folder, check=True)))
    net = seconds[1] - seconds[0]
    print(f"{SPIKES}: {seconds[1]:.2f} ({net:.2f}), {PROBE_SECONDS / net:.0f}x real time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=["auto", "cpu"])
    parser.add_argument("--only", default="", help="a regular expression for the jobs to run")
    options = parser.parse_args()
    os.environ["GST_PLUGIN_PATH"] = str(BUILD.resolve() / "plugins")
    print("Seconds for the whole command, and in brackets less the same on a tiny file")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        np.save(folder / "taps.npy", np.random.default_rng().normal(0, 0.003, 65536))
        for job in (job for job in JOBS if re.search(options.only, job.name)):
            whole = write_input(folder / "whole", job, job.seconds * job.rate)
            tiny = write_input(folder / "tiny", job, 5000)
            rivals = {"no element": "identity"} | {b: on(b, job.elements) for b in options.backends}
            figures = []
            for name, elements in (rivals | ({"stock": job.stock} if job.stock else {})).items():
                start, total = (seconds_for(reader, elements, folder) for reader in (tiny, whole))
                figures.append(f"{name} {total:.2f} ({total - start:.2f})")
            print(f"{job.name}: {', '.join(figures)}", flush=True)
    for title, measure in ((SPIKES, time_spike_front_end), (RECORDING, time_recording)):
        if re.search(options.only, title):
            with tempfile.TemporaryDirectory() as name:
                measure(Path(name))


if __name__ == "__main__":
    main()
