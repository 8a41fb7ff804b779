"""Which outputs only show a state, cut off at a number."""

import casadi as ca

from luncosim_runtime.modelica.program import Clamp
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import key

_FAR, _NEAR = 1e30, 1e-3


def clamps(flat: Flat) -> dict[str, Clamp]:
    """A limit on a command, or one that is a parameter, is a rating of the design, and hides nothing."""
    states = {key(it.symbol): it.name.name for it in flat.unknowns if it.differentiated}
    pairs = list(flat.aliases)
    for residual in (it.residual for it in flat.equations if it.residual.is_op(ca.OP_SUB)):
        pairs += [(residual.dep(0), residual.dep(1)), (residual.dep(1), residual.dep(0))]
    values = {key(symbol): value for symbol, value in pairs if symbol.is_symbolic()}
    relations = {key(it.symbol): it.definition for it in flat.discretes if it.kind == "switch"}
    found = {}
    for named, symbol in flat.outputs:
        value = values.get(key(symbol), symbol)
        read = ca.symvar(value)
        if value.is_symbolic() or sum(key(it) not in relations for it in read) != 1:
            continue
        value = ca.substitute([value], read, [relations.get(key(it), it) for it in read])[0]
        state, *others = ca.symvar(value) or [symbol]
        if not others and key(state) in states and (stops := _stops(ca.Function("shown", [state], [value]))):
            found[named.name] = Clamp(states[key(state)], *stops)
    return found


def _stops(shown: ca.Function) -> tuple[float | None, float | None] | None:
    """The least and most that it gives, if it gives its argument between them, however that is written."""
    low, high = float(shown(-_FAR)), float(shown(_FAR))
    stops = [it for it in (low, high) if abs(it) < _FAR]
    near = (it + side * (_NEAR * abs(it) or _NEAR) for it in stops for side in (-1, 1))
    if not (stops and low < high) or any(float(shown(it)) != min(max(it, low), high) for it in near):
        return None
    return low if low in stops else None, high if high in stops else None
