"""What a board asks of a report, and `plot`."""

import json
import shutil
import subprocess
from xml.etree.ElementTree import fromstring

import pytest

from luncosim_core.readable import quantity
from luncosim_core.readings import RequirementResult
from luncosim_tui.reports.margins import figures, share, why_thin
from luncosim_tui.reports.revision import revision_of


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def floor(observed, limit, unit, text=""):
    numbers = {"observed": observed, "relation": ">=", "limit": limit, "margin": observed - limit, "unit": unit}
    return RequirementResult("a", "a", "pass", text, **numbers)


def test_numbers_are_as_people_say_them():
    said = [quantity(*it) for it in ((1_375_200, "s"), (2.4e9, "bit"), (0.25, "m"), (-1500, "W"), (240, "h"))]
    assert said == ["15.9 d", "2.4 Gbit", "0.25 m", "-1.5 kW", "240 h"]
    assert figures(floor(0.288, 0.3, "", "Keep 30% of it")) == ("28.8 %", ">= 30 %", "-1.2 % points")
    assert figures(floor(0.288, 0.3, "", "A ratio of 0.3, for 95% of the time"))[0] == "0.288"
    assert figures(floor(99_999.9, 100_000, "s")) == ("27.77775 h", ">= 27.77778 h", "-0.1 s")


@pytest.mark.parametrize(
    ("row", "expected", "is_thin"),
    [
        (floor(105, 100, "W"), 0.05, True),
        (floor(110, 100, "W"), 0.1, False),
        (floor(-1, -2, "m/s"), 0.5, False),
        (floor(1, 0, "W"), None, False),
        (floor(2, 1, "degC"), None, True),
        (floor(40, 32, "degF"), None, True),
        (floor(280, 263, "K"), None, False),
        (floor(5, 3, "dB"), None, True),
    ],
)
def test_a_percentage_is_given_only_where_it_means_something(row, expected, is_thin):
    assert (share(row), bool(why_thin(row, 10))) == (expected, is_thin)


def test_a_board_sees_what_fails_is_thin_is_missing_and_changed(verified, tmp_path):
    twin = verified.folder
    assert [verified.do("report", twin, "--baseline", "PDR")[0] for _ in range(2)] == [0, 0]
    edit(twin / "model.sysml", "500 [cm] >= rig.height }", '420 [cm] >= rig.height } attribute subsystem = "Hoist";')
    edit(twin / "model.sysml", "<'prose'>", "<'words'>")
    verified.do("verify", twin)
    found = verified.do("report", twin, "--since", "PDR")[1]
    changed = {(it["id"], it["what"]) for it in found["changes"]}
    assert changed == {("low", "limit"), ("low", "constraint"), ("words", "added"), ("prose", "removed")}
    low = found["requirements"][0]
    assert (low["subsystem"], low["margin_percent"]) == ("Hoist", pytest.approx(100 * 20 / 420))
    _, fails, thin, missing, *_ = verified.report("markdown").split("\n## ")
    assert "| over |  | 4 m | <= 3 m | -1 ± 0 m | -33.3 % |" in fails
    assert "| low |" in thin and "| words |" in missing and "| idle |" in missing
    kept = (twin / "baselines/PDR.json").read_text()
    for words in (["--baseline", "PDR"], ["--since", "CDR"], ["--baseline", "../x"]):
        assert verified.do("report", twin, *words)[0] == 2
    assert (twin / "baselines/PDR.json").read_text() == kept
    for text in (kept, *map(verified.report, ("html", "markdown", "csv", "junit")), json.dumps(found)):
        assert str(tmp_path.parent) not in text


def test_a_pass_rate_stands_until_a_source_changes(verified):
    twin = verified.folder
    edit(twin / "Lift.mo", '"m/s") = 2;', '"m/s") = speed; parameter Real speed(unit = "m/s") = 2;')
    (twin / "fast.study.yaml").write_text("case: P::Lift\nvary:\n  /Lift.inputs:speed: {grid: [2, 3]}\n")
    verified.do("verify", twin)
    assert "has not been run" in verified.report("markdown")
    verified.do("study", twin / "fast.study.yaml", "--jobs", "1")
    thin = verified.report("markdown").split("\n## ")[2]
    assert "fast: 1 of 2 runs pass (50.0 %)" in next(line for line in thin.splitlines() if line.startswith("| low"))
    edit(twin / "Lift.mo", "293.15", "294")
    text = verified.report("markdown")
    assert "runs pass" not in text and "Lift.mo changed since it ran" in text


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_revision_is_gits_own_and_its_configuration_runs_nothing(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    (twin := tmp_path / "my twin").mkdir()
    (twin / "a.sysml").write_text("package A;\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"], ["pack-refs", "--all"]):
        git(*words)
    commit = git("rev-parse", "HEAD")[:12]
    git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    (twin / "a.sysml").write_bytes(b"package A;\r\n")
    assert revision_of(twin, [twin / "a.sysml"]) == commit
    assert revision_of(twin, [twin / "new.sysml"]).startswith(f"{commit}, with edits")
    assert revision_of(tmp_path / "untracked", []) == ""
    (twin / "a.sysml").write_text("package B;\n")
    assert revision_of(twin, []).startswith(f"{commit}, with edits")
    assert not (tmp_path / "ran").exists()


def test_a_plot_keeps_a_brief_peak(verified, tmp_path, monkeypatch):
    record = verified.evidence()[1][0].record
    monkeypatch.setenv("COLUMNS", "30")
    text = verified.do("plot", record, "Lift.blip", "--ascii")[1]["plot"]
    assert text.isascii() and "lowest 0, highest 7" in text
    assert "lowest 2, highest 3" in verified.do("plot", record, "/Lift.h", "--from", "1", "--until", "1.5")[1]["plot"]
    for _ in range(2):
        assert verified.do("plot", record, "/Lift.h", "/Lift.v", "--out", tmp_path / "a.svg")[0] == 0
    assert len(fromstring((tmp_path / "a.svg").read_text()).findall(".//*[@class='signal']")) == 2
    (tmp_path / "logo.svg").write_text("<svg/>")
    for words in (["Lift.hh"], ["Lift.h", "--from", "9"], ["Lift.h", "--out", tmp_path / "logo.svg"]):
        assert verified.do("plot", record, *words)[0] == 2
