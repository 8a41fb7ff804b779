"""Conditions that cannot become true a second time, since they only bound time."""

from collections.abc import Mapping, Set

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import FALSE, NONLINEAR, TRUE, degrees, key, keys_in, substitute


def holds_over_one_span(condition: SX, time: SX, constants: Set[int], definitions: Mapping[int, SX]) -> bool:
    """Whether it is made of bounds on time that must all hold. `time < 1 or time > 2` and `sin(time) > 0` are not."""
    seen, todo = set[tuple[int, bool]](), [(condition, False)]
    while todo:
        node, negated = todo.pop()
        if (key(node), negated) in seen or not (varying := set(keys_in(node)) - constants):
            continue
        seen.add((key(node), negated))
        if key(node) in definitions:
            todo.append((definitions[key(node)], negated))
        elif node.is_op(ca.OP_NOT):
            todo.append((node.dep(0), not negated))
        elif node.is_op(ca.OP_OR if negated else ca.OP_AND):
            todo += [(node.dep(0), negated), (node.dep(1), negated)]
        elif (
            node.op() not in (ca.OP_LT, ca.OP_LE, ca.OP_NE if negated else ca.OP_EQ)
            or varying != {key(time)}
            or NONLINEAR in degrees([node.dep(0), node.dep(1)], [time])
        ):
            return False
    return True


def is_sure_at_start(condition: SX, flat: Flat) -> bool:
    """Whether it holds during initialisation, whatever the parameters are."""
    unopened = {key(item.symbol): item for item in flat.discretes}
    while used := [unopened.pop(symbol) for symbol in keys_in(condition) if symbol in unopened]:
        condition = substitute([condition], [it.symbol for it in used], [it.definition for it in used])[0]
    return bool(substitute([condition], [flat.initial, flat.time], [TRUE, FALSE])[0].is_one())
