"""What a finer run is compared by: each clause's margin, and the step that a requirement most depends on."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from luncosim_core.case_runs import FINER, ClauseMargin, Detail
from luncosim_core.readings import RequirementResult
from luncosim_runtime.kinds.table import opaque_programs
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.lateness import Lateness
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.run.copies import upstream
from luncosim_runtime.run.counts import why_uncounted
from luncosim_runtime.run.extremes import Extremes
from luncosim_runtime.run.measure_trials import why_foregone
from luncosim_runtime.run.overshoots import Overshoots
from luncosim_runtime.run.script_doubts import check_margins
from luncosim_runtime.run.script_trials import tried
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.mission import DEFAULT_TOLERANCE
from luncosim_runtime.verification import ScriptedCase, meanings_of
from luncosim_runtime.verification.intervals import Interval
from luncosim_runtime.verification.uncertainty import BEHIND, Judged

_Key = tuple[str, str, int]  # a case, and a requirement's name and line


def with_details(
    setup: Setup,
    rows: Sequence[RequirementResult],
    has_strides: bool,
    lateness: Lateness,
    overshoots: Overshoots,
    unexercised: Mapping[str, str],
    extremes: Extremes,
) -> list[Judged]:
    """`rows` are the run's results."""
    mission = setup.assembly.mission
    clauses: dict[_Key, dict[str, ClauseMargin]] = defaultdict(dict)
    late: dict[_Key, dict[str, float]] = defaultdict(dict)
    motion: dict[_Key, dict[str, float]] = defaultdict(dict)
    for (case, element), margins in setup.monitors.margins().items():
        key = case, element.qualified_name, element.at.line
        for clause, (it, interval, reading) in margins.items():
            if all(map(math.isfinite, (it.observed, it.limit, it.margin))):
                clauses[key][str(clause)] = ClauseMargin(it.observed, it.relation, it.limit, it.margin, it.unit)
                if reading and math.isfinite(span := extremes.span(reading.slot) * abs(reading.scale)):
                    motion[key][str(clause)] = span
                amount = _late(interval, lateness, mission.tick_s) if interval else 0.0
                if amount := overshoots.of(reading, mission.tick_s) if reading else amount:
                    late[key][str(clause)] = amount
    passed = {(it.case, it.name, it.line) for it in rows if it.status == "pass"}
    for (case, element), trips in setup.monitors.trip_margins().items():
        if (key := (case, element.qualified_name, element.at.line)) in passed:
            clauses[key] |= {BEHIND + name: it for name, it in trips.items()}
    steps, unseen, idle = _steps(setup, unexercised) if setup.launch.refinement > 1 else ({}, {}, {})
    if has_strides:
        steps = {key: f"{step}, or set lunco:physics:everyTick = true" for key, step in steps.items()}
    ratio = FINER if mission.mechanics.bodies else max(FINER, round(setup.authored.tick_s / mission.tick_s))
    keyed = (((row.case, row.name, row.line), row) for row in rows)
    return [
        Judged(
            row,
            Detail(
                clauses[key],
                steps.get(key, ""),
                ratio,
                late=late[key],
                unseen=unseen.get(key, ""),
                unexercised=idle.get(key, ""),
                motion=motion[key],
            ),
        )
        for key, row in keyed
    ]


