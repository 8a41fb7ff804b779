"""Which elements a skipped statement could have affected.

Damage spreads by spelling, not by resolution, since what a name resolves to is just what the skip may have changed.
It spreads between blocks: each namespace, each member of one, and each declared requirement.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic
from luncosim_sysml.elements import (
    NAMESPACE_KINDS,
    REQUIREMENT_KINDS,
    Element,
    Reference,
    Skip,
    references_in,
)
from luncosim_sysml.imports import names_of
from luncosim_sysml.model import Model
from luncosim_sysml.requirements import Catalog
from luncosim_sysml.slips import slips

_SPACES = NAMESPACE_KINDS | {"file"}
_Node = tuple[str, Element | str]
# A block's own text is in doubt; it or a requirement that it requires is; a name's meaning is; that of a name after a
# dot is; what is said about the requirements of that name is.
_OWN, _WHOLE, _NAME, _STEP, _ABOUT = "own", "whole", "name", "step", "about"


class Damage:
    def __init__(self, model: Model, catalog: Catalog) -> None:
        self.skips = [skip for root in model.roots for skip in root.skips]
        self.skips += (Skip((it.diagnostic,), (owner,)) for owner, it in model.filter_errors)
        broken = {it for skip in self.skips for it in skip.damaged if it.kind == "file"}
        self._broken_files = {root.at.file for root in broken}
        self._lost = {name for skip in self.skips for name in skip.declares}
        self._lost.update(name for root in broken for element in root.walk() for name in names_of(element))
        doubted = slips(model)
        mentioned = {name for skip in self.skips for name in skip.mentions}
        told = dict.fromkeys(skip.problems[0] for skip in doubted)
        self.slips = [it for it in told if not self.explains(it) and mentioned.isdisjoint(_unresolved_in(it))]
        self.skips += doubted
        self.problems = {problem for skip in self.skips for problem in skip.problems}
        self.mentioned = {name for skip in self.skips for name in skip.mentions}
        self._declared = set(catalog.declared) if self.skips else set()
        self._edges: dict[_Node, list[_Node]] = defaultdict(list)
        self._causes: dict[_Node, Diagnostic] = {}
        if not self.skips:
            return
        elements = [element for root in model.roots for element in root.walk()]
        self._opened = {it.target.last_name for element in elements for it in element.imports if it.recursive}
        self._labels = {element: {name for it in element.members for name in names_of(it)} for element in elements}
        for element in elements:
            self._connect(element)
        counted = {name for element in catalog.counted for name in names_of(element)}
        importers = [owner for owner, _, _ in model.dangling_imports]
        for skip in self.skips:
            cause = skip.problems[0]
            # An import that leads nowhere may be of a package whose name could not be read.
            while importers and skip.may_open_package:
                self.spoil(importers.pop(), cause)
            for element in skip.damaged:
                self.spoil(element, cause)
                for inner in element.walk() if element.kind == "file" else ():
                    for name in names_of(inner):
                        self._spread((_NAME, name), cause)
            for name in skip.declares:
                self._spread((_NAME, name), cause)
            for name in skip.declares | (skip.mentions & counted):
                self._spread((_ABOUT, name), cause)

    def explains(self, problem: Diagnostic) -> bool:
        """Whether the problem may well go once the text that could not be read is mended."""
        return problem.file in self._broken_files or not self._lost.isdisjoint(_unresolved_in(problem))

    def spoil(self, element: Element, cause: Diagnostic) -> None:
        self._spread((_OWN, self._block(element)), cause)

    def cause(self, element: Element) -> Diagnostic | None:
        """The error that could have affected it, or a requirement that it requires."""
        return self._causes.get((_WHOLE, self._block(element)))

    def own_cause(self, element: Element) -> Diagnostic | None:
        return self._causes.get((_OWN, self._block(element)))

    def _spread(self, start: _Node, cause: Diagnostic) -> None:
        pending = [start]
        while pending:
            if (node := pending.pop()) not in self._causes:
                self._causes[node] = cause
                pending += self._edges.get(node, ())

    def _block(self, element: Element) -> Element:
        return next(it for it in element.scopes() if not it.owner or it.owner.kind in _SPACES or it in self._declared)

    def _connect(self, element: Element) -> None:
        edges, block = self._edges, self._block(element)
        own, whole = (_OWN, block), (_WHOLE, block)
        if element is block:
            edges[own].append(whole)
            edges[whole] += ((kind, name) for name in names_of(element) for kind in self._reached_by(element))
            for name in names_of(element) if element.kind in REQUIREMENT_KINDS else ():
                edges[_ABOUT, name].append(own)
            if element.owner:
                outer = self._block(element.owner)
                edges[_OWN, outer].append(own)
                edges[whole] += [(_WHOLE, outer)] if outer.kind in REQUIREMENT_KINDS else []
        elif self._opened and any(names_of(outer) & self._opened for outer in element.scopes()):
            edges[own] += ((_NAME, name) for name in names_of(element))
        for statement in element.imports:
            path = _path(statement.target.steps[0])
            is_whole = statement.members or statement.recursive or element.kind not in _SPACES
            for name in path if is_whole else path[:-1]:
                edges[_NAME, name].append(own)
        links = self._links(element)
        for link in links:
            edges[own].append((_ABOUT, link.last_name))
            if element.role not in ("verify", "satisfy"):
                edges[_NAME, link.last_name].append(whole)
        if element.role in ("verify", "satisfy"):  # what is said of a requirement depends on the way to it
            for link in links:
                for used in self._used(link, element):
                    if used[1] != link.last_name and (len(link.steps) == 1 or element.role == "satisfy"):
                        edges[used].append((_ABOUT, link.last_name))
        if element is block and element.kind in ("binding", "metadata"):
            edges[own] += ((_NAME, name) for it in (*element.sources, *element.targets) for name in _path(it.steps[0]))
        for reference in references_in(element):
            if not any(reference is link for link in links):
                for used in self._used(reference, element):
                    edges[used].append(own)

    @staticmethod
    def _reached_by(block: Element) -> tuple[str, ...]:
        if block.role in ("verify", "satisfy") and block.references:
            return ()
        return (_NAME,) if not block.owner or block.owner.kind in _SPACES else (_NAME, _STEP)

    @staticmethod
    def _links(element: Element) -> tuple[Reference, ...]:
        """The requirements that it says something about, which do not change what its block means."""
        if element.role in ("verify", "satisfy"):
            return element.references or element.types
        return element.references if element.role in ("require", "frame") else ()

    def _used(self, reference: Reference, element: Element) -> Iterator[_Node]:
        for number, step in enumerate(reference.steps):
            path = _path(step)
            if number and len(path) == 1:
                yield _STEP, path[0]
            elif len(path) > 1 or not self._is_local(path[0], element):
                yield from ((_NAME, name) for name in path)

    def _is_local(self, name: str, element: Element) -> bool:
        """Whether the element's own block declares it, as a feature that is no block."""
        block = self._block(element)
        if name in names_of(element) or block.kind in _SPACES:
            return bool(element.redefines) and element is not block and not element.name
        for scope in element.scopes():
            if name in self._labels[scope]:
                found = (member for member in scope.members if name in names_of(member))
                return all(member.name and member not in self._declared for member in found) and scope is not element
            if scope is block:
                break
        return False


def _unresolved_in(problem: Diagnostic) -> list[str]:
    """The words of a complaint about a name, among which that name is."""
    return re.findall(r"\w+", problem.message.partition(";")[0]) if problem.code.endswith("-name") else []


def _path(step: tuple[str, ...] | Element) -> tuple[str, ...]:
    return (step.label,) if isinstance(step, Element) else step
