"""Why a run is not the one that was written, so that none of its requirements may pass."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import place
from luncosim_core.readings import Event, RequirementResult
from luncosim_core.spelling import misspelt
from luncosim_runtime.cosim.failures import Failures
from luncosim_runtime.cosim.wires import sum_at, sums_of
from luncosim_runtime.policy.conduct import START_S, Conduct
from luncosim_runtime.policy.dead_code import dead_code
from luncosim_runtime.policy.events import awaited_events
from luncosim_runtime.policy.listeners import tested_events
from luncosim_runtime.policy.settings import Setting, settings_of_every_tick
from luncosim_runtime.policy.slips import (
    cut_quotients,
    hidden_hooks,
    lost_updates,
    times_between_ticks,
)
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.run.blinded import Blinded
from luncosim_runtime.run.reach import fault_reaches, last_felt, script_reaches
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.uncarried import Uncarried
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.verification import Case, meanings_of
from luncosim_runtime.verification.design_values import name_key
from luncosim_runtime.verification.meanings import measure_info
from luncosim_runtime.verification.measures import Measure

_AT_ONCE = 0.02  # of a run


def unmeant(setup: Setup, conduct: Conduct, tick: int, *, operated: bool) -> Iterator[str]:
    """An operator who has sent a command may have raised any event."""
    assembly = setup.assembly
    if not operated:
        yield from (f"{place(at)} listens for {name}, which nothing raises" for name, at in assembly.scripts.unraisable)
    for name in (name for name, last in conduct.missed.items() if last >= tick and name not in conduct.heard):
        yield f"a task still waits for {name}, which came before it began to wait; wait for it sooner"
    if setup.launch.refinement > 1 and conduct.shortest_wait < assembly.mission.tick_s / 2:
        yield f"a wait of {conduct.shortest_wait:g} s lasts a whole tick"
    yield from _overwritten(assembly, conduct, tick)
    yield from conduct.unreachable
    yield from setup.facts.observed.excursions.missed_by_tasks()
    yield from _undone(assembly, conduct, tick)
    yield from _unread_parameters(setup, conduct)
    for script in (scripts[0] for scripts in assembly.scripts.parsed.values()):
        for time, at in times_between_ticks(script, setup.authored.tick_s):
            yield f"{place(at)} waits for the time to equal {time:g} s, and no tick falls then; compare with >="
        for name, at in hidden_hooks(script):
            yield f"{place(at)} sets this.{name}, so fn {name} never runs; remove one"
    for script in dict.fromkeys(it for scripts in assembly.scripts.parsed.values() for it in scripts):
        for quotient, result, at in cut_quotients(script):
            yield f"{place(at)} divides integers, so {quotient} is {result}; add a decimal point, or write {result}"
        for name, at in lost_updates(script):
            fix = f"write '{name} = ...', or start the new name with _"
            yield f"{place(at)} declares a variable that nothing reads, and leaves {name} as it was; {fix}"


def unrun(setup: Setup, row: RequirementResult) -> Iterator[str]:
    """Code that cannot run says nothing against a measure that no script can change."""
    for program, scripts in setup.assembly.scripts.parsed.items():
        if (found := dead_code(scripts)) and reaches(setup, program.path, row):
            yield from (f"{place(at)} {what}" for what, at in found)


def reaches(setup: Setup, program: str, row: RequirementResult) -> bool:
    return script_reaches(setup, program, row.case, _measures(setup, row))


def _measures(setup: Setup, row: RequirementResult) -> list[Measure]:
    """Those of its case that its requirement reads."""
    found: list[Measure] = []
    for case in (it for it in setup.cases if it.name == row.case and isinstance(it, Case)):
        meanings = meanings_of(setup.plan, case, setup.measured_ports(case), setup.assembly.mission.tick_s)
        own = (it for element, it in meanings.items() if element.qualified_name == row.name)
        keys = {info.key for meaning in own for info in meaning.measure_infos}
        found += (it for it in case.measures if it.key in keys)
    return found


def uncarried(setup: Setup, wires: Uncarried, row: RequirementResult) -> Iterator[str]:
    if wires.slots and (measures := _measures(setup, row)):
        reads, slots = setup.monitors.last_reads(row.case)[0], setup.assembly.slots_by_name
        read = {slots[port] for it in measures for port in measure_info(it).ports if port in slots}
        yield from wires.doubts(row, read, max(reads.get(it, 0.0) for it in measures))


def _overwritten(assembly: Assembly, conduct: Conduct, tick: int) -> Iterator[str]:
    for port in assembly.mission.ports if conduct.overwritten else ():
        slot = assembly.names.get(address := (port.address.prim, port.address.direction, port.address.name), -1)
        if port.origin.file == COMMAND_LINE and slot in conduct.overwritten:
            then, at = conduct.overwritten[slot]
            what, time = f"{place(at)} overwrites the value given for {port.address}", then * assembly.mission.tick_s
            if then <= tick * _AT_ONCE and time <= START_S:
                yield f"{what} after only {time:.6g} s" if then else f"{what} before anything has used it"
            elif (gate := _shut_gate(assembly, conduct, slot, then)) and not Access(assembly.scripts).may_read(
                *address
            ):
                fix = "remove one, or give the script a lunco:param and set that"
                yield f"{what} before it has had any effect, as {gate} was 0 until then; {fix}"


def _shut_gate(assembly: Assembly, conduct: Conduct, slot: int, tick: int) -> str:
    """An input that was 0 up to that tick, and so kept the port's model from using it."""
    sums = sums_of(assembly.wires)

    def was_zero(source: int) -> bool:
        port = assembly.ports[source]
        return port.writable and not port.initial and conduct.first_changed.get(source, tick) >= tick

    for placed in () if any(wire.source == slot for wire in assembly.wires) else assembly.models:
        gates = (
            it for name, each in placed.model.definition.gates.items() if placed.slots.get(name) == slot for it in each
        )
        for gate in (placed.slots[it] for it in gates if it in placed.slots):
            if not (made := sum_at(sums, gate)).offset and all(map(was_zero, made.weights)):
                return assembly.ports[gate].info.name
    return ""


