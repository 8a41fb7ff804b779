"""How values are written in the lines of each version of the lockstep protocol."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

OF_STEP = "time", "dt"  # the values that come before its inputs
_SPECIAL = "inf(inity)?|nan"
_FLAGS = re.ASCII | re.IGNORECASE
NUMBER = re.compile(rf"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|{_SPECIAL})", _FLAGS)
# No format that rounds a double prints one of these.
_HEXADECIMAL = re.compile(r"[+-]?0x[0-9a-f](\.[0-9a-f]*)?p[+-]?\d{1,5}", _FLAGS)
_FULL = re.compile(rf"[+-]?(\d\.\d{{16,}}e[+-]?\d+|{_SPECIAL})", _FLAGS)


class LineError(Exception):
    """The text, if there is any, says how to mend the answer."""


class Form(Protocol):
    taken: tuple[str, ...]  # names that no input may have

    def words(self, names: Sequence[str], numbers: Sequence[float]) -> Iterable[str]: ...

    def numbers(self, words: Sequence[str], names: Sequence[str]) -> list[float]:
        """In the order of the names. Raises LineError."""

    def wanted(self, names: Sequence[str]) -> str: ...


class _InOrder:
    taken: tuple[str, ...] = ()

    def words(self, names: Sequence[str], numbers: Sequence[float]) -> Iterable[str]:
        return map(repr, numbers)

    def numbers(self, words: Sequence[str], names: Sequence[str]) -> list[float]:
        if len(words) != len(names) or not all(map(NUMBER.fullmatch, words)):
            raise LineError
        return list(map(float, words))

    def wanted(self, names: Sequence[str]) -> str:
        return f"{len(names)} numbers"


class _Named:
    taken: tuple[str, ...] = OF_STEP

    def words(self, names: Sequence[str], numbers: Sequence[float]) -> Iterable[str]:
        return map("{}={!r}".format, names, numbers)

    def numbers(self, words: Sequence[str], names: Sequence[str]) -> list[float]:
        given = dict(it.partition("=")[::2] for it in words)
        for name in names:
            if name not in given:
                raise LineError(f"it has no value for {name}, so add `{name}=NUMBER`")
        if len(words) != len(names):
            raise LineError
        return [_exact(name, given[name]) for name in names]

    def wanted(self, names: Sequence[str]) -> str:
        return "`NAME=NUMBER` once for each output"


def _exact(name: str, text: str) -> float:
    if _FULL.fullmatch(text):
        return float(text)
    if not _HEXADECIMAL.fullmatch(text):
        raise LineError(f"{name} may have lost digits, so print it as a double with %a or %.16e")
    try:
        return float.fromhex(text)
    except OverflowError:
        raise LineError(f"{name} is too large for a double, so check what computes it") from None


FORMS: dict[str, Form] = {"lockstep 1": _InOrder(), "lockstep 2": _Named()}
