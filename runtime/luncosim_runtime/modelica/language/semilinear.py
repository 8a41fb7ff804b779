"""Equations with `semiLinear`, rewritten so that they still decide their slopes when nothing flows.

The two rules of the specification cover a row of ports and a dead end. Where three or more flows meet, the slope that
they share is the mix of what flows in, or else the mean of its neighbours.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import casadi as ca
from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language.context import Context, Pair
from luncosim_runtime.modelica.translate.sets import Sets
from luncosim_runtime.modelica.translate.symbolic import FALSE, choose, column, key, scalars, total

_Sum = frozenset[int]  # the keys of its terms, negative for those that are subtracted
_MOST_STEPS = 1000  # in taking one sum apart
_SIGNS = {ca.OP_ADD: (1, 1), ca.OP_SUB: (1, -1), ca.OP_NEG: (-1,)}


class _Flow(Struct, frozen=True, eq=False):
    """The equation `y = semiLinear(x, above, below)`."""

    row: int
    y: SX
    x: SX
    above: SX
    below: SX

    def reversed(self) -> "_Flow":
        return _Flow(self.row, -self.y, -self.x, self.below, self.above)


class _Equals:
    """What the plain sums among the equations make equal, opposite or zero."""

    def __init__(self, sums: Mapping[int, Sequence[int]]) -> None:
        self._sets = Sets[int]()
        self._sets.join(0, key(FALSE))
        self.sums: dict[int, _Sum] = {}  # by row, those that still have over two terms
        waiting, count = dict(sums), -1
        while len(waiting) != count:
            count = len(waiting)
            for row, terms in list(waiting.items()):
                if len(left := self._nonzero(terms)) <= 2:
                    first, second, *_ = *left, 0, 0
                    self._sets.join(first, -second)
                    self._sets.join(-first, second)
                    del waiting[row]
        for row, terms in waiting.items():
            if len(distinct := frozenset(left := self._nonzero(terms))) == len(left):
                self.sums[row] = distinct

    def _nonzero(self, terms: Sequence[int]) -> list[int]:
        return [self._sets.lead(it) for it in terms if self._sets.lead(it) != self._sets.lead(0)]

    def __call__(self, value: SX) -> int:
        """The same for all that are equal."""
        return self._sets.lead(-key(value.dep(0)) if value.is_op(ca.OP_NEG) else key(value))


def decided_at_rest(pairs: list[Pair], context: Context) -> list[Pair]:
    if not context.semilinears:
        return pairs
    results = [it[0] for it in context.semilinears]
    # An argument that is written twice must be one expression.
    arguments = scalars(ca.cse(column(part for it in context.semilinears for part in it[1:])))
    calls = {key(result): arguments[3 * at : 3 * at + 3] for at, result in enumerate(results)}
    sums: dict[int, list[int]] = {}
    flows: list[_Flow] = []
    for row, pair in enumerate(pairs):
        terms = _terms(pair.residual, calls) if pair.type == "Real" and not pair.is_default else []
        plain = [(sign, it) for sign, it in terms if key(it) not in calls]
        if terms and len(plain) == len(terms):
            sums[row] = [sign * key(it) for sign, it in terms]
        elif len(plain) == len(terms) - 1 <= 1:
            ((sign, call),) = (it for it in terms if key(it[1]) in calls)
            y = FALSE if not plain else plain[0][1] if plain[0][0] != sign else -plain[0][1]
            flows.append(_Flow(row, y, *calls[key(call)]))
    same = _Equals(sums)
    known = {same(it) for it in arguments if key(it) not in context.continuous or key(it) in context.rates}
    known.add(same(context.flat.time))
    residuals: dict[int, SX] = {}
    groups: dict[tuple[int, int], list[_Flow]] = defaultdict(list)
    for flow in flows:
        if same(flow.x) == same(flow.y) == same(FALSE):
            residuals[flow.row] = flow.above - flow.below
            continue
        if (same(-flow.x), same(-flow.y)) in groups:
            flow = flow.reversed()
        groups[same(flow.x), same(flow.y)].append(flow)
    ends: dict[int, _Flow] = {}  # by what each carries
    for group in groups.values():
        if chain := _chain(group, same, known):
            whole = replace(chain[0], below=chain[-1].below)
            upstream = choose(whole.x >= 0, whole.above, whole.below)
            if chain[1:]:
                residuals[whole.row] = whole.y - whole.x * upstream
                residuals |= {it.row: it.above - upstream for it in chain[1:]}
            ends |= {same(it.y): it for it in (whole, whole.reversed())}
    residuals.update(_junctions(ends, same, known))
    return [replace(it, left=residuals[row], right=0) if row in residuals else it for row, it in enumerate(pairs)]


def _terms(residual: SX, calls: Mapping[int, object]) -> list[tuple[int, SX]]:
    """With their signs. Empty unless it is a sum of variables and calls."""
    found: list[tuple[int, SX]] = []
    pending = [(1, residual)]
    for _ in range(_MOST_STEPS):
        if not pending:
            return found
        sign, node = pending.pop()
        if node.is_symbolic() or key(node) in calls:
            found.append((sign, node))
        elif signs := _SIGNS.get(node.op()):
            pending += [(sign * it, node.dep(at)) for at, it in enumerate(signs)]
        else:
            break
    return []


def _chain(group: Sequence[_Flow], same: _Equals, known: set[int]) -> list[_Flow]:
    """Flows with one `x` and one `y`, in an order where each shares an unknown slope with the next, if there is one."""
    belows, following = {same(it.below) for it in group}, {same(it.above): it for it in group}
    chain = [it for it in group if same(it.above) not in belows][:1]
    while chain and (link := same(chain[-1].below)) not in known and link in following:
        chain.append(following.pop(link))
    return chain if len(chain) == len(group) else []


def _junctions(ends: Mapping[int, _Flow], same: _Equals, known: set[int]) -> Iterator[tuple[int, SX]]:
    """Each balance of flows whose `x` balance too, solved for the slope that they share."""
    balances = set(same.sums.values())
    for row, terms in same.sums.items():
        if not terms <= ends.keys():
            continue
        met = sorted((ends[it] for it in terms), key=lambda it: it.row)
        for flows in (met, [it.reversed() for it in met]):
            shared = {same(it.above) for it in flows}
            xs = frozenset(same(it.x) for it in flows), frozenset(same(-it.x) for it in flows)
            if len(shared) == 1 and shared.isdisjoint(known) and len(xs[0]) == len(flows) and balances & {*xs}:
                inflows = [ca.fmax(-it.x, 0) for it in flows]
                mix = total(it.below * weight for it, weight in zip(flows, inflows, strict=True)) / total(inflows)
                mean = total(it.below for it in flows) / len(flows)
                yield row, flows[0].above - choose(ca.ne(total(inflows), 0), mix, mean)
                break
