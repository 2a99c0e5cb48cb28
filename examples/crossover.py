#!/usr/bin/python3
"""Plays anything that playbin can through an equalizer for left and right, and then a crossover.

The four outputs are the left and the right tweeter, and then the left and the right woofer. The
crossover is Linkwitz and Riley's of order 4, so each side's two outputs add up to a flat response.
"""

import argparse
import json

from playback import bin_with_file, parse_options, play
from scipy import signal

RATE = 48000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("correction", help='Equalizer APO text, with "Channel: L" and "Channel: R"')
    parser.add_argument("--frequency", type=float, default=2000, help="of the crossover, in Hz")
    options = parse_options(parser)
    if not 0 < options.frequency < RATE / 2:
        parser.error(f"the frequency must lie between 0 and {RATE // 2} Hz")

    # Each way is a Butterworth section, twice over.
    ways = [
        2 * signal.butter(2, options.frequency, kind, fs=RATE, output="sos").tolist()
        for kind in ("highpass", "highpass", "lowpass", "lowpass")
    ]
    backend = f"backend={options.backend}"
    loudspeakers = (
        f"cudachannelmix {backend} ! audio/x-raw,channels=2 ! cudaresample rate={RATE} {backend} "
        f"! cudasosfilter name=file {backend} ! cudachannelmix select=0,1,0,1 {backend} "
        f'! cudasosfilter sos="{json.dumps(ways)}" {backend}'
    )
    play(bin_with_file(loudspeakers, options.correction), options)


if __name__ == "__main__":
    main()
