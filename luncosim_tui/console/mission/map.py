"""The map: which way it looks, and what it follows."""

import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from luncosim_core.commands.mission import Point, Scenery
from luncosim_core.map_window import LEAST_FITTED, MOST_COLUMNS, MOST_ROWS, Aspect, MapWindow, kept_on, seen, zoomed
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.mission import captions, terrain
from luncosim_tui.console.mission.chart import Chart, MapPose, name_of
from luncosim_tui.console.mission.layers import Layers
from luncosim_tui.console.mission.relief import Painter
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import number

_POSE_PORTS = ("position_x", "position_y", "position_z", "quat_w", "quat_x", "quat_y", "quat_z")
_PANS = {"left": (-1, 0), "h": (-1, 0), "H": (-3, 0), "right": (1, 0), "l": (1, 0), "L": (3, 0)}
_PANS |= {"up": (0, -1), "k": (0, -1), "pageup": (0, -3), "down": (0, 1), "j": (0, 1), "pagedown": (0, 3)}
_PAN_STEPS = 4  # to a window
_LEAST_ON_TERRAIN = 2.0  # metres to a column; any closer, an elevation model shows one slope


class Map:
    def __init__(self, scenery: Scenery, abilities: Abilities, note_picture: Callable[[], None]) -> None:
        self.scenery, self._note_picture = scenery, note_picture
        self.is_round = bool(scenery.site and scenery.site.is_round)
        self._aspects: list[Aspect] = ["side", "above"] if scenery.planar else ["above", "side", "end"]
        self._followed = ""  # else it keeps every leading body and waypoint in sight
        self._is_zoomed = self._is_panned = False  # the scale, or the centre too, is the operator's
        self._needs_centring = True
        self._window: MapWindow | None = None
        self._chart: Chart | None = None
        self._cut: tuple[Aspect, float] | None = None
        self._cuts: list[list[terrain.Segment]] = []
        self._layers = Layers(is_round=self.is_round, slow_link=abilities.slow_link)
        self._painter, self._has_arrows = Painter(abilities), abilities.unicode
        self._travelled: list[Point] = []  # the corners of the tracks
        axes = [*zip(*(point for route in scenery.routes for point in route.points), strict=True)]
        self._routed = [(pick(axes[0]), pick(axes[1]), pick(axes[2])) for pick in (min, max) if axes]

    def offers(self) -> list[KeyBinding]:
        return [
            KeyBinding(Key.MAP, self._aspects[1], self._turn),
            KeyBinding(Key.FOLLOW, "follow", self._follow_next),
            KeyBinding(Key.ZOOM, "zoom", self._zoom),
            KeyBinding(Key.CURSOR, "pan" if self.is_round else "", self.pan),
        ]

    def lines(self, run: Mirror, width: int, height: int) -> list[Line]:
        """A caption, the drawing, and on the Moon's own ground the bearings."""
        poses = {body.path: pose for body in self.scenery.bodies if (pose := _pose(run, body.path))}
        rows = height - 1 - self.is_round
        if not poses or rows < 1:
            return []
        leading = [body.path for body in self.scenery.bodies if body.leads]
        paths = [path for path in ([self._followed] if self._followed else leading) if path in poses] or [*poses]
        self._window = self._aim(
            [poses[path].position for path in paths], min(width, MOST_COLUMNS), min(rows, MOST_ROWS)
        )
        window, relief = self._layers.relief(run, self._window)
        track = self._layers.track(run, paths, window)
        self._travelled = track.bounds if track and self.is_round else []
        if not self._chart or self._chart.window != window or self._chart.relief is not relief:
            self._chart = Chart(self.scenery, window, self._section(window.aspect, window.depth), relief, self._painter)
            if relief:
                self._note_picture()
        lines = [captions.rule([*self._caption(self._chart)], width)]
        lines += self._chart.lines(poses, self._followed, track.strokes if track else [])
        if relief and relief.problem:
            lines.insert(1, captions.rule([f"No terrain: {relief.problem}"], width))
            del lines[2]
        if self.is_round:
            bearings = self._layers.bearings(run, paths[0])
            parts = [*captions.place_and_sky(bearings, window.aspect, has_arrows=self._has_arrows)]
            if relief and not relief.problem:
                parts += captions.legend(relief, in_letters=not self._painter.in_colour)
            lines.append(captions.rule(parts, width))
        return lines

    def _turn(self, _: str) -> None:
        self._aspects.append(self._aspects.pop(0))
        self._is_panned = False

    def _follow_next(self, _: str) -> None:
        """After panning, it first goes back to what it followed."""
        paths = ["", *(body.path for body in self.scenery.bodies)]
        self._followed = paths[(paths.index(self._followed) + (not self._is_panned)) % len(paths)]
        self._is_zoomed, self._is_panned = self._is_zoomed and bool(self._followed), False
        self._needs_centring = True

    def _zoom(self, press: str) -> None:
        if self._window:
            self._window = zoomed(self._window, -1 if press == "z" else 1)
            self._is_zoomed = self._needs_centring = True
            self._followed = self._followed or ("" if self._is_panned else self.scenery.bodies[0].path)

    def pan(self, press: str) -> None:
        """By whole cells, so that the same ground keeps its shade."""
        if (window := self._window) and press in _PANS:
            right, down = _PANS[press]
            column = window.columns // 2 + 0.5 + right * max(1, window.columns // _PAN_STEPS)
            row = window.rows // 2 + 0.5 + down * max(1, window.rows // _PAN_STEPS)
            self._window, self._is_panned = replace(window, centre=window.at(column, row)), True

    def _aim(self, positions: list[Point], columns: int, rows: int) -> MapWindow:
        aspect, window = self._aspects[0], self._window
        if window and self._is_panned:
            return replace(window, columns=columns, rows=rows)
        points, least = self._in_sight(positions, aspect), _LEAST_ON_TERRAIN if self.is_round else LEAST_FITTED
        if (
            window
            and not self._needs_centring
            and (window.aspect, window.columns, window.rows) == (aspect, columns, rows)
        ):
            return kept_on(window, points, fits=not self._is_zoomed, least=least)
        self._needs_centring = False
        stretch = window.stretch if window and window.aspect == aspect else 1
        wanted = MapWindow(aspect, columns, rows, window.scale if window else 1.0, depth=points[0][2], stretch=stretch)
        return wanted.around(points) if self._is_zoomed else wanted.fitting(points, least)

    def _in_sight(self, positions: list[Point], aspect: Aspect) -> list[Point]:
        """The first is the body at which a side view cuts the ground."""
        points = [seen(position, aspect) for position in positions]
        if self._is_zoomed:
            return points
        level = positions[0][1]
        if aspect != "above":
            across, up, depth = points[0]
            cut = self._window.depth if self._window and self._window.aspect == aspect else depth
            grounds = (
                terrain.height_at(self._section(aspect, cut), across, up),
                self._layers.ground_under(aspect, across, up),
            )
            level = max((ground for ground in grounds if ground is not None), default=up)
            points.append((across, level, depth))
        if self._followed:
            return points
        others = [(it.x, level if it.y is None else it.y, it.z) for it in self.scenery.waypoints]
        others += [*self._travelled, *self._routed]
        return points + [seen(point, aspect) for point in others]

    def _section(self, aspect: Aspect, depth: float) -> list[list[terrain.Segment]]:
        if aspect != "above" and self._cut != (aspect, depth):
            self._cut, self._cuts = (aspect, depth), terrain.section(self.scenery.ground, aspect, depth)
        return self._cuts

    def _caption(self, chart: Chart) -> Iterator[str]:
        window, scenery, relief = chart.window, self.scenery, chart.relief
        yield captions.AXES[window.aspect]
        yield captions.scale_bar(window)
        if chart.heights and not self.is_round:
            low, high = (number(round(height, 3), 3) for height in chart.heights)
            yield f"level {low} m" if low == high else f"{low} {terrain.SHADES} {high} m"
        elif window.aspect != "above" and not scenery.planar:
            yield f"cut at {'Z' if window.aspect == 'side' else 'X'} {captions.length(round(window.depth, 3), 3)}"
        yield "panned" if self._is_panned else f"on {name_of(self._followed) or 'all'}"
        if scenery.left_out:
            yield f"{scenery.left_out} not drawn"
        if relief and relief.heights and not relief.problem and scenery.site and scenery.site.terrain:
            yield captions.height_range(relief.heights)


def _pose(run: Mirror, body: str) -> MapPose | None:
    values = [run.value(f"{body}.{port}") for port in _POSE_PORTS]
    known = [value for value in values if value is not None and math.isfinite(value)]
    if len(known) < len(values):
        return None
    x, y, z, w, i, j, k = known
    return MapPose((x, y, z), (w, i, j, k))
