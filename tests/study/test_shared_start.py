"""A study whose runs start from one moment."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from judged import judged_twin
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.cases import run_unrecorded
from luncosim_runtime.run.run import Run
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.preparation import prepare
from luncosim_tui.cli import study as study_command
from physics import stages
from twins import MODELS, command, prim, program, samples, wire

SCENE = stages.world(stages.ball("Ball"), tick=0.25) + prim(
    "W",
    program("Source", "Gain.mo", "double inputs:u = 1", "double outputs:y"),
    program("Sink", "Gain.mo", wire("inputs:u", "/W/Source.outputs:y"), "double outputs:y"),
    program("Noise", "Gain.mo", "double inputs:u = 0", "double outputs:y"),
    program("Seeded", "Seeded.mo", "double inputs:u = 0", "double outputs:y"),
    program("Policy", "p.rhai"),
    kind="Xform",
)
POLICY = """
    fn on_tick(me) { set(find("/W/Noise"), "u", rand()); }
    fn task(me) { seq([wait(1), once(|me| emit("early")), wait(1), once(|me| emit("go"))]) }
"""
SEEDED = "model Seeded input Real u; output Real y; initial equation y = u; equation der(y) = -y; end Seeded;"
MEASURES = {
    "seeded": "port: /W/Seeded.y, take: mean",
    "x": "port: /W/Sink.y, take: mean",
    "noise": "port: /W/Noise.y, take: mean",
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    def study(text):
        files = {**MODELS, "Seeded.mo": SEEDED, "p.rhai": POLICY, "a.study.yaml": f"case: Trial\n{text}"}
        constraint, attributes = "s.x + s.noise + s.seeded < 99", "attribute x; attribute seeded; attribute noise;"
        monkeypatch.chdir(judged_twin(tmp_path, SCENE, files, constraint, MEASURES, 4, attributes))
        return Path("a.study.yaml")

    monkeypatch.setattr(study_command, "LocalWorkers", in_this_process)
    return study


def test_each_run_is_what_it_would_be_from_the_start(study, capsys, monkeypatch):
    text = "from: go\nruns: 3\nvary: {/W/Source.inputs:u: {uniform: [2, 3]}}\n"
    file = study(text + "faults: [{biased: /W/Sink.u, value: 1, on: go, at: {uniform: [0, 1]}}]")
    prepared, restored, start_from = prepare(file, Launch()), [], Run.start_from
    monkeypatch.setattr(Run, "start_from", lambda it, *rest: (start_from(it, *rest), restored.append(it.clock.time)))
    trials = [prepared.design.trial(number) for number in (1, 2, 3)]
    results = [prepared.bench.run(trial).requirements[0] for trial in trials]
    assert restored == [1.75] * 3
    assert results == [run_unrecorded(prepared.bench.set_up(trial)).judged()[0].result for trial in trials]
    assert len({it.margin for it in results}) == 3
    code, repeated = command(capsys, "study", file, "--run", 2)
    assert (code, results[1].margin) == (0, repeated["requirements"][0]["margin"])
    assert command(capsys, "replay", repeated["record"])[0] == 0


def test_an_input_and_the_seed_change_at_the_moment(study, capsys):
    file = study("from: 2 s\nruns: 4\nvary: {/W/Source.inputs:u: {grid: [5, 7]}}")
    first, second = (samples_of(command(capsys, "study", file, "--run", number)[1]) for number in (1, 2))
    assert first["/W/Source.u"].tolist() == [1] * 8 + [5] * 9
    assert (first["/W/Noise.u"] == second["/W/Noise.u"]).tolist() == [True] * 8 + [False] * 9


def samples_of(outcome):
    return samples(SimpleNamespace(record=outcome["record"]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("from: 2\nvary: {/W/Sink.inputs:k: {grid: [1, 2]}}", "/W/Sink.inputs:k: it cannot change at 2 s"),
        ("from: 2\nvary: {/Ball.physics:mass: {grid: [1, 2]}}", "/Ball.physics:mass: it cannot change"),
        ("from: 2\nvariants: [{name: a, set: {/W/Sink.inputs:b: 3}}]", "/W/Sink.inputs:b: it cannot change"),
        ("from: 2\nvary: {/W/Noise.inputs:u: {grid: [1, 2]}}", "a script has written /W/Noise.inputs:u"),
        ("from: 2\nvary: {/W/Seeded.inputs:u: {grid: [1, 2]}}", "only initial equations"),
        ("from: 2\nfaults: [{cut: /W/Sink.u}]", "could come before that"),
        ("from: 2\nfaults: [{cut: /W/Sink.u, at: {uniform: [1, 3]}}]", "could come before that"),
        ("from: 2\nfaults: [{cut: /W/Sink.u, on: early}]", "early has come before"),
        ("runs: 2\nfrom: 4", "only between 0 and 4 s"),
        ("runs: 2\nfrom: goo", "goo does not come"),
    ],
)
def test_what_cannot_take_effect_is_refused_at_its_line(study, capsys, text, words):
    code, report = command(capsys, "study", study(text))
    (problem,) = (it for it in report["diagnostics"] if it["severity"] == "error")
    assert (code, problem["line"], words in problem["message"]) == (2, 3, True), problem


@pytest.mark.parametrize(("moment", "codes"), [("early", []), ("3", ["no-effect"])])
def test_runs_that_share_all_their_draws_show_nothing(study, capsys, moment, codes):
    file = study(f"from: {moment}\nruns: 3\n")
    Path("p.rhai").write_text(POLICY.replace("{ set(", "{ if elapsed_seconds() > 2 { return; } set("))
    code, report = command(capsys, "study", file)
    assert (code, [it["code"] for it in report["diagnostics"] if it["severity"] == "error"]) == (len(codes), codes)


TANK = """from luncosim_core.program import Input, State
import random
class Tank:
    u, k = Input(default=1), Input(default=1)
    y = State(0.0)
    def start(self):
        self.first = self.k
    def step(self, time, dt):
        self.y += dt * (self.u + RATE)
