"""What the scripts did in a run that their authors cannot have meant. The run decides which passes that costs."""

import math
from collections import Counter

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.policy.dropped import Dropped
from luncosim_runtime.policy.grounds import Grounds
from luncosim_runtime.policy.rivals import Rivals
from luncosim_runtime.scene.mechanics import Vector

START_S = 1.0  # a given value that is overwritten by then may have had no effect


class Shortfall(Struct, frozen=True):
    """Of a task, an objective or a route."""

    tick: int
    events: tuple[str, ...]  # that announce it


class Conduct:
    SAVED = (
        *("checkers", "unreported", "unchecked", "read_at_start", "overwritten", "parameters_read"),
        *("parameters_missed", "heard", "missed", "failures", "answered", "changed", "taken_back"),
        *("rivals", "unreachable", "shortest_wait", "_lone", "_last_set", "set_at_start", "first_changed"),
        *("worst_checked", "unreached", "under_way", "stayed_at", "activity_ends", "stands", "visits", "taken"),
        *("grounds", "dropped"),
    )

    def __init__(self) -> None:
        self.grounds: Grounds | None = None
        self.checkers: set[str] = set()  # the scripts that have made a check
        # Failed checks that no verdict has been given, by script and label: what each saw, and where.
        self.unreported: dict[tuple[str, str], tuple[str, Location]] = {}
        self.unchecked: dict[str, tuple[str, Location]] = {}  # by channel: the script that passed with no check
        # By a check's limit and whether that is a ceiling: the worst value that was set against it, and where.
        self.worst_checked: dict[tuple[float, bool], tuple[float, Location]] = {}
        self.read_at_start: set[int] = set()
        self.set_at_start: set[int] = set()  # on tick 0
        self.overwritten: dict[int, tuple[int, Location]] = {}  # first, unless a script read them at the start
        self.parameters_read: set[tuple[str, str]] = set()  # each a prim and a name
        self.parameters_missed: set[str] = set()
        self.heard: set[str] = set()  # the events that have ended a wait
        self.missed: dict[str, int] = {}  # those that came before anything waited: the last tick of the wait since
        self.failures: dict[str, Shortfall] = {}  # the first of each, by what failed
        self.answered: set[str] = set()  # the events of those on which a hook or an objective acted
        self.changed: dict[int, int] = {}  # the last tick at which a write left each port with another value
        self.first_changed: dict[int, int] = {}
        self.taken_back: Counter[int] = Counter()  # on how many ticks each was changed and then changed back
        self.rivals = Rivals()
        self.dropped = Dropped()
        self.unreachable: list[str] = []  # the steps of tasks that can never run
        self.shortest_wait = math.inf  # in seconds, of those above zero
        self.unreached: set[tuple[str, str]] = set()  # each vehicle and goal of a drive that has begun
        self.under_way: set[str] = set()  # the ways that a vehicle has set out on, and not finished
        self.stayed_at: set[str] = set()  # each vehicle, route and station whose dwell has begun
        self.stands: dict[str, tuple[Vector, int]] = {}  # by vehicle: the point that it has come to, and the tick
        self.visits: dict[tuple[str, Vector], tuple[int, int]] = {}  # the most ticks spent at each, and when first left
        self.taken: set[tuple[str, int]] = set()  # each route and station that a script has had; -1 is all of them
        self.activity_ends: dict[tuple[str, str], int] = {}  # the tick of each, by its plan's owner and its name
        self._lone: dict[int, tuple[int, Location, bool]] = {}
        self._last_set: dict[int, int] = {}

    def fail(self, what: str, tick: int, *events: str) -> None:
        self.failures.setdefault(what, Shortfall(tick, events))

    def set_out(self, vessel: str, goal: str | Vector, tick: int) -> None:
        if vessel in self.stands and self.stands[vessel][0] != goal:
            point, since = self.stands.pop(vessel)
            longest, left = self.visits.get((vessel, point), (0, tick))
            self.visits[vessel, point] = max(longest, tick - since), left

    def overwrite(self, slot: int, tick: int, at: Location) -> None:
        if slot not in self.read_at_start:
            self.overwritten.setdefault(slot, (tick, at))

    def note_writes(self, table: PortTable, tick: int) -> None:
        """Those of one tick. To begin by switching something off is not to drive it."""
        for slot, before in table.replaced.items():
            if table.cells[slot] == before:
                self.taken_back[slot] += 1
            elif tick or table.cells[slot]:
                self.changed[slot] = tick
                self.first_changed.setdefault(slot, tick)
        table.replaced.clear()

    def keeps_setting(self, slot: int, tick: int) -> bool:
        """Note a write that may be undone, and say whether it follows one on this tick or the last."""
        last, self._last_set[slot] = self._last_set.get(slot, -2), tick
        if last == tick - 1 and slot in self._lone and self._lone[slot][0] == last:
            del self._lone[slot]
        return last >= tick - 1

    def begin_setting(self, slot: int, tick: int, at: Location, *, is_wired: bool) -> None:
        self._lone.setdefault(slot, (tick, at, is_wired))

    def undone(self, tick: int) -> list[tuple[int, Location, bool]]:
        """The ports that a task, or if they are wired any hook, set for one tick alone."""
        return [(slot, at, is_wired) for slot, (then, at, is_wired) in self._lone.items() if then < tick]
