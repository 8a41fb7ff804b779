"""Sets a result against that of a finer run. A verdict that depends on the step is no verdict."""

import math
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import asdict, replace

from luncosim_core.case_runs import ClauseMargin, Detail
from luncosim_core.readings import ClauseResult, RequirementResult

_DOUBLINGS = 2**7  # how much further a value that keeps doubling is taken to go
_CAUTION = 8  # the finer run's own error is taken for this many times what its shorter step suggests
_TICK = "the tick"
STUDY = "it rests on random draws, so run a study to see how often it holds"
BEHIND = "behind: "  # begins the key of a threshold behind an event or a flag, and its words follow
_LEAP = 2  # a value that the finer run multiplies by more than this has not begun to settle
_ROUNDING = 1e-10  # of the numbers that are compared
_LEAST_ROUNDING = 1e-13  # for a limit of zero


class Judged(Struct, frozen=True):
    result: RequirementResult
    detail: Detail


class Shift(Struct, frozen=True):
    """How far a clause's margin moved."""

    plain: ClauseMargin
    finer: float  # in the unit of the plain run's
    moved: float
    uncertainty: float  # that, and the error that the finer run may still have
    doubles: bool = False  # the value doubles as the step halves, as a rigid blow's force does, and may go on so
    by_seeds: float = 0.0  # the part of its uncertainty that other seeds show

    @property
    def only_worsens(self) -> bool:
        """A count that grows with the ticks, or any value against 0, fails at every shorter step too."""
        return self.doubles and self.finer < self.plain.margin < 0 and not (self.plain.limit and self.plain.unit)

    @property
    def is_inside(self) -> bool:
        if self.doubles and 0 < self.finer < self.plain.margin:
            return self.finer <= self.moved * _DOUBLINGS
        return not self.only_worsens and self.uncertainty > 0 and abs(self.plain.margin) <= self.uncertainty


def shifts(plain: Detail, finer: Detail) -> dict[str, Shift]:
    found = {
        key: _shift(it, finer.clauses[key], finer.ratio, finer.late.get(key, 0.0), plain.motion.get(key, math.inf))
        for key, it in plain.clauses.items()
        if key in finer.clauses
    }
    return {key: _drawn(it, *finer.drawn[key]) if key in finer.drawn else it for key, it in found.items()}


def _drawn(shift: Shift, least: float, spread: float) -> Shift:
    """A seed that was not tried may lie beyond the worst that was."""
    more = max(shift.plain.margin - least, 0.0) + spread if shift.plain.margin >= 0 else 0.0
    return replace(shift, uncertainty=shift.uncertainty + more, by_seeds=more)


def _shift(plain: ClauseMargin, finer: ClauseMargin, ratio: float, late: float, motion: float) -> Shift:
    margin = finer.margin
    if finer.unit != plain.unit:  # another alternative of an `or` has the most room
        margin *= (abs(plain.limit) or 1.0) / (abs(finer.limit) or 1.0)
    moved = abs(margin - plain.margin)
    noise = max(_ROUNDING * max(abs(plain.observed), abs(plain.limit)), _LEAST_ROUNDING)
    doubles = finer.unit == plain.unit and math.isclose(finer.observed, ratio * plain.observed, rel_tol=0.1)
    moved = moved if moved > noise else 0.0
    # Halving a step takes away only half of an error that is in proportion to it.
    left = min(1, _CAUTION / ratio)
    if motion and 0 < margin < plain.margin and finer.unit == plain.unit:
        # Its error is not yet shrinking with the step, so it may grow as many times again. A port that lay still
        # has not grown: the finer run has shown it a pulse, at that pulse's own size.
        pairs = (abs(finer.observed), abs(plain.observed)), (motion + moved, motion)
        growth = min(ratio, max(new / old if old else math.inf for new, old in pairs))
        left = growth if growth > _LEAP else left
    return Shift(plain, margin, moved, moved + moved * left + late, doubles)


