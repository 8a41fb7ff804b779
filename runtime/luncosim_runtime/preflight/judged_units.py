"""Gives a port that a measure or an alarm reads, and that states no unit, the one that reaches it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from math import isclose
from typing import NamedTuple

from luncosim_core.units import Unit, UnitError, as_difference, has_levels, is_logarithmic, parse_unit
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import Units
from luncosim_runtime.modelica.units.levels import is_offset, value_of
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.temperatures import follow_differences

LARGEST_GAIN = 2  # a larger one may make another quantity, as a controller's does


class Carried(NamedTuple):
    unit: str  # empty unless it is sure
    words: str


def mark_carried(
    models: Sequence[Model],
    plan: PortPlan,
    limited: Collection[int],
    measured: Collection[str],
    reaching: Callable[[Draft], Carried | None],
) -> None:
    names = (
        (it, {plan.name_of(it), f"{key.prim}.{key.direction}puts:{key.name}"}) for key, it in plan.by_address.items()
    )
    drafts = (it for it, own in names if it.slot in limited or not own.isdisjoint(measured))
    found = [(draft, it) for draft in drafts if not (draft.unit or draft.is_bare) and (it := reaching(draft))]
    for draft, it in found:
        draft.unit, draft.carried = it
    if any(it.unit and has_levels(it.unit) for _, it in found):
        follow_differences(models, plan)


def carried(units: Units, port: t.Term, source: str, *, is_copy: bool) -> Carried | None:
    """None where it may well be in SI, which is how a bare number is read. Raises DisagreementError."""
    if not (measure := units.of(port)):
        unit = units.unconverted(port)
        return Carried("", f"{unit.text}{source}, times a number that may have any unit") if unit else None
    unit, zeros = measure.unit, measure.zeros
    text = unit.text
    if measure.is_time or (is_logarithmic(text) and not is_copy):
        return None
    is_sure = is_logarithmic(text) or _reads_back(unit)
    if is_sure and has_levels(text):
        is_sure = zeros is not None and (not any(count for _, count in zeros) or zeros == ((round(unit.offset, 6), 1),))
        text = text if any(count for _, count in zeros or ()) else as_difference(text)
    if is_sure and (is_copy or unit.dimension or unit.rotation or not isclose(unit.scale, 1)):
        return Carried(text, text + source)
    return None if isclose(unit.scale, 1) else Carried("", text + source)


def adjusted_from(term: t.Term, definitions: Mapping[t.Term, t.Term]) -> Iterator[t.Term]:
    """Back through copies, gains near 1 and small offsets, none of which converts an angle or a level."""
    seen = set[t.Term]()
    while term not in seen:
        seen.add(term)
        yield term
        varying = [it for it in t.parts(term) if value_of(it) is None]
        sizes = [abs(value) for it in t.parts(term) if (value := value_of(it)) is not None]
        match term, varying:
            case t.Variable(), _:
                term = definitions.get(term, term)
            case t.Sum(), [only] if not any(map(is_offset, t.parts(term))):
                term = only
            case t.Operation("*" | "/"), [only] if all(1 / LARGEST_GAIN <= it <= LARGEST_GAIN for it in sizes):
                term = only


def _reads_back(unit: Unit) -> bool:
    """The text of a product need not be that of a unit."""
    with suppress(UnitError):
        read = parse_unit(unit.text)
        return (read.dimension, read.offset) == (unit.dimension, unit.offset) and isclose(read.scale, unit.scale)
    return False
