"""The verification matrix as JUnit: a test for each requirement."""

from luncosim_core.coverage import CAVEAT, Coverage, Entry
from luncosim_tui import result_wording
from luncosim_tui.reports import wording
from luncosim_tui.reports.junit import JunitCase, junit

# A case that ran and showed nothing is a failure, because CI systems show a skipped test as no trouble.
_OUTCOMES = {"pass": "passed", "error": "error", "unverified": "skipped", "waived": "skipped"}


def junit_text(coverage: Coverage) -> str:
    gaps = (f"{gap.kind}: {gap.message} ({wording.place(coverage, gap.file, gap.line)})" for gap in coverage.gaps)
    warnings = (f"warning: {message} ({where})" for message, where in wording.problem_rows(coverage))
    return junit(
        coverage.name,
        [_case(coverage, entry) for entry in coverage.entries],
        note=f"{CAVEAT} {wording.IMPRINT}",
        details="\n".join([wording.headline(coverage), *gaps, *warnings]),
    ).decode()


def _case(coverage: Coverage, entry: Entry) -> JunitCase:
    result = entry.result
    facts = [
        ("Text", result.text),
        ("Status", ", ".join([result.status, *wording.status_notes(result)])),
        ("Method", result_wording.methods(entry)),
        *wording.statement_facts(coverage, entry),
        *wording.signoff_facts(coverage, entry),
    ]
    for found in entry.evidence:
        facts += [("Case", f"{found.result.case}: {found.result.status}"), *wording.evidence_facts(coverage, found)]
    outcome, status = _OUTCOMES.get(result.status, "failure"), str(result.status)
    if result_wording.is_provisional(result):
        outcome, status = _OUTCOMES["unverified"], f"{result_wording.PROVISIONAL}, so {result_wording.UNTIL_VERIFIED}"
    return JunitCase(
        result.name.rpartition("::")[0] or coverage.name,
        result.id,
        outcome,
        ": ".join(filter(None, [status, wording.finding(result)])),
        "\n".join([*(f"{name}: {text}" for name, text in facts if text), CAVEAT]),
    )
