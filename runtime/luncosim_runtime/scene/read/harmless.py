"""The one list of what cannot affect the simulation. Whatever is neither read nor here is refused."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from pxr import Gf, UsdGeom, Vt

from luncosim_core.regexes import regex
from luncosim_runtime.scene.read.arcs import deleted_schemas
from luncosim_runtime.scene.read.layers import DISPLAY_TYPES
from luncosim_runtime.scene.read.prims import Prim


def _any_of(pattern: str) -> re.Pattern[str]:
    return regex(pattern, re.VERBOSE)


# Besides DISPLAY_TYPES. A collider of any of these is refused where shapes are read.
TYPES = _any_of(
    r"""(Basis|Nurbs|Hermite)Curves | NurbsPatch | Points | TetMesh | (Capsule|Cylinder)_1 | GeomSubset
      | Volume | (OpenVDB|Field3D)Asset | Skel(Root|eton|Animation) | BlendShape | SpatialAudio | Backdrop
      | Render(Settings|Product|Var|Pass) | LunCoEnvironment
      # A pose that MuJoCo takes only when told to; a graph, whose nodes are judged one by one.
      | MjcKeyframe | OmniGraph"""
)
SCHEMAS = _any_of(
    r"""(LunCo(Avatar|Camera|CameraPath|CameraTrack|Dome|ProceduralSky|Light|Shadow|Surface|Lathe|Billboard|Marker
              |SuspensionVisual|UiSchema|Catalog|Tutorial|TutorialTrack|SceneFlow|Mission|MissionTrajectory
              |MissionSpacecraft|Net|Telemetry|MountSocket|MountPlug)
      # Drawing.
      | Shadow | Shaping | (Mesh|Volume)?Light | (Light)?List | NodeDef | CoordSys | SkelBinding | Visibility | Motion
      | MaterialXConfig | ColorSpace(Definition)? | OmniRtx\w+
      # Labels and bookkeeping.
      | GeomModel | Semantics(Labels)? | SceneGraphPrim | NodeGraphNode | UIHints | AssetPreviews | Accessibility
      | Isaac(Robot|Link|Joint|Site|ReferencePoint) | Mjc(Site|Imageable) | NewtonSite | TensorPhysicsArticulationRoot
      | warpScene
      # Tuning for other solvers.
      | PhysicsArticulationRoot | PhysxContactReport | PhysxCookedData
      | Physx(ConvexHull|ConvexDecomposition|TriangleMesh(Simplification)?|SDFMesh|SphereFill)Collision
    )API | OmniRtx\w+API_\d+"""
)
_ANYWHERE = _any_of(
    r"""# Drawing, and labels.
        visibility | purpose | proxyPrim | extent | extentsHint | doubleSided | refinement(EnableOverride|Level)
      | (primvars|ui|skel|model|motion|semantics?|render|ri|rtx|coordSys|colorSpace|accessibility):.*
      | material:binding(:.*)? | collection:(?!components:|colliders:).*
      # LunCoSim's window, catalogue and key bindings.
      | lunco:(camera\w*|activeCamera|avatar|path|dome|env|light|shadow|surface|lathe|billboard|marker|suspensionVisual
              |ui|interaction|spawnable|spawnLift|catalogId|description|scenario|landingLocation|tutorial|track
              |nextScene|notHeadlessTestable|mission|trajectory|spacecraft|net|telemetry|mount
              |asset\w*|placeholder|terrain|body|solarTracked)(:.*)?
      | lunco:layer:(lodViz|colliderRing|targetRes)
      | lunco:factor
      # Ratings and indices that no law uses.
      | lunco:(program:realtimeSafe|motor:(continuousTorque|driveInstance)|tire:minValidatedSpeed)
      | physxVehicleWheelAttachment:index
      # Exporters' bookkeeping, and results that they saved.
      | physics:(engine|tensor:.*|newton:articulation_index)
      | state:\w+:physics:appliedForce | mjc:group | singleSided
      | physxMimicJoint:\w+:referenceJointAxis | urdf:(calibration|safety_controller):\w+ | mjcf:\w+:name
      | isaac:(nameOverride|namespace|[dD]escription|license|version|source|changelog|robotType|forwardAxis
              |physics:(robot(Links|Joints)|index|DofOffsetOpOrder|\w+:DoFOffset))
      # How other solvers step.
      | newton:(maxSolverIterations|collapse_fixed_joints) | mjc:torqueScale
      | mjc:option:(integrator|jacobian|solver|magnetic|sdf_initpoints|(\w+_)?(iterations|tolerance))
      | mjc:flag:(autoreset|energy|eulerdamp|fwdinv|invdiscrete|island|midphase|multiccd|nativeccd
                 |sensor|warmstart)
      | mjc:compiler:(alignFree|angle|autoLimits|fitAABB|fuseStatic|saveInertial|useThread)
      | physxMaterial:improvePatchFriction | physxRigidBody:retainAccelerations | physxLimit:\w+:contactDistance
      # Tuning for other solvers.
      | physics:(excludeFromArticulation|simulationOwner) | lunco:wheel:driveDamping
      | physx(ContactReport|CookedData):.* | physxScene:(?!invertCollisionGroupFilter|updateType).*
      | physx(ConvexHull|ConvexDecomposition|TriangleMesh(Simplification)?|SDFMesh|SphereFill)Collision:.*
      | newton:(maxHullVertices|contactGap|hydroelasticStiffness|shellThickness
               |sdf(MaxResolution|NarrowBand(Inner|Outer)|Padding|TargetVoxelSize|TextureFormat))
      | physx\w+:(solver\w+|sleepThreshold|stabilizationThreshold|enable\w*CCD|contactOffset|maxDepenetrationVelocity
                 |articulationEnabled)"""
)
_OF_BODIES = (
    r"physics:(kinematicEnabled|startsAsleep|(angularV|v)elocity|mass|density|centerOfMass|diagonalInertia|principalAxes)"
    r"|physxRigidBody:(linear|angular)Damping"
)
_Condition = Callable[[Prim, str], bool]


def _is_zero(prim: Prim, name: str) -> bool:
    attribute = prim.usd.GetAttribute(name)
    value = attribute.Get() if attribute and not attribute.GetNumTimeSamples() else None
    return not any(value) if isinstance(value, Gf.Vec3f | Gf.Vec3d) else isinstance(value, int | float) and not value


def _is(*values: object) -> _Condition:
    return lambda prim, name: prim.usd.GetAttribute(name).Get() in values if prim.usd.HasAttribute(name) else False


def _is_text(prim: Prim, name: str) -> bool:
    return prim.usd.HasAttribute(name) and isinstance(prim.usd.GetAttribute(name).Get(), str)


def _is_endless(prim: Prim, name: str) -> bool:
    end = -math.inf if "lower" in name else math.inf
    return _is(end, Gf.Vec3f(end))(prim, name)


def _in_stage(holds: Callable[[Prim], bool]) -> _Condition:
    return lambda prim, _: any(map(holds, prim.reading.prims))


def _repeats_inertia(prim: Prim, name: str) -> bool:
    full, moments = (prim.usd.GetAttribute(it) for it in (name, "physics:diagonalInertia"))
    if not (full and moments and isinstance(full.Get(), Vt.DoubleArray) and len(full.Get()) == 6 and moments.Get()):
        return False
    xx, yy, zz, xy, xz, yz = full.Get()
    principal = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    return bool(np.allclose(principal, sorted(moments.Get()), rtol=1e-3, atol=0))


def _repeats_default_gravity(prim: Prim, name: str) -> bool:
    if prim.type != "PhysicsScene" or prim.names_in("physics:gravity") or not prim.usd.HasAttribute(name):
        return False
    value, reading = prim.usd.GetAttribute(name).Get(), prim.reading
    return isinstance(value, Gf.Vec3f) and np.allclose(value @ reading.turn * reading.metres, (0, -9.81, 0), atol=0.005)


def _is_mujocos_own_inertia(prim: Prim, name: str) -> bool:
    """With "true", MuJoCo throws away what is authored on a body with shapes."""
    has_authored = _in_stage(
        lambda it: (
            "PhysicsCollisionAPI" in it.schemas and "physics:mass" in it.reading.by_path.get(it.body, prim).authored
        )
    )
    return _is("auto", "false")(prim, name) or not has_authored(prim, name)


def _off(switch: str) -> _Condition:
    return lambda prim, _: switch in prim.authored and _is_zero(prim, switch)


def _is_switched_off(prim: Prim | None, name: str) -> bool:
    """A collider, or a shape in a group that is one."""
    while prim and "PhysicsCollisionAPI" not in prim.schemas:
        prim = prim.parent
    return bool(prim and _off("physics:collisionEnabled")(prim, name))


def _applies(schema: str) -> _Condition:
    return lambda prim, _: schema in prim.schemas


def _only_draws(prim: Prim, name: str) -> bool:
    if DISPLAY_TYPES.fullmatch(prim.type):
        return not name.lower().startswith("phys")
    is_drawn = prim.usd.IsA(UsdGeom.Boundable) or TYPES.fullmatch(prim.type)
    return bool(is_drawn) and ":" not in name and name in prim.usd.GetPrimDefinition().GetPropertyNames()


def _is_reordered_away(prim: Prim, name: str) -> bool:
    """The layer that gave the operation its value listed it, and a stronger one has replaced that list."""
    order = prim.opinion(name).owner.attributes.get("xformOpOrder")
    return bool(order) and isinstance(order.default, Vt.TokenArray) and name in order.default


def _is_of_deleted_schema(prim: Prim, name: str) -> bool:
    """As physxForce:force is of PhysxForceAPI, and lunco:policy:name of LunCoPolicyAPI."""
    namespace = name.replace("lunco:", "lunco", 1).partition(":")[0].lower()
    deleted = (schema.partition(":") for schema in deleted_schemas(prim.usd))
    return any(kind.lower().startswith(namespace) and (not own or f":{own}:" in name) for kind, _, own in deleted)


def _is_of_other_layer(prim: Prim, name: str) -> bool:
    is_other = prim.text("lunco:layer") not in ("", "dem") and name != "lunco:layer:demSource"
    return is_other or not prim.flag("lunco:layer:enabled", True)


def _is_on_scene(prim: Prim, _: str) -> bool:
    """Such a value is read wherever something is soft or delayed."""
    return prim.type == "PhysicsScene"


_is_out_of_mesh = _off("drive:angular:physics:stiffness")
# Names, and where they change nothing.
_WHERE: tuple[tuple[re.Pattern[str], _Condition], ...] = tuple(
    (regex(names), condition)
    for names, condition in (
        (r".*", _only_draws),
        (r"xformOp:.*", _is_reordered_away),
        # Exporters write these out at values that change nothing.
        (
            r"physx\w+:(disableGravity|locked(Pos|Rot)Axis|restOffset|jointFriction|armature|toeAngle|camber\w+)",
            _is_zero,
        ),
        (rf"physics:(collision|rigidBody)Enabled|state:\w+:physics:(position|velocity)|{_OF_BODIES}", _is_zero),
        (
            r"physics:linearVelocity|physxMaterial:compliantContact\w+|newton:contactAdhesion"
            r"|physxLimit:\w+:(stiffness|damping|restitution|bounceThreshold)"
            r"|physxMimicJoint:\w+:(naturalFrequency|dampingRatio)"
            r"|mjc:(margin|gap|priority|shellinertia|coef[234]|actuatorgravcomp|actEarly|jointInParent|body:gravcomp)"
            r"|mjc:(option:(density|viscosity|wind)|compiler:(bound(Mass|Inertia)|balanceInertia)|flag:override)",
            _is_zero,
        ),
        (r"physxRigidBody:enableGyroscopicForces|mjc:flag:(?!override).*", _is(True)),
        (r"physxCollision:restOffset|newton:contact(FrictionGain|Adhesion)", _is(-math.inf)),
        (r"newton:limit(Stiffness|Damping)", _is(-math.inf, math.inf)),
        (r"mjc:solmix", _is(1)),
        (r"physxScene:updateType", _is("Synchronous", "Asynchronous")),
        (r"physxScene:invertCollisionGroupFilter", _is_zero),
        (r"mjc:(maxhullvert|actDim)", _is(-1)),
        (r"mjc:inertia", _is("exact", "legacy")),
        (r"mjc:compiler:inertiaFromGeom", _is_mujocos_own_inertia),
        (r"newton:inertia", _repeats_inertia),
        # The converter keeps the XML that it does not know as text.
        (r"urdf:(?!dynamics:(damping|friction)$|limit:(effort|velocity)$).*", _is_text),
        (r"gravity", _repeats_default_gravity),
        (r"newton:contact(Stiffness|Damping)", _is(-math.inf)),
        # On a material that no collider is bound to.
        (
            r"(mjc|newton):(torsional|rolling)[fF]riction|newton:contact(Stiffness|Damping)",
            lambda prim, _: prim.type == "Material" and "physics:dynamicFriction" not in prim.asked,
        ),
        (r"(mjc|newton):(torsional|rolling)[fF]riction", _is_zero),
        # Of a layer that only draws, is switched off, or is refused as a whole.
        (r"lunco:layer:.*", _is_of_other_layer),
        # What has nothing to act on.
        (
            r"physxScene:invertCollisionGroupFilter",
            lambda prim, _: all(it.type != "PhysicsCollisionGroup" for it in prim.reading.prims),
        ),
        (r"mjc:(option:(timestep|cone|impratio)|flag:refsafe)|newton:timeStepsPerSecond", _is_on_scene),
        (r"mjc:actuatorfrc(limited|range:m(in|ax))", _applies("MjcJointAPI")),
        (r"physics:axis|(physxJoint|physxLimit|newton|urdf):.*", lambda prim, _: prim.type == "PhysicsFixedJoint"),
        (r"physics:(lower|upper)Limit", _is_endless),
        (r"mjc:(qpos|qvel|act|ctrl|mpos|mquat|time)", lambda prim, _: prim.type == "MjcKeyframe"),
        (r"[^:]*", lambda prim, _: prim.type == "OmniGraph"),
        (r"physxArticulation:enabledSelfCollisions|newton:selfCollisionEnabled", _is(True)),
        (r"(physx\w+|newton|mjc|state|urdf):.*", _off("physics:jointEnabled")),
        # What its author has switched off.
        (r"(physx|lunco:)\w+:.*", _is_of_deleted_schema),
        (_OF_BODIES, _off("physics:rigidBodyEnabled")),
        (r"physics:(mass|density|centerOfMass|diagonalInertia|principalAxes|approximation)", _is_switched_off),
        (r"mjc:(solref|solimp|solmix|condim|priority|margin)|newton:contactMargin", _is_switched_off),
        (r"newton:(contactMargin|hydroelasticEnabled)", _is_zero),
        (r"newton:massModel", lambda prim, name: prim.text(name) == "solid"),
        (
            r"(physics|physxGearJoint|drive|limit|lunco:(jointDamping|prismaticSuspension)):.*",
            _off("physics:jointEnabled"),
        ),
        (r"(physics|physxGearJoint|drive):.*", lambda prim, name: _is_gear(prim) and _is_out_of_mesh(prim, name)),
        (r"lunco:link:(class|peers|maxRangeM|minElevationDeg)", _off("lunco:linkNode")),
        (r"lunco:wifi:maxRangeM", _off("lunco:wifiNode")),
        # What UsdPhysics gives a meaning only beside another value, or where no mass is given.
        (r"physics:(density|principalAxes)", lambda prim, _: "physics:mass" in prim.asked),
        (r"physics:approximation", lambda prim, _: prim.type != "Mesh" and "physics:mass" in prim.asked),
        (r"physics:axis", lambda prim, _: prim.type == "PhysicsSphericalJoint"),
        # A gear takes its bodies and its axes from its hinges.
        (r"physics:(body|localPos|localRot)[01]", lambda prim, _: _is_gear(prim)),
        # A part may carry values for a use that not every scene makes of it.
        (
            r"physics:((static|dynamic)Friction|restitution|density)|physxMaterial:(friction|restitution)CombineMode",
            _applies("PhysicsMaterialAPI"),
        ),
        (r"physxVehicleTire:(longitudinalStiffness|restLoad)", lambda prim, _: "physics:dynamicFriction" in prim.asked),
        (r"lunco:wheel:steerAxis", _applies("PhysxVehicleWheelAPI")),
        (r"physxVehicleAckermannSteering:maxSteerAngle", _applies("PhysxVehicleAckermannSteeringAPI")),
        (r"lunco:(factor|offset):.*", lambda prim, name: f"inputs:{name.split(':', 2)[2]}" in prim.authored),
    )
)


def _is_gear(prim: Prim) -> bool:
    return prim.type == "PhysxPhysicsGearJoint"


@lru_cache(maxsize=4096)
def is_harmless_anywhere(name: str) -> bool:
    return bool(_ANYWHERE.fullmatch(name))


def is_harmless(prim: Prim, name: str) -> bool:
    """Of a property that no reader asked for."""
    return is_harmless_anywhere(name) or any(names.fullmatch(name) and holds(prim, name) for names, holds in _WHERE)
