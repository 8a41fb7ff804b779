"""Reads colliders and bodies, with mass, centre and inertia by UsdPhysics' rules of precedence."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pxr import UsdGeom

from luncosim_core.diagnostics import InputError, warning
from luncosim_runtime.scene.mechanics import Body, Collider, Mechanics, Shape
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.approximations import approximated
from luncosim_runtime.scene.read.materials import bound_material, read_material, refuse_lost_materials
from luncosim_runtime.scene.read.overruled import refuse_second_masses, stated_masses
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_matrix, as_vector
from luncosim_runtime.scene.read.shapes import GEOMETRY_TYPES, bulk_of, point_inertia, read_shape

DEFAULT_DENSITY = 1000.0
# UsdPhysics gives a body that has neither a shape nor an inertia that of a sphere with this radius.
_BARE_BODY_RADIUS = 0.1
_GROUPS = ("Xform", "Scope", "PointInstancer", "")
_MOST_UNSOLID_FACES = 20_000
_ENABLED = "physics:collisionEnabled"


class _Lump(Struct, frozen=True):
    mass: float
    centre: Array
    inertia: Array  # about the centre, in the world frame


class Solid(Struct, frozen=True):
    """A shape, or a group of them, that adds to a body's mass."""

    body: str
    colliders: tuple[Collider, ...]
    lump: _Lump


def read_solids(reading: Reading) -> list[Solid]:
    marked = [reading.by_path[path] for path in reading.each_once(reading.prims, _collider_path)]
    # A type that is not known has been refused already.
    marked = [prim for prim in marked if prim.type in GEOMETRY_TYPES or prim.path not in reading.unread]
    shaped = {prim.body or prim.path for prim in marked}
    marked += [prim for prim in reading.prims if _stands_in(prim) and prim.path not in shaped]
    solids = reading.each_once(marked, _read_own)
    groups = _groups(reading, marked)
    return solids + reading.each(groups, lambda group: _read_group(group, groups[group]))


def _is_group(prim: Prim) -> bool:
    return prim.type in _GROUPS and "PhysicsCollisionAPI" in prim.schemas and bool(prim.type or prim.shapes_below())


def _collider_path(prim: Prim) -> str | None:
    marked = prim.schemas & {"PhysicsCollisionAPI", "LunCoTerrainAPI"} or prim.text("lunco:triggerZone")
    return prim.path if marked and prim.type not in ("Xform", "Scope") and not _is_group(prim) else None


def _stands_in(prim: Prim) -> bool:
    """In LunCoSim, a body with no collider uses its own shape. A hinged wheel is in its dialect in any layer."""
    is_shaped_body = "PhysicsRigidBodyAPI" in prim.schemas and prim.type in GEOMETRY_TYPES
    return is_shaped_body and ("PhysxVehicleWheelAPI" in prim.schemas or prim.is_luncosims())


def _groups(reading: Reading, marked: Sequence[Prim]) -> dict[Prim, list[Prim]]:
    """The shapes that each group makes colliders of. If it holds a collider of its own, the rest only draw."""
    own = set(marked)
    nearest: dict[Prim | None, Prim] = {}
    members = defaultdict(list)
    for prim in reading.prims:
        if _is_group(prim) and not prim.is_luncosims():
            nearest[prim] = prim
            prim.ask(_ENABLED)
        elif (group := nearest.get(prim.parent)) and group.body == prim.body:
            nearest[prim] = group
            if prim in own or prim.is_shape:
                members[group].append(prim)
    return {group: shapes for group, shapes in members.items() if own.isdisjoint(shapes)}


def _read_own(prim: Prim) -> Solid | None:
    if prim.flag(_ENABLED, True):
        return _read_solid(prim, prim)
    # In LunCoSim, a collider that is switched off still has mass.
    if prim.is_luncosims():
        return replace(_read_solid(prim, prim), colliders=())
    _warn_of_dropped_mass(prim)
    return None


