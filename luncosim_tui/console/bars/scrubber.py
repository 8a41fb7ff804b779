"""Where in an open record the screen is."""

from rich.segment import Segment

from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line


def scrubber_lines(run: Mirror, width: int) -> list[Line]:
    length = run.status.recorded_time
    if length is None:
        return []
    start, end = f" {run.calendar.brief(0)} ", f" {run.calendar.brief(length)} "
    track = width - len(start) - len(end) - 1
    played = round(track * min(1.0, run.status.time / length)) if length else 0
    bar = Segment("═" * played + "●", palette.ACCENT), Segment("─" * (track - played), palette.FAINT)
    return [[Segment(start, palette.FAINT), *bar, Segment(end, palette.FAINT)]]
