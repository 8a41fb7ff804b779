"""Where a fact was authored. USD keeps no line numbers, so the line is looked up only when it is reported."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location
from luncosim_core.text import read_source

COMMAND_LINE = "--set"  # stands for the file of a value given there
# What no syntax lies inside: comments, paths, strings and asset paths.
# One that is never closed runs to the end, so that no text is searched twice.
QUOTED = r"""(?P<skip>\#[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z)|<[^>\n]*>?)
      | (?P<string>"{3}(?:[^\\"]++|\\.|"(?!"{2}))*+"{0,3}|'{3}(?:[^\\']++|\\.|'(?!'{2}))*+'{0,3}
                   |"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?)
      | (?P<asset>@@@.*?(?:(?<!\\)@@@|\Z)|@[^@\n]*@)"""
_TOKEN = re.compile(QUOTED + r"| (?P<word>[^\W\d][\w:.]*) | (?P<bracket>[(){}\[\]])", re.VERBOSE | re.DOTALL)


class Origin(Struct, frozen=True):
    file: str
    # A spec's path in that layer, with `.connect` for a connection; `@address`; or a word of the layer's metadata.
    key: str = ""
    weakness: int = 0  # of the layer; 0 is the strongest
    line: int = 0  # known at once only for a row of a sheet

    def locate(self) -> Location:
        if self.line:
            return Location(self.file, self.line)
        try:
            status = Path(self.file).stat()
            lines = _index(self.file, status.st_mtime_ns, status.st_size)
        except (OSError, InputError):  # a binary layer, or the command line
            return Location(self.file)
        prim = self.key.partition(".")[0]
        return Location(self.file, lines.get(self.key) or lines.get(f"{self.key}.connect") or lines.get(prim, 1))


def locate(place: Origin | Location) -> Location:
    return place.locate() if isinstance(place, Origin) else place


def strongest(first: Origin, *others: Origin | None) -> Origin:
    """Of the opinions that together cause a problem. The earliest wins within a layer."""
    return min((first, *filter(None, others)), key=lambda origin: origin.weakness)


def tokens(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match, with its line."""
    line, counted = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield line, match


@lru_cache(maxsize=256)
def _index(file: str, *_version: int) -> dict[str, int]:
    """The first line of every prim, property and asset path in a text layer."""
    text = read_source(Path(file))
    lines: dict[str, int] = {}
    scopes = [""]
    opening = ""  # the path that the next brace opens
    keyword = ""
    nesting = 0  # inside metadata or a value, where braces open no prims
    for line, match in tokens(_TOKEN, text):
        token, kind, scope = match[0], match.lastgroup, scopes[-1]
        if kind == "asset":
            lines.setdefault("@" + token.strip("@"), line)
        elif kind == "bracket":
            if token == "{" and opening and not nesting:
                scopes.append(opening)
                opening = ""
            elif token in "({[":
                nesting += 1
            elif nesting:
                nesting -= 1
            elif len(scopes) > 1:
                scopes.pop()
        elif nesting:
            if kind == "word" and not scope and not opening:
                lines.setdefault(token, line)
        elif kind == "word":
            if token in ("def", "over", "class", "variantSet"):
                keyword = token
            elif not keyword:
                lines.setdefault(f"{scope}.{token}", line)
        elif kind == "string" and (keyword or scope.endswith("=")):
            opening = _child_path(scope, keyword, token.strip("\"'"))
            lines.setdefault(opening, line)
            keyword = ""
    return lines


def _child_path(scope: str, keyword: str, name: str) -> str:
    if keyword == "variantSet":
        return f"{scope}{{{name}="
    if scope.endswith("="):
        return f"{scope}{name}}}"
    return scope + name if scope.endswith("}") else f"{scope}/{name}"
