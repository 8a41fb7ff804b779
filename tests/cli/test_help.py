import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from luncosim_runtime.scene.twin import bundled_twin
from luncosim_tui.cli import main
from luncosim_tui.cli.arguments import UsageError, parse
from luncosim_tui.cli.help import JOBS
from luncosim_tui.cli.options import OPTIONS


def help_of(capsys, *words):
    with pytest.raises(SystemExit, match="0"):
        main(list(words))
    return capsys.readouterr().out


def examples_in(text):
    lines = re.findall(r"^  luncosim-tui([^>\n]*)", text.partition("examples:")[2], re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("name", [*OPTIONS, "sysml pull", "sysml push"])
def test_every_command_has_examples_that_parse(capsys, name):
    text = help_of(capsys, *name.split(), "--help")
    assert {parse(words).command for words in examples_in(text)} == {name.split()[0]}
    assert help_of(capsys, "help", *name.split()) == text


def test_the_overview_lists_every_command_within_80_columns(capsys):
    assert main(["--help"]) == 0
    text = capsys.readouterr().out
    assert sorted(re.findall(r"^  (\w+)  ", text, re.MULTILINE)) == sorted(OPTIONS) == sorted(JOBS)
    assert max(map(len, text.splitlines())) <= 80
    assert [parse(words).command for words in examples_in(text) if "--help" not in words] == ["console", "run", "init"]


def test_the_overview_loads_no_parser():
    script = "import sys; from luncosim_tui.cli import main; main(['-h']); sys.exit('argparse' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"luncosim-tui {version('luncosim-tui')}\n"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("verfy my-twin", "did you mean verify?"),
        ("RUN", "did you mean run?"),
        ("version", "did you mean --version?"),
        ("fly my-twin", "lists the commands"),
        ("run --untl=3", "did you mean --until?"),
        ("run -until 3", "did you mean --until?"),
        ("sysml pull url name --brnch b", "did you mean --branch?"),
        ("run a b", "no place for 'b'"),
        ("run --until 3kg", "18d"),
    ],
)
def test_a_slip_gets_a_hint(line, hint):
    with pytest.raises(UsageError, match=re.escape(hint)):
        parse(line.split())


def test_a_target_is_not_taken_for_a_slip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tests").mkdir()
    for target in ("tests", *(scene.stem for scene in bundled_twin().scenes())):
        assert parse([target]).target == target


def test_until_takes_units():
    assert parse(["run", "--until", "18d"]).until == 18 * 24 * 3600


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("l", {"lander-night", "lander-rover", "lander-rover-3d", "lunar-night", "lab/"}),
        ("ver", {"verify"}),
        ("run --un", {"--until"}),
        ("run --until 3 lu", {"lunar-night"}),
        ("diff a lab/", {r"lab/my\ run.lunrec"}),
        ("init l", {"lab/"}),
        ("report --format j", {"json", "junit"}),
        ("sysml pull --br", {"--branch"}),
    ],
)
def test_tab_in_bash(tmp_path, capsys, line, offered):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "my run.lunrec").touch()
    assert main(["completion", "bash"]) == 0
    press = """function=$(complete -p luncosim-tui | sed 's/.*-F //; s/ .*//')
        $function luncosim-tui; printf '%s\\n' "${COMPREPLY[@]}" """
    line = f"luncosim-tui {line}"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COMP_LINE": line, "COMP_POINT": str(len(line))}
    shell = ["bash", "-c", capsys.readouterr().out + press]
    printed = subprocess.check_output(shell, cwd=tmp_path, env=environment, text=True)
    assert {word.rstrip() for word in printed.splitlines()} == offered
