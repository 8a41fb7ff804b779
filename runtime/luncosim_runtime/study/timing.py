"""Chooses the runs to repeat with finer steps, and compares each with its repeat as `verify` does."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.readings import RequirementResult
from luncosim_core.studies import Move, Trial, TrialResult
from luncosim_runtime.study.design import Design
from luncosim_runtime.study.draws import Grid
from luncosim_runtime.verification.uncertainty import Judged, checked, shifts

_NARROWEST = 3  # passes of each clause that are always repeated
_REACH = 2.0  # a margin of up to twice its move can be inside that move in the finer run
_MUCH = 0.25  # of the larger margin
_ROUNDING = 1e-9
_ANY = ""  # stands for the clauses that have no margin


def with_finer(plain: TrialResult, finer: TrialResult) -> TrialResult:
    """Both are as `counted` gives them."""
    return replace(plain, requirements=list(map(checked, _judged(plain), _judged(finer))))


def _judged(result: TrialResult) -> list[Judged]:
    return list(map(Judged, result.requirements, result.details))


class TimingCheck:
    def __init__(self, design: Design, requirements: int) -> None:
        self.repeated: set[int] = set()
        self._design = design
        self._columns = [_Column(design.runs) for _ in range(requirements)]
        drawn = (it.name for it in design.inputs if not isinstance(it.draw, Grid))
        self._drawn = {name: np.full(design.runs, math.nan, np.float32) for name in drawn}

    def add(self, trial: Trial, result: TrialResult) -> None:
        for name, value in trial.inputs.items():
            if name in self._drawn:
                self._drawn[name][result.number - 1] = value
        for column, judged in zip(self._columns, _judged(result), strict=True):
            column.add(result.number - 1, judged)

    def add_finer(self, plain: TrialResult, finer: TrialResult) -> None:
        self.repeated.add(plain.number)
        for column, one, other in zip(self._columns, _judged(plain), _judged(finer), strict=True):
            column.add_finer(plain.number, one, other)

    def due(self) -> list[int]:
        """The runs to repeat next, once all the counted ones are in. What they show may call for more."""
        wanted = set(range(1, self._design.timing_runs + 1))
        wanted.update(int(index) + 1 for column in self._columns for index in column.doubtful())
        wanted.update(int(index) + 1 for column in self._columns for index in self._spread(column.passes))
        return sorted(wanted - self.repeated)

    def _spread(self, passes: NDArray[np.intp]) -> Iterator[np.intp]:
        """A margin says nothing of what the steps missed, so every combination and each end of a draw has a repeat."""
        yield from passes[np.unique(passes % self._design.points, return_index=True)[1]]
        for values in (it[passes] for it in self._drawn.values()):
            if not np.isnan(values).all():
                yield from passes[[np.nanargmin(values), np.nanargmax(values)]]

    def moves(self) -> list[Move]:
        """Every flagged move. A requirement that has none shows its largest."""
        return [move for column in self._columns for move in column.moves()]


class _Column:
    """One requirement's passes."""

    def __init__(self, runs: int) -> None:
        # By clause and run; NaN where the run is no pass.
        self._room: dict[str, NDArray[np.float32]] = defaultdict(lambda: np.full(runs, math.nan, np.float32))
        self._reach: dict[str, float] = {}
        self._flagged: list[Move] = []
        self._largest: Move | None = None

    @property
    def passes(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.isnan(self._room.get(_ANY, np.zeros(0))))

    def add(self, index: int, judged: Judged) -> None:
        if judged.result.status == "pass" and not judged.result.analysis:
            self._room[_ANY][index] = 0
            for key, clause in judged.detail.clauses.items():
                self._room[key][index] = min(abs(clause.margin), 1e38)

    def add_finer(self, run: int, plain: Judged, finer: Judged) -> None:
        found = shifts(plain.detail, finer.detail)
        overturned = checked(plain, finer).status != plain.result.status
        if plain.result.status == "pass":
            for key in (key for key, shift in found.items() if shift.uncertainty):
                self._reach[key] = max(self._reach.get(key, 0.0), _REACH * found[key].moved, found[key].uncertainty)
            if overturned and not any(shift.is_inside for shift in found.values()):
                self._reach[_ANY] = math.inf  # no margin tells which other passes would go the same way
        move = _move(run, plain.result, finer.result, overturned)
        if move.flagged:
            self._flagged.append(move)
        self._largest = max(move, self._largest or move, key=lambda it: (_share(*it.margins), -it.run))

    def doubtful(self) -> set[np.intp]:
        found: set[np.intp] = set()
        for key, room in self._room.items():
            passes = np.flatnonzero(~np.isnan(room))
            if key != _ANY or len(self._room) == 1:
                found.update(passes[np.argsort(room[passes], kind="stable")[:_NARROWEST]])
            found.update(passes[room[passes].astype(float) <= self._reach.get(key, -1.0)])
        return found

    def moves(self) -> list[Move]:
        return sorted(self._flagged, key=lambda it: it.run) or list(filter(None, [self._largest]))


def _move(run: int, plain: RequirementResult, finer: RequirementResult, overturned: bool) -> Move:
    # In another unit, another constraint is the tightest.
    margins = plain.margin, finer.margin if finer.unit == plain.unit or plain.margin is None else None
    flagged = overturned or plain.status != finer.status or _share(*margins) > _MUCH
    unit = finer.unit if plain.margin is None else plain.unit
    return Move(run, plain.id, (plain.status, finer.status), margins, unit, flagged, overturned)


def _share(margin: float | None, fine: float | None) -> float:
    if margin is None or fine is None or abs(margin - fine) < _ROUNDING:
        return 0.0
    return abs(margin - fine) / max(abs(margin), abs(fine))
