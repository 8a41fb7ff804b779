"""The sizes and values of components. A parameter stays a symbol, unless its value is needed to build the equations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import prod

import casadi as ca
import numpy as np
from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Part, Scope, State, locating
from luncosim_runtime.modelica.language.instances import Class, Component, Enumeration, Instance, Modifier, inner_of
from luncosim_runtime.modelica.language.library import PREDEFINED
from luncosim_runtime.modelica.language.parser import is_annotated
from luncosim_runtime.modelica.language.scalars import Scalar
from luncosim_runtime.modelica.language.tensors import (
    Fields,
    MistakeError,
    Shape,
    Tensor,
    Type,
    UnsupportedError,
    accepts,
    bounded_size,
    scalar,
    type_name,
)
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import column, key, substitute, symbols

MAX_SCALARS = 100_000
UNASSIGNED = float("nan")  # known by its identity
_SHORT_SEARCH = 200
FIXED = ("constant", "parameter")


class UndefinedStringError(Exception):
    """A String variable was read before the equation that gives it its value."""


def type_of(component: Component) -> Type:
    return component.primitive or component.cls


def is_external(cls: Class) -> bool:
    return any(it is PREDEFINED["ExternalObject"] for it in cls.static.definitions)


def real_component(component: Component) -> Component:
    """The one that an `outer` stands for."""
    if "outer" not in component.prefixes:
        return component
    inner = inner_of(component, component.owner)
    assert isinstance(inner, Component)
    if not accepts(type_of(component), type_of(inner)) or (component.primitive, inner.primitive) == ("Real", "Integer"):
        what = f"the inner {component.name} is no {type_name(type_of(component))}"
        raise invalid(what, "give the inner and the outer one type", component.at.location)
    return inner


def value_of(component: Component, scope: Scope) -> Tensor:
    if scope.frame and component in scope.frame:
        return scope.frame[component]
    if component.owner.is_local:
        return _local(component, scope)
    state = scope.context.state(component)
    if state.value is None:
        state.value = _first_value(component, state, scope.context)
    return state.value


def _first_value(component: Component, state: State, context: Context) -> Tensor:
    if not component.primitive and not is_external(component.cls):
        shape = shape_of(component, Scope(context, component.layer))
        read = partial(_field, context)
        with locating(component.at):
            _bound(component, prod(shape))
        return Tensor(component.cls, shape, [Part(component.instance(at, shape), read) for at in np.ndindex(shape)])
    is_fixed = component.variability in FIXED
    if component.primitive in (None, "String"):  # no number can stand for it
        if not (component.binding or is_fixed or not prod(shape_of(component, Scope(context, component.layer)))):
            raise UndefinedStringError(component)
        with _working_on(component, state, "value"):
            return settled(default_of(component, context), context) or default_of(component, context)
    if "value" not in state.busy and is_fixed:
        is_asked = component.variability == "constant" or is_evaluated(component)
        if constants := frozen(component, context, only_constants=not is_asked):
            return constants
        if component.variability == "constant":
            what = f"the constant {component.path} depends on what is not constant"
            raise invalid(what, "declare it as a parameter or a variable", (component.binding or component).at.location)
    own = symbols_of(component, context)
    if is_port(component) and (not component.binding or _has_fixed_default(component, state, context)):
        state.is_port = True
        context.continuous.difference_update(map(key, own.items))
        if component.primitive != "Real":  # ports are all floats
            return own.map(lambda port: port >= 0.5 if component.primitive == "Boolean" else ca.floor(port + 0.5))
    return own


def _field(context: Context, component: Component) -> Tensor:
    context.state(component).reads += 1
    return value_of(real_component(component), Scope(context, component.layer))


def _bound(component: Component, size: int) -> None:
    if size > MAX_SCALARS:
        raise UnsupportedError(f"{component.path} has over {MAX_SCALARS} scalar variables", "split the model")


def is_evaluated(component: Component) -> bool:
    holder = component.owner.component
    stated = is_annotated([at for it in component.declarations for at in it.annotations], "Evaluate")
    return bool(stated or (holder and holder.variability and is_evaluated(holder)))


def is_port(component: Component) -> bool:
    is_input = component.causality == "input" and not component.is_protected and component.variability not in FIXED
    return is_input and is_at_top(component)


def is_at_top(component: Component) -> bool:
    """Whether the whole model declares it, or it is in a record or a connector that the whole model declares."""
    holder = component.owner
    while holder.parent and holder.kind in ("record", "connector") and not holder.has_prefix("expandable"):
        holder = holder.parent
    return holder.is_simulated and not holder.parent


def _has_fixed_default(component: Component, state: State, context: Context) -> bool:
    if "default" in state.busy:
        return False
    with _working_on(component, state, "default"):
        state.constants = settled(default_of(component, context), context)
    return state.constants is not None


def symbols_of(component: Component, context: Context) -> Tensor:
    state = context.state(component)
    if state.symbols is None:
        shape = shape_of(component, Scope(context, component.layer))
        if component.variability not in FIXED:
            with locating(component.at):
                _bound(component, prod(shape))
        items = symbols(component.path, prod(shape)) if shape else [SX.sym(component.path)]
        keys = list(map(key, items))
        context.owners.update((it, (component, at)) for at, it in enumerate(keys))
        if component.primitive == "Real" and not component.variability:
            context.continuous.update(keys)
        state.symbols = Tensor(type_of(component), shape, items)
    return state.symbols


@contextmanager
def _working_on(component: Component, state: State, what: object) -> Iterator[None]:
    if what in state.busy:
        raise invalid(f"{component.path} depends on itself", "break the cycle", component.at.location)
    state.busy.add(what)
    try:
        yield
    finally:
        state.busy.remove(what)


def is_free(component: Component, context: Context) -> bool:
    """Whether the initial equations decide this parameter."""
    fixed = attribute(component, "fixed", context) if "fixed" in component.attributes else None
    return fixed is not None and not all((settled(fixed, context) or fixed.map(lambda _: 0)).items)


def frozen(component: Component, context: Context, only_constants: bool = False) -> Tensor | None:
    """A parameter's value, which can then not be set. With `only_constants`, only if nothing could set it anyway."""
    state = context.state(component)
    if state.constants is None and not is_free(component, context):
        if only_constants and not ((component.is_final or component.is_protected) and component.binding):
            return None
        with _working_on(component, state, "value"):
            value = default_of(component, context)
            if not only_constants or SX not in map(type, value.items):
                state.constants = settled(value, context)
        state.value = state.constants or state.value
    return state.constants


