"""The Sun and the Earth from a site and a date, against PyEphem 4.2.1 and published facts."""

import math
from functools import partial

import numpy as np
import pytest
from pytest import approx

from environment.places import (
    DATE,
    DAY,
    MOON_RADIUS,
    anchor,
    answer,
    date,
    libration,
    orbit,
    probe,
    radio,
    sampled,
    site,
    sun,
    vector,
)
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from physics.stages import ball, prim
from twins import command, problems, write_twin

# From PyEphem: the date (TT), the sub-Earth latitude and longitude, the sub-solar latitude, the colongitude, and the
# Moon's elevation and distance from Madrid.
PYEPHEM = [
    (2440423.345602, 1.719, -7.179, 1.284, 347.101, 24.007, 386_826_152),
    (2451545.0, -6.699, 5.006, 0.628, 207.861, 17.922, 400_431_999),
    (2461395.5, -6.571, -6.201, -1.266, 53.294, 48.609, 362_217_062),
    (2465000.25, 6.28, -4.619, 1.555, 79.088, 12.197, 388_687_344),
]


def below(ports, body):
    """The latitude and longitude under a body, from a probe at (0, 0), where east is +X and north is -Z."""
    elevation, azimuth = ports[f"/Probe.{body}_elevation"][0], ports[f"/Probe.{body}_azimuth"][0]
    way = np.array([np.cos(elevation) * np.sin(azimuth), np.sin(elevation), np.cos(elevation) * np.cos(azimuth)])
    east, up, south = way * {"sun": 1.5e11, "earth": 3.85e8}[body] + (0, MOON_RADIUS, 0)
    return math.degrees(math.atan2(-south, math.hypot(east, up))), math.degrees(math.atan2(east, up))


@pytest.mark.parametrize("row", PYEPHEM)
def test_the_sky_agrees_with_another_ephemeris(tmp_path, row):
    jd, earth_lat, earth_lon, sun_lat, colongitude, elevation, distance = row
    madrid = radio("Madrid", "earth", anchor(40.4314, -4.2481, body=399))
    centre = radio("Centre", "moon", at=(0, -MOON_RADIUS, 0))
    ports = sampled(tmp_path, site(0, 0, jd), probe(), madrid, centre)
    assert below(ports, "earth") == approx((earth_lat, earth_lon), abs=0.15)
    assert below(ports, "sun") == approx((sun_lat, (270 - colongitude) % 360 - 180), abs=0.15)
    assert ports["/Madrid.link_moon_elevation_deg"][0] == approx(elevation, abs=0.02)
    assert ports["/Madrid.link_moon_range_m"][0] == approx(distance, abs=40e3)


def test_apollo_11_landed_with_the_sun_low_in_the_east(tmp_path):
    ports = sampled(tmp_path, site(0.674, 23.473, 2440423.3461), probe())
    assert math.degrees(ports["/Probe.sun_elevation"][0]) == approx(10.8, abs=0.25)  # Apollo by the Numbers
    assert vector(ports, "/Probe.sun_mount")[0] > 0.98


def test_a_lunar_day_lasts_a_synodic_month_and_the_earth_stays(tmp_path):
    ports = sampled(tmp_path, site(0, 0), probe(), tick=4 * 3600, until=380 * DAY)
    elevation, days = ports["/Probe.sun_elevation"], ports["time"] / DAY
    rising = np.flatnonzero((elevation[:-1] < 0) & (elevation[1:] >= 0))
    sunrises = [np.interp(0, elevation[at : at + 2], days[at : at + 2]) for at in rising]
    assert np.diff(sunrises).mean() == approx(29.5306, abs=0.005)
    assert 78 < np.degrees(ports["/Probe.earth_elevation"]).min() < 83  # libration
    power = ports["/Probe.sun_irradiance"]
    assert (power[ports["/Probe.sun_visible"] == 1].min(), power.max()) == approx(
        (1361 / 1.0167**2, 1361 / 0.9833**2), rel=0.006
    )
    night = elevation < -0.005
    assert not power[night].any()
    assert not np.any([ports[f"/Probe.sun_mount_{axis}"][night] for axis in "xyz"])


def test_the_earth_is_never_seen_from_the_far_side(tmp_path):
    ports = sampled(tmp_path, site(-45.4, 177.6), probe(), tick=DAY, until=30 * DAY)
    assert not ports["/Probe.earth_visible"].any()
    assert ports["/Probe.earth_mount_y"].max() < -0.5


def test_the_earth_hides_the_sun_in_the_eclipse_of_march_2025(tmp_path):
    greatest = 2460748.7917  # 07:00 TT on the 14th. Totality lasted 65 minutes, and the penumbral phase 363.
    ports = sampled(tmp_path, site(0, 0, greatest - 4 / 24), probe(), tick=60, until=8 * 3600)
    visible = ports["/Probe.sun_visible"]
    dark = np.flatnonzero(visible == 0)
    assert (visible[0], visible[-1]) == (1, 1)
    assert dark.mean() == approx(240, abs=4)
    assert 65 < len(dark) < 218  # between totality and the partial phase of the whole Moon


