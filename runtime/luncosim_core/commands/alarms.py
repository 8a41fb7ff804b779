"""Limits on ports, and the alarms that they raise."""

from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command
from luncosim_core.readings import AlarmLevel

LONGEST_SHELF_S = 30 * 86_400  # a lunar day


class Limits(Struct, frozen=True, omit_defaults=True):
    """In the port's unit. A value on a limit is within it."""

    warning_low: float | None = None
    warning_high: float | None = None
    critical_low: float | None = None
    critical_high: float | None = None

    def breach(self, value: float) -> tuple[AlarmLevel, bool] | None:
        """The worst level that a value is beyond, and whether it is too high."""
        for level, low, high in (
            ("critical", self.critical_low, self.critical_high),
            ("warning", self.warning_low, self.warning_high),
        ):
            if (high is not None and value > high) or (low is not None and value < low):
                return "critical" if level == "critical" else "warning", high is not None and value > high
        return None


class Alarm(Struct, frozen=True):
    port: str
    level: AlarmLevel  # the worst since it was raised
    text: str  # such as "> 340 K"
    raised: float  # mission time
    worst: float
    active: bool  # the port is still beyond a limit
    acknowledged_by: str = ""
    shelved_by: str = ""
    shelved_until: float | None = None  # mission time


class ListLimits(Command[dict[str, Limits]], frozen=True):
    """The limits that the scene sets, by port."""


class ListAlarms(Command[list[Alarm]], frozen=True):
    """The alarms that are active, latched or shelved, the most urgent first."""

    operators_only = True


class AcknowledgeAlarm(Command[None], frozen=True):
    """Acknowledge a port's alarm, or every alarm. It clears once the port is back within its limits."""

    changes_run = operators_only = True
    needs_control = False
    port: str = ""


class ShelveAlarm(Command[None], frozen=True):
    """Silence a port's alarm for some seconds of mission time. Zero brings it back."""

    changes_run = operators_only = True
    port: str
    seconds: Annotated[float, Meta(ge=0, le=LONGEST_SHELF_S)] = 300.0
