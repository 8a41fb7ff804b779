"""Searches over several inputs, and fits, against closed forms and SciPy."""

import shlex
from functools import partial
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.signal import lfilter

from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.least_margin import OVERALL, find_least
from luncosim_runtime.study.least_squares import LeastSquares, Measured
from luncosim_runtime.study.statistics import ranks, without_rounding
from luncosim_runtime.study.studyfile import Bounded
from luncosim_tui.cli import main
from luncosim_tui.cli import study as study_command
from twins import command, problems, program, ticking, write_twin

FILES = {
    "Box.mo": """
        model Box
          parameter Real tau = 4;
          parameter Real rise = 10;
          parameter Real gain = 1;
          output Real T(unit = "K");
          output Real P(unit = "W") = 1000 * rise / tau * exp(-time / tau);
        equation
          T = 273.15 + gain * rise * (1 - exp(-time / tau));
        end Box;""",
    "model.sysml": """
        package P {
            part def Box { attribute T :> ISQ::thermodynamicTemperature; }
            requirement <'R'> cool { subject box : Box; require constraint { box.T <= 290 [SI::K] } }
            verification def Test { subject box : Box; objective { verify cool; } }
        }""",
    "a.verify.yaml": "case: P::Test\nscene: scene.usda\nuntil: 10\nmeasures:\n  box.T: {port: /Box.T, take: last}",
}
TAU, RISE, GAIN = (f"/Box.inputs:{name}" for name in ("tau", "rise", "gain"))
TIMES = np.linspace(0, 10, 101)
RANGES = [Bounded("tau", 0.5, 20), Bounded("rise", 1, 30)]


class Here:
    def __init__(self, job, _count=0):
        self.run = partial(map, Bench(job).run)

    def close(self):
        pass


def warming(time, tau, rise):
    return rise * (1 - np.exp(-time / tau))


@pytest.fixture
def write(tmp_path, monkeypatch):
    scene = ticking(0.1) + program("Box", "Box.mo", "double outputs:T")
    monkeypatch.chdir(write_twin(tmp_path / "a twin", scene, FILES))
    monkeypatch.setattr(study_command, "LocalWorkers", Here)

    def write(text):
        Path("a.study.yaml").write_text("case: P::Test\n" + dedent(text))
        return "a.study.yaml"

    return write


def test_the_worst_corner_is_found_and_its_options_repeat_it(capsys, write):
    vary = f"vary:\n  {TAU}: {{uniform: [2, 6]}}\n  {RISE}: {{normal: [10, 2]}}\n  {GAIN}: {{grid: [1, 1.1, 0.9]}}"
    code, report = command(capsys, "study", file := write(f"worst: {{requirement: R, runs: 20}}\n{vary}"))
    worst, margin = report["worst"], pytest.approx(16.85 - warming(10, 2, 17.6))
    assert (code, worst["status"], worst["inputs"]) == (1, "fail", {TAU: 2, RISE: 16, GAIN: 1.1})
    assert worst["margin"] == margin and worst["finer_margin"] == margin and worst["runs"] <= 20
    main(["study", file])
    (line,) = (it for it in capsys.readouterr().out.splitlines() if "luncosim-tui run" in it)
    assert command(capsys, *shlex.split(line)[1:])[1]["requirements"][0]["margin"] == worst["margin"]


def test_no_failure_is_said_to_be_no_proof(capsys, write):
    assert main(["study", write(f"worst: {{requirement: cool, runs: 10}}\nvary:\n  {TAU}: {{uniform: [2, 6]}}")]) == 0
    assert "no proof" in capsys.readouterr().out


