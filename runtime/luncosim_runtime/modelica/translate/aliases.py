"""Variables that are equal, or opposite, share one start value: the one written nearest to the top of the model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from luncosim_runtime.modelica.translate.equalities import equalities
from luncosim_runtime.modelica.translate.flat import Flat


def share_starts(flat: Flat, depth_of: Callable[[str], int]) -> None:
    partners: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for _, first, second, is_opposite in equalities(flat):
        partners[first].append((second, -1 if is_opposite else 1))
        partners[second].append((first, -1 if is_opposite else 1))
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
