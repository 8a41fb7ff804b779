import pytest

from judged import judged_twin, ran
from physics.stages import ground
from vehicles.rovers import Rover, commands, scene


@pytest.mark.parametrize(("under", "status"), [([], "inconclusive"), ([ground()], "pass")])
def test_a_rover_whose_wheels_never_touch_keeps_no_speed_limit(tmp_path, under, status):
    text = scene(False, *under, Rover().text(commands(throttle=1)))
    twin = judged_twin(tmp_path, text, {}, "s.x <= 5 [m/s]", "port: /Rover.velocity_x, abs: true, take: max", 0.5)
    assert ran(twin).status == status
