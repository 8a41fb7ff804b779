"""What a model's output did between two exchanges, so that its wire never carried it.

The finer run of `verify` shows what comes of that. A single run can only weigh it against each margin.
"""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from luncosim_core.readings import Event, RequirementResult
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.pulses import PulseRoute
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curve, Curves, merged
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.modelica.ranges import output_of
from luncosim_runtime.preflight.influence import changed_by
from luncosim_runtime.run.between_samples import pulse_routes
from luncosim_runtime.run.port_graph import PortGraph

_LEAST = 0.05  # of what a wire carried: less is left to the finer run, however narrow a margin is
_UNSCALED = 0.5  # stands for a margin that has no size, as a flag's has none


class _Wire:
    """Its source's path, beside the samples that its reader took."""

    SAVED = ("_true", "_read", "_sums", "_ends", "first")

    def __init__(self, route: PulseRoute, reached: Collection[str]) -> None:
        self.route, self.reached = route, reached
        self._true = self._read = (0.0, math.nan)  # the last point of each
        self._sums = [0.0, 0.0, 0.0]  # the areas under the path, under the samples, and under their sizes
        self._ends = [math.inf, -math.inf, math.inf, -math.inf]  # the range of the path, then that of the samples
        self.first = math.inf  # the tick at which the two parted

    def feed(self, ticks: Ticks, samples: Values, curve: Curve | None) -> None:
        times = ticks.astype(np.float64)
        true = _after(self._true, merged(Curve(times, samples), curve))
        is_read = (ticks % self.route.period == 0) | (np.diff(times, prepend=self._true[0]) > 1)
        read = _after(self._read, Curve(times[is_read], samples[is_read]))
        self._true = float(true.ticks[-1]), float(true.values[-1])
        if not len(read.ticks):
            return
        self._read = float(read.ticks[-1]), float(read.values[-1])
        for at, (when, values) in enumerate(((true.ticks, true.values), (read.ticks, read.values))):
            self._sums[at] += float(np.trapezoid(values, when))
            self._ends[2 * at] = float(values.min(initial=self._ends[2 * at]))
            self._ends[2 * at + 1] = float(values.max(initial=self._ends[2 * at + 1]))
        self._sums[2] += float(np.trapezoid(np.abs(read.values), read.ticks))
        if math.isinf(self.first):
            apart = np.abs(true.values - np.interp(true.ticks, read.ticks, read.values))
            self.first = float(true.ticks[apart > _LEAST * np.abs(true.values)].min(initial=math.inf))

    def share(self, *, is_summed: bool) -> float:
        """Of what it carried. A state feels the area that was missed, and anything else may follow the peak."""
        (true, read, size), (low, high, least, most) = self._sums, self._ends
        held = self._read[1] * (self._true[0] - self._read[0])  # since the last exchange
        shares = [(abs(true - read - held), size + abs(held))]
        shares += [] if is_summed else [(max(high - most, least - low), max(most, -least))]
        return max(missed / whole if whole else math.inf if missed else 0.0 for missed, whole in shares)


def _after(last: tuple[float, float], curve: Curve) -> Curve:
    return curve if math.isnan(last[1]) else Curve(np.append(last[0], curve.ticks), np.append(last[1], curve.values))


class Uncarried:
    SAVED = ("_wires",)

    def __init__(self, graph: PortGraph, measured: Collection[int]) -> None:
        self._graph, ports = graph, graph.assembly.ports
        names = {ports[it].info.name for it in measured}
        routes = (it for it in pulse_routes(graph) if it.reader and self._may_pulse(it)) if measured else ()
        wires = (_Wire(it, changed_by(graph.assembly, slots=[it.slot]) & names) for it in routes)
        self._wires = [it for it in wires if it.reached]
        self.slots = {it.route.source for it in self._wires}

    def _may_pulse(self, route: PulseRoute) -> bool:
        """Following an output takes time in each tick, so one that only answers its wires is left to the finer run."""
        placed = self._graph.models.get(route.source)
        if not (placed and isinstance(code := placed.model.definition.code, CompiledModel)):
            return False
        if not (name := next((it for it in code.motions if placed.slots.get(it) == route.source), "")):
            return False
        is_alone = self._graph.sums.keys().isdisjoint(placed.slots.values())
        return is_alone or code.motions[name] == "stepwise" or output_of(code, name).tests_time

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], curves: Curves) -> None:
        for it in self._wires if len(ticks) else ():
            it.feed(ticks, rows[:, it.route.source], curves.get(it.route.source))

    def doubts(self, row: RequirementResult, slots: Collection[int], last_read: float) -> Iterator[str]:
        """`slots` are the ports that it measures, up to that tick."""
        graph, ports = self._graph, self._graph.assembly.ports
        size = max(abs(row.observed or 0.0), abs(row.limit or 0.0))
        room = max(_LEAST, row.margin / size if row.margin and size else _UNSCALED)
        for wire in (it for it in self._wires if it.first < last_read):
            moved = graph.sources_of(it for it in slots if ports[it].info.name in wire.reached) - {wire.route.source}
            if moved and wire.share(is_summed=moved <= graph.smooth) > room:
                what = f"{ports[wire.route.source].info.name} did more between two exchanges than its wire carried"
                fix = "shorten the tick or the period, or put both in one model"
                yield f"{what} to {wire.route.reader}, from {wire.first * graph.assembly.mission.tick_s:.6g} s; {fix}"
