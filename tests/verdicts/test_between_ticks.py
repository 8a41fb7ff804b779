import math

import pytest

from judged import judged_twin, ran, verified
from twins import event, prim, program, run, ticking, wire, write_twin

MODELS = {
    "Pulse.mo": """model Pulse
  parameter Real start = 1.002, width = 0.01, every = 1e6;
  output Real on = if time >= start and mod(time - start, every) < width then 1 else 0;
  output Real p(unit = "W") = 2 + 78 * on;
  output Real ramp(unit = "W") = time;
end Pulse;""",
    "Meter.mo": """model Meter
  input Real p(unit = "W");
  output Real e(unit = "J", start = 0, fixed = true);
equation
  der(e) = p;
end Meter;""",
}


def pulse(tick, *lines):
    return ticking(tick) + program("A", "Pulse.mo", "double outputs:on", *lines)


def period(seconds):
    return f"double lunco:program:communicationPeriod = {seconds}"


TIMINGS = pytest.mark.parametrize(("tick", "lines"), [(1 / 60, []), (5, []), (0.5, [period(4)])])


@TIMINGS
@pytest.mark.parametrize(
    ("measure", "unit", "truth"),
    [
        ("port: /A.p, take: max", "W", 80),
        ("port: /A.p", "W", 80),
        ("port: /Relay.p, take: max", "kW", 0.08),
        ("port: /A.p, take: integral", "J", 2 * 2.9 + 0.78),
        ("port: /A.p, take: mean, from: 1, to: 1.1", "W", 2 + 7.8),
        ("take: duration, while: /A.on", "s", 0.01),
        ("time_of: trip", "s", 1.002),
        ("port: /A.ramp, take: last, to: trip", "W", 1.002),
        ("port: /A.p, take: first, from: trip", "W", 80),
        ("port: /A.ramp, take: last", "W", 2.9),
    ],
)
def test_a_measure_does_not_depend_on_the_tick_or_the_period(tmp_path, tick, lines, measure, unit, truth):
    relay = prim("Relay", 'double inputs:p (customData = {string unit = "kW"})', wire("inputs:p", "/A.outputs:p"))
    scene = pulse(tick, *lines) + event("trip", "/A.outputs:on") + relay
    row = ran(judged_twin(tmp_path, scene, MODELS, f"s.x <= 1000 [{unit}]", measure, 2.9))
    assert (row.status, row.observed) == ("pass", pytest.approx(truth, rel=1e-6))


@TIMINGS
@pytest.mark.parametrize(("wait", "count"), [(0, 7), (0.009, 7), (0.011, 0)])
def test_each_pulse_that_outlasts_the_debounce_is_an_event(tmp_path, tick, lines, wait, count):
    scene = pulse(tick, "double inputs:every = 0.3", *lines)
    scene += event("trip", "/A.outputs:on", f"double lunco:event:qualificationTime = {wait}")
    assert ran(judged_twin(tmp_path, scene, MODELS, "s.x < 100", "count_of: trip", 2.9)).observed == count


def test_scripts_hear_of_a_slow_models_event_with_its_sample(tmp_path):
    scene = pulse(0.5, period(4)) + event("trip", "/A.outputs:on")
    (trip,) = run(write_twin(tmp_path, scene, MODELS), 8).events
    assert (trip.time, trip.moment * 0.5) == (4, pytest.approx(1.002))


def test_a_sampled_program_shows_only_its_samples(tmp_path):
    scene = pulse(0.5, period(4), "bool lunco:program:sampled = true")
    assert verified(judged_twin(tmp_path, scene, MODELS, "s.x <= 10 [W]", "port: /A.p", 8)).status == "pass"


def test_a_command_given_at_an_event_holds_from_that_event(tmp_path):
    script = 'fn on_event(me, e) { if e.name == "trip" { set(me, "closed", 0.0); } }'
    scene = pulse(1) + event("trip", "/A.outputs:on") + program("S", "s.rhai", "double inputs:closed = 1")
    twin = judged_twin(tmp_path, scene, MODELS | {"s.rhai": script}, "s.x == 0", "port: /S.closed, from: trip", 5)
    assert ran(twin).status == "pass"


