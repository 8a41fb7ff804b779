"""A criterion that is looser than its requirement, or about something else, each beside its sound twin."""

import pytest

from luncosim_runtime.requirement_files.model import load_sources
from luncosim_runtime.verification.fingerprints import prose
from luncosim_runtime.verification.numerals import figures_in
from luncosim_runtime.verification.stated import stated_by
from luncosim_sysml import Catalog
from verification.rig import judge

PORTS = {"p W": [40, 75, 50], "u V": [28, 31.5, 27], "t degC": [-25, 55, -5], "m dB": [8, 4, 7]}
MEASURES = {"load": "load: {port: /A.p}", "bus": "bus: {port: /A.u}", "box": "box: {port: /A.t}"}
MEASURES["link"] = "link: {port: /A.m}"
LOOSE, OTHER = "which is not the limit", "nothing in V is judged"


def check(folder, text, criterion, why, measures=""):
    model = f"requirement <R> r {{ doc /* {text} */ subject s : Rover; }}"
    measures = measures or "; ".join(it for key, it in MEASURES.items() if key in criterion)
    row = judge(folder, model, measures, PORTS, head=f"case: Bench\ncriteria:\n  R: {criterion}")["R"]
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(
    "text",
    [
        "The load shall be ≤ {} W.",
        "Load <= {}W",
        "Load: {} W",
        "The maximum load shall be {} W.",
        "The load shall stay between 20 W and {} W.",
        "Load 20\N{EN DASH}{} W",
        "The load shall be under {},5 W in all.",
        "The load is limited to [{}] W (TBC).",
        "The load shall not exceed: - {} W",
        "The load shall not exceed 80 W {} W.",
        "The load shall not exceed {} W 80 W.",
        "With the 20 W heater on, the load shall be {} W or less.",
    ],
)
@pytest.mark.parametrize("limit", [60, 80])
def test_a_looser_criterion_is_doubted_however_the_limit_is_worded(tmp_path, text, limit):
    check(tmp_path, text.format(limit), "load <= 80 W", "its text" * (limit == 60))


@pytest.mark.parametrize(
    ("text", "criterion", "why"),
    [
        ("Load ≤ 78 W", "load <= 80 W", ""),
        ("Load ≤ 90 W, with a goal of 50 W", "load <= 80 W", ""),
        ("Load ≤ 30 W", "load >= 30 W", LOOSE),
        ("No load shall be higher than 80 W.", "load <= 80 W", ""),
        ("No load shall be higher than 60 W.", "load <= 80 W", "60 W"),
        ("It shall shed loads above 80 W.", "load <= 80 W", ""),
        ("The load shall not exceed 80 W (60 W typical).", "load <= 80 W", ""),
        ("The margin shall be at least 6 dB.", "link >= 3 dB", LOOSE),
        ("The margin shall be at least 6 dB.", "link >= -6 dB", LOOSE),
        ("The margin shall be at least 3 dB.", "link >= 3 dB", ""),
        ("The margin shall be at least 3 dB with a 20 dB antenna.", "link >= 3 dB", ""),
        ("The load shall not exceed 80 W and the margin shall be at least 6 dB.", "load <= 80 W", "nothing in dB"),
        ("The 20 W heater shall not overload it.", "load <= 80 W", ""),
        ("The bus shall be 28 V ± 2 V.", "bus >= 26 V and bus <= 32 V", LOOSE),
        ("The bus shall be 28 V ± 5 %.", "bus >= 26.6 V", LOOSE),
        ("The bus shall be 28 ± 2 V.", "abs(bus - 28 V) <= 4 V", LOOSE),
        ("The bus shall be 28 V ± 4 V.", "bus >= 24 V and bus <= 32 V", ""),
        ("The bus shall be 28 V.", "bus >= 24 V and bus <= 32 V", ""),
        ("The box shall operate between -30 °C and +50 °C.", "box >= -30 degC and box <= 60 degC", LOOSE),
        ("The box shall stay at or above \N{EN DASH}20 °C.", "box >= -30 degC", "-20 °C"),
        ("The box shall stay at or above \N{EN DASH}30 °C.", "box >= -30 degC", ""),
        ("The box shall be no more than 10 K above 50 °C.", "box <= 60 degC", ""),
        ("The bus shall stay at or above 24 V.", "load <= 80 W", OTHER),
        ("The load shall not exceed 80 W and the bus shall stay above 24 V.", "load <= 80 W", OTHER),
        ("The load shall not exceed 80 W and the bus shall stay above 24 V.", "load <= 80 W and bus > 24 V", ""),
        ("The load shall not exceed 80 W at 28 V during the 14 d night.", "load <= 80 W", ""),
        ("The load shall not exceed 80 W at voltages above 24 V.", "load <= 80 W", ""),
        ("If the bus is above 24 V, the load shall not exceed 80 W.", "load <= 80 W", ""),
    ],
)
def test_stated_limits_and_mere_mentions(tmp_path, text, criterion, why):
    check(tmp_path, text, criterion, why)


