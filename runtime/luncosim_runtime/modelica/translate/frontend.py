"""One bundle through rumoca and the translation."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import rumoca
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_runtime.modelica.compiler import OR_OPENMODELICA, Outcome
from luncosim_runtime.modelica.differences import Formula, kinds
from luncosim_runtime.modelica.program import Experiment
from luncosim_runtime.modelica.sources import code_of
from luncosim_runtime.modelica.translate.aliases import share_starts
from luncosim_runtime.modelica.translate.audit import Audit
from luncosim_runtime.modelica.translate.dae import Dae, unsupported
from luncosim_runtime.modelica.translate.defaults import PADDING
from luncosim_runtime.modelica.translate.explain import (
    class_location,
    explain,
    surplus_equations,
    syntax_error,
    without_places,
)
from luncosim_runtime.modelica.translate.formulas import formulas
from luncosim_runtime.modelica.translate.kernels import build_program
from luncosim_runtime.modelica.translate.lowering import lower
from luncosim_runtime.modelica.translate.repairs import repair
from luncosim_runtime.modelica.translate.rewrites import CARRIER_SUFFIX, CARRIERS, rewritten
from luncosim_runtime.modelica.translate.statements import statements
from luncosim_runtime.modelica.translate.syntax import UnreadableError, parse
from luncosim_runtime.modelica.translate.temperatures import Temperatures
from luncosim_runtime.modelica.translate.units import disagreements
from luncosim_runtime.modelica.translate.usage import absolute_zeros, unused

_MODIFIED = "ModifiedByTheScene"


def compile_bundle(class_name: str, modification: str, texts: Sequence[str], folder: Path) -> Outcome:
    """rumoca loads every file beside the one it is given, so the empty folder gets the bundle and nothing else."""
    # rumoca would use what it can recover of a broken file. One may also be here only because it shares a name.
    broken = {index: found for index, text in enumerate(texts) if (found := syntax_error(text, index))}
    if 0 in broken:
        return [broken[0]]
    sound = {index: text for index, text in enumerate(texts) if index not in broken}
    try:
        sound = _respelt(sound, folder)
    except InputError as problem:
        return list(problem.diagnostics)
    loaded = first = _load_repaired(class_name, modification, sound, folder)
    if isinstance(first, str) and (surplus := surplus_equations(first)):
        loaded = _load(class_name, modification, f"Real {PADDING}[{surplus}];", folder)
    if isinstance(loaded, str):
        found = explain(loaded, class_name, texts)
        return [*broken.values(), found] if found.code == "modelica-name" else [found]
    at = class_location(class_name, texts)
    unit_errors: tuple[Diagnostic, ...] = ()
    try:
        audit = Audit(loaded, _MODIFIED if modification or isinstance(first, str) else class_name)
        if audit.problems:
            return list(audit.problems)
        unit_errors, temperatures = _units(loaded)
        flat = lower(loaded, class_name, at)
        share_starts(flat, audit.start_depth)
        if isinstance(first, str) and len(flat.equations) + len(flat.derivative_of) != len(flat.unknowns):
            return [explain(first, class_name, texts)]
        program = build_program(flat)
        unit_errors += tuple(dict.fromkeys(absolute_zeros(loaded.flat, flat, _differences(temperatures))))
        program = replace(program, unused=unused(loaded.flat, program), experiment=_experiment(class_name, texts))
    except InputError as problem:
        return [*problem.diagnostics, *unit_errors]
    except Exception as problem:
        remedy = f"report this, and simplify the model{OR_OPENMODELICA}"
        message = f"{class_name} could not be translated ({problem!r:.200}); {remedy}"
        return [error("modelica-compiler", message, at)]
    return replace(program, unused_files=tuple(broken), unit_errors=unit_errors, temperatures=temperatures)


def _experiment(class_name: str, texts: Sequence[str]) -> Experiment:
    name = re.escape(class_name.rpartition(".")[2])
    body = re.search(rf"\b(?:model|block|class)\s+{name}\b(.*?)\bend\s+{name}\s*;", code_of(texts[0]), re.DOTALL)
    written = re.findall(r"\bexperiment\s*\(([^)]*)", body[1] if body else "")
    given = dict(re.findall(r"(\w+)\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)", written[-1] if written else ""))
    keys = "StartTime", "StopTime", "Interval", "Tolerance"
    return Experiment(*(float(given[key]) if key in given else None for key in keys))


def _respelt(texts: dict[int, str], folder: Path) -> dict[int, str]:
    files = {}
    for index, text in texts.items():
        try:
            files[index] = parse(text.encode(), index)
        except UnreadableError as problem:
            at = Location(str(index), text.encode().count(b"\n", 0, problem.args[0]) + 1)
            raise unsupported("this form of declaration is not supported", "write it more plainly", at) from None
    texts = rewritten(files)
    if any(CARRIER_SUFFIX in text for text in texts.values()):
        (folder / "carriers.mo").write_text(CARRIERS, encoding="utf-8")
    return texts


def _units(dae: Dae) -> tuple[tuple[Diagnostic, ...], dict[str, Formula]]:
    stated, marked = list(statements(dae.flat)), Temperatures(dae)
    marks = {it["name"]: mark for it in dae.storage["variables"] if (mark := marked.is_level(it)) is not None}
    temperatures = formulas(dae.flat, stated, marks)
    # A loop, or a class with several instances, repeats its mistake.
    found = {it.location: it for it in disagreements(dae, stated, _differences(temperatures))}
    return tuple(found.values()), temperatures


def _differences(temperatures: dict[str, Formula]) -> set[str]:
    return {name for name, kind in kinds(temperatures).items() if kind == "difference"}


def _load_repaired(class_name: str, modification: str, texts: dict[int, str], folder: Path) -> Dae | str:
    complaints: set[str] = set()
    while True:
        for index, text in texts.items():
            (folder / f"{index}.mo").write_bytes(text.encode())
        loaded = _load(class_name, modification, "", folder)
        if not isinstance(loaded, str) or (complaint := without_places(loaded)) in complaints:
            return loaded
        complaints.add(complaint)
        before, texts = texts, {index: repair(complaint, class_name, text) for index, text in texts.items()}
        if texts == before:
            return loaded


def _load(class_name: str, modification: str, additions: str, folder: Path) -> Dae | str:
    """The DAE, or rumoca's complaint."""
    entry = ""
    if modification or additions:
        entry = f"model {_MODIFIED} extends {class_name}({modification}); {additions} end {_MODIFIED};"
        entry, class_name = rewritten({0: parse(entry.encode(), 0)})[0], _MODIFIED
    (folder / "entry.mo").write_text(entry, encoding="utf-8")
    try:
        model = rumoca.Session().load(folder / "entry.mo", model=class_name)
        dae, flat = model.to_json("dae"), model.to_json("flat")
    except BaseException as problem:  # a panic is not an Exception
        return str(problem) if isinstance(problem, Exception) else f"rumoca crashed: {problem}"
    return Dae(json.loads(dae), json.loads(flat))
