"""A shadow or an outage that lies wholly between two ticks."""

import pytest
from pytest import approx

from traverse.grounds import follower, plane, twin
from traverse.test_doubts import judged
from traverse.test_following import NORTH, events
from twins import command, prim, run


def placed(name, at, *lines, kind="Xform"):
    moved = f"double3 xformOp:translate = {at}", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    return prim(name, *moved, *lines, kind=kind)


def radio(role, at):
    return placed(role, at, "bool lunco:linkNode = true", f'string lunco:link:class = "{role}"')


def passing(east):
    """At 0.1 m/s, a cube of 3 m hides the base for 30 s about 400 s, if it is on that side."""
    rock = placed("Rock", (east, 1.5, -40), "double size = 3", "bool lunco:occluder = true", kind="Cube")
    return follower(radio("mobile", (0, 1, 0))), radio("base", (250, 2, -40)), rock


@pytest.mark.parametrize(("east", "verdict"), [(5, "fail"), (-5, "pass")])
def test_a_limit_sees_the_outage(tmp_path, east, verdict):
    measure = "port: /Site/Rover/mobile.link_base_connected"
    found = judged(tmp_path, NORTH, "s.x >= 0.5", measure, "1800 s", passing(east), tick=600)
    assert found.status == verdict


@pytest.mark.parametrize(("east", "count"), [(5, 1), (-5, 0)])
def test_its_events_are_raised(tmp_path, east, count):
    outcome = run(twin(tmp_path, plane(0), NORTH, *passing(east), tick=600), 1800)
    assert (len(events(outcome, "link.los")), len(events(outcome, "link.aos"))) == (count, count + 1)


def test_a_record_has_the_gap(tmp_path, capsys):
    folder, record = twin(tmp_path / "t", plane(0), NORTH, *passing(5), tick=600), tmp_path / "r.lunrec"
    command(capsys, "run", folder, "--until", "1800", "--out", record)
    (found,) = command(capsys, "windows", record, "--at", "/Site/Rover")[1]["lists"]
    assert (found["longest_gap"]["start_s"], found["longest_gap"]["end_s"]) == approx((384.6, 415.4), abs=1.5)
