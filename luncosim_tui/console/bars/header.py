"""The run in one line."""

from collections import Counter

from rich.segment import Segment

from luncosim_tui.console.requirements.verdict import PASS, SIGNED, is_settled_as, status_word
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, fit, shorten
from luncosim_tui.console.text.numbers import clock, number

LAGGING_BELOW = 0.9
SHORTEST_NAME = 8
_STATE_STYLES = {"running": palette.GOOD + palette.STRONG, "fault": palette.BAD, "refused": palette.BAD}


def header_line(run: Mirror, width: int) -> Line:
    """The state, the time and whatever is wrong always show. The mission's and the event's names take what is left."""
    for terse in (False, True):
        gap = Segment(" " if terse else "  ")
        state = [part for segment in _state(run) for part in (gap, segment)]
        totals = [part for segment in _totals(run, terse) for part in (gap, segment)]
        room = width - Segment.get_line_length(state + totals) - 2
        if room >= 3 * SHORTEST_NAME:
            break
    name = Segment(" " + shorten(run.status.name, max(room // 2, min(room, SHORTEST_NAME))), palette.STRONG)
    room -= name.cell_length - 1
    event = fit(gap.text + run.latest_event if room >= SHORTEST_NAME else "", max(0, room))
    return [name, *state, Segment(event, palette.ACCENT), *totals]


def _state(run: Mirror) -> Line:
    status = run.status
    if run.contact != "live" and status.state != "stopped":
        word = Segment(run.contact.upper(), palette.BAD)
    elif run.browsing and status.state == "paused":
        word = Segment("STORED EVIDENCE", palette.ACCENT)
    else:
        word = Segment(status.state.upper(), _STATE_STYLES.get(status.state, palette.WARNING))
    if run.browsing or status.state in ("loading", "refused"):
        return [word]
    parts = [Segment(f"{word.text} {number(status.rate)}x", word.style)]
    if status.state == "running" and 0 < status.achieved_rate < LAGGING_BELOW * status.rate:
        parts.append(Segment(f"(at {number(status.achieved_rate, 2)}x)", palette.WARNING))
    # One tick is less than the clock shows, so a step would otherwise look like nothing.
    tick = f" #{status.tick}" if status.state == "paused" else ""
    return [*parts, Segment(f"T+{clock(status.time)}{tick}")]


def _totals(run: Mirror, terse: bool) -> Line:
    if run.status.state in ("loading", "refused"):
        return []
    parts = [Segment("WHAT-IF", palette.WARNING)] if run.status.what_if else []
    broken = run.wiring.broken
    sound = len(run.wiring.description.wires) - broken
    if broken:
        parts.append(Segment(f"{broken} broken" if terse else f"wires {sound} ok {broken} broken", palette.BAD))
    elif not run.browsing:
        parts.append(Segment("wires ok" if terse else f"wires {sound} ok"))
    words = Counter(status_word(result)[0] for result in run.requirements)
    failed = any(is_settled_as(result, "fail", "error") for result in run.requirements)
    requirements = f"req {words[PASS]}/{len(run.requirements)}" + (f" +{words[SIGNED]} signed" if words[SIGNED] else "")
    return [*parts, Segment(f"{requirements} FAIL", palette.BAD) if failed else Segment(requirements)]
