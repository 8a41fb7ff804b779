"""Random data that is straight across its strides, and the same data at every tick."""

from typing import NamedTuple

import numpy as np

from luncosim_runtime.cosim.traces import Curve
from luncosim_runtime.record.curves import during


class Data(NamedTuple):
    ticks: np.ndarray
    rows: np.ndarray
    curves: dict

    def blocks(self, generator, events=(), cuts=()):
        """What a tape would hand on, cut at random and after each tick in `cuts`."""
        cuts = np.union1d(
            generator.integers(1, len(self.ticks), generator.integers(0, 9)), np.searchsorted(self.ticks, [*cuts]) + 1
        )
        start = 0
        for ticks, rows in zip(np.split(self.ticks, cuts), np.split(self.rows, cuts), strict=True):
            stop = int(ticks[-1]) + 1
            curves = {slot: own for slot, it in self.curves.items() if len((own := during(it, start, stop)).ticks)}
            yield ticks, rows.copy(), [event for event in events if start <= event.tick < stop], curves
            start = stop


def drawn(generator, ports, rows=24, longest=200):
    """Sparse, then dense. Values are from -9 to 9. The last port is a slow model's, held while its true value moves."""
    steps = np.where(generator.random(rows) < 0.3, 1, generator.integers(2, longest, rows))
    ticks = np.cumsum([0, 1, 1, *steps])
    values = generator.uniform(-9, 9, (len(ticks), ports))
    for row in range(1, len(ticks)):
        values[row] = np.where(generator.random(ports) < 0.25, values[row - 1], values[row])
    values[:, -1] = values[0, -1]
    every = np.arange(ticks[-1] + 1)
    points = np.unique(generator.integers(1, 4 * ticks[-1], 30) / 4)
    true = np.r_[0, points, ticks[-1]], np.r_[values[0, -1], generator.uniform(-9, 9, len(points)), values[0, -1]]

    def curve(whole):
        times = np.union1d(points, whole[(whole > 0) & (whole < ticks[-1])])
        return {ports - 1: Curve(times, np.interp(times, *true))}

    filled = np.column_stack([np.interp(every, ticks, column) for column in values.T])
    return Data(ticks, values, curve(np.r_[ticks, ticks + 1])), Data(every, filled, curve(every))
