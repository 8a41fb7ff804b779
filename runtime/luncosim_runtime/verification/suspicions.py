"""What a requirement's text or names ask for, and its constraint leaves out. Each counts only if the run breaks it."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from luncosim_core.regexes import regex
from luncosim_core.units import is_logarithmic, parse_unit
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.directions import directions
from luncosim_runtime.verification.figures import misplaced_figures
from luncosim_runtime.verification.ice_point import as_levels
from luncosim_runtime.verification.limits import Bound, bound_of, limit_on
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import IMPACTS, Suspicion, name_of, rereadings
from luncosim_runtime.verification.wording import agrees, demand_of, has_kind, limits_in
from luncosim_sysml import Term
from luncosim_sysml.quantities import TEMPERATURE

_SECOND = parse_unit("s")
_CONDITION = regex(r"\b(?:if|when|whenever|while|unless|until|after|once|except|either|or)\b", re.IGNORECASE)
_COMPARING_OR = regex(r"\bor (?:equal|below|above|less|more)\b")
_EACH = regex(r"\b(?:per|each|every|any|single|one|(?:during|in|of|for|over) an?)\b", re.IGNORECASE)
_BAND = regex(r"\b(?:shall|must) (?:\w+ ){1,3}(?:between|from) $")
# In "keep 40 kg, enough to hover for 2 minutes", the time belongs to a reason.
_LASTING = regex(
    r"\b(?:shall|must) (?:stay|remain|keep|maintain|hold)\b"
    r"(?:(?![,;.] |\(|\b(?:enough|sufficient|reserve|so|that|which|able|to [a-z])).)* for (?:at least )?$"
)
_FORBIDDEN = regex(r"\b(?:shall|must) (?:never|not) (?:be (?:raised|triggered)|occur|happen|fire|trip)\.?;?$")
_TOTALS = {"total", "cumulative", "accumulated", "altogether"}
_IN_ALL = regex(
    r"\b(?:(?:over|in|during|for) the (?:whole |entire )?(?:mission|run|case)|(?:per|each|a) mission)\b", re.IGNORECASE
)


class Asked(Struct, frozen=True):
    """Of one required clause."""

    suspicions: tuple[Suspicion, ...] = ()
    lasting: tuple[float, str] = (0.0, "")  # for how many seconds it must hold, and the words for that
    is_total: bool = False  # its limit is on the sum of all its windows
    is_of_impact: bool = False


def asked_of(
    text: str,
    clauses: Sequence[Clause],
    assumed: Sequence[Clause],
    probes: Mapping[str, MeasureProbe],
    unread: Sequence[Measure],
    events: Iterable[str],
    can_move: Callable[[str], bool],
) -> Iterator[tuple[Clause, Asked]]:
    """`unread` are the case's measures that no constraint reads, and `events` those that the scene can raise."""
    figures, words = figures_in(text), words_of(text)
    is_plain = not _CONDITION.search(_COMPARING_OR.sub("", text))
    demands = [(it, way) for it in figures if is_plain and (way := demand_of(it)) is not None]
    measured = [it for it in clauses if it.measures and not it.unbound]
    lone = [it for it in measured if not it.options[1:]]
    unmet = [(it, way) for it, way in demands if not any(_states(it, way, each.options[0]) for each in lone)]
    shared = [*_only_assumed(unmet, assumed), *_left_out(unmet, [*clauses, *assumed], words, probes, unread)]
    is_only = len({key for it in measured for key in it.measures}) == 1
    lasting = _lasting(figures, [*clauses, *assumed]) if is_plain else (0.0, "")
    for clause in measured:
        found, shared = [*shared, *_only_an_option(unmet, clause), *as_levels(clause, probes)], []
        own = text if is_only else _part_about(clause, text, figures)
        measures = {key: probes[key].measure for key in sorted(clause.measures)}
        found += rereadings(clause, measures, own, text, bool(assumed or clause.premises))
        for key, measure in measures.items() if len(measures) == 1 else ():
            found += directions(clause, measure, text, [it.measure for it in probes.values()], can_move)
            found += misplaced_figures(clause, probes[key], own, events)
        is_of_impact = len(measures) == 1 and _is_of_impact(measures[min(measures)], own)
        if not (bound := bound_of(clause)):
            yield clause, Asked(tuple(found), lasting, is_of_impact=is_of_impact)
            continue
        found += _other_side(figures, clause, bound, measured)
        if bound.side.operator != "measure":
            yield clause, Asked(tuple(found), lasting, is_of_impact=is_of_impact)
            continue
        name = name_of(measures[bound.side.name])
        is_amount = measures[bound.side.name].take != "duration"  # "no outage in the mission" limits each one
        is_total = bool((name | words_of(own)) & _TOTALS or (_IN_ALL.search(own) and is_amount))
        is_total &= not (_EACH.search(_IN_ALL.sub("", text)) or (name & {"per", "each"} and "mission" not in name))
        yield clause, Asked(tuple(found), lasting, is_total, is_of_impact)