@pytest.mark.parametrize(("level", "why"), [(-10, "leaves out a part"), (0, ""), (5, "")])
def test_a_condition_is_no_narrower_than_the_texts(tmp_path, level, why):
    measure = f"load: {{port: /A.p, while: /A.t < {level} degC}}"
    check(tmp_path, "The load shall not exceed 80 W while the box is below 0 degC.", "load <= 80 W", why, measure)


def row(folder, headings, cells):
    (file := folder / "a.requirements.csv").write_text(f"ID,Text,{headings}\nR,It is limited.,{cells}\n", "utf-8")
    model, _ = load_sources([file])
    return model, next(it for it in model.elements if it.imported)


@pytest.mark.parametrize(
    ("headings", "cells", "limits"),
    [
        ("Description", "Load shall not exceed 60 W", [(60, True)]),
        ("Title", "Load at most 60 W", [(60, True)]),
        ("Target,Measured value,Rationale,Condition", "50 W,55 W,It has 70 W,28 V", []),
    ],
)
def test_limits_in_other_columns(tmp_path, headings, cells, limits):
    stated = stated_by("", row(tmp_path, headings, cells)[1].imported)
    assert [(it.value(True), it.is_ceiling) for it in stated if it.role == "limit"] == limits


@pytest.mark.parametrize(
    ("heading", "cell", "is_stale"),
    [("Title", "At most {} W", True), ("Description", "At most {} W", True), ("Title", "Rule {}", False)],
)
def test_a_limit_in_a_title_or_a_description_is_fingerprinted(tmp_path, heading, cell, is_stale):
    rows = (row(tmp_path, heading, cell.format(it)) for it in (60, 50))
    before, after = (prose(Catalog(model), element) for model, element in rows)
    assert (before != after) == is_stale


def test_numbers_as_people_type_them():
    text = "60,5 W; 1,500 W; 1 500 W; 0,125 m; [60] W; [7 kg]; 3 [m]; 1e-3 s; \N{EN DASH}20 °C"
    numbers = ["60.5 W", "1,500 W", "1500 W", "0.125 m", "60 W", "7 kg", "3 m", "1e-3 s", "-20 °C"]
    assert [it[0] for it in figures_in(text)] == numbers


@pytest.mark.parametrize(
    ("criterion", "why"),
    [
        ("(if load > 60 W ? 60 W else load) <= 60 W", "always holds"),
        ("(if load < 45 W ? 45 W else load) > 42 W", "always holds"),
        ("(if load > 60 W ? 1 else 2) <= 3", "always holds"),
        ("min(load, 60 W) <= 60 W", "always holds"),
        ("(if load > 90 W ? 90 W else load) <= 80 W", ""),
        ("(if load < 45 W ? 45 W else load) <= 80 W", ""),
    ],
)
def test_a_constraint_that_clamps_its_own_measure_cannot_fail(tmp_path, criterion, why):
    check(tmp_path, "It is limited.", criterion, why)
