"""How values are written in the lines of the lockstep protocol."""

import re
from collections.abc import Iterable, Sequence

GREETING = "lockstep 2"
OF_STEP = "time", "dt"  # the values that come before its inputs
_SPECIAL = "inf(inity)?|nan"
_FLAGS = re.ASCII | re.IGNORECASE
NUMBER = re.compile(rf"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|{_SPECIAL})", _FLAGS)
# No format that rounds a double prints one of these.
_HEXADECIMAL = re.compile(r"[+-]?0x[0-9a-f](\.[0-9a-f]*)?p[+-]?\d{1,5}", _FLAGS)
_FULL = re.compile(rf"[+-]?(\d\.\d{{16,}}e[+-]?\d+|{_SPECIAL})", _FLAGS)


class LineError(Exception):
    """The text, if there is any, says how to mend the answer."""


def named(names: Sequence[str], numbers: Sequence[float]) -> Iterable[str]:
    return map("{}={!r}".format, names, numbers)


def numbers_of(words: Sequence[str], names: Sequence[str]) -> list[float]:
    """In the order of the names. Raises LineError."""
    given = dict(it.partition("=")[::2] for it in words)
    for name in names:
        if name not in given:
            raise LineError(f"it has no value for {name}, so add `{name}=NUMBER`")
    if len(words) != len(names):
        raise LineError
    return [_exact(name, given[name]) for name in names]


def _exact(name: str, text: str) -> float:
    if _FULL.fullmatch(text):
        return float(text)
    if not _HEXADECIMAL.fullmatch(text):
        why = "%.17g drops zeros, so it cannot be told from %g or %d"
        raise LineError(f"print {name} as a double with %a or %.16e, or it may have lost digits ({why})")
    try:
        return float.fromhex(text)
    except OverflowError:
        raise LineError(f"{name} is too large for a double, so check what computes it") from None