@pytest.mark.parametrize(("limit", "status"), [(6.2, "inconclusive"), (60, "pass")])
def test_a_pulse_that_a_consumer_misses_in_both_runs_is_no_pass(tmp_path, limit, status):
    scene = pulse(1 / 60, "double inputs:start = 1.0001", "double inputs:width = 0.0001", "double inputs:every = 0.05")
    scene += program("B", "Meter.mo", wire("inputs:p", "/A.outputs:p"))
    twin = judged_twin(tmp_path, scene, MODELS, f"s.x <= {limit} [J]", "port: /B.e, take: last", 3)
    assert ran(twin).observed < 6.2 < 2 * 3 + 78 * 40 * 0.0001
    assert verified(twin).status == status


def test_a_pulse_that_a_script_misses_is_no_pass(tmp_path):
    script = 'fn on_tick(me) { if get(find("/A"), "p") > 10.0 { emit("trip"); } }'
    scene = pulse(1 / 60, "double inputs:width = 0.00001") + program("S", "s.rhai")
    twin = judged_twin(tmp_path, scene, MODELS | {"s.rhai": script}, "s.x == 0", "count_of: trip", 3)
    assert verified(twin).status == "inconclusive"


@pytest.mark.parametrize(("limit", "status"), [(50, "pass"), (110, "inconclusive"), (130, "fail")])
def test_the_time_of_a_polled_event_is_known_to_a_tick(tmp_path, limit, status):
    script = 'fn task(me) { seq([wait_until(|me| get(find("/A"), "ramp") > 100.0), once(|me| emit("high"))]) }'
    scene = pulse(60, "double inputs:start = 1e5") + program("S", "s.rhai")
    twin = judged_twin(tmp_path, scene, MODELS | {"s.rhai": script}, f"s.x >= {limit} [s]", "time_of: high", 300)
    assert ran(twin).status == status


def test_a_pass_says_how_long_its_condition_held(tmp_path):
    measures = {"on": "port: /A.on", "x": "port: /A.p"}
    attributes = "attribute x; attribute on : Boolean;"
    for start, expected in ((1.002, ("pass", 0.01)), (50, ("vacuous", None))):
        for constraint in ("s.on implies s.x < 90 [W]", "not s.on or s.x < 90 [W]", "if s.on ? s.x < 90 [W] else true"):
            scene = pulse(1, f"double inputs:start = {start}")
            row = ran(judged_twin(tmp_path, scene, MODELS, constraint, measures, 3, attributes))
            assert (row.status, row.exercised and round(row.exercised, 5)) == expected
    either = "if s.on ? s.x < 90 [W] else s.x < 3 [W]"
    assert ran(judged_twin(tmp_path, scene, MODELS, either, measures, 3, attributes)).status == "vacuous"


@pytest.mark.parametrize(("every", "status"), [(1e6, "pass"), (0.3, "inconclusive")])
def test_a_latched_count_passes_only_if_the_trigger_did_not_rise_again(tmp_path, every, status):
    scene = pulse(1, f"double inputs:every = {every}") + event("trip", "/A.outputs:on", "bool lunco:event:latched = 1")
    assert ran(judged_twin(tmp_path, scene, MODELS, "s.x <= 2", "count_of: trip", 3)).status == status


LANDING = {
    "Copy.mo": "model Copy\n  input Real u;\n  output Real y = if u > 0.5 then 1 else 0;\nend Copy;",
    "Filter.mo": """model Filter
  input Real u;
  Real f(start = 0, fixed = true);
  output Real y = if f > 0.2 then 1 else 0;
equation
  der(f) = (u - f) / 0.5;
end Filter;""",
    "poll.rhai": 'fn task(me) { seq([wait_until(|me| get(find("/Ball"), "contact") > 0.5), wait(2.0), '
    'once(|me| emit("down"))]) }',
    "relay.rhai": 'fn task(me) { seq([wait_for("rest"), once(|me| emit("down"))]) }',
}
CONTACT = "/Ball.outputs:contact"
ORDER = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
ROUTES = {
    "direct": event("down", CONTACT),
    "debounced": event("down", CONTACT, "double lunco:event:qualificationTime = 0.3"),
    "two slow models": program("A", "Copy.mo", wire("inputs:u", CONTACT), period(0.1))
    + program("B", "Copy.mo", wire("inputs:u", "/A.outputs:y"), period(0.25))
    + event("down", "/B.outputs:y", "double lunco:event:qualificationTime = 0.05"),
    "a filter": program("A", "Filter.mo", wire("inputs:u", CONTACT)) + event("down", "/A.outputs:y"),
    "a script that polls": program("S", "poll.rhai"),
    "a script that relays": event("rest", CONTACT, "double lunco:event:qualificationTime = 1.5")
    + program("S", "relay.rhai"),
}


