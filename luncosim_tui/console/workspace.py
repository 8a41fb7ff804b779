"""The panes between the header and the footer: which of them show, and which has the keys."""

from functools import partial

from msgspec.structs import astuple
from textual.geometry import Region

from luncosim_tui.console.alarms.pane import AlarmsPane
from luncosim_tui.console.command_line.questions import reply_page
from luncosim_tui.console.details.handover import handover, handover_page
from luncosim_tui.console.details.notices import HELP_PAGE, problems_page, start_page
from luncosim_tui.console.details.page import Jump, LogPlace, Plotted, PortsAt, Typed
from luncosim_tui.console.details.pane import DetailPane
from luncosim_tui.console.events.pane import EventsPane
from luncosim_tui.console.graph.pane import GraphPane
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.mission.pane import MissionPane
from luncosim_tui.console.mission.timeline_pane import TimelinePane
from luncosim_tui.console.plot.pane import PlotPane
from luncosim_tui.console.ports.pane import PortsPane
from luncosim_tui.console.requirements.pane import RequirementsPane
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.views import Tile, overview, stacked
from luncosim_tui.console.widgets.pane import Pane

_IN_OVERVIEW = 4


class Workspace:
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        self._run = run
        self._ports = PortsPane(run, abilities)
        self._details = DetailPane(run, abilities, start_page(run))
        self._problems = problems_page(run)
        self._graph = GraphPane(run, abilities, on_select=self._ports.narrow)
        self._events = EventsPane(run, abilities)
        self._main: list[Pane] = [self._graph, self._ports, self._events, RequirementsPane(run, abilities)]
        self._plot = PlotPane(run, abilities)
        self._main += [
            MissionPane(run, abilities),
            AlarmsPane(run, abilities),
            self._plot,
            TimelinePane(run, abilities),
        ]
        self.typed: str | None = None  # for the command line
        self.panes = [*self._main, self._details]
        self._focus = _IN_OVERVIEW - 1 if run.browsing else 0
        self._zoomed = run.browsing
        self._owes_summary = run.seat.rejoining
        self._described = run.wiring
        self._on_broken_wires = False  # under the problems of a refused scene
        self._owes_plot = True
        self._plot_experiment()

    @property
    def _has_mission(self) -> bool:
        return self._run.status.state not in ("loading", "refused")

    @property
    def _shows_broken_wires(self) -> bool:
        return self._run.status.state == "refused" and bool(self._run.wiring.broken) and not self._details.is_open

    @property
    def shows_page(self) -> bool:
        if self._shows_broken_wires:
            return not self._on_broken_wires
        return self._details.is_open or not self._has_mission

    @property
    def shows_one_pane(self) -> bool:
        return self.shows_page or self._zoomed

    @property
    def active(self) -> Pane:
        if self.shows_page:
            return self._details
        return self._graph if self._shows_broken_wires else self._main[self._focus]

    def paint(self, area: Region) -> None:
        self._open_arrivals()
        tiles: dict[Pane, Tile]
        if self._shows_broken_wires:
            tiles = dict(zip((self._details, self._graph), stacked(area), strict=True))
        elif self.shows_one_pane:
            tiles = {self.active: Tile(area)}
        else:
            tiles = dict(zip(self._main, overview(area), strict=False))
        for pane in self.panes:
            pane.active = pane is self.active
            if pane in tiles:
                pane.paint(tiles[pane])
            else:
                pane.hide_lines()

    def _open_arrivals(self) -> None:
        run = self._run
        if run.reply:
            self._details.open(reply_page(*run.reply))
            run.reply = None
        if self._described is not run.wiring:  # its pages name ports that may be gone
            self._described = run.wiring
            if self._ports.node not in run.wiring.kinds:
                self._ports.narrow("")
            if run.status.load:
                self._details.close_all()
            self._plot_experiment()
        if self._owes_summary and self._has_mission and (state := handover(run)):
            self._owes_summary = False
            if any(astuple(state)) and not self._details.is_open:
                self._details.open(handover_page(run))

    def _plot_experiment(self) -> None:
        """Once, so that a restart keeps what the user has chosen."""
        if self._owes_plot and (experiment := self._run.wiring.description.experiment):
            self._owes_plot = False
            self._ports.list_all()  # no scene declares any
            self._plot.begin_with(list(experiment.shown))
            self._show(self._plot)

    def offers(self) -> list[KeyBinding]:
        details = self._details
        offers = self.active.offers() + self._way_back()
        if page := self.active.page():
            offers.append(KeyBinding(Key.OPEN, "open", lambda _: details.open(page())))
        for key, jump in self.active.jumps().items():
            label = jump.label if isinstance(jump, Typed) else ""
            offers.append(KeyBinding(key, label or key.name.lower().replace("_", " "), partial(self.jump, jump)))
        if details.current is not HELP_PAGE:
            offers.append(KeyBinding(Key.HELP, "help", lambda _: details.open(HELP_PAGE)))
        if self._has_mission:
            if not self._run.browsing:
                offers.append(KeyBinding(Key.VIEW, "views", self._pick_view))
            if self._run.status.diagnostics and details.current is not self._problems:
                offers.append(KeyBinding(Key.PROBLEMS, "problems", lambda _: details.open(self._problems)))
        if self._shows_broken_wires or not (self.shows_page or self._run.browsing):
            offers.append(KeyBinding(Key.FOCUS, "pane", self._move_focus))
        return offers

    def _way_back(self) -> list[KeyBinding]:
        if self._details.is_open:
            return [KeyBinding(Key.BACK, "back", lambda _: self._details.back())]
        if self.active.filter_text:
            return [KeyBinding(Key.BACK, "clear", lambda _: self.active.set_filter(""))]
        if self._run.moment is not None:
            return [KeyBinding(Key.BACK, "now", lambda _: setattr(self._run, "moment", None))]
        if self._run.browsing:
            return []
        if self._ports.node and (not self._zoomed or self.active is self._ports):
            return [KeyBinding(Key.BACK, "widen", lambda _: self._ports.narrow(""))]
        return [KeyBinding(Key.BACK, "back", lambda _: self._pick_view("1"))] if self._zoomed else []

    def jump(self, jump: Jump, _: str = "") -> None:
        match jump:
            case LogPlace():
                self._show(self._events)
                self._events.seek(jump)
            case PortsAt(time):
                self._show(self._ports)
                self._run.moment = time
            case Plotted(port):
                if self._plot.toggle(port):
                    self._show(self._plot)
            case Typed(text):
                self.typed = text
            case _:
                self._details.open(jump())

    def _show(self, pane: Pane) -> None:
        self._details.close_all()
        self._focus, self._zoomed = self._main.index(pane), True

    def _pick_view(self, digit: str) -> None:
        self._details.close_all()
        self._zoomed = digit != "1"
        if self._zoomed:
            self._focus = int(digit) - 2
        elif self._focus >= _IN_OVERVIEW:
            self._focus = 0

    def _move_focus(self, press: str) -> None:
        if self._shows_broken_wires:
            self._on_broken_wires = not self._on_broken_wires
            return
        self._focus = (self._focus + (1 if press == "tab" else -1)) % (
            len(self._main) if self._zoomed else _IN_OVERVIEW
        )
