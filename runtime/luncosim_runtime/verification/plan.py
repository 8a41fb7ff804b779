"""Everything that a Twin's SysML and case files say, before any scene is loaded."""

import copy
import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.coverage import Signoff
from luncosim_core.diagnostics import NOWHERE, Diagnostic, InputError, Location, advice, error, raise_errors, warning
from luncosim_runtime.requirement_files.model import load_sources
from luncosim_runtime.requirement_files.names import ENDINGS, LOCK_PREFIX, is_requirement_file
from luncosim_runtime.scene.twin import MANIFEST, Twin
from luncosim_runtime.verification.audit import audited
from luncosim_runtime.verification.binding import Binding, bind
from luncosim_runtime.verification.casefile import CASE_SUFFIX, CaseFile, Dating, ModelName, read_case_file
from luncosim_runtime.verification.claims import states_something, with_claims
from luncosim_runtime.verification.design_values import port_name, vary, with_design_values
from luncosim_runtime.verification.families import Families
from luncosim_runtime.verification.log_keys import LogKeys
from luncosim_runtime.verification.measures import EventName, Measure
from luncosim_runtime.verification.parts import Parts, Satisfiers
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_runtime.verification.signoffs import SIGNOFF_FILE, UNANSWERED, read_signoffs, with_results
from luncosim_runtime.verification.skipped import as_skipped, spoil_named, spoilt, without_skipped
from luncosim_runtime.verification.strays import misnamed, outside_paths
from luncosim_runtime.verification.subjects import adopt_satisfiers
from luncosim_sysml import SUFFIXES, CaseInstances, Catalog, Element, Expander, Model, ModelError
from luncosim_sysml.damage import Damage


@dataclass(frozen=True, eq=False)
class Case:
    name: str  # unique in its plan
    scene: Path  # or the log
    until: float | None
    set: Mapping[str, str]
    variants: Mapping[str, str]
    location: Location
    complete_on: EventName | None
    measures: tuple[Measure, ...] = field(repr=False)
    binding: Binding = field(repr=False)
    ends_early: bool = False
    override_lines: Mapping[str, int] = field(default_factory=dict, repr=False)
    dating: Dating | None = None
    log: LogKeys | None = None  # if it judges a test's log, and runs nothing
    limits: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    sourced: Mapping[str, ModelName] = field(default_factory=dict, repr=False)  # the keys of `set` that have a `from`
    # Of each case of its scene that chooses no variant: what it verifies, and the ports that it sets to a number.
    baselines: Sequence[tuple[Container[Element], Container[str]]] = field(default=(), repr=False)
    shared: Container[Element | None] = field(default=(), repr=False)  # what another case judges by the same clauses

    def identity(self, plan: "Plan", _name_of: Callable[[Path], str]) -> object:
        """What decides the run, besides its scene."""
        ending = plan.end_of(self), str(self.complete_on), self.ends_early, *filter(None, [self.log])
        return sorted(self.set.items()), sorted(self.variants.items()), *ending


AnyCase = Case | ScriptedCase


@dataclass(frozen=True, eq=False)
class Plan:
    files: tuple[Path, ...]
    cases: tuple[Case, ...]
    diagnostics: tuple[Diagnostic, ...]
    catalog: Catalog = field(repr=False)
    # The cases that verify each requirement. SysML cases that have no case file are here too, and can never run.
    verifiers: Mapping[Element, Sequence[str]] = field(repr=False)
    model: Model = field(repr=False)
    scripted: tuple[ScriptedCase, ...]
    signoffs: Mapping[Element, Sequence[Signoff]] = field(repr=False)
    parts: Parts = field(repr=False)
    bindings: Mapping[str, Binding] = field(repr=False)  # by the names in `verifiers`
    damage: Damage = field(repr=False)
    skipped: tuple[Diagnostic, ...] = ()  # the errors of the SysML statements that `diagnostics` lists as skipped
    left_out: Mapping[Element, Sequence[str]] = field(default_factory=dict, repr=False)  # other scenes' cases
    design: Mapping[str, str] = field(default_factory=dict)  # the numbers that replace the model's own

    @cached_property
    def families(self) -> Families:
        return Families(self.model, self.catalog, self.bindings)

    @property
    def is_unanswered(self) -> bool:
        """Whether its files say something that no requirement's status shows."""
        return bool(self.skipped) or any(it.code == UNANSWERED for it in self.diagnostics)

    @property
    def all_cases(self) -> tuple[AnyCase, ...]:
        return (*self.cases, *self.scripted)

    @property
    def logged(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if case.log)

    def full_name(self, name: str) -> str:
        """That of the one case whose qualified name ends so, unless a case has just this name."""
        names = [it.name for it in self.all_cases]
        ending = [it for it in names if it.endswith(f"::{name}")]
        return ending[0] if len(ending) == 1 and name not in names else name

    def longest_until(self, scene: Path) -> float | None:
        return max((case.until for case in self.cases if case.scene == scene and case.until is not None), default=None)

    def end_of(self, case: Case) -> float | None:
        return self.longest_until(case.scene) if case.until is None and not case.log else case.until


