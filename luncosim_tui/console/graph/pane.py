"""The graph pane: the whole drawing where there is room, else the selected node's wires."""

from collections.abc import Callable
from functools import partial

from rich.segment import Segment
from textual.geometry import Region

from luncosim_tui.console.details.page import Page
from luncosim_tui.console.details.wiring import node_page
from luncosim_tui.console.graph.drawing import Drawing, Group, draw, lay_out
from luncosim_tui.console.graph.neighbours import neighbour_lines
from luncosim_tui.console.graph.viewport import beyond, reveal, window_lines
from luncosim_tui.console.keys import Key, Offer
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.widgets.pane import Pane
from luncosim_tui.console.widgets.table import moved

WHOLE_FROM = (56, 14)
NODES_IN_A_PAGE = 5


class GraphPane(Pane):
    def __init__(self, run: Mirror, abilities: Abilities, on_select: Callable[[str], None]) -> None:
        super().__init__(run, abilities)
        self._on_select = on_select
        self._wiring = run.wiring
        self._groups: list[Group] = []
        self._drawing: Drawing | None = None
        self._window = Region()
        self._listed: list[str] = []  # those that match the filter, in the order that the keys visit them
        self._selected = ""
        self._whole = False
        self._swapped = False  # the user wants the other form than the size suggests

    def title(self) -> str:
        return "Graph"

    def note(self) -> str:
        if not self._listed:
            return ""
        arrows = beyond(self._window, self._drawing) if self._whole and self._drawing else ""
        return f"{arrows} node {self._listed.index(self._selected) + 1}/{len(self._listed)}".strip()

    def offers(self) -> list[Offer]:
        if not self._listed:
            return []
        offers = [
            Offer(Key.MOVE, "", self._move),
            Offer(Key.WHOLE_GRAPH, "near" if self._whole else "whole", self._swap),
        ]
        return [*offers, Offer(Key.SIDEWAYS, "", self._move_sideways)] if self._whole else offers

    def page(self) -> Callable[[], Page] | None:
        return partial(node_page, self.run, self._selected) if self._listed else None

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._list_nodes()
        if text and self._listed:
            self._select(self._selected)

    def body(self, width: int, height: int) -> list[Line]:
        if self._wiring is not self.run.wiring:
            self._wiring, self._groups, self._drawing, self._selected = self.run.wiring, [], None, ""
        self._whole = (width >= WHOLE_FROM[0] and height >= WHOLE_FROM[1]) != self._swapped
        if self._whole and (self._drawing is None or width != self._window.width):
            self._groups = self._groups or lay_out(self._wiring)
            self._drawing, self._window = draw(self._wiring, self._groups, width), Region(0, 0, width, height)
        self._list_nodes()
        if not self._listed:
            return [[Segment(" No node matches" if self.filter_text else " No nodes", palette.FAINT)]]
        if not self._whole or self._drawing is None:
            return neighbour_lines(self.run, self._selected, width, height)
        self._window = reveal(Region(*self._window.offset, width, height), self._drawing, self._selected)
        return window_lines(self.run, self._drawing, self._window, self._selected, set(self._listed))

    def _list_nodes(self) -> None:
        wiring = self._wiring
        order = self._drawing.boxes if self._whole and self._drawing else wiring.kinds
        self._listed = [node for node in order if self.matches(node)]
        if self._listed and self._selected not in self._listed:
            wired = (node for node in wiring.kinds if wiring.bundles_into[node] and wiring.bundles_from[node])
            self._selected = self._listed[0] if self.filter_text else next(wired, self._listed[0])

    def _select(self, node: str) -> None:
        self._selected = node
        self._on_select(node)

    def _swap(self, _: str) -> None:
        self._swapped = not self._swapped

    def _move(self, press: str) -> None:
        self._select(self._listed[moved(self._listed.index(self._selected), press, len(self._listed), NODES_IN_A_PAGE)])

    def _move_sideways(self, press: str) -> None:
        boxes = self._drawing.boxes if self._drawing else {}
        here = boxes[self._selected]
        leftwards = press in ("left", "h")
        ahead = [n for n in self._listed if (boxes[n].right <= here.x if leftwards else boxes[n].x >= here.right)]
        if ahead:
            # A row is about two cells high, and the same band of the drawing is the likelier aim.
            self._select(min(ahead, key=lambda n: abs(boxes[n].x - here.x) + 4 * abs(boxes[n].y - here.y)))
