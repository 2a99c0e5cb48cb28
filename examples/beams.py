#!/usr/bin/python3
"""Steers eight beams from a ring of microphones, and writes them as the channels of a WAV file.

Microphone 0 and beam 0 lie in the same direction, and both are numbered the same way round.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from playback import channels_in, run_on_file

BEAMS = 8
RATE = 48000
FFT_SIZE = 1024
SPEED_OF_SOUND = 343


def leads(microphones: int, radius: float) -> NDArray[np.float64]:
    """The samples by which sound reaches a microphone before the centre, as [beam][microphone]."""
    turns = np.subtract.outer(np.arange(BEAMS) / BEAMS, np.arange(microphones) / microphones)
    return np.asarray(radius * np.cos(2 * np.pi * turns) / SPEED_OF_SOUND * RATE)


def delay_and_sum(lead: NDArray[np.float64], weights: Path) -> list[str]:
    """Each beam gets a copy of every microphone, to delay in its own way."""
    microphones = lead.shape[1]
    np.save(weights, np.kron(np.eye(BEAMS), np.full(microphones, 1 / microphones)))
    return [
        "cudachannelmix select=" + ",".join([f"0-{microphones - 1}"] * BEAMS),
        "cudafirfilter delays=" + ",".join(f"{delay:.9f}" for delay in lead.flat),
        "cudachannelmix name=file",
    ]


def weigh_bins(lead: NDArray[np.float64], weights: Path) -> list[str]:
    """The same delays as phases, [bin][beam][microphone]. Other weights, as MVDR's, go here too."""
    turns = np.multiply.outer(np.fft.rfftfreq(FFT_SIZE), lead)
    np.save(weights, np.exp(-2j * np.pi * turns) / lead.shape[1])
    return [f"cudastft fft-size={FFT_SIZE}", "cudachannelmix name=file", "cudaistft"]


def main() -> None:
    methods = {"delays": delay_and_sum, "bins": weigh_bins}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="a channel for each microphone")
    parser.add_argument("beams", help="the WAV file to write")
    parser.add_argument("--radius", type=float, default=0.05, help="of the ring, in metres")
    parser.add_argument("--method", choices=methods, default="delays")
    parser.add_argument("--backend", default="auto", choices=("auto", "cuda", "cpu"))
    options = parser.parse_args()
    if Path(options.beams).exists() and Path(options.beams).samefile(options.recording):
        parser.error("the output would overwrite the recording")

    backend = f"backend={options.backend}"
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights.npy")
        lead = leads(channels_in(options.recording), options.radius)
        steps = methods[options.method](lead, weights)
        chain = " ! ".join(f"{step} {backend}" for step in steps)
        run_on_file(
            f"cudaresample rate={RATE} {backend} "
            # A parser takes eight channels for 7.1, but beams are no loudspeakers.
            f"! cudachannelmix {backend} ! audio/x-raw,channel-mask=(bitmask)0 "
            f"! {chain} ! wavenc ! filesink name=output",
            {"input": options.recording, "file": str(weights), "output": options.beams},
        )


if __name__ == "__main__":
    main()
