"""One `ssh` process, with a relay at its far end."""

import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from luncosim_core.client import LENGTH, Response
from luncosim_core.diagnostics import InputError, error
from luncosim_core.packets import HEARTBEAT_S, Greeting, Opening, Packer, PacketKind, Unpacker

SILENCE_S = 10.0
_LOGIN_S = 30.0
_NOT_FOUND = 127  # the shell's exit code
_URL = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@\\$-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<address>[0-9a-f:][\w:.%]*)\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/(?P<run>.{0,256}))?",
    re.ASCII | re.IGNORECASE,
)
# The user's config may ask for these, which suit a login but would break a pipe or be held by it.
_ONLY_DATA = ("RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no", "ControlMaster=no")


class RunEndedError(ConnectionError):
    """The link is sound, and the relay says that there is no run."""


class Remote(Struct, frozen=True):
    host: str
    user: str
    port: str
    run: str
    program: str

    def command(self, options: Sequence[str]) -> list[str]:
        """The run's name goes as data, so the remote shell sees only the program's."""
        settings = [word for option in (*_ONLY_DATA, *options) for word in ("-o", option)]
        login = [*(["-l", self.user] if self.user else []), *(["-p", self.port] if self.port else [])]
        in_home = self.program.startswith("~/")
        program = "~/" * in_home + shlex.quote(self.program.removeprefix("~/"))
        return ["ssh", "-T", *settings, *login, "--", self.host, f"{program} relay"]


def remote_at(url: str, program: str = "luncosim-tui") -> Remote:
    parts = _URL.fullmatch(url)
    if not parts or not 0 < int(parts["port"] or 22) < 2**16:
        raise InputError(error("bad-run", f"{url} is no address of a run; write ssh://[USER@]HOST[:PORT]/RUN"))
    if not program or program.startswith("-"):
        raise InputError(error("bad-option", f"{program!r} is no program; give its path on the remote host"))
    run = unquote(parts["run"] or "").rstrip("/")
    return Remote(parts["host"] or parts["address"], parts["user"] or "", parts["port"] or "", run, program)


class Tunnel:
    """Its methods raise ConnectionError, after which it is of no more use."""

    def __init__(self, command: Sequence[str], tell: Callable[[str], None] | None) -> None:
        """With `tell`, ssh may prompt on the terminal, and what it says while it logs in is passed on."""
        pipe = subprocess.PIPE
        self._process = process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            # With no terminal, not even the ssh of a jump host can prompt.
            start_new_session=not tell,
            env=None if tell else os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
        )
        assert process.stdin and process.stdout and process.stderr
        self._to, self._from, self._errors = process.stdin, process.stdout, process.stderr
        self._sources = [self._errors, self._from]
        os.set_blocking(self._to.fileno(), False)
        self._tell = tell
        self._packer, self._unpacker = Packer(), Unpacker()
        self._unsent, self._received = bytearray(), bytearray()
        self._greeting: Greeting | None = None
        self._ended = ""
        self._said = b""
        self._heard = self._spoke = time.monotonic()

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard

    def greet(self, opening: Opening) -> Greeting:
        self._send(PacketKind.OPENING, msgspec.msgpack.encode(opening))
        while not self._greeting:
            self._pump(None if self._tell else _LOGIN_S)
        self._tell = None
        return self._greeting

    def exchange(self, request: bytes) -> Response:
        self._send(PacketKind.DATA, request)
        received = self._received
        while len(received) < LENGTH.size or len(received) < LENGTH.size + LENGTH.unpack_from(received)[0]:
            if time.monotonic() - self._spoke >= HEARTBEAT_S:
                self._send(PacketKind.DATA)
            self._pump(SILENCE_S)
        self._received = bytearray()
        return msgspec.msgpack.decode(received[LENGTH.size :], type=Response)

    def interrupt(self) -> None:
        """From any thread."""
        self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._to, self._from, self._errors):
            pipe.close()

    def _send(self, kind: PacketKind, content: bytes = b"") -> None:
        self._unsent += b"".join(self._packer.pack(kind, content))
        self._spoke = time.monotonic()

    def _pump(self, patience_s: float | None) -> None:
        if self._ended:
            raise RunEndedError(self._ended)
        has_exited = self._process.poll() is not None
        readable, writable, _ = select.select(self._sources, [self._to] if self._unsent else [], [], HEARTBEAT_S / 2)
        if writable:
            try:
                del self._unsent[: self._to.write(self._unsent[:65536]) or 0]
            except BrokenPipeError:  # what is left to read says why
                self._unsent.clear()
        if self._errors in readable:
            self._read_errors()
        if self._from in readable:
            self._read_packets()
        elif has_exited:  # a child of ssh may keep the pipe open
            raise ConnectionError(self._why_it_closed())
        if patience_s is not None and self.silent_s > patience_s:
            raise ConnectionError(f"nothing came for {patience_s:g} s")

    def _read_errors(self) -> None:
        said = self._errors.read(65536)
        if not said:
            self._sources.remove(self._errors)
        elif self._tell:
            self._tell(said.decode(errors="replace").replace("\r", ""))
        self._said = (self._said + said)[-1024:]

    def _read_packets(self) -> None:
        received = self._from.read(65536)
        if not received:
            raise ConnectionError(self._why_it_closed())
        for kind, content in self._unpacker.unpack(received):
            self._heard = time.monotonic()
            if kind == PacketKind.DATA:
                self._received += content
            elif kind == PacketKind.GREETING:
                self._greeting, self._said = msgspec.msgpack.decode(content, type=Greeting), b""
            else:
                self._ended = content.decode(errors="replace")

    def _why_it_closed(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        if self._errors in self._sources and select.select([self._errors], [], [], 0)[0]:
            self._read_errors()
        if self._process.returncode == _NOT_FOUND:
            return "the program is not on its PATH; give its place there with --remote-program"
        lines = self._said.decode(errors="replace").strip().splitlines()
        return lines[-1].strip().rstrip(".") if lines else "the connection closed"
