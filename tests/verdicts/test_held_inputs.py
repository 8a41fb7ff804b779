"""What holding an input does to a fast model is in the error bar, and its ramp in the finer run does no harm."""

import pytest

from judged import judged_twin, verified
from twins import program, ticking, wire

STATE = "Real x(start = 0, fixed = true);"
RATE = f"{STATE} equation 0.001 * der(x) = u - x; y = der(x);"
RAMP = "10 * time"


def result(folder, source, reader, constraint, take="last", period=1):
    files = {
        "A.mo": f"model A output Real y = {source}; end A;",
        "B.mo": f"model B input Real u; output Real y; {reader} end B;",
    }
    scene = ticking(1) + program("A", "A.mo", f"double lunco:program:communicationPeriod = {period}")
    scene += program("B", "B.mo", wire("inputs:u", "/A.outputs:y"))
    return verified(judged_twin(folder, scene, files, constraint, f"port: /B.y, take: {take}", 10))


@pytest.mark.parametrize(
    ("source", "reader", "period"),
    [
        ("time^2 / 2", RATE, 1),
        (RAMP, RATE, 5),
        (RAMP, f"{STATE} equation der(x) = (if time > 4.5 then 1000 else 0.01) * (u - x); y = der(x);", 1),
        (RAMP, f"{STATE} equation der(x) = 50 * tanh(100 * (u - x)); y = der(x);", 1),
        (RAMP, f"{STATE} equation when sample(0, 0.01) then x = u; y = (u - pre(x)) / 0.01; end when;", 1),
        ("time^2 / 2", "equation y = (u - delay(u, 0.01)) / 0.01;", 1),
    ],
    ids=["curve", "slower source", "fast only later", "rate limit", "own samples", "delayed curve"],
)
def test_the_error_bar_of_a_rate_of_10_reaches_it(tmp_path, source, reader, period):
    row = result(tmp_path, source, reader, "s.x <= 9", period=period)
    assert row.status == "inconclusive"
    assert row.uncertainty == pytest.approx(1.25 * abs(10 - row.observed), rel=0.02)


def test_a_jump_is_not_carried_on(tmp_path):
    reader = f"{STATE} equation 0.001 * der(x) = u - x; y = x;"
    row = result(tmp_path, "if time > 4.3 then 1 else 0", reader, "s.x <= 1.001", "max")
    assert row.status == "pass"


def test_a_ramp_that_leads_under_a_root_is_held(tmp_path):
    reader = f"{STATE} equation 0.001 * der(x) = sqrt(u) - x; y = x;"
    assert result(tmp_path, "max(0, 4.01 - time)", reader, "s.x <= 3", "max").status == "pass"
