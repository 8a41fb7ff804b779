"""A run's moments as dates in UTC, or as mission time if it has no epoch."""

import math
from typing import NamedTuple

from luncosim_core.dates import DAY_S, instant_at, iso_ms
from luncosim_tui.console.text.numbers import clock


class Calendar(NamedTuple):
    epoch_jd: float | None
    length: float  # of the run, as far as it is known

    @property
    def counts_days(self) -> bool:
        return self.epoch_jd is not None and self.length > DAY_S

    def brief(self, time: float) -> str:
        """For a column: `03-04 11:20` in a run of days, and else `11:20:05.0`."""
        if self.epoch_jd is None:
            return clock(time)
        return self._written(time)[5:16] if self.counts_days else self._written(time)[11:21]

    def whole(self, time: float) -> str:
        """`2027-03-04 11:20:05`, with tenths in a short run."""
        return clock(time) if self.epoch_jd is None else self._written(time)[: 19 if self.counts_days else 21]

    def minute(self, time: float) -> str:
        return f"{self._written(time)[:16]} UTC"

    def _written(self, time: float) -> str:
        assert self.epoch_jd is not None
        return iso_ms(instant_at(self.epoch_jd, time)).replace("T", " ")


def day_of(time: float, end: float | None) -> str:
    """`day 3 of 10`. The last moment belongs to the last day."""
    day = math.floor(time / DAY_S + 1e-9) + 1
    if end is None or time > end + DAY_S or not (days := math.ceil(end / DAY_S - 1e-9)):
        return f"day {day}"
    return f"day {min(day, days)} of {days}"
