"""A parent does not pass while something nested in it is known not to."""

import pytest

CHILD = "requirement <'B1'> crawl { require constraint { rig.rate < 5 [m/s] } }"


def sign(bench, monkeypatch, requirement, status):
    monkeypatch.chdir(bench.folder)
    assert bench.do("sign", requirement, "--status", status, "--reason", "seen", "--by", "QA")[0] == 0


@pytest.fixture
def nested(bench):
    bench.edit("model.sysml", "3 [m/s] }", "3 [m/s] } " + CHILD)
    return bench


def test_a_childs_failure_elsewhere_fails_its_parent_unless_that_is_waived(nested, monkeypatch):
    nested.verify()
    sign(nested, monkeypatch, "B1", "fail")
    row = nested.rows()["B"]
    assert (row["status"], row["own"], row["reason"]) == ("fail", "pass", "inspection by QA: seen (in B1)")
    sign(nested, monkeypatch, "B", "waived")
    assert nested.rows()["B"]["status"] == "waived"


def test_a_child_that_another_case_fails_fails_its_parent(nested):
    nested.verify()
    case = "case: Fast\nverifies: [B1]\nscene: two.usda\nuntil: 1\nset: {/Lift.inputs:speed: 9}\n"
    (nested.folder / "fast.verify.yaml").write_text(case + "measures:\n  rig.rate: {port: /Lift.v}\n")
    assert nested.rows()["B"]["status"] == "unverified"
    nested.verify()
    row = nested.rows()["B"]
    assert (row["status"], row["margin"]) == ("fail", pytest.approx(-4))


def test_a_signed_pass_does_not_hide_a_failed_child(bench, monkeypatch):
    bench.edit("model.sysml", "white. */", "white. */ requirement <'D1'> primed;")
    sign(bench, monkeypatch, "D", "pass")
    assert bench.rows()["D"]["status"] == "unverified"
    sign(bench, monkeypatch, "D1", "fail")
    assert bench.rows()["D"]["status"] == "fail"
