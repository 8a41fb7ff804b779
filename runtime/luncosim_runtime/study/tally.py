"""Turns results into findings. Everything is kept by run number, so the order of arrival changes nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.case_runs import Detail
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import FailedRun, Finding, Influence, Points, Trial, TrialResult
from luncosim_runtime.study.design import Design
from luncosim_runtime.study.draws import Grid, magnitude
from luncosim_runtime.study.groups import Flags, breakdown, points_of
from luncosim_runtime.study.statistics import (
    Floats,
    influence,
    ranks,
    spread_of,
    swing,
    unexplained,
    wilson,
    without_rounding,
)
from luncosim_runtime.study.studyfile import Input
from luncosim_runtime.verification.verdicts import PRECEDENCE, unless_idle

_NOISE = 0.01  # how often a requirement may be given an influence that is only chance
_NO_SWING = 1e-6  # of the margins' range: a solver's error, and no effect
_PASS = PRECEDENCE.index("pass")
# From the worst. A run that gives no evidence is worse than one that passes.
_BADNESS = np.array([len(PRECEDENCE) if status == "pass" else place for place, status in enumerate(PRECEDENCE)])


def counted(result: TrialResult, requirements: Sequence[RequirementResult]) -> TrialResult:
    """With a row for each requirement, in order. After a fault none passes, but a failure keeps its margin."""
    given = {(row.name, row.line): unless_idle(row, [row]) for row in result.requirements}
    details = {(row.name, row.line): it for row, it in zip(result.requirements, result.details, strict=False)}
    rows = []
    for wanted in requirements:
        row = given.get((wanted.name, wanted.line))
        is_lost = result.status in ("fault", "refused")
        if not row or (is_lost and row.status != "fail"):
            reason = "the run was refused" if result.status == "refused" else "the run faulted"
            row = RequirementResult(wanted.id, wanted.name, "error", reason=reason, line=wanted.line)
        elif row.margin is not None and not (row.status in ("pass", "fail") and math.isfinite(row.margin)):
            row = replace(row, margin=None)
        rows.append(row)
    return replace(result, requirements=rows, details=[details.get((row.name, row.line), Detail()) for row in rows])


class RequirementColumn:
    """One requirement in every run."""

    def __init__(self, requirement: RequirementResult, runs: int) -> None:
        self.requirement = requirement
        self._statuses, self._units = np.zeros(runs, np.uint8), np.zeros(runs, np.uint8)
        self._margins, self._limits = np.zeros(runs), np.zeros(runs, np.float32)
        self._unit_names: dict[str, int] = {}

    def add(self, index: int, row: RequirementResult) -> None:
        self._statuses[index] = PRECEDENCE.index(row.status)
        self._margins[index] = math.nan if row.margin is None else row.margin
        self._limits[index] = min(max(abs(row.limit or 1.0), 1e-30), 1e30)
        self._units[index] = self._unit_names.setdefault(row.unit, len(self._unit_names))

    @property
    def passed(self) -> Flags:
        return np.equal(self._statuses, _PASS)

    @property
    def is_flat(self) -> bool:
        """Every run has a margin, and the same one."""
        return bool((self._margins == self._margins[0]).all())

    def repeats(self, points: int) -> bool:
        """Each round of that many runs has the results of the first."""
        rounds = (it.reshape(-1, points) for it in (self._statuses, self._margins))
        return all(np.array_equal(it[1:], it[:-1], equal_nan=True) for it in rounds)

    def finding(self, done: NDArray[np.intp], *, is_sample: bool) -> tuple[Finding, Floats, Floats]:
        """With each run's place from the worst to the best, and its margin in the finding's unit or NaN."""
        statuses, margins, units = self._statuses[done], self._margins[done], self._units[done]
        runs, passed, has_margin = len(done), statuses == _PASS, ~np.isnan(margins)
        passes = int(passed.sum())
        in_unit = {name: has_margin & (units == code) for name, code in sorted(self._unit_names.items())}
        unit = max(in_unit, key=lambda name: int(in_unit[name].sum())) if has_margin.any() else ""
        shown = in_unit[unit] if has_margin.any() else has_margin
        # Constraints in different units compare as shares of their limits.
        room = margins if (shown == has_margin).all() else margins / self._limits[done]
        worst = np.lexsort((np.where(has_margin, room, math.inf), _BADNESS[statuses]))[:1]
        finding = Finding(
            id=self.requirement.id,
            name=self.requirement.name,
            runs=runs,
            passes=passes,
            pass_rate=passes / runs if runs else 0.0,
            interval=wilson(passes, runs) if runs and is_sample else None,
            statuses={PRECEDENCE[code]: int(count) for code, count in enumerate(np.bincount(statuses)) if count},
            unit=unit,
            margin=spread_of(margins[shown]) if shown.any() else None,
            worst_run=int(done[worst[0]]) + 1 if runs else None,
        )
        room = without_rounding(room, float(self._limits[done].max(initial=0)) if room is margins else 1.0)
        outcome = ranks(np.where(has_margin, room, np.where(passed, math.inf, -math.inf))) + passed * runs
        return finding, ranks(outcome), np.where(shown, margins, math.nan)


class StudyTally:
    """It holds a few numbers for each run. All else stays on disk."""

    def __init__(self, design: Design, requirements: Sequence[RequirementResult]) -> None:
        self._design = design
        self.done = np.zeros(design.runs, bool)
        self.spared = np.zeros(design.runs, bool)
        self.has_drawn = False  # any run, from its seed
        self.columns = [RequirementColumn(requirement, design.runs) for requirement in requirements]
        self._inputs = {it.name: np.full(design.runs, math.nan) for it in design.inputs}
        self._grids = {it.name: it.draw for it in design.inputs if isinstance(it.draw, Grid)}
        self._places = {name: {it: at for at, it in enumerate(grid.values)} for name, grid in self._grids.items()}
        self.doubted: dict[tuple[str, str], tuple[int, str]] = {}  # by requirement and status: the first run, and why
        self._faults: dict[int, FailedRun] = {}

    def add(self, trial: Trial, result: TrialResult) -> None:
        """`result` is as `counted` gives it. A run that is added again replaces itself."""
        index = trial.number - 1
        if not (self.done[index] or result.spared):  # those two have reports of their own
            self.note_doubts(result)
        self.done[index] = True
        for column, row in zip(self.columns, result.requirements, strict=True):
            column.add(index, row)
        self.spared[index] = result.spared
        for name, value in trial.inputs.items():
            self._inputs[name][index] = self._places[name][value] if name in self._places else magnitude(value)
        if result.status in ("fault", "refused"):
            self._faults[index] = FailedRun(trial.number, result.status, str(result.problem))

    def note_doubts(self, result: TrialResult) -> None:
        """Why it gave no verdict. A run that faulted has a report of its own."""
        for row in result.requirements if result.status not in ("fault", "refused") else ():
            if row.status not in ("pass", "fail") and row.reason:
                key, first = (row.id, row.status), (result.number, row.reason)
                self.doubted[key] = min(first, self.doubted.get(key, first))

    def faults(self) -> list[FailedRun]:
        return [self._faults[index] for index in sorted(self._faults)]

    @property
    def is_flat(self) -> bool:
        """Whether all runs are done, and no margin differs between any two."""
        return bool(self.done.all() and all(column.is_flat for column in self.columns))

    @property
    def is_repetition(self) -> bool:
        """Whether all runs are done, and those of one combination are one run over again. They are no sample."""
        design = self._design
        if self.has_drawn or design.runs == design.points or not self.done.all():
            return False
        drawn = (values for name, values in self._inputs.items() if name not in self._grids)
        return not any(np.nanmin(it) < np.nanmax(it) for it in drawn) and all(
            it.repeats(design.points) for it in self.columns
        )

    def idle_inputs(self) -> list[Input]:
        """All that are under `vary` and took several values, if that moved no margin."""
        return [it for it in self._design.file.vary if self.is_flat and np.ptp(self._inputs[it.name]) > 0]

    def extreme_runs(self, name: str) -> list[int]:
        """One for each value of a choice, or else those with its least and its greatest. Empty if it took only one."""
        values, grid = self._inputs[name], self._grids.get(name)
        firsts = np.unique(self._in_order(name, values), return_index=True)[1] + 1
        return [] if len(firsts) < 2 else list(map(int, firsts if grid and grid.is_choice else firsts[[0, -1]]))

    def points(self) -> Points | None:
        design = self._design
        passed = np.all([column.passed for column in self.columns], axis=0)
        return points_of(design, self.done, passed) if design.points > 1 else None

    def findings(self) -> list[Finding]:
        design = self._design
        done = np.flatnonzero(self.done)
        is_sample = design.is_sample and not self.is_repetition
        is_exact = len(done) == design.runs and not is_sample
        chance = None if is_exact else _NOISE / max(1, len(self._inputs))
        # A variant's own fault is an input of that variant's runs alone.
        present = {name: ~np.isnan(values[done]) for name, values in self._inputs.items()}
        values = {name: self._inputs[name][done][has] for name, has in present.items()}
        given = {name: ranks(self._in_order(name, each)) for name, each in values.items()}
        findings = []
        for column in self.columns:
            finding, outcome, margins = column.finding(done, is_sample=is_sample)
            passed, found, breakdowns = column.passed[done], [], []
            for name, has in present.items():
                own, grid = outcome if has.all() else ranks(outcome[has]), self._grids.get(name)
                if effect := influence(given[name], own, is_choice=bool(grid and grid.is_choice), chance=chance):
                    known = ~np.isnan(margins[has])
                    moved = swing(values[name][known], margins[has][known], is_grid=bool(grid), is_trend=effect[1] != 0)
                    found.append(Influence(name, *effect, moved))
                if grid and len(grid.values) > 1 and has.any():
                    parts = values[name], passed[has], margins[has]
                    breakdowns.append(breakdown(name, grid, *parts, is_sample=is_sample))
            found.sort(key=lambda it: -it.strength)
            found = list(self._borne_out(found, given, outcome, margins, is_exact=is_exact))
            findings.append(replace(finding, influences=found, breakdowns=breakdowns))
        return findings

    def _borne_out(
        self, found: Sequence[Influence], given: Mapping[str, Floats], left: Floats, margins: Floats, *, is_exact: bool
    ) -> Iterator[Influence]:
        """An idle input may happen to follow a strong one. Then it explains nothing of what that one leaves."""
        known = margins[~np.isnan(margins)]
        least_swing = _NO_SWING * np.ptp(known) if is_exact and len(known) == len(margins) > 0 else -1.0
        for place, it in enumerate(found):
            own, grid = given[it.input], self._grids.get(it.input)
            if it.swing is not None and it.swing < least_swing:
                continue
            if len(own) == len(left) and not is_exact:
                if place and not influence(own, ranks(left), is_choice=bool(grid and grid.is_choice), chance=_NOISE):
                    continue
                left = unexplained(own, left, is_grid=bool(grid))
            yield it

    def _in_order(self, name: str, kept: Floats) -> Floats:
        """A grid's values are kept as their places in it, and its numbers may be listed in any order."""
        grid = self._grids.get(name)
        if not grid or grid.is_choice:
            return kept
        return np.array([*map(magnitude, grid.values)], np.float64)[kept.astype(np.intp)]
