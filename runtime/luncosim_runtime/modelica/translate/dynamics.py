"""The model between events, when every discrete value is held: x' = f(t, x, z) and 0 = g(t, x, z)."""

from collections.abc import Sequence
from functools import cached_property

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.program import DELAY_SIZE, HEADER_SIZE, SPLIT, TIME, TOLERANCE
from luncosim_runtime.modelica.translate.corners import SHARP, Corner, find_corners
from luncosim_runtime.modelica.translate.flat import Flat, Unknown
from luncosim_runtime.modelica.translate.linear import factorise, jacobian_rows, newton_step
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    TRUE,
    Substitution,
    any_of,
    column,
    dependencies,
    differs,
    finite_or_zero,
    minus,
    scalars,
    substitute,
    substitute_each,
    symbols,
    times,
    total,
)

_ROUNDING = 1e-13
# How far a change must outweigh its bend to count as monotonic: to cross zero once, and to stay clear of it.
_CROSSING_RATIO, _CLEARING_RATIO = 4, 100


class Point(Struct, frozen=True):
    time: SX
    states: list[SX]
    tears: list[SX]


class Dynamics:
    def __init__(self, flat: Flat, solution: Solution) -> None:
        self.flat = flat
        self.solution = solution
        self.header = symbols("header", HEADER_SIZE)
        self.header[TIME] = flat.time
        self.inputs = [symbol for _, symbol in flat.inputs]
        self.slopes = symbols("slope", len(self.inputs))
        self.states = [flat.unknowns[at] for at in flat.derivative_of]
        self.tears = solution.tears
        self.here = Point(flat.time, [item.symbol for item in self.states], [item.symbol for item in self.tears])
        self.memory = [item.symbol for item in flat.discretes]
        self.delay_slots = [symbols("delay", DELAY_SIZE) for _ in flat.delays]

        self.rates = self.express([flat.unknowns[at].symbol for at in flat.derivative_of.values()])
        self.residuals = self.express(solution.residuals)
        self.corrections = newton_step(self.residuals, self.here.tears)
        definitions = self.express([item.definition for item in flat.discretes])
        moving = dependencies(definitions, [flat.time, *self.here.states, *self.here.tears])
        self.watched = [at for at, used in enumerate(moving) if used]
        self.flips = [differs(definitions[at], self.memory[at]) for at in self.watched]
        pairs = [(owner, pair) for owner, at in enumerate(self.watched) for pair in flat.discretes[at].margins]
        self.margin_owners = [owner for owner, _ in pairs]
        self.margins = self.express([minus(high, low) for _, (high, low) in pairs])
        self._magnitudes = self.express([ca.fabs(low) for _, (_, low) in pairs])
        # What else must not be strided over: discrete values that have no indicator, and what a delay reads.
        unindicated = [definitions[at] for at in self.watched if not flat.discretes[at].margins]
        self._sampled = [*unindicated, *self.express([delay.source for delay in flat.delays])]
        self.variables = [flat.time, *self.here.states, *self.here.tears]
        self.outputs = self.express([symbol for _, symbol in flat.outputs])
        self.output_corners = find_corners(self.outputs, [SHARP] * len(self.outputs), self.variables)

    def work(self, tears: Sequence[SX], memory: Sequence[SX]) -> SX:
        """The work vector, in the order of `Layout`."""
        flat = self.flat
        known = [*self.header, *self.inputs, *self.slopes, *(item.symbol for item in flat.parameters)]
        limits = [limit for limit, _ in flat.limits]
        delays = [slot for slots in self.delay_slots for slot in slots]
        return column([*known, *self.here.states, *tears, *memory, *limits, *delays])

    @cached_property
    def held(self) -> SX:
        """The work vector between events."""
        return self.work(self.here.tears, self.memory)

    @cached_property
    def system(self) -> ca.Function:
        """From that to the rates and the residuals."""
        return ca.Function("system", [self.held], [column([*self.rates, *self.residuals])], {"cse": True})

    def after_start(self, clock_time: SX) -> Substitution:
        """With initialisation over, and each delayed signal read from its slots."""
        flat = self.flat
        # Horner's form has no square, whose turning point at the start of every step would pass for a corner.
        delayed = [_horner(weights, (flat.time - origin) / length) for origin, length, *weights in self.delay_slots]
        old = [flat.initial, flat.clock_time, *(delay.symbol for delay in flat.delays)]
        return Substitution(old, [FALSE, clock_time, *delayed])

    @cached_property
    def _substitutions(self) -> tuple[Substitution, ...]:
        held = Substitution([item.pre for item in self.flat.discretes], self.memory)
        return self.solution.substitution, held, self.after_start(SX(-ca.inf))

    def express(self, expressions: Sequence[SX]) -> list[SX]:
        return substitute_each(expressions, *self._substitutions)

    def at(self, point: Point, expressions: Sequence[SX]) -> list[SX]:
        if not expressions:
            return []
        old = [self.here.time, *self.here.states, *self.here.tears, *self.inputs]
        elapsed = point.time - self.here.time
        inputs = (value + slope * elapsed for value, slope in zip(self.inputs, self.slopes, strict=True))
        return substitute(expressions, old, [point.time, *point.states, *point.tears, *inputs])

    def drifts(self, expressions: Sequence[SX]) -> list[SX]:
        """How fast the inputs' slopes change each."""
        if not (expressions and self.inputs):
            return [FALSE] * len(expressions)
        rows = jacobian_rows(expressions, self.inputs)
        return [total(self.slopes[at] * finite_or_zero(entry) for at, entry in row.items()) for row in rows]

    def scaled(self, errors: Sequence[SX], values: Sequence[SX], unknowns: Sequence[Unknown]) -> list[SX]:
        """Each error as a share of what the tolerance allows."""
        sizes = ca.fabs(column(values)) + column(unknown.nominal for unknown in unknowns)
        return scalars(column(errors) / (self.header[TOLERANCE] * sizes))

    def consistent(self, point: Point, iterations: int) -> tuple[Point, list[SX]]:
        """The point after some Newton steps on its tears, and the scaled last step."""
        step: list[SX] = []
        for _ in range(iterations if self.tears else 0):
            step = self.at(point, self.corrections)
            point = Point(point.time, point.states, [a + b for a, b in zip(point.tears, step, strict=True)])
        return point, self.scaled(step, point.tears, self.tears)

    @cached_property
    def _chord(self) -> tuple[list[SX], list[SX]]:
        """Stand-ins for the residuals, and the step that they give with the Jacobian of `here`."""
        residuals = symbols("residual", len(self.tears))
        return residuals, factorise(jacobian_rows(self.residuals, self.here.tears)).solve([-r for r in residuals])

    def nearly_consistent(self, point: Point) -> tuple[Point, list[SX]]:
        """As with two Newton steps, but the second keeps the Jacobian of the first, which is most of its cost."""
        if not self.tears:
            return point, []
        nearer, _ = self.consistent(point, iterations=1)
        residuals, chord = self._chord
        step = substitute(self.at(point, chord), residuals, self.at(nearer, self.residuals))
        tears = [a + b for a, b in zip(nearer.tears, step, strict=True)]
        return Point(point.time, point.states, tears), self.scaled(step, tears, self.tears)

    def corners(self, indicators: Sequence[SX]) -> list[Corner]:
        """Those of the equations, and of these indicators."""
        system = [*self.rates, *self.residuals, *self._sampled]
        return find_corners([*system, *indicators], [0] * len(system) + [SHARP] * len(indicators), self.variables)

    def input_thresholds(self) -> list[SX]:
        """Each changes sign where the inputs decide a relation or a corner."""
        if not (inputs := self.inputs):
            return []
        margins = self.express([high - low for item in self.flat.discretes for high, low in item.margins])
        margins = [margin for margin, used in zip(margins, dependencies(margins, inputs), strict=True) if used]
        decided = self.express(
            [*(it.definition for it in self.flat.discretes), *(it.active for it in self.flat.checks)]
        )
        plain = [*self.rates, *self.outputs, *decided]
        corners = find_corners([*plain, *margins], [0] * len(plain) + [SHARP] * len(margins), inputs)
        return [*margins, *(ca.sin(ca.pi * it.phase) if it.repeats else it.phase for it in corners)]

    def phases(self, corners: Sequence[Corner], inside: Point, end: Point) -> list[tuple[Corner, SX, SX, SX]]:
        """Each corner, with its phase here and at two later points."""
        first = [corner.phase for corner in corners]
        return list(zip(corners, first, self.at(inside, first), self.at(end, first), strict=True))

    def doubtful(self, inside: Point, end: Point, step: SX, noise: SX) -> SX:
        """Whether an indicator could have crossed zero and come back, judged by how it bends over the step."""
        if not self.margins:
            return FALSE
        first, middle, last = map(column, (self.margins, self.at(inside, self.margins), self.at(end, self.margins)))
        change = last - first
        bend = ca.fabs(middle - first - SPLIT * change) * (2 / (SPLIT * (1 - SPLIT)))
        # A signal of time can swing many times between samples. Its slopes show that.
        slopes = scalars(ca.jacobian(first, self.flat.time))
        timed = column(TRUE if used else FALSE for used in dependencies(slopes, [self.flat.time]))
        early, late = (ca.fabs(column(self.at(point, slopes)) - column(slopes)) for point in (inside, end))
        bend += timed * (step * (early + late))
        near = 4 * ca.fmin(first, last) < bend
        ratio = _CLEARING_RATIO - (last < 0) * (_CLEARING_RATIO - _CROSSING_RATIO)
        is_bent = ca.logic_and(ca.fabs(change) < ratio * bend, bend > noise + _ROUNDING * column(self._magnitudes))
        return any_of(scalars(ca.logic_and(near, is_bent)))


def square_sum(terms: Sequence[SX]) -> SX:
    """Unlike a maximum, it keeps a NaN."""
    return total(times(term, term) for term in terms)


def _horner(weights: Sequence[SX], x: SX) -> SX:
    return weights[0] + x * _horner(weights[1:], x) if weights[1:] else weights[0]
