"""The Moon's terrain, as the run shaded it: in colour where the terminal has enough, and else in letters."""

import math
from functools import cache

from rich.color import Color, ColorSystem, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.style import Style

from luncosim_core.commands.map import HOLE, LIT, OFF_MOON, PAST_EDGE, SHADOWED, Relief
from luncosim_core.map_window import MapWindow
from luncosim_tui.console.mission import terrain
from luncosim_tui.console.mission.shapes import Marks, centres
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette

SUNLIT, DARK = ":::::;;%", " ."  # from the slope that faces away from the Sun to the one that faces it
# The ends of each range of shades. The two ranges do not meet, so a shadow shows in grey too.
_TRUE = {LIT: ((128, 118, 100), (244, 236, 216)), SHADOWED: ((4, 6, 18), (66, 80, 126))}
_GREY = {LIT: ((138, 138, 138), (238, 238, 238)), SHADOWED: ((8, 8, 8), (88, 88, 88))}
_BODY = Style(color=Color.from_ansi(201), bold=True)  # the terminal's own ink would be lost on one or the other
_DARK_INK = {"track": 160, "route": 20}
_BRIGHT_INK = {"track": 214, "route": 51}


class Painter:
    def __init__(self, abilities: Abilities) -> None:
        has_colours = abilities.colour and abilities.colour_system != ColorSystem.STANDARD
        self.in_colour = has_colours and abilities.unicode and not abilities.slow_link
        self._is_true = abilities.colour_system == ColorSystem.TRUECOLOR
        self._is_cheap = abilities.slow_link  # a change of style costs more bytes than several cells

    def body(self, relief: Relief | None) -> Style:
        return _BODY if relief and self.in_colour else palette.STRONG

    def ground(self, relief: Relief, window: MapWindow) -> Marks:
        return self._from_above(relief) if window.aspect == "above" else self._from_the_side(relief, window)

    def pen(self, relief: Relief | None, cell: tuple[int, int], line: str, plain: Style) -> Style:
        """For a track or a route, which lets the ground show through."""
        pair = "".join(row[cell[0]] for row in relief.samples[2 * cell[1] : 2 * cell[1] + 2]) if relief else ""
        return _ink(pair[0], line, self._is_true) if self.in_colour and pair.isalpha() else plain

    def _from_above(self, relief: Relief) -> Marks:
        return {
            (column, row): self._cell(upper, lower)
            for row, halves in enumerate(zip(relief.samples[::2], relief.samples[1::2], strict=True))
            for column, (upper, lower) in enumerate(zip(*halves, strict=True))
        }

    def _cell(self, upper: str, lower: str) -> tuple[str, Style]:
        for sample, style in ((HOLE, palette.BAD), (PAST_EDGE, palette.FAINT), (OFF_MOON, palette.FAINT)):
            if sample in (upper, lower):
                return sample, style
        if self.in_colour:
            return " " if upper == lower else "▀", _halves(upper, lower, self._is_true)
        letters, glyphs = (LIT, SUNLIT) if upper in LIT else (SHADOWED, DARK)
        style = palette.PLAIN if self._is_cheap else palette.FAINT
        return glyphs[letters.index(upper) * len(glyphs) // len(letters)], style

    def _from_the_side(self, relief: Relief, window: MapWindow) -> Marks:
        marks: Marks = {}
        for column, cut in enumerate(relief.profile):
            if not cut:
                continue
            surface = math.floor(cut.top)
            glyph, fill, style = terrain.surface_glyph(cut.top), terrain.SOLID, palette.FAINT
            if not cut.sample.isalpha():
                glyph, fill, style = cut.sample, " ", palette.BAD if cut.sample == HOLE else palette.FAINT
            elif self.in_colour:
                fill, style = "█", Style(color=_shade(cut.sample if cut.sample in LIT else SHADOWED[-1], self._is_true))
            rock = Style(color=_shade(SHADOWED[-1], self._is_true)) if self.in_colour else palette.FAINT
            marks |= {(column, row): (fill, rock) for row in centres(surface + 1, cut.bottom, window.rows)}
            marks[column, surface] = glyph, style
            if cut.sample in LIT and surface + 1 < cut.bottom:  # a crust, which shows where the surface is thin
                marks[column, surface + 1] = "█" if self.in_colour else "▒", style
            if fill == " ":
                marks[column, math.floor(cut.bottom)] = glyph, style
        return marks


@cache
def _shade(sample: str, is_true: bool) -> Color:
    letters = LIT if sample in LIT else SHADOWED
    low, high = (ColorTriplet(*end) for end in (_TRUE if is_true else _GREY)[letters])
    colour = Color.from_triplet(blend_rgb(low, high, letters.index(sample) / (len(letters) - 1)))
    return colour if is_true else colour.downgrade(ColorSystem.EIGHT_BIT)


@cache
def _halves(upper: str, lower: str, is_true: bool) -> Style:
    return Style(color=None if upper == lower else _shade(upper, is_true), bgcolor=_shade(lower, is_true))


@cache
def _ink(sample: str, line: str, is_true: bool) -> Style:
    ink = (_DARK_INK if sample in LIT else _BRIGHT_INK)[line]
    return Style(color=Color.from_ansi(ink), bgcolor=_shade(sample, is_true), bold=True)
