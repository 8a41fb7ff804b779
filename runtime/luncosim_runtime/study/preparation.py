"""Everything that happens to a study before its first run: checking it, and compiling its models."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.dates import is_epoch
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, raise_errors, warning
from luncosim_core.launch import Launch
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import StudyJob, StudyStart, Trial
from luncosim_runtime.kinds.table import added_packages, kind_of
from luncosim_runtime.run.aims import is_excused, matters
from luncosim_runtime.run.idle_parameters import overruled
from luncosim_runtime.run.reach import fault_reaches, value_reaches, values_fed_by
from luncosim_runtime.run.setup import Progress, Setup, quietly
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import MANIFEST, Twin, find_twin, twin_around
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.design import Design
from luncosim_runtime.study.fault_times import off_ticks
from luncosim_runtime.study.fit import Log, read_log
from luncosim_runtime.study.late_changes import LateChanges
from luncosim_runtime.study.shared_start import find_moment
from luncosim_runtime.study.studyfile import ATTRIBUTE, StudyFile, ThresholdSearch, read_study_file
from luncosim_runtime.study.vectors import read_vector
from luncosim_runtime.verification import AnyCase, Case, Plan, ScriptedCase, plan_of
from luncosim_runtime.verification.nodes import YamlNode
from luncosim_runtime.verification.relevance import unrelated_files
from luncosim_runtime.verification.verdicts import Verdict, result

# A value that the scene refuses is a faulted run, so a study is refused only if none of these will do.
_SHARES = (0.5137, 0.9871, 0.0129)
_IDLE = "reaches nothing that the case judges within its windows"


class Study(Struct, frozen=True):
    design: Design
    job: StudyJob
    bench: Bench
    assets: Assets
    requirements: Sequence[RequirementResult]  # only which they are
    files: tuple[Path, ...]  # all that the runs are known to read
    unrelated: frozenset[Path]  # other missions' requirement files, which are read but cannot change a result
    began_ns: int  # the wall clock before any of them was read
    diagnostics: Sequence[Diagnostic]
    log: Log | None = None
    unmoved: Mapping[int, str] = {}  # by a requirement's place, a value that moves it only from before `from`
    search_unit: str = ""

    @property
    def file(self) -> StudyFile:
        return self.design.file


def prepare(path: Path, given: Launch, progress: Progress = quietly) -> Study:
    """Raises InputError. A file that is in no Twin is for the one around this folder."""
    began_ns = time.time_ns()
    file = read_study_file(path.absolute())
    twin = twin_around(path)
    twin = twin if (twin.root / MANIFEST).is_file() else find_twin("")
    progress("reading the requirements")
    libraries = [Path(library).absolute() for library in given.libraries]
    assets = Assets(twin, libraries)
    launch = Launch(str(twin.root), libraries=list(map(str, libraries)), allow=given.allow, trust=given.trust)
    plan = plan_of(twin)
    job = StudyJob(launch, plan.full_name(file.case.text()))
    bench = _bench(file, job, twin, plan)
    case, own = bench.case, bench.launch_of(Trial(0))
    until = math.inf if isinstance(case, ScriptedCase) else bench.plan.end_of(case)
    if until is None:
        raise file.case.problem(f"nothing says when {case.name} ends; add `until` to its file", "no-end")

    def vector(target: str, text: str, variants: tuple[tuple[str, str], ...]) -> list[float]:
        chosen = {**own.variants, **dict(variants)}
        return read_vector(case.scene, assets, target, text or own.values.get(target, ""), chosen)

    design = Design(file, until, vector)
    unrelated = unrelated_files(bench.plan, case)
    files = dict.fromkeys([twin.root / MANIFEST, *(file for file in bench.plan.files if file not in unrelated)])
    found = dict.fromkeys(design.diagnostics)
    requirements: list[RequirementResult] = []
    varied = [(it.name, it.at) for it in file.vary]
    varied += [(file.search.vary.text(), file.search.vary.at)] if file.search else []
    if isinstance(case, Case) and case.dating and case.dating.until:
        shorter = f"{case.name} ends on {case.dating.until}, so a later start is shorter and may pass more easily"
        remedy = "for runs of one length, give `until` as a length of time"
        found |= {warning("unequal-runs", f"{shorter}; {remedy}", at): None for name, at in varied if is_epoch(name)}
    idle = [(match[1], at) for name, at in varied if (match := ATTRIBUTE.fullmatch(name))]  # until a variant uses it
    lost: dict[str, Diagnostic] = {}
    felt: set[str] = set()
    aims: dict[tuple[str, str], Diagnostic | None] = {}  # None once a change has mattered in any variant
    for examples in _examples(design):
        setup = _first_sound(bench, file, examples, progress)
        raise_errors(_idle_faults(setup, file, case))
        failed = {it.port for it in setup.launch.faults}
        tick_s = setup.assembly.mission.tick_s
        rounded = [it for fault in file.faults if fault.fixed.port in failed for it in off_ticks(fault, tick_s)]
        raise_errors(rounded)
        found |= dict.fromkeys(rounded)
        raise_errors(_cut_off(setup, file, case))
        idle = [(name, at) for name, at in idle if not (name in setup.launch.values and value_reaches(setup, name))]
        own_values = {f"--set {it}": it for it, text in setup.launch.values.items() if own.values.get(it) != text}
        here = {it.file: it for it in _overruled(setup, own_values.values())}
        lost, felt = lost | here, felt | (own_values.keys() - here.keys())
        _note_aims(setup, file, case, {name for name, _ in varied}, aims)
        files |= dict.fromkeys(setup.assembly.files)
        found |= dict.fromkeys(setup.diagnostics)
        requirements = requirements or setup.monitors.results("stopped")
    if isinstance(case, ScriptedCase):
        requirements = [result(bench.plan.catalog, it, Verdict("unverified"), case.name) for it in case.credited]
    if not (requirements or file.fit):
        raise file.case.problem(f"{case.name} verifies no requirement; give it one, or name another", "bad-study")
    raise_errors(error("no-effect", f"{name} {_IDLE}; vary a value that does, or remove it", at) for name, at in idle)
    raise_errors(located(it, file, case) for name, it in lost.items() if name not in felt)
    raise_errors(filter(None, aims.values()))
    if file.search:
        searched(file.search.requirement, requirements)
    if file.worst:
        searched(file.worst.requirement, requirements)
    log = None
    if file.fit:
        if isinstance(case, ScriptedCase):
            raise file.case.problem("a fit needs a case with an end; name one that has a .verify.yaml", "bad-study")
        log = read_log(file.fit, setup)
        files[log.file] = None
        found |= dict.fromkeys(log.diagnostics)
        job = replace(job, sampling=log.sampling)
    unmoved: Mapping[int, str] = {}
    if file.start:
        progress("running to the moment from which the runs start")
        shared, late = design.shared_run(), list[Diagnostic]()
        at, has_drawn = find_moment(file.start, file, _first_sound(bench, file, [lambda: shared], progress), late)
        raise_errors(late)
        found |= dict.fromkeys(late)
        design = Design(file, until, vector, at)
        bench = Bench(job := replace(job, start=StudyStart(at, shared.seed, shared.values)))
        sound = []
        for example in (it for examples in _examples(design) for it in examples):
            with suppress(InputError):  # a value that the scene refuses is a faulted run
                problems = bench.set_up(trial := example(), progress).diagnostics
                late += (it for it in problems if it.code == "too-late")
                sound += [trial] * all(it.severity != "error" for it in problems)
        raise_errors(dict.fromkeys(located(it, file, case) for it in late))
        progress("comparing runs from that moment with runs from the start")
        changes = LateChanges(bench, job, requirements)
        late += changes.of_values(sound)
        if not any(it.severity == "error" for it in late):
            late += changes.of_verdicts(sound, setup.assembly.mission.tick_s, file.start.at)
        if sound and design.is_sample and has_drawn:
            late += changes.of_scripts_draws(sound[0], file.start.at)
        if (
            sound
            and design.is_sample
            and any(kind_of(it).needs_trust or added_packages(it) for it in setup.assembly.mission.programs)
        ):
            late += changes.of_seeds(sound[0], file.start.at)
        raise_errors(dict.fromkeys(located(it, file, case) for it in late))
        found |= dict.fromkeys(late)
        unmoved = changes.unmoved
    read, unit = tuple(files), _unit_of(file.search, setup) if file.search else ""
    return Study(design, job, bench, assets, requirements, read, unrelated, began_ns, list(found), log, unmoved, unit)


def _unit_of(search: ThresholdSearch, setup: Setup) -> str:
    """A bare number is in its port's unit, and a fault's time in seconds."""
    name = search.vary.text()
    slot = setup.assembly.slots_by_name.get(name)
    own = "s" if name.endswith((" at", " lasts")) else "" if slot is None else setup.assembly.ports[slot].info.unit
    return search.unit or ("" if own == "1" else own)


def _overruled(setup: Setup, targets: Collection[str]) -> Iterator[Diagnostic]:
    measures = (it for case in setup.cases if isinstance(case, Case) for it in case.measures)
    read = [name for it in measures for name in (*it.ports, *it.minus, *it.window.gate_ports)]
    return overruled(setup.assembly, targets, setup.launch.values, read)


def _note_aims(
    setup: Setup,
    file: StudyFile,
    case: AnyCase,
    varied: Collection[str],
    aims: dict[tuple[str, str], Diagnostic | None],
) -> None:
    """A fit judges its log. A varied value is checked even where it is the scene's own."""
    if file.fit or (isinstance(case, Case) and not case.measures):
        return
    own = {**case.set, **case.variants} if isinstance(case, Case) else {}
    written = {*own, *(name for it in (file.shared, *file.variants) for name in it.settings)}.difference(varied)
    values = {key: text for key, text in setup.launch.values.items() if key in written}
    for key, text in {**values, **setup.launch.variants}.items():
        if aims.get((key, text), True) is None or (is_felt := matters(setup, key)) is None:
            continue
        problem = error("no-effect", f"{text} here {_IDLE}; correct it, or remove it", Location(f"--set {key}"))
        is_sound = is_felt or (key in own and is_excused(setup, key))
        aims[key, text] = None if is_sound else located(problem, file, case)


