"""The `windows` command, against closed forms and against the probes and radios of a run."""

import csv
import io
import json
import math

import numpy as np
import pytest
import rasterio

from environment.places import DAY, anchor, date, orbit, probe, radio
from environment.test_places import DEM
from environment.test_skylines import flat, rise, sun, world, write
from luncosim_runtime.environment.almanac import Almanac
from luncosim_runtime.scene.ephemeris import Ephemeris
from luncosim_runtime.scene.surroundings import EARTH, GM, MOON
from luncosim_tui.cli import main
from physics.stages import prim
from physics.tiles import R, site, write_tile
from twins import run, ticking

MAST = probe(at=(0, 2, 0))
ROUTE = prim(
    "Xform",
    "Route",
    "double2[] lunco:route:latLon = [(0, -1), (0, 0)]",
    'string[] lunco:route:names = ["West", "Home"]',
)


@pytest.fixture
def ask(capfd):
    def windows(target, *words, code=0):
        assert main(["windows", str(target), *map(str, words), "--json"]) == code
        return json.loads(capfd.readouterr().out)

    return windows


def twin(folder, *prims):
    folder.mkdir(exist_ok=True)
    world(folder)
    return write(folder, site(), date(), *prims)


def edges(report, kind):
    found = next(it for it in report["lists"] if it["kind"] == kind)
    return [time for it in found["windows"] for time in (it["start_s"], it["end_s"])]


def test_the_almanac_is_the_ephemeris():
    almanac, exact = Almanac(2461395.5, 0, 40 * DAY), Ephemeris(2461395.5)
    for time in np.arange(0, 40 * DAY, 600 * 211.0):
        moon = exact.frame(MOON, time)
        assert almanac.from_moon(np.array([time]))[1][0] == pytest.approx(
            moon.inside(exact.centre(EARTH, time)), abs=20
        )
        assert almanac.frame(EARTH, time).axes[0] == pytest.approx(exact.frame(EARTH, time).axes[0], abs=1e-6)


def test_a_ridge_delays_the_dawn_by_its_elevation(tmp_path, ask):
    ridged = edges(ask(twin(tmp_path, MAST), "--from", "20d", "--until", "40d"), "sun")
    world(tmp_path, flat)
    level = edges(ask(tmp_path, "--from", "20d", "--until", "40d"), "sun")
    delay = (rise(2, 1000, 19_000) + math.acos(R / (R + 2))) / math.tau * 29.53 * DAY
    assert ridged[0] - level[0] == pytest.approx(delay, rel=0.01)


def test_a_run_sees_the_dawn_and_the_relay_in_the_second_that_was_foreseen(tmp_path, ask):
    radios = radio("A", "a", at=(0, 2, 0)), radio("Relay", "relay", orbit(R + 300e3, meanAnomalyDeg=90))
    dawn = edges(ask(twin(tmp_path, MAST), "--from", "20d", "--until", "40d"), "sun")[0]
    write(tmp_path, site(), date(2461395.5 + (dawn - 1800) / DAY), MAST, *radios, ticking(2))
    record = run(tmp_path, 6000).record
    ahead, seen = (
        [
            edges(ask(it, "--at", at, "--until", 6000), kind)
            for at, kind in (("/W/Probe", "sun"), ("/W/A", "link:relay"))
        ]
        for it in (tmp_path, record)
    )
    assert ahead[0] == pytest.approx([1800, 6000], abs=1)
    assert seen[0] == pytest.approx(ahead[0], abs=1)
    assert ahead[1] and seen[1] == pytest.approx(ahead[1], abs=2.5)


def test_each_pass_over_the_pole_lasts_for_the_arc_above_the_mask(tmp_path, ask):
    size, mask = R + 100e3, math.radians(10)
    radios = (
        radio("A", "a", "double lunco:link:minElevationDeg = 10"),
        radio("B", "relay", orbit(size, inclinationDeg=90)),
    )
    write(tmp_path, anchor(-90, 0), date(), *radios)
    (found,) = (it for it in ask(tmp_path, "--until", "1d")["lists"] if it["kind"] == "link:relay")
    rate = math.sqrt(GM[MOON] / size**3)
    length = 2 * (math.acos(R * math.cos(mask) / size) - mask) / rate
    assert [it["end_s"] - it["start_s"] for it in found["windows"]] == pytest.approx([length] * 12, abs=1)
    assert found["longest_gap"]["end_s"] - found["longest_gap"]["start_s"] == pytest.approx(
        math.tau / rate - length, abs=1
    )


