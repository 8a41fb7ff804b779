"""Central gravity, against closed forms."""

import math
from pathlib import Path

import numpy as np
import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.physics.harmonics import principal_axes, uneven_pull
from luncosim_runtime.scene.central import Harmonics
from luncosim_runtime.terrain.globe import angles_of
from physics.stages import BODY, SOLID, ball, box, ground, joint, moving, prim, world
from twins import MANIFEST, run, samples, write_twin

GM, RADIUS, SPIN = 4.902800066e12, 1_737_400.0, 2.66170e-6
CENTRAL = 'uniform token lunco:physics:gravity = "central"'
ALONE = "bool lunco:physics:thirdBodies = false"
PROBE = prim("Xform", "Probe", api=["LunCoEnvironmentProbeAPI"])
FIELD = """a made-up field
begin_of_head
earth_gravity_constant 4.902800066D+12
radius 1738000
end_of_head
gfc 2 0 -9D-5 0
gfc 2 1 0 0
gfc 2 2 3.5e-5 0
"""
WITH_FIELD = "asset lunco:physics:gravityField = @moon.gfc@", "int lunco:physics:gravityDegree = 2"


def site(latitude=-90, date='string lunco:time:epoch = "2027-01-01T00:00:00Z"'):
    return prim("Xform", "Site", f"double lunco:anchor:lat = {latitude}", "double lunco:anchor:lon = 0", date)


def moon(*lines, tick=1):
    return prim("PhysicsScene", "Moon", CENTRAL, f"double lunco:physics:tick = {tick}", *lines)


def orbit(**elements):
    kinds = {tuple: "double3", str: "string"}
    return "\n".join(f"{kinds.get(type(it), 'double')} lunco:orbit:{name} = {it!r}" for name, it in elements.items())


HELD = "float physxRigidBody:maxLinearVelocity = 1e5"  # so that MuJoCo steps it, as it does jointed bodies
LOW = orbit(semiMajorAxisM=RADIUS + 100e3, inclinationDeg=60)


@pytest.fixture
def fly(tmp_path):
    def to_end(until, *prims, files=None, **options):
        outcome = run(write_twin(tmp_path, "\n".join(prims), files), until, **options)
        assert outcome.status == "finished", outcome.diagnostics
        return {name.removeprefix("/"): values for name, values in samples(outcome).items()}

    return to_end


@pytest.fixture
def problem(tmp_path):
    """The one error's code, its message, and the line that it points at."""

    def first(*prims, until=1, files=None):
        try:
            found = run(write_twin(tmp_path, "\n".join(prims), files), until).diagnostics
        except InputError as refusal:
            found = refusal.diagnostics
        (item,) = (item for item in found if item.severity == "error")
        return item.code, item.message, (tmp_path / item.file).read_text().splitlines()[item.line - 1]

    return first


def vectors(ports, name):
    return np.stack([ports[f"{name}_{axis}"] for axis in "xyz"], -1)


@pytest.mark.parametrize(("tick", "held"), [(1, ""), (20, ""), (20, HELD)])
def test_an_ellipse_follows_keplers_equation_while_the_moon_turns_under_it(fly, tick, held):
    a, e, tilt, node, periapsis = 2.2e6, 0.18, *np.radians([50, 30, 10])
    elements = orbit(semiMajorAxisM=a, eccentricity=e, inclinationDeg=50, nodeLongitudeDeg=30, argPeriapsisDeg=10)
    ports = fly(400, site(20), moon(ALONE, tick=tick), ball("B", elements, held))
    anomaly = mean = math.sqrt(GM / a**3) * ports["time"]
    for _ in range(40):
        anomaly = mean + e * np.sin(anomaly)
    angle = periapsis + 2 * np.arctan(math.sqrt((1 + e) / (1 - e)) * np.tan(anomaly / 2))
    longitude = node + np.arctan2(math.cos(tilt) * np.sin(angle), np.cos(angle)) - SPIN * ports["time"]
    climb = math.sqrt(GM * a) * e * np.sin(anomaly) / (a * (1 - e * np.cos(anomaly)))
    assert ports["B.altitude"] == pytest.approx(a * (1 - e * np.cos(anomaly)) - RADIUS, abs=0.05)
    assert ports["B.vertical_speed"] == pytest.approx(climb, abs=1e-3)
    # To 2 m, of which the nodding of the Moon's pole takes some. Its turning is 1,900 m.
    assert ports["B.latitude"] == pytest.approx(np.arcsin(math.sin(tilt) * np.sin(angle)), abs=1e-6)
    assert ports["B.longitude"] == pytest.approx(longitude, abs=1e-6)
    assert np.hypot(ports["B.horizontal_speed"], climb) == pytest.approx(ports["B.speed"])


