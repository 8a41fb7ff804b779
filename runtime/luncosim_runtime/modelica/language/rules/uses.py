"""How equations, statements and bindings may use the names in them."""

from collections.abc import Mapping
from itertools import pairwise

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.buses import is_bus
from luncosim_runtime.modelica.language.connections import is_wiring
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Class, Component, Layer, Member
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, declarations, members_named
from luncosim_runtime.modelica.language.tensors import Type, type_name
from luncosim_runtime.modelica.language.variables import FIXED, members_of_type

Indices = Mapping[str, Type | None]
_CONSTANTS = {bool: "Boolean", int: "Integer"}


def check(layer: Layer, context: Context) -> Breaches:
    text = _Text(layer, context)
    for declaration in declarations(layer.definition):
        yield from text.walk(declaration.modification.binding, {}, is_algorithm=False)
    for section in layer.definition.sections:
        yield from text.walk(section.body, {}, section.is_algorithm)


class _Text:
    def __init__(self, layer: Layer, context: Context) -> None:
        self._layer, self._context = layer, context

    def walk(self, root: object, indices: Indices, is_algorithm: bool) -> Breaches:
        pending = [(root, indices)]
        while pending:
            part, indices = pending.pop()
            if isinstance(part, s.For | s.Comprehension):
                for index in part.indices:
                    if isinstance(part, s.For) and not is_algorithm:
                        yield from self._range(index, indices)
                    indices = {**indices, index.name: self._type(index.range, indices)}
            elif isinstance(part, s.Name):
                yield from self._name(part, indices)
            elif isinstance(part, s.Call):
                yield from self._call(part, indices, is_algorithm)
            elif isinstance(part, s.Connect):
                yield from self._connect(part, indices)
            pending += [(it, indices) for it in reversed(_parts(part)) if not isinstance(it, s.Constant | s.Span)]

    def _members(self, name: s.Expression | None, indices: Indices) -> list[Member]:
        if not isinstance(name, s.Name) or name.parts[0].name in indices:
            return []
        return members_named(name, self._layer)

    def _variable(self, name: s.Expression | None, indices: Indices) -> Component | None:
        members = self._members(name, indices)
        is_whole = isinstance(name, s.Name) and len(members) == len(name.parts)
        return members[-1] if is_whole and isinstance(members[-1], Component) else None

    def _type(self, node: s.Expression | None, indices: Indices) -> Type | None:
        """Of a subscript or a range, where that is plain without evaluating it."""
        match node:
            case s.Constant():
                return _CONSTANTS.get(type(node.value))
            case s.Range(first=first) | s.Array(items=(first, *_)) | s.Binary(operator="+" | "-" | "*", left=first):
                return self._type(first, indices)
            case s.Call(function=s.Name(dotted="Integer" | "integer" | "size")):
                return "Integer"
            case s.Name() if node.parts[0].name in indices:
                return indices[node.parts[0].name]
        for last in self._members(node, indices)[-1:]:
            return last.primitive if isinstance(last, Component) else last.static.primitive
        return None

    def _name(self, name: s.Name, indices: Indices) -> Breaches:
        if len(name.parts) == 1 and not name.parts[0].subscripts:
            return
        members = self._members(name, indices)
        for member, part in zip(members, name.parts, strict=False):
            if isinstance(member, Component) and part.subscripts:
                yield from self._subscripts(member, part, indices)
        outer = members[0] if len(members) == 1 < len(name.parts) else None
        if isinstance(outer, Component) and "outer" in outer.prefixes and not is_bus(outer.cls.static):
            what = f"the outer {outer.name} is {outer.cls.definition.name}, which has no {name.parts[1].name}"
            yield Breach(what, "correct the name, or give the outer the class of its inner", name.at)

    def _subscripts(self, array: Component, part: s.Part, indices: Indices) -> Breaches:
        for subscript, (dimension, layer) in zip(part.subscripts, array.dimensions, strict=False):
            if (given := self._type(subscript, indices)) and not isinstance(dimension, s.Colon):
                listed = members_of_type(dimension, Scope(self._context, layer))
                if given != (wanted := listed.type if listed else "Integer") and given not in ("Real", "String"):
                    what = f"{array.name} takes {type_name(wanted)} as this subscript, not {type_name(given)}"
                    yield Breach(what, "use a value of that type", subscript.at)

    def _range(self, index: s.Index, indices: Indices) -> Breaches:
        members = self._members(index.range, indices)
        is_fixed = any(isinstance(it, Component) and it.variability in FIXED for it in members)
        if index.range and (variable := self._variable(index.range, indices)) and not is_fixed:
            what = f"equations cannot loop over the variable {variable.name}"
            yield Breach(what, "declare it as a parameter", index.range.at)

    def _call(self, node: s.Call, indices: Indices, is_algorithm: bool) -> Breaches:
        name = node.function.dotted
        if is_algorithm and is_wiring(node):
            yield Breach(f"`{name}` cannot stand in an algorithm", "move it to an equation section", node.at)
        for argument in node.arguments if name == "der" else ():
            it = self._variable(argument, indices)
            if it and it.primitive and (it.primitive != "Real" or it.variability == "discrete"):
                yield Breach(f"{it.name} is discrete, and has no derivative", "use a continuous Real", node.at)
        members = self._members(node.function, indices) if len(node.function.parts) > 1 else []
        if members and isinstance(members[0], Component):
            for holder, held in pairwise(members):
                if isinstance(held, Class) and "operator" in held.definition.prefixes:
                    what = f"the operator {held.definition.name} cannot be reached through a component"
                    yield Breach(what, "name it through its record", node.at)
                if isinstance(holder, Class) and isinstance(held, Component):
                    what = f"no function can be reached through {held.name}, a component of a class"
                    yield Breach(what, "name it through its class", node.at)

    def _connect(self, node: s.Connect, indices: Indices) -> Breaches:
        for name in (it for it in (node.left, node.right) if len(it.parts) > 2):
            holders = [it for it in self._members(name, indices)[:2] if isinstance(it, Component)]
            if len(holders) == 2 and all(it.cls.definition.kind != "connector" for it in holders):
                what = f"{name.at.text} is a connector inside a part of {holders[0].name}"
                yield Breach(what, f"give {holders[0].name} a connector of its own, and connect that", name.at)


def _parts(part: object) -> list[object]:
    if isinstance(part, s.Node | s.Part | s.Index):
        return [getattr(part, name) for name in part.__struct_fields__]
    return list(part.values() if isinstance(part, dict) else part) if isinstance(part, tuple | dict) else []
