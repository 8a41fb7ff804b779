"""What the command line, the console and the reports all say of a requirement's result."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Decimal, localcontext

from luncosim_core import readable
from luncosim_core.coverage import Entry, Signoff
from luncosim_core.readings import RequirementResult, Status

TEST = "test"
ANALYSIS = "analysis"
BY_ANALYSIS = f"{ANALYSIS} of the model alone, so there is no record"
PROVISIONAL = "provisional"
UNTIL_VERIFIED = "not coverage until `verify` confirms it"
_LONGEST_START = 40


def is_provisional(result: RequirementResult) -> bool:
    return result.provisional and result.status == "pass" and not result.pending


def short_name(result: RequirementResult) -> str:
    """What stands beside its id: its title, its name, or if that is only the id again, the start of its text."""
    name, text = result.name.rpartition("::")[2], " ".join(result.text.split())
    if name == result.id and text:
        name = text if len(text) <= _LONGEST_START else f"{text[:_LONGEST_START].rsplit(' ', 1)[0]}..."
    return " ".join(result.title.split()) or name


def is_signed(result: RequirementResult) -> bool:
    """Whether a person, and no run, gave the status."""
    is_unexplained = result.status == "fail" and not (result.case or result.analysis)
    return result.elsewhere or result.status == "waived" or is_unexplained


def tally(results: Sequence[RequirementResult], order: Iterable[Status] = ()) -> str:
    """Such as `3 of 4 requirements pass (1 by sign-off), 1 fail`."""
    counts = Counter(dict.fromkeys(order, 0))
    counts.update(result.status for result in results)
    signed = sum(result.elsewhere and result.status == "pass" for result in results)
    kinds = "; ".join(filter(None, [f"{signed} by sign-off" * bool(signed), provisional_total(results)]))
    others = "".join(f", {count} {status}" for status, count in counts.items() if count and status != "pass")
    return f"{counts['pass']} of {len(results)} requirements pass{f' ({kinds})' * bool(kinds)}{others}"


def provisional_total(results: Iterable[RequirementResult]) -> str:
    count = sum(map(is_provisional, results))
    return f"{count} {PROVISIONAL}: {UNTIL_VERIFIED}" * bool(count)


def methods(entry: Entry) -> str:
    """Those that were used, or until then those that the model asks for. An analysis is always called one."""
    signed = [it.method for it in entry.signoffs if it.status != "waived" and not set_aside(it)]
    if entry.result.analysis:
        return ", ".join(dict.fromkeys([ANALYSIS, *signed]))
    used = [method(found.result) for found in entry.evidence]
    stated = entry.statement.methods
    if used == ["simulation"] * len(used) and stated == ("analyze",) and not signed:  # a simulation is one
        return stated[0]
    return ", ".join(dict.fromkeys(used + signed or stated))


def method(result: RequirementResult) -> str:
    """Of one case's result."""
    return ANALYSIS if result.analysis else TEST if result.log else "simulation"


def set_aside(signoff: Signoff) -> str:
    """Why it no longer counts, if it does not."""
    return "lapsed" if signoff.lapsed else "superseded" * signoff.superseded


def exercised(result: RequirementResult) -> str:
    """For how long a pass could have failed."""
    time = result.exercised
    if time is None or result.status != "pass" or result.analysis:
        return ""
    scale = readable.scale_for(time, "s")
    return readable.quantity(time, "s", 2 if scale.size < 1 and scale.of(time) < 9.95 else 4 if scale.size == 1 else 3)


def margin(result: RequirementResult, digits: int) -> str:
    """With its uncertainty if it has one, but without the unit. `digits` is the most that it needs by itself."""
    value, spread = result.margin, result.uncertainty
    if value is None:
        return ""
    if spread is None:
        return f"{value + 0.0:.{digits}g}"
    if not (spread and math.isfinite(spread) and math.isfinite(value)):
        return f"{value + 0.0:.{digits}g} ± {spread:g}"
    return _plus_or_minus(Decimal(f"{value:.12g}"), Decimal(f"{spread:.12g}"), digits)


def _plus_or_minus(value: Decimal, spread: Decimal, digits: int) -> str:
    """Both to the first digit of the spread, which is rounded up. More if that would hide which is the larger."""
    place = (
        max(min(spread.adjusted(), max(0, value.adjusted() - 1)), value.adjusted() - digits + 1)
        if value
        else spread.adjusted()
    )
    with localcontext(prec=40):
        while True:
            step = Decimal(1).scaleb(place)
            shown, bound = value.quantize(step), spread.quantize(step, ROUND_CEILING)
            if (abs(shown) > bound) == (abs(value) > spread) and (shown or 10**6 * abs(value) < spread):
                break
            place -= 1
    if place >= -6 and max(abs(shown), bound) < 10**7:
        return f"{shown:zf} ± {bound:f}"
    return f"{f'{shown:e}' if shown else 0} ± {bound:e}".replace("e+", "e")
