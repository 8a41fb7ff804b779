"""A script's PASS stands only if it could have failed. A 10 kg ball falls 0.5 m at 14.58 m/s2, and hits at 3.82 m/s."""

import pytest

from traverse.grounds import follower, twin
from twins import MANIFEST, command, prim, program, write_twin

CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
MODEL = """package P { requirement <R> r { doc /* It lands well. */ } requirement <M> m { doc /* It is light. */ }
    verification def V { objective { verify r; } } }"""
SPAN = (
    "case: Span\nuntil: 0.5\ncriteria: {M: m <= 100 kg}\nmeasures: {m: {port: /B.mass, take: first}}\nscene: scene.usda"
)
BALL = prim(
    "B",
    "double radius = 0.5",
    "float physics:mass = 10",
    "double3 xformOp:translate = (0, 1, 0)",
    'uniform token[] xformOpOrder = ["xformOp:translate"]',
    kind="Sphere",
    meta='prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]',
)
GROUND = prim("G", 'uniform token axis = "Y"', kind="Plane", meta='prepend apiSchemas = ["PhysicsCollisionAPI"]')
GRAVITY = prim("Physics", "float physics:gravityMagnitude = 14.58", kind="PhysicsScene")
TOUCH = 'token lunco:event:name = "{}"', "float inputs:trigger.connect = </B.outputs:contact>"
LANDED = prim(
    "L", *(it.format("landed") for it in TOUCH), "double lunco:event:qualificationTime = 0.1", kind="LunCoEvent"
)
PEAK = "this.x = max(this.x, speed(b));"
SAMPLED = f"if sim_tick() % 6 == 0 {{ {PEAK} }}"
COUNT = 'if get(b, "position_y") < {} && speed(b) > 3.0 {{ this.x += 1.0; }}'
NOTE = 'if e.name == "{}" {{ this.x = speed(find("/B")); }}'
HIT = 'if e.name == "COLLISION_START" && entered(e, {}) {{ this.x += 1.0; }}'


def judged(capsys, folder, tick, check, event="", ground=GROUND):
    script = f"""fn on_start(me) {{ this.x = 0.0; this.v = 0.0; this.done = false; }}
        fn on_tick(me) {{ let b = find("/B"); {tick}
            if !this.done && elapsed_seconds() >= 0.45 {{ this.done = true; report_verdict([{check}], "t", "V"); }} }}
        """
    script += event and f"fn on_event(me, e) {{ {event} }}"
    return row_of(capsys, folder, script, ground)


def row_of(capsys, folder, script, ground=GROUND):
    files = {"twin.toml": MANIFEST + CASE, "p.rhai": script, "r.sysml": MODEL, "m.verify.yaml": SPAN}
    limit = ["double lunco:param:most = 5"] * ("param(" in script)
    write_twin(folder, GRAVITY + BALL + ground + program("P", "p.rhai", *limit), files)
    _, result = command(capsys, "verify", folder, "--all", "--jobs", "1")
    return next(it for it in result["requirements"] if it["name"] == "P::r")


