"""The ranges that physics holds its outputs to, whatever is asked of them."""

import math
from collections.abc import Iterator

from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.verification.facts import Cap

POSITIONS = {"revolute": "angle", "prismatic": "displacement"}  # by the kind of joint


def caps_of(mechanics: Mechanics, prim: str, name: str) -> Iterator[Cap]:
    """Of that output, in SI."""
    for joint in (it for it in mechanics.joints if it.path == prim and it.kind in POSITIONS):
        freedom = joint.freedoms[0]
        if name == POSITIONS[joint.kind] and not freedom.soft_stops:
            yield Cap(f"the stop of {prim}", freedom.low, freedom.high)
        if name == "velocity":
            yield _either_way(f"the speed limit of {prim}", freedom.most_speed)
        if name == "force":
            actuators = [it for it in mechanics.actuators if it.joint == prim]
            yield from (Cap(f"the force range of {it.path}", *it.forces, is_sole=False) for it in actuators)
            if drive := freedom.drive:
                has_stops = any(map(math.isfinite, (freedom.low, freedom.high, freedom.most_speed)))
                is_shared = has_stops or actuators or freedom.spring or freedom.friction or any(joint.damping)
                yield Cap(f"the maxForce of {prim}", -drive.max_force, drive.max_force, not is_shared)
    for vehicle in mechanics.vehicles:
        if vehicle.path == prim and name in vehicle.outputs:
            yield _either_way(f"the full demand of {prim}", 1.0)
        for wheel in vehicle.wheels:
            if (motor := wheel.motor) and name == "torque" and prim in (motor.path, motor.gearbox):
                most = motor.peak_torque / (motor.leverage if prim == motor.path else 1.0)
                yield _either_way(f"the stall torque of {motor.path}", abs(most))
            if (steering := wheel.steering) and name == "steer_angle" and prim == wheel.path:
                sine, cosine = math.sin(steering.lock), math.cos(steering.lock)
                low, high = sorted(math.atan2(it, cosine - steering.toe * it) for it in (-sine, sine))
                yield Cap(f"the steering lock of {prim}", low, high)


def _either_way(what: str, most: float) -> Cap:
    return Cap(what, -most, most)
