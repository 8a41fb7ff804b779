"""One status for each requirement, from the results of any number of cases."""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from luncosim_core.readings import RequirementResult
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.signoffs import signed
from luncosim_runtime.verification.verdicts import PRECEDENCE, Verdict, result


def coverage(plan: Plan, results: Iterable[RequirementResult]) -> list[RequirementResult]:
    """A row for each counted requirement, in source order. A case that has no row in `results` has not run."""
    by_requirement: dict[tuple[str, str, int], list[RequirementResult]] = defaultdict(list)
    for row in results:
        by_requirement[row.name, row.file, row.line].append(row)
    filed = {case.name for case in plan.all_cases}
    covered = []
    for element in plan.catalog.counted:
        rows = by_requirement.get((element.qualified_name, element.at.file, element.at.line), [])
        ran = {row.case for row in rows}
        missing = next((case for case in plan.verifiers.get(element, ()) if case not in ran), "")
        reason = f"{'not run' if missing in filed else 'no case file'}: {missing}" if missing else "no case"
        if not rows:
            covered.append(result(plan.catalog, element, Verdict("unverified", reason), missing))
            continue
        row = min(rows, key=_rank)
        if missing and PRECEDENCE.index(row.status) > PRECEDENCE.index("unverified"):
            row = replace(row, status="unverified", reason=reason)
        own = min((each.own for each in rows if each.own), key=PRECEDENCE.index, default=None)
        own = None if own == "pass" and (missing or not all(each.own for each in rows)) else own
        covered.append(replace(row, own=own, pending=row.status != "fail" and any(each.pending for each in rows)))
    return [
        signed(row, plan.signoffs[element], element in plan.verifiers) if element in plan.signoffs else row
        for element, row in zip(plan.catalog.counted, covered, strict=True)
    ]


def _rank(row: RequirementResult) -> tuple[int, float]:
    share = math.inf if row.margin is None else row.margin / (abs(row.limit or 0.0) or 1.0)
    return PRECEDENCE.index(row.status), share
