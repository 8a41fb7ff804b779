"""What a workbook's cell shows, as text."""

import re
from datetime import date, time, timedelta
from functools import lru_cache
from typing import Any

from luncosim_runtime.tables.grid import Broken, Exact, Formatted, Struck

_LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number's format


def cell_text(cell: Any) -> str:
    """Without the words that are struck through. A run of text that has no font of its own has the cell's."""
    if not (text := _plain(cell)):
        return ""
    if isinstance(cell.value, list):
        kept = _joined([(str(run), getattr(run, "font", cell.font)) for run in cell.value])
    else:
        kept = "" if cell.font.strike else text
    return kept or Struck(f"{text!r:.60}, which is struck through; delete it, or take the line off")


def _joined(runs: list[tuple[str, Any]]) -> str:
    """A raised run follows `^`, as in ReqIF. Lowered digits are kept apart from a number."""
    text, before = "", None
    for run, font in ((run, font) for run, font in runs if not font.strike):
        if font.vertAlign != before and run.strip() and text:
            is_glued = font.vertAlign == "subscript" and (text[-1] + run[0]).isdigit()
            text += "^" if font.vertAlign == "superscript" else "_" * is_glued
        if before == "superscript" != font.vertAlign and run[:1].isdigit():  # a footnote's mark may come first
            text += "^"
        text, before = text + run, font.vertAlign
    return text.strip()


def _as_formatted(value: float, form: str) -> str:
    number = Exact(repr(value).removesuffix(".0"))
    words, scale = _suffix(form)
    if value and _disguises(form, is_negative=value < 0):
        return Broken(f"{number}, which its number format shows as another number; give the cell a plain format")
    if not words:
        return number
    shown = Formatted(f"{number if scale == 1 else value / scale} {words}")
    shown.number = number
    return shown


def _sections(form: str) -> list[str]:
    """For numbers above 0, and for those below. Without colours, conditions and padding."""
    form = re.sub(r'\[\$([^\]"-]+)[^\]]*\]', r'"\1"', form)
    return re.sub(r"\[[^\]]*\](?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)|[_*].", "", form).split(";")[:2]


def _divisor(section: str) -> int:
    commas = re.search(r"[0#?](,+)(?![0#?,])", _LITERALS.sub("", section))
    return int(1000 ** len(commas[1])) if commas else 1


@lru_cache(maxsize=256)
def _disguises(form: str, *, is_negative: bool) -> bool:
    """Whether it changes the sign, adds digits or a comparison, or divides and names no unit."""
    sections = _sections(form)
    section = sections[-1 if is_negative else 0]
    words = "".join(it.strip('"\\') for it in _LITERALS.findall(section))
    if not re.search(r"[0#?]|General", _LITERALS.sub("", section)):
        return bool(re.search(r"\w", words))
    if (
        is_negative
        and sections[1:]
        and not re.search(r"[-−(\[]", form.split(";")[1])
        and not re.search(r"\[[<>=]", form)
    ):
        return True
    is_scaled = _divisor(section) > 1 and not _suffix(form)[0]
    is_negated = not is_negative and re.match(r'["\\ ]*[-−]', section)
    return bool(is_scaled or is_negated or re.match(r"[\d.]*\d", words) or re.search(r"[<>≤≥]", section))


@lru_cache(maxsize=256)
def _suffix(form: str) -> tuple[str, int]:
    """The words that a format shows, and what it divides by: a thousand for each comma after the digits."""
    found = []
    for section in _sections(form):
        words = "".join(it.strip('"\\') for it in re.findall(rf"{_LITERALS.pattern}|[°µΩ]|(?<=°)[CF]", section))
        if re.search(r"[^\W\d]|[%°]", words):
            found.append((words.strip(" ()-"), _divisor(section)))
    return min(found, key=lambda it: it[1], default=("", 1))


def _plain(cell: Any) -> str:
    """As a CSV file would have it, but with every digit."""
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            return Broken(f"the error {value}; mend its formula")
        case str() if shown := re.fullmatch(r'@ ?"([^"]*)"', cell.number_format):
            return f"{value.strip()} {shown[1].strip()}"
        case bool():
            return str(value).upper()
        case int() | float() if "%" in _LITERALS.sub("", cell.number_format):
            return Exact(f"{value * 100:.15g}%")
        case int() | float():
            return _as_formatted(value, cell.number_format)
        case date() | time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
            return "-" * (value.days < 0) + clock
    return str(value).strip()
