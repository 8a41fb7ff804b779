import math
import random
from contextlib import suppress

import pytest
from pytest import approx

from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.functions.trees import as_task
from luncosim_runtime.policy.tasks import Trail, tick
from luncosim_runtime.rhai import LimitError, RhaiError
from policy.yard import yard

CONTROLS = '["throttle", "steer", "brake"].map(|port| get(me, port))'
HALF = math.sqrt(0.5)


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    with yard(tmp_path_factory.mktemp("yard")) as made:
        yield made


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("vadd([1, 2, 3], vscale(vsub([3, 3, 3], [2, 1, 0]), 2))", [3, 6, 9]),
        ("vcross([1, 0, 0], [0, 1, 0]) + [vdot([1, 2, 3], [4, 5, 6]), vlen([3, 4, 0])]", [0, 0, 1, 32, 5]),
        ("vnorm([0, 0, 2]) + qrot([0, 1, 0, 1], [1, 0, 0])", [0, 0, 1, 0, 0, -1]),
        ("[vlen([1, 2]), vadd((), [1, 2, 3]), vnorm([0, 0, 0]), angle_deg([9, 0, 0], [1, 0, 0])]", [None] * 4),
        ("[clamp(5, 0, 2), clamp(-1.5, -1, 1), angle_deg([1, 0, 0], [1, 1, 0])]", [2, -1, 45]),
        ("[yaw_delta_deg([0, 0, -1], [1, 0, 0]), yaw_delta_deg([0, 0, -1], [-1, 0, -1])]", [90, -45]),
        ("world_pos(me) + world_forward(me) + world_right(me)", [0, 1, 0, 1, 0, 0, 0, 0, 1]),
        ("world_rotation(me)", [0, -HALF, 0, HALF]),
        ('[tilt_deg(find("/Top")), tilt_deg(-1), distance(me, find("/Ball")), distance(me, -1)]', [90, -1, 4, -1]),
        ('[is_tipped(find("/Top"), 45), is_tipped(me, 45), arrived(me, [3, 1, 0], 3)]', [True, False, True]),
        ('joint_lock_error_deg(find("/Top"), [1, 0, 0], find("/Ball"), [1, 1, 0])', 45),
        ('[world_pos(-1), velocity(me) == (), speed(-1), speed(find("/Ball"))]', [None, True, 0, 2]),
        ('get(find("/Top/Tip"), "Transform.translation")', [2, 0, 0]),
        ('["LinearVelocity.0.x", "Mass", "Battery.charge"].map(|key| get(find("/Ball"), key))', [2, 10, None]),
        ("[[9, 1, 0], [9, 1, 9], [99, 1, -1], [-9, 1, -1]].map(|p| steer_to(me, p))", [0, 1, -2.5 / 9802**0.5, -1]),
        (f"drive(me, 0.5, -1); {CONTROLS}", [0.5, -1, 0]),
        (f"[nav_to(me, [3, 1, 0], 0.8, 2)] + {CONTROLS}", [False, 0.2, 0, 0]),
        (f"nav_to(me, [30, 1, 40], 1, 2); {CONTROLS}", [0.7, 1, 0]),
        (f"[run_plan(me, [[1, 1, 0]], 0, 1, 2)] + {CONTROLS}", [1, 0, 0, 1]),
        (
            "let h = raycast([5, 1, 0], [3, 0, 0], 50); [name(h.entity), h.distance] + h.point + h.normal",
            ["/Wall", 6, 11, 1, 0, -1, 0, 0],
        ),
        ("[raycast([5, 1, 0], [1, 0, 0], 5.9).hit, raycast([0, 1, 3], [1, 0, 0], 1e300).hit]", [False, False]),
        ("[obstacle_ahead(me, 3.4), obstacle_ahead(me, 3.6)]", [False, True]),
        ("[ground_height(4.3, 0), terrain_height(4, 0), terrain_height(900, 0)]", [1.4, 0, None]),
        ("on_ground(12, 0)", [12, 2, 0]),
        ("[name(nearest([0.1, 1, 0], ())), name(nearest([2, 2, 0], me))]", ["/Cart", "/Ball"]),
        ("entities_in_radius([7, 1, 0], 1).map(|id| name(id))", ["/Marker", "/Marker/Gate"]),
        ('nearest_where([99, 0, 0], |e| e.type == "rover").name', "/Cart"),
        ("let far = farthest_where([99, 0, 0], |e| e.pos[1] < 2 && e.pos[0] > 1); far.name", "/Ball"),
        ("[min_by([3, -4], |x| x * x), max_by([3, -4], Fn(`abs`)), count_where([1, 2], |x| x > 1)]", [3, -4, 1]),
        ("[r2(0.125), r2(-0.125), r4(1.23456), r6(2), r2(())]", [0.13, -0.13, 1.2346, 2, None]),
        ('[seg([0, 0, 0], [3, 4, 0]), seg((), [1, 1, 1]), find_or_none("/None")]', [5, 0, None]),
        ("let a = [1, 2]; a.remove(0); to_json(a)", "[2]"),
    ],
)
def test_values(still, code, value):
    assert still(code) == approx(value, abs=1e-6)


