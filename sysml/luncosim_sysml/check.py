"""What can be said about a model without running anything."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_sysml.elements import Element, ModelError
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.instances import CaseInstances
from luncosim_sysml.links import TraceLinks
from luncosim_sysml.model import Model, load_model
from luncosim_sysml.requirements import Catalog, Expander
from luncosim_sysml.slips import slips


def check_sysml(
    files: Sequence[Path], load: Callable[[Sequence[Path]], tuple[Model, list[Diagnostic]]] = load_model
) -> list[Diagnostic]:
    """Syntax errors or slips; or, if there are none, a warning for whatever keeps a requirement from being judged."""
    model, found = load(files)
    syntax_errors = [it for it in found if it.severity == "error"]
    if errors := syntax_errors or list(dict.fromkeys(skip.problems[0] for skip in slips(model))):
        return errors
    catalog = Catalog(model)
    problems = [problem.diagnostic for problem in (*model.import_errors, *_problems(model, catalog))]
    warnings = [warning(problem.code, problem.message, problem.location) for problem in problems]
    duplicates = [warning("duplicate-id", message, element.at) for element, message in duplicate_ids(catalog)]
    return sorted({*found, *warnings, *duplicates}, key=lambda it: (it.file, it.line, str(it)))


def _problems(model: Model, catalog: Catalog) -> Iterator[ModelError]:
    world = CaseInstances(model)
    expander = Expander(world, catalog)
    evaluator = Evaluator(world, {})
    yield from TraceLinks(model).dangling
    for element in catalog.counted:
        for requirement in expander.declared(element):
            yield from (part.problem for part in requirement.walk() if part.problem)
            for constraint in requirement.assumptions + requirement.constraints:
                try:
                    evaluator.condition(constraint)
                except ModelError as problem:
                    yield problem


def duplicate_ids(catalog: Catalog) -> Iterator[tuple[Element, str]]:
    """Each requirement whose id an earlier one has, with what to say. A usage may repeat its definition's id."""
    first: dict[str, Element] = {}
    for element in catalog.declared:
        if any(usage is not element and usage.id == element.id for usage in catalog.usages(element)):
            continue
        if (other := first.setdefault(element.id, element)) is not element:
            yield element, f"{element.id} is also the id at {other.at}; rename one"
