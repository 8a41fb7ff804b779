"""Tables in one and two dimensions, with the standard library's choices of smoothness and extrapolation.

A small table is written into the equations. Any other is data: the equations use the polynomial of the present cell,
leaving that cell is an event, and `lookups` then loads the next.
"""

from collections.abc import Sequence
from math import inf, isfinite, prod

import casadi as ca
import numpy as np
from casadi import SX

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.lookups import Reader
from luncosim_runtime.modelica.program import AXIS_SIZE, Cells, Named
from luncosim_runtime.modelica.translate.flat import Check, Flat, Reading
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.splines import (
    AKIMA,
    CONSTANT,
    EXTEND,
    FORBID,
    HOLD,
    LINEAR,
    PERIODIC,
    curve,
    surface,
)
from luncosim_runtime.modelica.translate.symbolic import any_of, both, either, key, keys_in, scalars, symbols

MAX_INLINE_WEIGHTS = 100


class Table:
    """The first column of the data holds the knots."""

    def __init__(self, data: Values, smoothness: int, extrapolation: int, at: Location) -> None:
        self._data, self._extrapolation, self._at = _checked(data, smoothness, extrapolation, at), extrapolation, at
        gaps = np.diff(self._data[:, 0])
        self._smoothness = LINEAR if len(gaps) < 2 and smoothness != CONSTANT else smoothness
        if (wrong := gaps < 0 if self._smoothness in (LINEAR, CONSTANT) else gaps <= 0).any():
            raise invalid(f"a table's first column does not increase at row {wrong.argmax() + 2}", "sort its rows", at)
        self._jumps = self._smoothness == CONSTANT or extrapolation == PERIODIC or bool((gaps == 0).any())
        self._columns: dict[int, _Grid] = {}

    def value(self, flat: Flat, column: int, x: SX, name: Named, events: bool, guard: SX) -> SX:
        """`column` counts from 1. `events` is whether a jump may raise one, and `guard` when the value is used."""
        if not 1 <= column <= self._data.shape[1]:
            what = f"a table of {self._data.shape[1]} columns is asked for column {column}"
            raise invalid(what, "correct `table` or `columns`", self._at)
        if column not in self._columns:
            knots = self._data[:, 0]
            weights = curve(knots, self._data[:, column - 1], self._smoothness, self._extrapolation)
            self._columns[column] = _Grid([knots], weights, self._extrapolation, self._jumps)
        return self._columns[column].value(flat, [x], name, events, guard)


class Table2D:
    """The first column of the data holds the knots of `u1`, and the first row those of `u2`."""

    def __init__(self, data: Values, smoothness: int, extrapolation: int, at: Location) -> None:
        data = _checked(data, smoothness, extrapolation, at)
        if min(data.shape) < 2:
            raise invalid("a two-dimensional table has no values", "give it two rows and two columns or more", at)
        if smoothness not in (LINEAR, AKIMA, CONSTANT):
            remedy = "use LinearSegments, ContinuousDerivative or ConstantSegments"
            raise invalid("a two-dimensional table cannot have this smoothness", remedy, at)
        first, second, heights = data[1:, 0], data[0, 1:], data[1:, 1:]
        for knots, line in ((first, "column"), (second, "row")):
            if (np.diff(knots) <= 0).any():
                raise invalid(f"a table's first {line} does not increase", "sort it, and repeat no value", at)
        if smoothness == AKIMA and min(heights.shape) == 1:
            longer = max(first, second, key=len)
            own = curve(longer, heights.ravel(), AKIMA if len(longer) > 2 else LINEAR, extrapolation)
            weights = np.stack([own, own], axis=1)[..., None]
            weights = weights if longer is first else weights.transpose(1, 0, 3, 2)
        elif smoothness == CONSTANT and extrapolation == EXTEND and min(heights.shape) > 1:
            # Beyond the knots it is bilinear. The last knots are not beyond, so each gets a cell of its own.
            weights = np.pad(surface(first, second, heights, LINEAR, EXTEND), [(0, 1), (0, 1), (0, 0), (0, 0)], "edge")
            weights[1:-1, 1:-1] = surface(first, second, heights, CONSTANT, HOLD)[1:, 1:]
            first, second = (np.append(knots, np.nextafter(knots[-1], inf)) for knots in (first, second))
        else:
            weights = surface(first, second, heights, smoothness, extrapolation)
        self._grid = _Grid([first, second], weights, extrapolation, smoothness == CONSTANT or extrapolation == PERIODIC)

    def value(self, flat: Flat, u1: SX, u2: SX, name: Named, events: bool, guard: SX) -> SX:
        return self._grid.value(flat, [u1, u2], name, events, guard)


