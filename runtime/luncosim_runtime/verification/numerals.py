"""The numbers in a text, with their units, as people type them or spell them out."""

import math
import re
from contextlib import suppress

from luncosim_core.regexes import regex
from luncosim_core.units import Unit, UnitError, parse_unit

_QUANTITY = regex(
    r"(?<![\w.,/^-])(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?)(?![\d,]\d)[\s-]?"
    r"(?P<unit>(?:(?:°\s?|deg(?:rees?)?\s)[CFK](?:elsius|ahrenheit|elvin)?\b|per\s?cent|[%°])(?:/[^\W\d][\w^²]{0,8})?"
    r"|[kmM]?(?:N[ -]m(?:[ -]s)?|N[ -]s|[WA][ -]h)\b(?![/-])"
    r"|[^\W\d](?:[\w/^*·⋅²³]|\.(?=[^\W\d]{1,3}\d?\b)){0,20})?"
)
_SCALE = regex(r"(?:°\s?|deg(?:rees?)?\s)?([CF])(?:elsius|ahrenheit)?")
_WORDS = {"a", "are", "as", "at", "in"}  # that are also units
_RETYPED = (
    (regex(r"\+/?[-\N{MINUS SIGN}]"), "±"),
    (
        regex(r"\[([-+\N{MINUS SIGN}\N{EN DASH}]?\d[^\[\]]{0,20})\](?<!\d\])|\[(\S{1,12}\d|\d)\](?= ?[^\W\d]| ?[°%])"),
        r"\1\2",
    ),
    (regex(r"(?<=\d) ?\[([^\W\d][\w/^*]{0,12}|°[CF]|%)\]"), r" \1"),
    (
        regex(r"(?<=\d)(?:[-\N{EN DASH}]| \N{EN DASH} | ?(?:\.{2,3}|…) ?)(?=[-+]?[\d.]{1,12} ?(?:[^\W\d]|[°%]))"),
        " to ",
    ),
    (regex(r"\N{MINUS SIGN}|(?<!\w)[\N{HYPHEN}-\N{EN DASH}](?=\d)"), "-"),
    (regex(r"(?<![\w.,-])(-?\d{1,3}) (\d{3})(?![\d,])"), r"\1\2"),
    (regex(r"(?<![\w.,])(0(?=,)|\d+(?=,(?:\d\d?|\d{4,})\b)),(\d+)(?![.,]?\d)"), r"\1.\2"),
)
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(), 1)}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_WORD = rf"(?:{'|'.join(_VALUES)}|hundred|thousand|million|point|half|zero)\b"
_SPELT = regex(rf"\b{_WORD}(?:[ -](?:and )?(?:a )?{_WORD}){{0,8}}", re.IGNORECASE)
_WHOLE = regex(rf"(?:(\w+) hundred\b ?(?:and )?)?(?:({_TENS.replace(' ', '|')})\b ?)?(\w+)?")


def figures_in(text: str) -> list[re.Match[str]]:
    text = " ".join(text.split())
    for typed, plain in _RETYPED:
        text = typed.sub(plain, text)
    return [it for it in _QUANTITY.finditer(with_digits(text)) if math.isfinite(number_of(it))]


def number_of(written: re.Match[str]) -> float:
    return float(written["number"].replace(",", ""))


def unit_of(text: str) -> Unit | None:
    head, per, rest = text.partition("/")
    if scale := _SCALE.fullmatch(head):
        head = f"deg{scale[1]}" if not per or head != "C" else head
    text = re.sub(r"(?<=[NWAm])-(?=[msh])", ".", head) + per + rest
    text = "%" if re.fullmatch(r"per\s?cent", text) else "deg" if text == "°" else text
    with suppress(UnitError):
        return parse_unit(text) if text and text not in _WORDS else None
    return None


def with_digits(text: str) -> str:
    """Whole numbers below 1,000. Any other is left as it is."""
    return _SPELT.sub(_digits, text)


def _digits(spelt: re.Match[str]) -> str:
    found = _WHOLE.fullmatch(spelt[0].lower().replace("-", " "))
    if not found or not all(it in _VALUES for it in found.groups() if it):
        return spelt[0]
    hundreds, tens, ones = (_VALUES.get(it, 0) for it in found.groups())
    return str(100 * hundreds + tens + ones)
