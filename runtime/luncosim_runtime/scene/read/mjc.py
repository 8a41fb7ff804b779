"""What a model from MuJoCo says about all of its parts: the scene's switches, its total mass, and how shapes rub."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Collider, Freedom, Mechanics
from luncosim_runtime.scene.read.bodies import Solid, read_body, read_solids
from luncosim_runtime.scene.read.physics import physics_scene
from luncosim_runtime.scene.read.prims import Prim, Reading, as_matrix

_TOTAL_MASS = "mjc:compiler:setTotalMass"


def with_mujoco_rules(reading: Reading, mechanics: Mechanics) -> Mechanics:
    if shapes := [prim for prim in reading.prims if "MjcCollisionAPI" in prim.schemas]:
        mechanics = replace(mechanics, colliders=_with_friction(reading, shapes, mechanics.colliders))
        mechanics = _without_massless(reading, shapes, mechanics)
    return next(iter(reading.each(physics_scene(reading), lambda scene: _with_options(scene, mechanics))), mechanics)


def _with_options(scene: Prim, mechanics: Mechanics) -> Mechanics:
    constraints = scene.flag("mjc:flag:constraint", True)
    contacts, limits, friction = (
        scene.flag(f"mjc:flag:{name}", True) and constraints for name in ("contact", "limit", "frictionloss")
    )
    if not constraints and (mechanics.gears or any(_is_equality(prim) for prim in scene.reading.prims)):
        message = "switches off the model's equalities, which is not supported; deactivate them instead"
        raise scene.refusal("mjc:flag:constraint", message, "unsupported")

    def freed(freedom: Freedom) -> Freedom:
        freedom = freedom if limits else replace(freedom, low=-math.inf, high=math.inf)
        return freedom if friction else replace(freedom, friction=0.0)

    if not (limits and friction):
        joints = (
            replace(joint, freedoms=tuple(map(freed, joint.freedoms)), cone=joint.cone if limits else None)
            for joint in mechanics.joints
        )
        mechanics = replace(mechanics, joints=tuple(joints))
    if not contacts:
        solids = frozenset(collider.path for collider in mechanics.colliders if not collider.zone)
        mechanics = replace(mechanics, filtered=(*mechanics.filtered, (solids, solids)))
    if not scene.flag("mjc:flag:gravity", True) & scene.flag("newton:gravityEnabled", True):
        mechanics = replace(mechanics, gravity=(0.0, 0.0, 0.0))
    if (total := scene.number(_TOTAL_MASS, -1.0) * scene.reading.kilograms) > 0 and mechanics.bodies:
        scale = total / sum(body.mass for body in mechanics.bodies)
        bodies = (
            replace(body, mass=body.mass * scale, inertia=as_matrix(np.array(body.inertia) * scale))
            for body in mechanics.bodies
        )
        colliders = (replace(collider, mass=collider.mass * scale) for collider in mechanics.colliders)
        mechanics = replace(mechanics, bodies=tuple(bodies), colliders=tuple(colliders))
    return mechanics


def _without_massless(reading: Reading, shapes: Sequence[Prim], mechanics: Mechanics) -> Mechanics:
    """A mass of 0 is none at all to MuJoCo, where UsdPhysics would work one out."""
    massless = {prim.path: prim.body for prim in reading.each(shapes, _if_massless)}
    if not massless or reading.unread:
        return mechanics
    kept: dict[str, list[Solid]] = {body: [] for body in massless.values() if body}
    for solid in read_solids(reading):
        if solid.body in kept and not any(collider.path in massless for collider in solid.colliders):
            kept[solid.body].append(solid)
    prims = [reading.by_path[body] for body in kept]
    weighed = {body.path: body for body in reading.each(prims, lambda prim: read_body(prim, *kept[prim.path]))}
    bodies = (
        replace(body, mass=new.mass, centre_of_mass=new.centre_of_mass, inertia=new.inertia)
        for body in mechanics.bodies
        for new in [weighed.get(body.path, body)]
    )
    colliders = (replace(it, mass=0.0) if it.path in massless else it for it in mechanics.colliders)
    return replace(mechanics, bodies=tuple(bodies), colliders=tuple(colliders))


def _if_massless(prim: Prim) -> Prim | None:
    return prim if prim.body and prim.value("physics:mass") == 0 else None


def _is_equality(prim: Prim) -> bool:
    return any(schema.startswith("MjcEquality") for schema in prim.schemas)


def _with_friction(reading: Reading, prims: Sequence[Prim], colliders: tuple[Collider, ...]) -> tuple[Collider, ...]:
    """MuJoCo gives a pair the greater friction, and none if both have a condim of 1."""
    smooth = dict(reading.each(prims, _is_smooth))
    frictions = {collider.path: collider.material.dynamic_friction for collider in colliders}
    least = min((friction for path, friction in frictions.items() if not smooth.get(path)), default=math.inf)

    def refuse_rougher(prim: Prim) -> None:
        message = "is 1 on a shape with more friction than one that it may meet, which is not supported; make it 3"
        raise prim.refusal("mjc:condim", message, "unsupported")

    reading.each(
        [prim for prim in prims if smooth.get(prim.path) and frictions.get(prim.path, 0) > least][:1], refuse_rougher
    )

    def mixed(collider: Collider) -> Collider:
        material = replace(collider.material, friction_mixing="max")
        if smooth[collider.path]:
            material = replace(material, static_friction=0.0, dynamic_friction=0.0)
        return replace(collider, material=material)

    return tuple(mixed(collider) if collider.path in smooth else collider for collider in colliders)


def _is_smooth(prim: Prim) -> tuple[str, bool]:
    if (dimensions := prim.number("mjc:condim", 3)) not in (1, 3):
        message = "asks for torsional or rolling friction, which is not supported; make it 3"
        raise prim.refusal("mjc:condim", message, "unsupported")
    return prim.path, dimensions == 1