def plan_of(
    twin: Twin, epochs: Mapping[str, float | None] | None = None, design: Mapping[str, str] | None = None
) -> Plan:
    """`epochs` overrules the scene's for some case files, and `design` some numbers of the model."""
    scripted = [
        ScriptedCase(
            case.name,
            twin.inside(case.scene),
            twin.inside(case.script) if case.script else None,
            case.verdict_channel,
            twin.locate(case.name),
        )
        for case in twin.manifest.verification.cases
    ]
    paths = twin.sysml_paths()
    plan = load_plan(twin.root, paths, scripted, partial(_epoch, twin, epochs or {}), design, twin.manifest.sysml.notes)
    if (twin.root / MANIFEST).exists():
        plan = dataclasses.replace(plan, diagnostics=(*plan.diagnostics, *outside_paths(twin.root, paths, plan.model)))
    return _of_mission(plan, twin.mission) if twin.mission else plan


def dated(cases: Sequence[AnyCase]) -> list[tuple[Case, Dating]]:
    return [(case, case.dating) for case in cases if isinstance(case, Case) and case.dating]


def redated(plan: Plan, twin: Twin, cases: Sequence[AnyCase], epoch_jd: float | None) -> tuple[Plan, Sequence[AnyCase]]:
    """For a run that starts on another date than its cases' own. Their dates stay, so their times move."""
    moved = {case.location.file: epoch_jd for case, dating in dated(cases) if dating.epoch_jd != epoch_jd}
    if not moved:
        return plan, cases
    plan = plan_of(twin, moved, plan.design)
    raise_errors(it for it in plan.diagnostics if it.file in moved)
    by_name = {case.name: case for case in plan.all_cases}
    return plan, [by_name.get(case.name, case) for case in cases]


def _epoch(
    twin: Twin,
    overruled: Mapping[str, float | None],
    case_file: Path,
    scene: Path,
    values: Mapping[str, str],
    variants: Mapping[str, str],
) -> float | None:
    if str(case_file) in overruled:
        return overruled[str(case_file)]
    from luncosim_runtime.scene.assets import Assets
    from luncosim_runtime.scene.read import Stage  # only a case with a date loads USD

    dates = {target: value for target, value in values.items() if ".lunco:time:" in target}
    return Stage(scene, Assets(twin, []), variants, dates, lambda _suffix: ()).epoch(dates)


def _of_mission(plan: Plan, scene: Path) -> Plan:
    """The scene's cases, and the requirements of the files that they verify."""
    others = {case.name for case in plan.all_cases if case.scene != scene}
    own = {case.name for case in plan.all_cases} - others
    files = {element.at.file for element, names in plan.verifiers.items() if own.intersection(names)}
    catalog = copy.copy(plan.catalog)
    # A sheet may give children to another file's requirement, which must not pass without them.
    own_files = (it for it in catalog.counted if any(outer.at.file in files for outer in it.scopes()))
    catalog.counted = kept = dict.fromkeys(own_files)
    return dataclasses.replace(
        plan,
        cases=tuple(case for case in plan.cases if case.name in own),
        scripted=tuple(case for case in plan.scripted if case.name in own),
        catalog=catalog,
        verifiers={
            it: [name for name in names if name not in others] for it, names in plan.verifiers.items() if it in kept
        },
        left_out={it: [name for name in names if name in others] for it, names in plan.verifiers.items()},
        signoffs={it: signoffs for it, signoffs in plan.signoffs.items() if it in kept},
    )


