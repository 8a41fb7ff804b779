"""Drives that are not the ones that their authors meant, each beside one that is."""

import json

import pytest
from pytest import approx

from judged import judged_twin, ran
from traverse.grounds import follower, plane, power, site, task, twin, write_ground
from traverse.test_following import NORTH, ROVER, events, own
from traverse.test_handover import FOLLOW, PARK, ROLL, TICK, wheeled
from twins import command, prim, run, write_twin

STEP = 0.002 * 30_323.35  # metres between the stations
ROUTE = prim("Route", "asset lunco:route:source = @route.csv@")
ARRIVED = 'once(|| emit("arrived"))'


def routed(folder, steps, column="note", values="abc", route=ROUTE):
    rows = "".join(f"{name},{0.002 * at},0,{values[at]}\n" for at, name in enumerate("ABC"))
    return twin(
        folder, plane(0), steps, follower(topSpeed=1), route, files={"route.csv": f"name,lat,lon,{column}\n{rows}"}
    )


def between(first, last):
    return f'drive_between(me, "/Site/Route", "{first}", "{last}", 1.0, 0.0)'


WHOLE = 'drive_route(me, "/Site/Route", 1.0, 0.0)'


@pytest.mark.parametrize("steps", [between("C", "A"), f"{NORTH}, {WHOLE}", f"{WHOLE}, {WHOLE}"])
def test_a_drive_that_begins_far_from_its_first_station_is_a_fault(tmp_path, steps):
    outcome = run(routed(tmp_path, steps), 300)
    assert any("where its drive begins" in it.message for it in outcome.diagnostics if it.severity == "error")


def test_one_that_was_cut_short_is_taken_up_from_where_it_is(tmp_path):
    outcome = run(routed(tmp_path, f"par_race([{WHOLE}, wait(55)]), {WHOLE}"), 300)
    assert own(outcome, "distance") == approx([2 * STEP], rel=1e-3)


@pytest.mark.parametrize("steps", [WHOLE, between("A", "C"), f"{between('A', 'B')}, {between('B', 'C')}"])
def test_it_dwells_once_at_each_station(tmp_path, steps):
    outcome = run(routed(tmp_path, steps, "dwell [min]", "124"), 600)
    assert events(outcome, "TASK_COMPLETE")[0].time == approx(2 * STEP + 420, abs=2)
    assert not outcome.diagnostics


@pytest.mark.parametrize(
    ("column", "steps", "is_unread"),
    [
        ("depth [m]", WHOLE, True),
        ("dwell [s]", 'drive_to(me, route_station("/Site/Route", 1), 1.0, 0.0)', True),
        ("stay [s]", 'wait(route_station("/Site/Route", 1).params.stay)', False),
    ],
)
def test_a_column_that_no_script_reads_is_refused(tmp_path, capsys, column, steps, is_unread):
    code, report = command(capsys, "check", routed(tmp_path, steps, column, "124"))
    assert (code, [it["code"] for it in report["diagnostics"]]) == (2 * is_unread, ["unread-column"] * is_unread)


@pytest.mark.parametrize(("note", "codes"), [("depth", []), ("depth [m]", []), ("dept", ["bad-value"])])
def test_the_route_can_say_that_a_column_is_a_note(tmp_path, capsys, note, codes):
    route = ROUTE.replace("asset ", f'string[] lunco:route:notes = ["{note}"]\nasset ')
    report = command(capsys, "check", routed(tmp_path, WHOLE, "depth [m]", "124", route))[1]
    assert [it["code"] for it in report["diagnostics"]][:1] == codes


