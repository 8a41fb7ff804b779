"""Where an expression can do something narrow that raises no event. Samples on both sides of it would not show it.

Those places are the corners and jumps of `min`, `max`, `abs`, `sign` and of relations in functions or `noEvent`, the
edges of `tanh` and `exp`, and the turning points of squares and sines, which a later operation can sharpen to a spike.
"""

from collections.abc import Sequence
from math import pi

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.program import CORNER_MONOTONIC, CORNER_REACH, SPLIT
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    column,
    dependencies,
    instructions,
    key,
    operations,
    scalars,
    tape,
)

_JUMPS = (ca.OP_SIGN, ca.OP_LT, ca.OP_LE)
_GAPS = (ca.OP_LT, ca.OP_LE, ca.OP_FMIN, ca.OP_FMAX)
_AT_ZERO = (ca.OP_SIGN, ca.OP_FABS, ca.OP_TANH, ca.OP_ATAN, ca.OP_ERF, ca.OP_ATAN2)
_ROUNDINGS = (ca.OP_FLOOR, ca.OP_CEIL)
_POWERS = (ca.OP_POW, ca.OP_CONSTPOW)
_SHARPENING = frozenset((*_GAPS, *_AT_ZERO, *_ROUNDINGS, *_POWERS, ca.OP_EXP, ca.OP_LOG, ca.OP_INV, ca.OP_COSH))
_PLACES = frozenset((*_GAPS, *_AT_ZERO, *_ROUNDINGS, *_POWERS, ca.OP_EXP, ca.OP_SQ, ca.OP_COSH, ca.OP_SIN, ca.OP_COS))
SHARP = 2  # squarings, after which a turning point counts as a spike
_RISK = CORNER_REACH * (CORNER_REACH + CORNER_MONOTONIC)
_FOOT = -3.0  # where `exp` stops being small


class Corner(Struct, frozen=True, eq=False):
    """It lies where `phase` is zero or, if it repeats, any whole number. The methods also take vectors of phases."""

    phase: SX
    repeats: bool
    users: int  # a bit for each expression that it is part of

    def side(self, phase: SX) -> SX:
        """The corner just below this phase, or -1 if there is none."""
        return ca.floor(phase) if self.repeats else -(phase <= 0)

    def distance(self, phase: SX) -> SX:
        return ca.fabs(phase - ca.floor(phase + 0.5) if self.repeats else phase)

    def crossed(self, first: SX, last: SX, noise: SX) -> SX:
        return ca.logic_and(ca.ne(self.side(first), self.side(last)), ca.fabs(last - first) > noise)

    def hidden(self, first: SX, inside: SX, last: SX, noise: SX) -> SX:
        """Whether it could have been crossed and crossed back, judged by how the phase bends."""
        bend = ca.fabs(inside - first - SPLIT * (last - first))
        near = ca.fmin(self.distance(first), self.distance(last))
        return ca.fmax(near + noise, ca.fabs(last - first) * (CORNER_REACH / CORNER_MONOTONIC)) < CORNER_REACH * bend

    def risk(self, first: SX, inside: SX, last: SX) -> SX:
        """Above zero wherever it is crossed or hidden, and seldom otherwise. It takes half the operations of those."""
        bend = inside - (1 - SPLIT) * first - SPLIT * last
        if self.repeats:
            nearest = ca.floor(first + 0.5)
            first, last = first - nearest, last - nearest
            return ca.fmax(_RISK * bend**2 - first * last, last**2 - 1)
        return _RISK * bend**2 - first * last


def nodes_of(expressions: SX) -> list[SX]:
    """Each operation after its operands."""
    return scalars(tape(expressions).instructions_sx())


def find_corners(expressions: Sequence[SX], sharpness: Sequence[int], moving: Sequence[SX]) -> list[Corner]:
    """Those that the moving variables decide. An expression's sharpness is what its user will add."""
    merged = tape(ca.cse(column(expressions)))
    if not any(_may_have_place(merged, *step) for step in enumerate(operations(merged))):
        return []
    steps, nodes = list(instructions(merged)), scalars(merged.instructions_sx())
    # By register, of the value that it holds: a step backwards hands these on to the operands.
    marks: dict[int, tuple[int, int]] = {}
    found: list[Corner] = []
    for at in reversed(range(len(steps))):
        operation, operands, output = steps[at]
        users, level = (1 << output[1], sharpness[output[1]]) if operation == ca.OP_OUTPUT else marks.pop(output[0])
        if operation == ca.OP_MUL and operands[0] == operands[1]:
            operation = ca.OP_SQ
        for position, operand in enumerate(operands):
            sharpens = operation in _SHARPENING or (operation == ca.OP_DIV and position == 1)
            others, known = marks.get(operand, (0, 0))
            marks[operand] = others | users, max(known, SHARP if sharpens else level + (operation == ca.OP_SQ))
        if operation in _PLACES and (place := _place(operation, nodes[at], level >= SHARP)):
            found.append(Corner(*place, users))
    phases = scalars(ca.cse(column(corner.phase for corner in found)))
    distinct: dict[tuple[int, bool], Corner] = {}
    for corner, phase, used in zip(found, phases, dependencies(phases, moving), strict=True):
        if used:
            same = distinct.get((key(phase), corner.repeats), corner)
            distinct[key(phase), corner.repeats] = Corner(phase, corner.repeats, corner.users | same.users)
    return list(distinct.values())


def _may_have_place(function: ca.Function, at: int, operation: int) -> bool:
    return operation in _PLACES or (operation == ca.OP_MUL and len(set(function.instruction_input(at))) == 1)


def _place(operation: int, node: SX, sharpened: bool) -> tuple[SX, bool] | None:
    argument = node.dep(0)
    if operation in _GAPS:
        return argument - node.dep(1), False
    if operation in _AT_ZERO or (sharpened and operation in (ca.OP_SQ, ca.OP_COSH, *_POWERS)):
        return argument, False
    if operation in _ROUNDINGS:
        return argument, True
    if operation == ca.OP_EXP:
        return argument - _FOOT, False
    if sharpened and operation in (ca.OP_SIN, ca.OP_COS):
        return argument * (2 / pi), True
    return None


def jump_sides(system: Sequence[SX], unknowns: Sequence[SX]) -> list[SX]:
    """Which side the unknowns are on, of each jump that they decide."""
    whole = tape(column(system))
    places = [at for at, operation in enumerate(operations(whole)) if operation in _JUMPS]
    jumps = scalars(whole.instructions_sx()[places]) if places else []
    gaps = [node.dep(0) - (node.dep(1) if node.n_dep() > 1 else FALSE) for node in jumps]
    return [gap > 0 for gap, used in zip(gaps, dependencies(gaps, unknowns), strict=True) if used]
