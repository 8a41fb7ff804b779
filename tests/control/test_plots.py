"""Ages, trends, orders, watch lists and plots, from real runs and records."""

import time
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_core.commands import CommandError
from luncosim_core.commands.plots import Mark
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.readers.history import PortHistory, ticks_a_sample
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Session
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.scene.twin import read_twin
from twins import MANIFEST, MODELS, prim, program, ticking, wire, write_twin

CHAIN = (
    ticking(1)
    + program("Ramp", "Ramp.mo")
    + program("Slow", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double lunco:program:communicationPeriod = 3")
    + program("Last", "Gain.mo", wire("inputs:u", "/Slow.outputs:y"))
    + prim("Dial", "double inputs:setting = 100")
)
LISTS = MANIFEST + '\n[watch]\n"sortie à" = [\n  "/Slow.y",\n  "/*.y",\n  "/Gone.*",\n]\n'


def answer(session, command, /, **parameters):
    while (reply := from_outside(session, command, parameters, "day")) is None and command != "SetPort":
        time.sleep(0.005)
    return reply


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(target=None):
            session = Session("test", "test")
            target = target or write_twin(tmp_path, CHAIN, MODELS | {"twin.toml": LISTS})
            run = Run(set_up(Launch(str(target))), partial(from_script, session), lambda line: None)
            session.show(LiveRun(run, Watcher(run, Log())))
            stack.callback(run.close)
            run.start()
            return run, partial(answer, session), [port.info.name for port in run.setup.assembly.ports]

        yield started


def test_a_port_is_as_old_as_its_source_and_a_setting_as_old_as_its_last_change(start):
    run, ask, names = start()

    def readings():
        return {names[slot]: it for slot, it in ask("Watch", slots=list(range(len(names))), history=4).ports.items()}

    run.advance(8)
    seen = readings()
    assert [seen[port].age for port in ("/Ramp.y", "/Slow.y", "/Last.u", "/Dial.setting")] == [0, 2, 2, 8]
    assert (seen["/Ramp.y"].history, seen["/Dial.setting"].history) == ([5, 6, 7, 8], [100] * 4)
    assert names[ask("RankPorts", by="value").slots[0]] == "/Dial.setting"
    assert [seen[names[slot]].age for slot in ask("RankPorts", by="age").slots] == sorted(
        (it.age for it in seen.values()), reverse=True
    )
    ask("SetPort", api_id="/Last", name="u", value=42)
    run.advance(6)
    assert {port: (it.value, it.age) for port, it in readings().items() if it.overridden} == {"/Last.u": (42, 5)}


def test_a_plot_grows_with_the_run_and_is_the_same_from_its_record(start):
    run, ask, _ = start()
    query = {"ports": ["/Ramp.y", "/Dial.setting"], "stride": 32, "columns": 10}
    run.advance(40)
    assert ask("PlotPorts", **query).spans == [[(0, 31), (32, 40)], [(100, 100)] * 2]
    run.advance(30)
    live = ask("PlotPorts", **query)
    assert (live.spans[0], live.ticks) == ([(0, 31), (32, 63), (64, 70)], 71)
    assert ask("PlotPorts", ports=["/Ramp.y"], start=65, stride=3, columns=9).spans == [[(65, 67), (68, 70)]]
    assert ask("PlotPorts", ports=["/Ramp.y"], start=71, stride=1).spans == [[]]
    with pytest.raises(CommandError, match=r"no port /Ramp\.yy.*/Ramp\.y"):
        ask("PlotPorts", ports=["/Ramp.yy"])
    with pytest.raises(CommandError, match="multiples of 16"):
        ask("PlotPorts", ports=["/Ramp.y"], stride=17)
    opened = Session("record", "record")
    playback = Playback(run.record.path, read_contents(run.record.path, lambda step: None))
    opened.show(OpenRecord(playback))
    with playback.record:
        assert answer(opened, "PlotPorts", **query) == live
        assert answer(opened, "ListWatchLists") == ask("ListWatchLists")
        assert answer(opened, "RankPorts", by="value") == ask("RankPorts", by="value")


def test_a_watch_list_keeps_its_order_and_names_a_glob_that_matches_nothing(start, tmp_path):
    write_twin(tmp_path, CHAIN, MODELS)
    (tmp_path / "twin.toml").write_text(LISTS, encoding="utf-8-sig", newline="\r\n")
    _, ask, names = start(tmp_path)
    [shipped] = ask("ListWatchLists")
    assert (shipped.name, [names[slot] for slot in shipped.slots]) == ("sortie à", ["/Slow.y", "/Ramp.y", "/Last.y"])
    assert shipped.problems == ["twin.toml:11: /Gone.* matches no port of this scene; correct it"]


@pytest.mark.parametrize("entry", ['power = "/A.b"', "power = []", "power = [1]"])
def test_a_watch_list_must_be_a_list_of_globs(tmp_path, entry):
    (tmp_path / "twin.toml").write_text(f"{MANIFEST}[watch]\n{entry}\n")
    with pytest.raises(InputError, match=r"twin\.toml:6.*Expected"):
        read_twin(tmp_path)


@pytest.mark.parametrize(("mission", "own"), [("lander-rover", []), ("lander-rover-3d", ["radio"])])
def test_every_shipped_glob_matches(start, mission, own):
    lists = start(mission)[1]("ListWatchLists")
    assert [each.name for each in lists if not each.problems] == ["descent", "drive", "power", "thermal", *own]


@settings(max_examples=25)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=8), st.sampled_from([1, 5, 16, 48]), st.integers(0, 3))
def test_extremes_and_marks_are_those_of_the_samples_however_the_record_grew(tmp_path_factory, cuts, stride, skipped):
    generator = np.random.default_rng(sum(cuts))
    rows = np.where(generator.random((sum(cuts), 4)) < [0, 0.02, 1, 0.3], generator.normal(size=(sum(cuts), 4)), 7.0)
    events = [
        Event(tick, tick, f"e{tick}", "", ("debug", "info", "error")[tick % 3]) for tick in range(0, len(rows), 7)
    ]
    writer = RecordWriter(tmp_path_factory.mktemp("plot") / "a.lunrec", [PortInfo(f"/A.{n}", "out") for n in "abcd"])
    outline, stop = RecordOutline(), 0
    for turn, cut in enumerate(cuts):
        ticks = np.arange(stop, min(len(rows), stop + cut))
        writer.feed(ticks, rows[ticks], [each for each in events if stop <= each.tick < stop + cut])
        writer.commit(wait=True)
        stop += cut
        if not (ticks := range(skipped * stride, stop, stride)):
            continue
        slots = [3, 1] if turn % 2 else [0, 2, 3]
        with SeriesRecord(writer.path) as record, patch("luncosim_runtime.record.series._ROWS_AT_ONCE", 32):
            spans, marks = outline.spans(record, slots, ticks), outline.marks(record, ticks)
        for slot, found in zip(slots, spans, strict=True):
            columns = [rows[:stop][tick : tick + stride, slot] for tick in ticks]
            assert found.T.tolist() == [[min(column), max(column)] for column in columns]
        shown = [each for each in events if each.severity != "debug" and each.tick < stop]
        groups = filter(None, ([each for each in shown if tick <= each.tick < tick + stride] for tick in ticks))
        worst = [(max(group, key=lambda each: each.severity == "error"), len(group) - 1) for group in groups]
        assert marks == [Mark(each.tick, each.name, each.severity, others) for each, others in worst]
    writer.close()


