"""What the model says of each counted requirement, for people to read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from luncosim_core.coverage import Relation, Statement
from luncosim_runtime.requirement_files.items import folded
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import CaseInstances, Catalog, Element, Expander, ModelError, Requirement
from luncosim_sysml.cycles import cycles
from luncosim_sysml.elements import Constant, Reference
from luncosim_sysml.links import TraceLink, TraceLinks
from luncosim_sysml.writer import constraint_text, metadata_text, references_in

# How a link reads after the name of its source, and after that of its target.
_WORDS = {
    "satisfy": ("satisfies", "satisfied by"),
    "not satisfy": ("does not satisfy", "not satisfied by"),
    "derive": ("derived from", "derives"),
    "refine": ("refines", "refined by"),
    "trace": ("links to", "linked from"),
}


def statements(plan: Plan) -> dict[Element, Statement]:
    world, links = CaseInstances(plan.model), TraceLinks(plan.model)
    parents, relations, methods = _parents(plan.catalog), _relations(plan.catalog, links), _case_methods(plan, links)
    found: dict[Element, Statement] = {}
    for element, trees in declared_trees(world, plan.catalog).items():
        generals = _lineage(plan, element)
        metadata = [each for general in generals for each in links.metadata.get(general, ())]
        keywords = [f"#{keyword.last_name}" for general in generals for keyword in general.metadata]
        required = [part for tree in trees for part in tree.constraints]
        required += (child.instance for tree in trees for child in tree.children if child.instance.element.references)
        of_cases = [method for case in plan.verifiers.get(element, ()) for method in methods.get(case, ())]
        attributes = element.imported.attributes if element.imported else ()
        keywords += (f"{name}: {text}" for name, text in attributes)
        found[element] = Statement(
            parents[element].qualified_name if element in parents else "",
            tuple(dict.fromkeys(constraint_text(world, part) for tree in trees for part in tree.assumptions)),
            tuple(dict.fromkeys(constraint_text(world, part) for part in required)),
            tuple(dict.fromkeys([*_imported_methods(element), *_methods(metadata), *of_cases])),
            tuple(dict.fromkeys([*keywords, *(metadata_text(each) for each in metadata if not _is_method(each))])),
            tuple(relations.get(element, ())),
            element.imported.section if element.imported else "",
            _subsystem([*generals, *metadata])
            or (found[parents[element]].subsystem if parents.get(element) in found else ""),
        )
    return found


@lru_cache(maxsize=4)  # a console asks again at each refresh
def own_methods(plan: Plan) -> dict[Element, tuple[str, ...]]:
    """Those that each signed requirement states for itself."""
    metadata = TraceLinks(plan.model).metadata
    return {
        element: (
            *_imported_methods(element),
            *_methods([each for general in _lineage(plan, element) for each in metadata.get(general, ())]),
        )
        for element in plan.signoffs
    }


def declared_trees(world: CaseInstances, catalog: Catalog) -> dict[Element, list[Requirement]]:
    """Each counted requirement as the model declares it, apart from any case."""
    return {element: Expander(world, catalog).declared(element) for element in catalog.counted}


def counted_for(catalog: Catalog, end: Element) -> list[Element]:
    """The counted requirements that a link's end stands for. A definition stands for each of its usages."""
    if end.role == "satisfy" and end not in catalog.counted:
        named = catalog.definitions(end)  # an unnamed usage is none of the definition's other usages
    else:
        named = [end, *catalog.usages(end)]
    return [element for element in dict.fromkeys(named) if element in catalog.counted]


def _relations(catalog: Catalog, links: TraceLinks) -> dict[Element, dict[Relation, None]]:
    found: dict[Element, dict[Relation, None]] = defaultdict(dict)

    def note(link: TraceLink, end: Element, words: str, other: str) -> None:
        for element in counted_for(catalog, end):
            found[element][Relation(words, other, link.at.file, link.at.line)] = None

    for link in links.found:
        forwards, backwards = (words + f" ({link.label})" * bool(link.label) for words in _WORDS[link.kind])
        note(link, link.source, forwards, link.target.qualified_name)
        note(link, link.target, backwards, link.source_name)
    return found


def _parents(catalog: Catalog) -> dict[Element, Element]:
    """What is nested in a definition goes under the definition's first usage."""
    parents = {}
    for element in catalog.counted:
        for owner in list(element.scopes())[1:]:
            if (parent := owner if owner in catalog.counted else catalog.usages(owner)[0]) in catalog.counted:
                parents[element] = parent
                break
    for cycle in list(cycles({element: [parent] for element, parent in parents.items()})):
        del parents[cycle[0]]
    return parents


def _case_methods(plan: Plan, links: TraceLinks) -> dict[str, list[str]]:
    """The methods that each SysML case or one of its actions states, by the name that it has in the plan."""
    cases = {element.qualified_name: element for element in plan.model.elements if element.kind == "verification"}
    cases |= {case.name: case.binding.world.case.element for case in plan.cases if case.binding.world.case}
    found = {}
    for name, case in cases.items():
        parts = (part for general in _lineage(plan, case) for part in general.walk() if part.kind != "requirement")
        found[name] = list(_methods([each for part in parts for each in links.metadata.get(part, ())]))
    return found


def _methods(metadata: list[Element]) -> Iterator[str]:
    for member in (member for each in metadata if _is_method(each) for member in each.members):
        if member.label == "kind" and member.value is not None:
            yield from (reference.last_name for reference in references_in(member.value))


def _imported_methods(element: Element) -> tuple[str, ...]:
    return element.imported.methods if element.imported else ()


def _subsystem(owners: list[Element]) -> str:
    """The value of an attribute of that name, on the requirement or in its metadata."""
    imported = (pair for owner in owners if owner.imported for pair in owner.imported.attributes)
    if given := next((text for name, text in imported if folded(name) == "subsystem"), "").strip():
        return given
    for member in (member for owner in owners for member in owner.members if member.label.lower() == "subsystem"):
        match member.value:
            case Constant(str(name)):
                return name.strip()
            case Reference() as reference:
                return reference.last_name
    return ""


def _is_method(metadata: Element) -> bool:
    return any(name.last_name == "VerificationMethod" for name in metadata.types)


def _lineage(plan: Plan, element: Element) -> list[Element]:
    with suppress(ModelError):  # the gaps say why
        return list(plan.model.lineage(element))
    return [element]
