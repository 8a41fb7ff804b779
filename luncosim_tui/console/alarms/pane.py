"""The alarms that are active, latched or shelved."""

from collections.abc import Callable, Mapping
from functools import partial

from rich.style import Style

from luncosim_core.commands.alarms import AcknowledgeAlarm, Alarm, ListAlarms, ListLimits, ShelveAlarm
from luncosim_tui.console.details.page import Jump, Page, Plotted, PortsAt, Typed
from luncosim_tui.console.details.wiring import port_page
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.calendar import Calendar
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line, width_of
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number
from luncosim_tui.console.widgets.table import Table

_EVERY_S = 0.25
_LEVEL_WORDS = {"warning": "WARN", "critical": "CRIT"}


class AlarmsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._reply: list[Alarm] | None = None
        self._listed_for = ""
        self._alarms: list[Alarm] = []
        self._unacknowledged = 0
        self._widths = 0, 0, 0  # of the port, the limit and the state

    @property
    def _chosen(self) -> Alarm | None:
        return self._alarms[self.cursor.row] if 0 <= self.cursor.row < len(self._alarms) else None

    def title(self) -> str:
        return f"Alarms ({self._unacknowledged} to acknowledge)" if self._unacknowledged else "Alarms"

    def empty_text(self) -> str:
        limits = self.run.answers.to(ListLimits(), keep=True)
        if self._reply is None or limits is None:
            return self.run.answers.refusal_of(ListAlarms())
        if not limits:
            return "No port has limits; author one in USD, such as `double lunco:limit:warningHigh:PORT = 340`"
        return f"No alarms; {len(limits)} {'port has' if len(limits) == 1 else 'ports have'} limits"

    def offers(self) -> list[KeyBinding]:
        offers, alarm = super().offers(), self._chosen
        if alarm and self.run.takes_commands:
            if self._unacknowledged or not alarm.acknowledged_by:
                offers.append(KeyBinding(Key.ACKNOWLEDGE, "ack", self._acknowledge))
            if alarm.shelved_by:
                offers.append(KeyBinding(Key.SHELVE, "unshelve", lambda _: self.run.send(ShelveAlarm(alarm.port, 0))))
        return offers

    def jumps(self) -> Mapping[Key, Jump]:
        if not (alarm := self._chosen):
            return {}
        jumps: dict[Key, Jump] = {Key.PLOT: Plotted(alarm.port), Key.AT_TIME: PortsAt(alarm.raised)}
        if self.run.takes_commands and not alarm.shelved_by:
            jumps[Key.SHELVE] = Typed(f"shelve {alarm.port} ")
        return jumps

    def page(self) -> Callable[[], Page] | None:
        alarm = self._chosen
        return partial(port_page, self.run, alarm.port) if alarm and alarm.port in self.run.wiring.slots else None

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        reply = self.run.answers.to(ListAlarms(), every=_EVERY_S)
        if reply is not self._reply or self.filter_text != self._listed_for:
            self._reply, self._listed_for = reply, self.filter_text
            self._list(reply or [])
        port, limit, state = self._widths
        return len(self._alarms), share(
            width,
            Column("level", 5),
            Column("state", 7, state),
            Column("port", 10, port, cut="middle"),
            Column("limit", min(max(limit, 5), width // 4)),
            Column("value", VALUE_WIDTH, right=True),
            Column("worst", VALUE_WIDTH, right=True, shown_from=70),
            Column("raised", len(self.run.calendar.brief(self.run.status.time)), right=True),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        alarm = self._alarms[index]
        cells: dict[str, Cell] = {
            "level": (_LEVEL_WORDS[alarm.level], _style(alarm)),
            "state": (_state(alarm, self.run.calendar), _style(alarm)),
            "port": self.run.wiring.port_label(alarm.port),
            "limit": alarm.text,
            "value": short_number(self.run.value(alarm.port)),
            "worst": short_number(alarm.worst),
            "raised": (self.run.calendar.brief(alarm.raised), palette.FAINT),
        }
        return table_row(columns, cells)

    def _list(self, alarms: list[Alarm]) -> None:
        chosen, label = self._chosen, self.run.wiring.port_label
        self._alarms = shown = [
            it for it in alarms if self.matches(f"{it.port} {it.level} {_state(it, self.run.calendar)}")
        ]
        self._unacknowledged = sum(not (it.acknowledged_by or it.shelved_by) for it in shown)
        self._widths = (
            max((width_of(label(it.port)) for it in shown), default=0),
            max((width_of(it.text) for it in shown), default=0),
            max((width_of(_state(it, self.run.calendar)) for it in shown), default=0),
        )
        # The cursor keeps to its alarm, or one that arrives would take the key that was meant for another.
        kept = (row for row, it in enumerate(shown) if chosen and it.port == chosen.port)
        self.cursor.row = next(kept, self.cursor.row)

    def _acknowledge(self, press: str) -> None:
        if press == "A" and not self.filter_text:
            self.run.send(AcknowledgeAlarm())
            return
        for alarm in self._alarms if press == "A" else [self._chosen]:
            if alarm and not alarm.acknowledged_by:
                self.run.send(AcknowledgeAlarm(alarm.port))


def _state(alarm: Alarm, calendar: Calendar) -> str:
    if alarm.shelved_until is not None:
        return f"shelved to {calendar.brief(alarm.shelved_until)} {alarm.shelved_by}"
    if alarm.acknowledged_by:
        return f"acked {alarm.acknowledged_by}"
    return "ACTIVE" if alarm.active else "LATCHED"


def _style(alarm: Alarm) -> Style:
    if alarm.shelved_by:
        return palette.FAINT
    if alarm.acknowledged_by:
        return palette.PLAIN
    return palette.BAD if alarm.level == "critical" else palette.WARNING
