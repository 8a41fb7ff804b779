"""What a command prints: one JSON object, or text for a person. Problems and progress go to standard error."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import msgspec

from luncosim_core import dates
from luncosim_core.case_runs import CaseRun
from luncosim_core.coverage import OUTGROWN
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, grouped
from luncosim_core.launch import Outcome
from luncosim_core.readings import Event, LogLine, RequirementResult
from luncosim_core.text import comparison, printable, printable_json
from luncosim_tui import result_wording

_EVENTS_AT_ONCE = 512


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._progress_shown = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

    def say(self, text: str, stream: TextIO | None = None) -> None:
        self.progress("")
        if "±" in text and not _shows_unicode(stream or sys.stdout):
            text = text.replace("±", "+-")
        print(printable(text), file=stream)

    def progress(self, step: str) -> None:
        if sys.stderr.isatty() and (step or self._progress_shown):
            self._progress_shown = bool(step)
            sys.stderr.write(
                f"\r\x1b[K{printable(step)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]}"
            )
            sys.stderr.flush()

    def log_line(self, line: LogLine) -> None:
        if line.severity == "debug" or line.kind == "fault":
            return
        text = f"{line.time:9.2f} s  {line.text}" + f"  ({line.source})" * bool(line.source)
        if not self._as_json:
            self.say(text)
        elif line.kind == "print":
            self.say(text, sys.stderr)

    def diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        for item in grouped(diagnostics):
            self.say(str(msgspec.structs.replace(item, file=shortened(item.file))), sys.stderr)

    def reply(self, data: object, text: str) -> None:
        if self._as_json:
            self.progress("")
            sys.stdout.buffer.write(_json(data) + b"\n")
        elif text:
            self.say(text)

    def refuse(self, diagnostics: Iterable[Diagnostic]) -> int:
        self.outcome(Outcome("refused", diagnostics=list(diagnostics)))
        return 2

    def confirms(self, question: str) -> bool:
        """Without a terminal to ask at, the answer is no."""
        if not sys.stdin.isatty():
            return False
        self.progress("")
        print(printable(question), "[y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def outcome(self, outcome: Outcome, events: Iterable[Event] | None = None) -> None:
        """Events that are given apart take the place of the outcome's, and are never all in memory."""
        if outcome.diagnostics:
            outcome = msgspec.structs.replace(outcome, diagnostics=grouped(outcome.diagnostics))
        current = f"cases that did not need to run again: {len(outcome.current)}" if outcome.current else ""
        parts = [
            self.requirements(outcome),
            self._final_values(outcome),
            *map(_summary, outcome.runs or [outcome]),
            current,
        ]
        if self._as_json and events is not None:
            self.progress("")
            sys.stdout.buffer.writelines(_json_with_events(outcome, iter(events)))
        else:
            self.reply(outcome, "\n".join(filter(None, parts)))
        sys.stdout.flush()
        self.diagnostics(outcome.diagnostics or ())

    def requirements(self, outcome: Outcome) -> str:
        results = [row for row in outcome.requirements or () if not row.other_scene]
        rows = self.table([(row.status, row.id, result_wording.short_name(row), _finding(row)) for row in results])
        return rows and f"{rows}\n{result_wording.tally(results)}" + " (what-if: not coverage)" * bool(outcome.what_if)

    def _final_values(self, outcome: Outcome) -> str:
        if not (experiment := outcome.experiment) or not outcome.ports or outcome.status == "fault":
            return ""
        time = experiment.start_s + (outcome.sim_time or 0.0)
        rows = [
            (f"  {port.partition('.')[2]}", f"{outcome.ports[port]:.7g} {unit}")
            for port, unit in experiment.shown.items()
        ]
        return f"{experiment.model} at time = {time:.12g} s\n{self.table(rows)}".rstrip()

    @staticmethod
    def table(rows: Sequence[Sequence[str]]) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def refuse_usage(message: str, *, as_json: bool) -> int:
    return Output(as_json=as_json).refuse([error("usage", message)])


