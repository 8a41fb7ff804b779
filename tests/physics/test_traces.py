"""What the physics ports do between two samples."""

import math
import random
from collections import defaultdict

import numpy as np
import pytest
from pytest import approx

from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.physics.choosing import engine_for
from luncosim_runtime.physics.participant import Physics
from physics.stages import (
    ON_BOTH_ENGINES,
    G,
    ball,
    box,
    drive,
    ground,
    joint,
    limits,
    made_of,
    material,
    moving,
    ray,
    spinning,
)
from vehicles.rovers import Rover, commands

pytestmark = ON_BOTH_ENGINES
TICK = 1 / 60


@pytest.fixture
def trace(fly, monkeypatch):
    """The samples; for each named port, its times in seconds and its values; and the count of traced ticks."""
    original = Physics.__init__

    def traced(names, until, *prims, tick=TICK, **options):
        kept, wanted = defaultdict(dict), {}

        def keep(found):
            assert (np.diff(found.ticks) >= 0).all()
            assert found.ticks[-1] - found.ticks[0] == 1
            for slot, column in zip(found.slots, found.rows.T, strict=True):
                assert int(found.ticks[-1]) not in kept[wanted[slot]]
                kept[wanted[slot]][int(found.ticks[-1])] = found.ticks, column

        def build(self, mechanics, engine, table, slots, clock, on_touch, on_break, *_, **__):
            outputs = {slot: f"{path[1:]}.{name}" for (path, way, name), slot in slots.items() if way == "out"}
            wanted.update({slot: name for slot, name in outputs.items() if names is None or name in names})
            original(self, mechanics, engine, table, slots, clock, on_touch, on_break, Tracing(frozenset(wanted), keep))

        monkeypatch.setattr(Physics, "__init__", build)
        got, curves = fly(until, *prims, tick=tick, **options), {}
        for name in names or ():
            parts = [kept[name].get(at, ([at - 1, at], got[name][at - 1 : at + 1])) for at in range(1, len(got[name]))]
            assert [values[-1] for _, values in parts] == got[name][1:].tolist()
            ticks, values = map(np.concatenate, zip(*parts, strict=True))
            curves[name] = ticks * tick, values
        return got, curves, len({at for ticks in kept.values() for at in ticks})

    return traced


def area(curve):
    times, values = curve
    return (np.diff(times) * (values[1:] + values[:-1]) / 2).sum()


def rises(curve):
    times, values = curve
    return times[1:][np.diff(values) > 0]


def leg(speed, gap=0.01, stroke=0.1, stiffness=2000):
    return (
        ground(),
        box("Hull", moving(0, -speed), mass=100, at=(0, 1.15 + gap, 0), scale=(0.5, 0.5, 0.5)),
        ball("Foot", moving(0, -speed), mass=2, radius=0.15, at=(0, 0.15 + gap, 0)),
        joint(
            "Prismatic",
            "Hull",
            "Foot",
            limits(0, stroke),
            drive("linear", stiffness=stiffness, damping=100),
            axis="Y",
            anchors=[(0, -2, 0), (0, 0, 0)],
        ),
    )


def bouncing(speed, height):
    rubber = made_of("Rubber")
    return material("Rubber", restitution=0.8), ground(rubber), ball("B", rubber, moving(0, -speed), at=(0, height, 0))


@pytest.mark.parametrize("tick", [TICK, 0.25])
@pytest.mark.parametrize("speed", [2.9, 3, 3.3])
def test_a_strut_that_bottoms_out_carries_the_hulls_momentum(trace, speed, tick):
    got, curves, _ = trace(["J.force", "Foot.contact_force"], 0.5, *leg(speed), tick=tick)
    hull, foot = (np.diff(got[f"{body}.velocity_y"][[0, -1]])[0] + G * 0.5 for body in ("Hull", "Foot"))
    assert -area(curves["J.force"]) == approx(100 * hull, rel=0.005)
    assert area(curves["Foot.contact_force"]) == approx(100 * hull + 2 * foot, rel=0.005)
    assert curves["J.force"][1].min() < -18_000


