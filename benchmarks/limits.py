#!/usr/bin/env python3
"""Times a refusal just past each limit under a memory cap, and jobs at ten times their usual size.

It runs gst-launch-1.0 on the CPU backend, whose memory is all the process's own.
"""

import json
import os
import re
import runpy
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CUDADSP_BUILD", ROOT / "build"))
GST_LAUNCH = runpy.run_path(str(ROOT / "tests/pipelines/gst_launch.py"))
TIMEOUT_SECONDS = 300
MEMORY_CAP_BYTES = 1 << 30  # of address space
SECTION = "1 0 0 1 -0.5 0\n"
LOWPASS = "type=lowpass cutoff=1000"
BAND = "Filter: ON PK Fc 1000 Hz Gain 0.1 dB Q 1\n"


def zeros(caps: str, size: int | str = 1 << 20) -> str:
    return f"filesrc location=/dev/zero num-buffers=1 blocksize={size} ! {caps} ! "


def audio(channels: int | str = 1, size: int | str = 1 << 20) -> str:
    return zeros(
        f"audio/x-raw,format=F32LE,rate=48000,layout=interleaved,channels={channels}", size
    )


def iq(rate: str = "48000", size: int | str = 1 << 20) -> str:
    return zeros(f"application/x-iq,format=CF32LE,channels=1,rate={rate}", size)


def spectrum(fields: str) -> str:
    return zeros(f"application/x-spectrum,format=CF32LE,channels=1,rate=48000,{fields}")


def picture(fields: str) -> str:
    return f"cudastft ! cudawaterfall ! video/x-raw,{fields}"


def recording(annotations: str) -> str:
    head = json.dumps({"core:datatype": "cu8", "core:sample_rate": 1e6, "core:dataset": "data"})
    return f'{{"global": {head}, "captures": [], "annotations": [{annotations}]}}'


@dataclass
class Refusal:
    name: str
    pipeline: str
    message: str  # the part that names the limit
    # What lies in the file "it.sigmf-meta": text before, a piece and its count, and text after.
    file: tuple[str, str, int, str] = ("", "", 0, "")


IT = "location=it.sigmf-meta"
ANNOTATIONS_OPEN, ANNOTATIONS_CLOSE = recording("@").split("@")
REFUSALS = [
    Refusal("channels", audio(65537) + "cudasosfilter", "can't handle caps"),
    Refusal("rate", iq("1e13") + "cudafft", "to 1000000000000"),
    Refusal("transform size", audio() + "cudafft size=134217729", "134217728"),
    Refusal("shape", audio() + "cudafft shape=65536x65536", "134217728"),
    Refusal("axes", audio() + "cudafft shape=" + "1x" * 64 + "1", "limit is 64"),
    Refusal("channels x size", audio(65536) + "cudafft size=65536", "4294967296"),
    Refusal("channels x fft-size", audio(3) + "cudastft fft-size=134217728", "268435456"),
    Refusal("channels x bands", audio(8192) + "cudamelspectrogram bands=65536", "268435456"),
    Refusal(
        "hop x average in caps",
        spectrum("bins=3,fft-size=4,hop=2000000,average=1000000") + "cudaspectrummask",
        "1099511627776",
    ),
    Refusal("bins in caps", spectrum("bins=3,fft-size=134217728,hop=1") + "cudaistft", "67108865"),
    Refusal("min-block", audio(64) + "cudafft min-block=1073741824", "4294967296"),
    Refusal("order", audio() + f"cudasosfilter {LOWPASS} order=33", "to 32"),
    Refusal("sections", audio() + f"cudasosfilter {IT}", "limit is 256", ("", SECTION, 257, "")),
    Refusal(
        "equalizer bands", audio() + f"cudasosfilter {IT}", "limit is 256", ("", BAND, 257, "")
    ),
    Refusal(
        "look-ahead x channels",
        audio(1024) + "cudasosfilter type=highpass cutoff=0.1 zero-phase=true",
        "262144",
    ),
    Refusal("designed taps", audio() + f"cudafirfilter {LOWPASS} transition=0.01", "4194304"),
    Refusal(
        "channels x taps", audio(1024) + f"cudafirfilter {LOWPASS} transition=0.1", "536870912"
    ),
    Refusal(
        "given taps", audio() + f"cudafirfilter {IT}", "4194304", ("", "1\n", (1 << 22) + 1, "")
    ),
    Refusal("resampling ratio", audio() + "cudafirfilter decimation=200001", "200000"),
    Refusal(
        "channelizer prototype",
        iq() + "cudachannelizer channels=65536 taps-per-channel=65",
        "4194304",
    ),
    Refusal(
        "taps for each channel",
        iq() + f"cudachannelizer channels=2 {IT}",
        "4096",
        ("", "1\n", 8193, ""),
    ),
    Refusal("pixels", audio() + picture("width=16384,height=16384"), "33554432"),
    Refusal(
        "pictures from one spectrum",
        audio() + picture("width=1,height=1,framerate=2000000000/1"),
        "65536",
    ),
    Refusal(
        "spectra in one picture",
        iq("1e12") + picture("framerate=1/2000000000"),
        "1099511627776",
    ),
    Refusal(
        "filter file", audio() + f"cudasosfilter {IT}", "16 MiB", ("", " ", (16 << 20) + 1, "")
    ),
    Refusal("list file", audio() + f"cudafirfilter {IT}", "64 MiB", ("", " ", (64 << 20) + 1, "")),
    Refusal("brackets", audio() + f"cudafirfilter {IT}", "32 levels", ("", "[", 1 << 20, "1")),
    Refusal(
        "titles", audio() + f"cudafirfilter {IT}", "1000 lines", ("", "title\n", 1 << 20, "1\n")
    ),
    Refusal("SigMF file", f"sigmfsrc {IT}", "32 MiB", ("", " ", (32 << 20) + 1, "")),
    Refusal("JSON nesting", f"sigmfsrc {IT}", "64 levels", ("", "[", 1 << 20, "")),
    Refusal(
        "JSON values",
        f"sigmfsrc {IT}",
        "2097152",
        (ANNOTATIONS_OPEN, "{},", 10_000_000, "{}" + ANNOTATIONS_CLOSE),
    ),
]