def test_a_body_starts_where_a_relay_with_its_elements_is(fly):
    elements = orbit(semiMajorAxisM=2e6, eccentricity=0.1, inclinationDeg=80, raanDeg=200, meanAnomalyDeg=70)
    radio = 'bool lunco:linkNode = true\nstring lunco:link:class = "{}"'.format
    relay = prim("Xform", "Relay", radio("relay"), elements, orbit(epoch="2027-01-01T00:00:00Z"))
    ports = fly(30, site(), moon(ALONE), relay, ball("B", elements, radio("lander")))
    assert ports["B.link_relay_range_m"].max() < 1


def test_a_jointed_craft_starts_level_and_whole_and_feels_no_weight(fly):
    boom = ball("Boom", at=(3, 0, 0)) + "\n" + joint("Fixed", "Craft", "Craft/Boom", anchors=[(3, 0, 0), (0, 0, 0)])
    ports = fly(5, site(), moon(), box("Craft", LOW, PROBE, boom))
    ahead = vectors(ports, "Craft/Boom.position") - vectors(ports, "Craft.position")
    assert ahead[0] @ vectors(ports, "Craft.velocity")[0] == pytest.approx(3 * ports["Craft.speed"][0], rel=1e-4)
    assert np.linalg.norm(ahead, axis=1) == pytest.approx(3)
    assert ports["Craft/Probe.gravity_accel"] == pytest.approx(GM / (RADIUS + 100e3) ** 2, rel=0.01)
    assert np.abs(vectors(ports, "Craft.acceleration") - vectors(ports, "Craft/Probe.gravity"))[1:].max() < 1e-5


@pytest.mark.parametrize("held", ["", HELD])
def test_a_spinning_ball_keeps_its_axis_among_the_stars(fly, held):
    ports = fly(60, site(), moon(), ball("B", held, "vector3f physics:angularVelocity = (10, 0, 0)", at=(0, 1e5, 0)))
    assert ports["B.angvel_z"][-1] / ports["B.angvel_x"][-1] == pytest.approx(-SPIN * 60, rel=2e-3)


@pytest.mark.parametrize("held", ["", HELD])
def test_the_gravity_gradient_turns_a_leaning_rod_upright(fly, held):
    rod = ball("B", held, "float3 physics:diagonalInertia = (10, 1, 10)", at=(0, 1e5, 0), turn=30)
    ports = fly(10, site(), moon(), rod)
    gain = -1.5 * GM / (RADIUS + 1e5) ** 3 * math.sin(math.radians(60)) * 9 / 10
    assert ports["B.angvel_z"][-1] == pytest.approx(10 * gain, rel=1e-3)


def test_a_box_rests_on_the_equator_with_its_weight_and_sleeps(fly):
    ports = fly(40, site(0), moon(ALONE, tick=0.1), ground(), box("B", PROBE, at=(0, 0.5, 0)))
    weight = GM / (RADIUS + 0.5) ** 2 - SPIN**2 * RADIUS
    assert ports["B/Probe.gravity_y"][-1] == pytest.approx(-weight, abs=1e-7)
    assert ports["B.contact_force"][-1] == pytest.approx(10 * weight, rel=1e-6)
    assert (ports["B.speed"][-1], ports["B.vertical_speed"][-1]) == (0, 0)


def test_the_earth_raises_a_tide(fly):
    """It is within 11 degrees of overhead here, and 356,000 to 407,000 km away."""
    lift = [fly(1, site(0), moon(*lines), PROBE)["Probe.gravity_y"][-1] for lines in ([], [ALONE])]
    assert 1.9e-5 < lift[0] - lift[1] < 3.2e-5


