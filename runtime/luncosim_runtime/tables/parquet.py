"""Parquet files. A column's unit is in its name, or in its metadata as `export` writes it."""

from pathlib import Path

from luncosim_runtime.tables.grid import MOST_BYTES, MOST_CELLS, Grid, refusal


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
    headings = []
    for field in table.schema:
        unit = (field.metadata or {}).get(b"unit", b"").decode(errors="replace")
        headings.append(f"{field.name} [{unit}]" if unit and not field.name.endswith("]") else field.name)
    return Grid([(1, headings)], bulk=table.columns, bulk_line=2)
