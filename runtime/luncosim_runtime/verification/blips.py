"""Doubts what lasted no longer than a step takes to come by its slowest way, where no delay can make up for that."""

import math
from collections.abc import Iterable

import numpy as np

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.pairing import together
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.watch import ClauseWatch


class Blips:
    SAVED = ("_rose", "_briefest")

    def __init__(self, facts: SceneFacts, probes: Iterable[MeasureProbe]) -> None:
        self._facts = facts
        self._skews = {it: facts.skew({it}) for probe in probes for it in self._flags(probe)}
        self._rose: dict[int, float] = {}  # when each flag that is up rose
        self._briefest = {slot: math.inf for slot, (ticks, _) in self._skews.items() if ticks}
        self.slots = set(self._briefest)

    def feed(self, block: Block) -> None:
        for slot in self._briefest:
            is_up = block.stretch.columns[slot] >= ACTIVE
            for row in np.flatnonzero(np.diff(is_up)) + 1:
                tick = float(block.ticks[row])
                if is_up[row]:
                    self._rose[slot] = tick
                else:
                    self._briefest[slot] = min(self._briefest[slot], tick - self._rose.pop(slot, -math.inf))

    def doubt(self, watch: ClauseWatch) -> str:
        """Only a finer run can tell that from a short pulse of the design's own."""
        if not self._facts.is_finer:
            return ""
        for slot in (it for probe in watch.probes for it in self._flags(probe) if it in self._briefest):
            ticks, why = self._skews[slot]
            if self._briefest[slot] <= ticks + SHARP:
                return f"its event or flag was up only while {why}"
        for slots in together(watch.probes) if watch.violation_lasts < math.inf else ():
            ticks, why = self._facts.skew(slots)
            if ticks and watch.violation_lasts <= ticks + SHARP:
                return f"it breaks only while {why}"
        return ""

    def _flags(self, probe: MeasureProbe) -> list[int]:
        named = (each for key, each in self._facts.triggers.items() for it in probe.measure.events if it.names(*key))
        return [*(it.slot for each in named for it in each), *(probe.gate.flags if probe.gate else ())]
