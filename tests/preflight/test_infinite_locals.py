"""A local variable may be infinite until something reads it."""

from math import exp, inf

import pytest

from twins import command, prim, program, run, samples, wire, write_twin

FILES = {
    "Tank.mo": """model Tank
          parameter Real drain = 0;
          output Real level(start = 1, fixed = true);
          Real time_left = level / drain;
        equation
          der(level) = -level;
        end Tank;"""
}


def test_an_unread_one_is_no_fault(tmp_path, capsys):
    folder = write_twin(tmp_path, program("T", "Tank.mo"), FILES)
    ports = samples(run(folder, 1))
    assert (ports["/T.level"][-1], ports["/T.time_left"][-1]) == (pytest.approx(exp(-1), rel=1e-5), inf)
    assert command(capsys, "run", folder, "--until", 1)[0] == 0


@pytest.mark.parametrize(
    "scene",
    [
        program("T", "Tank.mo", "double lunco:limit:warningLow:time_left = 1"),
        program("T", "Tank.mo") + prim("Shown", wire("outputs:v", "/T.outputs:time_left")),
    ],
)
def test_one_that_is_read_is_a_fault(tmp_path, scene):
    assert [it.code for it in run(write_twin(tmp_path, scene, FILES), 1).diagnostics] == ["non-finite"]
