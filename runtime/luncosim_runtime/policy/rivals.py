"""Two scripts, or two branches of a task, that give one input different values in one tick. The earlier is dropped."""

from luncosim_runtime.policy.dropped import is_cutoff

Branch = tuple[int, ...]  # its index in each `par_all` or `par_race` around it
_Writer = tuple[str, Branch]


class Rivals:
    SAVED = ("branch", "found", "_last", "_relieved", "_supervised")

    def __init__(self) -> None:
        self.branch: Branch = ()  # the one that is running
        self.found: dict[int, tuple[str, str, int]] = {}  # by port: the first script to lose, the winner, and the tick
        # By port, the last write: its writer, tick and value, and whether it only kept up that writer's own.
        self._last: dict[int, tuple[_Writer, int, float, bool]] = {}
        self._relieved: dict[int, tuple[_Writer, str, int]] = {}  # by port: who held it, who took it over, and when
        self._supervised: set[tuple[int, str, str]] = set()  # each port, its writer and its supervisor

    def note(self, slot: int, script: str, value: float, tick: int) -> None:
        """A writer that has had its effect may be relieved in its last tick, or cut off by a supervisor."""
        writer, has_acted = (script, self.branch), not (tick or value)
        if slot in self._relieved:
            loser, winner, then = self._relieved[slot]
            if loser == writer and tick == then + 1:
                self.found.setdefault(slot, (script, winner, then))
        if slot in self._last:
            earlier, then, held, had_acted = self._last[slot]
            if then < tick:
                has_acted = earlier == writer and (then == tick - 1 or held == value)
            elif not _are_rivals(earlier, writer):
                has_acted = had_acted and (earlier == writer or held == value)
            elif held != value and self._supervises((slot, earlier[0], script), value, had_acted=had_acted):
                self._supervised.add((slot, earlier[0], script))
            elif held != value and had_acted:
                self._relieved[slot] = earlier, script, tick
            elif held != value:
                self.found.setdefault(slot, (earlier[0], script, tick))
        self._last[slot] = writer, tick, value, has_acted

    def _supervises(self, key: tuple[int, str, str], value: float, *, had_acted: bool) -> bool:
        return key[1] != key[2] and (had_acted or key in self._supervised) and is_cutoff(value)

    def join(self, script: str) -> None:
        """The branches within the running one have ended, so what comes next follows their writes."""
        outer = self.branch

        def has_ended(writer: _Writer) -> bool:
            return writer[0] == script and writer[1][: len(outer)] == outer

        for slot, (writer, tick, value, has_acted) in self._last.items():
            if has_ended(writer):
                self._last[slot] = (script, outer), tick, value, has_acted
        self._relieved = {slot: it for slot, it in self._relieved.items() if not has_ended(it[0])}


def _are_rivals(one: _Writer, other: _Writer) -> bool:
    return one[0] != other[0] or any(a != b for a, b in zip(one[1], other[1], strict=False))
