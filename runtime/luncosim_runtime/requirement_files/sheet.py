"""Reads a sheet of requirements, one to a row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, warning
from luncosim_runtime.requirement_files import items
from luncosim_runtime.requirement_files.items import Contents, Item, Link, first_of, folded
from luncosim_runtime.tables import Column, Table, read_table, sheets_of
from luncosim_runtime.tables.grid import Struck
from luncosim_runtime.tables.habits import counters
from luncosim_runtime.tables.notes import ANNOTATIONS, annotated, quantity_in
from luncosim_runtime.tables.numerals import readings, scale_in
from luncosim_runtime.tables.workbook import hidden_sheets

_CODE = "bad-requirements"
_PARENT = ("parent", "parentid", "parentrequirement", "parentrequirementid", "parentreq")
_SECTION = ("section", "chapter")
_LINKS = dict.fromkeys(("derivedfrom", "derivesfrom"), "derive") | {"refines": "refine"}
_LINKS |= dict.fromkeys(("tracesto", "traceto", "links", "linksto"), "trace")
_MEANINGFUL = (*_PARENT, *_LINKS, "verificationmethod", "objecttype")
_NONE = ("", "-", "–", "—", "n/a", "none")


def read_sheet(file: Path) -> Contents:
    """Every sheet of a workbook. One that is only a cover or a log is left out, with a warning."""
    found: list[Item] = []
    links: list[Link] = []
    problems: list[Diagnostic] = []
    tables = _tables(file)
    lacks = [_lack(table) for table in tables]
    headed = [table for table, lack in zip(tables, lacks, strict=True) if not lack]
    if headed and not any(map(len, headed)):
        problems += headed[0].refusal("there are no requirements under the headings; add some", code=_CODE).diagnostics
    for table, lack in zip(tables, lacks, strict=True):
        if not lack:
            problems += _misspelt(table)
            _read_rows(table, found, links, problems)
        elif all(lacks) or any(items.demands(text) for column in table.columns for text in _texts(table, column)):
            problems += table.refusal(lack, code=_CODE).diagnostics
    ids = {it.id for it in found if it.is_requirement}
    for table, lack in zip(tables, lacks, strict=True):
        found += (joined := _rows_about(table, ids) if lack else [])
        if lack and ids and not joined:
            problems.append(_warning(table, f"this sheet is not read, as {lack}, or hide the sheet"))
    for name in hidden_sheets(file) if file.suffix == ".xlsx" else ():
        with suppress(InputError):  # then it is no table
            found += _rows_about(table := _table(file, name), ids)
            if not _lack(table):
                problems.append(_warning(table, "this sheet is hidden, so it is not read; show it, or delete it"))
    return Contents(found, links, problems)


def _rows_about(table: Table, ids: set[str]) -> list[Item]:
    """The rows of another sheet that name a requirement. What they say is held against it, as its own cells are."""
    numbering = counters(table)
    columns = [it for it in table.columns if it not in numbering]
    found = list[Item]()
    for row in range(len(table)):
        cells = [(it, str(cell)) for it in columns if (cell := table.cell(row, it)) and not isinstance(cell, Struck)]
        named = [(it, cell) for it, cell in cells if cell in ids and (_key(it) in items.ID or not readings(cell))]
        attributes = tuple((it.heading, cell) for it, cell in cells if (it, cell) not in named)
        found += (Item("", table.at(row), "", "", attributes, False, parent=cell) for _, cell in named)
    return found


def source_text(file: Path) -> str:
    """A line for each row. A workbook's sheets stand side by side."""
    rows: dict[int, list[str]] = defaultdict(list)
    for table in (tables := _tables(file)):
        name = f"[{table.sheet}] " * (len(tables) > 1)
        rows[table.heading_line].append(name + " | ".join(column.heading for column in table.columns))
        for line, *cells in zip(table.lines.tolist(), *(_texts(table, it) for it in table.columns), strict=True):
            rows[line].append(name + " ".join(" | ".join(cells).split()))
    return "\n".join("    ".join(rows.get(line, ())) for line in range(1, max(rows) + 1))


def _tables(file: Path) -> list[Table]:
    return [_table(file, sheet) for sheet in sheets_of(file) or [""]]


def _table(file: Path, sheet: str) -> Table:
    return read_table(file, sheet, expect=(*items.ID, *items.TEXT))


def _texts(table: Table, column: Column) -> list[str]:
    """What is struck through is gone, as in ReqIF."""
    return ["" if isinstance(it, Struck) else table.text(row, column) for row, it in enumerate(table.written(column))]


