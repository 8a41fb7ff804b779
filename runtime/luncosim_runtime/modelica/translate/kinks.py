"""How far an event indicator can move, where it is built from smoother parts with `abs`, `min`, `max` and sums.

The corners of those operations cannot hide an event while the indicator is further than that from zero.
"""

from collections.abc import Callable, Sequence

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.corners import Corner, nodes_of
from luncosim_runtime.modelica.translate.symbolic import FALSE, column, key, total

_KINKS = (ca.OP_FABS, ca.OP_FMIN, ca.OP_FMAX)
_SUMS = (ca.OP_ADD, ca.OP_SUB, ca.OP_NEG)
_SCALINGS = {ca.OP_MUL: (0, 1), ca.OP_DIV: (0,), ca.OP_IF_ELSE_ZERO: (1,), ca.OP_TWICE: (0,)}  # linear in these


def _operands(node: SX) -> list[SX]:
    return [node.dep(at) for at in range(node.n_dep())]


class Kinks:
    """`parts` are what the indicators are built from. An indicator with no such corner is its own part."""

    def __init__(self, indicators: Sequence[SX], variables: Sequence[SX]) -> None:
        self._indicators = indicators
        self._moving = set(map(key, variables))
        kinked: dict[int, SX] = {}
        for node in nodes_of(column(indicators)):
            keys, operation = list(map(key, _operands(node))), node.op()
            if moving := [at for at, operand in enumerate(keys) if operand in self._moving]:
                self._moving.add(key(node))
                linear = operation in _SUMS or (len(moving) == 1 and moving[0] in _SCALINGS.get(operation, ()))
                if operation in _KINKS or (linear and any(operand in kinked for operand in keys)):
                    kinked[key(node)] = node
        used = {key(indicator): indicator for indicator in indicators}
        for own, node in reversed(kinked.items()):
            if own in used:
                used |= {key(operand): operand for operand in _operands(node)}
        self._nodes = {own: node for own, node in kinked.items() if own in used}
        self.parts = [node for own, node in used.items() if own in self._moving and own not in kinked]

    def bounds(self, swings: Callable[[Sequence[SX]], list[SX]]) -> list[tuple[SX, SX, list[Corner]]]:
        """Each indicator that has such corners, how far it can move, and the corners. `swings` says that of parts."""
        swing = dict(zip(map(key, self.parts), swings(self.parts), strict=True))
        corners: dict[int, dict[int, Corner]] = {}
        for own, node in self._nodes.items():
            operands, operation = _operands(node), node.op()
            below = [swing.get(key(operand), FALSE) for operand in operands]
            corners[own] = {at: found for item in operands for at, found in corners.get(key(item), {}).items()}
            if operation in _KINKS:
                corners[own][own] = Corner(operands[0] - total(operands[1:]), False, 0)
            if operation in _SCALINGS:
                given = [swing.get(key(operand), operand) for operand in operands]
                swing[own] = ca.fabs((SX.unary if len(given) == 1 else SX.binary)(operation, *given))
            else:
                swing[own] = total(below)
        kinked = (item for item in self._indicators if key(item) in corners)
        return [(item, swing[key(item)], list(corners[key(item)].values())) for item in kinked]
