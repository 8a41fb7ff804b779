"""Reads a gravity field in ICGEM's format."""

import math
from collections.abc import Iterator
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.scene.central import Harmonics
from luncosim_runtime.scene.surroundings import GM, MOON, RADII

_Rows = Iterator[tuple[int, list[str]]]
_NEAR = 0.01  # the share by which a field's constants may differ from the Moon's
_UNNORMALIZED_C20 = -2.033e-4
_MOST_TERM = 0.01  # the Moon's largest is a hundredth of this


class DegreeError(Exception):
    """The file ends before the degree that is asked for."""


def read_field(file: Path, degree: int) -> Harmonics:
    """Raises InputError at the line that cannot be used."""
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        rows = ((number, words) for number, line in enumerate(lines, 1) if (words := line.split()))
        head = _head(file, rows)
        terms = _terms(file, rows, degree)
    gm, radius = _constant(file, head, "gravity_constant", GM[MOON]), _constant(file, head, "radius", RADII[MOON])
    line, norm = head.get("norm", (1, "fully_normalized"))
    if norm != "fully_normalized":
        raise _refusal(file, line, f"its norm is {norm}, which is not supported; use a fully_normalized field")
    line, product = head.get("product_type", (1, "gravity_field"))
    if product != "gravity_field":
        raise _refusal(file, line, f"its product_type is {product:.40}; give a gravity_field")
    if (last := max((n for n, _ in terms), default=0)) < degree:
        raise DegreeError(last)
    terms = {(0, 0): (1.0, 0.0), (1, 0): (0.0, 0.0), (1, 1): (0.0, 0.0)} | terms
    if gap := next(((n, m) for n in range(degree + 1) for m in range(n + 1) if (n, m) not in terms), None):
        raise _refusal(file, 1, f"it has no row for degree {gap[0]} and order {gap[1]}; the file may be cut short")
    cosines, sines = (
        tuple(tuple(terms[n, m][part] for m in range(n + 1)) for n in range(degree + 1)) for part in (0, 1)
    )
    return Harmonics(file, gm, radius, cosines, sines)


def _head(file: Path, rows: _Rows) -> dict[str, tuple[int, str]]:
    head: dict[str, tuple[int, str]] = {}
    for line, (key, *values) in rows:
        if key.startswith("end_of_head"):
            return head
        if key.startswith("begin_of_head"):  # what came before is free text
            head.clear()
        head[key.removeprefix("earth_")] = line, "".join(values[:1])
    raise _refusal(file, 1, "it has no end_of_head line; give a .gfc file in ICGEM's format")


def _terms(file: Path, rows: _Rows, degree: int) -> dict[tuple[int, int], tuple[float, float]]:
    terms = {}
    for line, words in rows:
        if words[0] != "gfc":
            raise _refusal(file, line, f"{words[0][:20]!r} rows are not supported; use a static field, of gfc rows")
        if len(words) < 5 or not (words[1] + words[2]).isdecimal() or len(words[1] + words[2]) > 12:
            raise _refusal(file, line, "a gfc row needs a degree, an order, C and S")
        n, m = int(words[1]), int(words[2])
        if m > n or (n, m) in terms:
            raise _refusal(file, line, f"degree {n} has {'no' if m > n else 'a second'} order {m}; remove the row")
        if n <= degree:
            terms[n, m] = _number(file, line, words[3]), _number(file, line, words[4])
            if problem := _doubt(n, m, *terms[n, m]):
                raise _refusal(file, line, problem)
    return terms


def _doubt(n: int, m: int, cosine: float, sine: float) -> str:
    if not n:
        return "" if cosine == 1 else f"degree 0 is {cosine:g}; give 1, with the whole mass in gravity_constant"
    if (most := max(abs(cosine), abs(sine))) > _MOST_TERM:
        return f"a term is {most:g}, which is far beyond the Moon's; the row may be cut short, or scaled"
    if (n, m) == (2, 0) and abs(cosine / _UNNORMALIZED_C20 - 1) < _NEAR:
        return f"C20 is {cosine:g}, which is the Moon's before it is normalized; use a fully_normalized field"
    return ""


def _constant(file: Path, head: dict[str, tuple[int, str]], key: str, moons: float) -> float:
    if key not in head:
        raise _refusal(file, 1, f"its head has no {key}; add it")
    line, text = head[key]
    if abs((value := _number(file, line, text)) / moons - 1) > _NEAR:
        raise _refusal(file, line, f"its {key} is {value:g}, but the Moon's is {moons:g}; give a lunar field, in SI")
    return value


def _number(file: Path, line: int, text: str) -> float:
    try:
        value = float(text.upper().replace("D", "E"))  # as Fortran writes an exponent
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise _refusal(file, line, f"{text[:30]!r} is not a number")
    return value


def _refusal(file: Path, line: int, problem: str) -> InputError:
    return InputError(error("bad-field", f"the gravity field cannot be used: {problem}", Location(str(file), line)))
