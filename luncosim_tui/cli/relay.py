"""The `relay` command: the far end of `attach ssh://`. It joins standard input and output to a run's socket."""

import os
import select
import signal
import socket
import sys
import time
from argparse import Namespace
from contextlib import suppress

import msgspec

from luncosim_core.client import dial
from luncosim_core.commands.shifts import account_of
from luncosim_core.diagnostics import InputError, error
from luncosim_core.launch import Launch
from luncosim_core.packets import HEARTBEAT_S, Greeting, Opening, Packer, PacketKind, Unpacker
from luncosim_core.registry import address_of, fate_of, find_run, is_listening
from luncosim_tui.cli.output import Output

# With no word from the console for this long, SIGALRM ends the process, even in a write that hangs. That tells the
# run that the link is down, and stops a command that was held up in the network from arriving much later.
_SILENCE_S = 15
_EXITING_S = 0.1  # a process that is ending may close its connections before its listener


def relay(_options: Namespace, _launch: Launch, _output: Output) -> int:
    if sys.stdin.isatty():
        raise InputError(error("usage", "a console starts this; use `luncosim-tui attach ssh://HOST/RUN`"))
    try:
        _Relay().serve()
    except ConnectionError:
        return 1
    finally:
        signal.alarm(0)
    return 0


class _Relay:
    def __init__(self) -> None:
        self._packer, self._unpacker = Packer(), Unpacker()
        self._spoke = 0.0

    def serve(self) -> None:
        signal.alarm(_SILENCE_S)
        while not (packets := self._read()):
            pass
        opening = msgspec.msgpack.decode(packets[0][1], type=Opening)
        signal.alarm(0)
        try:
            run = opening.run if opening.again else find_run(opening.run)
            address = address_of(run)
        except InputError as problem:
            self._write(PacketKind.ENDED, problem.diagnostics[0].message.encode())
            return
        with suppress(ConnectionError), dial(address, None) as connection:
            signal.alarm(_SILENCE_S)
            self._write(PacketKind.GREETING, msgspec.msgpack.encode(Greeting(run, account_of(os.geteuid()))))
            self._join(connection)
        time.sleep(_EXITING_S)
        if not is_listening(run):
            self._write(PacketKind.ENDED, fate_of(run).encode(errors="replace"))

    def _join(self, connection: socket.socket) -> None:
        while True:
            readable, _, _ = select.select([sys.stdin, connection], [], [], HEARTBEAT_S / 2)
            if connection in readable:
                if not (reply := connection.recv(2**18)):
                    return
                self._write(PacketKind.DATA, reply)
            if sys.stdin in readable:
                for _, request in self._read():
                    connection.sendall(request)
                signal.alarm(_SILENCE_S)
            if time.monotonic() - self._spoke >= HEARTBEAT_S:
                self._write(PacketKind.DATA)

    def _read(self) -> list[tuple[PacketKind, bytes]]:
        if not (received := os.read(sys.stdin.fileno(), 65536)):
            raise ConnectionError("the console has gone")
        return self._unpacker.unpack(received)

    def _write(self, kind: PacketKind, content: bytes = b"") -> None:
        for packet in self._packer.pack(kind, content):
            sys.stdout.buffer.write(packet)
            sys.stdout.buffer.flush()
        self._spoke = time.monotonic()
