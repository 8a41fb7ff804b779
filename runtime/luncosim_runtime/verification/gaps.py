"""What is missing from a Twin's verification, found without a scene."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from luncosim_core.coverage import Entry, Gap
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.statements import counted_for, declared_trees
from luncosim_sysml import CaseInstances, Element, Instance, ModelError, Requirement
from luncosim_sysml.check import duplicate_ids
from luncosim_sysml.cycles import cycles
from luncosim_sysml.links import TraceLinks
from luncosim_sysml.unbound import UnboundFinder

_Trees = Mapping[Element, Sequence[Requirement]]
_ON_HARDWARE = {"test": "a test", "demo": "a demonstration", "inspect": "an inspection"}
_MAX_NAMED = 8  # elements of a cycle


def gaps(plan: Plan) -> list[Gap]:
    world, links = CaseInstances(plan.model), TraceLinks(plan.model)
    trees = declared_trees(world, plan.catalog)
    spoilt, told = {it.id for it in plan.catalog.spoilt}, {it.location for it in plan.skipped}
    lacking = [
        *_without_case(plan),
        *_without_satisfy(plan, links, trees),
        *_without_constraint(plan, world, trees),
        *_unbound(plan),
    ]
    dangling = (it for it in (*plan.model.import_errors, *links.dangling) if it.diagnostic.location not in told)
    found = [
        *(gap for gap in lacking if gap.requirement not in spoilt),  # what it lacks may be in the skipped text
        *(_fault("", problem) for problem in dangling if not plan.damage.explains(problem.diagnostic)),
        *_cycles(plan, links),
        *(Gap("duplicate-id", it.id, message, it.at.file, it.at.line) for it, message in duplicate_ids(plan.catalog)),
    ]
    return list(dict.fromkeys(found))


def method_gaps(plan: Plan, entries: Mapping[Element, Entry]) -> Iterator[Gap]:
    """Passes that lack a method which the requirement asks for, and which no simulation or analysis is."""

    def is_shown(it: Entry, method: str) -> bool:
        signed = (each.method for each in it.signoffs if each.status == "pass" and not (each.lapsed or each.superseded))
        is_logged = any(each.result.log and each.result.status == "pass" for each in it.evidence)
        return method in " ".join(signed).casefold() or (is_logged and method != "inspect")

    for element, entry in entries.items():
        for method in (it for it in entry.statement.methods if it in _ON_HARDWARE and entry.result.status == "pass"):
            leaves = [
                entries[it]
                for it in plan.families.required_by(element)
                if it in entries and not plan.families.required_by(it)
            ]
            if not (is_shown(entry, method) or (leaves and all(is_shown(it, method) for it in leaves))):
                fix = "add a case with a log, or sign it" if method != "inspect" else "sign it"
                message = (
                    f"{element.id} asks for {_ON_HARDWARE[method]}, and none has shown it; {fix} with --method {method}"
                )
                yield Gap("method", element.id, message, element.at.file, element.at.line)


def unbound_features(binding: Binding) -> Iterator[tuple[Element, Instance]]:
    """Each feature that a case's constraints read and nothing supplies, with the counted requirement that reads it."""
    finder = UnboundFinder(binding.world, binding.measures)
    for root in binding.requirements:
        for owner, requirement in _own_parts(root, root.credited or root.instance.element):
            criterion = [binding.criteria[requirement]] if requirement in binding.criteria else []
            for constraint in (*requirement.assumptions, *requirement.constraints, *criterion):
                with suppress(ModelError):  # judging the requirement says why
                    yield from ((owner, feature) for feature in finder.needs(constraint) or ())


def _own_parts(requirement: Requirement, owner: Element) -> Iterator[tuple[Element, Requirement]]:
    """The whole tree, each part with the nearest requirement that is counted."""
    yield owner, requirement
    for child in requirement.children:
        yield from _own_parts(child, child.credited or owner)


