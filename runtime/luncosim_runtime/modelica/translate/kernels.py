"""A flat model as the CasADi functions that run it. Each takes the work vector that `Layout` describes.

parameters      the values given (NaN for none) -> all values, with their bounds
defaults        all values -> the default of each, and their other uses
guess, initial  where the initial problem's iterations start; one evaluation of it
event           one pass of an event, which also gives the outputs
attempt         one refined step
stride, between that step as the tracer takes it; the outputs at a time within it
jacobian, fused the Jacobian to freeze; the step that a group fuses
watched         that step, with the samples that tell whether its outputs are straight
thresholds      what changes sign where the inputs decide a relation or a corner, and the rates
motion          the rates, the outputs and the residuals, to linearise
formulas        the outputs and the discrete values, for their ranges; it has arguments of its own
"""

import gc
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import partial
from itertools import accumulate

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import (
    CLOCK_TIME,
    DELAY_NODES,
    DELAY_SIZE,
    HEADER_SIZE,
    Action,
    Layout,
    Lookup,
    Motion,
    Program,
)
from luncosim_runtime.modelica.translate.bands import overlap_looped_modes
from luncosim_runtime.modelica.translate.dynamics import Dynamics, square_sum
from luncosim_runtime.modelica.translate.equalities import remove_equalities
from luncosim_runtime.modelica.translate.exact_tests import exact_tests
from luncosim_runtime.modelica.translate.flat import Flat, Unknown
from luncosim_runtime.modelica.translate.formulas import formulas
from luncosim_runtime.modelica.translate.fused import analyse, fused_step
from luncosim_runtime.modelica.translate.index import reduce_index
from luncosim_runtime.modelica.translate.initial import InitialProblem, initial_guesses, initial_problem
from luncosim_runtime.modelica.translate.latches import latches_behind, missed_starts
from luncosim_runtime.modelica.translate.linear import factorise, jacobian_rows, newton_step
from luncosim_runtime.modelica.translate.refusals import unsupported
from luncosim_runtime.modelica.translate.rosenbrock import Results, attempt, between
from luncosim_runtime.modelica.translate.sizes import size_small_states
from luncosim_runtime.modelica.translate.solving import Pass, order_discretes, solve
from luncosim_runtime.modelica.translate.starts import check_lost_starts, check_scaled_starts, note_lost_copies
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    TRUE,
    Substitution,
    choose,
    column,
    dependencies,
    finite_or_zero,
    key,
    keys_in,
    resolve,
    scalars,
    substitute_each,
    symbols,
    total,
)

# With this many results, of so few operations each, seeking their common parts takes long and finds little.
_WIDE, _SHALLOW = 2000, 20


def build_program(flat: Flat) -> Program:
    # It makes millions of objects and hardly any cycles, so the collector would only slow it.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _build(flat)
    finally:
        if was_collecting:
            gc.enable()


def _build(flat: Flat) -> Program:
    remove_equalities(flat)
    reduce_index(flat)
    unknowns = [item for at, item in enumerate(flat.unknowns) if at not in flat.derivative_of]
    solution = solve(flat.equations, unknowns, flat.aliases)
    mistakes, exact_inputs = exact_tests(flat, solution)
    problem = initial_problem(flat)
    check_lost_starts(flat, solution)
    check_scaled_starts(flat, solution)
    note_lost_copies(flat, solution)
    overlap_looped_modes(flat, solution)
    dynamics = Dynamics(flat, solution)
    size_small_states(dynamics)
    evaluation = order_discretes(flat.discretes, solution)
    event = _event(dynamics, evaluation)
    # Tears and guesses are arguments of their own where Python iterates on them.
    iterated = dynamics.work(symbols("unused", len(dynamics.tears)), [item.pre for item in flat.discretes])
    guesses = column(dynamics.memory[at] for at in evaluation.guessed)
    held = dynamics.held
    refined, stride = attempt(dynamics)
    within, interpolated = between(dynamics)
    functions = {
        "parameters": _parameters(flat),
        "defaults": _defaults(flat),
        **_initial(dynamics, problem),
        "event": _function([iterated, column(dynamics.here.tears), guesses], event),
        "formulas": str(formulas(flat, solution).serialize()),
        "motion": _function([held], {"motion": [*dynamics.rates, *dynamics.outputs, *dynamics.residuals]}),
        "attempt": str(refined.serialize()),
        "stride": str(stride.serialize()),
        "between": _function([held, *within], interpolated),
    }
    if thresholds := dynamics.input_thresholds():
        functions["thresholds"] = _function([held], {"phases": thresholds, "rates": dynamics.rates})
    if structure := analyse(dynamics):
        functions["jacobian"] = _function([held], {"jacobian": _state_jacobian(dynamics)})
        arguments, results, samples = fused_step(dynamics, structure, evaluation, event)
        functions["fused"] = _function(arguments, results)
        functions["watched"] = _function(arguments, results | {"samples": samples})
    parts: list[Sized] = [flat.inputs, dynamics.slopes, flat.parameters, dynamics.states, dynamics.tears]
    parts += flat.discretes, flat.limits
    offsets = list(accumulate([*map(len, parts), DELAY_SIZE * len(flat.delays)], initial=HEADER_SIZE))
    return Program(
        name=flat.name,
        at=flat.at,
        declared=tuple(flat.declared),
        layout=Layout(*offsets[1:]),
        inputs=tuple(name for name, _ in flat.inputs),
        outputs=tuple(name for name, _ in flat.outputs),
        parameters=tuple(item.name for item in flat.parameters),
        states=tuple(item.name for item in dynamics.states),
        tears=tuple(item.name for item in dynamics.tears),
        memory=tuple(item.name for item in flat.discretes),
        initial_tears=tuple(item.name for item in problem.evaluation.solution.tears),
        guessed=tuple(evaluation.guessed),
        watched=tuple(dynamics.watched),
        margin_owners=tuple(dynamics.margin_owners),
        actions=tuple(
            Action(
                item.kind,
                tuple(part if isinstance(part, str) else None for part in item.message),
                item.at,
                item.momentary,
                item.bounded,
            )
            for item in flat.checks
        ),
        delays=tuple(item.name for item in flat.delays),
        varying_delays=tuple(at for at, item in enumerate(flat.delays) if item.lag is not None),
        held_delays=tuple(_held_delays(dynamics)),
        motions=tuple(_motions(dynamics)),
        output_corners=_output_corners(dynamics),
        repeating_corners=frozenset(at for at, corner in enumerate(dynamics.output_corners) if corner.repeats),
        fusion=structure.fusion if structure else None,
        functions=functions,
        backed_up=tuple(at for at, item in enumerate(flat.discretes) if key(item.symbol) in flat.backed_up),
        lookups=tuple(_lookups(flat)),
        knots=frozenset(flat.knots),
        missed_starts=missed_starts(flat),
        unit_errors=mistakes,
        exact_inputs=exact_inputs,
        latches=latches_behind(flat, dynamics.outputs),
    )


