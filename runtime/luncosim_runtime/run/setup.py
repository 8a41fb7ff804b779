"""Everything that happens to a Launch before anything runs."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, raise_errors
from luncosim_core.launch import Launch, seconds_of
from luncosim_core.readings import PortInfo
from luncosim_runtime.cosim.failures import Failure
from luncosim_runtime.evidence.lookups import Address, NotedAssets
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.kinds.table import opaque_programs
from luncosim_runtime.preflight import Assembly, preflight
from luncosim_runtime.preflight.failures import plan_failures
from luncosim_runtime.record.restore_sources import Restored, RunFacts
from luncosim_runtime.run.copies import copied_cases
from luncosim_runtime.run.departure import later_inputs, too_late
from luncosim_runtime.run.facts import AssemblyFacts
from luncosim_runtime.run.idle_parameters import overruled
from luncosim_runtime.run.quantities import in_scene_units
from luncosim_runtime.run.scenes import Scenes
from luncosim_runtime.scene.assets import AssetError
from luncosim_runtime.scene.mission import Mission, refined
from luncosim_runtime.scene.twin import Twin, find_scene, twin_around
from luncosim_runtime.verification import AnyCase, Case, Monitors, Plan, ScriptedCase, plan_of
from luncosim_runtime.verification.design_values import is_design_value
from luncosim_runtime.verification.meanings import measure_info
from luncosim_runtime.verification.plan import dated, redated

Progress = Callable[[str], None]


class Setup(Struct, frozen=True):
    launch: Launch
    assets: NotedAssets
    authored: Mission  # with the tick and the periods that a finer run divides
    assembly: Assembly
    failures: Sequence[Failure]
    later_inputs: Mapping[int, float]  # by slot, at the launch's departure
    plan: Plan
    cases: Sequence[AnyCase]
    facts: AssemblyFacts
    monitors: Monitors
    store: Store
    began_ns: int  # the wall clock before any of the scene was read
    until: float | None
    what_if: bool
    diagnostics: Sequence[Diagnostic]

    @property
    def name(self) -> str:
        return self.assembly.mission.scene.stem

    @property
    def epoch_jd(self) -> float | None:
        return self.authored.surroundings.epoch_jd

    def measured_ports(self, case: AnyCase) -> tuple[PortInfo, ...]:
        """Those of the prims that the case measures."""
        measures = case.measures if isinstance(case, Case) else ()
        prims = {port.partition(".")[0] for measure in measures for port in measure_info(measure).ports}
        slots = sorted(slot for prim in prims for slot in self.assembly.slots_by_prim.get(prim, ()))
        return tuple(self.assembly.ports[slot].info for slot in slots)


def quietly(_step: str) -> None:
    pass


class Plans:
    """Reads each Twin's requirements once, for a command that sets up many of its scenes."""

    def __init__(self) -> None:
        self._by_root: dict[Path, Plan] = {}

    def of(self, twin: Twin) -> Plan:
        if twin.root not in self._by_root:
            self._by_root[twin.root] = plan_of(twin)
        return self._by_root[twin.root]


def set_up(launch: Launch, progress: Progress = quietly, plans: Plans | None = None) -> Setup:
    """For a scene as the user names it. It judges the cases that name the scene and change nothing in it."""
    twin, scene = find_scene(launch.target)
    progress("reading the requirements")
    plan = plans.of(twin) if plans else plan_of(twin)
    cases: list[AnyCase] = [case for case in plan.cases if case.scene == scene and not (case.set or case.variants)]
    cases += [case for case in plan.scripted if case.scene == scene]
    if launch.case:
        cases = [case for case in plan.all_cases if case.name == launch.case]
    return set_up_cases(launch, twin, scene, plan, cases, progress)


def set_up_restored(facts: RunFacts, restored: Restored, given: Launch, progress: Progress) -> Setup:
    """As a record was launched. What reaches outside the run, and trust, come from `given` alone."""
    twin, scene, past = restored_twin(facts, restored), restored.path(facts.scene), facts.launch
    launch = replace(
        given,
        target=str(scene),
        until=facts.until if given.until is None else given.until,
        values=past.values,
        variants=past.variants,
        libraries=[str(restored.path(library)) for library in facts.libraries[:-1]],
        allow=past.allow,
        case=past.case,
        seed=past.seed,
        faults=past.faults,
        departure=past.departure,
        refinement=past.refinement,
        attended=past.attended,
        earlier_ends=sorted({*past.earlier_ends, *filter(None, [facts.until])}),
    )
    plan = plan_of(twin)
    cases = [case for case in plan.all_cases if case.name in facts.cases]
    return set_up_cases(launch, twin, scene, plan, cases, progress, Scenes(_RestoredAssets(twin, facts, restored)))


