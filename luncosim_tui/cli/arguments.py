"""The commands and their options."""

import argparse
import math
from collections.abc import Callable
from typing import Any, NoReturn

from luncosim_core.launch import ALLOWABLE
from luncosim_core.text import printable

_TARGET = "a scene, a Twin folder or a shipped mission (default: the Twin here, else the bundled one)"
_EXAMPLES = """\
examples:
  luncosim-tui                      fly the shipped mission in the console
  luncosim-tui run lander-rover     the same, headless
  luncosim-tui run lander-rover --variant /Mission:scenario=weak-battery
  luncosim-tui verify my-twin --json

exit codes: 0 all is well; 1 a requirement failed or the run faulted; 2 bad input
"""


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(parser.prog, version("luncosim-tui"))
        parser.exit()


def parse(words: list[str]) -> argparse.Namespace:
    for word in words:
        if word.encode(errors="replace").decode() != word:
            raise UsageError(f"{printable(word)} is not UTF-8 text; rename or retype it")
    parser = _Parser(
        prog="luncosim-tui",
        usage="luncosim-tui [TARGET] | COMMAND ...",
        description="Run a space mission's models together, and see which requirements that shows.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="", prog="luncosim-tui")

    def command(name: str, job: str, *groups: Callable[[argparse.ArgumentParser], None]) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".", allow_abbrev=False)
        for group in groups:
            group(sub)
        return sub

    command("console", "start a run and open the console on it (the default)", _target, _edits, _loading, _running)
    command("run", "run a scene headless, at full speed", _target, _edits, _loading, _running, _json)
    command("verify", "run every case of a Twin", _target, _loading, _json)
    check = command("check", "find what is wrong, without running", _edits, _loading, _json)
    check.add_argument("targets", nargs="*", metavar="PATH", help="a Twin, scene, .mo, .rhai or .sysml")
    _testing(command("test", "run scenes to their scripts' own verdicts", _edits, _loading, _seeding, _json))
    script = command("rhai", "run a plain Rhai script", _libraries)
    script.add_argument("file", metavar="FILE")
    command("networks", "print the Modelica that a scene's networks become", _target, _edits, _loading, _json)
    command("serve", "start a run without a console", _target, _edits, _loading, _running, _json)
    command("attach", "open the console on a live run", _live_run)
    _calling(command("call", "send one command or query to a live run", _json))
    command("runs", "list the live runs", _json)
    command("stop", "end a live run", _live_run, _json).add_argument("--all", action="store_true", help="end them all")
    if not words or words[0] not in (*commands.choices, "-h", "--help", "--version"):
        words = ["console", *words]
    return parser.parse_args(words)


def _target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", default="", metavar="TARGET", help=_TARGET)


def _live_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", default="", metavar="RUN", help="its id or name (default: the only one)")


def _edits(parser: argparse.ArgumentParser) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": [], "type": _assignment}
    parser.add_argument("--set", dest="values", metavar="/Prim.attribute=V", help="change one value", **repeated)
    parser.add_argument("--variant", dest="variants", metavar="/Prim:set=choice", help="choose a variant", **repeated)


def _libraries(parser: argparse.ArgumentParser) -> None:
    job = "look here first for lunco://"
    parser.add_argument("--library", dest="libraries", action="append", default=[], metavar="DIR", help=job)


def _loading(parser: argparse.ArgumentParser) -> None:
    _libraries(parser)
    parser.add_argument("--trust", action="store_true", help="let the Twin run native code: FMUs and OpenModelica")
    job = f"only warn of {' or '.join(ALLOWABLE)}"
    parser.add_argument("--allow", action="append", default=[], choices=ALLOWABLE, metavar="CODE", help=job)


def _running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--until", type=_seconds, metavar="S", help="end at this mission time (default: the cases')")
    parser.add_argument("--out", default="", metavar="FILE", help="write the record here")
    _seeding(parser)


def _seeding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_whole, default=0, metavar="N", help="seed the run's random numbers")


def _testing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="SCENE", help="or a Twin, for each scene that gives a verdict")
    parser.add_argument("--scene", dest="scenes", action="append", default=[], metavar="SCENE", help="the same")
    parser.add_argument("--max-ticks", type=_whole, default=20_000, metavar="N", help="give up after (default: 20000)")
    parser.add_argument("--verdict-channel", default="", metavar="NAME", help="take a verdict only from this event")
    parser.add_argument("--junit", default="", metavar="FILE", help="also write the results here, as JUnit XML")


def _calling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="such as ScriptInspect")
    parser.add_argument("parameters", nargs="*", type=_assignment, metavar="KEY=VALUE", help="its parameters")
    parser.add_argument("--run", default="", metavar="RUN", help="its id or name (default: the only one)")


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no = and value")
    return name.strip(), value.strip()


def _seconds(text: str) -> float:
    try:
        seconds = float(text.strip().removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 1e12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds from 0 to 1e12")
    return seconds


def _whole(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0, of at most 18 digits")
    return int(text)
