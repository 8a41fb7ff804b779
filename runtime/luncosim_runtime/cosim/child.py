"""A process for code that is not ours, which cannot hang this one, write to its terminal or outlive it."""

import os
import select
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.text import printable

TIMED_OUT = "program-timeout"
BAD_EXIT = "program-exit"
HEADER = struct.Struct("=BI")  # of a frame: its kind, and the length of its body
_KEPT_BYTES = 2000
_KEPT_LINES = 6
_CHUNK = 2**16
_EXIT_GRACE_S = 2.0
_LONGEST_POLL_S = 3600.0
# What Python needs to start as this process did.
_OF_PYTHON = "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "OPENBLAS_NUM_THREADS", "TMPDIR"
# Its input ends when this process does, however that goes. It then ends the child's group, and clears up.
_GUARD = 'read _; kill -s KILL -- "-$1"; rm -rf -- "$2"'


class LostError(Exception):
    """The process is gone. The text says how it went: `crashed (SIGSEGV)`."""

    def __init__(self, how: str, hung: bool = False) -> None:
        super().__init__(how)
        self.hung = hung
        self.remedy = "raise lunco:program:timeout if it needs longer" if hung else "check its inputs and its code"


class Scratch:
    """A temporary folder, with a copy of each file at its own path below it. So only those files can be read."""

    def __init__(self, files: Iterable[Path] = (), working: Path = Path("/")) -> None:
        self._temporary = TemporaryDirectory(prefix="luncosim-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.working = self.folder.joinpath(*working.parts[1:])
        try:
            self.working.mkdir(parents=True, exist_ok=True)
            for file in files:
                (copy := self.folder.joinpath(*file.parts[1:])).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        except OSError:
            self.remove()
            raise

    def remove(self) -> None:
        self._temporary.cleanup()


class Process:
    """Runs a command in a scratch folder, which it then owns, and in a process group of its own."""

    def __init__(self, command: Sequence[str], scratch: Scratch, environment: Mapping[str, str]) -> None:
        self.folder, self._scratch = scratch.folder, scratch
        try:
            self._process = process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=scratch.working,
                env=environment,
                start_new_session=True,
            )
        except OSError:
            scratch.remove()
            raise
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "guard", str(process.pid), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr and self._guard.stdin
        self._streams = process.stdin, process.stdout, process.stderr, self._guard.stdin
        self._requests, self._replies, self._prints = (stream.fileno() for stream in self._streams[:3])
        os.set_blocking(self._requests, False)
        os.set_blocking(self._prints, False)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)
        self._poll.register(self._prints, select.POLLIN)
        self._unsent = self._received = self._printed = b""
        self.pid, self.alive = process.pid, True

    def write(self, message: bytes) -> None:
        """Never waits. What the pipe has no room for goes during `read`."""
        self._unsent += message
        self._flush()

    def read(self, end_of: Callable[[bytes], int], timeout_s: float, grace_s: float = 0.0) -> bytes:
        """The next message. `end_of` gives its length once it is whole, and 0 until then."""
        deadline = time.monotonic() + timeout_s + grace_s
        overdue = False
        while not (end := end_of(received := self._received)):
            if overdue:
                self.close()
                raise LostError(f"did not answer within {timeout_s:g} s", hung=True)
            # One more look after the deadline, as it may be this process that was held up.
            left = deadline - time.monotonic()
            overdue = left <= 0
            self._wait(min(max(left, 0), 0.001 if self._unsent else _LONGEST_POLL_S))
        self._received = received[end:]
        return received[:end]

    def fault(self, lost: LostError, name: str, when: str, path: str, at: Location) -> FaultError:
        self.close()
        message = printable(f"{name} {lost} {when}{self.last_words()}; {lost.remedy}")
        return FaultError(TIMED_OUT if lost.hung else "program-crash", path, message, at)

    def finish(self, timeout_s: float) -> LostError | None:
        """End its input, and give it that long to leave by itself. Gives how it left, if that was with an error."""
        if self.alive:
            self._unsent = b""
            self._streams[0].close()
            try:
                self.read(lambda _received: 0, timeout_s)
            except LostError as lost:
                return None if lost.hung or self._process.returncode in (0, -signal.SIGKILL) else lost
        return None

    @property
    def unread(self) -> bytes:
        return self._received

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
        self._guard.kill()
        self._guard.wait()
        self._process.wait()
        self._read_prints()
        for stream in self._streams:
            stream.close()
        self._scratch.remove()

    def _wait(self, seconds: float) -> None:
        if self._unsent:
            self._flush()
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if descriptor == self._prints:
                if not self._read_prints():
                    self._poll.unregister(descriptor)
            elif chunk := os.read(descriptor, _CHUNK):
                self._received += chunk
                if self._streams[0].closed:  # nothing takes it any more
                    self._received = self._received[-_CHUNK:]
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


class Child(Process):
    """Runs a module of ours that makes a `Parent`. They speak in frames."""

    def __init__(
        self, module: str, scratch: Scratch | None = None, environment: Mapping[str, str] = os.environ
    ) -> None:
        # -u unbuffers C's streams too, so that a crash loses nothing that was printed.
        command = [sys.executable, "-P", "-u", "-m", module]
        installation = {name: os.environ[name] for name in _OF_PYTHON if name in os.environ}
        ordered = {"PYTHONHASHSEED": "0"}  # so that a set keeps one order
        super().__init__(command, scratch or Scratch(), {**installation, **environment, **ordered})

    def send(self, kind: int, body: bytes = b"") -> None:
        self.write(HEADER.pack(kind, len(body)) + body)

    def receive(self, timeout_s: float, grace_s: float = 0.0) -> tuple[int, bytes]:
        frame = self.read(_end_of_frame, timeout_s, grace_s)
        return frame[0], frame[HEADER.size :]


def _end_of_frame(received: bytes) -> int:
    end = HEADER.size + (HEADER.unpack_from(received)[1] if len(received) >= HEADER.size else 0)
    return end if len(received) >= end else 0


class Parent:
    """The child's end. Once it exists, whatever is printed goes to `last_words`, and stdin is empty."""

    def __init__(self) -> None:
        self._requests: BinaryIO = os.fdopen(os.dup(0), "rb")
        self._replies: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        read = self._requests.read
        while len(header := read(HEADER.size)) == HEADER.size:
            kind, size = HEADER.unpack(header)
            yield kind, read(size)

    def send(self, kind: int, body: bytes = b"") -> None:
        self._replies.write(HEADER.pack(kind, len(body)) + body)
        self._replies.flush()