@dataclass
class Job:
    name: str
    usual: int
    pipeline: str  # with {n} for the size, and {bytes} for that many times `unit_bytes`
    unit_bytes: int = 0
    file: tuple[str, str, str] = ("", "", "")  # as a refusal's, with the size for the count


MANY = 32 << 20
ANNOTATION = '{"core:sample_start": 0, "core:sample_count": 1, "core:label": "burst"}'
JOBS = [
    Job("channels", 384, audio("{n}", "{bytes}") + f"cudasosfilter {LOWPASS}", 4 * 30000),
    Job("transform size", 1 << 18, audio(1, "{bytes}") + "cudafft size={n}", 4 * 16),
    Job("STFT size", 4096, audio(1, MANY) + "cudastft fft-size={n}"),
    Job("sections", 10, audio(2, MANY) + f"cudasosfilter {IT}", file=("", BAND, "")),
    Job("taps", 4096, audio(1, MANY) + f"cudafirfilter {IT}", file=("", "0.5\n", "")),
    Job(
        "look-ahead",
        1,
        audio(16, MANY).replace("48000", "{bytes}")
        + "cudasosfilter type=highpass cutoff=10 zero-phase=true",
        30000,
    ),
    Job("channelizer channels", 1024, iq(size=MANY) + "cudachannelizer channels={n}"),
    Job("picture width", 1280, audio() + picture("width={n},height=720")),
    Job(
        "SigMF annotations",
        10000,
        f"sigmfsrc {IT}",
        file=(ANNOTATIONS_OPEN, ANNOTATION + ",", ANNOTATION + ANNOTATIONS_CLOSE),
    ),
]


@dataclass
class Outcome:
    succeeded: bool
    printed: str
    seconds: float
    peak_bytes: int


def launch(pipeline: str, file: tuple[str, str, int, str], cap: int | None = None) -> Outcome:
    before, piece, count, after = file
    on_the_cpu = re.sub(r"(?<!\S)(cuda[a-z]+)(?!\S)", r"\1 backend=cpu", pipeline)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "it.sigmf-meta").write_text(before + piece * count + after)
        (folder / "data").write_bytes(bytes(2000))
        # GNU time, since a child of Python would inherit Python's own peak.
        command = ["time", "--quiet", "--format=%e %M", "--output=usage"]
        command += ["prlimit", f"--as={cap or 'unlimited'}", "gst-launch-1.0", "--no-position"]
        ending = GST_LAUNCH["run_to_end"](
            [*command, *f"{on_the_cpu} ! fakesink".split()],
            TIMEOUT_SECONDS,
            folder=folder,
            GST_PLUGIN_PATH=str(BUILD.resolve() / "plugins"),
            # Each worker thread would otherwise reserve 64 MiB of addresses that it never uses.
            MALLOC_ARENA_MAX="2",
        )
        seconds, kibibytes = (folder / "usage").read_text().split()
    return Outcome(ending.succeeded, ending.printed, float(seconds), int(kibibytes) << 10)


def refuse(refusal: Refusal) -> Outcome:
    return launch(refusal.pipeline, refusal.file, MEMORY_CAP_BYTES)


def complete(job: Job, size: int) -> Outcome:
    before, piece, after = job.file
    pipeline = job.pipeline.format(n=size, bytes=size * job.unit_bytes)
    outcome = launch(pipeline, (before, piece, size, after))
    if not outcome.succeeded:
        raise RuntimeError(f"{job.name} failed at {size}:\n{outcome.printed}")
    return outcome


def cost(outcome: Outcome) -> str:
    return f"{outcome.seconds:6.2f} s {outcome.peak_bytes / 2**20:6.0f} MiB"


def main() -> int:
    launch("fakesrc num-buffers=1", ("", "", 0, ""))  # fills GStreamer's registry
    slowest = 0.0
    for refusal in REFUSALS:
        outcome = refuse(refusal)
        if outcome.succeeded or refusal.message not in outcome.printed:
            raise RuntimeError(f"{refusal.name} was not refused by its limit:\n{outcome.printed}")
        slowest = max(slowest, outcome.seconds)
        print(f"refused: {refusal.name:<28} {cost(outcome)}", flush=True)
    for job in JOBS:
        costs = (cost(complete(job, factor * job.usual)) for factor in (1, 10))
        print(f"{job.name:<22} {job.usual:>7}", "   ten times:".join(costs), flush=True)
    return 1 if slowest > 1 else 0


if __name__ == "__main__":
    sys.exit(main())
