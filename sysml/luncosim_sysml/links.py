"""Traces between elements: `satisfy`, derivation and refinement. None of them is evidence."""

from collections import defaultdict
from contextlib import suppress
from typing import Literal, cast

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_sysml.elements import Element, ModelError, Reference
from luncosim_sysml.model import Model

LinkKind = Literal["satisfy", "not satisfy", "derive", "refine", "trace"]

# Each keyword of the library, with the names of the metadata, type and features that it stands for.
_DERIVATION = frozenset({"derivation", "DerivationMetadata", "Derivation", "derivations"})
_ORIGINAL = frozenset({"original", "OriginalRequirementMetadata", "originalRequirement", "originalRequirements"})
_DERIVED = frozenset({"derive", "DerivedRequirementMetadata", "derivedRequirements"})
_REFINEMENT = frozenset({"refinement", "Refinement"})


class TraceLink(Struct, frozen=True):
    """The source satisfies, is derived from, or refines the target."""

    kind: LinkKind
    source: Element
    target: Element
    at: Location
    source_name: str  # with the path to it, if it was reached through features
    label: str = ""  # what the team's own tool calls such a link


class TraceLinks:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.found: list[TraceLink] = []
        self.dangling: list[ModelError] = []
        self.metadata: dict[Element, list[Element]] = defaultdict(list)  # by the element that it is about
        for element in model.elements:
            if element.kind == "metadata" and not element.is_definition and element.owner:
                for about in self._resolved(element.targets, element) if element.targets else [element.owner]:
                    self.metadata[about].append(element)
        for element in model.elements:
            try:
                self._read(element)
            except ModelError as problem:
                self.dangling.append(problem.located(element.at))

    def _read(self, element: Element) -> None:
        if element.role == "verify":
            self._model.lineage(element)
            self._resolved(element.references, element)
        elif element.kind == "trace":
            self._imported(element)
        elif element.role == "satisfy":
            self._satisfaction(element)
        elif element.kind == "dependency" and self._is_marked(element, _REFINEMENT):
            clients, suppliers = (self._resolved(end, element) for end in (element.sources, element.targets))
            self._add("refine", clients, suppliers, element)
        elif element.kind == "connection" and any(self._is_marked(e, _DERIVATION) for e in self._lineage(element)):
            self._derivation(element)

    def _add(self, kind: LinkKind, sources: list[Element], targets: list[Element], link: Element) -> None:
        self.found += (TraceLink(kind, one, other, link.at, one.qualified_name) for one in sources for other in targets)

    def _imported(self, link: Element) -> None:
        """From a ReqIF file or a sheet. An end that its reader did not find is in another of the team's documents."""
        source, target = (self._end(it) for it in (*link.sources, *link.targets))
        self.found.append(
            TraceLink(cast(LinkKind, link.role), source, target, link.at, source.qualified_name, link.doc)
        )

    def _end(self, end: Reference) -> Element:
        if isinstance(found := end.steps[0], Element):
            return found
        message = f"a link names {end}, which is in none of the files; add its file, or correct the link"
        self.dangling.append(ModelError("unknown-name", message, end.at))
        return Element("comment", end.at, str(end))

    def _satisfaction(self, element: Element) -> None:
        assert element.owner
        kind: LinkKind = "not satisfy" if "not" in element.modifiers else "satisfy"
        sources = self._resolved(element.targets, element) if element.targets else [element.owner]
        self._model.lineage(element)
        target = self._model.general(element.references[0], element) if element.references else element
        if target.is_library:
            raise _not_in_model(target, element.at)
        for source in sources:
            name = source.qualified_name
            if element.targets and (steps := element.targets[0].steps)[1:]:
                start = self._model.resolve_step(steps[0], element.owner, element.at)
                name = f"{start.qualified_name}.{Reference(steps[1:])}"
            self.found.append(TraceLink(kind, source, target, element.at, name))

    def _derivation(self, connection: Element) -> None:
        own, *inherited = ([m for m in each.members if "end" in m.modifiers] for each in self._lineage(connection))
        ends = [(end, end.references or end.types) for end in own]
        listed = (*connection.sources, *connection.targets)
        originals: list[Element] = []
        derived: list[Element] = []
        for position, (end, names) in enumerate(ends or [(Element("ref"), (name,)) for name in listed]):
            same = [end, *(other for group in inherited for other in group if end.label and other.label == end.label)]
            same += (group[position] for group in inherited if position < len(group))
            marked = next((other for other in same if self._is_marked(other, _ORIGINAL | _DERIVED)), None)
            is_original = self._is_marked(marked, _ORIGINAL) if marked else position == 0
            (originals if is_original else derived).extend(self._resolved(names, connection))
        self._add("derive", derived, originals, connection)

    def _lineage(self, element: Element) -> list[Element]:
        with suppress(ModelError):
            return list(self._model.lineage(element))
        return [element]

    def _is_marked(self, element: Element, names: frozenset[str]) -> bool:
        applied = (name for metadata in self.metadata.get(element, ()) for name in metadata.types)
        written = (*element.metadata, *applied, *element.types, *element.specializes, *element.redefines)
        return any(reference.last_name in names for reference in written)

    def _resolved(self, references: tuple[Reference, ...], link: Element) -> list[Element]:
        found = []
        for reference in references:
            try:
                found.append(self._model.general(reference, link))
            except ModelError as problem:
                self.dangling.append(problem.located(link.at))
            else:
                # A name that a library package might hold gets a stand-in, but no trace ends in the library.
                if found[-1].is_library and link.kind != "metadata":
                    self.dangling.append(_not_in_model(found.pop(), reference.at))
        return found


def _not_in_model(stand_in: Element, at: Location) -> ModelError:
    return ModelError("unknown-name", f"{stand_in.name} is not in the model; define it or correct the name", at)
