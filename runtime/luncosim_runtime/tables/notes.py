"""Nothing that could matter is dropped: a number, a unit or a comparison is used, or is a note, or is refused."""

import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from luncosim_core.diagnostics import InputError
from luncosim_core.units import Unit, UnitError, parse_unit
from luncosim_runtime.tables.grid import CONDITIONAL
from luncosim_runtime.tables.numerals import readings, scale_in
from luncosim_runtime.tables.table import NO_VALUE, Column, Table

# What cannot matter. Every word of the heading must be among these, so `Qty per subsystem` is not.
_OF = (
    r"(?:(?:part|item|object|component|unit|serial|section|drawing|document|doc|requirements?|req|issue|parent|external"
    r"|foreign|design|test|verification|review|reviewer|approval|compliance|change|data|run|activity|task|step|station"
    r"|operator|ops|science|engineering|thermal|power|mass|system|customer|supplier|vendor|manufacturer|source|release"
    r"|internal|general|additional|other|short|long|last|due|fix|ie|and|or|notes?|comments?|rationale) )*"
)
_REMARKS = (
    r"notes?|comments?|remarks?|description|rationale|justification|owner|author|id|responsible|assignee|reporter|team"
)
_LABELS = (
    r"identifier|uid|guid|uuid|url|ref|reference|source|wbs|trl|status|priority|revision|rev|version|date|subsystem"
    r"|supplier|vendor|manufacturer|release|sprint|(?:part|item|serial|object|absolute|section|drawing) ?(?:no|number)"
    r"|(?:created|modified|changed|updated|resolved|approved|reviewed|checked|verified|satisfied|supplied|prepared)"
    r"(?: (?:by|on|at|date|time|thru))?"
)
_REMARK = re.compile(rf"{_OF}(?:{_REMARKS})")
_LABEL = re.compile(
    rf"{_OF}(?:{_LABELS})|p ?n|(?:object )?level|req ?if .*|story points|cots|heritage|(?:assigned|allocated) to"
)
_MULTIPLIES = re.compile(r"\b(?:qty|quantity|margin|contingency|duty|factor|multiplier|prefix)\b")
_PREFIX = re.compile(r"(?i)nano|micro|milli|kilo|mega|giga|thousands?|millions?")
_NO_FIGURE = re.compile(  # a date, an outline's number, an id such as PWR-1 or v1.2, or an address
    r"\d{4}-\d\d-\d\d\S*|\b\d+(?:[./]\d+){2,}|\w+://\S+|(?<![\w.])(?![xX]\d+\b)[^\W\d][\w./-]*"
)
_QUANTITY = re.compile(r"(?<![\w.])\d[\d.,]*(?: ?(%)| ([^\s\d,;()]+))")
_ALONE = re.compile(rf"[<>=≤≥±+~ -]*{_QUANTITY.pattern}")
_FACTOR = re.compile(r"[x×*] ?\d[\d.,]*")
_OPERATOR = re.compile(r"[<>≤≥⩽⩾]=?|=[<>=]?|!=|≠|±|\+/-|[GL](?:E|TE?)|[gl](?:e|te?)")
_RUN_TOGETHER = re.compile(r"\b[a-z]+\d+([^\W\d]+)\b")  # max60W
_TITLE_UNIT = re.compile(r"(?i:\bunits?\W+|\bin |\[)([^\s,;().\]]+)")
_WHEN = re.compile(  # a time of day, or a date with its month's name
    r"\b\d\d?:\d\d(?::[\d.]+)?|\b(?:\d\d?[ -])?"
    r"(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*(?: \d\d?,)?[ -]20\d\d\b"
)
_NAMING = re.compile(  # in a title: a year, an instrument's model, what is counted off, and the rate of the rows
    r"(?<![:=x×*] )(?<![\w.,])20[1-9]\d(?:[/-]\d\d(?:\d\d)?)?(?![\w%]|[-/.,]\d)|(?<=[a-z] )\d{4,}[A-Z]\b"
    r"|(?i:\b(?:run|test|trial|phase|sol|day|week|table|sheet|page|issue|draft|model|serial|s/n|firmware|channels?"
    r"|samples|rows|points)(?: no\.?)?[ :#]+\d[\d.]*(?: of \d+)?(?![\w%]))"
)
_RATE = re.compile(
    r"(?i)\b(?:interval|(?:sampl\w+|scan|log\w*) (?:rate|period|time))[ :=]+[\d.]+ ?(?:[mµu]?s|min|k?Hz)\b"
)
_UNIT_HEADING = re.compile(r"(?i)unit|uom")
ANNOTATIONS = "Annotations"  # the name of comments, text boxes, conditional formats and Parquet's metadata
_LONGEST_UNIT = 24


