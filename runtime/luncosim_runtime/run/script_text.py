"""Holds what a script read and compared against the quantities that its requirement's text states."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from luncosim_core.units import Dimension, Unit, is_difference, is_logarithmic, parse_unit
from luncosim_runtime.policy.functions.signatures import SIGNATURES, units_in
from luncosim_runtime.policy.grounds import Grounds
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai import ParsedScript
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.run.script_doubts import compared_ports
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.numerals import unit_of
from luncosim_runtime.verification.script_limits import ComparedPort
from luncosim_runtime.verification.stated import Stated, stated_in
from luncosim_runtime.verification.unmatched import unjudged_kinds

_ROUNDED = 0.02  # a limit that was converted by hand
_ICE_POINT = 273.15
_RATIOS = (1e3, 1e6, 1e9, 3600.0, 3.6e6, 3.6, 180 / math.pi, 30 / math.pi)  # between units of one kind
_SECOND, _KELVIN = (parse_unit(it).dimension for it in ("s", "K"))
_TOLD_OF_ANYTHING = {"wait_for", "wait_for_from", "act_until_event", "ask", "query", "cmd_data"}
_EXCEPTION = re.compile(r"\b(?:unless|until|except|only)\b", re.IGNORECASE)


def misread_limits(setup: Setup, grounds: Grounds, channel: str, text: str) -> Iterator[str]:
    """A script's numbers are bare, so one that is copied from the text is taken in the unit of what it reads."""
    scripts = (script for script, its in grounds.speakers if its == channel)
    limits = [it for script in scripts for it in setup.assembly.carried.script_limits(script)]
    stated = _quantities(text) if limits else []
    for it in stated:
        alike = [each for each in limits if _kind(each[0]) == _kind(it.unit)]
        if any(_is_stated(it, unit, level) for unit, level, _ in alike):
            continue
        for unit, level, written in alike:
            if any(_is_stated(each, unit, level) for each in stated):
                continue
            if math.isclose(abs(level), abs(it.number)):
                meant = (it.value(True) - unit.offset) / unit.scale
                what = f"its text says {it.words}, but its script compares a reading in {unit.text} with {level:g}"
                yield f"{what}; write {meant:.6g}, or state the script's limit in the text too"
            elif it.role != "context" and math.isclose(written, it.number) and _is_converted(unit, level, written):
                what = f"its text says {it.words}, but as its script converts a reading, {written:g} stands for"
                yield f"{what} {level:.6g} {unit.text}; correct the conversion or the limit"
    for unit, level, written in limits:
        if unit.dimension == _KELVIN and abs(abs(level - written) - 2 * _ICE_POINT) < 1:
            what = f"its script shifts a reading by 273.15 twice, so {written:g} stands for {level:.6g} {unit.text}"
            yield f"{what}; convert it once"


def unshown(setup: Setup, grounds: Grounds, channel: str, text: str) -> Iterator[str]:
    """What the text asks, and the run did not put to the test. Only of a requirement that has no other case."""
    stated, ports = _quantities(text), compared_ports(setup, grounds, channel)
    for it in stated:
        if it.role == "condition" and it.is_ceiling is not None and not _EXCEPTION.search(text):
            own = [port for port in ports if port.unit and _is_stated(it, port.unit, port.level)]
            if own and not any(_comes_to_level(each, from_above=it.is_ceiling) for each in own):
                what = f"its text sets a condition at {it.words}, which {own[0].name} never came to"
                yield f"{what}; make that happen in the case"
    speakers = {script for script, its in grounds.speakers if its == channel}
    parsed = [it for program, own in setup.assembly.scripts.parsed.items() if program.path in speakers for it in own]
    read = [setup.assembly.ports[slot].info.unit for script, slot in grounds.read if script in speakers]
    if stated and (kinds := _kinds_known(parsed, read)):
        numbers = [it for script in parsed for it in script.numbers]
        # A script that has the number may work the quantity out by a constant of its own.
        lacking = [it for it in stated if not {abs(it.number), abs(it.value(True))}.intersection(numbers)]
        yield from unjudged_kinds(lacking, kinds, "its script's checks")


def _comes_to_level(port: ComparedPort, *, from_above: bool) -> bool:
    most = max(port.high, -port.low) if port.is_size else port.high
    return port.low <= port.level if from_above else most >= port.level


def _quantities(text: str) -> list[Stated]:
    return [it for it in stated_in(text, "text") if not is_logarithmic(it.unit.text)]


def _kinds_known(parsed: Sequence[ParsedScript], read: Sequence[str]) -> set[Dimension]:
    """Those that it reads or may compute. Empty if a flag, an event or a port with no unit may stand for any."""
    called = {it.name for script in parsed for it in script.calls}
    functions = [it for script in parsed for it in script.definitions]
    units = [unit_of(it) if it not in ("", "1") else None for it in read]
    if not (units and all(units)) or called & _TOLD_OF_ANYTHING or any(it.name == "on_event" for it in functions):
        return set()
    units += map(unit_of, units_in([SIGNATURES[it].gives for it in called & SIGNATURES.keys()]))
    kinds = {it.dimension for it in units if it}
    every = walk(*(it.body for it in functions))
    if any(isinstance(it, nodes.Term | nodes.Assign) and it.operator in ("*", "/") for it in every):
        for _ in range(2):
            kinds |= set(_products(kinds, {*kinds, _SECOND}))
    return kinds


def _products(kinds: Iterable[Dimension], others: Iterable[Dimension]) -> Iterator[Dimension]:
    for one, other, sign in product(map(dict, kinds), map(dict, others), (1, -1)):
        powers = ((it, one.get(it, 0) + sign * other.get(it, 0)) for it in one | other)
        yield tuple(sorted(it for it in powers if it[1]))


def _is_converted(unit: Unit, level: float, written: float) -> bool:
    """To another unit. Any other arithmetic may be a margin, a share or a rise."""
    if unit.dimension == _KELVIN:
        return abs(abs(level - written) - _ICE_POINT) < 1
    pairs = ((level, written), (written, level))
    return any(math.isclose(a, b * ratio, rel_tol=_ROUNDED) for a, b in pairs for ratio in _RATIOS)


def _kind(unit: Unit) -> object:
    return unit.dimension, unit.text.startswith(("rad", "deg")) and not unit.dimension


def _is_stated(stated: Stated, unit: Unit, level: float) -> bool:
    """As a level. A temperature's difference is the same on another scale, so it never looks misread."""
    is_change = stated.role in ("context", "tolerance") or is_difference(unit.text)
    pairs = [(level * unit.scale + unit.offset, stated.value(True))]
    pairs += [(level * unit.scale, stated.value(False))] * is_change
    return _kind(unit) == _kind(stated.unit) and any(math.isclose(abs(a), abs(b), rel_tol=_ROUNDED) for a, b in pairs)
