"""Refuses a free body that starts deep inside another shape, on either engine."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Shape

DEEP = 0.5  # of a half thickness
_LEAST_DEPTH = 0.01  # less is undone within a few ticks


def free_bodies(mechanics: Mechanics) -> set[str]:
    """Those that forces move and no joint holds."""
    jointed = {body for joint in mechanics.joints for body in joint.bodies}
    return {body.path for body in mechanics.bodies if not body.kinematic} - jointed


def refuse_buried_bodies(mechanics: Mechanics, overlaps: Iterable[tuple[Collider, Collider, float]]) -> None:
    """Each overlap is two shapes that collide, and its depth. A body is as thick as its thickest shape."""
    deep = [(one, other, depth) for one, other, depth in overlaps if depth > _LEAST_DEPTH]
    free = free_bodies(mechanics).intersection(it.body for overlap in deep for it in overlap[:2])
    halves = defaultdict[str, float](float)
    for collider in mechanics.colliders:
        if collider.body in free:
            halves[collider.body] = max(halves[collider.body], _half_thickness(collider.shape))
    for one, other, depth in sorted(deep, key=lambda overlap: -overlap[2]):
        for inner, outer in ((one, other), (other, one)):
            if inner.body in free and not outer.zone and depth > DEEP * halves[inner.body]:
                message = (
                    f"{inner.path} starts {depth:.3g} m inside {outer.path}, and would be pushed out; "
                    "move it clear, or name that shape in its physics:filteredPairs"
                )
                raise InputError(error("bad-value", message, inner.origin.locate()))


def _half_thickness(shape: Shape) -> float:
    if shape.points:
        return float(np.ptp(np.array(shape.points) @ np.array(shape.pose.axes).T, axis=0).min()) / 2
    return shape.half_size[0] if shape.kind in ("sphere", "capsule") else min(shape.half_size)
