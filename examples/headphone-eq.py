#!/usr/bin/python3
"""Plays anything that playbin can through an AutoEq or Equalizer APO file."""

import argparse

from playback import bin_with_file, parse_options, play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("correction", help='such as "Sennheiser HD 650 ParametricEQ.txt"')
    options = parse_options(parser)
    equalizer = f"cudasosfilter name=file backend={options.backend}"
    play(bin_with_file(equalizer, options.correction), options)


if __name__ == "__main__":
    main()
