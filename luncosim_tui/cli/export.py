"""The `export` command."""

import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error, warning
from luncosim_core.folders import writing_whole
from luncosim_core.launch import Launch
from luncosim_runtime.record.export import SIGNATURES, slots_matching, write_csv, write_parquet
from luncosim_runtime.record.reader import Record, files_of
from luncosim_tui.cli.output import Output, bad_out, shortened


def export(options: Namespace, _launch: Launch, output: Output) -> int:
    path, out = Path(options.record), Path(os.path.realpath(options.out))
    form = options.format or ("parquet" if options.out.lower().endswith((".parquet", ".pq")) else "csv")
    if not options.out and (options.json or form == "parquet"):
        raise InputError(error("bad-option", "only plain CSV goes to standard output; pass --out FILE"))
    between, every = options.between_ticks, options.every
    write = partial(write_parquet if form == "parquet" else write_csv, between=between, every=every)
    with Record(path) as record:
        slots, problems = slots_matching(record, options.ports), []
        if record.meta.get("status") == "incomplete":
            message = "the record is incomplete: its run is still going, or was cut short"
            problems.append(warning("incomplete", message, Location(str(path))))
        if options.out:
            _refuse_to_replace(out, path)
            try:
                with writing_whole(out) as file:
                    rows = write(record, slots, file)
            except OSError as problem:
                raise bad_out(out, f"cannot write the export ({problem.strerror or problem})") from None
            reply = {"status": "ok", "format": form, "file": str(out), "rows": rows, "ports": len(slots)}
            text = f"wrote {rows} rows of {len(slots)} ports to {shortened(str(out))}"
            output.reply(reply | {"diagnostics": problems}, text)
        else:
            write(record, slots, sys.stdout.buffer)
    output.diagnostics(problems)
    return 0


def _refuse_to_replace(out: Path, record: Path) -> None:
    if out in files_of(record.resolve()) or out.suffix.lower().startswith(".lunrec"):
        raise bad_out(out, "this is a record's name")
    if not out.exists():
        return
    if not out.is_file():
        raise bad_out(out, "this is not a file")
    with out.open("rb") as file:
        start = file.read(max(map(len, SIGNATURES)))
    if start and not start.startswith(SIGNATURES):
        raise bad_out(out, "this exists, and is not an earlier export")
