"""Draws the map: the ground, routes, zones and waypoints once for each window, and tracks and bodies over them."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from luncosim_core.commands.map import Relief, Stroke
from luncosim_core.commands.mission import Figure, Point, Scenery, Waypoint
from luncosim_core.map_window import Flat, MapWindow, seen
from luncosim_tui.console.mission import terrain
from luncosim_tui.console.mission.relief import Painter
from luncosim_tui.console.mission.shapes import ARROWS, Cell, Marks, Turn, eighth, hull, placed, spans, stroke
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, one_line, shorten, width_of

_ROUTE, _BOLD_ROUTE = "─╱│╲", "━╱┃╲"
_STEPS = ((1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1))  # the way of each arrow
_LEVEL_ENOUGH = 0.3  # of a forward axis, seen from above
_LONGEST_LABEL = 16
_TURN_STEPS = 32  # to a quaternion's unit, so that a body at rest does not flicker


class MapPose(NamedTuple):
    position: Point
    turn: Turn


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


class Chart:
    def __init__(
        self,
        scenery: Scenery,
        window: MapWindow,
        cuts: Sequence[Sequence[terrain.Segment]],
        relief: Relief | None,
        painter: Painter,
    ) -> None:
        self.window, self.relief, self._painter = window, relief, painter
        self.heights: Flat | None = None  # that the shades span
        self._bodies = scenery.bodies
        if window.aspect == "above":
            ground, self.heights = terrain.from_above(scenery.ground, window)
        else:
            ground = terrain.from_the_side(cuts, window)
        self._ground = painter.ground(relief, window) if relief else {}
        self._ground |= {cell: (glyph, palette.FAINT) for cell, glyph in ground.items()}
        for route in scenery.routes if window.aspect == "above" else ():
            self._route([window.place(seen(point, window.aspect)) for point in route.points])
        self._still: Marks = {}
        self._tracked: tuple[Sequence[Stroke], Marks] = [], {}
        self._names: list[tuple[str, set[Cell], Style]] = []
        self._taken: set[Cell] = set()  # no label covers these
        for zone in scenery.zones:
            inside = self._cells(zone.corners)
            rim = {(x, y) for x, y in inside if not {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)} <= inside}
            self._mark(zone.name, rim, "o", palette.WARNING)
        for waypoint in scenery.waypoints:
            self._mark(waypoint.name, self._waypoint(waypoint, cuts), "▼", palette.GOOD)
        self._names.reverse()  # where there is little room, waypoints matter more than zones
        self._figures: dict[str, tuple[object, set[Cell]]] = {}
        self._drawn: tuple[object, list[Line]] = None, []

    def lines(self, poses: Mapping[str, MapPose], followed: str, track: Sequence[Stroke]) -> list[Line]:
        if track != self._tracked[0]:
            self._tracked = track, self._track(track)
        figures = [(body, self._figure(body, poses[body.path])) for body in self._bodies if body.path in poses]
        headings = [self._heading(body, poses[body.path], cells) for body, cells in figures if body.leads]
        moving = self._tracked[1], *headings
        if (figures, followed, moving) != self._drawn[0]:
            self._drawn = (figures, followed, moving), self._draw(figures, followed, headings)
        return self._drawn[1]

    def _draw(
        self, figures: Sequence[tuple[Figure, set[Cell]]], followed: str, headings: Sequence[Marks]
    ) -> list[Line]:
        marks, taken, names = self._ground | self._tracked[1] | self._still, set(self._taken), []
        for arrow in headings:
            marks |= arrow
            taken |= set(arrow)
        for body, cells in sorted(figures, key=lambda figure: (figure[0].path == followed, figure[0].leads)):
            style = palette.KEY if body.path == followed else self._painter.body(self.relief)
            marks |= dict.fromkeys(cells, ("█" if body.leads or body.path == followed else "●", style))
            taken |= cells
            if body.leads or body.path == followed:
                names.append((name_of(body.path), cells, style))
        for name, cells, style in (*reversed(names), *self._names):
            self._label(marks, taken, name, cells, style)
        blank = " ", palette.FAINT
        rows = ([marks.get((x, y), blank) for x in range(self.window.columns)] for y in range(self.window.rows))
        return [
            [Segment("".join(glyph for glyph, _ in run), style) for style, run in groupby(row, lambda mark: mark[1])]
            for row in rows
        ]

    def _route(self, points: Sequence[Flat]) -> None:
        glyphs = _BOLD_ROUTE if self.relief and self._painter.in_colour else _ROUTE
        for start, end in pairwise(points):
            glyph = glyphs[eighth(end[0] - start[0], start[1] - end[1]) % len(glyphs)]
            for cell in stroke(start, end, self.window.columns, self.window.rows):
                self._ground[cell] = glyph, self._painter.pen(self.relief, cell, "route", palette.ACCENT)

    def _track(self, strokes: Sequence[Stroke]) -> Marks:
        size = self.window.columns, self.window.rows
        cells = {cell for a, b, c, d in strokes for cell in stroke((a + 0.5, b + 0.5), (c + 0.5, d + 0.5), *size)}
        return {cell: ("•", self._painter.pen(self.relief, cell, "track", palette.WARNING)) for cell in cells}

    def _heading(self, body: Figure, pose: MapPose, cells: set[Cell]) -> Marks:
        """An arrow in the first free cell ahead."""
        if not (body.forward and cells and self.window.aspect == "above"):
            return {}
        across, up, _ = seen(next(placed([body.forward], (0.0, 0.0, 0.0), pose.turn)), "above")
        if math.hypot(across, up) < _LEVEL_ENOUGH:
            return {}
        way = eighth(across, up)
        x, y = ((min(axis) + max(axis)) // 2 for axis in zip(*cells, strict=True))
        while (x, y) in cells:
            x, y = x + _STEPS[way][0], y + _STEPS[way][1]
        return {(x, y): (ARROWS[way], palette.KEY)}

    def _label(self, marks: Marks, taken: set[Cell], name: str, cells: set[Cell], style: Style) -> None:
        """Above its cells or beside them, in the first place that is free."""
        if not cells:
            return
        text = "".join(glyph for glyph in shorten(one_line(name), _LONGEST_LABEL, "middle") if width_of(glyph))
        glyphs = [part for glyph in text for part in (glyph, "")[: width_of(glyph)]]
        (left, _), (right, _), top = min(cells), max(cells), min(row for _, row in cells)
        middle = max(0, min((left + right + 1 - len(glyphs)) // 2, self.window.columns - len(glyphs)))
        beside = (right + 2, top), (left - 1 - len(glyphs), top)
        for x, y in ((middle, top - 1), *beside, (middle, top + 1)):
            room = [(x + at, y) for at in range(-1, len(glyphs) + 1)]
            if self._shows((x, y)) and self._shows((x + len(glyphs) - 1, y)) and taken.isdisjoint(room):
                gap = " " if self.window.aspect == "above" else None  # to set it off from the shades
                written = zip(room, [gap, *glyphs, gap], strict=True)
                marks.update((cell, (glyph, style)) for cell, glyph in written if glyph is not None)
                taken.update(room[1:-1])
                return

    def _mark(self, name: str, cells: set[Cell], glyph: str, style: Style) -> None:
        self._still |= dict.fromkeys(cells, (glyph, style))
        self._taken |= cells
        self._names.append((name, cells, style))

    def _waypoint(self, waypoint: Waypoint, cuts: Sequence[Sequence[terrain.Segment]]) -> set[Cell]:
        across, up, depth = seen((waypoint.x, waypoint.y or 0.0, waypoint.z), self.window.aspect)
        stands = waypoint.y is None and self.window.aspect != "above"
        column, row = self.window.place((across, (terrain.height_at(cuts, across) or 0.0) if stands else up, depth))
        return set(filter(self._shows, [(math.floor(column), math.floor(row) - stands)]))

    def _figure(self, body: Figure, pose: MapPose) -> set[Cell]:
        step = self.window.scale / 2
        x, y, z = (round(part / step) * step for part in pose.position)
        w, i, j, k = (round(part * _TURN_STEPS) / _TURN_STEPS for part in pose.turn)
        rounded = MapPose((x, y, z), (w, i, j, k))
        if self._figures.get(body.path, (None,))[0] != rounded:
            parts = body.parts or [[(0.0, 0.0, 0.0)]]
            self._figures[body.path] = rounded, set().union(*(self._cells([*placed(it, *rounded)]) for it in parts))
        return self._figures[body.path][1]

    def _cells(self, corners: Sequence[Point]) -> set[Cell]:
        """Those that a convex shape covers. One that is smaller than a cell still gets a cell."""
        window = self.window
        flat = [window.place(seen(corner, window.aspect)) for corner in corners]
        cells = {(x, y) for y, columns in spans(hull(flat), window.columns, window.rows) for x in columns}
        column, row = (math.floor((min(axis) + max(axis)) / 2) for axis in zip(*flat, strict=True))
        return cells or set(filter(self._shows, [(column, row)]))

    def _shows(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.window.columns and 0 <= cell[1] < self.window.rows
