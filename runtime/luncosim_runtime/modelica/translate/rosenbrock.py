"""The refined step: RODAS, the L-stable Rosenbrock method of order 4(3) by Hairer and Wanner, for index-1 DAEs."""

from collections.abc import Sequence

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import (
    DELAY_NODES,
    END_TIME,
    INDICATOR_NOISE,
    NOISE_SHARE,
    SLIDING,
    SPLIT,
    STEP,
    TOLERANCE,
)
from luncosim_runtime.modelica.translate.corners import jump_sides
from luncosim_runtime.modelica.translate.dynamics import Dynamics, Point, square_sum
from luncosim_runtime.modelica.translate.linear import factorise, jacobian_rows
from luncosim_runtime.modelica.translate.symbolic import FALSE, any_of, both, column, finite_or_zero, symbols, total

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

Results = dict[str, list[SX]]


def _interpolate(start: Sequence[SX], dense: Sequence[SX], share: SX | float) -> list[SX]:
    return [
        value + share * (whole + (1 - share) * (second + share * third))
        for value, whole, second, third in zip(start, dense[::3], dense[1::3], dense[2::3], strict=True)
    ]


def between(dynamics: Dynamics) -> tuple[list[SX], Results]:
    """The outputs and their corners at a time within a step. Its arguments, after the work vector, and results."""
    here, count = dynamics.here, len(dynamics.states)
    start = [*here.states, *here.tears]
    dense, time = symbols("dense", 3 * len(start)), SX.sym("time")
    values = _interpolate(start, dense, (time - here.time) / dynamics.header[STEP])
    point, _ = dynamics.consistent(Point(time, values[:count], values[count:]), iterations=1)
    phases = dynamics.at(point, [corner.phase for corner in dynamics.output_corners])
    sides = [finite_or_zero(corner.side(phase)) for corner, phase in zip(dynamics.output_corners, phases, strict=True)]
    return [column(dense), time], {"outputs": dynamics.at(point, dynamics.outputs), "phases": phases, "sides": sides}


def _corners(dynamics: Dynamics, inside: Point, end: Point) -> tuple[SX, SX, SX, list[SX], list[SX]]:
    """Whether a corner may be hidden, was crossed, and was crossed from afar. Then margins before and after."""
    start, unknowns = [*dynamics.here.states, *dynamics.here.tears], [*dynamics.states, *dynamics.tears]
    tolerance = dynamics.header[TOLERANCE]
    corners = dynamics.corners(dynamics.margins)
    slopes = jacobian_rows([corner.phase for corner in corners], start)
    hidden, crossed, afar = [], [], []
    before: list[SX] = []
    after: list[SX] = []
    for (corner, first, middle, last), row in zip(dynamics.phases(corners, inside, end), slopes, strict=True):
        blur = total(ca.fabs(slope) * (ca.fabs(start[at]) + unknowns[at].nominal) for at, slope in row.items())
        noise = tolerance * (NOISE_SHARE + finite_or_zero(blur))
        hidden.append(corner.hidden(first, middle, last, noise))
        least = dynamics.header[SLIDING] * _BLUR * noise + (tolerance * NOISE_SHARE if row else 0)
        crossed.append(corner.crossed(first, last, least))
        afar.append(both(crossed[-1], corner.distance(first) > _BLUR * noise))
        side = corner.side(first)
        for margins, phase in ((before, first), (after, last)):
            margins += [phase - side, side + 1 - phase] if corner.repeats else [(2 * side + 1) * phase]
    return any_of(hidden), any_of(crossed), any_of(afar), before, after


