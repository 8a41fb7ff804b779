"""The file that keeps one commit for offline use. It is JSON with an element on each line, so places have a line."""

from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import msgspec

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.text import read_source
from luncosim_sysml.api.graph import Graph, Json, MalformedError, element_of

FIRST_LINE = 2


class Snapshot(msgspec.Struct, frozen=True):
    project: str
    commit: str
    elements: list[Json]


def verdict_id(project: str, key: str = "") -> str:
    """The id of something that `push` writes. With no key, that of the root which owns it all."""
    return str(uuid5(NAMESPACE_URL, f"luncosim-tui:verdicts/{project}/{key}"))


def model_elements(snapshot: Snapshot) -> dict[str, Json]:
    """The elements that the project's authors wrote: neither pushed verdicts nor the library."""
    graph = Graph(snapshot.elements)
    pushed = graph.within(verdict_id(snapshot.project))
    return {key: node for key, node in graph.nodes.items() if key not in pushed and not node.get("isLibraryElement")}


def encode(snapshot: Snapshot) -> bytes:
    """The authors' elements come first and by id, so that neither paging nor a push moves a line."""
    authored = model_elements(snapshot)
    unique = {node["@id"]: node for node in snapshot.elements}
    keys = sorted(unique, key=lambda key: (key not in authored, key))
    lines = (msgspec.json.encode(unique[key], order="sorted") for key in keys)
    head = msgspec.json.encode(Snapshot(snapshot.project, snapshot.commit, [])).removesuffix(b"]}")
    return head + b"\n" + b",\n".join(lines) + b"\n]}\n"


def read_snapshot(path: Path) -> Snapshot:
    try:
        found = msgspec.json.decode(read_source(path), type=Snapshot)
        return Snapshot(found.project, found.commit, [element_of(item) for item in found.elements])
    except (msgspec.DecodeError, MalformedError, RecursionError) as problem:
        message = f"this is not a pulled commit ({problem}); delete it and pull again"
        raise InputError(error("bad-model", message, Location(str(path), 1))) from None
