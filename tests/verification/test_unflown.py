"""A case whose mission did not happen passes nothing, unless it says that it expects that."""

import pytest

from judged import judged_twin, ran, verified
from twins import MODELS, command, event, prim, program, run, ticking

SAME, LIGHT, HEAVY = (f'once(|me| set(find("/W/K"), "u", {amperes}))' for amperes in (1.0, 2.0, 20.0))
NEVER, NO = "wait_until(|me| elapsed_seconds() > 50.0)", "check(|me| false)"
SCENE = ticking(0.1) + prim(
    "W",
    program("K", "Gain.mo", "double inputs:u = 1"),
    prim("Apart", "double inputs:u = 0"),
    program("P", "p.rhai"),
    prim("Switch", "double outputs:on = 0"),
    event("go", "/W/Switch.outputs:on"),
    kind="Xform",
)


def task(*steps):
    return f"fn task(me) {{\nseq([{', '.join(steps)}]) }}\n"


def objective(keys):
    return f'fn mission(me) {{\n[objective("o", #{{ done: |me| false, {keys} }})] }}'


def twin(folder, script, ending="", measure="take: max"):
    files = {**MODELS, "p.rhai": script}
    until = f"1\ncomplete_on: {ending}" if ending else 1
    return judged_twin(folder, SCENE, files, "s.x < 10", f"port: /W/K.y, {measure}", until)


@pytest.mark.parametrize(
    ("script", "ending", "reason"),
    [
        (task("wait(0.2)", NO, HEAVY), "", "the task of /W/P (p.rhai:1) failed in check(p.rhai:2) at 0.2 s"),
        (task(NO, HEAVY), "until", "failed in check"),
        (task(NO, HEAVY), "TASK_FAILED", ""),
        (task('once(|me| emit("up"))', "wait(0.2)", NO, HEAVY), "up", "failed in check"),
        (task(f"retry(2, {NO})", HEAVY), "", "failed in check"),
        (task(f"force_fail({LIGHT})", HEAVY), "", "failed in force_fail"),
        (task(f"sel([seq([{NO}, {HEAVY}]), {LIGHT}])"), "", ""),
        (task(f"sel([seq([{NO}, {HEAVY}]), force_fail({LIGHT})])"), "", ""),
        (task(f"sel([{NO}, force_fail({NO})])"), "", "failed in check"),
        (task(NO, HEAVY) + f'fn on_event(me, e) {{ if e.name == "TASK_FAILED" {{ this.task = {LIGHT} }} }}', "", ""),
        (task(LIGHT, 'wait_for("go")', HEAVY), "", 'is still in wait_for("go"), with steps left'),
        (task(LIGHT, NEVER, HEAVY), "", "is still in wait_until(p.rhai:2)"),
        (task(LIGHT, NEVER, HEAVY), "until", ""),
        (task('once(|me| emit("up"))', NEVER, HEAVY), "up", ""),
        (task(LIGHT, NEVER), "", ""),
        (task("wait(5)", HEAVY), "", "is still in wait(5)"),
        (task(LIGHT, "wait(5)", HEAVY), "", "is still in wait(5), so it has yet to change /W/K.u"),
        (task(LIGHT, "wait(5)", HEAVY), "until", ""),
        (task(f"forever(seq([{LIGHT}, wait(5), {HEAVY}]))"), "", "yet to change"),
        (task(f"forever(seq([{LIGHT}, wait(0.3), {SAME}, wait(0.3)]))"), "", ""),
        (task(f"repeat(500, seq([{LIGHT}, wait(0.3)]))", HEAVY), "", "yet to change"),
        (task(LIGHT) + 'fn on_tick(me) { if elapsed_seconds() > 5.0 { set(find("/W/K"), "u", 20) } }', "", "for 5 s"),
        (task(f"forever(seq([{NEVER}, {HEAVY}]))"), "", ""),
        (task(f"repeat(2, seq([{LIGHT}, {NEVER}]))"), "", "is still in"),
        (task(f"par_all([forever({LIGHT}), seq([{NEVER}, {HEAVY}])])"), "", "is still in"),
        (task(f"par_race([forever({LIGHT}), seq([{NEVER}, {HEAVY}])])"), "", "is still in"),
        (task(f"par_race([forever({LIGHT}), {NEVER}])", HEAVY), "", "is still in"),
        (task(f"par_race([forever({LIGHT}), wait(5)])", HEAVY), "", "yet to change"),
        (task(f"par_race([seq([{LIGHT}, wait(5), {LIGHT}]), seq([{NEVER}, {HEAVY}])])"), "", ""),
        (task(f"forever({LIGHT})", HEAVY), "", "is still in forever()"),
        (task(f"par_race([seq([{LIGHT}, {NEVER}, {HEAVY}]), seq([wait(0.3)])])"), "", "timed out"),
        (task(NO, HEAVY) + 'fn on_event(me, e) { if e.name == "TASK_FAILED" { print("oh") } }', "", "failed in"),
        (task(f"par_race([seq([{NEVER}, {HEAVY}]), wait(0.5)])"), "", "timed out in wait_until(p.rhai:2)"),
        (task(f"par_race([seq([{NEVER}, {HEAVY}]), seq([wait(0.5), {LIGHT}])])"), "", ""),
        (task(f"par_race([{NEVER}, wait(0.5)])", LIGHT), "", ""),
        (task(f"par_race([seq([{NO}, {HEAVY}]), wait(0.5)])"), "", "failed in check(p.rhai:2)"),
        (task(f"par_race([seq([{NO}, {HEAVY}]), {NEVER}])"), "", "failed in check(p.rhai:2)"),
        (task(f"par_race([{NO}, wait(0.5)])", LIGHT), "", ""),
        (task(SAME, "wait(5)", HEAVY), "", "is still in wait(5), so it never changed /W/K.u"),
        (task(SAME, "wait(5)", HEAVY), "until", ""),
        (task(SAME, "wait(0.8)", "wait(5)", HEAVY), "", "never changed"),
        (task(SAME, "wait(5)", SAME), "", ""),
        (task(SAME, "wait(5)", 'once(|me| set(find("/W/Apart"), "u", 1.0))'), "", ""),
        (task(SAME, "wait(5)", "once(|me| up())") + 'fn up() { find("/W/K").set("u", 20.0) }', "", "never changed"),
        (task(f"retry(500, {NO})", HEAVY), "", "is still in retry(500)"),
        (task(f"par_all([seq([{SAME}, wait(5)]), seq([wait(5), {HEAVY}])])"), "", "never changed"),
        (f"fn on_start(me) {{ this.task = {LIGHT}; }}" + task(HEAVY), "", "fn task never runs"),
        (f"fn on_start(me) {{ if true {{ this.task = {LIGHT}; }} }}" + task(HEAVY), "", ""),
        ('fn on_tick(me) { if elapsed_seconds() == 0.53 { emit("up") } }', "", "no tick falls then"),
        ('fn on_tick(me) { if elapsed_seconds() == 0.5 { emit("up") } }', "", ""),
        (objective("fail: |me| true"), "", "objective o (p.rhai:2) failed at 0 s"),
        (objective("fail: |me| true"), "MISSION_FAILED", ""),
        (objective('on_complete: |me| emit("x")'), "", "objective o is not complete"),
        (objective(""), "", ""),
    ],
)
def test_a_mission_that_fell_short(tmp_path, script, ending, reason):
    result = ran(twin(tmp_path, script, ending))
    assert result.status == ("inconclusive" if reason else "pass"), result.reason
    assert reason in result.reason


