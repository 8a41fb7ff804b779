import pytest

from twins import command, prim, problems, write_twin

BALL = prim("Ball", kind="Sphere", meta='prepend apiSchemas = ["PhysicsRigidBodyAPI"]')


@pytest.mark.parametrize(
    ("metadata", "scene", "codes"),
    [("", BALL, ["unstated-units"]), ("metersPerUnit = 0.01", BALL, []), ("", prim("NoBody"), [])],
)
def test_bodies_are_not_read_in_centimetres_unless_the_scene_says_so(tmp_path, capsys, metadata, scene, codes):
    code, report = command(capsys, "check", write_twin(tmp_path, scene, header=f"#usda 1.0\n(\n{metadata}\n)\n"))
    assert (code, [item["code"] for item in report["diagnostics"]]) == (2 if codes else 0, codes)


def test_each_bad_parameter_of_a_prim_is_reported(tmp_path, capsys):
    lines = ['string lunco:param:a = "x"', 'string lunco:param:b = "y"']
    assert [line for *_, line in problems(capsys, write_twin(tmp_path, prim("Plan", *lines)))] == lines
