"""A model's equations, bindings and algorithms, as pairs of scalars and as what each `when` assigns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import casadi as ca
from casadi import SX
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import functions, loops, references, scalars, whens
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.algorithms import Algorithm, condition_of, paired
from luncosim_runtime.modelica.language.clocks.operators import add_when, clock_of
from luncosim_runtime.modelica.language.connections import is_wiring, named_elements
from luncosim_runtime.modelica.language.context import Context, Frame, Pair, Scope, located, locating
from luncosim_runtime.modelica.language.dynamic import pre_of
from luncosim_runtime.modelica.language.instances import Class, Component
from luncosim_runtime.modelica.language.scalars import Scalar, both, choose, either, negate, symbolic
from luncosim_runtime.modelica.language.tensors import MistakeError, Tensor, Text, check_shapes, common_type, scalar
from luncosim_runtime.modelica.language.variables import (
    FIXED,
    UndefinedStringError,
    attribute,
    bound,
    fitted,
    is_free,
    is_port,
    is_present,
    parts_in,
    settled_item,
    shape_of,
    symbols_of,
    type_of,
    value_of,
)
from luncosim_runtime.modelica.language.writes import early_reads
from luncosim_runtime.modelica.translate.latches import Assignment
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.symbolic import key


class Equations:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.pairs: list[Pair] = []
        self.initial: list[Pair] = []
        self.definitions: dict[int, Pair] = {}  # of what a `when` assigns, by its symbol
        self.assignments: dict[int, list[Assignment]] = defaultdict(list)
        self.branches: list[whens.Branch] = []
        self._waiting: list[tuple[s.Node, Scope]] = []  # for the value of a String

    def bind(self, component: Component) -> None:
        """A variable's binding. That of a component's own input is only a default."""
        if not (modifier := component.binding) or component.primitive == "String":
            return
        scope = Scope(self._context, component.layer)
        own = value_of(component, scope)
        if not self._context.state(component).is_port:
            first, known = len(self._context.flat.branches), len(self.pairs)
            value = fitted(component, bound(modifier, scope), own.shape, modifier.at)
            is_default = component.causality == "input" and modifier.origin is component.declaration.at
            self.pairs += [
                Pair(*it, own.type, modifier.at, is_default) for it in zip(own.items, value.items, strict=True)
            ]
            self._note_results(first, self.pairs[known:])

    def add(self, section: s.Section, scope: Scope) -> None:
        if section.is_initial:
            scope = replace(scope, events=False, guard=self._context.flat.initial, momentary=True)
        if section.is_algorithm:
            self._algorithm(section, scope)
        else:
            (self.initial if section.is_initial else self.pairs).extend(self._body(section.body, scope))

    def finish(self) -> None:
        while waiting := self._waiting:
            self._waiting = []
            for node, scope in waiting:
                (self.initial if scope.momentary else self.pairs).extend(self._body((node,), scope))
            if len(self._waiting) >= len(waiting):
                what, remedy = "this needs a String that no equation gives one value", "give the String a binding"
                raise unsupported(what, remedy, waiting[0][0].at.location)

    def _body(self, body: s.Body, scope: Scope) -> list[Pair]:
        found: list[Pair] = []
        for node in body:
            try:
                first = len(self._context.flat.branches)
                found += (pairs := self._equation(node, scope))
                self._note_results(first, pairs)
            except MistakeError as mistake:
                raise located(mistake, node.at.location) from None
            except UndefinedStringError:
                if not (isinstance(node, s.Equality) and self._define_string(node, scope)):
                    self._waiting.append((node, scope))
        return found

    def _note_results(self, first: int, pairs: Sequence[Pair]) -> None:
        """Those are what the branches from that one on decide, unless an equation further in has claimed them."""
        if unclaimed := [it for it in self._context.flat.branches[first:] if not it.decides]:
            sides = [it.left if type(it.left) is SX else it.residual for it in pairs]
            for it in unclaimed:
                it.decides.extend(sides)

    def _equation(self, node: s.Node, scope: Scope) -> list[Pair]:
        match node:
            case s.Equality(left=s.Outputs() as targets, right=s.Call() as call):
                given = paired(targets, functions.results(call, scope))
                if not all(isinstance(target, s.Name) for target, _ in given):
                    raise MistakeError("the outputs of a function can only go to variables", "name one for each")
                return [it for target, value in given for it in _pairs(scope.value(target), value, node.at)]
            case s.Equality():
                self._note_supply(node.left, scope)
                return list(_pairs(scope.value(node.left), scope.value(node.right), node.at))
            case s.For():
                return [
                    it for each in loops.passes(node.indices, node.body, scope) for it in self._body(node.body, each)
                ]
            case s.If():
                return self._branch(node.branches, node.otherwise, scope)
            case s.When():
                return self._when(node, scope)
            case s.Call(function=s.Name(dotted="reinit")):
                self._reinit(node, scope)
            case s.Call() if not is_wiring(node):
                functions.results(node, scope)
        return []

    def _note_supply(self, left: s.Expression, scope: Scope) -> None:
        """A component's input is not used by what supplies it."""
        is_dotted = isinstance(left, s.Name) and len(left.parts) > 1 and not scope.layer.instance.parent
        if isinstance(left, s.Name) and is_dotted and isinstance(scope.layer.first(left), Component):
            for component in references.components(left, scope)[0]:
                self._context.state(component).reads -= component.causality == "input"

    def _define_string(self, node: s.Equality, scope: Scope) -> bool:
        for target, source in ((node.left, node.right), (node.right, node.left)):
            if not isinstance(target, s.Name) or not scalars.is_true(scope.guard):
                continue
            try:
                value, places = scope.value(source), named_elements(target, scope)
            except UndefinedStringError:
                continue
            if places.type == value.type == "String" and places.shape == value.shape:
                for (component, at), text in zip(places.items, value.items, strict=True):
                    self._set_string(component, at, text)
                return True
        return False

    def _set_string(self, component: Component, element: int, text: str | Text) -> None:
        state, shape = self._context.state(component), shape_of(component, Scope(self._context, component.layer))
        state.texts[element] = text
        if len(state.texts) == len(scalar("String", "").repeated(shape).items):
            state.value = Tensor("String", shape, [state.texts[at] for at in sorted(state.texts)])

    def _branch(self, branches: Sequence[tuple[s.Expression, s.Body]], otherwise: s.Body, scope: Scope) -> list[Pair]:
        if not branches:
            return self._body(otherwise, scope)
        (test, body), *rest = branches
        condition = settled_item(condition_of(test, scope), self._context)
        scope.note_test(test.at, condition)
        if type(condition) is not SX:
            return self._body(body, scope) if condition else self._branch(rest, otherwise, scope)
        then = self._body(body, scope.only_if(condition))
        other = self._branch(rest, otherwise, scope.only_if(negate(condition)))
        if len(then) != len(other):
            what = f"the branches of this `if` have {len(then)} and {len(other)} equations"
            raise invalid(what, "give each the same number", test.at.location)
        return list(_switched(condition, then, other))

    def _when(self, node: s.When, scope: Scope) -> list[Pair]:
        """The equations of a clocked `when`. Any other gives definitions."""
        if scope.momentary or not scalars.is_true(scope.guard):
            what = "a `when` cannot be in another, in an initial section, or in an `if` that varies"
            raise MistakeError(what, "move the condition into the `when`")
        if (clock := clock_of(node, scope)) is not None:
            pairs = self._body(node.branches[0][1], replace(scope, guard=clock, events=False))
            add_when(clock, [side for it in pairs for side in (it.left, it.right)], scope, node.at)
            return pairs
        made: list[tuple[SX, dict[int, Pair]]] = []
        known = len(self._context.flat.branches)
        for branch, body, inside in whens.branches(node, scope):
            self.branches.append(branch)
            pairs = self._body(body, inside)
            made.append((branch.active, {self._target(it): it for it in pairs}))
            if len(made[-1][1]) < len(pairs) or made[-1][1].keys() != made[0][1].keys():
                what = "each branch of a `when` must assign the same variables, once each"
                raise invalid(what, "add `x = pre(x)` for one that stays", branch.at.location)
        self._note_results(known, list(made[0][1].values()))
        for symbol, first in made[0][1].items():
            component, at = self._context.owners[symbol]
            definition = pre_of(component, self._context).items[at]
            for active, assigned in reversed(made):
                definition = choose(active, assigned[symbol].right, definition)
                self.assignments[symbol].append((active, symbolic(assigned[symbol].right)))
            self._define(replace(first, right=definition))
        return []

    def _target(self, pair: Pair) -> int:
        owner = self._context.owners.get(key(pair.left)) if type(pair.left) is SX else None
        if not owner or owner[0].variability in FIXED or self._context.state(owner[0]).is_port:
            what = "an equation in a `when` must assign a variable"
            raise invalid(what, "write it as `variable = expression`", pair.at.location)
        return key(pair.left)

    def _define(self, pair: Pair) -> None:
        if self.definitions.setdefault(key(pair.left), pair) is not pair:
            what = f"{self._context.owners[key(pair.left)][0].path} is assigned by two `when`s"
            raise invalid(what, "join them with `elsewhen`", pair.at.location)

    def _reinit(self, node: s.Call, scope: Scope) -> None:
        flat = self._context.flat
        if not scope.momentary or scalars.is_same(scope.guard, flat.initial) or len(node.arguments) != 2:
            raise MistakeError("`reinit` takes a state and a value, in a `when`", "put it in one")
        state, value = map(scope.value, node.arguments)
        for pair in _pairs(state, value, node.at):
            if type(pair.left) is not SX or key(pair.left) not in self._context.continuous:
                raise MistakeError("`reinit` sets a Real state", "assign the variable instead")
            first = len(flat.branches)
            for other in (when for it, when, *_ in flat.reinits if key(it) == key(pair.left)):
                apart = either(both(scope.guard, negate(other)), both(other, negate(scope.guard)))
                scope.note_branch("`{}` always comes with another `reinit` of that state", node.at, apart)
            self._note_results(first, [pair])
            flat.reinits.append((pair.left, symbolic(scope.guard), symbolic(pair.right), node.at.location))

    def _algorithm(self, section: s.Section, scope: Scope) -> None:
        """Each variable that it assigns begins as its `pre` if it is discrete, and otherwise as its start value."""
        context = self._context
        assigned_where = list(self._assigned(section.body, scope, False))
        targets = dict.fromkeys(it for it, _ in assigned_where)
        discrete = {
            it for it, in_when in assigned_where if in_when or it.variability == "discrete" or it.primitive != "Real"
        }
        frame: Frame = {}
        for component in targets:
            is_open = component.variability == "parameter" and section.is_initial and is_free(component, context)
            if (component.variability in FIXED and not is_open) or is_port(component):
                raise invalid(f"{component.path} cannot be assigned", "assign a variable", section.at.location)
            if component in discrete and not section.is_initial and component.primitive != "String":
                frame[component] = pre_of(component, context)
            else:
                blank = scalar(type_of(component), "" if component.primitive == "String" else 0)
                frame[component] = attribute(component, "start", context) or blank.repeated(shape_of(component, scope))
        algorithm = Algorithm(functions.results, replace(scope, frame=dict(frame)))
        known, results = len(context.flat.branches), list[Pair]()
        fresh = {it.name for it in targets if it not in discrete and it.owner is scope.layer.instance}
        for node in early_reads(section.body, fresh):
            scope.note_dead("`{}` reads a variable before it is assigned, and so gets its start value", node.at)
        final = algorithm.run(section.body)
        self.branches += [branch for branch, _ in algorithm.fired]
        for branch, assigned in reversed(algorithm.fired):
            for component in (it for it in assigned if it.primitive != "String"):
                for symbol, value in zip(symbols_of(component, context).items, assigned[component].items, strict=True):
                    self.assignments[key(symbol)].append((branch.active, symbolic(value)))
        for component in targets:
            if component.primitive == "String":
                context.state(component).value = final[component]
                continue
            own = symbols_of(component, context)
            for pair in _pairs(own, final[component], section.at):
                results.append(pair)
                if section.is_initial:
                    self.initial.append(pair)
                elif component in discrete:
                    self._define(pair)
                else:
                    self.pairs.append(pair)
        self._note_results(known, results)

    def _assigned(self, body: s.Body, scope: Scope, is_sampled: bool) -> Iterator[tuple[Component, bool]]:
        """Each with whether that is in a `when`. To assign one element is to decide the whole array."""
        for node in body:
            if isinstance(node, s.Equality):
                for target in node.left.items if isinstance(node.left, s.Outputs) else (node.left,):
                    if isinstance(target, s.Name):
                        with locating(target.at):
                            yield from ((it, is_sampled) for it in self._variables(target, scope))
            elif isinstance(node, s.For | s.While):
                yield from self._assigned(node.body, scope, is_sampled)
            elif isinstance(node, s.If | s.When):
                for part in (*(it for _, it in node.branches), node.otherwise if isinstance(node, s.If) else ()):
                    yield from self._assigned(part, scope, is_sampled or isinstance(node, s.When))

    def _variables(self, target: s.Name, scope: Scope) -> Iterator[Component]:
        try:
            found = references.components(target, scope)[0]
        except InputError:  # a subscript uses a loop's index
            found = references.components(replace(target, parts=tuple(s.Part(it.name) for it in target.parts)), scope)[
                0
            ]
        for component in found:
            if component.primitive:
                yield component
            for part in parts_in(component, self._context):
                fields = (it for it in part.components if is_present(it, self._context))
                found += [it for it in fields if it.variability not in FIXED or component.variability in FIXED]


