"""Radio links, against the geometry of walls, globes and orbits."""

import math

import numpy as np
import pytest
from pytest import approx

from environment.places import MOON_RADIUS, anchor, answer, date, libration, orbit, radio, ran, sampled, site, wall
from physics.stages import ball, moving, prim, terrain, world
from twins import samples

GM = 4.9028e12
OPAQUE = "bool lunco:occluder = true"
MASTS = radio("A", "a", at=(-20, 2, 0)), radio("B", "b", at=(20, 2, 0))
SHORT = "double lunco:link:maxRangeM = 12"
CHAIN = (
    prim("Xform", "Truck", radio("Dish", "rover", SHORT)),
    radio("Camp", "base", SHORT, at=(0, 0, 5)),
    radio("Hill", "relay", SHORT, at=(10, 0, 0)),
    radio("Home", "earth", SHORT, at=(20, 0, 0)),
    radio("Lost", "earth", at=(90, 0, 0)),
)


@pytest.mark.parametrize(
    ("between", "is_up"),
    [
        (wall(scale=(1, 8, 8)), 1),
        (wall(OPAQUE, api=(), scale=(1, 8, 8)), 0),
        (wall(OPAQUE, scale=(1, 3.9, 8)), 1),
        (wall(OPAQUE, at=(21, 0, 0), scale=(1, 8, 8)), 1),
        (wall(OPAQUE, at=(-20, 2, 0)), 0),
        (prim("Xform", "Hut", OPAQUE, "float3[] extent = [(0, 1, -1), (1, 3, 1)]"), 0),
        (wall(api=("PhysicsCollisionAPI", "LunCoTerrainAPI"), scale=(1, 8, 8)), 0),
        (terrain((-30, 0), (0, 2.1), (30, 0)), 0),
        (terrain((-30, 0), (0, 1.9), (30, 0)), 1),
    ],
)
def test_occluders_and_terrain_cut_a_link(tmp_path, between, is_up):
    ports = sampled(tmp_path, *MASTS, between)
    assert [ports[name][0] for name in ("/A.link_b_connected", "/B.link_a_connected")] == [is_up, is_up]
    assert ports["/A.link_b_range_m"][0] == 40


def test_a_radio_that_passes_a_wall_loses_and_regains_its_link(tmp_path):
    cart = ball("Cart", moving(1), radio("Dish", "cart"), at=(-3.1, 0, 0))
    scene = world(cart, radio("Mast", "mast", at=(0, 20, 0)), wall(OPAQUE, at=(0, 10, 0), scale=(2, 0.001, 2)), g=0)
    outcome = ran(tmp_path, scene, until=6)
    assert [(event.name, event.time, event.source) for event in outcome.events] == [
        ("link.aos", 0, "/Cart/Dish"),
        ("link.los", 1.25, "/Cart/Dish"),
        ("link.aos", 5.25, "/Cart/Dish"),
    ]
    assert samples(outcome)["/Cart/Dish.link_mast_elevation_deg"][0] == approx(math.degrees(math.atan2(20, 3.1)))
    every_tick = 'fn on_start(me) { cmd("SetLinkCadence", #{interval_s: 0}); }'
    events = ran(tmp_path, scene, until=2, script=every_tick).events
    assert next(event.time for event in events if event.name == "link.los") == approx(1.1, abs=0.02)


@pytest.mark.parametrize(("mask", "height"), [(-90, 0), (-90, -2500), (10, 0)])
def test_a_polar_relay_is_in_view_for_the_arc_above_the_mask(tmp_path, mask, height):
    radius = 3e6
    period = math.tau * math.sqrt(radius**3 / GM)
    lander = radio("Lander", "lander", f"double lunco:link:minElevationDeg = {mask}")
    relay = radio("Relay", "relay", orbit(radius, inclinationDeg=90))
    outcome = ran(tmp_path, site(-90, 0, height=height), lander, relay, tick=period / 1000, until=period)
    lowest = math.radians(max(mask, 0))
    half = (math.acos((MOON_RADIUS + height) / radius * math.cos(lowest)) - lowest) / math.tau
    assert [event.name for event in outcome.events] == ["link.aos", "link.los"]
    assert [event.time / period for event in outcome.events] == approx([0.75 - half, 0.75 + half], abs=0.0011)
    ports = samples(outcome)
    assert ports["/Lander.link_relay_range_m"].min() == approx(radius - MOON_RADIUS - height)
    assert ports["/Lander.link_relay_elevation_deg"].max() == approx(90, abs=0.01)
    assert "/Relay.link_lander_elevation_deg" not in ports


def test_an_ellipse_keeps_keplers_time(tmp_path):
    axis, e = 9e6, 0.7
    anomaly = math.degrees(math.pi / 2 - e)  # at the end of the minor axis
    relay = radio("Relay", "relay", orbit(axis, eccentricity=e, meanAnomalyDeg=anomaly, raanDeg=70), date())
    place, moon = answer(
        tmp_path, '[query("SolarPose", #{entity: "/Relay"}), query("BodyPosition", #{body: 301})]', relay
    )
    assert math.dist(place["pos"], moon["pos"]) == approx(axis)
    assert (place["kind"], place["body"], moon["radius"]) == ("orbit", 301, MOON_RADIUS)


