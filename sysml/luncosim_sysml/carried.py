"""Measures whose ports state no unit, though one reaches them."""

from collections.abc import Callable, Container, Iterable, Mapping
from math import isclose

from msgspec.structs import replace

from luncosim_core.units import Unit
from luncosim_sysml.agreement import UnlikeQuantitiesError
from luncosim_sysml.elements import ModelError
from luncosim_sysml.features import Source
from luncosim_sysml.instances import Instance
from luncosim_sysml.terms import Term

_Build = Callable[[], Term | None]


def is_plain_si(unit: Unit) -> bool:
    return isclose(unit.scale, 1) and not unit.offset


def as_bare(source: Source | ModelError) -> Source | ModelError:
    """A copy of a quantity in SI is also the bare number that its port says it is."""
    if isinstance(source, Source) and source.carried and source.unit and source.unit.dimension:
        return replace(source, unit=None) if is_plain_si(source.unit) else source
    return source


def with_carried(
    build: _Build, sources: Mapping[Instance, Source | ModelError], read: Container[Instance], build_bare: _Build
) -> Term | None:
    """With the units that reach ports which state none; or else, where those are SI, with bare numbers."""
    unstated = {key: it for key, it in sources.items() if isinstance(it, Source) and (it.carried or not it.unit)}
    carried = [it for it in unstated.values() if it.carried]
    try:
        term = build()
    except ModelError as problem:
        noted, found = problem, problem.diagnostic
        notes = "; ".join(it.carried or f"give {it.name}'s port a unit" for key, it in unstated.items() if key in read)
        if notes and found.code == "unit-mismatch":
            noted = ModelError(found.code, f"{found.message} ({notes})", found.location)
        if isinstance(problem, UnlikeQuantitiesError) or not carried:
            raise noted from None
        try:
            term = build_bare()
        except ModelError:
            raise noted from None
    if term and carried:
        _refuse_unknown_scales(term, carried)
    return term


def _refuse_unknown_scales(term: Term, sources: Iterable[Source]) -> None:
    """`kW` times a number may be a share of a rating. It is taken for nothing else."""
    unsure = {it.name: it for it in sources if not it.unit}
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
