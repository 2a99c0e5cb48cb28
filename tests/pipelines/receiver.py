"""Has soapysrc find the tests' own SoapySDR driver, and no other."""

import os

import pytest
from pipeline import BUILD

DRIVERS = BUILD / "tests/receiver"
DRIVER = DRIVERS / "synthetic-receiver.so"


def synthetic(**arguments):
    """The property device. tests/receiver/synthetic_receiver.cpp lists the arguments."""
    if not DRIVER.exists():
        pytest.skip("the build has no SoapySDR")
    os.environ.update(SOAPY_SDR_ROOT=str(DRIVERS), SOAPY_SDR_PLUGIN_PATH=str(DRIVERS))
    return ",".join(f"{key}={value}" for key, value in {"driver": "synthetic", **arguments}.items())
