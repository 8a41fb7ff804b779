"""A record as NumPy arrays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import advice
from luncosim_core.launch import Outcome
from luncosim_core.readings import Event, RequirementResult
from luncosim_runtime.record.reader import Record

Array = NDArray[np.float64]


class Samples(Mapping[str, Array]):
    """Each port's value at each visited tick, by its name. Only the ports that match a glob are held in memory."""

    def __init__(self, path: Path, ports: Sequence[str] = ("*",), every: float | None = None) -> None:
        self.record, self._globs = path, ports
        with Record(path) as record:
            names = [port.name for port in record.ports]
            slots = _matching(record, [ports] if isinstance(ports, str) else ports)
            empty = np.empty(0, np.int64), np.empty((0, len(slots)))
            ticks, rows = map(np.concatenate, zip(empty, *record.samples(slots, every), strict=True))
            self._columns = {names[slot]: rows[:, column] for column, slot in enumerate(slots)}
            self.units: dict[str, str] = {names[slot]: record.ports[slot].unit for slot in slots}
            self.ticks: NDArray[np.int64] = ticks
            self.time: Array = ticks * record.meta["tick_s"]
            self.events: list[Event] = record.events()

    def every(self, seconds: float) -> "Samples":
        """The same ports at the tick nearest to each multiple of that time. 0 gives every tick."""
        if not 0 <= seconds < math.inf:
            raise ValueError(f"{seconds} is no interval; give seconds from 0")
        return Samples(self.record, self._globs, seconds)

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            raise KeyError(_no_port(name, list(self._columns)))
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<{len(self)} ports over {len(self.time)} samples from {self.record}>"


class Results(Samples):
    """The samples of a run that has ended, with what `run --json` prints as `outcome`."""

    def __init__(self, outcome: Outcome, ports: Sequence[str] = ("*",)) -> None:
        assert outcome.record
        super().__init__(Path(outcome.record), ports)
        self.outcome = outcome
        self.requirements: list[RequirementResult] = outcome.requirements or []


def _matching(record: Record, globs: Sequence[str]) -> list[int]:
    slots: set[int] = set()
    for glob in globs:
        found = record.slots_of(glob)
        if not found and glob != "*":
            raise KeyError(_no_port(glob, [port.name for port in record.ports]))
        slots.update(found)
    return sorted(slots)


def _no_port(name: str, names: list[str]) -> str:
    return f"there is no port {name}; {advice(name, names, 'write it as /Prim.port')}"
