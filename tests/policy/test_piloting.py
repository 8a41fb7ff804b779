"""A cart that coasts at 2 m/s whatever its controls say, so that each arrival has a closed form."""

import json
import random
import shutil
from contextlib import contextmanager
from functools import partial

import pytest

from luncosim_core.commands import CommandError
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.scene.behaviours import TreeError
from luncosim_runtime.scene.btxml import read_tree
from physics.stages import ball, moving, prim, program, world
from twins import command, problems, run, write_twin

STOPPED = [0, 0, 1]
NEAR = '<drive_to target="/Near" speed="0.8" radius="1.01"/>'
FAR = '<Action ID="drive_to" target="/Far" speed="0.5" radius="1.01"/>'
ROUTE = f"<Sequence>{NEAR}{FAR}</Sequence>"
ENGAGE = 'fn on_start(me) { cmd("EngageAutopilot", #{vessel: me}); }'
WHO = "[is_controlled(me), controller(me), owner_of(me), get(me, `piloted`)]"


def tree(body, others=""):
    start = '<root BTCPP_format="4" main_tree_to_execute="Main">'
    return f'{start}\n<BehaviorTree ID="Main">\n{body}\n</BehaviorTree>\n{others}</root>'


def marker(name, x):
    zone = prim("Sphere", "Zone", "double radius = 0.51", 'token lunco:triggerZone = "waypoint"')
    return prim("Xform", name, "bool lunco:waypoint = true", zone, at=(x, 0, 0))


def twin(folder, route=ROUTE, script="", source=None, text=None):
    intents = (prim("Scope", name, f'string lunco:port = "{name}"') for name in ("throttle", "steer", "brake"))
    programs = program("S", "s.rhai"), source or program("Route", "r.btxml")
    cart = ball("Cart", prim("Scope", "Controls", *intents), moving(0, 0, -2), *programs, turn=(0, -90, 0))  # faces +X
    files = {"s.rhai": f"fn steers() {{ brake(0) }}\n{script}", "r.btxml": text or tree(route)}
    return write_twin(folder, world(cart, marker("Near", 4), marker("Far", 10), g=0), files)


class Drive:
    def __init__(self, folder):
        self.session = Session("test", "test")
        self.run = Run(set_up(Launch(str(folder))), partial(from_script, self.session), id)
        self.session.show(LiveRun(self.run))
        self.run.start()

    def send(self, name, /, **parameters):
        reply = from_outside(self.session, name, parameters, "day")
        self.run.advance(reply is None)
        return reply

    def ask(self, code):
        return self.send("RunRhai", code=code).value

    def controls(self):
        return self.ask('["throttle", "steer", "brake"].map(|port| get(me, port))')

    def cart(self):
        (vessel,) = self.send("ListVessels")
        return vessel

    def events(self, *prefixes):
        self.run.flush()
        return [(event.name, event.tick) for event in self.run.events if event.name.startswith(prefixes)]


@contextmanager
def driving(folder, *arguments, **options):
    made = Drive(twin(folder, *arguments, **options))
    try:
        yield made
    finally:
        made.run.close()


def test_a_route_is_driven_leg_by_leg_and_shown(tmp_path):
    with driving(tmp_path, script=ENGAGE) as drive:
        assert drive.controls() == pytest.approx([0.8, 0, 0])
        assert drive.ask(WHO) == [True, "AiAgent", 1, 1]
        drive.run.advance(120)
        cart = drive.cart()
        assert (cart.autopilot, cart.route, cart.active_leg, cart.reached) == ("running", "/Cart/Route", 1, ["/Near"])
        assert [(leg.target, leg.position) for leg in cart.legs] == [("/Near", (4, 0, 0)), ("/Far", (10, 0, 0))]
        assert (cart.distance, drive.controls()[0]) == pytest.approx((6, 0.5))
        drive.run.advance(180)
        assert drive.events("route.") == [("route.complete", 270)]  # 8.99 m at 2 m/s
        assert (drive.cart().autopilot, drive.controls()) == ("complete", STOPPED)


def test_waypoints_are_reached_by_touch_with_no_autopilot(tmp_path):
    outcome = run(twin(tmp_path), 6)
    reached = [event for event in outcome.events if event.name == "waypoint.reached"]
    assert [(event.source, event.value) for event in reached] == [("/Cart", "/Near"), ("/Cart", "/Far")]
    assert [event.time for event in reached] == pytest.approx([1.495, 4.495], abs=2 / 60)
    raisable = set_up(Launch(str(tmp_path))).assembly.raisable
    assert raisable["waypoint.reached"] == raisable["route.failed"] == {"/Cart"}
    assert {"cmd:EngageAutopilot", "cmd:ReleaseVessel"} <= raisable.keys()


