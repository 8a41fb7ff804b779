"""The syntax tree. Every statement has a value, so statements and expressions are one family.

Nodes compare by identity: the compiler keys what it learns about a variable on its `Declaration`.
"""

from typing import Any, Final, NamedTuple

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.rhai.values import Range, Value

NOT_LITERAL: Final[Any] = type("NotLiteral", (), {"__repr__": lambda _: "NOT_LITERAL"})()


class Node(Struct, eq=False):
    at: Location


class Declaration(Node):
    name: str
    constant: bool = False


class Literal(Node):
    value: Value


class Name(Node):
    """A variable, or `this`."""

    name: str
    modules: tuple[str, ...] = ()


class Array(Node):
    items: list[Node]


class Map(Node):
    entries: dict[str, Node]


class Template(Node):
    parts: list[Node]


class Unary(Node):
    operator: str
    operand: Node


class Term(Node):
    operator: str
    operand: Node


class Operation(Node):
    """Binary operators applied left to right. Flat, so that a long sum is not a deep tree."""

    first: Node
    terms: list[Term]


class Call(Node):
    name: str
    args: list[Node]
    modules: tuple[str, ...] = ()
    in_caller_scope: bool = False


class Step(Node):
    optional: bool


class Property(Step):
    name: str


class Index(Step):
    key: Node


class Method(Step):
    name: str
    args: list[Node]


class Chain(Node):
    root: Node
    steps: list[Step]


class Block(Node):
    statements: list[Node]


class Closure(Node):
    parameters: list[Declaration]
    body: Node


class Let(Node):
    variable: Declaration
    value: Node


class Assign(Node):
    target: Name
    steps: list[Step]
    operator: str  # without its `=`
    value: Node


class If(Node):
    arms: list[tuple[Node, Node]]
    otherwise: Node


class Case(NamedTuple):
    patterns: list[Value]
    guard: Node | None
    body: Node


class Switch(Node):
    subject: Node
    cases: list[Case]
    otherwise: Node


class While(Node):
    condition: Node
    body: Block
    tests_first: bool = True


class For(Node):
    item: Declaration
    counter: Declaration | None
    source: Node
    body: Block


class Jump(Node):
    """`break`, `continue`, `return` or `throw`."""

    keyword: str
    value: Node | None


class Try(Node):
    body: Block
    error: Declaration | None
    handler: Block


class Import(Node):
    path: Node
    alias: Declaration | None


class Export(Node):
    declaration: Let | None
    variable: Name
    alias: str


class Function(Node):
    name: str
    parameters: list[Declaration]
    body: Block
    private: bool = False
    this_type: str = ""


def written_type(node: Node) -> type | None:
    """The type of a literal, or of `&&` or `||`. Any other node has none until it runs."""
    match node:
        case Literal():
            return type(node.value)
        case Operation() if node.terms[-1].operator in ("&&", "||"):
            return bool
    return {Array: list, Map: dict, Template: str}.get(type(node))


def literal_value(node: Node) -> Value:
    """The value of a node that is written out in full, else NOT_LITERAL."""
    match node:
        case Literal():
            return node.value
        case Array():
            items = [literal_value(item) for item in node.items]
            return NOT_LITERAL if NOT_LITERAL in items else items
        case Map():
            entries = {key: literal_value(item) for key, item in node.entries.items()}
            return NOT_LITERAL if NOT_LITERAL in entries.values() else entries
        case Operation(first=Literal(value=start), terms=[Term(operator=".." | "..=", operand=Literal(value=end))]):
            if type(start) is int is type(end):
                return Range(start, end, node.terms[0].operator == "..=")
    return NOT_LITERAL
