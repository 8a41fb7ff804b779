"""A pulled commit to the elements that the text parser builds for the same model."""

import re
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_sysml.api.expressions import ExpressionReader
from luncosim_sysml.api.graph import Graph, Json, MalformedError, ids, text
from luncosim_sysml.api.snapshot import Snapshot, read_snapshot, verdict_id
from luncosim_sysml.elements import (
    CALCULATION_KINDS,
    CONSTRAINT_KINDS,
    REQUIREMENT_KINDS,
    Element,
    Expression,
    Import,
    Reference,
)
from luncosim_sysml.tokens import words

_MAX_DEPTH = 64
# A metaclass without its `Definition` or `Usage`, and its keyword.
_KINDS = {
    name: name.lower()
    for name in words("""Attribute Occurrence Item Part Port Connection Interface Allocation Flow Action State
        Constraint Requirement Concern Viewpoint View Rendering Case Metadata Package Namespace Dependency Feature
        Step Connector Succession Transition""")
}
_CLASSIFIERS = {name: name.lower() for name in words("Classifier Class DataType Behavior Function Predicate Metaclass")}
_CLASSIFIERS |= {"Structure": "struct", "Association": "assoc", "AssociationStructure": "struct"}
_KINDS |= _CLASSIFIERS | {"": "ref", "Reference": "ref", "Enumeration": "enum", "Calculation": "calc"}
_KINDS |= {"AnalysisCase": "analysis", "VerificationCase": "verification", "UseCase": "use case"}
_KINDS |= {"LibraryPackage": "package", "MetadataFeature": "metadata", "ConjugatedPort": "port"}
_KINDS |= {"BindingConnector": "binding", "BindingConnectorAs": "binding", "SuccessionAs": "succession"}
_KINDS |= {"Expression": "expr", "BooleanExpression": "bool", "Invariant": "inv", "SuccessionFlow": "flow"}
_KINDS |= {"AssertConstraint": "constraint", "SatisfyRequirement": "requirement", "ExhibitState": "state"}
_KINDS |= {"IncludeUseCase": "use case", "EventOccurrence": "occurrence"}
_KINDS |= {f"{name}Action": "action" for name in words("Perform Accept Send Assignment If WhileLoop ForLoop Terminate")}
_OWN_ROLES = {"AssertConstraintUsage": "assert", "SatisfyRequirementUsage": "satisfy", "PerformActionUsage": "perform"}
_OWN_ROLES |= {"ExhibitStateUsage": "exhibit", "IncludeUseCaseUsage": "include", "EventOccurrenceUsage": "event"}
_ROLES = dict.fromkeys(words("OwningMembership FeatureMembership EndFeatureMembership ParameterMembership"), "")
_ROLES |= {"VariantMembership": "", "SubjectMembership": "subject", "ObjectiveMembership": "objective"}
_ROLES |= {"ActorMembership": "actor", "StakeholderMembership": "stakeholder", "FramedConcernMembership": "frame"}
_ROLES |= {"RequirementVerificationMembership": "verify", "ReturnParameterMembership": "return", "Annotation": ""}
_CONSTRAINT_ROLES = {"assumption": "assume", "requirement": "require"}
_FLAGS = {"isAbstract": "abstract", "isVariation": "variation", "isNegated": "not", "isEnd": "end"}
# A relationship, the field that it fills, and the property that names its target.
_SPECIALIZATIONS = {
    "FeatureTyping": ("types", "type"),
    "ConjugatedPortTyping": ("types", "type"),
    "Subclassification": ("specializes", "superclassifier"),
    "Specialization": ("specializes", "general"),
    "Subsetting": ("specializes", "subsettedFeature"),
    "Redefinition": ("redefines", "redefinedFeature"),
    "ReferenceSubsetting": ("references", "referencedFeature"),
}
_CONNECTORS = words("connection interface allocation connector flow binding succession")
_JUDGED = REQUIREMENT_KINDS | CONSTRAINT_KINDS | CALCULATION_KINDS
_INERT = words("TypeFeaturing Comment PortConjugation")


def read_pulled(path: Path) -> Element:
    """The root namespace of a pulled file. Raises InputError."""
    return read_elements(read_snapshot(path), str(path))


def read_elements(snapshot: Snapshot, file: str) -> Element:
    try:
        return _Reader(Graph(snapshot.elements), file).read(verdict_id(snapshot.project))
    except (MalformedError, RecursionError) as problem:
        reason = "its elements nest too deeply" if isinstance(problem, RecursionError) else problem
        message = f"the commit is no whole model: {reason}; mend it on the server, and pull again"
        raise InputError(error("bad-model", message, Location(file, 1))) from None


