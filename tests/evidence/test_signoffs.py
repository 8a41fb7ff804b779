import pytest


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