@pytest.mark.parametrize(
    ("column", "values", "says"),
    [
        ("Aufenthalt [h]", "124", "wrong time"),
        ("stay_h", "124", "wrong time"),
        ("StopTime [min]", "124", "wrong time"),
        ("wait", ["0:15", "0:10", ""], "wrong time"),
        ("speed [m/s]", "124", "wrong time"),
        ("stay", ["", "PT3H", ""], "wrong time"),
        ("hold", ["-", "3h 00m", "-"], "wrong time"),
        ("depart", ["", "2027-01-01T04:00Z", ""], "wrong time"),
        ("leg", ["a", "3h", "b"], "wrong time"),
        ("leg [h]", "030", "rename it"),
        ("dwell,Dwell", ["0,60"] * 3, "one way"),
        ("dwell [m]", "124", "unit of time"),
        ("dwell,dwell_unit", ["1,h"] * 3, "dwell [h]"),
        ("dwell,Units", ["1,min"] * 3, "dwell [min]"),
        ("vertex_index", "021", "sort it"),
        ("index", "021", "sort it"),
        ("leg", "132", "sort it"),
        ("enabled", ["true", "true", "false"], "wrong time"),
        ("visit", ["Yes", "No", "Yes"], "wrong time"),
        ("skip", ["", "x", ""], "wrong time"),
        ("route", "aab", "one route"),
    ],
)
def test_a_column_that_would_change_the_drive_is_not_dropped(tmp_path, capsys, column, values, says):
    code, report = command(capsys, "check", routed(tmp_path, WHOLE, column, values))
    assert code == 2
    assert any(says in it["message"] for it in report["diagnostics"] if it["severity"] == "error")
    assert not any("notes =" in it["message"] for it in report["diagnostics"])  # pasted, it would drop a stay


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("route", "aaa"),
        ("fid", "123"),
        ("index", "012"),
        ("enabled", ["true"] * 3),
        ("leg", "aab"),
        ("dwell,unit", ["0,mare"] * 3),
        ("stop", "abc"),
        ("comment", ["pit 2"] * 3),
        ("descriptio,Elev_m,stroke-width,marker-color", ["stop 1,12,2,#555555"] * 3),
    ],
)
def test_a_column_of_notes_changes_nothing(tmp_path, column, values):
    assert not run(routed(tmp_path, WHOLE, column, values), 5).diagnostics


def drawn(folder, *lines):
    """Each has its coordinates, its properties and any other members."""
    features = [
        {"type": "Feature", "geometry": {"type": "LineString", "coordinates": way}, "properties": own, **others}
        for way, own, others in lines
    ]
    files = {"route.json": json.dumps({"type": "FeatureCollection", "features": features})}
    return twin(folder, plane(0), WHOLE, follower(topSpeed=1), ROUTE.replace(".csv", ".json"), files=files)


@pytest.mark.parametrize(("second", "stay"), [({}, 120), ({"dwell": 60}, 180), ({"dwell": 10}, 140)])
def test_a_line_keeps_its_dwell_where_the_next_begins(tmp_path, second, stay):
    lines = ([[0, 0], [0, 0.002]], {"dwell": 60}, {}), ([[0, 0.002], [0, 0.004]], second, {})
    assert events(run(drawn(tmp_path, *lines), 400), "TASK_COMPLETE")[0].time == approx(2 * STEP + stay, abs=3)


@pytest.mark.parametrize(
    ("more", "own", "others", "code"),
    [
        ([], {"activity": {"dwell": 10800}}, {}, 2),
        ([], {"speeds": [1, 2]}, {}, 2),
        ([], {}, {"dwell": 60}, 2),
        ([0, 3600], {}, {}, 2),
        ([12], {"kind": {"a": "forêt"}}, {"id": 7}, 0),
    ],
)
def test_no_figure_in_geojson_is_dropped(tmp_path, capsys, more, own, others, code):
    assert command(capsys, "check", drawn(tmp_path, ([[0, 0], [0, 0.002, *more]], own, others)))[0] == code


@pytest.mark.parametrize(("radius", "is_fault"), [(2.1 * STEP, True), (0.5 * STEP, False)])
def test_a_radius_that_holds_the_whole_route_is_a_fault(tmp_path, radius, is_fault):
    outcome = run(routed(tmp_path, WHOLE.replace("0.0", str(radius))), 5)
    assert any("without moving" in it.message for it in outcome.diagnostics) == is_fault


def test_a_drivetrain_takes_the_gravity_of_the_scene(tmp_path):
    write_ground(tmp_path, plane(0))
    outcome = run(write_twin(tmp_path, site(follower(power())).replace("1.62", "3.7"), task(NORTH)), 5)
    assert outcome.ports[f"{ROVER}/Power/Drive.pull"] == approx(100 * 3.7 * 0.15, rel=1e-3)


def judged(folder, steps, constraint, measure, until="1200 s", prims=None, tick=10):
    write_ground(folder, plane(0))
    scene = site(*(prims or [follower()]), tick=tick)
    return ran(judged_twin(folder, scene, task(steps), constraint, measure, until))