def _key(column: Column) -> str:
    """`Text (shall)` is the text, but `Mass (min)` and `Mass (max)` are two columns."""
    name = folded(column.name)
    return name if name in (*items.ID, *items.TEXT, *items.METHOD, *_PARENT) else folded(column.heading)


def _lack(table: Table) -> str:
    keys = set(map(_key, table.columns))
    for names, what in ((items.ID, "ID"), (items.TEXT, "Text")):
        if keys.isdisjoint(names):
            return f"there is no column {what} among {', '.join(it.heading for it in table.columns[:12])}; head one so"
    return ""


def _misspelt(table: Table) -> Iterator[Diagnostic]:
    for column in table.columns:
        if (key := _key(column)) not in _MEANINGFUL and (near := get_close_matches(key, _MEANINGFUL, 1, 0.83)):
            yield _warning(table, f"{column.heading} is read as a plain attribute; did you mean {near[0]}?")


def _read_rows(table: Table, found: list[Item], links: list[Link], problems: list[Diagnostic]) -> None:
    columns: dict[str, Column] = {}
    for column in table.columns:
        if (first := columns.setdefault(_key(column), column)) is not column:
            raise table.refusal(f"{first.heading} and {column.heading} mean the same; keep one", None, column, _CODE)
    headings = {key: column.heading for key, column in columns.items()}
    id_key, text_key = first_of(items.ID, headings), first_of(items.TEXT, headings)
    section, comments, lines = "", defaultdict[int, list[str]](list), set(table.lines.tolist())
    titles = ((0, it) for it in table.titles if quantity_in(it) or scale_in(it))
    for line, comment in (*titles, *annotated(table)):  # one that is on no row is for them all
        comments[line if line in lines else 0].append(comment)
    numbering, above = [_key(it) for it in counters(table)], ""
    statements = zip(table.written(columns[id_key]), table.written(columns[text_key]), strict=True)
    struck = {row for row, cells in enumerate(statements) if all(isinstance(it, Struck) for it in cells)}
    for row, cells in enumerate(zip(*(_texts(table, it) for it in columns.values()), strict=True)):
        if row in struck or not any(cells):
            problems.append(_warning(table, "this row is struck through, so it is not read; delete it", row))
            continue
        values = {key: cell for key, cell in zip(columns, cells, strict=True) if cell}
        title_key, parent_key = first_of(items.TITLE, values), first_of(_PARENT, values)
        name, title, text = (values.get(key, "") for key in (id_key, title_key, text_key))
        role = items.role_of(values)
        if not role and not text and (title_key in items.HEADING or values.keys() == {title_key}):
            role = "heading"
        used = (id_key, text_key, title_key, parent_key, *_LINKS, *_SECTION, *numbering)
        attributes = tuple((headings[key], cell) for key, cell in values.items() if key not in used)
        if said := [*comments[0], *comments.get(table.at(row).line, ())]:
            attributes += ((ANNOTATIONS, "; ".join(said)),)
        item = Item(" ".join(name.split()), table.at(row), title, text or title, attributes, sheet=table.sheet)
        found.append(item)
        parent = " ".join(values.get(parent_key, "").split())
        item.parent = "" if parent.casefold() in _NONE else parent
        if role in ("heading", "note"):
            above = "" if role == "heading" else above
            item.parent = (item.parent or above) if role == "note" else ""
            item.is_requirement, section = False, (title or text) if role == "heading" else section
            if items.demands(f"{title} {text}"):
                problems.append(_warning(table, items.UNCOUNTED_DEMAND, row))
        elif not (name and item.text):
            item.is_requirement, lacking = False, text_key if name else id_key
            message = f"this row has no {headings[lacking]}; fill it in, or give it the Type Heading or Information"
            problems += table.refusal(message, row, columns[lacking], _CODE).diagnostics
        else:
            above = item.id
            item.section = values.get(first_of(_SECTION, values)) or section or table.sheet
            for key in (key for key in _LINKS if key in values):
                targets = (it.strip() for it in re.split(r"[,;\n]", values[key]))
                links += (Link(_LINKS[key], "", item.id, it, item.at) for it in targets if it.casefold() not in _NONE)


def _warning(table: Table, message: str, row: int | None = None) -> Diagnostic:
    placed = table.refusal(message, row).diagnostics[0]
    return warning(_CODE, placed.message, placed.location)
