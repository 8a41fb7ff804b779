"""Finds values that are written in other units than the scene's. USD takes every number in the root layer's."""

import re
from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.regexes import regex
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.read.packages import SUFFIX
from luncosim_runtime.scene.read.prims import Prim, Reading

_LENGTH, _MASS, _UP = "metersPerUnit", "kilogramsPerUnit", "upAxis"
_USDS_METRES = 0.01
_STAGE_METADATA = (_UP, _MASS, "timeCodesPerSecond", "framesPerSecond", "startTimeCode", "endTimeCode")
_SIZED = ("xformOp:translate", "xformOp:transform", "phys", "drive:", "limit:", "size", "radius", "height", "points")
# A number with one of these names has both a length and a mass in its unit, unless it is listed below.
_PHYSICAL = regex(
    r"""(phys\w+|drive|limit|state|mjc|newton|urdf):.*
      | lunco:(raycast:(maxDistance|offset)|(prismaticSuspension|jointDamping|suspension):.*
              |motor:(stallTorque|rotorInertia)|gearbox:maxOutputTorque)""",
    re.VERBOSE,
)
_UNITLESS = regex(
    r"""physics:((static|dynamic)Friction|restitution|angularVelocity|principalAxes|localRot[01]|gravityDirection
                |coneAngle[01]Limit)
      | \w+:(angular|rot[XYZ]):(physics:)?(low|high|target(Position|Velocity)|position|velocity)
      | physx(RigidBody:(\w+Damping|maxAngularVelocity)|GearJoint:.*|Joint:jointFriction|VehicleAckermannSteering:.*)
      | mjc:(condim|priority|solmix|solref\w*|option:(timestep|impratio)) | newton:(rolling|torsional)Friction
      | newton:(delaySteps|timeStepsPerSecond)""",
    re.VERBOSE,
)
_ALONG_A_JOINT = regex(
    r"physics:(lower|upper)Limit|physxJoint:maxJointVelocity|newton:velocityLimit|mjc:(ref|springref|margin)"
    r"|physxMimicJoint:.*|newton:mimicCoef[01]"
)
_WITHOUT = {
    _LENGTH: regex(
        r"physics:mass|physxVehicleWheel:mass|mjc:compiler:setTotalMass|physxVehicleSuspension:spring\w+"
        r"|(drive:(linear|trans[XYZ]):physics|lunco:prismaticSuspension):(stiffness|damping)"
    ),
    _MASS: regex(
        r"physics:(velocity|centerOfMass|localPos[01]|(min|max)Distance|gravityMagnitude)"
        r"|physxRigidBody:maxLinearVelocity|physxVehicleWheel:(radius|width)|lunco:(raycast:.*|\w+:rest\w+)"
        rf"|.*:(low|high|target(Position|Velocity)|position|velocity)|{_ALONG_A_JOINT.pattern}"
    ),
}


def unlike_units(reading: Reading) -> Iterator[Diagnostic]:
    layers, stage = reading.layers, reading.layers.stage
    sublayers = set(stage.GetLayerStack())
    ours = {_LENGTH: reading.metres, _MASS: reading.kilograms, _UP: stage.GetMetadata(_UP)}
    for key, value in ours.items():
        for source, users in _layers_by_source(reading, key).items():
            is_stated = source.pseudoRoot.HasInfo(key)
            stated = source.pseudoRoot.GetInfo(key) if is_stated else _USDS_METRES
            if key == _UP:  # a part that is referenced is turned as its user likes
                differs, users = stated != value, users & sublayers & {source}
            else:
                differs = not isclose(stated, value, rel_tol=1e-6)
            if not differs or not users:
                continue
            ratio = stated / value if key == _LENGTH else 1.0
            if subject := next(_unconverted(reading, users, key), ""):
                fix = ", and convert its values"
            elif subject := next(_unscaled(reading, users, key, ratio), ""):
                can_scale = key == _LENGTH and source not in sublayers
                fix = f", or scale the prim that references it by {ratio:g}" if can_scale else ""
            else:
                continue
            has = f"{key} = {stated}" if is_stated else f"no {key}, which in USD means {stated}"
            message = (
                f"this layer has {has}, but {subject} is read with the {value} of {Path(layers.root.file).name}; "
                + (f"make them agree{fix}" if is_stated else f"state its {key}")
            )
            yield error("unit-mismatch", message, Origin(_file(reading, source), key if is_stated else "").locate())