@pytest.mark.parametrize(
    ("point", "from_earth", "from_moon"),
    [("L1", 0.8491, 0.1509), ("L2", 1.1678, 0.1678), ("L3", 0.9929, 1.9929), ("L4", 1, 1), ("L5", 1, 1)],
)
def test_libration_points_are_where_the_tables_put_them(tmp_path, point, from_earth, from_moon):
    station = prim("Xform", "At", libration(399, 301, point), date())
    asked = 'query("SolarPose", #{entity: "/At"}).pos, query("BodyPosition", #{body: 399}).pos'
    at, earth, moon = np.array(answer(tmp_path, f'[{asked}, query("BodyPosition", #{{body: 301}}).pos]', station))
    apart = math.dist(earth, moon)
    assert (math.dist(at, earth) / apart, math.dist(at, moon) / apart) == approx((from_earth, from_moon), abs=1e-4)
    lead = np.cross(moon - earth, at - earth)[1] / apart**2  # about the ecliptic's pole
    assert lead == approx({"L4": 0.866, "L5": -0.866}.get(point, 0), abs=0.005)


@pytest.mark.parametrize(("point", "is_up"), [("L3", 0), ("L4", 1)])
def test_the_sun_cuts_a_link_that_would_pass_through_it(tmp_path, point, is_up):
    near, far = radio("Near", "near", libration(10, 399, "L1"), date()), radio("Far", "far", libration(10, 399, point))
    assert sampled(tmp_path, near, far)["/Near.link_far_connected"][0] == is_up


def test_a_station_sees_the_near_side_half_the_day_and_the_far_side_never(tmp_path):
    scene = site(0, 0), radio("Near", "near"), radio("Far", "far", anchor(0, 180))
    lunar_day = 24.84 * 3600
    station = radio("Station", "earth", anchor(0, 0, body=399))
    ports = sampled(tmp_path, *scene, station, tick=lunar_day / 400, until=lunar_day)
    assert ports["/Station.link_near_connected"].mean() == approx(0.495, abs=0.015)
    assert not ports["/Station.link_far_connected"].any()
    assert not ports["/Near.link_far_connected"].any()


def test_a_port_takes_a_connected_peer_before_a_nearer_one(tmp_path):
    hidden = radio("C", "b", at=(-20, 2, 9)), wall(OPAQUE, at=(-20, 2, 5))
    ports = sampled(tmp_path, *MASTS, *hidden)
    assert (ports["/A.link_b_connected"][0], ports["/A.link_b_range_m"][0]) == (1, 40)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('link_path_names(find("/Truck"), "earth")', ["/Truck/Dish", "/Hill", "/Home"]),
        (
            '[reachable("base", "earth"), can_reach("rover", find("/Lost")), reachable("rover", -1)]',
            [True, False, False],
        ),
        ('[linked(links(), "rover", "relay"), linked(links(), "rover", "base")]', [True, False]),
        ('neighbours(links(), "relay").map(|id| name(id))', ["/Truck/Dish", "/Camp", "/Home"]),
        ('link_ids(links(), "earth").map(|id| name(id))', ["/Home", "/Lost"]),
        ("links().edges[0].light_time_s", approx(10 / 299_792_458)),
    ],
)
def test_scripts_route_over_the_graph(tmp_path, expression, expected):
    assert answer(tmp_path, expression, *CHAIN) == expected


def test_short_range_radios_have_a_graph_of_their_own(tmp_path):
    places = {"A": 0, "B": 4000, "C": 9500}
    rovers = [radio(name, "rover", "bool lunco:wifiNode = true", at=(x, 0, 0)) for name, x in places.items()]
    assert answer(tmp_path, '[query("WifiLinks").edges.map(|e| e.range_m), links().edges]', *rovers) == [[4000], []]


def test_occultation_names_the_body_in_the_way(tmp_path):
    earth, moon = (f'query("BodyPosition", #{{body: {body}}}).pos' for body in (399, 301))
    behind = f"vadd({moon}, vsub({moon}, {earth}))"
    asked = ", ".join(f'query("Occultation", #{{origin: {earth}, target: {end}}})' for end in (behind, moon))
    expected = [{"occluded": True, "by": "Moon"}, {"occluded": False, "by": None}]
    assert answer(tmp_path, f"[{asked}]", site(0, 0)) == expected


@pytest.mark.parametrize("height", [0, -2500, 2000])
@pytest.mark.parametrize("in_scene", ["true", "false"])
@pytest.mark.parametrize("share", [0.95, 1.05])
def test_masts_on_the_round_moon_see_each_other_as_far_as_their_horizons(tmp_path, height, in_scene, share):
    radius = MOON_RADIUS + height
    angle = share * 2 * math.acos(radius / (radius + 2))
    place = f"double lunco:anchor:lat = 0\ndouble lunco:anchor:lon = {math.degrees(angle)}"
    far = radio("B", "b", place, f"bool lunco:anchor:inScene = {in_scene}", at=(0, 2, 0))
    ports = sampled(tmp_path, site(0, 0, height=height), radio("A", "a", at=(0, 2, 0)), far)
    assert ports["/A.link_b_connected"][0] == (share < 1)
    assert ports["/A.link_b_range_m"][0] == approx(2 * (radius + 2) * math.sin(angle / 2))