def _idle_faults(setup: Setup, file: StudyFile, case: AnyCase) -> Iterator[Diagnostic]:
    for failure in (it for it in setup.failures if not fault_reaches(setup, it)):
        port, sink = failure.fault.port, setup.assembly.ports[failure.wires[0].sink].info.name
        fix = "a measure or a script that reads its source sees no fault, so read it through a wire, and fail that"
        message = f"the fault on {port} changes the wire into {sink}, which {_IDLE}; {fix}"
        yield located(error("no-effect", message, Location(f"--fault {port}")), file, case)


def _cut_off(setup: Setup, file: StudyFile, case: AnyCase) -> Iterator[Diagnostic]:
    """A scene's value that the study gives itself no longer follows the SysML value that the study changes."""
    if not isinstance(case, Case):
        return
    given = {_port_name(key): key for key, text in setup.launch.values.items() if text != case.set.get(key)}
    if given.keys().isdisjoint(map(_port_name, case.set)):
        return
    for name in setup.plan.design:
        for key in filter(None, (given.get(_port_name(it)) for it in values_fed_by(setup, name))):
            message = f"the case takes this from {name}, so giving both cuts the model off from the scene; remove one"
            yield located(error("no-effect", message, Location(f"--set {key}")), file, case)


def files_under(root: Path, ending: str) -> Iterator[Path]:
    """Hidden folders are left out."""
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(ending))


