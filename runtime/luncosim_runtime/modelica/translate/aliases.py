"""Variables that are equal, or opposite, share one start value: the one written nearest to the top of the model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import casadi as ca

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import key


def share_starts(flat: Flat, depth_of: Callable[[str], int]) -> None:
    position = {key(unknown.symbol): at for at, unknown in enumerate(flat.unknowns)}
    partners: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for residual in (equation.residual for equation in flat.equations):
        if residual.op() in (ca.OP_SUB, ca.OP_ADD):
            sign, ends = 1 if residual.op() == ca.OP_SUB else -1, []
            for side in (residual.dep(0), residual.dep(1)):
                is_negated = side.op() == ca.OP_NEG
                sign *= -1 if is_negated else 1
                ends.append(position.get(key(side.dep(0) if is_negated else side), -1))
            if -1 not in ends:
                partners[ends[0]].append((ends[1], sign))
                partners[ends[1]].append((ends[0], sign))
    depths = {at: depth_of(flat.unknowns[at].name.name) for at in partners if flat.unknowns[at].has_start}
    signs: dict[int, int] = {}
    for first in sorted(depths, key=depths.__getitem__):
        waiting = [(first, 1)]
        while waiting:
            at, sign = waiting.pop()
            if at not in signs:
                signs[at], unknown = sign, flat.unknowns[at]
                waiting += [(other, sign * flip) for other, flip in partners[at]]
                if not unknown.fixed and (at not in depths or depths[at] > depths[first]):
                    flat.unknowns[at] = replace(unknown, start=sign * flat.unknowns[first].start, has_start=True)
