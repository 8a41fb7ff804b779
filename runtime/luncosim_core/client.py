"""A connection to a run's Unix socket: length-prefixed MessagePack, one reply for each request."""

import socket
import struct
import threading
from contextlib import chdir
from pathlib import Path
from typing import Any, Protocol, cast

import msgspec

from luncosim_core.commands import Command, CommandError, Reply, reply_type

LENGTH = struct.Struct(">I")
MAX_REQUEST_BYTES = 2**20


class Request(msgspec.Struct, frozen=True):
    command: str
    params: dict[str, Any] = {}
    readonly: bool = False
    sender: str = ""  # what the record calls this client, after its user's name


class Response(msgspec.Struct, frozen=True):
    data: Any = None
    error: str = ""
    error_code: int = 0


class Link(Protocol):
    """What a front door needs from a run."""

    def call(self, command: Command[Reply]) -> Reply:
        """Raises CommandError if the run refuses, and ConnectionError if the run is gone."""


def pack(message: Request | Response) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


class Client:
    """A blocking Link that threads may share."""

    def __init__(self, address: Path, timeout: float = 30.0, *, readonly: bool = False, sender: str = "") -> None:
        self._readonly, self._sender = readonly, sender
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        self._replies = self._socket.makefile("rb")
        self._turn = threading.Lock()
        try:
            with chdir(address.parent):  # a socket's whole address may hold only about 100 bytes
                self._socket.connect(address.name)
        except OSError as problem:
            self.close()
            raise ConnectionError(f"no run answers at {address}") from problem

    def call(self, command: Command[Reply]) -> Reply:
        data = self.call_by_name(type(command).__name__, msgspec.structs.asdict(command))
        return cast(Reply, msgspec.convert(data, reply_type(type(command))))

    def call_by_name(self, name: str, params: dict[str, Any]) -> Any:
        with self._turn:
            try:
                self._socket.sendall(pack(Request(name, params, self._readonly, self._sender)))
                (length,) = LENGTH.unpack(self._replies.read(LENGTH.size))
                response = msgspec.msgpack.decode(self._replies.read(length), type=Response)
            except (OSError, ValueError, struct.error) as problem:
                self.close()  # a late reply would be taken for the next request's
                raise ConnectionError("the run no longer answers") from problem
        if response.error_code:
            raise CommandError(response.error, response.error_code)
        return response.data

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
