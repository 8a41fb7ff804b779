"""The compiling process: a file of jobs in, one line of JSON out for each.

A large model takes seconds and gigabytes, and CasADi can crash, so this is not the process that runs the mission.
"""

import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from luncosim_runtime.modelica.compiler import MAX_COMPILE_SECONDS, Job
from luncosim_runtime.modelica.sources import MAX_COMPILE_BYTES, Finder
from luncosim_runtime.modelica.translate.frontend import compile_source


def main(request: Path) -> None:
    # The libraries may print, so the replies get a descriptor of their own.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_COMPILE_BYTES, MAX_COMPILE_BYTES))
        sys.setrecursionlimit(20_000)
        jobs: list[Job] = pickle.loads(request.read_bytes())
        finder = Finder()
        for source, own in jobs:
            signal.alarm(MAX_COMPILE_SECONDS)
            outcome = compile_source(source, own, finder)
            replies.write(msgspec.json.encode(outcome) + b"\n")
            replies.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
