"""One source through the front end and the translation."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_runtime.modelica.checks import unit_errors_of_refused, with_findings
from luncosim_runtime.modelica.checks.branches import dead_parts
from luncosim_runtime.modelica.compiler import Outcome
from luncosim_runtime.modelica.language.causes import likely_causes
from luncosim_runtime.modelica.language.flatten import flatten, instantiate
from luncosim_runtime.modelica.language.library import Library
from luncosim_runtime.modelica.language.main_class import main_class
from luncosim_runtime.modelica.model import CompiledModel, ModelSource
from luncosim_runtime.modelica.program import Program
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.modelica.translate.kernels import build_program
from luncosim_runtime.modelica.translate.refusals import OR_OPENMODELICA


def compile_source(source: ModelSource, own: Mapping[Path, str], finder: Finder) -> Outcome:
    library = Library(source, own, finder)
    try:
        class_name = main_class(library.open())
    except InputError as problem:
        return Outcome(list(problem.diagnostics), tuple(map(os.fsencode, library.paths[1:])))
    result = _compile(library, class_name, source.modification)
    others = tuple(map(os.fsencode, (*library.paths[1:], *library.search.data_paths)))
    if isinstance(result, Program):
        return Outcome(result, others, library.reading())
    result[0] = replace(
        result[0], message=". ".join([result[0].message, *likely_causes(library, class_name, result[0])])
    )
    return Outcome(result, others)


def _compile(library: Library, class_name: str, modification: str) -> Program | list[Diagnostic]:
    model = None
    try:
        model = instantiate(library, class_name, modification, library.read_data)
        program = with_findings(build_program(flatten(model)), model)
        if (flat := model.context.flat).branches:
            program = replace(program, dead_parts=tuple(dead_parts(flat, CompiledModel(program, library.paths))))
    except InputError as problem:
        return [*problem.diagnostics, *(unit_errors_of_refused(model) if model else ())]
    except Exception as problem:
        remedy = f"report this, and simplify the model{OR_OPENMODELICA}"
        message = f"{class_name} could not be translated ({problem!r:.200}); {remedy}"
        return [error("modelica-compiler", message, model.context.flat.at if model else Location("0", 1))]
    return replace(program, experiment=model.experiment)