class Notes(Struct, frozen=True):
    """The columns and rows that the Twin says nothing needs to read."""

    names: tuple[str, ...] = ()
    line: str = ""  # that declares them, with {} for their names

    def __contains__(self, name: str) -> bool:
        return bool(key := _words(name)) and any(key == _words(it) for it in self.names)

    def has(self, column: Column) -> bool:
        return column.name in self or column.heading in self

    def remedy(self, *names: str) -> str:
        listed = ", ".join(" ".join(re.sub(r'[,"\\\[\]{}:#]', " ", it).split()) or it for it in (*self.names, *names))
        return f"if nothing needs it, {f'write `{self.line.format(listed)}`' if self.line else 'remove it'}"


def attribute_notes(attribute: str, value: object) -> Notes:
    return Notes(tuple(filter(None, map(str.strip, str(value or "").split(",")))), f'string {attribute} = "{{}}"')


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold() or name.strip()


def is_remark(heading: str) -> bool:
    return bool(_REMARK.fullmatch(_words(heading)))


def cannot_matter(heading: str, cell: str) -> bool:
    """A remark or a label. A cell that is only a quantity or a factor, such as `28 V` under Source, is neither."""
    is_listed = is_remark(heading) or bool(_LABEL.fullmatch(_words(heading)))
    is_listed = is_listed or (_words(heading) == "risk" and cell.isdigit())  # a score, and no probability
    if is_listed and _FACTOR.fullmatch(cell):
        return False
    return is_listed and not ((alone := _ALONE.fullmatch(cell)) and unit_in(alone[1] or alone[2]))


def could_matter(heading: str, cell: str) -> bool:
    return (has_figure(cell) or is_operator(cell)) and not cannot_matter(heading, cell)


def has_figure(cell: str) -> bool:
    return any(map(str.isdigit, _NO_FIGURE.sub("", cell))) or any(map(unit_in, _RUN_TOGETHER.findall(cell)))


def quantity_in(text: str) -> str:
    return next((it[0] for it in _QUANTITY.finditer(text) if unit_in(it[1] or it[2])), "")


def is_operator(cell: str) -> bool:
    return bool(_OPERATOR.fullmatch(cell))


@lru_cache(maxsize=4096)
def unit_in(cell: str) -> Unit | None:
    """If it holds one and no more."""
    if len(cell) <= _LONGEST_UNIT and cell.lower() not in NO_VALUE and re.search(r"[^\W\d]|[%°]", cell):
        with suppress(UnitError):
            return parse_unit(cell.strip("[]"))
    return None


def agree(one: Unit | None, other: Unit | None) -> bool:
    if not (one and other and one.dimension == other.dimension):
        return False
    return math.isclose(one.scale, other.scale) and math.isclose(one.offset, other.offset)


def refuse_unread(table: Table, used: Collection[Column | None], notes: Notes, hint: Callable[[Column], str]) -> None:
    """Of a table in which all that is said bears on the result. `hint` says how a column comes to be used."""
    _refuse_outside_rows(table, notes)
    for column in (it for it in table.columns if it not in used and not notes.has(it)):
        cells = [it for it in table.distinct(column) if not cannot_matter(column.heading, it)]
        if cell := next(filter(has_figure, cells), "") or _stray_mark(table, column, cells, used):
            raise unread(table, column, cell, notes, hint(column))


def refuse_stray_marks(table: Table, columns: Collection[Column], notes: Notes) -> None:
    """Of a table whose columns of numbers are each a channel, which may be read or not."""
    _refuse_outside_rows(table, notes)
    numeric = [it for it in table.columns if table.has_numbers(it)]
    for column in (it for it in columns if it not in numeric and not notes.has(it)):
        cells = [it for it in table.distinct(column) if not cannot_matter(column.heading, it)]
        if cell := _stray_mark(table, column, cells, numeric):
            raise unread(table, column, cell, notes, "give each column of numbers one unit, in its heading")


