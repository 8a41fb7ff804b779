"""USD text for a four-wheel rover, in the plane or in space. It drives along X in both."""

import math
from dataclasses import dataclass

from physics.stages import BODY, SOLID, G, made_of, material, prim

SKID, ACKERMANN = "PhysxVehicleTankDifferentialAPI", "PhysxVehicleAckermannSteeringAPI"
CHASSIS, WHEEL, RADIUS, MOMENT = 180.0, 5.0, 0.25, 0.2
MASS = CHASSIS + 4 * WHEEL
BASE, TRACK = 2.0, 1.6
SPRING, GRIP = 4000.0, 5000.0
RATIO, EFFICIENCY, ROTOR = 50.0, 0.8, 1e-4
CORNERS = {"FL": (1, -1), "FR": (1, 1), "RL": (-1, -1), "RR": (-1, 1)}


@dataclass(frozen=True)
class Rover:
    physical: bool = False
    torque: float = 12.0  # at each axle
    top_spin: float = 8.0
    friction: float = 0.8
    brake: float = 400.0
    drag: float = 0.0
    law: str = SKID

    def text(self, *lines, height=RADIUS):
        hull = prim("Cube", "Hull", "double size = 1", api=[SOLID], scale=(1, 0.1, 1))
        mass = f"float physics:mass = {CHASSIS}", "float3 physics:diagonalInertia = (60, 120, 80)"
        parts = [part for corner in CORNERS for part in self._corner(corner)]
        return prim("Xform", "Rover", *mass, hull, *parts, *lines, api=[BODY, self.law], at=(0, height, 0))

    def _corner(self, corner):
        ahead, aside = CORNERS[corner]
        drive = f"</Rover.outputs:drive_{'left' if aside < 0 else 'right'}>"
        steers = self.law == ACKERMANN and ahead > 0
        wires = (
            f"float inputs:drive.connect = {drive}",
            "float inputs:steer.connect = </Rover.outputs:steering>" * steers,
        )
        yield wheel(self, corner, (ahead * BASE / 2, 0, aside * TRACK / 2), *wires)
        yield prim(
            "Xform",
            f"Motor{corner}",
            f"float lunco:motor:stallTorque = {self.torque / RATIO / EFFICIENCY}",
            f"float lunco:motor:noLoadSpeed = {self.top_spin * RATIO}",
            f"float lunco:motor:rotorInertia = {ROTOR}",
            f"rel lunco:motor:drivenWheel = </Rover/{corner}>",
            api=["LunCoMotorAPI"],
        )
        yield prim(
            "Xform",
            f"Gears{corner}",
            f"float lunco:gearbox:ratio = {RATIO}",
            f"float lunco:gearbox:efficiency = {EFFICIENCY}",
            "float lunco:gearbox:maxOutputTorque = 1000",
            f"float inputs:torque.connect = </Rover/Motor{corner}.outputs:torque>",
            api=["LunCoGearboxAPI"],
        )
        if self.physical:
            ends = "rel physics:body0 = </Rover>", f"rel physics:body1 = </Rover/{corner}>"
            yield prim("PhysicsRevoluteJoint", f"Hinge{corner}", *ends, 'uniform token physics:axis = "Z"')

    def ground(self):
        floor = prim(
            "Cube", "Ground", "double size = 1", made_of("Soil"), api=[SOLID], at=(0, -1, 0), scale=(200, 2, 200)
        )
        return floor + "\n" + material("Soil", self.friction, self.friction)


RAYCAST = (
    "float2 physxVehicleTire:lateralStiffnessGraph = (1, 3000)",
    "float lunco:suspension:restLength = 0.4",
    f"float physxVehicleSuspension:springStrength = {SPRING}",
    "float physxVehicleSuspension:springDamperRate = 600",
)


def wheel(rover, name, at, *lines):
    return prim(
        "Cylinder",
        name,
        'uniform token axis = "Z"',
        f"double radius = {RADIUS}",
        "double height = 0.1",
        f"float physxVehicleWheel:radius = {RADIUS}",
        "float physxVehicleWheel:width = 0.1",
        f"float physxVehicleWheel:mass = {WHEEL}",
        f"float physxVehicleWheel:moi = {MOMENT}",
        f"float physxVehicleWheel:dampingRate = {rover.drag}",
        f"float physxVehicleWheel:maxBrakeTorque = {rover.brake}",
        f"float physics:dynamicFriction = {rover.friction}",
        f"float physxVehicleTire:longitudinalStiffness = {GRIP}",
        "float physxVehicleTire:restLoad = 80",
        *(() if rover.physical else RAYCAST),
        *lines,
        api=[BODY, "PhysxVehicleWheelAPI"],
        at=at,
    )


def scene(planar, *prims, slope=0.0):
    """Gravity leans back by the slope, so that X is uphill."""
    lines = (
        f"float physics:gravityMagnitude = {G}",
        f"vector3f physics:gravityDirection = ({-math.sin(slope)}, {-math.cos(slope)}, 0)",
        f"uniform bool lunco:physics:planar = {str(planar).lower()}",
    )
    return "\n".join([prim("PhysicsScene", "Scene", *lines), *prims, ""])


def commands(**values):
    return "\n".join(f"float inputs:{name} = {value}" for name, value in values.items())