def attempt(dynamics: Dynamics) -> tuple[Results, Results]:
    """One step of any length, for the caller to accept or not: the results for the refiner, and for the tracer."""
    here, step, end_time = dynamics.here, dynamics.header[STEP], dynamics.header[END_TIME]
    start, count = [*here.states, *here.tears], len(here.states)
    system = [*dynamics.rates, *dynamics.residuals]
    # The slope of a square root at zero is infinite, and the step must still be able to leave that point.
    rows = [{at: -finite_or_zero(entry) for at, entry in row.items()} for row in jacobian_rows(system, start)]
    for at in range(count):
        rows[at][at] = rows[at].get(at, 0) + 1 / (_GAMMA * step)
    factors = factorise(rows, dominant=count)
    drifts = [finite_or_zero(row.get(0, FALSE)) for row in jacobian_rows(system, [here.time])]
    stages: list[list[SX]] = []

    def combine(weights: Sequence[float], at: int) -> SX:
        return total(weight * stage[at] for weight, stage in zip(weights, stages, strict=False))

    def point(share: float, weights: Sequence[float]) -> Point:
        values = [value + combine(weights, at) for at, value in enumerate(start)]
        return Point(end_time if share == 1 else here.time + share * step, values[:count], values[count:])

    def dense(share: float) -> Point:
        weights = zip(_SOLUTION_WEIGHTS, *((*row, 0.0) for row in _DENSE_WEIGHTS), strict=True)
        return point(
            share, [share * (whole + (1 - share) * (second + share * third)) for whole, second, third in weights]
        )

    for node, drift_weight, weights, couplings in zip(_NODES, _TIME_WEIGHTS, _STAGE_WEIGHTS, _COUPLINGS, strict=True):
        right = [
            value + drift_weight * step * drifts[at] + (combine(couplings, at) / step if at < count else 0)
            for at, value in enumerate(dynamics.at(point(node, weights), system))
        ]
        stages.append(factors.solve(right))

    end, unconverged = dynamics.consistent(point(1, _SOLUTION_WEIGHTS), iterations=2)
    errors = dynamics.scaled(stages[-1], [*end.states, *end.tears], [*dynamics.states, *dynamics.tears]) + unconverged
    flat = dynamics.flat
    sources = dynamics.express([delay.source for delay in flat.delays])
    limits = dynamics.at(end, dynamics.express([variable for _, variable in flat.limits]))
    sides, lags = jump_sides(system, start), dynamics.express(flat.lags)
    jumped = any_of(
        ca.ne(now, then)
        for node, weights in zip(_NODES[1:], _STAGE_WEIGHTS[1:], strict=True)
        for now, then in zip(sides, dynamics.at(point(node, weights), sides), strict=True)
    )
    inside, state = dense(SPLIT), [*end.states, *end.tears, *dynamics.memory, *limits]
    hidden, crossed, afar, corners_before, corners_after = _corners(dynamics, inside, end)
    refined = {
        "verdict": [
            square_sum(errors),
            dynamics.doubtful(inside, end, step, dynamics.header[INDICATOR_NOISE]) + hidden,
            total(dynamics.at(end, dynamics.flips)),
            crossed,
            afar,
            jumped,
        ],
        "state": state,
        "errors": errors,
        "rates": dynamics.rates,
        "flips": dynamics.at(end, dynamics.flips),
        "margins_before": [*dynamics.margins, *corners_before],
        "margins": [*dynamics.at(end, dynamics.margins), *corners_after],
        "sources": [value for share in DELAY_NODES for value in dynamics.at(dense(share), sources)],
        "lags": [value for share in DELAY_NODES for value in dynamics.at(dense(share), lags)],
    }
    # How far the interpolation is from solving the equations, turned into an error as the stages are.
    terms = [combine(row, at) for at in range(len(start)) for row in (_SOLUTION_WEIGHTS, *_DENSE_WEIGHTS)]
    slopes = [
        (whole + (1 - 2 * SPLIT) * second + SPLIT * (2 - 3 * SPLIT) * third) / step
        for whole, second, third in zip(terms[::3], terms[1::3], terms[2::3], strict=True)
    ]
    defects = [value - (slopes[at] if at < count else 0) for at, value in enumerate(dynamics.at(inside, system))]
    misfits = dynamics.scaled(factors.solve(defects)[:count], inside.states, dynamics.states)
    error = square_sum(errors) + _DENSE_ERROR_SHARE**2 * square_sum(misfits)
    return refined, {"error": [error], "state": state, "dense": terms}