def test_harmonics_are_the_gradient_of_their_potential():
    random, degree = np.random.default_rng(5), 6
    cosines, sines = ([tuple(random.normal(size=n + 1) * 1e-4) for n in range(degree + 1)] for _ in "cs")
    pull = uneven_pull(Harmonics(Path(), GM, RADIUS, tuple(cosines), tuple(sines)))

    def potential(point):
        x, y, z = principal_axes() @ point
        r, total = math.hypot(x, y, z), 0.0
        for n, m in np.transpose(np.tril_indices(degree + 1))[1:].tolist():
            norm = math.sqrt((2 if m else 1) * (2 * n + 1) * math.factorial(n - m) / math.factorial(n + m))
            legendre = np.polynomial.Legendre.basis(n).deriv(m)(z / r) * (math.hypot(x, y) / r) ** m
            wave = cosines[n][m] * math.cos(m * math.atan2(y, x)) + sines[n][m] * math.sin(m * math.atan2(y, x))
            total += GM / r * (RADIUS / r) ** n * norm * legendre * wave
        return total

    for point in (np.array([1.1e6, -9e5, 1.2e6]), principal_axes()[2] * -1.8e6):
        slope = [(potential(point + step) - potential(point - step)) / 20 for step in np.eye(3) * 10]
        assert pull(point).full().ravel() == pytest.approx(slope, abs=1e-9)


def test_the_principal_axes_place_apollo_11s_reflector():
    """Park and others (2021) give it in the principal axes. Maps have it 800 m from there."""
    on_maps = angles_of(np.array([1591967.049, 690698.573, 21004.461]) @ principal_axes())
    assert np.degrees(on_maps) == pytest.approx([0.6734, 23.4731], abs=1e-4)


def test_a_field_flattens_the_pole_however_its_file_is_saved(fly):
    ports = fly(1, site(), moon(ALONE, *WITH_FIELD), PROBE, files={"moon.gfc": "\ufeff" + FIELD.replace("\n", "\r\n")})
    flattening = 3 * math.sqrt(5) * -9e-5 * (1738000 / RADIUS) ** 2
    assert ports["Probe.gravity_y"][-1] == pytest.approx(-GM / RADIUS**2 * (1 + flattening), abs=1e-8)


@pytest.mark.parametrize(
    ("old", "new", "says", "line"),
    [
        ("4.902800066D+12", "3.986e14", "give a lunar field", "3.986e14"),
        ("1738000", "1738", "give a lunar field", "radius"),
        ("radius", "norm unnormalized\nradius", "fully_normalized", "norm"),
        ("gfc 2 1 0 0\n", "", "degree 2 and order 1", "made-up"),
        ("gfc 2 1", "gfct 2 1", "static field", "gfct"),
        ("gfc 2 1", "gfc 2 0", "a second order 0", "gfc 2 0 0 0"),
        ("3.5e-5", "3,5e-5", "not a number", "3,5"),
        ("3.5e-5 0", "3.5", "needs a degree, an order", "3.5"),
        ("3.5e-5", "3.5", "far beyond", "3.5"),
        ("gfc 2 1 0 0", "gfc 2 1 0 0\ngfc 0 0 0 0", "give 1", "gfc 0 0"),
        ("radius", "product_type topography\nradius", "gravity_field", "topography"),
        ("end_of_head", "", "ICGEM", "made-up"),
    ],
)
def test_a_bad_field_file_is_refused_at_its_line(problem, old, new, says, line):
    code, message, at = problem(site(), moon(*WITH_FIELD), ball("B", LOW), files={"moon.gfc": FIELD.replace(old, new)})
    assert (code, says in message, line in at) == ("bad-field", True, True)


STATE = orbit(positionM=(1.8e6, 0, 0), velocityMps=(0, 1650, 0))
UNIFORM = world(planar=False)


