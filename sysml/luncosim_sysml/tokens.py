"""Text to tokens, and a cursor over them."""

import re
from bisect import bisect_right
from collections.abc import Container

from luncosim_core.diagnostics import Diagnostic, Location, error

MAX_NESTING = 64
MAX_ERRORS = 1000
MAX_TOKENS = 2_000_000  # or lines, in one file

# Token kinds. A keyword's or symbol's kind is its own text.
NAME, NUMBER, STRING, END, BAD = "a name", "a number", "a string", "the end of the file", "bad"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHARED = words("""about abstract alias all and as binding by comment crosses default dependency derived doc else end
    false filter first flow for from hastype if implies import in inout istype language library locale meta metadata
    nonunique not null of or ordered out package private protected public redefines references rep return specializes
    standard subsets succession then to true xor""")
SYSML_KEYWORDS = _SHARED | words("""accept action actor after allocate allocation analysis assert assign assume at
    attribute bind calc case concern connect connection constant constraint decide def defined do entry enum event
    exhibit exit expose fork frame include individual interface item join loop merge message objective occurrence
    parallel part perform port ref render rendering require requirement satisfy send snapshot stakeholder state subject
    terminate timeslice transition until use variant variation verification verify via view viewpoint when while""")
KERML_KEYWORDS = _SHARED | words("""assoc behavior bool chains class classifier composite conjugate conjugates
    conjugation connector const datatype differences disjoining disjoint expr feature featured featuring function
    interaction intersects inv inverse inverting member metaclass multiplicity namespace portion predicate redefinition
    specialization step struct subclassifier subset subtype type typed typing unions var""")

