"""A run's description, indexed for the questions that the panes ask."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from luncosim_core.readings import Description, WireInfo

Edge = tuple[str, str]  # the prims at the source and the sink of a bundle of parallel wires
NOT_DESCRIBED = Description(name="", scene="", tick_s=0.0, until=None, nodes=[], ports=[], wires=[])


def prim_of(port: str) -> str:
    return port.partition(".")[0]


def leaf_of(port: str) -> str:
    return port.partition(".")[2]


def lead_wire(bundle: list[WireInfo]) -> WireInfo:
    """The wire that speaks for a bundle: a broken one, if there is any."""
    return next((wire for wire in bundle if wire.problem), bundle[0])


class Wiring:
    def __init__(self, description: Description = NOT_DESCRIBED) -> None:
        self.description = description
        self.ports = description.ports
        self.slots = {port.name: slot for slot, port in enumerate(self.ports)}
        self.broken = sum(bool(wire.problem) for wire in description.wires)
        self.kinds: dict[str, str] = {node.path: node.kind for node in description.nodes}
        self.node_slots: dict[str, list[int]] = defaultdict(list)
        for slot, port in enumerate(self.ports):
            self.node_slots[port.prim].append(slot)
            self.kinds.setdefault(port.prim, "prim")
        self.bundles: dict[Edge, list[WireInfo]] = {}
        self.wires_into: dict[str, list[WireInfo]] = defaultdict(list)  # by port
        self.wires_from: dict[str, list[WireInfo]] = defaultdict(list)
        for wire in description.wires:
            self.bundles.setdefault((prim_of(wire.source), prim_of(wire.sink)), []).append(wire)
            self.wires_into[wire.sink].append(wire)
            self.wires_from[wire.source].append(wire)
        self.bundles_into: dict[str, list[list[WireInfo]]] = defaultdict(list)  # by node
        self.bundles_from: dict[str, list[list[WireInfo]]] = defaultdict(list)
        for (source, sink), bundle in self.bundles.items():
            self.bundles_from[source].append(bundle)
            self.bundles_into[sink].append(bundle)
            self.kinds.setdefault(source, "missing")
            self.kinds.setdefault(sink, "missing")
        self._labels = _shortest_names(self.kinds)

    def label(self, path: str) -> str:
        """As much of the end of a prim's path as tells it from the others."""
        return self._labels.get(path) or path.rpartition("/")[2]

    def port_label(self, port: str) -> str:
        return f"{self.label(prim_of(port))}.{leaf_of(port)}"

    def unit(self, port: str) -> str:
        """To write after a value, where the unit of a pure number would read as a second value."""
        unit = self.ports[self.slots[port]].unit if port in self.slots else ""
        return "" if unit == "1" else unit


def _shortest_names(paths: Iterable[str]) -> dict[str, str]:
    endings = {path: _endings(path) for path in paths}
    uses = Counter(ending for choices in endings.values() for ending in choices)
    return {path: next((end for end in choices if uses[end] == 1), path) for path, choices in endings.items()}


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