def dropped(height, route):
    moon = prim("Moon", "float physics:gravityMagnitude = 1.62", "bool lunco:physics:planar = 1", kind="PhysicsScene")
    ground = prim("Ground", 'token axis = "Y"', kind="Plane", meta='prepend apiSchemas = ["PhysicsCollisionAPI"]')
    placed = (
        f"double3 xformOp:translate = (0, {height + 0.5}, 0)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    )
    schemas = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    return moon + ground + prim("Ball", "double radius = 0.5", *placed, kind="Sphere", meta=schemas) + ROUTES[route]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("take", ["take: last, to: down", "take: first, from: down"])
@pytest.mark.parametrize("height", [0.5, 8])
def test_a_landing_speed_is_read_at_the_impact(tmp_path, route, take, height):
    row = ran(
        judged_twin(
            tmp_path, dropped(height, route), LANDING, "s.x ** 2 <= 4 [m**2/s**2]", f"port: /Ball.speed, {take}", 6
        )
    )
    assert row.observed == pytest.approx(2 * 1.62 * height, rel=0.06)
    is_traced = "last" in take and route in ("direct", "debounced", "two slow models")
    assert row.status in (["pass"] if height < 1 else ["fail"] if is_traced else ["fail", "inconclusive"])


@pytest.mark.parametrize("route", ROUTES)
def test_a_window_from_a_late_event_does_not_hide_the_impact(tmp_path, route):
    measure = "port: /Ball.contact_force, take: max, from: down"
    weight = 1.62 * 1000 * 4 / 3 * math.pi * 0.5**3
    twin = judged_twin(tmp_path, dropped(8, route), LANDING, f"s.x <= {2 * weight} [N]", measure, 6)
    assert ran(twin).status in ("fail", "inconclusive")


@pytest.mark.parametrize(("reach", "status"), [(20, "pass"), (1, "inconclusive")])
def test_a_ray_that_missed_is_no_distance(tmp_path, reach, status):
    lines = [f"float lunco:raycast:maxDistance = {reach}"]
    ray = prim("Ray", *lines, kind="Xform", meta='prepend apiSchemas = ["LunCoRaycastAPI"]')
    scene = dropped(8, "direct").replace("double radius = 0.5", "double radius = 0.5\n" + ray)
    twin = judged_twin(tmp_path, scene, {}, "s.x <= 10 [m]", "port: /Ball/Ray.ray_distance", 1)
    assert ran(twin).status == status


def test_a_bounce_is_one_event_though_its_forces_sample_is_a_mean(tmp_path):
    material = 'prepend apiSchemas = ["PhysicsMaterialAPI"]'
    scene = dropped(2, "direct").replace("outputs:contact>", "outputs:contact_force>")
    scene = scene.replace("double radius", "rel material:binding:physics = </Rubber>\ndouble radius")
    scene = scene.replace('token axis = "Y"', 'token axis = "Y"\nrel material:binding:physics = </Rubber>')
    scene += prim("Rubber", "float physics:restitution = 0.8", kind="Material", meta=material)
    times = [it.time for it in run(write_twin(tmp_path, scene), 5).events if it.name == "down"]
    fall = math.sqrt(2 * 2 / 1.62)
    assert times == pytest.approx([fall, fall * (1 + 2 * 0.8)], abs=0.06)


LATCHED = "bool lunco:event:latched = 1"
WAIT = "double lunco:event:qualificationTime = 2"


@pytest.mark.parametrize(
    ("lines", "measure", "constraint", "status"),
    [
        ([], "port: /A.ramp, take: last, to: trip", "s.x < 3 [W]", "fail"),
        ([], "port: /A.ramp, take: last, to: trip", "s.x < 10 [W]", "pass"),
        ([LATCHED], "port: /A.ramp, take: last, to: trip", "s.x < 3 [W]", "inconclusive"),
        ([LATCHED], "port: /A.ramp, take: last, to: trip", "s.x < 10 [W]", "pass"),
        ([LATCHED], "port: /A.ramp, from: trip, to: 3", "s.x < 10 [W]", "inconclusive"),
        ([LATCHED], "port: /A.ramp, from: trip", "s.x < 20 [W]", "pass"),
        ([], "take: duration, from: trip, to: trip", "s.x < 4.1 [s]", "pass"),
        ([], "take: duration, from: trip, to: trip", "s.x > 3.9 [s]", "pass"),
        ([], "take: duration, from: trip, to: trip", "s.x < 3.9 [s]", "fail"),
        ([WAIT], "time_of: trip", "s.x > 2 [s]", "inconclusive"),
        ([WAIT], "time_of: trip", "s.x < 3.1 [s]", "pass"),
        ([WAIT], "count_of: trip", "s.x <= 2", "inconclusive"),
        ([WAIT], "count_of: trip", "s.x >= 2", "pass"),
    ],
)
def test_each_rise_of_a_trigger_counts(tmp_path, lines, measure, constraint, status):
    scene = pulse(0.5, "double inputs:every = 4", "double inputs:width = 2.5") + event("trip", "/A.outputs:on", *lines)
    assert ran(judged_twin(tmp_path, scene, MODELS, constraint, measure, 10)).status == status


def test_a_program_that_is_never_sampled_shows_nothing(tmp_path):
    scene = pulse(0.5, period(600), "bool lunco:program:sampled = true")
    assert ran(judged_twin(tmp_path, scene, MODELS, "s.x <= 10 [W]", "port: /A.p", 8)).status == "inconclusive"


def test_a_speed_that_a_script_notes_after_the_impact_is_no_pass(tmp_path):
    script = 'fn on_event(me, e) { if e.name == "down" { set(me, "noted", get(find("/Ball"), "speed")); } }'
    scene = dropped(8, "direct") + program("S", "s.rhai", "double inputs:noted = 0")
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x <= 2", "port: /S.noted, take: max", 6)
    assert verified(twin).status == "inconclusive"


COPY = {"Pass.mo": 'model Pass\n  input Real u(unit = "W");\n  output Real y(unit = "W") = u;\nend Pass;'}
CHAIN = "".join(
    program(name, "Pass.mo", wire("inputs:u", source))
    for name, source in (("B", "/A.outputs:p"), ("C", "/B.outputs:y"), ("D", "/C.outputs:y"))
)


@pytest.mark.parametrize(
    ("start", "width", "measure", "limit", "status"),
    [
        (100, 1, "port: /D.y, while: /A.on", 10, "fail"),
        (100, 1, "port: /D.y, take: mean, from: 100, to: 101", 10, "inconclusive"),
        (1999, 5, "port: /D.y", 10, "inconclusive"),
        (100, 1, "port: /D.y", 100, "pass"),
        (100, 50, "port: /D.y, while: /A.on", 100, "pass"),
        (2000, 5, "port: /D.y", 100, "pass"),
    ],
)
def test_a_delay_that_hides_a_pulse_in_both_runs_is_no_pass(tmp_path, start, width, measure, limit, status):
    scene = pulse(1, f"double inputs:start = {start}", f"double inputs:width = {width}") + CHAIN
    twin = judged_twin(tmp_path, scene, MODELS | COPY, f"s.x <= {limit} [W]", measure, 2000)
    assert verified(twin).status == status


def test_pulses_that_come_faster_than_they_are_read_have_no_count(tmp_path):
    scene = pulse(1, "double inputs:start = 0", "double inputs:width = 0.25", "double inputs:every = 0.5")
    scene += program("B", "Copy.mo", wire("inputs:u", "/A.outputs:on")) + event("trip", "/B.outputs:y")
    assert verified(judged_twin(tmp_path, scene, MODELS | LANDING, "s.x < 1e9", "count_of: trip", 20)).status == "pass"
    assert verified(judged_twin(tmp_path, scene, MODELS | LANDING, "s.x < 5", "count_of: trip", 600)).status != "pass"


RAMPS = {
    "Edge.mo": """model Edge
  parameter Real start = 5, width = 0.2, rise = 1;
  output Real y = (1 - rise) / 2 + rise * min(1, max(0, (time - start) / width));
end Edge;""",
    "Mix.mo": "model Mix\n  input Real a = 0, b = 0;\n  output Real sum = a + b, loss = a * (1 - a);\nend Mix;",
}


@pytest.mark.parametrize(
    ("port", "off_at", "limit", "status"),
    [
        ("sum", 5.2, 1.5, "inconclusive"),
        ("sum", 5.05, 1.5, "pass"),
        ("loss", 9, 0.1, "inconclusive"),
        ("loss", 9, 1, "pass"),
    ],
)
def test_what_a_model_would_make_of_an_edge_between_its_samples_counts(tmp_path, port, off_at, limit, status):
    def edge(name, start, rise):
        return program(name, "Edge.mo", *(f"double inputs:{it}" for it in (f"start = {start}", "width = 0.01", rise)))

    scene = ticking(1) + edge("A", 5.1, "rise = 1") + edge("B", off_at, "rise = -1")
    scene += program("C", "Mix.mo", wire("inputs:a", "/A.outputs:y"), wire("inputs:b", "/B.outputs:y"))
    twin = judged_twin(tmp_path, scene, RAMPS, f"s.x <= {limit}", f"port: /C.{port}", 1200)
    assert verified(twin).status == status


def test_a_body_with_nothing_to_touch_shows_no_contact_force(tmp_path):
    scene = dropped(1, "direct").replace('prepend apiSchemas = ["PhysicsCollisionAPI"]', "")
    assert ran(judged_twin(tmp_path, scene, {}, "s.x < 9 [N]", "port: /Ball.contact_force", 2)).status == "inconclusive"


@pytest.mark.parametrize(("seconds", "limit", "status"), [("dt()", 1e5, "pass"), ("0.01", 1e3, "inconclusive")])
def test_a_sum_that_doubles_with_the_ticks_is_no_pass(tmp_path, seconds, limit, status):
    script = f'fn on_tick(me) {{ set(me, "sum", get(me, "sum") + {seconds}); }}'
    scene = ticking(1) + program("S", "s.rhai", "double inputs:sum = 0")
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, f"s.x <= {limit}", "port: /S.sum, take: last", 6000)
    assert verified(twin).status == status


