import shutil
from pathlib import Path

import pytest

from twins import run

PASSING = "pass pass pass unverified"


def test_coverage_shows_what_has_run_and_names_its_record(bench):
    assert bench.statuses() == "unverified unverified unverified unverified"
    assert bench.verify() == ["scene", "two"]
    assert bench.statuses() == PASSING
    row = bench.rows()["A"]
    (evidence,) = row["evidence"]
    assert (row["margin"], evidence["observed_s"]) == (pytest.approx(6), 2)
    assert Path(evidence["record"]).is_file() and evidence["fingerprint"]
    assert bench.verify() == []
    assert bench.verify("--all") == ["scene", "two"]


@pytest.mark.parametrize(
    ("file", "old", "new", "statuses", "rerun"),
    [
        ("model.sysml", "3 [m/s]", "4 [m/s]", "pass stale pass", ["scene"]),
        ("model.sysml", "<= 3", "< 3", "pass stale pass", ["scene"]),
        ("model.sysml", "slow {", "slow { doc /* Gently. */", "pass stale pass", ["scene"]),
        ("model.sysml", "slow {", "slow { assume constraint { rig.rate > 1 [m/s] }", "pass stale pass", ["scene"]),
        ("model.sysml", "package P {", "// A note.\n\npackage P { part def Unrelated;", "pass pass pass", []),
        ("limits.sysml", "10", "11", "stale pass pass", ["scene"]),
        ("first.verify.yaml", "take: max", "take: min", "pass stale pass", ["scene"]),
        ("first.verify.yaml", "until: 2", "until: 3", "stale stale pass", ["scene"]),
        ("first.verify.yaml", "until: 2", "until: 2 s  # enough", "pass pass pass", []),
        ("first.verify.yaml", "until: 2", "until: 2\nset: {/Lift.inputs:speed: 1}", "stale stale pass", ["scene"]),
        ("Two.mo", "speed = 2", "speed = 1", "pass pass stale", ["two"]),
        ("scene.usda", "float outputs:h", "float inputs:speed = 1", "stale stale pass", ["scene"]),
        ("twin.toml", 'version = "1"', 'version = "2"', "pass pass pass", []),
    ],
)
def test_an_edit_makes_only_what_it_affects_stale(bench, file, old, new, statuses, rerun):
    bench.verify()
    bench.edit(file, old, new)
    assert bench.statuses() == f"{statuses} unverified"
    assert bench.verify() == rerun
    assert bench.statuses() == PASSING


def test_undoing_an_edit_brings_its_evidence_back(bench):
    bench.verify()
    bench.edit("One.mo", "speed = 2", "speed = 9")
    assert "One.mo changed; it was pass" in bench.rows()["A"]["reason"]
    assert bench.do("verify", bench.folder)[0] == 1
    assert bench.do("verify", bench.folder)[0] == 1  # a failure that is not run again still fails
    bench.edit("One.mo", "speed = 9", "speed = 2")
    assert bench.statuses() == PASSING


def test_a_plain_run_counts_and_a_what_if_or_a_short_one_does_not(bench):
    run(bench.folder, values={"/Lift.inputs:speed": "1"})
    run(bench.folder, 1)
    assert bench.statuses().startswith("unverified unverified")
    run(bench.folder)
    assert bench.statuses() == "pass pass unverified unverified"


def test_a_failure_under_one_seed_is_not_hidden_by_another(bench):
    script = 'fn on_start(me) { if rand() < 0.5 { throw "unlucky"; } }'
    prim = (
        f'def Scope "P" (prepend apiSchemas = ["LunCoProgramAPI"])\n{{\n    string info:sourceCode = \'{script}\'\n}}\n'
    )
    bench.edit("scene.usda", "def Scope", prim + "def Scope")
    assert {run(bench.folder, seed=seed).status for seed in range(8)} == {"finished", "fault"}
    assert bench.statuses().startswith("error error")


def test_shared_evidence_holds_in_another_checkout_with_other_line_ends(bench, tmp_path):
    bench.verify("--evidence", tmp_path / "shared")
    assert bench.statuses().startswith("unverified")
    bench.folder = Path(shutil.move(bench.folder, tmp_path / "their café"))
    shared = shutil.move(tmp_path / "shared", tmp_path / "artifacts")
    for file in bench.folder.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert bench.statuses("--evidence", shared) == PASSING
    assert Path(bench.rows("--evidence", shared)["A"]["evidence"][0]["record"]).is_file()
    assert bench.verify("--evidence", shared) == []


def test_damaged_evidence_does_not_count(bench, tmp_path):
    bench.verify("--evidence", tmp_path / "shared")
    for file in (tmp_path / "shared").glob("P-First*/*.json"):
        file.write_text(file.read_text()[:200])
    _, report = bench.do("coverage", bench.folder, "--evidence", tmp_path / "shared")
    assert [row["status"] for row in report["requirements"]][:3] == ["unverified", "unverified", "pass"]
    assert [problem["code"] for problem in report["diagnostics"]] == ["bad-evidence"] * 2  # with the finer run's


def test_cases_run_in_parallel_to_the_same_digests(bench):
    def digests(*options):
        return {run["name"]: run["digest"] for run in bench.do("verify", bench.folder, "--all", *options)[1]["runs"]}

    assert digests("--jobs", 2) == digests("--jobs", 1)
    assert bench.statuses() == PASSING


def test_fail_under_gates_on_the_share_that_passes(bench):
    bench.verify()
    codes = [bench.do("coverage", bench.folder, "--fail-under", share)[0] for share in ("75", "76%", "0.8", "101")]
    assert codes == [0, 1, 1, 2]


def test_coverage_needs_no_twin(bench):
    for name in ("twin.toml", "first.verify.yaml", "second.verify.yaml"):
        (bench.folder / name).unlink()
    assert bench.statuses() == "unverified unverified unverified unverified"
    assert len(bench.do("coverage", bench.folder / "model.sysml")[1]["requirements"]) == 4


def test_a_parent_keeps_its_own_result_apart_from_its_childs(bench):
    bench.edit(
        "model.sysml", "3 [m/s] }", "3 [m/s] } requirement <'B1'> crawl { require constraint { rig.rate < 1 [m/s] } }"
    )
    bench.verify()
    rows = bench.rows()
    assert (rows["B"]["status"], rows["B"]["own"], rows["B1"]["status"]) == ("fail", "pass", "fail")