def _file(reading: Reading, layer: Any) -> str:
    return reading.layers.origin(layer.pseudoRoot).file


def _layers_by_source(reading: Reading, key: str) -> dict[Any, set[Any]]:
    """Each layer that sets a unit, and those that go by it: one that says nothing follows the one that brings it in."""
    stage = reading.layers.stage
    used = {layer.identifier: layer for layer in stage.GetUsedLayers()}
    root = stage.GetRootLayer()
    found, waiting = {root: {root}}, [(root, root)]
    while waiting:
        above, inherited = waiting.pop()
        for layer in filter(None, map(used.get, above.GetCompositionAssetDependencies())):
            sets_it = layer.pseudoRoot.HasInfo(key) or (key == _LENGTH and _is_a_stage(reading, layer, above))
            source = layer if sets_it else inherited
            if layer not in found.setdefault(source, set()):
                found[source].add(layer)
                waiting.append((layer, source))
    del found[root]
    return dict(sorted(found.items(), key=lambda item: _file(reading, item[0])))


def _is_a_stage(reading: Reading, layer: Any, above: Any) -> bool:
    """Whether it was saved to be opened alone, and so has USD's default unit."""
    if layer.identifier in list(above.subLayerPaths):
        return False
    file = _file(reading, layer)
    if file.lower().endswith(SUFFIX):
        return file != _file(reading, above)
    return any(map(layer.pseudoRoot.HasInfo, _STAGE_METADATA))


def _given_by(prim: Prim, layers: set[Any]) -> list[str]:
    return [name for name in sorted(prim.asked & prim.authored) if (it := prim.opinion(name)) and it.layer in layers]


def _unconverted(reading: Reading, layers: set[Any], key: str) -> Iterator[str]:
    """The values with this unit in them that are not geometry, so that no scale converts them."""
    for prim in reading.prims if key != _UP else ():
        for name in _given_by(prim, layers):
            if _has_unit(prim, name, key) and not _is_in_a_prims_frame(prim, name):
                yield f"{prim.path}.{name}"


def _is_in_a_prims_frame(prim: Prim, name: str) -> bool:
    """A joint's anchor with no body is in the world's."""
    if name.startswith("physics:localPos"):
        return bool(prim.opinion(f"physics:body{name[-1]}"))
    return name == "physics:centerOfMass"


def _has_unit(prim: Prim, name: str, key: str) -> bool:
    if not _PHYSICAL.fullmatch(name) or _UNITLESS.fullmatch(name) or _WITHOUT[key].fullmatch(name):
        return False
    if prim.type == "PhysicsRevoluteJoint" and _ALONG_A_JOINT.fullmatch(name):
        return False
    numbers = np.asarray(getattr(prim.opinion(name), "default", None))
    if numbers.dtype.kind not in "fi":
        return False
    is_unset = name.endswith(("Distance", "gravityMagnitude")) and (numbers < 0).all()
    # Zero is the same in any unit, and so is the largest float, which exporters write for no limit.
    return not is_unset and bool(((numbers != 0) & (np.abs(numbers) < 1e38)).any())


def _unscaled(reading: Reading, layers: set[Any], key: str, ratio: float) -> Iterator[str]:
    """The physical prims that take their geometry from the layers."""
    for prim in reading.prims if key != _MASS else ():
        is_physical = any(schema.startswith("Phys") for schema in prim.schemas) or prim.type.startswith("Phys")
        is_sized = is_physical and any(name.startswith(_SIZED) for name in _given_by(prim, layers))
        if is_sized and not (key == _LENGTH and _is_rescaled(prim, ratio)):
            yield prim.path


def _is_rescaled(prim: Prim | None, ratio: float) -> bool:
    while prim:
        scales = [prim.vector(name) for name in prim.asked & prim.authored if name.startswith("xformOp:scale")]
        if any(
            np.allclose(scale, ratio, rtol=1e-4, atol=0)
            for scale in (*scales, np.linalg.norm(prim.transform[1], axis=1) / prim.reading.metres)
        ):
            return True
        prim = prim.parent
    return False
