"""Reads the date of a scene, or of an orbit."""

from luncosim_core import dates
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.prims import Prim, Reading

EPOCH, ORBIT_EPOCH = "lunco:time:epoch", "lunco:orbit:epoch"  # each has a twin that ends in Jd
_AGREE_S = 1.0  # a Julian date with five decimals is this near


def read_epoch(reading: Reading) -> float | None:
    found: list[tuple[Prim, float]] = []

    def read(prim: Prim) -> None:
        if (date := date_of(prim, EPOCH)) is None:
            return
        first, known = found[0] if found else (prim, date)
        if _differ(date, known):
            name = EPOCH if prim.text(EPOCH) else f"{EPOCH}Jd"
            message = f"is {_shown(date)}, but the scene's date is already {_shown(known)}, on {first.path}; keep one"
            raise prim.refusal(name, message)
        found.append((prim, date))

    dated = [prim for prim in reading.prims if prim.names_in("lunco:time:")]
    for prim in dated:
        prim.ask(EPOCH)
        prim.ask(f"{EPOCH}Jd")
    reading.each([prim for prim in dated if _set_names(prim, EPOCH)] or dated, read)
    return next((date for prim, date in found if prim.text(EPOCH)), found[0][1] if found else None)


def date_of(prim: Prim, name: str) -> float | None:
    """A Julian date in TT, from the attribute that holds a date in UTC or from its twin."""
    prim.ask(name)
    prim.ask(twin := f"{name}Jd")
    heeded = _set_names(prim, name) or [name, twin]
    julian = _julian(prim, twin) if twin in heeded else None
    written = prim.value(name) if name in heeded else None
    if written is None:
        return julian
    if not isinstance(written, str):
        raise prim.refusal(name, f'is {written!r}; write `string {name} = "{dates.EXAMPLE}"`, or use {name}Jd')
    try:
        date = dates.julian_of(dates.instant_of(written))
    except dates.DateError as problem:
        raise prim.refusal(name, f"cannot be read: {problem}") from None
    if julian and _differ(date, julian):
        message = f"is {_shown(date)}, but {name}Jd, which counts in TT, is {_shown(julian)}; keep one"
        raise prim.refusal(name, message)
    return date


def _set_names(prim: Prim, name: str) -> list[str]:
    """A date that --set gives replaces the scene's, in whichever form and on whichever prim that is."""
    return [it for it in (name, f"{name}Jd") if it in prim.authored and prim.origin(it).file == COMMAND_LINE]


def _julian(prim: Prim, name: str) -> float | None:
    if dates.is_date(prim.value(name)):
        raise prim.refusal(name, f"takes a Julian date; put a date in UTC in {name.removesuffix('Jd')}")
    date = prim.number(name, 0)
    if prim.value(name) is None or (not date and name.startswith(EPOCH)):  # LunCoSim writes 0 for none
        return None
    if (kind := str(prim.opinion(name).typeName)) in ("float", "half"):
        raise prim.refusal(name, f"is a {kind}, which rounds a date by hours; make it a double")
    if not dates.JULIAN_DATES[0] <= date <= dates.JULIAN_DATES[1]:
        raise prim.refusal(name, f"is {date}; give a Julian date from the years 1700 to 2200, such as {dates.J2000}")
    return date


def _differ(first: float, second: float) -> bool:
    return abs(first - second) * dates.DAY_S > _AGREE_S


def _shown(date: float) -> str:
    return dates.shown(dates.instant_at(date))
