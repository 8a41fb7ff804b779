import math
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
import rasterio
from msgspec.structs import replace
from pytest import approx
from rich.color import ColorSystem

from console.console_pilot import SCREENS, console
from console.fake_run import FakeRun
from environment.places import MOON_RADIUS, anchor, probe, site, sun
from luncosim_core.commands import CommandError, Watch
from luncosim_core.commands.map import LIT, ReadBearings, ReadRelief, ReadTrack, ReliefChecksum
from luncosim_core.commands.mission import ReadScenery
from luncosim_core.launch import Launch
from luncosim_core.map_window import MapWindow
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Session
from luncosim_runtime.record.paths import MOST_POINTS, ThinnedPath
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from luncosim_tui.console.mission.shapes import stroke
from physics.stages import prim, program
from twins import run, samples, write_twin

SPACING, PIXELS, PEAK, CONE = 20, 201, 200, 400  # the model reaches 2,010 m each way from latitude and longitude 0
DEGREE = math.radians(MOON_RADIUS)
LAYER = prim(
    "Xform",
    "Ground",
    'token lunco:layer = "dem"',
    "asset lunco:layer:demSource = @dem.tif@",
    "double lunco:layer:plainHeightM = 0",
)
CLOCK = prim("PhysicsScene", "Clock", "double lunco:physics:tick = 0.5", "float physics:gravityMagnitude = 0")
# It flies east at 10 m/s, from 1,000 m west of the site and 600 m south, and faces east.
HOPPER = prim(
    "Xform",
    "Hopper",
    "vector3f physics:velocity = (0, 0, -10)",
    "float physics:mass = 1",
    "float3 physics:diagonalInertia = (1, 1, 1)",
    api=["PhysicsRigidBodyAPI", "PhysicsMassAPI"],
    at=(-1000, 300, 600),
    turn=(0, -90, 0),
)
MORNING = prim("Xform", "Site", anchor(0, 0)) + "\n" + sun(10, 90)  # with no date, the light stays as authored
STATIONS = [("Start", -1000, -600), ("", 500, -600), ("Drill", 1100, 0), ("Haven", 1100, 600)]  # east and north


