"""Judges the cases that have a test's log in place of a scene. Nothing runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace as changed
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.case_runs import Detail
from luncosim_core.dates import date_at
from luncosim_core.diagnostics import Diagnostic, InputError, raise_errors
from luncosim_core.launch import Launch
from luncosim_core.readings import RequirementResult
from luncosim_runtime.cosim.traces import NO_CURVES
from luncosim_runtime.evidence.keeping import Keeper, Provenance
from luncosim_runtime.evidence.sources import Sources
from luncosim_runtime.evidence.store import Store, conditions_of
from luncosim_runtime.logs.log import Log
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import Twin
from luncosim_runtime.verification import AnyCase, Case, Monitors, Plan
from luncosim_runtime.verification.uncertainty import Judged


def judge_logs(
    launch: Launch,
    twin: Twin,
    plan: Plan,
    cases: Iterable[AnyCase],
    progress: Callable[[str], None],
    found: list[Diagnostic],
) -> list[RequirementResult]:
    """Those of the cases that have a log. Their results are kept as evidence."""
    assets, results = Assets(twin, [Path(library) for library in launch.libraries]), []
    sources, store = Sources(assets), Store(twin, launch.evidence)
    for case, log, monitors in watched_logs(plan, cases, progress, found):
        _feed(monitors, log)
        if uncut := log.uncut():
            _feed(whole := _monitors(plan, case, uncut), uncut)
            monitors.doubt_cuts(whole, is_shifted=log.starts_late)
        name = sources.name(case.scene)
        own = [
            row if row.analysis else replace(row, log=name, date=date_at(log.epoch_jd, row.time))
            for row in monitors.results("finished")
        ]
        results += own
        digests = sources.digests([(case.scene, log.content)], ())
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        provenance = Provenance("", digests[name], now, digests, (), troubled=False)
        keeper = Keeper(plan, assets, store, conditions_of(launch), provenance, log.tick_s)
        found += () if launch.allow else keeper.keep(case, log.end_s, log.ports, [Judged(it, Detail()) for it in own])
    return results


def watched_logs(
    plan: Plan, cases: Iterable[AnyCase], progress: Callable[[str], None], found: list[Diagnostic]
) -> Iterator[tuple[Case, Log, Monitors]]:
    """One that cannot be read only adds its problems to `found`."""
    for case in (it for it in cases if isinstance(it, Case) and it.log):
        progress(f"reading {case.scene.name}")
        try:
            log = Log(case)
            monitors = _monitors(plan, case, log)
            raise_errors(monitors.diagnostics)
        except InputError as problem:
            found += problem.diagnostics
        else:
            found += monitors.diagnostics
            yield case, log, monitors


def _monitors(plan: Plan, case: Case, log: Log) -> Monitors:
    return Monitors(plan, [changed(case, until=log.end_s)], log.ports, log.tick_s, log.raisable, log)


def _feed(monitors: Monitors, log: Log) -> None:
    for ticks, rows, events in log.pieces():
        monitors.take_in(ticks, rows, events, NO_CURVES)
