"""XLSX workbooks. Only the values that were saved are read: no formula is worked out and no link is followed."""

import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from luncosim_core.diagnostics import InputError, advice
from luncosim_runtime.tables.grid import CONDITIONAL, Broken, Grid, Place, Row, refusal
from luncosim_runtime.tables.workbook_cells import cell_text

_MOST_UNPACKED_BYTES = 2**27
_MOST_CELLS = 5_000_000
_REFERENCE = re.compile(r"(?<![\w!])([A-Z]{1,3})(\d+)\b")
_PLAIN_SUM = re.compile(
    r"=(?:\+?(?:[A-Z]+\d+|(?:SUM|SUMPRODUCT|SUBTOTAL)\((?:\d+,)?(?:[A-Z][\w:]*,?|\[[^()]*\])++\)))++"
)
_STALE = Broken("a formula whose saved value is marked as out of date; recalculate in a spreadsheet program and save")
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
        rows, formulas, is_stale = list[Row](), dict[Place, list[str]](), _is_stale(book)
        sums = dict[Place, bool]()
        with _parser(book[sheet]) as parser:
            for line, cells in _rows(file, book[sheet], parser):
                sums |= {(line, at): is_plain for at, is_plain in _sums(line, cells)}
                rows.append((line, [cell_text(cell) for cell in cells]))
                formulas |= {(line, at): rows[-1][1] for at, cell in enumerate(cells) if cell.data_type == "f"}
        merged = _merged(file, rows, parser)
        annotations = (*_comments(book[sheet]), *_conditional_formats(book, parser))
    if formulas:
        with _opened(file, values=True) as book, _parser(book[sheet]) as parser:
            for line, cells in _rows(file, book[sheet], parser):
                for at, cell in enumerate(cells):
                    if row := formulas.get((line, at)):
                        is_unsaved = cell.value is None and cell.data_type == "n"
                        row[at] = _UNSAVED if is_unsaved else _STALE if is_stale else cell_text(cell)
    if merged:  # a covered cell may keep a value that nobody sees
        rows = [(line, ["" if (line, at) in merged else it for at, it in enumerate(cells)]) for line, cells in rows]
    return Grid(rows, sheet, merged=merged, annotations=annotations, sums=sums)


def _sums(line: int, cells: Any) -> Iterator[tuple[int, bool]]:
    """The formulas that add up other rows of their own column, and whether they do no more."""
    for at, cell in ((at, it) for at, it in enumerate(cells) if it.data_type == "f"):
        formula = re.sub(r"[$\s]", "", str(getattr(cell.value, "text", cell.value))).upper()
        own = [it for it in _REFERENCE.findall(formula) if it[0] == cell.column_letter and int(it[1]) != line]
        is_named_range = formula.startswith(("=SUM(", "=SUBTOTAL(")) and "[" in formula and "THISROW" not in formula
        if (own[1:] and ("+" in formula or "SU" in formula)) or is_named_range:
            yield at, bool(_PLAIN_SUM.fullmatch(formula))


def _is_stale(book: Any) -> bool:
    """A library that writes formulas saves a placeholder, and asks for all to be worked out on loading."""
    from openpyxl.xml.functions import fromstring

    parts = (fromstring(book._archive.read(it)) for it in book._archive.namelist() if it.endswith("workbook.xml"))
    for it in (it for part in parts for it in part.iterfind("{*}calcPr")):
        is_manual = it.get("calcMode") == "manual" and it.get("calcOnSave") in ("0", "false")
        if is_manual or it.get("fullCalcOnLoad") in ("1", "true") or it.get("calcCompleted") in ("0", "false"):
            return True
    return False


def _merged(file: Path, rows: list[Row], parser: Any) -> dict[Place, Place]:
    lines, width = sorted(line for line, _ in rows), max((len(cells) for _, cells in rows), default=0)
    found, count = dict[Place, Place](), 0
    for it in parser.merged_cells.mergeCell if parser.merged_cells else ():
        down = lines[bisect_left(lines, it.min_row) : bisect_right(lines, it.max_row)]
        across, first = range(it.min_col - 1, min(it.max_col, width)), (it.min_row, it.min_col - 1)
        if (count := count + len(down) * max(1, len(across))) > _MOST_CELLS:
            raise refusal(file, f"the sheet has over {_MOST_CELLS:,} merged cells; unmerge them", it.min_row)
        found |= {(line, at): first for line in down for at in across if (line, at) != first}
    return found


def _comments(sheet: Any) -> Iterator[tuple[int, str]]:
    """And text boxes. A threaded comment is saved as a plain one too."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.xml.functions import fromstring

    archive, links = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    parts = get_dependents(archive, links) if links in archive.namelist() else ()
    for part in {it.target: None for it in parts if it.Type.endswith(("/comments", "/drawing"))}:
        root = fromstring(archive.read(part))
        for it in root.iterfind(".//{*}comment"):
            yield int(re.sub(r"\D", "", it.get("ref"))), "".join(it.itertext())
        for it in root:
            lines = ("".join(run.text or "" for run in each.iterfind(".//{*}t")) for each in it.iterfind(".//{*}p"))
            if text := "\n".join(lines):
                yield int(it.findtext("{*}from/{*}row") or 0) + 1, text


def _conditional_formats(book: Any, parser: Any) -> Iterator[tuple[int, str]]:
    for it in parser.formatting:
        styles = (book._differential_styles[rule.dxfId] for rule in it.rules if rule.dxfId is not None)
        if any(style.numFmt or (style.font and style.font.strike) for style in styles):
            yield min(each.min_row or 1 for each in it.sqref.ranges), CONDITIONAL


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


@contextmanager
def _parser(sheet: Any) -> Iterator[Any]:
    """`iter_rows` drops merges and the fonts of inline strings, and trusts dimensions that may be wrong."""
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    formats = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as source:
        yield WorkSheetParser(source, sheet._shared_strings, book.data_only, *formats, rich_text=True)


def _rows(file: Path, sheet: Any, parser: Any) -> Iterator[tuple[int, Any]]:
    count = 0
    for line, row in parser.parse():
        cells = sheet._get_row(row)
        if (count := count + max(1, len(cells))) > _MOST_CELLS:
            raise refusal(file, f"the sheet has over {_MOST_CELLS:,} cells; save it as CSV", line)
        if cells:
            yield line, cells
