"""The steady speed of a vehicle with wheels, from the same laws of motors, bearings and tyres that physics steps."""

import math
from collections.abc import Iterator

from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.vectors import cross, dot, minus
from luncosim_runtime.scene.vehicles import PhysicalWheel, RaycastWheel, Vehicle, Wheel
from luncosim_runtime.traverse.gaits import Pace
from luncosim_runtime.traverse.motion import Move

_NO_SLIP = 1e7  # N per m/s, for a tyre that grips until it slides


class WheeledGait:
    """Every motor gets the throttle, and the wheels share the load evenly."""

    SAVED = ("weight",)

    def __init__(self, follower: Follower, vehicle: Vehicle) -> None:
        self.weight = 0.0
        self._wheels, self._wheelbase = vehicle.wheels, follower.wheelbase
        driven = [(it, it.motor) for it in vehicle.wheels if it.motor]
        self.top_speed = min(wheel.radius * motor.top_speed for wheel, motor in driven)
        self._grips = [_grip(it) for it in vehicle.wheels]
        self._friction = sum(wheel.friction for wheel, _ in driven) / len(vehicle.wheels)
        self._holding = min(it.friction for it in vehicle.wheels)
        first = vehicle.wheels[0]
        asides = [dot(minus(it.hub, first.hub), cross(first.forward, first.up)) for it in vehicle.wheels]
        self._asides = [it - (max(asides) + min(asides)) / 2 for it in asides]
        is_steered = any(it.steering for it in vehicle.wheels)
        self._scrub = 0.0 if is_steered else follower.wheelbase / math.hypot(follower.wheelbase, follower.track)

    def pace(self, throttle: float, climb: float, slope: float) -> Pace | str:
        if math.tan(slope) > self._holding or math.sin(abs(climb)) > self._friction * math.cos(slope):
            return f"its tyres cannot hold on the {math.degrees(slope):.1f} degrees ahead"
        stalled, losses = zip(*self._pulls(throttle), strict=True)
        if (speed := (sum(stalled) - self.weight * math.sin(climb)) / sum(losses)) <= 0:
            return f"its motors stall on the climb of {math.degrees(climb):.1f} degrees ahead, at this throttle"
        slips = [(pull - loss * speed) / grip for pull, loss, grip in zip(stalled, losses, self._grips, strict=True)]
        return Pace(speed, speed + sum(slips) / len(slips))

    def axles(self, move: Move) -> Iterator[tuple[float, float]]:
        """Each wheel's spin, and the torque of its motor at the axle."""
        speed, sense = move.pace.speed, move.start.course.sense if move.start.course else 1.0
        sideways = move.turn_rate * self._wheelbase / 2
        sliding = sideways / math.hypot(speed, sideways) if sideways else 0.0
        pulls = self._pulls(move.throttle)
        for wheel, aside, grip, (stalled, loss) in zip(self._wheels, self._asides, self._grips, pulls, strict=True):
            pull = sense * (stalled - loss * speed) if speed else 0.0
            spin = (sense * speed + pull / grip - move.turn_rate * aside) / wheel.radius
            pull -= math.copysign(self._scrub, aside) * sliding * wheel.friction * self.weight / len(self._wheels)
            most = wheel.motor.peak_torque if wheel.motor else 0.0
            yield spin, max(-most, min(pull * wheel.radius + wheel.drag * spin, most))

    def _pulls(self, throttle: float) -> Iterator[tuple[float, float]]:
        """Each wheel's pull at a standstill, and what it loses of that for each m/s."""
        for wheel, grip in zip(self._wheels, self._grips, strict=True):
            peak, top = (wheel.motor.peak_torque, wheel.motor.top_speed) if wheel.motor else (0.0, 1.0)
            droop = (peak / top + wheel.drag) / wheel.radius**2
            share = grip / (grip + droop)
            yield share * peak * throttle / wheel.radius, share * droop


def _grip(wheel: Wheel) -> float:
    tyre = wheel.tyre if isinstance(wheel, RaycastWheel | PhysicalWheel) else None
    return tyre.grip if tyre else _NO_SLIP
