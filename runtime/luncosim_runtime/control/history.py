"""Recent samples of every port, for sparklines."""

from collections.abc import Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values

_SAMPLES = 256
_TICKS_A_SAMPLE = 60


class History:
    def __init__(self, port_count: int) -> None:
        self._ring = np.zeros((_SAMPLES, port_count))
        self._count = 0

    def feed(self, first_tick: int, rows: Values, _events: Sequence[Event]) -> None:
        for row in rows[-first_tick % _TICKS_A_SAMPLE :: _TICKS_A_SAMPLE]:
            self._ring[self._count % _SAMPLES] = row
            self._count += 1

    def recent(self, slots: Sequence[int], samples: int) -> list[list[float]]:
        """Oldest first, for each slot."""
        rows = np.arange(max(0, self._count - samples), self._count) % _SAMPLES
        return self._ring[np.ix_(rows, np.array(slots, np.intp))].T.tolist()  # type: ignore[no-any-return]