def test_a_blow_through_a_stop_reaches_a_steady_contact(trace):
    """The strut gives a constant force, so nothing at the foot announces the blow."""
    *bodies, _ = leg(0, gap=0)
    yielding = drive("linear", stiffness=200, targetPosition=-10, maxForce=100)
    for stroke in (0.1, 0.102, 0.104):
        strut = joint(
            "Prismatic", "Hull", "Foot", limits(0, stroke), yielding, axis="Y", anchors=[(0, -2, 0), (0, 0, 0)]
        )
        got, curves, _ = trace(["Foot.contact_force"], 1, *bodies, strut)
        impulse = 100 * got["Hull.velocity_y"][-1] + 2 * got["Foot.velocity_y"][-1] + 102 * G
        assert area(curves["Foot.contact_force"]) == approx(impulse, rel=0.005)
        assert got["Foot.contact_force"].sum() * TICK == approx(impulse, rel=0.005)


@pytest.mark.parametrize("height", [0.6, 0.61, 0.62, 0.63, 0.64])
def test_a_bounce_shows_the_speed_before_it_and_its_peak(trace, height):
    names = ["B.contact", "B.speed", "B.acceleration_y", "B.contact_force"]
    got, curves, _ = trace(names, 0.2, *bouncing(3, height))
    (touched,) = rises(curves["B.contact"])
    assert touched == approx((math.sqrt(9 + 2 * G * (height - 0.5)) - 3) / G, abs=1 / 240)
    assert np.interp(touched, *curves["B.speed"]) == approx(3 + G * touched, abs=1e-3)
    assert curves["B.contact"][1][-1] == 0
    assert area(curves["B.acceleration_y"]) == approx(got["B.velocity_y"][-1] + 3, abs=1e-3)
    assert curves["B.acceleration_y"][1].max() == approx(1.8 * 3.05 * 240, rel=0.03)
    assert curves["B.contact_force"][1].max() == approx(10 * 1.8 * 3.05 * 240, rel=0.03)


def test_every_bounce_of_a_long_tick_shows(trace):
    _, curves, _ = trace(["B.contact", "B.position_y"], 5, *bouncing(0, 1.31), tick=5)
    assert rises(curves["B.contact"]) == approx([1, 2.6, 3.88, 4.9], abs=0.03)
    times, heights = curves["B.position_y"]
    assert heights[(times > 1) & (times < 2.6)].max() == approx(0.5 + 0.81 * 0.64, abs=0.01)


def test_a_spring_that_swings_once_a_tick_shows_its_swing(trace):
    rate = 2 * math.pi / 0.1
    spring = joint("Prismatic", "", "B", drive("linear", stiffness=10 * rate**2), axis="X")
    got, curves, _ = trace(["J.displacement", "J.velocity", "J.force"], 0.2, ball("B", moving(1)), spring, tick=0.1)
    assert np.abs(got["J.displacement"]).max() < 0.05 / rate
    peaks = [curves[name][1].min() for name in ("J.displacement", "J.velocity", "J.force")]
    assert peaks == approx([-1 / rate, -1, -10 * rate], rel=0.015)


def test_an_angle_that_wraps_jumps(trace):
    _, curves, count = trace(["B.roll"], 1, ball("B", spinning(250)), g=0)
    times, angles = curves["B.roll"]
    at = np.diff(angles).argmin()
    assert (times[at + 1], angles[at], count) == (times[at], math.pi, 1)
    assert times[at] == approx(180 / 250, abs=1 / 240)


def test_a_ray_sees_what_it_passes_within_a_tick(trace):
    probe = ball("B", moving(10), ray("float lunco:raycast:maxDistance = 5"), at=(-5, 3, 0))
    names = ["B/Ray.ray_hit_valid", "B/Ray.ray_distance"]
    got, curves, _ = trace(names, 1, probe, box("Rock", "bool physics:rigidBodyEnabled = false"), g=0, tick=1)
    assert not got[names[0]].any()
    assert [area(curves[name]) for name in names] == approx([0.1, 0.25], rel=0.05)
    assert set(curves[names[1]][1].round(9)) == {0, 2.5}


