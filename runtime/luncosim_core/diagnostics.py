"""How every part says what is wrong, and where."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from heapq import nlargest
from os.path import commonprefix
from pathlib import PurePath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.quantity_names import is_other_quantity

Severity = Literal["error", "warning"]
_MOST_COMPARED = 100
_MOST_ADVISED = 20
_MOST_NAMED = 3
_PRIM = re.compile(r"(?<![\w./@:])(?:/[^\W\d]\w*)+(?![\w/-])")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")


class Location(Struct, frozen=True):
    """A place in a user's file. Lines and columns count from 1; 0 means not known."""

    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


def place(at: Location) -> str:
    """Without its folder, as a reason is stored and shared."""
    return f"{PurePath(at.file).name}:{at.line}"


class Diagnostic(Struct, frozen=True, omit_defaults=True):
    """One problem. The message reads `what is wrong; what to do`."""

    severity: Severity
    code: str
    message: str
    file: str = ""
    line: int = 0
    column: int = 0

    @property
    def location(self) -> Location:
        return Location(self.file, self.line, self.column)

    def __str__(self) -> str:
        parts = (str(self.location), "warning" if self.severity == "warning" else "", self.message)
        return ": ".join(part for part in parts if part)


NOWHERE = Location()


def error(code: str, message: str, at: Location = NOWHERE) -> Diagnostic:
    return Diagnostic("error", code, message, at.file, at.line, at.column)


def warning(code: str, message: str, at: Location = NOWHERE) -> Diagnostic:
    return Diagnostic("warning", code, message, at.file, at.line, at.column)


class InputError(Exception):
    """Bad input, found before anything ran. Commands exit with 2."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class FaultError(Exception):
    """The run cannot go on. The master adds the time, ends a headless run and pauses a live one."""

    def __init__(self, kind: str, participant: str, message: str, at: Location, variable: str = "") -> None:
        super().__init__(kind, participant, message, at, variable)
        self.kind = kind
        self.participant = participant
        self.message = message
        self.at = at
        self.variable = variable
        self.time: float | None = None  # if it was found between two ticks

    def __str__(self) -> str:
        return f"{self.at}: {self.participant}: {self.message}"


def raise_errors(diagnostics: Iterable[Diagnostic]) -> None:
    """Raise all of them together, warnings too, if any is an error."""
    found = tuple(diagnostics)
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise InputError(*found)


def grouped(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Many that differ only in their prims and numbers become the first, with their count and the next few places."""
    found = list(diagnostics)
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, item in enumerate(found):
        if _PRIM.search(item.message):
            pattern = _NUMBER.sub("#", _PRIM.sub("/", item.message))
            groups.setdefault((item.severity, item.code, pattern), []).append(at)
    hidden: set[int] = set()
    for first, *rest in groups.values():
        if len(rest) > _MOST_NAMED:
            places = ", ".join(_place(found[at]) for at in rest[:_MOST_NAMED])
            others = f"{1 + len(rest)} like this: also {places} and {len(rest) - _MOST_NAMED} more"
            found[first] = replace(found[first], message=f"{found[first].message} ({others})")
            hidden.update(rest)
    return [item for at, item in enumerate(found) if at not in hidden]


def _place(item: Diagnostic) -> str:
    prim, at = _PRIM.findall(item.message)[0], Location(PurePath(item.file).name, item.line)
    return f"{prim} at {at}" if item.file else str(prim)


def advice(name: str, known: Iterable[str], otherwise: str) -> str:
    """The `what to do` half of a message about a name that does not exist."""

    def shared_ends(other: str) -> int:
        return len(commonprefix([name, other])) + len(commonprefix([name[::-1], other[::-1]]))  # noqa: RUF071

    meant = nearest(name, nlargest(_MOST_COMPARED, known, key=shared_ends))
    return f"did you mean {meant}?" if meant else otherwise


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The known name that was most likely meant, if any. It is never that of another quantity."""
    close = get_close_matches(name, known, _MOST_COMPARED, cutoff)
    return next((other for other in close if not is_other_quantity(name, other)), "")


class Adviser:
    """`advice` for the first few mistakes only. Each costs a pass over all the names, and there may be thousands."""

    def __init__(self) -> None:
        self._asked = 0

    def __call__(self, name: str, known: Iterable[str], otherwise: str) -> str:
        self._asked += 1
        return advice(name, known, otherwise) if self._asked <= _MOST_ADVISED else otherwise
