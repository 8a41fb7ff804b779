"""Prims and routes by latitude and longitude, against the sphere's closed forms."""

import json
import math

import numpy as np
import pytest
import rasterio

from environment.places import MOON_RADIUS, anchor, answer, probe, radio, sampled, site
from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import scenes_of
from luncosim_runtime.scene.twin import find_scene
from physics.stages import SOLID, ball, ground, prim, program, world
from twins import command, line_of, run, write_twin

METRE = math.degrees(1 / MOON_RADIUS)
DEM = prim("Scope", "Dem", 'token lunco:layer = "dem"', "asset lunco:layer:demSource = @dem.tif@")
HERE = 'world_pos(find("{}"))'.format


def at(lat, lon):
    return f"double lunco:anchor:lat = {lat}\ndouble lunco:anchor:lon = {lon}"


def route(file):
    return prim("Scope", "Route", f"asset lunco:route:source = @{file}@")


def seen_from_equator(lat, lon, height=0, site_height=0):
    """From a site at 0 N, 20 E."""
    north, east, radius = math.radians(lat), math.radians(lon - 20), MOON_RADIUS + height
    level = radius * math.cos(north)
    return [level * math.sin(east), level * math.cos(east) - MOON_RADIUS - site_height, -radius * math.sin(north)]


def write_ramp(folder):
    """A degree each way round 0 N, 20 E, where it is 100 m high. It rises 50 m to the degree eastwards."""
    heights = np.tile(100 + 50 * (np.arange(20) * 0.1 - 0.95), (20, 1))
    place = {"crs": "IAU_2015:30100", "transform": rasterio.Affine(0.1, 0, 19, 0, -0.1, 1)}
    with rasterio.open(folder / "dem.tif", "w", "GTiff", 20, 20, 1, dtype="float64", **place) as file:
        file.write(heights, 1)
    return prim("Xform", "Site", at(0, 20), 'string lunco:time:epoch = "2027-03-04"'), DEM


def stations(folder, name, text, *prims):
    (folder / name).write_bytes(text.encode())
    return answer(folder, 'route_stations("/Route")', *(prims or [site(0, 20)]), route(name))


def refusal(folder, capsys, *prims, files=None):
    code, report = command(capsys, "check", write_twin(folder, "\n".join(prims), files))
    (problem,) = (item for item in report["diagnostics"] if item["severity"] == "error")
    assert code == 2
    return problem["message"], line_of(problem)


def feature(kind, coordinates, **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def collection(*features, **more):
    rows = ",\n".join(map(json.dumps, features))
    return json.dumps({"type": "FeatureCollection", **more})[:-1] + f', "features": [\n{rows}\n]}}'


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon,dwell [min],note\nSüd 1,-0.25,20.5,1.5,drill\n",
        "\ufeffsep=;\r\nLongitude (°E);Station;Latitude (°);dwell (s);note\r\n20,5;Süd 1;-0,25;90;drill\r\n;;;;\r\n",
        "# from the planners\nName\tLat_deg_S\tLong (deg W)\tdwell [h]\tnote\nSüd 1\t0.25\t-20.5\t0.025\tdrill",
        'name, latitude, longitude, dwell, note\nSüd 1, 0.25° S, 20.5E, 9e1, "drill"\n',
        """WP,lat,lon,dwell_s,note\n# Pit (descoped),1,21,5,x\nSüd 1,0°15'00"S,20°30'00"E,90,drill\n""",
        "name;lat;lon;Dwell time (min);depth [m];note\nSüd 1;-0:15:00;E 20° 30,0';1,5;-;drill\n",
        "lat,lon,name,dwellHours,note\n#0,20,Pit,1,x\n0 15 0 S,20°30′00.0″,Süd 1,0.025,drill\n",
        f"name,lat [rad],lon [rad],dwell,note\nSüd 1,{math.radians(-0.25)},{math.radians(20.5)},90,drill\n",
    ],
)
def test_a_sheet_reads_alike_however_it_was_saved(tmp_path, text):
    (station,) = stations(tmp_path, "my route.csv", text)
    assert (station["name"], station["params"]) == ("Süd 1", {"dwell": pytest.approx(90), "note": "drill"})
    assert station["pos"] == pytest.approx(seen_from_equator(-0.25, 20.5), abs=1e-6)


@pytest.mark.parametrize(("names", "kept"), [(["Start", "#1 drill"], 2), (["#1", "#2"], 2), (["1", "#2"], 1)])
def test_a_hash_numbers_a_station_unless_the_others_have_none(tmp_path, names, kept):
    text = "name,lat,lon\n" + "".join(f"{name},0,20\n" for name in names)
    assert [it["name"] for it in stations(tmp_path, "r.csv", text)] == names[:kept]