def test_a_joints_damping_is_part_of_its_force(trace, planar):
    if planar:
        pytest.skip("LunCoJointDampingAPI is for three dimensions")
    damped = joint("Prismatic", "", "B", "float lunco:jointDamping:linear = 3", axis="X")
    damped = damped.replace('"J"', '"J" (prepend apiSchemas = ["LunCoJointDampingAPI"])')
    got, curves, _ = trace(["J.force"], 1, ball("B", moving(1)), damped)
    assert area(curves["J.force"]) == approx(10 * (got["B.velocity_x"][-1] - 1), rel=1e-3)
    assert got["B.velocity_x"][-1] < 0.1


def test_a_hinged_wheel_spins_up_within_a_long_tick(trace):
    rover = Rover(True)
    _, curves, _ = trace(["Rover/FL.spin"], 2, rover.ground(), rover.text(commands(throttle=1)), tick=2)
    fine, _, _ = trace([], 2, rover.ground(), rover.text(commands(throttle=1)))
    spins = np.interp(fine["time"], *curves["Rover/FL.spin"])
    assert spins[30:] == approx(fine["Rover/FL.spin"][30:], rel=0.03)
    assert spins[60] > 0.55 * spins[-1]


def test_free_fall_needs_no_traces(trace):
    assert trace(["B.position_y", "B.velocity_y", "B.contact", "B.roll"], 1, ball("B", spinning(20)))[2] == 0


def test_tracing_changes_no_sample(trace):
    scene = *leg(3), ball("B", moving(1, -2), spinning(900), ray(), at=(3, 0.7, 0))
    (plain, _, none), (traced, _, some) = trace([], 0.5, *scene), trace(None, 0.5, *scene)
    assert (none, some > 0) == (0, True)
    assert [name for name in plain if name != "events" and plain[name].tobytes() != traced[name].tobytes()] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_tick_that_is_taken_for_quiet_hides_nothing(trace, seed):
    """Watching a joint's force has every substep looked at, so that is the reference."""
    chance = random.Random(seed)
    thrown = moving(chance.uniform(-2, 2), chance.uniform(-3, 0)), spinning(chance.uniform(-600, 600))
    scene = *leg(chance.uniform(0.5, 3)), box("B", *thrown, at=(5, 0.9, 0))
    for name in chance.sample(["B.speed", "B.roll", "B.acceleration_y", "B.position_y", "J.velocity"], 3):
        (_, screened, _), (_, full, _) = trace([name], 1, *scene), trace([name, "J.force"], 1, *scene)
        times = (np.arange(480) + 0.5) / 480
        assert np.interp(times, *screened[name]) == approx(np.interp(times, *full[name]), abs=3e-3)


@pytest.mark.parametrize("tick", [0.001, 0.01, TICK, 0.3])
@pytest.mark.parametrize("stiffness", [2000, 3e6])
def test_a_finer_run_halves_the_substep(fly, monkeypatch, tick, stiffness):
    substeps = []
    for parts in (1, 2):

        def make(mechanics, tick_s, *_, parts=parts):
            substeps.append(engine_for(mechanics, tick_s, parts))
            return substeps[-1]

        monkeypatch.setattr("luncosim_runtime.kinds.physics.engine_for", make)
        fly(tick, *leg(0, gap=1, stiffness=stiffness), tick=tick / parts)
    assert substeps[0].substeps == substeps[1].substeps


@pytest.mark.parametrize(("strength", "breaks"), [(10_000, True), (1e6, False)])
def test_the_blow_on_a_stop_can_break_a_joint(fly, planar, strength, breaks):
    if planar:
        pytest.skip("breakForce is for three dimensions")
    *bodies, strut = leg(3)
    got = fly(0.5, *bodies, strut.replace("{", f"{{\nfloat physics:breakForce = {strength}", 1))
    assert (got["Hull.position_y"][-1] < 1) == breaks
