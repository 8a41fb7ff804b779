"""What is left to convert after a wire's own factor and offset."""

import pytest

from luncosim_runtime.preflight.scaling import UNSCALED, ScalingError, composed, conversion_left


@pytest.mark.parametrize(
    ("source", "sink", "authored", "whole"),
    [
        ("dBm", "dBW", None, (1, -30)),
        ("dBm", "dBW", (1, 0), (1, -30)),
        ("dBm", "dBW", (1, -30), (1, -30)),
        ("dBW", "dBm", None, (1, 30)),
        ("kW", "W", (0.9, 0), (900, 0)),
        ("W", "kW", (-0.9, 0), (-0.0009, 0)),
    ],
)
def test_a_wire_converts_once(source, sink, authored, whole):
    assert composed(authored or UNSCALED, conversion_left(source, sink, authored, "u")) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("source", "sink", "authored"),
    [
        ("dBm", "dBW", (1, 30)),
        ("dBm", "dBW", (0.001, 0)),
        ("dBm", "W", (0.001, 0)),
        ("kW", "W", (0.001, 0)),
        ("kW", "W", (900, 0)),
        ("mi", "km", (0.62, 0)),
    ],
)
def test_what_may_be_a_wrong_conversion_is_refused(source, sink, authored):
    with pytest.raises(ScalingError):
        conversion_left(source, sink, authored, "u")
