"""The steps behind a script's events that ended at the tick after their cause, as a `wait_until` or a drive does.

Each may be up to a tick late, and a chain of them adds up. Two runs can be late by the same, and so agree.
"""

from bisect import bisect_right
from collections import defaultdict
from operator import itemgetter

# The tick of a branch's latest such step, and the chain before it. Branches share what came before they parted.
Chain = tuple[int, "Chain"] | None


class Lateness:
    """Only a finer run keeps anything here. Scripts are known by their owners."""

    SAVED = ("ticks",)

    def __init__(self, is_kept: bool) -> None:
        self._is_kept = is_kept
        self.ticks: list[int] = []  # of all such steps
        self._chains: dict[str, Chain] = {}  # of the branch that ran last
        self._emitted: dict[str, list[tuple[int, Chain]]] = defaultdict(list)  # each time that the chain differs

    def chain(self, owner: str) -> Chain:
        return self._chains.get(owner)

    def go_on(self, owner: str, chain: Chain, late_at: int | None = None) -> None:
        """A step that began with that chain has ended."""
        if self._is_kept:
            self._chains[owner] = chain if late_at is None else (late_at, chain)
            self.ticks += () if late_at is None else (late_at,)

    def emit(self, owner: str, name: str, tick: int) -> None:
        if self._is_kept and (chain := self.chain(owner)) is not self._chain_at(name, tick):
            self._emitted[name].append((tick, chain))

    def steps(self, first: str, start: int, last: str, stop: int) -> int:
        """Those that can change the time between two events. One that lies behind both moves them alike."""
        behind_last = _ticks(self._chain_at(last, stop))
        # The rounds before an event's last coming do not move this one.
        behind_first = _ticks(self._chain_at(first, start)) - _ticks(self._chain_at(first, start, back=1))
        return sum(it > start for it in behind_last) + len(behind_first - behind_last)

    def _chain_at(self, name: str, tick: int, back: int = 0) -> Chain:
        emitted = self._emitted.get(name, [])
        count = bisect_right(emitted, tick, key=itemgetter(0)) - back
        return emitted[count - 1][1] if count > 0 else None


def _ticks(chain: Chain) -> set[int]:
    found = set()
    while chain:
        tick, chain = chain
        found.add(tick)
    return found
