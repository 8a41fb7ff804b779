"""Which outputs only show a state, cut off at a number."""

import math

import casadi as ca

from luncosim_runtime.modelica.program import Clamp
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import key


def clamps(flat: Flat) -> dict[str, Clamp]:
    """A limit on a command, or one that is a parameter, is a rating of the design, and hides nothing."""
    states = {key(it.symbol): it.name.name for it in flat.unknowns if it.differentiated}
    pairs = list(flat.aliases)
    for residual in (it.residual for it in flat.equations if it.residual.is_op(ca.OP_SUB)):
        pairs += [(residual.dep(0), residual.dep(1)), (residual.dep(1), residual.dep(0))]
    values = {key(symbol): value for symbol, value in pairs if symbol.is_symbolic()}
    found = {}
    for named, symbol in flat.outputs:
        value, low, high = values.get(key(symbol), symbol), -math.inf, math.inf
        while (is_floor := value.is_op(ca.OP_FMAX)) or value.is_op(ca.OP_FMIN):
            number, rest = sorted((value.dep(0), value.dep(1)), key=lambda it: not it.is_constant())
            if not number.is_constant():
                break
            value = rest
            low, high = (max(low, float(number)), high) if is_floor else (low, min(high, float(number)))
        if (low, high) != (-math.inf, math.inf) and value.is_symbolic() and key(value) in states:
            found[named.name] = Clamp(states[key(value)], *(it if math.isfinite(it) else None for it in (low, high)))
    return found
