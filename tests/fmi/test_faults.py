"""FMUs that misbehave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from twins import command, line_of, run, samples

CLI = [sys.executable, "-c", "import sys; from luncosim_tui.cli import main; sys.exit(main(sys.argv[1:]))"]


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def eventually(condition):
    for _ in range(6000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize(
    ("version", "trouble", "code", "words", "calls"),
    [
        (2, "fail", "fmu-error", "returned error from fmi2DoStep at 0.3 s (last messages: valve 7 stuck)", ["free"]),
        (3, "fail", "fmu-error", "returned error from fmi3DoStep at 0.3 s (last messages: valve 7 stuck)", ["free"]),
        (2, "die", "fmu-error", "returned fatal from fmi2DoStep at 0.3 s (last messages: memory corrupt)", []),
        (3, "die", "fmu-error", "returned fatal from fmi3DoStep at 0.3 s (last messages: memory corrupt)", []),
        (2, "discard_always", "fmu-error", "returned discard from fmi2DoStep", ["terminate", "free"]),
        (3, "discard_always", "fmu-error", "returned discard from fmi3DoStep", ["terminate", "free"]),
        (2, "pend_then_fail", "fmu-error", "returned error from fmi2DoStep", ["free"]),
        (3, "chatter", "fmu-error", "is stuck in events at 0.325 s", ["terminate", "free"]),
        (3, "stall", "fmu-error", "is stuck in events at 0.3 s", ["terminate", "free"]),
        (3, "overshoot", "fmu-error", "returned early at 0.5 s, outside its step", ["terminate", "free"]),
        (2, "crash", "fmu-crash", r"in a step (last messages: about to \x1b[31mcrash)", []),
        (3, "exit", "fmu-crash", "exited with status 3 in a step (last messages: no licence)", []),
        (3, "hang", "fmu-timeout", "did not answer within 2 s in a step (last messages: entering the loop)", []),
    ],
)
def test_a_fault_names_the_fmu_and_the_record_survives(kit, version, trouble, code, words, calls):
    timeout = f"double lunco:program:timeout = {2 if trouble == 'hang' else 60}"
    outcome = run(kit.twin(version, kit.prim("double inputs:u = 2", timeout, trouble=trouble)), 1, trust=True)
    (fault,) = [item for item in outcome.diagnostics if item.severity == "error"]
    assert (fault.code, Path(fault.file).name) == (code, "scene.usda")
    assert "/W/Probe" in fault.message
    assert "FMU Probe" in fault.message
    assert words in fault.message
    ports = samples(outcome)
    assert ports["/W/Probe.x"][:4] == pytest.approx([0, 0.2, 0.4, 0.6])
    assert not running(int(ports["/W/Probe.pid"][0]))
    log = kit.folder / "calls"
    assert (log.read_text().split() if log.exists() else []) == calls


@pytest.mark.parametrize(
    ("line", "trouble", "words"),
    [
        (
            "",
            "refuse_zero",
            "returned error from fmi2ExitInitializationMode at 0 s (last messages: u must not be zero)",
        ),
        ("double inputs:n = 3e9", "none", "n is of type Integer and cannot hold 3000000000.0"),
    ],
)
def test_a_failure_to_initialise_is_a_fault(kit, capsys, line, trouble, words):
    code, report = command(capsys, "run", kit.twin(2, kit.prim(line, trouble=trouble)), "--until", 1, "--trust")
    assert code == 1
    assert words in report["diagnostics"][-1]["message"]


def test_a_parameter_that_its_type_cannot_hold_is_refused(kit, capsys):
    words = "--until", 1, "--trust", "--set", "/W/Probe.inputs:trouble=0.5"
    code, report = command(capsys, "run", kit.twin(2, kit.prim()), *words)
    assert code == 2
    assert "/W/Probe.trouble is of type Integer and cannot hold 0.5" in report["diagnostics"][-1]["message"]


@pytest.mark.parametrize(("broken", "words"), [(0, "could not be instantiated"), (1, "cannot be loaded")])
def test_a_binary_that_does_not_load_or_match_is_a_fault(kit, capsys, broken, words):
    twin = kit.twin(3, kit.prim())
    entries = kit.entries(3)
    name = list(entries)[broken]
    kit.pack(entries | {name: b"not a library" if broken else entries[name].replace("probe-token", "other")})
    code, report = command(capsys, "run", twin, "--until", 1, "--trust")
    assert code == 1
    assert f"FMU Probe {words}" in report["diagnostics"][-1]["message"]
    assert "probe.fmu" in line_of(report["diagnostics"][-1])


def test_nothing_that_fmpy_or_an_fmu_prints_reaches_the_terminal(kit):
    twin = kit.twin(2, kit.prim(trouble="chat"))
    done = subprocess.run([*CLI, "run", twin, "--until", "1", "--trust", "--json"], capture_output=True, text=True)
    assert json.loads(done.stdout)["ticks"] == 10
    assert "chatter" not in done.stderr


def test_a_stuck_fmu_does_not_outlive_a_killed_run(kit):
    twin = kit.twin(3, kit.prim("double lunco:program:timeout = 600", trouble="meet"))
    marker, scratch = kit.folder / "1", kit.folder / "scratch"
    scratch.mkdir()
    words = [*CLI, "run", twin, "--until", "1", "--trust"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        try:
            assert eventually(lambda: marker.exists() and marker.read_text())
            assert running(pid := int(marker.read_text()))
        finally:
            process.kill()
    assert eventually(lambda: not running(pid))
    assert not list(scratch.glob("luncosim-*"))