def load_plan(
    twin_root: Path,
    paths: Sequence[Path],
    scripted: Sequence[ScriptedCase] = (),
    read_epoch: Callable[..., float | None] = lambda *_: None,
    design: Mapping[str, str] | None = None,
    notes: tuple[str, ...] = (),
) -> Plan:
    """Read the SysML and case files in those folders or files. Problems go into `Plan.diagnostics`."""
    diagnostics: list[Diagnostic] = []
    found = (file for path in paths for file in _discover(twin_root / path, twin_root.resolve(), diagnostics))
    files = tuple({file.resolve(): file for file in found}.values())
    model, problems_found = load_sources(files, notes)
    used = {root.at.file for root in model.roots}
    files = tuple(file for file in files if str(file) in used or not is_requirement_file(file))  # no earlier report
    syntax_errors = [it for it in problems_found if it.severity == "error"]
    diagnostics += (it for it in problems_found if it.severity != "error")
    vary(model, design or {})
    catalog = Catalog(model)
    damage = Damage(model, catalog)
    skipped = [
        problem for problem in syntax_errors if problem in damage.problems and not problem.code.startswith("too-")
    ]
    unreadable = len(skipped) < len(syntax_errors)  # then names would be missing for that reason alone
    skipped += damage.slips if not unreadable else ()
    diagnostics += syntax_errors if unreadable else map(as_skipped, skipped)
    satisfiers = Satisfiers(model, catalog)
    adopt = partial(adopt_satisfiers, catalog, satisfiers)
    signed = [file for file in files if file.name.endswith(SIGNOFF_FILE) and not unreadable]
    binder = partial(bind, model=model, catalog=catalog, adopt=adopt, signed=with_results(signed, catalog))
    bound: list[tuple[CaseFile, Binding]] = []
    for path in (file for file in files if file.name.endswith(CASE_SUFFIX)):
        try:
            file = read_case_file(path, twin_root, partial(read_epoch, path))
            file = file if unreadable else with_design_values(file, model)
            if not unreadable and (fit := _fitted(file, model, catalog, binder, damage, diagnostics)):
                bound.append((fit[0], audited(with_claims(fit[1], catalog, satisfiers), catalog, satisfiers)))
        except InputError as problem:
            diagnostics += problem.diagnostics
    cases, told = _cases(bound, twin_root), {it.location for it in skipped}
    verifiers: dict[Element, list[str]] = defaultdict(list)
    unfit: list[Diagnostic] = []
    unfiled = list(_cases_without_files(model, catalog, cases, unfit)) if not unreadable else []
    diagnostics += (it for it in unfit if not damage.explains(it) and it.location not in told)
    bindings = [*((case.name, case.binding) for case in cases), *unfiled]
    for name, binding in bindings:
        for requirement in binding.credited():
            verifiers[requirement].append(name)
    if lost := next((it for it in catalog.counted if it not in verifiers), None):
        for name, at in _named_twice([file for file, _ in bound], model):
            message = f"{name} is verified twice here, and no case verifies {lost.id}; correct this, or remove it"
            diagnostics.append(warning(UNANSWERED, message, at))
    for copied, first in _copied_cases(bound):
        what = f"this case runs and checks the same as {first.case.text} ({first.case.at}), so it shows nothing more"
        diagnostics.append(warning(UNANSWERED, f"{what}; give it its own 'set' or scene, or keep one", copied.case.at))
    tied = tuple(_tie(scripted, dict(unfiled), catalog, diagnostics)) if not unreadable else ()
    parts = Parts(bound, [(case, dict(unfiled)[case.name]) for case in tied], model, catalog, satisfiers)
    if skipped:
        catalog.spoilt = spoilt(catalog, damage, (binding for _, binding in bindings))
    signoffs = read_signoffs(signed, model, catalog, satisfiers, diagnostics) if signed else {}
    problems = _each_once([*diagnostics, *parts.problems])
    named = dict(bindings)
    return Plan(
        files,
        cases,
        problems,
        catalog,
        dict(verifiers),
        model,
        tied,
        signoffs,
        parts,
        named,
        damage,
        tuple(skipped),
        design=design or {},
    )


