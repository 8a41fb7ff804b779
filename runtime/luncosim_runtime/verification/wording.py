"""Sets a requirement's limits against the numbers in its own text."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from luncosim_core.units import Unit, UnitError, conversion, is_logarithmic, parse_unit
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, in_shown_unit, is_mirrored
from luncosim_sysml import Term

_QUANTITY = re.compile(
    r"(?<![\w.,/^-])(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?)(?![\d,]\d)[\s-]?"
    r"(?P<unit>(?:°\s?|deg(?:rees?)?\s)[CFK](?:elsius|ahrenheit|elvin)?\b|per\s?cent|[%°]|[^\W\d][\w/^*·²³]{0,20})?"
)
_SCALE = re.compile(r"(?:°\s?|deg(?:rees?)?\s)?([CF])(?:elsius|ahrenheit)?")
_WORDS = {"a", "are", "as", "at", "in"}  # that are also units
_ROUNDED = 0.01


def contradicted_limits(text: str, clauses: Sequence[Clause], others: Sequence[Clause]) -> Iterator[str]:
    """Where the text has a limit's digits as another quantity. One of `others` may account for that number."""
    written = [it for it in _QUANTITY.finditer(text.replace("\N{MINUS SIGN}", "-")) if math.isfinite(_number(it))]
    for term, limit in _limits(clauses) if written else ():
        alike = [it for it in written if _digits(_number(it)) == _digits(limit)]
        wrong = [it for it in alike if _agrees(it, term, limit) is False]
        wrong = [it for it in wrong if not any(_agrees(it, *other) for other in _limits((*clauses, *others)))]
        if wrong and not any(_agrees(it, term, limit) for it in written):
            shown = f"{limit:.12g} {_sides(term)[1].unit.text}".strip()
            yield f"its text says {wrong[0][0]}, but its limit is {shown}; correct one, or state the limit in the text"


def _number(written: re.Match[str]) -> float:
    return float(written["number"].replace(",", ""))


def _digits(number: float) -> str:
    return f"{abs(number):.9e}".partition("e")[0]


def _sides(term: Term) -> Sequence[Term]:
    return term.operands[:: -1 if is_mirrored(term) else 1]


def _limits(clauses: Sequence[Clause]) -> Iterator[tuple[Term, float]]:
    """Each comparison of a measure with a number, and that number in its own unit."""
    for term in (term for clause in clauses for term in clause.terms if spans.is_comparison(term)):
        if term.measures and not (term.unbound or (side := _sides(term)[1]).measures) and side.sort == "number":
            value = float(spans.number(side, {}).value)
            if limit := in_shown_unit(term, value, value, 0.0).limit:
                yield term, limit


def _agrees(written: re.Match[str], term: Term, limit: float) -> bool | None:
    """None if they are not of one kind."""
    number, unit, text = _number(written), _sides(term)[1].unit, written["unit"] or ""
    if text == unit.text and number == limit:
        return True
    if not unit.text and limit.is_integer():  # a count, or a port that holds a percentage as a plain number
        return number == limit or None
    if not (stated := _unit(text)):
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


def _unit(text: str) -> Unit | None:
    if scale := _SCALE.fullmatch(text):
        text = f"deg{scale[1]}"
    text = "%" if re.fullmatch(r"per\s?cent", text) else "deg" if text == "°" else text
    with suppress(UnitError):
        return parse_unit(text) if text and text not in _WORDS else None
    return None
