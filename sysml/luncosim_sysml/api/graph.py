"""A commit's elements as JSON objects, and who owns whom. Only properties that are not derived are relied on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]


class MalformedError(Exception):
    """The elements do not make a model."""


def ids(node: Json, *keys: str) -> list[str]:
    """What the first of those properties that has a value refers to."""
    for key in keys:
        if value := node.get(key):
            found = [item.get("@id") if isinstance(item, dict) else None for item in _listed(value)]
            if not all(isinstance(item, str) for item in found):
                raise MalformedError(f"{key} of element {node.get('@id')} is not a reference")
            return [str(item) for item in found]
    return []


def text(node: Json, *keys: str) -> str:
    value = next((node[key] for key in keys if node.get(key) is not None), "")
    if not isinstance(value, str):
        raise MalformedError(f"{keys[0]} of element {node.get('@id')} is not text")
    return value


def element_of(item: object) -> Json:
    """An element, given bare or as the payload of a data version."""
    if isinstance(item, dict) and isinstance(item.get("payload"), dict) and "identity" in item:
        item = item["payload"] | {"@id": next(iter(ids(item, "identity")), None)}
    if not isinstance(item, dict) or not text(item, "@id") or not text(item, "@type"):
        raise MalformedError("an element has no @id or no @type")
    return item


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Graph:
    def __init__(self, elements: Iterable[Json]) -> None:
        self.nodes: dict[str, Json] = {}
        for node in elements:
            if self.nodes.setdefault(node["@id"], node) != node:
                raise MalformedError(f"two different elements have the id {node['@id']}")
        # Either end may state ownership. The owner's list comes first, since it has the order.
        self._owned: dict[str, list[str]] = defaultdict(list)
        self.owners: dict[str, str] = {}
        for key, node in self.nodes.items():
            for owned in ids(node, "ownedRelatedElement", "ownedMemberElement") + ids(node, "ownedRelationship"):
                self._own(key, owned)
        listed = set(self.owners)
        for key, node in self.nodes.items():
            for owner in ids(node, "owningRelationship", "owningRelatedElement"):
                self._own(owner, key)
        self.unordered = {owner for key, owner in self.owners.items() if key not in listed}

    def _own(self, owner: str, owned: str) -> None:
        if owned not in self.owners:
            self.owners[owned] = owner
            self._owned[owner].append(owned)
        elif self.owners[owned] != owner:
            raise MalformedError(f"element {owned} has two owners")

    def owned(self, node: Json) -> list[Json]:
        keys = self._owned.get(node["@id"], [])
        if missing := next((key for key in keys if key not in self.nodes), None):
            raise MalformedError(f"element {node['@id']} owns {missing}, which is not in the commit")
        return [self.nodes[key] for key in keys]

    def stated(self, node: Json) -> list[Json]:
        """What it owns, less what a modelling tool adds because the language implies it."""
        return [owned for owned in self.owned(node) if not owned.get("isImplied")]

    def within(self, *roots: str) -> set[str]:
        """Those elements and all that they own, as far as the commit has them."""
        found: set[str] = set()
        pending = list(roots)
        while pending:
            if (key := pending.pop()) not in found:
                found.add(key)
                pending += self._owned.get(key, ())
        return found & self.nodes.keys()
