"""The rows of a large table stay out of the kernels. The work vector holds one cell's polynomial, loaded from here."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from math import floor, inf, isfinite

import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import AXIS_SIZE, Cells, Lookup

# A cell reaches back over the edge that it was entered by, or rounding could keep an argument crossing that edge.
_SLACK = 1e-13
_MOST_EDGES = 64  # on one way; to pass more rows than this is to meet no narrow band


class Axis:
    """Cell 0 lies before the first knot, and the last cell from the last knot on."""

    def __init__(self, knots: Values, periodic: bool) -> None:
        self._knots, self._periodic = knots.data, periodic and knots[-1] > knots[0]

    def find(self, x: float) -> tuple[int, float, float, float]:
        """The cell, its bounds `low <= x < high`, and the origin of its polynomial."""
        knots, last = self._knots, len(self._knots) - 1
        if not self._periodic:
            cell = bisect_right(knots, x)
            return (
                cell,
                knots[cell - 1] if cell else -inf,
                knots[cell] if cell <= last else inf,
                knots[max(cell - 1, 0)],
            )
        span = knots[last] - knots[0]

        def edge(number: int) -> float:
            turns, at = divmod(number, last)
            return knots[at] + turns * span

        first = (floor((x - knots[0]) / span) - 1) * last
        number = first + bisect_right(range(3 * last), x, key=lambda at: edge(first + at)) - 1
        return number % last + 1, edge(number), edge(number + 1), edge(number)


class Reader:
    def __init__(self, cells: Cells) -> None:
        knots = [np.frombuffer(each) for each in cells.knots]
        self._axes = [Axis(each, cells.periodic) for each in knots]
        self._weights = np.frombuffer(cells.weights).reshape(*(len(each) + 1 for each in knots), -1)
        self._slack = 0.0 if cells.jumps else _SLACK

    def edges(self, origin: Sequence[float], target: Sequence[float]) -> Iterator[float]:
        """The shares of the straight way between two points at which it leaves a cell."""
        for axis, start, end in zip(self._axes, origin, target, strict=True):
            x = min(start, end)
            for _ in range(_MOST_EDGES if isfinite(end - start) else 0):
                if (x := axis.find(x)[2]) > max(start, end):
                    break
                yield (x - start) / (end - start)

    def piece(self, point: Sequence[float], old: Sequence[float] = ()) -> list[float]:
        """For each axis its bounds and origin, then the weights. `old` is the piece that the point has left."""
        places, piece = list[int](), list[float]()
        for at, (axis, x) in enumerate(zip(self._axes, point, strict=True)):
            cell, low, high, origin = axis.find(x)
            if old and old[AXIS_SIZE * at] < old[AXIS_SIZE * at + 1]:
                slack = self._slack * (abs(x) + (high - low if isfinite(high - low) else 0))
                low -= slack * (x >= old[AXIS_SIZE * at + 1])
                high += slack * (x < old[AXIS_SIZE * at])
            places.append(cell)
            piece += low, high, origin
        return [*piece, *self._weights[tuple(places)].tolist()]


class Pieces:
    """Keeps the piece of each look-up, in `slots`, around its arguments."""

    def __init__(self, lookups: Sequence[Lookup], slots: Values) -> None:
        self._own = [(Reader(it.cells), len(it.cells.knots), slots[it.start : it.stop]) for it in lookups]

    def clear(self) -> None:
        for _, axes, slots in self._own:
            slots[:] = 0.0
            slots[: AXIS_SIZE * axes] = [inf, -inf, 0.0] * axes

    def edges(self, origin: Sequence[float], target: Sequence[float]) -> Iterator[float]:
        """As `Reader.edges`, for the arguments of all."""
        first = 0
        for reader, axes, _ in self._own:
            yield from reader.edges(origin[first : first + axes], target[first : first + axes])
            first += axes

    def attach(self, kernel: Kernel) -> None:
        """From now on the kernel runs again for as long as it finds an argument outside its piece."""
        if self._own:
            kernel.run = self._repeating(kernel.run, kernel.results["arguments"])

    def _repeating(self, run: Callable[[], None], arguments: Values) -> Callable[[], None]:
        def repeat() -> None:
            run()
            # One table may feed the next. Where one feeds itself, the caller sees that its switch stays set.
            for _ in range(len(self._own) + 20):
                if not self._load(arguments.tolist()):
                    break
                run()

        return repeat

    def _load(self, arguments: list[float]) -> bool:
        loaded, first = False, 0
        for reader, axes, slots in self._own:
            point, old = arguments[first : first + axes], slots.tolist()
            first += axes
            inside = (old[AXIS_SIZE * at] <= x < old[AXIS_SIZE * at + 1] for at, x in enumerate(point))
            if not all(inside) and all(map(isfinite, point)):
                slots[:] = reader.piece(point, old)
                loaded = True
        return loaded
