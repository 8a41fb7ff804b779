"""A measure that could hide a violation passes only where it hides none."""

import pytest

from environment.places import radio
from judged import judged_twin, ran
from twins import MODELS, event, program, ticking
from verification.rig import case_text, judge, requirement, write_twin


@pytest.mark.parametrize(
    ("constraint", "take", "hiding", "sound"),
    [
        ("s.ratio ** 2 <= 25", "max", [1, -9], [1, -4]),
        ("0.5 * s.ratio * s.ratio <= 12.5", "max", [1, -9], [4, 0]),
        ("25 - s.ratio ** 4 >= 0", "min", [-1, 9], [-1, 2]),
        ("(s.ratio - 20) * (s.ratio - 20) <= 4", "max", [21, 3], [21, 19]),
        ("not (s.ratio ** 2 > 25)", "max", [1, -9], [1, -4]),
        ("s.ratio * (10 - s.ratio) <= 20", "max", [9, 5], [2, 1]),
        ("s.ratio <= 1 or s.ratio >= 5", "max", [9, 3], [9, 6]),
    ],
)
def test_an_extreme_in_a_constraint_that_breaks_both_ways(tmp_path, constraint, take, hiding, sound):
    measure = f"s.ratio: {{port: /A.r, take: {take}}}"
    found = [judge(tmp_path, requirement(constraint), measure, {"r": it})["R"] for it in (hiding, sound)]
    assert [it.status for it in found] == ["inconclusive", "pass"]
    assert f"'take: {take}' hides" in found[0].reason


@pytest.mark.parametrize("constraint", ["s.ratio ** 2 >= 4", "s.ratio * s.ratio >= 4", "s.ratio ** 3 <= 27"])
def test_one_bound_on_an_extreme_is_sound(tmp_path, constraint):
    found = judge(tmp_path, requirement(constraint), "s.ratio: {port: /A.r, take: max}", {"r": [0, 3, -9]})
    assert found["R"].status == "pass"


@pytest.mark.parametrize(("gate", "status"), [([0, 0, 1, 1], "inconclusive"), ([0, 1, 1, 0], "pass")])
def test_a_mean_needs_its_window_to_close(tmp_path, gate, status):
    measure = "s.ratio: {port: /A.r, take: mean, while: /A.on}"
    assert judge(tmp_path, requirement("s.ratio < 9"), measure, {"r": [1] * 4, "on": gate})["R"].status == status


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("take: duration, port: /A.r", "write 'while'"),
        ("take: duration, while: /A.r, abs: true", "does not read 'abs'"),
        ("port: [/A.r, /A.q], abs: false", "has no sign"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(tmp_path, keys, said):
    plan = write_twin(tmp_path, requirement("s.t < 9 [s]"), case_text(f"s.t: {{{keys}}}"))
    assert [said in it.message for it in plan.diagnostics] == [True]


@pytest.mark.parametrize(
    ("measure", "constraint", "wait", "reason"),
    [
        ("take: duration, from: a, to: b", "s.x < 1 [s]", 0, "have one trigger"),
        ("take: duration, from: a, to: b", "s.x < 1 [s]", 0.5, ""),
        ("count_of: b", "s.x < 1", 500, "longer than the case"),
    ],
)
def test_events_that_could_show_nothing(tmp_path, measure, constraint, wait, reason):
    scene = ticking(0.25) + program("R", "Ramp.mo", "double outputs:y") + event("a", "/R.outputs:y")
    scene += event("b", "/R.outputs:y", f"double lunco:event:qualificationTime = {wait}")
    found = ran(judged_twin(tmp_path, scene, MODELS, constraint, measure, 2))
    assert (found.status, reason in found.reason) == ("inconclusive" if reason else "pass", True), found.reason


@pytest.mark.parametrize(("distance", "status"), [(5, "pass"), (50, "inconclusive")])
def test_a_link_that_was_never_up_was_not_kept(tmp_path, distance, status):
    short = "double lunco:link:maxRangeM = 12"
    scene = "\n".join([ticking(0.25), radio("A", "a", short), radio("B", "b", short, at=(distance, 0, 0))])
    assert ran(judged_twin(tmp_path, scene, {}, "s.x == 0", "count_of: link.los", 1)).status == status