def _is_of_impact(measure: Measure, own: str) -> bool:
    name = name_of(measure)
    return bool(name & IMPACTS or re.search(r"\b(?:touch(?:es)? ?down|lands?) at\b", own)) and not name & {
        "post",
        "after",
    }


def inverted_counts(text: str, clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe]) -> Iterator[str]:
    """The text forbids an event, and all that is required is that it comes."""
    if len(clauses) != 1 or len(clauses[0].measures) != 1 or not _FORBIDDEN.search(text.strip(" ;")):
        return
    (clause,), (key,) = clauses, clauses[0].measures
    measure, bound = probes[key].measure, bound_of(clause)
    is_floor = bound and bound.side.operator == "measure" and not bound.is_ceiling
    is_wanted = {"count_of": is_floor, "occurred": [it.operator for it in clause.terms] == ["measure"]}
    is_named = measure.event and words_of(measure.event.name) <= words_of(text)
    if is_named and is_wanted.get(measure.take) and len(re.findall(r"\b(?:shall|must)\b", text)) == 1:
        yield f"its text forbids {measure.event}, and its constraint asks for it; correct one"


def _states(figure: re.Match[str], is_ceiling: bool, term: Term) -> bool:
    bound = bound_of(clause := Clause((), (term,)))
    return bool(bound and bound.is_ceiling == is_ceiling and _has_limit(clause, figure))


def _has_limit(clause: Clause, figure: re.Match[str]) -> bool:
    return any(agrees(figure, *it) for it in limits_in([Clause((), clause.options)]))


def _only_assumed(demands: Sequence[tuple[re.Match[str], bool]], assumed: Sequence[Clause]) -> Iterator[Suspicion]:
    for figure, is_ceiling in demands:
        for clause in (it for it in assumed if it.measures and _states(figure, is_ceiling, it.options[0])):
            fix = "write 'require', or if it is a condition, begin the text with 'While'"
            yield Suspicion(clause, f"its text's limit of {figure[0]} is only assumed", fix)


def _only_an_option(demands: Sequence[tuple[re.Match[str], bool]], clause: Clause) -> Iterator[Suspicion]:
    stated = [(term, it) for term in clause.options for it, way in demands if _states(it, way, term)]
    for term, figure in stated if len({term for term, _ in stated}) > 1 else ():
        what = f"its text's limit of {figure[0]} is only one side of an 'or'"
        yield Suspicion(Clause(clause.premises, (term,)), what, "write 'and', or say 'or' in the text too")


