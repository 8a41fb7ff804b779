"""Compares runs from a study's moment with runs from the start, to find what came too late to act."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, Location, error, warning
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import StudyJob, StudyStart, Trial
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.tally import counted

_ROUNDING = 1e-7  # of a margin or its limit
_PASTS = 4  # seeds that the shared past is tried with
_REACH = 3  # how many times their spread other seeds are taken to move a margin
_FIX = "start earlier, or remove `from`"


class LateChanges:
    def __init__(self, bench: Bench, job: StudyJob, requirements: Sequence[RequirementResult]) -> None:
        assert job.start
        self._bench, self._job, self._start, self._requirements = bench, job, job.start, requirements
        self._whole = Bench(replace(job, start=None))
        self._known: dict[tuple[Bench, str], Sequence[RequirementResult]] = {}
        self.unmoved: dict[int, str] = {}  # by a requirement's place, a value that moves it only from the start

    def of_values(self, examples: Sequence[Trial]) -> Iterator[Diagnostic]:
        """Each value is changed alone, in the first of those runs that has it."""
        whole, shared = self._whole, self._start.values

        def moved(bench: Bench, *trials: Trial) -> set[int]:
            return _differing(*(self._rows(bench, it) for it in trials))

        for name in dict.fromkeys(name for it in examples for name in it.values):
            base = next(it for it in examples if name in it.values)
            texts = (*(it.values[name] for it in examples if name in it.values), shared.get(name))
            if all(it == base.values[name] for it in texts):
                continue
            text = next(it for it in texts if it != base.values[name])
            rest = {key: it for key, it in base.values.items() if key != name}
            other = replace(base, values=rest if text is None else base.values | {name: text})
            later = moved(self._bench, base, other)
            early = moved(whole, base, other) - later if len(later) < len(self._requirements) else set()
            self.unmoved |= dict.fromkeys(early, name)
            if early and not later:
                what = f"it moves {self._requirements[min(early)].id} from time 0, and no margin from {self._when}"
                yield error("too-late", f"{what}; {_FIX}", Location(f"--set {name}"))

    def of_verdicts(self, examples: Sequence[Trial], tick_s: float, at: Location) -> Iterator[Diagnostic]:
        """A run that passes from the moment and fails from the start. That may be just what the study asks.

        It is not if the values still pass when given after one tick, or act exactly as other values do.
        """
        soon = Bench(replace(self._job, start=replace(self._start, at=tick_s)))
        for trial in examples:
            late, early = self._rows(self._bench, trial), self._rows(self._whole, trial)
            for place in (n for n, it in enumerate(late) if (it.status, early[n].status) == ("pass", "fail")):
                differing = (f"{name}={it}" for name, it in trial.values.items() if self._start.values.get(name) != it)
                what = f"{self._requirements[place].id} fails with {', '.join(differing)} from time 0"
                alike = (it for it in examples if not _differing(late, self._rows(self._bench, it)))
                if self._rows(soon, trial)[place].status == "pass":
                    yield error(
                        "too-late", f"{what}, and passes from a tick later: the start decides it; remove `from`", at
                    )
                elif any(_differing(early, self._rows(self._whole, it)) for it in alike):
                    yield error(
                        "too-late", f"{what}, and from {self._when} that acts as another value does; {_FIX}", at
                    )
                else:
                    yield warning(
                        "shared-past", f"{what}; it passes here since that applies only from {self._when}", at
                    )
                return

    def of_scripts_draws(self, trial: Trial, at: Location) -> Iterator[Diagnostic]:
        """Those before the moment are the same in every run, so the study cannot count their failures."""
        starts = (replace(self._start, seed=self._start.seed + it) for it in range(1, _PASTS))
        benches = self._bench, *(Bench(replace(self._job, start=it)) for it in starts)
        what = f"a script draws before {self._when}, and all runs share those draws"
        for place, rows in enumerate(zip(*(self._rows(it, trial) for it in benches), strict=True)):
            margins = [it.margin or 0.0 for it in rows]
            spread = max(margins) - min(margins)
            if len({it.status for it in rows}) > 1 or _REACH * spread > min(map(abs, margins)):
                how = f"other seeds move the margin of {self._requirements[place].id} by {spread:.3g} {rows[0].unit}"
                yield error("too-late", f"{what}, though {how.strip()}; draw later, or remove `from`", at)
                return
        yield warning("shared-past", f"{what}, so the pass rates hold for that one past", at)

    def of_seeds(self, trial: Trial, at: Location) -> Iterator[Diagnostic]:
        """A program takes its seed as it is built, and a departure at time 0 gives the scripts theirs back."""
        starts = (StudyStart(0.0, self._start.seed + it, trial.values) for it in (0, 1))
        if moved := _differing(*(self._rows(Bench(replace(self._job, start=it)), trial) for it in starts)):
            what = f"a program's random draws move {self._requirements[min(moved)].id}"
            yield error("too-late", f"{what}, and all runs from {self._when} would share them; remove `from`", at)

    @property
    def _when(self) -> str:
        return f"{self._start.at:.10g} s"

    def _rows(self, bench: Bench, trial: Trial) -> Sequence[RequirementResult]:
        if (key := (bench, repr(trial))) not in self._known:
            self._known[key] = counted(bench.run(trial), self._requirements).requirements
        return self._known[key]


def _differing(first: Sequence[RequirementResult], second: Sequence[RequirementResult]) -> set[int]:
    def is_same(a: RequirementResult, b: RequirementResult) -> bool:
        room = _ROUNDING * abs(a.limit or 0)
        return a.status == b.status and math.isclose(a.margin or 0, b.margin or 0, rel_tol=_ROUNDING, abs_tol=room)

    return {place for place, pair in enumerate(zip(first, second, strict=True)) if not is_same(*pair)}
