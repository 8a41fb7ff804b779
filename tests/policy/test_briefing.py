import random
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import msgspec
import pytest

from luncosim_core.commands import CommandError
from luncosim_runtime.control.handlers import from_outside
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.briefing import Briefing
from policy import live as living
from policy.live import SCENE, Live
from traverse.grounds import follower, plane, twin
from twins import prim, program, run, write_twin

ASK = 'ask("route", "Which way?", ["left", "right"], 2, "left")'


def task(tree):
    return f"fn task(me) {{ {tree} }}"


def brief(live):
    (script,) = live.send("ReadBrief").scripts
    return script


def states(live):
    return [(node.label.partition("(")[0], node.state) for node in brief(live).nodes]


def waits(live):
    return [(it.waits, it.until) for it in brief(live).nodes if it.waits or it.until]


@contextmanager
def opened(path):
    """Gives a function that asks the record something at a tick."""
    session = Session("test", "test")
    playback = Playback(path, read_contents(path, print))
    session.show(OpenRecord(playback))

    def ask(tick, query="ReadBrief"):
        playback.seek(tick)
        return from_outside(session, query, {}, "day")

    with playback.record:
        yield ask


def entries(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*), sum(length(json)) FROM journal WHERE topic LIKE '/%'").fetchone()


def test_each_kind_of_wait_is_named(tmp_path):
    tree = f'par_all([wait(3), wait_for("go"),\n wait_until(|me| false), {ASK}, repeat(4, wait(0.25))])'
    with Live(tmp_path, task(tree)) as live:
        live.run.advance(20)  # a round takes 15 ticks, and the next starts one later
        assert waits(live) == [
            ("", 3),
            ("event go", None),
            ("condition policy.rhai:2", None),
            ("decision route", 2),
            ("round 2 of 4", None),
            ("", pytest.approx(31 / 60)),
        ]
        assert live.session.status().decisions == 1
        live.run.advance(100)
        assert live.session.status().decisions == 0


def test_a_node_that_is_used_twice_is_active_in_one_place(tmp_path):
    with Live(tmp_path, task("let nap = wait(1); seq([nap, nap, nap])")) as live:
        live.run.advance(70)
        assert [state for _, state in states(live)] == ["running", "complete", "running", "pending"]


def test_a_guard_that_fails_drops_what_it_guarded(tmp_path):
    guarded = "reactive_seq([check(|me| sim_tick() < 5), wait(9), wait(1)])"
    with Live(tmp_path, task(f"sel([{guarded}, par_race([wait(0.5), wait(7)]), wait(2)])")) as live:
        assert [state for _, state in states(live)[2:5]] == ["complete", "running", "pending"]
        live.run.advance(60)
        assert states(live) == [
            ("sel", "complete"),
            ("reactive_seq", "failed"),
            ("check", "failed"),
            ("wait", "dropped"),
            ("wait", "skipped"),
            ("par_race", "complete"),
            ("wait", "complete"),
            ("wait", "dropped"),
            ("wait", "skipped"),
        ]


def test_objectives_say_what_they_wait_for(tmp_path):
    script = """fn mission(me) { [
        objective("a", #{text: "Hold", done: |me| true, dwell: 1}),
        objective("b", #{requires: ["a"], requires_event: "go"})] }"""
    with Live(tmp_path, script) as live:
        goals = [(goal.state, goal.waits) for goal in brief(live).objectives]
        assert goals == [("active", "condition policy.rhai:2 for 1 s"), ("pending", "objective a")]
        live.run.advance(70)
        assert [(goal.state, goal.waits) for goal in brief(live).objectives] == [
            ("complete", ""),
            ("active", "event go"),
        ]


def random_tree(chance, depth):
    if not depth or chance.random() < 0.2:
        period = chance.randint(2, 9)
        leaves = ["once(|me| 1)", f"wait({period / 60})", f"wait_until(|me| sim_tick() % {period} == 0)"]
        return chance.choice([*leaves, f"check(|me| sim_tick() % {period} != 3)"])
    kind = chance.choice(
        ["seq", "seq", "sel", "par_all", "par_race", "reactive_seq", "reactive_sel", "invert", "retry"]
    )
    kind = "forever" if chance.random() < 0.1 else kind
    if kind in ("invert", "retry", "forever"):
        return f"{kind}({'3, ' * (kind == 'retry')}{random_tree(chance, depth - 1)})"
    return f"{kind}([{', '.join(random_tree(chance, depth - 1) for _ in range(3))}])"


@pytest.mark.parametrize("seed", range(30))
def test_a_record_shows_each_tick_as_the_run_did(tmp_path, seed):
    tree = random_tree(random.Random(seed), 3)
    with Live(tmp_path, task(f"repeat(9, force_ok({tree}))")) as live:
        seen = []
        for _ in range(50):
            seen.append(live.send("ReadBrief"))
            live.run.advance(1)
    with opened(live.run.record.path) as ask:
        assert [ask(tick) for tick in range(50)] == seen


