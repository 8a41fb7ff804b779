"""Clauses and measures that look copied and left unchanged, so that something else goes unchecked."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from luncosim_core.diagnostics import NOWHERE
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.limits import bound_of, breaking_ways
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.tautologies import repeated_measure


def copies(
    binding: Binding, clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe], unread: Sequence[Measure]
) -> dict[Clause, str]:
    """Of all that a case requires. `unread` has the measures that nothing reads."""
    measured = [it for it in dict.fromkeys(clauses) if it.measures]
    return dict((*_twin_measures(binding, measured), *(_repeats(measured, probes, unread) if unread else ())))


def _repeats(
    clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe], unread: Sequence[Measure]
) -> Iterator[tuple[Clause, str]]:
    def kind(key: str) -> object:
        return unit.dimension if key in probes and (unit := probes[key].source.unit) else ()

    spare = {kind(it.key): it for it in reversed(unread)}
    alike: dict[str, list[Clause]] = defaultdict(list)
    for clause in clauses:
        if key := repeated_measure(clause.terms) or _repeated_option(clause):
            yield clause, f"it takes {key} twice, and nothing reads {unread[0].key} ({unread[0].at}); check the terms"
        # Of two limits on one side of a value, one is idle. That is a sign only if the unread one could take its place.
        bound = bound_of(clause) if kind(min(clause.measures)) in spare else None
        options = [(term_key(bound.side), bound.is_ceiling)] if bound else map(term_key, clause.options)
        alike[repr((list(map(term_key, clause.premises)), list(options)))].append(clause)
    for clause in (it for group in alike.values() if group[1:] for it in group):
        key = min(clause.measures)
        lost = spare.get(kind(key), unread[0])
        yield clause, f"{key} is checked twice, and nothing reads {lost.key} ({lost.at}); check it, or remove it"


def _repeated_option(clause: Clause) -> str:
    forms = [repr(term_key(it)) for it in clause.options]
    twice = (it for it, form in zip(clause.options, forms, strict=True) if it.measures and forms.count(form) > 1)
    return next((min(it.measures) for it in twice), "")


def _twin_measures(binding: Binding, clauses: Sequence[Clause]) -> Iterator[tuple[Clause, str]]:
    """Two attributes of one part that are measured alike. One port at every moment may be both sides of a band."""
    readers: dict[str, list[Clause]] = defaultdict(list)
    for clause in clauses:
        for key in clause.measures:
            readers[key].append(clause)
    alike: dict[object, dict[str, Measure]] = defaultdict(dict)
    for feature, measure in binding.measures.items():
        # A value that the model fixes is checked against its measure.
        value = binding.world.value_of(feature) if measure.key in readers else None
        if feature.is_of_part and measure.key in readers and not (value and value.fixed):
            alike[feature.parent, dataclasses.replace(measure, key="", at=NOWHERE)][measure.key] = measure
    for first, second, *more in (list(it.values()) for it in alike.values() if len(it) > 1):
        ways = [{way for it in readers[key] for way in breaking_ways(it, key)} for key in (first.key, second.key)]
        if first.take or more or ways[0] & ways[1]:
            fix = "correct one, or if they are one value, use one attribute for both"
            why = f"{first.key} and {second.key} have the same measure; {fix} ({second.at})"
            yield from ((clause, why) for it in (first, second, *more) for clause in readers[it.key])