def checked(plain: Judged, finer: Judged) -> RequirementResult:
    """The plain run's result with its uncertainty, and inconclusive unless the finer run bears it out."""
    row, other = plain.result, finer.result
    if row.analysis:
        return row
    found = shifts(plain.detail, finer.detail)
    # A finer run that gave no verdict may have been cut short, and then its margins are of another span.
    bounded = (it for it in found.values() if not it.only_worsens)
    own = (it.uncertainty for it in bounded if (it.plain.margin, it.plain.unit) == (row.margin, row.unit))
    uncertainty = max(own, default=None) if other.status in ("pass", "fail") else None
    if finer.detail.unseen and not uncertainty:  # two runs that agree say nothing of what lies between their steps
        uncertainty = None
    is_own_sure = row.own is None or (row.own == other.own and not any(it.is_inside for it in found.values()))
    row = replace(row, uncertainty=uncertainty, provisional=False, own=row.own if is_own_sure else "inconclusive")
    row = replace(row, unmet=_unmet(row, other, found))
    if row.status not in ("pass", "fail", "vacuous"):
        return row
    doubt, shorten = replace(row, status="inconclusive", exercised=None), f"shorten {finer.detail.step or _TICK}"
    if finer.detail.ended_badly and (row.status, other.status) == ("pass", "inconclusive"):
        return replace(doubt, reason=other.reason)
    if row.status == "pass" and finer.detail.redrawn:
        return replace(doubt, reason=finer.detail.redrawn, uncertainty=None, own=row.own and "inconclusive")
    if other.status != row.status:
        why = f" ({other.reason})" if other.reason else ""
        return replace(doubt, reason=f"{row.status} becomes {other.status} with finer steps{why}; {shorten}")
    if row.status == "pass" and (why := finer.detail.unexercised or finer.detail.foregone):
        return replace(doubt, reason=why, own=row.own and "inconclusive")
    if not (shift := _undecided(row, found)):
        return replace(row, reason=row.reason or finer.detail.unseen) if row.status == "pass" else row
    margin, moved = (f"{it:.3g} {shift.plain.unit}".strip() for it in (shift.plain.margin, shift.uncertainty))
    reason = f"its margin of {margin} may move by {moved} with finer steps; {shorten}"
    if shift.by_seeds:
        reason = f"its margin of {margin} may move by {moved} with other seeds and finer steps; {STUDY}"
    elif shift.doubles:
        reason = f"its value doubles when the step is halved, so it is the step's and not the design's; {shorten}"
    if key := next((key for key, it in found.items() if it is shift and key.startswith(BEHIND)), ""):
        reason = f"{key.removeprefix(BEHIND)}, but {reason}"
    time, date = (row.time, row.date) if shift.plain.margin == row.margin else (None, None)
    return replace(doubt, **asdict(shift.plain), uncertainty=shift.uncertainty, time=time, date=date, reason=reason)


def _unmet(row: RequirementResult, finer: RequirementResult, found: Mapping[str, Shift]) -> tuple[ClauseResult, ...]:
    """Each with its uncertainty, and with those that only the finer run breaks."""
    moved = {(it.plain.margin, it.plain.unit): it.uncertainty for it in found.values()}
    own = {it.clause: replace(it, uncertainty=moved.get((it.margin or 0.0, it.unit))) for it in row.unmet}
    broken = (it for it in finer.unmet if own and it.status == "fail" and it.clause not in own)
    return (*own.values(), *(ClauseResult(it.case, it.clause, "inconclusive", uncertainty=0.0) for it in broken))


def _undecided(row: RequirementResult, found: Mapping[str, Shift]) -> Shift | None:
    """A pass needs every clause to be sure. A failure needs only one that is surely broken."""
    deciding = list(found.values())
    if row.status != "pass":
        deciding = [it for it in deciding if it.plain.margin <= 0]
        if any(not it.is_inside and (it.plain.margin < 0 or it.plain.margin == row.margin) for it in deciding):
            return None
    inside = (it for it in deciding if it.is_inside)
    return min(inside, key=lambda it: abs(it.plain.margin) / it.uncertainty, default=None)
