"""Studies of y = k * ramp + b, which must end at or under 3."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from statistics import NormalDist
from textwrap import dedent

import psutil
import pytest
from msgspec.structs import replace

from judged import judged_twin
from luncosim_core.diagnostics import InputError, error
from luncosim_core.launch import Launch
from luncosim_core.studies import TrialResult
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.local import LocalWorkers
from luncosim_runtime.study.preparation import prepare
from luncosim_runtime.study.runner import StudyRunner
from luncosim_tui.cli import commands, main
from luncosim_tui.cli import study as study_command
from luncosim_tui.cli.study_summary import summary
from twins import HEADER, MANIFEST, MODELS, command, event, line_of, prim, problems, program, ticking, wire, write_twin

B, K = "/Gain.inputs:b", "/Gain.inputs:k"
SCENE = (
    ticking(0.25)
    + program("Ramp", "Ramp.mo", "double outputs:y")
    + program("Gain", "Gain.mo", "double inputs:b = 1", "double outputs:y", wire("inputs:u", "/Ramp.outputs:y"))
    + program("Inverse", "Inverse.mo", "double inputs:u = 1", "double outputs:y")
    + prim(
        "Mark", "double3 xformOp:translate = (1, 2, 3)", 'token[] xformOpOrder = ["xformOp:translate"]', kind="Xform"
    )
)
FILES = MODELS | {
    "model.sysml": """
        package P {
            part def Box { attribute level : ScalarValues::Real; }
            requirement <'R'> low { subject box : Box; require constraint { box.level <= 3 } }
            verification def Test { subject box : Box; objective { verify low; } }
        }""",
    "a.verify.yaml": "case: P::Test\nscene: scene.usda\nuntil: 1\nmeasures:\n  box.level: {port: /Gain.y, take: last}",
}
LATE = 0.75  # the ramp's value in the last output, a period before the end
MOVE = 0.25 * 31 / 32  # how much later it is in the finer run, which divides so long a tick by 32


class Here:
    """Workers in this process, which spares most tests the start of another."""

    def __init__(self, job, _count=0):
        self.run = partial(map, Bench(job).run)

    def close(self):
        pass


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(write_twin(tmp_path / "a twin", SCENE, FILES))
    monkeypatch.setattr(study_command, "LocalWorkers", Here)

    def write(text):
        Path("a.study.yaml").write_text("case: P::Test\n" + dedent(text))
        return Path("a.study.yaml")

    return write


def judge_inverse_too():
    """So that a change to it reaches the case, and still leaves the margin as it is."""
    scene, case = Path("scene.usda"), Path("a.verify.yaml")
    scene.write_text(scene.read_text() + event("inverted", "/Inverse.outputs:y"))
    case.write_text("complete_on: inverted\n" + case.read_text())


def finished(study, make_workers, **options):
    with closing(StudyRunner(study, make_workers, **options)) as running:
        running.wait()
        return running.latest(), [(trial, replace(result, wall_s=0)) for trial, result in running.rows()]


def test_a_closed_form_probability_is_inside_the_interval(capsys, write):
    judge_inverse_too()
    vary = f"vary:\n  {B}: {{normal: [2, 0.5]}}\n  /Inverse.inputs:u: {{uniform: [1, 1.5]}}"
    code, report = command(capsys, "study", file := write(f"runs: 150\nseed: 7\n{vary}"))
    (found,) = report["requirements"]
    low, high = found["interval"]
    assert low < NormalDist(2 + LATE, 0.5).cdf(3 - 1.25 * MOVE) < high < low + 0.16
    assert (code, found["id"], found["pass_rate"]) == (1, "R", found["passes"] / 150)
    swing = pytest.approx(found["margin"]["most"] - found["margin"]["least"])  # b alone moves it
    assert found["influences"] == [{"input": B, "strength": 1, "direction": -1, "swing": swing}]
    _, worst = command(capsys, "study", file, "--run", found["worst_run"])
    assert worst["requirements"][0]["margin"] == found["margin"]["least"] and Path(worst["record"]).is_file()
    assert [command(capsys, "study", file, "--fail-under", share)[0] for share in (20, 45)] == [0, 1]


def test_two_workers_with_one_killed_give_what_one_does(write):
    study = prepare(write(f"runs: 60\nvary:\n  {B}: {{normal: [2, 0.5]}}"), Launch())

    class Unlucky(LocalWorkers):
        def run(self, trials):
            for count, result in enumerate(super().run(trials)):
                if count == 20:
                    next(worker for worker in self._workers if worker.is_ready).process.kill()
                yield result

    report, rows = finished(study, partial(LocalWorkers, study.job, 1))
    other, other_rows = finished(study, partial(Unlucky, study.job, 2), again=True)
    assert (other.requirements, other_rows, other.reused) == (report.requirements, rows, 0)
    assert len(rows) == 60 and not other.faults


def test_a_run_that_always_kills_its_worker_is_a_fault(write, tmp_path, monkeypatch):
    study = prepare(write(f"vary:\n  {B}: {{grid: [0, 1, 2]}}"), Launch())
    (stand_in := tmp_path / "python").write_text(
        dedent(f"""\
            #!{sys.executable}
            import sys
            from multiprocessing.connection import Connection
            from luncosim_core.studies import TrialResult
            link = Connection(int(sys.argv[-1]))
            link.recv(), link.send(None)
            while True:
                for trial in link.recv():
                    sys.exit(3) if trial.number == 2 else link.send((TrialResult(trial.number, "finished"), 1e-3))
            """)
    )
    stand_in.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stand_in))
    report, _ = finished(study, partial(LocalWorkers, study.job, 1))
    assert (report.runs, [it.number for it in report.faults]) == (3, [2]) and "exit code 3" in report.faults[0].reason
    report, _ = finished(study, partial(Here, study.job))
    assert (report.reused, report.faults) == (2, [])


def test_a_run_that_crashed_on_a_cluster_is_made_again(write):
    study = prepare(write(f"vary:\n  {K}: {{grid: [0, 1]}}"), Launch())
    crashing = Here(study.job)
    crashing.run = partial(map, lambda trial: TrialResult(trial.number, "fault", problem=error("crashed", "Killed")))
    assert len(finished(study, lambda: crashing)[0].faults) == 2
    report, _ = finished(study, partial(Here, study.job))
    assert (report.runs, report.reused, report.faults) == (2, 0, [])


def test_an_interrupt_leaves_no_process_and_keeps_the_results(write, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    file = write(f"runs: 100000\nvary:\n  {B}: {{uniform: [0, 1]}}")
    words = [Path(sys.executable).with_name("luncosim-tui"), "study", file, "--jobs", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and sum(it.stat().st_size for it in tmp_path.rglob("*-wal")) < 20_000:
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        text, errors = process.communicate()
    assert (process.returncode, len(workers), workers[0].is_running()) == (130, 1, False)
    assert "stopped" in text and "resumes" in errors and "Traceback" not in errors
    study = prepare(file, Launch())
    with closing(StudyRunner(study, partial(Here, study.job))) as running:
        while not running.made:
            time.sleep(0.01)
        assert f"stopped, {running.latest().reused} of 100000" in text


def test_results_are_reused_only_while_the_sources_stay(capsys, write):
    file = write(f"vary:\n  {K}: {{grid: {{from: 0, to: 1.5, count: 3}}}}")
    reports = [command(capsys, "study", file, *words)[1] for words in ((), (), ("--again",))]
    Path("scene.usda").write_text(Path("scene.usda").read_text().replace("b = 1", "b = 2"))
    reports.append(command(capsys, "study", file)[1])
    assert [(it["reused"], it["requirements"][0]["passes"]) for it in reports] == [(0, 3), (6, 3), (0, 3), (0, 2)]
    assert reports[0]["requirements"][0]["interval"] is None
    assert command(capsys, "coverage")[1]["requirements"][0]["status"] == "unverified"


def test_an_edit_during_a_study_ends_it(write):
    study = prepare(write(f"vary:\n  {K}: {{grid: [1, 2]}}"), Launch())

    def workers():
        Path("Gain.mo").write_text(MODELS["Gain.mo"] + "\n")
        return Here(study.job)

    with pytest.raises(InputError, match=r"Gain\.mo: this changed"):
        finished(study, workers)


@pytest.mark.parametrize(
    ("ours", "theirs", "goes_on"),
    [("", "", True), ("private import Q::*;", "", False), ("", "private import P::*;", False)],
)
def test_only_an_edit_to_a_model_that_is_tied_to_the_case_ends_a_study(write, ours, theirs, goes_on):
    Path("model.sysml").write_text(FILES["model.sysml"].replace("package P {", f"package P {{ {ours}"))
    Path("other.sysml").write_text(text := f"package Q {{ {theirs} part def Other; }}")
    study = prepare(write(""), Launch())

    def workers():
        Path("other.sysml").write_text(text.replace("Other", "Another"))
        return Here(study.job)

    with nullcontext() if goes_on else pytest.raises(InputError, match=r"other\.sysml: this changed"):
        assert finished(study, workers)[0].requirements[0].passes == 1


def test_an_interrupt_outlives_a_library_that_swallows_it_as_it_loads(write, monkeypatch):
    def import_module(_name):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return study_command

    monkeypatch.setattr(commands, "import_module", import_module)
    assert main(["study", str(write(""))]) == 130


def test_a_grid_is_reported_by_value_and_by_point(capsys, write):
    """The margin is 3 - b - 0.75 k."""
    file = write(f"vary: {{{B}: {{grid: [1.75, 0, 3]}}}}\nvariants: [{{name: flat}}, {{name: steep, set: {{{K}: 2}}}}]")
    _, report = command(capsys, "study", file)
    (found,) = report["requirements"]
    groups = [(it["value"], it["passes"], it["least"]) for each in found["breakdowns"] for it in each["groups"]]
    assert groups == [("flat", 2, -0.75), ("steep", 1, -1.5), (1.75, 1, -0.25), (0, 2, 1.5), (3, 0, -1.5)]
    assert [(it["direction"], it["swing"]) for it in found["influences"]] == [(-1, 3), (0, 0.75)]
    passing = [(it["run"], *it["inputs"].values()) for it in report["points"]["listed"]]
    assert passing == [(1, "flat", 1.75), (2, "flat", 0), (5, "steep", 0)]
    main(["study", str(file), "--out", "a.html", "--trust"])
    text, page = " ".join(capsys.readouterr().out.split()), Path("a.html").read_text()
    assert "steep 1 of 3 33.3% -1.5" in text and "3 of 6 combinations pass" in text
    assert all(it in page for it in (">1 of 3<", "3 of 6 combinations pass", "study a.study.yaml --trust --open 6"))
    assert os.fspath(Path.cwd()) not in page


def test_a_long_grid_keeps_its_worst_values(capsys, write):
    _, report = command(capsys, "study", write(f"vary: {{{B}: {{grid: {{from: -10, to: 3, count: 14}}}}}}"))
    (found,) = report["requirements"][0]["breakdowns"]
    assert ([it["value"] for it in found["groups"]], found["left_out"]) == (list(range(-8, 4)), 2)


def test_a_margin_that_barely_moves_has_no_ranking(capsys, write):
    main(["study", str(write(f"vary: {{{B}: {{grid: [1, 1.001]}}}}"))])
    text = capsys.readouterr().out
    assert "barely moves: by 0.001 in all" in text and "depends on" not in text


def test_a_failure_before_a_fault_keeps_its_margin(capsys, write):
    scene = Path("scene.usda")
    scene.write_text(scene.read_text().replace("double inputs:u = 1", wire("inputs:u", "/Gain.outputs:y")))
    Path("a.verify.yaml").write_text(FILES["a.verify.yaml"].replace(", take: last", ""))
    judge_inverse_too()
    file = write(f"set: {{{K}: 0}}\nvary: {{{B}: {{grid: [1, 5]}}}}\nfaults: [{{cut: /Inverse.u, at: 0.5}}]")
    _, report = command(capsys, "study", file)
    (found,) = report["requirements"]
    assert (len(report["faults"]), found["statuses"], found["margin"]["least"]) == (2, {"fail": 1, "error": 1}, -2)


def test_one_run_lists_only_its_own_case(capsys, write):
    Path("model.sysml").write_text(FILES["model.sysml"].replace("package P {", "package P { requirement idle;"))
    _, outcome = command(capsys, "study", write(""), "--run", 1)
    assert [(it["id"], it["status"]) for it in outcome["requirements"]] == [("R", "pass")]


@pytest.mark.parametrize("value", ["", ", value: 0.1"])
def test_a_search_over_a_faults_value(capsys, write, value):
    search = "search: {vary: f value, between: [0, 3], requirement: R, tolerance: 0.1}"
    file = write(f"faults: [{{name: f, biased: /Gain.u{value}}}]\n{search}")
    found = command(capsys, "study", file)[1]["search"]
    assert found["passes_at"] <= 2 - LATE < found["fails_at"] <= found["passes_at"] + 0.1
    main(["study", str(file)])
    assert "1 run of P::Test and 1 for the timing check and 11 for the search" in capsys.readouterr().out


def test_a_search_gives_the_nearest_pass_that_finer_steps_bear_out(capsys, write):
    file = write(f"search: {{vary: {B}, between: [0.3, 4.3], requirement: R, tolerance: 0.01}}")
    found = command(capsys, "study", file)[1]["search"]
    assert found["passes_at"] == pytest.approx(3 - LATE, abs=0.01) and "shorten the tick" in found["note"]
    sure = max(it["value"] for it in found["probes"] if it["value"] < 3 - LATE - 1.25 * MOVE)
    assert found["note"].endswith(f"bear out is at {sure:g}")


def test_a_search_that_is_cut_short_shows_what_it_has(write):
    study = prepare(write(f"search: {{vary: {B}, between: [0, 8], requirement: R}}"), Launch())

    class Tiring(Here):
        def __init__(self, job):
            bench = Bench(job)
            self.run = lambda trials: (bench.run(it) for it in trials if it.number <= 7)

    with closing(StudyRunner(study, partial(Tiring, study.job))) as running:
        with pytest.raises(InputError, match="run 8 gave no result"):
            running.wait()
        text = summary(running.latest())
    assert text.startswith("search:") and "unfinished after 5" in text and "changes between 2 and 3" in text


def test_a_latin_hypercube_fills_every_stratum_at_each_grid_point(write):
    vary = f"vary:\n  {B}: {{uniform: [0, 10]}}\n  {K}: {{grid: [1, 2]}}"
    design = prepare(write(f"runs: 20\nsampling: latin-hypercube\n{vary}"), Launch()).design
    cells = [(it.inputs[K], int(it.inputs[B])) for it in map(design.trial, range(1, 21))]
    assert sorted(cells) == [(k, stratum) for k in (1, 2) for stratum in range(10)] != cells


def test_one_part_of_a_vector_varies_and_the_others_stay(write):
    design = prepare(write("vary:\n  /Mark.xformOp:translate[1]: {grid: [5, 1e3]}"), Launch()).design
    assert design.trial(2).values == {"/Mark.xformOp:translate": "[1, 1000, 3]"}


def test_variants_and_their_faults(write):
    file = write(f"""
        variants:
          - {{name: sound}}
          - {{name: high, set: {{{B}: 2}}}}
          - {{name: cut, faults: [{{cut: /Gain.u}}]}}
          - {{name: biased, faults: [{{biased: /Gain.u, value: {{grid: [1, 2]}}, at: 250 ms}}]}}
        """)
    study = prepare(file, Launch())
    report, rows = finished(study, partial(Here, study.job))
    levels = [1 + LATE, 2 + LATE, 1, 2 + LATE, 3 + LATE]
    assert [result.requirements[0].observed for _, result in rows] == pytest.approx(levels)
    assert report.requirements[0].worst_run == 5


def test_faulted_and_refused_runs_count_against_a_requirement_that_had_passed(capsys, write):
    scene = Path("scene.usda")
    scene.write_text(scene.read_text().replace("double inputs:u = 1", wire("inputs:u", "/Gain.outputs:y")))
    Path("a.verify.yaml").write_text(FILES["a.verify.yaml"].replace("last", "first"))
    judge_inverse_too()
    file = write("""
        vary:
          /Clock.lunco:physics:tick: {grid: [-1, 0.25]}
        variants: [{name: sound}, {name: cut, faults: [{cut: /Inverse.u, at: 0.5}]}]
        """)
    code, report = command(capsys, "study", file)
    assert [(it["number"], it["status"]) for it in report["faults"]] == [(1, "refused"), (3, "refused"), (4, "fault")]
    assert (code, report["requirements"][0]["statuses"]) == (1, {"pass": 1, "error": 3})


def test_a_search_finds_the_closed_form_threshold(capsys, write):
    file = write(f"search: {{vary: {B}, between: [0, 7], requirement: R, tolerance: 0.01}}")
    code, report = command(capsys, "study", file)
    found = report["search"]
    assert code == 0 and found["passes_at"] <= 3 - LATE < found["fails_at"] <= found["passes_at"] + 0.01
    run = next(probe["run"] for probe in found["probes"] if probe["value"] == found["fails_at"])
    assert command(capsys, "study", file, "--run", run)[1]["requirements"][0]["status"] == "fail"


def test_the_timing_check_flags_verdicts_and_margins_that_move(capsys, write):
    file = write(f"timing: true\nvary:\n  {B}: {{grid: [0, 2, 2.2]}}")
    code, report = command(capsys, "study", file)
    assert [(it["run"], it["statuses"]) for it in report["timing"]] == [(2, ["pass", "pass"]), (3, ["pass", "fail"])]
    assert (code, report["requirements"][0]["statuses"]) == (1, {"inconclusive": 2, "pass": 1})
    main(["study", str(file)])
    assert "run 3, R: pass (0.05) became fail (-0.192)" in capsys.readouterr().out


def test_by_default_every_combination_that_passes_is_repeated(capsys, write):
    """The margins are 0.01, 0.06, ..., and each falls by MOVE."""
    file = write(f"vary: {{{B}: {{grid: {{from: 1.29, to: 2.24, count: 20}}}}}}")
    for _ in range(2):  # and again from the stored results
        code, report = command(capsys, "study", file, "--out", "a.csv")
        assert (code, report["requirements"][0]["statuses"]) == (1, {"inconclusive": 6, "pass": 14})
        assert (report["timing_runs"], Path("a.csv").read_text().count("inconclusive")) == (20, 6)


@pytest.mark.parametrize(
    ("vary", "said"),
    [("p: {uniform: [1, 20]}", "inconclusive"), ("width: {uniform: [0.001, 0.002]}", "shorten the tick")],
)
def test_a_pulse_that_the_runs_miss_on_a_wire(capsys, tmp_path, vary, said):
    """Only a draw of p between 10 and 12.9 has the pulse, so neither end of the range does, nor the narrowest pass."""
    source = """model A parameter Real p = 11, width = 0.01; output Real y;
        equation y = if p > 10 and p < 12.9 and time > 1.003 and time < 1.003 + width then 1e4 else p / 2; end A;"""
    files = {"A.mo": source, "D.mo": "model D input Real u; output Real y(start=0); equation der(y) = u; end D;"}
    files["m.study.yaml"] = f"case: Trial\nruns: 19\nsampling: latin-hypercube\nvary:\n  /A.inputs:{vary}\n"
    scene = ticking(0.1) + program("A", "A.mo") + program("D", "D.mo", wire("inputs:u", "/A.outputs:y"))
    twin = judged_twin(tmp_path / "pulse", scene, files, "s.x <= 80", "port: /D.y", 2)
    code, report = command(capsys, "study", twin / "m.study.yaml")
    assert (code, report["timing_runs"]) == (1, 19)
    assert said in str((report["requirements"][0]["statuses"], report["diagnostics"]))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rnus: 5", "did you mean runs"),
        ("runs: 1e7", "whole number"),
        ("vary: {/Gain.inputs:kk: {uniform: [0, 1]}}", "kk"),
        ("vary: {/Gain.inputs:u: {uniform: [0, 1]}}", "wired"),
        (f"vary: {{{B}: {{uniform: [1, 0]}}}}", "[low, high]"),
        (f"vary: {{{B}: {{normal: [1 kg, 2]}}}}", "some have none"),
        (f"vary: {{{B}: {{grid: [1 kg, 2, 3]}}}}", "some have none"),
        (f"vary: {{{B}: {{grid: [1, 2 kg]}}}}", "some have none"),
        (f"search: {{vary: '{B}', between: [1 kg, 2 kg], requirement: R, tolerance: 0.1}}", "tolerance is 0.1"),
        (f"vary: {{{B}: {{grid: [1, 2, x]}}}}", "not a finite"),
        ('vary: {"/Mark.xformOp:translate[3]": {grid: [1]}}', "3 parts"),
        ("vary: {/Gain:size: {grid: [big]}}", "no variant set"),
        ("faults: [{cut: /Inverse.u}]", "no wire"),
        ("faults: [{cut: /Gain.u, at: {uniform: [0, 2]}}]", "too late"),
        ("faults: [{cut: /Gain.u, on: never}]", "nothing can raise"),
        ("faults: [{biased: /Gain.u, value: 0}]", "change nothing"),
        (f"search: {{vary: {B}, between: [0, 1], requirement: Q}}", "does not verify Q"),
    ],
)
def test_a_mistake_is_refused_at_its_line(capsys, write, text, said):
    code, report = command(capsys, "study", write(f"seed: 1\n{text}"))
    first = report["diagnostics"][0]
    assert (code, line_of(first)) == (2, text) and said in first["message"]


def test_a_case_that_a_script_judges(capsys, write):
    Path("a.verify.yaml").unlink()
    Path("model.sysml").write_text("package P { requirement <R> r; verification def Test { objective { verify r; } } }")
    Path("twin.toml").write_text(MANIFEST + '[[verification.cases]]\nname = "P::Test"\nscene = "scene.usda"')
    Path("scene.usda").write_text(HEADER + program("Judge", "judge.rhai", "double lunco:param:size = 0"))
    verdict = 'if param(me, "size", 0.0) < 5.0 { "PASS" } else { "FAIL" }'
    Path("judge.rhai").write_text(f'fn on_tick(me) {{ emit("VERDICT", {verdict}); }}')
    file = write("vary: {/Judge.lunco:param:size: {grid: [1, 9]}}")
    assert command(capsys, "study", file)[1]["requirements"][0]["statuses"] == {"pass": 1, "fail": 1}
    assert [command(capsys, "study", file, "--run", number)[0] for number in (1, 2, 5)] == [0, 1, 2]


def test_check_covers_a_twins_studies(capsys, write):
    file = write("faults: [{cut: /Inverse.u}]")
    assert problems(capsys) == problems(capsys, file) == [("bad-fault", file.name, "faults: [{cut: /Inverse.u}]")]


def test_a_report_replaces_only_an_earlier_one(capsys, write):
    Path("table.csv").write_text("x,y\n")
    names = "table.csv", "out.csv", "out.csv", "out.html", "out.html"
    assert [command(capsys, "study", write("runs: 1"), "--out", name)[0] for name in names] == [2, 0, 0, 0, 0]
    assert Path("table.csv").read_text() == "x,y\n"


def test_a_run_that_its_fault_never_reached_is_pointed_out(write):
    file = write("faults: [{cut: /Gain.u, on: begun, at: {grid: [0.25, 0.75]}}]")
    Path("scene.usda").write_text(Path("scene.usda").read_text() + event("begun", "/Ramp.outputs:y"))
    study = prepare(file, Launch())
    said, blinded = finished(study, partial(Here, study.job))[0].diagnostics
    assert "never began in 1 of the runs, first in run 2" in said.message
    assert "hides the real value" in blinded.message


@pytest.mark.parametrize(("runs", "codes"), [(1, [1, 1, 0]), (10, [0, 1, 0])])
def test_a_threshold_takes_enough_draws_to_show(capsys, write, runs, codes):
    file = write(f"runs: {runs}\nvary:\n  {B}: {{uniform: [0.5, 1]}}")
    found = [command(capsys, "study", file, "--jobs", 1, "--fail-under", share) for share in (90, 99, 100)]
    assert [code for code, _ in found] == codes
    assert "takes at least 100 runs" in found[1][1]["diagnostics"][-1]["message"]
