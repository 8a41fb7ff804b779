"""The drives that had not reached their goals when a case ended."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from luncosim_runtime.policy.functions.traverses import DriveTo
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.shortfalls import unended
from luncosim_runtime.policy.world import World


class Unarrived(Struct, frozen=True):
    vessel: str
    why: str
    timed_out_at: float  # a tick, or infinite if it is still on its way


def unarrived(world: World, scripts: Sequence[PolicyScript]) -> Iterator[Unarrived]:
    """One that timed out is made good by a later drive that reaches the same goal."""
    for leaf, tick in (it for script in scripts if script.tree for it in unended(script.tree, script.trail)):
        if isinstance(leaf, DriveTo) and (leaf.vessel, leaf.name) in world.conduct.unreached:
            when = "" if math.isinf(tick) else f", as its drive timed out at {tick * world.clock.tick_s:.6g} s"
            rest = f", and {leaf.onward:.0f} m of the route beyond" if leaf.onward else ""
            left = f"it had {round(leaf.away(world), 1):g} m to go{rest}"
            yield Unarrived(leaf.vessel, f"{leaf.vessel} had not arrived at {leaf.name}{when}: {left}", tick)
