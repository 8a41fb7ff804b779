"""The `contact` and `contact_force` ports of the colliders and their bodies."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.engine import Pair
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mechanics import Collider


class ContactPorts:
    """The same pairs touch for many ticks, so which ports they add to is worked out only when they change."""

    SAVED = ("_written", "of_wheels")

    def __init__(self, colliders: Sequence[Collider], slots: Slots, table: PortTable) -> None:
        self._cells = table.cells
        self._ports = {
            collider.path: [
                (slots[path, "out", "contact"], slots[path, "out", "contact_force"])
                for path in dict.fromkeys(filter(None, (collider.path, collider.body)))
            ]
            for collider in colliders
        }
        self._totals = {path: slot for (path, _, name), slot in slots.items() if name == "contact_force"}
        self.of_wheels: dict[int, float] = {}  # by slot, what raycast wheels add
        self._pairs: list[Pair] | None = []
        self._written: list[int] = []
        self._sole: list[tuple[int, int]] = []  # a slot, with the one pair that gives its force
        self._shared: list[tuple[int, Callable[[Sequence[float]], Iterable[float]]]] = []

    def restored(self) -> None:
        self._pairs = None  # so that they are grouped again

    def publish(
        self, pairs: list[Pair], amounts: Sequence[float], borne: Iterable[tuple[str, Collider, float]]
    ) -> None:
        """A raycast wheel's load adds to the force on its carrier and on its ground. Only the ground has `contact`."""
        cells, of_wheels = self._cells, self.of_wheels
        for slot in of_wheels:
            cells[slot] = 0.0
        if pairs != self._pairs or (of_wheels and not of_wheels.keys().isdisjoint(self._written)):
            self._pairs = pairs
            self._regroup(pairs)
        of_wheels.clear()
        for slot, at in self._sole:
            cells[slot] = amounts[at]
        for slot, pick in self._shared:
            cells[slot] = sum(pick(amounts))
        for carrier, under, load in borne:
            for flag, total in self._ports[under.path] if load else ():
                of_wheels[flag], cells[flag] = 1.0, 0.0
                of_wheels[total] = of_wheels.get(total, 0.0) + load
            if (own := self._totals.get(carrier)) is not None:
                of_wheels[own] = of_wheels.get(own, 0.0) + load
        for slot, amount in of_wheels.items():
            cells[slot] += amount

    def _regroup(self, pairs: Sequence[Pair]) -> None:
        for slot in self._written:
            self._cells[slot] = 0.0
        totals: dict[int, list[int]] = {}
        self._written = []
        for at, (first, second) in enumerate(pairs):
            for flag, total in self._ports[first.path] + self._ports[second.path]:
                self._cells[flag] = 1.0
                self._written += flag, total
                totals.setdefault(total, []).append(at)
        self._sole = [(slot, parts[0]) for slot, parts in totals.items() if len(parts) == 1]
        self._shared = [(slot, itemgetter(*parts)) for slot, parts in totals.items() if len(parts) > 1]
