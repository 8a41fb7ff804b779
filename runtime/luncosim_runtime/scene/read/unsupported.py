"""Refuses each prim type and schema that is neither simulated nor harmless."""

import re

from luncosim_core.diagnostics import advice
from luncosim_runtime.scene.read import harmless
from luncosim_runtime.scene.read.arcs import deleted_schemas
from luncosim_runtime.scene.read.layers import DISPLAY_TYPES
from luncosim_runtime.scene.read.prims import Prim
from luncosim_runtime.scene.read.shapes import GEOMETRY_TYPES


def _names(prefix: str, words: str, suffix: str = "") -> set[str]:
    return {prefix + word + suffix for word in words.split()}


_SIMULATED_SCHEMAS = (
    _names("Physics", "RigidBody Collision MeshCollision Mass Material FilteredPairs Drive Limit", "API")
    | _names("PhysxVehicle", "Context AckermannSteering TankDifferential Wheel WheelAttachment Suspension Tire", "API")
    | _names("LunCo", "Program Terrain TriggerZone Waypoint ControlBinding DomainSynthesis", "API")
    | _names("LunCo", "ForceActuator TorqueActuator Raycast JointDamping PrismaticSuspension", "API")
    | _names("LunCo", "Wheel Tire Suspension Motor Gearbox DriveKernel DriveMixTerm RouteFollower", "API")
    | _names("LunCo", "EnvironmentProbe Anchor Epoch CelestialBody Link Wifi Solar Occluder Orbit Libration", "API")
    # These only hold attributes, which are judged one by one.
    | _names("Physx", "RigidBody Material Scene Collision Joint Articulation", "API")
    | _names("Physx", "Limit JointAxis MimicJoint", "API")
    | _names("Newton", "Scene ArticulationRoot Joint Mimic Material", "API")
    | _names("Newton", "PDControl MaxEffortClamping ActuatorDelay", "API")
    | _names("Mjc", "Scene Joint Collision MeshCollision Material EqualityJoint EqualityConnect EqualityWeld", "API")
    | _names("LunCo", "TerrainLayer Asset", "API")
    | _names("Newton", "Collision MeshCollision SDFCollision Mass", "API")
    | {"MaterialBindingAPI", "CollectionAPI", "PhysicsJointStateAPI"}
)
_GROUND_KINDS = {"lunco:layer": ("", "shader", "dem"), "lunco:assetMode": ("", "scene", "mesh", "layered")}
_TERRAIN = "export the ground as a Mesh with PhysicsCollisionAPI"
_REFUSED = {
    "LunCoTerrainEditAPI": _TERRAIN,
    "LunCoPolicy": "it hooks into LunCoSim's engine, so set active = false to run without it",
    "PhysxVehicleEngineAPI": "drive each wheel with a LunCoMotorAPI prim",
    "PhysxVehicleSuspensionComplianceAPI": "remove it, and the wheel has no toe or camber",
}
_KNOWN_TYPES = (
    _names("Physics", "Fixed Revolute Prismatic Spherical Distance", "Joint")
    | _names("Physics", "Joint Scene CollisionGroup")
    | {"MjcActuator", "NewtonActuator"}
    | {"PhysxPhysicsGearJoint", "LunCoEvent", "", "Xform", "Scope", "PointInstancer", *GEOMETRY_TYPES}
)
_OF_COLLIDERS = _names("", "PhysicsMesh Physx Newton NewtonMesh Mjc MjcMesh", "CollisionAPI")
_LOADS = re.compile(r"inputs:(force|force_local|torque|position)_[xyz]")
_TARGETS = re.compile(r"inputs:(angle|displacement)")
_UNCOMMANDED = _names("Physics", "Fixed Spherical Distance", "Joint") | {"PhysicsJoint"}
_SYNTHESIZERS = ("", "acausal-network", "actuator-wrench")


def bears_on_simulation(name: str) -> bool:
    """Of a schema or a prim's type."""
    kind = name.partition(":")[0]
    is_harmless = harmless.SCHEMAS.fullmatch(kind) or harmless.TYPES.fullmatch(kind)
    return kind.startswith(("Phys", "LunCo", "Mjc", "Newton")) and not is_harmless


