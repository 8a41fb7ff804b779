"""The port table and the plot."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from console.console_pilot import SCREENS, TINY, console
from console.fake_run import FakeRun, describe, many_ports
from luncosim_core.commands.alarms import Limits, ListLimits
from luncosim_core.commands.plots import ListWatchLists, Mark, PlotPorts, Ranking, RankPorts, Traces, WatchList
from luncosim_core.readings import NodeInfo, PortInfo, PortReading, WireInfo
from luncosim_tui.console.plot.drawing import lane_lines, time_axis
from luncosim_tui.console.plot.window import Picture, whole_run

SPIKE = 1234  # a tick
PORTS = {
    PortInfo("/Motor.temp", "out", "K", declared=True): PortReading(341.0),
    PortInfo("/Motor.case", "out", "K", declared=True): PortReading(300.0),
    PortInfo("/Battery.soc", "out", "1", declared=True): PortReading(0.05),
    PortInfo("/Sun.flux", "out", "W", period=30, declared=True): PortReading(1361.0, age=0.25),
    PortInfo("/Panel.flux", "in", "W", declared=True): PortReading(1361.0, age=0.25),
    PortInfo("/Motor.demand", "in", "A", declared=True): PortReading(2.0, age=7.0, overridden=True),
    PortInfo("/Motor.gain", "in", declared=True): PortReading(4.0, age=130.0),
}
on_each_screen = pytest.mark.parametrize("screen", SCREENS)


class Rig(FakeRun):
    """In a plot, the first port spikes for one tick, and the others are the time."""

    def __init__(self, state="paused", tick=3000, **status):
        super().__init__(describe(list(PORTS), [WireInfo("/Sun.flux", "/Panel.flux")]), state, **status)
        self.advance(tick)
        self.readings = list(PORTS.values())
        self.plots = []
        self.answers[ListLimits] = {
            "/Motor.temp": Limits(warning_high=340, critical_high=360),
            "/Motor.case": Limits(warning_high=340),
            "/Battery.soc": Limits(warning_low=0.3, critical_low=0.1),
        }
        self.answers[ListWatchLists] = [
            WatchList("elsewhere", [], ["no port"]),
            WatchList("power", [3, 2], ["twin.toml:9: /Gone.* matches no port"]),
        ]

    def call(self, command):
        if isinstance(command, RankPorts):
            return Ranking(sorted(range(len(PORTS)), key=lambda slot: -getattr(self.readings[slot], command.by)), 0)
        return self._traces(command) if isinstance(command, PlotPorts) else super().call(command)

    def _frame(self, watch):
        frame = super()._frame(watch)
        return replace(frame, ports={s: replace(self.readings[s], history=it.history) for s, it in frame.ports.items()})

    def _traces(self, query):
        self.plots.append(query)
        ticks = range(query.start, self.status.tick + 1)[: query.stride * query.columns]
        columns = [ticks[at : at + query.stride] for at in range(0, len(ticks), query.stride)]
        spans = [
            [
                (320, 370 if SPIKE in it else 320) if port == "/Motor.temp" else (it[0] / 60, it[-1] / 60)
                for it in columns
            ]
            for port in query.ports
        ]
        return Traces(spans, [Mark(SPIKE, "stall", "warning", 2)] * (SPIKE in ticks), self.status.tick + 1)


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def listed(operator):
    return [line[1:].split()[0] for line in operator.lines[3:-2] if line[1:-1].strip()]


@on_each_screen
async def test_the_table_says_what_is_out_of_limits_old_or_held(screen):
    async with console(Rig(), **SCREENS[screen]) as operator:
        await operator.press("3")
        await operator.sees(
            *("Motor.temp out 341 K HIGH now", "Motor.case out 300 K ok now", "Battery.soc out 0.05 LOW! now"),
            *("Panel.flux in 1361~ W 0.25s", "Motor.demand in 2* A OVRD", "Motor.gain in 4~ 2m"),
            *["<0.1! <0.3", ">340 >360!"] * (screen == "large"),
        )
        await operator.matches(f"ports-{screen}")


async def test_the_narrowest_table_keeps_the_words():
    async with console(Rig(), TINY) as operator:
        await operator.sees("341 HIGH", "0.05 LOW!", "2* OVRD", "1361~ W")


async def test_a_slow_port_does_not_flicker_and_nothing_is_fresh_after_a_fault():
    run = Rig("running")
    async with console(run) as operator:
        await operator.press("3")
        await operator.sees("Panel.flux in 1361~ W <1s")
        run.readings[4] = PortReading(1362.0)  # the tick of its sample
        await operator.sees("Panel.flux in 1362~ W <1s")
        run.set(state="fault")
        await operator.sees("Motor.case out 300~ K STALE", "341~ K HIGH STALE", without=[" now "])


async def test_orders_and_the_cursor_keeps_to_its_port():
    run = Rig()
    async with console(run) as operator:
        await operator.press("3", "s")
        await operator.until(lambda: listed(operator) == sorted(port.name[1:] for port in PORTS))
        await operator.press("s")
        await operator.until(lambda: listed(operator)[:3] == ["Sun.flux", "Panel.flux", "Motor.temp"])
        await operator.press("j", "j")
        run.readings[0] = PortReading(-1.0)
        run.advance(1)
        await operator.until(lambda: listed(operator)[-1] == "Motor.temp")
        assert "7" in operator.look_of("Motor.temp")
        await operator.press("s")
        await operator.until(lambda: listed(operator)[:2] == ["Motor.gain", "Motor.demand"])


async def test_sorting_ten_thousand_ports_watches_one_screen_of_them():
    run = FakeRun(many_ports(10_000))
    run.answers[RankPorts] = Ranking(list(range(9999, -1, -1)), 12.0)
    async with console(run) as operator:
        await operator.press("3", "s", "s")
        await operator.sees("by value as of 00:12.0", "N199.p9999 out 99990")
        assert max(len(watch.slots) for watch in run.watches) < 100


async def test_watch_lists_are_the_user_s_own_which_is_kept_and_the_twin_s():
    async with console(Rig()) as operator:
        await operator.press("3", "j", "j", "w", "k", "w", "k", "w", "w")
        await operator.sees("+Motor.case", "+Battery.soc", without=["+Motor.temp"])
    async with console(Rig()) as operator:
        await operator.press("3", "L")
        await operator.until(lambda: listed(operator) == ["Battery.soc", "Motor.case"])
        await operator.press("L")
        await operator.sees("Ports in power", "twin.toml:9: /Gone.* matches no port", "Sun.flux", without=["Motor"])
        await operator.press("escape")
        await operator.sees("[Ports]", "Motor.gain")


@pytest.mark.parametrize(
    ("keys", "typed"), [(["end"], ":override /Motor.gain"), (["end", "k"], ":release /Motor.demand")]
)
async def test_the_override_key_starts_the_command(keys, typed):
    async with console(Rig()) as operator:
        await operator.press("3", *keys)
        await operator.sees("OVRD", "4~")
        await operator.press("o")
        await operator.sees(typed)


@on_each_screen
async def test_a_plot_has_a_lane_for_each_unit_and_shows_a_spike_of_one_tick(screen):
    async with console(Rig(), **SCREENS[screen]) as operator:
        await operator.press("3", "p", "3", "j", "j", "p", "3", "j", "p", "3", "j", "p")
        await operator.sees("Motor.temp 341 K HIGH alarms at >340 >360!", "Sun.flux 1361~ W", "00:20.5 stall +2")
        await operator.sees("Panel.flux", "360", without=["reading"])
        axis = operator.lines[-5]
        column = axis.index("^" if screen == "ascii" else "▲")
        assert operator.lines[3][column] in "█*"
        assert operator.lines[3][column - 1] not in "█▀▄*"
        await operator.matches(f"plot-{screen}")


async def test_the_cursor_reads_out_zooms_to_one_tick_and_leads_to_the_ports():
    run = Rig()
    async with console(run) as operator:
        await operator.press("3", "p", "home", *"LLh")  # 64 ticks a column
        await operator.sees("Plot at 00:20.2 #1216", "320 to 370 K HIGH!")
        await operator.press(*"zzzzzz")
        await operator.sees("zoomed, 0.0167 s a column", "Motor.temp 320 K")
        await operator.press(*"LLhh")
        await operator.sees("#1234", "370 K HIGH!")
        await operator.press("t")
        await operator.sees("Ports AT 00:20.5", "300~ K ok PAST")
        assert run.watches[-1].at == pytest.approx(SPIKE / 60)
        await operator.press("escape", "8", "x")
        await operator.sees("Nothing is plotted")


async def test_a_growing_plot_keeps_its_axis_and_asks_only_for_the_new_columns():
    run = Rig("running", tick=2000)
    async with console(run) as operator:
        await operator.press("3", "p")
        await operator.sees("stall")
        axis = operator.lines[-5:-3]
        run.advance(1000)
        await operator.until(lambda: run.plots[-1].start == 3001 // 64 * 64)
        await operator.until(lambda: operator.lines[-6].count("▄") + operator.lines[-6].count("█") == 3000 // 64 + 1)
        assert operator.lines[-5:-3] == axis
        assert sum(query.start == 0 for query in run.plots) == 1


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(finite, finite).map(sorted), min_size=1, max_size=9), st.integers(1, 9), st.booleans())
def test_every_column_of_a_lane_is_drawn_whatever_its_values(spans, height, half_cells):
    lines = ["".join(it.text for it in line) for line in lane_lines([spans], [None], (9, height), None, half_cells)]
    assert {len(line) for line in lines} == {18}
    assert [any(line[9 + at] != " " for line in lines) for at in range(9)] == [at < len(spans) for at in range(9)]


@given(st.integers(0, 10**9), st.sampled_from([1e-5, 1 / 60, 1, 3600]), st.integers(30, 300))
def test_the_whole_run_fits_its_axis(last_tick, tick_s, columns):
    window = whole_run(last_tick, None, tick_s, columns)
    assert window.column_of(last_tick) is not None
    assert time_axis(window, tick_s, [], None)[1][0].text.split()[0] in ("0", "00:00")


async def test_outputs_are_listed_in_the_scene_s_order():
    run = Rig()
    run.description = replace(
        run.description, nodes=[NodeInfo(path, "model") for path in ("/Sun", "/Battery", "/Motor")]
    )
    async with console(run) as operator:
        await operator.press("3")
        await operator.until(lambda: listed(operator)[:3] == ["Sun.flux", "Battery.soc", "Motor.temp"])


def test_a_long_record_is_plotted_in_parts_that_add_up_to_the_whole():
    run = Rig(tick=2_000_000)
    picture, partial = Picture(("/Motor.temp", "/Sun.flux"), window := whole_run(2_000_000, 2_000_000, 1, 70)), []
    while query := picture.query(0):
        picture.accept(run.call(query))
        partial.append(picture.is_partial)
        if not picture.is_partial:
            break
    assert partial == [True] * 5 + [False] and run.plots[0].columns == 4
    whole = run.call(PlotPorts(picture.ports, 0, window.stride, window.columns))
    assert (list(picture.spans.values()), picture.marks) == (whole.spans, whole.marks)
