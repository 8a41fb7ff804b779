"""Which elements an import's filter lets through. A filter asks about an element's metadata alone."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from luncosim_sysml.elements import Constant, Element, Expression, ModelError, Operation, Reference
from luncosim_sysml.imports import Filter

if TYPE_CHECKING:
    from luncosim_sysml.model import Model

_LOGIC: dict[str, Callable[[bool, bool], bool]] = {
    **dict.fromkeys(("and", "&"), operator.and_),
    **dict.fromkeys(("or", "|"), operator.or_),
    "xor": operator.xor,
    "implies": operator.le,
}
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_Marks = Sequence[Sequence[Element]]  # each piece of an element's metadata, with all that it specialises


class FilterReader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._marks: dict[Element, list[Sequence[Element]]] = defaultdict(list)
        for element in model.elements:
            with suppress(ModelError):  # what depends on the element says why
                self._note(element)
        for alias in (element for element in model.elements if element.kind == "alias" and element.references):
            with suppress(ModelError):
                self._marks[alias] = self._marks.get(model.general(alias.references[0], alias), [])

    def read(self, condition: Expression, scope: Element) -> Filter:
        """Raises ModelError."""
        try:
            unmarked = self._truth(condition, scope, ())
            others = (it for it, marks in self._marks.items() if self._truth(condition, scope, marks) != unmarked)
            return Filter(unmarked, frozenset(others))
        except RecursionError:
            raise _unsupported(condition) from None

    def _note(self, element: Element) -> None:
        model = self._model
        for keyword in element.metadata:
            self._marks[element].append(list(model.lineage(model.general(keyword, element))))
        if element.kind == "metadata" and not element.is_definition and element.owner:
            for about in [model.general(target, element) for target in element.targets] or [element.owner]:
                self._marks[about].append(list(model.lineage(element)))

    def _truth(self, expression: Expression, scope: Element, marks: _Marks) -> bool:
        value = self._value(expression, scope, marks)
        if value is not None and not isinstance(value, bool):
            raise _unsupported(expression)
        return bool(value)

    def _value(self, expression: Expression, scope: Element, marks: _Marks) -> object:
        """None for a feature of metadata that the element does not have."""
        match expression:
            case Constant(value):
                return value
            case Operation("@", (Reference() as name,)):
                kind = self._metadata(name, scope)
                return any(kind in mark for mark in marks)
            case Operation(".", (Operation("as", (Reference() as name,)), Reference(((str() as label,),)))):
                kind = self._metadata(name, scope)
                if feature := self._model.member(kind, label, name.at):
                    return self._feature(feature, kind, marks, expression)
            case Reference():
                found = self._model.resolve(expression, scope)
                if found.owner and found.owner.kind == "enum":
                    return found
                if found.owner and found.owner.kind == "metadata":
                    return self._feature(found, found.owner, marks, expression)
            case Operation("not", (operand,)):
                return not self._truth(operand, scope, marks)
            case Operation(name, (left, right)) if name in _LOGIC:
                return _LOGIC[name](self._truth(left, scope, marks), self._truth(right, scope, marks))
            case Operation(name, (left, right)) if name in ("==", "!=", *_ORDERS):
                one, other = self._value(left, scope, marks), self._value(right, scope, marks)
                if name not in _ORDERS:
                    return (one == other) == (name == "==")
                if all(isinstance(value, float | int | None) for value in (one, other)):
                    return None not in (one, other) and _ORDERS[name](one, other)
        raise _unsupported(expression)

    def _metadata(self, name: Reference, scope: Element) -> Element:
        kind = self._model.resolve(name, scope)
        is_applied = kind.is_library and any(kind in mark for marks in self._marks.values() for mark in marks)
        if kind.kind not in ("metadata", "metaclass") and not is_applied:
            raise _unsupported(name)
        return kind

    def _feature(self, feature: Element, kind: Element, marks: _Marks, asked: Expression) -> object:
        if feature.is_library:
            raise _unsupported(asked)
        mark = next((mark for mark in marks if kind in mark), ())
        for member in (member for general in mark for member in general.members):
            if member.label == feature.label and member.value is not None:
                return self._value(member.value, member, ())
        return None


def _unsupported(expression: Expression) -> ModelError:
    message = "this filter cannot be evaluated; test metadata with @Name, its attributes with comparisons, and logic"
    return ModelError("unsupported", message, expression.at)
