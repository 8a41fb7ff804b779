"""Dates in UTC, as people write and read them.

An instant is a number of seconds of Terrestrial Time (TT) since J2000, so the difference of two counts leap seconds.
A scene's epoch is a Julian date in TT, and mission time is the seconds since then.
"""

import calendar
import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import count
from typing import Any

from luncosim_core.durations import clock_step

J2000 = 2_451_545.0
DAY_S = 86_400.0
YEARS = (1700, 2200)  # that the ephemeris is good for
JULIAN_DATES = (2_341_972.5, 2_524_593.5)  # of those
EXAMPLE = "2027-03-04T11:20:00Z"

_NOON = datetime(2000, 1, 1, 12)
_TT_AHEAD_MS = 42_184  # of UTC, before the first leap second
# The months that began after a leap second, from the IERS's Bulletin C.
_JANUARIES = (1973, 1974, 1975, 1976, 1977, 1978, 1979, 1980, 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)
_JULYS = (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)
_MS = timedelta(milliseconds=1)
_LEAPS_UTC_MS = sorted(
    (datetime(year, month, 1) - _NOON) // _MS for month, years in ((1, _JANUARIES), (7, _JULYS)) for year in years
)
_LEAPS_TT_MS = [end + _TT_AHEAD_MS + 1000 * earlier for earlier, end in enumerate(_LEAPS_UTC_MS)]  # when each began

