"""The ports whose own values a script compares with a fixed number."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units import terms as t


class Level(NamedTuple):
    port: t.Term
    level: float  # of the port
    is_size: bool


class ComparedLevel(NamedTuple):
    slot: int
    unit: Unit | None
    level: float  # of the port
    is_size: bool


def levels_of(start: Level, given: Mapping[t.Term, t.Term], ports: Container[t.Term]) -> Iterator[Level]:
    """Back from a value, through variables, extremes and arithmetic with numbers. `given` has the variables' values."""
    pending, seen = [start], {start.port}
    for it in pending:
        if it.port in ports:
            yield it
        steps = [it._replace(port=given[it.port])] if it.port in given else _steps(it)
        pending += (fresh := [step for step in steps if step.port not in seen or step.port in ports])
        seen.update(step.port for step in fresh)


def _steps(it: Level) -> list[Level]:
    match it.port:
        case t.Choice(options) | t.Operation("min" | "max", options):
            return [it._replace(port=each) for each in options]
        case t.Operation("abs", [only]):
            return [it._replace(port=only, is_size=True)]
        case t.Sum(summands):
            numbers = [(t.number_of(each), negated) for each, negated in summands]
            rest = [pair for pair, (number, _) in zip(summands, numbers, strict=True) if number is None]
            level = it.level - sum(-number if negated else number for number, negated in numbers if number)
            if len(rest) == 1:  # a size about another zero is not the port's
                return [Level(rest[0][0], -level if rest[0][1] else level, it.is_size and level == it.level)]
        case t.Operation("*", [left, right]):
            pairs = ((left, t.number_of(right)), (right, t.number_of(left)))
            return [Level(value, it.level / gain, it.is_size) for value, gain in pairs if gain]
        case t.Operation("/", [left, right]) if below := t.number_of(right):
            return [Level(left, it.level * below, it.is_size)]
    return []