def test_a_record_follows_an_operator_and_keeps_the_last_state(tmp_path):
    orders = [
        ("AnswerDecision", {"name": "route", "choice": "right"}),
        ("SetScenarioPaused", {"paused": True}),
        ("StopScenario", {}),
        ("RunScenario", {"target": "", "source": task('wait_for("new")')}),
    ]
    with Live(tmp_path, task(f"seq([{ASK}, wait(9)])")) as live:
        seen = [brief(live)]
        for name, parameters in orders:
            live.send(name, **parameters)
            live.run.advance(1)
            seen.append(brief(live))
    assert [(it.state, len(it.decisions)) for it in seen] == [
        ("running", 1),
        ("running", 0),
        ("paused", 0),
        ("stopped", 0),
        ("running", 0),
    ]
    with opened(live.run.record.path) as ask:
        assert [ask(tick).scripts[0] for tick in range(5)] == seen


def test_a_fault_and_a_refused_edit_have_their_lines(tmp_path):
    with Live(tmp_path, task('seq([wait(0.1),\n once(|me| { throw "no fuel" })])')) as live:
        live.edit("\n\nfn task(me) { ) }")
        with pytest.raises(CommandError):
            live.send("ReloadScript")
        live.run.advance(20)
        faulted = brief(live)
    assert (faulted.state, [problem.line for problem in faulted.problems]) == ("error", [2, 3])
    assert "no fuel" in faulted.problems[0].message
    with opened(live.run.record.path) as ask:
        assert ask(20).scripts == [faulted]
        assert ask(3).scripts[0].state == "running"


def test_a_wide_and_deep_tree_is_cut_around_its_active_node(tmp_path):
    tree = """let row = []; for at in 0..300 { row.push(once(|me| 1)); }
        let tree = wait_for("deep"); for level in 0..60 { tree = seq([seq(row), wait(0), tree] + row.extract(0, 40)); }
        tree"""
    with Live(tmp_path, task(tree)) as live:
        nodes = brief(live).nodes
    assert [(node.depth, node.waits) for node in nodes if node.waits] == [(60, "event deep")]
    assert len(nodes) < 700
    assert any(node.label == "seq, 300 nodes" for node in nodes)


def test_long_texts_and_lists_are_cut(tmp_path):
    script = """fn long() { let text = "x"; text.pad(50000, "x"); text }
        fn task(me) { let all = []; for at in 0..100 { all.push(ask("q" + at, "?", ["a"], 9, "a")); }
            par_all(all + [wait_for(long())]) }"""
    with Live(tmp_path, script) as live:
        assert (len(brief(live).decisions), brief(live).more_decisions) == (20, 80)
        assert len(msgspec.json.encode(brief(live))) < 20_000


def test_of_many_scripts_those_that_ask_come_first_and_a_filter_finds_the_rest(tmp_path):
    scene = "".join(prim(f"P{at:03}", program("S", "asks.rhai" if at == 59 else "policy.rhai")) for at in range(60))
    (tmp_path / "asks.rhai").write_text(task(ASK))
    with patch.object(living, "SCENE", scene), Live(tmp_path, task(f"seq([{'wait(1), ' * 98}])")) as live:
        found = live.send("ReadBrief")
        assert (found.scripts[0].path, len(found.scripts), found.more_scripts) == ("/P059/S", 21, 39)
        assert [script.path for script in live.send("ReadBrief", containing="p058").scripts] == ["/P058/S"]


def test_the_journal_grows_with_changes_and_is_bounded(tmp_path):
    def journal(name, tree):
        return run(write_twin(tmp_path / name, SCENE, {"policy.rhai": task(tree)}), 200)

    assert entries(journal("still", "wait(900)").record)[0] == 1
    assert entries(journal("looping", "forever(once(|me| 1))").record)[0] == 1
    busy = journal("busy", "forever(seq([wait(0.01), wait(0.01)]))")
    assert entries(busy.record)[0] < (20_000 + 12_000) / 25 + 2  # each entry costs 25 rows
    with opened(tmp_path / busy.record) as ask:
        assert [ask(tick).scripts[0].thinned for tick in (10, 11_000)] == [False, True]
    with patch.object(Briefing, "_journal"):
        assert journal("unjournalled", "forever(seq([wait(0.01), wait(0.01)]))").digest == busy.digest


def test_a_format_1_record_says_that_it_has_no_such_state(tmp_path):
    path = tmp_path / run(write_twin(tmp_path, SCENE, {"policy.rhai": task("wait(1)")}), 1).record
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TABLE journal; PRAGMA user_version = 1;")
    with opened(path) as ask:
        for query in ("ReadBrief", "BriefChecksum", "ReadScenery"):
            with pytest.raises(CommandError, match="format 1, which holds no script state"):
                ask(0, query)


def test_a_drive_names_its_corner_and_has_no_countdown(tmp_path):
    route = prim("Route", "double2[] lunco:route:latLon = [(0, 0), (0.001, 0), (0.002, 0)]")
    steps = 'drive_between(me, "/Site/Route", 0, 1, 1.0, 0.0), drive_to(me, route_station("/Site/Route", 2), 1.0, 0.0)'
    with opened(Path(run(twin(tmp_path, plane(0), steps, follower(), route), 10).record)) as ask:
        drives = [(it.label, it.waits, it.until) for it in ask(5).scripts[0].nodes if "drive_to" in it.label]
    assert drives[1:] == [("drive_to(corner 1)", "arrival at corner 1", None), ("drive_to(corner 2)", "", None)]
