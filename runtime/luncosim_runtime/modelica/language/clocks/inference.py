"""The clock of each partition, as exact fractions of a base clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import isfinite

from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.clocks.partitions import Partition, Partitions
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.scalars import plain
from luncosim_runtime.modelica.language.variables import settled_item
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.sets import Sets
from luncosim_runtime.modelica.translate.symbolic import key

Link = tuple[uses.Conversion, Partition, Partition]  # from the argument's to the result's
_FINEST = 10**9  # parts of a second that a Real interval is taken to be a whole number of


class Timing(Struct, frozen=True):
    """It ticks at `shift`, and then every `period`. Both count ticks of the base, or seconds if there is none."""

    base: uses.Source | None
    period: Fraction
    shift: Fraction = Fraction(0)

    def __str__(self) -> str:
        unit = "ticks of its base clock" if self.base else "s"
        return f"every {float(self.period):g} {unit}" + f" from {float(self.shift):g}" * bool(self.shift)


def infer(partitions: Partitions, context: Context) -> Iterator[tuple[Partition, Timing, set[str]]]:
    """Each with the solver methods that it may use."""
    conversions = (it for it in partitions.uses if isinstance(it, uses.Conversion) and it.name != "noClock")
    families, links = Sets[Partition](), defaultdict[Partition, list[Link]](list)
    for partition in partitions:
        families.lead(partition)
    for use in conversions:
        source, result = partitions.of(use.source), partitions.of(use.symbol)
        families.join(source, result)
        for end in (source, result):
            links[end].append((use, source, result))
    for family in families.groups():
        timings = _propagated(_stated(family, context), links)
        for partition in family:
            if partition not in timings:
                what = f"nothing decides the clock of {partition.named.name}"
                remedy = "give it one, as in `sample(u, Clock(0.1))`, or state the factor of a conversion"
                raise invalid(what, remedy, partition.named.at)
        for link in (it for partition in family for it in links[partition] if it[0].amount is None):
            _check_factor(link[0], timings[link[1]], timings[link[2]])
        shared = _methods(family)
        yield from ((it, timings[it], _methods([it]) or shared) for it in family)


def _methods(family: Sequence[Partition]) -> set[str]:
    return {it.method for each in family for it in each.uses if isinstance(it, uses.Solver) and it.method}


def _stated(family: Sequence[Partition], context: Context) -> dict[Partition, Timing]:
    sources = [(each, it) for each in family for it in each.uses if isinstance(it, uses.Source)]
    if len({_identity(it) for _, it in sources}) == 1:
        first = sources[0][1]
        period = plain(first.period) if isinstance(first, uses.Periodic) else first
        # An interval that is a parameter stays one, unless it has to be compared with another.
        if not isinstance(period, Fraction | float) or (isinstance(period, float) and not _simple(period)):
            return {partition: Timing(first, Fraction(1)) for partition, _ in sources}
    found: dict[Partition, Timing] = {}
    for partition, source in sources:
        if not isinstance(source, uses.Periodic):
            what = f"{partition.named.name} depends on this clock and on another, which need not tick together"
            raise invalid(what, "use one clock, or join the two through `hold` and `sample`", source.at.location)
        _give(found, partition, Timing(None, _seconds(source, context)), source)
    return found


def _identity(source: uses.Source) -> object:
    if not isinstance(source, uses.Periodic):
        return source
    period = plain(source.period)
    return ("symbol", key(period)) if type(period) is SX else period


def _simple(seconds: float) -> Fraction | None:
    """The fraction that was meant by a number such as 0.1."""
    return found if float(found := Fraction(seconds).limit_denominator(_FINEST)) == seconds else None


def _seconds(source: uses.Periodic, context: Context) -> Fraction:
    if isinstance(source.period, Fraction):
        return source.period
    value = settled_item(plain(source.period), context)
    if type(value) is SX or not (value > 0 and isfinite(value)):
        raise invalid("the interval of this clock is not a positive number", "make it one", source.at.location)
    return _simple(value) or _simple(float(f"{value:.14g}")) or Fraction(value)


def _give(timings: dict[Partition, Timing], partition: Partition, timing: Timing, by: uses.Use) -> None:
    name, at = partition.named.name, by.at.location
    if timings.setdefault(partition, timing) != timing:
        what = f"{name} has two clocks: one ticks {timings[partition]}, and one {timing}"
        raise invalid(what, "convert one with `subSample`, `superSample` or `shiftSample`", at)
    if timing.shift < 0:
        raise invalid(f"{name} would tick before its base clock starts", "shift it back by less", at)
    if isinstance(timing.base, uses.Varying | uses.Triggered) and (timing.period % 1 or timing.shift % 1):
        what = f"{name} would tick between two ticks of a clock that is not periodic"
        refusal = invalid if isinstance(timing.base, uses.Triggered) else unsupported
        raise refusal(what, "use whole numbers of its ticks", at)


def _propagated(timings: dict[Partition, Timing], links: dict[Partition, list[Link]]) -> dict[Partition, Timing]:
    waiting = list(timings)
    while waiting:
        known = waiting.pop()
        for use, source, result in links[known]:
            if use.amount is None:
                continue
            other, sign = (result, 1) if known is source else (source, -1)
            waiting += [other] * (other not in timings)
            timing = timings[known]
            steps = {
                "subSample": (sign, 0),
                "superSample": (-sign, 0),
                "shiftSample": (0, sign),
                "backSample": (0, -sign),
            }
            power, shift = steps[use.name]
            period = timing.period * use.amount**power
            _give(timings, other, replace(timing, period=period, shift=timing.shift + shift * use.amount * period), use)
    return timings


def _check_factor(use: uses.Conversion, source: Timing, result: Timing) -> None:
    slow, fast = (result, source) if use.name == "subSample" else (source, result)
    if slow.period % fast.period or slow.shift != fast.shift:
        what = f"no whole factor lets `{use.name}` go from a clock that ticks {source} to one that ticks {result}"
        raise invalid(what, "correct the clocks", use.at.location)