@pytest.mark.parametrize(("seconds", "status"), [(0.001, "inconclusive"), (10, "pass")])
def test_a_wait_that_the_tick_stretches_in_both_runs_is_no_pass(tmp_path, seconds, status):
    script = f'fn task(me) {{ seq([once(|me| set(me, "on", 1.0)), wait({seconds}), once(|me| set(me, "on", 0.0))]) }}'
    scene = ticking(10) + program("S", "s.rhai", "double inputs:on = 0")
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x <= 99 [s]", "port: /S.on, take: integral", 50)
    assert verified(twin).status == status


def test_a_speed_that_a_model_latches_after_the_impact_is_no_pass(tmp_path):
    latch = (
        "model Latch\n  input Real contact, speed;\n  output Real y = if contact > 0.5 then speed else 0;\nend Latch;"
    )
    wires = wire("inputs:contact", CONTACT), wire("inputs:speed", "/Ball.outputs:speed")
    scene = dropped(8, "direct") + program("A", "Latch.mo", *wires)
    twin = judged_twin(tmp_path, scene, {"Latch.mo": latch}, "s.x <= 2", "port: /A.y, take: max", 6)
    assert verified(twin).status == "inconclusive"


@pytest.mark.parametrize(("until", "status"), [(1, "inconclusive"), (3, "pass")])
def test_a_quantity_that_no_script_came_to_note_is_no_pass(tmp_path, until, status):
    script = 'fn task(me) { seq([wait(2.0), once(|me| set(me, "noted", 1.0))]) }'
    scene = program("S", "s.rhai", 'double inputs:noted = 0 (customData = {string unit = "m/s"})')
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x <= 2 [m/s]", "port: /S.noted", until)
    assert ran(twin).status == status


