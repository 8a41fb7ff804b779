"""What a stride, a sleep or a long period must not hide."""

import math

import pytest

from judged import judged_twin, ran, verified
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.verify import verify
from physics import stages
from twins import prim, program, run, samples, ticking, write_twin

# It peaks at 350 after 30,000 s, and is over 349.9999 for 160 s.
CREST = {
    "A.mo": """model A output Real y = 300 + 50 * cos((time - 30000) / 40000);
        output Real ramp = time / 100; output Real sum = y + ramp; end A;"""
}
SCENE = ticking(1) + program("A", "A.mo")


@pytest.mark.parametrize(
    "gate", ["/A.y > 349.9999", "not (/A.y <= 349.9999)", "/A.sum - /A.ramp > 349.9999", "/A.y * /A.y > 122499.93"]
)
def test_a_window_opens_where_its_port_only_grazes_the_threshold(tmp_path, gate):
    measure = f"take: duration, while: {gate}"
    row = ran(judged_twin(tmp_path, SCENE, CREST, "s.x <= 40 [s]", measure, 40000, "attribute x : DurationValue;"))
    assert (row.status, row.observed) == ("fail", pytest.approx(80000 * math.acos(1 - 2e-6), abs=1))


@pytest.mark.parametrize(
    ("constraint", "take", "status"),
    [("s.x <= 349.99999", "", "fail"), ("s.x <= 349.99999", ", take: max", "fail"), ("s.x <= 350.00001", "", "pass")],
)
def test_a_limit_is_broken_where_its_port_only_grazes_it(tmp_path, constraint, take, status):
    assert ran(judged_twin(tmp_path, SCENE, CREST, constraint, f"port: /A.y{take}", 40000)).status == status


def test_an_alarm_is_raised_where_its_port_only_grazes_the_limit(tmp_path):
    scene = ticking(1) + program("A", "A.mo", "double lunco:limit:warningHigh:y = 349.99999")
    outcome = run(write_twin(tmp_path, scene, CREST), 40000)
    assert max(samples(outcome)["/A.y"]) > 349.99999


@pytest.mark.parametrize("motion", ["velocity = (8e-9, 0, 0)", "velocity = (0, 1e-11, 0)"])
def test_a_body_that_nothing_bears_coasts_however_slowly(tmp_path, motion):
    world = prim("World", "double lunco:physics:tick = 1", "float physics:gravityMagnitude = 0", kind="PhysicsScene")
    body = f"""def Sphere "B" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])
        {{\nfloat physics:mass = 1000\nvector3f physics:{motion}\n}}"""
    ports = samples(run(write_twin(tmp_path, f"{world}\n{body}"), 400))
    speed = ports["/B.velocity_x"][0] + ports["/B.velocity_y"][0]
    assert ports["/B.position_x"][-1] + ports["/B.position_y"][-1] == pytest.approx(400 * speed, rel=1e-3)


@pytest.mark.parametrize(
    ("when", "lines", "status", "is_noted"),
    [
        ("0.9 < time % 6 < 1.1", (), "inconclusive", False),
        ("20001 <= time < 20002", (), "inconclusive", False),
        ("False", (), "pass", True),
        ("False", ("bool lunco:program:sampled = true",), "pass", False),
    ],
)
def test_a_program_with_a_long_period_is_seen_at_other_phases(tmp_path, when, lines, status, is_noted):
    source = f"""from luncosim_core.program import Output
class P:
    p = Output(discrete=True)
    def step(self, time, dt):
        self.p = 500 if {when} else 10
"""
    scene = ticking(1) + program("P", "p.py", "double lunco:program:communicationPeriod = 6", *lines)
    twin = judged_twin(tmp_path, scene, {"p.py": source}, "s.x <= 100", "port: /P.p", 36000)
    row = verify(Launch(str(twin), trust=True), jobs=1).requirements[0]
    assert (row.status, "is not ruled out" in row.reason) == (status, is_noted)
    assert (row.uncertainty is None) == is_noted


@pytest.mark.parametrize(("take", "after"), [("max", -0.0001), ("last", 0)])
def test_the_bar_covers_an_overshoot_that_both_runs_share(tmp_path, take, after):
    """Both see 10.6 passed at 11, with a tick of 1 s and with half of that."""
    files = {
        "A.mo": "model A input Real u = 1; output Real y(start = 0, fixed = true); equation der(y) = u; end A;",
        "p.rhai": f"""fn task(me) {{ seq([wait_until(|me| get(find("/A"), "y") > 5.3 * 2.0),
            once(|me| set(find("/A"), "u", {after}))]) }}""",
    }
    scene = SCENE + program("P", "p.rhai")
    row = verified(judged_twin(tmp_path, scene, files, "s.x <= 20", f"port: /A.y, take: {take}", 20000))
    assert row.status == "pass", row.reason
    assert row.observed - 10.6 <= row.uncertainty <= 3


@stages.ON_BOTH_ENGINES
def test_a_ball_rolls_on_however_slowly(tmp_path, planar):
    rolling = (
        "vector3f physics:velocity = (5e-9, 0, 0)",
        f"vector3f physics:angularVelocity = (0, 0, {-math.degrees(5e-9)})",
    )
    ball = stages.ball("B", *rolling, radius=1, at=(0, 1, 0))
    ports = samples(run(write_twin(tmp_path, stages.world(stages.ground(), ball, tick=0.1, planar=planar)), 60))
    assert ports["/B.position_x"][-1] == pytest.approx(60 * 5e-9, rel=0.05)


def test_a_flag_in_percent_opens_where_it_only_grazes_a_half(tmp_path):
    model = {"A.mo": 'model A output Real y(unit = "%") = 50.0001 * cos((time - 30000) / 40000); end A;'}
    measure, attribute = "take: duration, while: /A.y", "attribute x : DurationValue;"
    row = ran(judged_twin(tmp_path, SCENE, model, "s.x <= 40 [s]", measure, 40000, attribute))
    assert (row.status, row.observed) == ("fail", pytest.approx(80000 * math.acos(50 / 50.0001), abs=1))
