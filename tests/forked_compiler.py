"""Forks each compiling process from one that has made its imports, which take longer than most models do.

Each is still a new process that has compiled nothing. Commands, servers and workers start theirs as usual.
"""

import multiprocessing
import os
import subprocess
import sys
from contextlib import contextmanager
from multiprocessing import forkserver
from types import SimpleNamespace
from unittest.mock import patch

_FORKING = multiprocessing.get_context("forkserver")
_PACKAGE = "luncosim_runtime.modelica.translate"
_STARTER = "luncosim_runtime.modelica.compiler.subprocess"


def forked_compilers():
    """A patch. The server starts now, so that no test finds a child which it did not have before."""
    # Each fork imports the main script again, and so pytest.
    _FORKING.set_forkserver_preload(["pytest", "unittest.mock", f"{_PACKAGE}.__main__"])
    with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
        forkserver.ensure_running()
    return patch(_STARTER, SimpleNamespace(Popen=_fork, PIPE=subprocess.PIPE, DEVNULL=subprocess.DEVNULL))


def fresh_compilers():
    return patch(_STARTER, subprocess)


@contextmanager
def _fork(command, env, **_streams):
    *_, module, request = command
    assert module == _PACKAGE
    ours, theirs = _FORKING.Pipe(duplex=False)
    process = _FORKING.Process(target=_compile, args=(request, env, theirs))

    def wait():
        process.join()
        return process.exitcode

    with ours, open(ours.fileno(), "rb", closefd=False) as replies:
        with theirs:
            process.start()
        try:
            yield SimpleNamespace(stdout=replies, kill=process.kill, wait=wait)
        finally:
            process.join()
            process.close()


def _compile(request, environment, replies):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(replies.fileno(), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.modules[f"{_PACKAGE}.__main__"].main(request)
