"""The scale of a state that has no `nominal`: the largest size that it has had, so that a tiny one is as accurate."""

from collections.abc import Sequence
from dataclasses import replace

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import STEP, TOLERANCE
from luncosim_runtime.modelica.translate.dynamics import Dynamics
from luncosim_runtime.modelica.translate.symbolic import (
    TRUE,
    column,
    instructions,
    key,
    over,
    plus,
    scalars,
    substitute,
    symbols,
    tape,
    times,
)

_LEAST_SCALE = 1e-20
# A state that is far smaller than the terms of its rate is what is left of a balance, or is about to leap. No step
# could hold it to a share of its own size, so its scale is at least what those terms add in this time.
_LEAST_TIME_S = 1e-6
_ROUNDING = 1e-14  # of the terms, and of the time at which they jump
_PASSED_ON = 1e-3  # the share of a step's terms that counts for the states that a state drives
_SUMS = (ca.OP_ADD, ca.OP_SUB, ca.OP_FMIN, ca.OP_FMAX)
_BOUNDED = (ca.OP_SIN, ca.OP_COS, ca.OP_SIGN, ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE, ca.OP_NOT, ca.OP_AND, ca.OP_OR)
# Near zero, these are as large as their argument.
_ODD = (ca.OP_TAN, ca.OP_TANH, ca.OP_ATAN, ca.OP_ASIN, ca.OP_SINH, ca.OP_ASINH, ca.OP_ERF)


def size_small_states(dynamics: Dynamics) -> None:
    """Each keeps its peak among the limits. Its scale never exceeds the one that it came with."""
    flat, states, here = dynamics.flat, dynamics.states, dynamics.here
    wanted = [
        at
        for at, it in enumerate(states)
        if it.name.name not in flat.scaled and (it.start.is_zero() or not it.start.is_constant())
    ]
    if not wanted:
        return
    step, stand_ins, values = dynamics.header[STEP], symbols("size", len(states)), ca.fabs(column(here.states))
    leaves = dict(zip(map(key, here.states), stand_ins, strict=True))
    leaves |= {key(it.symbol): ca.fabs(it.symbol) + it.nominal for it in dynamics.tears}
    formulas = _terms(dynamics.rates, leaves)
    driving = values + _PASSED_ON * step * column(substitute(formulas, stand_ins, scalars(values)))
    terms = column(substitute([formulas[at] for at in wanted], stand_ins, scalars(driving)))
    floors = terms * (_LEAST_TIME_S + _ROUNDING * (ca.fabs(here.time) + step) / dynamics.header[TOLERANCE])
    peaks = symbols("peak", len(wanted))
    flat.limits += zip(peaks, scalars(ca.fmax(column(peaks), values[wanted])), strict=True)
    # Where the terms are not a number, `fmin` gives the other.
    scales = ca.fmin(column(peaks) + floors + _LEAST_SCALE, column(states[at].nominal for at in wanted))
    for at, scale in zip(wanted, scalars(scales), strict=True):
        states[at] = replace(states[at], nominal=scale)


def _terms(expressions: Sequence[SX], leaves: dict[int, SX]) -> list[SX]:
    """How large each would be if nothing in it cancelled, and every branch were taken."""
    function, found = tape(column(expressions)), list(expressions)
    nodes = function.instructions_sx()
    registers: dict[int, SX] = {}
    for (operation, sources, output), node, size in zip(
        instructions(function), scalars(nodes), scalars(ca.fabs(nodes)), strict=True
    ):
        if operation == ca.OP_OUTPUT:
            found[output[1]] = registers[sources[0]]
        elif operation in (ca.OP_PARAMETER, ca.OP_CONST):
            registers[output[0]] = leaves.get(key(node), size)
        else:
            registers[output[0]] = _term(operation, node, size, [registers[at] for at in sources])
    return found


def _term(operation: int, node: SX, size: SX, operands: Sequence[SX]) -> SX:
    if operation in _SUMS:
        return plus(*operands)
    if operation in (ca.OP_MUL, ca.OP_SQ):
        return times(operands[0], operands[-1])
    if operation == ca.OP_DIV:
        return over(operands[0], SX.unary(ca.OP_FABS, node.dep(1)))
    if operation in (ca.OP_NEG, ca.OP_FABS, ca.OP_TWICE, ca.OP_IF_ELSE_ZERO):
        return operands[-1]
    if operation in _ODD:
        return plus(size, SX.binary(ca.OP_FMIN, operands[0], TRUE))
    if operation in (ca.OP_LOG, ca.OP_FLOOR, ca.OP_CEIL):
        return plus(size, TRUE)
    return TRUE if operation in _BOUNDED else size
