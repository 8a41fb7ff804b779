"""Short ways to type the commonest commands. Each only builds a command of the table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

import msgspec

from luncosim_core import commands
from luncosim_core.commands import Command
from luncosim_core.commands.catalogue import parameter
from luncosim_core.commands.playback import SeekTime
from luncosim_core.commands.scenes import RestartScene, Rewind
from luncosim_core.durations import duration
from luncosim_tui.console.command_line.words import TypingError, finite_number, mission_time, port_named
from luncosim_tui.console.details.handover import handover, handover_page
from luncosim_tui.console.details.page import Page, Plotted, PortsAt
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import leaf_of, prim_of

Meaning = Command[Any] | Plotted | PortsAt | Callable[[], Page]
Choices = Callable[[Mirror, list[str]], Iterable[str]]  # is given the words so far


@dataclass(frozen=True)
class Verb:
    arguments: str  # those in brackets may be left out, and the last takes the rest of the line
    help: str
    build: Callable[..., Meaning]  # is given the run and the arguments
    choices: tuple[Choices, ...] = ()  # for each argument in turn


def checked(kind: type[Command[Any]], **fields: object) -> Command[Any]:
    try:
        return cast(Command[Any], msgspec.convert(fields, kind))
    except msgspec.ValidationError as problem:
        raise TypingError(f"{kind.__name__}: {problem}") from None


def _override(run: Mirror, port: str, value: str) -> Meaning:
    name = port_named(run.wiring, port)
    number = value.removesuffix(run.wiring.unit(name)).strip() or value
    return commands.SetPort(prim_of(name), leaf_of(name), finite_number(number))


def _release(run: Mirror, port: str) -> Meaning:
    name = port_named(run.wiring, port)
    return commands.ReleasePort(prim_of(name), leaf_of(name))


def _emit(_: Mirror, name: str, value: str = "true") -> Meaning:
    return checked(commands.EmitEvent, name=name, value=parameter("EmitEvent", "value", value))


def _until(run: Mirror, goal: str) -> Meaning:
    time = mission_time(goal, run.status.time, run.calendar.epoch_jd)
    return checked(commands.RunUntil, time=time, event=goal if time is None else None)


def _restart(run: Mirror, change: str = "") -> Meaning:
    name, equals, value = (part.strip() for part in change.partition("="))
    if change and not equals:
        raise TypingError("write /Prim.attribute=VALUE, or /Prim:set=choice")
    is_value = "." in name or run.wiring.description.experiment
    return checked(RestartScene, **({"values" if is_value else "variants": {name: value}} if change else {}))


def _rewind(run: Mirror, moment: str) -> Meaning:
    time = mission_time(moment, run.status.time, run.calendar.epoch_jd)
    return checked(Rewind, time=time, event=moment if time is None else None)


def _shelve(run: Mirror, port: str, span: str = "5m") -> Meaning:
    if (seconds := duration(span)) is None:
        raise TypingError(f"{span} is not a duration; write 90, 5m or 2h")
    return checked(commands.ShelveAlarm, port=port_named(run.wiring, port), seconds=seconds)


def _seek(run: Mirror, text: str) -> Meaning:
    if (time := mission_time(text, run.status.time, run.calendar.epoch_jd)) is None:
        raise TypingError(f"{text} is not a time; write 90, 01:30, +10, -5m or a date")
    return PortsAt(min(time, run.status.time)) if run.status.recorded_time is None else checked(SeekTime, time=time)


def _take(_: Mirror, force: str = "") -> Meaning:
    if force not in ("", "force"):
        raise TypingError("write take, or take force")
    return commands.TakeControl(force=bool(force))


def _ports(run: Mirror, _: list[str]) -> Iterable[str]:
    return map(run.wiring.port_label, run.wiring.slots)


def _inputs(run: Mirror, _: list[str]) -> Iterable[str]:
    return (run.wiring.port_label(port.name) for port in run.wiring.ports if port.direction == "in")


def _settings(run: Mirror, _: list[str]) -> Iterable[str]:
    unwired = (port for port in run.wiring.ports if port.direction == "in" and not run.wiring.wires_into[port.name])
    return (f"{port.prim}.inputs:{leaf_of(port.name).removeprefix('inputs:')}=" for port in unwired if port.declared)


def _events(run: Mirror, _: list[str]) -> Iterable[str]:
    return run.answers.to(commands.ListEventNames(), keep=True) or ()


def _scripts(run: Mirror, _: list[str]) -> Iterable[str]:
    return (path for path, kind in run.wiring.kinds.items() if kind == "script")


def _handover(run: Mirror) -> commands.Handover:
    return handover(run) or commands.Handover({}, [], [], [])


def _overridden(run: Mirror, _: list[str]) -> Iterable[str]:
    return map(run.wiring.port_label, _handover(run).overrides)


def _alarmed(run: Mirror, _: list[str]) -> Iterable[str]:
    return (run.wiring.port_label(alarm.port) for alarm in _handover(run).alarms)


def _questions(run: Mirror, _: list[str]) -> Iterable[str]:
    return (decision.name for decision in _handover(run).decisions)


def _answers(run: Mirror, words: list[str]) -> Iterable[str]:
    return (choice for asked in _handover(run).decisions if asked.name == words[0] for choice in asked.choices)


VERBS = {
    "override": Verb("PORT VALUE", "hold an input at a value", _override, (_inputs,)),
    "release": Verb("PORT", "end an override", _release, (_overridden,)),
    "emit": Verb("EVENT [VALUE]", "raise an event", _emit, (_events,)),
    "until": Verb("TIME-OR-EVENT", "run at full speed, and pause there", _until, (_events,)),
    "rate": Verb(
        "FACTOR",
        "set the pace",
        lambda _, rate: checked(commands.SetTimeTransport, rate=finite_number(rate.removesuffix("x"))),
    ),
    "reload": Verb("[SCRIPT]", "read a script again", lambda _, path="": commands.ReloadScript(path), (_scripts,)),
    "restart": Verb("[/Prim.attribute=VALUE]", "start again from time zero", _restart, (_settings,)),
    "rewind": Verb("TIME-OR-EVENT", "go back, and branch from there", _rewind, (_events,)),
    "note": Verb("TEXT", "write in the log", lambda _, text: checked(commands.AddNote, text=text)),
    "answer": Verb(
        "QUESTION CHOICE",
        "decide for a script",
        lambda _, name, choice: commands.AnswerDecision(name, choice),
        (_questions, _answers),
    ),
    "ack": Verb(
        "[PORT]",
        "acknowledge an alarm, or all",
        lambda run, port="": commands.AcknowledgeAlarm(port and port_named(run.wiring, port)),
        (_alarmed,),
    ),
    "shelve": Verb("PORT [DURATION]", "silence an alarm; 0 brings it back", _shelve, (_alarmed,)),
    "plot": Verb(
        "PORT", "add to the plot, or take off", lambda run, port: Plotted(port_named(run.wiring, port)), (_ports,)
    ),
    "seek": Verb("TIME", "see an earlier time", _seek),
    "rhai": Verb("CODE", "evaluate in the script", lambda _, code: commands.RunRhai(code)),
    "take": Verb("[force]", "take control", _take),
    "give": Verb("", "give up control", lambda _: commands.GiveUpControl()),
    "shift": Verb("", "what the next operator must know", lambda run: lambda: handover_page(run)),
}