def body(*lines, **place):
    return prim(
        "Cube", "Craft", "float physics:mass = 5", *lines, api=["PhysicsRigidBodyAPI", "PhysicsMassAPI"], **place
    )


@pytest.mark.parametrize(
    ("lines", "height", "is_moving"),
    [(["vector3f physics:velocity = (9, 0, 0)"], 1, True), ([], 2000, True), ([], 1, False)],
)
def test_a_body_is_not_taken_to_stand_still_unsaid(tmp_path, ask, lines, height, is_moving):
    craft = body(*lines, radio("B", "relay"), at=(0, height, 0))
    write(tmp_path, anchor(0, 0), date(), radio("A", "a"), craft)
    for at in ("/W/Craft", "/W/Craft/B"):
        said = str(ask(tmp_path, "--at", at, "--until", "1h", code=2 * is_moving)["diagnostics"])
        assert ("only a run knows" if is_moving else "the place where /W/Craft starts") in said
    report = ask(tmp_path, "--until", "1h")
    assert any("Craft" in it["place"] for it in report["lists"]) != is_moving
    assert any("link:relay leaves out /W/Craft/B" in it for it in report["left_out"])
    assert any("/W/Craft/B is left out" in it for it in report["left_out"]) == is_moving


@pytest.mark.parametrize(("height", "is_under"), [(500, True), (1500, False)])
def test_an_ellipse_may_not_go_through_the_terrain(tmp_path, height, is_under):
    place = {"crs": "IAU_2015:30100", "transform": rasterio.Affine(10, 0, -180, 0, -10, 90)}
    with rasterio.open(tmp_path / "dem.tif", "w", "GTiff", 36, 18, 1, dtype="float64", **place) as file:
        file.write(np.full((18, 36), 1000.0), 1)
    write(tmp_path, anchor(0, 0, height=1000), date(), DEM, probe(orbit(R + height)), ticking(1))
    assert any("goes through the terrain" in it.message for it in run(tmp_path, 2).diagnostics) == is_under


def test_the_total_eclipse_of_march_2026_is_a_gap(tmp_path, ask):
    write(tmp_path, anchor(0, 0), 'string lunco:time:epoch = "2026-03-03"')
    gap = ask(tmp_path, "--until", "2026-03-04")["lists"][0]["longest_gap"]
    assert (gap["start_s"] + gap["end_s"]) / 2 == pytest.approx(11 * 3600 + 34 * 60, abs=300)  # its published middle


def test_a_route_has_each_station_s_windows_or_the_driver_s(tmp_path, ask, capfd):
    period = "--at", "/W/Route", "--from", "20d", "--until", "40d"
    stations = ask(twin(tmp_path, ROUTE), *period)["lists"]
    assert [it["place"] for it in stations[::2]] == ["/W/Route West, 2 m up", "/W/Route Home, 2 m up"]
    west, home = (it["windows"][0]["start_s"] for it in stations[::2])
    assert edges(ask(tmp_path, *period, "--speed", 1e-6), "sun")[0] == pytest.approx(west, abs=2)
    assert edges(ask(tmp_path, *period, "--speed", 10), "sun")[0] == pytest.approx(home, abs=2)
    assert main(["windows", str(tmp_path), *period, "--csv"]) == 0
    assert float(next(csv.DictReader(io.StringIO(capfd.readouterr().out)))["start [s]"]) == west


def test_a_map_agrees_with_the_windows_of_its_pixel_and_spares_other_files(tmp_path, ask):
    dawn = edges(ask(twin(tmp_path), "--from", "20d", "--until", "40d"), "sun")[0]
    period, folder = ("--from", dawn - 0.3 * DAY, "--until", dawn + 0.7 * DAY), tmp_path / "maps"
    ask(tmp_path, *period, "--maps", folder, "--pixel", 100, "--width", "2.1km")
    with rasterio.open(folder / "sunlight.tif") as file:
        assert file.read(1)[file.index(0, 0)] == pytest.approx(0.7, abs=0.01)
    (folder / "slope.tif").write_text("mine")
    assert "not an earlier map" in ask(tmp_path, "--maps", folder, code=2)["diagnostics"][0]["message"]