def twin(folder, *prims, hopper=HOPPER):
    """A plain, with a cone 1,000 m east of the site, and a hole 1,000 m north-west of it."""
    east, north = np.meshgrid(*(sign * SPACING * (np.arange(PIXELS) - PIXELS // 2) for sign in (1, -1)))
    heights = PEAK * np.maximum(0.0, 1 - np.hypot(east - 1000, north) / CONE)
    heights[np.hypot(east + 700, north - 700) < 150] = np.nan
    half = SPACING * PIXELS / 2
    shape = {"width": PIXELS, "height": PIXELS, "count": 1, "dtype": "float32", "nodata": np.nan}
    place = {"crs": "IAU_2015:30110", "transform": rasterio.Affine(SPACING, 0, -half, 0, -SPACING, half)}
    with rasterio.open(folder / "dem.tif", "w", **shape, **place) as raster:
        raster.write(heights, 1)
    rows = "".join(f"{name},{north / DEGREE},{east / DEGREE}\n" for name, east, north in STATIONS)
    route = prim("Scope", "Route", "asset lunco:route:source = @route.csv@")
    return write_twin(folder, "\n".join([LAYER, CLOCK, hopper, route, *prims]), {"route.csv": f"name,lat,lon\n{rows}"})


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """With the Sun 10 degrees up in the east."""
    folder = tmp_path_factory.mktemp("map")
    with patch.dict("os.environ", XDG_STATE_HOME=str(folder / "state")):
        return folder / run(twin(folder, MORNING), 100).record


@contextmanager
def opened(path, tick=200):
    session, playback = Session("test", "test"), Playback(path, read_contents(path, print))
    session.show(OpenRecord(playback))
    with playback.record:
        playback.seek(tick)
        yield session


def send(session, query):
    return from_outside(session, type(query).__name__, msgspec.to_builtins(query), "day")


def ask(session, query):
    while (reply := send(session, query)) is None:
        time.sleep(0.002)
    return reply


def test_a_shadow_is_as_long_as_the_sun_makes_it_even_from_outside_the_window(record):
    with opened(record) as session:
        relief = ask(session, ReadRelief(MapWindow("above", 101, 1, 10.0, (0, -5))))
    assert relief.heights == approx((0, 0))  # the cone is east of the window
    lit = [sample in LIT for sample in relief.samples[0]]
    tip = 1000 - PEAK / math.tan(math.radians(10))
    assert lit == sorted(lit, reverse=True)
    assert 10 * (sum(lit) - 50.5) == approx(tip, abs=15)


def test_holes_and_the_edge_are_marked(record):
    window = MapWindow("above", 61, 31, 100.0)
    with opened(record) as session:
        relief = ask(session, ReadRelief(window))
        whole = ask(session, ReadRelief(MapWindow("above", 41, 1, 100_000.0)))
    for half, row in enumerate(relief.samples):
        for column, sample in enumerate(row):
            east, north = window.at(column + 0.5, (half + 0.5) / 2)
            assert (sample == "~") == (max(abs(east), abs(north)) > 2010)
            if abs((away := math.hypot(east + 700, north - 700)) - 150) > 30:
                assert (sample == "?") == (away < 150)
    assert whole.samples[0] == " " * 3 + "~" * 35 + " " * 3


def test_the_profile_has_the_cone_and_the_moons_curve(record):
    near, far = MapWindow("side", 41, 20, 100.0), MapWindow("side", 41, 20, 50_000.0, stretch=2)
    with opened(record) as session:
        cone, curve = (ask(session, ReadRelief(window)).profile for window in (near, far))
    assert near.at(0, cone[30].top)[1] == approx(PEAK - 1000**2 / (2 * MOON_RADIUS), abs=0.1)
    for column, cut in enumerate(curve):
        half = math.sqrt(MOON_RADIUS**2 - (50_000 * (column - 20)) ** 2)
        assert [far.at(0, row)[1] + MOON_RADIUS for row in (cut.top, cut.bottom)] == approx([half, -half])


def test_the_shadow_is_where_probes_read_no_sun(tmp_path):
    window = MapWindow("above", 15, 4, 100.0, (200, 0))
    places = [window.at(column + 0.5, (half + 0.5) / 2) for half in (1, 4, 5) for column in range(11)]
    probes = [probe(name=f"P{at}", at=(east, 0.05, -north)) for at, (east, north) in enumerate(places)]
    outcome = run(twin(tmp_path, site(0, 0, jd=2461392.2), *probes), 0.5)  # a morning
    ports = samples(outcome)
    with opened(tmp_path / outcome.record, 0) as session:
        relief, bearings = ask(session, ReadRelief(window)), ask(session, ReadBearings("/Hopper"))
    shown = [relief.samples[half][column] in LIT for half in (1, 4, 5) for column in range(11)]
    assert shown == [ports[f"/P{at}.sun_visible"][0] > 0.5 for at in range(len(places))]
    assert 3 < sum(shown) < len(shown) - 3
    assert bearings.sun_elevation == approx(math.degrees(ports["/P0.sun_elevation"][0]), abs=0.03)


def test_the_track_and_the_bearings_are_those_of_the_moment(record):
    window = MapWindow("above", 41, 21, 100.0)
    for tick, last in ((200, 20), (60, 13), (140, 17)):
        with opened(record, tick) as session:
            track, bearings = ask(session, ReadTrack(("/Hopper",), window)), ask(session, ReadBearings("/Hopper"))
        assert track.strokes == [(column, 13, column + 1, 13) for column in range(10, last)]
        assert (bearings.latitude * DEGREE, bearings.longitude * DEGREE) == approx((-600, 5 * tick - 1000), abs=0.2)
        assert (bearings.heading, *bearings.north) == approx((90, 0, 0, -1), abs=1e-3)


def test_a_live_run_answers_too_and_sends_a_relief_only_when_asked(tmp_path):
    session, window = Session("test", "test"), MapWindow("above", 41, 21, 100.0)
    setup = set_up(Launch(str(twin(tmp_path, MORNING)), attended=True))
    with closing(Run(setup, partial(from_script, session), lambda line: None)) as live:
        session.show(LiveRun(live, Watcher(live, Log())))
        live.start()
        live.advance(60)
        assert len(ask(session, ReadTrack(("/Hopper",), window)).strokes) == 3
        before = ask(session, ReliefChecksum(window))
        live.advance(40)
        assert len(ask(session, ReadTrack(("/Hopper",), window)).strokes) == 5
        assert ask(session, ReliefChecksum(window)) == before == ask(session, ReadRelief(window)).checksum
        from_outside(session, "SetEnvironmentLight", {"sun_pitch": -0.1}, "day")
        live.advance(2)
        assert ask(session, ReliefChecksum(window)) != before


def test_bad_queries_are_refused(record):
    with opened(record) as session:
        with pytest.raises(CommandError, match=r"no body /Hoper; .*/Hopper"):
            send(session, ReadBearings("/Hoper"))
        for window in (MapWindow("above", 10**6, 1, 1.0), MapWindow("above", 1, 1, 0.0)):
            with pytest.raises(CommandError, match=r"columns|scale"):
                send(session, ReadRelief(window))


def test_a_long_path_stays_small_and_close_and_keeps_the_ends_of_a_wait():
    path, turns = ThinnedPath(), np.linspace(0, 6, 400_000)
    circle = 1000 * np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)])
    for ticks in np.split(np.arange(len(turns)), 100):
        path.extend(ticks, circle[ticks])
    kept = path.before(10**9)
    assert MOST_POINTS / 4 < len(kept) <= MOST_POINTS
    assert np.linalg.norm(np.diff(kept, axis=0), axis=1).max() < 1
    path.extend(np.arange(400_000, 800_000), np.repeat(circle[-1:], 400_000, axis=0))
    assert len(path.before(10**9)) <= len(kept) + 1


