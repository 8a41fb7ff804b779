"""Many instances of one model take another path through the fused step."""

import pytest

from twins import run, samples, write_twin

MODEL = """
    model Pump
      parameter Real drag = 1;
      input Real u;
      output Real w(start = drag, fixed = true);
      output Boolean fast = w > 2;
    equation
      der(w) = 5 + sin(u + time) - drag * w * abs(w);
    end Pump;
"""


def ring(size):
    return "".join(
        f'def Scope "P{at}" (prepend apiSchemas = ["LunCoProgramAPI"])\n{{\n'
        f"    uniform asset info:sourceAsset = @Pump.mo@\n    double inputs:drag = {0.5 + at / 10}\n"
        f"    float inputs:u.connect = </P{(at + 1) % size}.outputs:w>\n}}\n"
        for at in range(size)
    )


def test_a_crowd_steps_as_its_instances_would_one_by_one(tmp_path, monkeypatch):
    twin = write_twin(tmp_path, ring(15), {"Pump.mo": MODEL})
    together = samples(run(twin, 3))
    monkeypatch.setattr("luncosim_runtime.modelica.group._CROWD", 100)
    for name, values in samples(run(twin, 3)).items():
        assert together[name] == pytest.approx(values, rel=1e-9), name
    assert list(together["/P0.fast"][[0, -1]]) == [0, 1]
