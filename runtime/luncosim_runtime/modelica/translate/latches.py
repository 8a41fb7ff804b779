"""Reals that a `when` copies a value into. Until it fires they hold a start value, which measures nothing.

A counter builds on its own last value, and a flag is given constants. Those are no latches, unless they have a unit
and were given nothing to start from. The sum of no values is 0, but they have no greatest: a running maximum is a
latch, unless its `when` itself watches for a greater one.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import Latch, Named
from luncosim_runtime.modelica.translate.flat import Discrete, Flat
from luncosim_runtime.modelica.translate.symbolic import any_of, both, choose, key, keys_in

Assignment = tuple[SX, SX]  # when it is made, and the value
_COMPARISONS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE)


def add_latches(
    flat: Flat, assignments: Mapping[int, Sequence[Assignment]], reals: Container[int], unstarted: Container[int]
) -> None:
    """Gives each latch a discrete that holds when it was first assigned. The arguments are by symbol.

    `unstarted` are those with a unit and no value to start from.
    """
    constants = {key(item.symbol) for item in flat.parameters}
    conditions = {key(it.symbol): it.definition for it in flat.discretes if it.kind != "variable"}
    triggers: set[int] = set()
    for item in [it for it in flat.discretes if key(it.symbol) in reals]:
        whole = assignments.get(key(item.symbol), ())
        made = [part for each in whole for part in _choices(*each) if not ca.is_equal(part[1], item.pre)]
        used = [symbols_behind([value], conditions) - constants for _, value in made]
        copies = list(map(bool, used))
        if not made or any(it.is_one() for it, _ in whole):
            continue
        compared = (set(keys_in(it)) - constants for it in _comparisons([it for it, _ in made], conditions))
        is_result = (
            not any(copies)
            or any(key(item.pre) in each for each in used)
            or any({key(item.pre)} < each for each in compared)
        )
        is_peak = is_result and key(item.symbol) not in unstarted
        if is_peak and not _keeps_extreme(item, whole, conditions):
            continue
        triggers.update(key(active) for active, _ in whole)
        # A constant that `initial()` gives is only another way to write a start value.
        fires = any_of(
            active if is_copy or is_result else both(active, 1 - flat.initial)
            for (active, _), is_copy in zip(made, copies, strict=True)
        )
        if is_peak:
            flat.peaks.add(key(item.symbol))
            fires = any_of(
                it if symbols_behind([new], conditions) - constants else both(it, 1 - flat.initial) for it, new in whole
            )
        since, before = SX.sym("assigned"), SX.sym("pre")
        definition = choose(both(fires, before < 0), flat.time, before)
        flat.latches[key(item.symbol)] = item.name, since
        flat.discretes.append(Discrete(item.name, since, before, definition, "variable", SX(-1), fixed=True))
    alongside = {symbol for symbol, made in assignments.items() if triggers.issuperset(key(it) for it, _ in made)}
    flat.latch_flags = alongside - flat.latches.keys()


def _keeps_extreme(item: Discrete, made: Sequence[Assignment], conditions: Mapping[int, SX]) -> bool:
    own = key(item.pre)
    if own in symbols_behind([active for active, _ in made], conditions):
        return False
    for _, value in made:
        if value.op() in (ca.OP_FMAX, ca.OP_FMIN) and own in (key(value.dep(0)), key(value.dep(1))):
            return True
        others = [it for _, it in _choices(SX(1), value) if key(it) != own]
        for test in _comparisons([value], conditions):
            sides = [test.dep(0), test.dep(1)]
            if own in map(key, sides) and any(ca.is_equal(it, side, 4) for it in others for side in sides):
                return True
    return False


def add_missed_start(flat: Flat, name: Named, missed: SX, fires: SX) -> None:
    """Gives a `when` a discrete that holds when it first fired, or 0 unless `missed` is true at the start."""
    since, before = SX.sym("fired"), SX.sym("pre")
    definition = choose(flat.initial, choose(missed, SX(-1), SX(0)), choose(both(fires, before < 0), flat.time, before))
    flat.missed_starts.append((name, since))
    flat.discretes.append(Discrete(name, since, before, definition, "variable", fixed=True))


def missed_starts(flat: Flat) -> tuple[Latch, ...]:
    places = {key(item.symbol): at for at, item in enumerate(flat.discretes)}
    return tuple(Latch(name, places[key(since)]) for name, since in flat.missed_starts)


def latches_behind(flat: Flat, outputs: Sequence[SX]) -> dict[str, tuple[Latch, ...]]:
    """By name, the outputs that are computed from latches and parameters alone."""
    if not flat.latches:
        return {}
    constants = {key(item.symbol) for item in flat.parameters}
    places = {key(item.symbol): at for at, item in enumerate(flat.discretes)}
    formulas = {
        key(item.symbol): item.definition
        for item in flat.discretes
        if key(item.symbol) not in flat.latches and key(item.pre) not in keys_in(item.definition)
    }
    found = {}
    for (name, _), output in zip(flat.outputs, outputs, strict=True):
        causes = symbols_behind([output], formulas) - constants - flat.latch_flags
        if causes and causes <= flat.latches.keys():
            latches = (Latch(flat.latches[it][0], places[key(flat.latches[it][1])], it in flat.peaks) for it in causes)
            found[name.name] = tuple(sorted(latches, key=lambda latch: latch.memory))
    return found


def _choices(active: SX, value: SX) -> Iterator[Assignment]:
    """Each branch of an `if` expression, which CasADi holds as a sum of two terms that are zero unless chosen."""
    terms = [value.dep(0), value.dep(1)] if value.is_op(ca.OP_ADD) else []
    if terms and all(term.is_op(ca.OP_IF_ELSE_ZERO) for term in terms) and _are_opposed(*(it.dep(0) for it in terms)):
        for term in terms:
            yield from _choices(both(active, term.dep(0)), term.dep(1))
    else:
        yield active, value


def _are_opposed(one: SX, other: SX) -> bool:
    return any(a.is_op(ca.OP_NOT) and ca.is_equal(a.dep(0), b) for a, b in ((one, other), (other, one)))


def _comparisons(expressions: Iterable[SX], definitions: Mapping[int, SX]) -> Iterator[SX]:
    seen, todo = set[int](), list(expressions)
    while todo:
        if key(node := todo.pop()) not in seen:
            seen.add(key(node))
            yield from [node] * (node.op() in _COMPARISONS)
            todo += [definitions[key(node)]] if key(node) in definitions else map(node.dep, range(node.n_dep()))


def symbols_behind(expressions: Iterable[SX], definitions: Mapping[int, SX]) -> set[int]:
    """The symbols that they use, with those that have a definition written out."""
    seen, todo = set[int](), keys_in(*expressions)
    while todo:
        if (symbol := todo.pop()) not in seen:
            seen.add(symbol)
            todo += keys_in(definitions[symbol]) if symbol in definitions else []
    return seen - definitions.keys()
