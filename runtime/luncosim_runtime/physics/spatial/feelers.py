"""The parts by which shapes meet terrain. Each is paired with a plane of its own, which `Footing` lays on the ground.

MuJoCo's height fields collide as prisms, whose sides catch a shape that slides, and give a box one contact on a wide
cell. Its contacts with a plane are exact. So a round shape is one feeler, and one with flat faces is many points.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import mujoco
import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.spatial.shapes import FIRM, UNSEEN, hull_form
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Shape, Softness

_GEOM = mujoco.mjtGeom
_POINT = 1e-6  # its radius
_INSET = 0.001  # so that a point within a face touches only where the ground bulges
_MOST_CORNERS = 100  # a hull with more counts as round
_MOST_CUTS = 12  # of a side
_GHOST = {"contype": 0, "conaffinity": 0, "density": 0, "group": UNSEEN, "rgba": (0, 0, 0, 0)}  # no ray sees it


class Feeler(Struct, frozen=True):
    collider: Collider
    ground: Collider
    geom: Any
    plane: Any
    pair: Any


def add_feelers(
    spec: Any, mechanics: Mechanics, terrain: Terrain, frames: Sequence[Any], origins: Values
) -> Iterator[Feeler]:
    row = {body.path: index for index, body in enumerate(mechanics.bodies)}
    ground, count = spec.worldbody.add_body(), 0
    for collider in terrain.carried:
        body, law = row[collider.body], _law(collider, terrain.collider)
        shell = frames[body].add_body()
        for form in _forms(spec, collider.shape, f"feeler of {collider.path}", terrain.surface.spacing / 2):
            form["pos"], count = form["pos"] - origins[body], count + 1
            geom = shell.add_geom(name=f"feeler {count}", **form, **_GHOST)
            plane = ground.add_geom(name=f"ground {count}", type=_GEOM.mjGEOM_PLANE, size=(0, 0, 1), **_GHOST)
            yield Feeler(
                collider, terrain.collider, geom, plane, spec.add_pair(geomname1=plane.name, geomname2=geom.name, **law)
            )


def _law(collider: Collider, ground: Collider) -> dict[str, Any]:
    """A pair's own. A soft shape's is mixed with MuJoCo's defaults, as against any rigid shape."""
    if not (surface := collider.surface):
        return {"solimp": FIRM}
    own, usual, sliding = surface.softness, Softness(), collider.material.dynamic_friction
    reference, impedance, dimensions = np.array(own.reference), np.array(own.impedance), surface.dimensions
    twisting, rolling = surface.spin_frictions
    if surface.priority < 0:
        reference, impedance, dimensions = np.array(usual.reference), np.array(usual.impedance), 3
        sliding = ground.material.dynamic_friction
    elif not surface.priority:
        reference = (reference + usual.reference) / 2 if reference[0] > 0 else reference
        impedance, dimensions = (impedance + usual.impedance) / 2, max(dimensions, 3)
        sliding = max(sliding, ground.material.dynamic_friction)
    friction = np.maximum((sliding, sliding, twisting, rolling, rolling), mujoco.mjMINMU)
    return {
        "solref": reference,
        "solimp": impedance,
        "condim": dimensions,
        "friction": friction,
        "margin": surface.margin,
    }


def _forms(spec: Any, shape: Shape, name: str, apart: float) -> Iterator[dict[str, Any]]:
    """`apart` is how far from one another they should be."""
    (x, y, z), axes, middle = shape.half_size, np.array(shape.pose.axes), np.array(shape.pose.position)
    turned = {"quat": quaternion_of(shape.pose.axes)}
    match shape.kind:
        case "sphere":
            yield _ball(middle, x)
        case "ellipsoid":
            yield {"type": _GEOM.mjGEOM_ELLIPSOID, "size": (x, y, z), "pos": middle, **turned}
        case "capsule":
            yield from (_ball(middle + at * axes[2], x - _INSET * (abs(at) < z)) for at in _cuts(z, apart))
        case "cylinder":
            ends = _cuts(z, min(apart, 1.0))
            for at in (ends[1:] + ends[:-1]) / 2:
                size = x, z / (len(ends) - 1), 0
                yield {"type": _GEOM.mjGEOM_CYLINDER, "size": size, "pos": middle + at * axes[2], **turned}
            if x > min(apart, 1.0):  # it may stand on an end that is too wide for one plane
                rims = (point for end in (-1, 1) for point in _rim(x - _INSET, end * (z - _INSET), 16))
                yield from (_ball(middle + point @ axes) for point in rims)
        case "cone":
            yield from (
                _ball(middle + point @ axes) for point in np.vstack([(0, 0, z), (0, 0, _INSET - z), _rim(x, -z, 64)])
            )
        case "box":
            for point in np.array(list(product(*(_cuts(half, apart) for half in (x, y, z))))):
                if (outer := np.abs(point) == (x, y, z)).any():
                    inset = np.minimum(_INSET, np.abs(point)) * np.sign(point) * outer * (not outer.all())
                    yield _ball(middle + (point - inset) @ axes)
        case _:
            for number, piece in enumerate(shape.pieces or [shape.points]):
                yield from _hull_forms(spec, np.unique(piece, axis=0), f"{name} {number}", apart)


def _hull_forms(spec: Any, points: Values, name: str, apart: float) -> Iterator[dict[str, Any]]:
    if len(points) > _MOST_CORNERS:
        yield hull_form(spec, points, name)
        return
    yield from map(_ball, points)
    # Every point between two corners is in the hull, and those on its edges and faces are among them.
    middle, taken = points.mean(axis=0), {tuple(key) for key in np.rint(points / apart).tolist()}
    for one, other in product(points, points) if np.ptp(points, axis=0).max() > apart else ():
        for at in _cuts(0.5, apart / max(math.dist(one, other), apart))[1:-1]:
            point = (one + other) / 2 + at * (other - one)
            if (key := tuple(np.rint(point / apart).tolist())) not in taken and len(taken) < _MOST_CUTS**2 * 6:
                taken.add(key)
                yield _ball(point + (middle - point) * _INSET / max(np.ptp(points, axis=0).min() / 2, _INSET))


def _cuts(half: float, apart: float) -> Values:
    return np.linspace(-half, half, min(max(math.ceil(2 * half / apart - 1e-6), 1), _MOST_CUTS) + 1)


def _rim(radius: float, height: float, count: int) -> Values:
    turns = np.arange(count) * math.tau / count
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns), np.full(count, height)])


def _ball(centre: Values, radius: float = _POINT) -> dict[str, Any]:
    return {"type": _GEOM.mjGEOM_SPHERE, "size": (max(radius, _POINT), 0, 0), "pos": centre}