def refuse_unsupported(prim: Prim) -> None:
    is_display = DISPLAY_TYPES.fullmatch(prim.type)
    if prim.type not in _KNOWN_TYPES and not (is_display or harmless.TYPES.fullmatch(prim.type)):
        fix = _REFUSED.get(prim.type) or _instead(prim.type, _KNOWN_TYPES, "set active = false")
        raise prim.refusal("", f"is a {prim.type}, which is not supported; {fix}", "unsupported")
    for schema in sorted({schema.partition(":")[0] for schema in prim.schemas} - _SIMULATED_SCHEMAS):
        if not harmless.SCHEMAS.fullmatch(schema) and not (is_display and not schema.startswith("Phys")):
            applied = ", ".join(f'"{it}"' for it in sorted(prim.schemas) if it.partition(":")[0] == schema)
            removal = f"write delete apiSchemas = [{applied}] over it"
            fix = _REFUSED.get(schema) or _instead(schema, _SIMULATED_SCHEMAS, removal)
            author = next(spec for spec in prim.usd.GetPrimStack() if schema in str(spec.GetInfo("apiSchemas")))
            origin = prim.reading.layers.origin(author)
            raise prim.refusal("", f"applies {schema}, which is not supported; {fix}", "unsupported", origin)
    for name in sorted(prim.authored & _GROUND_KINDS.keys()):
        kind = prim.text(name)
        if kind not in _GROUND_KINDS[name] and prim.flag("lunco:layer:enabled", True):
            message = f"is {kind!r}: ground comes only from `dem` layers in a `layered` prim; {_TERRAIN}"
            raise prim.refusal(name, message, "unsupported")
    if "lunco:synthesizer" in prim.authored and prim.text("lunco:synthesizer") not in _SYNTHESIZERS:
        raise prim.refusal(
            "lunco:synthesizer", "is not supported; write the network's model in Modelica", "unsupported"
        )


def refuse_idle(prim: Prim) -> None:
    """What is simulated elsewhere, but would be passed over on this type of prim."""
    order = "xformOpOrder"
    if prim.type in ("", "Scope") and prim.value(order) and not prim.is_luncosims(order):
        raise prim.refusal(order, f"cannot move a {prim.type or 'typeless prim'}; make it an Xform")
    if (refining := prim.schemas & _OF_COLLIDERS) and not _may_collide(prim):
        message = f"has {min(refining)}, but no PhysicsCollisionAPI, so it does not collide; add that, or remove this"
        raise prim.refusal("", message, "unknown-attribute")
    if "PhysicsRigidBodyAPI" in prim.schemas and prim.body != prim.path:
        _refuse_commands(prim, _LOADS, "physics:rigidBodyEnabled is false; remove one of them")
    elif "physics:jointEnabled" in prim.authored and not prim.flag("physics:jointEnabled", True):
        _refuse_commands(prim, _TARGETS, "physics:jointEnabled is false; remove one of them")
    elif prim.type in _UNCOMMANDED:
        _refuse_commands(prim, _TARGETS, "only a revolute or a prismatic joint takes it; change the joint's type")


def _may_collide(prim: Prim) -> bool:
    """Or its author has said that it should not."""
    if "physics:collisionEnabled" in prim.asked | prim.authored or prim.is_luncosims():
        return True
    above: Prim | None = prim
    while above and "PhysicsCollisionAPI" not in above.schemas | deleted_schemas(above.usd):
        above = above.parent
    return bool(above) or any("PhysicsCollisionAPI" in shape.schemas for shape in prim.shapes_below())


def _refuse_commands(prim: Prim, names: re.Pattern[str], reason: str) -> None:
    for name in sorted(filter(names.fullmatch, prim.authored)):
        is_given = prim.opinion(name) and (prim.usd.GetAttribute(name).GetConnections() or prim.number(name, 0.0))
        if is_given and not prim.is_luncosims(name) and "LunCoProgramAPI" not in prim.schemas:
            raise prim.refusal(name, f"has no effect, as {reason}", "idle-input")


def _instead(name: str, known: set[str], removal: str) -> str:
    alike = (other for other in sorted(known) if abs(len(other) - len(name)) <= 1 and len(set(other) ^ set(name)) <= 2)
    return advice(name, alike, f"to run without it, {removal}")
