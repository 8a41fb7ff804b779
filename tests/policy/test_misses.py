"""A call that is refused, or that finds nothing, stops the run unless the script can tell."""

import pytest

from twins import prim, problems, program, run, ticking, write_twin

SCENE = (
    ticking(1)
    + prim("Lamp", "double inputs:on = 0", "double lunco:param:size = 2")
    + prim("Owner", program("Script", "s.rhai"), kind="Xform")
)
HELPERS = """
fn lamp() { find("/Lamp") }
fn put(port) { if true { return set(lamp(), port, 1.0); } }
fn is_high(level) { level > 5 }
fn or_zero(level) { if level == () { 0 } else { level } }
"""


def twin(folder, line):
    return write_twin(folder, SCENE, {"s.rhai": f"{HELPERS}\n{line}\n"})


def started(code):
    return f"fn on_start(me) {{ {code}; this.done = true; }}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (started('set(lamp(), "onn", 1.0)'), "onn"),
        (started('lamp().set("onn", 1.0)'), "onn"),
        (started('let ok = set(lamp(), "onn", 1.0)'), "onn"),
        (started('for port in ["onn"] { set(lamp(), port, 1.0) }'), "onn"),
        (started('["onn"].map(|port| set(lamp(), port, 1.0))'), "onn"),
        (started('put("onn")'), "onn"),
        ('fn on_tick(me) { put("onn") }', "onn"),
        ('fn task(me) { seq([check(|me| true), once(|me| put("onn"))]) }', "onn"),
        ('fn task(me) { seq(compile_timeline([#{cmd: "SetPort"}])) }', "SetPort"),
        (started('cmd("SetPorts", #{target: lamp(), writes: [["onn", 1.0]]})'), "onn"),
        (started('cmd("SetPort")'), "SetPort"),
        (started("drive(lamp(), 1.0, 0.0)"), "throttle"),
        (started("if nav_to(lamp(), [9, 0, 0], 1.0, 1.0) { }"), "throttle"),
        (started('if get(lamp(), "onn") > 0 { }'), "onn"),
        (started('let level = get(lamp(), "onn"); if level == 1.0 { }'), "onn"),
        (started('this.level = get(lamp(), "onn"); if 2 < this.level { }'), "onn"),
        (started('if is_high(get(lamp(), "onn")) { }'), "onn"),
        (started('if param(lamp(), "girth") > 1 { }'), "girth"),
        (started('if get_twin_setting("none") == "a" { }'), "none"),
        (started('let id = find("/Lmap"); if speed(id) < 1 { }'), "/Lmap"),
        (started('if me == find("/Lmap") { }'), "/Lmap"),
        (started('if distance(me, "/Lmap") < 2 { }'), "/Lmap"),
        (started('if is_tipped("/Lmap", 30) { }'), "/Lmap"),
    ],
)
def test_a_miss_that_the_script_cannot_tell_is_a_fault(tmp_path, line, cause):
    (fault,) = (item for item in run(twin(tmp_path, line), 1).diagnostics if item.severity == "error")
    assert (fault.code, fault.file.endswith("s.rhai")) == ("script-error", True)
    assert cause in fault.message


@pytest.mark.parametrize(
    "line",
    [
        started('if !set(find("/Lamp"), "onn", 1.0) { emit("told") }'),
        started('let ok = put("onn"); if !ok { emit("told") }'),
        started('if !cmd("SetPort").ok { emit("told") }'),
        started('try { put("onn"); } catch { emit("told") }'),
        'fn task(me) { sel([check(|me| put("onn")), once(|me| emit("told"))]) }',
        started('let level = get(find("/Lamp"), "onn"); if level == () || level > 5 { emit("told") }'),
        started('if (get(lamp(), "onn") ?? 9) > 5 { emit("told") }'),
        started('if or_zero(get(lamp(), "onn")) < 5 { emit("told") }'),
        started('this.id = find("/Lmap"); if this.id < 0 { emit("told") } else { speed(this.id); }'),
        started('if find("/Lmap") != -1 { set(find("/Lmap"), "on", 1.0); } else { emit("told") }'),
        started('if get(find("/Lmap"), "on") == () { emit("told") }'),
        started('if find_or_none("/Lmap") == () { emit("told") }'),
    ],
)
def test_a_script_that_looks_at_the_result_goes_on(tmp_path, line):
    outcome = run(twin(tmp_path, line), 2)
    assert [item for item in outcome.diagnostics if item.severity == "error"] == []
    assert "told" in [event.name for event in outcome.events]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('fn task(me) { seq([wait(1e6), once(|me| set(find("/Lamp"), "onn", 1.0))]) }', "missing-port"),
        (started('set(find("/Lmap"), "on", 1.0)'), "missing-prim"),
        ('fn on_tik(me) { put("on") }', "bad-hook"),
        ('fn onStart(me) { put("on") }', "bad-hook"),
        ('fn task(me) { wait_until(|me| find("/Lamp").get("onn") > 0.5) }', "missing-port"),
    ],
)
def test_a_miss_that_is_spelt_out_is_refused_before_the_run(tmp_path, capsys, line, code):
    assert problems(capsys, twin(tmp_path, line)) == [(code, "s.rhai", line)]
