"""What the text's figure is of, where the measure gives something else: a percentage, a change or an interval."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import Bound, bound_of, limit_on
from luncosim_runtime.verification.measures import WHOLE_RUN, EventName, Measure, Window
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import Suspicion, name_of
from luncosim_sysml import Term

_RISES = {"rise", "warm", "heat", "increase", "grow", "climb", "gain"}
_CHANGES = {"drop", "fall", "cool", "decrease", "change"}
_NO_SHARE = 2.0  # a plain number this high is hardly a share of a whole
_BY = re.compile(rf"\b(?:shall|must) (?:not )?({'|'.join(sorted(_RISES | _CHANGES))}) (?:up |down )?by\b")
_SINCE = re.compile(r"\b(?:from|after|since|following) ([^,.;]*)", re.IGNORECASE)


def misplaced_figures(clause: Clause, probe: MeasureProbe, own: str, events: Iterable[str]) -> Iterator[Suspicion]:
    """`own` is the part of the text that is about this clause. `events` are those that the scene can raise."""
    if (bound := bound_of(clause)) and bound.side.operator == "measure" and not clause.premises:
        yield from _as_a_ratio(bound, probe.measure, own)
        yield from _as_a_change(bound, probe, own)
        yield from _as_an_interval(clause, bound, probe.measure, own, events)


def _as_a_ratio(bound: Bound, measure: Measure, own: str) -> Iterator[Suspicion]:
    """A port that goes above 1 holds a percentage as a plain number."""
    if not measure.ports or bound.side.unit.text not in ("", "1"):
        return
    for figure in (it for it in figures_in(own) if (unit := unit_of(it["unit"] or "")) and unit.text == "%"):
        if not (bound.is_ceiling or bound.side.unit.text) and math.isclose(number_of(figure), 100 * bound.limit):
            clause = limit_on(bound.side, False, number_of(figure), limit_on(bound.side, False, _NO_SHARE).options)
            what = f"its text says {figure[0]}, but {measure.key} looks like a percentage, as it is far above 1"
            yield Suspicion(clause, what, "give its port the unit % or 1, and write the limit in %")
        elif bound.is_ceiling and number_of(figure) == bound.limit > 1:
            clause = limit_on(bound.side, True, bound.limit / 100, limit_on(bound.side, True, 1.0).options)
            what = f"its text says {figure[0]}, but {measure.key} looks like a ratio, as it is never above 1"
            fix = f"write {bound.limit:g} ['%'], and if the port holds a percentage, give it that unit"
            yield Suspicion(clause, what, fix, (replace(measure, take=measure.take or "max"),))


def _as_a_change(bound: Bound, probe: MeasureProbe, own: str) -> Iterator[Suspicion]:
    """A port that holds the change itself starts at 0, and so reads the same."""
    measure, side = probe.measure, bound.side
    said = set(_BY.findall(own)) or (name_of(measure) & {"rise", "drop", "change"} if probe.is_level else set())
    if not said or measure.minus or measure.take not in ("", "min", "max", "last") or bound.limit <= 0:
        return
    first = replace(measure, key=f"{measure.key} at first", take="first")
    start = Term("measure", "number", name=first.key, unit=side.unit, measures=frozenset([first.key]))
    change = Term("-", "number", (side, start), unit=side.unit, measures=side.measures | start.measures)
    if not said <= _RISES:
        change = Term("abs", "number", (change,), unit=side.unit, measures=change.measures)
    what = f"its name or text asks for a change, but {measure.key} is a level"
    fix = f"measure the first value too, and limit the difference ({measure.at})"
    yield Suspicion(limit_on(change, bound.is_ceiling, bound.limit), what, fix, (first,))


def _as_an_interval(
    clause: Clause, bound: Bound, measure: Measure, own: str, events: Iterable[str]
) -> Iterator[Suspicion]:
    if measure.take != "time_of" or not measure.event or measure.window != WHOLE_RUN or bound.is_ceiling:
        return
    since = words_of(" ".join(_SINCE.findall(own)))
    for name in sorted(set(events) - {measure.event.name}):
        if words_of(name) <= words_of(own) and words_of(name) & since:
            again = replace(measure, take="duration", event=None, window=Window(EventName(name), measure.event))
            what = f"its text counts from {name}, but 'time_of' counts from the start of the run"
            yield Suspicion(clause, what, f"take the duration from {name} to {measure.event} ({measure.at})", (again,))