def _checked(data: Values, smoothness: int, extrapolation: int, at: Location) -> Values:
    data = np.asarray(data, dtype=float)
    if data.ndim != 2 or not data.size:
        raise invalid("a table is empty", "give it rows, or a file", at)
    if not (finite := np.isfinite(data)).all():
        row, column = np.argwhere(~finite)[0].tolist()
        raise invalid(f"a table has {data[row, column]} in row {row + 1}, column {column + 1}", "give a number", at)
    if smoothness not in range(1, 7) or extrapolation not in range(1, 5):
        raise invalid("a table has an unknown smoothness or extrapolation", "use one of the standard library's", at)
    return data


class _Grid:
    """Its weights are by the cell of each axis, then the power of each."""

    def __init__(self, knots: Sequence[Values], weights: Values, extrapolation: int, jumps: bool) -> None:
        self._knots, self._extrapolation = knots, extrapolation
        self._powers = weights.shape[len(knots) :]
        self._weights = weights.reshape(-1, prod(self._powers))
        self._cells = Cells(tuple(it.tobytes() for it in knots), weights.tobytes(), extrapolation == PERIODIC, jumps)

    def value(self, flat: Flat, point: Sequence[SX], name: Named, events: bool, guard: SX) -> SX:
        point = [SX(x) for x in point]
        for x, knots in zip(point, self._knots, strict=True) if self._extrapolation == FORBID else ():
            if len(knots) > 1 and not (outside := both(guard, either(x < knots[0], x > knots[-1]))).is_zero():
                span = f"{knots[0]:g} to {knots[-1]:g}"
                message = "a table is read at ", x, f", outside its rows ({span}); add rows, or allow extrapolation"
                flat.checks.append(Check("error", outside, message, name.at))
        if all(x.is_constant() and isfinite(float(x)) for x in point):
            return self._polynomial(point, list(map(SX, Reader(self._cells).piece(list(map(float, point))))))
        used = set(keys_in(*point))
        timed = key(flat.time) in used
        is_small = self._weights.size <= MAX_INLINE_WEIGHTS and not (events and (timed or self._cells.jumps))
        # Parameters and start values are worked out before there is any cell to hold.
        if is_small or used <= {key(item.symbol) for item in flat.parameters}:
            flat.knots.update(it for knots in self._knots for it in knots.tolist())
            return self._inline(point)
        return self._held(flat, point, name, may_chatter=self._cells.jumps and not timed)

    def _inline(self, point: Sequence[SX]) -> SX:
        inside, wrapped, piece = SX(1), list[SX](), list[SX]()
        for x, knots in zip(point, self._knots, strict=True):
            edges = knots.copy()
            if self._extrapolation == PERIODIC and (span := knots[-1] - knots[0]):
                x = x - span * ca.floor((x - knots[0]) / span)
                # Rounding may leave it just outside the knots.
                edges[knots == knots[0]], edges[knots == knots[-1]] = -inf, inf
            reached = (x >= edge if isfinite(edge) else SX(float(edge < 0)) for edge in edges.tolist())
            own = -ca.diff(ca.vertcat(SX(1), *reached, SX(0)))
            inside = ca.kron(inside, own)
            wrapped.append(x)
            piece += SX(-inf), SX(inf), ca.dot(SX(np.append(knots[0], knots)), own)
        return self._polynomial(wrapped, [*piece, *scalars(ca.mtimes(SX(self._weights.T), inside))])

    def _held(self, flat: Flat, point: Sequence[SX], name: Named, may_chatter: bool) -> SX:
        piece, left = symbols("piece", AXIS_SIZE * len(point) + prod(self._powers)), SX.sym("left")
        bounds = list(zip(point, piece[::AXIS_SIZE], piece[1::AXIS_SIZE], strict=False))
        margins = [pair for x, low, high in bounds for pair in ((x, low), (high, x))]
        flat.add_switch(name, left, any_of(either(x < low, x >= high) for x, low, high in bounds), *margins)
        flat.limits += zip(piece, piece, strict=True)
        flat.readings.append(Reading(self._cells, list(point), piece, left, may_chatter))
        # This changes no number, but keeps a loop through the table from being solved as linear, in one cell alone.
        return self._polynomial([ca.if_else(ca.ne(x, inf), x, inf) for x in point], piece)

    def _polynomial(self, point: Sequence[SX], piece: Sequence[SX]) -> SX:
        weights = list(piece[AXIS_SIZE * len(point) :])
        for at, count in reversed(list(enumerate(self._powers))):
            offset, sums = point[at] - piece[AXIS_SIZE * at + 2], weights[count - 1 :: count]
            for power in reversed(range(count - 1)):
                sums = [so_far * offset + weight for so_far, weight in zip(sums, weights[power::count], strict=True)]
            weights = sums
        return weights[0]
