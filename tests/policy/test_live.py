"""Working with the scripts of a running mission, through the command table."""

import pytest

from luncosim_core.commands import CommandError
from policy.live import Live

COUNTER = """
    const STEP = 2;
    fn twice(x) { 2 * x }
    fn on_start(me) { this.count = 0; }
    fn on_tick(me) { this.count += STEP; }
    fn on_stop(me) { emit("old_stopped"); }
    fn task(me) { seq([wait(1), wait_for("go_on"), once(|me| emit("go_on"))]) }
"""


@pytest.fixture
def live(tmp_path):
    with Live(tmp_path, COUNTER) as live:
        yield live


def test_inspection_shows_the_state_and_the_active_node(live):
    first = live.send("ScriptInspect")
    assert (first.state, first.task, first.running) == ({"count": 2}, "running", True)
    assert first.active_node.startswith("wait(")
    live.run.advance(60)
    assert live.send("ScriptInspect", target="/Box").active_node == 'wait_for("go_on")'
    assert live.send("ScriptStatus", target="/Box/Policy").state == "ready"


def test_a_reload_stops_the_old_script_and_starts_the_new_at_the_next_tick(live):
    live.edit('fn on_start(me) { emit("new_started"); this.fresh = true; }')
    live.send("ReloadScript")
    assert live.send("ScriptInspect").generation == 0
    live.run.advance(1)
    assert live.events() == [("old_stopped", 1), ("new_started", 1)]
    inspection = live.send("ScriptInspect")
    assert (inspection.generation, inspection.state, live.run.what_if) == (1, {"fresh": True}, True)
    ((name, parameters),) = live.recorded_commands()
    assert name == "RunScenario" and "new_started" in parameters["source"]


@pytest.mark.parametrize("edit", ["fn on_tick(me) { let = ; }", "fn on_tick(me) { emitt(1); }", "fn on_tick() {}"])
def test_an_edit_that_is_plainly_broken_is_refused(live, edit):
    live.edit("\n" + edit)
    with pytest.raises(CommandError, match=r"policy\.rhai:2"):
        live.send("ReloadScript")
    live.run.advance(2)
    assert live.send("ScriptInspect").state == {"count": 6}
    assert (live.send("ScriptStatus").ok, live.run.what_if, live.events()) == (False, False, [])


@pytest.mark.parametrize("edit", ['throw "no";', "fn on_start(me) { loop {} }", "fn task(me) { 3 }"])
def test_an_edit_that_fails_to_start_leaves_the_old_script_running(live, edit):
    live.edit(edit)
    live.send("ReloadScript")
    live.run.advance(2)
    inspection = live.send("ScriptInspect")
    assert (inspection.state, inspection.generation, live.run.fault) == ({"count": 6}, 0, None)
    assert inspection.status.state == "error"


def test_an_expression_sees_the_script_and_changes_nothing(live):
    reply = live.send("RunRhai", code='print(name(me)); [twice(this.count), STEP, get(me, "level")]')
    assert (reply.value, reply.stdout, live.run.what_if) == ([4, 2, 1.0], "/Box\n", False)
    for code, words in (("1 +", ":1:4: the script ends early"), ("loop {}", "operations"), ("nothing(1)", "nothing")):
        with pytest.raises(CommandError, match=words):
            live.send("RunRhai", code=code)


@pytest.mark.parametrize(
    ("code", "probe"),
    [
        ('set(me, "level", 5)', 'get(me, "level") == 5.0'),
        ('try { cmd("SetPort", #{api_id: me, name: "level", value: 5}) } catch { }', 'get(me, "level") == 5.0'),
        ("this.extra = 1", "this.extra == 1"),
    ],
)
def test_code_that_changes_the_run_waits_for_the_tick_and_is_recorded(live, code, probe):
    assert live.send("RunRhai", code=code) is None
    assert live.send("RunRhai", code=probe).value is False
    live.run.advance(1)
    assert live.send("RunRhai", code=probe).value is True
    assert live.run.what_if
    assert [name for name, _ in live.recorded_commands()] == ["ApplyRhai"]


def test_a_script_can_be_paused_and_stopped(live):
    live.send("SetScenarioPaused", paused=True)
    live.run.advance(5)
    live.send("SetScenarioPaused", paused=False)
    live.run.advance(1)
    live.send("StopScenario")
    live.run.advance(5)
    assert live.send("ScriptInspect").state == {"count": 4}
    assert (live.send("ScriptStatus").state, live.events()) == ("idle", [("old_stopped", 7)])


def test_status_gives_the_place_of_a_fault(tmp_path):
    with Live(tmp_path, "fn on_tick(me) {\n  if sim_tick() == 3 { [1][sim_tick()] }\n}") as live:
        live.run.advance(9)
        status = live.send("ScriptStatus")
        assert (status.state, status.diagnostics[0].line) == ("error", 2)


def test_an_operators_override_beats_a_scripts_set_ports(tmp_path):
    script = 'fn on_tick(me) { cmd("SetPorts", #{target: me, writes: [["level", sim_tick()]]}); }'
    with Live(tmp_path, script) as live:
        live.send("SetPorts", target="/Box", writes=[["level", -1]])
        live.run.advance(3)
        assert live.send("GetPort", api_id="/Box", name="level") == -1
        live.send("ReleasePort", api_id="/Box", name="level")
        live.run.advance(1)
        assert live.send("GetPort", api_id="/Box", name="level") == 4