@pytest.mark.parametrize("height", [-3000, 3000])
def test_the_horizon_is_level_with_the_site_and_dips_for_a_mast(tmp_path, height):
    mast = probe(name="Mast", at=(0, 100, 0))
    ports = sampled(tmp_path, site(0, 125, height=height), probe(), mast, tick=30, until=6 * 3600)
    for name, dip in (("Probe", 0), ("Mast", math.sqrt(200 / MOON_RADIUS))):
        at_half = np.interp(-0.5, -ports[f"/{name}.sun_visible"], ports[f"/{name}.sun_elevation"])
        assert at_half == approx(-dip, abs=5e-5)


def test_the_date_beats_the_light_until_an_angle_is_written(tmp_path):
    script = 'fn on_tick(me) { if sim_tick() == 1 { cmd("SetEnvironmentLight", #{sun_yaw: 1.0, illuminance: 5}); } }'
    free = sampled(tmp_path, site(26, 4), probe(), tick=3600, until=3 * 3600)
    ports = sampled(tmp_path, site(26, 4), probe(), sun(5, 0), tick=3600, until=3 * 3600, script=script)
    assert ports["/Sun.sun_azimuth"] == approx([*free["/Probe.sun_azimuth"][:2], 1, 1])
    assert ports["/Probe.sun_azimuth"] == approx(ports["/Sun.sun_azimuth"])
    assert ports["/Probe.sun_elevation"] == approx(free["/Probe.sun_elevation"])


def test_the_sun_goes_back_to_the_sky_when_an_override_ends(tmp_path):
    folder = write_twin(tmp_path, "\n".join([site(26, 4), probe(), sun(5, 0)]))
    session = Session("test", "test")
    run = Run(set_up(Launch(str(folder))), partial(from_script, session), id)
    session.show(LiveRun(run))
    run.start()

    def after(name, **parameters):
        from_outside(session, name, {"api_id": "/Sun", "name": "sun_elevation", **parameters}, "day")
        run.advance(30)
        return from_outside(session, "GetPort", {"api_id": "/Probe", "name": "sun_elevation"}, "day")

    natural = after("GetPort")
    assert after("SetPort", value=0.2) == approx(0.2)
    assert after("ReleasePort") == approx(natural, abs=1e-5)
    run.close()


def test_an_orbiter_is_in_shadow_for_the_arc_behind_the_moon(tmp_path):
    radius = MOON_RADIUS + 100e3
    period = math.tau * math.sqrt(radius**3 / 4.9028e12)
    ports = sampled(tmp_path, probe(orbit(radius), date()), tick=period / 1000, until=period)
    assert 1 - ports["/Probe.sun_visible"].mean() == approx(math.asin(MOON_RADIUS / radius) / math.pi, abs=0.003)


def test_beyond_its_umbra_the_earth_leaves_a_ring_of_the_sun(tmp_path):
    behind = 0.010037  # L2, in distances from the Sun to the Earth
    ports = sampled(tmp_path, probe(libration(10, 399, "L2"), date()))
    ratio = (6371 / behind) / (695_700 / (1 + behind))
    assert ports["/Probe.sun_visible"][0] == approx(1 - ratio**2, abs=0.005)


def test_what_lies_behind_the_sun_is_hidden_and_hides_nothing(tmp_path):
    ports = sampled(tmp_path, probe(libration(10, 399, "L3"), date()))
    assert (ports["/Probe.sun_visible"][0], ports["/Probe.earth_visible"][0]) == (1, 0)


def test_geolocation_is_east_along_x_and_north_against_z(tmp_path):
    scene = site(60, 10, height=-2000), prim("Xform", "Flag", at=(100, 5, -100))
    step = math.degrees(100 / (MOON_RADIUS - 2000))
    place = answer(tmp_path, 'geolocation(find("/Flag"))', *scene)
    assert (place["lat"], place["lon"]) == approx((60 + step, 10 + 2 * step), abs=2e-6)
    assert place["height"] == approx(-1995, abs=0.01)
    assert answer(tmp_path, 'geolocation(find("/Flag"))', scene[1]) is None


def test_a_place_with_no_date_says_so(tmp_path, capsys):
    _, report = command(capsys, "check", write_twin(tmp_path, probe(anchor(0, 0))))
    assert [item["code"] for item in report["diagnostics"]] == ["no-date"]


@pytest.mark.parametrize(
    ("scene", "code", "line"),
    [
        (probe(anchor(91, 0)), "bad-value", "double lunco:anchor:lat = 91"),
        (probe(anchor(0, 0, body=499)), "unsupported", "int lunco:anchor:body = 499"),
        (probe(date(61395)), "bad-value", date(61395)),
        (site(0, 0) + "\n" + probe(date(DATE + 1)), "bad-value", date(DATE + 1)),
        (probe(orbit(100000)), "bad-value", "double lunco:orbit:semiMajorAxisM = 100000"),
        (probe(orbit(2e6, eccentricity=1)), "bad-value", "double lunco:orbit:eccentricity = 1"),
        (radio("A", "", orbit(2e6)) + "\n" + radio("B", ""), "bad-value", 'def Xform "B"'),
        (ball("Ball", orbit(2e6)), "unsupported", ball("Ball").split("\n")[0]),
    ],
)
def test_a_place_that_cannot_be_is_refused(tmp_path, capsys, scene, code, line):
    assert problems(capsys, write_twin(tmp_path, scene)) == [(code, "scene.usda", line)]
