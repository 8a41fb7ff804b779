"""The words and numbers that every format of the report shares."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from luncosim_core import dates, readable
from luncosim_core.coverage import IMPRINT as IMPRINT
from luncosim_core.coverage import Coverage, Entry, Evidence, Gap, Signoff
from luncosim_core.diagnostics import Location
from luncosim_core.readings import RequirementResult, Status
from luncosim_tui import result_wording
from luncosim_tui.reports import margins

MEANINGS: dict[Status, str] = {
    "pass": "Every case that verifies it ran and its constraints held, or it has no case and a sign-off passes it",
    "fail": "A constraint was violated, or a sign-off fails it",
    "error": "It could not be evaluated",
    "stale": "Something behind the result has changed since",
    "inconclusive": "The run did not decide it",
    "vacuous": "An assumption was false, which is no evidence",
    "waived": "Set aside by a named person; not a pass",
    "unverified": "No case verifies it, or one that does has not run",
}
MATRIX_HEADS = ("Id", "Requirement", "Status", "Observed", "Limit", "Margin", "Of limit", "Studies", "Method", "At")
SIGNOFF_HEADS = ("Requirement", "Signed as", "Method", "By", "Date", "Reason", "Where")


def totals(coverage: Coverage) -> dict[Status, int]:
    counts = Counter(entry.result.status for entry in coverage.entries)
    return {status: counts[status] for status in MEANINGS if counts[status]}


def headline(coverage: Coverage) -> str:
    return f"{result_wording.tally([entry.result for entry in coverage.entries], MEANINGS)}."


def gaps_by_kind(coverage: Coverage) -> dict[str, list[Gap]]:
    found: dict[str, list[Gap]] = defaultdict(list)
    for gap in sorted(coverage.gaps, key=lambda gap: gap.kind):
        found[gap.kind].append(gap)
    return found


def place(coverage: Coverage, file: str, line: int) -> str:
    """From the Twin's folder, so that it means the same to whoever reads the report."""
    path = PurePath(file)
    inside = path.relative_to(coverage.root).as_posix() if path.is_relative_to(coverage.root) else file
    return str(Location(inside, line)) if file else ""


def status_notes(result: RequirementResult) -> list[str]:
    own = [f"own constraints: {result.own}"] if result.own else []
    provisional = [result_wording.PROVISIONAL] * result_wording.is_provisional(result)
    narrowed = ["other scenes' cases left out"] * result.scene_only
    return [*["by sign-off"] * result_wording.is_signed(result), *provisional, *narrowed, *own]


def in_brackets(result: RequirementResult) -> str:
    """What follows the status."""
    return "".join(f" ({note})" for note in status_notes(result))


def deciding(entry: Entry) -> Evidence | None:
    return next((found for found in entry.evidence if found.result.case == entry.result.case), None)


def seconds(value: float | None) -> str:
    return "" if value is None else readable.quantity(value, "s", 4 if value < 1000 else 3)


def moment(result: RequirementResult) -> str:
    """Days into a mission, the date is given to the minute."""
    if result.time is None or not result.date:
        return seconds(result.time)
    return f"{seconds(result.time)} ({dates.shown(result.date if result.time < 7200 else f'{result.date[:16]}:00Z')})"


def finding(result: RequirementResult) -> str:
    observed, limit, margin = margins.figures(result)
    numbers = [f"observed {observed}", f"limit {limit}", f"margin {margin}"] if observed else []
    numbers += [f"{share} of the limit"] if (share := margins.share_text(result)) else []
    at = [f"at {moment(result)}"] * (result.time is not None)
    return "; ".join(filter(None, [result.reason, ", ".join(numbers + at)]))


def number_cells(result: RequirementResult) -> tuple[str, ...]:
    """Observed, limit, margin, and the margin's share of the limit."""
    return margins.observed(result), *margins.figures(result)[1:], margins.share_text(result)


def statement_facts(coverage: Coverage, entry: Entry) -> Iterator[tuple[str, str]]:
    result, statement = entry.result, entry.statement
    ran = {found.result.case for found in entry.evidence}
    relations: dict[str, list[str]] = defaultdict(list)
    for relation in statement.relations:
        relations[relation.kind.capitalize()].append(relation.other)
    facts = [
        ("Title", result.title),
        ("Why", result.reason),
        ("Provisional", result_wording.UNTIL_VERIFIED * result_wording.is_provisional(result)),
        ("Result", finding(result) * (result.analysis and not entry.evidence)),
        ("Source", f"{result.name}, {place(coverage, result.file, result.line)}"),
        ("Nested in", statement.parent),
        *(("Assumes", text) for text in statement.assumptions),
        *(("Requires", text) for text in statement.constraints),
        ("Metadata", ", ".join(statement.metadata)),
        *((kind, ", ".join(others)) for kind, others in relations.items()),
        ("Not run", ", ".join(case for case in entry.cases if case not in ran)),
    ]
    return (fact for fact in facts if fact[1])


def evidence_facts(coverage: Coverage, found: Evidence) -> Iterator[tuple[str, str]]:
    measures = (
        f"{it.key} from {', '.join((*it.ports, *it.events)) or 'the clock'} ({place(coverage, it.file, it.line)})"
        for it in found.measures
    )
    of_the_run = [
        ("Method", f"{result_wording.TEST}, from the log {found.result.log}" * bool(found.result.log)),
        ("Watched for", f"{seconds(found.observed_s)} of mission time"),
        ("Exercised for", result_wording.exercised(found.result)),
        *(("Measure", text) for text in measures),
        ("Record", place(coverage, found.record, 0)),
        ("Recorded", found.recorded),
        ("Digest", found.digest),
    ]
    basis = [("Method", result_wording.BY_ANALYSIS)] if found.result.analysis else of_the_run
    facts = [("Result", finding(found.result)), *basis, ("Fingerprint", found.fingerprint)]
    return (fact for fact in facts if fact[1])


def signoff_cells(coverage: Coverage, entry: Entry, signoff: Signoff) -> tuple[str, ...]:
    status = f"{why} (was {signoff.status})" if (why := result_wording.set_aside(signoff)) else signoff.status
    where = place(coverage, signoff.file, signoff.line)
    return entry.result.id, status, signoff.method, signoff.by, signoff.date, signoff.reason, where


def signoff_rows(coverage: Coverage) -> list[tuple[str, ...]]:
    return [signoff_cells(coverage, entry, signoff) for entry in coverage.entries for signoff in entry.signoffs]


def signoff_facts(coverage: Coverage, entry: Entry) -> Iterator[tuple[str, str]]:
    for signoff in entry.signoffs:
        _, status, method, by, date, reason, where = signoff_cells(coverage, entry, signoff)
        yield "Sign-off", f"{status}; {method} by {by}{f' on {date}' * bool(date)}: {reason} ({where})"


def problem_rows(coverage: Coverage) -> list[tuple[str, str]]:
    return [(item.message, place(coverage, item.file, item.line)) for item in coverage.diagnostics]
