"""Results as standard metadata, in a package of their own, and the changes that bring a commit up to date."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from luncosim_sysml.api.graph import Graph, Json
from luncosim_sysml.api.snapshot import Snapshot, verdict_id
from luncosim_sysml.api.standard import library_id

PACKAGE = "LunCoSimVerdicts"
_KINDS = ("pass", "fail", "inconclusive", "error")
_TEXTS = ("status", "cases", "fingerprints")
_VERDICT_KIND = ("VerificationCases", "VerdictKind")
_STRING = ("ScalarValues", "String")


class PushedVerdict(Struct, frozen=True):
    element: str  # the requirement's id on the server
    requirement: str
    status: str
    cases: str = ""
    fingerprints: str = ""

    @property
    def kind(self) -> str:
        return self.status if self.status in _KINDS else "inconclusive"


class CommitChanges(Struct, frozen=True):
    versions: list[Json]  # as a commit lists them
    changed: list[PushedVerdict]
    removed: int  # verdicts on requirements that are gone


def changes(head: Snapshot, verdicts: Sequence[PushedVerdict]) -> CommitChanges:
    graph, writer = Graph(head.elements), _Writer(head.project)
    written = {verdict: writer.verdict(verdict) for verdict in verdicts}
    differing = {key for key, node in writer.nodes.items() if not _holds(graph.nodes.get(key), node)}
    gone = sorted(graph.within(verdict_id(head.project)) - writer.nodes.keys())
    payloads: dict[str, Json | None] = {key: node for key, node in writer.nodes.items() if key in differing}
    if differing:
        payloads |= {node["@id"]: node for node in _library_stubs() if node["@id"] not in graph.nodes}
    payloads |= dict.fromkeys(gone)
    return CommitChanges(
        [{"@type": "DataVersion", "identity": _ref(key), "payload": node} for key, node in payloads.items()],
        [verdict for verdict, nodes in written.items() if any(node["@id"] in differing for node in nodes)],
        sum(graph.nodes[key]["@type"] == "MetadataUsage" for key in gone),
    )


def _holds(stored: Json | None, wanted: Json) -> bool:
    """A server adds properties of its own, and may leave out empty ones."""

    def bare(value: object) -> object:
        if isinstance(value, list):
            return [bare(item) for item in value] or None
        return value.get("@id") if isinstance(value, dict) else value or None

    return stored is not None and all(bare(stored.get(name)) == bare(value) for name, value in wanted.items())


def _ref(key: str) -> Json:
    return {"@id": key}


def _library_stubs() -> list[Json]:
    """What the verdicts refer to, by name alone, so that no reference in the commit dangles."""
    named: Mapping[tuple[str, ...], str] = {
        _STRING: "DataType",
        _VERDICT_KIND: "EnumerationDefinition",
        **{(*_VERDICT_KIND, kind): "EnumerationUsage" for kind in _KINDS},
    }
    return [
        _node(library_id(*path), kind) | {"declaredName": path[-1], "name": path[-1], "isLibraryElement": True}
        for path, kind in named.items()
    ]


def _node(key: str, kind: str) -> Json:
    return {"@id": key, "@type": kind, "elementId": key, "ownedRelationship": [], "ownedElement": []}


class _Writer:
    def __init__(self, project: str) -> None:
        self._project = project
        self.nodes: dict[str, Json] = {}
        self._recent: list[Json] = []
        root = self._add(verdict_id(project), "Namespace")
        self._package = self._member(root, "package", "OwningMembership", "Package", declaredName=PACKAGE)
        self._definition = self._member(
            self._package, "definition", "OwningMembership", "MetadataDefinition", declaredName="Verdict"
        )
        self._fields: dict[str, str] = {}
        for name in ("verdict", *_TEXTS):
            field = self._member(self._definition, name, "FeatureMembership", "AttributeUsage", declaredName=name)
            self._link(field, "FeatureTyping", "type", library_id(*(_STRING if name in _TEXTS else _VERDICT_KIND)))
            self._fields[name] = field["@id"]

    def verdict(self, verdict: PushedVerdict) -> list[Json]:
        """Add `@Verdict about requirement { verdict = VerdictKind::...; ... }`, and give its elements."""
        self._recent = []
        usage = self._member(
            self._package,
            f"about {verdict.element}",
            "OwningMembership",
            "MetadataUsage",
            declaredName=f"verdict of {verdict.requirement}",
        )
        self._link(usage, "FeatureTyping", "type", self._definition["@id"])
        self._link(usage, "Annotation", "annotatedElement", verdict.element)
        for name, field in self._fields.items():
            feature = self._member(usage, name, "FeatureMembership", "ReferenceUsage")
            feature["name"] = name  # that of the feature which it redefines
            self._link(feature, "Redefinition", "redefinedFeature", field)
            if name in _TEXTS:
                self._member(feature, "value", "FeatureValue", "LiteralString", value=getattr(verdict, name))
            else:
                value = self._member(feature, "value", "FeatureValue", "FeatureReferenceExpression")
                self._link(value, "Membership", "memberElement", library_id(*_VERDICT_KIND, verdict.kind))
        return self._recent

    def _add(self, key: str, kind: str) -> Json:
        node = self.nodes[key] = _node(key, kind)
        self._recent.append(node)
        return node

    def _link(self, owner: Json, kind: str, end: str, target: str) -> Json:
        link = self._add(verdict_id(self._project, f"{owner['@id']}/{kind}/{target if end == '' else end}"), kind)
        source = _ref(owner["@id"])
        link |= {"owningRelatedElement": source, "source": [source], "target": [_ref(target)]}
        link |= {end: _ref(target)} if end else {"ownedRelatedElement": [_ref(target)]}
        owner["ownedRelationship"].append(_ref(link["@id"]))
        return link

    def _member(self, owner: Json, key: str, membership: str, kind: str, **properties: str) -> Json:
        member = self._add(verdict_id(self._project, f"{owner['@id']}/{key}"), kind)
        link = self._link(owner, membership, "", member["@id"])
        member |= properties | {"owningRelationship": _ref(link["@id"])}
        # Servers derive none of these, and show an element that lacks them as a root with no name.
        member |= {"owner": _ref(owner["@id"]), "owningNamespace": _ref(owner["@id"])}
        member |= {"owningMembership": _ref(link["@id"])}
        member |= {"name": properties["declaredName"]} if "declaredName" in properties else {}
        owner["ownedElement"].append(_ref(member["@id"]))
        return member
