"""What a case file says about where a feature's values come from."""

import re
from dataclasses import dataclass, field
from typing import Literal

from luncosim_core.diagnostics import Location
from luncosim_core.readings import Event
from luncosim_core.regexes import regex
from luncosim_runtime.verification.conditions import ports_in

# Each has a row in `takes.TAKES`, which reading a case file must not wait to import.
PortTake = Literal["first", "last", "min", "max", "mean", "integral", "duration"]
EventTake = Literal["time_of", "count_of", "occurred"]
Take = Literal["", PortTake, EventTake]  # empty means every tick

_DIFFERENCE = regex(
    r"[δ∆]|delta|diff|gradient|(?<![a-z])(?:d ?t(?:emp)?|rise|drop|change|increase|decrease|spread|swing|range|drift"
    r"|err(?:or)?|dev(?:iation)?|offset|margin|overshoot|stability|minus|above|below|over)(?![a-z])"
)


def names_a_difference(name: str) -> bool:
    """As `dT`, `tempRise` and `box gradient` do."""
    return bool(_DIFFERENCE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@dataclass(frozen=True)
class EventName:
    name: str
    source: str = ""  # any, if empty

    def matches(self, event: Event) -> bool:
        return self.names(event.name, event.source)

    def names(self, name: str, source: str) -> bool:
        return name == self.name and self.source in ("", source)

    def __str__(self) -> str:
        return f"{self.name}@{self.source}" if self.source else self.name


@dataclass(frozen=True)
class Window:
    """When a measure looks. Times are seconds from the start of the run."""

    start: EventName | float = 0.0
    stop: EventName | float | None = None
    gate: str = ""  # the port or the condition of `while`
    at_each_stop: bool = False  # it opens again as it closes

    @property
    def gate_ports(self) -> tuple[str, ...]:
        return tuple(ports_in(self.gate))

    @property
    def repeats(self) -> bool:
        return isinstance(self.start, EventName) or bool(self.gate) or self.at_each_stop


WHOLE_RUN = Window()


@dataclass(frozen=True)
class Measure:
    key: str
    at: Location
    ports: tuple[str, ...] = ()
    minus: tuple[str, ...] = ()
    norm: bool = False  # `abs`, or a list of ports
    difference: bool | None = None
    take: Take = ""
    event: EventName | None = None
    window: Window = WHOLE_RUN
    unit: str = field(default="", compare=False, repr=False)  # what the file says that its ports are in

    @property
    def ends_itself(self) -> bool:
        """Whether it has all that it needs at the start or at an event, rather than at a time."""
        start, stop = self.window.start, self.window.stop
        is_one_moment = self.take == "time_of" or (self.take == "first" and (isinstance(start, EventName) or not start))
        return is_one_moment or (isinstance(stop, EventName) and self.take not in ("count_of", "occurred"))

    @property
    def is_timed(self) -> bool:
        """Whether its window is given in times from the case's start."""
        ends = self.window.start, self.window.stop
        return any(it and not isinstance(it, EventName) for it in ends)

    @property
    def events(self) -> list[EventName]:
        return [name for name in (self.event, self.window.start, self.window.stop) if isinstance(name, EventName)]
