"""When ports passed a level that no measure watches: the end of a physical range, or a number in a script."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from luncosim_core.diagnostics import place
from luncosim_core.readings import Event
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.modelica.units.fractions import FULL
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.stale_readings import Reading, stale_readings
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.timeline import Floats

_SIGNED = {"delta", "dm", "change", "diff", "difference", "error", "margin", "net", "offset", "balance", "excess"}
_EMPTY = 0.01  # of its start: how far a store may be overdrawn in the step that shuts it off


class Excursions:
    SAVED = ("_below", "_above", "_starts")

    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._tick_s = assembly, assembly.mission.tick_s
        self._readings = list(_readings(assembly))
        self._masses, self._charges = list[tuple[str, int]](), list[tuple[str, int]]()
        for placed in assembly.models:
            definition, path = placed.model.definition, placed.model.program.path
            for name in (it for it in definition.states if it in placed.slots and it in definition.variables):
                words, unit = words_of(name.rpartition(".")[2]), definition.variables[name].unit
                if unit == "kg" and not words & _SIGNED:
                    self._masses.append((path, placed.slots[name]))
                elif unit in ("", "1") and words in ({"soc"}, {"state", "of", "charge"}):
                    self._charges.append((path, placed.slots[name]))
        # The first tick on each side, by slot and level.
        self._below: dict[tuple[int, float], int] = {}
        self._above: dict[tuple[int, float], int] = {}
        self._starts: dict[int, float] = {}

    def feed(self, ticks: Ticks, rows: Floats, _events: Sequence[Event], _curves: Curves) -> None:
        if not len(ticks):
            return
        for _, slot in (*self._masses, *self._charges):
            self._starts.setdefault(slot, float(rows[0, slot]))
        levels = {(slot, level) for _, slot, level, _ in self._ranges()}
        for key in sorted(levels.union((slot, it.level) for slot, it in self._readings)):
            for firsts, is_past in ((self._below, np.less), (self._above, np.greater)):
                if key not in firsts and len(found := np.flatnonzero(is_past(rows[:, key[0]], key[1]))):
                    firsts[key] = int(ticks[found[0]])

    def _ranges(self) -> Iterator[tuple[str, int, float, bool]]:
        """Each model, state and level, and whether that is a ceiling. What starts outside counts from another zero."""
        for path, slot in self._masses:
            if (start := self._starts.get(slot, 0.0)) > 0:
                yield path, slot, -_EMPTY * start, False
        yield from ((path, slot, FULL, True) for path, slot in self._charges if self._starts.get(slot, math.inf) <= 1)

    def out_of_range(self, time: float) -> Iterator[tuple[str, str]]:
        """Each model with a state that had left its physical range by then, and how."""
        for path, slot, level, is_ceiling in self._ranges():
            then = (self._above if is_ceiling else self._below).get((slot, level), math.inf) * self._tick_s
            if then <= time:
                what = "a state of charge, and was above 1" if is_ceiling else "a mass, and was negative"
                fix = f"check its rate's sign, or stop the flow when it is {'full' if is_ceiling else 'empty'}"
                yield path, f"{self._assembly.ports[slot].info.name} is {what} at {then:.6g} s; {fix}"

    def missed_by_tasks(self) -> Iterator[str]:
        for slot, it in (each for each in self._readings if each[1].kind == "built"):
            if (key := (slot, it.level)) in self._below and key in self._above:
                then = max(self._below[key], self._above[key]) * self._tick_s
                what = f"{place(it.at)} reads {it.name} once, as the task is built"
                fix = "read it inside the step, or if the start is meant, put 'start' in its name"
                yield f"{what}, and {self._assembly.ports[slot].info.name} passed {it.level:g} at {then:.6g} s; {fix}"

    def missed_by_checks(self, conduct: Conduct, tick: int) -> Iterator[str]:
        """The checks that held, though their port had been over their limit before the verdict of that tick."""
        for slot, it in self._readings:
            then, checked = self._above.get((slot, it.level), math.inf), conduct.worst_checked.get((it.level, True))
            if then >= tick or not checked:
                continue
            what = f"{self._assembly.ports[slot].info.name} was over {it.level:g} at {then * self._tick_s:.6g} s"
            if it.kind == "once":
                fix = "keep the peak in on_tick, or if one moment is meant, say 'final' or 'at' in the label"
                yield f"{place(it.at)} checks '{it.name:.80}' from a single reading, and {what}; {fix}"
            elif it.kind == "tracker" and checked[0] == abs(it.start):
                fix = "check its start, and which way its update compares"
                yield f"{place(it.at)} checks {it.name}, which never left {it.start:g}, though {what}; {fix}"


def _readings(assembly: Assembly) -> Iterator[tuple[int, Reading]]:
    for program, scripts in assembly.scripts.parsed.items():
        for it in sorted(stale_readings(scripts[0]), key=lambda it: (it.at.line, it.level)):
            prim, name = it.port[0] or program.owner, it.port[1]
            if (slot := assembly.names.get((prim, "out", name), assembly.names.get((prim, "in", name)))) is not None:
                yield slot, it
