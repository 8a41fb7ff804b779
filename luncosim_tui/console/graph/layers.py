"""Which column each node stands in, so that most wires run from left to right."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from luncosim_tui.console.run.wiring import Edge

TIGHTENING_ROUNDS = 4


def connected_groups(nodes: Iterable[str], edges: Iterable[Edge]) -> list[list[str]]:
    """The nodes that wires join, directly or not, in the order given."""
    touching = defaultdict(list)
    for source, sink in edges:
        touching[source].append(sink)
        touching[sink].append(source)
    leaders: dict[str, str] = {}
    groups = defaultdict(list)
    for node in nodes:
        frontier = [node]
        while frontier:
            reached = frontier.pop()
            if reached not in leaders:
                leaders[reached] = node
                frontier += touching[reached]
        groups[leaders[node]].append(node)
    return list(groups.values())


def assign_layers(nodes: Sequence[str], weights: Mapping[Edge, int]) -> dict[str, int]:
    """Layers from 0, with no gaps. The two ends of an edge never share one. No edge may be a self-loop."""
    order = _flow_order(nodes, weights)
    position = {node: at for at, node in enumerate(order)}
    earlier, later = defaultdict(list), defaultdict(list)
    for edge in weights:
        first, second = sorted(edge, key=position.__getitem__)
        later[first].append(second)
        earlier[second].append(first)
    layers: dict[str, int] = {}
    for node in order:
        layers[node] = max((layers[other] + 1 for other in earlier[node]), default=0)
    for _ in range(TIGHTENING_ROUNDS):
        for node in reversed(order):
            if len(later[node]) > len(earlier[node]):  # moving right shortens more wires than it lengthens
                layers[node] = min(layers[other] for other in later[node]) - 1
    packed = {layer: at for at, layer in enumerate(sorted(set(layers.values())))}
    return {node: packed[layers[node]] for node in nodes}


def _flow_order(nodes: Sequence[str], weights: Mapping[Edge, int]) -> list[str]:
    """An order that few wires run against: the greedy feedback arc set of Eades, Lin and Smyth."""
    outgoing: dict[str, dict[str, int]] = {node: {} for node in nodes}
    incoming: dict[str, dict[str, int]] = {node: {} for node in nodes}
    surplus = dict.fromkeys(nodes, 0)
    for (source, sink), weight in weights.items():
        outgoing[source][sink] = incoming[sink][source] = weight
        surplus[source] += weight
        surplus[sink] -= weight
    head: list[str] = []
    tail: list[str] = []
    while surplus:
        ends = [node for node in surplus if not outgoing[node] or not incoming[node]]
        for node in ends or [max(surplus, key=surplus.__getitem__)]:
            (head if outgoing[node] else tail).append(node)
            del surplus[node]
            for sink, weight in outgoing[node].items():
                del incoming[sink][node]
                surplus[sink] += weight
            for source, weight in incoming[node].items():
                del outgoing[source][node]
                surplus[source] -= weight
    return head + tail[::-1]
