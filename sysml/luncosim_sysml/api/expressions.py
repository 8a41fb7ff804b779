"""References and expressions from JSON. What is not understood becomes something that refuses to be evaluated."""

import math
from abc import ABC, abstractmethod

from luncosim_core.diagnostics import Location
from luncosim_sysml import library
from luncosim_sysml.api.graph import Graph, Json, ids, text
from luncosim_sysml.api.snapshot import FIRST_LINE
from luncosim_sysml.api.standard import library_names
from luncosim_sysml.elements import Constant, Element, Expression, Invocation, Operation, QualifiedName, Reference

_LITERALS: dict[str, tuple[type, ...]] = {"LiteralBoolean": (bool,), "LiteralString": (str,)}
_LITERALS |= {"LiteralInteger": (int,), "LiteralRational": (int, float)}
_OPERAND_COUNTS = {"if": (3,), "not": (1,), "+": (1, 2), "-": (1, 2)}
# Symbols such as m/s that the library's units have as short names; their long names are not all in the table.
_LIBRARY_NAMES = ("declaredName", "name", "declaredShortName", "shortName")


class ExpressionReader(ABC):
    def __init__(self, graph: Graph, file: str) -> None:
        self.graph = graph
        self._file = file
        self._lines = {key: line for line, key in enumerate(graph.nodes, FIRST_LINE)}

    @abstractmethod
    def declared(self, key: str) -> Element | None:
        """The model's element with that id."""

    def at(self, node: Json) -> Location:
        return Location(self._file, self._lines[node["@id"]])

    def target(self, relationship: Json, *keys: str) -> Reference:
        found = ids(relationship, *keys, "target", "ownedRelatedElement")
        return self.reference(found[0] if len(found) == 1 else "(none)", self.at(relationship))

    def reference(self, key: str, at: Location) -> Reference:
        node = self.graph.nodes.get(key)
        chain = [link for link in self.graph.owned(node) if link["@type"] == "FeatureChaining"] if node else []
        if node and chain and not self.declared(key) and node["@id"] not in self.graph.unordered:
            keys = [next(iter(ids(link, "chainingFeature", "target")), "(none)") for link in chain]
            return Reference(tuple(map(self._step, keys)), at)
        return Reference((self._step(key),), at)

    def _step(self, key: str) -> Element | QualifiedName:
        if element := self.declared(key):
            return element
        node = self.graph.nodes.get(key)
        if node is None and key in library_names():
            return library.element(library_names()[key])
        if node and self.is_library(node):
            names = [name for name in (text(node, field) for field in _LIBRARY_NAMES) if name]
            # A unit goes by its symbol, as it does in text.
            if known := [name for name in reversed(names) if library.find(name)] or names:
                return library.element(known[0])
        return ("$", "element " + "".join(c if c.isascii() and c.isalnum() else "-" for c in key))  # resolves nowhere

    @abstractmethod
    def is_library(self, node: Json) -> bool: ...

    def unread(self, node: Json, what: str = "") -> Operation:
        return Operation(what or node["@type"], (), self.at(node))

    def held_expression(self, holder: Json) -> Expression:
        """The expression of a feature value or of a result membership."""
        held = self.graph.owned(holder)
        return self.expression(held[0]) if len(held) == 1 else self.unread(holder)

    def expression(self, node: Json) -> Expression:
        kind, at = node["@type"], self.at(node)
        if kind in _LITERALS:
            value = node.get("value")
            if value is None or type(value) not in _LITERALS[kind]:
                return self.unread(node, f"{kind} with no value of its type")
            if isinstance(value, bool | str):
                return Constant(value, at)
            return Constant(float(value), at) if abs(value) < 1e308 else self.unread(node)
        if kind in ("LiteralInfinity", "NullExpression"):
            return Constant(math.inf if kind == "LiteralInfinity" else None, at)
        if node["@id"] in self.graph.unordered:
            return self.unread(node, f"{kind} with operands in no order")
        links = [link for link in self.graph.stated(node) if not self._adds_nothing(link)]
        inputs = [link for link in links if link["@type"] == "ParameterMembership"]
        others = [link for link in links if link["@type"] != "ParameterMembership"]
        if kind == "FeatureReferenceExpression" and len(links) == 1:
            # The operands of `and`, `or`, `implies` and `if` are passed unevaluated, as an expression's referent.
            if links[0]["@type"] == "FeatureMembership":
                return self.held_expression(links[0])
            return self._member(links[0]) or self.unread(links[0])
        arguments = [self._argument(link) for link in inputs]
        names, operands = tuple(name for name, _ in arguments), tuple(operand for _, operand in arguments)
        member = self._member(others[0]) if len(others) == 1 else None
        if kind == "FeatureChainExpression" and member and len(operands) == 1 and isinstance(operands[0], Reference):
            return Reference(operands[0].steps + member.steps, at)
        if kind == "InvocationExpression" and member:
            return Invocation(member, operands, names if any(names) else (), at)
        if kind == "OperatorExpression" and not others and not any(names):
            return self._operation(node, operands)
        return self.unread(node)

    def _operation(self, node: Json, operands: tuple[Expression, ...]) -> Operation:
        operator = text(node, "operator")
        if len(operands) not in _OPERAND_COUNTS.get(operator, (2,)):
            return self.unread(node, f"{operator} with {len(operands)} operands")
        if operator == "," and isinstance(rest := operands[1], Operation) and rest.operator == ",":
            operands = (operands[0], *rest.operands)  # a sequence comes as nested pairs
        return Operation(operator, operands, self.at(node))

    def _adds_nothing(self, link: Json) -> bool:
        if link["@type"] == "OwningMembership":
            held = self.graph.owned(link)
            return all(node.get("isImplied") or node["@type"] in ("Comment", "Documentation") for node in held)
        return link["@type"] in ("ReturnParameterMembership", "TypeFeaturing")

    def _member(self, link: Json) -> Reference | None:
        if link["@type"] in ("Membership", "OwningMembership", "FeatureTyping"):
            return self.target(link, "memberElement", "type")
        return None

    def _argument(self, membership: Json) -> tuple[str, Expression]:
        """Its name, unless it is positional, and its value."""
        links = [link for parameter in self.graph.owned(membership) for link in self.graph.stated(parameter)]
        values = [link for link in links if link["@type"] == "FeatureValue"]
        named = [self.target(link, "redefinedFeature").last_name for link in links if link["@type"] == "Redefinition"]
        value = (
            self.held_expression(values[0]) if len(values) == 1 else self.unread(membership, "operand with no value")
        )
        return named[0] if named else "", value
