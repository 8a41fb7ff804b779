"""A column's values, with those that no sensor gave taken out."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_core.units import parse_unit
from luncosim_runtime.tables import Column, Series
from luncosim_runtime.verification.facts import is_temperature
from luncosim_runtime.verification.measures import names_a_difference
from luncosim_runtime.verification.timeline import Flags, Floats

_SENTINELS = (999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 32767, 32768, 65535, 2**31 - 1, 2**31)
_NO_READING = (-999, 2**32 - 1, *_SENTINELS, *(-it for it in _SENTINELS))
_FILL = 1e30  # netCDF and others fill with numbers beyond this
_NEAR = 0.1  # a reading this near to a sentinel, as a share of it, shows that the sensor really went there
_STUCK_ROWS = 20
_LIVELY_ROWS = 10
_LEAST_LEVEL = 100  # K. A column that stays under this is as likely to be a difference


class Readings(Struct, frozen=True):
    column: Column
    unit: str
    written: Floats
    values: Floats  # NaN where there is no reading
    is_held: bool  # a flag, a mode or a count, which does not pass through the values between two rows
    stuck: Flags

    def seems_level(self) -> bool:
        """A temperature, of which neither the heading nor the values suggest a difference."""
        if not is_temperature(self.unit) or names_a_difference(self.column.name):
            return False
        unit = parse_unit(self.unit)
        return bool(unit.offset or (self.values * unit.scale >= _LEAST_LEVEL).any())

    def lack(self, row: int) -> str:
        """Why that row has no reading."""
        name, value = self.column.name, self.written[row]
        if self.stuck[row]:
            return f"{name} is stuck at {value:g}, unless it is listed as steady"
        return f"{name} has no value" if np.isnan(value) else f"{name} is {value:g}, which stands for no reading"


def readings_of(series: Series, column: Column, missing: Sequence[float] = (), *, is_steady: bool = False) -> Readings:
    unit = "" if column.unit == "-" else column.unit
    values = written = series.values(column)
    if len(rows := _sentinels(written, missing)):
        values = written.copy()
        values[rows] = np.nan
    is_held = unit in ("", "1") and not (values % 1 > 0).any()
    stuck = np.zeros(len(values), np.bool_) if is_held or is_steady else _stuck(values, unit)
    return Readings(column, unit, written, np.where(stuck, np.nan, values) if stuck.any() else values, is_held, stuck)


def unclear_scale(column: Column, port: str, offset: float) -> str:
    """Why a column cannot be converted with that offset, which only a temperature's level takes."""
    if not offset or not (names_a_difference(column.name) or names_a_difference(port.rpartition(".")[2])):
        return ""
    return f"{column.name} may be a difference or a level; give it the unit of {port}, or one such as delta_degC"


def _sentinels(values: Floats, missing: Sequence[float]) -> NDArray[np.intp]:
    sizes = np.abs(values)
    given = np.flatnonzero(np.isin(values, missing)) if missing else np.zeros(0, np.intp)
    large = np.flatnonzero(sizes >= 999)
    rows = large[np.isin(values[large], _NO_READING) | (sizes[large] >= _FILL)]
    if len(rows) and len(others := np.setdiff1d(np.flatnonzero(~np.isnan(values)), rows, assume_unique=True)):
        after = np.searchsorted(others, rows)
        around = values[others[np.clip((after - 1, after), 0, len(others) - 1)]]
        rows = rows[(np.abs(around - values[rows]) > _NEAR * sizes[rows]).any(axis=0)]
    return np.union1d(rows, given)


def _stuck(values: Floats, unit: str) -> Flags:
    """A sensor that never moves, or that moves at every row and then not at all. Its first such row is a reading."""
    stuck = np.zeros(len(values), np.bool_)
    known = ~np.isnan(values)
    seen = values if known.all() else values[known]
    same = seen[1:] == seen[:-1]
    if np.count_nonzero(same) < _STUCK_ROWS - 1:
        return stuck
    starts, stops = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).T
    before, after = starts - np.append(0, stops[:-1]), np.append(starts[1:], len(same)) - stops
    is_sudden = np.where(starts > 0, before, after) >= _LIVELY_ROWS
    may_be_off = (seen[starts] == 0) & (not is_temperature(unit))
    found = (stops - starts >= _STUCK_ROWS - 1) & ((is_sudden & ~may_be_off) | same.all())
    rows = np.flatnonzero(known)
    for start, stop in zip(starts[found], stops[found], strict=True):
        stuck[rows[start + 1 : stop + 1]] = True
    return stuck
