"""Digests of what a requirement means, which survive moving it, reformatting it or moving its Twin."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress

from luncosim_runtime.requirement_files.items import folded
from luncosim_runtime.verification.part_trees import part_tree, valued
from luncosim_runtime.verification.stated import other_prose
from luncosim_sysml import CaseInstances, Catalog, Element, Evaluator, Expander, Instance, Model, ModelError, Term
from luncosim_sysml.elements import REQUIREMENT_KINDS, Expression, Invocation, Operation
from luncosim_sysml.library import COLLECTION_FUNCTIONS
from luncosim_sysml.unbound import UnboundFinder


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def prose(catalog: Catalog, element: Element) -> str:
    limits = []
    if own := element.imported:
        limits = sorted(f"{folded(name)} {text}" for name, text in (*own.terms[0], *own.beside))
        limits += sorted(it for _, it in other_prose(own))
    return " ".join(" ".join((catalog.text(element), *limits)).split())


def term_key(term: Term) -> object:
    """Names are resolved and numbers are in SI by now, so this changes with any limit, wherever that is written."""
    name = re.sub(r" at .*", "", term.name) if term.sort == "symbol" and "::" in term.name else term.name
    own = term.operator, term.value, name, term.unit.text, term.temperature, term.zero, sorted(term.defaults)
    return own, sorted(term.unbound), [term_key(operand) for operand in term.operands]


def statement_fingerprints(model: Model, catalog: Catalog, elements: Iterable[Element]) -> dict[Element, str]:
    """Of each requirement as the model declares it, with those nested in it, apart from any case.

    Before the hyphen is what is judged. After it is all else that a person reads there: values, and inherited text.
    """
    found = {}
    for element in elements:
        world = CaseInstances(model)  # in a shared one, a feature is named after the first requirement that reads it
        expander, evaluator = Expander(world, catalog), Evaluator(world, {})
        parts: list[object] = [prose(catalog, element)]
        values: list[object] = []
        requirements = [each for root in expander.declared(element) for each in root.walk()]
        for requirement in requirements:
            parts += [prose(catalog, requirement.instance.element), len(requirement.assumptions)]
            for constraint in (*requirement.assumptions, *requirement.constraints):
                try:
                    term = evaluator.condition(constraint)
                    if term and _calls_collection_function(constraint.element.result):
                        # Sign-offs with no hyphen know such a constraint by its text, so its values go after it.
                        parts += ["unknown-name", _written(constraint.element)]
                        values.append(term_key(term))
                    else:
                        parts.append(term_key(term) if term else prose(catalog, constraint.element))
                except ModelError as problem:
                    parts += [problem.diagnostic.code, _written(constraint.element)]
            if requirement.problem:
                parts += [requirement.problem.diagnostic.code, _written(requirement.instance.element)]
        found[element] = f"{digest(*parts)}-{digest([_stated(world, it.instance) for it in requirements], *values)}"
    return found


def values_around(model: Model, element: Element) -> list[str] | None:
    """Those of the requirements in which it is nested, which its text may name. None if it is in none."""
    world = CaseInstances(model)
    outer = [it for it in list(element.scopes())[1:] if it.kind in REQUIREMENT_KINDS]
    return [each for it in outer for each in _values(world, valued(world, world.instance_of(it)))] if outer else None


def part_fingerprint(world: CaseInstances, whole: Instance) -> str:
    """Of the values of a part and of all that it holds, and of how many there are of each."""
    found = []
    for part in part_tree(world, [whole]):
        with suppress(ModelError):  # the check of the model says why
            counts = [it.multiplicity for it in world.model.redefinition_chain(part.element) if it.multiplicity]
            found.append(repr((str(part), placeless(counts))))
        for feature in valued(world, part):
            try:
                term = Evaluator(world, {}).value(feature)
                found.append(repr((str(feature), term and term_key(term))))
            except ModelError:
                value = world.value_of(feature)
                found.append(repr((str(feature), placeless(value and value.expression))))
    return digest(sorted(found))


def _calls_collection_function(expression: Expression | None) -> bool:
    match expression:
        case Invocation(target, arguments):
            return target.last_name in COLLECTION_FUNCTIONS or any(map(_calls_collection_function, arguments))
        case Operation(_, operands):
            return any(map(_calls_collection_function, operands))
    return False


def has_unread_values(model: Model, catalog: Catalog, element: Element) -> bool:
    """Whether it, or a requirement nested in it, gives a value that none of their constraints reads."""
    world = CaseInstances(model)
    requirements = [each for root in Expander(world, catalog).declared(element) for each in root.walk()]
    finder = UnboundFinder(world, {})
    for constraint in (it for each in requirements for it in (*each.assumptions, *each.constraints)):
        with suppress(ModelError):
            finder.condition(constraint)
    with suppress(ModelError):
        members = (it for each in requirements for it in world.members(each.instance, ("attribute",)))
        return any(world.value_of(it) for it in members if it not in finder.visited)
    return True


def _stated(world: CaseInstances, requirement: Instance) -> list[str]:
    found = []
    with suppress(ModelError):  # the first half has the problem
        found += [" ".join(general.doc.split()) for general in world.model.lineage(requirement.element) if general.doc]
        found += _values(world, world.members(requirement, ("attribute", "ref", "constraint")))
    return sorted(found)


def _values(world: CaseInstances, members: Iterable[Instance]) -> list[str]:
    found = []
    for member in members:
        try:
            term = Evaluator(world, {}).value(member)
            found.append(repr((member.element.label, term and term_key(term))))
        except ModelError:
            found.append(repr((member.element.label, _written(member.element))))
    return sorted(found)


def _written(element: Element) -> list[str]:
    """What cannot be evaluated is still the same only while its expressions are."""
    return [placeless((part.result, part.value)) for part in element.walk()]


def placeless(expressions: object) -> str:
    return re.sub(r"Location\(.*?column=\d+\)", "", repr(expressions))
