"""A value that the scene gives is used, or is refused where it was given."""

import pytest

from twins import prim, problems, program, wire, write_twin

MODEL = """model M
  parameter Real spare = 1 "spare is named here, and in no equation";
  parameter Real first = 300, inner_gain = 1, gain(max = 10) = 2 * inner_gain, top = 5, share(max = 1) = 1;
  input Real deaf = 0, heard(max = top) = 0;
  output Real T(unit = "K", start = first, fixed = true);
equation
  der(T) = share * gain * heard;
end M;"""


def codes(capsys, folder, scene, model=MODEL):
    return [code for code, *_ in problems(capsys, write_twin(folder, scene, {"M.mo": model}))]


@pytest.mark.parametrize("name", ["spare", "deaf", "first", "inner_gain", "top", "heard"])
def test_a_value_needs_a_use(tmp_path, capsys, name):
    expected = ["idle-input"] if name in ("spare", "deaf") else []
    assert codes(capsys, tmp_path, program("M", "M.mo", f"float inputs:{name} = 2")) == expected


def test_a_wire_uses_its_source_and_needs_a_use(tmp_path, capsys):
    reader = prim("End", wire("outputs:v", "/M.inputs:spare"))
    assert codes(capsys, tmp_path, program("M", "M.mo", "float inputs:spare = 2") + reader) == []
    scene = prim("S", "float outputs:v = 1") + program("M", "M.mo", wire("inputs:deaf", "/S.outputs:v"))
    assert codes(capsys, tmp_path, scene) == ["idle-input"]


def test_a_value_out_of_bounds_is_refused_in_the_scene(tmp_path, capsys):
    folder = write_twin(tmp_path, program("M", "M.mo", "float inputs:share = 80"), {"M.mo": MODEL})
    (found,) = problems(capsys, folder)
    assert "bad-parameter" in found
    assert found[1:] == ("scene.usda", "float inputs:share = 80")


@pytest.mark.parametrize(
    ("attributes", "initial", "expected"),
    [("", "", ["no-start"]), (", fixed = true", "", ["no-start"]), (", start = 0", "", []), ("", "der(T) = 0;", [])],
)
def test_a_temperature_needs_a_start(tmp_path, capsys, attributes, initial, expected):
    model = f"""model M output Real T(unit = "K"{attributes}); parameter Real tau(unit = "s") = 1;
      initial equation {initial} equation tau * der(T) = 290 - T; end M;"""
    assert codes(capsys, tmp_path, program("M", "M.mo"), model) == expected


@pytest.mark.parametrize(("mass", "count"), [(20, 1), (60, 0)])
def test_two_masses_must_agree(tmp_path, capsys, mass, count):
    scene = f"""def Sphere "B" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"])
    {{
        float physics:mass = 60
        float inputs:mass = {mass}
    }}"""
    assert codes(capsys, tmp_path, scene).count("bad-value") == count


def test_a_refused_value_of_a_case_is_placed_at_its_own_line(tmp_path, capsys):
    files = {
        "M.mo": "model M parameter Real k = 1; output Real y = time; end M;",
        "p.sysml": """package P { requirement r { attribute v : ScalarValues::Real; require constraint { v < 2 } }
            verification def V { objective { verify r; } } }""",
        "v.verify.yaml": "case: P::V\nscene: scene.usda\nuntil: 1\n"
        "measures: {r.v: {port: /M.y}}\nset:\n  /M.inputs:k: 2\n",
    }
    found = problems(capsys, write_twin(tmp_path, program("M", "M.mo"), files))
    assert [(code, line) for code, _, line in found] == [("idle-input", "/M.inputs:k: 2")]


@pytest.mark.parametrize(
    ("initial", "expected"),
    [
        ("T = air;", ["idle-input"]),
        ("T = first;", []),
        ("", []),
        ("if true then T = air; else T = first; end if;", []),
        ("T ^ 4 + T = air;", []),  # it is the guess
    ],
)
def test_a_start_that_is_overruled_is_no_use(tmp_path, capsys, initial, expected):
    model = f"""model M parameter Real first = 1, air = 2; output Real T(start = first);
      initial equation {initial} equation der(T) = air - T; end M;"""
    assert codes(capsys, tmp_path, program("M", "M.mo", "float inputs:first = 3"), model) == expected