def _undone(assembly: Assembly, conduct: Conduct, tick: int) -> Iterator[str]:
    """A port that a script reads may be a message, which `on_tick` clears once it has seen it."""
    resets = [it for scripts in assembly.scripts.parsed.values() for it in settings_of_every_tick(scripts[0])]
    for slot, at, is_wired in conduct.undone(tick):
        what = f"{place(at)} sets {assembly.ports[slot].info.name} once"
        if is_wired:
            yield f"{what}, and its wire undoes that a tick later; set it on every tick"
        elif any(_is_reset(assembly, slot, it) for it in resets):
            fix = "set it in one place, or if a pulse is meant, end it in the task"
            yield f"{what}, and on_tick undoes that a tick later; {fix}"


def _is_reset(assembly: Assembly, slot: int, reset: Setting) -> bool:
    named = [
        (prim, way, name)
        for (prim, way, name), each in assembly.names.items()
        if reset.port in (name, f"{way}puts:{name}") and reset.prim in ("", prim) and assembly.ports[each].writable
    ]
    return {assembly.names[it] for it in named} == {slot} and not Access(assembly.scripts).may_read(*named[0])


def unmeasured(setup: Setup, row: RequirementResult, late: Sequence[Event]) -> Iterator[str]:
    """`late` has the events that `on_stop` raised, after the last sample."""
    for name in (name for measure in (_measures(setup, row) if late else ()) for name in measure.events):
        if any(map(name.matches, late)):
            yield f"on_stop raised {name}, too late to be measured; raise it during the run"


def misnamed(setup: Setup, row: RequirementResult) -> Iterator[str]:
    """A script emits a measured event under a second spelling. Another letter may be another word, as `sent` is."""
    raisable, parsed = setup.assembly.raisable, setup.assembly.scripts.parsed
    named = {it.name for case in setup.plan.cases for measure in case.measures for it in measure.events}
    slips = {
        (other, name)
        for name in (named & raisable.keys() if parsed else ())
        for other in raisable.keys() - named
        if raisable[name] & raisable[other]
        and sorted(name_key(name)) == sorted(name_key(other))
        and misspelt(other, [name])
    }
    if not slips:
        return
    scripts = [it for each in parsed.values() for it in each]
    heard = {it[0] for script in scripts for it in (*awaited_events(script), *tested_events(script))}
    heard.update(it.fault.on for it in setup.failures or () if it.fault.on)
    channels = {it.channel for it in setup.plan.scripted}
    measured = {it.name for measure in _measures(setup, row) for it in measure.events}
    meant = {other: name for other, name in sorted(slips) if name in measured and other not in heard}
    for call in (it for script in scripts for it in script.calls if it.name == "emit"):
        if isinstance(other := argument(call, 0), str) and other in meant and other not in channels:
            what = f"{place(call.location)} emits {other} and nothing hears it, while the case measures {meant[other]}"
            yield f"{what}; spell them alike, or give it a name of its own"


def unfelt(setup: Setup, failures: Failures | None, case: str) -> Iterator[str]:
    """A fault that could change nothing is not survived. A study refuses those that the scene alone shows."""
    if failures and not failures.have_all_begun:
        yield "a fault never began"
    for failure, tick in failures.began.items() if failures else ():
        if tick >= last_felt(setup, failure, case):
            time = tick * setup.assembly.mission.tick_s
            what = f"the fault on {failure.fault.port} began to act at {time:.6g} s"
            yield f"{what}, after the last reading that it could reach"
    for failure, slots in failures.overwritten.items() if failures else ():
        if any(slot in setup.assembly.flow.sources for slot in slots) and not fault_reaches(setup, failure, slots):
            yield f"a script overwrites what the fault on {failure.fault.port} changes, on every tick"
    for failure in failures.idle if failures else ():
        yield f"the fault on {failure.fault.port} changed no value: a sound wire would have carried the same"


def hidden(setup: Setup, failures: Failures | None, row: RequirementResult) -> Iterator[str]:
    if failures and failures.began:
        yield from Blinded(setup.facts, failures).doubts(_measures(setup, row))


def _unread_parameters(setup: Setup, conduct: Conduct) -> Iterator[str]:
    scripts = setup.assembly.scripts
    scripted = {path for program in scripts.parsed for path in (program.path, program.owner)}
    for path, entity in setup.assembly.mission.entities.items():
        for name in entity.parameters:
            if (path, name) in conduct.parameters_read:
                continue
            if path in scripted:  # one that a script names may be for a branch that this run did not take
                is_lost = name not in scripts.strings
            else:
                is_lost = name in conduct.parameters_missed or bool(misspelt(name, conduct.parameters_missed))
            if is_lost:
                yield f"no script read {path}.lunco:param:{name}"
