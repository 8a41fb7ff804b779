import pytest

from judged import judged_twin, ran
from twins import prim

PARTS = """
    part a { attribute m = 10 [kg]; attribute spare = 1 [kg]; }
    part b { attribute m = 15 [kg]; }
    part mast { attribute height = 2 [m]; }
    attribute x;
"""


@pytest.mark.parametrize(
    ("total", "is_mistyped"),
    [
        ("a.m + a.m", True),
        ("a.m + 1 [kg] + (a.spare + a.m)", True),
        ("NumericalFunctions::sum((a.m, a.m))", True),
        ("a.m + a.m + x * 1 [kg]", True),
        ("a.m + b.m", False),
        ("a.m + a.m + b.m", False),
        ("2 * a.m", False),
        ("a.m + 0.1 * a.m", False),
        ("a.spare + a.spare", False),
    ],
)
def test_a_sum_may_not_take_one_part_twice_and_leave_out_its_neighbour(tmp_path, total, is_mistyped):
    scene, attributes = prim("Box", "double outputs:y = 1"), f"{PARTS} attribute total = {total};"
    row = ran(judged_twin(tmp_path, scene, {}, "s.total <= 40 [kg] and s.x < 2", "port: /Box.y", 0.1, attributes))
    assert row.status == ("error" if is_mistyped else "pass"), row.reason
    assert ("takes r.s.a.m twice, and r.s.b.m not at all" in row.reason) == is_mistyped
