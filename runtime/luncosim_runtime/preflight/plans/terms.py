"""A row's mode, settings and conditions, as ports and numbers in the ports' own units."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from luncosim_core.diagnostics import Location, advice
from luncosim_core.units import UnitError, conversion, parse_unit
from luncosim_runtime.preflight.plans.sheet import refusal
from luncosim_runtime.scene.mission import PortAddress
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.tables import key_of

_SEPARATOR = re.compile(r"\s*(?:;|,(?!\d)|\sand\s)\s*")
_COMPARISON = re.compile(r"([\w./:]+)\s*(<=|>=|==|!=|[<>=≤≥])\s*(.+)")
_AMOUNT = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\[?(.*?)\]?")
_SIGNS = {"=": "==", "≤": "<=", "≥": ">="}
_SWITCHES = {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0}
_WINDOWS = {"sun": "sun_visible", "sunlight": "sun_visible", "earth": "earth_visible", "link": r"link_\w+_connected"}
_OPEN_ABOVE = 0.5


class PortFacts(NamedTuple):
    unit: str
    why_fixed: str  # empty if a plan can set it


class Ports(NamedTuple):
    facts: Mapping[PortAddress, PortFacts]
    modes: Mapping[PortAddress, Mapping[str, float]]  # the input that chooses a mode, and its value for each


class Comparison(NamedTuple):
    port: PortAddress
    sign: str
    value: float


class Terms:
    def __init__(self, ports: Ports, owner: str) -> None:
        self._facts, self._modes, self._owner = ports.facts, ports.modes, owner
        self._found: dict[tuple[str, bool], PortAddress] = {}

    def settings(self, mode: str, text: str, at: Location) -> dict[PortAddress, float]:
        pairs = [self._mode(it.strip(), at) for it in mode.split(";") if it.strip()]
        for part in _parts(text):
            if not (match := _COMPARISON.fullmatch(part)) or match[2] != "=":
                raise refusal(f"{part!r:.60} sets nothing; write it as `Drill.enabled = 1`", at)
            port = self._port(match[1], at, to_set=True)
            pairs.append((port, self._value(match[3], port, at)))
        for port, _ in pairs:
            if why := self._facts[port].why_fixed:
                raise refusal(f"{port} {why}", at)
            if sum(it == port for it, _ in pairs) > 1:
                raise refusal(f"the row sets {port} twice; keep one", at)
        return dict(pairs)

    def conditions(self, text: str, at: Location) -> list[Comparison]:
        return [self._condition(part, at) for part in _parts(text)]

    def _condition(self, text: str, at: Location) -> Comparison:
        if match := _COMPARISON.fullmatch(text):
            port = self._port(_WINDOWS.get(match[1].lower(), match[1]), at, to_set=False)
            return Comparison(port, _SIGNS.get(match[2], match[2]), self._value(match[3], port, at))
        words = ["no", "sun"] if text.lower() == "shadow" else text.lower().split()
        is_shut = words[0] in ("no", "not")
        match words[is_shut:]:
            case [word] if word in _WINDOWS:
                name = _WINDOWS[word]
            case ["link", _]:
                name = f"link_{text.split()[-1]}_connected"
            case _:
                fix = advice(text, (*_WINDOWS, "shadow"), "write sun, earth, link, or one such as `charge > 50 %`")
                raise refusal(f"{text!r:.60} is no condition; {fix}", at)
        return Comparison(self._port(name, at, to_set=False), "<=" if is_shut else ">", _OPEN_ABOVE)

    def _mode(self, text: str, at: Location) -> tuple[PortAddress, float]:
        prim, _, name = (it.strip() for it in text.rpartition(":"))
        lists = [it for it in self._modes if not prim or _is_called(it.prim, prim)]
        lists = self._nearest(lists)
        known = {mode: (port, value) for port in lists for mode, value in self._modes[port].items()}
        key = key_of(name)
        named = [(it, value) for it in lists for mode, value in self._modes[it].items() if key_of(mode) == key]
        if not named:
            fix = advice(name, known, f"use one of {', '.join(known)}" if known else "add an equipment list")
            raise refusal(f"there is no mode {text!r:.60}; {fix}", at)
        if len(named) > 1:
            raise refusal(f"several lists have the mode {name}; write `{named[0][0].prim}: {name}`", at)
        return named[0]

    def _port(self, text: str, at: Location, *, to_set: bool) -> PortAddress:
        """`name`, `Prim.name` or a whole path. Of an input and an output with one name, a setting means the input."""
        if (text, to_set) not in self._found:
            prim, _, name = text.rpartition(".")
            pattern = re.compile(name if name in _WINDOWS.values() else re.escape(name))
            on_prim = [it for it in self._facts if not prim or _is_called(it.prim, prim)]
            named = self._nearest([it for it in on_prim if pattern.fullmatch(it.name)])
            named = [it for it in named if (it.direction == "in") == to_set] or named
            if not named:
                known = {_short(it) for it in self._facts} if prim else {it.name for it in self._facts}
                shown = text.replace(r"\w+", "*")
                raise refusal(f"there is no port {shown:.80}; {advice(text, known, 'add it to the scene')}", at)
            if len(named) > 1:
                raise refusal(f"the port could be {' or '.join(map(str, named[:4]))}; name one of them", at)
            self._found[text, to_set] = named[0]
        return self._found[text, to_set]

    def _nearest(self, ports: list[PortAddress]) -> list[PortAddress]:
        return [it for it in ports if is_within(it.prim, self._owner)] or ports

    def _value(self, text: str, port: PortAddress, at: Location) -> float:
        unit = self._facts[port].unit
        is_plain = unit in ("", "1")
        if text.lower() in _SWITCHES and is_plain:
            return _SWITCHES[text.lower()]
        if not (match := _AMOUNT.fullmatch(text)) or not math.isfinite(number := float(match[1])):
            raise refusal(f"{text!r:.60} is no number for {port}; write one, with its unit", at)
        try:
            if match[2]:
                factor, offset = conversion(parse_unit(match[2]), parse_unit(unit or "1"))
                return number * factor + offset
            if not is_plain and (number or parse_unit(unit).dimension == parse_unit("K").dimension):
                raise refusal(f"{text} has no unit; write `{text} {unit}`, or another unit of {port}", at)
        except UnitError as problem:
            fix = f"give it in {unit}" if unit else "give a plain number, or the port a unit"
            raise refusal(f"{text:.60} does not fit {port}, as {problem}; {fix}", at) from None
        if number > 1 and port.name in ("charge", *_WINDOWS.values()):
            raise refusal(f"{port} is a share from 0 to 1; write `{text} %`", at)
        return number


def _parts(text: str) -> Sequence[str]:
    return [it for it in _SEPARATOR.split(text) if it]


def _is_called(path: str, name: str) -> bool:
    return path == name or path.endswith(f"/{name}")


def _short(port: PortAddress) -> str:
    return f"{port.prim.rpartition('/')[2]}.{port.name}"