def read_unsolid(prim: Prim) -> tuple[str, str, Shape, str] | None:
    """A collider that is switched off, or scenery that is only drawn. LunCoSim's scenes draw markers with these.

    No engine takes it, so a shape that cannot be read is no fault.
    """
    if prim.type not in GEOMETRY_TYPES or prim.reading.is_export or prim.is_luncosims():
        return None
    if "PhysicsCollisionAPI" in prim.schemas:
        why = "" if prim.flag(_ENABLED, True) else f"the {_ENABLED} of {prim.path} is false; make it true"
    elif prim.body or UsdGeom.Imageable(prim.usd).ComputePurpose() == "guide":
        why = ""
    else:
        why = f'{prim.path} is only drawn; give it PhysicsCollisionAPI, or purpose = "guide" if it is a marker'
    if not why or prim.text("lunco:triggerZone"):
        return None
    with suppress(InputError):
        if prim.type == "Mesh" and len(prim.value("faceVertexCounts") or ()) > _MOST_UNSOLID_FACES:
            return None
        shape = read_shape(prim)
        if prim.body and shape.kind == "mesh" and np.linalg.matrix_rank(np.diff(shape.points, axis=0), 1e-3) == 3:
            shape = replace(shape, kind="hull")
        if not (prim.body and shape.kind in ("mesh", "plane")):
            return prim.path, prim.body, shape, f"since {why}"
    return None


def _warn_of_dropped_mass(prim: Prim) -> None:
    """Of a collider that is switched off. A body with a mass of its own loses none."""
    body = prim.reading.by_path.get(prim.body)
    if body and body is not prim and _mass(prim) and not _mass(body):
        message = (
            f"{prim.path}.physics:mass adds nothing to {body.path}, as {_ENABLED} is false; "
            "give the body its whole mass, or remove this one"
        )
        prim.reading.diagnostics.append(warning("overruled-mass", message, prim.origin("physics:mass").locate()))


def _read_group(group: Prim, shapes: Sequence[Prim]) -> Solid | None:
    for part in (group, *shapes):
        if not (group.flag(_ENABLED, True) and part.flag(_ENABLED, True)):
            _warn_of_dropped_mass(part)
    if not group.flag(_ENABLED, True):
        return None
    solids = [_read_solid(shape, group) for shape in shapes if shape.flag(_ENABLED, True)]
    colliders = [collider for solid in solids for collider in solid.colliders]
    lump = derived = _joined([solid.lump for solid in solids], group)
    if group.path != group.body:
        lump = _with_authored(group, derived, _mass(group))
    if derived.mass:
        colliders = [replace(collider, mass=collider.mass * lump.mass / derived.mass) for collider in colliders]
    return Solid(group.body, tuple(colliders), lump)


def _read_solid(prim: Prim, group: Prim) -> Solid:
    shape, zone = read_shape(prim), prim.text("lunco:triggerZone")
    body = "" if zone else prim.body
    if shape.kind == "plane" and body:
        raise prim.refusal("", "is an endless plane on a body that moves; use a Cube", "unsupported")
    material, bulk = bound_material(prim), bulk_of(shape, bool(body))
    refuse_lost_materials(prim, material)
    mass = _mass(prim) or bulk.volume * _density(prim, group, material)
    if body and _mass(prim):
        _warn_of_overruled_density(prim, bulk.volume * _own_density(prim))
    lump = _Lump(mass, bulk.centre, bulk.inertia * (mass / bulk.volume if bulk.volume else 0))
    if prim.path != body:
        lump = _with_authored(prim, lump, 0.0)
    if shape.kind == "mesh":
        shape = approximated(shape, prim, group)
    return Solid(body, (Collider(prim.path, body, shape, read_material(material), mass, zone, prim.origin()),), lump)