def _pairs(left: Tensor, right: Tensor, at: s.Span) -> Iterator[Pair]:
    if not (left.items or right.items):
        return
    check_shapes(left, right)
    kind = common_type([left, right])
    if kind == "String":
        raise MistakeError("this String already has a value", "remove this equation")
    if not isinstance(kind, Class):
        yield from (Pair(one, other, kind, at) for one, other in zip(left.items, right.items, strict=True))
        return
    if kind.definition.kind not in ("record", "connector"):
        raise MistakeError(f"a {kind.definition.kind} cannot be equated", "equate its variables")
    fields = [it.name for it in kind.static.components if it.variability not in FIXED and it.condition is None]
    for one, other in zip(left.items, right.items, strict=True):
        for name in fields:
            yield from _pairs(one.field(name), other.field(name), at)


def _switched(condition: Scalar, then: list[Pair], otherwise: list[Pair]) -> Iterator[Pair]:
    """Equations that have the same variable on their left go together. The rest go together in order."""
    by_left = {key(it.left): it for it in otherwise if type(it.left) is SX and it.left.is_symbolic()}
    rest, taken = [], set()
    for pair in then:
        if type(pair.left) is SX and (other := by_left.pop(key(pair.left), None)):
            taken.add(other)
            yield replace(pair, right=choose(condition, pair.right, other.right))
        else:
            rest.append(pair)
    for one, other in zip(rest, (it for it in otherwise if it not in taken), strict=True):
        yield replace(one, left=scalars.plain(ca.if_else(condition, one.residual, other.residual)), right=0)
