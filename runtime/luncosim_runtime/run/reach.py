"""Whether a fault or a changed value can reach anything that a run's cases judge. It errs towards yes."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial

from luncosim_runtime.cosim.clock import SHARP, ticks_in
from luncosim_runtime.cosim.failures import Failure
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.modelica.paths import paths_of
from luncosim_runtime.policy.usage import calls_any
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.preflight.influence import changed_by
from luncosim_runtime.run.idle_parameters import is_read, variables_by_attribute
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import Plan, ScriptedCase, meanings_of, plan_of
from luncosim_runtime.verification.design_values import is_design_value
from luncosim_runtime.verification.meanings import measure_info
from luncosim_runtime.verification.measures import EventName, Measure


def fault_reaches(setup: Setup, failure: Failure, overwritten: Collection[int] = ()) -> bool:
    """`overwritten` has the ports that a script set on every tick of the fault."""
    return not _reached(setup, failure, overwritten).isdisjoint(_judged(setup))


def _reached(setup: Setup, failure: Failure, overwritten: Collection[int] = ()) -> set[str]:
    scripts = setup.assembly.scripts
    is_heard = any(text.startswith("wire.") for text in scripts.strings)
    hearers = [program.path for program in scripts.parsed if is_heard]
    sinks = [wire.sink for wire in failure.wires]
    return changed_by(setup.assembly, slots=sinks, prims=hearers, overwritten=overwritten)


def script_reaches(setup: Setup, path: str, name: str, measures: Collection[Measure]) -> bool:
    """Those measures of that case. A command, a follower or a fault may act where no port shows it."""
    assembly, case = setup.assembly, next((it for it in setup.cases if it.name == name), None)
    if not measures or case is None or isinstance(case, ScriptedCase) or case.complete_on or setup.failures:
        return True
    if assembly.mission.mechanics.followers or any(calls_any(it, {"cmd"}) for it in assembly.scripts.parsed.values()):
        return True
    reached = changed_by(assembly, prims=[path])
    return any(it.events or not reached.isdisjoint(_read_by(setup, it)) for it in measures)


def value_reaches(setup: Setup, target: str, along: Collection[str] | None = None, usual: float | None = None) -> bool:
    """Only ports, a script's parameters and a body's values are followed. Others may act on the whole scene.

    What changes `along` with it, by default all the launch's values, is not taken to switch it off.
    With a `usual` value, it is only taken to lie between that and its own.
    """
    if is_design_value(target):
        return _design_reaches(setup, target)
    assembly = setup.assembly
    prim, _, name = target.partition(".")
    if name.startswith("inputs:") and _is_unused(setup, prim, name.removeprefix("inputs:")):
        return False
    chosen = {**dict.fromkeys(setup.launch.values if along is None else along), target: usual}
    if (slot := assembly.slots_by_name.get(target)) is not None and ":" in name:
        reach = partial(changed_by, assembly, slots=[slot])
    elif name.startswith("lunco:param:"):
        reach = partial(changed_by, assembly, prims=[program.path for program in assembly.scripts.parsed])
    elif name.startswith("physics:") and any(body.path == prim for body in assembly.mission.mechanics.bodies):
        reach = partial(changed_by, assembly, prims=[prim])
    else:
        return True
    by_time = sorted(_judged_until(setup).items(), reverse=True)
    return any(not reach(follow=partial(_through_model, setup, chosen, end)).isdisjoint(it) for end, it in by_time)


def is_judged(setup: Setup, reached: set[str]) -> bool:
    return not all(map(reached.isdisjoint, _judged_until(setup).values()))


def _judged_until(setup: Setup) -> dict[float, set[str]]:
    """By the last time at which each counts. What sets off a fault bears on all that the fault does."""
    triggers = (_raisers(setup, EventName(it.fault.on)) for it in setup.failures if it.fault.on)
    end, tick_s = setup.until or math.inf, setup.assembly.mission.tick_s
    found = defaultdict(set, {end: _judged(setup, with_measures=False).union(*triggers)})
    is_over = math.isfinite(end) and ticks_in(end, tick_s) in setup.facts.observed.ends and not setup.what_if
    for case in (it for it in setup.cases if not isinstance(it, ScriptedCase)):
        reads = setup.monitors.last_reads(case.name)[0] if is_over else {}
        for measure in case.measures:
            stop = measure.window.stop
            last = min(end, stop * (1 - SHARP) if isinstance(stop, float) else end)
            if measure in reads and not measure.window.repeats and not measure.event:
                last = min(last, max(reads[measure], 0.0) * tick_s)
            found[last] |= _read_by(setup, measure)
    return found


def _through_model(setup: Setup, chosen: Mapping[str, float | None], end: float, port: int) -> set[int] | None:
    """The ports of its own Modelica model that it can change by that time. None if that cannot be told."""
    assembly, info = setup.assembly, setup.assembly.ports[port].info
    prim, target = info.prim, info.name.replace(".", ".inputs:", 1)
    if info.direction != "in" or port in assembly.physics_slots.values():
        return None
    for placed in (it for it in assembly.models if any(each.program.path == prim for each in it.model.interfaces)):
        if not isinstance(code := placed.model.definition.code, CompiledModel):
            return None
        inputs = {placed.slots[it.name]: it.name for it in code.program.inputs if it.name in placed.slots}
        names = variables_by_attribute(placed.model)
        names |= {
            it: inputs[slot] for it in (target, *chosen) if (slot := assembly.slots_by_name.get(it, -1)) in inputs
        }
        given = {**placed.parameters, **{name: 0.0 for slot, name in inputs.items() if _stays_zero(assembly, slot)}}
        open_ = frozenset(names[it] for it in chosen if it in names)
        if not open_.isdisjoint(code.structural):  # another value there makes other equations
            return None
        usual = tuple((names[key], it) for key, it in chosen.items() if it is not None and key in names)
        paths = paths_of(code, tuple(given.items()), open_, end, usual)
        if (changed := paths.changed_by(names.get(target, ""))) is None:
            return None
        own = (assembly.slots_by_name.get(it) for it, name in names.items() if name in changed)
        slots = {it for it in (*own, *map(placed.slots.get, changed)) if it is not None}
        # An alarm is an event of the whole prim, and physics takes a port with no wire.
        return slots if slots.isdisjoint((*assembly.limits, *assembly.physics_slots.values())) else None
    return None


def _stays_zero(assembly: Assembly, slot: int) -> bool:
    port = assembly.ports[slot]
    is_fed = slot in assembly.physics_slots.values() or any(it.sink == slot for it in assembly.wires)
    is_set = Access(assembly.scripts).may_set("in", port.info.name.partition(".")[2])
    return port.writable and not (port.initial or is_fed or (is_set and assembly.scripts.parsed))


def _design_reaches(setup: Setup, name: str) -> bool:
    """Whether another number would change what the case sets, or what it judges."""
    case, plan = setup.cases[0], _with_another(setup, name)
    other = next((it for it in plan.cases if it.name == case.name), None)
    if not other or isinstance(case, ScriptedCase):
        return not isinstance(case, ScriptedCase)
    ports, tick_s = setup.measured_ports(case), setup.assembly.mission.tick_s
    before, after = (list(meanings_of(*it, ports, tick_s).values()) for it in ((setup.plan, case), (plan, other)))
    return other.set != case.set or before != after


def values_fed_by(setup: Setup, name: str) -> list[str]:
    """The scene's values that the case takes from this SysML value, or from one that is computed from it."""
    case = setup.cases[0]
    other = next((it for it in _with_another(setup, name).cases if it.name == case.name), None)
    if not other or isinstance(case, ScriptedCase):
        return []
    return [key for key, text in other.set.items() if text != case.set[key]]


