"""A pass that rests on random draws is set against other seeds."""

import pytest

from judged import judged_twin
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs import cases
from luncosim_runtime.control.jobs.verify import verify
from twins import program, ticking

MODEL = "model A input Real u = 0; output Real y; equation y = u + 0.001 * time; end A;"
OTHER = "model B input Real v = 0; output Real w; equation w = v; end B;"


def drawing(prim, port, value):
    return f'fn on_start(me) {{ set(find("/{prim}"), "{port}", {value}); }}'


def twin_of(folder, script, limit):
    scene = ticking(0.5) + program("A", "A.mo") + program("B", "B.mo") + program("P", "p.rhai")
    files = {"A.mo": MODEL if '"u"' in script else MODEL.replace("input", "parameter"), "B.mo": OTHER, "p.rhai": script}
    return judged_twin(folder, scene, files, f"s.x <= {limit}", "port: /A.y", 2)


def row_of(twin, **options):
    return verify(Launch(str(twin), **options), jobs=1).requirements[0]


def test_a_lucky_seed_is_no_pass_now_or_from_the_evidence(tmp_path):
    lucky = row_of(twin_of(tmp_path / "wide", drawing("A", "u", "rand()"), 50))
    assert (lucky.status, 0.1 < lucky.uncertainty < 1.5) == ("pass", True)
    twin = twin_of(tmp_path / "narrow", drawing("A", "u", "rand()"), lucky.observed + 0.01)
    for row in (row_of(twin), row_of(twin)):
        assert (row.status, "study" in row.reason) == ("inconclusive", True)


@pytest.mark.parametrize("script", [drawing("A", "u", "0.5"), drawing("B", "v", "rand()")])
def test_what_no_draw_can_reach_takes_no_more_runs(tmp_path, monkeypatch, script):
    monkeypatch.delattr(cases, "with_seeds")
    assert row_of(twin_of(tmp_path, script, 1)).status == "pass"


@pytest.mark.parametrize(
    ("module", "draw", "is_drawn"),
    [("random", "random.random()", True), ("numpy", "numpy.random.random()", True), ("random", "0.5", False)],
)
def test_a_python_programs_draws_count(tmp_path, module, draw, is_drawn):
    code = f'import {module}\noutputs["y"] = {draw}\n'
    scene = ticking(0.5) + program("A", "a.py", "float outputs:y", "bool lunco:program:sampled = true")
    row = row_of(judged_twin(tmp_path, scene, {"a.py": code}, "s.x <= 50", "port: /A.y, take: last", 2), trust=True)
    assert (row.status, bool(row.uncertainty)) == ("pass", is_drawn), row.reason