def test_a_small_tile_gives_a_slope_but_no_dawn(tmp_path, ask):
    twin(tmp_path)
    write_tile(tmp_path / "dem.tif", lambda east, south: 0.1 * east, 20)
    assert ask(tmp_path, code=2)["diagnostics"][0]["code"] == "terrain-edge"
    ask(tmp_path, "--maps", tmp_path, "--width", 200, "--from", "24d", "--until", "26d")
    with rasterio.open(tmp_path / "slope.tif") as slope, rasterio.open(tmp_path / "sunlight.tif") as sunlight:
        assert slope.read(1) == pytest.approx(math.degrees(math.atan(0.1)), abs=1e-3)
        assert np.isnan(sunlight.read(1)).all()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--lat", 1], "both a latitude and a longitude"),
        (["--lat", 222, "--lon", -89], "--lat"),
        (["--at", "/W/Prob"], "/W/Probe"),
        (["--speed", 1], "needs a route"),
        (["--until", "2001-01-01"], "before the scene starts"),
        (["--from", "2d", "--until", "1d"], "not after its start"),
        (["--at", "/W/Probe", "--height", 3], "a height of its own"),
    ],
)
def test_mistakes_are_named(tmp_path, ask, words, said):
    assert said in ask(twin(tmp_path, MAST), *words, code=2)["diagnostics"][0]["message"]


def test_a_dwell_delays_the_drive_and_a_speed_takes_a_unit(tmp_path, ask):
    post = radio("Post", "lander", "double lunco:link:maxRangeM = 500", at=(0, 2, 0))
    waiting = ROUTE.replace("string[]", "double[] lunco:route:param:dwell = [7200, 0]\nstring[]")
    arrivals = [
        edges(
            ask(twin(tmp_path / name, route, post), "--at", "/W/Route", "--speed", speed, "--until", "1d"),
            "link:lander",
        )
        for name, route, speed in (("a", ROUTE, "1"), ("b", waiting, "3.6 km/h"))
    ]
    assert arrivals[0][0] == pytest.approx(math.radians(1) * R - 500, abs=2)
    assert arrivals[1][0] - arrivals[0][0] == pytest.approx(7200, abs=1)


def test_a_ground_station_cannot_be_carried(tmp_path, ask):
    target = twin(tmp_path, radio("Madrid", "earth", anchor(40, -4, body=EARTH)))
    assert "not on the Moon" in str(ask(target, "--lat", 0, "--lon", 0, "--radio", "/W/Madrid", code=2))


def test_a_light_does_not_silently_overrule_the_date(tmp_path, ask):
    fixed = prim("DistantLight", "Sun", "float inputs:sun_elevation = 0.1")
    assert "fixes the Sun" in str(ask(twin(tmp_path / "fixed", fixed), code=2))
    assert "a wire sets the Sun" in str(ask(twin(tmp_path / "wired", sun(5)), code=2))


def test_a_ridge_outside_the_window_still_delays_the_dawn(tmp_path, ask):
    world(tmp_path)
    source = "asset lunco:layer:demSource"
    assert source in site()
    cropped = site().replace(
        source, f"double lunco:layer:windowM = 8000\ndouble lunco:layer:plainHeightM = 0\n{source}"
    )
    whole = edges(ask(write(tmp_path, site(), date(), MAST)), "sun")
    assert edges(ask(write(tmp_path, cropped, date(), MAST)), "sun") == pytest.approx(whole, abs=1)


def test_the_plain_past_the_terrain_is_no_place(tmp_path, ask):
    world(tmp_path)
    write_tile(tmp_path / "dem.tif", lambda east, south: 0 * east, 20)
    target = write(tmp_path, site().replace("asset ", "double lunco:layer:plainHeightM = 0\nasset ", 1), date())
    assert edges(ask(target, "--lat", 0, "--lon", 0), "sun")
    assert ask(target, "--lat", 20, "--lon", 0, code=2)["diagnostics"][0]["code"] == "terrain-edge"
    ask(target, "--maps", tmp_path / "maps", "--width", "200km", "--pixel", "40km", "--until", "1d")
    with rasterio.open(tmp_path / "maps" / "sunlight.tif") as file:
        assert np.isnan(file.read(1)[0]).all()
        assert not np.isnan(file.read(1)[2, 2])


def test_the_whole_disc_clears_a_wall_a_radius_after_its_middle(tmp_path, ask):
    wall = prim("Cube", "Wall", "double size = 40", api=["PhysicsCollisionAPI"], at=(110, 0, 0))
    target = twin(tmp_path, MAST, wall)
    half, whole = (edges(ask(target, "--from", "20d", "--until", "40d", "--disc", it), "sun")[0] for it in (0.5, 1))
    assert whole - half == pytest.approx(0.267 / 360 * 29.53 * DAY, rel=0.05)
