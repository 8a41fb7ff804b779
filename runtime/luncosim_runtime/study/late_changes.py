"""Compares runs from a study's moment with runs from the start, to find what came too late to act."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, Location, error
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import StudyJob, StudyStart, Trial
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.tally import counted

_ROUNDING = 1e-7  # of a margin or its limit
_FIX = "start earlier, or remove `from`"


class LateChanges:
    def __init__(self, bench: Bench, job: StudyJob, requirements: Sequence[RequirementResult]) -> None:
        assert job.start
        self._bench, self._job, self._start, self._requirements = bench, job, job.start, requirements
        self.unmoved: dict[int, str] = {}  # by a requirement's place, a value that moves it only from the start

    def of_values(self, examples: Sequence[Trial]) -> Iterator[Diagnostic]:
        """Each value is changed alone, in the first of those runs that has it."""
        whole, shared = Bench(replace(self._job, start=None)), self._start.values
        known: dict[tuple[bool, str], Sequence[RequirementResult]] = {}

        def moved(bench: Bench, *trials: Trial) -> set[int]:
            keys = {(bench is whole, repr(it)): it for it in trials}
            known.update({key: self._rows(bench, it) for key, it in keys.items() if key not in known})
            return _differing(*(known[key] for key in keys))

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
        return counted(bench.run(trial), self._requirements).requirements


def _differing(first: Sequence[RequirementResult], second: Sequence[RequirementResult]) -> set[int]:
    def is_same(a: RequirementResult, b: RequirementResult) -> bool:
        room = _ROUNDING * abs(a.limit or 0)
        return a.status == b.status and math.isclose(a.margin or 0, b.margin or 0, rel_tol=_ROUNDING, abs_tol=room)

    return {place for place, pair in enumerate(zip(first, second, strict=True)) if not is_same(*pair)}
