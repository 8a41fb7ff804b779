"""Prims that follow CCSDS OEM files, against circles in closed form and LRO's reconstructed orbit."""

import math
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from environment.places import MOON_RADIUS, anchor, radio
from luncosim_core import dates
from luncosim_core.diagnostics import InputError
from luncosim_runtime.oem.message import read_message
from luncosim_runtime.scene.moon_motion import moon_motion
from twins import command, prim, problems, run, samples, ticking, write_twin

START = datetime(2027, 3, 4, 11)
RADIUS = 3_000_000.0
FREE_RATE = math.sqrt(4.9028e12 / RADIUS**3)
RATE = 1.03 * FREE_RATE  # under thrust, since no free orbit is a circle in the turning frame
LRO = Path(__file__).resolve().parents[3] / "shared/data/LRO_2022001_Moon_ICRF_4h.csv"
HEADER = "CCSDS_OEM_VERS = 2.0\nCOMMENT Made for a test\nCREATION_DATE = 2027-01-01T00:00:00\nORIGINATOR = TEST\n"
COVARIANCE = "COVARIANCE_START\nEPOCH = 2027-03-04T11:00:00\nCOV_REF_FRAME = RTN\n1e-4\n2e-4 3e-4\nCOVARIANCE_STOP\n"
TAGS = ("EPOCH", "X", "Y", "Z", "X_DOT", "Y_DOT", "Z_DOT")


def circle(time, rate=RATE):
    """Over the poles, from the north pole at time zero."""
    c, s = math.cos(rate * time), math.sin(rate * time)
    return RADIUS * np.array([s, 0, c, rate * c, 0, -rate * s])


def described(times=range(-600, 7201, 300), state=circle, ahead=0.0, form="%Y-%m-%dT%H:%M:%S.%f", **changes):
    rows = [
        [f"{START + timedelta(seconds=at + ahead):{form}}", *(f"{it / 1000:.9f}" for it in state(at))] for at in times
    ]
    keywords = {"OBJECT_NAME": "RELAY", "OBJECT_ID": "1", "CENTER_NAME": "Moon", "REF_FRAME": "MOON_ME"}
    keywords |= {"TIME_SYSTEM": "UTC", "START_TIME": rows[0][0], "STOP_TIME": rows[-1][0]}
    return keywords | changes, rows


def segment(*times, **changes):
    keywords, rows = described(*times, **changes)
    lines = ["META_START", *(f"{key} = {value}" for key, value in keywords.items()), "META_STOP", "COMMENT States"]
    return "\n".join([*lines, *map(" ".join, rows), ""])


def as_xml():
    keywords, rows = described()

    def tagged(pairs):
        return "".join(f"<{name}>{value}</{name}>\n" for name, value in pairs)

    data = tagged(("stateVector", tagged(zip(TAGS, row, strict=True))) for row in rows)
    parts = tagged([("metadata", tagged(keywords.items())), ("data", f"<COMMENT>x</COMMENT>{data}")])
    return f'<oem id="CCSDS_OEM_VERS" version="2.0">\n<header/><body><segment>{parts}</segment></body></oem>'


def twin(folder, text, epoch="2027-03-04T11:00:00Z", tick=50, relay=""):
    site = prim("Site", anchor(90, 0), f'string lunco:time:epoch = "{epoch}"' * bool(epoch), kind="Xform")
    radios = radio("Lander", "lander"), radio("Relay", "relay", "asset lunco:orbit:source = @relay.oem@", relay)
    return write_twin(folder, "\n".join([site, *radios, ticking(tick)]), {"relay.oem": text})


def range_from_pole(time):
    return np.sqrt(RADIUS**2 + MOON_RADIUS**2 - 2 * RADIUS * MOON_RADIUS * np.cos(RATE * time))


SAME_ORBIT = {
    "plain": HEADER + segment(),
    "as saved on Windows": "\ufeff" + (HEADER + segment() + COVARIANCE).replace("\n", " \r\n"),
    "days of the year": HEADER + segment(form="%Y-%jT%H:%M:%SZ"),
    "TAI": HEADER + segment(ahead=37, TIME_SYSTEM="TAI"),
    "GPS": HEADER + segment(ahead=18, TIME_SYSTEM="GPS"),
    "TT": HEADER + segment(ahead=69.184, TIME_SYSTEM="TT"),
    "TDB": HEADER + segment(ahead=69.184 + 0.00142, TIME_SYSTEM="TDB"),
    "Lagrange": HEADER + segment(INTERPOLATION="Lagrange", INTERPOLATION_DEGREE=7),
    "two segments": HEADER + segment(range(0, 1001, 250)) + COVARIANCE + segment(range(1000, 4000, 300)),
    "useable times": HEADER
    + segment(USEABLE_STOP_TIME="2027-03-04T11:10:00")
    + segment(USEABLE_START_TIME="2027-03-04T11:10:00"),
    "XML": as_xml(),
}


