"""Values that USD would drop, or read as something else, without a word."""

import pytest

from twins import over, prim, problems, write_twin

SOLID = 'prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMassAPI"]'
PART = prim("Part", prim("Block", "float physics:mass = 5", kind="Cube", meta=SOLID), kind="Xform").replace(
    "def", "class", 1
)


@pytest.mark.parametrize(
    ("edit", "instanceable", "refused"),
    [
        (over("Block", "float physics:mass = 50"), "true", True),
        (prim("Load", kind="Cube", meta=SOLID), "true", True),
        (over("Block", meta="active = false"), "true", True),
        (over("Block", "color3f[] primvars:displayColor = [(1, 0, 0)]"), "true", False),
        (over("Block", "float physics:mass = 50"), "false", False),
    ],
)
def test_a_simulated_value_inside_an_instance_is_refused(tmp_path, capsys, edit, instanceable, refused):
    copy = prim("Copy", edit, kind="Xform", meta=f"instanceable = {instanceable}\nreferences = </Part>")
    body = prim("Body", copy, kind="Xform", meta='prepend apiSchemas = ["PhysicsRigidBodyAPI"]')
    assert [code for code, *_ in problems(capsys, write_twin(tmp_path, PART + body))] == ["hidden-opinion"] * refused


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("float physics:gravityMagnitude = -1.62", True),
        ("vector3f physics:gravityDirection = (0, -1.62, 0)", True),
        ("float physics:gravityMagnitude = -inf", False),
        ("vector3f physics:gravityDirection = (0, -1, 0)", False),
        ("vector3f physics:gravityDirection = (1, -3, 0)", False),
    ],
)
def test_a_gravity_that_would_silently_be_the_earths_is_refused(tmp_path, capsys, line, refused):
    found = problems(capsys, write_twin(tmp_path, prim("Moon", line, kind="PhysicsScene")))
    assert [text for *_, text in found] == [line] * refused