def default_of(component: Component, context: Context) -> Tensor:
    """Its binding, or else its start value."""
    scope = Scope(context, component.layer)
    shape = shape_of(component, scope)
    if component.binding:
        return fitted(component, bound(component.binding, scope), shape, component.binding.at)
    if component.variability != "constant" and (start := attribute(component, "start", context)):
        return start
    if not prod(shape) or (component.primitive == "String" and component.variability != "constant"):
        return scalar(type_of(component), "").repeated(shape)
    what = f"the {component.variability} {component.path} has no value, and one is needed to build the equations"
    raise invalid(what, "give it one", component.at.location)


def settled(value: Tensor, context: Context) -> Tensor | None:
    """As constants, if it depends only on parameters. Those can then no longer be set."""
    if isinstance(value.type, Class) and not is_external(value.type):
        records = [{name: settled(it.field(name), context) for name in it.names()} for it in value.items]
        known = [Fields({name: field for name, field in it.items() if field}) for it in records]
        return replace(value, items=known) if list(map(len, known)) == list(map(len, records)) else None
    if not (open_items := [it for it in value.items if type(it) is SX]):
        return value
    if _is_plainly_varying(open_items[0], context):
        return None
    used = ca.symvar(column(open_items))
    owners = [context.owners.get(key(it)) for it in used]
    if not all(it and it[0].variability in FIXED for it in owners):
        return None
    values = []
    for component, at in filter(None, owners):
        if (constants := frozen(component, context)) is None:
            return None
        values.append(SX(float(constants.items[at])))
    numbers = iter(ca.evalf(column(substitute(open_items, used, values))).nonzeros())
    return value.map(lambda it: next(numbers) if type(it) is SX else it)


def _is_plainly_varying(item: SX, context: Context) -> bool:
    """A short search that remembers what it finds. A long function would else search all its work at each `if`."""
    pending: list[tuple[SX, ...]] = [(item,)]
    for _ in range(_SHORT_SEARCH):
        if not pending:
            break
        *_, node = path = pending.pop()
        owner = context.owners.get(identity := key(node))
        if identity in context.varying or (node.is_symbolic() and not (owner and owner[0].variability in FIXED)):
            context.varying.update((key(it), it) for it in path)
            return True
        pending += [(*path, node.dep(at)) for at in range(node.n_dep())]
    return False


