"""A plan goes on past SysML statements that cannot be read, and no requirement that one could affect gets a verdict."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.casefile import CaseFile
from luncosim_sysml import Catalog, Element, Model
from luncosim_sysml.damage import Damage

SKIPPED = "skipped"  # the code of a warning that keeps every command from succeeding


def as_skipped(problem: Diagnostic, what: str = "statement") -> Diagnostic:
    return replace(problem, severity="warning", code=SKIPPED, message=f"{what} skipped: {problem.message}")


def without_skipped(file: CaseFile, catalog: Catalog, damage: Damage, problems: Sequence[Diagnostic]) -> CaseFile:
    """Without the ids and measures that have those problems only because they name what was skipped."""
    places = {problem.location for problem in problems if problem.code == "unknown-name"}

    def is_lost(key: str) -> bool:
        starts = (key[: dot.start()] for dot in re.finditer(r"\.", key))
        hosts = (element for start in starts for element in catalog.named(start))
        return key.rpartition(".")[2] in damage.mentioned or any(map(damage.cause, hosts))

    return replace(
        file,
        verifies=tuple(it for it in file.verifies if not (it.at in places and it.text in damage.mentioned)),
        measures=tuple(it for it in file.measures if not (it.at in places and is_lost(it.key))),
    )


def spoil_named(file: CaseFile, model: Model, catalog: Catalog, damage: Damage, cause: Diagnostic) -> None:
    """A case that no longer fits the model might have failed anything that it names."""
    case = file.case.text.rpartition("::")[2].strip("'")
    named = [it for it in model.elements if it.kind == "verification" and case in (it.name, it.short_name)]
    for name in (*(it.text for it in file.verifies), *file.criteria):
        named += (usage for element in catalog.named(name) for usage in (element, *catalog.usages(element)))
    seen: set[Element] = set()
    while named:
        if (element := named.pop()) not in seen:
            seen.add(element)
            damage.spoil(element, cause)
            generals = {it.last_name for it in (*element.types, *element.specializes)}
            named += (it for it in model.elements if it.name in generals and it.kind == element.kind)


def spoilt(catalog: Catalog, damage: Damage, bindings: Iterable[Binding]) -> dict[Element, Diagnostic]:
    """By the model's own text, and by the case, criterion or outer requirement that each is judged in."""
    for binding in bindings:
        case = [binding.world.case.element] if binding.world.case else []
        for each in (each for root in binding.requirements for each in root.walk()):
            around = [*case, *(outer.element for outer in each.instance.ancestors())]
            around += [binding.criteria[each].element] if each in binding.criteria else []
            if cause := next(filter(None, map(damage.own_cause, around)), None):
                for part in each.walk():
                    damage.spoil(part.credited or part.instance.element, cause)
    return {element: cause for element in catalog.counted if (cause := damage.cause(element))}
