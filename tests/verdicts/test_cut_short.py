"""A case that ends during the very motion that breaks its limit, beside the sound cases that end while moving."""

import pytest

from judged import judged_twin, ran
from twins import prim
from verification.test_origins import GROUND, ball

# On the Moon it peaks at 0.6 + 3**2 / 3.24 = 3.38 m, after 1.85 s.
HOP = ball(0.6, velocity=(0, 3, 0), gravity=1.62) + GROUND
FALL = ball(4, gravity=1.62) + GROUND
COAST = ball(2, velocity=(1, 0, 0))
SPRING = COAST + prim(
    "J",
    "rel physics:body1 = </B>",
    "point3f physics:localPos0 = (0, 2, 0)",
    "float drive:linear:physics:stiffness = 1",
    'uniform token drive:linear:physics:type = "acceleration"',
    kind="PhysicsPrismaticJoint",
    meta='prepend apiSchemas = ["PhysicsDriveAPI:linear"]',
)


@pytest.mark.parametrize(
    ("scene", "constraint", "measure", "until", "why"),
    [
        (HOP, "s.x <= 3 [m]", "B.position_y, take: max", "1", "had peaked"),
        (HOP, "abs(s.x) <= 3000 [mm]", "B.position_y", "1.005", "had peaked"),
        (HOP, "s.x <= 3.5 [m]", "B.position_y, take: max", "1", ""),
        (HOP, "s.x <= 3 [m]", "B.position_y, take: max", "1\ncomplete_on: until", ""),
        (HOP, "s.x <= 3 [m]", "B.position_y, take: last", "1", ""),
        (FALL, "s.x >= 2 [m]", "B.position_y, take: min", "1", "in flight"),
        (SPRING, "s.x <= 0.9 [m]", "J.displacement, take: max", "0.8", "had peaked"),
        (COAST, "s.x <= 1.1 [m]", "B.position_x, take: max", "1", ""),
    ],
)
def test_a_case_that_ends_in_mid_flight(tmp_path, scene, constraint, measure, until, why):
    row = ran(judged_twin(tmp_path, scene, {}, constraint, f"port: /{measure}", until))
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason
