"""The standard library's one-dimensional and time tables. rumoca supplies their data, and leaves the look-up to us."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from casadi import SX

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.translate.dae import Json, invalid
from luncosim_runtime.modelica.translate.symbolic import FALSE, choose, either

SYMBOL_PREFIXES = ("ModelicaStandardTables_CombiTable1D_", "ModelicaStandardTables_CombiTimeTable_")
TIME_ARGUMENTS = (3, 7)  # where a time table's constructor takes its start and its shift
NEVER = 1e60  # a table's rows raise their own events, so the library's timer need not
_LINEAR, _AKIMA, _CONSTANT, _FRITSCH_BUTLAND, _STEFFEN, _MODIFIED_AKIMA = range(1, 7)
_HOLD, _EXTEND, _PERIODIC, _FORBID = range(1, 5)


class Table:
    def __init__(self, entry: Json, at: Location) -> None:
        self._data = np.array(entry["data"], dtype=float)
        self._columns, self._smoothness, self._beyond = entry["columns"], entry["smoothness"], entry["extrapolation"]
        if not self._data.size or not all(1 <= column <= self._data.shape[1] for column in self._columns):
            raise invalid("a table lacks a column that it is asked for", "correct `table` or `columns`", at)
        self._knots: list[float] = self._data[:, 0].tolist()
        gaps = np.diff(self._knots)
        if len(gaps) < 2 and self._smoothness != _CONSTANT:
            self._smoothness = _LINEAR
        if (gaps < 0).any() or ((gaps == 0).any() and self._smoothness not in (_LINEAR, _CONSTANT)):
            raise invalid("a table's first column does not increase", "sort its rows", at)
        self.jumps = self._smoothness == _CONSTANT or self._beyond == _PERIODIC or bool((gaps == 0).any())

    def forbids(self, x: SX) -> SX:
        return either(x < self._knots[0], x > self._knots[-1]) if self._beyond == _FORBID else FALSE

    def value(self, column: int, x: SX, reached: Callable[[SX, SX], SX], floor: Callable[[SX], SX]) -> SX:
        """`reached` is `>=`. It and `floor` raise events or do not."""
        knots, heights = self._knots, self._data[:, self._columns[column - 1] - 1]
        if (span := knots[-1] - knots[0]) == 0:
            return choose(reached(x, SX(knots[0])), SX(heights[-1]), SX(heights[0]))
        widths = np.diff(knots)
        secants = np.divide(np.diff(heights), widths, out=np.zeros(len(widths)), where=widths > 0)
        ends = secants[0], secants[-1]
        if self._smoothness in (_LINEAR, _CONSTANT):
            pieces = [heights[:-1], secants][: 1 + (self._smoothness == _LINEAR)]
        else:
            slopes = _slopes(self._smoothness, widths, secants, self._beyond == _PERIODIC)
            left, right, ends = slopes[:-1], slopes[1:], (slopes[0], slopes[-1])
            bends = (3 * secants - 2 * left - right) / widths, (left + right - 2 * secants) / widths**2
            pieces = [heights[:-1], left, *bends]
        if self._beyond == _PERIODIC:
            x = x - span * floor((x - knots[0]) / span)
        extend = self._beyond == _EXTEND
        result = _polynomial([heights[0], extend * ends[0]], x - knots[0])
        for at, (start, stop) in enumerate(pairwise(knots)):
            if stop > start:
                piece = _polynomial([weights[at] for weights in pieces], x - start)
                # Rounding may leave a periodic argument just outside the rows.
                first = self._beyond == _PERIODIC and start == knots[0]
                result = piece if first else choose(reached(x, SX(start)), piece, result)
        if self._beyond == _PERIODIC:
            return result
        return choose(reached(x, SX(knots[-1])), _polynomial([heights[-1], extend * ends[1]], x - knots[-1]), result)


def _polynomial(weights: Sequence[float], x: SX) -> SX:
    result = SX(0)
    for weight in reversed(weights):
        result = result * x + float(weight)
    return result


def _slopes(smoothness: int, widths: Values, secants: Values, periodic: bool) -> Values:
    """The slope at each row of a cubic Hermite spline."""
    if smoothness in (_AKIMA, _MODIFIED_AKIMA):
        if periodic:
            padded = np.pad(secants, 2, "wrap")
        else:
            padded = np.pad(np.pad(secants, 1, "reflect", reflect_type="odd"), 1, "reflect", reflect_type="odd")
        weights = np.abs(np.diff(padded)) + (smoothness == _MODIFIED_AKIMA) * np.abs(padded[1:] + padded[:-1]) / 2
        both = weights[2:] + weights[:-2]
        share = np.divide(weights[:-2], both, out=np.full(len(both), 0.5), where=both > 0)
        return np.asarray((1 - share) * padded[1:-2] + share * padded[2:-1])
    before, after, near, far = secants[:-1], secants[1:], widths[:-1], widths[1:]
    agree = before * after > 0
    if smoothness == _STEFFEN:
        parabola = np.abs(before * far + after * near) / (near + far)
        inner = agree * np.sign(after) * np.minimum(parabola, 2 * np.minimum(np.abs(before), np.abs(after)))
    else:
        blend = (near + 2 * far) * after + (2 * near + far) * before
        inner = np.divide(3 * (near + far) * before * after, blend, out=np.zeros(len(blend)), where=agree)
    return np.concatenate([secants[:1], inner, secants[-1:]])
