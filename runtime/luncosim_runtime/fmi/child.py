"""A process for native code, which cannot hang this one, write to its terminal or outlive it."""

import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from luncosim_core.text import printable
from luncosim_runtime.fmi.protocol import HEADER, Kind, frame

_KEPT_BYTES = 2000
_KEPT_LINES = 6
_CHUNK = 2**16
_EXIT_GRACE_S = 2.0
_LONGEST_POLL_S = 3600.0


class LostError(Exception):
    """The process is gone. The text says how it went: `crashed (SIGSEGV)`."""

    def __init__(self, how: str, hung: bool = False) -> None:
        super().__init__(how)
        self.hung = hung


class Child:
    """Runs a module that makes a `Parent`, in a scratch folder and a process group of its own."""

    def __init__(self, module: str) -> None:
        self.folder = Path(mkdtemp(prefix="luncosim-"))
        lifeline, self._lifeline = os.pipe()
        # -u unbuffers C's streams too, so that a crash loses nothing that was printed.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module, str(lifeline), self.folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[lifeline],
            cwd=self.folder,
            start_new_session=True,
        )
        os.close(lifeline)
        assert process.stdin and process.stdout and process.stderr
        self._streams = process.stdin, process.stdout, process.stderr
        self._requests, self._replies, self._prints = (stream.fileno() for stream in self._streams)
        os.set_blocking(self._requests, False)
        os.set_blocking(self._prints, False)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)
        self._poll.register(self._prints, select.POLLIN)
        self._unsent = self._received = self._printed = b""
        self.alive = True

    def send(self, kind: Kind, body: bytes = b"") -> None:
        """Never waits. What the pipe has no room for goes during `receive`."""
        self._unsent += frame(kind, body)
        self._flush()

    def receive(self, timeout_s: float) -> tuple[int, bytes]:
        deadline = time.monotonic() + timeout_s
        overdue = False
        while True:
            if len(received := self._received) >= HEADER.size:
                kind, size = HEADER.unpack_from(received)
                if len(received) >= (end := HEADER.size + size):
                    self._received = received[end:]
                    return kind, received[HEADER.size : end]
            if overdue:
                self.close()
                raise LostError(f"did not answer within {timeout_s:g} s", hung=True)
            # One more look after the deadline, as it may be this process that was held up.
            left = deadline - time.monotonic()
            overdue = left <= 0
            self._wait(min(max(left, 0), 0.001 if self._unsent else _LONGEST_POLL_S))

    def last_words(self) -> str:
        """The last lines that it printed or logged, as a clause for a message."""
        if self.alive:
            self._read_prints()
        lines = filter(None, map(str.strip, self._printed.decode(errors="replace").splitlines()))
        words = " | ".join(list(lines)[-_KEPT_LINES:])
        return f" (last messages: {printable(words)})" if words else ""

    def close(self) -> None:
        if not self.alive:
            return
        self.alive = False
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._read_prints()
        for stream in self._streams:
            stream.close()
        os.close(self._lifeline)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _wait(self, seconds: float) -> None:
        if self._unsent:
            self._flush()
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if descriptor == self._prints:
                if not self._read_prints():
                    self._poll.unregister(descriptor)
            elif chunk := os.read(descriptor, _CHUNK):
                self._received += chunk
            else:
                raise self._ended()

    def _flush(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._requests, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = b""  # `receive` finds out how it ended

    def _read_prints(self) -> bool:
        """Whether more can come."""
        try:
            chunk = os.read(self._prints, 16 * _CHUNK)
        except BlockingIOError:
            return True
        self._printed = (self._printed + chunk)[-_KEPT_BYTES:]
        return bool(chunk)

    def _ended(self) -> LostError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_GRACE_S)
        self.close()
        status = self._process.returncode
        if status >= 0:
            return LostError(f"exited with status {status}")
        return LostError(f"crashed ({signal.strsignal(-status) or f'signal {-status}'})")


class Parent:
    """The child's end. Once it exists, whatever is printed goes to `last_words`, and stdin is empty."""

    def __init__(self) -> None:
        self._requests: BinaryIO = os.fdopen(os.dup(0), "rb")
        self._replies: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._folder = sys.argv[2]
        threading.Thread(target=self._watch, args=[int(sys.argv[1])], daemon=True).start()

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        read = self._requests.read
        while len(header := read(HEADER.size)) == HEADER.size:
            kind, size = HEADER.unpack(header)
            yield kind, read(size)
        self._leave()

    def send(self, kind: Kind, body: bytes = b"") -> None:
        try:
            self._replies.write(frame(kind, body))
            self._replies.flush()
        except BrokenPipeError:
            self._leave()

    def _watch(self, lifeline: int) -> None:
        os.read(lifeline, 1)  # returns when the parent is gone, however it went
        self._leave()

    def _leave(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
