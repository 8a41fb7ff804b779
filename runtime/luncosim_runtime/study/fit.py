"""A study's `fit`: the log's columns, matched to ports, and the runs that bring those ports closest to them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from luncosim_core.dates import DateError, iso, time_of
from luncosim_core.diagnostics import Diagnostic, advice, warning
from luncosim_core.studies import Fit, Sampling
from luncosim_runtime.logs.readings import readings_of, unclear_scale
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.assets import AssetError
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.study.least_squares import LeastSquares, Measured
from luncosim_runtime.study.probing import Prober
from luncosim_runtime.study.statistics import Floats
from luncosim_runtime.study.studyfile import FitRequest
from luncosim_runtime.tables import Column, Series, read_series
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.notes import Notes

MAX_FITTED_VALUES = 200_000  # each run keeps that many on disk
_SPARE_VALUES = 8  # beyond one for each parameter, to judge the noise by


class Log(Struct, frozen=True):
    file: Path
    columns: Sequence[Measured]
    diagnostics: Sequence[Diagnostic]

    @property
    def sampling(self) -> Sampling:
        return Sampling([it.port for it in self.columns], [it.times.tobytes() for it in self.columns])


def read_log(request: FitRequest, setup: Setup) -> Log:
    """Raises InputError."""
    try:
        file = setup.assets.resolve(request.log.text(), setup.assets.twin.root / MANIFEST)
    except AssetError as problem:
        raise request.log.problem(f"{problem} (a log's path is from the Twin's folder)", "missing-asset") from None
    series = read_series(file, request.sheet, request.time, notes := Notes(request.notes, "notes: [{}]"))
    table, times, found = series.table, _mission_times(series, setup), []
    end = setup.until or 0.0
    is_inside = (times >= 0) & (times <= end * (1 + 1e-9))
    if not is_inside.all():
        message = f"{(~is_inside).sum()} of the {len(times)} rows are outside the case's 0 to {end:g} s"
        at = table.at(int(is_inside.argmin()))
        found.append(warning("unused-rows", f"{message}, and are not fitted; change its `until` to use them", at))
    matches = list(_matches(request, series, setup))
    refuse_beside(series, [column for column, _, _ in matches], notes)
    if unused := [it for it in series.columns if all(it != column for column, _, _ in matches)]:
        message = f"no port is matched to {', '.join(it.name for it in unused)}; to fit one, add it to `columns`"
        found.append(warning("unused-column", message, table.at(None, unused[0])))
    columns, steady = [], set(map(table.require, request.steady))
    for column, slot, noise in matches:
        info = setup.assembly.ports[slot].info
        factor, offset = table.conversion(column, info.unit)
        if why := unclear_scale(column, info.name, offset):
            raise table.refusal(why, None, column)
        readings = readings_of(series, column, is_steady=column in steady)
        if (stuck := readings.stuck & is_inside).any():
            row = int(stuck.argmax())
            listed = ", ".join((*request.steady, column.name))
            fix = f"blank those cells, or if it does rest there, write `steady: [{listed}]`"
            raise table.refusal(f"{column.name} is stuck at {readings.written[row]:g}; {fix}", row, column)
        values = readings.values * factor + offset
        has = is_inside & ~np.isnan(values)
        if has.sum() < (least := len(request.vary) + _SPARE_VALUES):
            message = f"{column.name} has {has.sum()} values from 0 to {end:g} s, and this fit needs {least}; add rows"
            raise table.refusal(message, None, column)
        noise = noise and noise * abs(factor)
        gaps = int((is_inside & ~has).sum())
        columns.append(Measured(column.name, info.name, info.unit, times[has], values[has], gaps, noise))
    if sum(len(it.values) for it in columns) > MAX_FITTED_VALUES:
        raise request.log.problem(f"a fit takes at most {MAX_FITTED_VALUES} values; thin the log", "too-large")
    return Log(file, columns, found)


def _mission_times(series: Series, setup: Setup) -> Floats:
    if not series.is_dated:
        return series.times
    try:
        return np.asarray(series.times - series.times[0] + time_of(iso(series.times[0]), setup.epoch_jd))
    except DateError as problem:
        raise series.table.refusal(str(problem), 0, series.time) from None


def _matches(request: FitRequest, series: Series, setup: Setup) -> Iterator[tuple[Column, int, float | None]]:
    """With no `columns`, those that are headed by a port's name, as `export` writes them."""
    slots = setup.assembly.slots_by_name
    for name, port, noise in request.columns:
        if port.text() not in slots:
            hint = advice(port.text(), slots, "write /Prim.port")
            raise port.problem(f"the scene has no port {port.text()}; {hint}", "bad-study")
        if (column := series.table.require(name)) not in series.columns:
            raise port.problem(f"{name} is the log's time; match a measured column", "bad-study")
        yield column, slots[port.text()], noise
    if not request.columns:
        if not (named := [it for it in series.columns if it.name in slots]):
            message = "no column is headed by a port's name; add `columns: {heading: /Prim.port}`"
            raise request.log.problem(message, "bad-study")
        yield from ((it, slots[it.name], None) for it in named)


def fit_log(request: FitRequest, log: Log, seed: int, prober: Prober) -> Fit:
    names, count = [it.name for it in request.vary], sum(len(it.values) for it in log.columns)
    numbers: dict[bytes, int] = {}

    def samples(number: int) -> Floats:
        return np.frombuffer(kept) if (kept := prober.result(number).samples) else np.full(count, np.nan)

    def model(points: Floats) -> list[Floats]:
        due = {it.tobytes(): it.tolist() for it in points if it.tobytes() not in numbers}
        numbers.update(zip(due, prober.run([dict(zip(names, it, strict=True)) for it in due.values()]), strict=True))
        return [samples(numbers[it.tobytes()]) for it in points]

    solver = LeastSquares(model, request.vary, log.columns)
    if not (solutions := solver.solve(seed)):
        first = min(numbers.values())
        why = problem.message if (problem := prober.result(first).problem) else "it ended early, or a port had no value"
        return Fit(
            request.log.text(), len(numbers), None, [], [], [f"no run lasts to the log's end. Run {first}: {why}"]
        )
    best = numbers[solutions[0].at.tobytes()]
    return Fit(request.log.text(), len(numbers) + 1, best, *solver.judge(solutions, samples(prober.run_finer(best))))
