"""The console on a scene that has an epoch."""

from console.console_pilot import console
from control.test_background import background, reaches
from luncosim_tui.console.text.calendar import day_of
from twins import prim, ticking, write_twin


def test_the_last_moment_is_in_the_last_day():
    assert [day_of(days * 86400, 864000) for days in (0, 2.5, 10)] == ["day 1 of 10", "day 3 of 10", "day 10 of 10"]


async def test_it_shows_dates_and_goes_to_them(tmp_path):
    write_twin(tmp_path, prim("Site", 'string lunco:time:epoch = "2027-03-02T05:00Z"') + ticking(60))
    with background(tmp_path, until="2027-03-12T05:00Z", attended=True) as (_, client):
        reaches(client, "running")
        async with console(client) as operator:
            await operator.press(*":until 2027-03-04 11:20", "enter")
            await operator.sees("PAUSED", "2027-03-04 11:20 UTC", "day 3 of 10")
            await operator.press(*":seek 2027-03-01", "enter")
            await operator.sees("before the scene starts")
