"""Tells whether an input moves any margin, by repeating runs with only that input changed."""

import math
from collections.abc import Callable, Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_core.studies import TrialResult
from luncosim_runtime.study.after_windows import acts_late
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.design import Design
from luncosim_runtime.study.tally import StudyTally

_PAIRS = 4
_NOISE = 1e-6  # of a value: a solver's error, and no effect

Repeat = Callable[[int, str, float | str], tuple[TrialResult, TrialResult]]  # a run, and it with an input changed


def unfelt_inputs(design: Design, tally: StudyTally, repeat: Repeat, bench: Bench) -> Iterator[Diagnostic]:
    """An input with a clear influence needs no pair. The worst runs come first, where a rare effect would show."""
    if tally.is_flat or not design.inputs[1:]:
        return
    findings = tally.findings()
    felt = {it.input for finding in findings for it in finding.influences}
    worst = [it.worst_run for it in findings if it.worst_run]
    for varied in (it for it in design.file.vary if it.name not in felt):
        if not (ends := tally.extreme_runs(varied.name)):
            continue
        values = [design.trial(it).inputs[varied.name] for it in ends]
        runs = list(dict.fromkeys([*worst[: _PAIRS - 2], *ends, *range(1, design.runs + 1)[:_PAIRS]]))[:_PAIRS]
        pairs = [(run, it) for run in runs for it in values if it != design.trial(run).inputs[varied.name]]
        if not all(_are_alike(*repeat(run, varied.name, it)) for run, it in pairs):
            continue
        if late := acts_late(bench, *(design.paired(0, runs[0], varied.name, it) for it in (values[0], values[-1]))):
            yield error("no-effect", f"{varied.name} {late}; measure for longer, or remove it", varied.at)
        else:
            what = f"{varied.name} moved no margin when it alone was taken over its range, in {len(runs)} runs"
            yield warning("unfelt-input", f"{what}; check that it is used, or remove it", varied.at)


def _are_alike(one: TrialResult, other: TrialResult) -> bool:
    if [it.status for it in one.requirements] != [it.status for it in other.requirements]:
        return False
    first, second = _numbers(one), _numbers(other)
    return len(first) == len(second) > 0 and all(map(_are_close, first, second))


def _numbers(result: TrialResult) -> Sequence[float]:
    return [number for detail in result.details for it in detail.clauses.values() for number in (it.observed, it.limit)]


def _are_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_NOISE)
