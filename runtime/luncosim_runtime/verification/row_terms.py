"""The numbers, units and comparisons in a requirement's other cells. Its constraints must use each."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.requirement_files.items import folded
from luncosim_runtime.tables.notes import agree, has_figure, is_operator, quantity_in, unit_in
from luncosim_runtime.tables.numerals import scale_in
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, terms_within
from luncosim_runtime.verification.limits import Bound, bound_of
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_runtime.verification.stated import HEADING_UNIT, Stated, side_named, stated_by, stated_in
from luncosim_runtime.verification.unmatched import bounds_in, gates_of, holds_to
from luncosim_sysml import Term
from luncosim_sysml.elements import Imported
from luncosim_sysml.quantities import ONE

Cells = Sequence[tuple[str, str]]  # each with its heading

_SPREAD = re.compile(r"(?:±|\+/?-)\s*")
_STRICT = re.compile(r"(?i)(?:[<>](?!=)|(?:[lg]t|less than|greater than|below|above)$)")
_EXPECTED = ("nominal", "nom", "nominalvalue", "typical", "typ", "typicalvalue")
_WISHED = ("goal", "objective", "desired", "stretchgoal")
_LIMIT = re.compile(r"(?i)\b(?:limit|threshold|value|cap|bound|tol\w*)\b")
_OPEN = re.compile(r"(?i)\bTB[DS]\b|\bT\.B\.D\b|\bto be (?:determined|defined|decided|specified)\b|^\W*TB[CRA]\b|^\?+$")
_SIGNS = {True: "≤ ", False: "≥ ", None: ""}


def unused_cells(
    imported: Imported,
    around: Sequence[Clause],
    probes: Mapping[str, MeasureProbe],
    limits: Mapping[str, Sequence[str]],
) -> Iterator[str]:
    """`around` has the clauses that it requires, assumes or nests. `limits` has the measures that a heading is for."""
    whole = _uses(around, probes)
    for cells in map(_without_nominal, imported.terms):
        yield from _open_limits(cells)
        faults, tied = dict(_faults(cells, *whole)), set[str]()
        for name, _ in cells:
            if keys := next((keys for it, keys in limits.items() if _heads(it, name)), ()):
                tied.add(name)
                own = [it for it in around if not set(keys).isdisjoint(it.measures)]
                if what := dict(_faults(cells, *_uses(own, probes))).get(name):
                    faults.setdefault(name, what.replace("of its own", f"on {' or '.join(keys)}"))
        for heading, what in faults.items():
            line = f"notes = {json.dumps([*imported.notes, heading], ensure_ascii=False)}"
            # To call a limit a note would let what breaks it pass, so that is not offered.
            is_limit = _is_limit(heading, dict(cells)[heading])
            other = "" if is_limit else f", or if nothing needs it, write `{line}` under [sysml] in twin.toml"
            yield f"its {heading} says {what}{other}"
        if not faults and (names := [it for it in _rivals(cells, whole[0], probes) if it not in tied]):
            line = ", ".join(f"{_bare(it)}: MEASURE" for it in names)
            yield f"its row has several figures of one kind; say what each is for, with `limits: {{{line}}}`"


def open_text(text: str) -> Iterator[str]:
    if found := _OPEN.search(text):
        yield f"its text says {found[0]}, so no criterion can stand for it yet; settle that in the requirement"


def open_terms(text: str, imported: Imported) -> Iterator[str]:
    yield from open_text(text)
    for cells in map(_without_nominal, imported.terms):
        yield from _open_limits(cells)


def own_figures(text: str, imported: Imported) -> Iterator[str]:
    """What a parent that has no criterion of its own asks for. Its children may be about other things."""
    yield from open_text(text)
    said = [(it.where, it.words) for it in stated_by(text, imported)]
    counts = ((it, stated_in(f"{it.string[: it.end('number')][-300:]} W", "")) for it in figures_in(text))
    said += (("text", it["number"]) for it, found in counts if found and found[-1].is_ceiling is not None)
    for where, words in said:
        yield f"its {where} says {words}, which its children do not show; give it a criterion or a sign-off of its own"


def _is_limit(name: str, cell: str) -> bool:
    return bool(side_named(name) is not None or _LIMIT.search(name) or set(cell) & set("<>≤≥"))


def _open_limits(cells: Cells) -> Iterator[str]:
    units = [at for at, (name, cell) in enumerate(cells) if re.search(r"(?i)unit|uom", name) and unit_in(cell)]
    for at, (name, cell) in enumerate(cells):
        if _OPEN.search(cell) and not has_figure(cell):
            has_unit = at + 1 in units or _heading_unit(name) or unit_in(_OPEN.sub("", cell).strip())
            if has_unit or _is_limit(name, cell):
                yield f"its {name} is {cell:.60}, so there is no limit to hold it to yet; give the row one"


def strict_limits(imported: Imported | None, clause: Clause) -> Iterator[Suspicion]:
    """A row that says `<` is broken at its very limit, where a criterion with `<=` holds."""
    if not (imported and (bound := bound_of(clause)) and (term := clause.options[0]).operator.endswith("=")):
        return
    for cells in imported.terms:
        is_strict = any(_STRICT.fullmatch(cell) and _side_of(cell) == bound.is_ceiling for _, cell in cells)
        for name, cell in (it for it in cells if is_strict or _STRICT.match(it[1])):
            for figure in figures_in(text := _with_unit(name, cell, cells)):
                stated = Stated(number_of(figure), unit_of(figure["unit"] or "") or ONE, text, name, "limit")
                if _equals(stated, bound.limit, bound.side):
                    strict = replace(clause, options=(replace(term, operator=term.operator[0]),))
                    what = f"its {name} says {text:.60}, which its row does not allow to be reached"
                    yield Suspicion(strict, what, f"write {term.operator[0]} in the criterion, or correct the row")


def _without_nominal(cells: Cells) -> Cells:
    """Beside a Min or a Max of its kind it asks for nothing, unless it is the middle of a tolerance."""
    if any(_is_spread(*it) for it in cells):
        return cells
    sided = {_dimension(*it, cells) for it in cells if side_named(it[0]) is not None} - {None}
    limited = sided | ({_dimension(*it, cells) for it in cells if folded(_bare(it[0])) == "threshold"} - {None})
    kinds = dict.fromkeys(_EXPECTED, sided) | dict.fromkeys(_WISHED, limited)
    return [it for it in cells if not ((own := kinds.get(folded(_bare(it[0])))) and _dimension(*it, cells) in own)]


def _dimension(name: str, cell: str, cells: Cells) -> object:
    figures = figures_in(_with_unit(name, cell, cells)) if has_figure(cell) and not unit_in(cell) else ()
    return (unit_of(figures[-1]["unit"] or "") or ONE).dimension if figures else None


def _uses(
    around: Sequence[Clause], probes: Mapping[str, MeasureProbe]
) -> tuple[list[Bound], list[tuple[float, Term]], list[float]]:
    """The bounds, numbers and times in them."""
    clauses = [*around, *gates_of(around, probes)]
    terms = (it for clause in clauses for term in clause.terms for it in terms_within(term))
    numbers = [(float(it.value), it) for it in terms if isinstance(it.value, int | float) and it.sort == "number"]
    windows = (probes[key].measure.window for clause in around for key in clause.measures)
    times = [it for window in windows for it in (window.start, window.stop) if isinstance(it, float)]
    return bounds_in(clauses), numbers, times


def _bare(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", HEADING_UNIT.sub("", heading) if _heading_unit(heading) else heading))


def _heads(given: str, heading: str) -> bool:
    return folded(given) in (folded(heading), folded(_bare(heading)))


def _rivals(cells: Cells, bounds: Sequence[Bound], probes: Mapping[str, MeasureProbe]) -> Iterator[str]:
    """The headings of figures that could change places: of one dimension, with one side or several signals."""
    kinds = defaultdict[object, list[str]](list)
    for name, cell in cells:
        if (kind := _dimension(name, cell, cells)) is not None and not _is_spread(name, cell):
            kinds[kind].append(name)
    for dimension, names in kinds.items():
        keys = (key for it in bounds if it.side.unit.dimension == dimension for key in it.side.measures)
        measures = [probes[key].measure for key in keys if key in probes]
        signals = {(it.ports, it.minus, it.event, it.window, it.take in ("mean", "integral")) for it in measures}
        sides = [side for it in names if (side := side_named(it)) is not None]
        if len(names) > 1 and signals and (len(signals) > 1 or len(set(sides)) < len(sides)):
            yield from names


def _is_spread(name: str, cell: str) -> bool:
    return bool(_SPREAD.match(cell) or re.search(r"(?i)\btol", name))


def _faults(
    cells: Cells, bounds: Sequence[Bound], numbers: Sequence[tuple[float, Term]], times: Sequence[float]
) -> Iterator[tuple[str, str]]:
    figures = [(name, cell) for name, cell in cells if has_figure(cell) and not unit_in(cell)]
    sides = {side: (name, cell) for name, cell in cells if (side := _side_of(cell)) is not None}
    is_spread = any(_SPREAD.fullmatch(cell) for _, cell in cells)
    for side, (name, cell) in sides.items():
        if all(it.is_ceiling != side for it in bounds):
            yield name, f"{cell}, and the criterion does not compare that way; correct one"
    said = {name: _with_unit(name, cell, cells) for name, cell in figures}
    spreads = {name for name, cell in figures if is_spread or _is_spread(name, cell)}
    spread = next((_SPREAD.sub("", said[name]) for name, _ in figures if name in spreads), "")
    centres = [name for name in said if name not in spreads and side_named(name) is None and not sides]
    for name, text in said.items():
        if scale := scale_in(HEADING_UNIT.sub("", name), said):
            yield name, f"{text:.60}, but {scale} in that heading may be a factor; work it into the number"
            continue
        if clash := _clash(name, text, cells):
            yield name, f"{text:.60}, but its unit is also given as {clash}; correct one"
            continue
        if spread and name in centres:
            text = f"{text} ± {spread}"
        elif name in spreads and centres and _SPREAD.sub("", text) == spread:
            continue
        side = side_named(name) if (own := _side_of(text[0])) is None else own
        side = next(iter(sides)) if side is None and len(sides) == 1 and name not in spreads else side
        limit = _SIGNS[side] * (text[0] in "0123456789+-.−") + text
        # A factor or an offset that the row itself gives is no slack.
        has_own_terms = any(
            it != name and side_named(it) is None and _is_used(said[it], None, (), numbers, ()) for it in said
        )
        if not has_own_terms and any(_lets_past(it, bounds) for it in stated_in(limit, "")):
            yield name, f"{text:.60}, which no criterion of its own holds to, as it is still true past that; tighten it"
        elif not _is_used(limit, side, bounds, numbers, times):
            fix = "use it there" if quantity_in(text) else "give it any unit that it has, and use it there"
            yield name, f"{text:.60}, which no criterion of its own holds to; {fix}"


def _side_of(cell: str) -> bool | None:
    """Of a cell that holds only a comparison, in symbols or in words: whether it sets a ceiling."""
    if is_operator(cell):
        return True if set(cell) & set("<≤⩽Ll") else False if set(cell) & set(">≥⩾Gg") else None
    found = stated_in(f"{cell} 1 W", "") if len(cell.split()) <= 5 and not has_figure(cell) else ()
    return found[0].is_ceiling if found else None


def _heading_unit(name: str) -> str:
    """In `Mass (min)` there is none, but in `Max (min)` there is."""
    own = HEADING_UNIT.search(name)
    return (
        own[1] if own and unit_of(own[1]) and (own[1] != "min" or side_named(name[: own.start()]) is not None) else ""
    )


def _with_unit(name: str, cell: str, cells: Cells) -> str:
    """A bare number takes its heading's unit, or else the next in its row, or else the last before it."""
    at = cells.index((name, cell))
    units = [(each, it) for each, it in (*cells[at:], *reversed(cells[:at])) if unit_in(it) and _side_of(it) is None]
    units.sort(key=lambda it: not re.search(r"(?i)unit|uom", it[0]))
    unit = _heading_unit(name) or next((it.strip("[]") for _, it in units), "")
    return f"{cell} {unit}".strip() if re.search(r"\d\]?$", cell) else cell


