"""Results by variant and by grid point, since a pooled pass rate hides which of them fail."""

import math

import numpy as np
from numpy.typing import NDArray

from luncosim_core.studies import Breakdown, GridPoint, Group, Points
from luncosim_runtime.study.design import Design
from luncosim_runtime.study.draws import Grid
from luncosim_runtime.study.statistics import Floats, wilson

Flags = NDArray[np.bool_]
_MOST_GROUPS = 12
_MOST_POINTS = 200


def breakdown(name: str, grid: Grid, places: Floats, passed: Flags, margins: Floats, *, is_sample: bool) -> Breakdown:
    """`places` has each run's place in the grid. A margin is NaN where a run gave none."""
    which, count = places.astype(np.intp), len(grid.values)
    runs, passes = np.bincount(which, minlength=count), np.bincount(which[passed], minlength=count)
    least = np.full(count, math.nan)
    np.fmin.at(least, which, margins)
    tried = np.flatnonzero(runs)
    worst = tried[np.lexsort((least[tried], passes[tried] / runs[tried]))[:_MOST_GROUPS]]
    groups = [
        Group(
            grid.values[at],
            int(runs[at]),
            int(passes[at]),
            wilson(int(passes[at]), int(runs[at])) if is_sample else None,
            None if math.isnan(least[at]) else float(least[at]),
        )
        for at in sorted(worst.tolist())
    ]
    return Breakdown(name, groups, len(tried) - len(groups))


def points_of(design: Design, done: Flags, passed: Flags) -> Points:
    """`passed` says whether each run passed every requirement."""
    passing = (done & passed).reshape(-1, design.points).all(axis=0)
    failing = (done & ~passed).reshape(-1, design.points).any(axis=0)
    numbers = (np.flatnonzero(passing)[:_MOST_POINTS] + 1).tolist()
    listed = [GridPoint(number, design.point(number)) for number in numbers]
    return Points(design.points, int(passing.sum()), int((~passing & ~failing).sum()), listed)