def annotated(table: Table) -> list[tuple[int, str]]:
    """The comments and text boxes that give a quantity, a factor, a unit, or a number alone. Each with its line."""

    def says_something(text: str) -> bool:
        last = text.rpartition(":")[2].strip()  # a comment begins with its author
        units = filter(None, map(unit_in, (last, *_TITLE_UNIT.findall(text))))
        return bool(quantity_in(text) or scale_in(f" {text}") or readings(last) or any(units))

    texts = ((line, " ".join(text.split())) for line, text in table.annotations)
    return [it for it in texts if says_something(it[1])]


def _refuse_outside_rows(table: Table, notes: Notes) -> None:
    _refuse_other_title_unit(table, notes)
    titles = zip(table.title_lines, table.titles, strict=True)
    if found := [(line, it) for line, it in titles if _title_figure(table, it) and it not in notes]:
        line, title = found[0]
        message = (
            f"{_title_figure(table, title):.60} stands above the headings, where it is not read; work it into the rows"
        )
        raise table.refusal(f"{message}, or {notes.remedy(*(it for _, it in found))}", code="unread-row", line=line)
    found = [(line, f"the annotation {text!r:.60}") for line, text in annotated(table)]
    found += (it for it in table.annotations if it[1] == CONDITIONAL)
    if found and ANNOTATIONS not in notes:
        message = f"{found[0][1]} is not read; work it into the cells, or {notes.remedy(ANNOTATIONS)}"
        raise table.refusal(message, code="unread-row", line=found[0][0])


def _title_figure(table: Table, title: str) -> str:
    """A number is labelled by the word or two before it, as in `rev 3` or `Serial no: 12`."""
    own = {unit.dimension for it in table.columns if (unit := unit_in(it.unit))}

    def unless_foreign(found: re.Match[str]) -> str:
        """A quantity of a kind that no column has is a circumstance, unless it is a ratio."""
        unit = unit_in(found[1] or found[2])
        is_foreign = unit and unit.dimension and unit.dimension not in own and "/" not in found[0]
        return "" if is_foreign and own - {(("time", 1.0),)} else found[0]

    rest = _QUANTITY.sub(unless_foreign, _RATE.sub("", title))
    if found := quantity_in(rest):
        return found
    words = _NAMING.sub("", _WHEN.sub("", rest)).split()
    figures = (at for at, it in enumerate(words) if has_figure(it))
    return title * any(not cannot_matter(" ".join(words[max(0, at - 2) : at]), words[at]) for at in figures)


def _refuse_other_title_unit(table: Table, notes: Notes) -> None:
    own = [unit for it in table.columns if (unit := unit_in(it.unit))]
    for line, title in zip(table.title_lines, table.titles, strict=True):
        for unit in filter(None, map(unit_in, _TITLE_UNIT.findall(title))):
            alike = [it for it in own if it.dimension == unit.dimension]
            if alike and title not in notes and not any(agree(unit, it) for it in alike):
                what = f"the title says {unit.text}, and the headings {alike[0].text}"
                raise table.refusal(f"{what}; correct one, or {notes.remedy(title)}", code="unit-mismatch", line=line)


def _stray_mark(table: Table, column: Column, cells: list[str], used: Collection[Column | None]) -> str:
    """A comparison, or a unit that does more than repeat the heading of the column that it is for."""
    own = [(it.index, unit) for it in used if it and (unit := unit_in(it.unit))]
    units = {it: unit for it in cells if len(it) <= _LONGEST_UNIT and (unit := unit_in(it))}
    is_headed = bool(_UNIT_HEADING.search(column.name))
    is_wanted = is_headed or any(
        it and it.index < column.index and not it.unit and table.has_numbers(it) for it in used
    )
    for cell in cells:
        if unit := units.get(cell):
            if not is_headed and cell in ("a", "d"):  # a run's letter, far more often than a year or a day
                continue
            alike = [it for it in own if it[1].dimension == unit.dimension]
            beside = [it for it in alike if it[0] == column.index - 1] or alike
            if not all(agree(unit, other) for _, other in beside) or (
                is_wanted and not alike and len(units) == len(cells)
            ):
                return cell
        elif is_operator(cell) or _PREFIX.fullmatch(cell):
            return cell
    return ""


def unread(table: Table, column: Column, cell: str, notes: Notes, hint: str) -> InputError:
    line = table.at(table.written(column).index(cell)).line
    what = f"{column.heading} holds {cell!r:.60} in line {line}, and is not read"
    # To call a factor a note would change the result, so that is not offered.
    fix = hint if _MULTIPLIES.search(_words(column.name)) else f"{hint}, or {notes.remedy(column.name)}"
    return table.refusal(f"{what}; {fix}", None, column, "unread-column")
