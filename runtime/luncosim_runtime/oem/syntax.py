"""Either form of a message, as blocks of keywords and rows. Comments and covariances move nothing, and are dropped."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.text import read_source

VERSION = "CCSDS_OEM_VERS"
_COLUMNS = {"EPOCH": ""} | {
    axis + rate: unit for rate, unit in (("", "km"), ("_DOT", "km/s"), ("_DDOT", "km/s**2")) for axis in "XYZ"
}
_KEYWORD = re.compile(r"(\w+)\s*=\s*(.*)")
# From each part of the text, the marks that may come next and the parts that they begin.
_NEXT = {
    "header": {"META_START": "metadata"},
    "metadata": {"META_STOP": "data"},
    "data": {"META_START": "metadata", "COVARIANCE_START": "covariance"},
    "covariance": {"COVARIANCE_STOP": "data"},
}
_MARKS = {mark for marks in _NEXT.values() for mark in marks}
_CHILDREN = {
    "": {"oem", "ndm"},
    "ndm": {"oem"},
    "oem": {"header", "body"},
    "body": {"segment"},
    "segment": {"metadata", "data"},
    "data": {"stateVector", "covarianceMatrix"},
    "stateVector": set(_COLUMNS),
}


class Block(NamedTuple):
    """The header, or a segment."""

    line: int
    keywords: dict[str, tuple[str, int]]  # each with its line
    rows: list[tuple[list[str], int]]


def refusal(file: Path, line: int, message: str, code: str = "bad-ephemeris") -> InputError:
    return InputError(error(code, message, Location(str(file), line)))


def read_blocks(file: Path) -> list[Block]:
    text, blocks = read_source(file), [Block(1, {}, [])]
    for name, value, line in (_xml if text.lstrip().startswith("<") else _kvn)(file, text):
        block = blocks[-1]
        if isinstance(value, list):
            block.rows.append((value, line))
        elif name == "META_START":
            blocks.append(Block(line, {}, []))
        elif name in block.keywords:
            raise refusal(file, line, f"{name} is given twice; keep one")
        else:
            block.keywords[name] = value, line
    return blocks


def _kvn(file: Path, text: str) -> Iterator[tuple[str, str | list[str], int]]:
    part, line = "header", 1
    for line, content in enumerate(map(str.strip, text.split("\n")), 1):
        if not content or content.startswith("COMMENT"):
            continue
        if content in _MARKS:
            if content not in _NEXT[part]:
                raise refusal(file, line, f"{content} is out of place; {next(iter(_NEXT[part]))} comes first")
            if (part := _NEXT[part][content]) == "metadata":
                yield content, "", line
        elif part == "data":
            yield "", content.split(), line
        elif part != "covariance":
            if not (match := _KEYWORD.fullmatch(content)):
                raise refusal(file, line, f"{content[:40]!r} is not KEYWORD = value; give a CCSDS OEM file")
            yield match[1], match[2], line
    if part in ("metadata", "covariance"):
        raise refusal(file, line, f"the file ends before {next(iter(_NEXT[part]))}; copy it again, whole")


def _xml(file: Path, text: str) -> list[tuple[str, str | list[str], int]]:
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    found: list[tuple[str, str | list[str], int]] = []
    inside, pieces, row = [""], list[str](), list[tuple[str, str]]()

    def refuse(message: str) -> InputError:
        return refusal(file, parser.CurrentLineNumber, message)

    def begin(tag: str, attributes: dict[str, str]) -> None:
        name, parent = tag.rpartition(" ")[2], inside[-1]
        is_free = name == "COMMENT" or parent in ("header", "metadata", "covarianceMatrix")
        if len(inside) > len(_CHILDREN) or not (is_free or name in _CHILDREN.get(parent, ())):
            raise refuse(f"<{name}> does not belong here in an OEM; remove it")
        if parent == "stateVector" and attributes.get("units", unit := _COLUMNS.get(name, "")).lower() != unit:
            raise refuse(f"<{name}> is in {attributes['units']!r}; an OEM gives it in {unit}")
        if name in ("oem", "segment"):
            found.append(
                (VERSION if name == "oem" else "META_START", attributes.get("version", ""), parser.CurrentLineNumber)
            )
        inside.append(name)
        pieces.clear()

    def end(_tag: str) -> None:
        name, value = inside.pop(), "".join(pieces).strip()
        if name == "stateVector":
            if [column for column, _ in row] != list(_COLUMNS)[: len(row)]:
                raise refuse("this state is incomplete or out of order; give EPOCH, X, Y, Z, X_DOT, Y_DOT and Z_DOT")
            found.append(("", [word for _, word in row], parser.CurrentLineNumber))
            row.clear()
        elif name != "COMMENT" and inside[-1] == "stateVector":
            row.append((name, value))
        elif name != "COMMENT" and inside[-1] in ("header", "metadata"):
            found.append((name, value, parser.CurrentLineNumber))

    def doctype(*_: object) -> None:  # only there can an entity be declared
        raise refuse("an OEM cannot have a DOCTYPE; remove it")

    parser.StartElementHandler, parser.EndElementHandler = begin, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = pieces.append, doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as problem:
        raise refusal(file, problem.lineno, f"this is not XML ({expat.ErrorString(problem.code)}); mend it") from None
    return found
