"""What a case file says about the log of a test."""

from collections.abc import Mapping

from msgspec import Struct

from luncosim_core import dates
from luncosim_runtime.verification.nodes import YamlNode

LOG_KEYS = ("log", "sheet", "time", "start", "max_gap", "missing", "steady", "events", "states")


class LogKeys(Struct, frozen=True):
    sheet: str = ""
    time: str = ""  # the column of times
    start: float | str = 0.0  # the log's time, or the date, from which the case counts
    max_gap: float | None = None  # seconds
    missing: tuple[float, ...] = ()  # what the logger writes when it has no reading
    steady: tuple[str, ...] = ()  # the columns that may rest at one value
    events: Mapping[str, tuple[str, ...]] = {}  # columns of text, each with all that it may say, if that is given
    states: Mapping[str, tuple[str, ...]] = {}
    has_start: bool = False
    notes: tuple[str, ...] = ()  # the columns that nothing needs to read


def read_log_keys(keys: Mapping[str, YamlNode]) -> LogKeys | None:
    """None for a case that runs a scene."""
    if "log" not in keys:
        if stray := next((key for key in LOG_KEYS if key in keys), None):
            raise keys[stray].problem(f"{stray} is about a log, and this case has none; remove it")
        return None
    if clash := next((key for key in ("scene", "set", "variants") if key in keys), None):
        raise keys[clash].problem(f"a case that judges a log runs no scene; move {clash} to a case of its own")
    max_gap = keys["max_gap"].seconds() if "max_gap" in keys else None
    if max_gap == 0:
        raise keys["max_gap"].problem("max_gap cannot be 0; give the longest time from one row to the next")
    return LogKeys(
        sheet=keys["sheet"].text() if "sheet" in keys else "",
        time=keys["time"].text() if "time" in keys else "",
        start=_start(keys["start"]) if "start" in keys else 0.0,
        max_gap=max_gap,
        missing=tuple(it.number() for it in keys["missing"].items()) if "missing" in keys else (),
        steady=_texts(keys["steady"]) if "steady" in keys else (),
        events=_columns(keys["events"]) if "events" in keys else {},
        states=_columns(keys["states"]) if "states" in keys else {},
        has_start="start" in keys,
        notes=_texts(keys["notes"]) if "notes" in keys else (),
    )


def log_epoch(keys: LogKeys, case: YamlNode) -> float:
    """The Julian date from which the case counts. The log is not asked, since a record or a study does not hold it."""
    if not isinstance(keys.start, str):
        raise case.problem(f"this case has dates, so it must say when it begins; add 'start', as {dates.EXAMPLE}")
    return dates.julian_of(dates.instant_of(keys.start))


def _start(node: YamlNode) -> float | str:
    if node.is_date():
        node.instant()
        return node.text()
    return node.signed_seconds()


def _texts(node: YamlNode) -> tuple[str, ...]:
    return tuple(it.text() for it in node.items())


def _columns(node: YamlNode) -> dict[str, tuple[str, ...]]:
    if node.is_mapping:
        return {name: _texts(each) for name, each in node.mapping().items()}
    return dict.fromkeys(_texts(node), ())
