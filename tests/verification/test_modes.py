"""A limit that depends on a mode needs that mode, in one case or another."""

import pytest

from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.coverage import coverage
from luncosim_runtime.verification.signoffs import sign
from verification.rig import Run, case_text, judge, requirement, write_twin

MEASURES = "s.x: {port: /A.x}; s.flag: {port: /A.flag}"
LOW, HIGH = "s.x <= 10 [m]", "s.x <= 100 [m]"
FORMS = [
    f"(s.flag implies {LOW}) and (not s.flag implies {HIGH})",
    f"if s.flag ? {LOW} else {HIGH}",
    f"(s.flag and {LOW}) or (not s.flag and {HIGH})",
    f"(s.flag or {HIGH}) and (not s.flag or {LOW})",
    "s.x <= (if s.flag ? 10 [m] else 100 [m])",
    "s.x * (if s.flag ? 10 else 1) + 1 [m] <= 100 [m]",
    f"if s.x > 1 [m] ? (if s.flag ? {LOW} else {HIGH}) else s.x > -5 [m]",
]


def ports(*flags):
    return {"x m": [2, 3, 4, 5], "flag": flags}


@pytest.mark.parametrize("form", FORMS)
def test_each_mode_must_be_reached(tmp_path, form):
    runs = ports(0, 0, 0, 0), ports(1, 1, 1, 1), ports(0, 0, 1, 1)
    found = [judge(tmp_path, requirement(form), MEASURES, it)["R"].status for it in runs]
    assert found == ["vacuous", "vacuous", "pass"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("other", "status"), [(0, "vacuous"), (1, "pass")])
def test_another_case_may_reach_it(tmp_path, form, other, status):
    (tmp_path / "b.verify.yaml").write_text(case_text(MEASURES, "case: Other\nverifies: [R]", until=2))
    plan = write_twin(tmp_path, requirement(form), case_text(MEASURES, until=3))
    rows = []
    for case, flag in zip(plan.cases, (0, other), strict=True):
        rows += (it for it in Run(plan, ports(*[flag] * 4)).feed().monitors.results("finished") if it.case == case.name)
    assert coverage(plan, rows)[0].status == status


@pytest.mark.parametrize("form", ["(if s.x > 0 [m] ? s.x else -s.x) <= 9 [m]", f"if 1 > 2 ? {LOW} else {HIGH}"])
def test_arithmetic_and_a_fixed_choice_are_no_modes(tmp_path, form):
    assert judge(tmp_path, requirement(form), "s.x: {port: /A.x}", ports(0, 0, 0, 0))["R"].status == "pass"


def statuses(folder, model, signed, status="pass"):
    plan = write_twin(folder, model, case_text("s.x: {port: /A.x}"))
    fields = {"requirement": signed, "status": status, "reason": "seen", "by": "quality"}
    sign(folder / "signoffs.yaml", plan.model, plan.catalog, fields)
    plan = load_plan(folder, [folder])
    return [it.status for it in coverage(plan, Run(plan, ports(0, 0, 0, 0)).feed().results().values())]


@pytest.mark.parametrize("status", ["pass", "fail"])
def test_a_parent_follows_a_run_and_a_sign_off(tmp_path, status):
    children = f"requirement <A> a {{ require constraint {{ {LOW} }} }} requirement <B> b {{ doc /* Labelled. */ }}"
    model = f"requirement <R> r {{ subject s : Rover; {children} }}"
    assert statuses(tmp_path, model, "B", status) == [status, "pass", status]


@pytest.mark.parametrize(("floor", "status"), [("300 [cm]", "inconclusive"), ("2 [m]", "pass")])
def test_a_signed_pass_is_held_to_every_value_that_was_measured(tmp_path, floor, status):
    other = f"requirement <S> q {{ subject s : Rover; require constraint {{ s.x >= {floor} }} }}"
    model = f"{requirement(LOW)} {other} part rover : Rover; satisfy r by rover; satisfy q by rover;"
    assert statuses(tmp_path, model, "S") == ["pass", status]


@pytest.mark.parametrize(("floor", "status"), [(0.4, "pass"), (0.35, "inconclusive")])
def test_a_share_may_be_limited_by_its_rest(tmp_path, floor, status):
    model = requirement(f"s.ratio >= {floor}").replace("{", "{ doc /* Depth of discharge shall not exceed 60 %. */", 1)
    assert judge(tmp_path, model, "s.ratio: {port: /A.soc}", {"soc 1": [0.9, 0.7]})["R"].status == status


def test_a_quotient_of_like_quantities_can_be_rounded(tmp_path):
    row = judge(tmp_path, requirement("floor(s.x / 1 [km]) <= 3"), "s.x: {port: /A.x}", {"x m": [100, 2500]})["R"]
    assert (row.status, row.observed) == ("pass", 2)