@pytest.mark.parametrize(
    ("route", "ending"),
    [
        (f'<Timeout msec="1000">{FAR}</Timeout>', ("route.failed", 60)),
        (f'<Fallback><Timeout msec="500">{FAR}</Timeout>{NEAR}</Fallback>', ("route.complete", 90)),
        ('<Repeat num_cycles="3"><Sleep msec="500"/></Repeat>', ("route.complete", 92)),  # a tick between rounds
        ('<RetryUntilSuccessful num_attempts="4"><AlwaysFailure/></RetryUntilSuccessful>', ("route.failed", 3)),
        ('<Delay delay_msec="250"><Inverter><AlwaysSuccess/></Inverter></Delay>', ("route.failed", 15)),
        (f'<ReactiveFallback><arrived target="/Near" radius="2.01"/>{FAR}</ReactiveFallback>', ("route.complete", 60)),
        (f'<Parallel>{NEAR}<wait seconds="2"/></Parallel>', ("route.complete", 120)),
        (f'<Parallel success_count="1" failure_count="-1">{NEAR}<hold/></Parallel>', ("route.complete", 90)),
        ('<ForceFailure><drive_to target="[2, 0, 0]" radius="1.01"/></ForceFailure>', ("route.failed", 30)),
        ('<SubTree ID="Other"/>', ("route.complete", 90)),
    ],
)
def test_control_nodes(tmp_path, route, ending):
    text = tree(route, f'<BehaviorTree ID="Other">{NEAR}</BehaviorTree><TreeNodesModel/>')
    with driving(tmp_path, script=ENGAGE, text=text) as drive:
        drive.run.advance(130)
        assert drive.events("route.") == [ending]


def test_an_autopilot_with_no_route_holds_or_cruises(tmp_path):
    with driving(tmp_path, "<Sequence/>", "fn on_tick(me) { drive(me, 1, 1); }") as drive:
        drive.send("EngageAutopilot", vessel="/Cart")
        assert (drive.cart().autopilot, drive.controls()) == ("holding", STOPPED)
        drive.send("EngageAutopilot", vessel="/Cart", throttle=0.3)
        assert drive.controls() == [0.3, 0, 0]


def test_a_patrol_dwells_and_comes_round(tmp_path):
    script = "fn on_start(me) { engage_patrol(me, [[2, 0, 0], #{pos: [6, 0, 0], dwell: 0}], 0.4, 1.01, 0.5); }"
    with driving(tmp_path, script=script) as drive:
        seen = []
        for ticks in (29, 1, 29, 1, 89, 2):
            drive.run.advance(ticks)
            seen.append(drive.cart().active_leg)
        assert (seen, drive.cart().route) == ([0, None, None, 1, 1, 0], "")
        drive.send(
            "RunRhai", code="this.clear_patrol(me); this.add_checkpoint(me, 9, 0, 0); add_checkpoint(me, 1, 2, 3)"
        )
        assert [leg.position for leg in drive.cart().legs] == [(9, 0, 0), (1, 2, 3)]


def test_an_operator_beats_an_autopilot_and_a_script(tmp_path):
    with driving(tmp_path, script=ENGAGE) as drive:
        drive.run.advance(100)
        drive.send("PossessVessel", target="/Cart", bind_camera=False)
        assert (drive.ask(WHO), drive.controls()) == ([True, "Operator", 0, 1], STOPPED)
        for name, key in (("EngageAutopilot", "vessel"), ("ReleaseVessel", "target")):
            with pytest.raises(CommandError, match="an operator has /Cart"):
                from_script(drive.session, name, {key: "/Cart"}, "/Cart/S")
        drive.send("SetPorts", target="/Cart", writes=[["throttle", 1], ["brake", 0]])
        assert drive.controls() == [1, 0, 0]
        drive.send("ReleaseVessel", target="/Cart")
        assert (drive.ask(WHO), drive.controls()) == ([False, None, None, 0], STOPPED)
        drive.send("EngageAutopilot", vessel="/Cart")
        assert (drive.cart().active_leg, drive.controls()[0]) == (1, pytest.approx(0.5))
        drive.send("SetPort", api_id="/Cart", name="throttle", value=0.1)
        assert (drive.cart().controller, drive.controls()[0]) == ("Operator", 0.1)
        drive.send("ReleaseControl", target="/Cart")
        assert (drive.cart().controller, drive.controls()[0]) == ("AiAgent", pytest.approx(0.5))
        drive.send("DisengageAutopilot", vessel="/Cart")
        assert (drive.ask(WHO), drive.controls()) == ([False, None, None, 0], STOPPED)


def test_a_script_that_possesses_stands_in_for_an_operator(tmp_path):
    script = """fn task(me) { seq([once(|me| drive(me, 1, 0)), once(|me| possess(me)), once(|me| drive(me, 1, 0)),
        once(|me| emit("shown", cmd("FocusPanel", #{id: "a"}).ok && controller(me) == "Operator")),
        once(|me| cmd("ReleaseControlClaim", #{target: me})), once(|me| drive(me, 1, 0))]) }"""
    outcome = run(twin(tmp_path, script=script), 0.1)
    names = [event.name for event in outcome.events if event.value and event.name != "TASK_COMPLETE"]
    assert names == ["cmd:PossessVessel", "cmd:SetPorts", "cmd:FocusPanel", "shown", "cmd:ReleaseControlClaim"]


