"""The syntax tree of a Modelica file. Nodes are compared by identity."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from msgspec import Struct

from luncosim_core.diagnostics import Location


class Source:
    """One file. A location names it by its position among the model's files."""

    def __init__(self, index: int, text: str, is_standard: bool = False) -> None:
        self.index, self.text, self.is_standard = index, text, is_standard
        self.stray_experiments: list[Span] = []  # annotations that have the word, and are not a class's own

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    def locate(self, offset: int, with_column: bool = False) -> Location:
        line = bisect_right(self._line_starts, offset)
        return Location(str(self.index), line, with_column * (offset - self._line_starts[line - 1] + 1))


class Span(Struct, frozen=True, gc=False):
    source: Source
    start: int
    end: int

    @property
    def location(self) -> Location:
        return self.source.locate(self.start)

    @property
    def text(self) -> str:
        """On one line, and short enough for a message."""
        text = " ".join(self.source.text[self.start : min(self.end, self.start + 400)].split())
        return text if len(text) <= 80 else text[:77] + "..."


class Node(Struct, frozen=True, eq=False):
    at: Span


class Expression(Node, frozen=True):
    pass


class Constant(Expression, frozen=True):
    value: bool | int | float | str


class Part(Struct, frozen=True, eq=False):
    name: str
    subscripts: tuple[Expression, ...] = ()


class Name(Expression, frozen=True):
    parts: tuple[Part, ...]
    is_global: bool = False

    @property
    def dotted(self) -> str:
        return ".".join(part.name for part in self.parts)


class Unary(Expression, frozen=True):
    operator: str
    operand: Expression


class Binary(Expression, frozen=True):
    operator: str
    left: Expression
    right: Expression


class Conditional(Expression, frozen=True):
    """An `elseif` is another of these, in `otherwise`."""

    condition: Expression
    then: Expression
    otherwise: Expression


class Range(Expression, frozen=True):
    first: Expression
    step: Expression | None
    last: Expression


class Array(Expression, frozen=True):
    items: tuple[Expression, ...]


class Matrix(Expression, frozen=True):
    rows: tuple[tuple[Expression, ...], ...]


class Index(Struct, frozen=True, eq=False):
    """With no range, it runs over the dimension that it subscripts."""

    name: str
    range: Expression | None


class Comprehension(Expression, frozen=True):
    body: Expression
    indices: tuple[Index, ...]
    is_reduction: bool = False  # it stands alone in a call's brackets


class Call(Expression, frozen=True):
    function: Name
    arguments: tuple[Expression, ...]
    named: dict[str, Expression]
    is_partial: bool = False  # `function f(a = 1)`, as an argument


class Subscripted(Expression, frozen=True):
    base: Expression
    subscripts: tuple[Expression, ...]


class Outputs(Expression, frozen=True):
    """`(a, , b)`"""

    items: tuple[Expression | None, ...]


class Colon(Expression, frozen=True):
    pass


class End(Expression, frozen=True):
    pass


class Equality(Node, frozen=True):
    """An equation, or in an algorithm an assignment."""

    left: Expression
    right: Expression


class Connect(Node, frozen=True):
    left: Name
    right: Name


Body = tuple[Node, ...]  # equations or statements. A Call may stand among either


class If(Node, frozen=True):
    branches: tuple[tuple[Expression, Body], ...]
    otherwise: Body


class When(Node, frozen=True):
    branches: tuple[tuple[Expression, Body], ...]


class For(Node, frozen=True):
    indices: tuple[Index, ...]
    body: Body


class While(Node, frozen=True):
    condition: Expression
    body: Body


class Leave(Node, frozen=True):
    """`break` or `return`."""

    keyword: str


class Modification(Struct, frozen=True, eq=False):
    arguments: dict[str, list["Argument"]] = {}
    binding: Expression | None = None


UNMODIFIED = Modification()


class Argument(Node, frozen=True):
    """`a.b = 1` is held as `a(b = 1)`."""

    modification: Modification
    is_each: bool = False
    is_final: bool = False
    redeclared: "Element | None" = None


class Base(Node, frozen=True):
    """The class after `extends`, after `constrainedby`, or after the `=` of a short definition."""

    name: Name
    modification: Modification
    dimensions: tuple[Expression, ...] = ()
    is_protected: bool = False


class Element(Node, frozen=True, kw_only=True):
    name: str
    prefixes: frozenset[str]  # its keywords, and "protected"
    constraint: Base | None = None
    annotations: tuple[Span, ...] = ()


class Declaration(Element, frozen=True, kw_only=True):
    type: Name
    dimensions: tuple[Expression, ...]
    modification: Modification
    condition: Expression | None


class Import(Node, frozen=True):
    name: Name
    alias: str  # empty for `.*`


class Section(Node, frozen=True):
    body: Body
    is_algorithm: bool
    is_initial: bool


class External(Node, frozen=True):
    language: str
    result: Name | None
    call: Call | None


class Definition(Element, frozen=True, kw_only=True):
    kind: str  # "model", "function", ...
    elements: tuple[Element | Base, ...] = ()
    imports: tuple[Import, ...] = ()
    sections: tuple[Section, ...] = ()
    external: External | None = None
    short: Base | None = None
    literals: tuple[str, ...] | None = None  # of an enumeration
    extension: Modification | None = None  # `model extends X(...)`
    mentions: frozenset[str] = frozenset()  # every word in the names that its own expressions use


class File(Struct, frozen=True, eq=False):
    within: tuple[str, ...]
    definitions: tuple[Definition, ...]


def descendants(part: object) -> list[Node]:
    """The nodes in an expression, a statement or a tuple of those, itself included."""
    found, pending = [], [part]
    while pending:
        part = pending.pop()
        if isinstance(part, Node):
            found.append(part)
        if isinstance(part, Node | Part | Index):
            pending += [getattr(part, name) for name in reversed(part.__struct_fields__)]
        elif isinstance(part, tuple | dict):
            pending += reversed(part.values() if isinstance(part, dict) else part)
    return found
