"""Finds the value at which a requirement stops passing."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from luncosim_core.readings import RequirementResult
from luncosim_core.studies import SearchRun, Threshold, exactly
from luncosim_runtime.study.draws import Uniform, tidy
from luncosim_runtime.study.studyfile import ThresholdSearch

_SCAN = 9  # values tried across the range first, since bisection alone would hide a second change
_MOST_HALVINGS = 50
Check = Callable[[SearchRun], RequirementResult]  # its result, once it has been repeated with finer steps


def most_probes(search: ThresholdSearch) -> int:
    step = search.between[1] / (_SCAN - 1) - search.between[0] / (_SCAN - 1)
    halvings = math.log2(max(step, search.tolerance)) - math.log2(search.tolerance)
    return _SCAN + min(_MOST_HALVINGS, math.ceil(halvings))


def find_threshold(
    search: ThresholdSearch, run: Callable[[Sequence[float]], list[SearchRun]], check: Check
) -> Threshold:
    """`run` makes a run at each value."""
    line = Uniform(*search.between)
    within = min(search.tolerance, line.high / _SCAN - line.low / _SCAN)
    inner = (tidy(float(line.quantile(step / (_SCAN - 1))), within) for step in range(1, _SCAN - 1))
    probes = run([line.low, *inner, line.high])
    changes = [(one, other) for one, other in pairwise(probes) if _passes(one) != _passes(other)]
    name, requirement = search.vary.text(), search.requirement.text()
    if not changes:
        statuses = " or ".join(sorted({probe.status for probe in probes}))
        note = (
            f"it is {statuses} at all {_SCAN} values tried from {line.low:g} to {line.high:g}; "
            "a change between two of them would not show"
        )
        return Threshold(name, requirement, None, None, note, probes)
    # A real failure says more than a value that the scene refuses.
    first = min(changes, key=lambda pair: all(probe.status != "fail" for probe in pair))
    good, bad = first if _passes(first[0]) else first[::-1]
    for _ in range(most_probes(search) - _SCAN):
        middle = tidy(good.value / 2 + bad.value / 2, min(within, abs(good.value - bad.value)))
        if middle in (good.value, bad.value):
            break
        (probe,) = run([middle])
        probes.append(probe)
        good, bad = (probe, bad) if _passes(probe) else (good, probe)
    notes = [f"run {bad.run}, just beyond it, is {bad.status} and not fail"] * (bad.status != "fail")
    if others := [f"between {pair[0].value:g} and {pair[1].value:g}" for pair in changes if pair is not first]:
        notes.append(f"the verdict also changes {' and '.join(others)}")
    notes += _doubt(good, bad, probes, check)
    return Threshold(
        name, requirement, good.value, bad.value, "; ".join(notes), sorted(probes, key=lambda it: it.value)
    )


def _doubt(good: SearchRun, bad: SearchRun, probes: Sequence[SearchRun], check: Check) -> Iterator[str]:
    """The last pass is the narrowest, so it may be the step's doing. If so, walk back to one that is not."""
    if (row := check(good)).status == "pass":
        return
    yield f"run {good.run} is inconclusive, as {row.reason}"
    behind = (it for it in probes if (it.value - good.value) * (bad.value - good.value) < 0)
    for probe in takewhile(_passes, sorted(behind, key=lambda it: abs(it.value - good.value))):
        if (probe.margin is None or probe.margin > (row.uncertainty or 0)) and check(probe).status == "pass":
            yield f"the nearest pass that finer steps bear out is at {exactly(probe.value)}"
            return
    yield "finer steps bear out no pass near it"


def unfinished(search: ThresholdSearch, probes: Iterable[SearchRun]) -> Threshold:
    tried = sorted(probes, key=lambda it: it.value)
    changes = [f"{one.value:g} and {other.value:g}" for one, other in pairwise(tried) if _passes(one) != _passes(other)]
    note = f"it is unfinished after {len(tried)} of up to {most_probes(search)} runs"
    note += f"; so far the verdict changes between {changes[0]}" if changes else ""
    return Threshold(search.vary.text(), search.requirement.text(), None, None, note, tried)


def _passes(probe: SearchRun) -> bool:
    return probe.status == "pass"
