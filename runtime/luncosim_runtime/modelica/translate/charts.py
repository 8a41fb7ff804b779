"""States for constraints that no fixed choice of variables can follow, such as a pendulum's x^2 + y^2 = 1.

Every variable becomes a dummy. The states are their components along a basis of the directions that the constraints
leave free. That basis is discrete, and an event turns it when those directions have drifted.
"""

from collections.abc import Sequence

import casadi as ca
import numpy as np
from casadi import SX

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Discrete, Equation, Flat, Unknown
from luncosim_runtime.modelica.translate.linear import Rows
from luncosim_runtime.modelica.translate.symbolic import FALSE, both, choose, column, scalars

MAX_CHART_VARIABLES = 24
# The summed squared sines of the angles between the basis and the free directions.
_MAX_DRIFT = 0.1


def add_chart(flat: Flat, variables: Sequence[int], rows: Rows, at_start: Values, at: Location) -> None:
    """`rows` is the constraints' Jacobian in the variables, and `at_start` its value near the start values."""
    own = [flat.unknowns[variable] for variable in variables]
    values = column(item.symbol for item in own)
    rates = column(flat.unknowns[flat.derivative_of[variable]].symbol for variable in variables)
    first = np.linalg.svd(at_start)[2][len(rows) :]
    basis, held = ([SX.sym("basis", len(own)) for _ in first] for _ in range(2))
    normals = _orthonormal([column(row.get(place, FALSE) for place in range(len(own))) for row in rows], [])
    name = Named(f"the motion of {own[0].name.name}", at)

    stale = SX.sym("stale")
    drift = sum(ca.dot(vector, normal) ** 2 for vector in held for normal in normals)
    side = 2 * stale - 1
    flat.add_switch(name, stale, drift > _MAX_DRIFT, (side * drift, side * _MAX_DRIFT))
    turn = both(stale, ca.logic_not(flat.initial))
    # The equations use the basis from before a pass, which the state changes together with.
    for now, before, turned, start in zip(basis, held, _orthonormal(held, normals), first, strict=True):
        for symbol, pre, new, entry in zip(*map(scalars, (now, before, turned)), start.tolist(), strict=True):
            flat.discretes.append(Discrete(name, symbol, pre, choose(turn, new, pre), "variable", SX(entry), True))
        state, rate = SX.sym("state"), SX.sym("rate")
        nominal = ca.mmin(column(item.nominal for item in own))
        flat.derivative_of[len(flat.unknowns)] = len(flat.unknowns) + 1
        flat.unknowns += [
            Unknown(name, state, ca.dot(SX(start), column(item.start for item in own)), nominal),
            Unknown(name, rate),
        ]
        flat.equations += [Equation(state - ca.dot(before, values), at), Equation(rate - ca.dot(before, rates), at)]
        flat.reinits.append((state, turn, ca.dot(turned, values), at))


def _orthonormal(vectors: Sequence[SX], others: Sequence[SX]) -> list[SX]:
    """Gram and Schmidt's basis for the part of the vectors that is perpendicular to the orthonormal others."""
    done = list(others)
    for vector in vectors:
        for known in done:
            vector = vector - ca.dot(vector, known) * known
        done.append(vector / ca.norm_2(vector))
    return done[len(others) :]
