"""Corners and jumps that raise no event: `min`, `max`, `abs`, `sign`, and relations in functions or `noEvent`."""

from collections.abc import Iterator, Sequence

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import FALSE, column, dependencies, key, scalars

_JUMPS = (ca.OP_SIGN, ca.OP_LT, ca.OP_LE)
_CORNERS = (*_JUMPS, ca.OP_FABS, ca.OP_FMIN, ca.OP_FMAX, ca.OP_FLOOR)


def _operations(expressions: Sequence[SX], kinds: Sequence[int]) -> Iterator[tuple[int, SX, SX]]:
    """Each operation of these kinds, with the two values whose crossing is its corner."""
    function = ca.Function("walk", [], [column(expressions)], {"allow_free": True})
    for node in scalars(function.instructions_sx()):
        if (operation := node.op()) in kinds:
            yield operation, node.dep(0), node.dep(1) if node.n_dep() > 1 else FALSE


def watch_corners_in_time(flat: Flat, solution: Solution) -> None:
    """Make steps stop at each corner that time alone decides. Error control sees no pulse that lies between samples."""
    rates = solution.express([flat.unknowns[at].symbol for at in flat.derivative_of.values()])
    # A bell curve has no corner, so steps stop at its peak instead.
    found = [
        (operation, ca.densify(ca.jacobian(left, flat.time)) if operation == ca.OP_EXP else left, right)
        for operation, left, right in _operations([*rates, *solution.residuals], (*_CORNERS, ca.OP_EXP))
    ]
    moving = [flat.time, *(item.symbol for item in flat.unknowns), *(item.symbol for item in flat.delays)]
    uses = dependencies([left - right for _, left, right in found], moving)
    name = Named("a function of time", flat.at)
    distinct = {
        (operation == ca.OP_FLOOR, key(left), key(right)): (left, right)
        for (operation, left, right), used in zip(found, uses, strict=True)
        if used == [0]
    }
    for (rounds, *_), (left, right) in distinct.items():
        held = SX.sym("corner")
        if rounds:
            flat.add_switch(name, held, ca.floor(left), (left, held), (held + 1, left))
        else:
            flat.add_switch(name, held, left > right, ((2 * held - 1) * left, (2 * held - 1) * right))


def jump_sides(system: Sequence[SX], unknowns: Sequence[SX]) -> list[SX]:
    """Which side the unknowns are on, of each jump that they decide."""
    gaps = [left - right for _, left, right in _operations(system, _JUMPS)]
    return [gap > 0 for gap, used in zip(gaps, dependencies(gaps, unknowns), strict=True) if used]
