"""Which variables each input of a model can change. It errs towards more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from casadi import SX

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import key, keys_in

_MOST_INPUTS = 64  # each costs a walk through the model

_Node = int | tuple[int]  # a symbol, or an equation by its place


def feeds(flat: Flat) -> dict[str, tuple[str, ...]]:
    """Left out are the inputs that reach every variable, or that may stop the run."""
    if not 0 < len(flat.inputs) <= _MOST_INPUTS or not flat.outputs[1:]:
        return {}
    leads, stops = Leads(flat), keys_in(*(it.active for it in flat.checks))
    found = {}
    for name, symbol in flat.inputs:
        fed = leads.outputs(reached := leads.reached([key(symbol)]))
        if len(fed) < len(flat.outputs) and reached.isdisjoint(stops):
            found[name.name] = fed
    return found


class Leads:
    def __init__(self, flat: Flat) -> None:
        self._sinks: dict[_Node, list[_Node]] = defaultdict(list)
        for source, sink in (*_assignments(flat), *_equations(flat)):
            self._sinks[source].append(sink)
        self._outputs = [(name.name, keys_in(value)) for name, value in flat.outputs]

    def reached(self, symbols: Iterable[int]) -> set[_Node]:
        pending: list[_Node] = [*symbols]
        reached = set(pending)
        while pending:
            fresh = set(self._sinks[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        return reached

    def outputs(self, reached: set[_Node]) -> tuple[str, ...]:
        return tuple(output for output, symbols in self._outputs if not reached.isdisjoint(symbols))


def _assignments(flat: Flat) -> Iterator[tuple[_Node, _Node]]:
    given: list[tuple[SX, list[SX]]] = [(it.symbol, [it.definition, it.start]) for it in flat.discretes]
    given += ((it.pre, [it.symbol]) for it in flat.discretes)
    given += ((it.symbol, [it.source, it.duration if it.lag is None else it.lag]) for it in flat.delays)
    given += ((state, [when, value]) for state, when, value, _ in flat.reinits)
    given += ((symbol, [value]) for symbol, value in (*flat.aliases, *flat.limits))
    given += ((slot, it.arguments) for it in flat.readings for slot in (*it.piece, it.switch))
    given += ((it.symbol, [it.start]) for it in flat.unknowns if it.has_start)
    given += ((it.symbol, [it.value]) for it in flat.parameters)
    for pair in flat.derivative_of.items():
        one, other = (flat.unknowns[at].symbol for at in pair)
        given += (one, [other]), (other, [one])
    return ((source, sink) for target, values in given for sink in keys_in(target) for source in keys_in(*values))


def _equations(flat: Flat) -> Iterator[tuple[_Node, _Node]]:
    """An equation changes all its unknowns, unless one of them is in no other: then it only gives that one."""
    rows = [keys_in(it.residual) for it in (*flat.equations, *flat.initial_equations)]
    unknowns = {key(it.symbol) for it in flat.unknowns} | {key(it.symbol) for it in flat.parameters if it.free}
    initial = unknowns.union(key(symbol) for it in flat.discretes for symbol in (it.symbol, it.pre))
    tied = {key(flat.unknowns[at].symbol) for pair in flat.derivative_of.items() for at in pair}
    algebraic = {key(it.symbol) for it in flat.unknowns if not it.fixed} - tied
    users: dict[int, set[int]] = defaultdict(set)
    for row, symbols in enumerate(rows):
        for symbol in algebraic.intersection(symbols):
            users[symbol].add(row)
    gives, pending = dict[int, int](), list(users)
    while pending:
        if len(own := users[symbol := pending.pop()]) == 1 and (row := min(own)) < len(flat.equations):
            gives[row] = symbol
            for other in algebraic.intersection(rows[row]):
                users[other].discard(row)
                pending.append(other)
    for row, symbols in enumerate(rows):
        solved = (unknowns if row < len(flat.equations) else initial).intersection(symbols)
        yield from ((symbol, (row,)) for symbol in symbols)
        yield from (((row,), symbol) for symbol in ([gives[row]] if row in gives else solved))
