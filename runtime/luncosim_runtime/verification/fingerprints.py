"""Digests of what a requirement means, which survive moving it, reformatting it or moving its Twin."""

import hashlib
import re
from collections.abc import Iterable

from luncosim_sysml import Catalog, Element, Evaluator, Expander, Model, ModelError, Term, World


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def prose(catalog: Catalog, element: Element) -> str:
    return " ".join(catalog.text(element).split())


def term_key(term: Term) -> object:
    """Names are resolved and numbers are in SI by now, so this changes with any limit, wherever that is written."""
    name = re.sub(r" at .*", "", term.name) if term.sort == "symbol" and "::" in term.name else term.name
    own = term.operator, term.value, name, term.unit.text, term.temperature, term.zero, sorted(term.defaults)
    return own, sorted(term.unbound), [term_key(operand) for operand in term.operands]


def statement_fingerprints(model: Model, catalog: Catalog, elements: Iterable[Element]) -> dict[Element, str]:
    """Of each requirement as the model declares it, with those nested in it, apart from any case."""
    found = {}
    for element in elements:
        world = World(model)  # in a shared one, a feature is named after the first requirement that reads it
        expander, evaluator = Expander(world, catalog), Evaluator(world, {})
        parts: list[object] = [prose(catalog, element)]
        for requirement in (each for root in expander.declared(element) for each in root.walk()):
            parts += [prose(catalog, requirement.instance.element), len(requirement.assumptions)]
            for constraint in (*requirement.assumptions, *requirement.constraints):
                try:
                    term = evaluator.condition(constraint)
                    parts.append(term_key(term) if term else prose(catalog, constraint.element))
                except ModelError as problem:
                    parts += [problem.diagnostic.code, _written(constraint.element)]
            if requirement.problem:
                parts += [requirement.problem.diagnostic.code, _written(requirement.instance.element)]
        found[element] = digest(*parts)
    return found


def _written(element: Element) -> list[str]:
    """What cannot be evaluated is still the same only while its expressions are."""
    return [re.sub(r"Location\(.*?column=\d+\)", "", repr((part.result, part.value))) for part in element.walk()]
