"""Values that are read as something that they are not, each beside its sound twin."""

from types import SimpleNamespace

import pytest

from judged import judged_twin, ran
from luncosim_runtime import rhai
from luncosim_runtime.policy.slips import cut_quotients
from luncosim_runtime.run.verdict import loosened_limits
from twins import event, prim, program

RIG = """model Rig
  output Real fall(unit = "1") = 1 - 0.4 * time, jump(unit = "1") = if time > 0.51 then 0.9 else 0;
end Rig;"""
BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
HIGH = "double3 xformOp:translate = (0, 1, 0)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
GROUND = prim("G", 'uniform token axis = "Y"', kind="Plane", meta='prepend apiSchemas = ["PhysicsCollisionAPI"]')
DROP = GROUND + prim("B", "double radius = 0.5", *HIGH, kind="Sphere", meta=BODY)


def says(twin, why):
    row = ran(twin)
    assert row.status == ("inconclusive" if why else "pass"), row.reason
    assert why in row.reason


@pytest.mark.parametrize(
    ("kind", "constraint", "port", "why"),
    [
        ("Real", "s.x != 0.7777", "fall", "pass each other"),
        ("Real", "s.x != 0.5", "fall", ""),
        ("Real", "s.x != 0.5", "jump", ""),
        ("Boolean", "s.x", "fall, take: last", "is a fraction"),
        ("Boolean", "s.x", "jump, take: last", ""),
    ],
)
def test_a_quantity_takes_the_values_between(tmp_path, kind, constraint, port, why):
    scene, files = program("R", "Rig.mo"), {"Rig.mo": RIG}
    says(judged_twin(tmp_path, scene, files, constraint, f"port: /R.{port}", 1, f"attribute x : {kind};"), why)


@pytest.mark.parametrize(
    ("window", "why"),
    [
        ("take: last, from: touchdown", "only at rest"),
        ("take: mean, from: touchdown", "only at rest"),
        ("take: last, from: touchdown, to: 2", ""),
    ],
)
def test_a_landing_speed_is_not_read_at_rest(tmp_path, window, why):
    scene, measures = DROP + event("touchdown", "/B.outputs:contact"), {"landingSpeed": f"port: /B.speed, {window}"}
    attribute = "attribute landingSpeed : SpeedValue;"
    says(judged_twin(tmp_path, scene, {}, "s.landingSpeed <= 0.6 [m/s]", measures, 2, attribute), why)


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("f(90 / 100)", ["90 / 100"]),
        ("let share = 90; f(share / 100 * 4.0)", ["90 / 100"]),
        ("f(90.0 / 100); f(x * 90 / 100); f(120 / 60); f(0 / 4)", []),
    ],
)
def test_integers_that_divide_to_nothing(body, found):
    assert [it for it, *_ in cut_quotients(rhai.parse(f"fn g(x) {{ {body} }}", "a"))] == found


@pytest.mark.parametrize(("limit", "count"), [("600.0", 1), ("60.0", 0), ("60000.0", 0), ("10.0 * 60", 0)])
def test_a_scripts_limit_has_no_extra_zero(limit, count):
    scripts = SimpleNamespace(parsed={"a": [rhai.parse(f'fn f(x) {{ t_max(x, {limit}, "peak") }}', "a")]})
    assert len(list(loosened_limits("The power shall not exceed 60 W.", scripts))) == count
