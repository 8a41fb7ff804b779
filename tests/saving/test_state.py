"""A restored run is the run itself, in every object that is not scratch, and goes on with the same bits."""

import random

import pytest

from cosim import test_strides as strides
from judged import judged_twin
from luncosim_core.launch import Launch, WireFault
from luncosim_runtime.cosim.events import EventBus
from modelica.test_tables import KIT
from physics import stages
from policy import test_piloting as piloting
from policy.test_briefing import random_tree
from saving.restoring import assert_restores
from twins import MANIFEST, MODELS, event, prim, program, ticking, wire, write_twin

PLANT = f"""{KIT}model Plant
  input Real u; output Real y(start = 0); output Real late; output Real lagging; output Real high;
  parameter Kit.Handle handle = Kit.Handle("NoName", "NoName", [0, 0; 0.33, 2; 0.5, -1; 1, 0], 0, {{2}}, 1, 3, 0);
  discrete Real count(start = 0, fixed = true);
equation
  der(y) = u + 4 * Kit.read(handle, 1, time) - 3 * y;
  late = delay(y, 0.47) + delay(count, 0.25);
  lagging = delay(time, 0.3 + 0.02 * time, 1);
  high = if u > 1.5 or y > 1.4 then 1 else 0;
  when sample(0, 0.7) then count = pre(count) + 1; end when;
  assert(time < 2, "it is late", AssertionLevel.warning);
end Plant;"""
OUTPUTS = [f"double outputs:{name}" for name in ("y", "late", "lagging", "high")]
SCENE = (
    ticking(0.1)
    + program("Ramp", "Ramp.mo", "double outputs:y")
    + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double inputs:k = 0.3", "double outputs:y")
    + program(
        "Plant", "Plant.mo", wire("inputs:u", "/Gain.outputs:y"), *OUTPUTS, "double lunco:limit:warningHigh:y = 1"
    )
    + program("Slow", "Plant.mo", "double inputs:u = 0", *OUTPUTS, "double lunco:program:communicationPeriod = 0.5")
    + event("high", "/Plant.outputs:high", "double lunco:event:qualificationTime = 0.25")
    + event("risen", "/Slow.outputs:high", "bool lunco:event:latched = true")
    + program("Pilot", "pilot.rhai")
)
PILOT = """
    import "kit" as kit;
    const LIMITS = #{low: 0.2, steps: [1, 2]};
    fn scoped() { |x| x + outer }
    fn on_start(me) {
        let total = 0;
        this.add = |n| { total += n; total };
        this.read = || total;
        let again = ();
        again = |n| if n < 1 { 0 } else { 1 + again.call(n - 1) };
        let outer = 3;
        this += #{again: again, named: Fn("rand"), counter: kit::counter(), curried: Fn("min").curry(4), blob: blob(2)};
        this += #{steps: range(0.0, 1.0, 0.5), letters: "ab".chars(), evaluated: eval("|| outer"), scoped: scoped!()};
        set_twin_setting("mode", 2);
    }
    fn on_tick(me) {
        this.add.call(1);
        let sum = this.read.call() + this.again.call(3) + this.counter.call() + this.curried.call(sim_tick());
        for it in this.steps { sum += it; }
        if sim_tick() == 33 { import "late" as late; this.late = late::maker(); }
        if "late" in this { sum += this.late.call(); }
        set(find("/Slow"), "u", rand() + get(find("/Plant"), "y") - LIMITS.low);
        if sim_tick() % 7 == 0 { emit("sum", sum + this.evaluated.call() + this.scoped.call(1)); }
    }
    fn task(me) {
        let timeline = compile_timeline([#{wait: 0.8}, #{emit: "step", value: 2}, #{wait_event: "sum"}]);
        let asking = par_race([ask("way", "Which?", ["left", "right"], 1.5, "left"), wait(1.2)]);
        forever(seq([par_all([asking, seq(timeline)]), wait_for("high"), once(|me| emit("went", answer("way")))]))
    }
    fn mission(me) {[
        objective("warm", #{done: |me| get(find("/Plant"), "y") > 0.2, dwell: 1.0, on_complete: |me| emit("warmed")}),
        objective("later", #{requires: ["warm"], requires_event: "went", fail: |me| elapsed_seconds() > 7}),
    ]}
"""
FILES = {
    **MODELS,
    "Plant.mo": PLANT,
    "pilot.rhai": PILOT,
    "kit.rhai": "fn counter() { let count = 0; || { count += 1; count } }",
    "late.rhai": 'import "kit" as kit; fn maker() { kit::counter() }',
}
MEASURES = {
    "x": "port: /Plant.late",
    "peak": "port: /Slow.y, take: max, from: high, to: sum",
    "area": "port: /Plant.lagging, take: mean, while: /Plant.high",
}
FAULTS = [
    WireFault("biased", "/Plant.u", value=0.2, at=1, lasts=2),
    WireFault("stuck", "/Gain.u", on="step", at=0.5, lasts=3),
]


@pytest.fixture
def twin(tmp_path):
    attributes, constraint = "attribute x; attribute peak; attribute area;", "s.x < 9 + s.peak and s.area < 9"
    return str(judged_twin(tmp_path, SCENE, FILES, constraint, MEASURES, 8, attributes))


def test_models_scripts_faults_and_monitors(twin):
    outcome = assert_restores(Launch(twin, faults=FAULTS, seed=3), range(3, 80, 9))
    names = {it.name for it in outcome.events}
    assert names >= {"wire.stuck", "wire.mended", "high", "risen", "asked:way", "step", "went", "warmed", "sum"}


