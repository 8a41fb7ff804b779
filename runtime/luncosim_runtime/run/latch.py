"""One port's alarm, from when it is raised until it clears."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.readings import AlarmLevel, EventSeverity, LogLine, PortInfo
from luncosim_runtime.cosim.clock import Clock, ticks_in

_FIRST_CALM_S = 1.0


class AlarmChange(Struct, frozen=True):
    tick: int
    port: str
    alarm: Alarm | None  # as it stands from that tick on
    line: LogLine | None


class AlarmLatch:
    """It is told of each stretch of ticks in one zone: 0 within limits, ±1 beyond a warning, ±2 beyond a critical."""

    SAVED = ("alarm", "_zone", "_logged", "_calm_s", "_last_beyond", "_unreported_peak")

    def __init__(self, port: PortInfo, limits: Limits, clock: Clock, report: Callable[[AlarmChange], None]) -> None:
        self.port = port
        self.alarm: Alarm | None = None
        self._limits = limits
        self._clock = clock
        self._report = report
        self._zone = 0  # that the alarm names
        self._logged: set[int] = set()  # the zones of this excursion, which lasts until the port has been calm
        self._calm_s = _FIRST_CALM_S
        self._last_beyond = 0
        self._unreported_peak: int | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether samples within the limits could change anything."""
        return bool(self.alarm and (self.alarm.active or self._logged))

    def beyond(self, first: int, last: int, zone: int, value: float) -> None:
        """The value is the first tick's."""
        alarm, self._last_beyond = self.alarm, last
        level: AlarmLevel = "critical" if abs(zone) > 1 else "warning"
        is_new = not alarm or bool(alarm.acknowledged_by and zone * self._zone < 0 and not alarm.shelved_by)
        if not alarm or is_new or abs(zone) > abs(self._zone):
            self.report_peak()
            raised = alarm.raised if alarm and not is_new else self._clock.time_of(first)
            # No one has acknowledged or shelved a worse alarm than the one that they saw.
            self.alarm = Alarm(self.port.name, level, self._text(zone), raised, value, True)
            self._zone = zone
            self._logged.discard(zone)
        elif not alarm.active:
            self.alarm = replace(alarm, active=True)
        if zone not in self._logged and self.alarm and not self.alarm.shelved_by:
            self._logged |= {zone, 1 if zone > 0 else -1}
            self._say(first, "CRITICAL" if level == "critical" else "ALARM", self._text(zone), level)

    def is_worst(self, zone: int, value: float) -> bool:
        return bool(self.alarm and zone * self._zone > 0 and (value - self.alarm.worst) * zone > 0)

    def peak(self, tick: int, value: float) -> None:
        self.alarm, self._unreported_peak = self.alarm and replace(self.alarm, worst=value), tick

    def report_peak(self, unless_at: int | None = None) -> None:
        if self._unreported_peak is not None and self._unreported_peak != unless_at:
            self._report(AlarmChange(self._unreported_peak, self.port.name, self.alarm, None))
            self._unreported_peak = None

    def within(self, first: int, last: int) -> None:
        if not self.alarm:
            return
        if self.alarm.active:
            self.alarm = replace(self.alarm, active=False)
            self._clear_if_done(first)
        if self._logged and (calm := self._last_beyond + ticks_in(self._calm_s, self._clock.tick_s)) <= last:
            self._say(max(calm, first), "NORMAL", f"for {self._calm_s:.0f} s")
            self._logged.clear()
            self._calm_s *= 2  # so that a port which keeps coming back is soon heard no more

    def acknowledge(self, tick: int, sender: str) -> None:
        self.report_peak()
        self.alarm = self.alarm and replace(self.alarm, acknowledged_by=sender)
        self._say(tick, "ACKNOWLEDGED", sender=sender)
        self._clear_if_done(tick)

    def shelve(self, tick: int, sender: str, until: int) -> None:
        self.report_peak()
        self.alarm = self.alarm and replace(self.alarm, shelved_by=sender, shelved_until=self._clock.time_of(until))
        self._logged.clear()
        self._say(tick, "SHELVED", f"for {self._clock.time_of(until - tick):.6g} s", sender=sender)

    def unshelve(self, tick: int, sender: str = "") -> None:
        self.report_peak()
        self.alarm = alarm = self.alarm and replace(self.alarm, shelved_by="", shelved_until=None)
        severity: EventSeverity = alarm.level if alarm and alarm.active and not alarm.acknowledged_by else "info"
        self._logged = {self._zone, 1 if self._zone > 0 else -1} if alarm and alarm.active else set()
        self._say(tick, "UNSHELVED", "", severity, sender)
        self._clear_if_done(tick)

    def _clear_if_done(self, tick: int) -> None:
        if self.alarm and self.alarm.acknowledged_by and not (self.alarm.active or self.alarm.shelved_by):
            self.report_peak()
            self.alarm, self._zone, self._logged, self._calm_s = None, 0, set(), _FIRST_CALM_S
            self._say(tick, "CLEARED")

    def _text(self, zone: int) -> str:
        limits = self._limits
        limit = {-2: limits.critical_low, -1: limits.warning_low, 1: limits.warning_high, 2: limits.critical_high}[zone]
        return f"{'>' if zone > 0 else '<'} {limit:.15g} {'' if self.port.unit == '1' else self.port.unit}".rstrip()

    def _say(self, tick: int, word: str, detail: str = "", severity: EventSeverity = "info", sender: str = "") -> None:
        name = self.port.name
        # The source gives the port's whole name, unless it is an operator.
        text = f"{word} {name if sender else name.rpartition('/')[2]} {detail}".rstrip()
        line = LogLine(self._clock.time_of(tick), "alarm", text, sender or name, severity)
        self._report(AlarmChange(tick, name, self.alarm, line))