def _without_case(plan: Plan) -> Iterator[Gap]:
    runnable = {case.name for case in plan.all_cases}
    for it in plan.catalog.counted:
        cases = plan.verifiers.get(it, ())
        messages = [f"{case} has no case file" for case in cases if case not in runnable]
        follows_children = it.imported and plan.families.required_by(it)
        if not cases and not follows_children and all(signoff.lapsed for signoff in plan.signoffs.get(it, ())):
            messages.append(f"no case verifies {it.id}")
        for message in messages:
            yield Gap("no-case", it.id, f"{message}; start one with --scaffold", it.at.file, it.at.line)


def _without_satisfy(plan: Plan, links: TraceLinks, trees: _Trees) -> Iterator[Gap]:
    targets = {link.target for link in links.found if link.kind == "satisfy"}
    named = {element for target in targets for element in counted_for(plan.catalog, target)}
    # What satisfies a requirement satisfies all that it requires.
    satisfied = named | {part.credited for element in named for tree in trees[element] for part in tree.walk()}
    for it in (element for element in trees if element not in satisfied and not element.imported):
        yield Gap("no-satisfy", it.id, f"nothing satisfies {it.id}; add 'satisfy ... by'", it.at.file, it.at.line)


def _without_constraint(plan: Plan, world: CaseInstances, trees: _Trees) -> Iterator[Gap]:
    """A requirement whose verdict could only be `inconclusive` or `error`, whatever is measured."""
    finder = UnboundFinder(world)
    decided = {requirement.credited for case in plan.cases for requirement in case.binding.criteria}
    decided.update(element for case in plan.scripted for element in case.credited)
    for it, roots in trees.items():
        for owner, part in (each for root in roots for each in _own_parts(root, it)):
            # Another requirement's faults are listed under its own id, except those that only show from here.
            if owner is not it and not (part.problem and part.problem.diagnostic.code in ("cycle", "too-deep")):
                continue
            try:
                if part.problem:
                    raise part.problem
                is_prose = [finder.needs(each) is None for each in (*part.assumptions, *part.constraints)]
            except ModelError as problem:
                yield _fault(it.id, problem)
                continue
            if it not in decided and (any(is_prose) or not (part.constraints or part.children)):
                what = "has a constraint that is only prose" if any(is_prose) else "has no formal constraint"
                message = f"{it.id} {what}; write an expression, or name one under 'criteria'"
                yield Gap("no-constraint", it.id, message, it.at.file, it.at.line)


def _fault(requirement: str, problem: ModelError) -> Gap:
    found = problem.diagnostic
    if found.code == "cycle":
        return Gap("cycle", requirement, found.message, found.file, found.line)
    is_dangling = found.code == "unknown-name" or not requirement
    return Gap("dangling" if is_dangling else "no-constraint", requirement, found.message, found.file, found.line)


def _unbound(plan: Plan) -> Iterator[Gap]:
    for case in plan.cases:
        for element, feature in unbound_features(case.binding):
            message = f"{feature} has no value in {case.name}; give it a measure"
            yield Gap("unbound", element.id, message, case.location.file, case.location.line)


def _cycles(plan: Plan, links: TraceLinks) -> Iterator[Gap]:
    graphs: dict[str, dict[Element, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for element in plan.model.elements:
        for reference in element.specializes:
            with suppress(ModelError):
                graphs["specialisation"][element].append(plan.model.general(reference, element))
    for link in links.found:
        if link.kind in ("derive", "refine"):
            graphs["derivation" if link.kind == "derive" else "refinement"][link.source].append(link.target)
    for what, edges in graphs.items():
        for cycle in cycles(edges):
            first = cycle[0]
            names = [element.id for element in cycle[:_MAX_NAMED]] + ["..."] * (len(cycle) > _MAX_NAMED)
            message = f"{what} runs in a circle: {' -> '.join([*names, first.id])}; remove one link"
            yield Gap("cycle", first.id if first.kind == "requirement" else "", message, first.at.file, first.at.line)
