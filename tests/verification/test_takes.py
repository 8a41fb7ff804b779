import math
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest

from luncosim_runtime.verification import takes
from luncosim_runtime.verification.measures import Take

VALUES = np.array([0.5, -2.0, 3.0, 0.25])  # as samples, and as the areas between rows
INF = math.inf


def taken(take, cut, state):
    summary = takes.Summary()
    for rows in slice(cut), slice(cut, None):
        summary = takes.extend(take, summary, VALUES[rows], np.arange(4.0)[rows], VALUES[rows])
    probe = SimpleNamespace(measure=SimpleNamespace(take=take), tick_s=0.5, floor=-INF)
    return takes.read(probe, summary, 0, 4, state)[:3]


WHILE_OPEN = {
    "first": (0.5, 0.5, 0.5),
    "last": (0.25, -INF, INF),
    "min": (-2, -INF, -2),
    "max": (3, 3, INF),
    "mean": (1.75 / 4, -INF, INF),
    "integral": (1.75 / 2, -INF, INF),
    "duration": (2, 2, INF),
    "time_of": (-2, -2, -2),
    "count_of": (1.75, 1.75, INF),
    "occurred": (1, 1, 1),
}


@pytest.mark.parametrize("take", [take for take in get_args(Take) if take])
def test_each_take_has_its_value_and_bounds_wherever_a_block_ends(take):
    value = WHILE_OPEN[take][0]
    for cut in range(5):
        assert taken(take, cut, "open") == WHILE_OPEN[take]
        assert taken(take, cut, "closed") == (value, value, value)


def test_an_unknown_take_stands_for_no_other():
    with pytest.raises(KeyError):
        taken("median", 2, "closed")
