"""The refined step: RODAS, the L-stable Rosenbrock method of order 4(3) by Hairer and Wanner, for index-1 DAEs."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TypeAlias

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import (
    DELAY_NODES,
    END_TIME,
    HEADER_SIZE,
    INDICATOR_NOISE,
    NOISE_SHARE,
    SLIDING,
    SPLIT,
    STEP,
    TIME,
    TOLERANCE,
)
from luncosim_runtime.modelica.translate.corners import Corner, jump_sides
from luncosim_runtime.modelica.translate.dynamics import Dynamics, Point
from luncosim_runtime.modelica.translate.linear import Factors, factorise, jacobian_rows
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    TRUE,
    any_of,
    column,
    finite_or_zero,
    plus,
    scalars,
    symbols,
    times,
    total,
)

_GAMMA = 0.25
_NODES = (0.0, 0.386, 0.21, 0.63, 1.0, 1.0)
_TIME_WEIGHTS = (0.25, -0.1043, 0.1035, -0.0362, 0.0, 0.0)
_FIFTH = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950)
_STAGE_WEIGHTS = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _FIFTH,
    (*_FIFTH, 1.0),
)
_COUPLINGS = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160),
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054),
)
_SOLUTION_WEIGHTS = (*_FIFTH, 1.0, 1.0)
_DENSE_WEIGHTS = (
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872),
)


# A state that slides along a corner stays within this many tolerances of it.
_BLUR = 10
_DENSE_ERROR_SHARE = 0.5

# Up to this many operations in its equations, a model's step is written out whole, which is the quickest to run.
# A larger one calls its equations and its factors from each stage, and so stays near their size.
MAX_WRITTEN_OUT = 1500

Vector: TypeAlias = SX | ca.MX
Results = dict[str, list[SX]]


def between(dynamics: Dynamics) -> tuple[list[SX], Results]:
    """The outputs and their corners at a time within a step. Its arguments, after the work vector, and results."""
    here, count = dynamics.here, len(dynamics.states)
    start = [*here.states, *here.tears]
    dense, time = symbols("dense", 3 * len(start)), SX.sym("time")
    whole, second, third = (column(dense[at * len(start) : (at + 1) * len(start)]) for at in range(3))
    share = (time - here.time) / dynamics.header[STEP]
    values = scalars(column(start) + share * (whole + (1 - share) * (second + share * third)))
    point, _ = dynamics.consistent(Point(time, values[:count], values[count:]), iterations=1)
    phases = dynamics.at(point, [corner.phase for corner in dynamics.output_corners])
    sides = [finite_or_zero(corner.side(phase)) for corner, phase in zip(dynamics.output_corners, phases, strict=True)]
    return [column(dense), time], {"outputs": dynamics.at(point, dynamics.outputs), "phases": phases, "sides": sides}


def _corners(dynamics: Dynamics, inside: Point, end: Point) -> tuple[SX, SX, SX, list[SX], list[SX]]:
    """Whether a corner may be hidden, was crossed, and was crossed from afar. Then margins before and after."""
    start, unknowns = [*dynamics.here.states, *dynamics.here.tears], [*dynamics.states, *dynamics.tears]
    tolerance = dynamics.header[TOLERANCE]
    corners = dynamics.corners(dynamics.margins)
    sizes = scalars(ca.fabs(column(start)) + column(unknown.nominal for unknown in unknowns)) if corners else []
    hidden, crossed, afar, before, after = (list[SX]() for _ in range(5))
    for repeats in (False, True):
        if not (phases := [corner.phase for corner in corners if corner.repeats == repeats]):
            continue
        first, middle, last = map(column, (phases, dynamics.at(inside, phases), dynamics.at(end, phases)))
        kind, slopes = Corner(first, repeats, 0), jacobian_rows(phases, start)
        blur = column(total(times(SX.unary(ca.OP_FABS, it), sizes[at]) for at, it in row.items()) for row in slopes)
        noise = tolerance * (NOISE_SHARE + finite_or_zero(blur))
        floors = column(TRUE if row else FALSE for row in slopes) * (tolerance * NOISE_SHARE)
        passed = kind.crossed(first, last, dynamics.header[SLIDING] * _BLUR * noise + floors)
        hidden += scalars(kind.hidden(first, middle, last, noise))
        crossed += scalars(passed)
        afar += scalars(ca.logic_and(passed, kind.distance(first) > _BLUR * noise))
        side = kind.side(first)
        for margins, phase in ((before, first), (after, last)):
            margins += scalars(ca.vertcat(phase - side, side + 1 - phase) if repeats else (2 * side + 1) * phase)
    return any_of(hidden), any_of(crossed), any_of(afar), before, after


def _factors(dynamics: Dynamics, system: Sequence[SX]) -> Factors:
    """Those of the matrix that every stage solves with."""
    count = len(dynamics.states)
    slopes = jacobian_rows(system, [*dynamics.here.states, *dynamics.here.tears])
    # The slope of a square root at zero is infinite, and the step must still be able to leave that point.
    entries = iter(scalars(-finite_or_zero(column(entry for row in slopes for entry in row.values()))))
    rows = [dict(zip(row, entries, strict=False)) for row in slopes]
    diagonal = 1 / (_GAMMA * dynamics.header[STEP])
    for at in range(count):
        rows[at][at] = plus(rows[at].get(at, FALSE), diagonal)
    return factorise(rows, dominant=count)


def _judgement(dynamics: Dynamics, held: SX) -> ca.Function:
    """From the work vector, and the unknowns within a step and at its end: what the step did to events and corners."""
    count, step = len(dynamics.states), dynamics.header[STEP]
    middle, last = (symbols("value", count + len(dynamics.tears)) for _ in range(2))
    inside = Point(dynamics.here.time + SPLIT * step, middle[:count], middle[count:])
    end = Point(dynamics.header[END_TIME], last[:count], last[count:])
    hidden, crossed, afar, corners_before, corners_after = _corners(dynamics, inside, end)
    doubtful = dynamics.doubtful(inside, end, step, dynamics.header[INDICATOR_NOISE])
    flips = dynamics.at(end, dynamics.flips)
    results = (
        [doubtful + hidden, total(flips), crossed, afar],
        flips,
        [*dynamics.margins, *corners_before],
        [*dynamics.at(end, dynamics.margins), *corners_after],
    )
    return ca.Function("judgement", [held, column(middle), column(last)], list(map(column, results)), {"cse": True})


def attempt(dynamics: Dynamics) -> tuple[ca.Function, ca.Function]:
    """One step of any length, for the caller to accept or not: as the refiner takes it, and as the tracer does."""
    here, flat, held = dynamics.here, dynamics.flat, dynamics.held
    unknowns, equations = [*here.states, *here.tears], [*dynamics.rates, *dynamics.residuals]
    count, size = len(here.states), len(unknowns)
    system = dynamics.system
    kind = SX if system.n_instructions() <= MAX_WRITTEN_OUT else ca.MX
    work = kind.sym("work", held.numel())
    sizes = 1, HEADER_SIZE - 1, len(flat.inputs), len(flat.inputs), len(flat.parameters), size
    edges = [*accumulate(sizes, initial=TIME), held.numel()]
    time, header, inputs, ramps, parameters, start, rest = ca.vertsplit(work, edges)
    step, end_time, nothing = work[STEP], work[END_TIME], kind(0, 1)

    def routine(expressions: Sequence[SX]) -> Callable[[Vector], Vector]:
        """Their values for a work vector."""
        return ca.Function("part", [held], [column(expressions)], {"cse": True}) if expressions else lambda _: nothing

    def moved(share: float, values: Vector) -> Vector:
        known = header, inputs + share * step * ramps, ramps, parameters
        return ca.vertcat(end_time if share == 1 else time + share * step, *known, values, rest)

    def of_states(vector: Vector) -> Vector:
        return ca.vertsplit(vector, [0, count, size])[0]

    def padded(of_states: Vector) -> Vector:
        return ca.vertcat(of_states, kind.zeros(size - count, 1))

    def combine(weights: Sequence[float]) -> Vector:
        return sum((weight * stage for weight, stage in zip(weights, stages, strict=False)), kind.zeros(size, 1))

    entries, stored, factors = _factors(dynamics, equations).stored()
    right = symbols("right", size)
    solver = ca.Function("solve", [column(stored), column(right)], [column(factors.solve(right))])
    numbers, nominal = routine(entries)(work), routine([it.nominal for it in (*dynamics.states, *dynamics.tears)])(work)
    slopes_in_time = column(row.get(0, FALSE) for row in jacobian_rows(equations, [here.time]))
    drifts = routine(scalars(finite_or_zero(slopes_in_time) + column(dynamics.drifts(equations))))(work)
    sides, stages, points = routine(jump_sides(equations, unknowns)), list[Vector](), list[Vector]()
    for node, drift_weight, weights, couplings in zip(_NODES, _TIME_WEIGHTS, _STAGE_WEIGHTS, _COUPLINGS, strict=True):
        points.append(moved(node, start + combine(weights)))
        coupled = padded(of_states(combine(couplings)) / step)
        stages.append(solver(numbers, system(points[-1]) + drift_weight * step * drifts + coupled))
    whole, second, third = map(combine, (_SOLUTION_WEIGHTS, *_DENSE_WEIGHTS))

    def dense(share: float) -> Vector:
        return start + share * (whole + (1 - share) * (second + share * third))

    def scaled(errors: Vector, values: Vector) -> Vector:
        return errors / (work[TOLERANCE] * (ca.fabs(values) + nominal))

    end, inside, correct, unconverged = start + whole, dense(SPLIT), routine(dynamics.corrections), nothing
    for _ in range(2 if here.tears else 0):
        correction = ca.vertcat(kind.zeros(count, 1), correct(moved(1, end)))
        end = end + correction
        unconverged = ca.vertsplit(scaled(correction, end), [0, count, size])[1]
    errors = ca.vertcat(scaled(stages[-1], end), unconverged)
    memory = routine([*dynamics.memory, *dynamics.express([value for _, value in flat.limits])])(moved(1, end))
    verdict, flips, margins_before, margins = _judgement(dynamics, held)(work, inside, end)
    now, *later = map(sides, points)
    jumped = ca.sum1(ca.vertcat(kind(0), *(ca.ne(now, then) for then in later))) > 0
    sources, lags = (routine(dynamics.express(it)) for it in ([delay.source for delay in flat.delays], flat.lags))
    nodes = [moved(share, dense(share)) for share in DELAY_NODES] if flat.delays else []
    refined = {
        "verdict": ca.vertcat(ca.densify(ca.sumsqr(errors)), verdict, jumped),
        "state": ca.vertcat(end, memory),
        "errors": errors,
        "rates": of_states(system(work)),
        "flips": flips,
        "margins_before": margins_before,
        "margins": margins,
        "sources": ca.vertcat(nothing, *map(sources, nodes)),
        "lags": ca.vertcat(nothing, *map(lags, nodes)),
    }
    # How far the interpolation is from solving the equations, turned into an error as the stages are.
    slopes = (whole + (1 - 2 * SPLIT) * second + SPLIT * (2 - 3 * SPLIT) * third) / step
    defects = system(moved(SPLIT, inside)) - padded(of_states(slopes))
    misfits = of_states(scaled(solver(numbers, defects), inside))
    error = ca.sumsqr(errors) + _DENSE_ERROR_SHARE**2 * ca.sumsqr(misfits)
    stride = {"error": error, "state": refined["state"], "dense": ca.vertcat(whole, second, third)}

    def kernel(results: dict[str, Vector]) -> ca.Function:
        values = list(map(ca.densify, results.values()))
        return ca.Function("kernel", [work], values, ["work"], list(results), {"cse": kind is SX})

    return kernel(refined), kernel(stride)
