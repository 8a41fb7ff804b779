"""What a typed line means, and what may be typed next."""

import shlex
from inspect import cleandoc
from typing import Any

from luncosim_core.commands import Command
from luncosim_core.commands.catalogue import command_types, parameter
from luncosim_core.diagnostics import advice
from luncosim_tui.console.command_line.verbs import VERBS, Meaning, checked
from luncosim_tui.console.command_line.words import TypingError
from luncosim_tui.console.run.mirror import Mirror


def meaning_of(run: Mirror, line: str) -> Meaning:
    name, _, rest = line.strip().partition(" ")
    if verb := VERBS.get(name):
        wanted = verb.arguments.split()
        words = rest.strip().split(None, max(0, len(wanted) - 1))
        if not sum(not word.startswith("[") for word in wanted) <= len(words) <= len(wanted):
            raise TypingError(f"write {name} {verb.arguments}".rstrip())
        return verb.build(run, *words)
    if not (kind := command_types().get(name)):
        raise TypingError(f"there is no command {name}; {advice(name, [*VERBS, *command_types()], 'tab lists them')}")
    return checked(kind, **{key: parameter(name, key, text) for key, text in _pairs(kind, rest)})


def _pairs(kind: type[Command[Any]], text: str) -> list[tuple[str, str]]:
    try:
        words = shlex.split(text)
    except ValueError as problem:
        raise TypingError(f"{str(problem).lower()}; mend the quotes") from None
    if not all("=" in word for word in words):
        raise TypingError(f"write {_usage(kind)}")
    return [(key, value) for key, _, value in (word.partition("=") for word in words)]


def _usage(kind: type[Command[Any]]) -> str:
    return " ".join([kind.__name__, *(f"{field}=" for field in kind.__struct_fields__)])


def help_for(line: str) -> str:
    name = line.strip().partition(" ")[0]
    if verb := VERBS.get(name):
        return f"{name} {verb.arguments}".rstrip() + f": {verb.help}"
    kind = command_types().get(name)
    return f"{_usage(kind)}  {cleandoc(kind.__doc__ or '')}" if kind else ""


def completions(run: Mirror, line: str) -> list[str]:
    """For the word at the end of the line: those that begin with it, else those that hold it."""
    *before, word = line.lstrip().split(" ")
    before = [each for each in before if each]
    if not before:
        choices = [*VERBS, *command_types()]
    elif verb := VERBS.get(before[0]):
        choices = [each for source in verb.choices[len(before) - 1 : len(before)] for each in source(run, before[1:])]
    elif kind := command_types().get(before[0]):
        key, equals, _ = word.partition("=")
        prims = [f"{key}={path}" for path in run.wiring.kinds] if key in ("api_id", "target") else []
        choices = prims if equals else [f"{field}=" for field in kind.__struct_fields__ if f" {field}=" not in line]
    else:
        choices = []
    folded = word.casefold()
    beginning = [choice for choice in choices if choice.startswith(word)]
    return beginning or [choice for choice in choices if folded in choice.casefold()]
