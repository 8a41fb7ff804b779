"""A ceiling of 2 or more on a count that Modelica models keep from ever passing 1."""

import math
from collections.abc import Sequence

from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.modelica.intervals import ANY, EITHER, Values
from luncosim_runtime.modelica.ranges import OutputFormula, output_of
from luncosim_runtime.modelica.recurrence import is_flag, values_if_once
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.stake_authors import Stake, authors, original, triggers_of
from luncosim_runtime.verification.facts import MOST_STAGES
from luncosim_runtime.verification.stakes import PortStake

ONCE = "so its count could not break the limit; let it come again, or limit the count to 1"


def why_uncounted(setup: Setup, stakes: Sequence[Stake]) -> str:
    """Of one requirement."""
    for stake in stakes:
        if isinstance(stake, PortStake):
            slot = original(setup, stake.slot)[0]
            if is_count_ceiling(setup, stake, stakes) and (found := _model_of(setup, slot)) and is_flag(*found):
                what = f"the equation of {setup.facts.graph.declared_as(slot)} makes it 0 or 1 in any run"
                return f"{what}, so this could not fail; count each time, as in pre(n) + 1, or limit it to 1"
        elif stake.times > 1 and len(triggers := triggers_of(setup, stake)) == 1 and not authors(setup, stake):
            slot, gain, offset = original(setup, triggers[0].slot)
            if gain > 0 and _comes_once(setup, slot, (ACTIVE - offset) / gain, by_clock_too=False):
                return f"{stake.event} comes at most once, as {setup.facts.graph.declared_as(slot)} is a latch, {ONCE}"
    return ""


def is_count_ceiling(setup: Setup, stake: PortStake, stakes: Sequence[Stake] = ()) -> bool:
    """Whether it lets a port with no unit be 0 to 2, and no more than some number. A floor beside it asks for the 1."""
    slot, gain, offset = original(setup, stake.slot)
    is_bare = (gain, offset) == (1, 0) and setup.assembly.ports[slot].info.unit in ("", "1")
    own = [stake, *(it for it in stakes if isinstance(it, PortStake) and it.slot == stake.slot)]
    return is_bare and stake.holds(0, 2) and not stake.holds(0, math.inf) and all(it.holds(0, 0) for it in own)


def _comes_once(setup: Setup, slot: int, level: float, depth: int = MOST_STAGES, *, by_clock_too: bool = True) -> bool:
    """What only the clock decides is a fact about the plan."""
    if not (found := _model_of(setup, slot, depth)) or (found[0].follows_only_clock and not by_clock_too):
        return False
    return any(it[-1][1] >= level for it in values_if_once(*found, level))


def _model_of(
    setup: Setup, slot: int, depth: int = MOST_STAGES
) -> tuple[OutputFormula, dict[str, Values], list[str]] | None:
    """The formula of an output, what its inputs can be, and those that are flags which rise once at most."""
    graph = setup.facts.graph
    if not (depth and (model := graph.modelica(slot))):
        return None
    output, slots = output_of(model, graph.name(slot)), graph.models[slot].slots
    wired = {it: slots[it] for it in output.inputs.values() if it in slots}
    given = dict.fromkeys(output.inputs.values(), ANY)
    given |= {name: setup.facts.range_of(it, math.inf).possible for name, it in wired.items()}
    flags = ((name, original(setup, it)) for name, it in wired.items() if given[name] == EITHER)
    once = [name for name, (it, *line) in flags if line == [1, 0] and _comes_once(setup, it, ACTIVE, depth // 2)]
    return output, given, once
