"""The event bus."""

from collections.abc import Callable

from luncosim_core.readings import Event, EventSeverity
from luncosim_runtime.cosim.clock import Clock

EventValue = bool | int | float | str | None


class EventBus:
    SAVED = ("names", "unsampled", "undelivered")

    def __init__(self, clock: Clock, listener: Callable[[Event], None]) -> None:
        self._clock = clock
        self.listener = listener
        self.names: set[str] = set()  # of all that have been raised
        self.unsampled: list[Event] = []  # the tape empties this
        self.undelivered: list[Event] = []  # the scripts' pass takes these as it starts

    def raise_event(self, name: str, source: str, value: EventValue, severity: EventSeverity = "info") -> None:
        self.send(Event(self._clock.tick, self._clock.time, name, source, severity, value))

    def send(self, event: Event) -> None:
        self.names.add(event.name)
        self.unsampled.append(event)
        self.undelivered.append(event)
        self.listener(event)
