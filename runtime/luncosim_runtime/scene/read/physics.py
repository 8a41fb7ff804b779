"""Gathers a stage's physics: the scene, bodies, colliders, joints, actuators, rays and filters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace
from pxr import UsdPhysics

from luncosim_core.diagnostics import error, warning
from luncosim_runtime.scene.mechanics import Body, Collider, Mechanics, Mount, Vector
from luncosim_runtime.scene.read.bodies import read_body, read_solids, read_unsolid
from luncosim_runtime.scene.read.carried import carried_along
from luncosim_runtime.scene.read.followers import refuse_physics_on_follower
from luncosim_runtime.scene.read.joints import read_gear, read_joint
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_vector
from luncosim_runtime.scene.read.teleports import Teleports
from luncosim_runtime.scene.read.terrain_collider import terrain_colliders

MOON_GRAVITY = (0.0, -1.62, 0.0)  # LunCoSim's, where there is no PhysicsScene
EARTH_GRAVITY = 9.81  # where its magnitude is not given, as in OpenUSD
_RAY_AXES = ("X", "Y", "Z", "+X", "+Y", "+Z", "-X", "-Y", "-Z")
_Filter = tuple[frozenset[str], frozenset[str]]


def physics_scene(reading: Reading) -> list[Prim]:
    return [prim for prim in reading.prims if prim.type == "PhysicsScene"][:1]


def read_mechanics(reading: Reading) -> Mechanics:
    prims, scene = reading.prims, physics_scene(reading)
    reading.each((prim for prim in prims if prim.type == "PhysicsScene" and prim not in scene), _refuse_second_scene)
    planar, gravity = next(iter(reading.each(scene, _read_scene)), (False, MOON_GRAVITY))
    solids = read_solids(reading)
    colliders = [collider for solid in solids for collider in solid.colliders]
    colliders += terrain_colliders(reading, {collider.path for collider in colliders})
    colliding, on_body = {it.path for it in colliders}, defaultdict(list)
    for solid in solids:
        on_body[solid.body].append(solid)
    body_prims = [prim for prim in prims if prim.is_rigid_body]
    body_of = reading.once(read_body)
    bodies = reading.each(body_prims, lambda prim: body_of(prim, *on_body[prim.path]))
    if not scene:
        gravity = _unstated_gravity(reading, bodies)
    by_path = {body.path: body for body in bodies}
    reading.each(map(reading.by_path.__getitem__, by_path), lambda it: _refuse_sleep(it, by_path[it.path], gravity))
    if not body_prims:
        reading.each(prims, _refuse_idle_ray)
    joints = tuple(reading.each_once(prims, read_joint))
    reading.each(prims, Teleports(joints).refuse)
    return Mechanics(
        planar=planar,
        gravity=gravity,
        bodies=carried_along(reading, bodies, joints),
        colliders=tuple(colliders),
        joints=joints,
        mounts=tuple(
            mount for read in (_force_actuator, _torque_actuator, _ray) for mount in reading.each_once(prims, read)
        ),
        filtered=tuple(pair for pairs in reading.each(prims, _Filters(reading, colliders).read) for pair in pairs),
        origin=next((prim.origin() for prim in (*scene, *body_prims)), reading.layers.root),
        gears=tuple(reading.each(prims, read_gear)),
        unsolid=tuple(it for it in reading.each_once(prims if bodies else (), read_unsolid) if it[0] not in colliding),
    )


def _refuse_sleep(prim: Prim, body: Body, gravity: Vector) -> None:
    """No body sleeps here. That is all one to a body that would lie still until something pushed it."""
    name = "physics:startsAsleep"
    if prim.flag(name, False) and not body.kinematic and any((*gravity, *body.velocity, *body.angular_velocity)):
        message = "is not supported, as the body would move at once; make it false, or hold the body with a fixed joint"
        raise prim.refusal(name, message, "unsupported")


def _unstated_gravity(reading: Reading, bodies: Sequence[Body]) -> Vector:
    """LunCoSim means the Moon's and OpenUSD the Earth's, so a scene that is plainly neither's must say."""
    falling = [body for body in bodies if not body.kinematic]
    if not falling or any(reading.by_path[body.path].is_luncosims() for body in falling):
        return MOON_GRAVITY
    fix = 'add def PhysicsScene "World" with float physics:gravityMagnitude = {:g} for the Moon, or {:g} for the Earth'
    fix = fix.format(-MOON_GRAVITY[1] / reading.metres, EARTH_GRAVITY / reading.metres)
    at = falling[0].origin.locate()
    if reading.is_export:
        message = f"the scene has no PhysicsScene, so gravity is the Earth's, as in OpenUSD; {fix}"
        reading.diagnostics.append(warning("unstated-gravity", message, at))
    else:
        message = f"the scene has no PhysicsScene to give its gravity (a reference leaves a part's own behind); {fix}"
        reading.diagnostics.append(error("unstated-gravity", message, at))
    return 0.0, -EARTH_GRAVITY, 0.0


def _refuse_second_scene(prim: Prim) -> None:
    raise prim.refusal("", "is a second PhysicsScene, which is not supported; keep one", "unsupported")


def _refuse_idle_ray(prim: Prim) -> None:
    if "LunCoRaycastAPI" in prim.schemas:
        message = "is a ray in a scene with no rigid body, where physics does not run; add a body, or remove the ray"
        raise prim.refusal("", message, "unsupported")


