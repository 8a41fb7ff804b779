"""A connection to a run's Unix socket: length-prefixed MessagePack, one reply for each request."""

import os
import socket
import struct
import threading
from contextlib import chdir, suppress
from pathlib import Path
from typing import Annotated, Any, Protocol, cast

import msgspec

from luncosim_core.commands import Command, CommandError, Reply, reply_type

LENGTH = struct.Struct(">I")
MAX_REQUEST_BYTES = 2**20


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    command: str
    params: dict[str, Any] = {}
    readonly: bool = False
    sender: str = ""  # what the record calls this client, after its user's name
    operator: str = ""  # the name given with --as, which takes the sender's place
    seat: Annotated[str, msgspec.Meta(max_length=32)] = ""  # a console's id, the same over all its connections
    sequence: int = 0  # numbers a seat's commands, so that one sent again is answered again but not applied again
    overdue: bool = False  # too old to apply: only say what came of it
    roams: bool = False  # if the connection ends, the console means to come back


class Response(msgspec.Struct, frozen=True):
    data: Any = None
    error: str = ""
    error_code: int = 0


class RunLink(Protocol):
    """What a front door needs from a run."""

    def call(self, command: Command[Reply]) -> Reply:
        """Raises CommandError if the run refuses, and ConnectionError if the run is gone."""


def pack(message: Request | Response) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def new_seat() -> str:
    return os.urandom(8).hex()


def dial(address: Path, timeout: float | None) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(timeout)
    try:
        with chdir(address.parent):  # a socket's whole address may hold only about 100 bytes
            connection.connect(address.name)
    except OSError as problem:
        connection.close()
        raise ConnectionError(f"no run answers at {address}") from problem
    return connection


def data_of(response: Response) -> Any:
    if response.error_code:
        raise CommandError(response.error, response.error_code)
    return response.data


class Client:
    """A blocking Link that threads may share."""

    def __init__(
        self, address: Path, timeout: float = 30.0, *, readonly: bool = False, sender: str = "", operator: str = ""
    ) -> None:
        self._blank = Request("", readonly=readonly, sender=sender, operator=operator)
        self._socket = dial(address, timeout)
        self._replies = self._socket.makefile("rb")
        self._turn = threading.Lock()

    def sit(self, operator: str, *, readonly: bool) -> None:
        """Speak as a console from here on, which takes control if it is free."""
        self._blank = Request("", readonly=readonly, operator=operator, seat=new_seat())

    def call(self, command: Command[Reply]) -> Reply:
        data = self.call_by_name(type(command).__name__, msgspec.structs.asdict(command))
        return cast(Reply, msgspec.convert(data, reply_type(type(command))))

    def call_by_name(self, name: str, params: dict[str, Any]) -> Any:
        with self._turn:
            try:
                self._socket.sendall(pack(msgspec.structs.replace(self._blank, command=name, params=params)))
                (length,) = LENGTH.unpack(self._replies.read(LENGTH.size))
                response = msgspec.msgpack.decode(self._replies.read(length), type=Response)
            except (OSError, ValueError, struct.error, msgspec.DecodeError) as problem:
                self.close()  # a late reply would be taken for the next request's
                raise ConnectionError("the run no longer answers") from problem
        return data_of(response)

    def close(self) -> None:
        with suppress(OSError):  # wakes a thread that waits for a reply, and holds the reader's lock
            self._socket.shutdown(socket.SHUT_RDWR)
        self._replies.close()
        self._socket.close()