def settled_item(item: Scalar, context: Context) -> Scalar:
    """A constant if it can be, and otherwise as it was."""
    found = settled(scalar("Real", item), context) if type(item) is SX else None
    return found.item if found else item


def whole_number(value: Tensor, context: Context, what: str) -> int:
    if value.type != "Integer":
        raise MistakeError(f"{what} is {value}, not an Integer", "use `integer(...)`")
    if type(number := settled_item(value.item, context)) is SX:
        raise MistakeError(f"{what} can change during a run", "compute it from parameters")
    if number != number or abs(number) > 2**62:
        raise MistakeError(f"{what} is {number}", "give it a value")
    return int(number)


def bound(modifier: Modifier, scope: Scope) -> Tensor:
    """The value that a modifier gives."""
    context, expression = scope.context, modifier.modification.binding
    assert expression
    if scope.frame is not None and modifier.layer.instance.is_local:
        value = replace(scope, layer=modifier.layer, indices={}, end=None).value(expression)
    else:
        if (expression, modifier.layer) not in context.bindings:
            context.bindings[expression, modifier.layer] = Scope(context, modifier.layer, events=True).value(expression)
        value = context.bindings[expression, modifier.layer]
    with locating(modifier.at):
        for pick in modifier.picks:
            if isinstance(pick, str):
                if not isinstance(value.type, Class):
                    raise MistakeError(f"a record is needed here, not {value}", "use its constructor")
                value = value.item.field(pick)
            elif value.shape[: len(pick[1])] == pick[1]:
                size = prod(shape := value.shape[len(pick[1]) :])
                first = size * int(np.ravel_multi_index(*pick))
                value = Tensor(value.type, shape, value.items[first : first + size])
            elif value.shape:  # a scalar with no `each` can only mean one thing
                raise MistakeError(f"dimension mismatch: {value} is given to {prod(pick[1])} elements", "add `each`")
    return value


def fitted(component: Component, value: Tensor, shape: Shape, at: s.Span) -> Tensor:
    kind = type_of(component)
    if value.shape != shape and (value.items or prod(shape)):
        what = f"dimension mismatch: {component.name} is {Tensor(kind, shape, ())}, and is given {value}"
        raise invalid(what, "give them one size", at.location)
    if value.items and not accepts(kind, value.type):
        what = f"{component.name} is {type_name(kind)}, and is given {type_name(value.type)}"
        raise invalid(what, "convert the value, or change the type", at.location)
    return Tensor(value.type if kind == "function" else kind, shape, value.items)


def attribute(component: Component, name: str, context: Context) -> Tensor | None:
    """With a value for each element."""
    if not (modifier := component.attributes.get(name)):
        return None
    scope = Scope(context, component.layer)
    value, shape = bound(modifier, scope), shape_of(component, scope)
    outer = shape[: len(shape) - len(value.shape)]
    wanted = _ATTRIBUTE_TYPES.get(name, type_of(component))
    if outer + value.shape != shape and 0 not in shape:
        raise invalid(
            f"dimension mismatch: the {name} of {component.name} is {value}", "correct it", modifier.at.location
        )
    if value.items and not accepts(wanted, value.type):
        what = f"the {name} of {component.name} is {type_name(value.type)}, not {type_name(wanted)}"
        raise invalid(what, "correct it", modifier.at.location)
    return Tensor(wanted, shape, [] if 0 in shape else value.repeated(outer).items)


def items_of(component: Component, name: str, otherwise: object, context: Context) -> Sequence[Scalar]:
    """An attribute of each element."""
    given = attribute(component, name, context)
    return given.items if given else [otherwise] * prod(shape_of(component, Scope(context, component.layer)))


_ATTRIBUTE_TYPES: dict[str, Type] = {
    **dict.fromkeys(("quantity", "unit", "displayUnit"), "String"),
    **dict.fromkeys(("fixed", "unbounded"), "Boolean"),
    "stateSelect": Enumeration(PREDEFINED["StateSelect"].literals or ()),
}


def shape_of(component: Component, scope: Scope) -> Shape:
    if not component.dimensions:
        return ()
    if component.owner.is_local:
        return value_of(component, scope).shape
    state = scope.context.state(component)
    if state.shape is None:
        state.shape = tuple(extent_of(component, axis, scope) for axis in range(len(component.dimensions)))
        with locating(component.at):
            bounded_size(*state.shape)
    return state.shape


