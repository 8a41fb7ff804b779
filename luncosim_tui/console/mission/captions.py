"""The rules over and under the map: its axes and scale, and the followed body's bearings."""

import math
from collections.abc import Iterator, Sequence

from rich.segment import Segment

from luncosim_core.commands.map import HOLE, PAST_EDGE, Bearings, Relief
from luncosim_core.map_window import Aspect, Flat, MapWindow, Point, seen
from luncosim_tui.console.mission.relief import DARK, SUNLIT
from luncosim_tui.console.mission.shapes import ARROWS, eighth
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, one_line, shorten, width_of
from luncosim_tui.console.text.numbers import number

AXES = {"side": "Side +X→", "above": "Above +X→ +Z↓", "end": "End ←+Z"}
_BAR = 10  # columns, from one tick to the other
_COMPASS = ("right", "up-right", "up", "up-left", "left", "down-left", "down", "down-right")
_END_ON = 0.2  # of a direction's length: with less of it in the view's plane, it gets no arrow


def rule(parts: Sequence[str], width: int) -> Line:
    """The last parts are dropped whole until it fits."""
    texts = (f" {'  '.join(parts[:count])} " for count in range(len(parts), 0, -1))
    text = next((it for it in texts if width_of(it) < width), shorten(f" {parts[0]} ", width - 1) if parts else "")
    rest = "─" * (width - 1 - width_of(text))
    return [Segment("─", palette.FAINT), Segment(one_line(text)), Segment(rest, palette.FAINT)]


def length(metres: float, digits: int = 4) -> str:
    return f"{number(metres / 1000, digits)} km" if abs(metres) >= 10_000 else f"{number(metres, digits)} m"


def scale_bar(window: MapWindow) -> str:
    stretch = f", heights ×{window.stretch}" if window.stretch > 1 else ""
    return f"├{'─' * (_BAR - 1)}┤ {length(_BAR * window.scale)}{stretch}"


def height_range(heights: Flat) -> str:
    return f"ground {heights[0]:z.0f} to {heights[1]:z.0f} m"


def place_and_sky(bearings: Bearings, aspect: Aspect, *, has_arrows: bool) -> Iterator[str]:
    def way(direction: Point) -> str:
        across, up, _ = seen(direction, aspect)
        if math.hypot(across, up) < _END_ON:
            return ""
        return f" {(ARROWS if has_arrows else _COMPASS)[eighth(across, up)]}"

    if (north := bearings.latitude) is not None and (east := bearings.longitude) is not None:
        yield f"{abs(north):.4f}{'NS'[round(north, 4) < 0]} {abs(east):.4f}{'EW'[round(east, 4) < 0]}"
    if bearings.north and aspect == "above":
        yield f"N{way(bearings.north)}"
    degrees = "°" if has_arrows else " deg"
    if bearings.sun and bearings.sun_elevation is not None:
        yield f"Sun{way(bearings.sun)} {bearings.sun_elevation:z.1f}{degrees}"
    if bearings.heading is not None and aspect == "above":
        yield f"heading {round(bearings.heading) % 360}{degrees}"
    if bearings.height is not None:
        yield f"height {length(round(bearings.height))}"


def legend(relief: Relief, *, in_letters: bool) -> Iterator[str]:
    samples = "".join([*relief.samples, *(cut.sample for cut in relief.profile if cut)])
    yield from (f"{mark} {meaning}" for mark, meaning in ((HOLE, "hole"), (PAST_EDGE, "no data")) if mark in samples)
    if in_letters and relief.samples:
        yield f"{''.join(dict.fromkeys(SUNLIT))} lit  {DARK.strip()} shadow"
