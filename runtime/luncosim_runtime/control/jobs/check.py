"""Finds what is wrong with a Twin or a file, without running it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, FaultError, InputError, Location, error, raise_errors
from luncosim_core.launch import Launch, Outcome
from luncosim_core.text import read_source
from luncosim_runtime import rhai
from luncosim_runtime.control.experiments import UNSET_INPUT, set_up_target
from luncosim_runtime.control.handlers import from_script
from luncosim_runtime.control.jobs.cases import case_setups
from luncosim_runtime.control.jobs.logs import watched_logs
from luncosim_runtime.control.session import Session
from luncosim_runtime.policy.lint import script_problems
from luncosim_runtime.requirement_files.model import load_sources
from luncosim_runtime.requirement_files.names import is_model_file
from luncosim_runtime.run.disagreements import disagreements
from luncosim_runtime.run.setup import Plans, Progress, Setup, quietly, set_up
from luncosim_runtime.run.simulation import Simulation
from luncosim_runtime.scene.experiments import is_experiment
from luncosim_runtime.scene.twin import MANIFEST, find_twin, twin_around
from luncosim_runtime.verification import Case, check_sysml
from luncosim_runtime.verification.skipped import SKIPPED


def check(targets: Sequence[str], launch: Launch, progress: Progress = quietly) -> Outcome:
    found: list[Diagnostic] = []
    plans = Plans()
    for target in targets:
        with _gathering(found):
            found += _check_target(replace(launch, target=target), plans, progress, found)
    with _gathering(found):
        found += _check_sysml([Path(target) for target in targets if is_model_file(Path(target))], plans)
    found = list(dict.fromkeys(it for it in found if it.code != SKIPPED))
    refused = any(diagnostic.severity == "error" for diagnostic in found)
    return Outcome("refused" if refused else "ok", diagnostics=found)


def _check_target(launch: Launch, plans: Plans, progress: Progress, found: list[Diagnostic]) -> Iterable[Diagnostic]:
    path = Path(launch.target)
    if (is_model_file(path) or path.suffix == ".rhai") and (launch.values or launch.variants):
        return [error("bad-option", "--set and --variant change a scene; name one", Location(launch.target))]
    if is_model_file(path):
        return []
    if path.suffix == ".rhai":
        return _check_script(path)
    if is_experiment(launch):
        setup = set_up_target(launch, progress)
        # A part is sound although it waits for a scene to give it inputs.
        others = [item for item in setup.diagnostics if item.code != UNSET_INPUT]
        return others if len(others) < len(setup.diagnostics) else _built(setup)
    if not launch.target or path.is_dir() or path.name == MANIFEST or path.name.endswith(".verify.yaml"):
        _check_twin(launch, plans, progress, found)
        return []
    return _built(set_up(launch, progress, plans))


def _check_twin(launch: Launch, plans: Plans, progress: Progress, found: list[Diagnostic]) -> None:
    twin = find_twin(launch.target)
    plan = plans.of(twin)
    found += plan.diagnostics
    found += check_sysml(plan.files, load_sources)
    list(watched_logs(plan, plan.logged, progress, found))
    checked: set[Case] = set()
    for scene in twin.scenes():
        with _gathering(found):
            found += _built(setup := set_up(replace(launch, target=str(scene)), progress, plans))
            found += () if setup.what_if else disagreements(setup)
            if not setup.what_if:  # so these cases would only be set up in the same way again
                checked.update(case for case in setup.cases if isinstance(case, Case))
    for setup in case_setups(launch, twin, plan, [it for it in plan.all_cases if it not in checked], progress, found):
        with _gathering(found):
            found += _built(setup)


def _built(setup: Setup) -> Sequence[Diagnostic]:
    """Some problems show only as the participants and scripts are built."""
    raise_errors([*setup.plan.skipped, *setup.diagnostics])
    Simulation(setup, partial(from_script, Session("", setup.name)), lambda _: None, lambda *_: None).close()
    return setup.diagnostics


def _check_script(path: Path) -> list[Diagnostic]:
    try:
        script = rhai.parse(read_source(path), str(path))
        rhai.Engine({}, rhai.TICK_LIMITS, quietly).load(script)
    except rhai.RhaiError as problem:
        return [problem.diagnostic()]
    return list(script_problems(script))


def _check_sysml(files: list[Path], plans: Plans) -> list[Diagnostic]:
    """A file is read with the rest of its Twin's model, so that names from the other files resolve."""
    if not files:
        return []
    named = {str(file.resolve()) for file in files}
    twins = {twin.root: twin for twin in map(twin_around, files)}
    others = [file for twin in twins.values() for file in plans.of(twin).files]
    model = list(dict.fromkeys([*(file.resolve() for file in files), *others]))
    return [diagnostic for diagnostic in check_sysml(model, load_sources) if diagnostic.file in named]


@contextmanager
def _gathering(found: list[Diagnostic]) -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        found += problem.diagnostics
    except FaultError as fault:  # as from an engine that cannot build the scene
        found.append(error(fault.kind, fault.message, fault.at))