def test_a_ray_out_of_the_plane_is_refused(still):
    with pytest.raises(RhaiError, match="out of the plane"):
        still("raycast([0, 1, 0], [0, 0, -1], 5)")


def test_a_carried_prim_moves_with_its_body(tmp_path):
    with yard(tmp_path) as scene:
        assert scene('world_pos(find("/Top/Tip"))') == approx([-20, 7, 0])
        scene.run.advance(60)  # a quarter turn, and a metre along its own X, which began upwards
        assert scene('world_pos(find("/Top/Tip"))') == approx([-22, 6, 0], abs=1e-4)
        assert scene('world_up(find("/Top/Tip"))') == approx([0, -1, 0], abs=1e-4)
        assert scene('velocity(find("/Top/Tip"))') == approx([0, 1 - math.pi, 0], abs=1e-4)
        assert scene("raycast([0, 1, 0], [1, 0, 0], 50).distance") == approx(5.5, abs=0.01)


def test_zones_and_collisions_reach_hooks_and_tasks(tmp_path):
    script = """
        fn task(me) { seq([#{event: "enter:gate", src: "/Marker"}, once(|me| this.at = elapsed_seconds())]) }
        fn on_start(me) { this.seen = []; }
        fn on_event(me, e) {
            let ball = find("/Ball");
            if entered(e, ball) || exited(e, ball) {
                let zone = [zone_of(e), entered_zone(e, "gate"), exited_zone(e, "gate")];
                this.seen.push([entered(e, ball), name(collision_other(e, ball))] + zone);
            }
            if entered(e, me) { throw "the cart touches nothing"; }
        }"""
    with yard(tmp_path, script) as scene:
        scene.run.advance(220)
        assert scene.run.fault is None and scene("this.at") == approx(0.75, abs=0.04)
        assert scene("this.seen")[:3] == [
            [True, "/Marker/Gate", "gate", True, False],
            [False, "/Marker/Gate", "gate", False, True],
            [True, "/Wall", None, False, False],
        ]


def test_a_timeline_drives_until_it_arrives(tmp_path):
    script = """fn task(me) { seq(compile_timeline([
        #{move_to_entity: "/Ball", radius: 1, speed: 0.5, subject: "/Cart"}, #{wait: 9}])) }"""
    with yard(tmp_path / "far", script) as scene:
        assert scene(CONTROLS) == approx([0.5, 0, 0], abs=1e-6)
        assert scene.script.active.describe() == "step(move_to_entity)"
    script = """fn task(me) { seq(compile_timeline([#{move_to: [1, 1, 0]}, #{brake: true, secs: 0.5},
        #{cmd: "SetPorts", params: #{writes: [["steer", 0.25]]}}])) }"""
    with yard(tmp_path / "near", script) as scene:
        scene.run.advance(29)
        assert scene(CONTROLS) == [0, 0, 1]
        scene.run.advance(1)
        assert (scene(CONTROLS), scene.script.task_state) == ([0, 0.25, 1], "complete")


