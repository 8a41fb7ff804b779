"""The fused step: a whole period as straight-line code, which says whether its result can be trusted.

It is exponential. With A a frozen Jacobian, x' = f0 + A (x - x0) + remainder, and the linear part is integrated
exactly, however stiff. A linear model has no remainder, so its step is one matrix product and has no error. For the
rest, the remainder goes through the third-order scheme of Cox and Matthews, once over the period and again in two
parts, and the difference is the error estimate.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.program import END_TIME, INDICATOR_NOISE, SAMPLE_SLACK, SPLIT, STEP, Fusion
from luncosim_runtime.modelica.propagators import FRACTIONS, MATRIX_COUNT, table_size
from luncosim_runtime.modelica.translate.corners import Corner, jump_sides
from luncosim_runtime.modelica.translate.dynamics import Dynamics, Point, square_sum
from luncosim_runtime.modelica.translate.graphs import reachable
from luncosim_runtime.modelica.translate.kinks import Kinks
from luncosim_runtime.modelica.translate.linear import jacobian_rows, newton_step
from luncosim_runtime.modelica.translate.solving import Pass
from luncosim_runtime.modelica.translate.symbolic import (
    AFFINE,
    FALSE,
    any_of,
    both,
    column,
    degrees,
    dependencies,
    differs,
    either,
    is_finite,
    key,
    keys_in,
    scalars,
    substitute,
    symbols,
    total,
)

# The matrices are dense where states are coupled, so larger models take the sparse refined step instead.
MAX_FUSED_UNKNOWNS = 40
# It holds a dozen copies of the equations. Beyond this size those take long to compile, and save little.
MAX_FUSED_OPERATIONS = 5000
# The two parts err by a fifth of the difference when all is smooth, and by about a third across a kink.
_ERROR_SHARE = 1 / 3
# Taking that fifth off gains an order, which keeps errors of one sign from adding up, as they would along an orbit.
_SMOOTH_ERROR_SHARE = 1 / (1 - SPLIT**4 - (1 - SPLIT) ** 4) - 1
_JUMP_ITERATIONS, _END_ITERATIONS = 4, 2
# Newton's method converges quadratically, so its last step is far larger than the error that remains.
_NEWTON_SHARE = 0.1
_UNRESOLVED_TOLERANCES = 100
_SWING = 4  # how far a value may stray, in lengths of the path through its samples


class Structure(Struct, frozen=True):
    fusion: Fusion
    nonlinear: set[int]  # states whose rates have a remainder
    inexact: list[int]  # those, and the states that they drive
    sampled: list[int]  # states that drive a remainder or an indicator
    shown: list[list[int]]  # for each output, the states that drive it


def analyse(dynamics: Dynamics) -> Structure | None:
    here = dynamics.here
    unknowns, count = [*here.states, *here.tears], len(here.states)
    is_large = len(unknowns) > MAX_FUSED_UNKNOWNS or dynamics.system.n_instructions() > MAX_FUSED_OPERATIONS
    if dynamics.flat.delays or is_large:
        return None
    needs = dependencies([*dynamics.rates, *dynamics.residuals], unknowns)
    for loop in dynamics.solution.loops:
        for tear in loop:
            needs[count + tear] += [count + other for other in loop]
    upstream = [reachable(needs, [at]) for at in range(len(unknowns))]
    parameters = {key(item.symbol) for item in dynamics.flat.parameters}
    slopes = jacobian_rows(dynamics.rates, here.states)
    changing = [{at for at, entry in row.items() if not parameters.issuperset(keys_in(entry))} for row in slopes]
    forced = dependencies(dynamics.rates, [here.time, *here.tears])
    orders = degrees(dynamics.rates, here.states)
    nonlinear = {at for at in range(count) if changing[at] or forced[at] or orders[at] > AFFINE}
    looping = {
        at for at in nonlinear for need in needs[at] if at in upstream[need] and (need >= count or need in changing[at])
    }
    varying = [at for at in range(count) if any(other in upstream[at] and at in upstream[other] for other in looping)]
    entries = [(row, place) for row in range(count) for place in sorted(upstream[row]) if place < count]
    observed = [at for used in dependencies(dynamics.flips, unknowns) for at in used]
    drivers = reachable(needs, [*observed, *(need for at in nonlinear for need in needs[at])])
    return Structure(
        Fusion(tuple(row for row, _ in entries), tuple(place for _, place in entries), tuple(varying)),
        nonlinear,
        [at for at in range(count) if upstream[at] & nonlinear],
        sorted(at for at in drivers if at < count),
        [
            sorted({at for need in used for at in upstream[need] if at < count})
            for used in dependencies(dynamics.outputs, unknowns)
        ],
    )


class _Integrator:
    def __init__(self, dynamics: Dynamics, structure: Structure, table: Sequence[SX]) -> None:
        self._dynamics = dynamics
        self._structure = structure
        self._places = list(zip(structure.fusion.rows, structure.fusion.columns, strict=True))
        size = len(self._places)
        self._jacobian, *self._weights = (table[at * size : (at + 1) * size] for at in range(MATRIX_COUNT))
        self._drifts = dynamics.drifts(dynamics.rates)
        self.newton_steps: list[SX] = []
        self.middles: list[Point] = []

    def _apply(self, matrix: Sequence[SX], vector: Sequence[SX], base: Sequence[SX]) -> list[SX]:
        result = list(base)
        for (row, place), entry in zip(self._places, matrix, strict=True):
            result[row] = result[row] + entry * vector[place]
        return result

    def point(self, time: SX, states: list[SX], near: Point, published: bool = False) -> Point:
        dynamics, guess = self._dynamics, Point(time, states, near.tears)
        point, last_step = (
            dynamics.consistent(guess, _END_ITERATIONS) if published else dynamics.nearly_consistent(guess)
        )
        self.newton_steps += last_step
        return point

    def advance(self, start: Point, part: int, end_time: SX) -> tuple[list[SX], Point]:
        """The states after one of `FRACTIONS` of the period, and a point near them."""
        dynamics, nonlinear = self._dynamics, self._structure.nonlinear
        half, whole, middle_weight, end_weight = self._weights[4 * part : 4 * part + 4]
        rates = dynamics.at(start, dynamics.rates)
        linear = self._apply(whole, rates, start.states)
        # Where there is no other remainder, that of the inputs' ramps grows evenly over the part.
        length = FRACTIONS[part] * dynamics.header[STEP]
        ramped = [FALSE if at in nonlinear else it * length for at, it in enumerate(self._drifts)]
        halfway = [it / 2 for it in ramped]
        if not nonlinear:
            return self._apply(end_weight, ramped, self._apply(middle_weight, halfway, linear)), start

        def remainder(point: Point, of_ramps: list[SX]) -> list[SX]:
            moved = [now - then for now, then in zip(point.states, start.states, strict=True)]
            predicted, actual = self._apply(self._jacobian, moved, rates), dynamics.at(point, dynamics.rates)
            return [actual[at] - predicted[at] if at in nonlinear else it for at, it in enumerate(of_ramps)]

        middle_time = start.time + FRACTIONS[part] / 2 * dynamics.header[STEP]
        middle = self.point(middle_time, self._apply(half, rates, start.states), start)
        self.middles.append(middle)
        early = remainder(middle, halfway)
        end = self.point(end_time, self._apply(whole, [2 * value for value in early], linear), middle)
        return self._apply(end_weight, remainder(end, ramped), self._apply(middle_weight, early, linear)), end


def _risks(dynamics: Dynamics, corners: Sequence[Corner], inside: Point, end: Point) -> list[SX]:
    return [corner.risk(*phases) for corner, *phases in dynamics.phases(corners, inside, end)]


def _met(dynamics: Dynamics, risks: Sequence[SX]) -> SX:
    return reduce(ca.fmax, risks) > dynamics.header[INDICATOR_NOISE] ** 2 if risks else FALSE


def _corner_doubts(dynamics: Dynamics, inside: Point, end: Point) -> Iterator[SX]:
    def swings(parts: Sequence[SX]) -> list[SX]:
        samples = zip(parts, dynamics.at(inside, parts), dynamics.at(end, parts), strict=True)
        return [_SWING * (ca.fabs(middle - first) + ca.fabs(last - middle)) for first, middle, last in samples]

    kinks = Kinks(dynamics.margins, dynamics.variables)
    yield _met(dynamics, _risks(dynamics, dynamics.corners(kinks.parts), inside, end))
    for margin, swing, corners in kinks.bounds(swings):
        yield both(margin < swing, _met(dynamics, _risks(dynamics, corners, inside, end)))


def _continuous_part(dynamics: Dynamics, structure: Structure, table: list[SX]) -> tuple[Point, list[SX], list[SX]]:
    """The end of the period, the reasons not to trust it, and the samples of each output."""
    stiffness, hidden_transients, *matrices = table
    integrator = _Integrator(dynamics, structure, matrices)
    here, step, end_time = dynamics.here, dynamics.header[STEP], dynamics.header[END_TIME]
    coarse, near = integrator.advance(here, 0, end_time)
    inside_time = here.time + SPLIT * step
    inside = integrator.point(inside_time, *integrator.advance(here, 1, inside_time))
    states = list(coarse)
    errors = [FALSE] * len(states)
    if structure.nonlinear:
        fine, near = integrator.advance(inside, 2, end_time)
        for at in structure.inexact:
            # If the model has stopped being as stiff as the frozen Jacobian, both results lag by up to that factor.
            caution = stiffness * _ERROR_SHARE if at in structure.fusion.varying else _ERROR_SHARE
            difference = fine[at] - coarse[at]
            states[at], errors[at] = fine[at] + _SMOOTH_ERROR_SHARE * difference, difference * caution
    end = integrator.point(end_time, states, near, published=True)
    errors = dynamics.scaled(errors, states, dynamics.states) + [
        _NEWTON_SHARE * last for last in integrator.newton_steps
    ]
    doubts = [ca.logic_not(square_sum(errors) <= 1), *dynamics.at(end, dynamics.flips)]
    doubts.append(dynamics.doubtful(inside, end, step, dynamics.header[INDICATOR_NOISE]))
    changes = [now - then for now, then in zip(states, here.states, strict=True)]
    excess = [
        ca.fabs(step * rate - change) - ca.fabs(change) for rate, change in zip(dynamics.rates, changes, strict=True)
    ]
    restless = [share > _UNRESOLVED_TOLERANCES for share in dynamics.scaled(excess, states, dynamics.states)]

    def unresolved(places: Sequence[int]) -> SX:
        return both(hidden_transients, any_of(restless[at] for at in places)) if len(places) > 1 else FALSE

    # Stages on both sides of a jump can agree on a result that has left it, as if friction pushed.
    sides = jump_sides([*dynamics.rates, *dynamics.residuals], [*here.states, *here.tears])
    for middle in integrator.middles[:1]:
        doubts += map(ca.ne, sides, dynamics.at(middle, sides))
    doubts += [unresolved(structure.sampled), *_corner_doubts(dynamics, inside, end)]
    corners = list(zip(dynamics.output_corners, _risks(dynamics, dynamics.output_corners, inside, end), strict=True))
    rough = [
        either(unresolved(places), _met(dynamics, [risk for corner, risk in corners if corner.users >> at & 1]))
        for at, places in enumerate(structure.shown)
    ]
    outputs = dynamics.outputs
    samples = zip(outputs, dynamics.at(inside, outputs), dynamics.at(end, outputs), rough, strict=True)
    return end, doubts, [sample for own in samples for sample in own]


def _event_part(
    dynamics: Dynamics, evaluation: Pass, event: dict[str, list[SX]], muted: list[SX]
) -> tuple[list[SX], list[SX]]:
    """The state once the inputs have jumped, and the reasons not to trust it.

    Passes are unrolled: one to act, one more to end a sample, and one to show that nothing changes any more.
    """
    flat, here = dynamics.flat, dynamics.here
    count, tears = len(here.states), slice(len(here.states), len(here.states) + len(here.tears))
    before = [*here.states, *here.tears, *(item.pre for item in flat.discretes), *(limit for limit, _ in flat.limits)]
    guesses = [dynamics.memory[at] for at in evaluation.guessed]
    corrections = newton_step(event["residuals"], here.tears)
    state, previous = before, before
    doubts: list[SX] = []

    def evaluate(expressions: list[SX]) -> list[SX]:
        return substitute(
            expressions, [*before, *guesses], [*state, *(state[tears.stop + at] for at in evaluation.guessed)]
        )

    for number in range(2 + bool(flat.next_samples)):
        previous = state = list(state)
        step: list[SX] = []
        for _ in range(1 if number else _JUMP_ITERATIONS):
            step = evaluate(corrections)
            state[tears] = [a + b for a, b in zip(state[tears], step, strict=True)]
        doubts.append(
            ca.logic_not(square_sum(dynamics.scaled(step, state[tears], dynamics.tears)) <= _NEWTON_SHARE**-2)
        )
        doubts += [differs(*pair) for pair in zip(evaluate(event["guesses"]), evaluate(guesses), strict=True)]
        doubts += [*_alarms(evaluate(event["active"]), muted), *evaluate(event["strays"])]
        state = evaluate(event["state"])
    settled = [*range(count), *range(tears.stop, tears.stop + len(flat.discretes))]
    merged = scalars(ca.cse(column([*(previous[at] for at in settled), *(state[at] for at in settled)])))
    doubts += [differs(*pair) for pair in zip(merged, merged[len(settled) :], strict=False) if not ca.is_equal(*pair)]
    return previous, doubts


def _alarms(active: Sequence[SX], muted: Sequence[SX]) -> list[SX]:
    return [both(flag, ca.logic_not(silent)) for flag, silent in zip(active, muted, strict=True)]


def fused_step(
    dynamics: Dynamics, structure: Structure, evaluation: Pass, event: dict[str, list[SX]]
) -> tuple[list[SX], dict[str, list[SX]], list[SX]]:
    """The arguments, results and samples. The table holds the propagators, then a flag for each warning given."""
    flat, here, header = dynamics.flat, dynamics.here, dynamics.header
    table, given = symbols("table", table_size(structure.fusion)), symbols("given", len(flat.checks))
    muted = [flag if check.kind == "warning" else FALSE for flag, check in zip(given, flat.checks, strict=True)]
    end, doubts, samples = _continuous_part(dynamics, structure, table)
    outputs = dynamics.at(end, dynamics.outputs)
    limits = dynamics.at(end, dynamics.express([variable for _, variable in flat.limits]))
    doubts += _alarms(dynamics.at(end, dynamics.express([check.active for check in flat.checks])), muted)
    doubts += [due < header[END_TIME] - SAMPLE_SLACK * header[STEP] for due in flat.next_samples]
    distinct = {key(value): value for value in (*end.states, *outputs)}
    doubts.append(ca.logic_not(is_finite(total(distinct.values()))))

    start, event_doubts = _event_part(dynamics, evaluation, event, muted)
    held = [*here.states, *here.tears, *dynamics.memory, *(limit for limit, _ in flat.limits)]
    results = {
        "state": substitute([*end.states, *end.tears, *dynamics.memory, *limits], held, start),
        "outputs": substitute(outputs, held, start),
        "doubt": [any_of([*substitute([any_of(doubts)], held, start), *event_doubts])],
    }
    arguments = [dynamics.work(here.tears, [item.pre for item in flat.discretes]), column([*table, *given])]
    return arguments, results, substitute(samples, held, start)