def test_a_unit_apart_that_changes_nothing_is_let_be(tmp_path):
    points = feature("Point", [20, 0], dwell=6), feature("Point", [20, 0], dwell="-")
    text = collection(*points, units={"dwell": "s", "position": "deg"})
    assert [it["params"] for it in stations(tmp_path, "r.geojson", text)] == [{"dwell": 6}, {}]


def test_points_take_their_turn_along_the_lines(tmp_path):
    text = collection(
        feature("Point", [20.2, 0.05], name="Drill", **{"dwell (h)": 2}),
        feature("MultiLineString", [[[20, 0], [20.1, 0, 7]], [[20.1, 0], [20.2, 0], [20.2, 0.1]]], name="A", speed=1),
        feature("Point", [20.1, 0], Name="Corner", depth=None),
    )
    found = stations(tmp_path, "r.geojson", text)
    assert [it["name"] for it in found] == ["", "Corner", "", "Drill", ""]
    assert [it["lon"] for it in found] == pytest.approx([20, 20.1, 20.2, 20.2, 20.2])
    assert found[3]["params"] == {"speed": 1, "dwell": 7200}


def test_a_projected_route_is_transformed(tmp_path):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:IAU_2015::30135"}}
    text = collection(feature("LineString", [[0, 3000], [3000, 0]]), crs=crs)
    first, second = stations(tmp_path, "r.geojson", text, site(-90, 0))
    latitude = math.degrees(2 * math.atan(3000 / (2 * MOON_RADIUS))) - 90
    assert [first["lat"], first["lon"], second["lat"], second["lon"]] == pytest.approx([latitude, 0, latitude, 90])


def test_a_route_on_the_prim_stands_on_the_terrain(tmp_path):
    lines = "double2[] lunco:route:latLon = [(0, 20), (0.5, 20.4)]", 'string[] lunco:route:names = ["A", "B"]'
    written = prim("Scope", "Route", *lines, "float[] lunco:route:param:depth = [0, 0.1]")
    asked = '[route_station("/Route", "B"), route_points(find("/Route"))]'
    station, points = answer(tmp_path, asked, *write_ramp(tmp_path), written)
    assert (station["index"], station["params"], station["pos"]) == (1, {"depth": 0.1}, points[1])
    assert np.array(points) == pytest.approx(np.array([[0, 0, 0], seen_from_equator(0.5, 20.4, 120, 100)]), abs=1e-4)


START, EARTHS = feature("Point", [20, 0]), {"type": "name", "properties": {"name": "EPSG:3031"}}
LINE = feature("LineString", [[20, 0], [20.1, 0]])


@pytest.mark.parametrize(
    ("kind", "text", "line", "words"),
    [
        ("csv", "lat,lon\n0,20\n20.1,0.1\n", 3, "swapped"),
        ("csv", "lat,lon\n0,0.349\n", 2, "radians"),
        ("csv", "lat,lon\n0,-20\n", 2, "wrong sign"),
        ("csv", "name,lat,lon\nA,0,20\n\nFar,0,22\n", 4, "'Far' of /Route is off the terrain"),
        ("csv", "lat,lon\n0°61',20\n", 2, "give degrees"),
        ("csv", "lat,lon\n0°10.5'20,20\n", 2, "give degrees"),
        ("csv", "name,lat,lon\n1 rim,0,20\n#2 pit,0,20\n", 3, "a station or a note"),
        ("csv", "name,lat,lon\n# A,0,20\n", 2, "every row"),
        ("csv", "name,lat,lon\nStart,0,20\n#A,0,20.1\n", 3, "may be a station or a note"),
        *(
            ("geojson", collection(feature("Point", [20, 0], dwell=6), **apart), 1, "is not applied")
            for apart in (
                {"units": {"dwell": "h"}},
                {"properties": {"dwellUnit": "hours"}},
                {"time_unit": "min"},
                {"fields": [{"name": "dwell", "unit": "h"}]},
            )
        ),
        ("csv", "x,y\n0,20\n", 1, "no heading is lat"),
        ("csv", "lat [km],lon\n0,20\n", 1, "no unit of a latitude"),
        ("csv", "lat,lon\n0,5,20,5\n", 2, "under no heading"),
        ("csv", "lat,lon,dwell\n0,20,5\n0,20,1O\n", 3, "'1O'"),
        ("csv", "lat;lon;mass\n0,5;20;1.000\n", 2, "thousands"),
        ("csv", "lat,lon,dwell [fortnite]\n0,20,1\n", 1, "not a known unit"),
        ("csv", 'lat,lon\n0,"20\n', 2, "quotes"),
        ("geojson", collection(START, feature("Point", [0.1, 20.1])), 3, "longitude first"),
        ("geojson", collection(START, feature("Point", [5000, 12000])), 3, "no place"),
        ("geojson", collection(START, feature("Point", ["20", "0"])), 3, "wrong coordinates"),
        ("geojson", collection(START, feature("Polygon", [])), 3, "Polygon"),
        ("geojson", collection(LINE, feature("Point", [20, 100 * METRE])), 3, "100 m from the line"),
        ("geojson", collection(LINE, LINE), 3, "head to tail"),
        ("geojson", collection(START, crs=EARTHS), 1, "not one of the Moon's"),
        ("geojson", collection(START, crs={"type": "link", "properties": {"href": "a.wkt"}}), 1, "not one of the"),
        ("geojson", '{\n"type": }', 2, "not JSON"),
    ],
)
def test_a_wrong_route_is_refused_at_its_line(tmp_path, capsys, kind, text, line, words):
    message, written = refusal(tmp_path, capsys, *write_ramp(tmp_path), route(f"r.{kind}"), files={f"r.{kind}": text})
    assert words in message
    assert written == text.split("\n")[line - 1]


