"""Each shipped mission, restored at five random moments. benchmarks/going_back.py covers their whole length."""

import random

import pytest

from luncosim_core.launch import Launch
from saving.restoring import assert_restores

# As far as this, in ticks: past a release or a night's start, and no further than a quick test can go.
TICKS = {
    "lander-rover": 4200,
    "lander-rover-3d": 4200,
    "lander-night": 150_000,
    "lunar-night": 20_000,
    "payload-windows": 1500,
    "shared-charger": 600,
}


@pytest.mark.parametrize("mission", TICKS)
def test_a_mission_goes_on_with_the_same_bits(mission):
    moments = random.Random(mission).sample(range(2, TICKS[mission], 2), 5)
    assert_restores(Launch(mission), moments, last=TICKS[mission])
