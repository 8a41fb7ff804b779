"""Measures whose ports state no unit, though one reaches them."""

from collections.abc import Iterable
from math import isclose

from msgspec.structs import replace

from luncosim_core.units import Unit
from luncosim_sysml.elements import ModelError
from luncosim_sysml.features import Source
from luncosim_sysml.terms import Term


def is_plain_si(unit: Unit) -> bool:
    return isclose(unit.scale, 1) and not unit.offset


def as_bare(source: Source | ModelError) -> Source | ModelError:
    """A copy of a quantity in SI is also the bare number that its port says it is."""
    if isinstance(source, Source) and source.carried and source.unit and source.unit.dimension:
        return replace(source, unit=None) if is_plain_si(source.unit) else source
    return source


def refuse_unknown_scales(term: Term, sources: Iterable[Source | ModelError]) -> None:
    """`kW` times a number may be a share of a rating. It is taken for nothing else."""
    unsure = {it.name: it for it in sources if isinstance(it, Source) and it.carried and not it.unit}
    pending, seen = [term], set[Term]()
    while pending:
        if (it := pending.pop()) in seen or not (names := sorted(it.measures & unsure.keys())):
            continue
        seen.add(it)
        if any(each.sort == "number" and each.measures for each in it.operands) and it.sort == "boolean":
            is_share = all(each.operator == "measure" or abs(each.value) <= 1 for each in it.operands)
            if len(it.measures) > 1 or not is_share:
                raise ModelError("unit-mismatch", f"{unsure[names[0]].carried}; give that port its unit")
        else:
            pending += it.operands
