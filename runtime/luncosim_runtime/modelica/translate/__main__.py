"""The compiling process: a file of jobs in, one line of JSON out for each.

A large model takes seconds and gigabytes, and CasADi can crash, so compiling stays out of the process that runs the mission.
"""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from luncosim_runtime.modelica.compiler import MAX_COMPILE_SECONDS, Job
from luncosim_runtime.modelica.sources import MAX_COMPILE_BYTES
from luncosim_runtime.modelica.translate.frontend import compile_bundle


def main(request: Path) -> None:
    # The libraries may print, so the replies get a descriptor of their own.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_COMPILE_BYTES, MAX_COMPILE_BYTES))
        sys.setrecursionlimit(20_000)
        for job in msgspec.json.decode(request.read_bytes(), type=list[Job]):
            signal.alarm(MAX_COMPILE_SECONDS)
            outcome = compile_bundle(*job[:3], dict(job[3]))
            replies.write(msgspec.json.encode(outcome) + b"\n")
            replies.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
