"""Wires, compiled to one call. Forwarding is resolved here, so it adds no delay."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

import casadi as ca
from msgspec import Struct

from luncosim_runtime.cosim.kernel import Kernel, scatter
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.sums import Sum


class Wire(Struct, frozen=True):
    source: int
    sink: int
    factor: float = 1.0
    offset: float = 0.0


def sums_of(wires: Iterable[Wire]) -> dict[int, Sum]:
    """For each sink. Every wire into a port must come before the wires out of it."""
    into: dict[int, list[Wire]] = defaultdict(list)
    for wire in wires:
        into[wire.sink].append(wire)
    sums: dict[int, Sum] = {}
    for sink, feeding in into.items():
        weights: dict[int, float] = defaultdict(float)
        for wire in feeding:
            for source, weight in sum_at(sums, wire.source).weights.items():
                weights[source] += weight * wire.factor
        sums[sink] = Sum(weights, sum(sum_at(sums, it.source).offset * it.factor + it.offset for it in feeding))
    return sums


def sum_at(sums: Mapping[int, Sum], slot: int) -> Sum:
    return sums.get(slot) or Sum({slot: 1.0})


def readers_of(sums: Mapping[int, Sum], slots: Iterable[int]) -> dict[int, list[int]]:
    """By source, the places among those slots that it feeds. A hold or a swap never adds one."""
    found = defaultdict(list)
    for at, slot in enumerate(slots):
        for source in sum_at(sums, slot).weights:
            found[source].append(at)
    return found


class Wiring:
    """Takes the wires in an order where every wire into a port comes before the wires out of it."""

    SAVED = ("_into", "_held")

    propagate: Callable[[], None]  # a hold or a swap replaces it, so do not keep it
    sums: Mapping[int, Sum]  # of each sink that is not held; replaced in the same way

    def __init__(self, wires: Sequence[Wire], values: Values) -> None:
        self._values = values
        self._into: dict[int, list[Wire]] = defaultdict(list)
        self._out_of: dict[int, list[int]] = defaultdict(list)
        for wire in wires:
            self._into[wire.sink].append(wire)
            self._out_of[wire.source].append(wire.sink)
        self._rank = {sink: rank for rank, sink in enumerate(self._into)}
        self._held: set[int] = set()
        self.before_change: Callable[[], None] = lambda: None
        self._compile()

    def restored(self) -> None:
        self._compile()

    def forward(self, slot: int) -> None:
        """Carry a value that was just written to the ports that read it."""
        if slot not in self._out_of:
            return
        reached: set[int] = set()
        frontier = [slot]
        while frontier:
            fresh = set(self._out_of.get(frontier.pop(), ())) - reached - self._held
            reached |= fresh
            frontier += fresh
        for sink in sorted(reached, key=self._rank.__getitem__):
            self._refresh(sink)

    def hold(self, slot: int) -> None:
        if slot in self._into and slot not in self._held:
            self._held.add(slot)
            self._compile()

    def release(self, slot: int) -> None:
        if slot in self._held:
            self._held.remove(slot)
            self._compile()
            self._refresh(slot)
        self.forward(slot)

    def swap(self, old: Wire, new: Wire) -> None:
        """For another between the same two ports."""
        wires = self._into[old.sink]
        wires[wires.index(old)] = new
        self._compile()
        if old.sink not in self._held:
            self._refresh(old.sink)
            self.forward(old.sink)

    def _refresh(self, sink: int) -> None:
        self._values[sink] = sum(self._values[wire.source] * wire.factor + wire.offset for wire in self._into[sink])

    def _compile(self) -> None:
        self.before_change()
        self.sums = sums = sums_of(it for sink, wires in self._into.items() if sink not in self._held for it in wires)
        sinks = tuple(sorted(sums))
        terms = tuple((at, *term) for at, sink in enumerate(sinks) for term in sums[sink].weights.items())
        function, stretches = _weighted_sums(len(self._values), sinks, terms, tuple(sums[it].offset for it in sinks))
        self.kernel = Kernel(function, self._values)
        self.kernel.write_into(self._values, stretches)
        self.propagate = self.kernel.run


@lru_cache(maxsize=4)
def _weighted_sums(
    ports: int, sinks: tuple[int, ...], terms: tuple[tuple[int, int, float], ...], offsets: tuple[float, ...]
) -> tuple[ca.Function, list[slice]]:
    """A term is the sum that it goes into, its port and its weight."""
    values = ca.SX.sym("values", ports)
    rows, sources, weights = ([term[part] for term in terms] for part in range(3))
    sums = scatter(sinks, ca.DM.triplet(rows, sources, ca.DM(weights), len(sinks), ports) @ values + ca.DM(offsets))
    return ca.Function("wires", [values], list(sums.results.values()), ["values"], list(sums.results)), sums.stretches
