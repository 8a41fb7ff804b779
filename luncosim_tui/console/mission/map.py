"""The map: which way it looks, what it follows, and its caption."""

import math
from dataclasses import replace

from rich.segment import Segment

from luncosim_core.commands.mission import Point, Scenery
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.mission import terrain
from luncosim_tui.console.mission.chart import Chart, MapPose, name_of
from luncosim_tui.console.mission.window import Aspect, MapWindow, kept_on, seen, zoomed
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, shorten, width_of
from luncosim_tui.console.text.numbers import number

_POSE_PORTS = ("position_x", "position_y", "position_z", "quat_w", "quat_x", "quat_y", "quat_z")
_CAPTIONS = {"side": "Side +X→", "above": "Above +X→ +Z↓", "end": "End ←+Z"}
_BAR = 10  # columns, from one tick to the other


class Map:
    def __init__(self, scenery: Scenery) -> None:
        self.scenery = scenery
        self._aspects: list[Aspect] = ["side", "above"] if scenery.planar else ["above", "side", "end"]
        self._followed = ""  # else it keeps every leading body and waypoint in sight
        self._scale: float | None = None  # the operator's
        self._window: MapWindow | None = None
        self._chart: Chart | None = None
        self._cut: tuple[Aspect, float] | None = None
        self._cuts: list[list[terrain.Segment]] = []

    def offers(self) -> list[KeyBinding]:
        return [
            KeyBinding(Key.MAP, self._aspects[1], self._turn),
            KeyBinding(Key.FOLLOW, "follow", self._follow_next),
            KeyBinding(Key.ZOOM, "zoom", self._zoom),
        ]

    def lines(self, run: Mirror, width: int, height: int) -> list[Line]:
        """A caption, then the drawing."""
        poses = {body.path: pose for body in self.scenery.bodies if (pose := _pose(run, body.path))}
        if not poses or height < 2:
            return []
        window = self._window = self._aim(poses, width, height - 1)
        if not self._chart or self._chart.window != window:
            self._chart = Chart(self.scenery, window, self._section(window.aspect, window.depth))
        return [self._caption(self._chart), *self._chart.lines(poses, self._followed)]

    def _turn(self, _: str) -> None:
        self._aspects.append(self._aspects.pop(0))

    def _follow_next(self, _: str) -> None:
        paths = ["", *(body.path for body in self.scenery.bodies)]
        self._followed = paths[(paths.index(self._followed) + 1) % len(paths)]
        self._scale, self._window = self._scale if self._followed else None, None

    def _zoom(self, press: str) -> None:
        if self._window:
            self._scale = zoomed(self._scale or self._window.scale, -1 if press == "z" else 1)
            self._followed = self._followed or self.scenery.bodies[0].path

    def _aim(self, poses: dict[str, MapPose], columns: int, rows: int) -> MapWindow:
        aspect, window = self._aspects[0], self._window
        points = self._in_sight(poses, aspect)
        wanted = MapWindow(aspect, columns, rows, self._scale or (window.scale if window else 1.0), depth=points[0][2])
        if not window or replace(wanted, centre=window.centre, depth=window.depth) != window:
            return wanted.around(points) if self._scale else wanted.fitting(points)
        return kept_on(window, points, fits=not self._scale)

    def _in_sight(self, poses: dict[str, MapPose], aspect: Aspect) -> list[Point]:
        """The first is the body at which a side view cuts the ground."""
        leading = [body.path for body in self.scenery.bodies if body.leads]
        paths = [path for path in ([self._followed] if self._followed else leading) if path in poses] or [*poses]
        points = [seen(poses[path].position, aspect) for path in paths]
        if self._scale:
            return points
        level = poses[paths[0]].position[1]
        if aspect != "above":
            across, up, depth = points[0]
            cut = self._window.depth if self._window and self._window.aspect == aspect else depth
            ground = terrain.height_at(self._section(aspect, cut), across, up)
            level = up if ground is None else ground
            points.append((across, level, depth))
        waypoints = [] if self._followed else self.scenery.waypoints
        return points + [seen((it.x, level if it.y is None else it.y, it.z), aspect) for it in waypoints]

    def _section(self, aspect: Aspect, depth: float) -> list[list[terrain.Segment]]:
        if aspect != "above" and self._cut != (aspect, depth):
            self._cut, self._cuts = (aspect, depth), terrain.section(self.scenery.ground, aspect, depth)
        return self._cuts

    def _caption(self, chart: Chart) -> Line:
        window, scenery = chart.window, self.scenery
        parts = [_CAPTIONS[window.aspect], f"├{'─' * (_BAR - 1)}┤ {number(_BAR * window.scale)} m"]
        if chart.heights:
            low, high = (number(round(height, 3), 3) for height in chart.heights)
            parts.append(f"level {low} m" if low == high else f"{low} {terrain.SHADES} {high} m")
        elif window.aspect != "above" and not scenery.planar:
            parts.append(f"cut at {'Z' if window.aspect == 'side' else 'X'} {number(round(window.depth, 3), 3)} m")
        parts.append(f"on {name_of(self._followed) or 'all'}")
        if scenery.left_out:
            parts.append(f"{scenery.left_out} not drawn")
        text = shorten(f" {'  '.join(parts)} ", window.columns - 1)
        rule = "─" * (window.columns - 1 - width_of(text))
        return [Segment("─", palette.FAINT), Segment(text), Segment(rule, palette.FAINT)]


def _pose(run: Mirror, body: str) -> MapPose | None:
    values = [run.value(f"{body}.{port}") for port in _POSE_PORTS]
    known = [value for value in values if value is not None and math.isfinite(value)]
    if len(known) < len(values):
        return None
    x, y, z, w, i, j, k = known
    return MapPose((x, y, z), (w, i, j, k))
