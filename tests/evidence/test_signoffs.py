import pytest

from twins import command


def sign(bench, requirement, status):
    options = "--status", status, "--reason", "see: report #4", "--by", "the test lead"
    assert bench.do("sign", requirement, bench.folder, *options)[0] == 0


def test_a_waiver_sets_a_failure_aside_until_the_requirement_changes(bench):
    bench.edit("limits.sysml", "10", "1")
    assert bench.do("verify", bench.folder)[0] == 1
    sign(bench, "A", "waived")
    assert bench.do("verify", bench.folder)[0] == 0
    assert bench.rows()["A"]["reason"] == "waiver by the test lead: see: report #4 (else fail)"
    assert bench.do("coverage", bench.folder)[1]["covered"] == 0.5
    bench.edit("limits.sysml", "1 ", "2 ")
    code, report = bench.do("verify", bench.folder)
    assert (code, [problem["code"] for problem in report["diagnostics"]]) == (1, ["lapsed"])


def test_an_inspection_covers_prose_and_lapses_with_its_wording(bench):
    sign(bench, "D", "pass")
    assert (bench.rows()["D"]["status"], bench.rows()["D"]["elsewhere"]) == ("pass", True)
    bench.edit("model.sysml", "white", "black")
    assert bench.rows()["D"]["status"] == "stale"
    sign(bench, "D", "pass")
    assert bench.rows()["D"]["status"] == "pass"


def test_a_result_from_elsewhere_can_fail_a_requirement_but_cannot_stand_in_for_its_case(bench):
    sign(bench, "A", "pass")
    sign(bench, "B", "fail")
    assert bench.statuses().startswith("unverified fail")
    bench.edit("One.mo", "speed = 2", "speed = 9")
    bench.verify()
    assert bench.statuses().startswith("fail fail")


@pytest.mark.parametrize(
    ("old", "new"), [("  by: the test lead\n", ""), ("status: pass", "status: ok"), ("by:", "bye:")]
)
def test_an_incomplete_sign_off_is_refused_with_its_line(bench, old, new):
    sign(bench, "D", "pass")
    bench.edit("signoffs.yaml", old, new)
    code, report = bench.do("coverage", bench.folder)
    assert code == 2
    assert report["diagnostics"][0]["file"].endswith("signoffs.yaml") and report["diagnostics"][0]["line"]


PARTS = """package P {
    part def Box; part def Crate; part one : Box; part two : Box;
    requirement <R> r { doc /* It is white. */ }
    requirement <S> s { doc /* It is finished. */ require r; }
    satisfy r by one;
}"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("by one", "by two", "stale"),
        ("by one;", "by one; satisfy r by two;", "stale"),
        ("by one;", "by one; satisfy s by two;", "stale"),
        ("satisfy r by one;", "", "stale"),
        ("one : Box", "one : Crate", "stale"),
        ("part two : Box;", "part three : Box;\n", "pass"),
    ],
)
def test_a_sign_off_is_for_the_parts_that_satisfy_it(tmp_path, capsys, old, new, status):
    (tmp_path / "r.sysml").write_text(PARTS)
    command(capsys, "sign", "R", tmp_path, "--status", "pass", "--reason", "seen", "--by", "quality")
    (tmp_path / "r.sysml").write_text(PARTS.replace(old, new))
    assert command(capsys, "coverage", tmp_path)[1]["requirements"][0]["status"] == status


def test_a_sign_off_that_names_no_parts_stands_and_says_so(tmp_path, capsys):
    (tmp_path / "r.sysml").write_text(PARTS)
    command(capsys, "sign", "R", tmp_path, "--status", "pass", "--reason", "seen", "--by", "quality")
    file = tmp_path / "signoffs.yaml"
    file.write_text(file.read_text().rpartition("-")[0] + "\n")
    _, report = command(capsys, "coverage", tmp_path)
    assert report["requirements"][0]["status"] == "pass"
    assert [it["code"] for it in report["diagnostics"]] == ["partly-signed"]
