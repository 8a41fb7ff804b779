"""A measured pass that rests on a script stands only if it could have failed. A box warms from 280 K to 311.6 K."""

import re

from twins import MANIFEST, command, prim, program, write_twin

BOX = """model Box
  parameter Real C(unit="J/K") = 0.2; parameter Real G(unit="W/K") = 1; parameter Real Ta(unit="K") = 280;
  parameter Real P(unit="W") = 50; parameter Real k(unit="1/s") = 5; parameter Real top(unit="K") = 308;
  input Real q(unit="W") = 0;
  output Real T(unit="K", start=280, fixed=true);
  output Real fill(unit="1", min=0, max=1, start=0.5, fixed=true);
  output Real soc(start=0.5, fixed=true);
  output Boolean hot = T > top, frozen = T < -20, cold = T < 253.15, over = fill > 95, empty = fill < 0;
equation
  C * der(T) = P + q - G * (T - Ta); der(fill) = k * (1 - fill); der(soc) = k * (1 - soc);
end Box;"""
SHOWN = 'model Shown input Real u(unit="K") = 280; output Real y(unit="K"); equation y = u; end Shown;'


def row(expected, script="", limit="x == 0", measure="{count_of: alarm#}", more=""):
    """`expected` is a status, or words of a doubt. # stands for the row's number."""
    return expected, script, limit, measure, more


def on_tick(body, start=""):
    return f"fn on_start(me) {{ this.n = 0; this.up = false; {start} }}\nfn on_tick(me) {{ {body} }}"


def event(port, *lines):
    wire = f"float inputs:trigger.connect = <{port}>"
    return prim("E#", 'token lunco:event:name = "alarm#"', wire, *lines, kind="LunCoEvent")


def check(capsys, folder, *rows, box=BOX, until=0.2):
    """All in one run, each with a script and a requirement of its own."""
    scene, files = program("Box", "Box.mo", "float inputs:q = 0"), {"Box.mo": box, "Shown.mo": SHOWN}
    requirements, criteria, measures = "", "", ""
    for at, each in enumerate(rows):
        script, limit, measure, more = (
            re.sub(r"#(?!\{)", str(at), it.replace("ALARM", 'emit("alarm#");')) for it in each[1:]
        )
        if script:
            files[f"p{at}.rhai"] = re.sub(r"\$(\w+)", r'get(find("/Box"), "\1")', script)
            ports = [f"float inputs:flag{at} = 0"] * ("flag" in script)
            ports += ["bool lunco:program:sampled = true"] * ("// sampled" in script)
            scene += program(f"P{at}", f"p{at}.rhai", *ports, *["double lunco:param:most = 300"] * ("param(" in script))
        scene += more + program(f"S{at}", "Shown.mo", "float inputs:u = 280") * ("/S" in measure)
        requirements += f"requirement <R{at}> r{at} {{ doc /* It is well. */ }} "
        criteria += f"\n  R{at}: {limit.replace('x', f'x{at}')}"
        measures += f"\n  x{at}: {measure}"
    case = f"case: C\nscene: scene.usda\nuntil: {until}\ncriteria:{criteria}\nmeasures:{measures}"
    files |= {"twin.toml": MANIFEST, "r.sysml": f"package P {{ {requirements} }}", "m.verify.yaml": case}
    write_twin(folder, scene, files)
    found = {it["id"]: it for it in command(capsys, "verify", folder, "--all", "--jobs", "1")[1]["requirements"]}
    wrong = []
    for at, (expected, *_) in enumerate(rows):
        status, reason = found[f"R{at}"]["status"], found[f"R{at}"].get("reason", "")
        if status != expected and not (status == "inconclusive" and expected in reason and " " in expected):
            wrong.append((at, expected, status, reason))
    assert not wrong


