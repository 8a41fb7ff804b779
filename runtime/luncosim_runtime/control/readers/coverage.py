"""A Twin's coverage, from its model and its stored evidence. Nothing runs, and no scene is opened."""

import os
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.coverage import Coverage, Entry, Evidence
from luncosim_core.diagnostics import InputError, Location, error, raise_errors
from luncosim_core.launch import Launch
from luncosim_runtime.evidence.ledger import Ledger
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.requirement_files.names import is_requirement_file
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import SCENE_SUFFIXES, Twin, find_model_twin
from luncosim_runtime.verification import Plan, coverage, plan_of
from luncosim_runtime.verification.gaps import gaps, method_gaps
from luncosim_runtime.verification.signoffs import as_they_stand
from luncosim_runtime.verification.statements import statements
from luncosim_sysml import Element


def open_ledger(launch: Launch, twin: Twin, plan: Plan) -> Ledger:
    assets = Assets(twin, [Path(library) for library in launch.libraries])
    return Ledger(plan, assets, Store(twin, launch.evidence))


def narrowed(twin: Twin, target: str) -> Twin:
    """A scene as the target means that scene's cases, as a shipped mission's name does."""
    path = Path(target)
    return replace(twin, mission=path.resolve()) if path.suffix in SCENE_SUFFIXES and path.is_file() else twin


def read_plan(launch: Launch, *, whole: bool = False) -> tuple[Twin, Plan]:
    """The target may also be a SysML file, or a folder of them that is no Twin. Raises InputError.

    With `whole`, no statement of the model may have been skipped.
    """
    if launch.evidence and not Path(launch.evidence).is_dir():
        message = "there is no such folder of evidence; correct --evidence, or let `verify` fill it"
        raise InputError(error("bad-option", message, Location(launch.evidence)))
    twin = _with_file(narrowed(find_model_twin(launch.target), launch.target), Path(launch.target))
    plan = plan_of(twin)
    raise_errors(plan.skipped if whole else ())
    raise_errors(plan.diagnostics)
    return twin, plan


def _with_file(twin: Twin, named: Path) -> Twin:
    """A ReqIF file or a sheet that is named is read, even if [sysml] paths leaves it out."""
    if not is_requirement_file(named) or not named.is_file():
        return twin
    paths = (*twin.manifest.sysml.paths, os.path.relpath(named.resolve(), twin.root))
    return replace(twin, manifest=replace(twin.manifest, sysml=replace(twin.manifest.sysml, paths=paths)))


def assess(launch: Launch, twin: Twin, plan: Plan) -> Coverage:
    ledger = open_ledger(launch, twin, plan)
    evidence: dict[Element, list[Evidence]] = defaultdict(list)
    for case in plan.all_cases:
        for element, found in ledger.evidence(case).items():
            evidence[element].append(found)
    rows = coverage(plan, (found.result for of_element in evidence.values() for found in of_element))
    described = statements(plan)
    entries = [
        Entry(
            row,
            described[element],
            tuple(plan.verifiers.get(element, ())),
            tuple(evidence.get(element, ())),
            as_they_stand(plan.signoffs.get(element, ()), row),
        )
        for element, row in zip(plan.catalog.counted, rows, strict=True)
    ]
    missing = [*gaps(plan), *method_gaps(plan, dict(zip(plan.catalog.counted, entries, strict=True)))]
    return Coverage(twin.manifest.name, str(twin.root), entries, missing, [*plan.diagnostics, *ledger.diagnostics])
