"""Calls beside other threads, a fork and the interpreter's exit."""

import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kinds import TIMEOUT_SECONDS, assert_filtered, noise, wide
from scipy import signal

cudadsp = pytest.importorskip("cudadsp")

TAPS = signal.firwin(41, 0.3)

PRELUDE = """
import os, signal, threading, time, warnings
import cudadsp, numpy as np
warnings.simplefilter("error", RuntimeWarning)

def in_a_child(work):
    if os.fork() == 0:
        signal.alarm(30)
        work()
        os._exit(0)
    assert os.wait()[1] == 0

def in_daemon_threads(work):
    def repeat():
        while True:
            work()
    for _ in range(3):
        threading.Thread(target=repeat, daemon=True).start()
"""


def run_alone(script):
    command = [sys.executable, "-uc", PRELUDE + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_threads_share_the_caches_while_these_turn_over(backend):
    def check(index):
        taps, x = TAPS * (1 + index % 70), noise(2, 200, seed=index)
        y = cudadsp.upfirdn(taps, x, backend=backend)
        assert_filtered(y, signal.upfirdn(taps, wide(x)), x)
        if index % 100 == 99:
            cudadsp.clear_cache()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [*range(150), *[0] * 50]))


def ticks_during_a_call(samples):
    x, taps, ticks = noise(samples, dtype=np.float64), noise(3000), []
    call = threading.Thread(
        target=lambda: ticks.append(cudadsp.upfirdn(taps, x, backend="cpu") is None)
    )
    call.start()
    while call.is_alive():
        ticks.append(True)
        time.sleep(0.0005)
    return ticks.index(False)


def test_other_threads_run_during_a_call():
    # On a fast or a busy machine, a short call can be over before this thread has had its turns.
    assert any(ticks_during_a_call(1 << bits) > 5 for bits in (20, 22, 24, 25))


def test_the_child_of_a_fork_goes_on_without_the_card_and_the_worker_threads(backend):
    printed = run_alone(f"""
        def decimate(backend="auto"):
            print(cudadsp.upfirdn([0.5, 0.25], np.ones(1 << 20, "f"), 1, 64, backend=backend)[9])

        def child():
            decimate()
            try:
                operators[0].process(np.ones(9))
            except cudadsp.DeviceError as error:
                print("fork" in str(error))
            operators.clear()
            cudadsp.clear_cache()

        operators = [cudadsp.FirFilter([1, 2], backend="{backend}")]
        operators[0].process(np.ones(9))
        decimate("{backend}")
        in_a_child(child)
        print(operators[0].drain()[0])
    """)
    assert printed == ["0.75", "0.75", *["True"] * (backend == "cuda"), "2.0"]


def test_a_fork_amid_the_calls_of_other_threads_leaves_its_child_no_lock():
    run_alone("""
        def work():
            cudadsp.resample(np.ones(64), 101, 50)
            cudadsp.clear_cache()

        in_daemon_threads(work)
        for _ in range(60):
            in_a_child(work)
    """)


def test_the_interpreter_exits_while_daemon_threads_call():
    run_alone("""
        in_daemon_threads(lambda: cudadsp.upfirdn([1, 2], np.ones(20000)))
        time.sleep(0.05)
    """)
