"""Imports that are put off until a command needs them."""

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """An extension module, such as USD's, may swallow a KeyboardInterrupt that is raised while it loads."""
    before, loaded = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT}), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > loaded:
            gc.freeze()  # modules stay, so no collection need scan them, now or on exit
        gc.enable()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