def _read_scene(prim: Prim) -> tuple[bool, Vector]:
    reading = prim.reading
    direction = prim.vector("physics:gravityDirection") @ reading.turn
    # Along one axis, the only reason for a length other than 1 is that it was meant as the size.
    along = np.abs(direction[np.abs(direction) > 1e-9])
    if len(along) == 1 and abs(along[0] - 1) > 0.01 and not prim.opinion("physics:gravityMagnitude"):
        raise prim.refusal("physics:gravityDirection", "is only a direction; give its size as physics:gravityMagnitude")
    direction = direction / np.linalg.norm(direction) if direction.any() else np.array([0.0, -1.0, 0.0])
    magnitude = prim.number("physics:gravityMagnitude", -1.0, may_be_infinite=True) * reading.metres
    if -np.inf < magnitude < 0 and prim.opinion("physics:gravityMagnitude"):
        raise prim.refusal("physics:gravityMagnitude", "is negative, which USD reads as the Earth's; give its size")
    gravity = direction * (magnitude if 0 <= magnitude < np.inf else EARTH_GRAVITY)
    return prim.flag("lunco:physics:planar", False), as_vector(gravity)


def _force_actuator(prim: Prim) -> Mount | None:
    if "LunCoForceActuatorAPI" not in prim.schemas:
        return None
    name = "lunco:forceActuator:direction"
    return _mount(prim, "force", name, prim.vector(name, (0, 0, 1)), "lunco:forceActuator:maxForce", 0.0)


def _torque_actuator(prim: Prim) -> Mount | None:
    if "LunCoTorqueActuatorAPI" not in prim.schemas:
        return None
    name = "lunco:torqueActuator:axis"
    mount = _mount(prim, "torque", name, prim.vector(name), "lunco:torqueActuator:maxTorque", 0.0)
    return mount and replace(mount, has_rotor="inputs:momentum" in prim.authored)


def _ray(prim: Prim) -> Mount | None:
    if "LunCoRaycastAPI" not in prim.schemas:
        return None
    name = "lunco:raycast:axis"
    axis = prim.choice(name, "-Y", _RAY_AXES)
    direction = np.eye(3)["XYZ".index(axis[-1])] * (-1 if axis[0] == "-" else 1)
    if prim.value(name) is None:
        direction = direction @ prim.reading.turn.T  # down, whichever axis is up
    return _mount(prim, "ray", name, direction, "lunco:raycast:maxDistance", 100.0)


def _mount(
    prim: Prim, kind: Literal["force", "torque", "ray"], aim: str, direction: Array, limit: str, default_limit: float
) -> Mount:
    reading = prim.reading
    prim.require_still()
    refuse_physics_on_follower(prim, prim)
    if not direction.any():
        raise prim.refusal(aim, "is zero or missing; give a direction")
    greatest = prim.number(limit, default_limit) * (reading.metres if kind == "ray" and limit in prim.authored else 1)
    if greatest <= 0:
        raise prim.refusal(limit, "must be above 0; author it")
    if kind != "ray" and not prim.body:
        raise prim.refusal("", "has no body to act on; put it under a prim with PhysicsRigidBodyAPI")
    pose = prim.pose()
    to_world = reading.turn @ np.array(pose.axes)
    offset = prim.vector("lunco:raycast:offset") * reading.metres if kind == "ray" else np.zeros(3)
    position, direction = pose.position + offset @ to_world, direction @ to_world / np.linalg.norm(direction)
    return Mount(prim.path, kind, prim.body, as_vector(position), as_vector(direction), greatest, prim.origin(aim))


class _Filters:
    def __init__(self, reading: Reading, colliders: Sequence[Collider]) -> None:
        self._reading = reading
        self._all = frozenset(collider.path for collider in colliders)
        self._of_prim: dict[str, set[str]] = defaultdict(set)
        for collider in colliders:
            # A body's filter covers its own shapes, but not the bodies below it.
            holder: Prim | None = reading.by_path[collider.path]
            while holder:
                if holder.body != holder.path or holder.path == collider.body:
                    self._of_prim[holder.path].add(collider.path)
                holder = holder.parent

    def read(self, prim: Prim) -> list[_Filter]:
        others = prim.targets("physics:filteredPairs")
        filters = [(frozenset(self._of_prim[prim.path]), frozenset(self._of_prim[other.path])) for other in others]
        if prim.type == "PhysicsCollisionGroup":
            if prim.text("physics:mergeGroup"):
                raise prim.refusal(
                    "physics:mergeGroup", "is not supported; list the colliders in one group", "unsupported"
                )
            prim.ask_collection("colliders")
            listed = self._members(prim.targets("physics:filteredGroups"))
            inverted = prim.flag("physics:invertFilteredGroups", False)
            filters.append((self._members([prim]), self._all - listed if inverted else listed))
        return filters

    def _members(self, groups: Iterable[Prim]) -> frozenset[str]:
        collections = (UsdPhysics.CollisionGroup(group.usd).GetCollidersCollectionAPI() for group in groups)
        queries = [collection.ComputeMembershipQuery() for collection in collections]
        return frozenset(path for path in self._all if any(query.IsPathIncluded(path) for query in queries))
