"""Text with commas, semicolons or tabs between its cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from luncosim_runtime.tables.grid import MOST_COLUMNS, TOP_ROWS, Grid, Row, refusal

_TOP_BYTES = 2**20  # a larger file repays loading Arrow
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED = re.compile(rb'"?sep=([,;\t|])"?(?=[\r\n])')  # Excel's first line


def read_delimited(file: Path) -> Grid:
    data = _as_utf8(file, file.read_bytes())
    if declared := _DECLARED.match(data):
        data = data[declared.end() :]
    top = data[:_TOP_BYTES].decode(errors="ignore")
    delimiter = declared[1].decode() if declared else _delimiter_of(top)
    grid = _in_bulk(file, data, delimiter) if len(data) > _TOP_BYTES else None
    grid = grid or Grid(list(_rows(file, data, delimiter)), delimiter=delimiter)
    return replace(grid, is_unended=data[-1:].isdigit() or data.endswith(b"."))


def _as_utf8(file: Path, data: bytes) -> bytes:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise refusal(file, "this is a workbook under another name; save it as CSV, or as .xlsx")
    if not data.isascii():
        marked = next((name for mark, name in _MARKS if data.startswith(mark)), "")
        try:
            data = data.decode(marked or "utf-8-sig").encode()
        except UnicodeError:
            if marked or data.startswith(codecs.BOM_UTF8):
                raise refusal(file, "the text is damaged, or cut short; save it again as CSV UTF-8") from None
            data = data.decode("cp1252", "replace").encode()  # what Excel's plain "CSV" is, in the West
    if b"\0" in data:
        raise refusal(file, "this is not text, or is UTF-16 with no byte order mark; save it as CSV UTF-8")
    return data


def _delimiter_of(top: str) -> str:
    """The one that splits the most rows alike. A comma comes last, since it may be a decimal comma."""

    def rows_alike(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(io.StringIO(top, newline=""), delimiter=delimiter)
            widths.update(len(row) for row in islice(rows, 4 * TOP_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;,", key=rows_alike)
    return best if rows_alike(best) else ","


def _rows(file: Path, data: bytes, delimiter: str) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader, line = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if len(cells) > MOST_COLUMNS:
                raise refusal(file, f"this row has over {MOST_COLUMNS} cells; keep only the columns needed", line)
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as problem:
        raise refusal(file, f"this row cannot be read ({problem}); check its quotes", line) from None


def _in_bulk(file: Path, data: bytes, delimiter: str) -> Grid | None:
    """None unless each line below the top is one full row, since only then does Arrow know a cell's line."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    *top, (line, first) = islice(_rows(file, data, delimiter), TOP_ROWS + 1)
    end = len(data)
    while end and data[end - 1] in b"\r\n ,;\t":
        end -= 1
    end = ending.start() if (ending := re.compile(rb"[\r\n]").search(data, end)) else len(data)
    start = next(islice(re.finditer(rb"\r\n?|\n", data), line - 2, None)).end() if top else end
    if start >= end or not first:
        return None
    names = [str(at) for at in range(len(first))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:end]),
            arrow_csv.ReadOptions(column_names=names, block_size=2**22),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if data.find(b'"', start) >= 0 and table.num_rows != data.count(b"\n", start, end) + 1:
        return None
    return Grid(top, delimiter=delimiter, bulk=table.columns, bulk_line=line)
