"""Each shipped mission, restored at five random moments. benchmarks/going_back.py covers their whole length."""

import random

import pytest

from luncosim_core.launch import Launch
from saving.restoring import assert_restores

# As far as this, in ticks: past the release and into the night, where there are those.
TICKS = {
    "lander-rover": 2400,
    "lander-rover-3d": 2400,
    "lander-night": 40_000,
    "descent-from-orbit": 300,
    "lunar-night": 2000,
    "payload-windows": 600,
    "polar-traverse": 700,
    "shared-charger": 300,
}


@pytest.mark.parametrize("mission", TICKS)
def test_a_mission_goes_on_with_the_same_bits(mission):
    moments = random.Random(mission).sample(range(2, TICKS[mission], 2), 5)
    assert_restores(Launch(mission), moments, last=TICKS[mission])
