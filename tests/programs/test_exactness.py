"""A program's answers are named and exact, repeat, and end well. A NaN is excused only where it is dealt with."""

import shutil
import subprocess

import pytest

from programs.benches import CASE, LOCKSTEP, bench, class_with, example, fault_of
from programs.test_lockstep import script, shell
from twins import command, program, run, ticking, write_twin

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
NUMPY = "import numpy as np"
ROOT = "np.sqrt(0.5 - time)"
ENERGY = 'double outputs:energy (customData = {string unit = "J"})'


def heater(folder, *edits):
    source = example("programs.md", "c")
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    lines = LOCKSTEP, "double inputs:temperature = 270"
    twin = bench(folder, "", *lines, files=CASE | {"heater.c": source}, name="heater")
    subprocess.run(["cc", "-w", "-o", "heater", "heater.c"], cwd=twin, check=True)
    return twin


@needs_cc
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("GET(time); GET(dt);", "GET(dt); GET(time);", "expected dt"),
        ("GET(temperature);", "temperature = 270;", "heater"),
        ("PUT(watts);", "PUT(energy);", "no value for watts"),
        ("PUT(watts);", "PUT(watts); PUT(on);", "for each output"),
        ("=%a", "=%.2f", "may have lost digits"),
        ("=%a", "=%d", "may have lost digits"),
        ("return 0;", "return 3;", "exited with status 3 after its last step"),
        ("return 0;", 'puts("fault the self-test failed");', "the self-test failed"),
    ],
)
def test_a_slip_in_the_manuals_program_is_a_fault(tmp_path, old, new, words):
    assert words in fault_of(heater(tmp_path, (old, new)))[2]


@needs_cc
def test_outputs_may_come_in_any_order_and_as_full_decimals(tmp_path):
    twin = heater(tmp_path, ("PUT(watts); PUT(energy);", "PUT(energy); PUT(watts);"), ("=%a", "=%.16e"))
    ports = run(twin, 2, trust=True).ports
    assert (ports["/P.watts"], ports["/P.energy"]) == (200, pytest.approx(400))


@needs_cc
def test_the_manuals_build_finds_a_value_that_is_never_used(tmp_path):
    (tmp_path / "a.c").write_text(example("programs.md", "c").replace("on * power", "on * 200"))
    built = subprocess.run(["cc", "-Wall", "-Werror", "-c", "a.c"], cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode and "power" in built.stderr


def test_a_run_whose_program_ended_badly_replays(tmp_path, capsys):
    outcome = run(shell(tmp_path, script() + "    exit 3\n"), 1, trust=True)
    assert outcome.status == "fault"
    assert command(capsys, "replay", outcome.record, "--trust")[1]["matches"]


def test_so_does_one_whose_script_faulted_as_it_stopped(tmp_path, capsys):
    twin = write_twin(tmp_path, ticking(0.1) + program("S", "s.rhai"), {"s.rhai": 'fn on_stop(me) { throw "x"; }'})
    outcome = run(twin, 1)
    assert outcome.status == "fault" and command(capsys, "replay", outcome.record)[1]["matches"]


def test_a_set_has_one_order_in_every_process(tmp_path):
    twin = bench(tmp_path, "import os\noutputs['y'] = int(''.join(set('123456789')))")
    assert run(twin, 0.1, trust=True).ports["/P.y"] == run(twin, 0.1, trust=True).ports["/P.y"]


@needs_cc
def test_one_that_ended_badly_is_no_evidence(tmp_path, capsys):
    twin = heater(tmp_path, ("return 0;", "abort();"))
    assert verdict(capsys, twin)[:2] == (1, "inconclusive")
    assert command(capsys, "coverage", twin)[1]["requirements"][0]["status"] == "inconclusive"


def verdict(capsys, twin):
    code, report = command(capsys, "verify", twin, "--trust")
    (row,) = report["requirements"]
    assert "shorten" not in row.get("reason", "")
    return code, row["status"], "for the same inputs and seed" in row.get("reason", "")


@needs_cc
def test_a_program_that_seeds_from_the_clock_is_no_evidence(tmp_path, capsys):
    seeded = "int main(void) {", "#include <time.h>\nint main(void) { srand(time(NULL));"
    twin = heater(tmp_path, seeded, ("on * power;", "on * power + 1.0 * rand() / RAND_MAX;"))
    assert verdict(capsys, twin) == (1, "inconclusive", True)


@pytest.mark.parametrize(
    ("draw", "repeats"),
    [("random.Random().random()", False), ("np.random.default_rng().random()", False), ("random.random()", True)],
)
def test_python_is_evidence_only_if_its_draws_are_seeded(tmp_path, capsys, draw, repeats):
    source = f"import random\n{NUMPY}\noutputs['energy'] = 100 + {draw}"
    expected = (0, "pass", False) if repeats else (1, "inconclusive", True)
    assert verdict(capsys, bench(tmp_path, source, ENERGY, files=CASE)) == expected


@pytest.mark.parametrize(
    "lines",
    [
        [f"self.y = max(0, {ROOT}) + float(np.where(time < 1, 1, 2))"],
        [f"where = {ROOT}", "self.y = max(0, where)"],
        [f"self.y = float(np.where({ROOT} > 0, 1, 2))"],
        [f"self.y = max(0, {ROOT})", "assert np.isfinite(self.y)"],
        ["with np.errstate(divide='ignore'):", f"    self.y = max(0, {ROOT})"],
    ],
)
def test_a_nan_is_not_excused_by_what_deals_with_another_value(tmp_path, lines):
    _, line, message = fault_of(bench(tmp_path, class_with(*lines, before=NUMPY)))
    assert ROOT in line and "made a NaN" in message


def test_a_nan_from_within_one_of_numpys_functions_is_the_callers(tmp_path):
    source = class_with("self.y = max(0, np.std([np.inf if time else 0]))", before=NUMPY)
    assert "np.std" in fault_of(bench(tmp_path, source))[1]


@pytest.mark.parametrize(
    "lines",
    [
        [f"r = 2 * {ROOT}", "self.y = 7 if np.isnan(r) else r"],
        ["self.y = mend(root(0.5 - time))"],
        ["a = np.array([0.5 - time])", "r = np.sqrt(a)", "r[a < 0] = 7", "self.y = r[0]"],
        ["r = np.zeros(1)", "r /= r", "self.y = np.nanmax([7, *r])"],
        ["with np.errstate(invalid='ignore'):", f"    self.y = max(7, {ROOT})"],
    ],
)
def test_a_nan_that_is_dealt_with_is_no_fault(tmp_path, lines):
    helpers = f"{NUMPY}\ndef root(x): return np.sqrt(x)\ndef mend(v): return np.nan_to_num(v, nan=7)"
    assert run(bench(tmp_path, class_with(*lines, before=helpers)), 1, trust=True).ports["/P.y"] == 7