def _with_another(setup: Setup, name: str) -> Plan:
    design = setup.plan.design
    return plan_of(setup.assets.twin, design={**design, name: repr(2 * abs(float(design[name])) + 1)})


def last_felt(setup: Setup, failure: Failure, name: str) -> float:
    """The last tick at which that case read anything that the fault can reach."""
    case, reached = next((it for it in setup.cases if it.name == name), None), _reached(setup, failure)
    if case is None or isinstance(case, ScriptedCase) or not reached.isdisjoint(_judging_scripts(setup)):
        return math.inf
    reads, completed = setup.monitors.last_reads(name)
    ticks = [tick for measure, tick in reads.items() if not reached.isdisjoint(_read_by(setup, measure))]
    if case.complete_on and not reached.isdisjoint(_raisers(setup, case.complete_on)):
        ticks.append(completed)
    return max(ticks or reads.values(), default=math.inf)


def _is_unused(setup: Setup, prim: str, name: str) -> bool:
    """A parameter or input that its program only declares, and that no wire, script or measure reads."""
    assembly = setup.assembly
    models = (it.model for it in assembly.models if not it.model.network)
    if not any(it.program.path == prim and name in it.definition.unused for it in models):
        return False
    measures = (it for case in setup.cases if not isinstance(case, ScriptedCase) for it in case.measures)
    ports = [port for it in measures for port in measure_info(it).ports]
    return not is_read(assembly, f"{prim}.inputs:{name}", ports)


def _judging_scripts(setup: Setup) -> set[str]:
    return {
        program.path
        for program, parsed in setup.assembly.scripts.parsed.items()
        if calls_any(parsed, {"fail_fast", "report_verdict"}) or any("FAIL" in it.strings for it in parsed)
    }


def _judged(setup: Setup, *, with_measures: bool = True) -> set[str]:
    """The ports that count, and the prims whose ports, events or verdicts do."""
    assembly, found = setup.assembly, _judging_scripts(setup)
    for case in setup.cases:
        if isinstance(case, ScriptedCase):
            found.update(program.path for program in assembly.scripts.parsed)
            continue
        found.update(prim for measure in case.measures if with_measures for prim in _read_by(setup, measure))
        found.update(_raisers(setup, case.complete_on) if case.complete_on else ())
    return found


def _read_by(setup: Setup, measure: Measure) -> set[str]:
    ports = measure_info(measure).ports
    found = {port.partition(".")[0] for port in ports} | {re.sub(r"\.(?:in|out)puts:", ".", port) for port in ports}
    return found.union(*(_raisers(setup, event) for event in measure.events))


def _raisers(setup: Setup, event: EventName) -> set[str]:
    prims = (it.path for it in setup.assembly.mission.events if it.name == event.name)
    return {*setup.assembly.raisable.get(event.name, ()), *prims}
