"""The inside of one of a pool's processes. Its link brings what makes its function, and then batches of tasks."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from luncosim_core.diagnostics import InputError


def _work(link: Connection) -> None:
    gc.set_threshold(50_000)  # as the command line does
    messages = SimpleQueue[bytes]()  # unpickling imports, which is slow, and only this thread should do

    def listen() -> None:
        """However the parent ends, its end of the link closes, and then nothing here may outlive it."""
        with suppress(EOFError, OSError):
            while True:
                messages.put(link.recv_bytes())
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    perform = pickle.loads(messages.get())()
    link.send(None)
    while True:
        for task in pickle.loads(messages.get()):
            began = time.perf_counter()
            result = perform(task)
            link.send((result, time.perf_counter() - began))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, InputError):
        _work(Connection(int(sys.argv[1])))