def read_body(prim: Prim, *solids: Solid) -> Body:
    reading = prim.reading
    prim.require_still()
    pose = prim.pose()
    derived = _joined([solid.lump for solid in solids], prim)
    if derived.mass:
        whole = _with_authored(prim, derived, _mass(prim))
        _warn_of_overruled_masses(prim, solids, derived.mass)
        parts = (reading.by_path[it.path] for solid in solids for it in solid.colliders)
        if not any(_mass(it) or _own_density(it) for it in parts):
            _warn_of_overruled_density(prim, derived.mass)
        _refuse_overruled_settings(prim, solids)
    elif prim.is_shape and not solids and not _mass(prim) and prim.number("physics:density", 0.0):
        message = "has no collider to fill; give the prim a PhysicsCollisionAPI that is switched on, or a physics:mass"
        raise prim.refusal("physics:density", message)
    else:
        sphere = _Lump(1.0, _centre(prim, derived.centre), 0.4 * _BARE_BODY_RADIUS**2 * np.eye(3))
        whole = _with_authored(prim, sphere, _mass(prim))
    to_body = np.array(pose.axes)
    to_world = reading.turn @ to_body  # velocities are authored in the prim's own frame
    body = Body(
        path=prim.path,
        pose=pose,
        kinematic=prim.flag("physics:kinematicEnabled", False),
        mass=whole.mass,
        centre_of_mass=as_vector(to_body @ (whole.centre - pose.position)),
        inertia=as_matrix(to_body @ whole.inertia @ to_body.T),
        velocity=as_vector(prim.vector("physics:velocity") @ to_world * reading.metres),
        angular_velocity=as_vector(np.radians(prim.vector("physics:angularVelocity")) @ to_world),
        linear_damping=prim.number("physxRigidBody:linearDamping", 0.0, least=0),
        angular_damping=prim.number("physxRigidBody:angularDamping", 0.0, least=0),
        origin=prim.origin(),
        velocity_origin=prim.origin("physics:velocity"),
        angular_velocity_origin=prim.origin("physics:angularVelocity"),
        is_bare=not derived.mass and not _mass(prim),
        derives_inertia=not prim.vector("physics:diagonalInertia").any(),
    )
    refuse_second_masses(prim, body)
    return replace(body, stated=stated_masses(prim, body))


def with_shared_masses(reading: Reading, mechanics: Mechanics) -> Mechanics:
    """Gives each shape its share of what its body weighs. LunCoSim's models read a shape's mass as it is written."""
    of_shapes: dict[str, float] = defaultdict(float)
    for collider in mechanics.colliders:
        of_shapes[collider.body] += collider.mass
    scales = {
        body.path: body.mass / of_shapes[body.path]
        for body in mechanics.bodies
        if of_shapes[body.path] and _mass(prim := reading.by_path[body.path]) and not prim.is_luncosims()
    }
    colliders = (replace(it, mass=it.mass * scales[it.body]) if it.body in scales else it for it in mechanics.colliders)
    bodies = mechanics.bodies
    if any(it.code == "overruled-mass" for it in reading.diagnostics):
        bodies = tuple(_with_parts_mass(it, reading.by_path[it.path]) for it in bodies)
    return replace(mechanics, colliders=tuple(colliders), bodies=bodies)


def _with_parts_mass(body: Body, prim: Prim) -> Body:
    """A whole mass that is set for one run is meant to overrule them."""
    shapes = (it for it in prim.shapes_below() if it.body == body.path and not it.is_luncosims("physics:mass"))
    stated, is_set = sum(map(_mass, shapes)), prim.origin("physics:mass").file == COMMAND_LINE
    return replace(body, parts_mass=stated) if stated > 1.01 * body.mass and not is_set else body


def _refuse_overruled_settings(body: Prim, solids: Sequence[Solid]) -> None:
    """With one shape, or with a centre and an inertia of its own, a body's mass leaves its shapes nothing to say."""
    parts = [body.reading.by_path[it.path] for solid in solids for it in solid.colliders]
    is_stated = body.value("physics:centerOfMass") is not None and body.vector("physics:diagonalInertia").any()
    if not _mass(body) or not (len(parts) == 1 or is_stated) or body.is_luncosims():
        return
    for part, name in product(parts, ("physics:mass", "physics:density")):
        if part is not body and part.origin(name).file == COMMAND_LINE and name in part.authored and part.value(name):
            message = f"would change nothing, as {body.path}.physics:mass is that body's whole mass; set that instead"
            raise part.refusal(name, message, "bad-option")


def _warn_of_overruled_masses(body: Prim, solids: Sequence[Solid], of_shapes: float) -> None:
    """In OpenUSD a body's mass is its whole mass, so that of a shape in it only says how it is spread."""
    whole, reading = _mass(body), body.reading
    if not whole or abs(whole - of_shapes) <= 0.01 * whole:
        return
    parts = (reading.by_path[it.path] for solid in solids for it in solid.colliders if it.path != body.path)
    if part := next((it for it in parts if _mass(it) and not it.is_luncosims("physics:mass")), None):
        message = (
            f"{part.path}.physics:mass adds nothing, as the {whole:g} kg of {body.path} is that body's whole mass; "
            "give masses to its shapes alone, or to the body alone"
        )
        reading.diagnostics.append(warning("overruled-mass", message, part.origin("physics:mass").locate()))