"""


@pytest.mark.parametrize(
    ("rate", "window", "code", "words"),
    [
        ("self.k * self.first", "", 0, ""),
        ("self.first", "", 2, "inputs:k: it moves"),
        ("self.k * self.first * random.random()", "", 2, "random draws"),
        ("self.k * self.first", ", to: 1", 2, "and no margin from 2 s"),
    ],
)
def test_what_moves_a_margin_only_from_the_start_is_too_late(study, capsys, rate, window, code, words):
    """The script draws from the start too, which is no program's draw."""
    file = study("from: 2\nruns: 2\ntiming: 0\nvary: {/T.inputs:u: {uniform: [1, 2]}, /T.inputs:k: {uniform: [1, 2]}}")
    Path("t.py").write_text(TANK.replace("RATE", rate))
    with Path("scene.usda").open("a") as scene:
        scene.write(program("T", "t.py", "double inputs:u = 1", "double inputs:k = 1"))
    (case,) = Path().rglob("*.verify.yaml")
    case.write_text(case.read_text().replace("/W/Sink.y, take: mean", f"/T.y, take: mean{window}"))
    ended, report = command(capsys, "study", file, "--trust")
    late = [it["message"] for it in report["diagnostics"] if it["code"] == "too-late"]
    assert (ended, bool(late)) == (code, bool(words)) and words in "".join(late), report["diagnostics"]


def test_a_requirement_that_the_shared_past_settled_has_no_interval(study, capsys):
    file = study("from: 2\nruns: 2\ntiming: 0\nvary: {/W/Source.inputs:u: {uniform: [2, 3]}}")
    Path("r.sysml").write_text("package P { requirement <'A'> a; requirement <'B'> b; }")
    Path("r.verify.yaml").write_text(
        "case: Two\nscene: scene.usda\nuntil: 4\ncriteria: {A: a < 9, B: b < 9}\n"
        "measures: {a: {port: /W/Sink.y, take: max, to: 1}, b: {port: /W/Sink.y, take: mean}}\n"
    )
    file.write_text(file.read_text().replace("Trial", "Two"))
    code, report = command(capsys, "study", file)
    assert (code, [bool(it.get("interval")) for it in report["requirements"]]) == (1, [False, True]), report


@pytest.mark.parametrize(
    ("equation", "draw", "vary", "code", "words"),
    [
        ("der(y) = first + 0.01 * u", "0", "{grid: [1, 5]}", 2, "the start decides it"),
        ("der(y) = if time > 3.5 - u / 2 then 4 else 0", "0", "{grid: [4, 1, 6]}", 2, "acts as another value does"),
        ("der(y) = u", "0", "{grid: [1, 3]}", 0, "applies only from 2 s"),
        ("der(y) = u + v", "rand() * 4.0", "{uniform: [0, 0.01]}", 2, "other seeds move the margin"),
        ("der(y) = u + v", "rand() * 0.01", "{uniform: [0, 1]}", 0, "hold for that one past"),
    ],
)
def test_a_shared_past_is_named_and_refused_where_it_misleads(study, capsys, equation, draw, vary, code, words):
    file = study(f"from: 2\nruns: {6 if 'grid' in vary else 2}\ntiming: 0\nvary: {{/T.inputs:u: {vary}}}")
    Path("T.mo").write_text(
        "model T input Real u = 1; input Real v = 0; output Real y(start = 0, fixed = true); Real first; "
        f"initial equation first = u; equation der(first) = 0; {equation}; end T;"
    )
    Path("p.rhai").write_text(f'fn task(me) {{ let v = {draw}; seq([wait(2.5), once(|me| set(find("/T"), "v", v))]) }}')
    with Path("scene.usda").open("a") as scene:
        scene.write(program("T", "T.mo", "double inputs:u = 1", "double inputs:v = 0"))
    Path("r.sysml").write_text("package P { requirement <'A'> a; }")
    Path("r.verify.yaml").write_text(
        "case: Two\nscene: scene.usda\nuntil: 4\ncriteria: {A: a < 9}\nmeasures: {a: {port: /T.y, take: last}}\n"
    )
    file.write_text(file.read_text().replace("Trial", "Two"))
    ended, report = command(capsys, "study", file)
    assert (ended, words in str(report["diagnostics"])) == (code, True), report["diagnostics"]
    assert code or report["from_s"] == 2
