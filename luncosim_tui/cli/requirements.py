"""The `coverage` and `sign` commands."""

from argparse import Namespace
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from luncosim_core.coverage import Coverage
from luncosim_core.diagnostics import Location, error
from luncosim_core.launch import Launch, Outcome
from luncosim_runtime.control.jobs.waivers import result_to_waive
from luncosim_runtime.control.readers.coverage import assess, read_plan
from luncosim_runtime.verification.scaffold import write_scaffold
from luncosim_runtime.verification.signoffs import SIGNOFF_FILE, sign, signable
from luncosim_runtime.verification.waivers import spelt
from luncosim_tui.cli.output import Output, shortened
from luncosim_tui.reports.as_json import coverage_json

_MOST_GAPS_OF_A_KIND = 20


def show_coverage(options: Namespace, launch: Launch, output: Output) -> int:
    twin, plan = read_plan(launch, whole=bool(options.scaffold))
    if options.scaffold:
        file = write_scaffold(twin, plan, options.scaffold)
        output.reply({"status": "ok", "file": str(file)}, f"wrote {shortened(str(file))}; fill in its ports")
        return 0
    coverage = assess(launch, twin, plan)
    rows = [entry.result for entry in coverage.entries]
    problems = list(coverage.diagnostics)
    percent = 100 * coverage.covered_share
    is_short = percent < options.fail_under - 1e-9
    if is_short:
        message = f"{percent:.4g}% of the requirements pass, under {options.fail_under:g}%"
        hint = "; a provisional pass counts once `verify` has confirmed it" * any(row.provisional for row in rows)
        problems.append(error("under-covered", message + hint))
    text = "\n".join(
        [output.requirements(Outcome("ok", requirements=rows)) or "there are no requirements", *_gap_lines(coverage)]
    )
    output.reply(coverage_json(coverage) | {"diagnostics": problems}, text)
    output.diagnostics(problems)
    return int(is_short or plan.is_unanswered or any(row.status in ("fail", "error") for row in rows))


def sign_off(options: Namespace, launch: Launch, output: Output) -> int:
    twin, plan = read_plan(launch, whole=True)
    present = [file for file in plan.files if file.name == SIGNOFF_FILE]
    folders = [path for path in twin.sysml_paths() if path.is_dir()]
    if not present and not folders:
        message = f"no folder is among [sysml] paths, so there is no place for {SIGNOFF_FILE}; add one"
        return output.refuse([error("bad-signoff", message, Location(str(twin.root)))])
    file: Path = present[0] if present else folders[0] / SIGNOFF_FILE
    given = {key: getattr(options, key) for key in ("requirement", "status", "method", "reason", "by")}
    # With its time, so that a second thought on the same day is known to be the later.
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    fields = {key: text for key, text in given.items() if text} | {"date": now}
    element = signable(plan.catalog, options.requirement)
    waives = result_to_waive(launch, twin, plan, element, output.progress) if options.status == "waived" else None
    sign(file, plan.model, plan.catalog, fields, waives)
    text = f"signed {options.requirement} in {shortened(str(file))}"
    scope = f"; it waives nothing worse than: {spelt(waives)}" if waives else ""
    output.reply({"status": "ok", "file": str(file)} | ({"waives": waives} if waives else {}), text + scope)
    return 0


def _gap_lines(coverage: Coverage) -> list[str]:
    counts, shown, lines = Counter(gap.kind for gap in coverage.gaps), Counter[str](), []
    for gap in sorted(coverage.gaps, key=lambda gap: gap.kind):
        shown[gap.kind] += 1
        if shown[gap.kind] == 1:
            lines.append(f"\n{gap.kind} ({counts[gap.kind]})")
        if shown[gap.kind] <= _MOST_GAPS_OF_A_KIND:
            lines.append(f"  {Location(shortened(gap.file), gap.line)}: {gap.message}")
        elif shown[gap.kind] == counts[gap.kind]:
            lines.append(f"  and {counts[gap.kind] - _MOST_GAPS_OF_A_KIND} more, which --json and `report` list")
    return lines
