"""The verification matrix as a workbook, with a sheet for each kind of row."""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from luncosim_core.text import printable
from luncosim_sysml import Element
from luncosim_tui.reports.wording import IMPRINT

Row = dict[str, str | float | None]

_FIRST = ("id", "title", "section", "text", "status", "reason", "observed", "relation", "limit", "margin", "unit")
_SHEETS = {"requirement": "Requirements", "case": "Cases", "sign-off": "Sign-offs", "total": "Totals", "gap": "Gaps"}
_SHEETS |= {"study": "Studies", "change": "Changes", "baseline": "Baseline"}
_LONGEST_CELL = 32_767  # Excel's
_CUT = " [cut to fit a cell]"


def workbook(matrix: Iterable[Row], requirements: Iterable[Element]) -> bytes:
    """From the rows of the CSV report. The team's own attributes follow each requirement's results."""
    sheets: dict[str, list[Row]] = {name: [] for name in (*_SHEETS.values(), "Notes")}
    for row in matrix:
        sheets[_SHEETS.get(str(row["row"]), "Notes")].append(row)
    taken = {*_FIRST, *(key for row in sheets["Requirements"] for key in row)}
    for row, element in zip(sheets["Requirements"], requirements, strict=True):
        if own := element.imported:
            row |= {"title": own.title, "section": own.section}
            row |= {f"{name} (given)" if name.casefold() in taken else name: text for name, text in own.attributes}
    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        if rows or name == "Requirements":
            _fill(book.create_sheet(name), rows)
    buffer = io.BytesIO()
    book.save(buffer)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = IMPRINT.encode()  # a spreadsheet drops it on saving, so an edited copy is never replaced
    return buffer.getvalue()


def _fill(sheet: Any, rows: Sequence[Row]) -> None:
    filled = {key: None for row in rows for key, value in row.items() if value not in ("", None)} | {"id": None}
    keys = [key for key in dict.fromkeys((*_FIRST, *filled)) if key in filled and key != "row"]
    for number, key in enumerate(keys, 1):
        widest = max([len(key), *(len(str(row.get(key) or "")) for row in rows[:200])])
        sheet.column_dimensions[get_column_letter(number)].width = min(60, widest + 4)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(keys))}{len(rows) + 1}"
    headings = _cells(sheet, keys)
    for cell in headings:
        cell.font = Font(bold=True)
    sheet.append(headings)
    for row in rows:
        sheet.append(_cells(sheet, map(row.get, keys)))


def _cells(sheet: Any, values: Iterable[str | float | None]) -> list[Any]:
    return [_cell(sheet, value) if value not in ("", None) else None for value in values]


def _cell(sheet: Any, value: str | float | None) -> Any:
    if isinstance(value, int | float) and math.isfinite(value):
        return value
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(str(value)))
    text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)  # Excel reads _x0041_ as A
    cell = WriteOnlyCell(sheet, text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - len(_CUT)] + _CUT)
    cell.data_type = "s"  # openpyxl takes text that starts with = for a formula, and #N/A for an error
    return cell
