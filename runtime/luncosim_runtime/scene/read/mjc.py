"""What a model from MuJoCo says about all of its parts: the scene's switches, its total mass, and how shapes rub."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Collider, Freedom, Mechanics, SoftRules
from luncosim_runtime.scene.read.bodies import Solid, read_body, read_solids
from luncosim_runtime.scene.read.empty_links import with_massless_links
from luncosim_runtime.scene.read.physics import physics_scene
from luncosim_runtime.scene.read.prims import Prim, Reading, as_matrix
from luncosim_runtime.scene.read.softness import is_mujocos_shape, read_surface, refuse_soft_loop

_TOTAL_MASS = "mjc:compiler:setTotalMass"
_HARDNESS, _NO_SLIP = "mjc:option:impratio", "mjc:option:noslip_iterations"


def with_mujoco_rules(reading: Reading, mechanics: Mechanics) -> Mechanics:
    if shapes := [prim for prim in reading.prims if is_mujocos_shape(prim)]:
        mechanics = replace(mechanics, colliders=_with_surfaces(reading, shapes, mechanics.colliders))
        mechanics = _without_massless(reading, shapes, mechanics)
    mechanics = with_massless_links(reading, mechanics)
    reading.each(reading.prims, refuse_soft_loop)
    if not (scenes := physics_scene(reading)):
        return _with_soft_rules(reading, None, mechanics)
    return next(iter(reading.each(scenes, lambda scene: _with_options(scene, mechanics))), mechanics)


def _with_options(scene: Prim, mechanics: Mechanics) -> Mechanics:
    mechanics = _with_soft_rules(scene.reading, scene, mechanics)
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
        replace(body, mass=new.mass, centre_of_mass=new.centre_of_mass, inertia=new.inertia, is_bare=new.is_bare)
        for body in mechanics.bodies
        for new in [weighed.get(body.path, body)]
    )
    colliders = (replace(it, mass=0.0) if it.path in massless else it for it in mechanics.colliders)
    return replace(mechanics, bodies=tuple(bodies), colliders=tuple(colliders))


def _if_massless(prim: Prim) -> Prim | None:
    return prim if prim.body and prim.value("physics:mass") == 0 else None


def _is_equality(prim: Prim) -> bool:
    return any(schema.startswith("MjcEquality") for schema in prim.schemas)


def _with_surfaces(reading: Reading, prims: Sequence[Prim], colliders: tuple[Collider, ...]) -> tuple[Collider, ...]:
    surfaces = dict(reading.each(prims, lambda prim: (prim.path, read_surface(prim))))
    colliders = tuple(replace(it, surface=None if it.zone else surfaces.get(it.path)) for it in colliders)
    soft = {it.body for it in colliders if it.surface}

    def refuse_bounce(prim: Prim) -> None:
        message = (
            "has a restitution, which MuJoCo's soft contacts do not use; remove it, and lower mjc:solref's damping"
        )
        raise prim.refusal("", message, "unsupported")

    bouncing = (it for it in colliders if it.material.restitution and not it.zone and (it.surface or soft - {it.body}))
    reading.each([reading.by_path[it.path] for it in bouncing][:1], refuse_bounce)
    return colliders


def _with_soft_rules(reading: Reading, scene: Prim | None, mechanics: Mechanics) -> Mechanics:
    """The cone and `impratio` hold for every contact, and rigid ones and tyres need a round cone and a ratio of 1."""
    if not any(mechanics.soft_laws()):
        return mechanics
    has_surfaces = any(it.surface for it in mechanics.colliders)
    rigid = {it.body for it in mechanics.colliders if not it.surface and not it.zone}
    has_tyres = any("PhysxVehicleWheelAPI" in prim.schemas for prim in reading.prims)
    is_all_soft = has_surfaces and not has_tyres and len(rigid) < 2  # the static shapes count as one body
    if not scene:
        return replace(mechanics, soft_rules=SoftRules(pyramidal=is_all_soft))
    cone = scene.choice("mjc:option:cone", "pyramidal", ("pyramidal", "elliptic"))
    hardness = scene.number(_HARDNESS, 1.0, least=1e-6)
    if scene.number(_NO_SLIP, 0):
        raise scene.refusal(_NO_SLIP, f"is not supported; remove it, and raise {_HARDNESS}", "unsupported")
    if hardness != 1 and has_surfaces and not is_all_soft:
        message = "is not supported where rigid shapes meet too; remove it, or give each body's shapes MjcCollisionAPI"
        raise scene.refusal(_HARDNESS, message, "unsupported")
    rate = scene.number("newton:timeStepsPerSecond", 0.0, least=0)
    step_s = scene.number("mjc:option:timestep", 1 / rate if rate else _usual_step_s(scene), least=0)
    least = 2 * step_s if scene.flag("mjc:flag:refsafe", True) else 0.0
    rules = SoftRules(least, is_all_soft and cone == "pyramidal", hardness if is_all_soft else 1.0)
    return replace(mechanics, soft_rules=rules)


def _usual_step_s(scene: Prim) -> float:
    """The converter leaves out a value that is its schema's default."""
    return 0.001 if "NewtonSceneAPI" in scene.schemas else 0.002