def _warn_of_overruled_density(prim: Prim, by_density: float) -> None:
    """In OpenUSD a mass comes before a density. One from a stronger file is meant to."""
    if not (_mass(prim) and _own_density(prim)) or abs(by_density - _mass(prim)) <= 0.01 * _mass(prim):
        return
    origin = prim.origin("physics:density")
    layers = [spec.layer for spec in prim.usd.GetPrimStack()]
    mass, density = (layers.index(prim.opinion(it).layer) for it in ("physics:mass", "physics:density"))
    if density <= mass and origin.file != COMMAND_LINE and not prim.is_luncosims():
        message = (
            f"{prim.path}.physics:density would give {by_density:g} kg, but its physics:mass of {_mass(prim):g} kg "
            "comes first; remove one of them"
        )
        prim.reading.diagnostics.append(warning("overruled-mass", message, origin.locate()))


def _own_density(prim: Prim) -> float:
    """Only looked at, so it does not count as read."""
    attribute, reading = prim.usd.GetAttribute("physics:density"), prim.reading
    value = attribute.Get() if attribute and "physics:density" in prim.authored else None
    return max(value, 0) * reading.kilograms / reading.metres**3 if isinstance(value, float | int) else 0.0


def _mass(prim: Prim) -> float:
    return prim.number("physics:mass", 0.0, least=0) * prim.reading.kilograms


def _centre(prim: Prim, derived: Array) -> Array:
    authored = prim.value("physics:centerOfMass")
    if authored is None or np.isneginf(authored).all():  # the schema's mark for "derive it"
        return derived
    position, axes = prim.transform
    return position + prim.vector("physics:centerOfMass") @ axes


def _joined(lumps: Sequence[_Lump], owner: Prim) -> _Lump:
    mass = sum(lump.mass for lump in lumps)
    if not mass:
        return _Lump(0.0, owner.transform[0], np.zeros((3, 3)))
    centre = np.sum([lump.mass * lump.centre for lump in lumps], axis=0) / mass
    inertia = np.sum([lump.inertia + lump.mass * point_inertia(lump.centre - centre) for lump in lumps], axis=0)
    return _Lump(mass, centre, inertia)


def _with_authored(prim: Prim, derived: _Lump, mass: float) -> _Lump:
    reading = prim.reading
    centre, inertia = _centre(prim, derived.centre), derived.inertia
    if not prim.is_luncosims("physics:centerOfMass"):  # LunCoSim moves the centre alone
        inertia = inertia + derived.mass * point_inertia(centre - derived.centre)
    inertia = inertia * (mass / derived.mass if mass and derived.mass else 1)
    diagonal = prim.vector("physics:diagonalInertia") * reading.kilograms * reading.metres**2
    if diagonal.any():
        if not (diagonal > 0).all():
            raise prim.refusal("physics:diagonalInertia", "must be above 0 on every axis, or all 0 to derive it")
        principal = prim.rotation("physics:principalAxes") @ reading.turn @ np.array(prim.pose().axes)
        inertia = principal.T @ np.diag(diagonal) @ principal
    elif not (np.allclose(prim.rotation("physics:principalAxes"), np.eye(3), atol=1e-6) or prim.is_luncosims()):
        message = f"{prim.path}.physics:principalAxes turns nothing without a physics:diagonalInertia; give both"
        reading.diagnostics.append(warning("overruled-mass", message, prim.origin("physics:principalAxes").locate()))
    return _Lump(mass or derived.mass, centre, inertia)


def _density(prim: Prim, group: Prim, material: Prim | None) -> float:
    reading = prim.reading
    for holder in filter(None, (prim, group, reading.by_path.get(prim.body), material)):
        if density := holder.number("physics:density", 0.0, least=0):
            return density * reading.kilograms / reading.metres**3
    return DEFAULT_DENSITY
