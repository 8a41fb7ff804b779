"""A joint that breaks passes on no more than its strength."""

import numpy as np
import pytest
from pytest import approx

from judged import judged_twin, ran
from physics.stages import G, ball, ground, joint, limits, moving


def pin(first, second, strength, name="J"):
    return joint(
        "Fixed", first, second, f"float physics:breakForce = {strength}", anchors=[(0, 3, 0), (0, 0, 0)], name=name
    )


@pytest.fixture
def planar():
    return False


@pytest.mark.parametrize("tick", [1 / 60, 0.1])
@pytest.mark.parametrize(("strength", "breaks"), [(500, True), (1e7, False)])
def test_a_payload_whose_pin_shears_in_a_landing_keeps_its_speed(fly, tick, strength, breaks):
    hull, payload = (ball(name, moving(0, -3), at=(0, y, 0)) for name, y in (("Hull", 0.7), ("Payload", 3.7)))
    got = fly(0.2, ground(), hull, payload, pin("Hull", "Payload", strength), tick=tick)
    assert got["Hull.velocity_y"][-1] == approx(0, abs=0.01)
    assert got["Payload.velocity_y"][-1] == approx((-3 - 0.2 * G) * breaks, abs=0.01)
    if breaks:
        assert got["Payload.position_y"] == approx(3.7 - 3 * got["time"] - G * got["time"] ** 2 / 2, abs=1e-4)
        assert np.sum(got["Hull.contact_force"]) * tick == approx(10 * (3 + 0.2 * G), rel=0.01)


def test_a_chain_above_a_broken_joint_feels_no_blow(fly):
    bodies = (ball(name, moving(0, -3), at=(0, 0.7 + 3 * level, 0)) for level, name in enumerate("ABC"))
    got = fly(0.2, ground(), *bodies, pin("A", "B", 500), pin("B", "C", 1000, "K"))
    assert got["C.velocity_y"][-1] == approx(-3 - 0.2 * G, abs=0.01)


def test_a_strut_shows_the_load_at_which_it_broke(tmp_path):
    slide = joint(
        "Prismatic",
        "A",
        "B",
        limits(0, 0.001),
        "float physics:breakForce = 500",
        axis="Y",
        anchors=[(0, 3, 0), (0, 0, 0)],
    )
    bodies = (ball(name, moving(0, -3), at=(0, 0.7 + 3 * level, 0)) for level, name in enumerate("AB"))
    scene = "\n".join([ground(), *bodies, slide])
    result = ran(
        judged_twin(
            tmp_path,
            scene,
            {},
            "s.x < 400 [N]",
            "port: /J.force, abs: true, take: max",
            0.2,
            "attribute x : ForceValue;",
        )
    )
    assert (result.status, result.observed) == ("fail", approx(500, rel=0.01))
