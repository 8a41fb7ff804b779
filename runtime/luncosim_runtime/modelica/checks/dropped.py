"""What the user wrote, and a default that the user never chose then drops."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.parser import annotated
from luncosim_runtime.modelica.language.tensors import MistakeError
from luncosim_runtime.modelica.language.variables import attribute, default_of, settled
from luncosim_runtime.modelica.program import NO_EFFECT
from luncosim_runtime.modelica.units import terms as t


def dropped(model: Model, stated: Sequence[t.Statement], unread: Collection[Component]) -> Iterator[Diagnostic]:
    context, variables = model.context, {it.path: it for it in model.variables()}
    for node, scope in context.idle_connects:
        with suppress(InputError, MistakeError):
            yield from _connection(node, scope)
    for component in variables.values():
        with suppress(InputError, MistakeError):
            yield from _modifier(component, context) if component in unread or component.primitive == "String" else ()
    for it in (it for it in stated if it.is_initial and it.at.source.is_standard and not it.is_ruled_out):
        match it.left, it.right:
            case t.Variable(state, home="model"), t.Variable(first, home="model", is_constant=True):
                with suppress(InputError, MistakeError):
                    yield from _start(variables[state], variables[first], context)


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


def _modifier(component: Component, context: Context) -> Iterator[Diagnostic]:
    """The standard library says in a parameter's `Dialog` when it counts."""
    given = component.binding
    if not given or given.at.source.is_standard or given.is_field or not component.at.source.is_standard:
        return
    dialog, scope = annotated(component.declaration.annotations, "Dialog"), Scope(context, component.layer)
    for enable in dialog.arguments.get("enable", ()) if dialog else ():
        if (test := enable.modification.binding) and (switches := _unchosen(test, scope)):
            holds = settled(scope.value(test), context)
            if holds and not any(holds.items):
                what = f"{component.path} has no effect unless `{test.at.text}`"
                yield error(NO_EFFECT, f"{what}; set {switches}, or remove this modifier", given.at.location)


def _start(state: Component, first: Component, context: Context) -> Iterator[Diagnostic]:
    """An initial equation of the standard library says `state = first`."""
    given = state.attributes.get("start")
    if (
        given
        and not given.at.source.is_standard
        and (start := attribute(state, "start", context))
        and (_is_default(first, context))
    ):
        written, default = settled(start, context), settled(default_of(first, context), context)
        if written and default and list(written.items) != list(default.items):
            what = f"the start value of {state.path} has no effect, since it begins at {first.path}"
            yield error(NO_EFFECT, f"{what}; set that instead", given.at.location)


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
