"""From the words of a command line to a command and its options."""

import argparse
import os
import re
from typing import Any, NoReturn

from luncosim_tui.cli.help import JOBS, PROGRAM, examples_of
from luncosim_tui.cli.options import OPTIONS

DEFAULT_COMMAND = "console"


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def parse_known_args(self, *words: Any, **settings: Any) -> Any:
        """Refuse here, and not in the parser above, so that `sysml pull` speaks of its own options."""
        options, extra = super().parse_known_args(*words, **settings)
        if extra:
            _refuse_extra(extra[0], self)
        return options, extra

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def parser_of(command: str) -> argparse.ArgumentParser:
    """One command's alone. Building them all would take longer than a short script does to run."""
    return _described(_Parser(prog=f"{PROGRAM} {command}"), command)


def whole_parser() -> argparse.ArgumentParser:
    """Every command's, for completion and the reference."""
    parser = _Parser(prog=PROGRAM)
    commands = parser.add_subparsers()
    for command, job in JOBS.items():
        _described(commands.add_parser(command, help=job), command)
    return parser


def _described(parser: argparse.ArgumentParser, command: str) -> argparse.ArgumentParser:
    job = JOBS[command]
    parser.description, parser.epilog = f"{job[0].upper()}{job[1:]}.", examples_of(command)
    parser.set_defaults(command=command)
    for add_options in OPTIONS[command]:
        add_options(parser)
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    for word in words:
        if word.encode(errors="replace").decode() != word:
            raise UsageError(f"{word!a} is not UTF-8 text; rename or retype it")
    if not words or words[0] not in JOBS:
        _refuse_mistyped_command(words)
        words = [DEFAULT_COMMAND, *words]
    return parser_of(words[0]).parse_args(words[1:])


def _refuse_mistyped_command(words: list[str]) -> None:
    """A first word that is no command is the console's target, unless it was plainly meant as one."""
    if words and words[0].isalpha() and not os.path.lexists(words[0]):
        from luncosim_core.diagnostics import advice

        has_operand = len(words) > 1 and not words[1].startswith("-")
        otherwise = f"`{PROGRAM} --help` lists the commands" if has_operand else ""
        if hint := advice(words[0].lower(), [*JOBS, "--help", "--version"], otherwise):
            raise UsageError(f"{words[0]} is not a command, a file or a folder; {hint}")


def _refuse_extra(word: str, parser: argparse.ArgumentParser) -> NoReturn:
    from luncosim_core.diagnostics import advice

    otherwise = f"see `{parser.prog} --help`"
    if not word.startswith("-"):
        raise UsageError(f"`{parser.prog}` has no place for {word!r}; {otherwise}")
    option = word.partition("=")[0]
    # The dashes alone would make any two short options look alike.
    known = ["help", *re.findall(r"--([\w-]+)", parser.format_usage())]
    hint = advice(option.lstrip("-"), known, otherwise).replace("did you mean ", "did you mean --")
    raise UsageError(f"{option} is not an option of `{parser.prog}`; {hint}")
