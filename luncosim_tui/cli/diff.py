"""`diff`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from luncosim_core.diagnostics import error
from luncosim_core.launch import Launch
from luncosim_runtime.logs.diff import Pair, compare_with_log
from luncosim_runtime.record.diff import Difference, EventChange, VerdictChange, compare, described
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.tables import SUFFIXES, read_series
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.notes import Notes
from luncosim_tui.cli.output import Output, seconds

_MOST_LINES = 40  # of a section other than the sources


def diff(options: Namespace, _launch: Launch, output: Output) -> int:
    files = sorted(map(Path, options.records), key=_is_log)
    if _is_log(files[0]):
        return output.refuse([error("usage", "both of these are logs; give a record and a log, or two records")])
    if _is_log(files[1]):
        return _with_log(files[0], files[1], options, output)
    if (
        options.pairs
        or options.offset
        or options.missing
        or options.steady
        or options.sheet
        or options.time
        or options.notes
    ):
        return output.refuse([error("usage", "two records are compared as they are; remove the options for a log")])
    with PastRun(Path(options.records[0])) as a, PastRun(Path(options.records[1])) as b:
        found = compare(a, b)
    sections = {
        "sources": [f"{it.name} {it.change}\n{it.diff}" for it in found.sources],
        "parameters": _shortened([*map(change_line, found.parameters)]),
        "environment": [*map(change_line, found.environment)],
        "commands": _shortened([*map(change_line, found.commands)]),
        "ports": _shortened([*map(change_line, found.ports)]),
        "first divergence": [str(found.divergence or "none in the shared ports or the events")],
        "events": _shortened([*map(_event_line, found.events)]),
        "verdicts": [*map(change_line, found.verdicts)],
    }
    text = "\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    output.reply({"status": "ok"} | msgspec.structs.asdict(found), text)
    return 0


def _is_log(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def _with_log(run: Path, log: Path, options: Namespace, output: Output) -> int:
    given = {column: port for column, _, port in (it.rpartition("=") for it in options.pairs)}
    if len(given) < len(options.pairs) or not all(map(all, given.items())):
        return output.refuse([error("usage", "--pair takes each column once; write it as COLUMN=/Prim.port")])
    notes = Notes(tuple(filter(None, map(str.strip, options.notes.split(",")))), '--notes "{}"')
    series = read_series(log, options.sheet, options.time, notes)
    refuse_beside(series, [series.table.require(it) for it in given], notes)
    with Record(run) as record:
        found = compare_with_log(record, series, given, options.offset, options.missing, options.steady)
    rows = [("column", "port", "largest (run - log)", "at", "RMS", "rows", "gaps"), *map(_pair_cells, found.pairs)]
    lines = [output.table(rows)]
    lines += [f"{found.outside} of the log's {found.rows} rows lie outside the run"] * bool(found.outside)
    lines += ["not compared:"] * bool(found.unmatched)
    lines += _shortened([f"  {it.column}: {it.reason}" for it in found.unmatched])
    output.reply({"status": "ok"} | msgspec.structs.asdict(found), "\n".join(lines))
    return 0


def _pair_cells(pair: Pair) -> tuple[str, ...]:
    largest, rms = (f"{value:.6g} {pair.unit}".rstrip() for value in (pair.largest, pair.rms))
    return pair.column, pair.port, largest, f"{seconds(pair.time)} s", rms, str(pair.rows), str(pair.gaps)


def change_line(change: Difference) -> str:
    return f"{change.name}: {_shown(change.a)} -> {_shown(change.b)}"


def _shown(value: object) -> str:
    if isinstance(value, VerdictChange):
        return value.status + ("" if value.margin is None else f", margin {value.margin:.6g} {value.unit}".rstrip())
    return "nothing" if value is None else f"{value!s:.200}"


def _event_line(change: EventChange) -> str:
    sides = " -> ".join(described(event) for event in (change.a, change.b) if event)
    return f"{change.change}: {sides}" + f"  ({change.source})" * bool(change.source)


def _shortened(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"and {more} more; --json has them all"] * (more > 0)