_DATE = re.compile(
    r"""(?P<year>\d{4}) (?: -(?P<ordinal>\d{3}) | (?:-|(?=\d{4}T)) (?P<month>\d\d?) -? (?P<day>(?<=-)\d\d?|\d\d) )
        (?: (?:T|\s+) (?P<hour>\d\d|\d(?=:)) (?: :?(?P<minute>\d\d) (?: :?(?P<second>\d\d(?:[.,]\d+)?) )? )? )?
        \s* (?:Z|UTC|GMT)?
        (?: (?<!^\d{4}-\d\d-\d\d) (?P<sign>[-+−]) (?P<hours>\d\d?) (?: :?(?P<minutes>[0-5]\d) )? )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LIKE_A_DATE = re.compile(r"\s*(\d{4}-\d|\d{8}T|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4})", re.IGNORECASE)


class DateError(ValueError):
    """Its message is a whole sentence, with the remedy."""


def is_date(written: object) -> bool:
    """Whether it was meant as a date, rather than as a length of time. It may still be a wrong one."""
    return isinstance(written, date) or (isinstance(written, str) and bool(_LIKE_A_DATE.match(written)))


def is_epoch(attribute: str) -> bool:
    """Whether an attribute of this name holds a date."""
    return attribute.endswith((":time:epoch", ":orbit:epoch"))


def instant_of(written: str | date, behind_tt: float | None = None) -> float:
    """Of an ISO 8601 date, which is in UTC unless it has an offset, or on a clock that keeps that far behind TT."""
    text = written.isoformat() if isinstance(written, date) else written.strip()
    if not (parts := _DATE.fullmatch(text)):
        raise DateError(f"{text!r:.60} is not a date in ISO 8601; write it in UTC, such as {EXAMPLE}")
    year, hour, minute, hours, minutes = (int(parts[it] or 0) for it in ("year", "hour", "minute", "hours", "minutes"))
    second = float((parts["second"] or "0").replace(",", "."))
    if not YEARS[0] <= year < YEARS[1]:
        raise DateError(f"{text} is out of range; give a date from the years {YEARS[0]} to {YEARS[1] - 1}")
    if not (day := _day(year, parts)):
        raise DateError(f"{text} is not in the calendar; write the year, then the month, then the day")
    offset = timedelta(hours=hours, minutes=minutes) * (1 if parts["sign"] == "+" else -1)
    start = (day + timedelta(hours=hour, minutes=minute) - offset - _NOON) // _MS
    longest = 61 if behind_tt is None and start + 60_000 in _LEAPS_UTC_MS else 60
    if (hour > 23 and (hour, minute, second) != (24, 0, 0)) or minute > 59 or second >= longest or hours > 14:
        raise DateError(f"{text} has no such time of day; write it in UTC, such as {EXAMPLE}")
    if behind_tt is not None:
        return start / 1000 + second + behind_tt
    return _instant(start) + second


def instants_of(unix_ns: Any) -> Any:
    """Of a NumPy array of nanoseconds since 1970 in UTC, in which every day is as long."""
    utc_ns = unix_ns - (_NOON - datetime(1970, 1, 1)) // _MS * 10**6
    leaps = sum(utc_ns >= leap * 10**6 for leap in _LEAPS_UTC_MS)
    return (utc_ns + _TT_AHEAD_MS * 10**6 + leaps * 10**9) / 1e9


def julian_of(instant: float) -> float:
    return J2000 + instant / DAY_S


def instant_at(epoch_jd: float, time: float = 0.0) -> float:
    """A Julian date is good to 40 microseconds, so it is taken to the millisecond."""
    return round((epoch_jd - J2000) * DAY_S, 3) + time


def time_of(written: str | date, epoch_jd: float | None) -> float:
    """The mission time of a date."""
    instant = instant_of(written)
    if epoch_jd is None:
        remedy = "author lunco:time:epoch, or give a time from the start"
        raise DateError(f"{shown(instant)} is a date, but the scene has none; {remedy}")
    if (time := round(instant - instant_at(epoch_jd), 6)) < 0:
        raise DateError(f"{shown(instant)} is before the scene starts; give a date from {shown(instant_at(epoch_jd))}")
    return time


def iso(instant: float) -> str:
    """For files: `2027-03-04T11:20:00Z`, with milliseconds if there are any."""
    return f"{iso_ms(instant).removesuffix('Z').removesuffix('.000')}Z"


def iso_ms(instant: float) -> str:
    """For columns: always `2027-03-04T11:20:00.000Z`."""
    ms = round(instant * 1000)
    begun = bisect_right(_LEAPS_TT_MS, ms)
    text = (_NOON + min(ms - _TT_AHEAD_MS - 1000 * begun, (datetime.max - _NOON) // _MS) * _MS).isoformat(
        timespec="milliseconds"
    )
    is_leaping = begun and ms < _LEAPS_TT_MS[begun - 1] + 1000
    return f"{text[:17]}60{text[19:]}Z" if is_leaping else f"{text}Z"


def shown(moment: float | str) -> str:
    """For people: `2027-03-04 11:20 UTC`, with seconds if there are any. It takes an instant, or what `iso` gave."""
    text = moment if isinstance(moment, str) else iso(moment)
    return f"{text.replace('T', ' ').removesuffix('Z').removesuffix(':00')} UTC"


def date_at(epoch_jd: float | None, time: float | None) -> str | None:
    """Of a mission time, for files. None unless there are both."""
    return None if epoch_jd is None or time is None else iso(instant_at(epoch_jd, time))


def axis_marks(start: float, stop: float, least_s: float) -> Iterator[tuple[float, str]]:
    """Round instants between two, that far apart at least. Midnight is labelled with its day, the rest with times."""
    step_ms = round(1000 * clock_step(max(least_s, 1e-3)))
    first_ms = (datetime.fromisoformat(iso_ms(start)[:10]) - _NOON) // _MS  # that day's midnight
    skipped = max(0, int((start - _instant(first_ms) - 1) * 1000 // step_ms))
    for utc_ms in count(first_ms + skipped * step_ms, step_ms):
        if (instant := _instant(utc_ms)) > stop + 1e-4:
            return
        if instant >= start - 1e-4:
            day, time = iso_ms(instant).removesuffix("Z").split("T")
            letters = 5 if step_ms >= 60_000 else 8 if step_ms >= 1000 else 12 if step_ms < 100 else 10
            yield instant, day if time == "00:00:00.000" else time[:letters]


def _instant(utc_ms: int) -> float:
    """Of the calendar's milliseconds since J2000, in which every day is as long."""
    return (utc_ms + _TT_AHEAD_MS + 1000 * bisect_right(_LEAPS_UTC_MS, utc_ms)) / 1000


def _day(year: int, parts: re.Match[str]) -> datetime | None:
    if parts["ordinal"]:
        ordinal = int(parts["ordinal"])
        return datetime(year, 1, 1) + timedelta(ordinal - 1) if 0 < ordinal <= 365 + calendar.isleap(year) else None
    month, day = int(parts["month"]), int(parts["day"])
    return datetime(year, month, day) if 0 < month <= 12 and 0 < day <= calendar.monthrange(year, month)[1] else None
