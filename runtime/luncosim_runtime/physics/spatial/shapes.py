"""Colliders as MuJoCo's geoms, and which of them may meet."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.spatial.meshes import HeightField, facets, height_field, is_convex
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Shape

SEEN, UNSEEN = 0, 1  # the geom groups, for rays
FIRM = (0.999, 0.999, 0.001, 0.5, 2)  # with a higher impedance, the solver stalls on friction
_DYNAMIC, _KINEMATIC, _STATIC, _ZONE = 1, 2, 4, 8
_MEETS = {_DYNAMIC: _DYNAMIC | _KINEMATIC | _STATIC | _ZONE, _KINEMATIC: _ZONE, _STATIC: 0, _ZONE: 0}
_SOFT, _SECOND = 1 << 4, 1 << 8  # each moves those four bits to a place of their own
_CONE_SIDES = 64
_GEOM = mujoco.mjtGeom


def add_colliders(
    spec: Any, mechanics: Mechanics, attached: Collection[int], frames: Sequence[Any], origins: Values
) -> list[tuple[Any, Collider]]:
    """Geoms go on massless shells. MuJoCo filters whole bodies, and files their geoms by their centre of mass."""
    row = {body.path: index for index, body in enumerate(mechanics.bodies)} | {"": -1}
    sides = [side for pair in mechanics.filtered for side in pair]
    sides_of = defaultdict(list)
    for number, side in enumerate(sides):
        for path in side:
            sides_of[path].append(number)
    shells: dict[tuple[str, tuple[int, ...]], Any] = {}
    on_side: dict[int | str, list[str]] = defaultdict(list)
    geoms, has_soft = [], any(collider.surface for collider in mechanics.colliders)
    for collider in mechanics.colliders:
        body, key = row[collider.body], (collider.body or collider.path, tuple(sides_of[collider.path]))
        if key not in shells:
            shells[key] = frames[body].add_body(name=f"shell {len(shells)}")
            names: tuple[int | str, ...] = key[0], *key[1]
            for name in names:
                on_side[name].append(shells[key].name)
        kind = _ZONE if collider.zone else _STATIC
        if collider.body:
            kind = _KINEMATIC if mechanics.bodies[body].kinematic else _DYNAMIC
        skins = list(_skins(collider, kind, has_soft))
        for form in forms(spec, collider.shape, collider.path):
            form["pos"] = form["pos"] - origins[body]
            geoms += [(shells[key].add_geom(density=0, **skin, **form), collider) for skin in skins]
    apart: list[tuple[int | str, int | str]] = [(side, side + 1) for side in range(0, len(sides), 2)]
    for joint in (mechanics.joints[index] for index in attached):
        if not joint.bodies_collide:
            apart += [joint.bodies, *product(joint.bodies, joint.fixture)]
    pairs = {tuple(sorted(pair)) for one, other in apart for pair in product(on_side[one], on_side[other])}
    for first, second in sorted(pairs):
        if first != second:
            spec.add_exclude(bodyname1=first, bodyname2=second)
    return geoms


def _skins(collider: Collider, kind: int, has_soft: bool) -> Iterator[dict[str, Any]]:
    """A rigid shape meets soft ones through a second geom, which has MuJoCo's defaults."""
    meets, group = _MEETS[kind], UNSEEN if collider.zone else SEEN
    sliding = collider.material.dynamic_friction
    if surface := collider.surface:
        yield {
            "contype": kind * _SOFT,
            "conaffinity": meets * (_SOFT + _SECOND),
            "group": group,
            "solref": surface.softness.reference,
            "solimp": surface.softness.impedance,
            "friction": (sliding, *surface.spin_frictions),
            "condim": surface.dimensions,
            "priority": surface.priority,
            "margin": surface.margin,
        }
        return
    yield {"contype": kind, "conaffinity": meets, "group": group, "solimp": FIRM}
    if has_soft:
        yield {"contype": kind * _SECOND, "conaffinity": meets * _SOFT, "group": UNSEEN, "friction": (sliding, 0, 0)}


def welded_overlaps(mj: Any, view: Any) -> Iterator[tuple[int, int]]:
    """The geoms that touch for good, as their bodies cannot move apart. MuJoCo passes over them."""
    bodies, excluded = mj.geom_bodyid, set(mj.exclude_signature.tolist())
    welds, owners = mj.body_weldid[bodies], mj.body_parentid[bodies]
    for one in np.flatnonzero(mj.geom_conaffinity).tolist():
        meets = (mj.geom_contype & mj.geom_conaffinity[one]) > 0
        for other in np.flatnonzero(meets & (welds == welds[one]) & (owners != owners[one])).tolist():
            low, high = sorted(bodies[[one, other]].tolist())
            if (low << 16) + high not in excluded and mujoco.mj_geomDistance(mj, view, one, other, 1e-3, None) < 0:
                yield one, other


def forms(spec: Any, shape: Shape, name: str) -> Iterator[dict[str, Any]]:
    x, y, z = shape.half_size
    placed = {"pos": shape.pose.position, "quat": quaternion_of(shape.pose.axes)}
    match shape.kind:
        case "box":
            yield {"type": _GEOM.mjGEOM_BOX, "size": (x, y, z), **placed}
        case "sphere":
            yield {"type": _GEOM.mjGEOM_SPHERE, "size": (x, 0, 0), **placed}
        case "ellipsoid":
            yield {"type": _GEOM.mjGEOM_ELLIPSOID, "size": (x, y, z), **placed}
        case "cylinder":
            yield {"type": _GEOM.mjGEOM_CYLINDER, "size": (x, z, 0), **placed}
        case "capsule":
            yield {"type": _GEOM.mjGEOM_CAPSULE, "size": (x, z, 0), **placed}
        case "plane":
            yield {"type": _GEOM.mjGEOM_PLANE, "size": (0, 0, 1), **placed}
        case "terrain":  # it has feelers
            return
        case "cone":
            turns = np.arange(_CONE_SIDES) * math.tau / _CONE_SIDES
            points = np.array([(0, 0, z), *((x * math.cos(turn), x * math.sin(turn), -z) for turn in turns)])
            yield hull_form(spec, points @ shape.pose.axes + shape.pose.position, name)
        case "mesh" if field := height_field(shape):
            yield _field(spec, field, name)
        case "mesh" if not is_convex(shape):
            yield from (hull_form(spec, points, f"{name} {number}") for number, points in enumerate(facets(shape)))
        case "hull" if shape.pieces:
            yield from (
                hull_form(spec, np.array(piece), f"{name} {number}") for number, piece in enumerate(shape.pieces)
            )
        case _:
            yield hull_form(spec, np.array(shape.points), name)


def hull_form(spec: Any, points: Values, name: str) -> dict[str, Any]:
    middle = points.mean(axis=0)  # MuJoCo keeps vertices in single precision
    spec.add_mesh(name=name, uservert=(points - middle).ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    return {"type": _GEOM.mjGEOM_MESH, "meshname": name, "pos": middle}


def _field(spec: Any, field: HeightField, name: str) -> dict[str, Any]:
    rows, columns = field.heights.shape
    size = *field.half_size, max(field.heights.max(), 1e-6), 1.0
    spec.add_hfield(name=name, nrow=rows, ncol=columns, size=size, userdata=(field.heights / size[2]).ravel())
    turn = quaternion_of(field.axes.tolist())
    return {"type": _GEOM.mjGEOM_HFIELD, "hfieldname": name, "pos": field.centre, "quat": turn}