def test_a_command_that_cannot_be_carried_out_is_a_fault(tmp_path):
    outcome = run(twin(tmp_path, script='fn on_start(me) { try { cmd("SpawnEntity"); } catch { } }'), 1)
    assert any(item.severity == "error" and "SpawnEntity is not" in item.message for item in outcome.diagnostics)
    assert not outcome.events


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ({"kind": "drive_too"}, "drive_to?"),
        ({"kind": "drive_to", "target": "/Nowhere"}, "/Nowhere"),
        ({"kind": "drive_to", "target": [0, 0]}, "no place"),
        ({"kind": "patrol", "waypoints": [{"pos": [0, 0, 0], "on_arrival": [1]}]}, "on_arrival"),
        ({"kind": "repeat", "times": 1.5, "child": {"kind": "brake"}}, "whole"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_spec_is_refused_and_changes_nothing(tmp_path, spec, words):
    with driving(tmp_path) as drive:
        with pytest.raises(CommandError) as refusal:
            drive.send("EngageAutopilot", vessel="/Cart", spec_json=spec)
        assert words in str(refusal.value) and drive.cart().route == "/Cart/Route"


def test_a_piloted_run_replays_from_its_record_alone(tmp_path, capsys):
    with driving(tmp_path / "twin", script=ENGAGE) as drive:
        drive.run.advance(20)
        drive.send("ClaimControl", target="/Cart")
        drive.send("SetPort", api_id="/Cart", name="steer", value=0.5)
        drive.send("EngageAutopilot", vessel="/Cart")
        drive.run.advance(100)
        drive.send("SetAutopilotBehavior", vessel="/Cart", spec_json=json.dumps({"kind": "follow", "target": "/Far"}))
        drive.run.advance(20)
    shutil.rmtree(tmp_path / "twin")
    code, found = command(capsys, "replay", drive.run.record.path)
    assert (code, found["matches"]) == (0, True)


def test_a_route_file_is_among_the_fingerprints(tmp_path):
    with driving(tmp_path) as drive:
        assert "r.btxml" in drive.run.simulation.inputs.fingerprints()[0]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("<IfThenElse><brake/></IfThenElse>", "unsupported"),
        ('<Action ID="run_tool" tool="a"/>', "unsupported"),
        ('<brake _skipIf="true"/>', "unsupported"),
        ('<Parallel success_count="1"><brake/><hold/></Parallel>', "unsupported"),
        ('<drive_to target="/Nowhere"/>', "missing-prim"),
        ('<drive_to target="/Far" speed="{speed}"/>', "bad-value"),
        ('<drive_to target="/Far" radius="nan"/>', "bad-value"),
        ('<SubTree ID="Main"/>', "bad-value"),
        ("<Inverter/>", "bad-value"),
        ("<brake></hold>", "syntax"),
        ("<Inverter>" * 100, "too-large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_tree_is_refused_at_its_line(tmp_path, capsys, line, code):
    route = f"<Sequence>\n{line}\n</Sequence>"
    assert problems(capsys, twin(tmp_path / "file", route)) == [(code, "r.btxml", line)]
    inline = prim("Scope", "Route", f"string info:sourceCode = '''\n{tree(route)}'''", api=["LunCoProgramAPI"])
    assert problems(capsys, twin(tmp_path / "inline", source=inline)) == [(code, "scene.usda", line)]


def test_a_tree_cannot_expand_without_limit():
    with pytest.raises(TreeError, match="DOCTYPE"):
        read_tree('<!DOCTYPE root [<!ENTITY a "b">]>' + tree("<brake/>"), str)
    twice = '<BehaviorTree ID="T{0}"><Sequence><SubTree ID="T{1}"/><SubTree ID="T{1}"/></Sequence></BehaviorTree>'
    trees = "".join(twice.format(at, at + 1) for at in range(25)) + '<BehaviorTree ID="T25"><brake/></BehaviorTree>'
    with pytest.raises(TreeError, match="nodes"):
        read_tree(tree('<SubTree ID="T0"/>', trees), str)


def test_a_tree_as_an_editor_saves_it_is_the_same(tmp_path):
    saved = '\ufeff<?xml version="1.0" encoding="UTF-8"?>\n<!-- Été -->\n' + tree(ROUTE).replace("\n", "\r\n")
    folders = twin(tmp_path / "clean"), twin(tmp_path / "as saved", text=saved)
    clean, other = (set_up(Launch(str(folder))).assembly.mission.routes.by_vessel for folder in folders)
    assert clean == other != {}


def test_a_damaged_tree_is_read_or_refused():
    chance, whole = random.Random(1), tree(f'<Repeat num_cycles="2"><Timeout msec="9">{ROUTE}</Timeout></Repeat>')
    lines = []
    for _ in range(2000):
        at = chance.randrange(len(whole))
        try:
            read_tree(whole[:at] + chance.choice(["", "-", "[", "e999", '"', "\0", "é"]) + whole[at + 1 :], str)
        except TreeError as problem:
            lines.append(problem.line)
    assert lines and set(lines) <= {1, 2, 3, 4, 5}