@pytest.mark.parametrize("form", SAME_ORBIT)
def test_a_relay_follows_its_file(tmp_path, form):
    ports = samples(run(twin(tmp_path, SAME_ORBIT[form]), 2000))
    assert ports["/Lander.link_relay_range_m"] == approx(range_from_pole(ports["time"]), abs=0.1)


def test_the_stated_interpolation_is_used(tmp_path):
    (file := tmp_path / "a.oem").write_text(HEADER + segment(range(0, 601, 60), INTERPOLATION="LINEAR"))
    found = read_message(file).segments[0].position(dates.instant_of(START) + 90)
    assert found == approx((circle(60) + circle(120))[:3] / 2, abs=1e-3)


@pytest.mark.parametrize(("centre", "pole"), [("Luna", (269.99, 66.54)), ("EARTH", (0, 90))])
def test_inertial_axes_are_the_equators(tmp_path, centre, pole):
    """A point along a body's pole is overhead there. The Moon's keeps within 1.6 degrees of the ecliptic's."""
    ascension, declination = np.radians(pole)
    way = np.array(
        [np.cos(ascension) * np.cos(declination), np.sin(ascension) * np.cos(declination), np.sin(declination)]
    )
    text = HEADER + segment(state=lambda _: [*way * 5e7, 0, 0, 0], CENTER_NAME=centre, REF_FRAME="EME2000")
    folder = twin(tmp_path, text)
    with (folder / "scene.usda").open("a") as scene:
        scene.write(radio("Pole", "pole", anchor(90, 0, body={"Luna": 301, "EARTH": 399}[centre])))
    assert samples(run(folder, 0))["/Pole.link_relay_elevation_deg"][0] > {"Luna": 88.3, "EARTH": 89.7}[centre]


@pytest.mark.skipif(not LRO.exists(), reason="needs the public data")
def test_every_fourth_state_of_lro_gives_the_others(tmp_path):
    states = np.loadtxt(LRO, delimiter=",")[:, 1:] * 1000
    text = segment(range(0, 14401, 240), state=lambda at: states[at // 60], REF_FRAME="ICRF", TIME_SYSTEM="TDB")
    (file := tmp_path / "lro.oem").write_text(HEADER + text)
    (lro,) = read_message(file).segments
    found = np.array([lro.position(lro.start + 60 * at) for at in range(len(states))])
    assert np.linalg.norm(found - states[:, :3], axis=1).max() < 25  # the field's lumps


MISTAKES = [
    (segment(CENTER_NAME="MARS"), "unsupported", "CENTER_NAME"),
    (segment(REF_FRAME="TEME"), "unsupported", "REF_FRAME"),
    (segment(CENTER_NAME="EARTH"), "unsupported", "REF_FRAME"),
    (segment(TIME_SYSTEM="MET"), "unsupported", "TIME_SYSTEM"),
    (segment(INTERPOLATION="PROPAGATE"), "unsupported", "INTERPOLATION"),
    (segment(INTERPOLATION="HERMITE"), "bad-ephemeris", "META_START"),
    (segment(USABLE_STOP_TIME="2027-03-04T11:10:00"), "bad-ephemeris", "USABLE"),
    (segment(STOP_TIME="2027-03-05T11:10:00"), "bad-ephemeris", "STOP_TIME"),
    (segment(state=lambda at: circle(at) * 1000), "bad-ephemeris", "2027-03-04T10:50"),
    (segment(state=lambda at: circle(at) / 2), "bad-ephemeris", "2027-03-04T10:50"),
    (segment(state=lambda at: circle(at) * math.nan), "bad-ephemeris", "2027-03-04T10:50"),
    (segment([0, 300, 300, 600]), "bad-ephemeris", "2027-03-04T11:05"),
    (segment() + segment(), "bad-ephemeris", "META_START"),
    (segment([0, 60], OBJECT_ID="A") + segment([60, 120], OBJECT_ID="B"), "bad-ephemeris", "OBJECT_ID"),
    (segment([0, 60]) + segment([60, 120], OBJECT_NAME="OTHER"), "bad-ephemeris", "OBJECT_NAME"),
    (segment(range(0, 90_000, 6000)), "sparse-ephemeris", "2027-03-04T11:00"),
    (segment([0, 3000]), "sparse-ephemeris", "2027-03-04T11:00"),
    (segment(range(0, 3000, 300), INTERPOLATION="LINEAR"), "sparse-ephemeris", "2027-03-04T11:00"),
    (segment(np.arange(9) * math.tau / RATE, INTERPOLATION="LINEAR"), "sparse-ephemeris", "2027-03-04T11:00"),
    (segment(state=lambda at: circle(at) * [1, 1, 1, 0, 0, 0]), "sparse-ephemeris", "2027-03-04T10:50"),
]


@pytest.mark.parametrize(("text", "code", "line"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_in_the_file_is_refused_at_its_line(tmp_path, capsys, text, code, line):
    ((found, file, shown),) = problems(capsys, twin(tmp_path, HEADER + text))
    assert (found, file, shown[: len(line)]) == (code, "relay.oem", line)


def test_xml_declares_no_entities(tmp_path, capsys):
    doctype = '<!DOCTYPE oem [<!ENTITY name "RELAY">]>'
    assert problems(capsys, twin(tmp_path, f"{doctype}\n{as_xml()}")) == [("bad-ephemeris", "relay.oem", doctype)]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"epoch": "2027-03-04T10:00:00Z"}, "outside-ephemeris"),
        ({"epoch": "2027-03-05"}, "outside-ephemeris"),
        ({"relay": "double lunco:orbit:inclinationDeg = 3"}, "bad-value"),
    ],
)
def test_a_scene_that_does_not_fit_the_file_is_refused(tmp_path, capsys, change, code):
    assert [it[:2] for it in problems(capsys, twin(tmp_path, HEADER + segment(), **change))] == [(code, "scene.usda")]


