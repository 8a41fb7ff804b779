"""The ports and events of route followers."""

from collections.abc import Iterator

from luncosim_runtime.physics.ports import PhysicsPort, axes
from luncosim_runtime.physics.vehicles.ports import COMMANDS
from luncosim_runtime.scene.mission import Mission

BLOCKED, RESUMED = "drive.blocked", "drive.resumed"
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
        if path not in vehicles:
            outputs["piloted"] = "", ""
        yield from (PhysicsPort(path, "out", name, *its, 0.0, origin) for name, its in outputs.items())
