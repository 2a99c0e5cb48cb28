"""IQ and spectra between two processes, through gdppay and TCP on loopback."""

import re
import subprocess

import numpy as np
import pytest
from pipeline import (
    TIMEOUT_SECONDS,
    PipelineError,
    assert_transform_accuracy,
    launch,
    run,
    with_backend,
)


@pytest.fixture(autouse=True)
def _needs_gdp():
    try:
        run("fakesrc num-buffers=0 ! gdpdepay ! fakesink async=false", "cpu")
    except PipelineError as error:
        if "no element" in str(error):
            pytest.skip("gdppay is missing: it comes with gstreamer1.0-plugins-bad")


def send(sender, receiver, backend):
    """Runs both halves to their end, and returns what the receiving one printed."""
    receiver = f"tcpserversrc host=127.0.0.1 port=0 ! gdpdepay ! {receiver}"
    command = ["timeout", "-k30", str(TIMEOUT_SECONDS), "gst-launch-1.0", "-v"]
    command += with_backend(receiver, backend).split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ports = (re.search(r"current-port = (\d+)", line) for line in server.stdout)
            port = next(filter(None, ports))[1]
            launch(
                f"{sender} ! gdppay ! tcpclientsink host=127.0.0.1 port={port} sync=false", backend
            )
            printed = server.communicate()[0]
        finally:
            server.terminate()
    assert server.returncode == 0
    return printed


@pytest.fixture
def capture(tmp_path):
    signal = np.random.default_rng(0).normal(size=2 * 20011).astype(np.float32)
    signal.tofile(tmp_path / "in")
    source = (
        f"filesrc location={tmp_path}/in "
        "! rawiqparse format=cf32le sample-rate=48000.5 center-frequency=2.4e9"
    )
    return signal, source


def test_iq_arrives_with_its_rate_and_frequency(backend, capture, tmp_path):
    signal, source = capture
    printed = send(f"{source} ! cudasosfilter", f"filesink location={tmp_path}/out", backend)
    assert "rate=(double)48000.5" in printed
    assert "center-frequency=(double)2400000000" in printed
    np.testing.assert_array_equal(np.fromfile(tmp_path / "out", np.float32), signal)


def test_spectra_arrive_with_all_that_their_inverse_needs(backend, capture, tmp_path):
    signal, source = capture
    np.savetxt(tmp_path / "window.txt", np.bartlett(258)[1:-1])
    stft = f"cudastft fft-size=256 hop=64 window-location={tmp_path}/window.txt"
    send(f"{source} ! {stft}", f"cudaistft ! filesink location={tmp_path}/out", backend)
    assert_transform_accuracy(np.fromfile(tmp_path / "out", np.float32), signal)
