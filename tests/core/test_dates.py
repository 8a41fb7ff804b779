"""Dates in UTC, against published offsets and the standard library."""

import random
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from luncosim_core.dates import DateError, axis_marks, instant_at, instant_of, is_date, iso, julian_of, time_of


def test_j2000_is_where_the_iau_puts_it():
    assert instant_of("2000-01-01T11:58:55.816Z") == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("day", "tai_ahead"),
    [
        ("1972-06-30", 10),
        ("1972-07-01", 11),
        ("1980-01-06", 19),
        ("1999-01-01", 32),
        ("2016-12-31", 36),
        ("2027-03-04", 37),
    ],
)
def test_tt_is_ahead_by_the_leap_seconds(day, tai_ahead):
    on_the_calendar = (datetime.fromisoformat(day) - datetime(2000, 1, 1, 12)).total_seconds()
    assert instant_of(day) - on_the_calendar == pytest.approx(32.184 + tai_ahead, abs=1e-6)


@pytest.mark.parametrize(
    "written",
    [
        *("2027-03-04T09:30:00Z", " 2027-03-04 09:30 UTC ", "2027-3-4 9:30", "2027-03-04t09:30:00,000z"),
        *("2027-063T09:30", "20270304T093000Z", "2027-03-04T15:00+05:30", "2027-03-03 23:30 -1000"),
        datetime(2027, 3, 4, 10, 30, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_one_moment_has_many_spellings(written):
    assert is_date(written)
    assert instant_of(written) - instant_of(date(2027, 3, 4)) == 9.5 * 3600


@pytest.mark.parametrize(
    "written",
    [
        "03/04/2027",
        "2027-02-29",
        "2027-366",
        "2027-03-04T24:01",
        "2027-03-04T23:59:60",
        "2027-03-04 9:30 CET",
        "1600-01-01",
    ],
)
def test_a_doubtful_date_is_refused(written):
    assert is_date(written)
    with pytest.raises(DateError):
        instant_of(written)


def test_mission_time_counts_a_leap_second():
    epoch = julian_of(instant_of("2016-12-31T23:59:59"))
    assert time_of("2017-01-01", epoch) == 2
    assert [iso(instant_at(epoch, time))[11:] for time in (0, 1.5, 2)] == ["23:59:59Z", "23:59:60.500Z", "00:00:00Z"]


def test_a_date_survives_being_a_julian_date():
    chance = random.Random(1)
    for _ in range(500):
        moment = datetime(1700, 1, 1, tzinfo=UTC) + timedelta(milliseconds=chance.randrange(15_700_000_000_000))
        assert datetime.fromisoformat(iso(instant_at(julian_of(instant_of(moment))))) == moment


def test_an_axis_is_marked_at_round_times_of_day():
    marks = axis_marks(instant_of("2016-12-31T11:20"), instant_of("2017-01-01T07:00"), 5 * 3600)
    assert [label for _, label in marks] == ["12:00", "18:00", "2017-01-01", "06:00"]
