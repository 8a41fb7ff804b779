"""Keeps a stride from holding a moment at which a port may pass a threshold that a case or an alarm sets.

Those see a straight line across a stride, and the port may bow away from it by more than it clears the threshold.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.timeline import Stretch
from luncosim_sysml import Term

_SHARES = np.linspace(0, 1, 9)
_WIDTHS = 4.0 ** np.arange(1, 8)  # in strides' worth of motion
_POINTWISE = ("", "min", "max")


class Threshold:
    """One comparison of ports."""

    def __init__(self, term: Term, probes: Mapping[str, MeasureProbe]) -> None:
        self._term, self._probes = term, {key: probes[key] for key in term.measures}
        self._slots = sorted({slot for it in self._probes.values() for slot in it.slots})
        self._clear: list[tuple[int, float, float]] = []  # bounds within which it is known to have one answer

    def is_clear(self, before: Values, after: Values, low: Values, high: Values) -> bool:
        if self._clear and all(least <= low[slot] and high[slot] <= most for slot, least, most in self._clear):
            return True
        line = {slot: before[slot] + (after[slot] - before[slot]) * _SHARES for slot in self._slots}
        middle, half = (low + high) / 2, (high - low) / 2
        # First along the line, with room for the bow. Then in ever wider boxes, so that later strides need not ask.
        places = {slot: np.append(it, np.full(len(_WIDTHS), middle[slot])) for slot, it in line.items()}
        bows = high - np.maximum(before, after)
        room = {slot: np.append(np.full(len(_SHARES), bows[slot]), half[slot] * _WIDTHS) for slot in self._slots}
        delayed = {it: places[it.slot] for probe in self._probes.values() for it in probe.delays if it.slot in places}
        stretch = Stretch(np.zeros(len(_SHARES) + len(_WIDTHS)), dict([*places.items(), *delayed.items()]))
        count = len(_SHARES)
        with np.errstate(all="ignore"):
            columns = {key: _span(it, stretch, room) for key, it in self._probes.items()}
            true, false = (np.broadcast_to(it, stretch.ticks.shape) for it in spans.truth(self._term, columns))
            if len(widths := _WIDTHS[(true | false)[count:]]):
                wide = half * widths[-1]
                self._clear = [(it, middle[it] - wide[it], middle[it] + wide[it]) for it in line]
            if len(widths) or true[:count].all() or false[:count].all():
                return True
            return not np.any(spans.truth(self._term, {key: spans.exact(it.value) for key, it in columns.items()}))


def _span(probe: MeasureProbe, stretch: Stretch, room: Mapping[int, Values]) -> spans.Span:
    values = probe.samples(stretch)
    reach = sum(abs(it.scale) * room[it.slot] for it in (*probe.columns, *probe.minus))
    return spans.Span(values, values - reach, values + reach)


def thresholds_in(terms: Iterable[Term], probes: Mapping[str, MeasureProbe]) -> Iterator[Threshold]:
    for term in terms:
        read = [probes.get(key) for key in term.measures]
        is_test = spans.is_comparison(term) or (term.sort == "boolean" and not term.operands)
        if is_test and read and all(it and it.columns and it.measure.take in _POINTWISE for it in read):
            yield Threshold(term, probes)
        yield from thresholds_in(term.operands, probes)


class Grazes(Strider):
    def __init__(self, values: Values, thresholds: Iterable[Threshold], levels: Iterable[tuple[int, float]]) -> None:
        """Each of the `levels` is a slot and a plain limit on it."""
        self._values, self._thresholds = values, list(thresholds)
        self._levels = list(levels)

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        if any(low[slot] < level < high[slot] for slot, level in self._levels):
            return False
        return all(it.is_clear(stride.before, self._values, low, high) for it in self._thresholds)