RACE = f"par_race([{NORTH}, wait(400)]), once(|| brake(me))"


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (f"{RACE}, {ARRIVED}", "timed out at 400 s: it had 60 m to go"),
        (f"{RACE}, wait(50), {NORTH}, {ARRIVED}", ""),
        (f"wait(20), {ARRIVED}, {RACE}", ""),
    ],
)
def test_a_drive_that_timed_out_passes_no_later_time(tmp_path, steps, reason):
    result = judged(tmp_path, steps, "s.x <= 1150 [s]", "time_of: arrived")
    assert result.status == ("inconclusive" if reason else "pass")
    assert reason in result.reason


def to(name):
    return f'drive_to(me, route_station("/Site/Route", "{name}"), 1.0, 0.0)'


def stay(name, key):
    return f'wait(route_station("/Site/Route", "{name}").params.{key})'


@pytest.mark.parametrize(
    ("column", "steps", "reason"),
    [
        ("dwell", [between("A", "B"), to("C"), to("D")], "left C after 0 s"),
        ("dwell", [between("A", "B"), to("C"), stay("C", "dwell"), to("D")], ""),
        ("dwell", [between("A", "B"), to("C"), between("C", "D")], ""),
        ("stay", [between("A", "B"), stay("B", "stay"), between("B", "D")], "left C after 0 s"),
        ("stay", [to("C"), to("B"), stay("B", "stay"), to("D")], "left C after 0 s"),
        ("stay", [to("B"), stay("B", "stay"), to("C"), stay("C", "stay"), to("D")], ""),
        ("stay", [between("A", "B"), stay("B", "stay / 4.0"), between("B", "D")], "C, whose stay no script read"),
    ],
)
def test_a_stay_that_is_heeded_at_only_some_stations_passes_nothing(tmp_path, column, steps, reason):
    rows = "".join(f"{name},{0.0002 * at},0,{(0, 1, 5, 0)[at]}\n" for at, name in enumerate("ABCD"))
    (tmp_path / "route.csv").write_text(f"name,lat,lon,{column} [min]\n{rows}")
    steps = ", ".join([*steps, ARRIVED])
    result = judged(tmp_path, steps, "s.x <= 1000 [s]", "time_of: arrived", prims=[follower(topSpeed=1), ROUTE])
    assert result.status == ("inconclusive" if reason else "pass"), result.reason
    assert reason in result.reason
    assert "complete_on" not in result.reason


def test_a_case_that_ends_during_a_drive_says_how_far_it_had_to_go(tmp_path):
    route = prim("Route", "double2[] lunco:route:latLon = [(0, 0), (0.002, 0), (0.004, 0)]")
    result = judged(
        tmp_path, WHOLE, "s.x <= 0.2 [rad]", f"port: {ROVER}.slope, take: max", "300 s", [follower(), route]
    )
    assert result.status == "inconclusive"
    assert "had not arrived at corner 1: it had 30.6 m to go, and 61 m of the route beyond" in result.reason


def test_a_follower_passes_no_check_that_it_never_collides(tmp_path):
    place = "double3 xformOp:translate = (0, 0, -20)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    rock = prim("Rock", *place, kind="Cube", meta='prepend apiSchemas = ["PhysicsCollisionAPI"]')
    result = judged(tmp_path, NORTH, "s.x == 0", "count_of: COLLISION_START", prims=[follower(), rock])
    assert result.status == "inconclusive"
    assert "route follower" in result.reason


@pytest.mark.parametrize(
    ("port", "limit", "more", "status"),
    [
        (".acceleration_z", "50 [m/s**2]", "", "inconclusive"),
        ("/FrontLeft/Wheel.load", "5000 [N]", "", "inconclusive"),
        (".acceleration_z", "50 [m/s**2]", f", while: {ROVER}.on_wheels", "pass"),
        (".speed", "5 [m/s]", "", "pass"),
    ],
)
def test_a_placeholder_passes_no_limit_while_it_is_handed_over(tmp_path, port, limit, more, status):
    steps = f"{PARK}, {FOLLOW}, drive_to(me, [0, 0.4, -2], 0.8, 0.5), {ROLL}"
    measure = f"port: {ROVER}{port}, take: max{more}"
    result = judged(tmp_path, steps, f"s.x <= {limit}", measure, "4 s", [wheeled()], TICK)
    assert result.status == status, result.reason
    assert ("placeholder" in result.reason) == (status != "pass")
