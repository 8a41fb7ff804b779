"""Index reduction: Pantelides' algorithm, then dummy derivatives, chosen at the start values or left to `charts`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import hypot, inf

import casadi as ca
import numpy as np
from casadi import SX

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.charts import MAX_CHART_VARIABLES, add_chart
from luncosim_runtime.modelica.translate.equalities import equalities
from luncosim_runtime.modelica.translate.flat import PREFERRED, Check, Discrete, Equation, Flat, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching, components, reachable
from luncosim_runtime.modelica.translate.linear import Rows, factorise, jacobian_rows
from luncosim_runtime.modelica.translate.refusals import unsupported
from luncosim_runtime.modelica.translate.sets import Sets
from luncosim_runtime.modelica.translate.solving import Incidence, match_all
from luncosim_runtime.modelica.translate.symbolic import column, key, keys_in, resolve, scalars, substitute, total

# A column whose entries change may pass zero. It is passed over while it is this weak and a better one remains.
_PIVOT_THRESHOLDS = (inf, 0.1, 1e-4, 0.0)
_RANK_THRESHOLD = 1e-11
_WEAK_PIVOT = 1e-4
# A choice of states has failed once its constraints are this much closer to singular than at the start.
_SINGULAR_SHARE = 0.02

_PINNED = 3  # the tier of a state that `reinit` sets

_Numbers = list[dict[int, float]]  # a sparse matrix, by row


def reduce_index(flat: Flat) -> None:
    """Add differentiated constraints, until `derivative_of` holds only independent states."""
    incidence = Incidence(flat.equations, flat.unknowns)
    base = {rate: state for state, rate in flat.derivative_of.items()}
    variables = [at for at in range(len(flat.unknowns)) if at not in base]
    # If this fails, no amount of differentiation can help.
    merged = Matching(lambda equation: [base.get(at, at) for at in incidence(equation)])
    match_all(merged, flat.equations, flat.unknowns, variables)

    matching = Matching(lambda equation: [at for at in incidence(equation) if at not in flat.derivative_of])
    parent: dict[int, int] = {}

    def match(equation: int) -> None:
        while not matching.add(equation):
            owners = {unknown: matching.equation_of[unknown] for unknown in matching.visited}
            for unknown in owners:
                _add_derivative(flat, unknown)
            for source in (*owners.values(), equation):
                parent[len(flat.equations)] = source
                flat.equations.append(_differentiate(flat, flat.equations[source], incidence(source)))
            for offset, unknown in enumerate(owners, len(flat.equations) - len(owners) - 1):
                matching.pair(offset, flat.derivative_of[unknown])
            equation = len(flat.equations) - 1

    for equation in range(len(flat.equations)):
        match(equation)
    for wanted in _preferred_near_reinits(flat, incidence, matching, parent.values()):
        if wanted not in flat.derivative_of:
            _add_derivative(flat, wanted)
            match(matching.release(wanted))
    if parent:
        _choose_states(flat, parent)


def _preferred_near_reinits(
    flat: Flat, incidence: Incidence, matching: Matching, constraints: Iterable[int]
) -> list[int]:
    """Preferred states with no derivative yet, where the choice shows: a `reinit` leaves the other states alone."""
    wanted = [at for at, it in enumerate(flat.unknowns) if it.preference >= PREFERRED and at not in flat.derivative_of]
    if not (flat.reinits and wanted):
        return []
    needs = [
        [] if at in flat.derivative_of else incidence(matching.equation_of[at]) for at in range(len(flat.unknowns))
    ]
    steady = {key(flat.time), *(key(it.symbol) for it in flat.unknowns), *(key(it.symbol) for it in flat.parameters)}
    tied = Sets[int]()
    for first, *rest in map(incidence, constraints):
        for other in rest:
            tied.join(first, other)
    for at in wanted:
        sources = reachable(needs, [at])
        residuals = (flat.equations[matching.equation_of[it]].residual for it in sources - flat.derivative_of.keys())
        # What an input or an event can move at once is no state.
        for state in sources & flat.derivative_of.keys() if steady.issuperset(keys_in(*residuals)) else ():
            tied.join(at, state)
    reinitialised = {key(state) for state, *_ in flat.reinits}
    near = (it for it in tied.groups() if any(key(flat.unknowns[at].symbol) in reinitialised for at in it))
    return sorted(set[int]().union(*near).intersection(wanted))


def _add_derivative(flat: Flat, position: int) -> None:
    name = flat.unknowns[position].name
    flat.derivative_of[position] = len(flat.unknowns)
    flat.unknowns.append(Unknown(Named(f"der({name.name})", name.at), SX.sym("rate"), preference=-1))


def _differentiate(flat: Flat, equation: Equation, unknowns: Sequence[int]) -> Equation:
    used = set(keys_in(equation.residual)) if flat.inputs or flat.delays else ()
    for name, symbol in (*flat.inputs, *((delay.name, delay.symbol) for delay in flat.delays)):
        if key(symbol) in used and not ca.jacobian(equation.residual, symbol).is_zero():
            what = f"this constraint needs the derivative of {name.name}, which can jump"
            raise unsupported(what, "pass it through a first-order filter, or supply its rate instead", equation.at)
    moving = column([flat.time, *(flat.unknowns[at].symbol for at in unknowns)])
    rates = column([SX(1), *(flat.unknowns[flat.derivative_of[at]].symbol for at in unknowns)])
    return Equation(ca.densify(ca.jtimes(equation.residual, moving, rates)), equation.at)


def _choose_states(flat: Flat, parent: dict[int, int]) -> None:
    integral = {rate: state for state, rate in flat.derivative_of.items()}
    reinitialised = {key(state) for state, *_ in flat.reinits}

    # 1 if it is preferred as a state, and 2 if always.
    wishes = _shared(flat, [max(0, unknown.preference // PREFERRED) for unknown in flat.unknowns])
    # What the author starts freely is likely to move freely.
    fixed = _shared(flat, [unknown.fixed for unknown in flat.unknowns])

    def preference(rate: int) -> tuple[bool, int, int, int]:
        state = flat.unknowns[integral[rate]]
        return key(state.symbol) in reinitialised, state.preference, fixed[integral[rate]], -rate

    equations = sorted(parent.keys() - parent.values())
    candidates = [rate for rate in integral if rate not in flat.derivative_of]
    while equations:
        candidates.sort(key=preference)
        constraints = [flat.equations[at] for at in equations]
        rows = jacobian_rows([item.residual for item in constraints], [flat.unknowns[at].symbol for at in candidates])
        moving = {key(unknown.symbol) for unknown in flat.unknowns} | {key(flat.time)}
        changing = [{place for place, entry in row.items() if _uses(entry, moving)} for row in rows]
        varying, matrix, parts = set[int]().union(*changing), _at_start(flat, rows), list(_parts(rows))
        pinned = {place for place, rate in enumerate(candidates) if preference(rate)[0]}
        curved = [
            (block, places)
            for block, places in parts
            # It can move, and has a row whose every entry may pass zero.
            if len(block) < len(places) <= MAX_CHART_VARIABLES
            and any(len(rows[row]) == len(changing[row]) > 1 for row in block)
            and pinned.isdisjoint(places)
        ]
        charted = {place for _, places in curved for place in places}
        # In `s = sin(angle)` the angle always decides `s`, and `s` does not always decide the angle.
        results = {
            place
            for row, moved in zip(rows, changing, strict=True)
            if len(row) - 1 == len(moved) > 0
            for place in row.keys() - moved
            if not flat.unknowns[integral[candidates[place]]].differentiated
        }
        weak = (varying - results) | charted
        tiers = [
            0 if at in charted else _PINNED if at in pinned else wishes[integral[it]]
            for at, it in enumerate(candidates)
        ]
        chosen = [
            places[at]
            for block, places in parts
            for at in _independent_columns(
                _dense(matrix, block, places), [it in weak for it in places], [tiers[it] for it in places]
            )
        ]
        if len(chosen) < len(rows):
            raise unsupported(
                "these constraints are not independent", "remove one, or give start values", constraints[0].at
            )
        for block, places in curved:
            variables = [integral[candidates[place]] for place in places]
            part = [{at: rows[row][place] for at, place in enumerate(places) if place in rows[row]} for row in block]
            add_chart(flat, variables, part, _dense(matrix, block, places), constraints[block[0]].at)
        _watch_singularity(flat, constraints, rows, chosen, [it - charted for it in changing])
        flat.dummies.update(key(flat.unknowns[integral[candidates[place]]].symbol) for place in chosen)
        demoted = [integral[candidates[place]] for place in sorted(charted.union(chosen))]
        for state in demoted:
            del flat.derivative_of[state]
        equations = [parent[at] for at in equations if parent[at] in parent]
        candidates = [state for state in demoted if state in integral]


def _shared(flat: Flat, ranks: Sequence[int]) -> list[int]:
    """By unknown: the highest rank among it and those that equal it."""
    equal = Sets[int]()
    for _, first, second, _ in equalities(flat):
        equal.join(first, second)
    shared = list(ranks)
    for group in equal.groups():
        highest = max(ranks[at] for at in group)
        for at in group:
            shared[at] = highest
    return shared


def _uses(entry: SX, symbols: set[int]) -> bool:
    return not entry.is_constant() and not symbols.isdisjoint(keys_in(entry))


def _parts(rows: Rows) -> Iterator[tuple[list[int], list[int]]]:
    """The rows and columns of each connected part."""
    neighbours = [[len(rows) + place for place in row] for row in rows]
    neighbours += [[] for _ in range(max((place + 1 for row in rows for place in row), default=0))]
    for index, row in enumerate(rows):
        for place in row:
            neighbours[len(rows) + place].append(index)
    for part in components(neighbours):
        block, places = [at for at in part if at < len(rows)], [at - len(rows) for at in part if at >= len(rows)]
        if block:
            yield block, places


def _at_start(flat: Flat, rows: Rows) -> _Numbers:
    """The matrix near the start values, with rows of unit length. Near, since many start values are an idle zero."""
    parameters = [parameter.symbol for parameter in flat.parameters]
    entries = [entry for row in rows for entry in row.values()]
    offsets = np.random.default_rng(0).uniform(1e-3, 2e-3, len(flat.unknowns))
    near = scalars(column(unknown.start for unknown in flat.unknowns) + SX(offsets))
    entries = substitute(entries, [unknown.symbol for unknown in flat.unknowns], near)
    entries = substitute(entries, parameters, resolve(parameters, [parameter.value for parameter in flat.parameters]))
    rest = ca.symvar(column(entries))
    values = list(map(float, substitute(entries, rest, [SX(0.5)] * len(rest))))
    numbers = iter(np.nan_to_num(values, nan=1, posinf=1, neginf=-1).tolist())
    matrix = [dict(zip(row, numbers, strict=False)) for row in rows]
    lengths = [max(hypot(*row.values()), 1e-300) for row in matrix]
    return [{at: it / length for at, it in row.items()} for row, length in zip(matrix, lengths, strict=True)]


def _dense(matrix: _Numbers, block: Sequence[int], places: Sequence[int]) -> Values:
    columns, part = {place: at for at, place in enumerate(places)}, np.zeros((len(block), len(places)))
    for index, row in enumerate(block):
        for place in matrix[row].keys() & columns.keys():
            part[index, columns[place]] = matrix[row][place]
    return part


def _independent_columns(matrix: Values, varying: Sequence[bool], tiers: Sequence[int]) -> list[int]:
    """As many as there are rows, and the earlier the better. A higher tier is a last resort."""
    rest = matrix.copy()
    chosen: list[int] = []
    for tier, threshold in product(sorted(set(tiers)), _PIVOT_THRESHOLDS):
        for place in (at for at in range(matrix.shape[1]) if tiers[at] <= tier):
            length = np.linalg.norm(rest[:, place])
            if len(chosen) < len(matrix) and length > max(_RANK_THRESHOLD, threshold if varying[place] else 0):
                if length < _WEAK_PIVOT and _is_nearly_singular(matrix[:, [*chosen, place]]):
                    continue
                direction = rest[:, place] / length
                touched = np.flatnonzero(direction)
                rest[touched] -= np.outer(direction[touched], direction[touched] @ rest[touched])
                chosen.append(place)
    return chosen


def _is_nearly_singular(columns: Values) -> bool:
    """Weak pivots compound, until rounding alone looks like another."""
    return bool(np.linalg.svd(columns / np.linalg.norm(columns, axis=0), compute_uv=False)[-1] < _RANK_THRESHOLD)


def _watch_singularity(
    flat: Flat, constraints: Sequence[Equation], rows: Rows, chosen: list[int], changing: Sequence[set[int]]
) -> None:
    """Past a singular point the solution could go on along the wrong branch, so getting near one is a fault."""
    selected = set(chosen)
    matching = Matching(lambda row: [place for place in rows[row] if place in selected])
    for row in range(len(rows)):
        matching.add(row)
    for block in components([[matching.equation_of[place] for place in row if place in selected] for row in rows]):
        places = [matching.unknown_of[row] for row in block]
        if all(changing[row].isdisjoint(places) for row in block):
            continue
        square = [{at: rows[row][place] for at, place in enumerate(places) if place in rows[row]} for row in block]
        volume = scaled = factorise(square).volume()
        for row in block:
            scaled = scaled / ca.sqrt(total(entry**2 for entry in rows[row].values()))
        name = Named("the choice of states", constraints[block[0]].at)
        # The determinant shrinks with the model's values, and the scaled one as other entries grow. Both do here.
        share = ca.fmax(*(it / _at_first(flat, name, it) for it in scalars(ca.vertcat(volume, scaled))))
        singular, limit = SX.sym("singular"), SX(_SINGULAR_SHARE)
        side = 1 - 2 * singular
        flat.add_switch(name, singular, share < limit, (side * share, side * limit))
        message = "the chosen states no longer determine this constraint; use coordinates that do, such as an angle"
        flat.checks.append(Check("error", singular, (message,), name.at))


def _at_first(flat: Flat, name: Named, value: SX) -> SX:
    held, before = SX.sym("first"), SX.sym("pre")
    flat.discretes.append(Discrete(name, held, before, ca.if_else(flat.initial, value, before), "variable", fixed=True))
    return held
