"""What passes between a console and the relay at the far end of its ssh.

A login script may print into the same stream at any time. So each packet starts with bytes that text never holds, is
short enough to be written whole, and is checked together with all before it. Whatever lies between packets is skipped.
"""

import struct
import zlib
from enum import IntEnum

from msgspec import Struct

HEARTBEAT_S = 2.0
_MARK = b"\xf5\xc1L\x01"  # its last byte is the format's version
_HEADER = struct.Struct(">4sBHI")  # mark, kind, length, checksum
_LONGEST = 4096 - _HEADER.size


class PacketKind(IntEnum):
    DATA = 0  # bytes of the run's socket; none at all is a heartbeat
    OPENING = 1
    GREETING = 2
    ENDED = 3  # why there is no run


class Opening(Struct, frozen=True):
    run: str
    again: bool  # it is the id from an earlier greeting


class Greeting(Struct, frozen=True):
    run: str
    account: str


class Packer:
    """One compressed stream, so that a frame costs little more than its difference from the last."""

    def __init__(self) -> None:
        self._stream = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self._checksum = 0

    def pack(self, kind: PacketKind, content: bytes = b"") -> list[bytes]:
        body = content and self._stream.compress(content) + self._stream.flush(zlib.Z_SYNC_FLUSH)
        packets = []
        for start in range(0, len(body) or 1, _LONGEST):
            part = body[start : start + _LONGEST]
            self._checksum = zlib.crc32(bytes([kind]) + part, self._checksum)
            packets.append(_HEADER.pack(_MARK, kind, len(part), self._checksum) + part)
        return packets


class Unpacker:
    def __init__(self) -> None:
        self._stream = zlib.decompressobj(wbits=-zlib.MAX_WBITS)
        self._checksum = 0
        self._held = bytearray()

    def unpack(self, received: bytes) -> list[tuple[PacketKind, bytes]]:
        """Raises ConnectionError if a packet is damaged."""
        held, found = self._held, list[tuple[PacketKind, bytes]]()
        held += received
        while (start := held.find(_MARK)) >= 0:
            del held[:start]
            if len(held) < _HEADER.size:
                return found
            _, kind, length, checksum = _HEADER.unpack_from(held)
            if len(held) < _HEADER.size + min(length, _LONGEST):
                return found
            part = bytes(held[_HEADER.size : _HEADER.size + length])
            del held[: _HEADER.size + length]
            self._checksum = zlib.crc32(bytes([kind]) + part, self._checksum)
            if checksum != self._checksum:
                raise ConnectionError("the data arrived damaged")
            found.append((PacketKind(kind), self._stream.decompress(part)))
        del held[: 1 - len(_MARK)]
        return found