def _named_twice(files: Sequence[CaseFile], model: Model) -> Iterator[tuple[str, Location]]:
    """The requirements that one objective, or one case file, lists again with nothing added."""
    lists = [[(it.text, it.at) for it in file.verifies] for file in files]
    for objective in (it for it in model.elements if it.role == "objective"):
        links = (it for it in objective.members if it.role == "verify" and it.references and not it.members)
        lists.append([(str(it.references[0]), it.at) for it in links])
    for names in lists:
        firsts: dict[str, int] = {}
        yield from (it for index, it in enumerate(names) if firsts.setdefault(it[0], index) != index)


def _copied_cases(bound: Sequence[tuple[CaseFile, Binding]]) -> Iterator[tuple[CaseFile, CaseFile]]:
    """Each with the one that it repeats. A SysML case may differ by its subject, or by a value or a constraint."""
    firsts: dict[object, CaseFile] = {}
    for file, binding in bound:
        world = binding.world
        own = world.case.element if world.case else None
        measures = frozenset(dataclasses.replace(it, at=NOWHERE) for it in file.measures)
        run = file.scene, file.until, frozenset(file.set.items()), frozenset(file.variants.items()), file.complete_on
        criteria = frozenset((key, name.text) for key, name in file.criteria.items())
        stated: object = own
        with suppress(ModelError):  # judging it says why
            if own and not any(map(states_something, world.model.lineage(own))):
                part = world.follow(world.subject).element if world.subject else None
                stated = tuple(map(str, part.types)) if part and part.role == "subject" and not part.members else part
        key = run, repr(file.log), file.ends_early, measures, criteria, frozenset(binding.credited()), stated
        if (first := firsts.setdefault(key, file)) is not file:
            yield file, first


