"""When each port last changed, without going back through the record for one that has long held still."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.record.reader import Record


class LastChanges:
    """Each call is given the same record, which may have grown."""

    def __init__(self, port_count: int) -> None:
        # By slot, the ticks at which stretches of chunks that may hold a change begin and end.
        self._edges: dict[int, list[int]] = defaultdict(list)
        self._stirring = self._varied = np.zeros(port_count, bool)
        self._first_row: NDArray[np.uint64] | None = None
        self._read_to = -1

    def catch_up(self, record: Record) -> None:
        for first_tick, first_row, varies in record.chunk_heads(after=self._read_to):
            stirring = varies | self._varied
            if self._first_row is not None:
                stirring |= first_row != self._first_row
            for slot in (stirring != self._stirring).nonzero()[0].tolist():
                self._edges[slot].append(first_tick)
            self._stirring, self._varied, self._first_row, self._read_to = stirring, varies, first_row, first_tick

    def last(self, record: Record, slots: Iterable[int], tick: int) -> dict[int, int]:
        """The tick of each one's last change up to then, or 0."""
        found = dict.fromkeys(slots, 0)
        searching = list(found)
        while bounds := {slot: bound for slot in searching if (bound := self._latest_stir(slot, tick)) > 0}:
            tick, searching = max(bounds.values()), list(bounds)
            chunk = record.chunk_at(tick)
            first_tick, before = chunk.first_tick, record.row(max(0, chunk.first_tick - 1))
            own_ticks, rows = chunk.own()
            own_ticks = np.append(own_ticks[own_ticks < tick], tick)
            series = np.vstack([before[searching], rows[: len(own_ticks) - 1, searching], record.row(tick)[searching]])
            moves = series[1:] != series[:-1]
            moved, ticks = moves.any(axis=0).tolist(), own_ticks[::-1][moves[::-1].argmax(axis=0)].tolist()
            found |= {slot: at for slot, has, at in zip(searching, moved, ticks, strict=True) if has}
            tick, searching = first_tick - 1, [slot for slot, has in zip(searching, moved, strict=True) if not has]
        return found

    def _latest_stir(self, slot: int, tick: int) -> int:
        edges = self._edges.get(slot, ())
        passed = bisect_right(edges, tick)
        return tick if passed % 2 else edges[passed - 1] - 1 if passed else 0
