"""A file's words, and a cursor over them. An annotation is one token, since few of them bear on a run."""

import re
from typing import NoReturn

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.modelica.language.syntax import Source, Span

KEYWORDS = frozenset(
    """algorithm and block break class connect connector constant constrainedby discrete each else elseif elsewhen
    encapsulated end enumeration equation expandable extends external false final flow for function if import impure in
    initial inner input loop model not operator or outer output package parameter partial protected public pure record
    redeclare replaceable return stream then true type when while within""".split()  # noqa: SIM905
)
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_QUOTED = r"'[^'\\\n]*(?:\\.[^'\\\n]*)*'"
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(
    rf"(?:\s+|{_COMMENT})*+(?:(?P<name>[A-Za-z_][A-Za-z_0-9]*|{_QUOTED})"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<string>{_STRING})|(?P<mark>:=|<=|>=|==|<>|/\*|\.[-+*/^]|.)|(?P<eof>\Z))",
    re.DOTALL,
)
_BRACKET = re.compile(rf"""(?:[^()"'/]+|{_STRING}|{_QUOTED}|{_COMMENT}|/)*+([()])""", re.DOTALL)


class Cursor:
    def __init__(self, span: Span) -> None:
        self.source = span.source
        self._tokens = _tokens(span)
        self._position = 0
        # The next token. The kind of a keyword or a mark is its text.
        self.kind, self.start, self._end = self._tokens[0]
        self._last_end = span.start

    def peek(self) -> str:
        """The kind of the token after the next."""
        return self._tokens[min(self._position + 1, len(self._tokens) - 1)][0]

    def take(self) -> str:
        text, self._last_end = self.source.text[self.start : self._end], self._end
        self._position += self.kind != "eof"
        self.kind, self.start, self._end = self._tokens[self._position]
        return text

    def accept(self, kind: str) -> bool:
        return self.kind == kind and bool(self.take())

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            self.fail("a name" if kind == "name" else f"`{kind}`")
        return self.take()

    def since(self, start: int) -> Span:
        return Span(self.source, start, self._last_end)

    def fail(self, wanted: str) -> NoReturn:
        found = "end of the file" if self.kind == "eof" else f"`{Span(self.source, self.start, self._end).text}`"
        # A missing `;` belongs to the line that lacks it.
        raise syntax_error(f"unexpected {found} in place of {wanted}", self.source, self._place(wanted))

    def _place(self, wanted: str) -> int:
        return self._last_end if wanted == "`;`" else self.start


def syntax_error(what: str, source: Source, offset: int) -> InputError:
    message = f"{what}; correct the Modelica syntax here or just before"
    return InputError(error("modelica-syntax", message, source.locate(offset, with_column=True)))


def _tokens(span: Span) -> list[tuple[str, int, int]]:
    text, position, found = span.source.text, span.start, []
    while (match := _TOKEN.match(text, position, span.end)) and (kind := match.lastgroup or "eof") != "eof":
        start, position = match.span(kind)
        if kind == "mark" or (kind == "name" and match[kind] in KEYWORDS):
            kind = match[kind]
        elif match[kind] == "annotation":
            kind, position = "annotation", _annotation_end(span, position)
        found.append((kind, start, position))
    return [*found, ("eof", span.end, span.end)]


def _annotation_end(span: Span, start: int) -> int:
    depth, position = 0, start
    while match := _BRACKET.match(span.source.text, position, span.end):
        depth, position = depth + (1 if match[1] == "(" else -1), match.end()
        if depth <= 0:
            return position
    raise syntax_error("this annotation's brackets do not close", span.source, start)