def test_an_alarm_that_never_came_must_have_been_able_to(capsys, tmp_path):
    watch = "fn task(me) {{ forever(seq([wait_until(|m| {}), wait(0.05), once(|m| {{ ALARM }})])) }}".format
    timed = "if $T > 350.0 && $fill < 0.2 && $soc > 0.9 { this.t += dt(); } if this.t > 0.17 { ALARM }"
    check(
        capsys,
        tmp_path,
        row("p0.rhai:2 does not raise it whatever it reads after the start", on_tick("if $hot > 1.0 { ALARM }")),
        row("pass", on_tick("if $T > 350.0 { this.n += 1; } else { this.n = 0; } if this.n > 5 { ALARM }")),
        row("never below absolute zero", on_tick("if $T < -20.0 { ALARM }")),
        row("with -20 K, which it can never be", on_tick("if $T > 350.0 || $T < -20.0 { ALARM }")),
        row("could not come", on_tick("if $T == 308.0 { ALARM }")),
        row("/Box.fill is never below 0 or above 1", on_tick("if $fill > 95.0 { ALARM }")),
        row("/Box.soc is never above 1.01", on_tick("if $soc > 95.0 { ALARM }")),
        row("only at the start", on_tick("if this.t > 308.0 { ALARM }", "this.t = $T;")),
        row("could not come", on_tick("if $T > 300.0 { this.n += 1; } if this.n > 6000 { ALARM }")),
        row("could not come", watch("$T < -20.0"), "not x", "{occurred: alarm#}"),
        row("pass", watch("$T > 350.0"), "not x", "{occurred: alarm#}"),
        row("pass", on_tick("if $T > 350.0 && $T < 360.0 && $fill < 0.2 && elapsed_seconds() > 0.18 { ALARM }")),
        row("pass", on_tick("if $T - this.t > 50.0 { ALARM }", "this.t = $T;")),
        row("pass", on_tick(timed, "this.t = 0.0;")),
        row("pass", on_tick("let c = $T - 273.15; if c > 60.0 && c < 62.0 { ALARM }")),
        row("at most once", on_tick("if $T > 300.0 && !this.up { this.up = true; ALARM }"), "x <= 3"),
        row("pass", on_tick("if $T > 300.0 && !this.up { ALARM } this.up = $T > 300.0;"), "x <= 3"),
        row("pass", "fn task(me) { seq([wait(0.1), once(|m| { ALARM })]) }", "x <= 3"),
        row("pass", on_tick("if $T > 300.0 && !this.up { this.up = true; ALARM }"), "x >= 1 and x <= 3"),
        row("could not come", "fn on_stop(me) { if $T > 350.0 { ALARM } }"),
        row("fail", on_tick("if $T > 300.0 { ALARM }")),
    )


def test_a_relay_is_as_silent_as_what_it_listens_for(capsys, tmp_path):
    relay = 'fn on_event(me, e) {{ if e.name == "alarm{}" {{ ALARM }} }}'.format
    check(
        capsys,
        tmp_path,
        row("could not come", on_tick("if $hot > 1.0 { ALARM }")),
        row("pass", on_tick("if $T > 350.0 { ALARM }")),
        row("it listens for alarm0", relay(0)),
        row("pass", relay(1)),
    )


def test_a_task_or_an_objective_that_never_failed_must_have_been_able_to(capsys, tmp_path):
    task = "fn task(me) {{ seq([wait(0.1), check(|m| {})]) }}".format
    mission = 'fn mission(me) {{ [objective("o", #{{done: |m| $T > 305.0, fail: |m| {}}})] }}'.format
    check(
        capsys,
        tmp_path,
        row("could not come", task("$T > -20.0"), measure="{count_of: TASK_FAILED@/P#}"),
        row("pass", task("$T > 250.0"), measure="{count_of: TASK_FAILED@/P#}"),
        row("could not come", mission("$T < -20.0"), measure="{count_of: OBJECTIVE_FAILED@/P#}"),
        row("pass", mission("$T < 250.0"), measure="{count_of: OBJECTIVE_FAILED@/P#}"),
    )


def test_a_port_that_a_script_sets_must_have_been_able_to_break(capsys, tmp_path):
    def shows(value, start=""):
        return on_tick(f'set(find("/S#"), "u", {value});', start)

    def flags(test):
        return on_tick(f'set(me, "flag#", if {test} {{ 1.0 }} else {{ 0.0 }});')

    heats = on_tick('set(find("/Box"), "q", clamp(2.0 * (300.0 - $T), 0.0, 20.0));')
    check(
        capsys,
        tmp_path,
        row("leaves /S0.u from 0 to 300 K", shows("min($T, 300.0)"), "x <= 305 K", "{port: /S#.u}"),
        row("from 0 to 300 K", shows("min($T, 300.0)"), "x >= 270 K and x <= 305 K", "{port: /S#.y}"),
        row("only at the start", shows("this.t", "this.t = $T;"), "x <= 305 K", "{port: /S#.u}"),
        row("pass", shows("$T"), "x <= 330 K", "{port: /S#.y}"),
        row("pass", shows('min($T, param(me, "most"))'), "x <= 305 K", "{port: /S#.u}"),
        row("pass", heats, "x <= 30 W", "{port: /Box.q}"),
        row("leaves /P6.flag6 0", flags("$T < -20.0"), "x <= 0", "{port: /P#.flag#}"),
        row("pass", flags("$T > 350.0"), "x <= 0", "{port: /P#.flag#}"),
        row("leaves /P8.flag8 0", flags("$T < -20.0"), more=event("/P#.inputs:flag#")),
        row("pass", flags("$T > 350.0"), more=event("/P#.inputs:flag#")),
    )


def test_a_condition_beyond_a_declared_range_cannot_hold(capsys, tmp_path):
    check(
        capsys,
        tmp_path,
        row("could not come in any run", more=event("/Box.outputs:frozen")),
        row("could not come in any run", more=event("/Box.outputs:over")),
        row("pass", more=event("/Box.outputs:cold")),
        row("pass", more=event("/Box.outputs:empty")),
        row("its trigger at or below 0.4", more=event("/Box.outputs:fill", "float lunco:factor:trigger = 0.4")),
        row("it listens for alarm0", 'fn on_event(me, e) { if e.name == "alarm0" { ALARM } }'),
    )