def searched(requirement: YamlNode, requirements: Sequence[RequirementResult]) -> int:
    """The place of a search's requirement among the case's."""
    name = requirement.text()
    places = [place for place, row in enumerate(requirements) if name in (row.id, row.name)]
    places = places or [place for place, row in enumerate(requirements) if row.name.endswith(f"::{name}")]
    if len(places) == 1:
        return places[0]
    ids = [row.id for row in requirements]
    hint = advice(name, ids, f"use one of {', '.join(ids)}")
    message = f"{name} is not unique; give its qualified name" if places else f"the case does not verify {name}; {hint}"
    raise requirement.problem(message, "bad-study")


def _bench(file: StudyFile, job: StudyJob, twin: Twin, plan: Plan) -> Bench:
    raise_errors(plan.skipped)
    raise_errors(plan.diagnostics)
    names = [case.name for case in plan.all_cases]
    if job.case not in names and (sharing := [name for name in names if name.startswith(f"{job.case} (")]):
        raise file.case.problem(
            f"{len(sharing)} files have the case {job.case}; write {' or '.join(sharing)}", "bad-study"
        )
    if job.case not in names:
        hint = advice(job.case, names, f"use one of {', '.join(names)}" if names else "write a .verify.yaml for it")
        raise file.case.problem(f"the Twin {twin.manifest.name} has no case {job.case}; {hint}", "bad-study")
    if any(case.name == job.case for case in plan.logged):
        raise file.case.problem(f"{job.case} judges a log, so nothing can be varied; name a scene's case", "bad-study")
    return Bench(job)


