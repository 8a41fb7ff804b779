"""When the branches of a `when` are active, and those that miss the start."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

import casadi as ca
from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import NEVER_RUNS, Context, Scope, locating
from luncosim_runtime.modelica.language.operators import RELATIONS
from luncosim_runtime.modelica.language.scalars import Scalar, any_of, both, choose, either, negate, symbolic
from luncosim_runtime.modelica.language.switches import named
from luncosim_runtime.modelica.language.tensors import MistakeError
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Check, Discrete, Flat
from luncosim_runtime.modelica.translate.latches import Assignment, add_missed_start
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.spans import holds_over_one_span, is_sure_at_start
from luncosim_runtime.modelica.translate.symbolic import key, keys_in


class Branch(Struct, frozen=True, eq=False):
    active: SX
    level: Scalar  # whether any of its conditions holds
    outranked: Scalar  # whether one of an earlier branch holds
    outranked_at_start: Scalar  # whether an earlier branch is active during initialisation
    at: s.Span
    is_vector: bool
    can_miss: bool  # it is more than `initial()` or a `sample`


def branches(node: s.When, scope: Scope) -> Iterator[tuple[Branch, s.Body, Scope]]:
    """During initialisation, only a condition on `initial()` counts."""
    context = scope.context
    initial = context.flat.initial
    started, fired, held = 0, 0, 0
    for condition, body in node.branches:
        with locating(condition.at):
            value = replace(scope, events=True).value(condition)
            if value.type != "Boolean" or len(value.shape) > 1:
                raise MistakeError(f"the condition of a `when` cannot be {value}", "use a Boolean, or a vector of them")
        levels = [symbolic(it) for it in value.items]
        context.flat.backed_up.update(_backed_up(levels, context))
        is_initial = _names_initial(condition)
        at_start = any_of(
            it for it in levels if is_initial and key(it) not in context.samples and key(initial) in keys_in(it)
        )
        edge = any_of(_edge(it, context, condition.at) for it in levels)
        active = symbolic(choose(initial, both(at_start, negate(started)), both(edge, negate(fired))))
        can_miss = any(key(it) != key(initial) and key(it) not in context.samples for it in levels)
        level = any_of(value.items)
        branch = Branch(active, level, held, started, condition.at, bool(value.shape), can_miss)
        scope.note_branch(NEVER_RUNS, condition.at, 1 if active.is_constant() else active)
        yield branch, body, replace(scope.only_if(active), events=False, momentary=True)
        started, fired, held = either(started, at_start), either(fired, edge), either(held, level)


def _backed_up(levels: Sequence[SX], context: Context) -> Iterator[int]:
    """The relations that a later one repeats with another bound, as in `when {h < 0, h < -eps}`."""
    if levels[1:]:
        places = {key(it): at for at, it in enumerate(levels)}
        alike = defaultdict(list)
        for identity, held in context.switches.items():
            if identity[0] in RELATIONS and key(held) in places:
                alike[identity[:2]].append(key(held))
        for relations in alike.values():
            yield from sorted(relations, key=places.__getitem__)[:-1]


def _names_initial(condition: s.Expression) -> bool:
    if isinstance(condition, s.Array):
        return any(map(_names_initial, condition.items))
    if isinstance(condition, s.Binary) and condition.operator in ("and", "or"):
        return _names_initial(condition.left) or _names_initial(condition.right)
    return isinstance(condition, s.Call) and condition.function.dotted == "initial"


def _edge(level: SX, context: Context, at: s.Span) -> Scalar:
    """Whether a condition has just become true."""
    if key(level) in context.samples:
        return level
    if level.is_constant() or key(level) == key(context.flat.initial):
        return 0
    if (identity := ("edge", str(key(level)))) not in context.switches:
        now, before = SX.sym("condition"), SX.sym("pre")
        context.flat.discretes.append(Discrete(named(at), now, before, level, "condition"))
        context.switches[identity] = both(now, negate(before))
    return context.switches[identity]


def refuse_missed_starts(flat: Flat, every: Sequence[Branch], excused: Set[int]) -> None:
    """A `when` that can never fire, unless the model sees to the start itself. A scene's parameters may decide."""
    constants = {key(item.symbol) for item in flat.parameters}
    definitions = {key(item.symbol): item.definition for item in flat.discretes}
    for branch in every:
        if key(branch.active) in excused or branch.is_vector or branch.at.source.is_standard:
            continue
        if holds_over_one_span(symbolic(branch.level), flat.time, constants, definitions):
            missed = symbolic(both(flat.initial, both(branch.level, negate(branch.outranked_at_start))))
            what = "this `when` can never fire, since its condition holds from the start"
            remedy, at = "use `when initial()` or `if`", branch.at.location
            if is_sure_at_start(missed, flat):
                raise invalid(what, remedy, at)
            flat.checks.append(Check("error", missed, (f"{what}; {remedy}",), at, momentary=True))


def note_missed_starts(flat: Flat, every: Sequence[Branch], assignments: Mapping[int, Sequence[Assignment]]) -> None:
    """A `when` whose condition holds at the start does not fire then. That matters if it would change a value."""
    variables = {key(item.symbol): item for item in flat.discretes}
    missable = {key(it.active): it for it in every if it.can_miss and not it.at.source.is_standard}
    for symbol, made in assignments.items():
        item, unassigned = variables[symbol], negate(any_of(active for active, _ in made))
        for active, value in made:
            if branch := missable.get(key(active)):
                holds = both(branch.level, negate(branch.outranked))
                missed = symbolic(both(both(holds, unassigned), ca.ne(value, item.symbol)))
                add_missed_start(flat, Named(item.name.name, branch.at.location), missed, active)
