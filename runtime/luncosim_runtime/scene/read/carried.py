"""Starts the parts of a moving assembly at its speed."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Body, Joint
from luncosim_runtime.scene.read.prims import Array, Reading, as_vector

_VELOCITIES = ("physics:velocity", "physics:angularVelocity")


def carried_along(reading: Reading, bodies: Sequence[Body], joints: Sequence[Joint]) -> tuple[Body, ...]:
    """A jointed body under another's prim moves as one with it, unless it has a velocity of its own.

    Left at rest, it would jerk the assembly in the first tick.
    """
    jointed = {path for joint in joints if all(joint.bodies) for path in joint.bodies}
    started: dict[str, Body] = {}
    for body in bodies:  # a prim comes before those under it
        prim = reading.by_path[body.path]
        carrier = started.get(prim.parent.body) if prim.parent else None
        is_carried = body.path in jointed and not body.kinematic and all(prim.value(it) is None for it in _VELOCITIES)
        started[body.path] = _moving_with(carrier, body) if carrier and is_carried else body
    return tuple(started.values())


def _moving_with(carrier: Body, body: Body) -> Body:
    swing = np.cross(carrier.angular_velocity, centre_of(body) - centre_of(carrier))
    return replace(
        body,
        velocity=as_vector(swing + carrier.velocity),
        angular_velocity=carrier.angular_velocity,
        velocity_origin=carrier.velocity_origin,
        angular_velocity_origin=carrier.angular_velocity_origin,
    )


def centre_of(body: Body) -> Array:
    centre: Array = np.array(body.centre_of_mass) @ np.array(body.pose.axes) + body.pose.position
    return centre
