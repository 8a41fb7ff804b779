"""A component's input may have a default and also be supplied."""

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import Equation, Flat
from luncosim_runtime.modelica.translate.graphs import Matching
from luncosim_runtime.modelica.translate.solving import Incidence
from luncosim_runtime.modelica.translate.symbolic import key


def _sides(equation: Equation) -> list[SX]:
    residual = equation.residual
    if residual.op() in (ca.OP_SUB, ca.OP_ADD, ca.OP_NEG):
        return [residual.dep(at) for at in range(residual.n_dep())]
    return [residual]


def drop_supplied(flat: Flat, defaults: set[Equation]) -> None:
    """Remove each default whose input stands alone on one side of an equation, and is decided without the default."""
    rank: dict[int, int] = {}
    for equation in flat.equations:
        if equation not in defaults:
            for side, part in enumerate(_sides(equation)):
                rank[key(part)] = max(rank.get(key(part), 0), 2 - side)
    ranks = [rank.get(key(_sides(item)[0]), 0) if item in defaults else 0 for item in flat.equations]
    incidence = Incidence(flat.equations, flat.unknowns)
    base = {rate: state for state, rate in flat.derivative_of.items()}
    matching = Matching(lambda equation: [base.get(at, at) for at in incidence(equation)])
    # Of two inputs that an equation joins, the one on its left gives way.
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    dropped = {at for at in order if not matching.add(at) and ranks[at]}
    flat.equations = [item for at, item in enumerate(flat.equations) if at not in dropped]
