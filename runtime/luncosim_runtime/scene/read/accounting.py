"""Accounts for each authored property that no reader asked for: it is harmless, the author's own note, or refused."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from luncosim_core.diagnostics import Diagnostic
from luncosim_core.quantity_names import is_other_quantity
from luncosim_core.regexes import regex
from luncosim_runtime.scene.mission import Note
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.harmless import is_harmless, is_harmless_anywhere
from luncosim_runtime.scene.read.prims import Prim, Reading

_OUR_NAMESPACES = (
    "inputs",
    "outputs",
    "connectors",
    "info",
    "lunco",
    "physics",
    "drive",
    "limit",
    "xformOp",
    "collection",
)
# Other simulators' names change the motion there, so they are nobody's notes.
_FOREIGN = regex(
    r"(physx\w*|mjcf?|mujoco|newton|warp|drake|omniphysics|state|urdf|sdformat|gazebo|(py)?bullet|isaac):.*"
)
_NEARLY = 0.82  # of difflib's ratio: one slip in a word of six letters
# A reader asks for these only where they apply, such as a limit on the kind of joint that has one.
_READ_SOMEWHERE = regex(
    r"""(xformOp|collection|drive|limit):.* | lunco:(param|factor|offset|limit):.*
      | info:(sourceAsset(:subIdentifier)?|sourceCode|implementationSource|id)
      | lunco:program:(communicationPeriod|tolerance|sampled|timeout|compiler|files|protocol|isolated)
      | lunco:event:(name|severity|latched|qualificationTime)
      | lunco:(factor|port|feedback|triggerZone|waypoint|driveKernel|synthesizer|body|linkNode|occluder)
      | lunco:(physics:(tick|planar|gravity(Field|Degree)?|thirdBodies)|time:epoch(Jd)?|anchor:(body|lat|lon|height))
      | lunco:(link:(class|peers|maxRangeM|minElevationDeg)|libration:(primary|secondary|point))
      | lunco:route:(source|latLon|names|notes|param:.*) | lunco:anchor:inScene
      | lunco:plan:(source|sheet|route|speed|radius)
      | lunco:layer:(demSource|windowM|plainHeightM|enabled)
      | lunco:(wifiNode|wifi:maxRangeM|solarTracked)
      | lunco:orbit:(source|body|semiMajorAxisM|eccentricity|(inclination|raan|argPeriapsis|meanAnomaly)Deg|epoch(Jd)?)
      | lunco:orbit:(nodeLongitudeDeg|positionM|velocityMps)
      | lunco:(forceActuator:(direction|maxForce|commandOutput)|torqueActuator:(axis|maxTorque))
      | lunco:(raycast:(axis|maxDistance|offset)|jointDamping:(linear|angular))
      | lunco:prismaticSuspension:(restPosition|stiffness|damping|yieldForce|maxForce)
      | lunco:(wheel:(steerAxis|driveDamping)|tire:minValidatedSpeed|suspension:restLength)
      | lunco:motor:(stallTorque|noLoadSpeed|continuousTorque|rotorInertia|drivenWheel|driveInstance)
      | lunco:follower:(topSpeed|turnRateDeg|maxSlopeDeg|wheelbase|track|clearance|slip)
      | lunco:gearbox:(ratio|efficiency|backlash|maxOutputTorque)
      | physics:((rigidBody|kinematic|collision|joint)Enabled|velocity|angularVelocity|gravity(Direction|Magnitude)
                |startsAsleep|mass|density|centerOfMass|diagonalInertia|principalAxes|approximation|(static|dynamic)Friction
                |restitution|filtered(Pairs|Groups)|invertFilteredGroups|mergeGroup|(body|localPos|localRot)[01]|axis
                |(lower|upper|coneAngle[01])Limit|(min|max)Distance|break(Force|Torque))
      | physx(RigidBody:(linear|angular)Damping|GearJoint:(hinge[01]|gearRatio))
      | physxMaterial:(friction|restitution)CombineMode
      | physxVehicleWheel:(radius|width|mass|moi|dampingRate|maxBrakeTorque)
      | physxVehicleWheelAttachment:(index|wheel|tire|suspension)
      | physxVehicleTire:(longitudinalStiffness|lateralStiffnessGraph|restLoad)
      | physxVehicle(Suspension:spring(Strength|DamperRate)|AckermannSteering:(maxSteerAngle|strength))""",
    re.VERBOSE,
)
_REMEDIES = {
    r"xformOp:.*": "list it in xformOpOrder",
    r"physics:(mass|density|centerOfMass|diagonalInertia|principalAxes)": "put it on a rigid body or on a collider",
    r"physics:(collisionEnabled|approximation)": "put it on a shape with PhysicsCollisionAPI",
    r"physics:((rigidBody|kinematic)Enabled|(angularV|v)elocity)": "put it on a prim with PhysicsRigidBodyAPI",
    r"physics:gravity.*|lunco:physics:.*": "put it on the PhysicsScene",
    r"physxVehicleSuspension:.*|lunco:suspension:.*": "put it on a raycast wheel, as a hinged one has no spring",
    r"lunco:plan:(sheet|route|speed|radius)": "put it beside lunco:plan:source",
    r"lunco:route:(names|param:.*)": "put it beside lunco:route:latLon",
    r"lunco:follower:.*": "put it on a prim with LunCoRouteFollowerAPI",
    r"lunco:layer:.*": 'put it on a prim that has lunco:layer = "dem"',
    r"lunco:link:.*": "put it on the prim that has lunco:linkNode = true",
    r"lunco:(factor|offset):.*": "put it on the port that has the .connect",
}


def account_for_properties(reading: Reading, cut_short: bool) -> list[Note]:
    """After every reader has run. Each statement is refused once, as a part that is used often repeats it."""
    notes: list[Note] = []
    refused: dict[object, Diagnostic] = {}

    def account(prim: Prim) -> None:
        for name in sorted(prim.authored - prim.asked):
            if is_harmless_anywhere(name) or not (spec := prim.opinion(name)) or is_harmless(prim, name):
                continue
            if (statement := (spec.layer, spec.path)) in refused:
                continue
            origin = reading.layers.origin(spec)
            # After an error, a reader may not have got as far as asking.
            is_excused = _READ_SOMEWHERE.fullmatch(name) and (cut_short or prim.is_luncosims(name))
            if is_excused or origin.file == COMMAND_LINE:  # a --set has a check of its own
                continue
            if problem := _problem(prim, name):
                code = "unsupported" if _FOREIGN.fullmatch(name) else "unknown-attribute"
                at = origin if prim.opinion(name).HasInfo("default") else prim.origin(name, suffix=_suffix(prim, name))
                (refused[statement],) = prim.refusal(name, problem, code, at).diagnostics
            elif "LunCoProgramAPI" in prim.schemas and not _is_text(prim, name):
                notes.append(Note(prim.path, name, origin))

    reading.each([prim for prim in reading.prims if prim.path not in reading.unread], account)
    reading.diagnostics += refused.values()
    return notes


def is_simulated(name: str) -> bool:
    """Whether the name could mean something to a simulation, on some prim."""
    is_claimed = name.partition(":")[0] in _OUR_NAMESPACES or _FOREIGN.fullmatch(name)
    return bool(is_claimed or name in ("size", "radius", "height")) and not is_harmless_anywhere(name)


def _is_text(prim: Prim, name: str) -> bool:
    return isinstance(getattr(prim.opinion(name), "default", None), str)


def _suffix(prim: Prim, name: str) -> str:
    return ".connect" if prim.opinion(name).HasInfo("connectionPaths") else ""


def _problem(prim: Prim, name: str) -> str:
    """Empty for a note."""
    namespace, colon, rest = name.partition(":")
    if _READ_SOMEWHERE.fullmatch(name):
        fix = next((fix for names, fix in _REMEDIES.items() if re.fullmatch(names, name)), "")
        meant = "" if fix else _nearest(name, prim.asked - prim.authored, 0.9)
        fix = f"did you mean {meant}?" if meant else f"{fix or 'move it to a prim that uses it'}, or remove it"
        return f"has no effect on this prim; {fix}"
    if _FOREIGN.fullmatch(name):
        spec = prim.opinion(name)
        is_parts = spec.HasInfo("default") and spec.layer != prim.usd.GetStage().GetRootLayer()
        block = f", or write {spec.typeName} {name} = None over it" if is_parts else ""
        return f"is not supported; {_instead(prim, name, f'to run without it, remove it{block}')}"
    if colon and namespace in _OUR_NAMESPACES:
        return f"is not simulated; {_instead(prim, name, 'remove it, or keep it as a note in a namespace of your own')}"
    if colon and (meant := _namespace_like(namespace)):
        return f"is not read; did you mean {meant}:{rest}?"
    attribute = prim.usd.GetAttribute(name)
    if attribute and attribute.HasAuthoredConnections():
        return f"is wired, but is no port; did you mean inputs:{rest or name}?"
    leaves = {asked.rpartition(":")[2]: asked for asked in sorted(prim.asked)}
    is_text = _is_text(prim, name)
    if meant := _nearest(name, prim.asked, 0.9) or ("" if colon or is_text else leaves.get(_nearest(name, leaves), "")):
        return f"is not read; did you mean {meant}?"
    if colon or prim.usd.GetProperty(name).IsCustom():
        return ""
    port = f"a model's value is written inputs:{name}, and " if "LunCoProgramAPI" in prim.schemas else ""
    return f"is not read on this prim; {port}a note is marked `custom`"


def _instead(prim: Prim, name: str, otherwise: str) -> str:
    meant = _nearest(name, prim.asked)
    return f"did you mean {meant}?" if meant else otherwise


@lru_cache(maxsize=256)
def _namespace_like(namespace: str) -> str:
    swapped = (ours for ours in _OUR_NAMESPACES if sorted(ours) == sorted(namespace))
    return _nearest(namespace, _OUR_NAMESPACES) or next(swapped, "")


def _nearest(name: str, known: Iterable[str], cutoff: float = _NEARLY) -> str:
    by_lower = {other.lower(): other for other in sorted(known) if other != name}
    close = (by_lower[it] for it in get_close_matches(name.lower(), by_lower, 10, cutoff))
    return next((other for other in close if not is_other_quantity(name, other)), "")
