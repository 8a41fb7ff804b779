"""What BLOBs have beyond the array functions: conversions to and from bytes."""

import struct
from functools import partial
from typing import Literal

from luncosim_runtime.rhai.indexing import span
from luncosim_runtime.rhai.library.arrays import pad
from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.values import Value

_WORD_BYTES = 8
_SPANS = ("blob range", "blob int int")

standard("to_array", "blob")(list)
standard("as_string", "blob")(lambda blob: blob.decode(errors="replace"))
standard("to_blob", "string")(lambda text: bytearray(text, "utf-8", "replace"))
standard("contains", "blob int")(lambda blob, byte: byte & 0xFF in blob)


@standard("blob", "context", "context int", "context int int")
def _blob(context: Context, length: int = 0, byte: int = 0) -> bytearray:
    blob = bytearray()
    pad(context, blob, length, byte)
    return blob


def _parse(layout: str, blob: bytearray, *where: Value) -> Value:
    return struct.unpack(layout, blob[span(len(blob), *where)][:_WORD_BYTES].ljust(_WORD_BYTES, b"\0"))[0]


def _write(blob: bytearray, where: tuple[Value, ...], data: bytes) -> None:
    part = span(len(blob), *where)
    data = data[: part.stop - part.start]
    blob[part.start : part.start + len(data)] = data


def _write_number(order: str, blob: bytearray, *rest: Value) -> None:
    _write(blob, rest[:-1], struct.pack(order + ("q" if type(rest[-1]) is int else "d"), rest[-1]))


def _write_text(encoding: Literal["utf-8", "ascii"], blob: bytearray, *rest: Value) -> None:
    _write(blob, rest[:-1], rest[-1].encode(encoding, "ignore"))


for _name, _order in (("le", "<"), ("be", ">")):
    standard(f"parse_{_name}_int", *_SPANS)(partial(_parse, _order + "q"))
    standard(f"parse_{_name}_float", *_SPANS)(partial(_parse, _order + "d"))
    standard(f"write_{_name}", *(f"{kinds} number" for kinds in _SPANS), changes=True)(partial(_write_number, _order))
standard("write_utf8", *(f"{kinds} string" for kinds in _SPANS), changes=True)(partial(_write_text, "utf-8"))
standard("write_ascii", *(f"{kinds} string" for kinds in _SPANS), changes=True)(partial(_write_text, "ascii"))