@pytest.mark.parametrize(
    ("prims", "says", "line"),
    [
        ((site(), moon("float physics:gravityMagnitude = 1.62")), "keep one", "gravityMagnitude"),
        ((site(), moon("bool lunco:physics:planar = true")), "planar scene", "central"),
        ((moon(), ball("B", LOW)), "a site on the Moon", "central"),
        ((site(date=""), moon(), ball("B", LOW)), "a date", "central"),
        ((site(), moon().replace("central", "Central")), "uniform, central", "Central"),
        ((site(), world(scene=WITH_FIELD[:1])), "no effect", "gravityField"),
        ((site(), moon(WITH_FIELD[0])), "needs a degree", "gravityField"),
        ((site(), moon(WITH_FIELD[1])), "needs a field file", "gravityDegree"),
        ((site(), moon(WITH_FIELD[0], WITH_FIELD[1] + "0")), "ends at degree 2", "gravityDegree"),
        ((site(), UNIFORM, ball("B", LOW)), '"central"', '"B"'),
        ((site(), moon(), ball("B", orbit(semiMajorAxisM=1837.4))), "below ground", "semiMajorAxisM"),
        ((site(), moon(), ball("B", orbit(inclinationDeg=4))), "no size", '"B"'),
        ((site(), moon(), ball("B", LOW, orbit(body=399))), "only the Moon", "orbit:body"),
        ((site(), moon(), ball("B", LOW, orbit(epoch="2027-01-01T00:01:00Z"))), "60 s from", "orbit:epoch"),
        ((site(), moon(), ball("B", LOW, orbit(raanDeg=1, nodeLongitudeDeg=2))), "keep one", "nodeLongitude"),
        ((site(), moon(), ball("B", LOW, orbit(eccentricty=0.1))), "eccentricity", "eccentricty"),
        ((site(), moon(), ball("B", LOW, moving(1600))), "keep one", "physics:velocity"),
        ((site(), moon(), ball("B", LOW, "bool physics:kinematicEnabled = 1")), "not follow", "kinematic"),
        ((site(), moon(), ball("B", LOW, "float physxRigidBody:linearDamping = 0.05")), "no air", "linearDamping"),
        ((site(), moon(), prim("Xform", "B", LOW, at=(0, 1e5, 0))), "remove the translation", "xformOpOrder"),
        ((site(), moon(), ball("B", LOW, HELD.replace("1e5", "1000"))), "is below the", "maxLinearVelocity"),
        ((site(), moon(), ball("B", LOW, STATE)), "keep one kind", "semiMajorAxisM"),
        ((site(), moon(), ball("B", STATE.splitlines()[0])), "half of a state", "positionM"),
        ((site(), moon(), ball("B", STATE.replace("1650", "1.65"))), "km/s", "velocityMps"),
        ((site(), moon(), ball("B", STATE.replace("1800000.0", "1800"))), "below ground", "positionM"),
        ((site(), moon(), ball("B", STATE.replace("double3", "float3"))), "too few digits", "positionM"),
    ],
)
def test_a_mistake_is_refused_at_its_line(problem, prims, says, line):
    _, message, at = problem(*prims, files={"moon.gfc": FIELD})
    assert says in message
    assert line in at


def test_a_body_that_falls_into_the_moon_is_a_fault(problem):
    code, _, at = problem(site(), moon(), ball("B", at=(0, 50, 0)), until=20)
    assert (code, '"B"' in at) == ("below-ground", True)


def test_a_body_may_lie_in_a_pit_below_the_datum(fly):
    floor = prim("Cube", "Floor", "double size = 4", api=[SOLID], at=(0, -32, 0))
    assert fly(8, site(), moon(), floor, ball("B", at=(0, 0.5, 0)))["B.altitude"][-1] == pytest.approx(-29.5, abs=0.01)


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize(
    ("place", "start", "speed", "says"),
    [
        (site(), (0, 8800, 0), (0, 0), "starts"),
        (site(), (0, -8600, 0), (0, -200), "is now"),
        (site(), (17300, 0, 0), (200, 0), "is now"),
        ("", (-17500, 0, 0), (0, 0), "starts"),
        ("", (0, 8600, 0), (0, 200), "is now"),
    ],
)
def test_uniform_gravity_is_refused_where_it_is_wrong_by_1_percent(problem, planar, place, start, speed, says):
    code, message, _ = problem(place, world(ball("B", moving(*speed), at=start), planar=planar))
    assert (code, says in message) == ("too-far", True)


