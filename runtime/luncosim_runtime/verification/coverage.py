"""One status for each requirement, from the results of any number of cases and from sign-offs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.readings import ClauseResult, RequirementResult
from luncosim_runtime.verification.overlaps import measured_against
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.refutations import refutation, unsettled
from luncosim_runtime.verification.row_terms import own_figures, unused_cells
from luncosim_runtime.verification.signoffs import signed, waived
from luncosim_runtime.verification.statements import own_methods
from luncosim_runtime.verification.verdicts import PRECEDENCE, Verdict, result, unless_idle
from luncosim_runtime.verification.waivers import unmet_of
from luncosim_sysml import Element

_NO_CASE = Verdict("unverified", "no case")
_Rows = Mapping[Element, Sequence[RequirementResult]]


def coverage(plan: Plan, results: Iterable[RequirementResult]) -> list[RequirementResult]:
    """A row for each counted requirement, in source order. A case that has no row in `results` has not run."""
    return [
        row if element in plan.catalog.spoilt else waived(row, plan.signoffs.get(element, ()))
        for element, row in unwaived(plan, results).items()
    ]


def unwaived(plan: Plan, results: Iterable[RequirementResult]) -> dict[Element, RequirementResult]:
    by_place: dict[tuple[str, str, int], list[RequirementResult]] = defaultdict(list)
    for row in results:
        by_place[row.name, row.file, row.line].append(replace(row, record="") if row.analysis else row)
    filed = {case.name for case in plan.all_cases}
    by_case: dict[Element, list[RequirementResult]] = {}
    alone: dict[Element, RequirementResult] = {}
    for element in plan.catalog.counted:
        rows = by_place.get((element.qualified_name, element.at.file, element.at.line), [])
        by_case[element] = [*rows, *_not_run(plan, element, rows, filed)]
        alone[element] = _across(plan, element, rows, by_case[element][len(rows) :])
    alone = {element: _signed(plan, element, row, by_case) for element, row in alone.items()}
    whole = {it: _of_one_scene(plan, it, _rolled_up(plan, it, alone, by_case)) for it in alone}
    return {it: replace(row, unmet=tuple(_unmet(plan, it, alone, by_case)), extremes=()) for it, row in whole.items()}


def _unmet(
    plan: Plan, element: Element, alone: Mapping[Element, RequirementResult], by_case: _Rows
) -> Iterator[ClauseResult]:
    """In every case, and of its children in the cases and sign-offs that are theirs alone."""
    yield from (it for row in by_case[element] for it in unmet_of(row))
    cases = {row.case for row in by_case[element]}
    for child in (child for child in plan.families.required_by(element) if child in alone):
        rows = [it for it in by_case[child] if it.case not in cases and plan.families.bears_on(element, child, it.case)]
        rows += [alone[child]] if alone[child].status == "fail" and not alone[child].case else []
        yield from (replace(it, clause=f"{child.id} {it.clause}".strip()) for row in rows for it in unmet_of(row))


def scene_coverage(plan: Plan, results: Iterable[RequirementResult], scene: Path) -> list[RequirementResult]:
    """With another mission's requirements marked: those in a file that only other scenes' cases verify."""
    scenes = {case.name: case.scene for case in plan.all_cases}
    own: dict[str, set[bool]] = defaultdict(set)
    for element, names in plan.verifiers.items():
        own[element.at.file].update(scenes[name] == scene for name in names if name in scenes)
    return [replace(row, other_scene=True) if own[row.file] == {False} else row for row in coverage(plan, results)]


def _of_one_scene(plan: Plan, element: Element, row: RequirementResult) -> RequirementResult:
    family = (element, *plan.families.required_by(element)) if plan.left_out else ()
    others = dict.fromkeys(case for each in family for case in plan.left_out.get(each, ()))
    if row.status != "pass" or not others:
        return row
    note = f"other scenes' cases are left out: {', '.join(others)}"
    return replace(row, scene_only=True, reason="; ".join(filter(None, (row.reason, note))))


def _not_run(
    plan: Plan, element: Element, rows: Sequence[RequirementResult], filed: set[str]
) -> Iterator[RequirementResult]:
    ran = {row.case for row in rows}
    for case in plan.verifiers.get(element, ()):
        if case not in ran:
            reason = f"{'not run' if case in filed else 'no case file'}: {case}"
            yield result(plan.catalog, element, Verdict("unverified", reason), case)
    for reason in plan.parts.unjudged(element):
        yield result(plan.catalog, element, Verdict("unverified", reason), "")


def _across(
    plan: Plan, element: Element, rows: Sequence[RequirementResult], missing: Sequence[RequirementResult]
) -> RequirementResult:
    if not rows:
        return missing[0] if missing else result(plan.catalog, element, _NO_CASE, "")
    row = min(rows, key=_rank)
    if missing and PRECEDENCE.index(row.status) > PRECEDENCE.index("unverified"):
        row = replace(row, status="unverified", reason=missing[0].reason)
    row = unless_idle(row, rows)
    if row.status == "pass" and (idle := dict.fromkeys(each.case for each in rows if each.status == "vacuous")):
        row = replace(row, reason=f"vacuous in {', '.join(idle)}")
    own = min((each.own for each in rows if each.own), key=PRECEDENCE.index, default=None)
    return replace(
        row,
        own=None if own == "pass" and (missing or not all(each.own for each in rows)) else own,
        pending=row.status != "fail" and any(each.pending for each in rows),
        provisional=row.status == "pass" and any(map(_is_provisional, rows)),
    )


def _signed(plan: Plan, element: Element, row: RequirementResult, by_case: _Rows) -> RequirementResult:
    """With what people have said of it, in sign-offs and in the model."""
    if element in plan.catalog.spoilt:
        return result(plan.catalog, element, _NO_CASE, row.case)  # which gives the error
    if element in plan.signoffs:
        row = signed(row, plan.signoffs[element], element in plan.verifiers, own_methods(plan)[element])
        if row.elsewhere and (refuted := refutation(plan, element)):
            return replace(refuted, reason=f"the model refutes it, whatever was signed: {refuted.reason}")
        if row.elsewhere and (why := measured_against(plan, element, by_case) or unsettled(plan, element)):
            return replace(row, status="inconclusive", reason=why, elsewhere=False)
    if row.status == "pass" and (denial := plan.parts.denial(element)):
        reason = f"the model says 'not satisfy'; remove that if it no longer holds ({denial.at})"
        return replace(row, status="inconclusive", reason=reason, provisional=False, elsewhere=False, uncertainty=None)
    return row


def _rolled_up(
    plan: Plan, parent: Element, alone: Mapping[Element, RequirementResult], by_case: _Rows
) -> RequirementResult:
    """A case judges a requirement with all that it requires, but knows nothing of sign-offs and other cases.

    A child counts with the status that it would have without a waiver, which is for that child alone.
    """
    if parent in plan.catalog.spoilt:
        return alone[parent]
    if parent.imported:
        return _with_children(plan, parent, alone, by_case)
    old, found = alone[parent], []
    for child in (child for child in plan.families.required_by(parent) if child in alone):
        rows = [row for row in by_case[child] if plan.families.bears_on(parent, child, row.case)]
        worst = min(rows, key=_rank, default=None) or result(plan.catalog, child, _NO_CASE, "")
        worst = _signed(plan, child, unless_idle(worst, rows), by_case)
        # Without rows, the child was judged along with another usage of it, and the parent's own cases count that.
        if rows or old.elsewhere or worst.status != "unverified":
            found.append(replace(worst, provisional=any(map(_is_provisional, rows))))
    if not found:
        return old
    worst = min(found, key=lambda row: (row.status == "pass", _rank(row)))
    if old.status == "vacuous" and worst.status == "pass" and plan.families.is_sum_of_parts(parent, old.own):
        old = _following(old, worst)  # each child was put to the test, though no one case did it for all
    is_doubt = worst.status != "pass" and (worst.status != "vacuous" or old.elsewhere)
    if (old.status == "pass" and is_doubt) or (worst.status == "fail" != old.status):
        return replace(_following(old, worst), provisional=False)
    return replace(old, provisional=True) if old.status == "pass" and any(row.provisional for row in found) else old


def _with_children(
    plan: Plan, parent: Element, alone: Mapping[Element, RequirementResult], by_case: _Rows
) -> RequirementResult:
    """Of a requirement from ReqIF or a sheet: the worst of its own status and those of all that are under it."""
    family = (parent, *(it for it in plan.families.required_by(parent) if it in alone))
    rows = {it: alone[it] for it in family if not _is_left_to_children(plan, it)}
    if len(family) == 1 or not rows:
        return alone[parent]
    worst = min(rows, key=lambda it: (rows[it].status == "pass", _rank(rows[it])[0], it is not parent, _rank(rows[it])))
    row = alone[parent] if worst is parent else _following(alone[parent], rows[worst])
    if row.status == "pass":
        for each, own in ((it, it.imported) for it in family if it.imported and _has_no_check(plan, it, by_case)):
            cells = () if each in rows else unused_cells(own, (), {}, {})
            if why := next(iter((*cells, *own_figures(each.doc, own))), ""):
                reason = why + f" (in {each.id})" * (each is not parent)
                return result(plan.catalog, parent, Verdict("inconclusive", reason), alone[parent].case)
    if worst is not parent and row.status == "pass":
        row = replace(row, reason=f"all under it pass; this is {worst.id}'s result")
    is_provisional = row.status == "pass" and any(map(_is_provisional, rows.values()))
    is_pending = row.status != "fail" and any(it.pending for it in rows.values())
    return replace(row, provisional=is_provisional, pending=is_pending)


def _has_no_check(plan: Plan, parent: Element, by_case: _Rows) -> bool:
    """Of its own, though a case may name it."""
    is_signed = any(it.status != "waived" for it in plan.signoffs.get(parent, ()))
    return bool(plan.families.required_by(parent)) and not (is_signed or any(it.own for it in by_case[parent]))


def _is_left_to_children(plan: Plan, parent: Element) -> bool:
    """A parent from ReqIF or a sheet has no constraint, so it is what its children are unless someone says more."""
    is_addressed = parent in plan.verifiers or any(it.status != "waived" for it in plan.signoffs.get(parent, ()))
    is_addressed = is_addressed or parent in plan.catalog.spoilt or bool(plan.parts.denial(parent))
    return bool(parent.imported and plan.families.required_by(parent)) and not is_addressed


def _following(parent: RequirementResult, child: RequirementResult) -> RequirementResult:
    identity = {name: getattr(parent, name) for name in ("id", "name", "title", "text", "own", "file", "line")}
    reason = "" if child.status == "pass" else f"{child.reason} (in {child.id})".lstrip()
    return replace(child, reason=reason, **identity)


def _is_provisional(row: RequirementResult) -> bool:
    return row.provisional and row.status == "pass"


def _rank(row: RequirementResult) -> tuple[int, float]:
    share = math.inf if row.margin is None else row.margin / (abs(row.limit or 0.0) or 1.0)
    return PRECEDENCE.index(row.status), share
