"""The manual's kind, in one new file, found through its entry point."""

import math
import sys

import pytest

from luncosim_core.build import package_digest
from luncosim_runtime.cosim.saving import CannotSaveError
from luncosim_runtime.kinds import table
from programs.benches import CASE, SAMPLED, bench, branches, example, fault_of
from twins import command, problems, program, run, wire

UNIT = 'token lunco:lag:unit = "J"'


def forget():
    sys.modules.pop("lag_kind", None)
    table._witness().seen.clear()
    for cached in table._added, table._points, table._modules, package_digest:
        cached.cache_clear()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """As pip leaves it."""
    (info := tmp_path / "site" / "lag_kind-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lag-kind\nVersion: 1\n")
    heading, entry = example("kinds.md", "toml").replace('"', "").splitlines()
    (info / "entry_points.txt").write_text(f"{heading.replace('project.entry-points.', '')}\n{entry}\n")
    (file := info.parent / "lag_kind.py").write_text(example("kinds.md", "python"))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    monkeypatch.setattr("luncosim_runtime.kinds.repeated._COARSE_S", -1)  # no wait for the next second
    forget()
    yield file
    forget()


def test_it_steps_with_wires_and_periods_and_replays(installed, tmp_path, capsys):
    slow = program("Q", "v.lag", wire("inputs:u", "/P.inputs:u"), "double lunco:program:communicationPeriod = 0.4")
    outcome = run(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag", others=slow), 1)
    assert outcome.ports["/P.y"] == pytest.approx(3 * (1 - math.exp(-1 / 2)))
    assert outcome.ports["/Q.y"] == pytest.approx(3 * (1 - math.exp(-0.8 / 2)))
    assert command(capsys, "replay", outcome.record)[0] == 0


def test_it_saves_its_state(installed, tmp_path):
    whole, branch, replayed = branches(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag"))
    assert (branch, replayed) == (whole, 0)


def test_its_files_units_and_attributes_are_checked(installed, tmp_path, capsys):
    mismatch, slip = wire("inputs:u", "/P.outputs:y"), 'token lunco:lag:units = "J"'
    others = program("Q", "v.lag", mismatch, 'token lunco:lag:unit = "m"') + program("R", "bad.lag")
    others += program("S", "v.lag", "double inputs:u = 1", slip)
    twin = bench(
        tmp_path / "twin", "2", "double inputs:u = 3", UNIT, name="v.lag", others=others, files={"bad.lag": "x"}
    )
    assert sorted(problems(capsys, twin)) == [
        ("lag", "bad.lag", "x"),
        ("unit-mismatch", "scene.usda", mismatch),
        ("unknown-attribute", "scene.usda", slip),
    ]


def test_its_code_is_part_of_the_evidence(installed, tmp_path, capsys):
    files = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y")}
    twin = bench(tmp_path / "twin", "2", "double inputs:u = 3", UNIT, name="v.lag", files=files)
    assert command(capsys, "verify", twin)[0] == 0
    installed.write_text(installed.read_text() + "# Another release.\n")
    forget()
    (row,) = command(capsys, "coverage", twin)[1]["requirements"]
    assert row["status"] == "stale" and "the installed package lag_kind changed" in row["reason"]


def test_so_is_a_module_that_was_installed_with_it(installed, tmp_path, capsys):
    (law := installed.with_name("lag_law.py")).write_text("GAIN = 1\n")
    (installed.parent / "lag_kind-1.dist-info" / "RECORD").write_text("lag_kind.py,,\nlag_law.py,,\n")
    files = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y")}
    twin = bench(tmp_path / "twin", "2", "double inputs:u = 3", UNIT, name="v.lag", files=files)
    assert command(capsys, "verify", twin)[0] == 0
    law.write_text("GAIN = 2\n")
    forget()
    (row,) = command(capsys, "coverage", twin)[1]["requirements"]
    assert row["status"] == "stale" and "the installed package lag_law changed" in row["reason"]


@pytest.mark.parametrize("source", ["1 / 0", "KIND = 3"])
def test_a_broken_one_is_refused_only_where_it_is_used(installed, tmp_path, capsys, source):
    installed.write_text(source)
    assert problems(capsys, bench(tmp_path / "other", "", name="s.rhai")) == []
    assert problems(capsys, bench(tmp_path / "twin", "2", name="v.lag")) == [
        ("bad-kind", "scene.usda", "uniform asset info:sourceAsset = @v.lag@")
    ]


def _spoil(file, after, line):
    file.write_text(file.read_text().replace(f"{after}\n", f"{after}\n{line}\n", 1))


@pytest.mark.parametrize(
    ("after", "line"),
    [("def define(request, loader):", "    {}[1]"), ("def __init__(self, seconds):", "        raise SystemExit(3)")],
)
def test_what_it_raises_before_the_run_is_a_refusal_at_its_line(installed, tmp_path, capsys, after, line):
    _spoil(installed, after, line)
    twin = bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag")
    assert problems(capsys, twin) == [("kind", "lag_kind.py", line.strip())]
    code, report = command(capsys, "run", twin, "--until", 1)
    assert code == 2 and "/P: the package lag-kind raised" in report["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("after", "line"),
    [
        ("def start(self, inputs):", "        1 / (inputs[0] - 3)"),
        ("def step(self, time, dt, inputs):", "        assert time < 0.5"),
        ('SAVED = ("y",)', "    SAVED, z = ('z',), property(lambda self: 1 / 0)"),
    ],
)
def test_what_it_raises_in_the_run_is_a_fault_at_its_line(installed, tmp_path, monkeypatch, after, line):
    monkeypatch.setattr("luncosim_runtime.run.checkpoints.EVERY_S", 0)
    _spoil(installed, after, line)
    code, text, message = fault_of(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag"), 60)
    assert (code, text) == ("kind", line.strip()) and "fault in /P " in message and "lag-kind" in message


def test_unsettled_inputs_cost_no_result(installed, tmp_path):
    installed.write_text(installed.read_text().replace("        self.y = 0.0\n", "        self.y = 3 / inputs[0]\n"))
    source = program("Q", "v.lag", "double inputs:u = 3")
    outcome = run(bench(tmp_path / "twin", "2", wire("inputs:u", "/Q.outputs:y"), name="v.lag", others=source), 0.1)
    assert outcome.ports["/P.y"] == pytest.approx(1 + 2 * math.exp(-0.05))


def test_what_it_raises_while_closing_is_a_fault(installed, tmp_path):
    _spoil(installed, "def close(self):", "        1 / 0")
    assert fault_of(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag"))[:2] == ("program-exit", "1 / 0")


def _judged(folder):
    files = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y")}
    return bench(folder / "twin", "2", "double inputs:u = 3", UNIT, name="v.lag", files=files)


def test_evidence_follows_what_it_imports_and_reads(installed, tmp_path, capsys, monkeypatch):
    (helper := installed.with_name("lag_helper.py")).write_text("GAIN = 1\n")
    (data := tmp_path / "gain.txt").write_text("1")
    reads = f"import os, lag_helper; os.getenv('LAG'); open({str(data)!r}).close()"
    _spoil(installed, "def __init__(self, seconds):", f"        {reads}")
    twin = _judged(tmp_path)
    assert command(capsys, "verify", twin)[0] == 0
    del sys.modules["lag_helper"]

    def reason():
        forget()
        return command(capsys, "coverage", twin)[1]["requirements"][0].get("reason", "")

    assert "changed" not in reason()
    for file in helper, data:
        file.write_text((text := file.read_text()) + "\n")
        assert file.stem in reason()
        file.write_text(text)
    monkeypatch.setenv("LAG", "1")
    assert "variable LAG changed" in reason()


def test_its_results_must_repeat(installed, tmp_path, capsys):
    _spoil(installed, "def step(self, time, dt, inputs):", "        import random; self.y += random.random() / 1e3")
    code, report = command(capsys, "verify", _judged(tmp_path))
    assert code == 1 and "for the same inputs and seed" in str(report)


@pytest.mark.parametrize("change", ["self.seconds += dt", "self.n = time", "Lag.n = time", "globals()['n'] = time"])
def test_state_that_it_does_not_save_makes_no_checkpoint(installed, tmp_path, change):
    _spoil(installed, "def step(self, time, dt, inputs):", f"        {change}")
    with pytest.raises(CannotSaveError, match="leaves out"):
        branches(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag"))


def test_its_list_of_files_is_read_once(installed, tmp_path, capsys, monkeypatch):
    reads = []
    monkeypatch.setattr(type(table._points(".lag")[0].dist), "files", property(lambda it: reads.append(it.name)))
    others = "".join(program(name, "v.lag", "double inputs:u = 1") for name in "QRS")
    run(bench(tmp_path / "twin", "2", "double inputs:u = 3", name="v.lag", others=others), 0.1)
    assert reads.count("lag-kind") == 1


@pytest.mark.parametrize("is_read", [True, False])
def test_a_setting_must_act(installed, tmp_path, capsys, is_read):
    source = installed.read_text().replace('"1"},', '"1", "lunco:lag:slow": 1.0},')
    slowed = "code=seconds * dict(request.program.settings)['lunco:lag:slow']"
    installed.write_text(source.replace("code=seconds", slowed) if is_read else source)
    files = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y")}
    lines = "double inputs:u = 3", UNIT, SAMPLED, "double lunco:lag:slow = 2"
    code, report = command(
        capsys, "verify", bench(tmp_path / "twin", "2", *lines, name="v.lag", files=files), "--jobs", 1
    )
    assert (code, "did not exercise lunco:lag:slow:" in str(report)) == (not is_read, not is_read)