def test_a_case_is_judged_as_things_stood_at_its_own_end(tmp_path):
    late = task(LIGHT, "wait(1.5)", NO)
    assert run(twin(tmp_path / "a", late), 2).requirements[0].status == "pass"
    stuck = task("wait_until(|me| elapsed_seconds() > 1.5)", HEAVY)
    assert run(twin(tmp_path / "b", stuck), 2).requirements[0].status == "inconclusive"
    assert verified(twin(tmp_path / "c", stuck)).status == "inconclusive"


def test_a_contingency_that_never_came_takes_nothing_from_a_mission_that_went_on(tmp_path):
    working = 'forever(once(|me| set(find("/W/K"), "u", elapsed_seconds())))'
    assert verified(twin(tmp_path, task(f"par_all([{working}, seq([{NEVER}, {HEAVY}])])"))).status == "pass"


def test_a_window_that_an_event_closed_needs_no_later_step(tmp_path):
    script = task("wait(0.5)", 'once(|me| emit("up"))', NEVER, HEAVY)
    assert verified(twin(tmp_path, script, measure="take: max, to: up")).status == "pass"


def test_run_fails_if_it_completed_a_case_and_did_not_show_it(tmp_path, capsys):
    folder = twin(tmp_path / "a", task(NO, HEAVY))
    assert [command(capsys, "run", folder, *words)[0] for words in ([], ["--until", 0.5], ["--until", 2])] == [1, 0, 1]
    assert command(capsys, "run", twin(tmp_path / "b", task(LIGHT)))[0] == 0


def test_a_quantity_that_a_script_notes_after_the_case_ends(tmp_path):
    note = prim("Note", 'double outputs:speed = 0 (customData = {string unit = "m/s"})')
    script = 'fn on_tick(me) { if elapsed_seconds() > 1.5 { set(find("/Note"), "speed", 9.0) } }'
    scene = ticking(0.1) + note + program("P", "p.rhai")
    folder = judged_twin(
        tmp_path,
        scene,
        {"p.rhai": script},
        "s.x < 2 [m/s]",
        "port: /Note.speed, take: last",
        1,
        "attribute x : SpeedValue;",
    )
    assert "no script ever wrote" in run(folder, 2).requirements[0].reason
