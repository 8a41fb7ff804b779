"""A run's description, indexed for the questions that the panes ask."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from luncosim_core.readings import Description, LinkInfo, WireInfo

Edge = tuple[str, str]  # the prims at the two ends of a wire or link
Tie = WireInfo | LinkInfo
NOT_DESCRIBED = Description(name="", scene="", tick_s=0.0, until=None, nodes=[], ports=[], wires=[])


def prim_of(port: str) -> str:
    return port.partition(".")[0]


def leaf_of(port: str) -> str:
    return port.partition(".")[2]


def ends_of(tie: Tie) -> tuple[str, str]:
    return (tie.source, tie.sink) if isinstance(tie, WireInfo) else (tie.first, tie.second)


def prims_of(tie: Tie) -> Edge:
    first, second = ends_of(tie)
    return prim_of(first), prim_of(second)


class WireIndex:
    def __init__(self, description: Description = NOT_DESCRIBED) -> None:
        self.description = description
        self.ports = description.ports
        self.slots = {port.name: slot for slot, port in enumerate(self.ports)}
        self.ties: list[Tie] = [*description.wires, *(link for net in description.networks for link in net.links)]
        self.broken_ties = [tie for tie in self.ties if tie.problem]
        self.broken = len(self.broken_ties)
        self.network_of = {member: network.path for network in description.networks for member in network.members}
        self.kinds: dict[str, str] = {node.path: node.kind for node in description.nodes}
        self.node_slots: dict[str, list[int]] = defaultdict(list)
        for slot, port in enumerate(self.ports):
            self.node_slots[port.prim].append(slot)
            self.kinds.setdefault(port.prim, "prim")
        self.wires_into: dict[str, list[WireInfo]] = defaultdict(list)  # by port
        self.wires_from: dict[str, list[WireInfo]] = defaultdict(list)
        for wire in description.wires:
            self.wires_into[wire.sink].append(wire)
            self.wires_from[wire.source].append(wire)
        self.ties_on: dict[str, list[Tie]] = defaultdict(list)  # by node
        for tie in self.ties:
            for node in dict.fromkeys(prims_of(tie)):
                self.ties_on[node].append(tie)
                self.kinds.setdefault(node, "missing")
        self._labels = _shortest_names({above for path in self.kinds for above in _ancestors(path)} | self.kinds.keys())
        self._labels |= _shortest_names(self.kinds)  # a node's name need only differ from other nodes'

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


def _ancestors(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
