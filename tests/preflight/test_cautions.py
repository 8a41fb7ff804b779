import pytest

from twins import MODELS, command, line_of, prim, program, ticking, wire, write_twin

INTENDED = "bool lunco:feedback = true"
MEAN = "double lunco:factor:u = 0.5"
PLANE = prim("World", "uniform bool lunco:physics:planar = true", kind="PhysicsScene")


def gain(name, *sources, period=1, more=""):
    return program(
        name, "Gain.mo", wire("inputs:u", *(f"/{source}.outputs:y" for source in sources)), every(period), more
    )


def every(seconds):
    return f"double lunco:program:communicationPeriod = {seconds}"


def body(name, *lines):
    meta = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    return prim(name, *lines, kind="Sphere", meta=meta)


@pytest.fixture
def warned(tmp_path, capsys):
    def check(scene):
        code, report = command(capsys, "check", write_twin(tmp_path, scene, MODELS))
        assert code == 0, report
        return [(item["code"], item["message"].partition(";")[0], line_of(item)) for item in report["diagnostics"]]

    return check


def test_each_loop_is_told_once_with_its_delay(warned):
    scene = ticking(0.5) + gain("A", "C") + gain("B", "A") + gain("C", "B") + gain("Tail", "C") + gain("Self", "Self")
    assert warned(scene) == [
        (
            "delayed-loop",
            "the loop /A -> /B -> /C -> /A runs with a delay of 3 s (6 ticks)",
            wire("inputs:u", "/C.outputs:y"),
        ),
        (
            "delayed-loop",
            "the loop /Self -> /Self runs with a delay of 1 s (2 ticks)",
            wire("inputs:u", "/Self.outputs:y"),
        ),
    ]


def test_a_mark_excuses_only_the_loops_through_its_prim(warned):
    def loops(on_a, on_b):
        scene = ticking(1) + gain("A", "B", more=on_a) + gain("B", "A", "C", more=f"{on_b}\n{MEAN}") + gain("C", "B")
        return [message for code, message, _ in warned(scene) if code == "delayed-loop"]

    assert loops("", "") == ["the loop /A -> /B -> /A runs with a delay of 2 s (2 ticks), and shares loops with /C"]
    assert loops(INTENDED, "") == ["the loop /B -> /C -> /B runs with a delay of 2 s (2 ticks)"]
    assert loops("", INTENDED) == []


def test_a_loop_closes_through_a_joint_but_not_between_free_bodies(warned):
    scene = (
        PLANE
        + body("A", "rel physics:filteredPairs = </B>")
        + body("B", wire("inputs:force_y", "/A.outputs:contact_force"))
    )
    joint = prim("Weld", "rel physics:body0 = </A>", "rel physics:body1 = </B>", kind="PhysicsFixedJoint")
    assert warned(scene) == []
    assert [message for _, message, _ in warned(scene + joint)] == [
        "the loop /A -> /A runs with a delay of 0.0166667 s (1 tick)"
    ]


def test_a_consumer_faster_than_its_source_is_found_through_forwarding(warned):
    source = program("Slow", "Ramp.mo", every(2)) + prim("Relay", wire("outputs:y", "/Slow.outputs:y"))
    scene = (
        ticking(1) + source + gain("Fast", "Relay") + gain("Same", "Slow", period=2) + gain("Slower", "Slow", period=4)
    )
    message = "/Fast.u is read every 1 s, but /Slow supplies it only every 2 s"
    assert warned(scene) == [("fast-consumer", message, wire("inputs:u", "/Relay.outputs:y"))]


def test_errors_come_before_warnings(tmp_path, capsys):
    scene = ticking(1) + program("A", "Gain.mo", "double inputs:kk = 1", "double inputs:u = 1") + gain("B", "Aa")
    code, report = command(capsys, "check", write_twin(tmp_path, scene, MODELS), "--allow", "unknown-input")
    assert code == 2
    assert [(item["code"], item["message"].partition("; ")[2]) for item in report["diagnostics"]] == [
        ("missing-prim", "did you mean /A?"),
        ("unknown-input", "did you mean k?"),
    ]
