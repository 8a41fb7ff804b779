"""Turns participants' traces into a curve for each watched port, a block of ticks at a time."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from luncosim_runtime.cosim.clock import instants
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.sampled_peaks import SampledPeaks
from luncosim_runtime.cosim.sums import Sum
from luncosim_runtime.cosim.traces import NO_CURVES, Curve, Curves, Trace, merged, once_begun, values_at
from luncosim_runtime.cosim.wires import readers_of, sum_at


def rising_ticks(traces: Sequence[Trace], tick_s: float) -> Values:
    """The times of consecutive traces, each after its period's start and at least one bit before the next."""
    starts = np.repeat([trace.ticks[0] for trace in traces], [len(trace.ticks) for trace in traces]).round()
    ticks = instants(np.concatenate([trace.ticks for trace in traces]), tick_s)
    bits = np.maximum(ticks, once_begun(starts)).view(np.int64)
    count = np.arange(len(bits))
    return (np.minimum.accumulate((bits - count)[::-1])[::-1] + count).view(np.float64)


class CurveBuilder:
    SAVED = ("traces", "_ahead", "_before", "_tick_before", "_peaks")

    def __init__(
        self,
        table: PortTable,
        watched: Collection[int],
        continuous: Collection[int],
        tick_s: float,
        smooth: Collection[int] = (),
    ) -> None:
        """`continuous` has the outputs that move between their samples, and `smooth` those whose peaks to allow for."""
        self.traces: list[Trace] = []
        self._table = table
        self._tick_s = tick_s
        self._continuous = continuous
        self._watched = sorted(watched)
        self._readers = readers_of(table.wiring.sums, self._watched)
        smooth = [it for it in smooth if self._readers.get(it) and it not in continuous]
        self._peaks = SampledPeaks(smooth) if smooth else None
        self._ahead: dict[int, Curve] = {}  # of the periods that have been stepped and have not ended
        self._before = table.values  # the last sample of the block before
        self._tick_before = -1

    @property
    def is_idle(self) -> bool:
        """Whether no curve is waiting for a later sample."""
        return not (self.traces or self._ahead)

    def of_block(self, ticks: Ticks, rows: Values) -> Curves:
        before, self._before = self._before, rows[-1].copy()
        tick_before, self._tick_before = self._tick_before, int(ticks[-1])
        peaks = self._peaks.of_block(ticks, rows) if self._peaks else {}
        if self.is_idle and not peaks:
            return NO_CURVES
        self._gather()
        whole = np.concatenate(((tick_before,), ticks), dtype=np.float64)
        sources = {slot: curve for slot in list(self._ahead) if len((curve := self._cut(slot, whole)).ticks)}
        sources |= peaks
        curves = {}
        for slot in sorted({self._watched[at] for source in sources for at in self._readers[source]}):
            made = sum_at(self._table.wiring.sums, slot)
            found = sources.get(slot) or self._wired(slot, made, sources, whole, before, rows)
            if found and len(found.ticks):
                curves[slot] = found
        return curves

    def _gather(self) -> None:
        alike: dict[tuple[int, ...], list[Trace]] = defaultdict(list)
        for trace in self.traces:
            alike[tuple(trace.slots)].append(trace)
        self.traces.clear()
        pieces = defaultdict(list, {slot: [curve] for slot, curve in self._ahead.items()})
        for slots, traces in alike.items():
            if not self._readers.keys().isdisjoint(slots):
                ticks, rows = rising_ticks(traces, self._tick_s), np.concatenate([trace.rows for trace in traces])
                for column, slot in enumerate(slots):
                    if slot in self._readers:
                        pieces[slot].append(Curve(ticks, rows[:, column]))
        for slot, curves in pieces.items():
            ticks, values = np.concatenate([it.ticks for it in curves]), np.concatenate([it.values for it in curves])
            order = np.argsort(ticks, kind="stable")
            self._ahead[slot] = Curve(ticks[order], values[order])

    def _cut(self, slot: int, whole: Values) -> Curve:
        """The points after the first of those ticks, up to the last. Later ones are kept, with the one before them."""
        curve = self._ahead.pop(slot)
        start, stop = np.searchsorted(curve.ticks, (whole[0], whole[-1]), side="right").tolist()
        if stop < len(curve.ticks):
            self._ahead[slot] = Curve(curve.ticks[max(0, stop - 1) :], curve.values[max(0, stop - 1) :])
        ticks = curve.ticks[start:stop]
        if self._table.ports[slot].info.period == 1:
            between = ticks != np.rint(ticks)
            return Curve(ticks[between], curve.values[start:stop][between])
        held = np.concatenate((whole[1:], whole[:-1][np.diff(whole) > 1] + 1))
        ticks = np.union1d(ticks, held[(held > curve.ticks[0]) & (held < curve.ticks[-1])])
        return Curve(ticks, np.interp(ticks, curve.ticks, curve.values))

    def _wired(
        self, slot: int, made: Sum, sources: Curves, whole: Values, before: Values, rows: Values
    ) -> Curve | None:
        traced = [sources[source].ticks for source in made.weights if source in sources]
        if not traced:
            return None
        ticks = np.unique(np.concatenate(traced))
        values, expected = np.full(len(ticks), made.offset), np.full(len(rows), made.offset)
        for source, weight in made.weights.items():
            samples = Curve(whole, np.concatenate(((before[source],), rows[:, source])))
            values += weight * values_at(ticks, merged(samples, sources.get(source)), source in self._continuous)
            expected += weight * rows[:, source]
        # A script's `set` takes a wired input away from its wire for a tick.
        follows = np.isclose(rows[:, slot], expected, rtol=1e-9)[np.searchsorted(whole[1:], ticks)]
        return Curve(ticks[follows], values[follows])