def _output_corners(dynamics: Dynamics) -> tuple[tuple[int, ...], ...]:
    found: list[list[int]] = [[] for _ in dynamics.outputs]
    for at, corner in enumerate(dynamics.output_corners):
        users = corner.users
        while users:
            found[output := users.bit_length() - 1].append(at)
            users ^= 1 << output
    return tuple(map(tuple, found))


def _held_delays(dynamics: Dynamics) -> Iterator[int]:
    delays, moving = dynamics.flat.delays, set(map(key, dynamics.variables))
    for at, source in enumerate(dynamics.express([it.source for it in delays])):
        if delays[at].lag is None and moving.isdisjoint(keys_in(source)):
            yield at


def _lookups(flat: Flat) -> Iterator[Lookup]:
    limits = {key(limit): at for at, (limit, _) in enumerate(flat.limits)}
    memory = {key(item.symbol): at for at, item in enumerate(flat.discretes)}
    for item in flat.readings:
        start = limits[key(item.piece[0])]
        yield Lookup(item.cells, start, start + len(item.piece), memory[key(item.switch)], item.may_chatter)


def _motions(dynamics: Dynamics) -> Iterator[Motion]:
    flat, here = dynamics.flat, dynamics.here
    inputs, reset = [symbol for _, symbol in flat.inputs], {key(state): state for state, *_ in flat.reinits}
    causes = (
        [here.time, *here.states, *here.tears],
        inputs,
        [*here.tears, *dynamics.memory, *reset.values(), *flat.pieces],
    )
    for moves, follows, jumps in zip(*(dependencies(dynamics.outputs, cause) for cause in causes), strict=True):
        if moves:
            yield "mixed" if follows or jumps else "continuous"
        else:
            yield "held" if follows else "stepwise"


def _function(arguments: list[SX], results: Results) -> str:
    names = [f"argument{at}" for at in range(len(arguments))]
    make = partial(ca.Function, "kernel", arguments, list(map(column, results.values())), names, list(results))
    function = make()
    if function.nnz_out() < _WIDE or function.n_instructions() > _SHALLOW * function.nnz_out():
        function = make({"cse": True})
    return str(function.serialize())


def _parameters(flat: Flat) -> str:
    given, own = symbols("given", len(flat.parameters)), [item.symbol for item in flat.parameters]
    formulas = scalars(ca.if_else(column(given) <= ca.inf, column(given), column(it.value for it in flat.parameters)))
    values = Substitution(own, resolve(own, formulas))
    for item, used in zip(flat.parameters, dependencies(formulas, flat.pieces), strict=True):
        if used and not item.free:
            raise unsupported(f"the parameter {item.name.name} reads a table", "make it a variable", item.name.at)
    results = {
        "values": own,
        "lowest": [SX(-ca.inf) if item.free else item.bounds[0] for item in flat.parameters],
        "highest": [SX(ca.inf) if item.free else item.bounds[1] for item in flat.parameters],
        "integral": [TRUE if item.integral else FALSE for item in flat.parameters],
        "missing": [FALSE if item.bound or item.free or item.has_start else TRUE for item in flat.parameters],
        "delays": [delay.duration for delay in flat.delays],
    }
    return _function([column(given)], {name: substitute_each(items, values) for name, items in results.items()})


