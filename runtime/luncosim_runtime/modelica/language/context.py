"""What flattening has found so far, and where an expression stands."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.clocks.uses import Use
from luncosim_runtime.modelica.language.instances import Component, Instance, Layer
from luncosim_runtime.modelica.language.scalars import Scalar, both, is_false, negate, subtract, symbolic
from luncosim_runtime.modelica.language.tensors import Item, MistakeError, Shape, Tensor, Type, UnsupportedError
from luncosim_runtime.modelica.program import ActionKind, Named
from luncosim_runtime.modelica.translate.flat import Branch, Check, Flat
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.symbolic import FALSE, TRUE, keys_in

NEVER_RUNS = "the branch on `{}` can never run"

Frame = dict[Component, Tensor]


@dataclass(eq=False)
class State:
    """What is known of one component."""

    is_present: bool | None = None
    extents: dict[int, int] = field(default_factory=dict)
    shape: Shape | None = None
    value: Tensor | None = None  # what a reference to it reads
    symbols: Tensor | None = None
    constants: Tensor | None = None  # of a parameter whose value is written into the equations
    pre: Tensor | None = None
    texts: dict[int, Item] = field(default_factory=dict)  # of a String, the elements that equations have given
    is_port: bool = False  # an input of the whole model
    reads: int = 0
    busy: set[object] = field(default_factory=set)  # what is being worked out, to find cycles


@dataclass(eq=False)
class Context:
    flat: Flat
    evaluate: Callable[[s.Expression, "Scope"], Tensor]
    read_data: Callable[[str, s.Span], bytes]  # a data file, by the name that a model gives it
    time: SX  # the model's own, which begins at its StartTime
    start_time: float = 0.0
    has_buses: bool = False
    states: dict[Component, State] = field(default_factory=dict)
    owners: dict[int, tuple[Component, int]] = field(default_factory=dict)  # by symbol, with the element
    continuous: set[int] = field(default_factory=set)  # the symbols that may change between events
    rates: dict[int, SX] = field(default_factory=dict)  # by the symbol that each is the derivative of
    varying: dict[int, SX] = field(default_factory=dict)  # some expressions that depend on more than parameters
    samples: set[int] = field(default_factory=set)  # the expressions that are true for one pass only
    switches: dict[tuple[str | float, ...], SX] = field(default_factory=dict)
    bindings: dict[tuple[s.Expression, Layer], Tensor] = field(default_factory=dict)
    # The results of each call, with its arguments, which must outlive their keys.
    calls: dict[Hashable, tuple[Sequence[Tensor], object]] = field(default_factory=dict)
    early_pres: dict[Component, s.Span] = field(default_factory=dict)  # uses of `pre` outside a `when`
    # The operators that ask about connections, by name. They are added once all are known.
    connection_queries: dict[str, Callable[[s.Call, "Scope"], Tensor]] = field(default_factory=dict)
    clock_uses: list[Use] = field(default_factory=list)  # each after those in its arguments
    semilinears: list[list[SX]] = field(default_factory=list)  # each call's result, and its three arguments
    idle_connects: list[tuple[s.Connect, "Scope"]] = field(default_factory=list)  # an end of each is not there
    bus_signals: list[tuple[s.Name, bool]] = field(default_factory=list)  # each with whether its connection reads it
    headings: dict[str, Sequence[str]] = field(default_factory=dict)  # the units of a data file's columns, by its name
    kept: list[Any] = field(default_factory=list)  # expressions whose keys are in use, which must not be freed

    def state(self, component: Component) -> State:
        if component not in self.states:
            self.states[component] = State()
        return self.states[component]

    def varies(self, *values: Scalar) -> bool:
        expressions = [it for it in values if type(it) is SX]
        return bool(expressions) and not self.continuous.isdisjoint(keys_in(*expressions))


class Scope(Struct, frozen=True):
    context: Context
    layer: Layer
    events: bool = False  # whether relations and roundings raise events here
    guard: Scalar = 1  # when this is evaluated at all
    momentary: bool = False  # in a `when` or an initial section
    indices: Mapping[str, Tensor] = {}
    frame: Frame | None = None  # a call's variables, or those that an algorithm has assigned
    depth: int = 0  # of calls
    end: Tensor | None = None  # in a subscript
    caller: s.Span | None = None  # the outermost call
    path: Scalar = 1  # the part of the guard that lies inside the present call

    def value(self, expression: s.Expression) -> Tensor:
        return self.context.evaluate(expression, self)

    def only_if(self, condition: Scalar) -> "Scope":
        return replace(self, guard=both(self.guard, condition), path=both(self.path, condition))

    def note_branch(self, what: str, at: s.Span, taken: Scalar, alone: Scalar | None = None) -> None:
        """`what` is said of the text if `taken` can never hold. One that is a number was decided by parameters."""
        if not at.source.is_standard:
            own = symbolic(alone) if self.depth and alone is not None else None
            name = Named(what.format(at.text), at.source.locate(at.start, with_column=True))
            self.context.flat.branches.append(Branch(name, taken if type(taken) is SX else TRUE, own, []))

    def note_dead(self, what: str, at: s.Span) -> None:
        if not at.source.is_standard:
            self.context.flat.branches.append(Branch(Named(what.format(at.text), at.location), FALSE, None, []))

    def note_test(self, at: s.Span, condition: Scalar) -> None:
        """Of an `if` or an `elseif`. An `else` may be there only because the language asks for one."""
        if not at.source.is_standard and (type(condition) is SX or not self.depth):
            self.note_branch(NEVER_RUNS, at, both(self.path, condition), condition)
            if not self.depth:
                self.note_branch("the condition `{}` always holds", at, negate(condition))

    def check(self, active: Scalar, message: Sequence[Any], at: s.Span, kind: ActionKind = "error") -> None:
        if not is_false(active := both(self.guard, active)):
            parts = tuple(it if isinstance(it, str) else symbolic(it) for it in message)
            self.context.flat.checks.append(Check(kind, symbolic(active), parts, at.location, self.momentary))


class Pair(Struct, frozen=True, eq=False):
    """The two sides of a scalar equation."""

    left: Scalar
    right: Scalar
    type: Type
    at: s.Span
    is_default: bool = False  # of an input, which gives way if something supplies it

    @property
    def residual(self) -> SX:
        return symbolic(subtract(self.left, self.right))


class Part:
    """A component of a structured class, or one element of an array of them, as a record's value."""

    def __init__(self, instance: Instance, read: Callable[[Component], Tensor]) -> None:
        self.instance, self._read = instance, read

    def names(self) -> list[str]:
        return [it.name for it in self.instance.components if it.condition is None]

    def field(self, name: str) -> Tensor:
        if not isinstance(found := self.instance.member(name), Component):
            raise MistakeError(f"{self.instance.cls.definition.name} has no field {name}", "use a record that has")
        return self._read(found)


def located(mistake: MistakeError, at: Location) -> InputError:
    what, remedy = mistake.args
    return (unsupported if isinstance(mistake, UnsupportedError) else invalid)(what, remedy, at)


@contextmanager
def locating(at: s.Span) -> Iterator[None]:
    try:
        yield
    except MistakeError as mistake:
        raise located(mistake, at.location) from None
