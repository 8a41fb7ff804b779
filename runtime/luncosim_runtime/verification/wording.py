"""Sets a requirement's limits against the numbers in its own text."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from luncosim_core.regexes import regex
from luncosim_core.units import Unit, UnitError, conversion, is_logarithmic
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, in_shown_unit, is_mirrored, terms_within
from luncosim_runtime.verification.limits import bound_of, breaking_ways
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_sysml import Term
from luncosim_sysml.quantities import TEMPERATURE

_ROUNDED = 0.01
_HALF = 0.5  # is its own rest, so that a reversed limit would look the same
# A demand that ends where its figure begins. Any other form of words is left alone.
_DEMAND = regex(
    r"\b(?:shall|must)(?P<verb>(?: [a-z]+){0,8}?) (?:"
    r"(?P<ceiling>at most|at or below|(?:less|lower) than(?: or equal to)?"
    r"|(?:stay|remain|be|fall|drop) (?:below|under))"
    r"|at least|at or above|(?:more|greater|higher) than(?: or equal to)?|(?:stay|remain|be|rise) above|exceed) $"
)
_JOINED = regex(r"(?P<subject>.*?)\b(?:shall|must)\b(?:(?!\b(?:if|when|while)\b).)* and (?=.*\b(?:shall|must)\b)")
_NEGATION = regex(r"\b(?:not|never|no|neither)\b")
# With one of these, the figure may be a condition, what is to be borne, or a share.
_HEDGE = regex(
    r"\b(?:if|when|whenever|while|where|unless|until|after|before|once|only|without|with|for|at|in|on|by|from|that|which"
    r"|and|or|each|every|withstand|survive|tolerate|endure|operate|work|function|support|handle|accept|able|rated)\b"
)
_RELATIVE = regex(r"\s*(?:above|below|over|under|of|from|per|off|away|apart|short|beyond|clear|more|less|\w+er)\b")
_MARGIN = regex(r" (?:(?P<below>below|under)|above|over) (?:(?:its|the|their|a) (?:[a-z]+ ){0,3})?")
_NEAR = 2.0  # a limit that is further from the text's figure than this factor may be on something else


def contradicted_limits(text: str, clauses: Sequence[Clause], others: Sequence[Clause]) -> Iterator[str]:
    """Where the text has a limit's digits as another quantity. One of `others` may account for that number."""
    written = figures_in(text)
    for term, limit in limits_in(clauses) if written else ():
        alike = [it for it in written if _digits(number_of(it)) == _digits(limit)]
        wrong = [it for it in alike if agrees(it, term, limit) is False]
        wrong = [it for it in wrong if not any(agrees(it, *other) for other in limits_in((*clauses, *others)))]
        if wrong and not any(agrees(it, term, limit) or _is_share_of_goal(it, term, limit) for it in written):
            shown = f"{limit:.12g} {_sides(term)[1].unit.text}".strip()
            yield f"its text says {wrong[0][0]}, but its limit is {shown}; correct one, or state the limit in the text"
    every = list(dict.fromkeys((*clauses, *others)))
    yield from _reversed_margins(written, clauses)
    for figure in written if any(it.measures for it in clauses) else ():
        if figure.string[: figure.start()].rstrip().endswith("±"):
            yield from _half_tolerance(figure, every)
        elif (is_ceiling := demand_of(figure)) is not None:
            yield from _unmet_demand(figure, is_ceiling, written, every)


def _is_share_of_goal(figure: re.Match[str], term: Term, limit: float) -> bool:
    """As 0.2 is 2 % of the set point in `abs(x - 10) <= 0.2`."""
    goals = (it.value / _sides(term)[1].unit.scale for it in terms_within(_sides(term)[0]) if it.operator == "constant")
    return figure["unit"] == "%" and any(math.isclose(abs(it) * number_of(figure) / 100, limit) for it in goals)


def _reversed_margins(written: Sequence[re.Match[str]], clauses: Sequence[Clause]) -> Iterator[str]:
    """Where "at least 5 K below 295 K" has become a ceiling of 300 K."""
    for gap, level in pairwise(written):
        side = _MARGIN.fullmatch(gap.string, gap.end(), level.start())
        if not (side and gap["unit"] == level["unit"] and gap.string[: gap.start()].endswith("at least ")):
            continue
        step = number_of(gap) * (-1 if side["below"] else 1)
        limits = [limit for term, limit in limits_in(clauses) if _sides(term)[1].unit.text == (level["unit"] or "")]
        if step and len(limits) == 1 and math.isclose(limits[0], number_of(level) - step):
            what = f"its text says {gap.string[gap.start() : level.end()]}, but its limit is {limits[0]:g}"
            yield f"{what}; {'subtract' if side['below'] else 'add'} the margin"


def demand_of(figure: re.Match[str]) -> bool | None:
    """Whether the text plainly makes it a ceiling or a floor. None if it does neither."""
    before = re.split(r"[.;:] ", figure.string[max(figure.start() - 300, 0) : figure.start()].lower())[-1]
    if (joined := _JOINED.match(before)) and not _HEDGE.search(joined["subject"]):
        before = before[joined.end() :]
    if not (found := _DEMAND.search(before)) or _RELATIVE.match(figure.string, figure.end()):
        return None
    if _HEDGE.search(lead := before[: found.end("verb")]) or len(negations := _NEGATION.findall(lead)) > 1:
        return None
    return bool(found["ceiling"]) != bool(negations)