def restored_twin(facts: RunFacts, restored: Restored) -> Twin:
    scene = restored.path(facts.scene)
    twin = twin_around(scene) if scene in restored.files else None
    if twin is None or twin.root != restored.path(facts.twin):
        message = "the record lacks this scene or its twin.toml; repeat the run"
        raise InputError(error("bad-record", message, Location(facts.scene)))
    return twin


class _RestoredAssets(NotedAssets):
    """An address leads where it led, since links and absolute paths mean nothing among the restored files."""

    def __init__(self, twin: Twin, facts: RunFacts, restored: Restored) -> None:
        self._restored, self.base = restored, restored.path("/")
        *libraries, self._shipped = map(restored.path, facts.libraries)
        super().__init__(twin, libraries)
        self._led = {
            Address(text, restored.path(written_in)): restored.path(file) if file else None
            for text, written_in, file in facts.lookups
        }

    def resolve(self, address: str, written_in: Path) -> Path:
        key, found = Address(address, written_in), None
        if key in self._led:
            found = self._led[key]
        else:
            with suppress(AssetError):
                found = super().resolve(address, written_in)
        self._noted[key] = found
        if found is None or found not in self._restored.files:
            raise AssetError(f"{address} is not in the record; start another run from the Twin")
        return found

    def _shipped_library(self) -> Path:
        return self._shipped


def scenes_of(twin: Twin, launch: Launch) -> Scenes:
    return Scenes(NotedAssets(twin, [Path(library) for library in launch.libraries]))


def set_up_cases(
    launch: Launch,
    twin: Twin,
    scene: Path,
    plan: Plan,
    cases: Sequence[AnyCase],
    progress: Progress,
    scenes: Scenes | None = None,
    *,
    is_trial: bool = False,
) -> Setup:
    """A value that is overruled in one of a study's trials may act in another, so the study judges that."""
    began_ns = time.time_ns()
    for case in (it for it in cases if it in plan.logged):
        raise InputError(error("bad-case", f"{case.name} judges a log and runs nothing; use `verify`", case.location))
    is_first = scenes is None  # a study's later runs, and a record's, were checked before
    scenes = scenes or scenes_of(twin, launch)
    progress(f"composing {scene.name}")
    plan, cases, values = _redesigned(launch, twin, plan, cases)

    def trial(given: Mapping[str, str]) -> Assembly:
        return preflight(
            scenes.read(scene, given, launch.variants), scenes.assets, scenes.finder, launch, progress, set()
        )

    def read_with(given: Mapping[str, str]) -> Mission:
        stage = scenes.stage(scene, given, launch.variants)
        mission = stage.read(plain := in_scene_units(given, trial, stage))
        idle = stage.idle_values(mission, plain) if is_first else ()
        return replace(mission, diagnostics=(*mission.diagnostics, *idle))

    authored = read_with(values)
    epoch_jd = authored.surroundings.epoch_jd
    if epoch_jd is None and (isinstance(launch.until, str) or dated(cases)):
        raise_errors(authored.diagnostics)  # they may be why it has no date
    plan, cases = redated(plan, twin, cases, epoch_jd)
    measured = [case for case in cases if isinstance(case, Case)]
    until = plan.longest_until(scene) if launch.until is None else seconds_of(launch.until, epoch_jd)
    measures = (measure for case in (*plan.cases, *measured) if case.scene == scene for measure in case.measures)
    read = {name for it in measures for name in (*it.ports, *it.minus, *it.window.gate_ports)}

    def assembled(authored: Mission) -> Assembly:
        # A script's verdict may come at any time.
        longest = until if len(measured) == len(cases) else None
        mission = refined(authored, launch.refinement, longest, opaque_programs(authored.programs))
        return preflight(mission, scenes.assets, scenes.finder, launch, progress, read)

    departure = launch.departure
    changes = departure.values if departure else {}
    later = assembled(read_with({**values, **changes})) if changes else None
    assembly = assembled(authored)
    bad_changes: list[Diagnostic] = []
    inputs = later_inputs(departure, assembly, later) if departure and later else {}
    if departure and later:
        refusals = [it for it in later.diagnostics if it.severity == "error"]
        bad_changes += refusals or too_late(departure, assembly, inputs)
    failures = list(plan_failures(assembly, launch.faults, bad_changes))
    facts, monitors = _watching(launch, assembly, failures, plan, measured)
    # Where the scene is broken, a measure's port may be missing for that reason alone.
    sound = all(diagnostic.severity != "error" for diagnostic in assembly.diagnostics)
    own = (dict(measured[0].set), dict(measured[0].variants)) if measured else ({}, {})
    if is_first and sound and not is_trial and launch.refinement == 1:
        # A what-if may overrule the case's own values.
        added = [it for it, text in launch.values.items() if own[0].get(it) != text]
        targets = added if (launch.values, launch.variants) != own else list(values)
        bad_changes += overruled(assembly, targets, values, read)
    return Setup(
        launch=launch,
        assets=scenes.assets,
        authored=authored,
        assembly=assembly,
        failures=failures,
        later_inputs=inputs,
        plan=plan,
        cases=cases,
        facts=facts,
        monitors=monitors,
        store=Store(twin, launch.evidence),
        began_ns=began_ns,
        until=until,
        what_if=(launch.values, launch.variants) != own
        or bool(launch.faults or departure or launch.case or launch.allow)
        or launch.refinement != 1,
        diagnostics=(
            *assembly.diagnostics,
            *plan.diagnostics,
            *([*monitors.diagnostics, *bad_changes, *_absent_scripts(cases, assembly)] if sound else ()),
            *(copied_cases(plan, measured, assembly) if sound else ()),
        ),
    )