def test_an_operator_who_overrides_an_input_is_driving(tmp_path):
    who = "[is_controlled(me), controller(me), owner_of(me)]"
    with yard(tmp_path, "fn on_tick(me) { drive(me, 1, 0); }") as scene:
        assert scene(who) == [False, None, None]
        scene.send("SetPort", api_id="/Cart", name="throttle", value=0.25)
        scene.run.advance(2)
        assert (scene(who), scene(CONTROLS)) == ([True, "Operator", 0], [0.25, 0, 0])


def test_the_active_node_is_described(tmp_path):
    with yard(tmp_path, "fn task(me) { seq([par_all([wait(0.5)]),\nwait_until(|me| false)]) }") as scene:
        assert scene.script.active.describe() == "wait(0.5)"
        scene.run.advance(30)
        assert scene.script.active.describe() == "wait_until(s.rhai:3)"


def test_settings_can_be_read_and_changed_for_the_run(tmp_path):
    with yard(tmp_path) as scene:
        code = 'set_twin_setting("a", true); ["ui.depth", "a", "b"].map(|key| get_twin_setting(key))'
        assert scene(code) == [3, True, None]


def test_a_display_call_is_logged_when_it_changes(tmp_path):
    script = 'fn on_tick(me) { hint("leg " + sim_tick() / 2); coach_step([#{title: "T", body: "B"}], 0); }'
    with yard(tmp_path, script) as scene:
        scene.run.advance(3)
        assert [line.text for line in scene.log] == ["hint: leg 0", "coach: 0, 1, T, B", "hint: leg 1"]


def test_random_numbers_depend_on_the_seed_the_tick_and_the_hook_alone(tmp_path):
    script = """fn on_start(me) { this.all = [rand(), rand()]; } fn on_tick(me) { this.all += [rand(), rand()]; }"""
    drawn = []
    for seed, looks in ((1, False), (1, True), (2, False)):
        with yard(tmp_path, script, seed) as scene:
            if looks:
                scene("rand()")
            scene.run.advance(1)
            drawn.append(scene("this.all"))
    assert drawn[0] == drawn[1] and len({*drawn[0], *drawn[2]}) == 12
    assert drawn[0][0] == 0.2515166969853162  # the same bits in every process


def test_random_numbers_fill_their_range(still):
    whole, real = still("let a = [[], []]; for i in 0..2000 { a[0] += rand_int(-1, 2); a[1] += rand_range(2, 4); } a")
    assert [whole.count(value) for value in (-1, 0, 1)] == approx([667] * 3, abs=70) and max(whole) == 1
    assert 2 <= min(real) < 2.02 and 3.98 < max(real) < 4 and sum(real) / 2000 == approx(3, abs=0.05)


@pytest.mark.parametrize(
    ("check", "holding", "failing"),
    [
        ("t_true({}, `w`)", ["true"], ["false", "1", "()"]),
        ("t_present({}, `w`)", ["0", "false"], ["()"]),
        ("t_range({}, 1, 2.0, `w`)", ["1", "2.0"], ["0.99", "2.01", "()", "0.0 / 0.0", "true"]),
        ("t_max({}, 2, `w`)", ["-2", "0"], ["-2.1", "()", "0.0 / 0.0"]),
        ("t_rel({}, 10, `w`)", ["100, 90", "-90, -100"], ["100, 89", "0, 0", "0.0009, 0.0009", "1, ()", "1, -1"]),
        ("t_bounded({}, 5, `w`)", ["[3, 4, 0]"], ["[3, 4, 1]", "()", "[0.0 / 0.0, 0, 0]"]),
        ("t_moved({}, 2, `w`)", ["2"], ["1.9", "()", "1.0 / 0.0", "seg([0.0 / 0.0, 0, 0], [9, 9, 9])"]),
    ],
)
def test_checks(still, check, holding, failing):
    assert [still(check.format(value)) for value in holding] == [""] * len(holding)
    assert [still(check.format(value))[:2] for value in failing] == ["w:"] * len(failing)


