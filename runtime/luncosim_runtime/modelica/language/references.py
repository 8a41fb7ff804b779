"""What a name with dots and subscripts reads."""

from collections.abc import Sequence

from luncosim_runtime.modelica.language import subscripts
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Part, Scope
from luncosim_runtime.modelica.language.instances import Class, Component, Enumeration, Instance, Member, class_member
from luncosim_runtime.modelica.language.scalars import is_true
from luncosim_runtime.modelica.language.tensors import Item, MistakeError, Shape, Tensor, scalar, stack
from luncosim_runtime.modelica.language.unknown import unknown_name
from luncosim_runtime.modelica.language.variables import (
    UNASSIGNED,
    is_present,
    real_component,
    snapshot,
    type_of,
    value_of,
)


class AbsentError(MistakeError):
    """The name leads through a conditional component that is not there."""

    def __init__(self, component: Component) -> None:
        super().__init__(f"{component.path} is not there, since its condition is false", "use it only in `connect`")
        self.component = component


def read(name: s.Name, scope: Scope) -> Tensor:
    first = name.parts[0]
    if first.name in scope.indices and not name.is_global:
        return _within(scope.indices[first.name], name, 0, scope)
    member, position = head(name, scope)
    if isinstance(member, Component):
        value = _within(_value(member, scope), name, position, scope)
        if not value.shape and value.items[0] is UNASSIGNED and is_true(scope.guard):
            raise MistakeError(f"{name.at.text} is read before it is assigned", "give it a value first")
        return snapshot(value, scope) if scope.frame and not scope.depth else value
    if member is None:
        if name.dotted != "time" or first.subscripts:
            raise unknown_name(name, 0, scope.layer.visible())
        if scope.layer.instance.kind in ("function", "record", "connector"):
            raise MistakeError(f"a {scope.layer.instance.kind} cannot read `time`", "pass it in")
        return scalar("Real", scope.context.time)
    kind = member.static.primitive
    if isinstance(kind, Enumeration) and position == len(name.parts) - 2:
        if name.parts[-1].name not in kind.literals:
            raise unknown_name(name, position + 1, kind.literals)
        return scalar(kind, kind.literals.index(name.parts[-1].name) + 1)
    if member.definition.kind == "function":
        return scalar("function", (member, {}))
    raise MistakeError(f"{name.dotted} is a class, not a value", "declare a component of it")


def head(name: s.Name, scope: Scope) -> tuple[Member | None, int]:
    """The first component that it names, or else the last class, and its position in the name."""
    layer, position = scope.layer, 0
    member = layer.first(name)
    is_own = not name.is_global and name.parts[0].name in getattr(layer, "names", ())
    while isinstance(member, Class) and position + 1 < len(name.parts):
        if isinstance(member.static.primitive, Enumeration):
            break
        if name.parts[position].subscripts:
            raise MistakeError(f"the class {member.definition.name} has a subscript", "remove it")
        position, is_own, holder = position + 1, False, member
        if (member := class_member(holder, name.parts[position].name, name.at)) is None:
            raise unknown_name(name, position, holder.static.top.names)
    if isinstance(member, Component) and not is_own and member.variability != "constant":
        what = f"{member.name} belongs to {member.owner.cls.definition.name}, and is not a constant"
        raise MistakeError(what, "pass it in, or declare it `constant`")
    return member, position


def _value(component: Component, scope: Scope) -> Tensor:
    component = present(component, scope)
    if not component.owner.is_local:
        scope.context.state(component).reads += 1
    return value_of(component, scope)


def present(component: Component, scope: Scope) -> Component:
    real = real_component(component)
    if not (is_present(component, scope.context) and is_present(real, scope.context)):
        raise AbsentError(component)
    return real


def _within(value: Tensor, name: s.Name, position: int, scope: Scope) -> Tensor:
    """From the value of the part at that position."""
    if given := name.parts[position].subscripts:
        value = subscripts.read(value, subscripts.places(value.shape, given, scope, name.at))
    if position + 1 == len(name.parts):
        return value
    if not isinstance(value.type, Class):
        raise unknown_name(name, position + 1, ())
    fields = [_within(_field(it, name, position + 1, scope), name, position + 1, scope) for it in value.items]
    if not value.shape:
        return fields[0]
    if fields:
        return stack(fields, value.shape)
    member = value.type.static.member(name.parts[position + 1].name)
    return Tensor(type_of(member) if isinstance(member, Component) else "Real", value.shape, [])


def _field(record: Item, name: s.Name, position: int, scope: Scope) -> Tensor:
    if isinstance(record, Part):
        return _value(component_in(record.instance, name, position), scope)
    field: Tensor = record.field(name.parts[position].name)
    return field


def member_in(instance: Instance, name: s.Name, position: int) -> Member:
    word = name.parts[position].name
    if (member := instance.member(word)) is None:
        raise unknown_name(name, position, instance.names())
    if instance.is_protected(word):
        raise MistakeError(f"{word} is protected in {instance.cls.definition.name}", "make it public")
    return member


def component_in(instance: Instance, name: s.Name, position: int) -> Component:
    if not isinstance(member := member_in(instance, name, position), Component):
        raise MistakeError(f"{member.definition.name} is a class, not a value", "name it through its class")
    return member


def holders(name: s.Name, scope: Scope) -> tuple[list[Instance], Shape]:
    """The instances that the last word of a name with dots is looked up in, and their shape."""
    value = read_parts(s.Name(name.at, name.parts[:-1], name.is_global), scope)
    return [it.instance for it in value.items], value.shape


def read_parts(name: s.Name, scope: Scope) -> Tensor:
    member, position = head(name, scope)
    value = _within(_value(member, scope), name, position, scope) if isinstance(member, Component) else None
    if value is None or not all(isinstance(it, Part) for it in value.items):
        raise unknown_name(name, 0, scope.layer.visible()) if member is None else MistakeError(*_no_parts(name))
    return value


def _no_parts(name: s.Name) -> Sequence[str]:
    return f"{name.at.text} has no components", "name one that has"


def components(name: s.Name, scope: Scope) -> tuple[list[Component], Shape]:
    """Those that its last word names, and the shape of what holds them."""
    member, position = head(name, scope)
    if member is None:
        raise unknown_name(name, 0, scope.layer.visible())
    if not isinstance(member, Component):
        raise MistakeError(f"{name.dotted} is not a variable", "name one")
    if position == len(name.parts) - 1:
        return [present(member, scope)], ()
    instances, shape = holders(name, scope)
    return [present(component_in(it, name, len(name.parts) - 1), scope) for it in instances], shape


def callee(name: s.Name, scope: Scope) -> Member | None:
    """A function may also be reached through a component, as in `world.gravity(r)`."""
    member, position = head(name, scope) if len(name.parts) > 1 else (scope.layer.first(name), 0)
    while member and position + 1 < len(name.parts):
        position += 1
        if isinstance(member, Component):
            value = _value(member, scope)
            if value.shape or not isinstance(value.item, Part):
                raise MistakeError(f"no function can be reached through {member.name}", "name it through its class")
            member = member_in(value.item.instance, name, position)
        elif (member := class_member(holder := member, name.parts[position].name, name.at)) is None:
            raise unknown_name(name, position, holder.static.names())
    return member
