"""Readers of the values that options take. Each refuses with what to write instead."""

import argparse
import math
import re


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no = and value")
    return name.strip(), value.strip()


def signed_seconds(text: str) -> float:
    return -seconds(text[1:]) if text.startswith("-") else seconds(text)


def seconds(text: str) -> float:
    from luncosim_core.durations import LONGEST_S, duration

    if (length := duration(text)) is None:
        message = f"{text!r} is not a time from 0 to {LONGEST_S:g} s; write it as 90, 1.5min, 2h, 18d or 01:30"
        raise argparse.ArgumentTypeError(message)
    return length


def moment(text: str) -> float | str:
    """A date stays text until the scene's own is known."""
    from luncosim_core import dates

    try:
        return dates.iso(dates.instant_of(text)) if dates.is_date(text) else seconds(text)
    except dates.DateError as problem:
        raise argparse.ArgumentTypeError(str(problem)) from None


def metres(text: str) -> float:
    try:
        length = float(text.removesuffix("km").removesuffix("m")) * (1000 if text.endswith("km") else 1)
    except ValueError:
        length = math.nan
    if not 0 <= length < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length from 0; write it as 2, 400m or 4km")
    return length


def speed(text: str) -> float:
    from luncosim_core.units import UnitError, conversion, parse_unit

    number, unit = re.split(r"(?=[a-df-z]|$)", text, maxsplit=1)
    try:
        return float(number) * (conversion(parse_unit(unit.strip()), parse_unit("m/s"))[0] if unit else 1)
    except (ValueError, UnitError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a speed; write it as 0.01, 1cm/s or 36m/h") from None


def operator_name(text: str) -> str:
    from luncosim_core.commands.shifts import NAME_RULE, is_name

    if text and not is_name(text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} cannot be a name; use {NAME_RULE}")
    return text.strip()


def filled(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("this cannot be empty")
    return text


def percentage(text: str) -> float:
    """0.8 is a share. As a percentage it would let nearly anything through."""
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage; write 80, 80% or 0.8 for four in five")
    return percent * 100 if percent <= 1 and not text.strip().endswith("%") else percent


def whole(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0, of at most 18 digits")
    return int(text)
