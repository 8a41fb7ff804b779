import json
import shutil
import signal
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from expected import check_case, worked_cases
from luncosim_runtime.record.reader import Record
from luncosim_tui.cli import main
from twins import command, prim, program, write_twin

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def drop(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CASES / "drop", tmp_path / "drop"))
    return Path.cwd()


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@worked_cases(CASES)
def test_worked_cases(twin, case, tmp_path, monkeypatch, capsys):
    check_case(twin, case, tmp_path, monkeypatch, capsys)


def test_run_and_verify_fail_on_inconclusive(drop, capsys):
    edit(drop / "drop.sysml", "30 [g]", "50 [g]")
    assert [command(capsys, name)[0] for name in ("check", "run", "verify")] == [0, 1, 1]
    edit(drop / "drop.sysml", "verify earlyAbort;", "")
    edit(drop / "drop.verify.yaml", "  probe.abortHeight", "#")
    assert [command(capsys, name)[0] for name in ("run", "verify")] == [1, 1]  # one is still vacuous
    edit(drop / "drop.sysml", "verify heavyLanding;", "")
    assert command(capsys, "verify")[0] == 0


def test_a_run_lasts_as_long_as_the_longest_case_of_its_scene(drop, capsys):
    text = (drop / "drop.verify.yaml").read_text()
    (drop / "long.verify.yaml").write_text(text.replace("until: 10", "until: 12\nset: {/Drop/Probe.physics:mass: 9}"))
    assert command(capsys, "run")[1]["sim_time"] == 12
    assert sorted(item["sim_time"] for item in command(capsys, "verify", "--all")[1]["runs"]) == [10, 12]


def test_verify_reports_every_broken_case(drop, capsys):
    text = (drop / "drop.verify.yaml").read_text()
    for name in "ab":
        (drop / f"{name}.verify.yaml").write_text(text + f"set: {{/{name}.x: 1}}")
    code, report = command(capsys, "verify")
    blamed = {Path(item["file"]).name for item in report["diagnostics"] if item["code"] == "bad-option"}
    assert (code, blamed) == (2, {"a.verify.yaml", "b.verify.yaml"})


@pytest.mark.parametrize(("verdict", "code"), [("PASS", 0), ("FAIL", 1)])
def test_a_scripts_verdict_sets_the_exit_code(tmp_path, capsys, verdict, code):
    twin = write_twin(tmp_path, program("S", "s.rhai"), {"s.rhai": f'emit("test", "{verdict}");'})
    assert command(capsys, "run", twin, "--until", 0)[0] == code


@pytest.mark.parametrize(
    "words",
    [
        *("run --until -1", "run --until nan", "run --until", "run --seed x", "run --unknown", "run none.usda"),
        *(
            "run Engine.mo --model None",
            "run ..",
            "run --library none",
            "run \udcff",
            f"run {'a' * 300}",
            "verify none",
        ),
        *(
            "check none.mo",
            "check none.rhai",
            "check none.sysml",
            "check drop.rhai --set /A.b=1",
            "check expected.json",
        ),
    ],
    ids=lambda words: ascii(words[:30]),
)
def test_bad_usage_exits_2_with_json(drop, capsys, words):
    code, report = command(capsys, *words.split())
    assert (code, report["status"], report["diagnostics"][0]["severity"]) == (2, "refused", "error")


def test_a_run_needs_an_end(capsys):
    code, report = command(capsys, "run", CASES / "seams")
    assert (code, report["diagnostics"][0]["code"]) == (2, "no-end")


def test_an_unusable_state_folder_is_named(drop, capsys, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(drop / "twin.toml"))
    code, report = command(capsys, "run")
    assert code == 2 and "twin.toml" in report["diagnostics"][0]["file"]


@pytest.mark.parametrize("name", ["twin.toml", "drop.usda", "Engine.mo", "drop.rhai", "drop.sysml", "drop.verify.yaml"])
@pytest.mark.parametrize("damage", ["truncated", "binary", "wrong type"])
def test_a_bad_file_is_named_with_a_line(drop, capsys, name, damage):
    content = (drop / name).read_bytes()
    bad = {"truncated": content[: len(content) * 3 // 5], "binary": b"\x89PNG\0\xff", "wrong type": b"<html>{</html>"}
    (drop / name).write_bytes(bad[damage])
    for target in (".", name):
        code, report = command(capsys, "check", target)
        located = [item for item in report["diagnostics"] if item["severity"] == "error" and item.get("line")]
        assert code == 2 and name in {Path(item["file"]).name for item in located}


@pytest.mark.parametrize("name", ["twin.toml", "drop.usda", "Engine.mo"])
def test_an_empty_file_or_a_folder_in_its_place_is_refused(drop, capsys, name):
    (drop / name).write_text("")
    assert command(capsys, "run", ".")[0] == 2
    (drop / name).unlink()
    (drop / name).mkdir()
    assert [command(capsys, verb, target)[0] for verb in ("run", "check") for target in (".", name)] == [2] * 4


def test_no_edit_of_a_scene_gives_an_internal_error(drop, capsys, monkeypatch):
    monkeypatch.setenv("LUNCOSIM_TRACEBACK", "1")
    lines = (drop / "drop.usda").read_text().split("\n")
    values = [
        'string {} = "x"',
        "double {} = -1",
        "double {} = nan",
        "float[] {} = [1]",
        "rel {} = </Drop>",
        "bool {} = 1",
    ]
    values += ["asset {} = @@", "double3 {} = (0, 0, 0)", "double {} = None", "double {} = 1e308", 'token[] {} = ["a"]']
    attributes = [
        (at, line.split(" = ")[0].split()[-1]) for at, line in enumerate(lines) if ":" in line and " = " in line
    ]
    for (at, name), value in product(attributes, values):
        line = value.format(name.removesuffix(".connect"))
        (drop / "drop.usda").write_text("\n".join([*lines[:at], line, *lines[at + 1 :]]))
        code, report = command(capsys, "run", "--until", 0.05)
        assert code == 0 or any(item["severity"] == "error" and item.get("line") for item in report["diagnostics"]), (
            line
        )


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_escape_sequences_stay_text(tmp_path, capsys, flags):
    script = r'let s = "\x1b[2J\u009b\u202e[b]"; emit(s, s); print(s); throw s;'
    twin = write_twin(tmp_path / "\x1b[31m", program("S", "s.rhai"), {"s.rhai": script})
    assert main(["run", str(twin), "--until", "0", *flags]) == 1
    shown = "".join(capsys.readouterr())
    assert shown.replace("\n", "").isprintable() and "[2J" in shown


def test_the_bare_command_without_a_terminal_names_run(capsys):
    assert main([]) == 2
    assert "luncosim-tui run" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_a_whole_record(tmp_path, number):
    script = 'fn on_tick(me) { set(me, "u", sim_tick()); if sim_tick() == 9 { print("going"); } }'
    twin = write_twin(tmp_path, prim("A", "double inputs:u = 0", program("S", "s.rhai")), {"s.rhai": script})
    entry = "import sys; from luncosim_tui.cli import main; sys.exit(main())"
    words = [sys.executable, "-c", entry, "run", twin, "--until", "1e5", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"going" in process.stderr.readline()
        process.send_signal(number)
        report = json.loads(process.communicate()[0])
    assert (process.returncode, report["status"], report["ports"]) == (130, "stopped", {"/A.u": report["ticks"]})
    with Record(Path(report["record"])) as record:
        assert (record.meta["status"], sum(len(rows) for _, rows in record.blocks())) == (
            "stopped",
            report["ticks"] + 1,
        )
