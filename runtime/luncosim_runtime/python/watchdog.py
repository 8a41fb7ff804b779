"""Ends a call into a program that takes too long. The call pays only for noting that it runs."""

import ctypes
import threading
import time
from typing import Protocol
from weakref import WeakKeyDictionary

_POLL_S = 0.05


class TimedOut(BaseException):
    """No `except Exception` catches it."""


class Watched(Protocol):
    call: list[int] | None  # while it runs: a list that is new for each call, with the thread's id
    timeout_s: float


_lock = threading.Lock()
# The call that each was last seen in, and for how long.
_seen: WeakKeyDictionary[Watched, tuple[list[int] | None, float]] = WeakKeyDictionary()
_threads: list[threading.Thread] = []


def watch(watched: Watched) -> None:
    with _lock:
        _seen[watched] = None, 0.0
        if not _threads:
            _threads.append(threading.Thread(target=_patrol, daemon=True))
            _threads[0].start()


def unwatch(watched: Watched) -> None:
    with _lock:
        _seen.pop(watched, None)


def _patrol() -> None:
    while True:
        time.sleep(_POLL_S)
        with _lock:
            if not _seen:
                _threads.clear()
                return
            _look()


def _look() -> None:
    """Looks are counted, not the clock's seconds, as the whole process may have been suspended."""
    interrupt, problem = ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.py_object(TimedOut)
    for watched, (before, waited) in list(_seen.items()):
        call = watched.call
        _seen[watched] = call, (waited := waited + _POLL_S if call is before else 0.0)
        if call and waited >= watched.timeout_s:
            thread = ctypes.c_ulong(call[0])
            if watched.call is call:  # no other thread can run between this test and the next line
                interrupt(thread, problem)