def test_a_misspelt_source_is_named(tmp_path, capsys):
    scene = twin(tmp_path, HEADER + segment()) / "scene.usda"
    scene.write_text(scene.read_text().replace("orbit:source", "orbit:sorce"))
    assert {line for *_, line in problems(capsys, tmp_path)} == {"asset lunco:orbit:sorce = @relay.oem@"}


def test_strides_follow_the_file_and_stop_at_a_gap(tmp_path):
    folder = twin(tmp_path, HEADER + segment(range(0, 601, 300)) + segment(range(603, 2000, 300)), tick=0.02)
    outcome = run(folder, 900)
    assert outcome.status == "fault"
    assert "relay.oem has no states just after 2027-03-04 11:10 UTC" in str(outcome)
    ports = samples(outcome)
    assert ports["time"][-1] == approx(600, abs=0.3)
    assert ports["/Lander.link_relay_range_m"] == approx(range_from_pole(ports["time"]), abs=150)  # it holds for 0.25 s


def test_the_record_keeps_the_file(tmp_path, capsys):
    record = run(twin(tmp_path, HEADER + segment()), 100).record
    (tmp_path / "relay.oem").write_text(HEADER + segment(ahead=5))
    assert command(capsys, "replay", record)[0] == 0


def free(time):
    return 3 * circle(time, FREE_RATE / 27**0.5)


def free_as_the_moon_turns(time):
    spin, state = np.array([0, 0, 2.6617e-6]), free(time)
    c, s = math.cos(spin[2] * time), math.sin(spin[2] * time)
    turn = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])
    return np.r_[turn @ state[:3], turn @ (state[3:] - np.cross(spin, state[:3]))]


@pytest.mark.parametrize(
    ("state", "right", "wrong", "words"),
    [
        (free, "ICRF", {"REF_FRAME": "ICRF", "CENTER_NAME": "EARTH"}, "CENTER_NAME is EARTH"),
        (free, "ICRF", {"REF_FRAME": "MOON_ME"}, "REF_FRAME is MOON_ME"),
        (free_as_the_moon_turns, "MOON_ME", {"REF_FRAME": "ICRF"}, "REF_FRAME is ICRF"),
    ],
)
def test_states_that_fall_freely_around_something_else_are_refused(tmp_path, state, right, wrong, words):
    (tmp_path / "right.oem").write_text(HEADER + segment(state=state, REF_FRAME=right))
    (tmp_path / "wrong.oem").write_text(HEADER + segment(state=state, **wrong))
    assert read_message(tmp_path / "right.oem").segments[0].body == 301
    with pytest.raises(InputError, match=words):
        read_message(tmp_path / "wrong.oem")


def test_a_lunar_orbit_that_is_measured_from_the_earth_must_say_so(tmp_path, capsys):
    def from_earth(time):
        moons = [moon_motion(2461468.9591, time + shift) for shift in (-30, 0, 30)]
        before, now, after = (-it.from_icrf.T @ it.to_earth for it in moons)
        return free(time) + np.r_[now, (after - before) / 60]

    for centre, expected in (("EARTH", []), ("MOON", ["bad-ephemeris"])):
        text = HEADER + segment(range(0, 1800, 300), from_earth, REF_FRAME="ICRF", CENTER_NAME=centre)
        assert [it[0] for it in problems(capsys, twin(tmp_path / centre, text))] == expected


def test_a_rigid_body_is_told_that_it_cannot_follow_a_file(tmp_path, capsys):
    body = 'def Cube "B" (apiSchemas = ["PhysicsRigidBodyAPI"]) {\nasset lunco:orbit:source = @relay.oem@\n}'
    assert "cannot follow" in command(capsys, "check", write_twin(tmp_path, body))[1]["diagnostics"][0]["message"]
