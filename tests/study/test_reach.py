"""A study shows nothing by a fault or a value that reaches nothing judged, or by a run that `verify` would doubt."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from judged import judged_twin
from luncosim_core.launch import Launch
from luncosim_runtime.run.reach import value_reaches
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.study.bench import Bench
from luncosim_tui.cli import study as study_command
from twins import MODELS, command, event, prim, program, ticking, wire

SCENE = ticking(0.25) + prim(
    "W",
    program("Source", "Gain.mo", "double inputs:u = 1", "double outputs:y"),
    program("Sink", "Gain.mo", wire("inputs:u", "/W/Source.outputs:y"), "double outputs:y"),
    program("Apart", "Gain.mo", "double inputs:u = 1", "double outputs:y"),
    program("Policy", "p.rhai"),
    kind="Xform",
)
BIAS = "faults: [{biased: /W/Source.y, value: 1, at: 0.25}]"
AT_SINK = BIAS.replace("Source.y", "Sink.u")
WAIT = "if this.task == () {{ this.task = wait_for({}); }}"
SET = 'set(find("/W/Apart"), "u", {})'


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr(study_command, "LocalWorkers", in_this_process)

    def study(text, measured, tick="0"):
        files = {**MODELS, "p.rhai": f"fn on_tick(me) {{ {tick} }}", "a.study.yaml": f"case: Trial\n{text}"}
        monkeypatch.chdir(judged_twin(tmp_path, SCENE, files, "s.x < 99", f"port: /W/{measured}.y", 2))
        code, report = command(capsys, "study", Path("a.study.yaml"))
        return code, msgspec.json.encode(report.get("diagnostics", [])).decode()

    return study


@pytest.mark.parametrize(
    ("text", "measured", "tick", "is_idle"),
    [
        (BIAS, "Source", "0", True),
        (BIAS, "Sink", "0", False),
        (AT_SINK, "Apart", SET.format('get(find("/W/Source"), "y")'), True),
        (AT_SINK, "Apart", 'let it = find("/W/Source"); ' + SET.format('get(it, "y")'), True),
        (BIAS, "Apart", SET.format('get(find("/W/Sink"), "outputs:y")'), False),
        (BIAS, "Apart", 'for it in ["Sink"] {' + SET.format('get(find("/W/" + it), "y")') + "}", False),
        ("vary: {/W/Sink.inputs:k: {grid: [1, 2]}}", "Source", "0", True),
        ("vary: {/W/Source.inputs:k: {grid: [1, 2]}}", "Sink", "0", False),
        ("search: {vary: /W/Apart.inputs:k, between: [1, 2], requirement: R}", "Sink", "0", True),
    ],
)
def test_a_change_that_reaches_nothing_is_refused_at_its_line(study, text, measured, tick, is_idle):
    code, said = study(text, measured, tick)
    assert (code, "no-effect" in said and '"line":2' in said) == (2 * is_idle, is_idle)


@pytest.mark.parametrize(
    ("tick", "reason"),
    [
        ('set(find("/W/Sink"), "u", 5.0)', "overwrites what the fault on /W/Source.y changes"),
        ('if elapsed_seconds() < 1.0 { set(find("/W/Sink"), "u", 5.0) }', ""),
        ('set(find("/W/Sink"), "u", min(get(find("/W/Sink"), "u"), 1.0))', ""),
        ('if elapsed_seconds() > 1.0 { fail_fast("hot", "title", "V") }', "said FAIL on V"),
        ("set_rate(10.0); pause()", ""),
    ],
)
def test_a_run_that_shows_nothing_says_why(study, tick, reason):
    code, said = study(BIAS, "Sink", tick)
    assert code == bool(reason) and reason in said


@pytest.mark.parametrize("window", ["to: 1", "take: max, to: up", "take: last, to: up", "take: first, from: up"])
@pytest.mark.parametrize(("at", "code"), [(0.5, 0), (1.5, 1)])
def test_a_fault_after_the_last_reading_shows_nothing(study, tmp_path, capsys, at, code, window):
    tick = 'if elapsed_seconds() >= 1.0 && this.up != true { this.up = true; emit("up") }'
    study(f"faults: [{{biased: /W/Source.y, value: 1, at: {at}}}]", "Sink", tick)
    case = tmp_path / "r.verify.yaml"
    case.write_text(case.read_text().replace("/W/Sink.y", f"/W/Sink.y, {window}"))
    (tmp_path / "b.study.yaml").write_text((tmp_path / "a.study.yaml").read_text())
    assert command(capsys, "study", Path("b.study.yaml"))[0] == code


def test_a_parameter_that_no_equation_uses_reaches_nothing(study, monkeypatch):
    monkeypatch.setitem(
        MODELS, "Gain.mo", MODELS["Gain.mo"].replace("parameter", "parameter Real spare = 1; parameter", 1)
    )
    code, said = study("vary: {/W/Sink.inputs:spare: {grid: [1, 2]}}", "Sink")
    assert (code, "never uses it" in said) == (2, True)


@pytest.mark.parametrize(("tick", "code"), [("", 2), (WAIT.format('"high"'), 0), (WAIT.format('"hi" + "gh"'), 0)])
def test_an_event_leads_to_a_script_only_if_that_may_hear_it(study, monkeypatch, tick, code):
    high = event("high", "/W/Source.outputs:y")
    monkeypatch.setitem(globals(), "SCENE", SCENE + high)
    found, said = study("vary: {/W/Source.inputs:k: {grid: [1, 2]}}", "Apart", tick + SET.format(2.0))
    assert (found, "changed no margin" in said) == (code or 1, not code)  # one that may hear it is run, to no effect


@pytest.mark.parametrize(
    ("equations", "is_idle"),
    [
        ("q = u; p = 1 + time;", True),
        ("q = u + p; der(p) = 1 - p;", True),
        ("der(q) = u; p = time;", True),
        ("q = u; p = q;", False),
        ("p + q = u; p - q = 1;", False),
        ("der(q) = u; p = if q > 1 then 1 else 0;", False),
        ("q = delay(u, 0.5); p = q;", False),
        ("q = u; when q > 1.5 then p = 1; end when;", False),
        ("q = u; der(p) = 1; when q > 1.5 then reinit(p, 0); end when;", False),
        ('q = u; p = time; assert(q < 9, "high");', False),
    ],
)
def test_an_input_reaches_only_the_outputs_that_depend_on_it(tmp_path, equations, is_idle):
    model = f"model Two\n  input Real u;\n  output Real p(start = 0), q(start = 0);\nequation\n{equations}\nend Two;"
    scene = program("Source", "Gain.mo", "double inputs:u = 1")
    scene += program("Two", "Two.mo", wire("inputs:u", "/Source.outputs:y"))
    twin = judged_twin(tmp_path, scene, {**MODELS, "Two.mo": model}, "s.x < 99", "port: /Two.p", 2)
    setup = set_up(Launch(str(twin)))
    assert value_reaches(setup, "/Source.inputs:u") != is_idle
