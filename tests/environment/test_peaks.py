"""A relay 100 km up passes over the pole between two ticks, so its range comes to 100 km and its elevation to 90°."""

import math

import numpy as np
import pytest

from environment.places import anchor, date, orbit, radio
from luncosim_runtime.cosim.sampled_peaks import SampledPeaks
from luncosim_runtime.scene.surroundings import GM, MOON
from physics.stages import prim
from twins import command, ticking, write_twin

RADIUS = 1837400


@pytest.mark.parametrize(
    ("tick", "overhead", "port", "limit", "passes"),
    [
        (3600, 3625, "range_m", ">= 103 km", False),
        (3600, 3625, "elevation_deg", "<= 75 deg", False),
        (600, 3604, "elevation_deg", "<= 88 deg", False),
        (600, 7194, "range_m", ">= 100.3 km", False),
        (60, 3604, "range_m", ">= 99 km", True),
    ],
)
def test_a_pass_between_ticks_hides_no_peak(tmp_path, capsys, tick, overhead, port, limit, passes):
    anomaly = (270 - math.degrees(overhead * math.sqrt(GM[MOON] / RADIUS**3))) % 360
    relay = radio("Relay", "relay", orbit(RADIUS, inclinationDeg=90, meanAnomalyDeg=anomaly))
    site = prim("Xform", "Site", anchor(-90, 0), date(), radio("Mast", "lander"))
    case = f"case: C\nscene: scene.usda\nuntil: 2 h\ncriteria: {{R1: a {limit}}}\n"
    files = {
        "requirements/p.sysml": "package P { requirement <'R1'> r1; }",
        "requirements/c.verify.yaml": f"{case}measures: {{a: {{port: /Site/Mast.link_relay_{port}}}}}\n",
    }
    write_twin(tmp_path, "\n".join([site, relay, ticking(tick)]), files)
    code, report = command(capsys, "verify", tmp_path)
    assert [it["status"] for it in report["requirements"]] in ([["pass"]] if passes else [["fail"], ["inconclusive"]])
    assert (code == 0) == passes


def reach(values, block):
    peaks, found = SampledPeaks([0]), list(values)
    for at in range(0, len(values), block):
        part = values[at : at + block]
        for curve in peaks.of_block(at + np.arange(len(part)), part[:, None]).values():
            found += list(curve.values)
    return max(found)


@pytest.mark.parametrize("block", [1, 2, 100])
@pytest.mark.parametrize("top", [0.3, 4.01, 4.5, 4.9, 8.7])
def test_a_parabola_is_followed_to_its_top_wherever_that_is(top, block):
    assert -1e-9 <= reach(-((np.arange(10) - top) ** 2), block) <= 2


def test_a_jump_is_no_peak():
    ramp = 0.001 * np.arange(10)
    assert reach(np.where(np.arange(10) < 5, ramp, 100 - ramp), 3) == pytest.approx(100, abs=0.01)