def test_what_an_operator_did(twin):
    commands = [
        (4, "SetPort", {"api_id": "/Plant", "name": "u", "value": 5.0}),
        (6, "AnswerDecision", {"name": "way", "choice": "right"}),
        (12, "AcknowledgeAlarm", {}),
        (13, "ShelveAlarm", {"port": "/Plant.y", "seconds": 2.0}),
        (14, "ApplyRhai", {"code": "let n = 7; this.counter = || { n *= 2; n }", "target": "/Pilot"}),
        (22, "ReleasePort", {"api_id": "/Plant", "name": "u"}),
        (31, "RunScenario", {"target": "/Pilot", "source": PILOT.replace("0.8", "params.lag"), "params": {"lag": 0.3}}),
        (44, "SetScenarioPaused", {"target": "/Pilot", "paused": True}),
        (52, "SetScenarioPaused", {"target": "/Pilot", "paused": False}),
    ]
    assert_restores(Launch(twin), (9, 17, 27, 35, 48, 60), commands)


def test_a_finer_run(twin):
    assert_restores(Launch(twin, refinement=4), (9, 31, 50), last=70)


def test_a_forgotten_attribute_is_found(twin, monkeypatch):
    monkeypatch.setattr(EventBus, "SAVED", ("unsampled", "undelivered"))
    with pytest.raises(AssertionError, match="at tick 30"):
        assert_restores(Launch(twin), [30])


def test_a_scripted_case(tmp_path):
    case = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
    model = "package P { requirement <R> r; verification def V { objective { verify r; } } }"
    script = (
        """fn on_tick(me) { report_verdict([t_max(get(find("/A"), "u") + (get(me, "v") ?? 0), 2, "u")], "t", "V"); }"""
    )
    files = {"twin.toml": MANIFEST + case, "p.rhai": script, "r.sysml": model}
    twin = write_twin(tmp_path, ticking(0.1) + prim("A", "double inputs:u = 1") + program("P", "p.rhai"), files)
    assert_restores(Launch(str(twin), until=1), [4])


def test_task_trees(tmp_path):
    chance = random.Random(0)
    trees = [random_tree(chance, 3).replace("|me| 1", '|me| emit("did")') for _ in range(25)]
    files = {f"{at}.rhai": f"fn task(me) {{ repeat(9, force_ok({tree})) }}" for at, tree in enumerate(trees)}
    scene = "".join(program(f"S{at}", f"{at}.rhai") for at in range(len(trees)))
    assert_restores(Launch(str(write_twin(tmp_path, scene, files)), 1), (1, 4, 9, 15, 22))


def test_an_autopilot(tmp_path):
    route = f'<Sequence><Timeout msec="3000">{piloting.NEAR}</Timeout><Sleep msec="500"/>{piloting.FAR}</Sequence>'
    script = 'fn task(me) { seq([wait(0.1), once(|me| cmd("EngageAutopilot", #{vessel: me}))]) }'
    outcome = assert_restores(Launch(str(piloting.twin(tmp_path, route, script)), 6), (3, 40, 105, 200))
    assert "route.complete" in {it.name for it in outcome.events}


@stages.ON_BOTH_ENGINES
def test_bodies_that_land_are_steered_and_part(tmp_path, planar):
    hinge = stages.joint("Revolute", "A", "B", axis="Z", anchors=[(0.75, 0, 0), (-0.75, 0, 0)])
    bodies = stages.box("A", at=(0, 0.7, 0)), stages.ball("B", "double inputs:mass = 10", at=(1.5, 0.7, 0))
    script = """fn task(me) { seq([
        wait(0.3), once(|me| set(find("/J"), "angle", 0.4)), wait(0.5), once(|me| set(find("/B"), "mass", 14.0)),
        wait(0.5), once(|me| detach_joint(find("/J")))
    ]) }"""
    scene = stages.world(stages.ground(), *bodies, hinge, prim("W", program("S", "s.rhai")), planar=planar)
    twin = judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x < 1e9", "port: /A.contact_force", 2.5)
    assert_restores(Launch(str(twin)), (10, 35, 60, 79, 100))


def test_long_steps(tmp_path):
    scene = strides.CLOCK + strides.fed("Lag", "Lag.mo", "Heat", "double inputs:tau = 9000")
    scene += strides.fed("Heat", "Thermostat.mo", "Lag")
    twin = judged_twin(tmp_path, scene, strides.FILES, "s.x < 7", "port: /Lag.y, take: max", 24_000)
    assert_restores(Launch(str(twin)), (17_000, 19_500, 22_000), [(21_001, "EmitEvent", {"name": "cut"})])


@stages.ON_BOTH_ENGINES
def test_bodies_that_sleep_and_wake(tmp_path, planar):
    push = 'once(|me| set(find("/A"), "force_x", {}))'
    script = f"fn task(me) {{ seq([wait(9000.0), {push.format(30.0)}, wait(0.5), {push.format(0.0)}]) }}"
    box, policy = stages.box("A", "double inputs:force_x = 0", at=(0, 0.5, 0)), prim("W", program("S", "s.rhai"))
    twin = write_twin(tmp_path, stages.world(stages.ground(), box, policy, planar=planar, tick=0.1), {"s.rhai": script})
    outcome = assert_restores(Launch(str(twin), 20_000), (900, 50_000, 90_003, 150_000))
    assert (outcome.ports["/A.position_x"] > 0.1, outcome.ports["/A.speed"]) == (True, 0)
