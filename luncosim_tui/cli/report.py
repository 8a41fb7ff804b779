"""The `report` command."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import msgspec

from luncosim_core.coverage import CAVEAT, Coverage
from luncosim_core.diagnostics import InputError, error
from luncosim_core.folders import write_whole
from luncosim_core.launch import Launch
from luncosim_core.text import printable_json
from luncosim_runtime.control.readers.coverage import assess, read_plan
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.requirement_files.names import SHEET_ENDINGS, is_report
from luncosim_runtime.scene.twin import SCENE_SUFFIXES
from luncosim_runtime.verification import Plan
from luncosim_tui.cli.output import Output, bad_out, shortened
from luncosim_tui.cli.review import baselines_home, illustrated, review_of
from luncosim_tui.reports.as_csv import csv_text, matrix_rows
from luncosim_tui.reports.as_json import report_json
from luncosim_tui.reports.as_junit import junit_text
from luncosim_tui.reports.as_markdown import markdown
from luncosim_tui.reports.baselines import keep_baseline
from luncosim_tui.reports.review import Review
from luncosim_tui.reports.wording import IMPRINT, headline

_FORMATS = {".html": "html", ".htm": "html", ".csv": "csv", ".xml": "junit", ".json": "json"}
_FILE_FORMATS = ("xlsx", "reqif", "reqifz")  # written only with --out
_FORMATS |= {f".{form}": form for form in _FILE_FORMATS}
_TEXT_SUFFIXES = ("", ".md", ".markdown", ".txt")
_SOURCE_SUFFIXES = (*SCENE_SUFFIXES, ".sysml", ".kerml", ".mo", ".fmu", ".rhai", ".yaml", ".toml", ".lunrec")


def write_report(options: Namespace, launch: Launch, output: Output) -> int:
    twin, plan = read_plan(launch)
    out = Path(options.out)
    plain = "json" if options.json and not options.out else "markdown"
    form = options.format or _FORMATS.get(out.suffix.lower(), plain)
    if form in _FILE_FORMATS and not options.out:
        raise InputError(error("bad-option", f"--format {form} is written to a file; name one with --out"))
    if options.out:
        _refuse_to_replace(out, plan, [twin.root, Store(twin, launch.evidence).folder, *map(Path, launch.libraries)])
        if not options.format and out.suffix.lower() not in (*_FORMATS, *_TEXT_SUFFIXES):
            known = ", ".join((".md", *_FORMATS))
            raise bad_out(out, f"no report is written as {out.suffix}, only as {known} or as --format says")
    coverage = assess(launch, twin, plan)
    review = review_of(options, launch, twin, plan, coverage)
    text = "" if form in _FILE_FORMATS else _render(form, plan, coverage, review)
    if options.baseline:
        output.say(f"kept {shortened(str(keep_baseline(baselines_home(launch, twin), review.baseline)))}", sys.stderr)
    reply = {"status": "ok", "format": form, "note": CAVEAT, "diagnostics": coverage.diagnostics}
    if options.out:
        # Without a byte order mark, spreadsheets read UTF-8 as a local code page.
        content = text.encode("utf-8-sig" if form == "csv" else "utf-8")
        _write(out, _file(form, plan, review) if form in _FILE_FORMATS else content)
        output.reply(reply | {"file": str(out.absolute())}, f"{headline(coverage)}\nwrote {shortened(str(out))}")
    elif options.json:
        output.reply(report_json(review) if form == "json" else reply | {"report": text}, "")
    else:
        sys.stdout.buffer.write(text.encode())  # UTF-8 in any locale, as the HTML and the XML declare
    output.diagnostics(coverage.diagnostics)
    return int(bool(plan.skipped))


def _render(form: str, plan: Plan, coverage: Coverage, review: Review) -> str:
    if form == "html":
        return illustrated(review, plan, coverage)
    if form == "json":
        encoded = msgspec.json.encode({"generator": IMPRINT} | report_json(review))
        return printable_json(msgspec.json.format(encoded).decode()) + "\n"
    return junit_text(review.coverage) if form == "junit" else {"markdown": markdown, "csv": csv_text}[form](review)


def _file(form: str, plan: Plan, review: Review) -> bytes:
    if form == "xlsx":
        from luncosim_tui.reports.as_xlsx import workbook

        return workbook(matrix_rows(review), plan.catalog.counted)
    from luncosim_tui.reports.as_reqif import reqif

    return reqif(plan, review.coverage, as_archive=form == "reqifz")


def _refuse_to_replace(out: Path, plan: Plan, folders: Sequence[Path]) -> None:
    """A Twin's sources include tables and notes, so there only an earlier report may be replaced."""
    paths = (out.parent.resolve() / out.name, Path(os.path.realpath(out)))
    is_source = paths[1] in map(Path.resolve, plan.files) or out.name.endswith(SHEET_ENDINGS)
    if is_source or any(path.suffix.lower() in _SOURCE_SUFFIXES for path in paths):
        raise bad_out(out, "this is named like a source or a record")
    if not out.exists():
        return
    if not out.is_file():
        raise bad_out(out, "this is not a file")
    is_inside = any(path.is_relative_to(folder.resolve()) for path in paths for folder in folders)
    if is_inside and out.stat().st_size and not is_report(out):
        raise bad_out(out, "this belongs to the Twin, and is not an earlier report")


def _write(out: Path, content: bytes) -> None:
    try:
        write_whole(Path(os.path.realpath(out)), content)
    except OSError as problem:
        raise bad_out(out, f"cannot write the report ({problem.strerror})") from None