def with_script_details(
    setup: Setup, judged: Sequence[Judged], scripts: Sequence[PolicyScript], conduct: Conduct
) -> list[Judged]:
    """A script's PASS gets the margins of its checks. In a finer run, a pass that rests on a script is tried."""
    channels = {it.name: it.channel for it in setup.cases if isinstance(it, ScriptedCase)}
    spoke = conduct.grounds.speakers if conduct.grounds else {}
    margins = dict(check_margins(setup, conduct)) if channels else {}

    @cache
    def finding(channel: str) -> str:
        speakers = (it for it in scripts if (it.path, channel) in spoke and it.world.is_finer)
        return next(filter(None, (tried(setup, it, channel) for it in speakers)), "")

    at_stake, is_tried = setup.monitors.stakes(), any(it.world.at_stake for it in scripts)
    stakes = {(case, it.qualified_name, it.at.line): own for (case, it), own in at_stake.items()}
    foregone = why_foregone(setup, scripts)

    def detailed(it: Judged) -> Judged:
        if it.result.status != "pass" or it.result.analysis:
            return it
        if it.result.case not in channels:
            own = stakes.get((it.result.case, it.result.name, it.result.line), ())
            why = (foregone(own) if is_tried else "") or why_uncounted(setup, own)
            return replace(it, detail=replace(it.detail, foregone=why))
        why = finding(channels[it.result.case])
        return replace(it, detail=replace(it.detail, clauses=margins, foregone=why))

    return list(map(detailed, judged))


def _late(interval: Interval, lateness: Lateness, tick_s: float) -> float:
    """In the margin's unit."""
    start, stop = (round(it / tick_s) for it in (interval.start_s, interval.stop_s))
    return lateness.steps(interval.first, start, interval.last, stop) * tick_s / interval.unit_s


def _steps(setup: Setup, unexercised: Mapping[str, str]) -> tuple[dict[_Key, str], dict[_Key, str], dict[_Key, str]]:
    """The longest period upstream of each requirement's measures, or else the tick. As the scene has them.

    Then what a pass cannot show of the opaque programs there, and what those were given to no effect.
    """
    assembly, tick_s = setup.assembly, setup.assembly.mission.tick_s
    feeds: dict[str, set[str]] = defaultdict(set)
    for wire in assembly.wire_infos:
        feeds[_prim(wire.sink)].add(_prim(wire.source))
    authored = setup.authored
    stated = {it.path: it.period_s or 0.0 for each in (authored.programs, authored.networks) for it in each}
    periods: dict[str, float] = {}
    for model in (placed.model for placed in assembly.models):
        owner = model.network.network if model.network else model.program
        members = model.network.network.members if model.network else ()
        for member in members:
            feeds[member].add(owner.path)
            feeds[owner.path].add(member)
        period_s = max(stated.get(path, 0.0) for path in (owner.path, *members))
        if period_s > 1.5 * authored.tick_s and not owner.sampled:
            periods[owner.path] = period_s
    solved = (it for each in (authored.programs, authored.networks) for it in each)
    loosened = {it.path for it in solved if (it.tolerance or 0.0) > DEFAULT_TOLERANCE}
    opaque = opaque_programs(authored.programs)
    blind = {it.path: it.period_s or 0.0 for it in assembly.mission.programs if it.path in opaque & periods.keys()}
    found, unseen, idle = {}, {}, {}
    for case in setup.cases:
        for element, meaning in meanings_of(setup.plan, case, setup.measured_ports(case), tick_s).items():
            measured = [_prim(port) for measure in meaning.measure_infos for port in measure.ports]
            behind = upstream(measured, feeds) if measured else {*periods, *unexercised}  # a script may read anything
            slow = sorted(periods.keys() & behind)
            slowest = max(slow, key=periods.__getitem__, default="")
            step = f"the period of {slowest}" if slowest else "the tick"
            key = case.name, element.qualified_name, element.at.line
            found[key] = f"{step} ({periods.get(slowest, authored.tick_s):.3g} s)"
            if loose := sorted(behind & loosened):
                found[key] += f", or tighten the tolerance of {loose[0]}"
            if path := max((it for it in slow if it in blind), key=blind.__getitem__, default=""):
                unseen[key] = (
                    f"{path} was seen only every {blind[path]:.3g} s, so a shorter pulse of it is not ruled out; "
                    "shorten its period, or mark it sampled"
                )
            if reached := unexercised.keys() & behind:
                idle[key] = unexercised[min(reached)]
    return found, unseen, idle


def _prim(port: str) -> str:
    return port.partition(".")[0]