def extent_of(component: Component, axis: int, scope: Scope) -> int:
    """One dimension's size, which another may depend on."""
    context = scope.context
    state = context.state(component)
    if state.shape is not None:
        return state.shape[axis]
    if axis not in state.extents:
        with _working_on(component, state, axis):
            outside = Scope(context, component.layer)
            stated = stated_extent(component, axis, outside)
            if stated is None:
                given = component.binding or (component.attributes.get("start") if component.primitive else None)
                shape = bound(given, outside).shape if given else ()
                if len(shape) <= axis:
                    what = f"nothing gives {component.path} its size"
                    raise invalid(what, "give it a size, or an array as its value", component.at.location)
                stated = shape[axis]
            state.extents[axis] = stated
    return state.extents[axis]


def stated_extent(component: Component, axis: int, scope: Scope) -> int | None:
    """None for `:`."""
    expression, layer = component.dimensions[axis]
    if isinstance(expression, s.Colon):
        return None
    inside = replace(scope, layer=layer, indices={}, end=None)
    if members := members_of_type(expression, inside):
        return len(members.items)
    with locating(expression.at):
        extent = whole_number(inside.value(expression), scope.context, f"the size of {component.name}")
        if extent < 0:
            raise MistakeError(f"the size of {component.name} is {extent}", "make it 0 or more")
    return extent


def members_of_type(expression: s.Expression, scope: Scope) -> Tensor | None:
    """All the values of `Boolean` or of an enumeration, if that is what it names."""
    if not isinstance(expression, s.Name) or expression.parts[0].name in scope.indices:
        return None
    found = scope.layer.first(expression)
    for part in expression.parts[1:]:
        found = found.static.member(part.name) if isinstance(found, Class) else None
    kind = found.static.primitive if isinstance(found, Class) else None
    if isinstance(kind, Enumeration):
        return Tensor(kind, (len(kind.literals),), range(1, len(kind.literals) + 1))
    return Tensor(kind, (2,), (0, 1)) if kind == "Boolean" else None


def is_present(component: Component, context: Context) -> bool:
    if component.condition is None:
        return True
    state = context.state(component)
    if state.is_present is None:
        expression, layer = component.condition
        with _working_on(component, state, "condition"), locating(expression.at):
            value = settled(Scope(context, layer).value(expression), context)
            if value is None or value.type != "Boolean":
                raise MistakeError(f"the condition of {component.name} is not a Boolean of parameters", "make it one")
            state.is_present = bool(value.item)
    return state.is_present


def parts_in(component: Component, context: Context) -> Sequence[Instance]:
    """The instances of a structured component."""
    if component.primitive or is_external(component.cls):
        return ()
    return [it.instance for it in value_of(component, Scope(context, component.layer)).items]


def _local(component: Component, scope: Scope) -> Tensor:
    """The value that a function's variable or a record's field begins with."""
    if scope.frame is None or (component.variability == "constant" and not component.owner.parent):
        scope = replace(scope, frame={**(scope.frame or {})})
    assert scope.frame is not None
    with _working_on(component, scope.context.state(component), id(scope.frame)):
        kind = type_of(component)
        given = bound(component.binding, scope) if component.binding else None
        stated = [stated_extent(component, axis, scope) for axis in range(len(component.dimensions))]
        sizes = (*(given.shape if given else ()), *[0] * len(stated))
        shape = tuple(size if it is None else it for it, size in zip(stated, sizes, strict=False))
        if given and component.binding:
            value = fitted(component, given, shape, component.binding.at)
        elif isinstance(kind, Class) and kind.definition.kind != "function":
            fields = Fields({it.name: value_of(it, scope) for it in _prototype(component, scope).components})
            value = scalar(kind, fields).repeated(shape)
        else:
            # The standard library counts on zeros in what it leaves unassigned.
            blank = "" if kind == "String" else 0 if component.at.source.is_standard else UNASSIGNED
            value = scalar(kind, blank).repeated(shape)
    scope.frame[component] = value
    return value


def _prototype(component: Component, scope: Scope) -> Instance:
    state = scope.context.state(component)
    if state.value is None:
        state.value = scalar(component.cls, component.instance())
    prototype: Instance = state.value.item
    return prototype


def snapshot(value: Tensor, scope: Scope) -> Tensor:
    """With its records as they stand in an algorithm."""
    if not isinstance(value.type, Class):
        return value

    def copy(item: object) -> object:
        if not isinstance(item, Part):
            return item
        members = (it for it in item.instance.components if it.condition is None)
        return Fields({it.name: snapshot(value_of(real_component(it), scope), scope) for it in members})

    return value.map(copy)
