"""Probes that bodies carry under central gravity, as one kernel: what a pointing law needs, and the open sky."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import Action, Copy, Require, Stamp
from luncosim_runtime.environment.probes import SOLAR_CONSTANT
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.gravity import SPIN, TO_EARTH, TO_SUN, HeavensLine
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.rotations import rotated
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.ephemeris import AU
from luncosim_runtime.scene.surroundings import EARTH, MOON, RADII, SUN

_OPEN_ABOVE = 20_000.0  # of altitude, where no mountain is in the way and no collider of the site's counts
_TINY = 1e-30

Ports = dict[str, Expression]


class Orbiting:
    def __init__(self, central: Central, spots: Sequence[Spot], table: PortTable, slots: Slots, tick_s: float) -> None:
        self._values, self._tick_s = table.values, tick_s
        self.heavens, self._tick = HeavensLine(central), np.zeros(1)
        values, tick = ca.SX.sym("values", len(table.values)), ca.SX.sym("tick")
        line = ca.SX.sym("line", HeavensLine.SIZE)
        heavens = HeavensLine.at(line, tick * tick_s)
        guides: dict[int, Expression] = {}
        sights: dict[int, Expression] = {}
        heights = []
        for spot in spots:
            seen = _Seen(central, spot, values, slots, heavens)
            guides |= {slots[spot.path, "out", name]: it for name, it in seen.guides().items()}
            sights |= {slots[spot.path, "out", name]: it for name, it in seen.sights().items()}
            heights.append(ca.norm_2(seen.away) - RADII[MOON])
        self._guided, self._sighted = np.array(list(guides), np.intp), np.array(list(sights), np.intp)
        # Adding zero clears a negative zero. CasADi would drop a literal one.
        results = [ca.densify(ca.vertcat(*it.values()) + (tick - ca.fabs(tick))) for it in (guides, sights)]
        results.append(_OPEN_ABOVE - ca.mmin(ca.vertcat(*heights)))
        names = ["values", "line", "tick"], ["guides", "sights", "low"]
        function = ca.Function("orbiting", [values, line, tick], results, *names, {"cse": True})
        self._kernel = Kernel(function, table.values, self.heavens.line, self._tick)
        self._guides, self._sights, self._low = self._kernel.results.values()
        self.actions: Sequence[Action] = (
            *(Stamp(self._tick), self._kernel, Require(self._low)),
            *(Copy(self._guides, table.values, self._guided), Copy(self._sights, table.values, self._sighted)),
        )

    def publish(self, tick: int, may_look: bool) -> bool:
        """Whether it has also looked at the sky, which it does only from high above the ground."""
        self.heavens.move_to(tick, self._tick_s)
        self._tick[0] = tick
        self._kernel.run()
        self._values[self._guided] = self._guides
        if looks := may_look and bool(self._low[0] <= 0):
            self._values[self._sighted] = self._sights
        return looks


class _Seen:
    def __init__(self, central: Central, spot: Spot, values: Expression, slots: Slots, heavens: Expression) -> None:
        def read(*names: str) -> Expression:
            return values[[slots[spot.body, "out", name] for name in names]]

        turn, turning = read("quat_w", *axes("quat")).T, heavens[SPIN]
        self._axes = rotated(ca.repmat(turn, 3, 1), ca.SX(ca.DM(spot.axes)))
        self._orbit = read(*axes("position")) - central.frame().centre
        self.away = self._orbit + rotated(turn, ca.SX(ca.DM(spot.offset)).T).T
        self._velocity = read(*axes("velocity")) + ca.cross(turning, self._orbit)
        self._rate = read(*axes("angvel")) + turning
        self._ways = {MOON: -self.away, EARTH: heavens[TO_EARTH] - self.away, SUN: heavens[TO_SUN] - self.away}

    def guides(self) -> Ports:
        sweep = ca.cross(self._orbit, self._velocity) / ca.sumsqr(self._orbit)
        ways = {
            "zenith": _unit(self._orbit),
            "sunward": _unit(self._ways[SUN]),
            "orbit_rate": sweep,
            "rate": self._rate,
        }
        return {name: it for family, way in ways.items() for name, it in self._mounted(family, way).items()}

    def sights(self) -> Ports:
        """As `SkyProbe` sees them, with nothing in the way but the Moon and the Earth."""
        ports: Ports = {}
        for name, body, covers in (("sun", SUN, (MOON, EARTH)), ("earth", EARTH, (MOON,))):
            way, share = _unit(self._ways[body]), math.prod(self._uncovered(body, cover) for cover in covers)
            ports |= self._mounted(name, way * share if body == SUN else way)
            ports[f"{name}_azimuth"] = ca.atan2(way[0], way[2])
            ports[f"{name}_elevation"] = math.pi / 2 - _angle(way, self.away)
            ports[f"{name}_visible"] = share
        ports["sun_irradiance"] = ports["sun_visible"] * SOLAR_CONSTANT * AU**2 / ca.sumsqr(self._ways[SUN])
        return ports

    def _mounted(self, family: str, way: Expression) -> Ports:
        return dict(zip(axes(f"{family}_mount"), ca.vertsplit(self._axes @ way), strict=True))

    def _uncovered(self, body: int, cover: int) -> Expression:
        way, other = self._ways[body], self._ways[cover]
        radius, covering = (ca.asin(ca.fmin(1, RADII[it] / ca.norm_2(self._ways[it]))) for it in (body, cover))
        apart, ratio = _angle(way, other) / radius + _TINY, covering / radius
        chord = (apart**2 + 1 - ratio**2) / (2 * apart)
        share = ca.fmax(0, 1 - _above(chord) - ratio**2 * _above((apart - chord) / ratio))
        return ca.if_else(ca.sumsqr(other) < ca.sumsqr(way), share, 1)


def _above(height: Expression) -> Expression:
    """`discs.share_above`, on an expression."""
    height = ca.fmin(1, ca.fmax(-1, height))
    return (ca.acos(height) - height * ca.sqrt(1 - height**2)) / math.pi


def _unit(way: Expression) -> Expression:
    return way / ca.norm_2(way)


def _angle(first: Expression, second: Expression) -> Expression:
    return ca.atan2(ca.norm_2(ca.cross(first, second)), ca.dot(first, second))