def _unmet_demand(
    figure: re.Match[str], is_ceiling: bool, written: Sequence[re.Match[str]], clauses: Sequence[Clause]
) -> Iterator[str]:
    """Where all that is checked of its kind is one measure, and no limit on that is as tight as the text's."""
    if not (stated := unit_of(figure["unit"] or "")) or is_logarithmic(stated.text):
        return
    alike = [it for it in clauses if any(has_kind(term, stated) for term in it.terms)]
    bounds = [bound for it in alike if not it.premises and (bound := bound_of(it)) and bound.side.operator == "measure"]
    limits = list(limits_in(alike))
    if not (len(bounds) == len(alike) == len(limits)) or len({it.side.name for it in bounds}) != 1:
        return
    is_temperature = stated.dimension == TEMPERATURE
    if bounds[0].side.temperature == "difference" or any(agrees(figure, *it) is None for it in limits):
        return
    asked = number_of(figure) * stated.scale + stated.offset
    if asked <= 0 or any(it.limit <= 0 for it in bounds):
        return  # words may carry the sign
    for bound, limit in zip(bounds, limits, strict=True):
        is_same_way = bound.is_ceiling == is_ceiling
        if is_ceiling and is_same_way and stated.text == "%" and math.isclose(bound.limit, 1 + asked):
            return  # an overshoot, or another excess over the whole
        if not is_same_way and stated.text == "%" and asked != _HALF and math.isclose(bound.limit, 1 - asked):
            return  # the rest of the whole, as the charge that is left is of the depth of discharge
        if is_same_way and (agrees(figure, *limit) or (bound.limit < asked) == is_ceiling):
            return
        if (is_temperature or not is_same_way) and not 1 / _NEAR <= bound.limit / asked <= _NEAR:
            return
    if not all(any(agrees(it, *limit) for it in written if it is not figure) for limit in limits):
        what = f"its text asks for {'at most' if is_ceiling else 'at least'} {figure[0]}"
        fix = "correct one, or state the constraint's own limit in the text too"
        yield f"{what}, and no limit on {bounds[0].side.name} does; {fix}"


def has_kind(term: Term, unit: Unit) -> bool:
    is_alike = term.sort == "number" and bool(term.measures) and term.unit.dimension == unit.dimension
    return is_alike or any(has_kind(it, unit) for it in term.operands)


def _half_tolerance(figure: re.Match[str], clauses: Sequence[Clause]) -> Iterator[str]:
    """A difference from a fixed value that is limited on one side alone."""
    for term, limit in limits_in(clauses):
        if (side := _sides(term)[0]).operator == "-" and len(side.measures) == 1 and agrees(figure, term, limit):
            (key,) = side.measures
            is_alone = not any(it is not term and agrees(figure, it, other) for it, other in limits_in(clauses))
            if is_alone and len({way for it in clauses for way in breaking_ways(it, key)}) == 1:
                fix = "take abs of the difference, or if one side is meant, remove the ±"
                yield f"its text says ±{figure[0]}, but {key} is limited on one side only; {fix}"


def _digits(number: float) -> str:
    return f"{abs(number):.9e}".partition("e")[0]


def _sides(term: Term) -> Sequence[Term]:
    return term.operands[:: -1 if is_mirrored(term) else 1]


def limits_in(clauses: Sequence[Clause]) -> Iterator[tuple[Term, float]]:
    """Each comparison of a measure with a number, and that number in its own unit."""
    for term in (term for clause in clauses for term in clause.terms if spans.is_comparison(term)):
        if term.measures and not (term.unbound or (side := _sides(term)[1]).measures) and side.sort == "number":
            value = float(spans.number(side, {}).value)
            if limit := in_shown_unit(term, value, value, 0.0).limit:
                yield term, limit


def agrees(written: re.Match[str], term: Term, limit: float) -> bool | None:
    """None if they are not of one kind."""
    number, unit, text = number_of(written), _sides(term)[1].unit, written["unit"] or ""
    if text == unit.text and number == limit:
        return True
    if not unit.text and limit.is_integer():  # a count, or a port that holds a percentage as a plain number
        return number == limit or None
    if not (stated := unit_of(text)):
        return number == limit or None
    with suppress(UnitError):
        if bool(stated.rotation) == bool(unit.rotation) and not is_logarithmic(unit.text):
            # Words may carry the sign, as in "descend at" and "below zero".
            numbers = (number, -number) if number > 0 or not stated.offset else (number,)
            scales = [conversion(stated, unit, difference=it) for it in _readings(term)]
            return any(math.isclose(it * by + plus, limit, rel_tol=_ROUNDED) for it in numbers for by, plus in scales)
    return None


def _readings(term: Term) -> tuple[bool, ...]:
    """Whether a temperature is a difference. One that is measured, and not marked as such, is a level."""
    kinds = {it.temperature for it in term.operands}
    if "difference" in kinds:
        return (True,)
    return (False,) if "absolute" in kinds or _sides(term)[0].operator == "measure" else (True, False)