def test_the_two_runs_lie_on_either_side_of_a_wait(tmp_path):
    script = 'fn task(me) { seq([once(|me| set(me, "on", 1.0)), wait(46.0), once(|me| set(me, "on", 0.0))]) }'
    scene = ticking(60) + program("S", "s.rhai", "double inputs:on = 0")
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x >= 50 [s]", "port: /S.on, take: integral", "240 h")
    assert verified(twin).status == "inconclusive"


@pytest.mark.parametrize(
    ("measure", "status"),
    [
        ("port: /Ball.link_base_range_m", "inconclusive"),
        ("count_of: link.los@/Base", "inconclusive"),
        ("count_of: link.los@/Ball", "pass"),
    ],
)
def test_a_radio_is_judged_between_its_checks_and_only_where_it_speaks(tmp_path, measure, status):
    radio = "bool lunco:linkNode = true", 'string lunco:link:class = "base"'
    scene = dropped(500, "direct").replace("double radius", "\n".join((*radio, "double radius")))
    scene += prim("Base", *radio, "double3 xformOp:translate = (0, 501, 0)", ORDER, kind="Xform")
    limit = f"{0.5 + 0.81 * 4.9**2 - 0.1} [m]" if "range" in measure else "0"
    assert verified(judged_twin(tmp_path, scene, {}, f"s.x <= {limit}", measure, 4.9)).status == status