def _left_out(
    demands: Sequence[tuple[re.Match[str], bool]],
    clauses: Sequence[Clause],
    words: set[str],
    probes: Mapping[str, MeasureProbe],
    unread: Sequence[Measure],
) -> Iterator[Suspicion]:
    """A limit on a quantity that no clause reads, though the case measures one that the text names."""
    for figure, is_ceiling in demands:
        unit = unit_of(figure["unit"] or "")
        if not unit or is_logarithmic(unit.text) or any(has_kind(t, unit) for it in clauses for t in it.terms):
            continue
        for probe in (probes[it.key] for it in unread if it.key in probes):
            key, own = probe.measure.key, probe.source.unit
            is_named = all(any(word.startswith(it) for word in words) for it in name_of(probe.measure))
            if is_named and own and own.dimension == unit.dimension:
                side = Term("measure", "number", name=key, unit=own, measures=frozenset([key]))
                value = number_of(figure) * unit.scale + (0.0 if probe.source.difference else unit.offset)
                what = f"no constraint holds {key} to its text's limit of {figure[0]}"
                yield Suspicion(limit_on(side, is_ceiling, value), what, "require that, or remove the measure")


def _other_side(
    figures: Sequence[re.Match[str]], clause: Clause, bound: Bound, clauses: Sequence[Clause]
) -> Iterator[Suspicion]:
    """Of a band or a tolerance that the text gives, where this is the only limit on its measures."""
    side, way = bound.side, not bound.is_ceiling
    if any(it is not clause and it.measures & clause.measures for it in clauses):
        return
    for figure, following in zip(figures, (*figures[1:], None), strict=False):
        text = figure.string
        before, after = text[max(figure.start() - 80, 0) : figure.start()], text[figure.end() : figure.end() + 4]
        is_tolerance = before.endswith("within ") and after == " of " and side.operator == "-"
        is_tolerance &= len(side.measures) == 1 and (bound.limit > 0) == bound.is_ceiling
        if is_tolerance and side.unit.dimension != _SECOND.dimension and _has_limit(clause, figure):
            fix = "take abs of the difference, or if one side is meant, say 'above' or 'below' for 'within'"
            what = f"the other side of its text's 'within {figure[0]}' is unchecked"
            yield Suspicion(limit_on(side, way, -bound.limit, clause.premises), what, fix)
        if not (following and _BAND.search(before) and (unit := unit_of(following["unit"] or ""))):
            continue
        is_bare = figure["unit"] in ("and", "to")
        joint = text[figure.end("number") if is_bare else figure.end() : following.start()]
        first = unit if is_bare else unit_of(figure["unit"] or "")
        if joint not in (" and ", " to ") or not first or is_logarithmic(unit.text):
            continue
        is_level = unit.dimension == TEMPERATURE and side.temperature != "difference"
        ends = ((figure, first), (following, unit))
        low, high = sorted(number_of(it) * its.scale + its.offset * is_level for it, its in ends)
        own, other = (high, low) if bound.is_ceiling else (low, high)
        if first.dimension == unit.dimension == side.unit.dimension and math.isclose(own, bound.limit, rel_tol=1e-3):
            what = f"the {'upper' if way else 'lower'} end of its text's band is unchecked"
            yield Suspicion(limit_on(side, way, other, clause.premises), what, "require it, or take it out of the text")


def _part_about(clause: Clause, text: str, figures: Sequence[re.Match[str]]) -> str:
    """The part of the text that has its limit. For a flag, the parts that have no number."""
    for figure in (it for it in figures if _has_limit(clause, it)):
        before, after = figure.string[: figure.start()], figure.string[figure.start() :]
        return re.split(r"[.;,] | and ", before)[-1] + re.split(r"[.;,] | and ", after)[0]
    parts = () if bound_of(clause) else re.split(r"[.;] | and ", text)
    return "; ".join(it for it in parts if not figures_in(it))


def _lasting(figures: Sequence[re.Match[str]], clauses: Sequence[Clause]) -> tuple[float, str]:
    """A time for which it must hold, and that no clause accounts for."""
    for figure in () if any(has_kind(term, _SECOND) for it in clauses for term in it.terms) else figures:
        unit, before = unit_of(figure["unit"] or ""), figure.string[max(figure.start() - 300, 0) : figure.start()]
        if _LASTING.search(before) and unit and unit.dimension == _SECOND.dimension:
            return number_of(figure) * unit.scale, figure[0]
    return 0.0, ""
