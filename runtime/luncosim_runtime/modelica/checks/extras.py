"""The inputs that only add to a term which the model has of its own, as `extra` does in `base + extra - loss`."""

from collections.abc import Iterator

import casadi as ca

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import key, keys_in

_MOST_NODES = 5000  # that are looked at, in the whole model


def extras(flat: Flat) -> tuple[str, ...]:
    """The other term has the same sign and is made of parameters, so a model's only load is never one."""
    inputs, given = {key(it): name.name for name, it in flat.inputs}, {key(it.symbol) for it in flat.parameters}
    pending = [it.residual for it in (*flat.equations, *flat.initial_equations)] + [it for _, it in flat.aliases]
    others = [*(it.definition for it in flat.discretes), *(it.source for it in flat.delays)]
    added, otherwise = set[int](), set(keys_in(*others, *(value for _, _, value, _ in flat.reinits)))
    for _ in range(_MOST_NODES if inputs else 0):
        if not pending:
            return tuple(name for at, name in inputs.items() if at in added and at not in otherwise)
        if inputs.keys().isdisjoint(keys_in(node := pending.pop())):
            continue
        terms = list(_terms(node))
        signs = {sign for sign, it in terms if not it.is_zero() and given.issuperset(keys_in(it))}
        for sign, term in terms:
            if term.is_symbolic():
                (added if sign in signs else otherwise).add(key(term))
            else:
                pending += map(term.dep, range(term.n_dep()))
    return ()


def _terms(node: ca.SX) -> Iterator[tuple[int, ca.SX]]:
    pending = [(1, node)]
    while pending:
        sign, it = pending.pop()
        if it.is_op(ca.OP_ADD) or it.is_op(ca.OP_SUB):
            pending += (sign, it.dep(0)), (sign if it.is_op(ca.OP_ADD) else -sign, it.dep(1))
        elif it.is_op(ca.OP_NEG):
            pending.append((-sign, it.dep(0)))
        else:
            yield -sign if it.is_constant() and float(it) < 0 else sign, it