def _redesigned(
    launch: Launch, twin: Twin, plan: Plan, cases: Sequence[AnyCase]
) -> tuple[Plan, Sequence[AnyCase], Mapping[str, str]]:
    """With the SysML values that the launch replaces, and the scene's values that follow from them."""
    design = {name: text for name, text in launch.values.items() if is_design_value(name)}
    if not design:
        return plan, cases, launch.values
    if not launch.case:
        message = "only a study changes a SysML value; set the scene's value, or repeat a run with `study FILE --run N`"
        raise InputError(error("bad-option", message, Location(f"--set {min(design)}")))
    plan = plan_of(twin, design=design)
    raise_errors(plan.diagnostics)
    by_name = {case.name: case for case in plan.all_cases}
    values = {name: text for name, text in launch.values.items() if name not in design}
    for old in cases:
        if isinstance(old, Case) and isinstance(new := by_name[old.name], Case):
            values |= {key: text for key, text in new.set.items() if values.get(key, old.set[key]) == old.set[key]}
    return plan, [by_name[case.name] for case in cases], values


def afresh(setup: Setup) -> Setup:
    """For another run of the same thing, with nothing read again."""
    measured = [case for case in setup.cases if isinstance(case, Case)]
    facts, monitors = _watching(setup.launch, setup.assembly, setup.failures, setup.plan, measured)
    return replace(setup, facts=facts, monitors=monitors)


def _watching(
    launch: Launch, assembly: Assembly, failures: Sequence[Failure], plan: Plan, cases: Sequence[Case]
) -> tuple[AssemblyFacts, Monitors]:
    """The parts of a setup that a run changes."""
    values, variants = (cases[0].set, cases[0].variants) if cases else ({}, {})
    varied = {key.partition(".")[0] for key, text in launch.values.items() if values.get(key) != text}
    varied |= set(assembly.mission.entities) if launch.variants != variants else set()
    measured = {name for case in (*plan.cases, *cases) for it in case.measures for name in (*it.ports, *it.minus)}
    facts = AssemblyFacts(assembly, {wire.sink for failure in failures for wire in failure.wires}, varied, measured)
    ports = [port.info for port in assembly.ports]
    return facts, Monitors(plan, cases, ports, assembly.mission.tick_s, assembly.raisable, facts)


def _absent_scripts(cases: Sequence[AnyCase], assembly: Assembly) -> Iterator[Diagnostic]:
    """Some other script's verdict must not count for the case."""
    for case in cases:
        if isinstance(case, ScriptedCase) and case.script and case.script not in assembly.scripts.files:
            message = (
                f"{case.scene.name} does not run {case.script.name}, the script of {case.name}; add it to the scene"
            )
            yield error("bad-case", message, case.location)
