"""Parents follow their children, and the latest sign-off stands."""

from itertools import permutations
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from luncosim_core.coverage import Coverage, Entry
from luncosim_core.diagnostics import InputError
from luncosim_runtime.verification import coverage, load_plan
from luncosim_runtime.verification.signoffs import sign
from verification.rig import Run, case_text, write_twin

LOW = "subject s : Rover; require constraint { s.x < 9 [m] }"
SPEC = f"requirement def Spec {{ requirement <K> kid {{ {LOW} }} }}"
FAMILIES = [
    f"requirement <K> kid {{ {LOW} }} requirement <G> top {{ require kid; }}",
    f"requirement <K> kid {{ {LOW} }} requirement mid {{ require kid; }} requirement <G> top {{ require mid; }}",
    f"requirement <G> top {{ requirement <K> kid {{ {LOW} }} }}",
    SPEC + "requirement <G> top : Spec;",
]


def judged(folder, model, cases=(), signoffs=(), change=lambda row: row):
    """A case is what it verifies and the port that it reads: x passes, and y fails."""
    for index, (name, port) in enumerate(cases):
        text = case_text(f"s.x: {{port: /A.{port}}}" if port else "", f"case: C{index}\nverifies: [{name}]")
        (folder / f"c{index}.verify.yaml").write_text(text)
    write_twin(folder, model, "")
    (folder / "a.verify.yaml").unlink()
    (folder / "signoffs.yaml").unlink(missing_ok=True)
    plan = load_plan(folder, [folder])
    for name, status, *date in signoffs:
        fields = {"requirement": name, "status": status, "reason": "seen", "by": "QA"}
        sign(folder / "signoffs.yaml", plan.model, plan.catalog, fields | dict(zip(["date"], date, strict=False)))
    plan = load_plan(folder, [folder])
    rows = Run(plan, {"x m": [5], "y m": [50]}).feed().monitors.results("finished")
    return {row.id: row for row in coverage(plan, map(change, rows))}


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize(
    ("cases", "signoffs", "status"),
    [
        ([("G", "x"), ("K", "x")], [], "pass"),
        ([("G", "x"), ("K", "y")], [], "fail"),
        ([("G", "x"), ("K", "y")], [("K", "waived")], "fail"),
        ([("G", "x"), ("K", "")], [], "inconclusive"),
        ([("G", "x")], [("K", "fail")], "fail"),
        ([("K", "y")], [], "fail"),
        ([("K", "x")], [], "unverified"),
        ([], [("G", "pass")], "unverified"),
        ([("K", "y")], [("G", "pass")], "fail"),
    ],
)
def test_a_parent_follows_its_children(tmp_path, model, cases, signoffs, status):
    assert judged(tmp_path, model, cases, signoffs)["G"].status == status


@pytest.mark.parametrize("model", FAMILIES[2:])
def test_a_signed_parent_passes_with_its_children(tmp_path, model):
    assert judged(tmp_path, model, [], [("G", "pass"), ("K", "pass")])["G"].status == "pass"
    assert judged(tmp_path, model, [("K", "x")], [("G", "pass")])["G"].status == "pass"


def test_one_usage_does_not_answer_for_another(tmp_path):
    model = SPEC + "requirement <G> top : Spec; requirement <H> other : Spec; requirement <I> third : Spec;"
    rows = judged(tmp_path, model, [("G", "x"), ("H", "y")])
    assert [rows[name].status for name in "GHI"] == ["pass", "fail", "unverified"]
    (tmp_path / "c1.verify.yaml").unlink()
    assert judged(tmp_path, model, [("G", "x")], [("I", "pass")])["I"].status == "unverified"
    assert judged(tmp_path, model, [("G", "x")], [("I", "pass"), ("K", "pass")])["I"].status == "unverified"


def test_children_may_be_exercised_by_different_cases(tmp_path):
    model = "requirement <G> top { subject s : Rover;"
    for name, relation in (("K", "<"), ("L", ">")):
        model += f"requirement <{name}> {{ assume constraint {{ s.x {relation} 9 [m] }}"
        model += "require constraint { s.x != 99 [m] and s.x != 7.5 [m] } }"
    assert judged(tmp_path, model + "}", [("G", "x")])["G"].status == "vacuous"
    assert judged(tmp_path, model + "}", [("G", "x"), ("G", "y")])["G"].status == "pass"


def test_a_provisional_pass_reaches_its_parent_and_is_not_coverage(tmp_path):
    def unconfirmed(row):
        return replace(row, provisional=row.case == "C1")

    rows = judged(tmp_path, FAMILIES[0], [("G", "x"), ("K", "x")], change=unconfirmed).values()
    assert [(row.status, row.provisional) for row in rows] == [("pass", True)] * 2
    assert Coverage("", "", list(map(Entry, rows)), [], []).covered_share == 0


