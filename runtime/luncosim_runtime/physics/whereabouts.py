"""Where bodies are on the round Moon, and the faults of one that leaves the region in which the scene holds."""

import math
from collections.abc import Sequence

import casadi as ca

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.rotations import constants, dot, scaled
from luncosim_runtime.physics.symbols import Slots, Symbols
from luncosim_runtime.scene import vectors
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.flat import FARTHEST, HIGHEST, too_far
from luncosim_runtime.scene.mechanics import Body, Collider, Mechanics
from luncosim_runtime.terrain.globe import MOON_RADIUS
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.surface import Surface

_ROUNDING = 0.01  # metres
_JOINED_DEPTH = 2.0  # a link or a drill may dip into the ground while its vehicle stands on it
_OVER_GROUND = ("latitude", "longitude", "altitude", "ground_altitude", "ground_altitude_valid")


def place_blocks(symbols: Symbols, central: Central) -> list[tuple[Sequence[str], Expression]]:
    """Names of ports, and a column for each."""
    frame, count = central.frame(), len(symbols.paths)
    away = symbols.motion.position[:count, :] - constants([frame.centre.tolist()] * count)
    distance, velocity = ca.sqrt(dot(away, away)), symbols.motion.velocity[:count, :]
    x, y, z = ca.horzsplit(away @ ca.DM(frame.axes))
    climb = dot(velocity, away) / distance
    level = velocity - scaled(away, climb / distance)
    return [
        (["altitude"], distance - MOON_RADIUS),
        (["latitude", "longitude"], ca.horzcat(ca.atan2(z, ca.hypot(x, y)), ca.atan2(y, x))),
        (["vertical_speed", "horizontal_speed"], ca.horzcat(climb, ca.sqrt(dot(level, level)))),
    ]


class GroundAltitudes:
    """Where the ground is unknown a body's is 0 and not valid, as for a ray that missed."""

    def __init__(self, mechanics: Mechanics, ground: Ground, table: PortTable, slots: Slots) -> None:
        self._height, self._cells, self._bodies = ground.height, table.cells, mechanics.bodies
        self._slots = [[slots[body.path, "out", name] for name in _OVER_GROUND] for body in mechanics.bodies]
        self._depths = _depths(mechanics)

    def publish(self) -> None:
        cells = self._cells
        for body, depth, slots in zip(self._bodies, self._depths, self._slots, strict=True):
            latitude, longitude, altitude, above, valid = slots
            gap = cells[altitude] - self._height(cells[latitude], cells[longitude])
            cells[above], cells[valid] = (0.0, 0.0) if math.isnan(gap) else (gap, 1.0)
            if gap < -depth:
                raise _sunk(body)


class Sinking:
    """The same fault where no port gives the height over the ground, and for each plane that a body starts above."""

    def __init__(self, mechanics: Mechanics, surface: Surface | None, table: PortTable, slots: Slots) -> None:
        self._surface, self._cells, self._is_planar = surface, table.cells, mechanics.planar
        self._unborne = [
            (body, depth, [slots[body.path, "out", name] for name in axes("position")], _planes_under(body, mechanics))
            for body, depth in zip(mechanics.bodies, _depths(mechanics), strict=True)
            if depth < math.inf and (surface or _planes_under(body, mechanics))
        ]

    def __bool__(self) -> bool:
        return bool(self._unborne)

    def publish(self) -> None:
        for body, depth, slots, planes in self._unborne:
            x, y, z = (self._cells[it] for it in slots)
            point = x, y, 0.0 if self._is_planar else z
            if self._surface and not self._surface.headroom(*point) and self._surface.gap(*point) < -depth:
                raise _sunk(body)
            for plane in planes:
                if _height_over(plane, (x, y, z)) < -depth:
                    raise _sunk(body, plane.path)


def _planes_under(body: Body, mechanics: Mechanics) -> list[Collider]:
    planes = (it for it in mechanics.colliders if it.shape.kind == "plane" and not it.zone)
    return [it for it in planes if _height_over(it, body.pose.position) > -_ROUNDING]


def _height_over(plane: Collider, point: Sequence[float]) -> float:
    pose = plane.shape.pose
    return vectors.dot(vectors.minus(point, pose.position), pose.axes[2])


def _depths(mechanics: Mechanics) -> list[float]:
    """To which each body's origin may go."""
    borne = {it.body for it in mechanics.colliders if not it.zone}
    joined = {path for joint in mechanics.joints for path in joint.bodies} | {it.path for it in mechanics.vehicles}
    return [
        math.inf if it.kinematic or it.path in borne else _JOINED_DEPTH if it.path in joined else _ROUNDING
        for it in mechanics.bodies
    ]


def _sunk(body: Body, ground: str = "the terrain") -> FaultError:
    message = f"it has gone into {ground}, since it has no collider; give it one, or keep it higher"
    return FaultError("below-ground", body.path, message, body.origin.locate())


def strays(symbols: Symbols) -> Expression:
    """The greatest, and then one for each body: above 0 if it has left the region."""
    mechanics, found = symbols.mechanics, []
    for row, body in enumerate(mechanics.bodies):
        centre, beyond = symbols.centre[row, :].T, ca.SX(0)
        if (central := mechanics.central) and not body.kinematic:
            beyond = MOON_RADIUS + central.floor - ca.norm_2(centre - central.frame().centre)
        elif (flat := mechanics.flat) and not body.kinematic:
            away = centre - ca.DM(flat.at)
            height = ca.dot(away, ca.DM(flat.up))
            across = ca.sumsqr(away) - height**2
            beyond = ca.fmax(across - FARTHEST**2, (ca.fabs(height) if flat.is_site else height) - HIGHEST)
        found.append(beyond)
    return ca.vertcat(ca.mmax(ca.vertcat(*found)), *found)


def stray_fault(mechanics: Mechanics, body: Body) -> FaultError:
    if mechanics.flat:
        return FaultError("too-far", body.path, f"it is now {too_far(mechanics.flat)}", body.origin.locate())
    assert mechanics.central
    message = (
        f"it has gone into the Moon, below {mechanics.central.floor:.0f} m of altitude, and met no ground; "
        "give it a collider and the scene terrain there, or keep it higher"
    )
    return FaultError("below-ground", body.path, message, body.origin.locate())
