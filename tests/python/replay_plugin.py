"""A pytest plugin for SciPy's own tests, which gives each of their calls to cudadsp too.

The tests get SciPy's answers. The outcomes go to the JSON file that REPLAY_REPORT names.
"""

import collections
import copy
import functools
import json
import os
import warnings
from pathlib import Path

import cudadsp
import numpy as np
import scipy.signal

FUNCTIONS = ("sosfilt", "sosfiltfilt", "upfirdn", "resample_poly", "oaconvolve", "welch")

counts = collections.defaultdict(collections.Counter)
refusals = collections.Counter()
differences = []


def in_64_bits(value):
    """SciPy's arithmetic in 32 bits is no reference."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return value.astype(np.promote_types(value.dtype, np.float64))
    return value


def agree(ours, theirs, arguments):
    """Within the accuracy promise for filters."""
    if isinstance(theirs, tuple):
        return all(agree(*pair, arguments) for pair in zip(ours, theirs, strict=True))
    relative, of_input = (1e-5, 1e-6) if ours.dtype in (np.float32, np.complex64) else (1e-7, 1e-9)
    inputs = [np.linalg.norm(in_64_bits(a)) for a in arguments if isinstance(a, np.ndarray)]
    bound = relative * np.linalg.norm(theirs) + of_input * max(inputs, default=1)
    return ours.shape == theirs.shape and np.linalg.norm(ours - theirs) <= bound


def outcome_of(function, arguments, keywords):
    name = function.__name__
    try:
        ours = getattr(cudadsp, name)(*arguments, **keywords, backend=os.environ["REPLAY_BACKEND"])
    except ValueError as error:
        ours = error
    try:
        wide_keywords = {key: in_64_bits(value) for key, value in keywords.items()}
        theirs = function(*map(in_64_bits, arguments), **wide_keywords)
    except Exception:  # noqa: BLE001 - SciPy refuses with several types
        return "both raise" if isinstance(ours, ValueError) else "only SciPy raises"
    if isinstance(ours, ValueError):
        refusals[f"{name}: {str(ours).split()[0].split('=')[0].rstrip(':')}"] += 1
        return "raises"
    return "matches" if agree(ours, theirs, arguments) else "differs"


def replayed(function):
    @functools.wraps(function)
    def both(*arguments, **keywords):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                outcome = outcome_of(function, *copy.deepcopy((arguments, keywords)))
            except Exception as error:  # noqa: BLE001 - it is reported, and SciPy's test goes on
                outcome = repr(error)
        counts[function.__name__][outcome] += 1
        if outcome not in ("matches", "raises", "both raise"):
            differences.append(f"{os.environ['PYTEST_CURRENT_TEST']}: {outcome}")
        return function(*arguments, **keywords)

    return both


def pytest_collection_finish(session):
    """No sooner, because the tests' decorators look the functions up in SciPy's tables."""
    originals = [getattr(scipy.signal, name) for name in FUNCTIONS]
    places = [vars(module) for module in {scipy.signal, *(item.module for item in session.items)}]
    places += [item.callspec.params for item in session.items if hasattr(item, "callspec")]
    for place in places:
        for name, value in place.items():
            if any(value is original for original in originals):
                place[name] = replayed(value)


def pytest_sessionfinish():
    report = {"counts": counts, "refusals": refusals, "differences": differences}
    Path(os.environ["REPLAY_REPORT"]).write_text(json.dumps(report, indent=1))
