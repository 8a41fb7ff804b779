"""Numbers as spreadsheets write them: with a decimal point or comma, and with thousands set apart."""

import re
from collections.abc import Collection, Iterable

from luncosim_core.regexes import regex
from luncosim_runtime.tables.grid import Exact


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group} '’\u00a0\u202f\u2009]\d{{3}})+|\d+"
    return regex(rf"[-+−]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPS = dict.fromkeys(" '’\u00a0\u202f\u2009", "") | {"−": "-"}
_PLAIN = {".": str.maketrans(_GROUPS | {",": ""}), ",": str.maketrans(_GROUPS | {".": "", ",": "."})}
_SCALE = regex(
    r"(?:(?<=[\s_(,])[xX]|[×*÷]|/(?= ?10+\b)) ?(\d+(?:[.,]\d+|[eE^][-+−]?\d+)?)(?![^\W_])"
    r"|(?<=[\s_(,])(\d+) ?[x×](?=\)|$)|10\^-?\d+"
)


def scale_in(name: str, others: Collection[str] = ()) -> str:
    """`x10` in `load x10`, but not in `pos x10` beside `pos x9`, nor in a port's path."""
    if name.startswith("/") or not (found := _SCALE.search(name)):
        return ""
    if (number := found[at := found.lastindex or 0]).isdecimal():
        near = (name[: found.start(at)] + str(int(number) + it) + name[found.end(at) :] for it in (-1, 1))
        if int(number) < 2 or any(it in others for it in near):
            return ""
    return found[0]


def readings(text: str) -> dict[str, float]:
    """What it means with each decimal mark that makes a number of it."""
    return {mark: float(text.translate(_PLAIN[mark])) for mark, form in _PATTERNS.items() if form.fullmatch(text)}


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one way."""
    found = (readings(cell.rstrip("% \u00a0\u202f")) for cell in cells if not isinstance(cell, Exact))
    return {mark for it in found if len(it) == 1 for mark in it}


def usual_mark(text: str, delimiter: str) -> str:
    """For `1,234` or `1.234`, where no other cell shows the mark. Empty if the file's kind does not tell either."""
    if "," in text:
        return {",": ".", ";": ","}.get(delimiter, "")
    return "" if delimiter == ";" else "."
