"""The state of compiling one function: its variables, what is known of their types, and who owns each value."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import singledispatch
from types import NoneType
from typing import Final

from msgspec import Struct, field

from luncosim_core.diagnostics import NOWHERE, Location
from luncosim_runtime.rhai.compiler.emitter import Emitter, Test
from luncosim_runtime.rhai.errors import Site
from luncosim_runtime.rhai.limits import Limits
from luncosim_runtime.rhai.syntax.nodes import Declaration, Node
from luncosim_runtime.rhai.values import CONTAINERS, Value

# Where a statement's value goes: nowhere, to the caller, or else into the temporary of that name.
DISCARD: Final = "discard"
RETURN: Final = "return"
Sink = str
Kind = type | None  # None is "not known until it runs"

_PLAIN_CONSTANTS = (NoneType, bool, int, float, str)
_SMALL_BRANCH = 8


def function_symbol(name: str, arity: int, this_type: str = "") -> str:
    return f"fn {this_type}.{name}/{arity}"


def native_symbol(name: str, arity: int) -> str:
    return f"native {name}/{arity}"


class Target(Struct, frozen=True):
    """What the code will be linked to."""

    limits: Limits
    functions: frozenset[tuple[str, int, str]]
    methods: frozenset[tuple[str, int]]
    host: frozenset[tuple[str, int]]
    constants: Mapping[str, Value]
    strict: bool


class FunctionGroup(Struct):
    """Functions that are compiled together, and what they need at link time."""

    target: Target
    definitions: list[ast.stmt] = field(default_factory=list)
    sites: list[Site] = field(default_factory=lambda: [("", NOWHERE)])
    natives: set[tuple[str, int]] = field(default_factory=set)
    objects: dict[str, Value] = field(default_factory=dict)


class FunctionFacts(Struct):
    """What earlier passes over a function have learnt. A pass that learns more is thrown away."""

    by_name: bool = False  # variables are found by name as it runs, for `eval` and its kin
    infer: bool = True
    captured: set[Declaration] = field(default_factory=set)
    untyped: set[Declaration] = field(default_factory=set)
    stale: bool = False


class Variable(Struct, eq=False):
    name: str
    slot: str  # the Python variable that holds the value, or its box
    declaration: Declaration | None = None
    kind: Kind = None
    constant: bool = False
    boxed: bool = False
    shared: bool = False  # any call may change it
    looked_up: bool = False  # its box tells whether it is a constant
    borrowed: bool = False  # its value belongs to the caller, or to the array being walked
    mutated: bool = False
    enclosed: bool = False  # a closure has captured it by now
    last_write: int = 0


class Operand(Struct, frozen=True):
    """A value. Unless `expr` is a name or a constant, it must be emitted before anything else is."""

    expr: ast.expr
    kind: Kind = None
    owner: Variable | None = None  # None for a fresh value


class FunctionFrame(Emitter):
    def __init__(
        self, assembly: FunctionGroup, facts: FunctionFacts, name: str, parent: "FunctionFrame | None" = None
    ) -> None:
        super().__init__()
        self.assembly = assembly
        self.link = assembly.target
        self.facts = facts
        self.name = name
        self.parent = parent
        self.this = Variable("this", "this", boxed=True)
        self.blocks: list[dict[str, Variable]] = [{}]
        self.captures: dict[Variable, Variable] = {}  # the parent's variable, and ours
        self.scope = "scope"
        self.publishes = False
        self.loop_sinks: list[Sink] = []
        self.caught: list[str] = []
        self.temporaries = 0
        self.declared = 0
        self.cost = 0
        self.clock = 0
        self.last_call = 0

    def locate(self, at: Location) -> None:
        sites = self.assembly.sites
        if sites[-1] != (self.name, at):
            sites.append((self.name, at))
        self.number(len(sites) - 1)

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def literal(self, constant: Value) -> Operand:
        if type(constant) in _PLAIN_CONSTANTS:
            return Operand(self.constant(constant), type(constant))
        symbol = f"object {len(self.assembly.objects)}"
        self.assembly.objects[symbol] = constant
        return Operand(self.load(symbol), type(constant))

    def native(self, name: str, arity: int) -> str:
        self.assembly.natives.add((name, arity))
        return native_symbol(name, arity)

    def overridden(self, name: str, arity: int) -> bool:
        return (name, arity) in self.link.host or (name, arity, "") in self.link.functions

    def held(self, operand: Operand) -> Operand:
        """The operand as a name or constant, which may be used any number of times."""
        if isinstance(operand.expr, ast.Name | ast.Constant):
            return operand
        slot = self.temporary()
        self.assign(slot, operand.expr)
        return Operand(self.load(slot), operand.kind, operand.owner)

    def owned(self, operand: Operand) -> Operand:
        """The operand as a value that is safe to keep."""
        if operand.owner is None or (operand.kind and operand.kind not in CONTAINERS):
            return Operand(operand.expr, operand.kind)
        expr = self.held(operand).expr
        is_container = operand.kind is not None or self.compare(self.call("type", expr), "in", "CONTAINERS")
        return Operand(self.choose([(is_container, self.call("clone", expr, "meter"))], expr), operand.kind)

    def has_kind(self, operand: Operand, kind: type) -> Test:
        if operand.kind is not None:
            return operand.kind is kind
        if kind is NoneType:
            return self.compare(operand.expr, "is", self.constant(None))
        return self.compare(self.call("type", operand.expr), "is", kind.__name__)

    def finish(self, operand: Operand, sink: Sink) -> None:
        if sink == DISCARD:
            if not isinstance(operand.expr, ast.Name | ast.Constant):
                self.run(operand.expr)
        elif sink == RETURN:
            owner = operand.owner
            dying = owner is not None and not (owner.boxed or owner.borrowed or owner.constant)
            result = operand if dying else self.owned(operand)
            self.body.append(ast.Return(result.expr, **self.line))
        else:
            self.assign(sink, self.owned(operand).expr)

    def finish_unit(self, sink: Sink) -> None:
        self.finish(self.literal(None), sink)

    def note_call(self) -> None:
        self.clock += 1
        self.last_call = self.clock

    def note_write(self, variable: Variable) -> None:
        self.note_call()  # two variables found by name may be the same one
        variable.last_write = self.clock

    def changed_since(self, operand: Operand, clock: int) -> bool:
        owner = operand.owner
        return owner is not None and (owner.last_write > clock or (owner.shared and self.last_call > clock))

    @contextmanager
    def charged(self, checked: bool = False) -> Iterator[list[ast.stmt]]:
        """Statements that may not run, or may run often, and so pay for their own operations."""
        outer, self.cost = self.cost, 0
        with self.aside() as statements:
            yield statements
        if not checked and self.cost < _SMALL_BRANCH:
            self.cost += outer
            return
        if self.link.limits.metered:
            with self.aside() as payment:
                self.adjust("meter", "fuel", "-", self.cost + 1)
                if checked:
                    self.stop_if(self.compare(self.attribute("meter", "fuel"), "<", self.constant(0)))
            statements[:0] = payment
        self.cost = outer

    def stop_if(self, test: ast.expr) -> None:
        self.branch(test, [ast.Expr(self.call(self.attribute("meter", "stop")), **self.line)])


@singledispatch
def value_of(node: Node, frame: FunctionFrame) -> Operand:
    slot = frame.temporary()
    deliver_to(node, frame, slot)
    return Operand(frame.load(slot))


@singledispatch
def deliver_to(node: Node, frame: FunctionFrame, sink: Sink) -> None:
    frame.finish(value_of(node, frame), sink)


def value(frame: FunctionFrame, node: Node) -> Operand:
    """Emit what must run before the node's value is ready, and return that value."""
    frame.cost += 1
    frame.locate(node.at)
    return value_of.dispatch(type(node))(node, frame)


