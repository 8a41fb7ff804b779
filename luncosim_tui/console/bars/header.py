"""The run in one line, or two if there is much to say."""

from collections import Counter

from rich.segment import Segment

from luncosim_core.commands import LAGGING_BELOW
from luncosim_tui.console.requirements.verdict import PASS, SIGNED, UNCONFIRMED, is_settled_as, status_word
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.calendar import day_of
from luncosim_tui.console.text.lines import Line, fit, shorten
from luncosim_tui.console.text.numbers import clock, number
from luncosim_tui.result_wording import is_provisional

SHORTEST_NAME = 8
_STATE_STYLES = {"running": palette.GOOD + palette.STRONG, "fault": palette.BAD, "refused": palette.BAD}


def header_lines(run: Mirror, width: int) -> list[Line]:
    """The state, the time and whatever is wrong always show. The mission's and the event's names take what is left."""
    second: Line = []
    for terse in (False, True):
        gap = Segment(" " if terse else "  ")
        state, achieved, time, flags, totals = (
            [part for segment in segments for part in (gap, segment)]
            for segments in (*_state(run), _flags(run), _totals(run, terse))
        )
        room = width - Segment.get_line_length(state + achieved + time + flags + totals) - 2
        if room >= 3 * SHORTEST_NAME:
            break
    # Beside a date there is seldom room for the event, so the name has it.
    least = min(len(run.status.name), 2 * SHORTEST_NAME) if run.calendar.epoch_jd else SHORTEST_NAME
    if room < least and run.calendar.epoch_jd and not run.wiring.broken:
        room += Segment.get_line_length(totals[:-2])
        totals = totals[-2:]  # sound wires go without saying
    if room < least:
        room += Segment.get_line_length(flags)
        second, flags = flags, []
    if room < 0:
        room += Segment.get_line_length(achieved)
        second, achieved = achieved + second, []
    name = Segment(" " + shorten(run.status.name, max(room // 2, min(room, least))), palette.STRONG)
    room -= name.cell_length - 1
    event = fit(gap.text + run.latest_event if room >= SHORTEST_NAME else "", max(0, room), "middle")
    return [[name, *state, *achieved, *time, Segment(event, palette.ACCENT), *flags, *totals], *[second] * bool(second)]


def _state(run: Mirror) -> tuple[Line, Line, Line]:
    """The state with its rate, the rate achieved if that differs, and the time."""
    status = run.status
    if run.contact != "live" and status.state != "stopped":
        word = Segment(run.contact.upper(), palette.BAD)
    elif run.browsing and status.state == "paused":
        word = Segment("STORED EVIDENCE", palette.ACCENT)
    elif run.is_record:
        word = Segment("PLAYBACK" if status.state == "running" else "RECORD", palette.ACCENT + palette.STRONG)
    else:
        word = Segment(status.state.upper(), _STATE_STYLES.get(status.state, palette.WARNING))
    if run.browsing or status.state in ("loading", "refused"):
        return [word], [], []
    differs = _lags(run) or (status.progress and status.achieved_rate > status.rate / LAGGING_BELOW)
    achieved = [Segment(f"(at {number(status.achieved_rate, 2)}x)", palette.WARNING)] if differs else []
    # One tick is less than the clock shows, so a step would otherwise look like nothing.
    tick = f" #{status.tick}" if status.state == "paused" else ""
    return (
        [Segment(f"{word.text} {number(status.rate)}x", word.style)],
        achieved,
        _time(run, tick),
    )


def _time(run: Mirror, tick: str) -> Line:
    calendar, time, described = run.calendar, run.status.time, run.wiring.description
    if calendar.counts_days:
        day = day_of(time, run.status.recorded_time or described.until)
        return [Segment(calendar.minute(time)), Segment(day + tick * (described.tick_s < 60))]
    return [*([Segment(calendar.minute(time))] if calendar.epoch_jd else []), Segment(f"T+{clock(time)}{tick}")]


def _lags(run: Mirror) -> bool:
    return run.status.state == "running" and 0 < run.status.achieved_rate < LAGGING_BELOW * run.status.rate


def _flags(run: Mirror) -> Line:
    """What makes this moment unlike a plain run."""
    status, seat = run.status, run.seat
    unseen = {"warning": ("ALARMS", palette.WARNING), "critical": ("CRITICAL", palette.BAD)}
    alarms, style = unseen[status.worst_alarm] if status.worst_alarm else ("alarms", palette.PLAIN)
    slowest = run.wiring.label(status.slowest) if status.slowest.startswith("/") else status.slowest
    is_anothers = status.controller not in ("", seat.operator)
    flags = (
        (_lags(run) and slowest, f"slowest: {shorten(slowest, 24)}", palette.WARNING),
        (status.progress and status.state != "loading", shorten(status.progress, 32), palette.ACCENT),
        (run.moment is not None, f"PORTS AT {run.calendar.brief(run.moment or 0)}", palette.WARNING),
        (seat.readonly, "READ-ONLY", palette.ACCENT),
        (is_anothers, f"ctl {shorten(status.controller, 16)}", palette.ACCENT),
        (status.what_if, "WHAT-IF", palette.WARNING),
        (status.overrides, f"OVR {status.overrides}", palette.WARNING),
        (status.decisions, f"DECIDE {status.decisions}", palette.WARNING),
        (status.alarms, f"{alarms} {status.alarms}", style),
    )
    return [Segment(text, look) for shows, text, look in flags if shows]


def _totals(run: Mirror, terse: bool) -> Line:
    if run.status.state in ("loading", "refused"):
        return []
    parts = []
    broken = run.wiring.broken
    sound = len(run.wiring.description.wires) - broken
    if broken:
        parts.append(Segment(f"{broken} broken" if terse else f"wires {sound} ok {broken} broken", palette.BAD))
    elif not run.browsing:
        parts.append(Segment("wires ok" if terse else f"wires {sound} ok"))
    words = Counter(status_word(result)[0] for result in run.requirements)
    failed = any(is_settled_as(result, "fail", "error") for result in run.requirements)
    requirements = f"req {words[PASS]}/{len(run.requirements)}" + UNCONFIRMED * any(
        map(is_provisional, run.requirements)
    )
    requirements += f" +{words[SIGNED]} signed" * bool(words[SIGNED])
    return [*parts, Segment(f"{requirements} FAIL", palette.BAD) if failed else Segment(requirements)]