def _kind(node: Json) -> str:
    return _KINDS.get(re.sub("(Definition|Usage)$", "", node["@type"]), "")


class _Reader(ExpressionReader):
    def __init__(self, graph: Graph, file: str) -> None:
        super().__init__(graph, file)
        self._root = Element("file", Location(file, 1))
        self._elements: dict[str, Element] = {}
        self._pending: list[tuple[Element, Json]] = []
        # A library package of the authors' own is part of the model, though its elements are flagged too.
        packages = [(key, node) for key, node in graph.nodes.items() if node["@type"] == "LibraryPackage"]
        standard = [key for key, node in packages if node.get("isStandard")]
        own = [key for key, node in packages if not node.get("isStandard") and node.get("ownedRelationship")]
        flagged = {key for key, node in graph.nodes.items() if node.get("isLibraryElement")}
        self._library = graph.within(*standard, *(flagged - graph.within(*own)))

    def declared(self, key: str) -> Element | None:
        return self._elements.get(key)

    def is_library(self, node: Json) -> bool:
        return node["@id"] in self._library

    def read(self, verdicts: str) -> Element:
        graph = self.graph
        # A package may be published without the namespace that it is in.
        roots = [
            key
            for key, node in graph.nodes.items()
            if key not in graph.owners or (_kind(node) == "package" and graph.owners[key] not in graph.nodes)
        ]
        if lost := sorted(graph.nodes.keys() - graph.within(*roots) - self._library):
            raise MalformedError(f"the owner of element {lost[0]} is missing, or owns itself")
        for node in (graph.nodes[key] for key in roots if key != verdicts and key not in self._library):
            if node["@type"] == "Namespace" and not text(node, "declaredName"):
                self._declare_members(self._root, node, 0)
            elif _kind(node) in ("package", "namespace") or not ids(node, "owner"):
                if ids(node, "source", "memberElement", "specific") and not _kind(node):
                    raise MalformedError(f"the {node['@type']} {node['@id']} has no owner")
                self._declare(self._root, node, {}, 0)
            else:
                raise MalformedError(f"no membership says how the owner of {node['@id']} holds it")
        # References point anywhere, so they are read once every element exists.
        for element, node in self._pending:
            self._complete(element, node)
        for element, _ in self._pending:
            self._fold(element)
        return self._root

    def _role(self, link: Json) -> str | None:
        """How a membership holds its element; None if it is not one that is understood."""
        if link["@type"] == "RequirementConstraintMembership":
            return _CONSTRAINT_ROLES.get(text(link, "kind"))
        return _ROLES.get(link["@type"])

    def _declare_members(self, element: Element, node: Json, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise MalformedError(f"its elements nest more than {_MAX_DEPTH} deep")
        self._pending.append((element, node))
        for link in self.graph.stated(node):
            if self._role(link) is not None:
                for member in self.graph.stated(link):
                    self._declare(element, member, link, depth + 1)

    def _declare(self, owner: Element, node: Json, link: Json, depth: int) -> None:
        if not (kind := _kind(node)) or self.is_library(node):
            return
        element = self._elements[node["@id"]] = owner.add(Element(kind, self.at(node), element_id=node["@id"]))
        element.name = text(node, "declaredName")
        element.short_name = text(node, "declaredShortName", "reqId")
        element.is_definition = node["@type"].endswith("Definition") or node["@type"] in _CLASSIFIERS
        element.role = (link and self._role(link)) or _OWN_ROLES.get(node["@type"], "")
        element.visibility = text(link, "visibility") or "public"
        modifiers = {word for flag, word in _FLAGS.items() if node.get(flag)}
        if kind == "enum":
            modifiers -= {"variation", "abstract"}  # every enumeration is one
        elif link.get("@type") == "VariantMembership":
            modifiers.add("variant")
        if link.get("@type") == "EndFeatureMembership":
            modifiers.add("end")
        is_plain = not element.role and link.get("@type") == "FeatureMembership"
        if is_plain and kind == "requirement" and node.get("isComposite") is False:
            modifiers.add("ref")
        if not element.role and (direction := text(node, "direction")):
            modifiers.add(direction)
        element.modifiers = frozenset(modifiers)
        self._declare_members(element, node, depth)

    def _complete(self, element: Element, node: Json) -> None:
        if element.kind == "dependency":
            element.sources = tuple(self.reference(key, element.at) for key in ids(node, "client", "source"))
            element.targets = tuple(self.reference(key, element.at) for key in ids(node, "supplier", "target"))
        if node["@id"] in self.graph.unordered and sum("in" in member.modifiers for member in element.members) > 1:
            self._refuse(element, self.unread(node, "parameters in no order"))
        for link in self.graph.stated(node):
            kind = link["@type"]
            if kind in _SPECIALIZATIONS:
                field, key = _SPECIALIZATIONS[kind]
                setattr(element, field, (*getattr(element, field), self.target(link, key, "general")))
            elif kind == "FeatureValue" and element.value is None:
                element.value = self.held_expression(link)
                default = link.get("isDefault")
                element.value_kind = "initial" if link.get("isInitial") else "default" if default else "fixed"
            elif kind == "ResultExpressionMembership" and element.result is None:
                element.result = self.held_expression(link)
            elif kind in ("NamespaceImport", "MembershipImport"):
                element.imports += (self._import(link),)
            elif kind == "ElementFilterMembership":
                element.filters += (self.held_expression(link),)
            elif kind == "Membership":
                names = text(link, "memberName"), text(link, "memberShortName")
                target = self.target(link, "memberElement")
                if any(names):
                    element.add(Element("alias", self.at(link), *names, references=(target,)))
                else:
                    self._refuse(element, self.unread(link))
            elif kind == "Annotation" and not self.graph.owned(link):
                element.targets += (self.target(link, "annotatedElement"),)
            elif self._role(link) is not None and self.graph.owned(link):
                for member in self.graph.stated(link):
                    self._annotate(element, member)
            elif kind not in _INERT:
                self._refuse(element, self.unread(link))

    def _annotate(self, element: Element, member: Json) -> None:
        """Take in a member that is a field of its owner, not an element."""
        kind = member["@type"]
        if kind == "Documentation":
            element.doc = " ".join([*element.doc.split(), *text(member, "body").split()])
        elif kind == "TextualRepresentation":
            element.modifiers |= {"language"}
        elif kind == "MultiplicityRange":
            bounds = [link for link in self.graph.stated(member) if link["@type"] == "OwningMembership"]
            is_known = bounds and member["@id"] not in self.graph.unordered
            element.multiplicity = tuple(map(self.held_expression, bounds)) if is_known else (self.unread(member),)
        elif kind == "Multiplicity":
            if self.graph.stated(member):  # otherwise it is the default
                element.multiplicity = (self.unread(member),)
        elif kind not in _INERT and member["@id"] not in self._elements:
            self._refuse(element, self.unread(member))

    def _import(self, link: Json) -> Import:
        members = link["@type"] == "NamespaceImport"
        target = self.target(link, "importedNamespace" if members else "importedElement")
        named = (self.graph.nodes.get(key) for key in ids(link, "importedMembership", "target"))
        if not members and (membership := next(named, None)) and ids(membership, "memberElement", "target"):
            target = self.target(membership, "memberElement")
        is_public = text(link, "visibility") == "public"
        # An import with a filter owns a package that holds the filter and the real import.
        filters = (self.unread(link),) if self.graph.owned(link) else ()
        return Import(target, members, bool(link.get("isRecursive")), is_public, bool(link.get("isImportAll")), filters)

    def _refuse(self, element: Element, unread: Expression) -> None:
        """Make whatever depends on the element an error that names what was not understood."""
        judged = next((scope for scope in element.scopes() if scope.kind in _JUDGED), None)
        if judged is None and element.kind not in ("attribute", "ref", "feature"):
            return
        if judged is None or judged.kind in CALCULATION_KINDS:
            (judged or element).value = unread
            return
        # Only an objective's assumptions reach what it verifies.
        role = "assume" if judged.role == "objective" else "require" if judged.kind in REQUIREMENT_KINDS else "assert"
        judged.add(Element("constraint", unread.at, role=role, result=unread))

    def _fold(self, element: Element) -> None:
        """Turn into fields the members that text writes as `by x`, `connect a to b` and `#keyword`."""
        if element.role == "satisfy":
            subject = next((member for member in element.members if member.role == "subject"), None)
            if subject and isinstance(subject.value, Reference) and not subject.name:
                element.targets = (subject.value,)
                element.members.remove(subject)
        elif element.kind in _CONNECTORS and not element.is_definition:
            ends = [m for m in element.members if "end" in m.modifiers and m.references and not m.members]
            if len(ends) > 1:
                element.sources, element.targets = ends[0].references[:1], tuple(m.references[0] for m in ends[1:])
                folded = set(ends)
                element.members = [member for member in element.members if member not in folded]
        keywords = {m: None for m in element.members if m.kind == "metadata" and _is_keyword(m)}
        element.metadata = tuple(keyword.types[0] for keyword in keywords)
        element.members = [member for member in element.members if member not in keywords]


def _is_keyword(metadata: Element) -> bool:
    return bool(metadata.types) and not (
        metadata.is_definition or metadata.name or metadata.members or metadata.targets
    )