def test_a_stroke_is_cut_to_the_window():
    assert list(stroke((-1e12, 2.5), (1e12, 2.5), 3, 5)) == [(0, 2), (1, 2), (2, 2)]
    assert list(stroke((0.5, 0.5), (1.5, 3.5), 9, 9)) == [(0, 0), (0, 1), (1, 2), (1, 3)]


class Served(FakeRun):
    """The console's side of an open record, which has one thread of its own."""

    def __init__(self, path):
        super().__init__()
        self.reliefs_sent, self._thread, self._open = 0, ThreadPoolExecutor(1), ExitStack()
        self._session = self._thread.submit(self._open.enter_context, opened(path)).result()

    def close(self):
        self._thread.submit(self._open.close).result()
        self._thread.shutdown()

    def call(self, command):
        self.reliefs_sent += isinstance(command, ReadRelief)
        self.watches += [command] * isinstance(command, Watch)
        reply = self._thread.submit(send, self._session, command).result()
        return replace(reply, status=replace(reply.status, name="map")) if isinstance(command, Watch) else reply


@pytest.mark.parametrize("screen", SCREENS)
async def test_the_map_on_terrain(record, screen):
    with closing(Served(record)) as served:
        async with console(served, **SCREENS[screen]) as operator:
            await operator.press("6")
            await operator.sees(
                "Start", "Drill", "Haven", "Hopper", "0.0198S 0.0000", "heading 90", "??", "ground 0 to"
            )
            await operator.sees(
                *(["N up", "Sun right 10.0", "***"] if screen == "ascii" else ["N ↑", "Sun → 10.0°", "•••"])
            )
            assert operator.text.isascii() == (screen == "ascii")
            await operator.matches(f"map-{screen}")
            sent, written = served.reliefs_sent, len(operator.terminal.written)
            await operator.polls(5)
            assert (served.reliefs_sent, len(operator.terminal.written)) == (sent, written)


async def test_the_map_pans_and_has_colours_where_the_terminal_has(record):
    with closing(Served(record)) as served:
        async with console(served, colour_system=ColorSystem.EIGHT_BIT) as operator:
            await operator.press("6")
            await operator.sees("Haven", "▀", "? hole", without=["shadow"])
            assert operator.look_of("▀")[:2] == ["38", "5"]
            await operator.press("L", "up")
            await operator.sees("panned", "~~~", without=["Start"])
            await operator.press("f", "m")
            await operator.sees("Side", "on all", "Hopper", "███")


async def test_without_its_terrain_a_record_says_so_and_draws_the_rest(record, tmp_path):
    copy = tmp_path / "copy.lunrec"
    copy.write_bytes(record.read_bytes())
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("DELETE FROM sources WHERE path LIKE '%.tif'")
    with closing(Served(copy)) as served:
        async with console(served) as operator:
            await operator.press("6")
            await operator.sees("No terrain: dem.tif is missing", "Hopper", "Haven", "•••", without=["~~"])


def test_a_route_follower_is_drawn_and_leaves_a_track_across_strides(tmp_path):
    rating = {"topSpeed": 1, "turnRateDeg": 20, "maxSlopeDeg": 20, "wheelbase": 1, "track": 1}
    lines = [f"double lunco:follower:{name} = {value}" for name, value in rating.items()]
    rover = prim("Xform", "Rover", *lines, program("Plan", "plan.rhai"), api=["LunCoRouteFollowerAPI"])
    (tmp_path / "plan.rhai").write_text("fn task(me) { seq([drive_to(me, [-500.0, 0.0, 0.0], 1.0, 1.0), wait(900)]) }")
    with opened(tmp_path / run(twin(tmp_path, MORNING, rover, hopper=""), 800).record, 1600) as session:
        assert [figure.path for figure in ask(session, ReadScenery()).bodies] == ["/Rover"]
        track = ask(session, ReadTrack(("/Rover",), MapWindow("above", 41, 21, 100.0)))
        assert ask(session, ReadBearings("/Rover")).heading == approx(270, abs=1)
    assert {cell for it in track.strokes for cell in stroke(it[:2], it[2:], 41, 21)} == {(x, 10) for x in range(15, 21)}


def test_a_file_that_a_record_only_refers_to_is_shown_while_it_is_the_same(tmp_path):
    query = ReadRelief(MapWindow("above", 41, 1, 100.0))
    with patch("luncosim_runtime.run.inputs.LARGE_BYTES", 100_000):
        path = tmp_path / run(twin(tmp_path, MORNING), 1).record
    with opened(path, 0) as session:
        assert ask(session, query).heights[1] > PEAK / 2
    with (tmp_path / "dem.tif").open("ab") as file:
        file.write(b"\0")
    with opened(path, 0) as session:
        relief = ask(session, query)
    assert (relief.samples, relief.problem.partition(";")[0]) == ([], "dem.tif has changed")