@pytest.mark.parametrize(
    "prims",
    [
        (site(), world(ball("B", at=(17300, 8600, 0)))),
        (world(ball("B", at=(0, 3e4, 0)), g=9.81),),
        (site(), world(ball("B", at=(0, 3e4, 0)), g=0)),
        (world(ball("B", at=(0, -3e4, 0))),),
        (world(prim("Cube", "Pad", api=[SOLID], at=(5e5, 0, 0)), ball("B", at=(5e5, 9, 0))),),
        (site(), world(prim("Cube", "K", "bool physics:kinematicEnabled = 1", api=[BODY, SOLID], at=(0, 3e4, 0)))),
    ],
)
def test_uniform_gravity_stands_near_the_site_and_off_the_moon(fly, prims):
    assert fly(0.1, *prims)["time"][-1] == pytest.approx(0.1)


TERRAIN = prim("Xform", "Terrain", 'token lunco:layer = "dem"', "asset lunco:layer:demSource = @plateau.toml@")
PLATEAU = {"plateau.toml": "latitude = -90\nlongitude = 0\nheight = -2000\ntile = [{size = 4000, spacing = 50}]"}


def test_the_ground_altitude_is_known_only_over_the_terrain(fly):
    ports = fly(3, site(), moon(), TERRAIN, ball("B", moving(900), at=(0, 500, 0)), files=PLATEAU)
    assert list(ports["B.ground_altitude_valid"]) == [1, 1, 1, 0]
    assert ports["B.ground_altitude"] == pytest.approx([*ports["B.altitude"][:3] + 2000, 0])


@pytest.mark.parametrize("is_central", [False, True])
def test_a_body_with_no_collider_does_not_sail_through_the_terrain(problem, is_central):
    ghost = prim("Xform", "B", "float physics:mass = 5", api=[BODY], at=(0, 5, 0))
    world = moon() if is_central else prim("PhysicsScene", "World", "float physics:gravityMagnitude = 1.62")
    assert problem(site(), world, TERRAIN, ghost, until=5, files=PLATEAU)[0] == "below-ground"


@pytest.mark.parametrize("is_zone", [False, True])
def test_the_collider_of_another_body_does_not_bear_it(problem, is_zone):
    zone = prim("Sphere", "Z", 'string lunco:triggerZone = "z"', api=[SOLID]) if is_zone else ""
    ghost = prim("Xform", "B", "float physics:mass = 5", zone, api=[BODY], at=(0, 5, 0))
    code, _, at = problem(site(), moon(), TERRAIN, ball("A", at=(9, 1, 0)), ghost, until=5, files=PLATEAU)
    assert (code, '"B"' in at) == ("below-ground", True)


def test_the_ground_altitude_keeps_up_through_a_long_free_flight(fly):
    files = {"plateau.toml": PLATEAU["plateau.toml"].replace("4000, spacing = 50", "40000, spacing = 500")}
    ports = fly(100, site(), moon(tick=0.005), TERRAIN, ball("B", at=(0, 30_000, 0)), files=files)
    assert np.abs(ports["B.ground_altitude"] - ports["B.altitude"] - 2000).max() < 1e-6


def test_a_clearance_over_unknown_ground_is_no_pass(tmp_path):
    model = """package P {
        part def Craft { attribute height : ISQ::LengthValue; }
        requirement low { subject craft : Craft; require constraint { craft.height <= 600 [SI::m] } }
        verification def Flight { subject craft : Craft; objective { verify low; } }
    }"""
    case = "case: P::Flight\nscene: scene.usda\nuntil: 3\nmeasures:\n  craft.height: {port: /B.ground_altitude}"
    files = PLATEAU | {"r/p.sysml": model, "r/p.verify.yaml": case, "twin.toml": MANIFEST + '[sysml]\npaths = ["r"]'}
    scene = "\n".join([site(), moon(), TERRAIN, ball("B", moving(900), at=(0, 500, 0))])
    (row,) = run(write_twin(tmp_path, scene, files)).requirements
    assert (row.status, "off the terrain" in row.reason) == ("inconclusive", True)


def test_a_body_with_no_collider_does_not_sail_through_a_plane(problem):
    floor = prim("Plane", "Floor", 'uniform token axis = "Y"', api=[SOLID])
    under, over = (
        prim("Xform", it, "float physics:mass = 5", api=[BODY], at=(0, y, 0)) for it, y in [("A", -1), ("B", 1)]
    )
    code, _, at = problem(
        prim("PhysicsScene", "World", "float physics:gravityMagnitude = 1.62"), floor, under, over, until=2
    )
    assert (code, '"B"' in at) == ("below-ground", True)