@given(st.lists(st.integers(1, 200), min_size=1, max_size=6), st.integers(1, 9))
def test_history_is_every_nth_sample_though_it_keeps_only_ports_that_have_moved(cuts, stride):
    generator = np.random.default_rng(sum(cuts))
    rows = 5.0 + np.cumsum(generator.random((sum(cuts), 5)) < [0, 0.005, 0.02, 0.3, 1], axis=0)
    history, first = PortHistory(5, stride), 0
    for cut in cuts:
        history.feed(ticks := np.arange(len(rows))[first : first + cut], rows[ticks], [])
        first += cut
    assert history.recent([4, 0, 1, 2, 3], 256) == rows[::stride][-256:, [4, 0, 1, 2, 3]].T.tolist()
    assert history.changed_at.tolist() == [int(np.argmax(column == column[-1])) for column in rows.T]


@pytest.mark.parametrize(
    ("tick_s", "until", "ticks"),
    [
        (1 / 60, None, 60),
        (60, 86400, 24),
        (60, None, 60),
        (60, 600, 1),
        (0.001, 600, 1000),
        (1e-4, 0.6, 100),
        (0.1, 0, 10),
    ],
)
def test_a_trend_suits_the_tick(tick_s, until, ticks):
    assert ticks_a_sample(tick_s, until) == ticks