@pytest.mark.parametrize(("window", "below"), [("from: trip", "inconclusive"), ("while: /A.on", "fail")])
@pytest.mark.parametrize("limit", [50, 90])
def test_a_first_value_that_is_still_on_its_way_through_models_is_no_pass(tmp_path, window, limit, below):
    status = "pass" if limit == 90 else below
    scene = pulse(1, "double inputs:width = 20") + CHAIN + event("trip", "/A.outputs:on")
    twin = judged_twin(tmp_path, scene, MODELS | COPY, f"s.x <= {limit} [W]", f"port: /D.y, take: first, {window}", 30)
    assert ran(twin).status == status


@pytest.mark.parametrize(("until", "status"), [(3, "inconclusive"), (8, "pass"), (12, "pass")])
def test_an_integral_whose_gate_has_never_yet_closed_is_unfinished(tmp_path, until, status):
    scene = pulse(1, "double inputs:width = 5", "double inputs:every = 10")
    twin = judged_twin(tmp_path, scene, MODELS, "s.x <= 500 [J]", "port: /A.p, take: integral, while: /A.on", until)
    assert ran(twin).status == status


SWITCHING = """fn task(me) { seq([wait(2.0), once(|me| { set(find("/A"), "u", 100.0); emit("up") }),
    wait(4.0), once(|me| { set(find("/A"), "u", 0.0); emit("down") })]) }"""


@pytest.mark.parametrize(
    ("measure", "constraint", "status"),
    [
        ("port: /A.y, take: min, from: up, to: down", "s.x <= 50", "fail"),
        ("port: /A.y, take: min, from: up, to: down", "s.x >= 50", "pass"),
        ("port: /A.y, take: min, while: /A.u", "s.x >= 50", "pass"),
        ("port: /A.y, take: max, from: 6", "s.x <= 50", "pass"),
        ("port: /A.y, from: down", "s.x <= 50", "pass"),
        ("port: /B.y, take: max, from: down", "s.x >= 50", "inconclusive"),  # a model later
    ],
)
def test_what_a_model_gave_before_a_command_is_not_in_the_window_that_it_opens(tmp_path, measure, constraint, status):
    files = {"Copy.mo": "model Copy\n  input Real u = 0;\n  output Real y = u;\nend Copy;", "s.rhai": SWITCHING}
    scene = ticking(1) + program("A", "Copy.mo", "double inputs:u = 0") + program("S", "s.rhai")
    scene += program("B", "Copy.mo", wire("inputs:u", "/A.outputs:y"))
    assert verified(judged_twin(tmp_path, scene, files, constraint, measure, 10)).status == status


@pytest.mark.parametrize(("until", "status"), [(2, "inconclusive"), (3, "fail")])
def test_a_command_on_the_last_tick_is_never_felt(tmp_path, until, status):
    files = {"Copy.mo": "model Copy\n  input Real u = 0;\n  output Real y = u;\nend Copy;", "s.rhai": SWITCHING}
    scene = ticking(1) + program("A", "Copy.mo", "double inputs:u = 0") + program("S", "s.rhai")
    assert verified(judged_twin(tmp_path, scene, files, "s.x <= 50", "port: /A.y, take: max", until)).status == status
