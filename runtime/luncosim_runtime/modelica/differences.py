"""Which temperatures are differences, given the equations and wires that they come from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from luncosim_core.units import LEAST_LEVEL

# "reference" is a constant that is taken as a level, and "small" one that is as likely to be a difference. "derived"
# is a product of other quantities. Neither of the last two is known to be a level.
# A "conversion" moves a level to another scale.
Kind = Literal["level", "difference", "unclear", "reference", "small", "derived", "conversion"]
_CONSTANTS = {"reference", "small", "derived", "conversion"}
_ICE_POINTS = (273.15, 273.16, 273.0, 459.67)
_MOST_CHANGES = 12  # a loop that keeps changing its mind is unclear


class Formula(Struct, frozen=True, omit_defaults=True):
    """A temperature's definition, without its numbers."""

    form: Literal["variable", "sum", "gain", "choice", "opaque"] | Kind
    name: str = ""
    parts: tuple["Formula", ...] = ()
    negated: bool = False
    rescales: bool = False  # a sum whose result is in another unit than one of its terms
    # A state is no constant, so these kinds of what it follows make it a level.
    as_level: tuple[Kind, ...] = ()
    spans_scales: bool = False  # a sum whose result is also equal to a variable on a scale with another zero
    is_fahrenheit: bool = False  # the conversion is a 32, which may as well be a drop

    def names(self) -> Iterator[str]:
        yield from [self.name] if self.name else (name for part in self.parts for name in part.names())


def constant(value: float) -> Formula:
    if abs(value) in _ICE_POINTS:
        return Formula("conversion")
    return Formula("reference" if value >= LEAST_LEVEL else "small")


def kinds(formulas: Mapping[str, Formula]) -> dict[str, Kind]:
    """Kinds spread from the formulas that are known. A loop that nothing decides holds levels."""
    readers = _readers(formulas)
    found: dict[str, Kind] = {name: "level" for name in readers if name not in formulas}
    changes: dict[str, int] = defaultdict(int)
    waiting = list(formulas)
    for seed in (None, *formulas):
        if seed is not None and seed not in found:
            found[seed] = "level"
            waiting += [seed, *readers[seed]]
        while waiting:
            name = waiting.pop()
            if changes[name] < _MOST_CHANGES and (kind := _kind(formulas[name], found)) not in (None, found.get(name)):
                changes[name] += 1
                found[name] = kind if kind and changes[name] < _MOST_CHANGES else "unclear"
                waiting += readers[name]
    return found


def _readers(formulas: Mapping[str, Formula]) -> dict[str, list[str]]:
    readers: dict[str, list[str]] = defaultdict(list)
    for name, formula in formulas.items():
        for used in formula.names():
            readers[used].append(name)
    return readers


def less_ice(formulas: Mapping[str, Formula], found: Mapping[str, Kind], known: Iterable[str]) -> set[str]:
    """Those that are a temperature less the ice point, to which no level was added since."""
    reached, readers, waiting = set(known), _readers(formulas), list(formulas)

    def is_such(formula: Formula) -> bool:
        if formula.form != "sum":
            return formula.name in reached or (formula.form != "opaque" and any(map(is_such, formula.parts)))
        parts = [(it, is_such(it)) for it in formula.parts if not it.is_fahrenheit]
        own = [it.negated for it, such in parts if such]
        rest = [(it.negated, _kind(it, found)) for it, such in parts if not such]
        levels = sum(-1 if negated else 1 for negated, kind in rest if kind in ("level", "reference", "conversion"))
        return levels <= 0 and not any(own) and (bool(own) or (True, "conversion") in rest)

    while waiting:
        if (name := waiting.pop()) not in reached and is_such(formulas[name]):
            reached.add(name)
            waiting += readers[name]
    return reached


def _kind(formula: Formula, found: Mapping[str, Kind]) -> Kind | None:
    if formula.form == "variable":
        return found.get(formula.name)
    if formula.form not in ("sum", "gain", "choice", "opaque"):
        return formula.form
    parts = [(part, _kind(part, found)) for part in formula.parts]
    if formula.form == "sum":
        known = [(part, kind) for part, kind in parts if kind]
        if formula.spans_scales:  # only a difference can be, so a constant that is taken away is no drop
            known = [(part, "level" if kind == "reference" else kind) for part, kind in known]
        return _of_sum(known, formula.rescales) if len(known) == len(parts) else None
    options = {kind for _, kind in parts if kind}
    if formula.form == "opaque":
        if options & {"difference", "unclear"}:
            return "unclear"
        # A function of one level is taken for a level. Of two, it may well be their difference.
        return "reference" if sum(kind in ("level", "reference") for _, kind in parts) == 1 else "derived"
    if len(options) > 1:  # a constant is a limit or a start for the others
        options = options - _CONSTANTS or {"reference" if "reference" in options else "small"}
    if len(options) != 1:
        return "unclear" if options else None
    # What a state follows converts nothing, so the ice point is one more reference.
    kind = options.pop()
    return "level" if ("reference" if kind == "conversion" else kind) in formula.as_level else kind


def _of_sum(terms: Sequence[tuple[Formula, Kind]], rescales: bool) -> Kind:
    if not rescales:  # then the ice point is one more reference
        terms = [(part, "reference" if kind == "conversion" else kind) for part, kind in terms]
    present = {kind for _, kind in terms}
    levels = [part for part, kind in terms if kind == "level"]
    taken = [kind for part, kind in terms if part.negated and kind in ("reference", "small")]
    added = [kind for part, kind in terms if not part.negated and kind in ("reference", "small")]
    count = sum(-1 if part.negated else 1 for part in levels)
    if "unclear" in present:
        return "level" if count > 0 and not any(part.negated for part, _ in terms) else "unclear"
    if count > 0:  # less a constant, which is a set point or a drop
        return "unclear" if taken else "level"
    if count < 0:
        return "difference" if count == -1 and len(added) == 1 and not taken else "unclear"
    if levels and any(part.form == "gain" for part in levels):
        return "unclear"
    if levels or "difference" in present:
        if (added == ["reference"] and not taken) or "conversion" in present:
            return "level" if not levels or added else "unclear"
        return "unclear" if added or taken or (not levels and "derived" in present) else "difference"
    if added and taken:
        return "unclear"
    if "reference" in added or "conversion" in present:
        return "reference"
    is_below_zero = taken == ["small"] and terms[0][1] == "small"  # `-40 + x`, but not `x - 40`
    return "small" if added or is_below_zero else "derived"
