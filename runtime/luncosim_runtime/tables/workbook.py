"""XLSX workbooks. Only the values that were saved are read: no formula is worked out and no link is followed."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from luncosim_core.diagnostics import InputError, advice
from luncosim_runtime.tables.grid import Broken, Exact, Formatted, Grid, Struck, refusal

_MOST_UNPACKED_BYTES = 2**27
_MOST_CELLS = 5_000_000
_LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number's format
_UNSAVED = Broken("a formula whose value was never saved; open the workbook in a spreadsheet program and save it")


def sheet_names(file: Path) -> list[str]:
    with _opened(file) as book:
        return _filled(book)


def hidden_sheets(file: Path) -> list[str]:
    with _opened(file) as book:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"]


def read_workbook(file: Path, sheet: str) -> Grid:
    with _opened(file) as book:
        sheet = _chosen(file, book, sheet)
        rows, formulas = [], dict[tuple[int, int], list[str]]()
        for line, cells in _rows(file, book[sheet]):
            rows.append((line, [_text(cell) for cell in cells]))
            formulas |= {(line, at): rows[-1][1] for at, cell in enumerate(cells) if cell.data_type == "f"}
    if formulas:
        with _opened(file, values=True) as book:
            for line, cells in _rows(file, book[sheet]):
                for at, cell in enumerate(cells):
                    if row := formulas.get((line, at)):
                        row[at] = _UNSAVED if cell.value is None and cell.data_type == "n" else _text(cell)
    return Grid(rows, sheet)


@contextmanager
def _opened(file: Path, *, values: bool = False) -> Iterator[Any]:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:  # it never gives more of a member than the size that it states
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise refusal(file, f"the workbook unpacks to over {_MOST_UNPACKED_BYTES >> 20} MiB; save it as CSV")
        with warnings.catch_warnings(action="ignore"), file.open("rb") as stream:  # of styles and drawings
            book = openpyxl.load_workbook(stream, read_only=True, data_only=values, keep_links=False, rich_text=True)
            with closing(book):
                yield book
    except InputError:
        raise
    except Exception as problem:  # openpyxl passes on whatever a damaged part causes
        message = f"this is not an XLSX workbook, or is damaged or has a password ({problem!s:.80})"
        raise refusal(file, f"{message}; save it again as .xlsx") from None


def _filled(book: Any) -> list[str]:
    """The sheets that a person sees something on."""

    def has_cells(sheet: Any) -> bool:
        sheet.reset_dimensions()
        return any(value is not None for row in sheet.iter_rows(values_only=True) for value in row)

    return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible" and has_cells(sheet)]


def _chosen(file: Path, book: Any, sheet: str) -> str:
    if sheet:
        names = [it.title for it in book.worksheets]
        if sheet not in names:
            raise refusal(file, f"there is no sheet {sheet}; {advice(sheet, names, 'it has ' + ', '.join(names))}")
        return sheet
    names = _filled(book)
    if len(names) > 1:
        raise refusal(file, f"the workbook has several sheets ({', '.join(names)}); name the one to read")
    if not names:
        raise refusal(file, "the workbook is empty; give it a row of headings, and rows under it")
    return names[0]


def _rows(file: Path, sheet: Any) -> Iterator[tuple[int, Any]]:
    from openpyxl.worksheet._reader import WorkSheetParser

    def parsed(source: Any) -> Any:
        """As `iter_rows`, which drops the fonts of inline strings, and trusts dimensions that may be wrong."""
        book = sheet.parent
        formats = book.epoch, book._date_formats, book._timedelta_formats
        return WorkSheetParser(source, sheet._shared_strings, book.data_only, *formats, rich_text=True).parse()

    count = 0
    with sheet._get_source() as source:
        for line, row in parsed(source):
            cells = sheet._get_row(row)
            if (count := count + max(1, len(cells))) > _MOST_CELLS:
                raise refusal(file, f"the sheet has over {_MOST_CELLS:,} cells; save it as CSV", line)
            if cells:
                yield line, cells


def _text(cell: Any) -> str:
    """Without the words that are struck through. A run of text that has no font of its own has the cell's."""
    if not (text := _plain(cell)):
        return ""
    if isinstance(cell.value, list):
        kept = "".join(str(run) for run in cell.value if not getattr(run, "font", cell.font).strike).strip()
    else:
        kept = "" if cell.font.strike else text
    return kept or Struck(f"{text!r:.60}, which is struck through; delete it, or take the line off")


def _as_formatted(value: float, form: str) -> Exact:
    number = Exact(repr(value).removesuffix(".0"))
    words, scale = _suffix(form)
    if not words:
        return number
    shown = Formatted(f"{number if scale == 1 else value / scale} {words}")
    shown.number = number
    return shown


@lru_cache(maxsize=256)
def _suffix(form: str) -> tuple[str, int]:
    """The words that a format shows, and what it divides by: a thousand for each comma after the digits."""
    found = []
    for section in re.sub(r"\[[^\]]*\](?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)|[_*].", "", form).split(";")[:2]:
        words = "".join(it.strip('"\\') for it in re.findall(rf"{_LITERALS.pattern}|[°µΩ]|(?<=°)[CF]", section))
        commas = re.search(r"[0#?](,+)(?![0#?,])", _LITERALS.sub("", section))
        if re.search(r"[^\W\d]|[%°]", words):
            found.append((words.strip(" ()-"), 1000 ** len(commas[1]) if commas else 1))
    return min(found, key=lambda it: it[1], default=("", 1))


def _plain(cell: Any) -> str:
    """As a CSV file would have it, but with every digit."""
    match value := cell.value:
        case None:
            return ""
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
