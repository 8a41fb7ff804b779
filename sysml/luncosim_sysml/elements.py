"""The element model. Text is parsed into it, and nothing in it depends on text.

Memberships and specialisations, which the Systems Modeling API lists as elements of their own, are fields here.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from luncosim_core.diagnostics import NOWHERE, Diagnostic, Location, error

QualifiedName = tuple[str, ...]
ValueKind = Literal["fixed", "default", "initial"]

REQUIREMENT_KINDS = frozenset({"requirement", "concern", "viewpoint"})
CASE_KINDS = frozenset({"case", "analysis", "verification", "use case"})
CONSTRAINT_KINDS = frozenset({"constraint", "predicate", "bool", "inv"})
CALCULATION_KINDS = frozenset({"calc", "function", "expr"})
NAMESPACE_KINDS = frozenset({"package", "namespace"})


class ModelError(Exception):
    """Something in the model cannot be resolved or evaluated."""

    def __init__(self, code: str, message: str, at: Location = NOWHERE) -> None:
        super().__init__(code, message, at)
        self.diagnostic: Diagnostic = error(code, message, at)

    def located(self, at: Location) -> ModelError:
        """The same error, placed at `at` unless it has a place already."""
        return self if self.diagnostic.file else type(self)(self.diagnostic.code, self.diagnostic.message, at)


class Reference(Struct, frozen=True):
    """A name, or a feature chain `a.b.c`. A reader that knows a step's target gives the element itself."""

    steps: tuple[QualifiedName | Element, ...]
    at: Location = NOWHERE

    @property
    def last_name(self) -> str:
        last = self.steps[-1]
        return last.label if isinstance(last, Element) else last[-1]

    def __str__(self) -> str:
        return ".".join(step.label if isinstance(step, Element) else "::".join(step) for step in self.steps)


class Constant(Struct, frozen=True):
    value: bool | float | str | None
    at: Location = NOWHERE


class Operation(Struct, frozen=True):
    """An operator as KerML spells it. A unit is the operator `[`, and a sequence is `,`."""

    operator: str
    operands: tuple[Expression, ...]
    at: Location = NOWHERE


class Invocation(Struct, frozen=True):
    target: Reference
    arguments: tuple[Expression, ...]
    names: tuple[str, ...] = ()  # of the arguments, unless they are positional
    at: Location = NOWHERE


class Import(Struct, frozen=True):
    target: Reference
    members: bool = False  # `::*`
    recursive: bool = False  # `::**`
    public: bool = False
    everything: bool = False  # `import all` ignores visibility
    filters: tuple[Expression, ...] = ()


class Skip(Struct, frozen=True):
    """Text that could not be read."""

    problems: tuple[Diagnostic, ...]
    damaged: tuple[Element, ...]  # what it is part of, or may be
    declares: frozenset[str] = frozenset()  # the names that it could have declared
    mentions: frozenset[str] = frozenset()
    may_open_package: bool = False


class Imported(Struct, frozen=True):
    """What a ReqIF file or a sheet says of a requirement, besides its id and text."""

    title: str
    section: str  # the headings above it
    attributes: tuple[tuple[str, str], ...]
    # The cells that may be part of what it requires, by heading: its own, then each row of a table in its text.
    terms: tuple[tuple[tuple[str, str], ...], ...]
    methods: tuple[str, ...]  # of verification
    identifier: str  # of its ReqIF object
    notes: tuple[str, ...] = ()  # the headings that the Twin says are no such part
    beside: tuple[tuple[str, str], ...] = ()  # those of the terms that other rows give, such as a row of information