def _examples(design: Design) -> Iterator[list[Callable[[], Trial]]]:
    for shape in design.shapes():
        yield [partial(design.example, shape, share) for share in _SHARES]
    if search := design.file.search:
        low, high = search.between
        yield [partial(design.probe, 0, {search.vary.text(): low * (1 - at) + high * at}) for at in _SHARES]
    if fit := design.file.fit:
        points = ({it.name: it.low * (1 - at) + it.high * at for it in fit.vary} for at in _SHARES)
        yield [partial(design.probe, 0, point) for point in points]


def _first_sound(bench: Bench, file: StudyFile, examples: Iterable[Callable[[], Trial]], progress: Progress) -> Setup:
    refusals = []
    for example in examples:
        try:
            setup = bench.set_up(example(), progress)
            raise_errors(setup.diagnostics)
        except InputError as problem:
            refusals.append(problem)
        else:
            return setup
    raise InputError(*(located(item, file, bench.case) for item in refusals[0].diagnostics))


def located(item: Diagnostic, file: StudyFile, case: AnyCase) -> Diagnostic:
    """A study's changes are applied as options are, but it is the file that needs mending."""
    if not item.file.startswith("--"):
        return item
    option, _, subject = item.file.partition(" ")
    places: list[tuple[str, Location]] = [(fault.fixed.port, fault.at) for fault in file.faults]
    if option != "--fault":
        places = [(it.name, it.at) for it in file.vary]
        places += [(name, node.at) for it in (file.shared, *file.variants) for name, node in it.settings.items()]
        places += [(it.name, it.at) for it in file.fit.vary] if file.fit else []
        places += [(file.search.vary.text(), file.search.vary.at)] if file.search else []
        places += [(name, case.location) for name in (*case.set, *case.variants)] if isinstance(case, Case) else []
    meant = _port_name(subject or item.message.partition(" ")[0])
    named = (at for name, at in places if _port_name(name.partition("[")[0]) == meant)
    at = next(named, file.case.at)
    message = f"{subject}: {item.message}" if subject and option != "--fault" else item.message
    code = "no-effect" if item.code == "idle-input" else item.code
    return replace(item, code=code, message=message, file=at.file, line=at.line)


def _port_name(attribute: str) -> str:
    return attribute.replace(".inputs:", ".").replace(".outputs:", ".")
