"""A trial is set up from what earlier ones left, and must not show it."""

import gc
import os
import random
import subprocess
import sys
import weakref
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from luncosim_core.folders import state_folder
from luncosim_core.launch import Launch, Outcome
from luncosim_core.studies import StudyJob, Trial
from luncosim_runtime.kinds import physics
from luncosim_runtime.run.simulation import Simulation
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.verification import Monitors
from twins import MANIFEST, MODELS, over, prim, program, samples, wire, write_twin

SOLID = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
MODEL = """
package P {
    part def Cart { attribute height : ISQ::LengthValue; }
    part cart : Cart;
    requirement <'R'> low { require constraint { cart.height <= 1.9 [SI::m] } }
    verification def Fall { objective { verify low; } }
}
"""
CASE = (
    "case: P::Fall\nscene: scene.usda\nuntil: 0.5\nmeasures:\n  cart.height: {port: /W/Rig/A.position_y, take: last}\n"
)
SCRIPTED = '[[verification.cases]]\nname = "P::Fall"\nscene = "scene.usda"\nverdict_channel = "LOOK"\n'
# Its constants and its module would carry a change over, if runs shared them.
SCRIPT = """
import "steps" as steps;
const SEEN = [1.0];
fn on_start(me) { this.seen = SEEN; this.seen.push(2.0); query("ListLimits"); }
fn on_tick(me) {
    let push = param(find("/W/Plan"), "push", 0.0);
    set(find("/W/Gain"), "u", steps::scaled(push) * this.seen.len());
    if sim_tick() == 20 { emit("LOOK", if push < 5.0 { "PASS" } else { "FAIL" }); }
}
"""
VARIED = {
    "/W/Rig/A.physics:mass": (1, 9),
    "/W/Rig/B.physics:density": (5, 50),
    "/W/Rig/B.radius": (0.1, 0.4),
    "/W/Rig.xformOp:translate": "({}, 1, 0)",
    "/W/Rig/B.xformOp:translate": "(2, {}, 0)",
    "/W/Rig/A.physics:velocity": "(0, {}, 0)",
    "/W/Rig/Hinge.physics:lowerLimit": (-30, -5),
    "/W/Rig/B.physics:rigidBodyEnabled": ["true", "false"],
    "/W/Gain.inputs:k": (1, 3),
    "/W/Gain.inputs:b": (-1, 1),
    "/W/Gain.lunco:program:communicationPeriod": ["0.05", "0.1", "0.25"],
    "/W/Plan.lunco:param:push": (0, 4),
    "/W/Moon.physics:gravityMagnitude": (1, 9),
}


def placed(x, y):
    return f"double3 xformOp:translate = ({x}, {y}, 0)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def bench_of(folder, planar="true", scripted=False):
    first = "double radius = 0.3", "float physics:mass = 2", wire("inputs:force_y", "/W/Gain.outputs:y")
    ends = "rel physics:body0 = </W/Rig/A>", "rel physics:body1 = </W/Rig/B>", 'token physics:axis = "Z"'
    light, heavy = (over("Rig", over("B", f"float physics:density = {density}")) for density in (10, 90))
    scene = prim(
        "W",
        prim(
            "Moon", f"bool lunco:physics:planar = {planar}", "float physics:gravityMagnitude = 2", kind="PhysicsScene"
        ),
        prim(
            "Rig",
            *placed(0, 1),
            prim("A", *first, *placed(0, 1), kind="Sphere", meta=SOLID),
            prim("B", "double radius = 0.2", *placed(2, 1), kind="Sphere", meta=SOLID),
            prim("Hinge", *ends, kind="PhysicsRevoluteJoint"),
            kind="Xform",
        ),
        program("Gain", "Gain.mo", "double inputs:u = 0", "double inputs:k = 2"),
        prim("Plan", "double lunco:param:push = 1"),
        program("Policy", "policy.rhai"),
        f'variantSet "load" = {{\n"light" {{\n{light}}}\n"heavy" {{\n{heavy}}}\n}}',
        kind="Xform",
        meta='prepend variantSets = "load"\nvariants = {\nstring load = "light"\n}',
    )
    model = MODEL.replace("require constraint { cart.height <= 1.9 [SI::m] }", "") if scripted else MODEL
    files = {"model.sysml": model, "policy.rhai": SCRIPT, "Gain.mo": MODELS["Gain.mo"]}
    files |= {"steps.rhai": "fn scaled(x) { x * 1.5 }"}
    files |= {"twin.toml": MANIFEST + SCRIPTED} if scripted else {"fall.verify.yaml": CASE}
    return Bench(StudyJob(Launch(str(write_twin(folder, scene, files))), "P::Fall"))