@pytest.mark.parametrize(
    ("tick", "check", "event", "reason"),
    [
        (SAMPLED, 't_max(this.x, 5.0, "v"), t_true(b >= 0, "b"), t_true(find_or_none("/X") == (), "x")', "", ""),
        ('if speed(b) > 5.0 && get(b, "position_y") < 1.0 { this.x = 1.0; }', 't_true(this.x == 0.0, "v")', "", ""),
        ("", 't_true(this.x > 0.0, "lands")', HIT.format('find("/B")'), ""),
        ("", 't_true(this.x == 0.0, "clear")', HIT.format("me"), "p.rhai:3 could not have failed"),
        ("", 't_true(true, "done")', "", "/P could not have failed"),
        ("", 't_rel(world_pos(b)[1], world_pos(b)[1], 1.0, "y"), t_max(speed(b), 5.0, "v")', "", "could not have"),
        (f"if world_pos(b)[1] > 2.0 {{ {PEAK} }}", 't_max(this.x, 3.0, "v")', "", "no reading of that reached it"),
        (
            "if sim_tick() == 0 { this.v = speed(b); } this.x = max(this.x, this.v);",
            't_max(this.x, 3.0, "v")',
            "",
            "which reached 3.",
        ),
        (SAMPLED, 't_max(this.x, 3.7, "v")', "", "p.rhai:2 samples speed(/B), which reached 3."),
        (
            'this.x = max(this.x, get(b, "contact_force"));',
            't_true(this.x < 6000.0, "load")',
            "",
            "samples /B.contact_force",
        ),
        ('if find_or_none("/Bb") != () { this.x = 9.0; }', 't_max(this.x + speed(b), 5.0, "v")', "", "no prim /Bb"),
        ('this.x = max(this.x, abs(get(b, "roll")));', 't_max(this.x, 10.0, "deg")', "", "or above 3.142 rad"),
        (PEAK, 't_max(this.x, 5.0, "v"), t_max(tilt_deg(b), 200.0, "tilt")', "", "or above 180"),
        (COUNT.format(0.1), 't_true(this.x == 0.0, "v")', "", "/B.position_y is never below 0.5 m"),
        (PEAK, 't_true(this.x <= 3.0 || world_pos(b)[1] < 2.0, "v")', "", "look for an ||"),
        ("", 't_max(this.x, 3.0, "v")', NOTE.format("COLLISION_START"), "after an impact, whose 3.7"),
        ("", 't_max(this.x, 5.0, "v")', NOTE.format("COLLISION_START"), ""),
        ("let i = [1, 2][(speed(b) / 9.0).to_int()];", 't_max(this.x, 3.0, "v")', "", "its value stays 0"),
        (f"let i = [1, 2][(speed(b) / 9.0).to_int()]; {PEAK}", 't_true(this.x < 5.0, "v")', "", ""),
        ("this.v = speed(b);", 't_true(this.x <= param(me, "most"), "v")', "", "its value stays true"),
        (PEAK, 't_true(this.x <= param(me, "most"), "v")', "", ""),
        ('let most = param(me, "most");', 't_true(most < 9.0, "most")', "", ""),
    ],
)
def test_a_pass_could_have_failed(capsys, tmp_path, tick, check, event, reason):
    row = judged(capsys, tmp_path, tick, check, event)
    assert row["status"] == ("inconclusive" if reason else "pass"), row
    assert reason in row.get("reason", "")


@pytest.mark.parametrize(
    ("wait", "check", "reason"),
    [
        ('wait_for("landed")', 't_range(get(b, "velocity_y"), -3.0, 3.0, "v")', "after an impact"),
        ('wait_for("landed")', 't_max(get(b, "contact_force"), 500.0, "load")', "after an impact"),
        ('wait_for("COLLISION_START"), wait(0.2)', 't_max(speed(b), 0.1, "rest")', ""),
        ("wait_until(|me| speed(b) >= 2.1)", 't_range(speed(b), 2.1, 3.0, "v")', ""),
        ('wait_until(|me| get(b, "speed") >= 2.1)', 't_range(get(b, "speed"), 2.1, 3.0, "v")', ""),
        (
            'timeline_step(#{cmd: "SetPorts", params: #{target: b, writes: [["force_x", 1.0]]}})',
            't_max(0.0 * dt(), 1.0, "v")',
            "could not",
        ),
    ],
)
def test_a_check_after_a_wait(capsys, tmp_path, wait, check, reason):
    script = f"""fn task(me) {{ let b = find("/B"); seq([{wait}, once(|me| report_verdict([{check}], "t", "V"))]) }}"""
    row = row_of(capsys, tmp_path, script, GROUND + LANDED)
    assert (row["status"], reason in row.get("reason", "")) == ("inconclusive" if reason else "pass", True), row