def test_a_record_keeps_the_route_file(tmp_path, capsys):
    write_twin(tmp_path, "\n".join([site(0, 20), route("r.csv")]), {"r.csv": "lat,lon\n0,20\n"})
    record = run(tmp_path, 0).record
    (tmp_path / "r.csv").unlink()
    assert command(capsys, "replay", record)[0] == 0


def test_a_station_that_is_not_there_is_a_fault(tmp_path):
    files = {"r.csv": "name,lat,lon\nHaven,0,20\n", "s.rhai": 'fn on_start(me) { route_station("/Route", "Heaven"); }'}
    outcome = run(write_twin(tmp_path, "\n".join([site(0, 20), route("r.csv"), program("S", "s.rhai")]), files), 0)
    assert "did you mean Haven" in str(outcome).replace("'", "").replace("\\", "")


def test_a_body_stands_upright_with_its_own_transform_as_an_offset(tmp_path):
    rock = ball("Rock", at(0, 20.5), prim("Xform", "Top", at=(0, 3, 0)), at=(0, 2, 0))
    group = prim("Xform", "Group", rock, at=(7, 8, 9), turn=(0, 30, 0))
    asked = f"[{HERE('/Group/Rock')}, {HERE('/Group/Rock/Top')}]"
    found = answer(tmp_path, asked, *write_ramp(tmp_path), world(group, planar=False))
    expected = [seen_from_equator(0, 20.5, height, 100) for height in (127, 130)]
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-4)


def test_without_terrain_a_place_is_at_the_level_of_the_site(tmp_path):
    marker = prim("Xform", "Marker", at(0.1, 20.1))
    x, y, z = seen_from_equator(0.1, 20.1, 900, 900)
    assert answer(tmp_path, HERE("/Marker"), site(0, 20, height=900), marker) == pytest.approx([x, y, z])
    on_the_plane = answer(tmp_path, HERE("/Marker"), site(0, 20, height=900), marker, ground())
    assert on_the_plane == pytest.approx([x, 0, z])


def test_a_radio_by_itself_stands_at_the_height_of_the_site_unless_it_has_its_own(tmp_path):
    def distance(*lines):
        ports = sampled(tmp_path, site(0, 20, height=900), radio("A", "a"), radio("B", "b", at(0, 20), *lines))
        return ports["/A.link_b_range_m"][0]

    assert distance() == pytest.approx(0, abs=1e-3)
    assert distance("double lunco:anchor:height = 0") == pytest.approx(900, abs=1e-3)
    assert distance("bool lunco:anchor:inScene = true") == pytest.approx(0, abs=1e-3)


def test_a_probe_in_the_scene_sees_the_sky_of_its_own_place(tmp_path):
    inside = probe(at(10, 37), "bool lunco:anchor:inScene = true", name="In")
    ports = sampled(tmp_path, site(0, 20, jd=2461400.5), inside, probe(at(10, 37), name="Away"))
    for name in ("earth_mount_x", "earth_mount_y", "earth_mount_z"):
        assert ports[f"/In.{name}"][0] == pytest.approx(ports[f"/Away.{name}"][0], abs=1e-6)


def test_two_radios_in_the_scene_each_have_their_own_level(tmp_path):
    far = radio("B", "b", at(0, 37), "bool lunco:anchor:inScene = true")
    ports = sampled(tmp_path, site(0, 20), radio("A", "a"), far)
    assert [ports["/A.link_b_elevation_deg"][0], ports["/B.link_a_elevation_deg"][0]] == pytest.approx([-8.5, -8.5])
    assert not ports["/A.link_b_connected"][0]


