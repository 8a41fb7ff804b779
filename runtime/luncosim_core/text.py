"""Users' text, on its way in from a file and out to a terminal."""

import re
import stat
import unicodedata
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error

MAX_SOURCE_BYTES = 64 * 2**20
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_source(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> str:
    """The file's text, without a byte order mark and with plain newlines."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise InputError(error("unreadable", f"this is {kind}; put a file here", Location(str(path))))
        if status.st_size > max_bytes:
            message = f"the file is larger than {max_bytes // 2**20} MiB; split it"
            raise InputError(error("too-large", message, Location(str(path), 1)))
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as problem:
        at = Location(str(path), problem.object.count(b"\n", 0, problem.start) + 1)
        raise InputError(error("bad-encoding", "the file is not UTF-8 text; save it as UTF-8", at)) from None
    except OSError as problem:
        message = f"cannot read the file ({problem.strerror}); check its path"
        raise InputError(error("unreadable", message, Location(str(path)))) from None


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def syntax_advice(text: str, line: int, otherwise: str) -> str:
    """The `what to do` half of a syntax error, which pasted text often owes to a character that cannot be seen."""
    for character in "".join(text.split("\n")[line - 1 : line]):
        if not character.isprintable() and character != "\t":
            name = unicodedata.name(character, "control character").lower()
            return f"remove the {name} (U+{ord(character):04X}) from this line"
    return otherwise


def printable(text: str) -> str:
    """The text with whatever could steer a terminal spelt out. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(text: str) -> str:
    """The same JSON value. An encoder leaves eight-bit controls and direction marks raw."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def comparison(observed: float, relation: str, limit: float) -> str:
    """With 4 digits, or as many more as keep two different numbers apart."""
    digits = next((it for it in range(4, 18) if f"{observed:.{it}g}" != f"{limit:.{it}g}"), 4)
    return f"{observed:.{digits}g} {relation} {limit:.{digits}g}"
