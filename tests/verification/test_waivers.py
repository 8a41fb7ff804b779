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
    file.write_text(re.sub(r"  (result|margin): .*\n", "", file.read_text()))
    assert verify(capsys, design(tmp_path, 60)) == (0, "waived", "waiver by quality: spare (else fail)")


@pytest.mark.parametrize("values", ["", "attribute torque = 5;"])
def test_a_sign_off_that_does_not_cover_values_says_so(tmp_path, capsys, values):
    (tmp_path / "r.sysml").write_text(f"package P {{ requirement <R> r {{ doc /* Bolts are tight. */ {values} }} }}")
    sign(capsys, tmp_path, "pass")
    file = tmp_path / "signoffs.yaml"
    file.write_text(re.sub(r"fingerprint: (\w+)-\w+", r"fingerprint: '\1'", file.read_text()))
    _, report = command(capsys, "coverage", tmp_path)
    assert ("signed without its attribute values" in str(report["requirements"])) == bool(values)
    assert [it["code"] for it in report["diagnostics"]] == ["partly-signed"] * bool(values)
