"""From a requirement to the lines behind it, and from a port or a file to the requirements that it affects."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from luncosim_core.coverage import MeasureInfo, StepKind, TraceStep
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, raise_errors
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.cases import case_setups
from luncosim_runtime.control.jobs.logs import watched_logs
from luncosim_runtime.control.readers.coverage import read_plan
from luncosim_runtime.logs.log import Log
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream, prims_using
from luncosim_runtime.run.setup import Progress
from luncosim_runtime.scene.origin import locate
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.verification import AnyCase, Plan, ScriptedCase, meanings_of
from luncosim_sysml import CaseInstances, Element, Evaluator, Expander, ModelError


class RequirementTrace(Struct, frozen=True):
    steps: list[TraceStep]
    requirements: list[str]  # the ids of those that it reaches


class _Link(Struct, frozen=True):
    """One case of one requirement."""

    case: AnyCase
    assembly: Assembly | Log
    measures: Sequence[MeasureInfo]

    def sources(self, measure: MeasureInfo) -> set[str]:
        """The prims that a measure reads."""
        events = (event.partition("@") for event in measure.events)
        raisers = ([source] if source else self.assembly.raisable.get(name, ()) for name, _, source in events)
        return {port.partition(".")[0] for port in measure.ports}.union(*raisers)


def trace(subject: str, launch: Launch, progress: Progress) -> RequirementTrace:
    twin, plan = read_plan(launch, whole=True)
    file = next((path.resolve() for path in (Path(subject), twin.root / subject) if path.is_file()), None)
    is_id = bool(plan.catalog.named(subject)) or not (file or subject.startswith("/"))
    wanted = _requirements_named(plan, subject) if is_id else list(plan.catalog.counted)
    names = {name for element in wanted for name in plan.verifiers.get(element, ())}
    found: list[Diagnostic] = []
    cases = [it for it in plan.all_cases if it.name in names]
    setups = list(case_setups(launch, twin, plan, cases, progress, found))
    logs = list(watched_logs(plan, cases, progress, found))
    raise_errors(found)
    links: dict[Element, list[_Link]] = defaultdict(list)
    for setup in setups:
        tick_s = setup.assembly.mission.tick_s
        for case in setup.cases:
            for element, meaning in meanings_of(plan, case, setup.measured_ports(case), tick_s).items():
                links[element].append(_Link(case, setup.assembly, meaning.measure_infos))
    for tested, log, _ in logs:
        for element, meaning in meanings_of(plan, tested, log.ports, log.tick_s).items():
            links[element].append(_Link(tested, log, meaning.measure_infos))
    if is_id:
        steps = [step for element in wanted for step in _forward(element, links[element], plan)]
        return RequirementTrace(steps, [element.id for element in wanted])
    assemblies = [setup.assembly for setup in setups]
    if file:
        return _from_file(file, twin.root, plan, links, assemblies)
    return _from_port(subject, plan, links, assemblies)


def _requirements_named(plan: Plan, name: str) -> list[Element]:
    try:
        usages = plan.catalog.usages(plan.catalog.find(name, Location()))
    except ModelError as problem:
        raise InputError(problem.diagnostic) from None
    if own := [usage for usage in usages if usage in plan.catalog.counted]:
        return own
    raise InputError(error("unknown-name", f"{name} is not a requirement of this mission; name its own", usages[0].at))


def _forward(requirement: Element, links: Sequence[_Link], plan: Plan) -> Iterator[TraceStep]:
    children = ", ".join(it.id for it in requirement.members) if requirement.imported else ""
    without_case = f"it follows {children}" if children else "no case verifies it"
    yield _requirement_step(0, requirement, "" if requirement in plan.verifiers else without_case)
    traced = {link.case.name for link in links}
    for name in (name for name in plan.verifiers.get(requirement, ()) if name not in traced):
        yield TraceStep(1, "case", f"{name}: it has no case file")
    for link in links:
        case = link.case
        if isinstance(link.assembly, Log):
            yield from _test_steps(link, link.assembly)
            continue
        yield TraceStep(1, "case", f"{case.name} on {case.scene.name}", case.location.file, case.location.line)
        if isinstance(case, ScriptedCase):
            yield TraceStep(2, "event", f"the verdict on {case.channel or 'any channel'}", str(case.script or ""), 1)
        for measure in link.measures:
            yield TraceStep(2, "measure", measure.key, measure.file, measure.line)
            for port in measure.ports:
                yield from _port_steps(3, port, link.assembly)
            for event in measure.events:
                yield from _event_steps(3, event, link.assembly)


def _test_steps(link: _Link, log: Log) -> Iterator[TraceStep]:
    yield _step(1, "case", f"{link.case.name} by test, on {link.case.scene.name}", link.case.location)
    for measure in link.measures:
        yield TraceStep(2, "measure", measure.key, measure.file, measure.line)
        yield from (_step(3, "port", *log.heading(name)) for name in measure.ports)
        for event in measure.events:
            is_raised = event.partition("@")[0] in log.raisable
            yield TraceStep(3, "event", event if is_raised else f"{event}: nothing raises it")


def _port_steps(depth: int, name: str, assembly: Assembly) -> Iterator[TraceStep]:
    """An input has its own wires. An output has those into its prim."""
    slot = assembly.slots_by_name[name]  # preflight has found every measured port
    port = assembly.ports[slot]
    yield _step(depth, "port", f"{port.info.name} [{port.info.unit}]".removesuffix(" []"), locate(port.origin))
    yield _prim_step(depth + 1, port.info.prim, assembly)
    authored = {
        assembly.names[it.address.prim, it.address.direction, it.address.name]: it for it in assembly.mission.ports
    }
    wires = [wire for wire in assembly.wires if wire.sink == slot]
    if not wires and port.info.direction == "out":
        wires = [wire for wire in assembly.wires if assembly.ports[wire.sink].info.prim == port.info.prim]
    for wire in wires:
        source, sink = assembly.ports[wire.source].info, assembly.ports[wire.sink].info
        yield _step(depth + 1, "wire", f"{sink.name} <- {source.name}", authored[wire.sink].wire_origin.locate())
        yield _prim_step(depth + 2, source.prim, assembly)


def _event_steps(depth: int, event: str, assembly: Assembly) -> Iterator[TraceStep]:
    name, _, source = event.partition("@")
    prims = [it for it in assembly.mission.events if it.name == name and source in ("", it.source)]
    yield TraceStep(depth, "event", event if name in assembly.raisable else f"{event}: nothing raises it")
    for prim in prims:
        yield from _port_steps(depth + 1, f"{prim.path}.trigger", assembly)
    for program, scripts in assembly.scripts.parsed.items():
        calls = (call for script in scripts for call in script.calls if not call.name.startswith("wait_for"))
        for call in calls if not prims and program.owner in assembly.raisable.get(name, ()) else ():
            if name in call.literal_args and source in ("", program.owner):
                yield _step(depth + 1, "prim", program.path, call.location)


def _from_port(
    name: str, plan: Plan, links: Mapping[Element, Sequence[_Link]], assemblies: Sequence[Assembly]
) -> RequirementTrace:
    reached = {}
    for assembly in assemblies:
        if (slot := assembly.slots_by_name.get(name)) is not None:
            reached[id(assembly)] = downstream(assembly, slots=[slot])
    if not reached:
        known = {port.info.name for assembly in assemblies for port in assembly.ports}
        fix = advice(name, known, "name one as /Prim/Path.port")
        raise InputError(error("missing-port", f"no case's scene has the port {name}; {fix}"))

    def how(link: _Link) -> str:
        if isinstance(link.assembly, Log) or id(link.assembly) not in reached:
            return ""
        slot = link.assembly.slots_by_name[name]
        for measure in link.measures:
            if any(link.assembly.slots_by_name.get(port) == slot for port in measure.ports):
                return f"{measure.key} measures it"
        return _through(link, reached[id(link.assembly)])

    return _backward(
        TraceStep(0, "port", name), {it: [(how(link), link) for link in links[it]] for it in plan.catalog.counted}
    )


def _from_file(
    file: Path, root: Path, plan: Plan, links: Mapping[Element, Sequence[_Link]], assemblies: Sequence[Assembly]
) -> RequirementTrace:
    reached = {id(it): downstream(it, prims=prims_using(it, file)) for it in assemblies if file in it.files}

    def how(link: _Link) -> str:
        if Path(link.case.location.file).resolve() == file or file == root / MANIFEST:
            return "it sets up the case"
        if isinstance(link.assembly, Log):
            return "it is the test's log" * (link.case.scene == file)
        if id(link.assembly) not in reached:
            return ""
        return _through(link, reached[id(link.assembly)]) or "the run uses it, so a change makes the result stale"

    is_in_plan = file in map(Path.resolve, plan.files)
    reasons: dict[Element, list[tuple[str, _Link | None]]] = {}
    for element in plan.catalog.counted:
        reasons[element] = [(how(link), link) for link in links[element]]
        if is_in_plan and str(file) in _model_files(plan, element):
            reasons[element].append(("it is part of its statement", None))
    return _backward(TraceStep(0, "file", file.name, str(file), 1), reasons)


def _through(link: _Link, reached: set[str]) -> str:
    if isinstance(link.case, ScriptedCase):
        return "its script may read what this changes" if reached else ""
    for measure in link.measures:
        if prims := sorted(link.sources(measure) & reached):
            return f"it reaches {prims[0]}, which {measure.key} reads"
    return ""


def _backward(start: TraceStep, reasons: Mapping[Element, Sequence[tuple[str, _Link | None]]]) -> RequirementTrace:
    steps, ids = [start], []
    for element, ways in reasons.items():
        if any(how for how, _ in ways):
            ids.append(element.id)
            steps.append(_requirement_step(1, element, next((how for how, link in ways if how and not link), "")))
            steps += (_step(2, "case", f"{it.case.name}: {how}", it.case.location) for how, it in ways if how and it)
    return RequirementTrace(steps, ids)


def _model_files(plan: Plan, element: Element) -> set[str]:
    """Those that hold it, what it inherits, any value that its constraints read, or a sign-off of it."""
    world = CaseInstances(plan.model)
    evaluator, parts = Evaluator(world, {}), [element]
    for requirement in (each for root in Expander(world, plan.catalog).declared(element) for each in root.walk()):
        parts.append(requirement.instance.element)
        for constraint in (*requirement.assumptions, *requirement.constraints):
            parts.append(constraint.element)
            with suppress(ModelError):
                evaluator.condition(constraint)
    files = {signoff.file for signoff in plan.signoffs.get(element, ())}
    for part in (*parts, *(instance.element for instance in evaluator.visited)):
        files.add(part.at.file)
        with suppress(ModelError):
            files.update(general.at.file for general in plan.model.lineage(part))
    return {str(Path(file).resolve()) for file in files if file}


def _requirement_step(depth: int, element: Element, note: str) -> TraceStep:
    names = dict.fromkeys((element.id, element.qualified_name))
    return _step(depth, "requirement", ": ".join(filter(None, (" ".join(names), note))), element.at)


def _prim_step(depth: int, path: str, assembly: Assembly) -> TraceStep:
    return _step(depth, "prim", path, assembly.mission.entities[path].origin.locate())


def _step(depth: int, kind: StepKind, text: str, at: Location) -> TraceStep:
    return TraceStep(depth, kind, text, at.file, at.line)
