import pytest

from twins import problems, program, write_twin

MODEL = """model M
  input Real sink(unit = "K") = 290;
  parameter Real wall(unit = "K") = 280, bias(unit = "K") = 0;
  output Real q = sink - wall + bias;
end M;"""


@pytest.mark.parametrize(("name", "is_refused"), [("sink", True), ("wall", True), ("bias", False)])
def test_a_level_cannot_be_negative_but_an_offset_can(tmp_path, capsys, name, is_refused):
    twin = write_twin(tmp_path, program("A", "M.mo", f"double inputs:{name} = -20"), {"M.mo": MODEL})
    assert problems(capsys, twin) == [("bad-value", "scene.usda", f"double inputs:{name} = -20")] * is_refused
