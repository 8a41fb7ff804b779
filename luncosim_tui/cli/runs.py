"""The `runs` command."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from luncosim_core.dates import DAY_S
from luncosim_core.diagnostics import InputError, Location, error, warning
from luncosim_core.folders import state_folder
from luncosim_core.launch import Launch
from luncosim_core.readings import RunStatus
from luncosim_core.registry import live_runs, shared_runs
from luncosim_runtime.record.catalog import RecordEntry, records_in, remove
from luncosim_tui.cli.output import Output


def runs(options: Namespace, _launch: Launch, output: Output) -> int:
    if options.yes and options.prune is None:
        raise InputError(error("bad-option", "--yes only answers for --prune; pass --prune DAYS too"))
    live = live_runs()
    taken = {status.record for status in live}
    records = [entry for entry in records_in(state_folder("records")) if entry.path not in taken]
    if options.prune is not None:
        return _prune(records, options.prune, output, confirmed=options.yes)
    shared = shared_runs()
    rows = [_live_row(status, status.record) for status in live]
    rows += [_live_row(status, f"shared by {owner}") for owner, status in shared]
    text = f"{output.table(rows) or 'no run is live'}\n\n{_table(records) or 'there are no other records'}"
    others = [{"owner": owner} | msgspec.structs.asdict(status) for owner, status in shared]
    output.reply({"status": "ok", "runs": live, "shared": others, "records": records}, text)
    return 0


def _live_row(status: RunStatus, place: str) -> tuple[str, ...]:
    control = f"{status.controller} holds control" if status.controller else ""
    return status.run, status.name, status.state, f"{status.time:.1f} s", place, control


def _prune(records: Sequence[RecordEntry], days: int, output: Output, *, confirmed: bool) -> int:
    from luncosim_runtime.evidence.store import cited_records  # a plain listing needs no SysML

    now = datetime.now(UTC)
    ended = (entry for entry in records if entry.status not in ("running", "unreadable"))
    old = [entry for entry in ended if (now - entry.written).total_seconds() >= days * DAY_S]
    cited = cited_records() if old else set()
    message = "evidence names this record; without it the verdicts stand, but their plots and replay are gone"
    problems = [warning("cited-record", message, Location(entry.path)) for entry in old if entry.path in cited]
    if old and not confirmed:
        output.say(_table(old), sys.stderr)
        if not sys.stdin.isatty():
            raise InputError(*problems, error("unconfirmed", f"this would delete {_amount(old)}; repeat with --yes"))
        output.diagnostics(problems)
        if not output.confirms(f"Delete {_amount(old)}?"):
            old = []
        problems = []
    deleted = []
    for entry in old:
        try:
            if remove(Path(entry.path)):
                deleted.append(entry)
            else:
                problems.append(warning("record-kept", "this is in use, so it was kept", Location(entry.path)))
        except OSError as problem:
            problems.append(warning("record-kept", f"cannot delete this ({problem.strerror})", Location(entry.path)))
    reply = {"status": "ok", "deleted": [entry.path for entry in deleted], "diagnostics": problems}
    output.reply(reply, f"deleted {_amount(deleted)}")
    output.diagnostics(problems)
    return 0


def _table(records: Sequence[RecordEntry]) -> str:
    return Output.table([_row(entry) for entry in records])


def _row(entry: RecordEntry) -> tuple[str, ...]:
    written = f"{entry.written.astimezone():%Y-%m-%d %H:%M}"
    return written, entry.mission, entry.status, f"{entry.sim_time:.1f} s", _size(entry.bytes), entry.path


def _amount(records: Sequence[RecordEntry]) -> str:
    return f"{len(records)} record{'s' * (len(records) != 1)} ({_size(sum(entry.bytes for entry in records))})"


def _size(count: int) -> str:
    return f"{count / 1e6:.1f} MB"