@pytest.mark.parametrize(
    "margin",
    [
        lambda x: 5.6 - (x * [1, -1, 1, -1, 1, 1] + [0, 1, 0, 1, 0, 0]).sum(axis=-1),
        lambda x: ((x - [0.3, 0.8, 0.6, 0.15, 0.4, 0.7]) ** 2).sum(axis=-1) - 0.005,
    ],
)
def test_a_failure_that_a_thousand_random_runs_miss_is_found(margin):
    seen = []

    def run(points):
        seen.extend(margin(points))
        return [{OVERALL: it} for it in margin(points)]

    find_least(run, 6, 190, 0)
    assert min(seen) < 0 < margin(np.random.default_rng(0).random((1000, 6))).min() and len(seen) == 190


def test_a_fit_converts_units_skips_blanks_and_agrees_with_scipy(capsys, write):
    values = warming(TIMES, 3, 12) + np.random.default_rng(1).normal(0, 0.2, len(TIMES))
    has = np.arange(len(TIMES)) % 10 != 3
    rows = (
        f"{time * 1000:.0f},{value if known else ''},1" for time, value, known in zip(TIMES, values, has, strict=True)
    )
    Path("log.csv").write_text("\n".join(["time [ms],Box [degC],Volts [V]", *rows]))
    text = f"fit:\n  log: log.csv\n  columns: {{Box: /Box.T}}\n  vary:\n    {TAU}: [0.5, 20]\n    {RISE}: [1, 30]"
    code, report = command(capsys, "study", write(text))
    best, covariance = curve_fit(warming, TIMES[has], values[has], (3, 12))
    assert code == 0 and report["fit"]["columns"][0]["gaps"] == 10
    assert "unused-column" in [it["code"] for it in report["diagnostics"]]
    for found, true, value, variance in zip(
        report["fit"]["parameters"], (3, 12), best, np.diag(covariance), strict=True
    ):
        assert found["interval"][0] < true < found["interval"][1]
        assert (found["value"], found["error"]) == (pytest.approx(value, rel=1e-4), pytest.approx(variance**0.5, 1e-2))
    assert problems(capsys, write(text.replace("/Box.T", "/Box.t")))[0][:2] == ("bad-study", "a.study.yaml")
    assert problems(capsys, write(text.replace("{Box", "{Volts")))[0][:2] == ("bad-table", "log.csv")
    assert main(["study", write(text.replace(f"    {TAU}: [0.5, 20]", f"    {GAIN}: [0.5, 2]"))]) == 1
    said = capsys.readouterr().out
    assert f"cannot tell {GAIN} from {RISE}" in said and "--set" not in said


def test_a_fit_refuses_a_stuck_sensor(capsys, write):
    values = warming(TIMES, 3, 12)
    values[40:] = values[40]
    Path("log.csv").write_text(
        "time [s],Box [degC]\n" + "".join(f"{a},{b}\n" for a, b in zip(TIMES, values, strict=True))
    )
    study = write(f"fit:\n  log: log.csv\n  columns: {{Box: /Box.T}}\n  vary:\n    {TAU}: [0.5, 20]")
    code, reply = command(capsys, "study", study)
    assert code and "write `steady: [Box]`" in str(reply)


def fitted(values, model=warming, ranges=RANGES, noise=None):
    column = Measured("y", "/A.y", "", TIMES, values, noise=noise)
    solver = LeastSquares(lambda points: [model(TIMES, *it) for it in points], ranges, [column])
    solutions = solver.solve(0)
    return solver.judge(solutions, solutions[0].predicted)


def test_intervals_hold_the_truth_when_residuals_go_together():
    covered = []
    for seed in range(30):
        noise = lfilter([1], [1, -0.7], np.random.default_rng(seed).normal(0, 0.1, 200))[-len(TIMES) :]
        (tau, _), _, _ = fitted(warming(TIMES, 3, 12) + noise)
        covered.append(bool(tau.interval) and tau.interval[0] < 3 < tau.interval[1])
    assert sum(covered) >= 25  # intervals for white noise would hold about 18


