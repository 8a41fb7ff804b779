"""The ports and events of route followers."""

from collections.abc import Iterator

from luncosim_runtime.physics.ports import PhysicsPort, axes, physics_ports
from luncosim_runtime.physics.vehicles.ports import COMMANDS, TYRE_PORTS, vehicle_ports
from luncosim_runtime.scene.mission import Mission

BLOCKED, RESUMED = "drive.blocked", "drive.resumed"
ON_WHEELS = "on_wheels"
# As a body has them, with their units and frames.
MOTION = {
    **dict.fromkeys(axes("position"), ("m", "world")),
    **dict.fromkeys(axes("velocity"), ("m/s", "world")),
    "speed": ("m/s", ""),
    **dict.fromkeys(("quat_w", *axes("quat")), ("1", "")),
    **dict.fromkeys(("yaw", "pitch", "roll"), ("rad", "")),
    **dict.fromkeys(axes("angvel"), ("rad/s", "world")),
}
GROUND = {"tilt": "rad", "slope": "rad", "slip": "1", "distance": "m", "blocked": "1"}
# Each is a mean over the last tick, so that a model adds up the right energy however long that is.
EFFORT = {"driving": "1", "wheel_speed": "m/s", "climb": "rad"}


def follower_ports(mission: Mission) -> Iterator[PhysicsPort]:
    vehicles = {it.path for it in mission.mechanics.vehicles}
    for follower in mission.mechanics.followers:
        path, origin = follower.path, follower.origin
        outputs = {name: (unit, "") for name, unit in (GROUND | EFFORT).items()}
        if follower.rating:
            outputs = MOTION | outputs | dict.fromkeys(axes("com"), ("m", "body"))
            yield from (PhysicsPort(path, "in", name, "", "", 0.0, origin) for name in COMMANDS)
            yield PhysicsPort(path, "in", "supply", "1", "", 1.0, origin)
        else:
            outputs["following"] = "1", ""
            yield PhysicsPort(path, "out", ON_WHEELS, "1", "", 1.0, origin)
        if path not in vehicles:
            outputs["piloted"] = "", ""
        yield from (PhysicsPort(path, "out", name, *its, 0.0, origin) for name, its in outputs.items())


def held_ports(mission: Mission, vessel: str) -> Iterator[PhysicsPort]:
    """The outputs that are only placeholders while a vehicle with wheels follows. It passes through fixed colliders."""
    mechanics = mission.mechanics
    vehicle = next(it for it in mechanics.vehicles if it.path == vessel)
    bodies = {it.path for it in mechanics.bodies if it.path.partition(".")[0] in vehicle.bodies}
    joints = {it.path for it in mechanics.joints if not bodies.isdisjoint(it.bodies)}
    solids = {it.path for it in mechanics.colliders if not it.body or it.body in bodies}
    parts = bodies | solids | {it.path for it in vehicle.wheels}
    names = {*axes("acceleration"), "contact", "contact_force", "steer_angle", *TYRE_PORTS}
    for port in (*physics_ports(mechanics), *vehicle_ports(mechanics)):
        if port.direction == "out" and (port.prim in joints or (port.prim in parts and port.name in names)):
            yield port
