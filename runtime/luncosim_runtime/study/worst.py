"""A study's `worst`: the values of its inputs, together, that leave a requirement the least margin."""

import math
from collections import Counter

from luncosim_core.launch import Launch
from luncosim_core.studies import TrialResult, WorstCase, exactly
from luncosim_runtime.study.least_margin import OVERALL, Margins, find_least
from luncosim_runtime.study.preparation import Study, searched
from luncosim_runtime.study.probing import Prober
from luncosim_runtime.study.statistics import Floats
from luncosim_runtime.study.timing import with_finer
from luncosim_runtime.verification.design_values import is_design_value

_FROM_WORST = ("fail", "error")


def find_worst(study: Study, prober: Prober) -> WorstCase:
    request, design = study.file.worst, study.design
    assert request
    place = searched(request.requirement, study.requirements)
    numbers: dict[str, int] = {}
    scales: dict[str, float] = {}

    def margins(result: TrialResult) -> Margins:
        """Each unit is scaled by the first limit that is seen in it, so that clauses in several units compare."""
        row = result.requirements[place]
        if row.margin is None:
            return {OVERALL: -math.inf} if row.status == "fail" else {}
        clauses = {key: it.margin for key, it in result.details[place].clauses.items()}
        return clauses | {OVERALL: row.margin / scales.setdefault(row.unit, abs(row.limit or 1.0))}

    def run(points: Floats) -> list[Margins]:
        wanted = [design.placed(it.tolist()) for it in points]
        due = {repr(it): it for it in wanted if repr(it) not in numbers}
        numbers.update(zip(due, prober.run(list(due.values())), strict=True))
        return [margins(prober.result(numbers[repr(it)])) for it in wanted]

    def badness(number: int) -> tuple[int, float]:
        status = (result := prober.result(number)).requirements[place].status
        rank = _FROM_WORST.index(status) if status in _FROM_WORST else len(_FROM_WORST) + (status == "pass")
        return rank, margins(result).get(OVERALL, math.inf)

    find_least(run, len(design.inputs), request.runs - 1, study.file.seed)
    drawn = min(range(1, design.runs + 1), key=badness)  # it may lie beyond the range that is searched
    if badness(drawn)[0] < min(map(badness, numbers.values()))[0]:
        numbers["drawn"] = drawn
    number = min(numbers.values(), key=badness)
    finer_number, trial = prober.run_finer(number), prober.trial_of(number)
    plain, finer = prober.result(number), prober.result(finer_number)
    own, row, fine = (it.requirements[place] for it in (plain, with_finer(plain, finer), finer))
    return WorstCase(
        requirement=study.requirements[place].id,
        runs=len(numbers) + 1,
        statuses=dict(Counter(prober.result(it).requirements[place].status for it in numbers.values())),
        run=number,
        status=row.status,
        margin=own.margin,
        unit=own.unit,
        inputs=trial.inputs,
        ranges=design.ranges(),
        finer_run=finer_number,
        finer_margin=fine.margin if fine.unit == own.unit else None,
        reason=plain.problem.message if plain.problem and row.status == "error" else row.reason,
        arguments=_arguments(study, study.bench.launch_of(trial)),
    )


def _arguments(study: Study, launch: Launch) -> list[str]:
    if launch.faults or launch.departure or any(map(is_design_value, launch.values)):  # `run` has no option for these
        return []
    return [
        study.bench.case.scene.relative_to(study.bench.twin.root).as_posix(),
        *(word for name, value in launch.variants.items() for word in ("--variant", f"{name}={value}")),
        *(word for name, value in launch.values.items() for word in ("--set", f"{name}={value}")),
        *(["--until", exactly(launch.until)] if launch.until is not None else []),
        *(["--seed", str(launch.seed)] if launch.seed else []),
    ]
