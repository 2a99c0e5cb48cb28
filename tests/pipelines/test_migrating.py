"""The replacements that docs/migrating.md gives for the stock filters."""

import re

import numpy as np
import pytest
from pipeline import ROOT, audio_caps, process

MANUAL = (ROOT / "docs/migrating.md").read_text()
ROWS = re.findall(r"^\| `(audiocheb.*?)` \| `(.*?)` \| (.*) \|", MANUAL, re.M)


def response(element):
    parser = "rawaudioparse pcm-format=f64le sample-rate=48000 num-channels=1"
    return process(np.eye(1, 8192), parser, element, "cpu", np.float64)


@pytest.mark.parametrize(("stock", "ours", "difference"), ROWS, ids=[row[0] for row in ROWS])
def test_a_replacement_differs_only_as_stated(stock, ours, difference):
    expected, actual = response(stock), response(ours)
    gain = expected @ actual / (actual @ actual)
    # The stock elements keep their settings in 32 bits.
    assert np.linalg.norm(expected - gain * actual) < 1e-6 * np.linalg.norm(expected)
    assert -1e-5 < 20 * np.log10(gain) < (0 if difference == "None" else 0.25) + 1e-5


def test_the_matrix_row_gives_what_audioconvert_does():
    ((stock, ours),) = re.findall(r"^\| `(audioconvert mix-.*?)` \| `(.*?)` \|", MANUAL, re.M)
    samples, caps = np.float32([[1, 0], [0, 1], [0.25, -0.5]]), audio_caps(8000, 2)
    expected, actual = (process(samples, caps, element, "cpu") for element in (stock, ours))
    assert np.array_equal(actual, expected)
    assert not np.array_equal(actual, samples.ravel())
