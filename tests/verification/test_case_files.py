from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_runtime.verification import load_plan
from verification.rig import case_text, requirement, write_twin

MODEL = (
    requirement("s.x < 1 [m]")
    + """requirement <F> f { attribute cap = 1 [m]; } constraint def C { true }
    verification def Dangling { objective { verify nothing; } } verification def Empty;"""
)
HEAD = "case: Trial\nverifies: [R, F]\nscene: scene.usda\n"


def errors(plan):
    return [(found.code, Path(found.file).name, found.line) for found in plan.diagnostics if found.severity == "error"]


@pytest.mark.parametrize(("text", "seconds"), [("10", 10), ("1e3", 1000), ("10 s", 10), ("2 min", 120), ("1.5h", 5400)])
def test_times_as_people_type_them(tmp_path, text, seconds):
    assert write_twin(tmp_path, MODEL, f"{HEAD}until: {text}").cases[0].until == seconds


def test_overrides_stay_text(tmp_path):
    text = "set: {/A.inputs:k: 1e3, /A.on: no, /A.v: [1, 2.0, 3]}\nvariants:\n  /A:power: off\n"
    (case,) = write_twin(tmp_path, MODEL, HEAD + text).cases
    assert case.set == {"/A.inputs:k": "1e3", "/A.on": "no", "/A.v": "(1, 2.0, 3)"}
    assert (case.variants, case.scene, case.until) == ({"/A:power": "off"}, tmp_path / "scene.usda", None)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("untill: 3", "unknown-key"),
        ("scene: other.usda", "duplicate-key"),
        ("until: soon", "bad-case"),
        ("until: -1", "bad-case"),
        ("until: 3 kg", "bad-case"),
        ("until: 1e999", "bad-case"),
        ("until: !!python/name:os.getcwd", "syntax"),
        ("until: " + "[" * 5000, "syntax"),
        ("until: a: b", "syntax"),
        ("set: {mass: 3}", "bad-case"),
        ("criteria: {R: C}", "bad-case"),
        ("criteria: {F: Nothing}", "unknown-name"),
        ("measures: {s.x: {port: /A.x, tke: max}}", "unknown-key"),
        ("measures: {s.x: {port: /A.x, take: most}}", "bad-case"),
        ("measures: {s.x: {take: max}}", "bad-case"),
        ("measures: {s.x: {port: /A.x, count_of: e}}", "bad-case"),
        ("measures: {s.x: {port: /A.x, from: 5, to: 2}}", "bad-case"),
        ("measures: {s.x: {port: [/A.x, /A.y], minus: /A.z}}", "bad-case"),
        ("measures: {s.xx: {port: /A.x}}", "unknown-name"),
        ("measures: {q.x: {port: /A.x}}", "unknown-name"),
        ("measures: {s.x: {port: /A.x}, R.s.x: {port: /A.y}}", "bad-case"),
        ("measures: &loop {s.x: *loop}", "syntax"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, text, code):
    plan = write_twin(tmp_path, MODEL, HEAD + text)
    assert errors(plan) == [(code, "a.verify.yaml", 4)]
    assert not plan.cases


@pytest.mark.parametrize(
    ("head", "code", "file"),
    [
        ("case: P::Nothing", "unknown-name", "a.verify.yaml"),
        ("case: P::Empty", "bad-case", "a.verify.yaml"),
        ("case: P::Dangling", "unknown-name", "model.sysml"),
        ("case: Free\nverifies: [R9]", "unknown-name", "a.verify.yaml"),
    ],
)
def test_a_case_must_verify_something_that_exists(tmp_path, head, code, file):
    assert [found[:2] for found in errors(write_twin(tmp_path, MODEL, case_text(head=head)))] == [(code, file)]


def test_nothing_outside_the_twin_is_read(tmp_path):
    twin = tmp_path / "twin"
    (twin / ".hidden").mkdir(parents=True)
    (twin / ".hidden" / "broken.sysml").write_text("}")
    (tmp_path / "outside.sysml").write_text("package Outside;")
    (twin / "link.sysml").symlink_to(tmp_path / "outside.sysml")
    (twin / "loop").symlink_to(twin)
    plan = write_twin(twin, MODEL, HEAD.replace("scene.usda", "../outside.sysml"))
    assert errors(plan) == [("outside-twin", "link.sysml", 1), ("outside-twin", "a.verify.yaml", 3)]
    assert [file.name for file in plan.files] == ["a.verify.yaml", "model.sysml"]
    assert errors(load_plan(twin, [twin / "absent"])) == [("unreadable", "absent", 1)]


def test_byte_order_marks_and_windows_lines_change_nothing(tmp_path):
    twin = tmp_path / "mon modèle"
    twin.mkdir()
    for file in write_twin(twin, MODEL, f"{HEAD}until: 3\n").files:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    plan = load_plan(twin, [twin, twin / "model.sysml"])
    assert (errors(plan), plan.cases[0].until) == ([], 3)


@settings(max_examples=100)
@given(st.integers(0, 120), st.integers(0, 8), st.text(":{}[],&*!'\"\n -@.\x00é1e", max_size=4))
def test_a_damaged_file_gives_a_case_or_a_located_error(tmp_path_factory, place, removed, added):
    text = HEAD + "until: 2 min\nmeasures:\n  s.x: {port: [/A.x], take: max, from: a@/A, to: 3}\n"
    plan = write_twin(tmp_path_factory.mktemp("twin"), MODEL, text[:place] + added + text[place + removed :])
    assert bool(plan.cases) != bool(errors(plan))
    assert all(line > 0 for _, _, line in errors(plan))
