"""What the user wrote, and the model then drops."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from math import isclose

import casadi as ca

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_runtime.modelica.checks.reach import Reach, is_inherited
from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component, Modifier
from luncosim_runtime.modelica.language.parser import annotated
from luncosim_runtime.modelica.language.scalars import symbolic
from luncosim_runtime.modelica.language.tensors import MistakeError, Tensor
from luncosim_runtime.modelica.language.variables import attribute, settled
from luncosim_runtime.modelica.program import NO_EFFECT
from luncosim_runtime.modelica.translate.flat import Equation
from luncosim_runtime.modelica.translate.symbolic import AFFINE, FALSE, degrees, key, substitute

_SAME_START = 1e-6


def dropped(model: Model, reach: Reach) -> Iterator[Diagnostic]:
    context, variables = model.context, model.variables()
    for node, scope in context.idle_connects:
        with suppress(InputError, MistakeError):
            yield from _connection(node, scope)
    for component in (it for it in variables if it in reach.unread or it.primitive == "String"):
        with suppress(InputError, MistakeError):
            yield from _by_default(component, context)
    yield from _idle_modifiers(model, reach)
    yield from _steady_starts(reach)
    for equation in context.flat.initial_equations:
        with suppress(InputError, MistakeError):
            yield from _start(equation, reach, context)


def _idle_modifiers(model: Model, reach: Reach) -> Iterator[Diagnostic]:
    for component, given in _lone_values(model.variables(), reach.idle_in_text, reach):
        annotations = (at for it in component.owner.definitions for at in it.annotations)
        is_shown = any(component.name in at.source.text[at.start : at.end] for at in annotations)
        if not (is_shown or "partial" in component.layer.definition.prefixes or is_inherited(component, given)):
            what = f"{component.path} has no effect, as it reaches no equation of {component.owner.cls.definition.name}"
            yield error(NO_EFFECT, f"{what}; use it there, or remove this modifier", given.at.location)


def switched_off(model: Model, reach: Reach) -> dict[str, Diagnostic]:
    """By parameter, the values that a library part's defaults rule out. Beside a chosen switch, one is left over."""
    context, variables, found = model.context, model.variables(), {}
    texts = (it for it in variables if it.primitive == "String" and it.binding and not it.binding.at.source.is_standard)
    void = reach.ruled_out - reach.guesses | {it for it in texts if _unmet(it, context) and not reach.is_varied(it)}
    for component, given in _lone_values(variables, void, reach):
        test = _unmet(component, context)
        if test and not _unchosen(test, Scope(context, component.layer)):
            continue
        if not test and any(it.binding and not it.binding.at.source.is_standard for it in reach.switches(component)):
            continue
        if test or component in reach.unread or not component.dimensions:  # else its size may be what counts
            what = f"{component.path} has no effect"
            what += f" unless `{test.at.text}`" if test else ", as its part's defaults keep it from every equation"
            remedy = "set the switch that it needs, or remove this modifier"
            found[component.path] = error(NO_EFFECT, f"{what}; {remedy}", given.at.location)
    return found


def _lone_values(
    variables: Sequence[Component], void: Collection[Component], reach: Reach
) -> Iterator[tuple[Component, Modifier]]:
    """The modifiers on parts that give only these parameters a value, and do more than pass another's on."""
    useful = {it.binding.at for it in variables if it.binding and it not in void}
    for component in (it for it in variables if it in void):
        given = component.binding
        if not given or given.at in useful or given.at.source.is_standard or any(reach.sources(given)):
            continue
        if not any(it.modification.binding for it in component.modifiers if it is not given):
            continue  # it has no default, so the language asks for a value
        # A class that is derived from the one which gives the value may set a switch, and so make another variant.
        rank = rank_of(component, given)
        others = (rank_of(component, it.binding) for it in reach.switches(component) if it.binding)
        if rank is not None and all(it is None or it >= rank for it in others):
            yield component, given


def rank_of(component: Component, given: Modifier) -> int | None:
    """Its place among the modifiers on that component's part, from the outermost."""
    part = component.owner.component
    origins = [it.origin for it in part.modifiers] if part else []
    if part and part.cls.versions[1:]:  # `redeclare model A = B(k = 2)`
        origins.append(part.cls.definition.at)
    return next((at for at, it in enumerate(origins) if it is given.origin), None)


def _connection(node: s.Connect, scope: Scope) -> Iterator[Diagnostic]:
    """A class's own optional parts are meant to drop out, and so is a connection between two that are absent."""
    absent = []
    for name in () if node.at.source.is_standard else (node.left, node.right):
        try:
            references.components(name, scope)
        except references.AbsentError as problem:
            absent.append(problem.component)
    if len(absent) == 1 and absent[0].owner is not scope.layer.instance and (condition := absent[0].condition):
        test, layer = condition
        if switches := _unchosen(test, Scope(scope.context, layer)):
            what = f"`{node.at.text}` joins nothing, since {absent[0].path} is only there if `{test.at.text}`"
            yield error(NO_EFFECT, f"{what}; set {switches}, or remove the connection", node.at.location)


