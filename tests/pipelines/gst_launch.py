"""Runs gst-launch-1.0 so that it always ends. It needs only the standard library."""

import os
import signal
import subprocess
import threading
from dataclasses import dataclass

# In 1.22, an error that comes before the main loop starts is printed, and the loop then runs for
# ever. These are the last words in that case.
EARLY_ERROR = "pipeline doesn't want to preroll"
SECONDS_TO_EXIT = 0.25
TIMED_OUT = 124  # the status of timeout(1)


@dataclass
class Ending:
    succeeded: bool
    printed: str


def run_to_end(command, seconds, stdin=None, folder=None, **variables):
    """`command` is gst-launch-1.0 with its arguments, or a wrapper around that."""
    reader, writer = os.pipe()
    with (
        os.fdopen(reader, errors="replace") as output,
        subprocess.Popen(
            # timeout passes a signal on to every process of the command.
            ["timeout", "--kill-after=30", str(seconds), *command],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "", **variables},
            stdin=subprocess.PIPE,
            stdout=writer,
            stderr=writer,
        ) as process,
    ):
        os.close(writer)
        feeder = threading.Thread(target=process.communicate, args=(stdin,))
        feeder.start()
        printed = ""
        for line in output:
            printed += line
            if EARLY_ERROR in line:
                feeder.join(SECONDS_TO_EXIT)
                process.send_signal(signal.SIGINT)
        feeder.join()
    if process.returncode in (TIMED_OUT, -signal.SIGKILL):
        raise TimeoutError(f"no end to {' '.join(command)}:\n{printed}")
    return Ending(process.returncode == 0 and EARLY_ERROR not in printed, printed)