def _json(data: object) -> bytes:
    return printable_json(msgspec.json.encode(data).decode()).encode()


def _json_with_events(outcome: Outcome, events: Iterator[Event]) -> Iterator[bytes]:
    yield _json(msgspec.structs.replace(outcome, events=None))[:-1] + b',"events":['
    separator = b""
    while page := list(islice(events, _EVENTS_AT_ONCE)):
        yield separator + _json(page)[1:-1]
        separator = b","
    yield b"]}\n"


def _finding(row: RequirementResult) -> str:
    """The comparison if it decides the status, or if its uncertainty is why nothing does. Else the reason."""
    is_decided = row.status in ("pass", "fail")
    is_compared = (
        is_decided
        or row.status in ("unverified", "waived")
        or (row.status == "inconclusive" and row.uncertainty is not None)
    )
    exercised = result_wording.exercised(row)
    notes = [
        f"exercised for {exercised}" * bool(exercised),
        f"by {result_wording.ANALYSIS}" * row.analysis,
        f"by {result_wording.TEST} ({row.log})" * (bool(row.log) and is_decided),
        result_wording.PROVISIONAL * result_wording.is_provisional(row),
    ]
    if row.observed is None or row.limit is None or not is_compared:
        return ", ".join(filter(None, [row.reason, *notes]))
    is_qualified = bool(row.reason) and (row.status == "pass" or OUTGROWN in row.reason)
    parts = [
        *_figures(row, row.observed, row.limit),
        "" if row.time is None else f"at {row.time:.2f} s{_on(row.date)}",
        *notes,
    ]
    return ", ".join(filter(None, parts)) + f"; {row.reason}" * (not is_decided or is_qualified)


def _figures(row: RequirementResult, observed: float, limit: float) -> tuple[str, str]:
    """The comparison and the margin, in the report's units where those differ in size from the result's own."""
    from luncosim_tui.reports import margins  # slow to import

    if margins.scale_of(row).size != 1:
        value, bound, margin = margins.figures(row)
        return f"{value.partition(' ')[0]} {bound}", margin and f"margin {margin}"
    unit, margin = f" {row.unit}" * bool(row.unit), result_wording.margin(row, 4)
    has_unit = row.uncertainty is not None or row.analysis
    return comparison(observed, row.relation, limit) + unit, margin and f"margin {margin}{unit * has_unit}"


def _on(date: str | None) -> str:
    return f" ({dates.shown(date)})" if date else ""


def _shows_unicode(stream: TextIO) -> bool:
    if not stream.isatty():
        return bool("±".encode(stream.encoding or "utf-8", "ignore"))
    from luncosim_tui.console.terminal.abilities import detect_abilities  # slow to import

    return detect_abilities().unicode


def _summary(outcome: Outcome) -> str:
    if outcome.status == "ok":
        return "no errors"
    if outcome.sim_time is None:
        return ""
    speed = f", {outcome.sim_time / outcome.wall_s:.0f} times real time" if outcome.wall_s and outcome.ticks else ""
    verdict = f", verdict {outcome.verdict}" if outcome.verdict else ""
    name = f"{', '.join(outcome.cases)} on {outcome.name}" if isinstance(outcome, CaseRun) else outcome.name
    start = outcome.experiment.start_s if outcome.experiment else 0.0
    since = f" from its StartTime of {seconds(start)} s" * bool(start)
    at = f"{seconds(outcome.sim_time)} s{_on(outcome.date)}"
    ending = f"{name}: {outcome.status} at {at}{since}{verdict}{speed}, digest {outcome.digest}"
    return f"{ending}\nrecord: {outcome.record}"


def seconds(time: float) -> str:
    """To the microsecond, which is the shortest tick, and with no exponent."""
    return f"{time:.6f}".rstrip("0").removesuffix(".")


def shortened(file: str) -> str:
    return file.removeprefix(os.getcwd() + os.sep)  # noqa: PTH109


def bad_out(out: Path, why: str, option: str = "--out") -> InputError:
    return InputError(error("bad-option", f"{why}; give {option} another name", Location(str(out))))
