"""What the Modelica benchmarks share: stepping a model with no scene, and child processes that may hang or crash."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError, InputError
from luncosim_runtime.modelica import CompiledModel, ModelGroup, ModelInstance

TOLERANCE = 1e-6
LONGEST_MESSAGE = 260
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["luncosim_runtime.modelica"])


def matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatchcase(name, f"*{pattern}*") for pattern in patterns)


def simulate(
    model: CompiledModel, tick_s: float, ticks: int, tolerance: float = TOLERANCE
) -> dict[str, NDArray[np.float64]]:
    """Each port at the start and after each tick. Inputs keep their defaults."""
    ports = [variable for variable in model.variables.values() if variable.role != "parameter"]
    slots = {port.name: at for at, port in enumerate(ports)}
    values = np.array([port.default or 0.0 for port in ports], dtype=float)
    group = ModelGroup([ModelInstance("/Model", model, {}, slots, tolerance)], 1, tick_s, values)
    group.initialise()
    group.start()
    rows = [values.copy()]
    for tick in range(ticks):
        group.step(tick)
        group.publish()
        rows.append(values.copy())
    return dict(zip(slots, np.transpose(rows), strict=True))


def first_message(problem: Exception) -> str:
    """One line, with the file's name but not its folder."""
    if isinstance(problem, InputError):
        at, message = problem.diagnostics[0].location, problem.diagnostics[0].message
        file, line = at.file, at.line
    elif isinstance(problem, FaultError):
        file, line, message = problem.at.file, problem.at.line, f"{problem.kind}: {problem.message}"
    else:
        frame = traceback.extract_tb(problem.__traceback__)[-1]
        file, line, message = frame.filename, frame.lineno or 0, repr(problem)
    return " ".join(f"{file.rpartition(os.sep)[2]}:{line}: {message}".split())[:LONGEST_MESSAGE]


@contextmanager
def cold_cache() -> Iterator[None]:
    """Children compile every model anew, and leave the user's cache alone."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["XDG_CACHE_HOME"] = os.environ["TMPDIR"] = folder
        yield


def in_child(work: Callable[[Any, Callable[[Any], None]], None], job: Any, limit_s: float) -> Iterator[Any]:
    """All that `work(job, report)` reports. Raises TimeoutError after that long a silence, or ChildProcessError."""
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    child = _PROCESSES.Process(target=_serve, args=(work, job, theirs))
    child.start()
    theirs.close()
    try:
        with suppress(EOFError):
            while ours.poll(limit_s):
                yield ours.recv()
            raise TimeoutError(f"still busy after {limit_s:g} s")
        child.join()
        if child.exitcode:
            raise ChildProcessError(f"the process ended with code {child.exitcode}")
    finally:
        if child.pid and child.exitcode != 0:
            child.kill()  # it may not lead a group yet
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        ours.close()


def _serve(work: Callable[[Any, Callable[[Any], None]], None], job: Any, replies: Connection) -> None:
    os.setpgrp()  # so that its compiling process ends with it
    work(job, replies.send)
