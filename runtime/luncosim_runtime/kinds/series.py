"""A time series: each column of a table is an output."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.dates import instant_at, shown
from luncosim_core.diagnostics import Diagnostic, FaultError, InputError, Location, error, warning
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.polyline import Polyline
from luncosim_runtime.kinds.declared import check_units
from luncosim_runtime.kinds.kind import Definition, Host, Instance, Kind, Loader, Request, build_each, load_each
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.modelica.program import Motion
from luncosim_runtime.scene.program_forms import SHEET, TABLE_KIND
from luncosim_runtime.scene.recent import Recent, stamp
from luncosim_runtime.tables import SUFFIXES, Column, Series, Table, read_series
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.notes import Notes, attribute_notes

_TIME, _COLUMNS, _JOIN, _START, _GAP, _NOTES = (
    f"lunco:series:{name}" for name in ("time", "columns", "interpolation", "start", "maxGap", "notes")
)
_LEAST_INTERVALS = 5  # from which a table can show that it was sampled at a rate


class _End(Struct, frozen=True):
    """The last time at which every column has a value, and why."""

    time: float
    message: str
    at: Location


class _Data(Struct, frozen=True):
    variables: Mapping[str, Variable]
    times: Values  # of the run
    rows: Values
    end: _End
    notes: tuple[Diagnostic, ...]


_READ = Recent[_Data](8)  # a study would otherwise read the file for each run


def port_names(table: Table, names: Iterable[tuple[str, int | None, Column]], taken: Iterable[str] = ()) -> list[str]:
    """As USD can spell them: `/Rover/Bus.load` is `Rover_Bus_load`. Each comes with its row and column."""
    found = dict.fromkeys(taken, "")
    for written, row, column in names:
        name = re.sub(r"\W+", "_", written).strip("_")
        if (name := name if name.isidentifier() else f"_{name}") in found:
            raise table.refusal(f"{written} would be a second port called {name}; rename it", row, column)
        found[name] = written
    return [name for name, written in found.items() if written]


def _define(request: Request, loader: Loader) -> Definition[_Data]:
    program, epoch_jd = request.program, loader.mission.surroundings.epoch_jd
    settings = dict(program.settings)
    data = _READ.get(
        (stamp(program.file), program.settings, epoch_jd), partial(_read, program.file, settings, epoch_jd)
    )
    if data.end.time < 0:
        raise InputError(error("no-data", data.end.message, data.end.at))
    loader.report(request, data.notes)
    check_units(request, data.variables.values())
    jumps = (data.rows[1:] != data.rows[:-1])[np.diff(data.times) == 0].any(axis=0)
    motions: dict[str, Motion] = {
        name: "stepwise" if settings[_JOIN] == "hold" else "mixed" if jump else "continuous"
        for name, jump in zip(data.variables, jumps, strict=True)
    }
    return Definition(program.file.name, data.variables, (program.file,), data, motions=motions)


def _read(file: Path, settings: Mapping[str, bool | float | str], epoch_jd: float | None) -> _Data:
    declared = attribute_notes(_NOTES, settings[_NOTES])
    series = read_series(file, str(settings[SHEET]), str(settings[_TIME]), declared)
    table, times = series.table, _run_times(series, float(settings[_START]), epoch_jd)
    columns, notes = _chosen(series, str(settings[_COLUMNS]), declared)
    refuse_beside(series, columns if settings[_COLUMNS] else (), declared)
    names = port_names(table, ((it.heading if it.heading.isidentifier() else it.name, None, it) for it in columns))
    variables = {
        name: Variable(name, "output", it.unit, None, table.at(None, it))
        for name, it in zip(names, columns, strict=True)
    }
    series = replace(series, qualities=tuple(it for it in series.qualities if it.column not in columns))
    is_held, values = settings[_JOIN] == "hold", [series.values(it) for it in columns]
    end = min(_ends(series, times, columns, values, float(settings[_GAP])), key=lambda it: it.time)
    rows = np.column_stack([_bridged(times, it, is_held) for it in values])
    if is_held:
        times, rows = np.repeat(times, 2)[1:], np.repeat(rows, 2, axis=0)[:-1]
    moves = (rows[1:] != rows[:-1]).any(axis=1)
    if not (kept := np.concatenate(([True], moves[:-1] | moves[1:], [True]))[: len(times)]).all():
        times, rows = times[kept], rows[kept]  # a row that changes nothing need not cut a stride
    return _Data(variables, times, rows, end, notes)


def _run_times(series: Series, start: float, epoch_jd: float | None) -> Values:
    zero = 0.0 if not series.is_dated else series.times[0] if epoch_jd is None else instant_at(epoch_jd)
    times: Values = np.round(series.times - zero - start, 6) if series.is_dated else series.times - start
    if times[0] > 0 or times[-1] < 0:
        row, first = (0 if times[0] > 0 else len(times) - 1), times[0] + start
        remedy = f'set lunco:time:epoch to "{shown(series.times[0])}", or ' * (series.is_dated and epoch_jd is not None)
        what = f"begin {times[0]:.9g} s after" if times[0] > 0 else f"end {-times[-1]:.9g} s before"
        message = f"the data {what} the run starts; {remedy}set {_START} = {first:.15g} to start at the first row"
        raise series.table.refusal(message, row, series.time, "no-data")
    return times


def _chosen(series: Series, listed: str, notes: Notes) -> tuple[list[Column], tuple[Diagnostic, ...]]:
    table = series.table
    if listed:
        return [table.require(name.strip()) for name in listed.split(",")], ()
    columns = [it for it in series.columns if table.has_numbers(it) and not notes.has(it)]
    if not columns:
        raise table.refusal("no column beside the times holds numbers; add one, headed like load [W]")
    remedy = f"remove it, or list the columns to read in {_COLUMNS}"
    left = (it for it in series.columns if it not in columns and not notes.has(it))
    return columns, tuple(
        warning("unread-column", f"{it.heading} holds no numbers, so it is no port; {remedy}", table.at(None, it))
        for it in left
    )


def _ends(series: Series, times: Values, columns: list[Column], values: list[Values], gap: float) -> Iterator[_End]:
    table, steps = series.table, np.diff(times)
    message = f"the data end at {times[-1]:.9g} s; add rows, or end the run by then"
    yield _End(float(times[-1]), message, table.at(len(times) - 1, series.time))
    # Only a table that was sampled at a rate can have rows missing. A profile has them where it turns.
    steps = steps[steps > 0]
    is_sampled = len(steps) >= _LEAST_INTERVALS and np.mean(steps <= 2 * np.median(steps)) >= 0.75
    for row in series.gaps(gap or None) if gap or is_sampled else ():
        if times[row + 1] > 0:
            what = f"there is no row from {times[row]:.9g} s to {times[row + 1]:.9g} s"
            yield _End(float(times[row]), _unbridged(what, times[row + 1] - times[row]), table.at(row + 1, series.time))
            break
    for column, cells in zip(columns, values, strict=True):
        if not (blank := np.isnan(cells)).any():
            continue
        filled = np.concatenate(([-math.inf], times[~blank], [math.inf]))
        rows = np.flatnonzero(blank & ~series.between_ticks())
        before = np.cumsum(~blank)[rows]
        starts, stops = filled[before], filled[before + 1]
        for at in np.flatnonzero((stops > 0) & (stops - starts > gap * (1 + 1e-9)))[:1]:
            what = f"{column.name} has no value at {times[rows[at]]:.9g} s"
            yield _End(float(starts[at]), _unbridged(what, stops[at] - starts[at]), table.at(rows[at], column))


def _unbridged(what: str, seconds: float) -> str:
    other = f"set {_GAP} = {seconds:.9g} to bridge it" if seconds < math.inf else f"leave it out of {_COLUMNS}"
    return f"{what}; fill it in, or {other}"


def _bridged(times: Values, cells: Values, is_held: bool) -> Values:
    """Whether a run may use what is filled in is for `_ends` to say."""
    if not (blank := np.isnan(cells)).any() or blank.all():
        return cells
    if is_held:
        return cells[np.maximum.accumulate(np.where(blank, blank.argmin(), np.arange(len(cells))))]
    return np.where(blank, np.interp(times, times[~blank], cells[~blank]), cells)


def _build(instance: Instance[_Data], host: Host) -> Polyline:
    data, world = instance.definition.code, host.world
    slots = [instance.slots[name] for name in data.variables]
    fault = partial(FaultError, "no-data", instance.program.path, data.end.message, data.end.at)
    course = data.times, data.rows, data.end.time, fault
    return Polyline(*course, slots, instance.period, world.clock.tick_s, world.table.values, host.tracing)


SERIES = Kind(
    name="series",
    suffixes=SUFFIXES,
    chosen_by=(TABLE_KIND, "series"),
    settings={SHEET: "", _TIME: "", _COLUMNS: "", _JOIN: ("linear", "hold"), _START: 0.0, _GAP: 0.0, _NOTES: ""},
    load=load_each(_define),
    build=build_each(_build),
)
