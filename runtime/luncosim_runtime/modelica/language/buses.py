"""Expandable connectors, which gain a variable for each connection that names one."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import Location, advice
from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope, locating
from luncosim_runtime.modelica.language.instances import Class, Component, Instance
from luncosim_runtime.modelica.language.tensors import MistakeError, Shape, UnsupportedError
from luncosim_runtime.modelica.language.variables import parts_in, shape_of
from luncosim_runtime.modelica.translate.sets import Sets


def is_bus(instance: Instance) -> bool:
    return instance.has_prefix("expandable")


def _is_bus(component: Component) -> bool:
    return not component.primitive and is_bus(component.cls.static)


def expand(connects: Sequence[tuple[s.Connect, Scope]], context: Context) -> set[Component]:
    """Returns the variables of buses that something is connected to, on that bus or on one that is joined to it."""
    joined, used = Sets[Instance](), dict[Component, None]()
    for node, scope in connects:
        with locating(node.at), suppress(references.AbsentError):
            _name_signals(node, scope, joined, used)
    count = -1
    while count != (count := len(used) + sum(map(len, joined.groups()))):
        for group in joined.groups():
            _share(group, joined, used, context)
    return set(used)


def unfed_signal(context: Context) -> tuple[str, Location] | None:
    """One that connections only read, as after a slip in its name. Asked when a model lacks equations."""
    fed = {name.parts[-1].name for name, reads in context.bus_signals if not reads}
    for name, _ in context.bus_signals:
        if (word := name.parts[-1].name) not in fed:
            remedy = advice(word, sorted(fed), "connect an output to it")
            return f"no connection gives {name.dotted} a value; {remedy}", name.at.location
    return None


def _name_signals(node: s.Connect, scope: Scope, joined: Sets[Instance], used: dict[Component, None]) -> None:
    ends = [(name, _lacking(name, scope)) for name in (node.left, node.right)]
    if all(lacking for _, lacking in ends):
        raise MistakeError("neither end of this connection is declared", "declare one of them")
    for (name, lacking), (other, _) in (ends, ends[::-1]):
        if lacking and name.parts[-1].subscripts:
            raise UnsupportedError(f"{name.dotted} is not declared, and has a subscript", "declare it in its connector")
        for bus in lacking:
            like, shape = references.components(other, scope)[0][0], scope.value(other).shape
            _adopt(bus, name.parts[-1].name, like, shape[len(references.holders(name, scope)[1]) :], scope.context)
    found = [references.components(name, scope)[0] for name, _ in ends]
    for component in (it for each in found for it in each):
        holder: Component | None = component
        while holder:
            used.update({holder: None} if is_bus(holder.owner) else {})
            holder = holder.owner.component
    buses = [bool(each) and _is_bus(each[0]) for each in found]
    if any(buses) and all(found) and not all(buses):
        raise MistakeError("an expandable connector is joined to one that is not", "connect one of its variables")
    for at in (0, 1):
        if all(found) and not any(buses) and is_bus(found[at][0].owner):
            name, other = ends[at][0], ends[1 - at][0]
            reads = found[1 - at][0].causality == ("input" if other.parts[1:] else "output")
            scope.context.bus_signals.append((name, reads))
    if all(buses):
        left, right = (references.read_parts(name, scope).items for name, _ in ends)
        for one, other_end in zip(left, right, strict=False):
            joined.join(one.instance, other_end.instance)


def _lacking(name: s.Name, scope: Scope) -> list[Instance]:
    """The buses that do not yet have what the name's last word names."""
    if len(name.parts) == 1 or isinstance(scope.layer.first(name), Class):
        return []
    return [it for it in references.holders(name, scope)[0] if is_bus(it) and not it.member(name.parts[-1].name)]


def _adopt(bus: Instance, name: str, like: Component, shape: Shape, context: Context) -> Component:
    sizes = tuple(s.Constant(like.at, it) for it in shape[: len(shape) - len(like.cls.static.dimensions)])
    declaration = replace(
        like.declaration, name=name, prefixes=frozenset(), dimensions=sizes, modification=s.UNMODIFIED, condition=None
    )
    made = bus.adopt(replace(declaration, constraint=None), like.layer)
    made.causality = ""
    return made


def _share(group: Sequence[Instance], joined: Sets[Instance], used: dict[Component, None], context: Context) -> None:
    wanted = {it.name: it for bus in group for it in bus.components if it in used or _is_bus(it)}
    for name, like in wanted.items():
        shape = shape_of(like, Scope(context, like.layer))
        for bus in group:
            own = bus.member(name) or _adopt(bus, name, like, shape, context)
            if isinstance(own, Component):
                used[own] = None
                for one, other in zip(parts_in(like, context), parts_in(own, context), strict=False):
                    _ = is_bus(one) and joined.join(one, other)
