"""Other ways to read a clause's measures, which its words ask for. A pass stands only if it holds under each."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from msgspec import Struct

from luncosim_core.regexes import regex
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import MEANS, at_their_best, bound_of, breaking_ways, limit_on
from luncosim_runtime.verification.measures import WHOLE_RUN, EventName, Measure, Take, Window

_HIGH, _LOW = {"peak", "max", "maximum", "highest"}, {"min", "minimum", "lowest"}
_STARTS, _ENDS = {"initial", "first", "start"}, {"final", "last", "end"}
_MOMENTS = _STARTS | _ENDS | {"ends", "starts", "launch", "landing", "touchdown", "finish"}
_MOMENTS |= {"steady", "settled", "settles", "after", "initially", "finally", "remaining", "left"}
_REACHED = {"reach", "reaches", "reached", "attain", "achieve", "once", "eventually", "some", "best"}
# For each take, the word that says it is meant, and all that do.
_SAID = {
    "mean": ("mean", MEANS | {"duty", "fraction", "share", "rms"}),
    "first": ("initial", _MOMENTS),
    "last": ("final", _MOMENTS),
    "max": ("peak", _REACHED | _HIGH),
    "min": ("lowest", _REACHED | _LOW | {"closest", "nearest"}),
}
_ALWAYS = regex(r"\b(?:never|always|instantaneous|throughout|at (?:all times|any time|no time))\b", re.IGNORECASE)
# "Shall not be less than" may be said of a goal, such as the data to send.
_HOLDS = regex(
    r"\b(?:whenever|(?:shall|must) (?:stay|remain|not (?:exceed|reach|fall|drop|rise|go|become|be(?! less| fewer))))\b",
    re.IGNORECASE,
)
_NO_GOAL = regex(r"\b(?:(?:never|not) (?:reach|attain)|(?<!least )once)\b", re.IGNORECASE)
_OF_THE_RUN = regex(r"\b(?:(?:in|during|of|over) )?the (?:whole |entire )?(?:mission|run|case)\b", re.IGNORECASE)
_PHASES = {"if", "when", "whenever", "while", "unless", "until", "after", "once", "except", "during", "before", "since"}
_PHASES |= {"in", "on", "at", "from", "to", "for", "between", "following", "past", "under", "with", "throughout"}
_PHASES |= {"night", "day", "daytime", "eclipse", "cruise", "descent", "ascent", "flight", "idle", "standby", "phase"}
_COMPARING = regex(r"\b(?:at (?:most|least|or)|(?:up|equal) to|(?:be|stay|remain) under)\b", re.IGNORECASE)
_ONSETS = {"on", "start", "started", "begin", "began", "begun"}
_FINISHES = {"end", "ended", "done", "complete", "stop", "stopped"}
_BEFORE = {"to", "until", "before", "for"}
IMPACTS = {"landing", "landed", "touchdown", "impact"}
_BLOWS = {"load", "loads", "shock", "force", "acceleration", "deceleration"}
# Of a quantity with a unit. A share, as in "at most 40 % of the time", is a mean.
_CEILING = regex(
    r"\b(?:no more than|not more than|at most|(?<!no )(?<!not )less than)(?= [\d.,]+ ?(?!per|of )[A-Za-z])"
)
_SPREAD = {"over", "across", "sustained", "overall"}
_DURING = regex(r"\b(while|after|once|during|when) ([^,.;]*?)(?:[,.;]| shall| must|$)", re.IGNORECASE)
_SWITCHED = regex(r"\b(?:while|when|whenever) [^,.;]*?(?:is|are) (?:on|off|active|running)\b", re.IGNORECASE)
_OWN_END = regex(
    rf"\b(?:(?:at|by) (?:the|its) )?(?:{'|'.join(_STARTS | _ENDS)})(?:s|ly)?\b(?: of the (?:test|log)\b)?+(?! of)",
    re.IGNORECASE,
)
_COUNTED_FROM = regex(r"\bwithin\b.* of ", re.IGNORECASE)
_AT_AN_END = regex(r"\bat (?:the|its) (start|end)\b", re.IGNORECASE)


class Suspicion(Struct, frozen=True):
    """If that clause fails, the one that was written is no pass."""

    clause: Clause
    what: str
    fix: str
    measures: tuple[Measure, ...] = ()  # to read in place of those with the same keys, or beside them
    if_still: bool = False  # it counts only if what was measured never moved
    if_below: float = math.inf  # it counts only if what was measured never grew to that size
    if_one_sided: bool = False  # it counts only if no clause of the case limits the measure the other way
    may_settle: bool = False  # it does not count if the scene only starts outside the limit, and comes in for good


def name_of(measure: Measure) -> set[str]:
    return words_of(measure.key.rpartition(".")[2])


def is_of_the_end(attribute: str) -> bool:
    """By the word with which a name asks for `take: last`. In a longer name, it may be of a stage or a phase."""
    words = words_of(attribute.rpartition(".")[2])
    return _SAID["last"][0] in words and len(words) <= 2 and words.isdisjoint(_HIGH | _LOW)


def are_on_and_off(start: EventName, stop: EventName) -> bool:
    """Whether they are named as the ends of something that lasts. A response to an event may be instant."""
    return bool(words_of(start.name) & _ONSETS and words_of(stop.name) & {*_FINISHES, "off"})


def rereadings(
    clause: Clause, measures: Mapping[str, Measure], own: str, text: str, is_conditional: bool
) -> Iterator[Suspicion]:
    """`own` is the part of the text that is about this clause."""
    yield from _at_every_moment(clause, measures, own, text)
    yield from _at_every_repeat(clause, measures, text)
    for measure in measures.values() if len(measures) == 1 else ():
        yield from _at_the_other_end(clause, measure, own)
        yield from _in_another_window(clause, measure, text, is_conditional)


def _at_every_moment(clause: Clause, measures: Mapping[str, Measure], own: str, text: str) -> Iterator[Suspicion]:
    if len({(it.ports, it.minus) for it in measures.values()}) < len(measures):
        return  # it compares two moments of one port
    best = at_their_best(clause, measures)
    narrow = [it for key, it in measures.items() if it.take in ("first", "last", "mean") or key in best]
    unasked = [(it, why) for it in narrow if (why := _why_every_moment(clause, it, own, text))]
    if unasked:
        measure, why = unasked[0]
        conditions = {key for it in clause.premises for key in it.measures if measures[key].take in ("min", "max")}
        keys = sorted(conditions | {it.key for it, _ in unasked})
        fix = f"remove 'take', or if it is meant, put '{_SAID[measure.take][0]}' in the attribute's name ({measure.at})"
        what = f"{why}, but 'take: {measure.take}' hides other values"
        yield Suspicion(clause, what, fix, tuple(replace(measures[key], take="") for key in keys))


def _why_every_moment(clause: Clause, measure: Measure, own: str, text: str) -> str:
    name, meant = name_of(measure), _SAID[measure.take][1]
    if name & meant:
        return ""
    ways = breaking_ways(clause, measure.key)
    if name & (_HIGH if ways == {1} else _LOW if ways == {-1} else set()):
        return f"{measure.key} is named as an extreme"
    if measure.take in ("first", "last") and measure.window != WHOLE_RUN:
        return ""  # its window names the moment
    # "Shall not exceed" yields to a moment that is named anywhere in the text; "never" only to one beside it.
    for pattern, scope in ((_ALWAYS, own), (_HOLDS, text)):
        if (said := pattern.search(own)) and not words_of(_NO_GOAL.sub("", scope)) & meant:
            return f"its text says '{said[0]}'"
    if measure.take == "mean" and (said := _CEILING.search(own)) and not words_of(text) & (meant | _SPREAD):
        return f"its text says '{said[0]}'"
    return ""


def _at_the_other_end(clause: Clause, measure: Measure, own: str) -> Iterator[Suspicion]:
    if measure.take not in ("first", "last") or measure.window != WHOLE_RUN:
        return
    said = name_of(measure) & (_STARTS | _ENDS)
    said = said or {it.lower() for it in _AT_AN_END.findall(own)} | words_of(own) & {"initial", "final"}
    other: Take = "last" if measure.take == "first" else "first"
    if said and said <= (_ENDS if other == "last" else _STARTS):
        what = f"its name or text says '{min(said)}', but {measure.key} has 'take: {measure.take}'"
        yield Suspicion(clause, what, f"take the {other} ({measure.at})", (replace(measure, take=other),))


def _in_another_window(clause: Clause, measure: Measure, text: str, is_conditional: bool) -> Iterator[Suspicion]:
    window, key = measure.window, measure.key
    if measure.take == "mean" and window == WHOLE_RUN and not is_conditional and (said := _SWITCHED.search(text)):
        what = f"its text says '{said[0]}', but {key} is the mean of the whole case"
        yield Suspicion(clause, what, f"add 'while', or 'from' and 'to' ({measure.at})", (replace(measure, take=""),))
    if window == WHOLE_RUN or window.gate or measure.take not in ("", "min", "max", "mean"):
        return
    if at_their_best(clause, {key: measure}):
        return
    if isinstance(window.stop, EventName) and not window.start and _asks_past(window.stop, measure, text):
        what = f"its text asks about the time after {window.stop}, but {key} is read only before it"
        after = replace(measure, window=Window(window.stop))
        yield Suspicion(clause, what, f"write 'from' for 'to' ({measure.at})", (after,))
    if names_no_phase(text, measure, measure.events):
        may_settle = len(measure.ports) == 1 and not (measure.minus or measure.take == "mean" or _ALWAYS.search(text))
        what = f"its text names no phase, but {key} is read in only a part of the case"
        fix = f"remove 'from' and 'to', or if that part is meant, say 'after' or 'during' in the text ({measure.at})"
        yield Suspicion(clause, what, fix, (replace(measure, window=WHOLE_RUN),), may_settle=may_settle)


def names_no_phase(text: str, measure: Measure, events: Iterable[EventName] = ()) -> bool:
    """Whether it demands something at all times. To name one of those events is to name a phase."""
    words = words_of(_COMPARING.sub("", _ALWAYS.sub("", _OF_THE_RUN.sub("", text)))) | name_of(measure)
    is_named = any(_has_stems(words, words_of(it.name) - _ONSETS - _FINISHES) for it in events)
    return bool(words & {"shall", "must"} or _ALWAYS.search(text)) and not (is_named or words & (_PHASES | _MOMENTS))


def is_of_whole_log(text: str, measure: Measure) -> bool:
    """Whether it names no phase but the start or the end that its take reads, and no moment to count a time from."""
    if measure.take == "time_of" and _COUNTED_FROM.search(text):
        return False
    if measure.take in ("first", "last"):
        text = _OWN_END.sub("", _OF_THE_RUN.sub("", text))
        measure = replace(measure, key=" ".join(name_of(measure) - _STARTS - _ENDS))
    return names_no_phase(text, measure)


def _asks_past(event: EventName, measure: Measure, text: str) -> bool:
    """Whether the text is about what that event begins."""
    named = words_of(event.name)
    for said in _DURING.finditer(text):
        words = words_of(said[2])
        is_begun = named & _ONSETS and "off" not in words and _has_stems(words, named - _ONSETS)
        if (is_begun or (named <= words and said[1].lower() not in ("during", "when"))) and not words & {
            *_BEFORE,
            "not",
        }:
            return True
    words = words_of(text) | name_of(measure)
    return bool(named & IMPACTS and words & IMPACTS and words & _BLOWS and not words & _BEFORE)


def _has_stems(words: set[str], stems: set[str]) -> bool:
    """As "driving" has "drive"."""
    return bool(stems) and all(any(word.startswith(it.removesuffix("e")) for word in words) for it in stems)


def _at_every_repeat(clause: Clause, measures: Mapping[str, Measure], text: str) -> Iterator[Suspicion]:
    """The time between two `time_of` is that between their first events alone."""
    bound = bound_of(clause)
    if not (text and bound and bound.side.operator == "-") or clause.premises:
        return
    ends = [measures[it.name] for it in bound.side.operands if it.operator == "measure"]
    if [(it.take, it.window) for it in ends] != [("time_of", WHOLE_RUN)] * 2:
        return
    end, start = ends
    if start.event and not (words_of(text) | name_of(start) | name_of(end)) & {"first", "initial"}:
        each = replace(end, take="duration", event=None, window=Window(start.event, end.event))
        what = f"{start.event} comes again, but 'time_of' reads only the first"
        fix = f"take the duration from {start.event} to {end.event}, or say 'first' in the text ({end.at})"
        yield Suspicion(limit_on(bound.side.operands[0], bound.is_ceiling, bound.limit), what, fix, (each,))
