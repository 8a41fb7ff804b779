"""Free flight, wheels and pointing, against conservation laws, the contact engine and ticks that Python takes."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import twins
from luncosim_core.launch import Launch
from luncosim_runtime.cosim.machine_loop import MachineLoop
from luncosim_runtime.scene.vectors import axes_of
from physics.stages import ball, box, ground, moving, prim
from physics.test_orbits import FIELD, PROBE, SPIN, WITH_FIELD, moon, site
from saving.restoring import assert_restores
from twins import run, samples, write_twin

ORBITER = (Path(__file__).parents[2] / "benchmarks/orbiter_twin/orbiter.usda").read_text()
CRAFT = "/Mission/Orbiter"
CIRCLING = moving(1633.5)


def orbiter(folder, *changes, more="", files=None):
    text = ORBITER
    for old, new in changes:
        text, count = re.subn(old, new, text)
        assert count, old
    return write_twin(folder, text + more, files, header="")


def vectors(ports, family):
    return np.column_stack([ports[f"{family}_{axis}"] for axis in "xyz"])


def flown(folder, until, *prims):
    outcome = run(write_twin(folder, "\n".join([site(), *prims])), until)
    assert outcome.status == "finished", outcome.diagnostics
    return samples(outcome)


def test_flight_agrees_with_the_contact_engine(tmp_path, monkeypatch):
    lines = "float3 physics:diagonalInertia = (2, 3, 4)", "vector3f physics:angularVelocity = (20, 5, -9)"
    loads = "float inputs:force_local_y = 3", "float inputs:torque_x = 0.01", "float inputs:com_x = 0.2"
    craft = box("Craft", CIRCLING, *lines, *loads, at=(0, 1e5, 0), turn=(30, 0, 0))
    flight = flown(tmp_path, 30, moon(), craft)
    monkeypatch.setattr("luncosim_runtime.physics.spatial.flying.can_fly", lambda _: False)
    stepped = flown(tmp_path, 30, moon(), craft)
    for family, within in (("position", 0.01), ("velocity", 1e-3), ("quat", 1e-4), ("angvel", 1e-4)):
        assert vectors(flight, f"/Craft.{family}") == approx(vectors(stepped, f"/Craft.{family}"), abs=within)
    assert (flight["/Craft.position_y"] != stepped["/Craft.position_y"]).any()


def test_two_bodies_meet_in_orbit_and_fly_on(tmp_path):
    first, second = ball("A", moving(1633.5, 0, 2), at=(0, 1e5, -30)), ball("B", CIRCLING, at=(0, 1e5, 0))
    ports = flown(tmp_path, 25, moon(tick=0.5), first, second)
    assert ports["time"][ports["/A.contact"].argmax()] == approx(14.75, abs=0.3)
    shared = 1 - 2 * SPIN * 1633.5 * 25  # less what Coriolis takes
    assert (ports["/A.velocity_z"][-1], ports["/B.velocity_z"][-1]) == approx((shared, shared), abs=0.002)


def test_a_body_falls_out_of_flight_onto_the_ground(tmp_path):
    ray = prim("Xform", "Ray", "float lunco:raycast:maxDistance = 20000", api=["LunCoRaycastAPI"])
    ports = flown(tmp_path, 14, moon(tick=0.5), ground(), ball("Ball", moving(0, -1000), ray, PROBE, at=(0, 13_000, 0)))
    assert ports["/Ball/Ray.ray_distance"][:20] == approx(ports["/Ball.position_y"][:20], abs=0.01)
    assert ports["/Ball.position_y"][20] == approx(13_000 - 10_000 - 1.605 * 50, abs=0.3)
    assert ports["/Ball.position_y"][-1] == approx(0.5, abs=0.05)


def test_a_probe_sees_the_same_with_another_body_about(tmp_path):
    """Alone it looks in a kernel. With a body that could shade it, it casts rays."""
    craft = box(
        "Craft", moving(1155, 0, 1155), "vector3f physics:angularVelocity = (0.2, 0.1, 0)", PROBE, at=(0, 1e5, 0)
    )
    alone = flown(tmp_path, 4000, moon(tick=4), craft)
    beside = flown(tmp_path, 4000, moon(tick=4), craft, ball("Far", CIRCLING, at=(0, 1.2e5, 0)))
    shares = alone["/Craft/Probe.sun_visible"]
    assert {0.0, 1.0} < set(shares) and 0 in alone["/Craft/Probe.earth_visible"]
    for name in (name for name in alone if "/Probe." in name):
        assert alone[name] == approx(beside[name], rel=1e-5, abs=1e-4), name


def test_wheels_and_body_keep_their_momentum(tmp_path):
    """Equal moments of inertia feel no gravity gradient. The scene turns by 0.003 rad meanwhile."""
    ports = samples(run(orbiter(tmp_path, (r"\(120, 90, 150\)", "(100, 100, 100)")), 1000))
    axes = np.array([axes_of(it) for it in np.column_stack([ports[f"{CRAFT}.quat_{part}"] for part in "wxyz"])])
    own = 100 * vectors(ports, f"{CRAFT}/Sensors.rate_mount") + vectors(ports, f"{CRAFT}/Bus/Wheels.momentum")
    whole = np.einsum("ti,tij->tj", own, axes)
    assert np.linalg.norm(whole[0]) == approx(100 * np.radians(np.linalg.norm([0.2, -0.5, 0.3])), rel=1e-3)
    assert whole[-1] == approx(whole[0], abs=0.004)
    assert vectors(ports, f"{CRAFT}/Sensors.zenith_mount")[-1] == approx((0, 1, 0), abs=5e-3)


def test_nadir_pointing_turns_from_upside_down(tmp_path):
    ports = samples(run(orbiter(tmp_path, ("rotateX = 40", "rotateX = 180")), 600))
    assert np.degrees(ports[f"{CRAFT}/Bus/Pointing.error"][[0, -1]]) == approx((180, 0), abs=0.4)
    assert vectors(ports, f"{CRAFT}/Sensors.orbit_rate_mount")[-1] == approx((0, 0, -1633.5 / 1_837_400), abs=1e-5)


def test_sun_pointing_holds_through_an_eclipse(tmp_path):
    changes = ("NadirPointing", "SunPointing"), ("zenith", "sunward"), (".*orbit_rate.*", "")
    ports = samples(run(orbiter(tmp_path, *changes), 4000))
    assert ports[f"{CRAFT}/Sensors.sunward_mount_y"][600:] == approx(1, abs=1e-5)
    assert {0.0, 1.0} < set(ports[f"{CRAFT}/Sensors.sun_visible"][600:])


def test_a_wheel_stays_within_its_limits(tmp_path):
    ports = samples(run(orbiter(tmp_path, ("inputs:max_torque = 0.2", "inputs:max_speed = 8")), 300))
    assert np.abs(vectors(ports, f"{CRAFT}/Bus/Wheels.speed")).max() == approx(8, abs=0.01)
    assert np.abs(vectors(ports, f"{CRAFT}/Bus/Wheels.torque")).max() <= 0.2


TASK = f"""fn task(me) {{
    seq([wait(700), once(|| set(find("{CRAFT}"), "force_local_x", 5.0)),
         wait(100), once(|| set(find("{CRAFT}"), "mass", 300.0)),
         wait_for("dawn"), once(|| emit("seen"))])
}}"""
WATCHED = "\n".join(
    [
        twins.event("dawn", f"{CRAFT}/Sensors.outputs:sun_visible"),
        twins.event("west", f"{CRAFT}.outputs:velocity_y"),
        twins.program("Script", "task.rhai"),
    ]
)


@pytest.fixture
def taken(monkeypatch):
    """How many ticks each burst took."""
    counts, original = [], MachineLoop.run
    monkeypatch.setattr(MachineLoop, "run", lambda *given: counts.append(original(*given)) or counts[-1])
    monkeypatch.setattr("luncosim_runtime.run.simulation.WORTH_BURSTS", 0)
    return counts


def test_bursts_change_no_bit_and_no_event(tmp_path, monkeypatch, taken):
    lumpy = "bool lunco:physics:thirdBodies = false", "\n".join(WITH_FIELD)
    folder = orbiter(tmp_path, lumpy, more=WATCHED, files={"task.rhai": TASK, "moon.gfc": FIELD})
    fast = run(folder, 5000)
    assert sum(taken) > 4800 and {"dawn", "west", "seen"} <= {event.name for event in fast.events}
    monkeypatch.setattr("luncosim_runtime.run.simulation.WORTH_BURSTS", 10**9)
    slow = run(folder, 5000)
    assert (fast.digest, fast.events) == (slow.digest, slow.events)


def test_a_fault_comes_in_the_same_tick_after_a_burst(tmp_path, monkeypatch, taken):
    folder = orbiter(tmp_path, ("capacity = 40", "capacity = 2"))
    fast = run(folder, 5000)
    monkeypatch.setattr("luncosim_runtime.run.simulation.WORTH_BURSTS", 10**9)
    assert "the battery is flat" in str(fast.diagnostics) and sum(taken) > 100
    assert fast.digest == run(folder, 5000).digest


def test_flight_goes_on_from_saved_state(tmp_path):
    assert_restores(Launch(str(orbiter(tmp_path, more=WATCHED, files={"task.rhai": TASK})), 900), [5, 750])


def test_saved_state_crosses_the_handover(tmp_path):
    prims = site(), moon(tick=0.5), ground(), ball("Ball", moving(0, -200), PROBE, at=(0, 12_600, 0))
    assert_restores(Launch(str(write_twin(tmp_path, "\n".join(prims))), 5), [2, 7])