@pytest.mark.parametrize("limit", ["policy.transcript._MOST_ANSWERS", "run.script_trials._MOST_TICKS"])
def test_a_pass_that_could_not_be_tried_is_none(capsys, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"luncosim_runtime.{limit}", 10)
    row = judged(capsys, tmp_path, PEAK, 't_max(this.x, 5.0, "v")')
    assert (row["status"], "the PASS of /P could not be tried" in row["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize(("limit", "reason"), [("5.0", ""), ("this.x + 1.0", "could not have failed")])
def test_a_verdict_from_on_stop_is_tried(capsys, tmp_path, monkeypatch, limit, reason):
    monkeypatch.setattr("luncosim_runtime.run.run.MAX_TICKS", 40)
    script = f"""fn on_start(me) {{ this.x = 0.0; }} fn on_tick(me) {{ let b = find("/B"); {PEAK} }}
        fn on_stop(me) {{ report_verdict([t_true(this.x <= {limit}, "v")], "t", "V"); }}"""
    row = row_of(capsys, tmp_path, script)
    assert (row["status"], reason in row.get("reason", "")) == ("inconclusive" if reason else "pass", True), row


def test_an_event_that_cannot_come_is_not_forced(capsys, tmp_path):
    row = judged(capsys, tmp_path, "", 't_true(this.x == 0.0, "clear")', HIT.format('find("/B")'), ground="")
    assert row["status"] == "inconclusive"
    assert "no body has anything to collide with" in row["reason"]


@pytest.mark.parametrize(("value", "status"), [("elapsed_seconds()", "pass"), ("0.0", "inconclusive")])
def test_a_drive_is_replayed(capsys, tmp_path, value, status):
    check = f'once(|me| report_verdict([t_max({value}, 200.0, "time")], "t", "V"))'
    span = SPAN.replace("0.5", "30").replace("/B.mass", "/Site/Rover.speed").replace("100 kg", "9 m/s")
    files = {"twin.toml": MANIFEST + CASE.replace("p.rhai", "plan.rhai"), "r.sysml": MODEL, "m.verify.yaml": span}
    twin(tmp_path, lambda x, y: 0 * x, f"drive_to(me, [0, 0, -3], 1.0, 0.5), {check}", follower(), files=files)
    _, result = command(capsys, "verify", tmp_path, "--all", "--jobs", "1")
    assert next(it for it in result["requirements"] if it["name"] == "P::r")["status"] == status, result


@pytest.mark.parametrize(("equation", "reason"), [("60 * time", ""), ("min(600 * time, 80)", "in any run")])
def test_a_model_may_keep_a_check_from_failing(capsys, tmp_path, equation, reason):
    check = 'report_verdict([t_true(get(find("/A"), "p") < 100.0, "p")], "t", "V")'
    files = {"twin.toml": MANIFEST + CASE, "r.sysml": MODEL}
    files["p.rhai"] = f"fn task(me) {{ seq([wait(0.2), once(|me| {check})]) }}"
    files["A.mo"] = f'model A output Real p(unit = "W") = {equation}; end A;'
    files["m.verify.yaml"] = SPAN.replace("0.5", "0.3").replace("/B.mass", "/A.p").replace("kg", "W")
    write_twin(tmp_path, program("A", "A.mo") + program("P", "p.rhai"), files)
    _, result = command(capsys, "verify", tmp_path, "--all", "--jobs", "1")
    row = next(it for it in result["requirements"] if it["name"] == "P::r")
    assert (row["status"], reason in row.get("reason", "")) == ("inconclusive" if reason else "pass", True), row


PULSE, DECAY = "if time > 0.1 and time < 0.2 then 80 else 20", "20 + 60 * exp(-20 * time)"
CYCLE = "if mod(time, 0.16) < 0.08 then 80 else 20"


@pytest.mark.parametrize(
    ("load", "tick", "check", "is_sound"),
    [
        (PULSE, "this.x = p;", 't_max(this.x, 50.0, "p")', False),
        (PULSE, "this.ok = p <= 50.0;", 't_true(this.ok, "p")', False),
        (PULSE, "let ok = true; if p > 50.0 { ok = false; }", 't_true(ok, "p")', False),
        (CYCLE, "this.x = p;", 't_max(this.x, 50.0, "p")', False),
        (DECAY, "this.x = p;", 't_max(this.x, 50.0, "p")', True),
        (PULSE, "this.x = p;", 't_max(this.x, 90.0, "p")', True),
        (PULSE, "this.x = p;", 't_max(p, 50.0, "p")', True),
        (PULSE, "if p > 50.0 { this.x = elapsed_seconds(); }", 't_max(this.x, 0.25, "p")', True),
    ],
)
def test_a_pass_on_the_last_of_many_readings(capsys, tmp_path, load, tick, check, is_sound):
    files = {"twin.toml": MANIFEST + CASE, "r.sysml": MODEL}
    files["p.rhai"] = f"""fn on_start(me) {{ this.x = 0.0; this.done = false; }}
        fn on_tick(me) {{ let p = get(find("/A"), "p"); {tick}
            if !this.done && elapsed_seconds() >= 0.28 {{ this.done = true;
                report_verdict([{check}], "t", "V"); }} }}"""
    files["A.mo"] = f'model A output Real p(unit = "W"); equation p = {load}; end A;'
    files["m.verify.yaml"] = SPAN.replace("0.5", "0.3").replace("/B.mass", "/A.p").replace("kg", "W")
    write_twin(tmp_path, program("A", "A.mo") + program("P", "p.rhai"), files)
    _, result = command(capsys, "verify", tmp_path, "--all", "--jobs", "1")
    row = next(it for it in result["requirements"] if it["name"] == "P::r")
    assert (row["status"] == "pass", "only the last reading" in row.get("reason", "")) == (is_sound, not is_sound), row
