"""A PASS that rests on a first value, or is at odds with the text. T climbs from 290 K by 100 K/s for 0.3 s."""

from functools import partial
from types import SimpleNamespace

import pytest

from luncosim_runtime.study.bench import Bench
from twins import MANIFEST, command, prim, program, write_twin

CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
SPAN = "case: Span\nscene: scene.usda\nuntil: 0.4\ncriteria: {M: m <= 900 K}\nmeasures: {m: {port: /H.T}}"
PLATE = """model H parameter Real rate(unit="K/s") = 100; output Real T(unit="K", start=290, fixed=true);
    output Real hot; equation der(T) = rate; hot = if T > 305 then 1 else 0; end H;"""
HOT = prim("E", 'token lunco:event:name = "hot"', "float inputs:trigger.connect = </H.outputs:hot>", kind="LunCoEvent")
NOTE = "if t {} {{ this.a = elapsed_seconds(); }}"
KEEP = "this.v.push(t);"
LONGEST = "if t > 400.0 { this.a = max(this.a, elapsed_seconds() - this.b); } else { this.b = elapsed_seconds(); }"


def plate(folder, tick, check, text="It keeps cool.", more="", files=None):
    model = f"""package P {{ requirement <R> r {{ doc /* {text} */ }} requirement <M> m {{ doc /* It is whole. */ }}
        verification def V {{ objective {{ verify r; }} }} }}"""
    script = f"""fn on_start(me) {{ this.a = 0.0; this.b = 0.0; this.v = []; this.done = false; }}
        fn on_tick(me) {{ if this.done {{ return; }} let t = get(find("/H"), "T"); {tick}
            if elapsed_seconds() >= 0.3 {{ this.done = true; this.v.sort(); report_verdict([{check}], "t", "V"); }} }}
        {more}"""
    own = {"twin.toml": MANIFEST + CASE, "p.rhai": script, "H.mo": PLATE, "r.sysml": model, "m.verify.yaml": SPAN}
    write_twin(folder, program("H", "H.mo") + HOT + program("P", "p.rhai"), own | (files or {}))


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ((NOTE.format("> 400.0"), 't_max(this.a, 0.25, "soon")'), "this.a was still its first 0"),
        ((NOTE.format("< 300.0"), 't_max(this.a, 0.25, "soon")'), ""),
        ((NOTE.format("> 400.0"), 't_true(this.a == 0.0, "never")'), ""),
        ((LONGEST, 't_max(this.a, 0.1, "brief")'), ""),
        ((KEEP, 't_max(this.v[0], 330.0, "T")'), "only the first sample"),
        ((KEEP, 't_max(this.v[-1], 330.0, "T")'), ""),
        ((KEEP, 't_true(ok(this.v), "T")', "Cool.", "fn ok(v) { for x in v { return x < 330.0; } true }"), "the first"),
        (("", 't_true(c(c(t)) < 35.0, "T")', "Cool.", "fn c(x) { x - 273.15 }"), "273.15 twice"),
        (("", 't_max(t - 273.15, 310.0, "T")', "It shall not exceed 310 K."), "stands for 583.15 K"),
        (("", 't_max(t - 273.15, 60.0, "T")', "It shall not exceed 60 degC."), ""),
        (("", 't_max(t, 330.0, "T")', "It shall use at most 500 J."), "nothing in J is judged"),
        (
            ("if t > 400.0 { this.a = 1.0; }", 't_max(this.a, 0.5, "T")', "When above 400 K, it shall stop."),
            "never came",
        ),
    ],
)
def test_a_scripts_pass(tmp_path, capsys, script, reason):
    plate(tmp_path, *script)
    _, result = command(capsys, "verify", tmp_path, "--all", "--jobs", "1")
    row = next(it for it in result["requirements"] if it["name"] == "P::r")
    assert row["status"] == ("inconclusive" if reason else "pass"), row
    assert reason in row.get("reason", "")


def test_a_study_counts_only_the_runs_whose_script_could_have_failed(tmp_path, capsys, monkeypatch):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr("luncosim_tui.cli.study.LocalWorkers", in_this_process)
    study = {"a.study.yaml": "case: P::V\nvary:\n  /H.inputs:rate: {grid: [100, 10]}\n"}
    listens = 'fn on_event(me, e) { if e.name == "hot" { this.v.push(e.sim_secs); } }'
    plate(tmp_path, "", 't_max(this.v.get(-1) ?? 0.0, 0.25, "soon")', more=listens, files=study)
    code, report = command(capsys, "study", tmp_path / "a.study.yaml", "--jobs", 1)
    assert (code, report["requirements"][0]["statuses"]) == (1, {"inconclusive": 1, "pass": 1}), report
    assert "run 2 is the first that is inconclusive for R: the check at p.rhai:3 is of the time of hot" in str(report)