_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<word>[^\W\d]\w*)
    | (?P<note>//\*.*?(?:\*/|\Z)|//[^\n]*)
    | (?P<comment>/\*.*?(?:\*/|\Z))
    | (?P<number>(?:[0-9]*\.)?[0-9]+(?:[eE][+-]?[0-9]+)?)
    | (?P<symbol>:>>|::>|===|!==|::|:>|:=|=>|==|!=|<=|>=|->|\*\*|\?\?|\.\?|\.\.|@@|[-~{}|^\[\]@?<>=;:/.,+*()&%$\#])
    | (?P<quoted>'(?:[^'\\\n]|\\.)*+')
    | (?P<string>"(?:[^"\\]|\\.)*+")
    | (?P<bad>'[^\n]*|".*|\u2018[^\u2019\n;{}]*\u2019|\u201c[^\u201d\n;{}]*\u201d|.)
    | \Z)""",
    re.VERBOSE | re.DOTALL,
)
# A comment that runs over some SysML into the start of another. A pattern such as `models/*.mo` starts none.
_RUNS_ON = re.compile(r"(?:[{};]\s*+|\n[ \t]*+|\bdoc\s*+|\s(?=/?/\*\s))/?/\*")
# A `doc` that runs over a statement, and is closed only from within a `//` note.
_ENDS_IN_A_NOTE = re.compile(r"(?<![:/])//[^\n]*\Z")
_STATEMENT = re.compile(
    r"(?m)^[ \t]*+(?:(?:require|assume|assert) constraint\b.*\{|(?:attribute +)?:>>.*;|require \w+;)"
)
CURLY_QUOTES = "\u2018\u2019\u201c\u201d"
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


def _is_unclosed(comment: str, is_doc: bool) -> bool:
    if not comment[2:].endswith("*/"):
        return True
    if is_doc and _ENDS_IN_A_NOTE.search(comment.rpartition("\n")[2]) and _STATEMENT.search(comment):
        return True
    # A note (`//*`) is how text is set aside, and that text may end in a comment.
    inner = _RUNS_ON.search(comment, 2) if comment.startswith("/*") else None
    return inner is not None and any(mark in comment[: inner.end()] for mark in "{};")


class ParseError(Exception):
    """The current member cannot be read. The error is already on the cursor."""


class GiveUpError(Exception):
    """The rest of the file cannot be read."""


class Cursor:
    def __init__(self, text: str, file: str, keywords: frozenset[str]) -> None:
        self.file = file
        self.keywords = keywords
        self.diagnostics: list[Diagnostic] = []
        self.comments: dict[int, list[str]] = {}  # by the index of the token that follows
        self._kinds: list[str] = []
        self._texts: list[str] = []
        self._offsets: list[int] = []
        self._depth = 0
        if text.count("\n") > MAX_TOKENS or not self._scan(text):
            message = f"the file has more than {MAX_TOKENS:,} tokens or lines; split it"
            self.report(message, Location(file, 1), "too-large")
            self._kinds, self._texts, self._offsets, self.comments, text = [END], [""], [0], {}, ""
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.index = 0
        self.kind = self._kinds[0]

    def _scan(self, source: str) -> bool:
        """False if it has too many tokens."""
        kinds, texts, offsets, keywords = self._kinds, self._texts, self._offsets, self.keywords
        for count, match in enumerate(_TOKEN.finditer(source)):
            group = match.lastgroup
            if group is None:
                break
            if count == MAX_TOKENS:
                return False
            text = match[group]
            if group == "word":
                kind = text if text in keywords else NAME
            elif group == "symbol":
                kind = text
            elif group == "number":
                kind = NUMBER
            elif group in ("quoted", "string"):
                kind = NAME if group == "quoted" else STRING
                text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
            elif group == "bad" or (text.startswith(("/*", "//*")) and _is_unclosed(text, kinds[-1:] == ["doc"])):
                kind = BAD
            else:
                if group == "comment":
                    self.comments.setdefault(len(kinds), []).append(text[2:-2])
                continue
            kinds.append(kind)
            texts.append(text)
            offsets.append(match.start(group))
        kinds.append(END)
        texts.append("")
        offsets.append(len(source.rstrip()))
        return True

    def peek(self, ahead: int = 1) -> str:
        index = self.index + ahead
        return self._kinds[index] if index < len(self._kinds) else END

    @property
    def text(self) -> str:
        return self._texts[self.index]

    def take(self) -> str:
        text = self._texts[self.index]
        if self.kind is not END:
            self.index += 1
            self.kind = self._kinds[self.index]
        return text

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.take()
        return True

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            raise self.unexpected(kind if " " in kind else f"'{kind}'")
        return self.take()

    def here(self, ahead: int = 0) -> Location:
        offset = self._offsets[self.index + ahead]
        line = bisect_right(self._line_starts, offset)
        return Location(self.file, line, offset - self._line_starts[line - 1] + 1)

    def since(self, start: int) -> list[tuple[str, str]]:
        """The kind and text of each token from that index up to the current one."""
        return list(zip(self._kinds[start : self.index], self._texts[start : self.index], strict=True))

    def starts_line(self) -> bool:
        return self.index == 0 or self.here().line > self.here(-1).line

    def reaches(self, wanted: Container[str], past: Container[str]) -> bool:
        """Whether a wanted token comes next, once bracketed text and the kinds in `past` are stepped over."""
        ahead = 0
        bracketed = False
        while (kind := self.peek(ahead)) in past or kind == "[" or (bracketed and kind not in ("{", "}", ";", END)):
            bracketed = kind == "[" or (bracketed and kind != "]")
            ahead += 1
        return kind in wanted

    def descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            self.report(f"nesting is deeper than {MAX_NESTING} levels; flatten it", self.here(), "too-deep")
            raise GiveUpError

    def ascend(self) -> None:
        self._depth -= 1

    def report(self, message: str, at: Location, code: str = "syntax") -> None:
        self.diagnostics.append(error(code, message, at))
        if len(self.diagnostics) == MAX_ERRORS:
            self.diagnostics.append(error(code, f"reading stops after {MAX_ERRORS} errors; mend these first", at))
            raise GiveUpError

    def unexpected(self, wanted: str) -> ParseError:
        at = self.here()
        found = END if self.kind is END else repr(self.text[:40])
        if self.kind is BAD and self.text[0] in CURLY_QUOTES:
            message = f"{self.text[:40]} has curly quotes; use ' for a name, or \" for a string"
        elif self.kind is BAD:
            opened = {"/": "comment", "'": "quoted name", '"': "string"}.get(self.text[0])
            message = f"this {opened} never ends; close it" if opened else f"{found} is not SysML; remove it"
        elif self.kind in ("&", "|") and self.index and self._kinds[self.index - 1] == self.kind:
            message = f"{self.kind * 2} is not SysML; write '{'and' if self.kind == '&' else 'or'}'"
        elif "';'" in wanted and self.index and self.starts_line():
            at, message = self.here(-1), f"expected {wanted} before {found}; end this line with ';'"
        elif self.kind in self.keywords and wanted in (NAME, "';' or '{'", "an expression"):
            message = f"expected {wanted} but found the keyword {found}; put it in single quotes if it is a name"
        else:
            message = f"expected {wanted} but found {found}; correct the text here"
        self.report(message, at)
        return ParseError()
