"""Dates in scenes, options, cases, studies and exports. The model's output is the mission time."""

import pytest

from twins import MANIFEST, MODELS, command, line_of, prim, program, ticking, write_twin

EPOCH = 'string lunco:time:epoch = "2027-03-04T11:20Z"'
JULIAN = 2461468.5 + (11 * 3600 + 20 * 60 + 69.184) / 86400
MODEL = """package R {
    part def Clock { attribute y : ScalarValues::Real; }
    requirement <'R-1'> early { subject c : Clock; require constraint { c.y <= 1000 } }
}"""
CASE = """case: Early
verifies: [R-1]
scene: scene.usda
until: !!timestamp 2027-03-04 11:50:00
measures:
  c.y: {port: /Ramp.y, take: max, from: 2027-03-04T11:25Z, to: "2027-03-04T13:30+02:00"}
"""


def twin(folder, *lines, case=CASE):
    files = {"Ramp.mo": MODELS["Ramp.mo"], "twin.toml": MANIFEST + '[sysml]\npaths = ["."]\n'}
    files |= {"r.sysml": MODEL, "a.verify.yaml": case} if case else {}
    return write_twin(folder, prim("Site", *lines) + program("Ramp", "Ramp.mo") + ticking(60), files)


def only_error(capsys, *words):
    code, report = command(capsys, *words)
    assert code == 2
    return next(item for item in report["diagnostics"] if item["severity"] == "error")


def test_a_case_counts_its_dates_from_the_epoch(tmp_path, capsys):
    _, report = command(capsys, "run", twin(tmp_path, EPOCH, f"double lunco:time:epochJd = {JULIAN:.5f}"))
    (result,) = report["requirements"]
    assert (report["sim_time"], report["epoch"], report["date"]) == (
        1800,
        "2027-03-04T11:20:00Z",
        "2027-03-04T11:50:00Z",
    )
    assert (result["observed"], result["date"]) == (pytest.approx(600), "2027-03-04T11:30:00Z")


def test_the_dates_of_a_case_stay_when_the_epoch_is_set(tmp_path, capsys):
    scene = twin(tmp_path, f"double lunco:time:epochJd = {JULIAN}")
    _, report = command(capsys, "run", scene, "--set", "/Site.lunco:time:epoch=2027-03-04 11:10")
    assert (report["sim_time"], report["requirements"][0]["observed"]) == (2400, pytest.approx(1200))


def test_a_record_goes_on_from_a_date_and_exports_dates(tmp_path, capsys):
    first, second, table = tmp_path / "a.lunrec", tmp_path / "b.lunrec", tmp_path / "b.csv"
    command(capsys, "run", twin(tmp_path, EPOCH, case=""), "--until", "2027-03-04 11:30", "--out", first)
    command(capsys, "resume", first, "--at", "2027-03-04T11:22", "--until", "2027-03-04T11:24", "--out", second)
    command(capsys, "export", second, "--every", "2min", "--out", table)
    dates = [row.rpartition(",")[2] for row in table.read_text().splitlines()]
    assert dates == ["date [UTC]", *(f"2027-03-04T11:{minute}:00.000Z" for minute in (20, 22, 24))]


@pytest.mark.parametrize(
    "grid",
    [
        "[2027-03-04T11:00, 2027-03-04 11:10:00, 2027-03-04T12:20+01]",
        "{from: 2027-03-04T11:00, to: 2027-03-04T11:25, step: 10 min}",
    ],
)
def test_a_study_tries_start_dates(tmp_path, capsys, grid):
    study = twin(tmp_path, EPOCH) / "s.study.yaml"
    study.write_text(f"case: Early\ntiming: 0\nvary:\n  /Site.lunco:time:epoch: {{grid: {grid}}}\n")
    (finding,) = command(capsys, "study", study, "--jobs", "1")[1]["requirements"]
    groups = {group["value"][11:16]: group["least"] for group in finding["breakdowns"][0]["groups"]}
    assert groups == pytest.approx({"11:00": -800, "11:10": -200, "11:20": 400})
    assert finding["influences"][0]["direction"] == 1


@pytest.mark.parametrize(
    ("lines", "words", "line"),
    [
        ([], "the scene has none", "c.y:"),
        ([EPOCH.replace("11:20", "11:26")], "before the scene starts", "c.y:"),
        ([EPOCH.replace("03-04", "13-04")], "not in the calendar", "string lunco:time:epoch"),
        ([EPOCH, f"double lunco:time:epochJd = {JULIAN - 69.184 / 86400}"], "counts in TT", "string lunco:time:epoch"),
        (["double lunco:time:epoch = 2461468.5"], "use lunco:time:epochJd", "double lunco:time:epoch"),
    ],
)
def test_a_wrong_date_is_refused_at_its_line(tmp_path, capsys, lines, words, line):
    problem = only_error(capsys, "check", twin(tmp_path, *lines))
    assert words in problem["message"]
    assert line_of(problem).startswith(line)


def test_until_takes_no_date_without_an_epoch(tmp_path, capsys):
    problem = only_error(capsys, "run", twin(tmp_path, case=""), "--until", "2027-03-04")
    assert "the scene has none" in problem["message"]


def test_a_study_of_dates_names_a_bare_step_and_runs_of_unequal_length(tmp_path, capsys):
    study = twin(tmp_path, EPOCH) / "s.study.yaml"
    grid = "{grid: {from: 2027-03-04T11:00, to: 2027-03-04T11:10, step: 600}}"
    study.write_text(f"case: Early\ntiming: 0\nvary:\n  /Site.lunco:time:epoch: {grid}\n")
    assert "needs a unit" in only_error(capsys, "study", study)["message"]
    study.write_text(study.read_text().replace("600", "600 s"))
    assert "unequal-runs" in [it["code"] for it in command(capsys, "study", study, "--jobs", "1")[1]["diagnostics"]]
