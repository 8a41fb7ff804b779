"""How an event reads in the log, live or from a record."""

import re
from collections.abc import Callable, Iterable

from luncosim_core.diagnostics import advice
from luncosim_core.readings import Event, LogLine

# Scripts are told who took part in these by entity ids: one, or both with a mark between them.
_NAMES_ENTITIES = re.compile(r"COLLISION_(START|END)|link\.[al]os|(enter|exit):.+")
_IDS = re.compile(r"(\d{1,9})(?:[-:](\d{1,9}))?")


def line_of_event(event: Event, path_of: Callable[[int], str | None] = lambda _: None) -> LogLine | None:
    if event.name.startswith("cmd:") and not event.source:
        return None  # the log has the operator's command itself
    detail = _other_party(event, path_of) or _value_text(event)
    return LogLine(
        event.time, "event", f"{event.name} {detail}" if detail else event.name, event.source, event.severity
    )


def _other_party(event: Event, path_of: Callable[[int], str | None]) -> str:
    """The prim that is not the event's source, without the root that all prims share."""
    if not (_NAMES_ENTITIES.fullmatch(event.name) and (ids := _IDS.fullmatch(str(event.value)))):
        return ""
    paths = (path_of(int(number)) for number in ids.groups() if number)
    return next((path.split("/", 2)[-1] for path in paths if path and path != event.source), "")


def _value_text(event: Event) -> str:
    if event.value in (True, 0, None) or event.severity == "debug":
        return ""
    return f"{event.value:.6g}" if isinstance(event.value, float) else str(event.value)


def tick_of(name: str, events: Iterable[Event]) -> int | str:
    """That of an event's first coming, or advice."""
    known = set()
    for event in events:
        if event.name == name:
            return event.tick
        known.add(event.name)
    return advice(name, sorted(known), "give a time, or an event that has come")
