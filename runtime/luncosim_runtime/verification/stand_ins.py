"""Ports that are easily taken for another value, by a measure or a script. `verb` is what either does with a port."""

from collections.abc import Iterable
from typing import NamedTuple

from luncosim_runtime.verification.facts import SceneOrigins


class Meant(NamedTuple):
    """The range of the value that may be meant."""

    low: float
    high: float
    why: str

    def sizes(self) -> "Meant":
        return self._replace(low=max(self.low, -self.high, 0.0), high=max(self.high, -self.low))


def whole_mass(origins: SceneOrigins, slot: int, name: str, verb: str, others: Iterable[int]) -> Meant | None:
    if not (it := origins.carried(slot, others)):
        return None
    what = f"{name} leaves out the {it.rest:.6g} kg of the bodies that are joined under it, such as {it.part}"
    return Meant(it.least + it.rest, it.most + it.rest, f"{what}; {verb} their masses too, and add them")


def joint_itself(origins: SceneOrigins, slot: int, name: str, verb: str) -> Meant | None:
    what = f"{name} is only a target, and the joint was never within the limit"
    return Meant(it[1], it[2], f"{what}; {verb} {it[0]}") if (it := origins.follower(slot)) else None


def upward(origins: SceneOrigins, slot: int, name: str, verb: str) -> Meant | None:
    what = f"{name} is level, since ports are Y-up even on a Z-up stage"
    fix = "or if level is meant, wire it to a port of your own"
    return Meant(it[1], it[2], f"{what}; {verb} {it[0]}, {fix}") if (it := origins.upright(slot)) else None


def why_averaged(name: str, peak: float, verb: str) -> str:
    return f"{name} is averaged over a duty cycle, and may reach {peak:.6g} W; {verb} the equipment list's `peak`"
