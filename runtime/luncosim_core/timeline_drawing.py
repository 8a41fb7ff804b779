"""A plan's timeline in words and as SVG."""

from collections.abc import Iterator
from html import escape
from itertools import groupby

from luncosim_core.commands.plots import Span
from luncosim_core.commands.timeline import ActivityBar, Band, PlanTimeline
from luncosim_core.durations import clock_step
from luncosim_core.readable import quantity

_LEFT, _WIDTH, _RIGHT, _ROW = 190, 600, 170, 22
_LONGEST_LABEL = 28
_PLANNED, _ACTUAL, _SUSPENDED, _OPEN = "#9aa4b1", "#2f6fd0", "#d9822b", "#d8b422"


def standing(bar: ActivityBar) -> str:
    """Such as `done +3 h`, for one that ended that late."""
    return f"{bar.state} {'+-'[bar.late < 0]}{quantity(abs(bar.late), 's')}" if bar.late else bar.state


def pauses(bar: ActivityBar, now: float) -> list[Span]:
    resumed = [start for start, _ in bar.worked[1:]] + [now] * (bar.state == "suspended")
    return [(end, start) for (_, end), start in zip(bar.worked, resumed, strict=False)]


def extent(band: Band) -> Span:
    spans = [it for it in band.spans if it]
    return min((it[0] for it in spans), default=0.0), max((it[1] for it in spans), default=0.0)


def extent_text(band: Band) -> str:
    low, high = extent(band)
    return f"{low:.3g} to {high:.3g} {band.unit if band.unit != '1' else ''}".rstrip()


def window_text(band: Band) -> str:
    return "never" if any(band.spans) and extent(band)[1] <= 0.5 else ""


def axis(timeline: PlanTimeline, most: int) -> Iterator[tuple[float, str]]:
    """Round mission times, each with its label."""
    end = timeline.column_s * timeline.columns
    step = clock_step(end / max(1, most))
    size, unit = next((it for it in ((86400, "d"), (3600, "h"), (60, "min")) if not step % it[0]), (1, "s"))
    return ((at * step, f"{at * step / size:g} {unit}") for at in range(int(end / step) + 1))


def timeline_svg(timeline: PlanTimeline) -> str:
    """An `<svg>` element, or nothing for a scene with no plan."""
    if not timeline.activities:
        return ""
    scale = _WIDTH / (timeline.column_s * timeline.columns)

    def box(span: Span, top: float, height: float, colour: str) -> str:
        left, width = _LEFT + span[0] * scale, max(1.0, (span[1] - span[0]) * scale)
        return f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'

    def columns(band: Band) -> Iterator[tuple[Span, Span]]:
        return (((at * timeline.column_s, (at + 1) * timeline.column_s), it) for at, it in enumerate(band.spans) if it)

    def openings(band: Band) -> Iterator[str]:
        """One box for each stretch, since boxes that only touch show seams."""
        for is_open, run in groupby(enumerate(band.spans), lambda it: it[1] is not None and it[1][0] > 0.5):
            if is_open:
                ats = [at for at, _ in run]
                yield box((ats[0] * timeline.column_s, (ats[-1] + 1) * timeline.column_s), 5, 12, _OPEN)

    rows = [(it.label, window_text(it), list(openings(it))) for it in timeline.windows]
    for band in timeline.resources:
        least, most = extent(band)
        rise = 16 / (most - least or 1.0)
        line = [
            box(at, 18 - (high - least) * rise, 1.5 + (high - low) * rise, _ACTUAL) for at, (low, high) in columns(band)
        ]
        rows.append((band.label, extent_text(band), line))
    for bar in timeline.activities:
        shapes = [box(bar.planned, 3, 5, _PLANNED)] if bar.planned else []
        shapes += (box(it, 12, 4, _SUSPENDED) for it in pauses(bar, timeline.now))
        rows.append((bar.name, standing(bar), [*shapes, *(box(it, 9, 10, _ACTUAL) for it in bar.worked)]))
    bottom, parts = _ROW * (len(rows) + 1), list[str]()
    for time, label in axis(timeline, 10):
        x = _LEFT + time * scale
        parts += f'<path d="M{x:.1f} {_ROW}V{bottom}" stroke="#8884"/>', _text(x, label)
    for at, (label, note, shapes) in enumerate(rows, 1):
        name = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
        inside = f"<title>{escape(label)}</title>{_text(0, name)}{''.join(shapes)}{_text(_LEFT + _WIDTH + 8, note)}"
        parts.append(f'<g transform="translate(0 {at * _ROW})">{inside}</g>')
    keys = {"planned": _PLANNED, "actual": _ACTUAL, "suspended": _SUSPENDED, "window open": _OPEN}
    for at, (word, colour) in enumerate(keys.items()):
        key = f'<rect y="7" width="16" height="8" fill="{colour}"/>{_text(20, word)}'
        parts.append(f'<g transform="translate({_LEFT + 110 * at} {bottom})">{key}</g>')
    frame = f'viewBox="0 0 {_LEFT + _WIDTH + _RIGHT} {bottom + _ROW}" font-size="12" fill="currentColor"'
    return f'<svg role="img" aria-label="Planned against actual" {frame}>{"".join(parts)}</svg>'


def _text(x: float, text: str) -> str:
    return f'<text x="{x:.1f}" y="15">{escape(text)}</text>'
