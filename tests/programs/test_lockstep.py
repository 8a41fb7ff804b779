"""Separate programs, in lockstep."""

import os
import shutil
import subprocess
import tempfile

import psutil
import pytest

from fmi.test_faults import CLI, eventually, running
from programs.benches import CASE, LOCKSTEP, SAMPLED, bench, branches, example, fault_of
from twins import command, problems, run, samples

SOURCE = "uniform asset info:sourceAsset = @p@"


def script(third="", ports="output y 1"):
    """It does something else before it answers the third step."""
    return f"""\
        #!/bin/sh
        printf 'lockstep 2\\r\\n{ports}\\nready\\n'
        while read word count rest; do
            if [ $count = 3 ]; then {third or ":"}; fi
            printf 'done %d y=%.16e\\n' $count $count
        done
    """


def shell(folder, source, *lines):
    return bench(folder, source, LOCKSTEP, *lines, name="p")


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_the_manuals_c_program_is_evidence_and_replays(tmp_path, capsys):
    lines = LOCKSTEP, SAMPLED, "double inputs:temperature = 270", "double inputs:power = 150"
    twin = bench(tmp_path / "a twin", "", *lines, name="heater", files=CASE | {"heater.c": example("programs.md", "c")})
    assert len((twin / "heater.c").read_text().splitlines()) <= 30
    subprocess.run(["cc", "-Wall", "-Werror", "-o", "heater", "heater.c"], cwd=twin, check=True)
    code, report = command(capsys, "verify", twin, "--trust")
    assert (code, report["requirements"][0]["margin"]) == (0, pytest.approx(200))
    whole, branch, replayed = branches(twin)
    assert (branch, replayed) == (whole, 1)
    record = run(twin, trust=True).record
    subprocess.run(["cc", "-O2", "-o", "heater", "heater.c"], cwd=twin, check=True)
    assert command(capsys, "coverage", twin)[1]["requirements"][0]["status"] == "stale"
    assert command(capsys, "replay", record, "--trust")[0] == 0


def test_a_run_leaves_no_process_or_folder(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    children, marker = psutil.Process().children(), tmp_path / "pid"
    twin = shell(tmp_path / "twin", script(f"sleep 600 >/dev/null & echo $! > {marker}; echo chat >&2"))
    assert samples(run(twin, 0.4, trust=True))["/P.y"].tolist() == [0, 1, 2, 3, 4]
    assert eventually(lambda: not running(int(marker.read_text())))
    assert set(psutil.Process().children()) <= set(children) and not list(scratch.iterdir())


def test_a_stuck_one_does_not_outlive_a_killed_run(tmp_path):
    marker = tmp_path / "pid"
    twin = shell(tmp_path / "twin", script(f"echo $$ > {marker}; exec sleep 600"))
    words = [*CLI, "run", twin, "--until", "1", "--trust"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        try:
            assert eventually(lambda: marker.exists() and marker.read_text())
        finally:
            process.kill()
    assert eventually(lambda: not running(int(marker.read_text())) and not list(tmp_path.glob("luncosim-*")))


@pytest.mark.parametrize(
    ("third", "code", "words"),
    [
        ("sleep 60", "program-timeout", "did not answer within 1 s in a step"),
        ("echo no memory >&2; exit 3", "program-crash", "exited with status 3 in a step (last messages: no memory)"),
        ("kill -SEGV $$", "program-crash", "crashed (Segmentation fault)"),
        ("yes | tr -d '\\n'", "program-crash", "a line of over 1 MiB"),
        ("echo fault the valve stuck", "program-fault", "gave up: the valve stuck"),
        ("printf 'hello \\033[2J\\n'", "program-protocol", r"wrote 'hello \x1b[2J'"),
        ("echo done 2 y=0x2p0", "program-protocol", "answer `done 3` and one `NAME=NUMBER`"),
        ("echo done 3 1 2", "program-protocol", "wrote 'done 3 1 2'"),
        ("echo done 3 1,5", "program-protocol", "wrote 'done 3 1,5'"),
        ("echo done 3 y=nan", "non-finite", "y is not a finite number"),
    ],
)
def test_a_slow_dead_or_garbling_one_is_a_located_fault(tmp_path, third, code, words):
    found = fault_of(shell(tmp_path, script(third), "double lunco:program:timeout = 1" * (code == "program-timeout")))
    assert found[:2] == (code, SOURCE) and words in found[2]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("no program", "program-crash"),
        ("#!/bin/sh\n", "program-crash"),
        ("#!/bin/sh\necho lockstep 1", "program-protocol"),
        (script(ports="input dt s 1"), "program-protocol"),
        (script(ports="output y"), "program-protocol"),
        (script(ports="parameter k 1"), "program-protocol"),
        (script(ports="output y 1\\ninput y 1"), "program-protocol"),
        (script(ports="input u m"), "unconnected-input"),
    ],
)
def test_one_that_cannot_declare_its_ports_is_refused(tmp_path, capsys, source, code):
    assert problems(capsys, shell(tmp_path, source), "--trust") == [(code, "scene.usda", SOURCE)]