def test_a_verdict_from_the_model_alone_is_analysis_and_has_no_record(tmp_path):
    model = "requirement <R> r { attribute m = 1; require constraint { m < 2 } }" + FAMILIES[0]
    rows = judged(tmp_path, model, [("R, G", "x")], change=lambda row: replace(row, record="a.lunrec"))
    assert [(row.analysis, row.record) for row in rows.values()] == [(True, ""), *[(False, "a.lunrec")] * 2]


@pytest.mark.parametrize("tie", ["{ subject = far; }", "; satisfy r by far;"])
@pytest.mark.parametrize(("x", "status"), [(50, "fail"), (5, "pass")])
def test_a_sign_off_cannot_pass_what_the_model_refutes(tmp_path, tie, x, status):
    model = f"part far : Rover {{ :>> x = {x} [m]; }} requirement def Low {{ {LOW} }} requirement <R> r : Low {tie}"
    assert judged(tmp_path, model, [], [("R", "pass")])["R"].status == status


@pytest.mark.parametrize(
    ("signed", "status"),
    [
        ([("fail", "2026-03-02"), ("pass", "2026-01-28")], "fail"),
        ([("fail", "2026-03-02"), ("pass", "2026-03-03")], "pass"),
        ([("fail", "2026-03-02"), ("pass", "2026-03-02")], "fail"),
        ([("fail", "2026-03-02"), ("pass", "2026-03-02T12:00Z")], "fail"),
        ([("fail", "2026-03-02T12:00+02:00"), ("pass", "2026-03-02T11:00Z")], "pass"),
        ([("fail",), ("pass", "2026-03-02")], "fail"),
        ([("fail", "2026-03-02"), ("waived", "2026-03-01")], "fail"),
        ([("fail", "2026-03-02"), ("waived", "2026-03-02")], "fail"),
        ([("fail", "2026-03-02"), ("waived", "2026-03-03"), ("pass", "2026-03-01")], "waived"),
    ],
)
def test_the_latest_stands_in_any_order(tmp_path, signed, status):
    for order in permutations(signed):
        assert judged(tmp_path, "requirement <R> r;", [], [("R", *each) for each in order])["R"].status == status


def prose_plan(folder):
    (folder / "m.sysml").write_text("package P { requirement <R> r; }")
    return load_plan(folder, [folder])


ENTRY = "{requirement: R, status: pass, reason: é, by: QA, fingerprint: a}"


@pytest.mark.parametrize("date", ["03/02/2026", "2026-02-30", "soon", "2999-01-01", "[2026]"])
def test_what_is_no_past_date_is_refused(tmp_path, date):
    (tmp_path / "signoffs.yaml").write_text(f"\n- {ENTRY[:-1]}, date: {date}}}")
    assert [(found.severity, found.line) for found in prose_plan(tmp_path).diagnostics] == [("error", 2)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "text",
    ["", "# é", "---\n", "---\n...\n", "[]", "  - @\n", "- @", "---\n - @\n...\n# end\n", "[@] # c", "[\n @, # c\n]\n"],
)
def test_signing_keeps_a_file_as_it_was_written(tmp_path, text, mark, newline):
    file, before = tmp_path / "signoffs.yaml", (mark + text.replace("@", ENTRY).replace("\n", newline)).encode()
    file.write_bytes(before)
    plan, reason = prose_plan(tmp_path), "see: #4, [a]\n\nand more"
    for _ in range(2):
        sign(file, plan.model, plan.catalog, {"requirement": "R", "status": "fail", "reason": reason, "by": "no"})
    after = file.read_bytes()
    assert [item["reason"] for item in yaml.safe_load(after)] == ["é"] * text.count("@") + [reason] * 2
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert newline == "\n" or b"\n" not in before or after.count(b"\n") == after.count(b"\r\n")
    assert not prose_plan(tmp_path).diagnostics


def test_a_file_that_is_no_list_is_left_alone(tmp_path):
    (file := tmp_path / "signoffs.yaml").write_text(ENTRY)
    plan = prose_plan(tmp_path)
    with pytest.raises(InputError, match="nothing was added"):
        sign(file, plan.model, plan.catalog, {"requirement": "R"})
    assert file.read_text() == ENTRY


def test_sign_offs_of_the_first_release_still_stand():
    folder = Path(__file__).parent / "signed"
    plan = load_plan(folder, [folder])
    assert not plan.diagnostics
    assert [row.status for row in coverage(plan, [])] == ["pass"] * 6
