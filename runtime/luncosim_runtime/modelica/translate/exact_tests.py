"""Tests with `==` or `<>`. They raise no event, so on a moving value they hold only if a step ends on the very spot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import casadi as ca
import numpy as np
from casadi import SX

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.intervals import LEVELLING
from luncosim_runtime.modelica.program import EXACT_TEST, Named
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import column, key, keys_in, operations, tape

_SINGULAR = {ca.OP_DIV: 1, ca.OP_INV: 0, ca.OP_LOG: 0, ca.OP_POW: 0, ca.OP_CONSTPOW: 0}  # the operand that may not be 0
_NEWTON_STEPS, _VANISHED = 60, 1e-4


def exact_tests(flat: Flat, solution: Solution) -> tuple[tuple[Diagnostic, ...], dict[str, Named]]:
    """The mistakes, and for each input the test that is one if that input moves. Refuses a `when` that waits so."""
    moving = {key(flat.time), *(key(flat.unknowns[at].symbol) for at in flat.derivative_of)}
    moving.update(key(it.symbol) for it in flat.delays if not moving.isdisjoint(keys_in(it.source)))
    set_directly = {key(state) for state, *_ in flat.reinits}
    inputs = {key(symbol): name.name for name, symbol in flat.inputs}

    def passing(gap: SX, causes: Iterable[int]) -> set[int]:
        used = set(keys_in(gap))
        return (used - _levelled(gap)).intersection(causes) if used.isdisjoint(set_directly) else set()

    definitions = {key(it.symbol): it.definition for it in flat.discretes if it.kind == "variable"}
    for condition in (it for it in flat.discretes if it.kind == "condition"):
        if any(passing(it, moving) for it in solution.express(list(_awaited(condition.definition, definitions)))):
            what = "this `when` tests a continuous value with `==`, which misses the moment that it passes"
            raise invalid(what, "use `>=` or `<=`", condition.name.at)
    by_line = defaultdict[object, list[tuple[Named, SX]]](list)
    for (name, _), gap in zip(flat.exact_tests, solution.express([it for _, it in flat.exact_tests]), strict=True):
        is_start = key(gap.dep(0) if gap.is_op(ca.OP_NEG) else gap) == key(flat.time)  # which every run visits
        if passing(gap, (*moving, *inputs)) and not is_start:
            by_line[name.at.file, name.at.line].append((name, gap))
    divisors = solution.express(list(_divisors(flat))) if by_line else []
    mistakes, of_inputs = {}, dict[str, Named]()
    for tests in by_line.values():
        guarded = _vanishing([gap for _, gap in tests], divisors)
        for name, gap in (it for it in tests if guarded.isdisjoint(keys_in(it[1]))):
            if passing(gap, moving):
                what = f"`{name.name}` tests a continuous value for equality, which misses the moment that it passes"
                mistakes[name.at] = error(EXACT_TEST, f"{what}; use `>=`, `<=` or a band", name.at)
            else:
                of_inputs |= {inputs[it]: name for it in sorted(passing(gap, inputs), key=inputs.__getitem__)}
    return tuple(mistakes.values()), of_inputs


def _levelled(gap: SX) -> set[int]:
    """The symbols in those terms of a sum that a clamp or a choice may hold still. Any other keeps the sum moving."""
    found, seen, todo = set[int](), set[int](), [gap]
    while todo:
        if key(node := todo.pop()) in seen or LEVELLING.isdisjoint(operations(tape(node))):
            continue
        seen.add(key(node))
        parts = [node.dep(at) for at in range(node.n_dep())]
        is_scaled = node.op() in (ca.OP_MUL, ca.OP_DIV) and any(it.is_constant() for it in parts)
        if is_scaled or node.op() in (ca.OP_ADD, ca.OP_SUB, ca.OP_NEG, ca.OP_TWICE):
            todo += parts
        else:
            found.update(keys_in(node))
    return found


def _awaited(condition: SX, definitions: Mapping[int, SX]) -> Iterator[SX]:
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


def _divisors(flat: Flat) -> Iterator[SX]:
    todo = list(flat.expressions())
    seen = {key(it): it for it in todo}
    while todo:
        node = todo.pop()
        parts = [node.dep(at) for at in range(node.n_dep())]
        if node.op() in _SINGULAR:
            yield parts[_SINGULAR[node.op()]]
        todo += (seen.setdefault(key(it), it) for it in parts if key(it) not in seen)


def _vanishing(gaps: Sequence[SX], divisors: Sequence[SX]) -> set[int]:
    """The symbols in the divisors that are 0 where the gaps are, as tried at one such place. Those tests guard them."""
    tested = set(keys_in(*gaps))
    if not (divisors := [it for it in divisors if not tested.isdisjoint(keys_in(it))]):
        return set()
    symbols = column(ca.symvar(column([*gaps, *divisors])))
    at = ca.Function("at", [symbols], [column(gaps), ca.jacobian(column(gaps), symbols), column(divisors)])
    point = np.random.default_rng(0).uniform(0.5, 1.5, symbols.numel())
    before = np.abs(at(point)[2].full().ravel())
    for _ in range(_NEWTON_STEPS):
        gap, slopes, after = (it.full() for it in at(point))
        if not (np.isfinite(gap).all() and np.isfinite(slopes).all()):
            break
        point = point - np.linalg.lstsq(slopes, gap.ravel())[0]
    is_zero = np.abs(after.ravel()) < _VANISHED * before
    return set(keys_in(*(it for it, vanishes in zip(divisors, is_zero, strict=True) if vanishes)))
