"""Statements that can be read, but that leave a model saying something else than was plainly meant.

Each is treated as a statement that was skipped.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from luncosim_core.diagnostics import error
from luncosim_sysml.elements import (
    CASE_KINDS,
    CONSTRAINT_KINDS,
    REQUIREMENT_KINDS,
    Element,
    Import,
    ModelError,
    Reference,
    Skip,
    references_in,
)
from luncosim_sysml.imports import names_of
from luncosim_sysml.model import Model
from luncosim_sysml.skipping import is_near
from luncosim_sysml.strays import Strays

_JUDGED = REQUIREMENT_KINDS | CONSTRAINT_KINDS
_KEYWORDS = ("", "verify", "require", "assume", "assert", "frame")


def slips(model: Model) -> list[Skip]:
    return [*_lost_imports(model), *_lost_keywords(model), *Strays(model)]


def _lost_imports(model: Model) -> Iterator[Skip]:
    """An import that leads nowhere lets a namesake from further out take over."""
    dangling = [(owner, statement) for owner, statement, _ in model.dangling_imports]
    if not dangling:
        return
    spaces: dict[str, list[Element]] = defaultdict(list)
    for element in model.elements:
        for name in names_of(element) if element.members or element.imports else ():
            spaces[name].append(element)
    written = {statement: _package_name(statement) for _, statement in dangling}
    near = {it: [s for name in spaces if is_near(it, name) for s in spaces[name]] for it in set(written.values())}
    suspects = [(owner, it) for owner, it in dangling if near[written[it]] or not it.members]
    for element in model.elements if suspects else ():
        targets = (it.target for it in element.imports if it not in written)
        for reference in (*references_in(element), *targets):
            if isinstance(first := reference.steps[0], Element):
                continue
            name, at = first[0], reference.at
            with suppress(ModelError):  # judging it says why
                passed, found = model.search(name, element, at)
                for owner, statement in suspects if found else ():
                    if not (owner in passed and (passed[owner] or statement.public)):
                        continue
                    meant = _supplied(model, statement, near[written[statement]], name)
                    is_named = not statement.members and statement.target.last_name == name
                    is_outer = found and not found.is_library and not model.member(owner, name, at)
                    if meant - {found} or (is_named and is_outer and not meant):
                        message = f"{statement.target} cannot be imported, so another {name} takes over; correct this"
                        yield Skip((error("unknown-name", message, statement.target.at),), (element,))


def _package_name(statement: Import) -> str:
    path = statement.target.steps[-1]
    if statement.members or statement.recursive:
        return statement.target.last_name
    return path[-2] if isinstance(path, tuple) and len(path) > 1 else ""


def _supplied(model: Model, statement: Import, spaces: list[Element], name: str) -> set[Element]:
    """What the import would have brought under that name, had it named one of those namespaces."""
    if statement.recursive:
        spaces = [inner for space in spaces for inner in space.walk() if inner.members or inner.imports]
    elif not statement.members and not is_near(statement.target.last_name, name):
        return set()
    found = set()
    for space in spaces:
        with suppress(ModelError):
            if member := model.member(space, name, statement.target.at):
                found.add(member)
    return found


def _lost_keywords(model: Model) -> Iterator[Skip]:
    """`b;` and `verifyb;` declare a feature, where `verify b;` was meant."""
    bare = [it for it in model.elements if _is_bare(it)]
    judged = {name for it in model.elements if it.kind in _JUDGED for name in names_of(it)} if bare else set()
    meant = {
        it: name
        for it in bare
        for keyword in _KEYWORDS
        if it.name.startswith(keyword) and (name := it.name.removeprefix(keyword)) in judged
    }
    used = set(features_read(model, {it.name for it in meant})) if meant else set()
    for element, name in meant.items():
        if element not in used and (owner := element.owner):
            keyword = element.name.removesuffix(name) or ("verify" if owner.role == "objective" else "require")
            fix = f"write '{keyword} {name};'" + " in the objective" * (owner.kind in CASE_KINDS)
            message = f"{element.name} only declares a feature that nothing uses; {fix}"
            yield Skip((error("syntax", message, element.at),), (owner,), mentions=frozenset({name}))


def _is_bare(it: Element) -> bool:
    is_said = it.role or it.modifiers or it.types or it.specializes or it.redefines or it.references or it.value
    return it.kind == "ref" and not is_said and it.owner is not None and it.owner.kind in _JUDGED | CASE_KINDS


def features_read(model: Model, names: set[str], *, or_redefined: bool = True) -> Iterator[Element]:
    """The features of those names that something reads. One that is required instead hides what was meant."""
    for element in model.elements:
        for reference in references_in(element):
            if (element.role and reference in element.references) or (
                not or_redefined and reference in element.redefines
            ):
                continue
            for count, step in enumerate(reference.steps, 1):
                if isinstance(step, Element) or step[-1] in names:
                    with suppress(ModelError):
                        found = model.resolve(Reference(reference.steps[:count], reference.at), element)
                        yield from model.redefinition_chain(found)
