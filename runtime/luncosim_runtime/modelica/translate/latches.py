"""Reals that a `when` copies a value into. Until it fires they hold a start value, which measures nothing.

A counter or a running maximum reads its own last value, and a flag or a mode is given constants. Those are no latches.
"""

from collections.abc import Iterable, Mapping, Sequence

from casadi import SX

from luncosim_runtime.modelica.program import Latch
from luncosim_runtime.modelica.translate.flat import Discrete, Flat
from luncosim_runtime.modelica.translate.symbolic import any_of, both, choose, key, keys_in

Assignment = tuple[SX, SX]  # when it is made, and the value


def add_latches(flat: Flat, assignments: Mapping[int, Sequence[Assignment]]) -> None:
    """Gives each latch a discrete that holds when it was first assigned. `assignments` are by symbol, for Reals."""
    constants = {key(item.symbol) for item in flat.parameters}
    conditions = {key(it.symbol): it.definition for it in flat.discretes if it.kind != "variable"}
    for item in list(flat.discretes):
        made = assignments.get(key(item.symbol), ())
        copies = [not constants.issuperset(_behind([value], conditions)) for _, value in made]
        read = _behind([part for each in made for part in each], conditions) if any(copies) else ()
        if not any(copies) or key(item.pre) in read or any(active.is_one() for active, _ in made):
            continue
        # A constant that `initial()` gives is only another way to write a start value.
        fires = any_of(
            active if is_copy else both(active, 1 - flat.initial)
            for (active, _), is_copy in zip(made, copies, strict=True)
        )
        since, before = SX.sym("assigned"), SX.sym("pre")
        definition = choose(both(fires, before < 0), flat.time, before)
        flat.latches[key(item.symbol)] = item.name, since
        flat.discretes.append(Discrete(item.name, since, before, definition, "variable", SX(-1), fixed=True))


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
        causes = _behind([output], formulas) - constants
        if causes and causes <= flat.latches.keys():
            latches = (Latch(named, places[key(since)]) for named, since in map(flat.latches.__getitem__, causes))
            found[name.name] = tuple(sorted(latches, key=lambda latch: latch.memory))
    return found


def _behind(expressions: Iterable[SX], definitions: Mapping[int, SX]) -> set[int]:
    """The symbols that they use, with those that have a definition written out."""
    seen, todo = set[int](), keys_in(*expressions)
    while todo:
        if (symbol := todo.pop()) not in seen:
            seen.add(symbol)
            todo += keys_in(definitions[symbol]) if symbol in definitions else []
    return seen - definitions.keys()
