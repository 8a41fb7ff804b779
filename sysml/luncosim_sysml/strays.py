"""Values and constraints that reach nothing: they stand in the wrong place, or name what is not there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_sysml.elements import (
    CONSTRAINT_KINDS,
    NAMESPACE_KINDS,
    REQUIREMENT_KINDS,
    Element,
    ModelError,
    Reference,
    Skip,
)
from luncosim_sysml.imports import names_of
from luncosim_sysml.model import Model
from luncosim_sysml.skipping import is_near

_SPACES = NAMESPACE_KINDS | {"file"}
# The features of the standard library's metadata, which the table of facts does not list.
_OF_METADATA = frozenset({"text", "explanation", "status", "originator", "owner", "risk", "kind", "name", "isInstance"})


class Strays:
    def __init__(self, model: Model) -> None:
        self._model = model

    def __iter__(self) -> Iterator[Skip]:
        for element in self._model.elements:
            owner = element.owner
            assert owner
            if element.role == "satisfy":
                yield from self._satisfaction(element)
            elif owner.kind == "metadata" and not owner.is_definition:
                yield from self._in_metadata(element, owner)
            elif owner.kind in _SPACES:
                yield from self._in_package(element, owner)
            else:
                yield from self._misdirected(element)

    def _satisfaction(self, link: Element) -> Iterator[Skip]:
        for reference in (*link.references, *link.specializes, *link.types):
            if problem := self._not_a_requirement(reference, link):
                meant = self._requirements.get(reference.last_name) or self._meant_by(link, reference)
                if meant:
                    yield Skip((problem,), tuple(meant))
                return
        if link.references and link.targets and (problem := self._mistyped(link)):
            yield Skip((problem,), (self._model.general(link.references[0], link),))

    def _not_a_requirement(self, reference: Reference, link: Element) -> Diagnostic | None:
        try:
            target = self._model.general(reference, link)
        except ModelError as problem:
            return problem.located(link.at).diagnostic
        if target.is_library and link.references:
            return error("unknown-name", f"{reference} is not in the model; define it or correct the name", link.at)
        with suppress(ModelError):  # judging it says why
            kinds = {general.kind for general in self._model.lineage(target)}
            if _states_something(link) and kinds.isdisjoint({*REQUIREMENT_KINDS, "library"}):
                return error("wrong-type", f"{reference} is not a requirement; satisfy one", reference.at)
        return None

    def _meant_by(self, link: Element, reference: Reference) -> list[Element]:
        """Those of a like name, and any that the body would fit."""
        near = self._near(reference.last_name)
        if not _states_something(link):
            return near
        every = list(dict.fromkeys(it for each in self._requirements.values() for it in each))
        names = {_first_name(it) for member in link.members if member.role != "subject" for it in member.redefines}
        return [*near, *(it for it in every if all(self._has(it, name) for name in names))] or every

    def _mistyped(self, link: Element) -> Diagnostic | None:
        """A satisfying part whose values are lost with its misspelt type."""
        with suppress(ModelError):
            part = self._model.general(link.targets[0], link)
            for written in (*part.types, *part.specializes) if _states_something(part) else ():
                if problem := self._unresolved(written, part):
                    is_slip = any(is_near(written.last_name, name) for name in self._parts)
                    return problem if is_slip else None
        return None

    def _in_package(self, element: Element, package: Element) -> Iterator[Skip]:
        if element.kind == "binding" and element.targets:
            ends, what = (*element.sources, *element.targets), "a binding"
        elif element.redefines and _states_something(element):
            ends, what = element.redefines, f"':>> {element.redefines[0]}'"
            if element.name and len(ends[0].steps) == 1 and not self._unresolved(ends[0], element):
                return  # a feature of its own, which inherits from the other
        else:
            return
        meant = [it for end in ends for it in self._hosts(end, element)]
        place = package.members.index(element)
        message = f"{what} has no effect directly in a package; move it inside the braces of what it changes"
        names = frozenset(end.last_name for end in ends)
        yield Skip((error("syntax", message, element.at),), tuple(meant or package.members[:place][-1:]), names)

    def _in_metadata(self, element: Element, metadata: Element) -> Iterator[Skip]:
        host = metadata.owner
        assert host
        if element.kind not in REQUIREMENT_KINDS | CONSTRAINT_KINDS:
            name = _first_name(element.redefines[0]) if element.redefines else element.name
            if not (_states_something(element) and self._has(host, name)) or name in _OF_METADATA:
                return
            try:
                generals = list(self._model.lineage(metadata))[1:]
            except ModelError:
                generals = []
            own = [general for general in generals if not general.is_library]
            if any(self._has(general, name) for general in own) or not (own or element.redefines):
                return
        message = f"{element.title} is inside the metadata {metadata.title}, where it has no effect; move it out"
        yield Skip((error("syntax", message, element.at),), (host,))

    def _misdirected(self, element: Element) -> Iterator[Skip]:
        """A binding or a redefined chain that starts with a requirement's misspelt name."""
        if element.kind == "binding":
            ends = (*element.sources, *element.targets)
        else:
            ends = element.redefines if element.value is not None else ()
        for end in (end for end in ends if len(end.steps) > 1):
            head = Reference(end.steps[:1], end.at)
            if (problem := self._unresolved(head, element)) and (meant := self._near(head.last_name)):
                yield Skip((problem,), tuple(meant))

    def _hosts(self, end: Reference, element: Element) -> Iterable[Element]:
        """What could have the feature that it names."""
        if len(end.steps) > 1:
            with suppress(ModelError):
                return [self._model.general(Reference(end.steps[:1], end.at), element)]
        return self._holders.get(end.last_name, ())

    def _unresolved(self, reference: Reference, element: Element) -> Diagnostic | None:
        try:
            self._model.general(reference, element)
        except ModelError as problem:
            return problem.located(element.at).diagnostic
        return None

    def _has(self, element: Element, name: str) -> bool:
        holders = self._holders.get(name, {})
        with suppress(ModelError):
            return any(general in holders for general in self._model.lineage(element))
        return element in holders

    def _near(self, written: str) -> list[Element]:
        return [it for name, each in self._requirements.items() if is_near(written, name) for it in each]

    @cached_property
    def _requirements(self) -> dict[str, list[Element]]:
        found = defaultdict(list)
        for element in self._model.elements:
            for name in names_of(element) if element.kind in REQUIREMENT_KINDS and not element.references else ():
                found[name].append(element)
        return found

    @cached_property
    def _parts(self) -> set[str]:
        return {it.name for it in self._model.elements if it.kind in ("part", "item") and it.is_definition}

    @cached_property
    def _holders(self) -> dict[str, dict[Element, None]]:
        """The definitions and usages that have a member of each name."""
        found: dict[str, dict[Element, None]] = defaultdict(dict)
        for element in self._model.elements:
            if (owner := element.owner) and owner.kind not in _SPACES:
                for name in names_of(element):
                    found[name][owner] = None
        return found


def _states_something(element: Element) -> bool:
    """Whether it holds a value or a constraint, its metadata aside."""
    if element.value is not None or element.result is not None:
        return True
    members = (member for member in element.members if member.kind != "metadata")
    return any(it.role in ("require", "assert") or it.kind == "binding" or _states_something(it) for it in members)


def _first_name(reference: Reference) -> str:
    return Reference(reference.steps[:1]).last_name
