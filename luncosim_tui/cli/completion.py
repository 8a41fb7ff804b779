"""Tab in a shell. The script only asks this program, which answers from its parsers, so it never goes out of date."""

import glob
import os
from argparse import Action, Namespace
from typing import TYPE_CHECKING, cast

from argcomplete.completers import BaseCompleter
from argcomplete.finders import CompletionFinder
from argcomplete.lexers import split_line
from argcomplete.shell_integration import shellcode

from luncosim_tui.cli.arguments import DEFAULT_COMMAND, parser_of, whole_parser
from luncosim_tui.cli.help import JOBS, PROGRAM

if TYPE_CHECKING:
    from luncosim_core.launch import Launch
    from luncosim_tui.cli.output import Output

# By what an argument is called in the help.
_TAKES_MISSIONS = {"TARGET", "PATH", "SCENE"}
_TAKES_FOLDERS = {"DIR", "TWIN"}
_TAKES_FILES = {"FILE", "RECORD", "WHAT", *_TAKES_MISSIONS}


def print_script(options: Namespace, launch: "Launch", output: "Output") -> int:
    output.say(shellcode([PROGRAM], shell=options.shell))
    return 0


def complete() -> None:
    """Answer the shell, which put its line in the environment, and end the process."""
    words = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3][1:]
    if words and words[0] in JOBS:
        parser = whole_parser()
    else:
        parser = parser_of(DEFAULT_COMMAND)
        parser.add_argument("--version", action="store_true", help="show the version")

    def candidates(prefix: str, action: Action, **_: object) -> dict[str, str]:
        return ({} if words else JOBS) | _values(prefix, action)

    CompletionFinder()(parser, always_complete_options=False, default_completer=cast(BaseCompleter, candidates))


def _values(prefix: str, action: Action) -> dict[str, str]:
    """Each with its description."""
    found: dict[str, str] = {}
    if action.metavar in _TAKES_MISSIONS and not action.option_strings and "/" not in prefix:
        from luncosim_runtime.scene.twin import bundled_twin

        found = dict.fromkeys((scene.stem for scene in bundled_twin().scenes()), "a shipped mission")
    if action.metavar in _TAKES_FOLDERS | _TAKES_FILES:
        pattern = glob.escape(expanded := os.path.expanduser(prefix)) + "*"  # noqa: PTH111
        for path in sorted(glob.glob(pattern)):  # noqa: PTH207 - pathlib would drop a leading ./
            is_folder = os.path.isdir(path)  # noqa: PTH112
            if is_folder or action.metavar in _TAKES_FILES:
                found[prefix + path.removeprefix(expanded) + "/" * is_folder] = ""
    return found
