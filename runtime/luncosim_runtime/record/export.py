"""A record's samples as a table: a row for each visited tick or each interval, and if asked for each point between."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_core.dates import instant_at, iso_ms
from luncosim_core.diagnostics import InputError, advice, error
from luncosim_core.text import printable
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Curve
from luncosim_runtime.record.curves import by_column
from luncosim_runtime.record.reader import Record

SIGNATURES = b"time [s],tick", b"PAR1"  # how each format begins
_GROUP_BYTES = 16 * 2**20
_ROWS_AT_ONCE = 64  # as text they are many times larger
_CELLS_AT_ONCE = 2**17


class _Part(NamedTuple):
    ticks: NDArray[Any]
    rows: Values
    blank: NDArray[np.bool_]  # where a port has no point at that time


def slots_matching(record: Record, globs: Sequence[str]) -> list[int]:
    """In the record's order. No glob means every port."""
    names = [port.name for port in record.ports]
    slots = set(() if globs else range(len(names)))
    for glob in globs:
        found = record.slots_of(glob)
        if not found:
            hint = advice(glob, names, "write it like '/Rover/*'")
            raise InputError(error("bad-option", f"no port matches {glob}; {hint}"))
        slots.update(found)
    return sorted(slots)


def write_csv(
    record: Record, slots: list[int], file: BinaryIO, *, between: bool = False, every: float | None = None
) -> int:
    """Gives the number of rows."""
    ports, header, count = [record.ports[slot] for slot in slots], io.StringIO(), 0
    titles = (printable(f"{port.name} [{port.unit}]" if port.unit else port.name) for port in ports)
    # A port's name starts with a slash. Anything else might be a formula to a spreadsheet.
    texts = (text if text[:1] == "/" else f"'{text}" for text in titles)
    epoch_jd = record.epoch_jd
    csv.writer(header).writerow(["time [s]", "tick", *texts, *["date [UTC]"] * (epoch_jd is not None)])
    file.write(header.getvalue().encode())
    start_s = start_of(record)
    for ticks, rows, blank in _parts(record, slots, between, every):
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            # Most values repeat, and writing one out is the slow part.
            bits, places = np.unique(rows[some].view(np.int64), return_inverse=True)
            cells = np.array([*map(str, bits.view(np.float64).tolist())], object)[places.reshape(rows[some].shape)]
            cells[blank[some]] = ""
            if epoch_jd is not None:
                cells = np.column_stack([cells, np.array(_dates(epoch_jd, ticks[some] * record.tick_s), object)])
            numbered = zip(ticks[some].tolist(), cells.tolist(), strict=True)
            lines = (
                ",".join((str(start_s + tick * record.tick_s), str(tick), *row)) + "\r\n" for tick, row in numbered
            )
            file.write("".join(lines).encode())
        count += len(rows)
    return count


def write_parquet(
    record: Record, slots: list[int], file: BinaryIO, *, between: bool = False, every: float | None = None
) -> int:
    """Gives the number of rows."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        message = "Parquet needs pyarrow; install 'luncosim-tui[parquet]', or export CSV"
        raise InputError(error("missing-extra", message)) from None

    tick_type = pa.float64() if between else pa.int64()
    fields = [pa.field("time", pa.float64(), metadata={"unit": "s"}), pa.field("tick", tick_type)]
    for port in (record.ports[slot] for slot in slots):
        fields.append(pa.field(port.name, pa.float64(), metadata={"unit": port.unit, "frame": port.frame}))
    if (epoch_jd := record.epoch_jd) is not None:
        fields.append(pa.field("date", pa.timestamp("ms", "UTC")))
    facts = {key: str(record.meta[key]) for key in ("name", "status", "digest") if record.meta.get(key)}
    schema, count = pa.schema(fields, facts), 0
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=False) as writer:
        for ticks, rows, blank in _groups(_parts(record, slots, between, every)):
            columns = [pa.array(values, mask=mask) for values, mask in zip(rows.T, blank.T, strict=True)]
            if epoch_jd is not None:  # a timestamp has no leap second, so it repeats the second before
                texts = [text.replace(":60.", ":59.") for text in _dates(epoch_jd, ticks * record.tick_s)]
                columns.append(pa.array(texts).cast(fields[-1].type))
            writer.write_table(pa.table([start_of(record) + ticks * record.tick_s, ticks, *columns], schema=schema))
            count += len(rows)
    return count


def _dates(epoch_jd: float, times: Values) -> list[str]:
    return [iso_ms(instant) for instant in (instant_at(epoch_jd) + times).tolist()]


def start_of(record: Record) -> float:
    """An experiment's table is in its model's time."""
    return record.experiment.start_s if record.experiment else 0.0


def _parts(record: Record, slots: list[int], between: bool, every: float | None) -> Iterator[_Part]:
    start = 0
    for ticks, rows in record.samples(slots, every):
        if between:
            curves, start = record.curves(start, stop := int(ticks[-1]) + 1, slots), stop
            yield from _with_curves(ticks, rows, by_column(curves, slots))
        else:
            yield _Part(ticks, rows, np.zeros(rows.shape, bool))


def _with_curves(whole: NDArray[np.int64], samples: Values, curves: dict[int, Curve]) -> Iterator[_Part]:
    """A point on a whole tick takes the place of the held sample."""
    every = np.unique(np.concatenate([whole, *(curve.ticks for curve in curves.values())], dtype=float))
    at_once = max(1, _CELLS_AT_ONCE // max(1, samples.shape[1]))
    for start in range(0, len(every), at_once):
        ticks = every[start : start + at_once]
        rows = samples[later := np.searchsorted(whole, ticks)]
        blank = np.repeat((ticks != whole[later])[:, np.newaxis], rows.shape[1], axis=1)
        for column, curve in curves.items():
            inside = slice(np.searchsorted(curve.ticks, ticks[0]), np.searchsorted(curve.ticks, ticks[-1], "right"))
            cells = np.searchsorted(ticks, curve.ticks[inside]), column
            rows[cells], blank[cells] = curve.values[inside], False
        yield _Part(ticks, rows, blank)


def _groups(parts: Iterable[_Part]) -> Iterator[_Part]:
    """A live run's chunks are far too small to be Parquet's row groups."""
    group, size = [], 0
    for part in parts:
        group.append(part)
        size += part.rows.nbytes + 2 * part.ticks.nbytes
        if size >= _GROUP_BYTES:
            yield _Part(*map(np.concatenate, zip(*group, strict=True)))
            group, size = [], 0
    if group:
        yield _Part(*map(np.concatenate, zip(*group, strict=True)))
