"""What would change a simulation and is not simulated here. It is refused by name, never skipped."""

import re

from luncosim_runtime.scene.read.prims import Prim

_VEHICLE = "build the wheel from a body, a joint and a torque"
_SCHEMAS = {
    "LunCoEnvironmentProbeAPI": "author the values as inputs",
    "LunCoLinkAPI": "model the link in Modelica",
    "LunCoPrismaticSuspensionAPI": "use PhysicsDriveAPI:linear",
    "LunCoJointDampingAPI": "use a PhysicsDriveAPI's damping",
    "LunCo(Wheel|Motor|Gearbox|Tire|Suspension|DriveKernel|DriveMixTerm)API": _VEHICLE,
    r"PhysxVehicle\w+API": _VEHICLE,
}
_TYPES = {"PhysxPhysicsGearJoint": "couple the joints through a model"}


def refuse_unsupported(prim: Prim) -> None:
    if prim.type in _TYPES:
        raise prim.refusal("", f"is a {prim.type}, which is not supported; {_TYPES[prim.type]}", "unsupported")
    for schema in sorted(prim.schemas):
        for pattern, fix in _SCHEMAS.items():
            if re.fullmatch(pattern, schema):
                raise prim.refusal("", f"applies {schema}, which is not supported; {fix}", "unsupported")
