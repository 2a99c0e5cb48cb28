#!/usr/bin/python3
"""Plays anything that playbin can, in stereo, through a room correction's impulse response."""

import argparse

from playback import bin_with_file, parse_options, play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "response", help="a sound file at any rate: mono, stereo, or true stereo as LL, LR, RL, RR"
    )
    options = parse_options(parser)
    correction = (
        "audioconvert ! audio/x-raw,format=F32LE,channels=2 "
        f"! cudafirfilter name=file backend={options.backend}"
    )
    play(bin_with_file(correction, options.response), options)


if __name__ == "__main__":
    main()
