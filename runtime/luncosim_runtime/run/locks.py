"""The motions that joints to the world leave a body no way to make."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Body, Joint, Mechanics, Vector

_HAIR = 1e-6
_PLACES = ("altitude", "ground_altitude", "latitude", "longitude")
_ABOUT = {"pitch": 0, "yaw": 1, "roll": 2}


class _Way(NamedTuple):
    """A turn about a line, or a slide along it, as the run starts."""

    angular: bool
    axis: Values
    point: Vector


class Locks:
    def __init__(self, mechanics: Mechanics, loose: Collection[str], parked: Iterable[Body]) -> None:
        """`loose` has the joints that let go. One that could break holds nothing for good."""
        self._bodies = {it.path: it for it in mechanics.bodies}
        firm = [it for it in mechanics.joints if it.kind != "distance" and min(it.strength) == math.inf]
        self._chains: dict[str, list[Joint]] = {it: [] for it in ("", *(body.path for body in parked))}
        self._seized = {it.path for it in firm if it.path not in loose and not any(_ways(it))}
        welds = {frozenset(it.bodies): it.path for it in firm if it.kind == "fixed" and it.path not in loose}
        self._welded = {it.path: weld for it in mechanics.joints if (weld := welds.get(frozenset(it.bodies)))}
        firm.sort(key=lambda it: it.kind != "fixed")
        pending = list(self._chains)  # each chain leads from the world to a body
        for body in pending:
            for joint in (it for it in firm if body in it.bodies and it.path not in loose):
                for other in set(joint.bodies) - self._chains.keys():
                    self._chains[other] = [*self._chains[body], joint]
                    pending.append(other)

    def why_locked(self, body: str, port: str) -> str:
        """Of a port of the pose or the motion of a body, or of a joint."""
        if body in self._welded and port in ("angle", "displacement", "velocity"):
            return f"{body} cannot move, since {self._welded[body]} fixes the same two bodies; remove or detach that"
        if body in self._seized and port in ("angle", "displacement", "velocity"):
            return f"{body} cannot move, since its two limits are the same; part them"
        if not (chain := self._chains.get(body)):
            return ""
        if not (ways := [way for joint in chain for way in _ways(joint)]):
            return f"{body} cannot move, since {chain[0].path} fixes it to the world; give that joint two bodies"
        if not _is_locked(self._bodies[body], ways, port):
            return ""
        what = f"{body}.{port} cannot change, since {chain[-1].path} does not let it move that way"
        return f"{what}; measure a motion that the joint allows, or check its axis"


def _ways(joint: Joint) -> Iterator[_Way]:
    frame = joint.frames[0]
    free = sorted((it.angular, it.axis) for it in joint.freedoms if it.low < it.high)
    for angular, axis in [(True, 0), (True, 1), (True, 2)] if joint.kind == "spherical" else free:
        yield _Way(angular, np.array(frame.axes[axis]), frame.position)


def _is_locked(body: Body, ways: list[_Way], port: str) -> bool:
    turns, slides = [it for it in ways if it.angular], [it for it in ways if not it.angular]
    family, _, letter = port.rpartition("_")
    axis = np.eye(3)["xyz".index(letter)] if letter in ("x", "y", "z") else None
    if port in _ABOUT or family in ("angvel", "quat"):
        if not turns:
            return True
        if port in _ABOUT and np.allclose(body.pose.axes, np.eye(3), atol=_HAIR):
            return any(
                all(_is_along(it.axis, other) for it in turns) for other in np.delete(np.eye(3), _ABOUT[port], 0)
            )
        is_one_axis = all(_is_along(it.axis, turns[0].axis) for it in turns)
        return family == "angvel" and axis is not None and is_one_axis and abs(turns[0].axis @ axis) < _HAIR
    # A position is of the body's origin, and the other motions are of its centre of mass.
    origin, centre = np.array([(0.0, 0.0, 0.0), body.centre_of_mass]) @ body.pose.axes + body.pose.position
    is_of_origin, is_rate = family == "position" or port in _PLACES, family == "velocity" or port == "speed"
    points = np.array([origin] if is_of_origin else [centre] if is_rate else [origin, centre])
    while ways and ways[-1].angular and _is_along(points - ways[-1].point, ways[-1].axis):
        ways = ways[:-1]  # a last turn about that very point does not move it
    if not ways:
        return True
    turns = [it for it in ways if it.angular]
    if axis is None:
        return False
    return all(_is_along(it.axis, axis) for it in turns) and all(abs(it.axis @ axis) < _HAIR for it in slides)


def _is_along(vectors: Values, axis: Values) -> bool:
    return bool(np.abs(np.cross(vectors, axis)).max() < _HAIR)