def _defaults(flat: Flat) -> str:
    """Each parameter's default in terms of the others, and their uses outside the equations."""
    others = [part for it in flat.parameters for part in (*it.bounds, *[it.symbol, it.value] * it.free)]
    scales = set(keys_in(*(it.nominal for it in flat.unknowns)))
    others += (it.symbol for it in flat.parameters if key(it.symbol) in scales)
    results = {
        "defaults": [it.value for it in flat.parameters],
        "others": [*others, *(it.duration for it in flat.delays)],
    }
    return _function([column(it.symbol for it in flat.parameters)], results)


def _iteration(dynamics: Dynamics, evaluation: Pass, express: Callable[[Sequence[SX]], list[SX]]) -> Results:
    """What the initial problem and an event have in common."""
    tears: list[Unknown] = evaluation.solution.tears
    residuals = express(evaluation.solution.residuals)
    corrections = newton_step(residuals, [tear.symbol for tear in tears])
    scaled = express(dynamics.scaled(corrections, [tear.symbol for tear in tears], tears))
    checks, readings = dynamics.flat.checks, dynamics.flat.readings
    return {
        "verdict": [square_sum(scaled), square_sum(residuals)],
        "residuals": residuals,
        "corrections": corrections,
        "guesses": express(evaluation.next_guesses),
        "active": express([check.active for check in checks]),
        "numbers": express([part for check in checks for part in check.message if not isinstance(part, str)]),
        "arguments": express([argument for item in readings for argument in item.arguments]),
        "strays": express([item.switch for item in readings]),
    }


def _event(dynamics: Dynamics, evaluation: Pass) -> Results:
    flat, after_start = dynamics.flat, dynamics.after_start(dynamics.header[CLOCK_TIME])

    def express(expressions: Sequence[SX]) -> list[SX]:
        return substitute_each(expressions, *evaluation.substitutions, after_start)

    states = {key(state): state for state in dynamics.here.states}
    for state, active, value, at in flat.reinits:
        if key(state) not in states:
            raise unsupported(
                "this `reinit` sets a variable that a constraint already decides", "reinit the other one", at
            )
        states[key(state)] = choose(active, value, states[key(state)])
    limits = [variable for _, variable in flat.limits]
    sources = express([delay.source for delay in flat.delays])
    return _iteration(dynamics, evaluation, express) | {
        "state": express([*states.values(), *dynamics.here.tears, *evaluation.memory, *limits]),
        "outputs": express([symbol for _, symbol in flat.outputs]),
        "lags": express(flat.lags),
        "sources": sources,
        "source_slopes": dynamics.drifts(sources),
        "next_samples": express(flat.next_samples),
    }


def _initial(dynamics: Dynamics, problem: InitialProblem) -> dict[str, str]:
    flat, evaluation = dynamics.flat, problem.evaluation
    known = [*dynamics.header, *dynamics.inputs, *dynamics.slopes]
    parameters = [item.symbol for item in flat.parameters]
    tears, guesses = initial_guesses(flat, problem)
    flat.other_uses += [*tears, *guesses]
    changing = [*dynamics.here.states, *dynamics.here.tears, *dynamics.memory, *(limit for limit, _ in flat.limits)]
    constant = [FALSE] * (len(DELAY_NODES) - 1)
    delays = [slot for delay in flat.delays for slot in (FALSE, TRUE, delay.symbol, *constant)]
    results = _iteration(dynamics, evaluation, problem.express)
    results["state"] = problem.express([*parameters, *changing, *delays])
    fixed = [SX.sym("unused") if item.free else item.symbol for item in flat.parameters]
    arguments = [
        column([*known, *fixed]),
        column(tear.symbol for tear in evaluation.solution.tears),
        column(problem.defined[at].symbol for at in evaluation.guessed),
        column(limit for limit, _ in flat.limits),
    ]
    return {
        "guess": _function([column([*known, *parameters])], {"tears": tears, "guesses": guesses}),
        "initial": _function(arguments, results),
    }


def _state_jacobian(dynamics: Dynamics) -> list[SX]:
    """d(rates)/d(states) with the loops kept solved, row by row."""
    states, tears = dynamics.here.states, dynamics.here.tears
    factors = factorise(jacobian_rows(dynamics.residuals, tears))
    coupling = jacobian_rows(dynamics.residuals, states)
    following = [factors.solve([-row.get(at, FALSE) for row in coupling]) for at in range(len(states))]
    return [
        finite_or_zero(direct.get(at, FALSE) + total(entry * following[at][tear] for tear, entry in through.items()))
        for direct, through in zip(
            jacobian_rows(dynamics.rates, states), jacobian_rows(dynamics.rates, tears), strict=True
        )
        for at in range(len(states))
    ]
