"""Several ports over the whole run, in lanes that share a time axis."""

from collections.abc import Mapping
from dataclasses import replace

from rich.segment import Segment

from luncosim_core.commands.plots import MOST_COLUMNS, MOST_PLOTTED
from luncosim_tui.console.details.page import Jump, PortsAt
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.plot.drawing import MOST_IN_A_LANE, lane_lines, pen, time_axis
from luncosim_tui.console.plot.legend import events_line, port_line
from luncosim_tui.console.plot.scale import GUTTER
from luncosim_tui.console.plot.window import Picture, TimeWindow, allowed_stride, whole_run
from luncosim_tui.console.ports.condition import limits_of
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, wrap
from luncosim_tui.console.text.numbers import number, quantity
from luncosim_tui.console.widgets.pane import Pane

_EVERY_S = 1.0
_LEAST_LANE_ROWS = 3
_AXIS_ROWS = 3
_LONG_STEP = 10  # columns


class PlotPane(Pane):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._ports: list[str] = []
        self._selected = ""
        self._cursor: int | None = None  # a tick
        self._zoom: TimeWindow | None = None
        self._columns = 1
        self._wiring = run.wiring
        self._wanted: Picture | None = None
        self._shown: Picture | None = None  # the last that the run has answered for, so that a zoom does not blink
        self._drawn: tuple[object, list[list[Line]]] = None, []

    def toggle(self, port: str) -> bool:
        """Whether the port is now plotted."""
        self._ports = [each for each in self._ports if each in self.run.wiring.slots]
        if port in self._ports:
            self._ports.remove(port)
        elif len(self._ports) == MOST_PLOTTED:
            self.run.refusal = f"a plot holds {MOST_PLOTTED} ports; take one off with {Key.REMOVE.shown}"
        else:
            self._ports.append(port)
            self._selected = port
        return port in self._ports

    def begin_with(self, ports: list[str]) -> None:
        self._ports = ports[:MOST_PLOTTED]

    def title(self) -> str:
        experiment = self.run.wiring.description.experiment
        if self._cursor is None or not self._lanes():
            left_out = len(experiment.shown) - MOST_PLOTTED if experiment else 0
            return "Plot" + f" ({left_out} more in the ports, 3)" * (left_out > 0)
        if experiment:
            return f"Plot at time = {number(experiment.start_s + self._cursor * self._tick_s, 9)} s #{self._cursor}"
        return f"Plot at {self.run.calendar.whole(self._cursor * self._tick_s)} #{self._cursor}"

    def note(self) -> str:
        if not (shown := self._shown):
            return ""
        hidden = len(self._lanes()) - len(self._drawn[1]) if self._drawn[1] else 0
        parts = (
            "reading…" * (shown is not self._wanted or shown.is_partial),
            f"{hidden} more: {Key.MOVE.shown}" * (hidden > 0),
            f"{'zoomed, ' * bool(self._zoom)}{_span_text(shown.window.stride * self._tick_s)} a column",
        )
        return ", ".join(filter(None, parts))

    def offers(self) -> list[KeyBinding]:
        if not self._lanes():
            return []
        offers = [
            KeyBinding(Key.MOVE, "", self._move),
            KeyBinding(Key.CURSOR, "cursor", self._move_cursor),
            KeyBinding(Key.ZOOM, "zoom", self._change_zoom),
            KeyBinding(Key.REMOVE, "remove", lambda _: self.toggle(self._selected)),
        ]
        if (self._zoom or self._cursor is not None) and not self.filter_text and self.run.moment is None:
            offers.append(KeyBinding(Key.BACK, "back", lambda _: self._reset()))
        return offers

    def jumps(self) -> Mapping[Key, Jump]:
        return {} if self._cursor is None else {Key.AT_TIME: PortsAt(self._cursor * self._tick_s)}

    def body(self, width: int, height: int) -> list[Line]:
        if self._wiring is not self.run.wiring:  # a restart
            self._wiring, self._wanted, self._shown = self.run.wiring, None, None
            self._reset()
        self._columns = max(2, min(width - GUTTER - 1, MOST_COLUMNS))
        if not (lanes := self._lanes()):
            self._shown = None
            advice = f"Nothing is plotted. In the ports (3), {Key.PLOT.shown} adds one; so does :plot PORT"
            return _message(f"Nothing matches /{self.filter_text}" if self.filter_text else advice, width)
        ports = tuple(port for lane in lanes for port in lane)
        if self._selected not in ports:
            self._selected = ports[0]
        if refusal := self._ask(ports):
            self._shown = None
            return _message(f"No plot: {refusal}", width)
        if not (shown := self._shown) or not set(ports) <= set(shown.ports):
            return _message("Reading the record…", width)
        return self._draw(shown, _lanes_that_fit(lanes, self._selected, height - _AXIS_ROWS), height - _AXIS_ROWS)

    @property
    def _tick_s(self) -> float:
        return self.run.wiring.description.tick_s

    @property
    def _last_tick(self) -> int:
        status = self.run.status
        return status.tick if status.recorded_time is None else round(status.recorded_time / self._tick_s)

    def _lanes(self) -> list[list[str]]:
        """Only ports of one unit share a lane. A port without a unit could be anything, so it has its own."""
        wiring, by_unit = self.run.wiring, dict[str, list[str]]()
        for port in self._ports:
            if port in wiring.slots and self.matches(port):
                by_unit.setdefault(wiring.ports[wiring.slots[port]].unit or port, []).append(port)
        return [
            ports[at : at + MOST_IN_A_LANE] for ports in by_unit.values() for at in range(0, len(ports), MOST_IN_A_LANE)
        ]

    def _whole(self) -> TimeWindow:
        until, last = self.run.wiring.description.until, self._last_tick
        end = last if self.run.status.recorded_time is not None else until and round(until / self._tick_s)
        return whole_run(last, int(end) if end else None, self._tick_s, self._columns)

    def _window(self) -> TimeWindow:
        """A zoomed one moves by half its width when the cursor leaves it, or without a cursor, the present."""
        if not self._zoom:
            return self._whole()
        self._zoom, tick = replace(self._zoom, columns=self._columns), self._place()
        if self._zoom.column_of(tick) is None:
            self._zoom = self._zoom.around(tick)
        return self._zoom

    def _place(self) -> int:
        return self.run.status.tick if self._cursor is None else self._cursor

    def _ask(self, ports: tuple[str, ...]) -> str:
        """Why there is no answer, if there will be none."""
        window, answers, status = self._window(), self.run.answers, self.run.status
        if not self._wanted or (self._wanted.ports, self._wanted.window) != (ports, window):
            self._wanted = Picture(ports, window)
        is_growing = status.state == "running" and status.recorded_time is None
        asked = None
        while (query := self._wanted.query(0 if is_growing else self._last_tick)) and query != asked:
            asked = query
            if traces := answers.to(query, every=_EVERY_S if is_growing else None):
                self._wanted.accept(traces)
                self._shown = self._wanted
        return answers.refusal_of(asked) if asked else ""

    def _draw(self, picture: Picture, lanes: list[list[str]], height: int) -> list[Line]:
        run, window = self.run, picture.window
        cursor = None if self._cursor is None else window.column_of(self._cursor)
        # In a record, the line shows where the scrubber is.
        line_at = cursor if run.status.recorded_time is None else window.column_of(self._place())
        limits = [[limits_of(run, port) for port in lane] for lane in lanes]
        if (look := (picture, picture.revision, lanes, limits, height, line_at)) != self._drawn[0]:
            rows, fields = height - sum(map(len, lanes)), []
            for at, lane in enumerate(lanes):
                size = window.columns, max(1, (rows + at) // len(lanes))
                traces = [picture.spans[port] for port in lane]
                fields.append(lane_lines(traces, limits[at], size, line_at, self._abilities.unicode))
            self._drawn = look, fields
        lines: list[Line] = []
        for lane, field in zip(lanes, self._drawn[1], strict=True):
            for place, port in enumerate(lane):
                glyph = pen(place) if len(lane) > 1 else (" ", None)
                lines.append(port_line(run, picture, port, glyph, cursor, port == self._selected))
            lines += field
        experiment = run.wiring.description.experiment
        start_s = experiment.start_s if experiment else None
        axis = time_axis(window, self._tick_s, picture.marks, line_at, start_s, self.run.calendar.epoch_jd)
        return [*lines, *axis, events_line(picture, self._tick_s, cursor, self.run.calendar)]

    def _move(self, press: str) -> None:
        ports = [port for lane in self._lanes() for port in lane]
        if press in ("home", "end"):
            self._cursor = 0 if press == "home" else None
        elif press in ("pageup", "pagedown"):
            self._shift(self._columns // 2 * (1 if press == "pagedown" else -1))
        else:
            self._selected = ports[(ports.index(self._selected) + (1 if press in ("down", "j") else -1)) % len(ports)]

    def _move_cursor(self, press: str) -> None:
        self._shift((1 if press in ("right", "l", "L") else -1) * (_LONG_STEP if press.isupper() else 1))

    def _shift(self, columns: int) -> None:
        stride = self._window().stride
        self._cursor = max(0, min(self._place() // stride + columns, self._last_tick // stride)) * stride

    def _change_zoom(self, press: str) -> None:
        stride = self._window().stride
        stride = allowed_stride(stride // 2 if press == "z" else stride * 2)
        self._zoom = (
            TimeWindow(0, stride, self._columns).around(self._place()) if stride < self._whole().stride else None
        )

    def _reset(self) -> None:
        self._cursor = self._zoom = None


def _lanes_that_fit(lanes: list[list[str]], selected: str, height: int) -> list[list[str]]:
    """The page of lanes that has the selected port."""
    pages: list[list[list[str]]] = []
    for lane in lanes:
        if not pages or sum(len(each) + _LEAST_LANE_ROWS for each in (*pages[-1], lane)) > height:
            pages.append([])
        pages[-1].append(lane)
    return next(page for page in pages if any(selected in lane for lane in page))


def _span_text(seconds: float) -> str:
    size, unit = next((step for step in ((3600, "h"), (60, "min")) if seconds >= 2 * step[0]), (1, "s"))
    return quantity(seconds / size, unit, 3)


def _message(text: str, width: int) -> list[Line]:
    return [[Segment(f" {line}", palette.FAINT)] for line in wrap(text, width - 2)]
