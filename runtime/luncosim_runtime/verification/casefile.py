"""Reads one `*.verify.yaml`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args

from msgspec import Struct, structs

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice
from luncosim_runtime.scene.experiments import CASE_SUFFIX as CASE_SUFFIX
from luncosim_runtime.tables import SUFFIXES
from luncosim_runtime.verification.conditions import ports_in
from luncosim_runtime.verification.log_keys import LOG_KEYS, LogKeys, log_epoch, read_log_keys
from luncosim_runtime.verification.measures import EventName, EventTake, Measure, PortTake, Take, Window
from luncosim_runtime.verification.nodes import ABOUT_KEYS, YamlNode, read_yaml
from luncosim_sysml import ModelError

CASE_KEYS = (
    "case",
    "verifies",
    "criteria",
    "complete_on",
    "scene",
    "until",
    "set",
    "variants",
    "measures",
    "limits",
    *LOG_KEYS,
    *ABOUT_KEYS,
)
_RUN_KEYS = ("scene", "until", "complete_on", "set", "variants", "measures")
_PORT_KEYS = ("port", "minus", "abs", "difference", "take", "unit")
_EVENT_TAKES: tuple[Take, ...] = get_args(EventTake)
_PORT_TAKES: tuple[Take, ...] = get_args(PortTake)
MEASURE_KEYS = (*_PORT_KEYS, "from", "to", "while", *_EVENT_TAKES, "column", *ABOUT_KEYS)


class ModelName(Struct, frozen=True):
    """A name of something in the SysML model, and where the case file gives it."""

    text: str
    at: Location


class Dating(Struct, frozen=True):
    """Of a case that gives some of its times as dates."""

    epoch_jd: float | None  # from which those times count
    until: str  # empty unless it is one of them


# Gives the epoch of a scene, with these values and variants.
EpochReader = Callable[[Path, Mapping[str, str], Mapping[str, str]], float | None]


class CaseFile(Struct, frozen=True):
    case: ModelName
    scene: Path  # or the log, or for an analysis the case file itself
    until: float | None
    set: Mapping[str, str]
    variants: Mapping[str, str]
    verifies: tuple[ModelName, ...]
    criteria: Mapping[str, ModelName]  # by requirement id
    complete_on: EventName | None
    measures: tuple[Measure, ...]
    ends_early: bool = False  # on purpose, before its scripts have finished
    override_lines: Mapping[str, int] = {}  # of each key of `set` and `variants`
    dating: Dating | None = None
    sourced: Mapping[str, ModelName] = {}  # the keys of `set` whose values come from the model
    log: LogKeys | None = None
    limits: Mapping[str, tuple[str, ...]] = {}  # the measures that each column of the requirements is for


def read_case_file(path: Path, twin_root: Path, read_epoch: EpochReader) -> CaseFile:
    """Raises InputError, with a diagnostic for each measure that is wrong."""
    root = read_yaml(path, "a case")
    keys = root.mapping(
        CASE_KEYS, {"faults": "faults belong in a study, so move them to a .study.yaml that names this case"}
    )
    log = read_log_keys(keys)
    is_analysis = not log and keys.keys().isdisjoint(_RUN_KEYS)
    for needed in ("case", *(() if log or is_analysis else ["scene"])):
        if needed not in keys:
            raise root.problem(f"the case has no '{needed}'; add that key")

    def section(key: str) -> dict[str, YamlNode]:
        return keys[key].mapping() if key in keys else {}

    def run() -> tuple[Path, dict[str, str], dict[str, str]]:
        scene = path.resolve() if is_analysis else _judged_file(keys["log" if log else "scene"], twin_root)
        values = _overrides(section("set"), r"/[^.]+\..+", "/Prim.attribute")
        return scene, values, _overrides(section("variants"), r"/[^:]+:.+", "/Prim:set")

    @cache
    def epoch() -> float | None:
        try:
            return log_epoch(log, root) if log else read_epoch(*run())
        except InputError as problem:  # an option's problem is this file's
            at = {"file": root.at.file, "line": keys.get("set", root).at.line}
            raise InputError(
                *(structs.replace(it, **at) if it.file[:2] == "--" else it for it in problem.diagnostics)
            ) from None

    measures: list[Measure] = []
    problems: list[Diagnostic] = []
    for node in section("measures").values():
        try:
            measures.append(_measure(node, epoch))
        except InputError as problem:
            problems += problem.diagnostics
    if problems:
        raise InputError(*problems)
    awaited = _event(keys["complete_on"]) if "complete_on" in keys else None
    until = keys["until"].moment(epoch) if "until" in keys else 0.0 if is_analysis else None
    last_date = keys["until"].text() if "until" in keys and keys["until"].is_date() else ""
    scene, values, variants = run()
    return CaseFile(
        case=_name(keys["case"]),
        scene=scene,
        until=until,
        set=values,
        variants=variants,
        verifies=tuple(map(_name, keys["verifies"].items())) if "verifies" in keys else (),
        criteria={key: _name(node) for key, node in section("criteria").items()},
        complete_on=None if awaited == EventName("until") else awaited,
        measures=tuple(measures),
        ends_early=awaited is not None,
        override_lines={key: node.at.line for key, node in (section("set") | section("variants")).items()},
        sourced={key: _source(node) for key, node in section("set").items() if node.is_mapping},
        dating=Dating(epoch(), last_date) if epoch.cache_info().currsize else None,
        log=log,
        limits={key: _measure_keys(node, measures) for key, node in section("limits").items()},
    )


def _measure_keys(node: YamlNode, measures: Sequence[Measure]) -> tuple[str, ...]:
    known, keys = [it.key for it in measures], tuple(it.text() for it in node.items())
    for key in (it for it in keys if it not in known):
        raise node.problem(f"there is no measure {key}; {advice(key, known, 'name one under measures')}")
    return keys


def _source(node: YamlNode) -> ModelName:
    if not (keys := node.mapping(("from",))):
        raise node.problem(f"{node.name} has no value; give one, or write {{from: Package::part.attribute}}")
    return _name(keys["from"])


def _name(node: YamlNode) -> ModelName:
    return ModelName(node.text(), node.at)


def _judged_file(node: YamlNode, twin_root: Path) -> Path:
    try:
        scene = (twin_root / node.text().replace("\\", "/").removeprefix("twin://")).resolve()
        if not scene.is_relative_to(twin_root.resolve()):
            raise node.problem(f"the {node.name} {node.text()} is outside the Twin; move it in", "outside-twin")
        if node.name == "scene" and scene.suffix.lower() in SUFFIXES:
            raise node.problem(f"{node.text()} is a table; to judge it, write 'log' in place of 'scene'")
        if scene.is_file():
            return scene
    except (OSError, ValueError, RuntimeError):
        pass
    raise node.problem(f"there is no {node.name} {node.text()}; give its path from the Twin's folder", "missing-asset")


def _overrides(nodes: Mapping[str, YamlNode], pattern: str, form: str) -> dict[str, str]:
    for key, node in nodes.items():
        if not re.fullmatch(pattern, key):
            raise node.problem(f"{key} names nothing in a scene; write it as {form}")
    return {key: node.setting() for key, node in nodes.items() if not (node.is_mapping and "." in key)}


def _event(node: YamlNode) -> EventName:
    name, marked, source = node.text().partition("@")
    if not name or (marked and not source.startswith("/")):
        raise node.problem(f"{node.text()} is not an event; write name or name@/Source/Prim")
    return EventName(name, source)


def _measure(node: YamlNode, epoch: Callable[[], float | None]) -> Measure:
    keys = node.mapping(MEASURE_KEYS)
    if "column" in keys and keys.setdefault("port", keys["column"]) is not keys.pop("column"):
        raise node.problem("column is another word for port; remove one")
    window = _window(keys, epoch)
    if about := [take for take in _EVENT_TAKES if take in keys]:
        if clash := next((key for key in (*about[1:], *_PORT_KEYS) if key in keys), None):
            raise keys[clash].problem(f"{clash} does not go with {about[0]}; remove one")
        return Measure(node.name, node.at, take=about[0], event=_event(keys[about[0]]), window=window)
    take = _take(keys["take"]) if "take" in keys else ""
    if take == "duration" and (idle := next((key for key in _PORT_KEYS if key in keys and key != "take"), None)):
        fix = "for the time that a port is up, write 'while' in place of 'port'" if idle == "port" else "remove it"
        raise keys[idle].problem(f"a duration is the length of a window, and does not read '{idle}'; {fix}")
    if take != "duration" and "port" not in keys:
        raise node.problem(f"{node.name} measures nothing; give it a port, time_of, count_of or occurred")
    if take == "first" and "to" in keys and "from" not in keys and "while" not in keys:
        fix = "for the value at its end write 'take: last', or else remove 'to'"
        raise keys["to"].problem(f"'take: first' reads the start of the run, whatever 'to' says; {fix}")
    ports, minus = (tuple(item.text() for item in keys[key].items()) if key in keys else () for key in _PORT_KEYS[:2])
    if minus and len(minus) != len(ports):
        raise keys["minus"].problem(f"minus has {len(minus)} ports and port has {len(ports)}; give each as many")
    difference = keys["difference"].flag() if "difference" in keys else None
    if minus and difference is False:
        raise keys["difference"].problem("one port less another is a difference; remove 'difference: false'")
    if take == "last" and isinstance(window.stop, EventName) and not window.gate:  # a second landing counts too
        window = replace(window, at_each_stop=True)
    if "abs" in keys and keys["port"].is_list and not keys["abs"].flag():
        raise keys["abs"].problem("a list of ports gives its norm, which has no sign; name one port, or remove 'abs'")
    norm = ("abs" in keys and keys["abs"].flag()) or ("port" in keys and keys["port"].is_list)
    unit = keys["unit"].text() if "unit" in keys else ""
    return Measure(node.name, node.at, ports, minus, norm, bool(minus) or difference, take, window=window, unit=unit)


def _take(node: YamlNode) -> Take:
    for take in _PORT_TAKES:
        if take == node.text():
            return take
    hint = advice(node.text(), _PORT_TAKES, f"use {', '.join(_PORT_TAKES)}")
    raise node.problem(f"take cannot be {node.text()}; {hint}")


def _window(keys: Mapping[str, YamlNode], epoch: Callable[[], float | None]) -> Window:
    def edge(node: YamlNode) -> EventName | float:
        return node.moment(epoch) if node.is_time() else _event(node)

    start = edge(keys["from"]) if "from" in keys else 0.0
    stop = edge(keys["to"]) if "to" in keys else None
    if isinstance(start, float) and isinstance(stop, float) and stop <= start:
        raise keys["to"].problem("the window closes before it opens; make 'to' later than 'from'")
    return Window(start, stop, _gate(keys["while"]) if "while" in keys else "")


def _gate(node: YamlNode) -> str:
    try:
        ports_in(node.text())
    except ModelError as problem:
        raise node.problem(problem.diagnostic.message, problem.diagnostic.code) from None
    return node.text()
