"""Limits as they are authored, and what preflight says of mistakes."""

import pytest

from luncosim_core.commands.alarms import Limits
from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import set_up
from physics.stages import ball, world
from twins import MODELS, command, prim, problems, program, wire, write_twin


def gain(folder, *lines):
    scene = program("Ramp", "Ramp.mo") + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), *lines)
    return write_twin(folder, scene, MODELS)


def limits_of(folder, **options):
    setup = set_up(Launch(str(folder), **options))
    assert not [item for item in setup.diagnostics if item.severity == "error"]
    return {setup.assembly.ports[slot].info.name: limits for slot, limits in setup.assembly.limits.items()}


def test_limits_go_on_undeclared_outputs_and_on_inputs(tmp_path):
    lines = "float lunco:limit:warningHigh:y = 0.3", "int lunco:limit:criticalLow:inputs:u = -2"
    twin = gain(tmp_path, *lines, "double lunco:limit:criticalHigh:y = None")
    assert limits_of(twin) == {"/Gain.y": Limits(warning_high=0.3), "/Gain.u": Limits(critical_low=-2)}


def test_a_plain_name_is_the_output_where_an_input_shares_it(tmp_path):
    ports = "double inputs:x = 1", wire("outputs:x", "/A.inputs:x")
    limits = "double lunco:limit:warningHigh:x = 2", "double lunco:limit:warningHigh:inputs:x = 3"
    found = limits_of(write_twin(tmp_path, prim("A", *ports, *limits)))
    assert found == {"/A.x": Limits(warning_high=2), "/A.inputs:x": Limits(warning_high=3)}


def test_a_body_port_takes_a_limit(tmp_path):
    twin = write_twin(tmp_path, world(ball("Ball", "double lunco:limit:criticalHigh:speed = 3")))
    ((name, limits),) = limits_of(twin).items()
    assert (name.endswith("/Ball.speed"), limits) == (True, Limits(critical_high=3))


def test_set_changes_and_adds_limits_under_either_spelling(tmp_path):
    twin = gain(tmp_path, "double lunco:limit:warningHigh:y = 1")
    values = {"/Gain.lunco:limit:warningHigh:outputs:y": "2", "/Gain.lunco:limit:warningLow:y": "-1e1"}
    assert limits_of(twin, values=values) == {"/Gain.y": Limits(warning_low=-10, warning_high=2)}


@pytest.mark.parametrize(
    ("code", "mistake"),
    [
        ("missing-port", "double lunco:limit:warningHigh:yy = 1"),
        ("missing-port", "double lunco:limit:warningHigh:inputs:y = 1"),
        ("bad-value", 'string lunco:limit:warningLow:y = "1"'),
        ("bad-value", "bool lunco:limit:warningLow:y = true"),
        ("bad-value", "double lunco:limit:warningLow:y = nan"),
        ("bad-value", "double lunco:limit:warningLow:y.connect = </Ramp.outputs:y>"),
        ("bad-value", "rel lunco:limit:warningLow:y = </Ramp>"),
        ("bad-value", "double lunco:limit:warningLow:y = 6"),
        ("bad-value", "double lunco:limit:criticalLow:y = 6"),
        ("bad-value", "double lunco:limit:warnHigh:y = 6"),
        ("bad-value", "double lunco:limit:warningLow = 1"),
    ],
)
def test_a_mistake_is_an_error_on_its_line(tmp_path, capsys, code, mistake):
    twin = gain(tmp_path, "double lunco:limit:warningHigh:y = 5", mistake)
    assert problems(capsys, twin) == [(code, "scene.usda", mistake)]


def test_mistakes_are_reported_together(tmp_path, capsys):
    twin = gain(
        tmp_path,
        "double lunco:limit:warningHigh:y = 5",
        "double lunco:limit:warningHigh:outputs:y = 5",
        "double lunco:limit:high:y = 5",
        "double lunco:limit:warningLow:v = 5",
    )
    assert sorted(code for code, *_ in problems(capsys, twin)) == ["bad-value", "bad-value", "missing-port"]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("criticalHigh:y=4", "above its criticalHigh of 4"),
        ("criticalHigh:y=hot", "give a finite number"),
        ("criticalHigh:z=9", "limits no port"),
        ("criticalHi:y=9", "did you mean criticalHigh?"),
    ],
)
def test_a_mistake_in_set_is_laid_at_the_command_line(tmp_path, capsys, setting, said):
    twin = gain(tmp_path, "double lunco:limit:warningHigh:y = 5")
    code, report = command(capsys, "run", twin, "--until", 1, "--set", f"/Gain.lunco:limit:{setting}")
    (problem,) = report["diagnostics"]
    assert (code, problem["file"], said in problem["message"]) == (2, "--set", True)
