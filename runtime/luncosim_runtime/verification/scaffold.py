"""A starter case file for a requirement."""

import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml
from msgspec.structs import replace

from luncosim_core.diagnostics import NOWHERE, InputError, Location, error
from luncosim_core.text import printable
from luncosim_runtime.scene.twin import Twin
from luncosim_runtime.verification.binding import Binding, bind
from luncosim_runtime.verification.casefile import CASE_SUFFIX, CaseFile, ModelName
from luncosim_runtime.verification.gaps import unbound_features
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.subjects import adopt_satisfiers
from luncosim_sysml import Element, Instance, ModelError, feature_type

_GUARD = "unfinished_case"
_HOW = """# Uncomment each measure and give it a port. A constraint must then hold at every tick, unless the measure has
# `take` (first, last, min, max, mean, integral, duration). `from`, `to` and `while` say when it looks."""


def write_scaffold(twin: Twin, plan: Plan, requirement: str) -> Path:
    """A Twin that has no scene gets an empty one too, since a case needs one. Raises InputError."""
    try:
        element = plan.catalog.find(requirement, NOWHERE)
    except ModelError as problem:
        raise InputError(problem.diagnostic) from None
    stem = re.sub(r"[^\w-]+", "_", element.short_name or element.title, flags=re.ASCII).strip("_-")[:80] or "case"
    file = _folder(twin, element) / f"{stem}{CASE_SUFFIX}"
    if os.path.lexists(file):
        raise InputError(error("exists", "this file exists already; edit it, or rename it first", Location(str(file))))
    try:
        scene = twin.default_scene()
    except InputError:
        scene = file.with_name(f"{stem}.usda")
    text = "\n".join(_lines(plan, element, _draft(plan, element, requirement, scene), twin.root)) + "\n"
    try:
        if not scene.exists():
            _create(scene, "#usda 1.0\n")
        _create(file, text)
    except OSError as problem:
        message = f"cannot write this ({problem.strerror}); check the folder's permissions"
        raise InputError(error("unwritable", message, Location(str(problem.filename or file)))) from None
    return file


def _create(file: Path, text: str) -> None:
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)


def _folder(twin: Twin, element: Element) -> Path:
    """Beside the requirement, if case files are read from there."""
    source = Path(element.at.file).resolve()
    folders = [path.resolve() for path in twin.sysml_paths() if path.is_dir()]
    if source.is_file() and any(source.is_relative_to(folder) for folder in folders):
        return source.parent
    if folders:
        return folders[0]
    message = "no folder is searched for case files; give the model's folder, or list one under [sysml] paths"
    raise InputError(error("bad-target", message, Location(str(twin.root))))


def _draft(plan: Plan, element: Element, name: str, scene: Path) -> CaseFile:
    """A SysML case that has no file keeps the requirement unverified, so the starter is for that case."""
    filed = {case.name for case in plan.all_cases}
    cases = (case for usage in plan.catalog.usages(element) for case in plan.verifiers.get(usage, ()))
    waiting = next((case for case in cases if case not in filed), "")
    verifies = () if waiting else (ModelName(name, NOWHERE),)
    return CaseFile(ModelName(waiting or f"Check of {name}", NOWHERE), scene, None, {}, {}, verifies, {}, None, ())


def _bind(plan: Plan, draft: CaseFile) -> Binding:
    return bind(draft, plan.model, plan.catalog, partial(adopt_satisfiers, plan.catalog, plan.parts.satisfiers))


def _lines(plan: Plan, element: Element, draft: CaseFile, root: Path) -> Iterator[str]:
    binding = _bind(plan, draft)
    about = " ".join(f"{element.id}: {plan.catalog.text(element)}".split()).removesuffix(":")
    yield from (f"# {line}" for line in textwrap.wrap(printable(about), 116))
    yield f"case: {_scalar(draft.case.text)}"
    yield from (f"verifies: [{_scalar(name.text)}]" for name in draft.verifies)
    yield f"scene: {_scalar(os.path.relpath(draft.scene, root))}"
    yield "until: 60 s"
    yield "# Nothing raises this event, so the case cannot pass. Remove the line when the case is ready."
    yield f"complete_on: {_GUARD}"
    parts = [part for tree in binding.requirements for part in tree.walk()]
    if prose := [part.credited for part in parts if part.credited and not (part.constraints or part.children)]:
        yield "# For what is only prose, write a criterion here, or name a constraint from any .sysml file."
        yield "criteria:"
        yield from (f"  # {_scalar(each.id)}: load <= 100 [W]" for each in dict.fromkeys(prose))
    yield _HOW
    yield "measures:"
    for feature in dict.fromkeys(feature for _, feature in unbound_features(binding)):
        declared = feature_type(plan.model, feature.element)
        unit = declared.unit.text if declared.unit else "true or false" if declared.sort == "boolean" else "no unit"
        if key := _key(plan, draft, feature):
            yield f"  # {_scalar(key)}: {{port: /Prim.port}}  # {unit}"
        else:
            yield f"  ## No key reaches {_scalar(str(feature))} ({unit}); give it a value in the model."


def _key(plan: Plan, draft: CaseFile, feature: Instance) -> str:
    """The shortest key that the binder takes to mean this feature and no other."""
    path = _path(feature)
    for start in reversed(range(max(1, len(path) - 1))):
        head, *rest = path[start:]
        for name in dict.fromkeys((head.short_name or head.label or head.role, head.qualified_name)):
            steps = (name, *(element.label for element in rest))
            key = ".".join(f"'{step}'" if "." in step else step for step in steps)
            with suppress(InputError):
                found = _bind(plan, replace(draft, measures=(Measure(key, NOWHERE),))).measures
                if path in map(_path, found) and len(found) == 1:
                    return key
    return ""


def _path(feature: Instance) -> list[Element]:
    return [instance.element for instance in feature.ancestors()][::-1]


def _scalar(text: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w./-]*(::[\w.-]+)*", text, re.ASCII) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=1 << 30).strip()
