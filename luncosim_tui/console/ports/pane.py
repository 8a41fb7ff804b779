"""The ports, with their values and trends."""

from collections.abc import Callable
from functools import partial

from luncosim_core.readings import PortInfo
from luncosim_tui.console.details.page import Page
from luncosim_tui.console.details.wiring import port_page
from luncosim_tui.console.keys import Key, Offer
from luncosim_tui.console.ports.rows import port_columns, port_row
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import leaf_of
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text.columns import Column
from luncosim_tui.console.text.lines import Line, width_of
from luncosim_tui.console.widgets.table import Cursor, Table


class PortsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self.node = ""  # the only one whose ports are listed
        self._all = False
        self._ports: list[PortInfo] = []
        self._listed_for: object = None
        self._name_width = self._unit_width = 0

    def narrow(self, node: str) -> None:
        self.node = node
        self.cursor = Cursor()

    def title(self) -> str:
        return f"{'All ports' if self._all else 'Ports'} {self.run.wiring.label(self.node)}".rstrip()

    def empty_text(self) -> str:
        return "No ports" if self._all else f"No declared ports; {Key.ALL_PORTS.shown} lists all"

    def offers(self) -> list[Offer]:
        return [*super().offers(), Offer(Key.ALL_PORTS, "declared" if self._all else "all", self._toggle_all)]

    def page(self) -> Callable[[], Page] | None:
        return partial(port_page, self.run, self._ports[self.cursor.row].name) if self._ports else None

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        choice = (self.run.wiring, self.node, self._all, self.filter_text)
        if choice != self._listed_for:
            self._listed_for = choice
            self._list_ports()
        return len(self._ports), port_columns(width, self._name_width, self._unit_width)

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        port = self._ports[index]
        return port_row(self.run, port, self._label(port), columns)

    def _toggle_all(self, _: str) -> None:
        self._all = not self._all
        self.cursor = Cursor()

    def _label(self, port: PortInfo) -> str:
        return leaf_of(port.name) if self.node else self.run.wiring.port_label(port.name)

    def _list_ports(self) -> None:
        wiring = self.run.wiring
        ports = [wiring.ports[slot] for slot in wiring.node_slots[self.node]] if self.node else wiring.ports
        chosen = (port for port in ports if (self._all or port.declared) and self.matches(port.name))
        # Inputs repeat an output or hold a setting, so the outputs get the first screen, the models' first.
        self._ports = sorted(chosen, key=lambda port: (port.direction != "out", wiring.kinds[port.prim] != "model"))
        self._name_width = max((width_of(self._label(port)) for port in self._ports), default=0)
        self._unit_width = max(map(width_of, {port.unit for port in self._ports}), default=0)
