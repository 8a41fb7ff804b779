"""Noise and matrices behind the standard library's C entry points, reached through a small library of our own."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica import ModelSource, compile_models
from modelica.bench import Bench

LIBRARY = """package Modelica
  function draw input Integer old[2]; output Real x; output Integer new[2];
    external "C" ModelicaRandom_xorshift64star(old, new, x); end draw;
  function solve input Real A[:, :]; input Real b[:]; output Real x[size(b, 1)]; output Integer info;
    external "FORTRAN 77" dgesv(A, x, info); end solve;
  block Open input Real a; Boolean slips = a > 0; Boolean holds = a <= 0; end Open;
end Modelica;
"""
MODELS = {
    "Noisy": """model Noisy
      Integer state[2](start = {12345, -678}, each fixed = true); discrete Real x(start = 0, fixed = true);
    equation when sample(0, 1) then (x, state) = Modelica.draw(pre(state)); end when; end Noisy;""",
    "Solved": """model Solved
      input Real u = 1; Real x[3] = Modelica.solve([u, 2, 1; 3, 1, 0; 1, u, 5], {1, 2, 3}); end Solved;""",
    "Rounded": """model Rounded
      Real x(start = 0, fixed = true); Modelica.Open open(a = (x + 10) - (x / 3 + 10) - 2 * x / 3 + max(0, x - 1));
    equation der(x) = 1; end Rounded;""",
    "Forged": """model Forged
      function solve input Real A[:, :]; input Real b[:]; output Real x[size(b, 1)]; external dgesv(A, x); end solve;
      Real x[1] = solve([2], {1}); end Forged;""",
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    (root / "Modelica.mo").write_text(LIBRARY)
    sources = {name: ModelSource(Path(f"{name}.mo"), (root,), text=text) for name, text in MODELS.items()}
    results = compile_models(list(sources.values()))
    return {name: results[source] for name, source in sources.items()}


def test_noise_in_floats_has_the_bits_of_whole_numbers(models):
    bench, word = Bench(models["Noisy"], tick_s=1), (-678 << 32 | 12345) % 2**64
    for _ in range(20):
        word ^= word >> 12
        word ^= word << 25 & 2**64 - 1
        word = (word ^ word >> 27) * 2685821657736338717 % 2**64
        assert bench.step()["x"] == (word - (word >> 63 << 64)) * 2.0**-64 + 0.5


@pytest.mark.parametrize("u", [0, 1, -40])
def test_a_matrix_that_varies_is_solved_with_pivots(models, u):
    bench = Bench(models["Solved"]).step(u=u)
    assert [bench[f"x[{at}]"] for at in (1, 2, 3)] == approx(
        np.linalg.solve([[u, 2, 1], [3, 1, 0], [1, u, 5]], [1, 2, 3])
    )


def test_rounding_does_not_switch_a_relation_of_the_standard_library(models):
    bench = Bench(models["Rounded"], tick_s=0.03)
    assert {(bench.step()["open.slips"], bench["open.holds"]) for _ in range(33)} == {(0, 1)}
    assert (bench.step()["open.slips"], bench["open.holds"]) == (1, 0)


def test_only_the_standard_librarys_own_functions_are_known_by_name(models):
    assert isinstance(models["Forged"], InputError)
    assert "external function" in str(models["Forged"])
