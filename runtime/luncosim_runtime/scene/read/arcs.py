"""Tells which composition arc brings each opinion to a prim."""

from collections.abc import Iterator
from typing import Any

from pxr import Pcp

PARTS = (Pcp.ArcTypeReference, Pcp.ArcTypePayload)


def nodes_from(node: Any) -> Iterator[Any]:
    """The node and all that it brings in, strongest first. They are valid only while their prim index is held."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def specs_at(node: Any) -> list[Any]:
    return [spec for layer in node.layerStack.layers if (spec := layer.GetPrimAtPath(node.path))]


def schemas_named(spec: Any) -> list[str]:
    """Those that it applies, and those that it deletes."""
    edits = spec.GetInfo("apiSchemas")
    return [*edits.GetAppliedItems(), *edits.deletedItems]


def deleted_schemas(usd: Any) -> set[str]:
    deleted = {name for spec in usd.GetPrimStack() for name in spec.GetInfo("apiSchemas").deletedItems}
    return deleted.difference(usd.GetPrimTypeInfo().GetAppliedAPISchemas())


def is_new_to_part(usd: Any, name: str) -> bool:
    """Whether the property's weakest opinion is authored over a reference or a payload."""
    index = usd.GetPrimIndex()
    if not index.IsValid():  # inside an instance
        index = usd.ComputeExpandedPrimIndex()
    holders = [node for node in nodes_from(index.rootNode) if any(name in it.properties for it in specs_at(node))]
    if not holders:
        return False
    node = holders[-1]
    while node.arcType == Pcp.ArcTypeVariant:
        node = node.parent
    return any(below != node and below.arcType in PARTS and below.hasSpecs for below in nodes_from(node))
