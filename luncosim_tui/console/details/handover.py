"""What an operator takes over with a run."""

from functools import partial

from rich.segment import Segment

from luncosim_core.commands.alarms import Alarm
from luncosim_core.commands.operations import GetHandover, Handover
from luncosim_tui.console.details.page import Page, Row, field_rows, section, text_rows
from luncosim_tui.console.details.wiring import port_page
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import shorten
from luncosim_tui.console.text.numbers import quantity


def handover(run: Mirror) -> Handover | None:
    return run.answers.to(GetHandover(), every=1.0)


def handover_page(run: Mirror) -> Page:
    def port_row(port: str, text: str, width: int) -> Row:
        line = [Segment(f" {shorten(f'{run.wiring.port_label(port)} {text}', width - 2)}")]
        return Row(lambda: line, partial(port_page, run, port))

    def rows(width: int) -> list[Row]:
        if not (state := handover(run)):
            return text_rows(run.answers.refusal_of(GetHandover()), width, palette.FAINT)
        asked = (
            f"{it.name}: {it.question} ({' / '.join(it.choices)}; {it.default} at {run.calendar.brief(it.deadline)})"
            for it in state.decisions
        )
        held = state.overrides.items()
        sections = {
            "Waiting for a decision": [row for text in asked for row in text_rows(text, width, palette.WARNING)],
            "Overrides": [
                port_row(port, f"= {quantity(value, run.wiring.unit(port), 9)}", width) for port, value in held
            ],
            "Alarms": [
                port_row(it.port, _alarm_text(run, it), width) for it in state.alarms if it.shelved_until is None
            ],
            "Shelved alarms": [
                port_row(it.port, _alarm_text(run, it), width) for it in state.alarms if it.shelved_until is not None
            ],
            "Notes, newest first": [
                row
                for note in reversed(state.notes)
                for row in text_rows(f"{run.calendar.brief(note.time)} {note.source}: {note.text}", width)
            ],
        }
        seat = {
            "You": run.seat.operator + " (read-only)" * run.seat.readonly,
            "Control": run.status.controller or "no one",
        }
        listed = [row for title, its in sections.items() for row in section(title, its)]
        return field_rows(seat, width) + (listed or text_rows("\nNo overrides, alarms, notes or open decisions", width))

    return Page("Shift summary", rows, start=lambda: 0)


def _alarm_text(run: Mirror, alarm: Alarm) -> str:
    text = f"{alarm.level} {alarm.text}"
    if alarm.shelved_until is not None:
        return f"{text}, shelved by {alarm.shelved_by} until {run.calendar.brief(alarm.shelved_until)}"
    seen = f"acknowledged by {alarm.acknowledged_by}" if alarm.acknowledged_by else "not acknowledged"
    return f"{text} since {run.calendar.brief(alarm.raised)}, {seen}"
