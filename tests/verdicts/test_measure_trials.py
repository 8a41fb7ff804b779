"""A measured pass that rests on a script stands only if it could have failed. A box warms from 280 K to 311.6 K."""

import pytest

from twins import MANIFEST, command, prim, program, write_twin

BOX = """model Box
  parameter Real C(unit="J/K") = 1; parameter Real G(unit="W/K") = 1; parameter Real Ta(unit="K") = 280;
  parameter Real P(unit="W") = 50; parameter Real k(unit="1/s") = 1; parameter Real top(unit="K") = 308;
  input Real q(unit="W") = 0;
  output Real T(unit="K", start=280, fixed=true);
  output Real fill(unit="1", min=0, max=1, start=0.5, fixed=true);
  output Real soc(start=0.5, fixed=true);
  output Boolean hot; output Boolean alarm;
equation
  C * der(T) = P + q - G * (T - Ta); der(fill) = k * (1 - fill); der(soc) = k * (1 - soc);
  hot = T > top; alarm = {};
end Box;"""
SHOWN = 'model Shown input Real u(unit="K") = 280; output Real y(unit="K"); equation y = u; end Shown;'
NOTES = "float inputs:flag = 0", "float inputs:n = 0"
ALARM, COUNT = "x == 0", "{count_of: alarm}"


def judged(capsys, folder, script, limit=ALARM, measure=COUNT, alarm="false", more=""):
    for port in ("T", "hot", "fill", "soc"):
        script = script.replace(f"${port}", f'get(find("/Box"), "{port}")')
    files = {
        "twin.toml": MANIFEST,
        "Box.mo": BOX.format(alarm),
        "Shown.mo": SHOWN,
        "p.rhai": script.replace("ALARM", 'emit("alarm");'),
        "r.sysml": "package P { requirement <R> r { doc /* It is well. */ } }",
        "m.verify.yaml": f"case: C\nscene: scene.usda\nuntil: 1\ncriteria: {{R: {limit}}}\nmeasures: {{x: {measure}}}",
    }
    scene = program("Box", "Box.mo", "float inputs:q = 0") + program("Shown", "Shown.mo", "float inputs:u = 280")
    write_twin(
        folder,
        scene + program("P", "p.rhai", *NOTES, *["double lunco:param:most = 300"] * ("param(" in script)) + more,
        files,
    )
    _, result = command(capsys, "verify", folder, "--all", "--jobs", "1")
    (row,) = result["requirements"]
    return row["status"], row.get("reason", "")


def on_tick(body, start=""):
    return f"fn on_start(me) {{ this.n = 0; this.up = false; {start} }}\nfn on_tick(me) {{ {body} }}"


def check(found, reason):
    assert found[0] == ("inconclusive" if reason else "pass"), found
    assert reason in found[1]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (on_tick("if $hot > 1.0 { ALARM }"), "p.rhai:2 does not emit it whatever it reads after the start"),
        (on_tick("if $T < -20.0 { ALARM }"), "never below absolute zero"),
        (on_tick("if $T == 308.0 { ALARM }"), "alarm could not come"),
        (on_tick("if $fill > 95.0 { ALARM }"), "/Box.fill is never below 0 or above 1"),
        (on_tick("if $soc > 95.0 { ALARM }"), "/Box.soc is never above 1.01"),
        (on_tick("if this.t > 308.0 { ALARM }", "this.t = $T;"), "only at the start"),
        (on_tick("if $T > 300.0 { this.n += 1; } if this.n > 6000 { ALARM }"), "alarm could not come"),
        ("fn task(me) { forever(seq([wait_until(|m| $T < -20.0), once(|m| { ALARM })])) }", "could not come"),
        ("fn task(me) { forever(seq([wait_until(|m| $T > 350.0), wait(0.2), once(|m| { ALARM })])) }", ""),
        (on_tick("if $T > 350.0 { this.n += 1; } else { this.n = 0; } if this.n > 20 { ALARM }"), ""),
        (on_tick("if $T > 350.0 && $T < 360.0 && $fill < 0.2 && $hot < 0.5 && elapsed_seconds() > 0.9 { ALARM }"), ""),
        (on_tick("if $T - this.t > 50.0 { ALARM }", "this.t = $T;"), ""),
    ],
)
def test_an_alarm_that_never_came_must_have_been_able_to(capsys, tmp_path, script, reason):
    check(judged(capsys, tmp_path, script), reason)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (on_tick("if $T > 300.0 && !this.up { this.up = true; ALARM }"), "at most once"),
        (on_tick("if $T > 300.0 && !this.up { ALARM } this.up = $T > 300.0;"), ""),
        ("fn task(me) { seq([wait(0.5), once(|m| { ALARM })]) }", ""),
    ],
)
def test_a_count_must_have_been_able_to_grow(capsys, tmp_path, script, reason):
    check(judged(capsys, tmp_path, script, "x <= 3"), reason)


@pytest.mark.parametrize(
    ("value", "limit", "port", "reason"),
    [
        ("min($T, 300.0)", "x <= 305 K", "/Shown.u", "leaves /Shown.u from 0 to 300 K"),
        ("min($T, 300.0)", "x >= 270 K and x <= 305 K", "/Shown.y", "leaves /Shown.u from 0 to 300 K"),
        ("this.t", "x <= 305 K", "/Shown.u", "only at the start"),
        ("if $T < -20.0 { 1.0 } else { 0.0 }", "x <= 0", "/P.flag", "leaves /P.flag 0"),
        ("if $T > 350.0 { 1.0 } else { 0.0 }", "x <= 0", "/P.flag", ""),
        ("$T", "x <= 320 K", "/Shown.y", ""),
        ('min($T, param(me, "most"))', "x <= 305 K", "/Shown.u", ""),
        ("clamp(2.0 * (300.0 - $T), 0.0, 20.0)", "x <= 30 W", "/Box.q", ""),
    ],
)
def test_a_port_that_a_script_sets_must_have_been_able_to_break(capsys, tmp_path, value, limit, port, reason):
    owner, _, name = port.replace(".y", ".u").partition(".")
    script = on_tick(f'set(find("{owner}"), "{name}", {value});', "this.t = $T;" * ("this.t" in value))
    check(judged(capsys, tmp_path, script, limit, f"{{port: {port}}}"), reason)


@pytest.mark.parametrize(
    ("alarm", "wire", "reason"),
    [
        ("T < -20", "alarm", "could not come in any run"),
        ("fill > 95", "alarm", "could not come in any run"),
        ("T < 253.15", "alarm", ""),
        ("fill < 0", "alarm", ""),
        ("false", "fill", "keeps its trigger at or below 0.4"),
    ],
)
def test_a_condition_beyond_a_declared_range_cannot_hold(capsys, tmp_path, alarm, wire, reason):
    lines = 'token lunco:event:name = "alarm"', f"float inputs:trigger.connect = </Box.outputs:{wire}>"
    event = prim("E", *lines, *["float lunco:factor:trigger = 0.4"] * (wire == "fill"), kind="LunCoEvent")
    check(judged(capsys, tmp_path, "", alarm=alarm, more=event), reason)


def test_an_alarm_on_every_tick_of_an_overheat_fails(capsys, tmp_path):
    assert judged(capsys, tmp_path, on_tick("if $T > 300.0 { ALARM }"))[0] == "fail"
