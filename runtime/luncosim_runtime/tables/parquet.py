"""Parquet files. A column's unit is in its name, or in its metadata as `export` writes it."""

from pathlib import Path

from luncosim_runtime.tables.grid import MOST_BYTES, MOST_CELLS, Grid, refusal
from luncosim_runtime.tables.numerals import readings


def read_parquet(file: Path) -> Grid:
    """Rows are numbered as a spreadsheet would show them, with the headings first."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as source:
            facts = source.metadata
            size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
            if facts.num_rows * facts.num_columns > MOST_CELLS or size > MOST_BYTES:
                raise refusal(file, f"the table has over {MOST_CELLS:,} cells or 1 GiB; keep only what is needed")
            table = source.read()
    except (pa.ArrowException, OSError) as problem:
        raise refusal(file, f"this is not Parquet, or is damaged ({problem!s:.80}); write it again") from None
    given = ({key.lower(): text for key, text in (it.metadata or {}).items()} for it in table.schema)
    units = [(it.get(b"unit") or it.get(b"units", b"")).decode(errors="replace") for it in given]
    rows = [(1, table.schema.names), (1, [f"[{it}]" * bool(it) for it in units])]  # so that the two must agree
    figures = tuple(  # such as a scale factor
        (1, f"{field.name} {key.decode(errors='replace')}: {value}")
        for field in table.schema
        for key, text in (field.metadata or {}).items()
        if readings(value := text.decode(errors="replace"))
        and key.lower() not in (b"unit", b"units", b"parquet:field_id")
    )
    return Grid(rows, bulk=table.columns, bulk_line=2, annotations=figures)
