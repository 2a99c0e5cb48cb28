"""The tests' own way to run gst-launch-1.0 cannot hang."""

import pytest
from gst_launch import EARLY_ERROR, run_to_end
from pipeline import TIMEOUT_SECONDS


def test_a_launcher_that_stays_after_an_early_error_has_failed():
    stuck = f'trap "exit 0" INT; echo "ERROR: {EARLY_ERROR}."; while :; do sleep 0.1; done'
    ending = run_to_end(["sh", "-c", stuck], TIMEOUT_SECONDS)
    assert not ending.succeeded
    assert EARLY_ERROR in ending.printed


def test_an_endless_pipeline_is_not_taken_for_a_refusal():
    with pytest.raises(TimeoutError):
        run_to_end(["gst-launch-1.0", "audiotestsrc", "is-live=true", "!", "fakesink"], 0.5)