@pytest.mark.parametrize(
    ("truth", "options", "said"),
    [
        (warming(TIMES, 3, 33), {}, "rise stops at its bound of 30"),
        (warming(TIMES, 3, 12) + np.sin(TIMES), {}, "does not fit"),
        (warming(TIMES, 3, 12), {"noise": 0.02}, "its noise is 0.02"),
        (warming(TIMES, 3, 12), {"model": lambda time, _, rise: warming(time, 3, rise)}, "tau, which moves none"),
        (
            warming(TIMES, 3, 9),
            {"model": lambda time, tau, root: warming(time, tau, root**2), "ranges": [RANGES[0], Bounded("r", -5, 5)]},
            "fit as well",
        ),
    ],
)
def test_a_fit_that_shows_nothing_has_no_interval(truth, options, said):
    values, _, found = fitted(truth + np.random.default_rng(2).normal(0, 0.1, len(TIMES)), **options)
    assert said in " ".join(found) and not any(it.interval for it in values)


def test_the_value_that_a_search_prints_passes(capsys, write):
    main(["study", write(f"search: {{vary: {RISE}, between: [10, 30.7], requirement: R, tolerance: 1e-7}}")])
    printed = capsys.readouterr().out.partition(f"{RISE} at ")[2].split()[0]
    assert 0 <= 16.85 / warming(10, 4, 1) - float(printed) < 2e-7


def test_rounding_has_no_rank():
    assert ranks(without_rounding(np.array([0.3, 0.1 + 0.2, 0.7, 0.7 + 1e-16]), 1)).tolist() == [-1, -1, 1, 1]


def test_several_columns_are_weighted_by_their_noise_and_the_exit_code_heeds_the_options(capsys, write):
    def both(_, tau, rise):
        return np.concatenate([warming(TIMES, tau, rise), rise / tau * np.exp(-TIMES / tau)])

    spread = np.repeat([0.2, 0.01], len(TIMES))
    values = both(None, 3, 12) + np.random.default_rng(3).normal(0, spread)
    values[7] = -999
    rows = (",".join(map(str, row)) for row in zip(TIMES, *np.split(values, 2), strict=True))
    Path("log.csv").write_text("\n".join(["time [s],Box [degC],Heat [kW]", *rows, ""]))
    vary = f"  vary:\n    {TAU}: [2, 5]\n    {RISE}: [8, 16]"
    file = write(f"fit:\n  log: log.csv\n  columns: {{Box: /Box.T, Heat: /Box.P}}\n{vary}")
    Path("model.sysml").write_text(FILES["model.sysml"].replace("290", "280"))
    code, report = command(capsys, "study", file)
    has = values != -999
    best, _ = curve_fit(lambda *it: both(*it)[has], None, values[has], (3, 12), spread[has])
    assert (code, [it["gaps"] for it in report["fit"]["columns"]]) == (0, [1, 0])
    for found, true, value in zip(report["fit"]["parameters"], (3, 12), best, strict=True):
        assert found["interval"][0] < true < found["interval"][1]
        assert found["value"] == pytest.approx(value, abs=found["error"] / 2)
    assert command(capsys, "study", file, "--fail-under", 50)[0] == 1


def test_a_studys_margins_are_said_as_people_say_them(capsys, write):
    Path("Box.mo").write_text(
        'model Box\n  parameter Real tau = 4;\n  output Real T(unit = "W") = 1e6 * tau;\nend Box;'
    )
    model = FILES["model.sysml"].replace("thermodynamicTemperature", "power").replace("290 [SI::K]", "9e6 [SI::W]")
    Path("model.sysml").write_text(model)
    main(["study", write(f"vary:\n  {TAU}: {{grid: [1, 2, 3]}}")])
    said = capsys.readouterr().out
    assert "6, 7, 8 MW" in said and "e+0" not in said


def test_a_fit_excuses_no_verdict_that_the_timing_check_overturns():
    for overturned in (False, True):
        report = SimpleNamespace(status="finished", worst=None, search=None, diagnostics=[], requirements=[])
        report.fit, report.timing = SimpleNamespace(problems=[]), [SimpleNamespace(overturned=overturned)]
        assert study_command._exit_code(report, None, asked_for_timing=True) == overturned