def _each_once(problems: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """A case whose file is refused or skipped is read again as one without a file, which warns of the same."""
    graver = {(it.location, it.message) for it in problems if it.severity == "error"}
    known = set(problems)
    return tuple(
        it
        for it in dict.fromkeys(problems)
        if it.severity == "error" or not ((it.location, it.message) in graver or as_skipped(it, "case") in known)
    )


def _fitted(
    file: CaseFile,
    model: Model,
    catalog: Catalog,
    binder: Callable[[CaseFile], Binding],
    damage: Damage,
    diagnostics: list[Diagnostic],
) -> tuple[CaseFile, Binding] | None:
    """As much of the case as fits a model from which statements were skipped. In a whole model, all of it must."""
    try:
        return file, binder(file)
    except InputError as problem:
        if not damage.skips:
            raise
        file = without_skipped(file, catalog, damage, problem.diagnostics)
    try:
        return file, binder(file)
    except InputError as problem:
        diagnostics += (as_skipped(each, "case") for each in problem.diagnostics if not damage.explains(each))
        first = problem.diagnostics[0]
        spoil_named(file, model, catalog, damage, damage.skips[0].problems[0] if damage.explains(first) else first)
        return None


def _tie(
    scripted: Sequence[ScriptedCase], unfiled: Mapping[str, Binding], catalog: Catalog, diagnostics: list[Diagnostic]
) -> Iterator[ScriptedCase]:
    uses = Counter(case.name for case in scripted)
    for case in scripted:
        if uses[case.name] > 1:
            diagnostics.append(error("bad-case", f"{case.name} is listed twice; keep one", case.location))
        elif case.name in unfiled:
            credited = unfiled[case.name].credited()
            yield replace(case, credited=tuple(element for element in catalog.counted if element in credited))
        else:
            fix = advice(case.name, unfiled, "give the qualified name of a SysML case that has no .verify.yaml")
            diagnostics.append(warning("bad-case", f"{case.name} counts for no requirement; {fix}", case.location))


def _discover(path: Path, root: Path, diagnostics: list[Diagnostic]) -> Iterator[Path]:
    pending, endings = [path], (*SUFFIXES, *ENDINGS, CASE_SUFFIX, SIGNOFF_FILE)
    seen: set[Path] = set()
    while pending:
        entry = pending.pop()
        at = Location(str(entry), 1)
        is_source = entry.name.endswith(endings)
        try:
            real = Path(os.path.realpath(entry, strict=is_source or entry is path))
            if not is_source and not real.is_dir():
                if (meant := entry.name.lower().replace(".yml", ".yaml")).endswith(endings):
                    diagnostics.append(error("bad-case", f"this file is not read; rename it to {meant}", at))
                else:
                    diagnostics += misnamed(entry)
            elif not real.is_relative_to(root):
                diagnostics.append(error("outside-twin", "this leads outside the Twin; copy it in instead", at))
            elif real.is_file():
                yield entry
            elif not real.is_dir() or entry.name.endswith((CASE_SUFFIX, SIGNOFF_FILE)):
                diagnostics.append(error("unreadable", "this is a folder or a pipe; put a file here", at))
            elif real not in seen:
                seen.add(real)
                shown = (child for child in entry.iterdir() if not child.name.startswith((".", LOCK_PREFIX)))
                pending += sorted(shown, reverse=True)
        except OSError as problem:
            diagnostics.append(error("unreadable", f"cannot read this ({problem.strerror}); check its path", at))


def _cases(bound: Sequence[tuple[CaseFile, Binding]], twin_root: Path) -> tuple[Case, ...]:
    uses = Counter(file.case.text for file, _ in bound)

    def name(file: CaseFile) -> str:
        shared = uses[file.case.text] > 1
        return f"{file.case.text} ({os.path.relpath(file.case.at.file, twin_root)})" if shared else file.case.text

    baselines: dict[Path, list[tuple[Container[Element], Container[str]]]] = defaultdict(list)
    for file, binding in (it for it in bound if not it[0].variants):
        baselines[file.scene].append((binding.credited(), set(map(port_name, file.set.keys() - file.sourced.keys()))))

    def asked(file: CaseFile, binding: Binding) -> set[tuple[Element, str, Element | None]]:
        world, part = binding.world, None
        with suppress(ModelError):  # judging it says why
            if world.subject and (followed := world.follow(world.subject).element).role != "subject":
                part = followed
        return {(it, named.text if (named := file.criteria.get(it.id)) else "", part) for it in binding.credited()}

    askers = Counter(it for pair in bound for it in asked(*pair))
    return tuple(
        Case(
            name(f),
            f.scene,
            f.until,
            f.set,
            f.variants,
            f.case.at,
            f.complete_on,
            f.measures,
            binding,
            f.ends_early,
            f.override_lines,
            f.dating,
            f.log,
            f.limits,
            f.sourced,
            baselines[f.scene],
            {it[0] for it in asked(f, binding) if askers[it] > 1},
        )
        for f, binding in bound
    )


def _cases_without_files(
    model: Model, catalog: Catalog, cases: Sequence[Case], diagnostics: list[Diagnostic]
) -> Iterator[tuple[str, Binding]]:
    filed = {case.binding.world.case.element for case in cases if case.binding.world.case}
    lineages: dict[Element, list[Element]] = {}
    for element in model.elements:
        if element.kind == "verification":
            try:
                lineages[element] = list(model.lineage(element))[1:]
            except ModelError as problem:
                diagnostics.append(_as_warning(problem))
    # A case that others specialise is run through them; so is a usage that adds nothing to a case that has a file.
    specialised = {general for generals in lineages.values() for general in generals}
    for element, generals in lineages.items():
        if element in filed or element in specialised or "abstract" in element.modifiers:
            continue
        if not element.members and filed.intersection(generals):
            continue
        try:
            world = CaseInstances(model, element)
            verified = Expander(world, catalog).verified_by(world.instance_of(element))
        except ModelError as problem:
            diagnostics.append(_as_warning(problem))
        else:
            yield element.qualified_name, Binding(world, tuple(verified), {}, {})


def _as_warning(problem: ModelError) -> Diagnostic:
    return warning(problem.diagnostic.code, problem.diagnostic.message, problem.diagnostic.location)