WAVY = """model Box
  parameter Real top(unit="K") = 290, due(unit="s") = 0.05; input Real q(unit="W") = 0;
  output Real T(unit="K"); output Boolean hot = T > top; Real x(start=0, fixed=true);
  output Boolean trip(start=false, fixed=true), cleared(start=false, fixed=true), timed(start=false, fixed=true);
  output Boolean kept(start=false, fixed=true);
  output Integer one(start=0, fixed=true), behind(start=0, fixed=true), every(start=0, fixed=true);
  output Real bit = if hot then 1 else 0, P(unit="W") = if hot then 1 else 0;
equation
  der(x) = 1 + 0.001 * q; T = 280 + 20 * max(0, sin(10 * x));
  when hot then trip = true; one = 1; every = pre(every) + 1; end when;
  when hot then cleared = true; elsewhen T < 285 then cleared = false; end when;
  when trip then behind = pre(behind) + 1; end when;
  when time > due then timed = true; end when;
  kept = pre(kept) or hot;
end Box;
"""


def test_a_count_must_be_able_to_pass_one(capsys, tmp_path):
    (tmp_path / "Tally.mo").write_text(
        "model Tally input Boolean u; output Integer n(start=0, fixed=true);"
        " equation when u then n = pre(n) + 1; end when; end Tally;"
    )

    def tally(port):
        return program("N#", "Tally.mo", f"bool inputs:u.connect = </Box.outputs:{port}>")

    latch, flag = 'if $T > 290.0 { set(me, "flag#", 1.0); }', 'set(me, "flag#", if $T > 290.0 { 1.0 } else { 0.0 });'
    counter = 'if $T > 290.0 && !this.up { this.n += 1; this.up = true; } CLEAR set(me, "flag#", this.n);'
    check(
        capsys,
        tmp_path,
        *(row("is a latch", "", "x <= 2", more=event(f"/Box.outputs:{it}")) for it in ("trip", "kept")),
        *(row("pass", "", "x <= 2", more=event(f"/Box.outputs:{it}")) for it in ("hot", "cleared", "timed")),
        *(row("pass", "", it, more=event("/Box.outputs:trip")) for it in ("x <= 1", "x >= 1 and x <= 2")),
        *(row("0 or 1 in any", "", "x <= 2", f"{{port: /Box.{it}}}") for it in ("one", "behind", "bit")),
        row("0 or 1 in any", "", "x >= 0 and x < 3", "{port: /Box.one, take: last}"),
        row("pass", "", "x <= 2", "{port: /Box.every}"),
        row("pass", "", "x <= 1", "{port: /Box.behind}"),
        row("pass", "", "x >= 1 and x <= 2", "{port: /Box.behind, take: last}"),
        row("pass", "", "x <= 2 W", "{port: /Box.P}"),
        row("0 or 1 in any", "", "x <= 2", "{port: /N#.n}", tally("trip")),
        row("pass", "", "x <= 2", "{port: /N#.n}", tally("hot")),
        row("at most once", on_tick(latch), "x <= 2", more=event("/P#.inputs:flag#")),
        row("pass", on_tick(flag), "x <= 2", more=event("/P#.inputs:flag#")),
        row("no higher than 1", on_tick(counter.replace("CLEAR", "")), "x <= 2", "{port: /P#.flag#}"),
        row(
            "pass",
            on_tick(counter.replace("CLEAR", "if $T < 285.0 { this.up = false; }")),
            "x <= 2",
            "{port: /P#.flag#}",
        ),
        box=WAVY,
        until=1,
    )


def test_a_poll_that_feeds_a_sensor_is_no_command(capsys, tmp_path):
    (tmp_path / "Lag.mo").write_text(
        'model Lag parameter Real tau(unit="s") = 0.02; input Real u(unit="K") = 280;'
        ' output Real y(unit="K", start=280, fixed=true); output Boolean hot = y > 295;'
        " equation tau * der(y) = u - y; end Lag;"
    )
    poll = 'fn task(me) { forever(seq([once(|m| set(find("/L#"), "u", $T)), wait(0.5)])) }'
    lag = program("L#", "Lag.mo", "float inputs:u = 280")
    check(
        capsys,
        tmp_path,
        *(row("outside its samples", poll, "x <= 295 K", f"{{port: /L#.{it}}}", lag) for it in "uy"),
        row("outside its samples", poll, more=lag + event("/L#.outputs:hot")),
        row("pass", poll, "x <= 305 K", "{port: /L#.y}", lag),
        row("pass", poll + " // sampled", "x <= 295 K", "{port: /L#.y}", lag),
        box=WAVY,
        until=1,
    )
