"""Chooses the runs to repeat with finer steps, and compares each with its repeat as `verify` does."""

from collections.abc import Container

import numpy as np
from msgspec.structs import replace

from luncosim_core.readings import RequirementResult
from luncosim_core.studies import Move, TrialResult
from luncosim_runtime.study.design import Design
from luncosim_runtime.verification.uncertainty import Judged, checked

_MUCH = 0.25  # of the larger margin
_ROUNDING = 1e-9


def with_finer(plain: TrialResult, finer: TrialResult, dead: Container[int] = ()) -> TrialResult:
    """Both are as `counted` gives them. `dead` is as `TimingCheck.unexercised` gives it."""
    return replace(plain, requirements=list(map(checked, _judged(plain), _judged(finer, dead))))


def _judged(result: TrialResult, dead: Container[int] = ()) -> list[Judged]:
    """One run of many need not reach each value, so that is left to `TimingCheck.unexercised`."""
    details = (it if at in dead else replace(it, unexercised="") for at, it in enumerate(result.details))
    return list(map(Judged, result.requirements, details))


class TimingCheck:
    """A margin says nothing of what the steps missed, so every run with a pass is repeated."""

    def __init__(self, design: Design, requirements: int) -> None:
        self.repeated: set[int] = set()
        self._wanted = np.arange(design.runs) < design.timing_runs
        self._columns = [_Column() for _ in range(requirements)]
        self._unexercised: dict[int, str] = {}  # by requirement; empty once a run has exercised every value

    def add(self, result: TrialResult) -> bool:
        """Whether it calls for a repeat that was not planned."""
        was_wanted = self._wanted[result.number - 1]
        has_pass = any(row.status == "pass" and not row.analysis for row in result.requirements)
        self._wanted[result.number - 1] |= has_pass
        return has_pass and not was_wanted

    def add_finer(self, plain: TrialResult, finer: TrialResult) -> None:
        self.repeated.add(plain.number)
        for at, detail in enumerate(finer.details if finer.status == "finished" else ()):
            self._unexercised[at] = self._unexercised.get(at, detail.unexercised) if detail.unexercised else ""
        for column, one, other in zip(self._columns, _judged(plain), _judged(finer), strict=True):
            by_steps = checked(one, replace(other, detail=replace(other.detail, foregone="")))
            column.add(_move(plain.number, one.result, other.result, by_steps.status != one.result.status))

    def unexercised(self) -> dict[int, str]:
        """Words on the dead values upstream of each requirement that had some in every repeat."""
        return {at: words for at, words in self._unexercised.items() if words}

    def due(self) -> list[int]:
        """The runs to repeat, once all the counted ones are in."""
        return [int(index) + 1 for index in np.flatnonzero(self._wanted)]

    @property
    def has_moved(self) -> bool:
        """Whether finer steps changed any margin."""
        return any(_share(*it.margins) for it in self.moves())

    def moves(self) -> list[Move]:
        """Every flagged move. A requirement that has none shows its largest."""
        return [move for column in self._columns for move in column.moves()]


class _Column:
    """One requirement's repeats."""

    def __init__(self) -> None:
        self._flagged: list[Move] = []
        self._largest: Move | None = None

    def add(self, move: Move) -> None:
        if move.flagged:
            self._flagged.append(move)
        self._largest = max(move, self._largest or move, key=lambda it: (_share(*it.margins), -it.run))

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