@pytest.mark.parametrize(
    ("placed", "words"),
    [
        (probe(at(20.1, 0.1)), "swapped"),
        (prim("Cube", "Rock", at(0, 22), api=[SOLID]), "off the terrain"),
        (probe(at(0, 20), "double lunco:anchor:height = 2"), "98 m under the ground"),
        (prim("Xform", "Big", probe(at(0, 20)), scale=(2, 2, 2)), "scale of /Big"),
        (world(ball("Rover", probe(at(0, 20))), planar=False), "/Rover carries"),
    ],
)
def test_a_wrong_place_is_refused(tmp_path, capsys, placed, words):
    message, line = refusal(tmp_path, capsys, *write_ramp(tmp_path), placed)
    assert words in message
    assert "lunco:anchor:" in line


def test_a_stage_in_centimetres_with_z_up_places_a_prim_alike(tmp_path):
    header = '#usda 1.0\n(\n    upAxis = "Z"\n    metersPerUnit = 0.01\n)\n'
    scene = "\n".join([site(0, 20), prim("Xform", "Mast", at(1, 21), at=(0, 0, 300)), program("S", "s.rhai")])
    script = f'fn on_start(me) {{ emit("at", to_json(#{{at: {HERE("/Mast")}}})); }}'
    (event,) = run(write_twin(tmp_path, scene, {"s.rhai": script}, header), 0).events
    assert json.loads(event.value)["at"] == pytest.approx(seen_from_equator(1, 21, 3), abs=1e-6)


def test_a_placed_prim_follows_the_site_from_one_reading_to_the_next(tmp_path):
    write_twin(tmp_path, "\n".join([site(0, 20.5), prim("Xform", "Mast", at(0.1, 20.1))]))
    twin, scene = find_scene(str(tmp_path))
    scenes = scenes_of(twin, Launch())
    *_, last = (scenes.read(scene, {"/Site.lunco:anchor:lon": lon}, {}) for lon in ("20.3", "20"))
    assert last.entities["/Mast"].pose.position == pytest.approx(seen_from_equator(0.1, 20.1))


def test_a_way_that_comes_back_meets_each_point_in_its_turn(tmp_path):
    out = [[20 + metres * 10 * METRE, 0] for metres in range(300)]
    points = [feature("Point", out[at], name=name) for at, name in ((10, "A"), (290, "B"), (10, "C"))]
    (tmp_path / "r.geojson").write_text(collection(feature("LineString", out + out[-2::-1]), *points))
    asked = '["A", "B", "C"].map(|name| route_station("/Route", name).index)'
    assert answer(tmp_path, asked, site(0, 20), route("r.geojson")) == [10, 290, 588]


@pytest.mark.parametrize("headings", ["lat,N/S,lon,E/W", "lat,lat_hem,lon,Hemisphere"])
def test_a_column_gives_the_hemisphere(tmp_path, headings):
    found = stations(tmp_path, "r.csv", f"name,{headings}\nA,0.2,S,0.1,west\nB,0.1,N,-0.2,W\n", site(0, 0))
    assert [it[key] for it in found for key in ("lat", "lon")] == pytest.approx([-0.2, -0.1, 0.1, -0.2])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lat,NS,lon\n0.1,N,20\n-0.1,N,20\n", "hemisphere 'N'"),
        ("lat,NS,lon\n0.1,N,20\n0.1,,20\n", "hemisphere ''"),
        ("lat,side,lon\n0.1,S,20\n0.2,S,20\n", "head it N/S"),
        ("Seq,lat,lon\n1,0,20\n3,0.2,20\n2,0.1,20\n", "Seq is 2 after 3"),
    ],
)
def test_a_column_that_contradicts_the_route_is_refused(tmp_path, capsys, text, words):
    assert words in refusal(tmp_path, capsys, site(0, 20), route("r.csv"), files={"r.csv": text})[0]


def test_a_far_stations_mast_counts_with_no_terrain(tmp_path):
    masts = ("a", 0, 10), ("b", 1000, 110)
    radios = [radio(name, name, anchor(0, math.degrees(east / MOON_RADIUS)), at=(0, up, 0)) for name, east, up in masts]
    ports = sampled(tmp_path, site(0, 0), *radios)
    assert ports["/a.link_b_connected"][0] == 1
    assert ports["/a.link_b_range_m"][0] == pytest.approx(math.hypot(1000 * (1 + 60 / MOON_RADIUS), 100), abs=1e-3)
