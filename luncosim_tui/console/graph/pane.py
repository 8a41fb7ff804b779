"""The graph pane: the drawing where there is room, else the selected box's wires."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

from rich.segment import Segment
from textual.geometry import Region

from luncosim_tui.console.details.page import Page
from luncosim_tui.console.details.wiring import fold_page, node_page, tie_page
from luncosim_tui.console.graph.canvas import Drawing
from luncosim_tui.console.graph.caption import box_caption, tie_caption
from luncosim_tui.console.graph.drawing import NodeGroup, draw, lay_out
from luncosim_tui.console.graph.explorer import Explorer
from luncosim_tui.console.graph.folds import is_fold
from luncosim_tui.console.graph.health import Health
from luncosim_tui.console.graph.neighbours import neighbour_lines
from luncosim_tui.console.graph.view import View
from luncosim_tui.console.graph.viewport import beyond, reveal, window_lines
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.widgets.pane import Pane
from luncosim_tui.console.widgets.table import moved

WHOLE_FROM = (56, 14)
NODES_IN_A_PAGE = 5
_SCOPES = {
    "all": "",
    "near": "near",
    "upstream": "upstream of",
    "downstream": "downstream of",
    "broken": "broken wires",
}


class GraphPane(Pane):
    def __init__(self, run: Mirror, abilities: Abilities, on_select: Callable[[str], None]) -> None:
        super().__init__(run, abilities)
        self._on_select = on_select
        self._explorer = Explorer(run.wiring)
        self._refused = False
        self._drawings: WeakKeyDictionary[View, tuple[list[NodeGroup], int, Drawing]] = WeakKeyDictionary()
        self._window = Region()
        self._width = 1
        self._found: list[str] = []  # the nodes that match the filter, folded away or not
        self._whole = False
        self._swapped = False  # the user wants the other form than the size suggests

    def title(self) -> str:
        scope = self._explorer.scope
        anchor = self._explorer.view.name(scope.anchor) if scope.anchor else ""
        return f"Graph {_SCOPES[scope.kind]} {anchor}".strip()

    def note(self) -> str:
        explorer, stops = self._explorer, self._stops()
        if explorer.box not in stops:
            return ""
        arrows = beyond(self._window, self._drawn()) if self._whole else ""
        if not explorer.tie:
            return f"{arrows} node {stops.index(explorer.box) + 1}/{len(stops)}".strip()
        ties = explorer.wiring.broken_ties if explorer.scope.kind == "broken" else explorer.view.ties_on(explorer.box)
        return f"{arrows} wire {ties.index(explorer.tie) + 1}/{len(ties)}".strip()

    def offers(self) -> list[KeyBinding]:
        explorer, kind = self._explorer, self._explorer.scope.kind
        if not self._stops():
            return []
        offers = [KeyBinding(Key.MOVE, "", self._move)]
        if self._whole or explorer.tie:
            offers.append(KeyBinding(Key.SIDEWAYS, "", self._move_sideways))
        if explorer.wiring.broken:
            label = "all" if kind == "broken" else "broken"
            offers.append(KeyBinding(Key.BROKEN, label, self._only_broken))
        if explorer.view.strands_on[explorer.box]:
            offers.append(KeyBinding(Key.WIRE, "wire", lambda key: explorer.step_tie(1 if key == "e" else -1)))
        if explorer.can_fold:
            offers.append(KeyBinding(Key.GROUP, "unfold" if is_fold(explorer.box) else "fold", self._fold))
        offers += [
            KeyBinding(Key.NEAR, "near", lambda _: explorer.toggle_scope("near")),
            KeyBinding(
                Key.TRACE, "trace", lambda key: explorer.toggle_scope("upstream" if key == "u" else "downstream")
            ),
            KeyBinding(Key.WHOLE_GRAPH, "list" if self._whole else "whole", self._swap),
        ]
        if not self.filter_text and explorer.tie and kind != "broken":
            offers.append(KeyBinding(Key.BACK, "back", lambda _: explorer.select(explorer.box)))
        elif not self.filter_text and kind != "all":
            offers.append(KeyBinding(Key.BACK, "back", lambda _: explorer.toggle_scope("all")))
        return offers

    def page(self) -> Callable[[], Page] | None:
        explorer, box = self._explorer, self._explorer.box
        if not self._stops():
            return None
        if explorer.tie:
            return partial(tie_page, self.run, explorer.tie)
        if is_fold(box):
            return partial(fold_page, self.run, box[:-1], explorer.view.kind(box), explorer.folds.members[box])
        return partial(node_page, self.run, box)

    def set_filter(self, text: str) -> None:
        if self.filter_text and not text:
            self._explorer.keep_open()
        super().set_filter(text)
        self._find()
        if self._found:
            self._select(self._explorer.box if self._explorer.box in self._found else self._found[0])

    def body(self, width: int, height: int) -> list[Line]:
        refused = self.run.status.state == "refused"
        if self._explorer.wiring is not self.run.wiring or refused != self._refused:
            self._explorer, self._refused = Explorer(self.run.wiring, refused), refused
            self._find()
            if self._found:
                self._explorer.select(self._found[0])
        explorer, self._width = self._explorer, width
        if not (self._found if self.filter_text else explorer.view.boxes):
            return [[Segment(" No node matches" if self.filter_text else " No nodes", palette.FAINT)]]
        # Broken wires are few, and their reasons need the width more than the height.
        is_tall = height >= WHOLE_FROM[1] or explorer.scope.kind == "broken"
        self._whole = (width >= WHOLE_FROM[0] and is_tall) != self._swapped
        health = Health(self.run, explorer.view)
        if explorer.tie:
            caption = tie_caption(explorer, health, explorer.tie, width, max(2, height - 4))
        else:
            caption = [box_caption(explorer, health, width)] if self._whole else []
        height = max(1, height - len(caption))
        if not self._whole:
            return neighbour_lines(explorer, health, width, height) + caption
        drawing = self._drawn()
        self._window = reveal(Region(*self._window.offset, width, height), drawing, explorer.box)
        return window_lines(explorer, health, drawing, self._window, set(self._stops())) + caption

    def _drawn(self) -> Drawing:
        view, width = self._explorer.view, self._width
        groups, drawn_for, drawing = self._drawings.get(view) or (lay_out(view), 0, Drawing())
        if drawn_for != width:
            drawing = draw(view, groups, width)
            self._drawings[view] = groups, width, drawing
        return drawing

    def _find(self) -> None:
        self._found = [node for node in self._explorer.wiring.kinds if self.filter_text and self.matches(node)]

    def _stops(self) -> list[str]:
        """In the order that up and down visit them."""
        if self.filter_text:
            return self._found
        return list(self._drawn().boxes if self._whole else self._explorer.view.boxes)

    def _select(self, box: str) -> None:
        self._explorer.select(box)
        self._narrow_ports()

    def _narrow_ports(self) -> None:
        box = self._explorer.box
        self._on_select("" if is_fold(box) else box)

    def _swap(self, _: str) -> None:
        self._swapped = not self._swapped

    def _only_broken(self, _: str) -> None:
        self.set_filter("")
        self._explorer.toggle_scope("broken")

    def _fold(self, press: str) -> None:
        self.set_filter("")
        (self._explorer.toggle_fold if press == "z" else self._explorer.toggle_all_folds)()

    def _move(self, press: str) -> None:
        explorer, stops = self._explorer, self._stops()
        if explorer.scope.kind == "broken" and not self.filter_text:
            ties = explorer.wiring.broken_ties
            at = ties.index(explorer.tie) if explorer.tie else -1
            explorer.select_tie(ties[moved(at, press, len(ties), NODES_IN_A_PAGE)])
            self._narrow_ports()
        else:
            at = stops.index(explorer.box) if explorer.box in stops else -1
            self._select(stops[moved(at, press, len(stops), NODES_IN_A_PAGE)])

    def _move_sideways(self, press: str) -> None:
        explorer, leftwards = self._explorer, press in ("left", "h")
        explorer.keep_open()
        if explorer.tie:
            self.set_filter("")
            explorer.follow_tie(downstream=not leftwards)
            self._narrow_ports()
            return
        boxes = self._drawn().boxes
        here, stops = boxes[explorer.box], [box for box in self._stops() if box in boxes]
        ahead = [n for n in stops if (boxes[n].right <= here.x if leftwards else boxes[n].x >= here.right)]
        if ahead:
            # A row is about two cells high, and the same band of the drawing is the likelier aim.
            self._select(min(ahead, key=lambda n: abs(boxes[n].x - here.x) + 4 * abs(boxes[n].y - here.y)))
