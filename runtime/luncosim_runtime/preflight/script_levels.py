"""The ports whose own values a script compares with a fixed number."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units import terms as t


class Level(NamedTuple):
    port: t.Term
    level: float  # of the port
    is_size: bool
    is_written: bool  # as a limit. Not the other sign of one on a size, nor the mark of a variable that is unset


class ComparedLevel(NamedTuple):
    slot: int
    unit: Unit | None
    level: float  # of the port
    is_size: bool
    is_written: bool


def levels_of(start: Level, given: Mapping[t.Term, t.Term], is_read: Callable[[t.Term], bool]) -> Iterator[Level]:
    """Back from a value, through variables, extremes and arithmetic with numbers. `given` has the variables' values."""
    pending, seen = [start], {start.port}
    for it in pending:
        if is_read(it.port):
            yield it
        steps = [it._replace(port=given[it.port])] if it.port in given else _steps(it)
        pending += (fresh := [step for step in steps if step.port not in seen or is_read(step.port)])
        seen.update(step.port for step in fresh)


def changes_of(start: Level, given: Mapping[t.Term, t.Term], is_read: Callable[[t.Term], bool]) -> Iterator[Level]:
    """As `levels_of`, where the value is a port less an earlier reading of that port."""

    def is_difference(term: t.Term) -> bool:
        return isinstance(term, t.Sum) and not _steps(start._replace(port=term))

    for it in levels_of(start, given, is_difference):
        match it.port:
            case t.Sum([(now, False), (then, True)]):
                own, earlier = (list(levels_of(it._replace(port=each), given, is_read)) for each in (now, then))
                is_alike = len({(each.port, each.level) for each in (*own, *earlier)}) == 1
                yield from own if earlier and is_alike else ()


def _steps(it: Level) -> list[Level]:
    match it.port:
        case t.Choice(options) | t.Operation("min" | "max", options):
            is_mark = any(number is not None and number <= it.level <= 0 for number in map(t.number_of, options))
            return [it._replace(port=each, is_written=it.is_written and not is_mark) for each in options]
        case t.Operation("abs", [only]):
            return [it._replace(port=only, is_size=True)]
        case t.Sum(summands):
            numbers = [(t.number_of(each), negated) for each, negated in summands]
            rest = [pair for pair, (number, _) in zip(summands, numbers, strict=True) if number is None]
            level = it.level - sum(-number if negated else number for number, negated in numbers if number)
            if len(rest) == 1:  # a size about another zero is not the port's
                return [
                    Level(rest[0][0], -level if rest[0][1] else level, it.is_size and level == it.level, it.is_written)
                ]
        case t.Operation("*", [left, right]):
            pairs = ((left, t.number_of(right)), (right, t.number_of(left)))
            return [it._replace(port=value, level=it.level / gain) for value, gain in pairs if gain]
        case t.Operation("/", [left, right]) if below := t.number_of(right):
            return [it._replace(port=left, level=it.level * below)]
    return []
