"""The ports, with their values and trends."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Literal

from rich.segment import Segment

from luncosim_core.commands.plots import ListWatchLists, Ranking, RankPorts, WatchList
from luncosim_core.readings import PortInfo
from luncosim_tui.console.details.page import Jump, Page
from luncosim_tui.console.details.wiring import port_page
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.ports.rows import port_columns, port_jumps, port_row
from luncosim_tui.console.ports.watched import set_watched, watched_ports
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import leaf_of
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Column
from luncosim_tui.console.text.lines import Line, shorten, width_of
from luncosim_tui.console.widgets.table import Cursor, Table

Order = Literal["", "name", "value", "age"]
_ORDERS: tuple[Order, ...] = ("", "name", "value", "age")
_RANK_EVERY_S = 2.0
_RANKED_A_SECOND = 500  # ports; a ranking takes three bytes for each
_OWN_LIST = 1  # the Twin's follow it


class PortsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self.node = ""  # the only one whose ports are listed
        self._all = False
        self._order: Order = ""
        self._list = 0  # none
        self._watched: list[str] = []
        self._ranking: Ranking | None = None
        self._ports: list[PortInfo] = []
        self._listed_for: object = None
        self._name_width = self._unit_width = 0
        self._update_watched(watched_ports)

    def list_all(self) -> None:
        self._all = True

    def narrow(self, node: str) -> None:
        self.node, self._list = node, 0
        self.cursor = Cursor()

    def title(self) -> str:
        parts = ["All ports" if self._all and not self._list else "Ports"]
        if self.run.moment is not None:
            parts.append(f"AT {self.run.calendar.brief(self.run.moment)}")
        if self._list:
            parts.append(f"in {shipped.name}" if (shipped := self._shipped_list()) else "you watch")
        else:
            parts.append(self.run.wiring.label(self.node))
        if self._order:
            parts.append(f"by {self._order}")
        if self._ranking and self._rank_interval() > _RANK_EVERY_S:
            parts.append(f"as of {self.run.calendar.brief(self._ranking.time)}")
        return " ".join(filter(None, parts))

    def empty_text(self) -> str:
        if self._list == _OWN_LIST:
            return f"You watch no port of this mission; {Key.WATCH.shown} adds one, {Key.LIST.shown} is the next list"
        return "No ports" if self._all or self._list else f"No declared ports; {Key.ALL_PORTS.shown} lists all"

    def offers(self) -> list[KeyBinding]:
        offers = [
            *super().offers(),
            KeyBinding(Key.SORT, "sort", self._next_order),
            KeyBinding(Key.LIST, "list", self._next_list),
        ]
        if not self._list:
            offers.append(KeyBinding(Key.ALL_PORTS, "declared" if self._all else "all", self._toggle_all))
        elif not self.filter_text and self.run.moment is None:
            offers.append(KeyBinding(Key.BACK, "back", lambda _: self.narrow("")))
        if port := self._selected():
            is_watched = port.name in self._watched
            change = partial(set_watched, port.name, not is_watched)
            offers.append(
                KeyBinding(Key.WATCH, "unwatch" if is_watched else "watch", lambda _: self._update_watched(change))
            )
        return offers

    def page(self) -> Callable[[], Page] | None:
        return partial(port_page, self.run, port.name) if (port := self._selected()) else None

    def jumps(self) -> Mapping[Key, Jump]:
        return port_jumps(self.run, port.name, port.name) if (port := self._selected()) else {}

    def body(self, width: int, height: int) -> list[Line]:
        shipped = self._shipped_list()
        problems = shipped.problems if shipped else []
        if refusal := self._list and self.run.answers.refusal_of(ListWatchLists()):
            problems = [f"The Twin's lists cannot be read: {refusal}"]
        if len(problems) > 2:
            problems = [problems[0], f"and {len(problems) - 1} more globs match no port"]
        lines = [[Segment(shorten(problem, width), palette.WARNING)] for problem in problems]
        return lines + super().body(width, max(1, height - len(lines)))

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        ranking = self._latest_ranking()
        chosen = self.node, self._all, self.filter_text, self._order, self._list, self._watched, self._shipped_list()
        if (choice := (self.run.wiring, chosen, ranking)) != self._listed_for:
            # Below the top row, the cursor keeps to its port while the ranking moves it.
            followed = self._selected() if self.cursor.row and ranking is not self._ranking else None
            self._listed_for, self._ranking = choice, ranking
            self._list_ports()
            if followed and followed in self._ports:
                self.cursor.row = self._ports.index(followed)
        return len(self._ports), port_columns(width, self._name_width, self._unit_width)

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        port = self._ports[index]
        return port_row(self.run, port, self._label(port), columns)

    def _selected(self) -> PortInfo | None:
        port = self._ports[self.cursor.row] if self.cursor.row < len(self._ports) else None
        return port if port and port.name in self.run.wiring.slots else None

    def _toggle_all(self, _: str) -> None:
        self._all = not self._all
        self.cursor = Cursor()

    def _next_order(self, _: str) -> None:
        self._order = _ORDERS[(_ORDERS.index(self._order) + 1) % len(_ORDERS)]
        self.cursor = Cursor()

    def _next_list(self, _: str) -> None:
        self._list = (self._list + 1) % (_OWN_LIST + 1 + len(self._shipped_lists()))
        self.cursor = Cursor()
        self._update_watched(watched_ports)

    def _update_watched(self, read: Callable[[], list[str]]) -> None:
        try:
            self._watched = read()
        except OSError as problem:
            self.run.refusal = f"your watch list cannot be kept in {problem.filename}: {problem.strerror}"

    def _shipped_lists(self) -> list[WatchList]:
        """One that matches nothing here is another mission's."""
        return [each for each in self.run.answers.to(ListWatchLists(), keep=True) or () if each.slots]

    def _shipped_list(self) -> WatchList | None:
        lists, at = self._shipped_lists(), self._list - _OWN_LIST - 1
        return lists[at] if 0 <= at < len(lists) else None

    def _rank_interval(self) -> float:
        return max(_RANK_EVERY_S, len(self._ranking.slots) / _RANKED_A_SECOND if self._ranking else 0)

    def _latest_ranking(self) -> Ranking | None:
        if self._order != "value" and self._order != "age":
            return None
        query = RankPorts(self._order, not (self._all or self._list), self.run.moment)
        return self.run.answers.to(query, every=self._rank_interval())

    def _label(self, port: PortInfo) -> str:
        label = leaf_of(port.name) if self.node and not self._list else self.run.wiring.port_label(port.name)
        return f"+{label}" if self._list != _OWN_LIST and port.name in self._watched else label

    def _chosen_slots(self) -> Iterable[int]:
        wiring = self.run.wiring
        if shipped := self._shipped_list():
            return shipped.slots
        if self._list:
            return [wiring.slots[name] for name in self._watched if name in wiring.slots]
        ports = wiring.ports
        slots = wiring.node_slots[self.node] if self.node else range(len(ports))
        places = {node: (kind != "model", at) for at, (node, kind) in enumerate(wiring.kinds.items())}
        listed = [slot for slot in slots if self._all or ports[slot].declared]
        # Inputs repeat an output or hold a setting, so the outputs come first: the models', in the scene's order.
        outputs = (slot for slot in listed if ports[slot].direction == "out")
        inputs = (slot for slot in listed if ports[slot].direction == "in")
        return chain(sorted(outputs, key=lambda slot: places[ports[slot].prim]), inputs)

    def _list_ports(self) -> None:
        wiring = self.run.wiring
        slots = dict.fromkeys(slot for slot in self._chosen_slots() if self.matches(wiring.ports[slot].name))
        if self._ranking:
            slots = dict.fromkeys(chain((slot for slot in self._ranking.slots if slot in slots), slots))
        self._ports = [wiring.ports[slot] for slot in slots]
        if self._order == "name":
            self._ports.sort(key=lambda port: wiring.port_label(port.name).casefold())
        self._name_width = max((width_of(self._label(port)) for port in self._ports), default=0)
        self._unit_width = max(map(width_of, {port.unit for port in self._ports}), default=0)