def drawn(chance, spread):
    if isinstance(spread, list):
        return chance.choice(spread)
    return spread.format(chance.uniform(0, 1)) if isinstance(spread, str) else str(chance.uniform(*spread))


def sequence(seed):
    """Each attribute is varied in some trials that share an open stage. Those of different stages take turns."""
    chance, targets, changes = random.Random(seed), list(VARIED), []
    chance.shuffle(targets)
    for group in (targets[at::3] for at in range(3)):
        load = "light" if "/W/Rig/B.physics:density" in group else "heavy"  # a choice that is overruled is refused
        variants = chance.choice([{}, {"/W:load": load}, {"/W:load": "light"}])
        changes += [({name: drawn(chance, VARIED[name]) for name in group}, variants) for _ in range(3)]
        changes.append((changes[-1][0] | {group[-1]: "junk"}, variants))
    chance.shuffle(changes)
    return [Trial(number, values=values, variants=variants) for number, (values, variants) in enumerate(changes, 1)]


@pytest.mark.parametrize(("planar", "seed"), [("true", 1), ("false", 2)])
def test_a_trial_equals_a_fresh_run_bit_for_bit(tmp_path, monkeypatch, planar, seed):
    bench, trials = bench_of(tmp_path, planar), sequence(seed)
    blocks, feed = [], Monitors.feed
    monkeypatch.setattr(Monitors, "feed", lambda *given: (blocks.append(given[2].copy()), feed(*given)))
    made = []
    for trial in trials:
        made.append((bench.run(trial), b"".join(block.tobytes() for block in blocks)))
        blocks.clear()
    command = [sys.executable, Path(__file__).with_name("fresh_runs.py")]
    launches = msgspec.json.encode([bench.launch_of(trial) for trial in trials])
    printed = subprocess.run(command, input=launches, stdout=subprocess.PIPE, check=True).stdout
    for (result, rows), fresh in zip(made, msgspec.json.decode(printed, type=list[Outcome]), strict=True):
        assert result.status == fresh.status
        if result.status == "refused":
            assert result.problem == fresh.diagnostics[0]
            continue
        *ports, _time = samples(fresh).values()
        assert rows == np.column_stack(ports).tobytes()
        [ours], [theirs] = result.requirements, fresh.requirements
        assert ours.margin is not None
        assert replace(ours, extremes=()) == replace(theirs, record="")
    assert len({rows for result, rows in made if result.status == "finished"}) >= 7


def test_a_value_that_only_an_earlier_trial_read_is_refused(tmp_path):
    bench = bench_of(tmp_path)
    trials = (Trial(1, values={"/W/Rig/B.physics:mass": it, "/W/Rig/B.physics:density": "5"}) for it in "030")
    assert [bench.run(trial).status for trial in trials] == ["finished", "refused", "finished"]


def test_a_script_gives_a_scripted_case_its_verdict(tmp_path):
    bench = bench_of(tmp_path, scripted=True)
    results = [bench.run(Trial(1, values={"/W/Plan.lunco:param:push": push})) for push in "161"]
    assert [(it.status, it.requirements[0].status) for it in results] == [
        ("finished", it) for it in ("pass", "fail", "pass")
    ]


def test_an_unexpected_exception_is_one_trials_fault(tmp_path, monkeypatch):
    bench, closed = bench_of(tmp_path), []
    before = bench.run(Trial(1))
    with monkeypatch.context() as patch:
        patch.setattr(Monitors, "feed", lambda *_: 1 / 0)
        patch.setattr(Simulation, "close", lambda _: closed.append(True))
        broken = bench.run(Trial(2))
    assert (broken.status, broken.problem.code, closed) == ("fault", "internal", [True])
    assert bench.run(Trial(3)).requirements == before.requirements


@pytest.mark.parametrize("planar", ["true", "false"])
def test_trials_leave_no_files_and_few_engines(tmp_path, monkeypatch, planar):
    bench, engines, build = bench_of(tmp_path, planar), weakref.WeakSet(), physics.engine_for
    monkeypatch.setattr(physics, "engine_for", lambda *given: engines.add(made := build(*given)) or made)
    state = Path(os.environ["XDG_STATE_HOME"])
    state_folder("evidence")  # whichever run comes first makes it, empty
    files = {*state.rglob("*"), *tmp_path.rglob("*")}
    gc.disable()
    try:
        for number in range(8):
            assert bench.run(Trial(1, values={"/W/Rig.xformOp:translate": f"({number}, 1, 0)"})).status == "finished"
    finally:
        gc.enable()
    assert len(engines) <= 5
    assert {*state.rglob("*"), *tmp_path.rglob("*")} == files