@dataclass(eq=False, slots=True, repr=False)
class Element:
    """A namespace, definition, usage or relationship. Only a reader changes one."""

    kind: str  # its keyword: package, part, requirement, verification...; `ref` when it has none
    at: Location = NOWHERE
    name: str = ""
    short_name: str = ""
    is_definition: bool = False
    role: str = ""  # how its owner holds it: subject, objective, assume, require, verify, satisfy, return...
    visibility: str = "public"
    modifiers: frozenset[str] = frozenset()  # in, out, abstract, ref, variation, not, end...
    types: tuple[Reference, ...] = ()
    specializes: tuple[Reference, ...] = ()  # subclassification or subsetting
    redefines: tuple[Reference, ...] = ()
    references: tuple[Reference, ...] = ()  # also an alias's target
    metadata: tuple[Reference, ...] = ()  # `#keyword` prefixes
    sources: tuple[Reference, ...] = ()  # a dependency's clients; a connector's first end
    targets: tuple[Reference, ...] = ()  # suppliers; the other ends; what follows `by` or `about`
    multiplicity: tuple[Expression, ...] = ()  # the upper bound comes last
    value: Expression | None = None
    value_kind: ValueKind = "fixed"
    result: Expression | None = None
    doc: str = ""
    imports: tuple[Import, ...] = ()
    filters: tuple[Expression, ...] = ()  # a package's hold for all that it imports
    members: list[Element] = field(default_factory=list)
    owner: Element | None = None
    element_id: str = ""  # its identity in a model repository
    skips: tuple[Skip, ...] = ()  # a file's
    imported: Imported | None = None

    @property
    def is_library(self) -> bool:
        return self.kind == "library"

    @property
    def label(self) -> str:
        """Its name, or the name that it takes from what it redefines or refers to."""
        borrowed = self.redefines or (self.references if self.role != "satisfy" else ())
        return self.name or self.short_name or (borrowed[0].last_name if borrowed else "")

    @property
    def title(self) -> str:
        """What a message calls it."""
        return self.label or (self.types[0].last_name if self.types else self.role or self.kind)

    @property
    def heading(self) -> str:
        """Its title in a ReqIF file or a sheet."""
        return self.imported.title if self.imported else ""

    @property
    def qualified_name(self) -> str:
        return "::".join(element.title for element in reversed(list(self.scopes())) if element.kind != "file")

    @property
    def id(self) -> str:
        return self.short_name or self.qualified_name

    def add(self, member: Element) -> Element:
        member.owner = self
        self.members.append(member)
        return member

    def scopes(self) -> Iterator[Element]:
        """Itself, then each owner outwards."""
        element: Element | None = self
        while element:
            yield element
            element = element.owner

    def walk(self) -> Iterator[Element]:
        """Itself and all that it holds, in source order."""
        stack = [self]
        while stack:
            element = stack.pop()
            yield element
            stack += reversed(element.members)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.qualified_name}>"


# An Element is a body, `{ in x; x > 0 }`.
Expression = Reference | Constant | Operation | Invocation | Element


def references_in(element: Element) -> Iterator[Reference]:
    """Those in its own declaration and expressions, without its members'."""
    pending: list[Expression | None] = [element]
    while pending:
        match it := pending.pop():
            case Reference():
                yield it
            case Operation():
                pending += it.operands
            case Invocation():
                pending += (it.target, *it.arguments)
            case Element():
                pending += (*it.types, *it.specializes, *it.redefines, *it.references, *it.metadata, *it.sources)
                pending += (*it.targets, *it.multiplicity, *it.filters, it.value, it.result)
                pending += (condition for statement in it.imports for condition in statement.filters)
                pending += it.members if it is not element else ()


def is_formula(expression: Expression) -> bool:
    """Whether it computes from other features. A literal, a name and a list of those do not."""

    def reads(it: Expression) -> bool:
        if isinstance(it, Operation):
            return any(map(reads, it.operands[:1] if it.operator == "[" else it.operands))
        return any(map(reads, it.arguments)) if isinstance(it, Invocation) else not isinstance(it, Constant)

    if isinstance(expression, Operation) and expression.operator == ",":
        return any(map(is_formula, expression.operands))
    return not isinstance(expression, Reference) and reads(expression)
