"""One bundle through the front end and the translation."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.modelica.checks import unit_errors_of_refused, with_findings
from luncosim_runtime.modelica.compiler import Outcome
from luncosim_runtime.modelica.language import syntax
from luncosim_runtime.modelica.language.flatten import flatten, instantiate
from luncosim_runtime.modelica.language.library import Library
from luncosim_runtime.modelica.translate.kernels import build_program
from luncosim_runtime.modelica.translate.refusals import OR_OPENMODELICA, unsupported


def _read_data(name: str, at: syntax.Span) -> bytes:
    raise unsupported("tables from files are not supported", "write the rows in the model", at.location)


def compile_bundle(class_name: str, modification: str, texts: Sequence[str], classes: Mapping[str, int]) -> Outcome:
    library = Library(texts, classes)
    model = None
    try:
        model = instantiate(library, class_name, modification, _read_data)
        program = with_findings(build_program(flatten(model)), model)
    except InputError as problem:
        return [*problem.diagnostics, *(unit_errors_of_refused(model) if model else ())]
    except Exception as problem:
        import traceback

        last = traceback.extract_tb(problem.__traceback__)[-3:]
        remedy = f"report this, and simplify the model{OR_OPENMODELICA}"
        message = f"{class_name} could not be translated ({[(i.filename.split('/')[-1], i.lineno) for i in last]} {problem!r:.200}); {remedy}"
        return [error("modelica-compiler", message, Location("0", 1))]
    unused_files = tuple(at for at in range(len(texts)) if at not in library.used)
    return replace(program, unused_files=unused_files, experiment=model.experiment)