def _clash(name: str, text: str, cells: Cells) -> str:
    given = [_heading_unit(name), *(it for _, it in cells if _side_of(it) is None)]
    for own in filter(None, (unit_of(it["unit"] or "") for it in figures_in(text))):
        alike = [it for it in given if (unit := unit_in(it)) and unit.dimension == own.dimension]
        if other := next((it for it in alike if not agree(unit_in(it), own)), ""):
            return other
    return ""


def _is_used(
    text: str, side: bool | None, bounds: Sequence[Bound], numbers: Sequence[tuple[float, Term]], times: Sequence[float]
) -> bool:
    """The bounds are at least as tight as it says. Or each figure is in the criterion, and on no wrong side."""
    stated, figures = [it for it in stated_in(text, "") if it.role != "tolerance"], figures_in(text)
    if not figures:
        return False
    written = []
    for figure, following in zip(figures, (*figures[1:], None), strict=True):
        own = unit_of(figure["unit"] or "")
        is_paired = following and stated and stated[0].is_band
        unit = own or (unit_of(following["unit"] or "") if following and is_paired else None)
        written.append(Stated(number_of(figure), unit or ONE, figure[0], "", "limit", side))
    if len(stated) >= len(written) and all(any(holds_to(it, each) for each in bounds) for it in stated):
        return True
    for it in stated or written:
        limits = [each for each in bounds if _equals(it, each.limit, each.side)]
        if it.is_ceiling is not None and limits and all(each.is_ceiling != it.is_ceiling for each in limits):
            return False
    return all(
        any(_equals(it, *each) for each in numbers)
        or (it.unit.dimension == (("time", 1.0),) and any(math.isclose(it.value(False), each) for each in times))
        for it in written
    )


