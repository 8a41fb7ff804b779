"""How a run differs from a log."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct

from luncosim_core.dates import instant_at
from luncosim_core.diagnostics import InputError, advice, error
from luncosim_core.readings import PortInfo
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit
from luncosim_runtime.cosim.clock import instants
from luncosim_runtime.cosim.traces import Curve, merged, values_at
from luncosim_runtime.logs.readings import Readings, readings_of, unclear_scale
from luncosim_runtime.record.export import start_of
from luncosim_runtime.record.reader import Record
from luncosim_runtime.tables import Column, Series, key_of
from luncosim_runtime.verification.timeline import Floats


class Pair(Struct, frozen=True):
    """Differences are the run less the log, in the column's unit, over the rows that were compared."""

    column: str
    port: str
    unit: str
    rows: int
    gaps: int  # rows within the run that have no reading
    largest: float
    time: float  # of the largest, in the run
    rms: float


class Unmatched(Struct, frozen=True):
    column: str
    reason: str


class LogDiff(Struct, frozen=True):
    offset: float  # a row's time in the run is its own plus this; a dated log's own counts from its first row
    rows: int
    outside: int  # rows from before the run or after it
    pairs: list[Pair]
    unmatched: list[Unmatched]


class _NoMatchError(Exception):
    pass


def compare_with_log(
    record: Record,
    series: Series,
    given: Mapping[str, str],
    offset: float,
    missing: Sequence[float] = (),
    steady: Sequence[str] = (),
) -> LogDiff:
    """`given` has a port for some columns. Raises InputError if one of those, or all columns, cannot be compared."""
    table, times = series.table, series.times
    chosen = {table.require(name): port for name, port in given.items()}
    resting = set(map(table.require, steady))
    if series.is_dated and record.epoch_jd is not None:
        offset += round(float(times[0]) - instant_at(record.epoch_jd), 6)
    times = np.round(times - times[0], 6) if series.is_dated else times - start_of(record)
    ticks, last = instants((times + offset) / record.tick_s, record.tick_s), record.last_tick()
    inside = np.flatnonzero((ticks >= 0) & (ticks <= last))
    if not len(inside):
        spans = f"from {times[0] + offset:.10g} s to {times[-1] + offset:.10g} s"
        raise table.refusal(f"the log runs {spans}, and the run from 0 to {last * record.tick_s:g} s; give --offset")
    matched: list[tuple[Readings, int, tuple[float, float]]] = []
    unmatched = []
    for column in series.columns:
        try:
            slot = _slot(chosen.get(column, column.name), record.ports)
            factors = _factors(record.ports[slot], column)
            readings = readings_of(series, column, missing, is_steady=column in resting or series.is_export)
            if np.isnan(readings.values[inside]).all():
                raise _NoMatchError(f"it has no reading during the run: {readings.lack(int(inside[0]))}")
            matched.append((readings, slot, factors))
        except _NoMatchError as why:
            if column in chosen:
                raise InputError(error("bad-option", f"{column.name}: {why}", table.at(None, column))) from None
            unmatched.append(Unmatched(column.name, str(why)))
    if not matched:
        first = f" ({unmatched[0].column}: {unmatched[0].reason})" if unmatched else ""
        raise table.refusal(f"no column can be compared with a port{first}")
    moves = [(slot, not it.is_held and record.ports[slot].direction == "out") for it, slot, _ in matched]
    computed = np.concatenate(list(_at(record, moves, ticks[inside])), axis=1)
    pairs = []
    for (readings, slot, (factor, shift)), values in zip(matched, computed, strict=True):
        known = ~np.isnan(measured := readings.values[inside])
        errors = (values * factor + shift - measured)[known]
        row = int(np.abs(errors).argmax())
        time = round(float(ticks[inside][known][row]) * record.tick_s, 9)
        names = readings.column.name, record.ports[slot].name, readings.unit
        rms = float(np.sqrt(np.mean(errors**2)))
        pairs.append(Pair(*names, len(errors), len(known) - len(errors), float(errors[row]), time, rms))
    return LogDiff(offset, len(ticks), len(ticks) - len(inside), pairs, unmatched)


def _slot(name: str, ports: Sequence[PortInfo]) -> int:
    """By its whole name, or else by the end of that. An output goes before the inputs that it may feed."""
    key = key_of(name)
    found = [slot for slot, it in enumerate(ports) if it.name == name]
    found = found or [slot for slot, it in enumerate(ports) if key_of(it.name).endswith((f".{key}", f"/{key}"))]
    found = [slot for slot in found if ports[slot].direction == "out"] or found
    if len(found) > 1:
        raise _NoMatchError(f"it may be {' or '.join(ports[slot].name for slot in found[:3])}; choose with --pair")
    if not found:
        known = [it.name if name.startswith("/") else it.name.partition(".")[2] for it in ports]
        raise _NoMatchError(f"no port is named {name}; {advice(name, known, 'give one with --pair COLUMN=PORT')}")
    return found[0]


def _factors(port: PortInfo, column: Column) -> tuple[float, float]:
    """From the port's unit to the column's."""
    unit = "" if column.unit == "-" else column.unit
    if unit == port.unit:
        return 1.0, 0.0
    if not unit and port.unit != "1":
        raise _NoMatchError(f"it has no unit, and {port.name} has; head it like {column.name} [{port.unit}]")
    try:
        units = parse_unit(port.unit or "1"), parse_unit(unit or "1")
        factor, offset = conversion(*units, difference=is_difference(port.unit) or is_difference(unit))
    except UnitError as problem:
        raise _NoMatchError(f"{port.name}: {problem}" if port.unit else f"{port.name} has no unit") from None
    if why := unclear_scale(column, port.name, offset):
        raise _NoMatchError(why)
    return factor, offset


def _at(record: Record, moves: Sequence[tuple[int, bool]], ticks: Floats) -> Iterator[Floats]:
    """A row for each slot, with its values at some more of those ticks. One that does not move is held."""
    slots, done = [slot for slot, _ in moves], 0
    known, rows = np.zeros(0), np.zeros((0, len(slots)))
    for chunk in record.chunks():
        known, rows = np.append(known[-1:], chunk.ticks), np.vstack((rows[-1:], chunk.rows[:, slots]))
        stop = int(np.searchsorted(ticks, known[-1], side="right"))
        if stop > done:
            curves = record.curves(chunk.first_tick, chunk.stop, slots)
            lines = (merged(Curve(known, rows[:, at]), curves.get(slot)) for at, slot in enumerate(slots))
            yield np.array([values_at(ticks[done:stop], line, it[1]) for line, it in zip(lines, moves, strict=True)])
        done = stop