def deliver(frame: FunctionFrame, node: Node, sink: Sink) -> None:
    """Emit the node, and send its value to the sink."""
    frame.cost += 1
    frame.locate(node.at)
    temporaries = frame.temporaries
    deliver_to.dispatch(type(node))(node, frame, sink)
    frame.temporaries = temporaries


def operands(
    frame: FunctionFrame, items: Sequence[Node | Operand], then: Callable[[Operand], Operand] | None = None
) -> list[Operand]:
    """Evaluate left to right. A value is set aside only if a later item could change its variable."""
    evaluated = []
    for item in items:
        with frame.aside() as statements:
            operand = item if isinstance(item, Operand) else value(frame, item)
            operand = frame.held(then(operand) if then else operand)
        evaluated.append((statements, operand, frame.clock, frame.temporary() if operand.owner else ""))
    results = []
    for statements, operand, clock, spare in evaluated:
        frame.body += statements
        if frame.changed_since(operand, clock):
            frame.finish(operand, spare)
            operand = Operand(frame.load(spare), operand.kind)
        results.append(operand)
    return results


def truth(frame: FunctionFrame, operand: Operand) -> ast.expr:
    """The operand as a condition. Nothing but a boolean is one."""
    if operand.kind is bool:
        return operand.expr
    if operand.kind is not None:
        return frame.call("boolean", operand.expr)
    expr = frame.held(operand).expr
    refused = frame.every(frame.compare(expr, "is not", frame.constant(False)), frame.call("boolean", expr))
    return frame.either(frame.compare(expr, "is", frame.constant(True)), frame.expression(refused))
