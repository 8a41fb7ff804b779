"""Why what a script read and checked does not bear out its PASS. Its ports are doubted as a measure's are."""

import math
from collections.abc import Iterator

from luncosim_core.case_runs import ClauseMargin
from luncosim_core.diagnostics import advice, place
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.grounds import Grounds
from luncosim_runtime.policy.idle_checks import checked_lookups, foregone_checks, probes, unmade_checks
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.facts import Look, Reliance
from luncosim_runtime.verification.numerals import unit_of
from luncosim_runtime.verification.port_doubts import Basis, look_doubts, port_doubts, why_idle, why_unprovoked
from luncosim_runtime.verification.scene_values import scripted_doubts
from luncosim_runtime.verification.script_limits import ComparedPort

_HAIR = 1e-9
_COLDEST = -273.15


def compared_ports(setup: Setup, grounds: Grounds, channel: str) -> list[ComparedPort]:
    """Of those that the scripts which passed have read."""
    observed, carried, found = setup.facts.observed, setup.assembly.carried, []
    for script, tick in ((script, tick) for (script, its), tick in grounds.speakers.items() if its == channel):
        # From a start at 0, a port that keeps one sign changes by no more than its own value.
        changes = (it for it in carried.script_changes.get(script, ()) if observed.extremes.is_total(it.slot))
        for slot, unit, level, is_size, _ in (*carried.script_levels.get(script, ()), *changes):
            if (script, slot) in grounds.read:
                ends = float(observed.extremes.low[slot]), float(observed.extremes.high[slot])
                finals = tuple(float(it[slot]) for it in observed.extremes.since.get(tick, ()))
                found.append(ComparedPort(setup.assembly.ports[slot].info.name, unit, level, is_size, *ends, finals))
    return found


def outputs_named(setup: Setup, name: str) -> Iterator[ComparedPort]:
    """An input may be only a demand, which the part need not follow."""
    extremes = setup.facts.observed.extremes
    for slot, port in enumerate(setup.assembly.ports):
        if port.info.name.partition(".")[2] == name and not port.writable and extremes.low[slot] <= extremes.high[slot]:
            unit = unit_of(port.info.unit) if port.info.unit else None
            yield ComparedPort(port.info.name, unit, 0.0, False, float(extremes.low[slot]), float(extremes.high[slot]))


def check_margins(setup: Setup, conduct: Conduct) -> Iterator[tuple[str, ClauseMargin]]:
    """For a finer run to compare: of each check, and of each level that a port came short of while it was watched."""
    found = [(f"{at.line} {key}", value, key[0]) for key, (value, at) in conduct.worst_checked.items()]
    extremes, grounds = setup.facts.observed.extremes, conduct.grounds
    for (script, _), tick in grounds.speakers.items() if grounds else ():
        for slot, _, level, *_ in setup.assembly.carried.script_levels.get(script, ()):
            if grounds and grounds.read.get((script, slot), math.inf) <= extremes.moved_at[slot] <= tick:
                nearest = min(max(level, float(extremes.low[slot])), float(extremes.high[slot]))
                found.append((f"{slot} {level} {nearest < level}", nearest, level))
    for key, value, limit in found:
        # A script that waits for a level is shown a value just past it.
        if (room := abs(limit - value)) > _HAIR * (abs(limit) or 1.0):
            yield key, ClauseMargin(value, "<=" if value < limit else ">=", limit, room, "")


def other_values(setup: Setup, grounds: Grounds, name: str, requirement: str) -> Iterator[str]:
    """The model's values that the run did not have, behind what the script of that case read."""
    for case in (it for it in setup.plan.scripted if it.name == name):
        slots = (slot for script, slot in grounds.read if (script, case.channel) in grounds.speakers)
        if read := {it: setup.assembly.ports[it].info.prim for it in slots}:
            yield from scripted_doubts(setup.plan, case, setup.facts, requirement, read)


def groundless(setup: Setup, grounds: Grounds, channel: str) -> Iterator[str]:
    names = {it.info.name.partition(".")[2] for it in setup.assembly.ports}
    for program, parsed in setup.assembly.scripts.parsed.items():
        if (tick := grounds.speakers.get((program.path, channel))) is None:
            continue
        for (script, at, name), (then, lack) in grounds.absent.items():
            is_probe = name in names and any(at in probes(it) for it in parsed)
            is_probe |= any(at in checked_lookups(it) for it in parsed)
            if script == program.path and then <= tick and not is_probe:
                known = {*names, *setup.assembly.mission.entities} - {name}
                fix = advice(name, known, "correct the name, or add it to the scene")
                yield f"{place(at)} reads what is not there: {lack} {name}; {fix}"
        yield from foregone_checks(parsed)
        for at in unmade_checks(parsed[0], {at for script, at in grounds.checked if script == program.path}):
            yield f"the check at {place(at)} was never made; see that the run reaches it, or remove it"
        origins = setup.facts.origins
        yield from filter(None, (origins.unheard(program.path, tick), origins.unentered(tick, script=program.path)))
        yield from filter(None, _of_ports(setup, grounds, program.path, tick))


def _of_ports(setup: Setup, grounds: Grounds, script: str, tick: int) -> Iterator[str]:
    facts, ports = setup.facts, setup.assembly.ports
    read = [slot for (its, slot), then in grounds.read.items() if its == script and then <= tick]
    if not read:
        return
    for (its, slot, flag), then in grounds.read_invalid.items():
        if its == script and then <= tick and flag not in read:
            what = f"its script read {ports[slot].info.name} at {then * setup.assembly.mission.tick_s:.6g} s"
            yield f"{what}, while {ports[flag].info.name} was 0; test that flag first"
    names = {slot: ports[slot].info.name for slot in read}
    yield why_idle(facts, {}, names)
    # A state has not moved yet in the tick after a jump, whatever the models' delay.
    yield facts.unresolved(Reliance(set(read), {tick}, False, False, lateness=float(facts.is_state(read))))
    # A script may read other ports that rest, to steer or to wait by.
    extremes, levels = facts.observed.extremes, setup.assembly.carried.script_levels.get(script, ())
    compared, sized = {it.slot for it in levels}, {it.slot for it in levels if it.level and it.slot in names}
    for it in (it for it in levels if it.slot in names and it.is_written and facts.port(it.slot).is_level):
        # A number that is too low on every scale only says that there is no floor.
        if _COLDEST < it.level < (port := facts.port(it.slot)).least:
            what = f"its script compares {names[it.slot]} with {it.level:g} {port.unit}"
            yield f"{what}, which is below absolute zero; write the limit in {port.unit}"
    groups = [[it] for it in read if it in compared] or [read]
    yield from (why_idle(facts, {it: names[it] for it in slots}, {}) for slots in groups)
    since, judged = min(grounds.read[script, it] for it in read), [it for slots in groups for it in slots]
    yield from look_doubts(facts, [Look(read, (), since, tick, (judged, tick))], tick)
    zeros = [it for it in sorted(sized) if tick and extremes.is_zero(it, tick) and ports[it].info.unit not in ("", "1")]
    for slots in groups:
        resting = slots if tick and not any(extremes.has_moved(it, tick) for it in slots) else []
        is_first = slots is groups[0]  # what holds for all that it read is asked once
        yield from port_doubts(facts, Basis(read if is_first else [], slots, resting, bool(resting)), tick)
        if why := why_unprovoked(facts, resting, tick, [(zeros, tick)] * is_first):
            yield f"{why}, as far as its script saw; make it happen, or give the verdict later"
