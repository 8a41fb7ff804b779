"""A waiver is for the result that was signed, and for none that is worse."""

import re

import pytest

from judged import judged_twin
from twins import MODELS, command, prim, program, ticking


def design(folder, y, constraint="s.x < 10"):
    scene = ticking(0.5) + prim("W", program("K", "Gain.mo", f"double inputs:u = {y}"), kind="Xform")
    return judged_twin(folder, scene, MODELS, constraint, "port: /W/K.y, take: max", 1)


def sign(capsys, folder, status="waived"):
    code, reply = command(capsys, "sign", "R", folder, "--status", status, "--reason", "spare", "--by", "quality")
    assert code == 0, reply
    return reply


def verify(capsys, folder):
    code, report = command(capsys, "verify", folder)
    return code, report["requirements"][0]["status"], report["requirements"][0].get("reason", "")


@pytest.mark.parametrize(("later", "status"), [(11, "waived"), (10.5, "waived"), (5, "waived"), (11.1, "fail")])
def test_a_waiver_lapses_with_a_worse_margin(tmp_path, capsys, later, status):
    assert sign(capsys, design(tmp_path, 11))["waives"]["margin"] == -1
    code, found, reason = verify(capsys, design(tmp_path, later))
    assert (code, found) == (status == "fail", status)
    assert ("waived by quality (fail, margin -1)" if code else "(else ") in reason
    assert command(capsys, "run", tmp_path)[0] == code
    assert command(capsys, "coverage", tmp_path)[0] == code
    sign(capsys, tmp_path)
    assert verify(capsys, tmp_path)[:2] == (0, "waived")


@pytest.mark.parametrize(("first", "later", "status"), [(0.05, 0, "error"), (1, 0.05, "fail")])
def test_a_waiver_lapses_with_a_worse_status(tmp_path, capsys, first, later, status):
    sign(capsys, design(tmp_path, first, "s.x / s.x / s.x < 10"))
    assert verify(capsys, design(tmp_path, later, "s.x / s.x / s.x < 10"))[:2] == (1, status)


def test_a_waived_fail_does_not_cover_a_result_that_shows_nothing(tmp_path, capsys):
    sign(capsys, design(tmp_path, 11))
    case = design(tmp_path, 5) / "r.verify.yaml"
    case.write_text(case.read_text() + "complete_on: never\n")
    assert verify(capsys, tmp_path)[:2] == (1, "inconclusive")


def test_a_waiver_that_names_no_result_is_for_any(tmp_path, capsys):
    sign(capsys, design(tmp_path, 11))
    file = tmp_path / "signoffs.yaml"
    file.write_text(re.sub(r"(?s)  result: .*(?=  fingerprint)", "", file.read_text()))
    assert verify(capsys, design(tmp_path, 60)) == (0, "waived", "waiver by quality: spare (else fail)")


@pytest.mark.parametrize("values", ["", "attribute torque = 5;"])
def test_a_sign_off_that_does_not_cover_values_says_so(tmp_path, capsys, values):
    (tmp_path / "r.sysml").write_text(f"package P {{ requirement <R> r {{ doc /* Bolts are tight. */ {values} }} }}")
    sign(capsys, tmp_path, "pass")
    file = tmp_path / "signoffs.yaml"
    file.write_text(re.sub(r"fingerprint: (\w+)-\S+", r"fingerprint: '\1'", file.read_text()))
    _, report = command(capsys, "coverage", tmp_path)
    assert ("signed without its attribute values" in str(report["requirements"])) == bool(values)
    assert [it["code"] for it in report["diagnostics"]] == ["partly-signed"] * bool(values)


@pytest.mark.parametrize(
    ("first", "later", "status"), [(30, 25, "waived"), (30, 15, "waived"), (30, 4, "fail"), (4, 2, "fail")]
)
def test_a_waiver_for_one_clause_hides_no_other(tmp_path, capsys, first, later, status):
    def with_y(y):
        gains = program("K", "Gain.mo", "double inputs:u = 60"), program("L", "Gain.mo", f"double inputs:u = {y}")
        measures = {"x": "port: /W/K.y", "y": "port: /W/L.y"}
        scene, attributes = ticking(0.5) + prim("W", *gains, kind="Xform"), "attribute x; attribute y;"
        return judged_twin(tmp_path, scene, MODELS, "s.x < 10 and s.y > 5", measures, 1, attributes)

    assert len(sign(capsys, with_y(first))["waives"]["clauses"]) == 1 + (first < 5)
    _, found, reason = verify(capsys, with_y(later))
    assert (found, "clause 2 in Trial" in reason) == (status, status == "fail")


@pytest.mark.parametrize("has_clauses", [True, False])
def test_a_waiver_for_one_case_hides_no_other(tmp_path, capsys, has_clauses):
    case = design(tmp_path, 5) / "r.verify.yaml"
    (tmp_path / "hot.verify.yaml").write_text(case.read_text() + "set: {/W/K.inputs:u: 60}\n")
    sign(capsys, tmp_path)
    if not has_clauses:
        file = tmp_path / "signoffs.yaml"
        file.write_text(re.sub(r"(?s)  clauses:.*(?=  fingerprint)", "", file.read_text()))
    assert verify(capsys, tmp_path)[:2] == (0, "waived")
    assert verify(capsys, design(tmp_path, 11))[:2] == (1, "fail")


@pytest.mark.parametrize(
    ("kind", "method", "status"),
    [
        ("test", "", "inconclusive"),
        ("test", "Shaker test", "pass"),
        ("inspect", "", "pass"),
        ("analyze", "analysis", "pass"),
    ],
)
def test_a_sign_off_is_by_the_method_that_is_asked_for(tmp_path, capsys, kind, method, status):
    asked = f"@VerificationMethod {{ kind = VerificationMethodKind::{kind}; }}"
    model = f"package V {{ private import VerificationCases::*; requirement <V> v {{ doc /* Firm. */ {asked} }} }}"
    (design(tmp_path, 1) / "v.sysml").write_text(model)
    command(
        capsys, "sign", "V", tmp_path, "--status", "pass", "--method", method, "--reason", "seen", "--by", "quality"
    )
    assert command(capsys, "coverage", tmp_path)[1]["requirements"][1]["status"] == status


@pytest.mark.parametrize(("old", "new"), [("take: max", "take: mean"), ("until: 1", "until: 0.5")])
def test_a_waiver_lapses_when_its_margin_is_of_another_measure(tmp_path, capsys, old, new):
    sign(capsys, design(tmp_path, 12))
    case = design(tmp_path, 11) / "r.verify.yaml"
    case.write_text(case.read_text().replace(old, new))
    code, status, reason = verify(capsys, tmp_path)
    assert (code, status, "has changed since" in reason) == (1, "fail", True)
