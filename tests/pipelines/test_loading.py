"""An exception ends as a message on the bus, whatever the host program loaded first."""

import itertools
import os
import subprocess
import sys

import pytest
from pipeline import BUILD, TIMEOUT_SECONDS
from receiver import synthetic

HOSTS = BUILD / "tests/hosts"
# Without a card the first element falls back by an exception. The second throws in the core.
FAULTY = (
    "audiotestsrc ! cudasosfilter backend={} type=highpass cutoff=80 "
    "! cudafirfilter location=/no/such/file ! fakesink"
)
GSTREAMER, CXX, SOAPY = "libgstreamer-1.0.so.0", "libstdc++.so.6", "libSoapySDR.so.0.8"
SCOPES = list(itertools.product(["local", "global"], repeat=2))
PLAY = """
pipeline = Gst.parse_launch(sys.argv[1])
pipeline.set_state(Gst.State.PLAYING)
message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
print("error:", message.parse_error()[0].message)
"""
START_GSTREAMER = """
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init([])
"""


def output_of(*command, **variables):
    environment = {**os.environ, **variables}
    return subprocess.check_output(command, text=True, env=environment, timeout=TIMEOUT_SECONDS)


def assert_names_the_file(printed):
    assert "/no/such/file" in printed.partition("error:")[2]


def faulty_pipeline(backend):
    return FAULTY.format("auto" if backend == "cpu" else backend)


def faulty_receiver():
    """The driver throws, and has destructors to run on the way, as SoapySDR has."""
    return f"soapysrc device={synthetic(band='/no/such/file')} ! fakesink"


def in_python(module, gstreamer_first, pipeline):
    pytest.importorskip("gi")
    steps = [f"import {module}", START_GSTREAMER]
    script = "\n".join(["import sys", *(steps[::-1] if gstreamer_first else steps), PLAY])
    return output_of(sys.executable, "-c", script, pipeline)


def in_a_c_program(libraries, scopes, binding, job, pipeline):
    steps = zip([*scopes, "local"], [*libraries, HOSTS / job], strict=True)
    arguments = [f"{scope},{binding}:{library}" for scope, library in steps]
    return output_of(HOSTS / "late-host", pipeline, *arguments)


@pytest.mark.parametrize("module", ["numpy", "scipy.signal"])
@pytest.mark.parametrize("gstreamer_first", [False, True])
def test_in_python(module, gstreamer_first, backend):
    assert_names_the_file(in_python(module, gstreamer_first, faulty_pipeline(backend)))


@pytest.mark.parametrize("gstreamer_first", [False, True])
def test_from_a_receivers_driver_in_python(gstreamer_first):
    assert_names_the_file(in_python("numpy", gstreamer_first, faulty_receiver()))


@pytest.mark.parametrize("job", ["libpipeline-job.so", "libstatic-plugin-job.so"])
@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("scopes", SCOPES, ids="-".join)
@pytest.mark.parametrize("libraries", [(CXX, GSTREAMER), (GSTREAMER, CXX)], ids="-".join)
def test_in_a_c_program_that_opens_the_plugin_late(libraries, scopes, binding, job):
    assert_names_the_file(in_a_c_program(libraries, scopes, binding, job, FAULTY.format("auto")))


@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("scopes", SCOPES, ids="-".join)
@pytest.mark.parametrize(
    "libraries", [(CXX, GSTREAMER), (SOAPY, GSTREAMER), (GSTREAMER, SOAPY)], ids="-".join
)
def test_from_a_receivers_driver_in_a_c_program(libraries, scopes, binding):
    job = "libpipeline-job.so"
    assert_names_the_file(in_a_c_program(libraries, scopes, binding, job, faulty_receiver()))


@pytest.mark.parametrize("first", [GSTREAMER, CXX])
def test_a_cxx_program_catches_the_cores_exception(first):
    printed = output_of(HOSTS / "catching-host", LD_PRELOAD=first)
    assert printed.startswith("unwound\ncaught with 0 in flight: ")