def _by_default(component: Component, context: Context) -> Iterator[Diagnostic]:
    given = component.binding
    if not given or given.at.source.is_standard or given.is_field or not (test := _unmet(component, context)):
        return
    if switches := _unchosen(test, Scope(context, component.layer)):
        what = f"{component.path} has no effect unless `{test.at.text}`"
        yield error(NO_EFFECT, f"{what}; set {switches}, or remove this modifier", given.at.location)


def _unmet(component: Component, context: Context) -> s.Expression | None:
    """The standard library says in a parameter's `Dialog` when it counts. That condition, if it is false."""
    dialog = annotated(component.declaration.annotations, "Dialog") if component.at.source.is_standard else None
    for enable in dialog.arguments.get("enable", ()) if dialog else ():
        with suppress(InputError, MistakeError):
            test = enable.modification.binding
            holds = settled(Scope(context, component.layer).value(test), context) if test else None
            if holds and not any(holds.items):
                return test
    return None


def _start(equation: Equation, reach: Reach, context: Context) -> Iterator[Diagnostic]:
    """An initial equation that gives one variable another value than its written start."""
    symbols = ca.symvar(equation.residual)
    moving = [it for it in symbols if key(it) in context.continuous]
    if len(moving) != 1 or key(moving[0]) not in context.owners or degrees([equation.residual], moving) != [AFFINE]:
        return
    state, element = context.owners[key(moving[0])]
    given, firsts = _written_start(state), [context.owners.get(key(it)) for it in symbols]
    if not given:
        return
    causes = dict.fromkeys(it[0] for it in firsts if it and it[0] is not state)
    is_outside = given.layer.instance is not state.owner
    # Where the class gives both, a start of 0, or one beside a parameter, only holds the place.
    is_meant = _always_overrules(equation.at, state, given, reach) and (is_outside or not causes)
    if not is_meant or not (start := attribute(state, "start", context)):
        return
    slope, written = ca.jacobian(equation.residual, moving[0]), symbolic(start.items[element])
    (rest,) = substitute([equation.residual], moving, [FALSE])
    if not (known := settled(Tensor("Real", (2,), [written, -rest / slope]), context)):
        return
    wanted, first = known.items
    if not isclose(wanted, first, rel_tol=_SAME_START) and (wanted or is_outside):
        what = f"the start value of {state.path} has no effect, since an initial equation begins it at {first + 0:g}"
        remedy = f"set {' or '.join(it.path for it in causes)} instead" if causes else "remove one of them"
        yield error(NO_EFFECT, f"{what}; {remedy}", given.at.location)


def _steady_starts(reach: Reach) -> Iterator[Diagnostic]:
    """A start that passes a parameter on is judged where that is given."""
    for state, (start, first, at) in reach.overruled.items():
        if not (given := _written_start(state)) or any(reach.sources(given)):
            continue
        if (start or given.layer.instance is not state.owner) and _always_overrules(at, state, given, reach):
            what = f"the start value of {state.path} has no effect, since it begins in a steady state"
            what += "" if first is None else f", at {first + 0:g}"
            yield error(NO_EFFECT, f"{what}; remove the start value, or that initial equation", given.at.location)


def _written_start(state: Component) -> Modifier | None:
    """By the user, and not in a type."""
    given = state.attributes.get("start")
    is_own = given and not given.at.source.is_standard and any(it.origin is given.origin for it in state.modifiers)
    return given if is_own else None


def _always_overrules(equation: Location, state: Component, given: Modifier, reach: Reach) -> bool:
    """Not if a switch selects that initial equation, or a class that extends the one with the start adds it."""
    if state.at.source.is_standard:
        return not reach.is_varied(state, given)
    layers = [given.layer] if given.layer.instance is state.owner else [*state.owner.layers, given.layer]
    return any(
        it.at.location == equation for each in layers for part in each.definition.sections for it in _plain(part)
    )


def _plain(section: s.Section) -> Iterator[s.Node]:
    """The initial equations that no switch selects."""
    return (it for it in s.descendants(tuple(filter(_is_plain, section.body))) if section.is_initial)


def _is_plain(node: s.Node) -> bool:
    return not any(isinstance(it, s.If | s.Conditional) for it in s.descendants(node))


def _unchosen(test: s.Expression, scope: Scope) -> str:
    """The parameters that it reads, if all have their defaults."""
    switches = _parameters(test, scope)
    is_unchosen = all(_is_default(it, scope.context) for it in switches)
    return " or ".join(it.path for it in switches if is_unchosen and not (it.is_final or it.is_protected))


def _is_default(parameter: Component, context: Context) -> bool:
    given = parameter.binding
    if not (given and (value := given.modification.binding)):
        return False
    # The whole model's own parameters are the user's choice.
    is_declared = given.at.source.is_standard or (given.at is parameter.at and bool(parameter.owner.parent))
    return is_declared and all(_is_default(it, context) for it in _parameters(value, Scope(context, given.layer)))


def _parameters(expression: s.Expression, scope: Scope) -> list[Component]:
    heads = (references.head(it, scope)[0] for it in s.descendants(expression) if isinstance(it, s.Name))
    return list(dict.fromkeys(it for it in heads if isinstance(it, Component) and it.variability != "constant"))
