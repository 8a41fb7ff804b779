"""Conditions that cannot become true: a second time, if they only bound time, or at all, if they ask for equality."""

from collections.abc import Iterator, Mapping, Set

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    NONLINEAR,
    TRUE,
    degrees,
    key,
    keys_in,
    operations,
    substitute,
    tape,
)

# With one of these, a moving value can rest at a constant.
_LEVELLING = {ca.OP_FMIN, ca.OP_FMAX, ca.OP_SIGN, ca.OP_FLOOR, ca.OP_CEIL, ca.OP_IF_ELSE_ZERO, ca.OP_LT, ca.OP_LE}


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


def refuse_exact_hits(flat: Flat, solution: Solution) -> None:
    """`==` raises no event, so a `when` would wait for a step to end on the very value. A `reinit` can put it there."""
    moving = {key(flat.time), *(key(flat.unknowns[at].symbol) for at in flat.derivative_of)}
    set_directly = {key(state) for state, *_ in flat.reinits}
    definitions = {key(it.symbol): it.definition for it in flat.discretes if it.kind == "variable"}
    for condition in (it for it in flat.discretes if it.kind == "condition"):
        for gap in solution.express(list(_equality_gaps(condition.definition, definitions))):
            used = moving.intersection(keys_in(gap))
            if used and used.isdisjoint(set_directly) and _LEVELLING.isdisjoint(operations(tape(gap))):
                what = "this `when` tests a continuous value with `==`, which misses the moment that it passes"
                raise invalid(what, "use `>=` or `<=`", condition.name.at)


def _equality_gaps(condition: SX, definitions: Mapping[int, SX]) -> Iterator[SX]:
    """The difference between the sides of each `==` that it waits for."""
    seen, todo = set[int](), [condition]
    while todo:
        if key(node := todo.pop()) in seen:
            continue
        seen.add(key(node))
        if key(node) in definitions:
            todo.append(definitions[key(node)])
        elif node.op() in (ca.OP_AND, ca.OP_OR):
            todo += [node.dep(0), node.dep(1)]
        elif node.is_op(ca.OP_EQ):
            yield node.dep(0) - node.dep(1)
