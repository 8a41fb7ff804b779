"""Refuses a free body that starts deep inside another shape, on either engine, and warns of a buried assembly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from luncosim_core.diagnostics import Diagnostic, InputError, error, warning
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


def least_heights(mechanics: Mechanics, shapes: Iterable[Collider]) -> Iterator[tuple[Collider, float]]:
    """How far above the ground the middle of each must start. Shapes of bodies that are held are left out."""
    free, loose = free_bodies(mechanics), _loose_assemblies(mechanics)
    for it in shapes:
        if it.body in free or it.body in loose:
            yield it, (1 - DEEP) * _half_thickness(it.shape) * (it.body in free) - _LEAST_DEPTH


def buried_assemblies(mechanics: Mechanics) -> Iterator[Diagnostic]:
    """Only a warning, as many robots have their origin above their feet, and climb out of ground that is put there."""
    assemblies = _loose_assemblies(mechanics)
    links = [it for it in mechanics.colliders if it.body in assemblies and not it.zone]
    centres = np.array([np.mean(it.shape.points or [it.shape.pose.position], axis=0) for it in links])
    told = set()
    for ground in mechanics.colliders if links else ():
        shape = ground.shape
        if ground.body or ground.zone or shape.kind not in ("plane", "box"):
            continue
        local = (centres - shape.pose.position) @ np.array(shape.pose.axes).T
        depths = -local[:, 2] if shape.kind == "plane" else (shape.half_size - np.abs(local)).min(axis=1)
        for at in np.flatnonzero(depths > _LEAST_DEPTH):
            link = links[at]
            pairs = (*mechanics.filtered, *((second, first) for first, second in mechanics.filtered))
            if assemblies[link.body] in told or any(link.path in one and ground.path in other for one, other in pairs):
                continue
            told.add(assemblies[link.body])
            message = (
                f"the middle of {link.path} starts {depths[at]:.3g} m inside {ground.path}, so its assembly will "
                "be pushed out, or stick; move it clear, or name that shape in its physics:filteredPairs"
            )
            yield warning("buried", message, link.origin.locate())


def _loose_assemblies(mechanics: Mechanics) -> dict[str, str]:
    """Each jointed body, with the first of its assembly. Left out are those that are held, or that joints place."""
    joined = defaultdict(list)
    for first, second in (joint.bodies for joint in mechanics.joints):
        joined[first].append(second)
        joined[second].append(first)
    placed = (joint.bodies[1] for joint in mechanics.joints if joint.places_link)
    held = dict.fromkeys(["", *placed, *(body.path for body in mechanics.bodies if body.kinematic)])
    assemblies: dict[str, str] = {}
    for start in (*held, *joined):
        pending = [start]
        while pending:
            if (body := pending.pop()) not in assemblies:
                assemblies[body] = start
                pending += joined[body]
    return {body: start for body, start in assemblies.items() if start not in held}


def _half_thickness(shape: Shape) -> float:
    if shape.points:
        return float(np.ptp(np.array(shape.points) @ np.array(shape.pose.axes).T, axis=0).min()) / 2
    return shape.half_size[0] if shape.kind in ("sphere", "capsule") else min(shape.half_size)
