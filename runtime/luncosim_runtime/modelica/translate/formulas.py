"""A model's outputs and discrete values as formulas, from which `modelica/ranges.py` works out what they can be."""

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.latches import symbols_behind
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import FALSE, TRUE, any_of, both, column, either, key

_MOST_DEPTH = 8


def formulas(flat: Flat, solution: Solution) -> ca.Function:
    """(time, inputs, discretes, their `pre`, parameters, all else) -> (outputs, definitions, each `pre` at first).

    Then, for each output that is a state: when its rate is cut to 0, when it is reset, its start value and its rate.
    """
    discretes, unknown = flat.discretes, SX.sym("unknown")
    definitions = solution.express([it.definition for it in discretes])
    stated = [*(it.residual for it in flat.initial_equations), *(it.symbol for it in flat.unknowns if it.fixed)]
    by_symbol = {key(it.symbol): value for it, value in zip(discretes, definitions, strict=True)}
    solved_for = symbols_behind(solution.express(stated), by_symbol) if discretes else set()
    is_given = (it.kind == "variable" and (it.fixed or key(it.pre) not in solved_for) for it in discretes)
    starts = [it.start if given else unknown for it, given in zip(discretes, is_given, strict=True)]
    outputs = solution.express([it for _, it in flat.outputs])
    results = [column(it) for it in (outputs, definitions, starts, *_of_states(flat, solution, outputs))]
    named: tuple[list[SX], ...]
    named = [flat.time], [it for _, it in flat.inputs], [it.symbol for it in discretes], [it.pre for it in discretes]
    named += ([it.symbol for it in flat.parameters],)
    known = {key(it) for each in named for it in each}
    others = [it for it in ca.symvar(column(results)) if key(it) not in known]
    return ca.Function("formulas", [column(it) for it in (*named, others)], results)


def _of_states(flat: Flat, solution: Solution, outputs: list[SX]) -> list[list[SX]]:
    keys = list(map(key, outputs))
    shown, pairs = set(keys), ((flat.unknowns[at], flat.unknowns[rate]) for at, rate in flat.derivative_of.items())
    states = {key(state.symbol): (state, rate.symbol) for state, rate in pairs if key(state.symbol) in shown}
    rates = solution.express([rate for _, rate in states.values()])
    halts, starts = [_is_cut(it, _MOST_DEPTH) for it in rates], [it.start for it, _ in states.values()]
    resets = solution.express([any_of(when for it, when, *_ in flat.reinits if key(it) == own) for own in states])
    found = (dict(zip(states, it, strict=True)) for it in (halts, resets, starts, rates))
    return [[each.get(it, FALSE) for it in keys] for each in found]


def _is_cut(rate: SX, depth: int) -> SX:
    """The condition on which an `if` makes all of it 0."""
    operation = rate.op() if depth else None
    if operation not in (ca.OP_IF_ELSE_ZERO, ca.OP_ADD, ca.OP_SUB, ca.OP_MUL, ca.OP_DIV, ca.OP_NEG, ca.OP_TWICE):
        return TRUE if rate.is_zero() else FALSE
    if operation == ca.OP_IF_ELSE_ZERO:
        return either(ca.logic_not(rate.dep(0)), _is_cut(rate.dep(1), depth - 1))
    first = _is_cut(rate.dep(0), depth - 1)
    if operation == ca.OP_MUL:
        return either(first, _is_cut(rate.dep(1), depth - 1))
    is_sum = operation in (ca.OP_ADD, ca.OP_SUB) and not first.is_zero()
    return both(first, _is_cut(rate.dep(1), depth - 1)) if is_sum else first
