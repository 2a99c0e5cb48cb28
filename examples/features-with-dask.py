#!/usr/bin/env python3
"""Makes speech features for a folder of sound files of any rate and length, on a Dask cluster.

Each file NAME becomes NAME.npy, of shape [frame][band]. Unless it is given a scheduler, it starts
a cluster on this machine with one worker for each card. It needs dask[distributed] and soundfile.
"""

import argparse
import contextlib
import copy
import os
import subprocess
import sys
from pathlib import Path

import cudadsp
import numpy as np
import soundfile
from distributed import Client, Nanny, Scheduler, SpecCluster, as_completed

SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff"}
RATES = {"kaldi": 16000, "whisper": 16000, "nemo": 16000, "hifigan": 22050}


def make_features(
    sound: Path, target: Path, mel: cudadsp.MelSpectrogram, options: argparse.Namespace
) -> int:
    """Reads the file in blocks, so that its length does not matter. Returns the frames made."""
    mel = copy.copy(mel)  # a worker's threads may have been given the same object
    with soundfile.SoundFile(sound) as file:
        rates = file.samplerate, RATES[options.preset]
        resampler = cudadsp.Resampler(*rates, backend=options.backend)
        count = options.block_seconds * file.samplerate
        pieces = []
        while True:
            block = file.read(count, "float32", always_2d=True)
            pieces.append(mel.process(resampler.process(block.mean(axis=1))))
            if len(block) < count:
                break
    features = np.concatenate([*pieces, mel.process(resampler.drain()), mel.drain()])
    target.parent.mkdir(parents=True, exist_ok=True)
    np.save(target, features)
    return len(features)


def visible_cards() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return list(filter(None, os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True, timeout=60).split()
    except (FileNotFoundError, subprocess.CalledProcessError):
        return []


def local_cluster(cards: list[str]) -> SpecCluster:
    """Each worker sees one card only. Its threads decode files while the card works."""
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = here | {"nthreads": max(len(os.sched_getaffinity(0)) // len(cards), 1)}
    workers = {
        index: {"cls": Nanny, "options": options | {"env": {"CUDA_VISIBLE_DEVICES": card}}}
        for index, card in enumerate(cards)
    }
    scheduler = {"cls": Scheduler, "options": here | {"port": 0}}
    return SpecCluster(workers, scheduler, silence_logs=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="a folder, which is searched to any depth")
    parser.add_argument("features", type=Path, help="the folder to write to")
    parser.add_argument("--preset", choices=RATES, default="kaldi")
    parser.add_argument("--block-seconds", type=int, default=300, help="to read at a time")
    parser.add_argument("--cpu", action="store_true", help="use no card")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--cards", nargs="+", help="as CUDA_VISIBLE_DEVICES names them")
    where.add_argument("--scheduler", help="of a running cluster that sees both folders")
    options = parser.parse_args()
    if options.block_seconds < 1:
        parser.error("--block-seconds must be at least 1")
    options.cards = [] if options.cpu or options.scheduler else options.cards or visible_cards()
    options.backend = "cpu" if options.cpu else "cuda" if options.cards else "auto"
    return options


def main() -> int:
    options = parse_options()
    folder = options.sounds.resolve()
    sounds = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not sounds:
        sys.exit(f"{options.sounds} holds no sound files")
    mel = cudadsp.MelSpectrogram(RATES[options.preset], options.preset, backend=options.backend)

    frames = failures = 0
    with contextlib.ExitStack() as stack:
        cluster = options.scheduler or stack.enter_context(local_cluster(options.cards or [""]))
        client = stack.enter_context(Client(cluster))
        targets = [options.features.resolve() / f"{s.relative_to(folder)}.npy" for s in sounds]
        tasks = client.map(make_features, sounds, targets, mel=mel, options=options, pure=False)
        names = dict(zip(tasks, sounds, strict=True))
        for task in as_completed(tasks):
            if error := task.exception():
                print(f"{names[task]}: {error}", file=sys.stderr)
                failures += 1
            else:
                frames += task.result()
    print(f"{frames} frames from {len(sounds) - failures} of {len(sounds)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
