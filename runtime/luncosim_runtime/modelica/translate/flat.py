"""A model as scalar equations over CasADi symbols."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from casadi import SX
from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.program import ActionKind, Cells, Declared, Named
from luncosim_runtime.modelica.translate.symbolic import FALSE

PREFERRED = 8  # as a state: `StateSelect.prefer`


@dataclass(frozen=True, eq=False)
class Unknown:
    """A continuous variable, or a derivative of one."""

    name: Named
    symbol: SX
    start: SX = FALSE
    nominal: SX = field(default_factory=lambda: SX(1))
    fixed: bool = False
    has_start: bool = False
    preference: int = 0  # how much it should be a state
    differentiated: bool = False  # in the source
    start_depth: float = inf  # how far from the top its start value is written, if in the user's files
    start_at: Location | None = None  # where the user wrote a start value on it, if it is meant as a state


class Parameter(Struct, frozen=True, eq=False):
    name: Named
    symbol: SX
    value: SX  # its binding, or else its start value
    bounds: tuple[SX, SX]
    integral: bool
    free: bool  # fixed = false: the initial equations decide it
    bound: bool
    has_start: bool


class Equation(Struct, frozen=True, eq=False):
    residual: SX
    at: Location


class Discrete(Struct, frozen=True, eq=False):
    """A value that holds between events: a discrete variable, a relation, a rounding or a condition."""

    name: Named
    symbol: SX
    pre: SX
    definition: SX
    kind: Literal["variable", "switch", "condition"]
    start: SX = FALSE
    fixed: bool = False
    # Event indicators: pairs whose first is at least the second for as long as the held value is right.
    margins: tuple[tuple[SX, SX], ...] = ()


class Check(Struct, frozen=True, eq=False):
    kind: ActionKind
    active: SX
    message: tuple[str | SX, ...]
    at: Location
    momentary: bool = False
    bounded: str = ""  # the input whose bounds it checks


class Branch(Struct, frozen=True, eq=False):
    """One use of a part of the user's text that is meant to act at some time."""

    name: Named  # what to say if it never can
    taken: SX
    alone: SX | None  # in a function, its own test: if that cannot hold, it only guards against other arguments
    decides: list[SX]  # the sides of the equations that it is in


class Delay(Struct, frozen=True, eq=False):
    name: Named
    symbol: SX
    source: SX
    duration: SX  # the longest, if it varies
    lag: SX | None  # the present length, if it varies


class Reading(Struct, frozen=True, eq=False):
    """One use of a table that is kept as data."""

    cells: Cells
    arguments: list[SX]
    piece: list[SX]  # each is among the limits, as its own
    switch: SX
    may_chatter: bool


@dataclass(eq=False)
class Flat:
    name: str
    at: Location
    time: SX = field(default_factory=lambda: SX.sym("time"))
    clock_time: SX = field(default_factory=lambda: SX.sym("clock_time"))  # samples up to this time are due
    initial: SX = field(default_factory=lambda: SX.sym("initial"))
    declared: list[Declared] = field(default_factory=list)
    inputs: list[tuple[Named, SX]] = field(default_factory=list)
    outputs: list[tuple[Named, SX]] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)  # each after those that it uses
    unknowns: list[Unknown] = field(default_factory=list)
    banded: dict[int, int] = field(default_factory=dict)  # by switch, the value that it has only if its sides differ
    scaled: set[str] = field(default_factory=set)  # the unknowns that have a `nominal`
    backed_up: set[int] = field(default_factory=set)  # relations whose `when` has a second bound, for when they fail
    derivative_of: dict[int, int] = field(default_factory=dict)  # by position in `unknowns`
    dummies: set[int] = field(default_factory=set)  # the symbols that constraints are best solved for, at the start
    equations: list[Equation] = field(default_factory=list)
    initial_equations: list[Equation] = field(default_factory=list)
    discretes: list[Discrete] = field(default_factory=list)
    latches: dict[int, tuple[Named, SX]] = field(default_factory=dict)  # by symbol: when it was first assigned
    peaks: set[int] = field(default_factory=set)  # those of them that keep a running maximum or minimum
    latch_flags: set[int] = field(default_factory=set)  # the other symbols that only their `when`s assign
    missed_starts: list[tuple[Named, SX]] = field(default_factory=list)  # each with when it first fired
    reinits: list[tuple[SX, SX, SX, Location]] = field(default_factory=list)  # state, when, value
    limits: list[tuple[SX, SX]] = field(default_factory=list)  # `pre` of a continuous variable, and the variable
    next_samples: list[SX] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    delays: list[Delay] = field(default_factory=list)
    aliases: list[tuple[SX, SX]] = field(default_factory=list)  # unknowns that were removed, and what each equals
    exact_tests: list[tuple[Named, SX]] = field(default_factory=list)  # each own `==` or `<>`, and left less right
    readings: list[Reading] = field(default_factory=list)
    knots: set[float] = field(default_factory=set)  # of the tables that are written into the equations
    unstarted: list[Named] = field(default_factory=list)  # the states that begin at 0 for want of any value
    # What the start values that count have gone into, and the equations as they were before a zero took out a term.
    other_uses: list[SX] = field(default_factory=list)
    # The states that a steady start decides with no guess: each with its first value, and an equation that asks for it.
    steady: list[tuple[Unknown, SX, Location]] = field(default_factory=list)
    written_starts: list[Unknown] = field(default_factory=list)  # the own unknowns with a start that is not fixed
    lost_copies: list[tuple[Unknown, Unknown]] = field(default_factory=list)  # each with the state whose start wins

    @property
    def lags(self) -> list[SX]:
        return [delay.lag for delay in self.delays if delay.lag is not None]

    @property
    def pieces(self) -> list[SX]:
        return [slot for reading in self.readings for slot in reading.piece]

    def expressions(self) -> Iterator[SX]:
        """All but its parameters' values, and its unknowns' start values and scales."""
        yield from (it.residual for it in (*self.equations, *self.initial_equations))
        yield from (part for it in self.discretes for part in (it.definition, it.start, *sum(it.margins, ())))
        yield from (part for it in self.checks for part in (it.active, *it.message) if not isinstance(part, str))
        yield from (part for it in self.reinits for part in it[1:3])
        yield from (part for it in self.delays for part in (it.source, it.duration))
        yield from (*self.lags, *self.next_samples, *(value for _, value in self.limits))

    def add_switch(self, name: Named, symbol: SX, definition: SX, *margins: tuple[SX, SX]) -> None:
        self.discretes.append(Discrete(name, symbol, SX.sym("pre"), definition, "switch", margins=margins))
