"""Start values that pass from one variable to another, so that none that the author wrote is lost."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf, isclose

import casadi as ca
from casadi import SX
from msgspec import structs

from luncosim_runtime.modelica.translate.equalities import equalities
from luncosim_runtime.modelica.translate.flat import Check, Discrete, Flat, Unknown
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import (
    AFFINE,
    FALSE,
    both,
    degrees,
    dependencies,
    finite_or_zero,
    key,
    keys_in,
    substitute,
)

_Relation = Callable[[SX], SX]  # each is its own inverse
_COPIES: dict[int, _Relation] = {ca.OP_PARAMETER: lambda it: it, ca.OP_NEG: lambda it: -it, ca.OP_NOT: ca.logic_not}
# A state whose unit is this small beside a variable that it decides would get no error control.
_SMALL_SCALES = (1e-14, 1e-3)
_KEPT_START = 1e-6  # as a share of the value
_ROUNDED_START = 0.02  # for one that was worked out by hand from another
_NAMED_RIVALS = 4
_ROUNDING = 1e-9  # as a share of the nominal value


def share_starts(flat: Flat, depths: Mapping[str, int]) -> None:
    """Variables that are equal, or opposite, share the start value that is written nearest to the top of the model."""
    items: list[Unknown | Discrete] = [*flat.unknowns, *flat.discretes]
    partners: dict[int, list[tuple[int, _Relation]]] = defaultdict(list)
    for first, second, relation in _links(flat):
        partners[first].append((second, relation))
        partners[second].append((first, relation))
    given = {at: depths[name] for at in partners if (name := items[at].name.name) in depths}
    # No initial equation holds a discrete copy to its fixed start, so that start comes first.
    given |= {at: -1 for at in given if at >= len(flat.unknowns) and items[at].fixed}
    seen: set[int] = set()
    for first in sorted(given, key=given.__getitem__):
        source = items[first]
        waiting = [(first, source.start)]
        depth, is_state = (source.start_depth, bool(source.start_at)) if isinstance(source, Unknown) else (inf, False)
        while waiting:
            at, start = waiting.pop()
            if at in seen:
                continue
            seen.add(at)
            waiting += [(other, relation(start)) for other, relation in partners[at]]
            if (item := items[at]).fixed or (at in given and given[at] <= given[first]):
                continue
            if isinstance(item, Unknown):
                if not (is_state and item.start_at):  # two that the user gave to states must agree
                    flat.unknowns[at] = replace(item, start=start, has_start=True, start_depth=depth)
            else:
                flat.discretes[at - len(flat.unknowns)] = structs.replace(item, start=start)


def _links(flat: Flat) -> Iterator[tuple[int, int, _Relation]]:
    """By position among the unknowns and then the discretes."""
    variables = {at: it for at, it in enumerate(flat.discretes, len(flat.unknowns)) if it.kind == "variable"}
    position = {key(it.symbol): at for at, it in variables.items()}
    for _, first, second, is_opposite in equalities(flat, position):
        yield first, second, _COPIES[ca.OP_NEG if is_opposite else ca.OP_PARAMETER]
    for at, item in variables.items():
        if relation := _COPIES.get(item.definition.op()):
            source = key(item.definition if item.definition.is_symbolic() else item.definition.dep(0))
            if source in position:
                yield at, position[source], relation


def derive_starts(flat: Flat, own: Container[str], written: Container[str]) -> None:
    """A state with no start value takes the one that others imply, as `U` does from `T` in `U = C * T`.

    Only the `own` states do. The values that were `written` on a variable come before those of its type.
    """
    unknowns = flat.unknowns
    wanted = [at for at in flat.derivative_of if unknowns[at].name.name in own]
    if not (wanted := [at for at in wanted if not (unknowns[at].has_start or unknowns[at].fixed)]):
        return
    steps = _Steps(flat)
    for is_late in (False, True):
        steps.spread(
            {at: it.start for at, it in enumerate(unknowns) if it.has_start and (is_late or it.name.name in written)}
        )
    for at in filter(steps.known.__contains__, wanted):
        unknowns[at] = replace(unknowns[at], start=steps.known[at])


def check_lost_starts(flat: Flat, solution: Solution) -> None:
    """A start value must not be lost to a state that begins at 0 for want of one. In a loop, it is only a guess.

    One that a parameter gives is more than a guess, so it must not be lost to another start that is not fixed either.
    """
    unstarted = {it.name for it in flat.unstarted}
    loose = {key(it.symbol): it for at in flat.derivative_of if not (it := flat.unknowns[at]).fixed}
    blank = {at: it for at, it in loose.items() if it.name.name in unstarted and it.start.is_zero()}
    tears = {key(it.symbol) for it in solution.tears}
    parameters = {key(it.symbol) for it in flat.parameters}
    written = [it for it in flat.written_starts if not it.start.is_zero() and (blank or not it.start.is_constant())]
    for item, value in zip(written, solution.express([it.symbol for it in written]), strict=True):
        used = keys_in(value)
        is_meant = not (item.start.is_constant() or flat.initial_equations or key(item.symbol) in loose)
        is_meant &= all(it in loose or it in parameters for it in used)
        causes = [blank[it] for it in used if it in blank] or [loose[it] for it in used if is_meant and it in loose]
        if tears.isdisjoint(used) and causes:
            name, cause = item.name.name, causes[0].name.name
            is_lost = ca.fabs(item.symbol - item.start) > _KEPT_START * ca.fabs(item.start)
            why = f", since {cause} has no start value; write `fixed = true` on {name}, or give {cause} a start value"
            if key(causes[0].symbol) not in blank:
                why = f", since the start of {cause} decides it; write `fixed = true` on the one that holds"
            message = f"{name} would begin at ", item.symbol, ", not at ", item.start, why
            active = both(flat.initial, both(ca.ne(item.start, 0), is_lost))
            flat.checks.append(Check("error", active, message, item.name.at, momentary=True))


def check_scaled_starts(flat: Flat, solution: Solution) -> None:
    """A multiple of one state is that state in another scale, so a number for its start is no guess."""
    states = {key(it.symbol): it for at in flat.derivative_of if (it := flat.unknowns[at]).has_start}
    parameters = {key(it.symbol) for it in flat.parameters}
    written = [it for it in flat.written_starts if _is_number(it.start) and not it.differentiated]
    written = [it for it in written if not flat.initial_equations and key(it.symbol) not in states]
    for item, value in zip(written, solution.express([it.symbol for it in written]), strict=True):
        used = [it for it in keys_in(value) if it not in parameters]
        if len(used) != 1 or not (state := states.get(used[0])) or not _is_number(state.start):
            continue
        is_multiple = degrees([value], [state.symbol]) == [AFFINE] and not value.is_symbolic()
        if is_multiple and substitute([value], [state.symbol], [FALSE])[0].is_zero():
            name, cause = item.name.name, state.name.name
            why = f", since it is a multiple of {cause}; make their start values agree, or remove one"
            is_lost = ca.fabs(item.symbol - item.start) > _ROUNDED_START * ca.fabs(item.start)
            is_lost = both(is_lost, ca.fabs(state.symbol - state.start) <= _KEPT_START * ca.fabs(state.start))
            message = f"{name} would begin at ", item.symbol, ", not at ", item.start, why
            flat.checks.append(Check("error", both(flat.initial, is_lost), message, item.name.at, momentary=True))


def note_lost_copies(flat: Flat, solution: Solution) -> None:
    """A state and its copy each have a number for their start, and nothing says which one holds."""
    states = {key(it.symbol): it for at in flat.derivative_of if (it := flat.unknowns[at]).has_start}
    if not (written := [it for it in flat.written_starts if _is_number(it.start) and not it.differentiated]):
        return
    held = [*(it.residual for it in flat.initial_equations), *(it.symbol for it in flat.unknowns if it.fixed)]
    decided = set(keys_in(*solution.express(held)))
    if not decided.isdisjoint(key(it.symbol) for it in solution.tears):  # it may be any state, through a loop
        return
    for item, value in zip(written, solution.express([it.symbol for it in written]), strict=True):
        state = states.get(key(value)) if value.is_symbolic() and key(value) not in decided else None
        if state and state.start.is_constant() and not isclose(state.start, item.start, rel_tol=_KEPT_START):
            flat.lost_copies.append((item, state))


def _is_number(start: SX) -> bool:
    """A start of 0 only holds the place."""
    return bool(start.is_constant() and not start.is_zero())


def check_rival_starts(flat: Flat, item: Unknown, rivals: Sequence[Unknown]) -> None:
    """The user's start value of `item` must agree with those that decide it. A component's plain 0 gives way."""
    if item.start.is_zero() and all(it.start_depth < item.start_depth for it in rivals):
        return
    name, causes = item.name.name, [part for it in rivals[:_NAMED_RIVALS] for part in (" and ", *_described(it))]
    message = (
        *("the start values ", *_described(item), *causes, f" conflict, since {name} would begin at ", item.symbol),
        "; make them agree, remove one, or write `fixed = true` on the one that holds",
    )
    is_lost = ca.fabs(item.symbol - item.start) > _KEPT_START * ca.fabs(item.start) + _ROUNDING * item.nominal
    at = item.start_at or item.name.at
    flat.checks.append(Check("error", both(flat.initial, is_lost), message, at, momentary=True))


def _described(item: Unknown) -> tuple[str, SX]:
    return f"{item.name.name} = ", item.start


def derive_scales(flat: Flat, unscaled: Container[str]) -> None:
    """A state takes the scale of a variable that it alone decides, if that is far finer: 1e-9 in `v = q / 1e-9`."""
    unknowns = flat.unknowns
    if not (wanted := {at for at in flat.derivative_of if unknowns[at].name.name in unscaled}):
        return
    steps, (least, most) = _Steps(flat), _SMALL_SCALES
    for residual, used in steps.rows:
        for at in wanted.intersection(used) if len(used) == 2 else ():
            state, other = unknowns[at], unknowns[sum(used) - at]
            slopes = [ca.jacobian(residual, it.symbol) for it in (state, other)]
            scale = ca.fabs(other.nominal * slopes[1] / slopes[0])
            if steps.parameters.issuperset(keys_in(scale)) and not (scale.is_constant() and float(scale) >= most):
                is_fine = ca.logic_and(scale > least, scale < most)
                unknowns[at] = replace(state, nominal=ca.if_else(is_fine, ca.fmin(scale, state.nominal), state.nominal))


class _Steps:
    """The equations that hold no derivative, nothing discrete and no time."""

    def __init__(self, flat: Flat) -> None:
        self._symbols = [it.symbol for it in flat.unknowns]
        self.parameters = {key(it.symbol) for it in flat.parameters if not it.free}
        rates = set(flat.derivative_of.values())
        plain = {key(it) for at, it in enumerate(self._symbols) if at not in rates}
        plain |= self.parameters | {key(it) for _, it in flat.inputs}
        residuals = [it.residual for it in flat.equations]
        rows = zip(residuals, dependencies(residuals, self._symbols), strict=True)
        self.rows = [(it, used) for it, used in rows if rates.isdisjoint(used) and plain.issuperset(keys_in(it))]
        self.known: dict[int, SX] = {}

    def spread(self, given: dict[int, SX]) -> None:
        """Solves each equation that has one unknown left, if it is linear in that one."""
        self.known = known = given | self.known
        users: dict[int, list[int]] = defaultdict(list)
        for row, (_, used) in enumerate(self.rows):
            for at in used:
                users[at].append(row)
        waiting = deque(row for at in known for row in users[at])
        while waiting:
            residual, used = self.rows[waiting.popleft()]
            if len(left := [at for at in used if at not in known]) != 1:
                continue
            others, symbol = [at for at in used if at in known], self._symbols[left[0]]
            (residual,) = substitute([residual], [self._symbols[at] for at in others], [known[at] for at in others])
            if degrees([residual], [symbol]) == [AFFINE]:
                (rest,) = substitute([residual], [symbol], [FALSE])
                known[left[0]] = finite_or_zero(-rest / ca.jacobian(residual, symbol))
                waiting += users[left[0]]
