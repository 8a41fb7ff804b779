"""The `plot` command."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from luncosim_core import dates, readable
from luncosim_core.commands.plots import MOST_COLUMNS, MOST_PLOTTED, Mark, Span, Traces
from luncosim_core.coverage import Plot
from luncosim_core.diagnostics import InputError, Location, error, warning
from luncosim_core.folders import write_whole
from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo
from luncosim_runtime.record.export import slots_matching, start_of
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_tui.cli.output import Output, bad_out, shortened
from luncosim_tui.console.plot.drawing import lane_lines, time_axis
from luncosim_tui.console.plot.scale import GUTTER
from luncosim_tui.console.plot.window import TimeWindow, allowed_stride
from luncosim_tui.console.terminal.abilities import Abilities, detect_abilities
from luncosim_tui.reports.svg import SIGNATURE, sheet

_SVG_COLUMNS = 600
_FEWEST_COLUMNS = 20
_LANE_ROWS = (5, 14)
_MOST_NAMED = 12  # events


def plot(options: Namespace, _launch: Launch, output: Output) -> int:
    size, out = shutil.get_terminal_size(), Path(os.path.realpath(options.out))
    columns = _SVG_COLUMNS if options.out else max(_FEWEST_COLUMNS, min(MOST_COLUMNS, size.columns - GUTTER))
    if options.out:
        _refuse_to_replace(out)
    with SeriesRecord(Path(options.record)) as record:
        slots = _slots(record, options.ports)
        first, stop = _ticks(record, options.start, options.end)
        stride = allowed_stride((stop - first) / columns)
        ticks, ports = range(first, stop, stride), [record.ports[slot] for slot in slots]
        traces = RecordOutline().traces(record, slots, ticks)
        if options.out:
            plots = [_plot(record, port, spans, traces, ticks) for port, spans in zip(ports, traces.spans, strict=True)]
            try:
                write_whole(out, sheet(plots).encode())
            except OSError as problem:
                raise bad_out(out, f"cannot write the plot ({problem.strerror})") from None
            text = f"wrote {shortened(str(out))}"
        else:
            is_utf8 = detect_abilities().unicode if sys.stdout.isatty() else "utf" in sys.stdout.encoding.lower()
            rows = max(_LANE_ROWS[0], min(_LANE_ROWS[1], (size.lines - 6) // len(ports) - 1))
            text = "\n".join(_lines(record, ports, traces, ticks, rows, is_utf8 and not options.ascii))
        if record.meta.get("status") == "incomplete":
            message = "the record is incomplete: its run is still going, or was cut short"
            output.diagnostics([warning("incomplete", message, Location(options.record))])
    reply = {"status": "ok", "ports": [port.name for port in ports]}
    output.reply(reply | ({"file": str(out)} if options.out else {"plot": text}), text)
    return 0


def _slots(record: SeriesRecord, globs: Sequence[str]) -> list[int]:
    """In the order asked for. The end of a name will do, as `Battery.charge`."""
    whole = (f"*/{glob}" if not record.slots_of(glob) and record.slots_of(f"*/{glob}") else glob for glob in globs)
    slots = list(dict.fromkeys(slot for glob in whole for slot in slots_matching(record, [glob])))
    if len(slots) > MOST_PLOTTED:
        some = ", ".join(record.ports[slot].name for slot in slots[:3])
        raise InputError(error("bad-option", f"{len(slots)} ports match, such as {some}; name {MOST_PLOTTED} at most"))
    return slots


def _ticks(record: SeriesRecord, start: float | str | None, end: float | str | None) -> tuple[int, int]:
    if (reach := record.reach()) < 1:
        raise InputError(error("bad-record", "the record has no samples; run its scene again"))

    def tick_of(moment: float | str) -> int:
        try:
            time = dates.time_of(moment, record.epoch_jd) if isinstance(moment, str) else moment - start_of(record)
        except dates.DateError as problem:
            raise InputError(error("bad-option", str(problem))) from None
        return max(0, round(time / float(record.meta["tick_s"])))

    first, stop = 0 if start is None else tick_of(start), reach if end is None else min(reach, tick_of(end) + 1)
    if first >= stop:
        message = f"the record ends at {_moment(record, reach - 1)}; give a --from before that, and before --until"
        raise InputError(error("bad-option", message))
    return first, stop


def _lines(
    record: SeriesRecord, ports: Sequence[PortInfo], traces: Traces, ticks: range, rows: int, unicode: bool
) -> Iterator[str]:
    abilities, window = Abilities(unicode=unicode), TimeWindow(ticks.start, ticks.step, len(ticks))
    yield f"{_moment(record, ticks.start)} to {_moment(record, ticks.stop - 1)}"
    marks = _worth_showing(traces)
    start_s = record.experiment.start_s if record.experiment else None
    axis = time_axis(window, record.meta["tick_s"], marks, None, start_s, record.epoch_jd)
    for port, spans in zip(ports, traces.spans, strict=True):
        scale = readable.scale_for(max((abs(it) for span in spans if span for it in span), default=0.0), port.unit)
        scaled = [span and (scale.of(span[0]), scale.of(span[1])) for span in spans]
        unit = scale.unit if unicode or scale.unit.isascii() else port.unit
        yield f"{port.name}{f' ({unit})' * bool(unit)}: {_extremes(scaled)}"
        lines = lane_lines([scaled], [None], (len(ticks), rows), None, unicode)
        for line in lines + axis * (port is ports[-1]):
            yield "".join(abilities.adapt(segment).text for segment in line).rstrip()
    for mark in marks[:_MOST_NAMED]:
        yield f"{_moment(record, mark.tick):>{GUTTER}}  {mark.name}{f' and {mark.others} more' * bool(mark.others)}"
    if rest := sum(1 + it.others for it in traces.marks) - sum(1 + it.others for it in marks[:_MOST_NAMED]):
        yield f"{rest} events are not named; narrow the plot with --from and --until"


def _worth_showing(traces: Traces) -> list[Mark]:
    """A crowd of ordinary events would hide the axis."""
    return [it for it in traces.marks if len(traces.marks) <= _MOST_NAMED or it.severity != "info"]


def _extremes(spans: Sequence[Span | None]) -> str:
    if not (values := [value for span in spans if span for value in span]):
        return "no finite value"
    blanks = "; blank where it is not finite" * (None in spans)
    return f"lowest {readable.number(min(values), 5)}, highest {readable.number(max(values), 5)}{blanks}"


def _plot(record: SeriesRecord, port: PortInfo, spans: Sequence[Span | None], traces: Traces, ticks: range) -> Plot:
    tick_s, zero = record.meta["tick_s"], start_of(record)
    middles = ((tick + min(tick + ticks.step, ticks.stop) - 1) / 2 for tick in ticks)
    points = [(zero + tick * tick_s, *span) for tick, span in zip(middles, spans, strict=True) if span]
    times, lows, highs = ([point[at] for point in points] for at in range(3))
    marks = [(zero + mark.tick * tick_s, mark.name) for mark in _worth_showing(traces)]
    found = Plot(port.name, port.unit, times, lows, highs, marks=marks, epoch_jd=record.epoch_jd)
    return replace(found, between=(zero + ticks.start * tick_s, zero + (ticks.stop - 1) * tick_s))


def _moment(record: SeriesRecord, tick: int) -> str:
    time = tick * record.meta["tick_s"]
    date = dates.date_at(record.epoch_jd, round(time))
    return dates.shown(date) if date else readable.quantity(start_of(record) + time, "s", 4)


def _refuse_to_replace(out: Path) -> None:
    if out.suffix.lower() != ".svg":
        raise bad_out(out, "a plot is written as .svg")
    if not out.exists():
        return
    if not out.is_file():
        raise bad_out(out, "this is not a file")
    with out.open("rb") as file:
        if file.read(len(SIGNATURE)) not in (b"", SIGNATURE.encode()):
            raise bad_out(out, "this exists, and is not an earlier plot")