def _lets_past(stated: Stated, bounds: Sequence[Bound]) -> bool:
    """Whether the criterion has that limit on a formula, and is still true where its measures are just past it."""
    if stated.is_ceiling is None or stated.role == "tolerance":
        return False
    own = [it for it in bounds if any(_equals(stated, *each) for each in _numbers_in(it))]
    return any(it.side.operator != "measure" for it in own) and all(_holds_past(stated, it) for it in own)


def _numbers_in(bound: Bound) -> Iterator[tuple[float, Term]]:
    yield bound.limit, bound.side
    yield from ((it.value, it) for it in terms_within(bound.side) if it.operator == "constant")


def _holds_past(stated: Stated, bound: Bound) -> bool:
    """With each measure there in turn, and the others at 0. False if the limit is of another kind than they are."""
    measures = {it.name: it for it in terms_within(bound.side) if it.operator == "measure"}
    if not measures or any(it.unit.dimension != stated.unit.dimension for it in measures.values()):
        return False
    if bound.side.temperature == "difference" and bound.side.operator != "measure":
        return False  # the limit is on a rise
    limit = stated.value(all(it.temperature != "difference" for it in measures.values()))
    past = limit + (1e-6 * abs(limit) or 1e-12) * (1 if stated.is_ceiling else -1)
    trials = np.eye(len(measures))
    with np.errstate(all="ignore"):
        sides = spans.number(
            bound.side, {key: spans.exact(it * past) for key, it in zip(measures, trials, strict=True)}
        )
        alike = spans.number(bound.side, dict.fromkeys(measures, spans.exact(np.float64(limit))))
    is_mean = len(measures) > 1 and math.isclose(float(alike.value), bound.limit)
    return not is_mean and bool(np.all(sides.value <= bound.limit if bound.is_ceiling else sides.value >= bound.limit))


def _equals(stated: Stated, value: float, term: Term) -> bool:
    unit = stated.unit
    levels = (stated.number * unit.scale + it for it in (0.0, unit.offset))
    return unit.dimension == term.unit.dimension and any(math.isclose(it, value, abs_tol=1e-12) for it in levels)