@pytest.mark.parametrize(
    ("call", "line", "verdict"),
    [
        ('report_verdict(["", ""], "T", "C")', "TESTS_OK 2", "PASS"),
        ('report_verdict(["", "bad"], "T", "C")', "TESTS_FAIL 1/2", "FAIL"),
        ('report_verdict([false, (), true], "T", "C")', "TESTS_FAIL 3/3", "FAIL"),
        ('fail_fast("no rover", "T", "C")', "no rover", "FAIL"),
    ],
)
def test_verdicts(tmp_path, call, line, verdict):
    with yard(tmp_path, f"{call};") as scene:
        assert [(event.name, event.value) for event in scene.run.events] == [("C", verdict)]
        assert line in [item.text for item in scene.log]


VALUES = """[
    (), true, 0, 1, -1, me, find("/Top/Tip"), 9223372036854775807, -9223372036854775807 - 1, 0.5, -0.0, 1.7e308,
    -1.7e308, 5e-324, 0.0 / 0.0, 1.0 / 0.0, "", "/Ball", "throttle", "Transform.rotation.w.x", "SetPorts", "GetPort",
    "enter:gate", "é\\n", 'c', 0..3, blob(3), [], [[]], [1, 0, 0], [0, -1, 0], [0, 0, 0], [0, 0, 0, 1], [1, (), ""],
    [1.7e308, -1.7e308, 0], [1.7e308, 1.7e308, 1.7e308], [5e-324, 0, 0], [[1, 2, 3]], ["a"], [wait(1), #{secs: 1}],
    [#{move_to: [1.7e308, 0, 0], radius: -1}], [#{cmd: "SetPorts", params: #{writes: 1}}], [#{title: 1}], #{},
    #{name: "COLLISION_END", value: "1:2"}, #{name: "exit:a", source: 1, value: 2}, #{name: [], value: []},
    #{k: "retry", n: -1, body: #{check: |me| 1}}, #{kind: []}, #{event: "a", src: -1}, #{possess: me}, #{brake: true},
    #{target: me, writes: [["steer", 1]]}, #{api_id: |x| x}, wait(1), |x| x, |x| true, || 1, |a, b, c| a, Fn("none"),
    Fn("vlen"), Fn("push").curry([]),
]"""


def test_no_values_make_a_function_raise_a_python_error(tmp_path):
    chance, succeeded = random.Random(4), set()
    with yard(tmp_path) as scene:
        values = scene(VALUES)
        for (name, arity), function in sorted(REGISTRY.items()):
            scene.run.simulation.world.bus.unsampled.clear()  # these were raised outside any tick
            scene.run.advance(1)
            accepted = [chance.choices(values, k=arity)]
            for _ in range(len(values) * 10 if arity else 1):
                # Changing arguments that were accepted gets past the first checks.
                arguments = [chance.choice(values) if chance.random() < 0.6 else old for old in chance.choice(accepted)]
                with suppress(RhaiError):
                    result = function(scene.script, *arguments)
                    accepted.append(arguments)
                    succeeded.add(name)
                    for task in result if name == "compile_timeline" else [result]:
                        tick(as_task(task).run(scene.script, Trail()))
    assert len(succeeded) > 100


@pytest.mark.parametrize(
    "call",
    [
        "list_entities()",
        "ground_height(0, 0)",
        'cmd("Describe")',
        'cmd("Ping", #{a: big})',
        'emit("a", big)',
        "hint(big)",
        "t_true(false, big)",
        "to_json(big)",
        "seq(big)",
        "count_where(big, |x| true)",
        'param(me, "none", big)',
        'set(me, "none", 1)',
        'subscribe("a" + rand())',
    ],
)
def test_a_loop_of_costly_calls_runs_out_of_operations(tmp_path, call):
    with yard(tmp_path) as scene, pytest.raises(LimitError, match="operations"):
        scene(f"let big = []; big.pad(5000, wait(1)); loop {{ try {{ {call}; }} catch {{}} }}")
