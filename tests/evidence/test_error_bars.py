"""The finer run. The ramp reaches the gain one period late, so the last level is b + 1 - period."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from judged import judged_twin
from luncosim_core import build
from twins import MODELS, command, program, ticking, wire, write_twin

MOVE = 0.125 * 31 / 32 * 1.25  # so short a case has its tick divided by 32, and a quarter is added for what is left
MODEL = """
    package P {{
        part def Box {{ attribute level : ScalarValues::Real; attribute fixed : ScalarValues::Real; }}
        requirement <'R'> low {{ subject box : Box; {} }}
        verification def Test {{ subject box : Box; objective {{ verify low; }} }}
    }}
"""
CASE = """
    case: P::Test
    scene: scene.usda
    until: {}
    measures:
      box.level: {{port: /Gain.y, take: last}}
      box.fixed: {{port: /Inverse.y, take: last}}
"""


def period(seconds):
    return f"double lunco:program:communicationPeriod = {seconds}"


@pytest.fixture
def twin(tmp_path):
    def write(constraint, *gain, inverse=("double inputs:u = 1",), until=1, nested=""):
        scene = (
            ticking(0.125)
            + program("Ramp", "Ramp.mo", "double outputs:y")
            + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), *gain)
            + program("Inverse", "Inverse.mo", *inverse)
        )
        model = MODEL.format(f"require constraint {{ {constraint} }} {nested}")
        return write_twin(tmp_path / "twin", scene, MODELS | {"p.sysml": model, "a.verify.yaml": CASE.format(until)})

    return write


def verified(capsys, folder, *options):
    """What `verify` says of R, which `coverage` must then say too."""
    code, report = command(capsys, "verify", folder, *options)
    row, kept = report["requirements"][0], command(capsys, "coverage", folder)[1]["requirements"][0]
    assert all(row.get(key) == kept.get(key) for key in ("status", "margin", "uncertainty", "reason"))
    assert code == (row["status"] != "pass") and not row.get("provisional")
    return row


@pytest.mark.parametrize(
    ("constraint", "status", "uncertainty"),
    [
        ("box.level <= 2", "pass", MOVE),
        ("box.level <= 0.5", "fail", MOVE),
        ("box.level <= 0.9", "inconclusive", MOVE),  # it fails in the finer run
        ("box.level >= 0.9", "inconclusive", MOVE),  # it passes there
        ("box.level <= 1.01", "inconclusive", MOVE),  # the finer run's margin is inside
        ("box.level >= 0.85", "inconclusive", MOVE),  # the plain run's is
        ("box.level <= 1.05", "pass", MOVE),  # steps 32 times shorter need only a quarter of it
        ("box.level >= 0.999", "inconclusive", MOVE),  # it fails in both, and is true
        ("box.fixed <= 1", "pass", 0),
        ("box.fixed <= 1 and box.level <= 1.01", "inconclusive", MOVE),
        ("box.fixed <= 0.999 and box.level <= 0.85", "fail", MOVE),
    ],
)
def test_a_verdict_stands_only_outside_its_uncertainty(capsys, twin, constraint, status, uncertainty):
    row = verified(capsys, twin(constraint))
    assert (row["status"], row["uncertainty"]) == (status, pytest.approx(uncertainty))
    assert row.get("reason", "").endswith("shorten the tick (0.125 s)") == (status == "inconclusive")


def test_the_bar_reaches_the_truth_when_the_step_is_only_halved(capsys, twin):
    row = verified(capsys, twin("box.level <= 2000", until=1000))
    assert (row["status"], row["observed"] + row["uncertainty"]) == ("pass", pytest.approx(1000))


# Each wait is over after 0.6 s, and is seen to be after 1 s, at a tick of 1 s and at half of that.
POLL = "once(|me| this.t = elapsed_seconds()), wait_until(|me| elapsed_seconds() >= this.t + 0.6)"
CHAIN = f'seq([wait(5.0), once(|me| emit("go")), {", ".join([POLL] * 10)}, once(|me| emit("done"))])'
OTHER = "repeat(30, seq([once(|me| this.u = elapsed_seconds()), wait_until(|me| elapsed_seconds() > this.u)]))"


@pytest.mark.parametrize(
    ("measure", "limit", "status"),
    [
        ("take: duration, from: go, to: done", 8, "inconclusive"),
        ("take: duration, from: go, to: done", 4, "pass"),
        ("time_of: done", 13, "inconclusive"),
    ],
)
def test_polled_steps_that_are_equally_late_in_both_runs_count(capsys, tmp_path, measure, limit, status):
    script = {"p.rhai": f"fn task(me) {{ par_all([{OTHER}, {CHAIN}]) }}"}
    scene, until = ticking(1) + program("P", "p.rhai"), "20000\ncomplete_on: done"
    folder = judged_twin(tmp_path, scene, script, f"s.x >= {limit} [s]", measure, until, "attribute x : DurationValue;")
    row = verified(capsys, folder)
    assert (row["status"], row["uncertainty"]) == (status, 10 * 0.5)


def test_a_parent_follows_its_child(capsys, twin):
    child = "requirement <'C'> inner { require constraint { box.level <= 1.01 } }"
    assert verified(capsys, twin("box.fixed <= 1", nested=child))["status"] == "inconclusive"


def test_it_names_the_period_upstream_and_no_other(capsys, twin):
    row = verified(capsys, twin("box.level <= 0.8", period(0.25), inverse=("double inputs:u = 1", period(0.5))))
    assert row["reason"].endswith("shorten the period of /Gain (0.25 s)")


@pytest.mark.parametrize(("lines", "level"), [((period(0.25),), 0.75), ((), 0.875)])
def test_a_sampled_program_keeps_its_period(capsys, twin, lines, level):
    row = verified(capsys, twin(f"box.level <= {level + 0.01}", "bool lunco:program:sampled = true", *lines))
    assert (row["status"], row["observed"], row["uncertainty"]) == ("pass", pytest.approx(level), 0)


def test_a_finer_run_that_faults_confirms_nothing(capsys, twin):
    """Only the finer run samples the ramp at 1/16 s, where it is divided by."""
    inverse = (wire("inputs:u", "/Ramp.outputs:y"), "double lunco:offset:u = -0.0625")
    row = verified(capsys, twin("box.level <= 2", inverse=inverse))
    assert row["status"] == "inconclusive" and "faulted" in row["reason"] and "uncertainty" not in row


def test_a_pass_from_a_run_is_coverage_once_verify_has_added_the_finer_one(capsys, twin):
    folder = twin("box.level <= 2")
    assert command(capsys, "run", folder)[1]["requirements"][0]["provisional"]
    assert command(capsys, "coverage", folder, "--fail-under", 100)[0] == 1
    code, report = command(capsys, "verify", folder)
    assert (code, report["runs"], report["current"]) == (0, [], [])
    command(capsys, "run", folder)
    assert command(capsys, "coverage", folder, "--fail-under", 100)[0] == 0
    assert command(capsys, "verify", folder)[1]["current"] == ["P::Test"]


def test_a_later_run_does_not_undo_a_doubt(capsys, twin):
    verified(capsys, folder := twin("box.level <= 0.9"))
    command(capsys, "run", folder)
    assert verified(capsys, folder)["status"] == "inconclusive"


@pytest.mark.parametrize("part", ["luncosim-tui", "casadi"])
def test_evidence_goes_stale_with_the_build(capsys, twin, monkeypatch, part):
    verified(capsys, folder := twin("box.level <= 2"))
    monkeypatch.setitem(build.build_identity(), part, "other")
    assert command(capsys, "coverage", folder)[1]["requirements"][0]["status"] == "stale"


def test_verify_with_allow_shows_nothing(capsys, twin):
    folder = twin("box.level <= 2", "double inputs:bb = 9")
    code, report = command(capsys, "verify", folder, "--allow", "unknown-input")
    assert (code, report["what_if"], report["shown"]) == (1, True, False)
    assert command(capsys, "coverage", folder)[1]["requirements"][0]["status"] == "unverified"


def test_workers_import_nothing_from_the_twin(capsys, twin, monkeypatch):
    monkeypatch.chdir(folder := twin("box.level <= 2"))
    for name in ("signal", "pickle", "numpy", "luncosim_core"):
        Path(f"{name}.py").write_text("open('RAN', 'w').close()")
    assert verified(capsys, folder, "--jobs", 2)["uncertainty"] == pytest.approx(MOVE)
    assert not Path("RAN").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_verify_and_no_queued_run_begins(twin, tmp_path, number):
    folder, shared = twin("box.level <= 2", until="1e8"), tmp_path / "shared"
    (folder / "b.verify.yaml").write_text((folder / "a.verify.yaml").read_text() + "set: {/Gain.inputs:b: 1}\n")
    words = [Path(sys.executable).with_name("luncosim-tui"), "verify", folder, "--jobs", "2", "--evidence", shared]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        workers = []
        while len(workers) < 2 and process.poll() is None:
            time.sleep(0.05)
            children = psutil.Process(process.pid).children()
            workers = (
                children if len(children) == 2 and all("pool_worker" in str(it.cmdline()) for it in children) else []
            )
        os.kill(process.pid, number)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert not _left(workers) and not list(shared.rglob("*.lunrec"))  # the finer runs go first, and make no record


def _left(workers):
    """An orphan stays a zombie where nothing reaps it."""
    for _ in range(600):
        if not (workers := [it for it in workers if _runs(it)]):
            break
        time.sleep(0.05)
    return workers


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
