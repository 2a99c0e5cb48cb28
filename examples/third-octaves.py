#!/usr/bin/python3
"""Prints the level of a recording in each of the 31 third-octave bands from 20 Hz to 20 kHz."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from playback import run_on_file
from scipy import signal

RATE = 48000
BLOCK = 256
CENTRES = 1000 * 10 ** (np.arange(-17, 14) / 10)
EDGES = np.outer(CENTRES, [10**-0.05, 10**0.05])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="anything that decodebin reads")
    parser.add_argument("--backend", default="auto", choices=("auto", "cuda", "cpu"))
    options = parser.parse_args()

    backend = f"backend={options.backend}"
    with tempfile.TemporaryDirectory() as folder:
        bank, spectra = Path(folder, "bank.npy"), Path(folder, "spectra")
        np.save(bank, [signal.butter(3, band, "bandpass", fs=RATE, output="sos") for band in EDGES])
        run_on_file(
            f"cudachannelmix {backend} ! audio/x-raw,format=F32LE,channels=1 "
            f"! cudaresample rate={RATE} {backend} "
            f"! cudachannelmix select={','.join('0' * len(CENTRES))} {backend} "
            f"! cudasosfilter name=file {backend} "
            # Each band's mean spectrum adds up to its power, so only that leaves the card.
            f"! cudastft fft-size={BLOCK} hop={BLOCK} window=rectangular center=false output=psd "
            f"average=0 {backend} ! filesink name=output",
            {"input": options.recording, "file": str(bank), "output": str(spectra)},
        )
        densities = np.fromfile(spectra, "<f4").reshape(-1, len(CENTRES), BLOCK // 2 + 1)

    if not densities.size:
        parser.error(f"the recording is shorter than {BLOCK} samples")
    # A sine at full scale reads 0 dBFS.
    with np.errstate(divide="ignore"):
        levels = 10 * np.log10(2 * densities.sum(axis=2).mean(axis=0) * RATE / BLOCK)
    for centre, level in zip(CENTRES, levels, strict=True):
        print(f"{centre:7.1f} Hz {level:8.2f} dBFS")


if __name__ == "__main__":
    main()
