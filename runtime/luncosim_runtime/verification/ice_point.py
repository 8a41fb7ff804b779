"""`T - 273.15` in K is a margin above freezing, or a level that was moved to degC and kept its unit."""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import bound_of, limit_on
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_sysml import Term

_ICE_POINT = 273.15
_COLD = 200  # kelvins


def as_levels(clause: Clause, probes: Mapping[str, MeasureProbe]) -> Iterator[Suspicion]:
    """A limit that is far too cold for the level is plainly one on the difference."""
    if not (keys := sorted(it for it in clause.measures if probes[it].may_be_celsius)):
        return
    premises, options = (tuple(_raised(it, keys) for it in each) for each in (clause.premises, clause.options))
    if (bound := bound_of(clause)) and bound.side.operator == "measure" and bound.limit < _COLD:
        options += limit_on(bound.side, False, _COLD - _ICE_POINT).options
    measure = probes[keys[0]].measure
    what = f"{measure.ports[0]} is a temperature less 273.15 that is still in K, so it may stand for that temperature"
    fix = f"declare the port in degC, or if it is a difference, add 'difference: true' ({measure.at})"
    yield Suspicion(Clause(premises, options), what, fix)


def _raised(term: Term, keys: Collection[str]) -> Term:
    if term.measures.isdisjoint(keys):
        return term
    if term.operator != "measure":
        return replace(term, operands=tuple(_raised(it, keys) for it in term.operands))
    ice = Term("constant", "number", value=_ICE_POINT, unit=term.unit)
    return replace(term, operator="+", name="", operands=(term, ice))
