"""Expressions whose names are resolved, with only as much form as units and temperatures depend on."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:  # the parser is slow to import
    from luncosim_runtime.modelica.language.instances import Instance
    from luncosim_runtime.modelica.language.syntax import Span

# The result has the unit of this argument.
KEEPS_UNIT = dict.fromkeys(("pre", "previous", "noEvent", "delay", "fill", "transpose", "vector", "homotopy"), 0)
KEEPS_UNIT |= dict.fromkeys(("hold", "noClock", "subSample", "superSample", "shiftSample", "backSample"), 0)
KEEPS_UNIT |= {"smooth": 1, "abs": 0, "sum": 0}
CHOOSES = ("min", "max")
SHAPES = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "sign")  # pure numbers, whatever they take
Kind = Literal["equation", "binding", "connection", "flow", "start", "bound", "condition"]


class Term(Struct, frozen=True, eq=False):
    pass


class Variable(Term, frozen=True):
    """An array of numbers is one variable."""

    name: str
    unit: str
    home: Literal["model", "package", "function"]
    causality: str = ""
    is_real: bool = True
    is_constant: bool = False
    is_level: bool | None = None  # as an annotation says
    value: float | None = None  # of a constant or a parameter that is bound to a number
    is_array: bool = False


class Number(Term, frozen=True):
    value: float


class Sum(Term, frozen=True):
    summands: Sequence[tuple[Term, bool]]  # each with whether it is taken away. None is a Sum


class Operation(Term, frozen=True):
    """An operator or a built-in function. With no name, nothing is known of its result."""

    name: str
    operands: Sequence[Term] = ()


class Choice(Term, frozen=True):
    """The branches of an `if`, or with no conditions the elements of an array."""

    options: Sequence[Term]
    conditions: Sequence[Term] = ()


class Call(Term, frozen=True):
    function: str
    arguments: Sequence[tuple[Term, Term]]  # each after the input that takes it
    results: Sequence[Term]


class Record(Term, frozen=True):
    """Or a connector, or any other component with parts."""

    instance: "Instance"


class Statement(Struct, frozen=True, eq=False):
    """`left = right`. A condition has only a `right`."""

    left: Term
    right: Term
    at: "Span"
    kind: Kind = "equation"
    is_ruled_out: bool = False  # by the parameters. Its units must still agree, but it defines nothing
    is_initial: bool = False
    note: str = ""  # for a message about it


UNKNOWN, TIME = Operation(""), Operation("time")


def signed(term: Term, negated: bool) -> Sequence[tuple[Term, bool]]:
    """Its summands."""
    return [(it, sign != negated) for it, sign in term.summands] if isinstance(term, Sum) else [(term, negated)]


def number_of(term: Term) -> float | None:
    """The value of a number, or of a fraction of numbers."""
    match term:
        case Number(value):
            return value
        case Sum([(only, negated)]) if (number := number_of(only)) is not None:
            return -number if negated else number
        case Operation("/", [left, right]) if (below := number_of(right)) and (above := number_of(left)) is not None:
            return above / below
    return None


def without_unit_gain(term: Term) -> Term:
    """A parameter of 1 or -1 with no unit converts nothing, as in a filter or an adder."""
    match term:
        case Operation("*", [Variable(unit="", value=1 | -1 as gain), other]):
            return Sum(signed(other, True)) if gain < 0 else other
    return term


def is_unitless(term: Term) -> bool:
    """Whether it is a Real that varies, and declares no unit."""
    return isinstance(term, Variable) and term.is_real and not (term.unit or term.is_constant)


def parts(term: Term) -> Sequence[Term]:
    match term:
        case Operation(_, operands):
            return operands
        case Sum(summands):
            return [it for it, _ in summands]
        case Choice(options, conditions):
            return (*options, *conditions)
        case Call(_, arguments, results):
            return (*(it for pair in arguments for it in pair), *results)
    return ()


def within(*terms: Term) -> Iterator[Term]:
    """They and all that are in them, at any depth."""
    pending = list(terms)
    while pending:
        yield (term := pending.pop())
        pending += parts(term)


def operations(*terms: Term) -> Iterator[Operation]:
    return (it for it in within(*terms) if isinstance(it, Operation))
