"""Whether a fault or a changed value can reach anything that a run's cases judge. It errs towards yes."""

from collections.abc import Collection

from luncosim_runtime.cosim.failures import Failure
from luncosim_runtime.policy.usage import calls_any
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import ScriptedCase
from luncosim_runtime.verification.meanings import measure_info


def fault_reaches(setup: Setup, failure: Failure, overwritten: Collection[int] = ()) -> bool:
    """`overwritten` has the ports that a script set on every tick of the fault."""
    scripts = setup.assembly.scripts
    is_heard = any(text.startswith("wire.") for text in scripts.strings)
    hearers = [program.path for program in scripts.parsed if is_heard]
    sinks = [wire.sink for wire in failure.wires]
    reached = downstream(setup.assembly, slots=sinks, prims=hearers, overwritten=overwritten)
    return not reached.isdisjoint(_judged(setup))


def value_reaches(setup: Setup, target: str) -> bool:
    """Only ports, a script's parameters and a body's values are followed. Others may act on the whole scene."""
    assembly = setup.assembly
    prim, _, name = target.partition(".")
    if (slot := assembly.slots_by_name.get(target)) is not None and ":" in name:
        reached = downstream(assembly, slots=[slot])
    elif name.startswith("lunco:param:"):
        reached = downstream(assembly, prims=[program.path for program in assembly.scripts.parsed])
    elif name.startswith("physics:") and any(body.path == prim for body in assembly.mission.mechanics.bodies):
        reached = downstream(assembly, prims=[prim])
    else:
        return True
    return not reached.isdisjoint(_judged(setup))


def _judged(setup: Setup) -> set[str]:
    """The prims whose ports, events or verdicts count."""
    assembly, found = setup.assembly, set[str]()
    for program, parsed in assembly.scripts.parsed.items():
        if calls_any(parsed, {"fail_fast", "report_verdict"}) or any("FAIL" in it.strings for it in parsed):
            found.add(program.path)
    for case in setup.cases:
        if isinstance(case, ScriptedCase):
            found.update(program.path for program in assembly.scripts.parsed)
            continue
        found.update(port.partition(".")[0] for measure in case.measures for port in measure_info(measure).ports)
        events = [event for measure in case.measures for event in measure.events]
        for name in {event.name for event in (*events, case.complete_on) if event}:
            found.update(assembly.raisable.get(name, ()))
            found.update(event.path for event in assembly.mission.events if event.name == name)
    return found
