"""What the headless commands print, and what they load to do it."""

import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from luncosim_core import units
from luncosim_core.versions import version
from luncosim_runtime.run import setup
from luncosim_tui.cli import main
from twins import command, prim, program, write_twin


@pytest.fixture
def drop(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "cases/drop", tmp_path / "drop"))
    case = Path("drop.verify.yaml").read_text()
    Path("heavy.verify.yaml").write_text(f"{case}set:\n  /Drop/Probe.physics:mass: 10.01\n")
    return Path.cwd()


def scripted(folder, script):
    return write_twin(
        folder,
        prim("A", "double inputs:x = 0", "double lunco:limit:warningHigh:x = 1") + program("S", "s.rhai"),
        {"s.rhai": script},
    )


def modules_after(*words):
    code = "import sys; from luncosim_tui.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *words], text=True).split())


def test_a_run_shows_its_margin_while_another_case_is_awaited(drop, capsys):
    margin = command(capsys, "run")[1]["requirements"][0]["margin"]
    main(["run"])
    line = next(line for line in capsys.readouterr().out.splitlines() if " D1 " in line)
    assert line.startswith("unverified")
    assert f"margin {margin:.4g}" in line
    assert line.endswith("not run: Drop::DropTest (heavy.verify.yaml)")


def test_verify_names_the_cases_of_each_run(drop, capsys):
    main(["verify"])
    assert "Drop::DropTest (heavy.verify.yaml) on drop: finished at 10 s" in capsys.readouterr().out


def test_check_reads_the_requirements_once(drop, capsys, monkeypatch):
    read, plan_of = [], setup.plan_of
    monkeypatch.setattr(setup, "plan_of", lambda twin: read.append(twin.root) or plan_of(twin))
    assert command(capsys, "check", ".", "drop.usda", "drop.sysml")[0] == 0
    assert read == [drop]


def test_a_long_run_ends_at_a_plain_number(tmp_path, capsys):
    write_twin(tmp_path, 'def PhysicsScene "P"\n{\ndouble lunco:physics:tick = 86400.25\n}\n')
    main(["run", str(tmp_path), "--until", "1555204.5"])
    assert "finished at 1555204.5 s" in capsys.readouterr().out


@pytest.mark.parametrize("count", [0, 1, 1300])
def test_json_has_every_event_in_order(tmp_path, capsys, count):
    scripted(tmp_path, f'fn on_start(me) {{ for n in 0..{count} {{ emit("counted", n); }} }}')
    events = command(capsys, "run", tmp_path, "--until", 0.1)[1]["events"]
    assert [event["value"] for event in events if event["name"] == "counted"] == list(range(count))


def test_an_alarm_is_printed_before_later_events(tmp_path, capsys):
    steps = 'wait(0.1), once(|me| set(find("/A"), "x", 2)), wait(0.1), once(|me| emit("later"))'
    main(["run", str(scripted(tmp_path, f"fn task(me) {{ seq([{steps}]) }}")), "--until", "1"])
    out = capsys.readouterr().out
    assert out.index("/A.x") < out.index("later")


def test_a_warm_run_loads_only_what_it_needs(drop):
    modules_after("run", "--until", "0")  # this process may know units that the cache has since lost
    loaded = modules_after("run", "--until", "0.1")
    assert "pymunk" in loaded
    assert not loaded & {"pint", "dask", "mujoco", "asyncio", "luncosim_runtime.control.handlers"}


def test_verify_loads_no_scene_while_its_evidence_is_current(drop):
    main(["verify"])
    loaded = modules_after("verify")
    assert "luncosim_sysml" in loaded
    assert not loaded & {"pxr", "casadi"}


def test_an_unknown_unit_is_refused_again_without_pint(monkeypatch):
    for _ in range(2):
        with pytest.raises(units.UnitError, match="'widgets' is not a known unit"):
            units.parse_unit("widgets")
        units._known_units.cache_clear()
        monkeypatch.setitem(sys.modules, "pint", None)


@pytest.mark.parametrize("name", ["luncosim-tui", "usd-core", "astronomy-engine", "PyYAML", "pytest", "mujoco-core"])
def test_versions_are_those_of_the_metadata(name):
    assert version(name) == metadata.version(name)
