"""Expressions, constraints and metadata written back as SysML text, for people to read."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress

from luncosim_sysml.elements import Constant, Element, Expression, Invocation, ModelError, Operation, Reference
from luncosim_sysml.instances import CaseInstances, Instance, Place
from luncosim_sysml.parse_expressions import PRECEDENCE
from luncosim_sysml.tokens import SYSML_KEYWORDS

_UNARY = max(PRECEDENCE.values()) + 1
_PRIMARY = _UNARY + 1
_POSTFIX = {"[": "{} [{}]", "#": "{}#({})", ".": "{}.{}", "select": "{}.?{}", "collect": "{}.{}"}
_POSTFIX |= {"metadata": "{}.metadata"}


def expression_text(expression: Expression) -> str:
    try:
        return _text(expression, 0)
    except RecursionError:
        return f"/* too long to show: {expression.at} */"


def constraint_text(world: CaseInstances, constraint: Instance) -> str:
    """What it claims, with the values that the model gives its names in a comment. Prose is a comment too."""
    element, model = constraint.element, world.model
    try:
        lineage = list(model.lineage(element))
        if value := world.value_of(constraint):
            bodies = [(value.expression, value.place)]
        else:
            owners = model.most_specific([general for general in lineage if general.result is not None])
            bodies = [(owner.result, Place(owner, constraint)) for owner in owners if owner.result is not None]
    except ModelError:
        lineage, bodies = [element], [(element.result, Place(element, constraint))] if element.result else []
    if bodies:
        text = " and ".join(f"({expression_text(body)})" for body, _ in bodies)
        text = text if bodies[1:] else text[1:-1]
    else:
        doc = next((general.doc for general in lineage if general.doc), "")
        text = f"/* {doc} */" if doc else _name(element.title)
    text = f"not ({text})" if "not" in element.modifiers else text
    given = dict.fromkeys(each for body, place in bodies for each in _given(world, body, place))
    return f"{text} /* {', '.join(given)} */" if given else text


def metadata_text(metadata: Element) -> str:
    valued = [(member.label, member.value) for member in metadata.members if member.value is not None]
    body = " ".join(f"{_name(name)} = {expression_text(value)};" for name, value in valued)
    name = _name(metadata.types[0].last_name if metadata.types else metadata.title)
    return f"@{name} {{ {body} }}" if body else f"@{name}"


def references_in(expression: Expression) -> Iterator[Reference]:
    """The names that it reads, without its units."""
    pending = [expression]
    while pending:
        match pending.pop():
            case Reference() as reference:
                yield reference
            case Operation(operator, operands):
                pending += reversed(operands[:1] if operator == "[" else operands)
            case Invocation(_, arguments):
                pending += reversed(arguments)


def _given(world: CaseInstances, body: Expression, place: Place) -> Iterator[str]:
    for reference in references_in(body):
        with suppress(ModelError):
            if value := world.value_of(world.resolve(reference, place)):
                sign = "=" if value.fixed else "default"
                yield f"{expression_text(reference)} {sign} {expression_text(value.expression)}"


def _name(name: str) -> str:
    if name == "$" or (re.fullmatch(r"[A-Za-z_]\w*", name) and name not in SYSML_KEYWORDS):
        return name
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _text(expression: Expression, loosest: int) -> str:
    match expression:
        case Reference(steps):
            paths = ((step.label,) if isinstance(step, Element) else step for step in steps)
            return ".".join("::".join(map(_name, path)) for path in paths)
        case Constant(float() as number):
            return "*" if math.isinf(number) else repr(number).removesuffix(".0")
        case Constant(value):
            return json.dumps(value, ensure_ascii=False)
        case Invocation(target, arguments, names):
            labels = [f"{_name(name)} = " if name else "" for name in names] or [""] * len(arguments)
            listed = (label + _text(argument, 0) for label, argument in zip(labels, arguments, strict=True))
            return f"{_text(target, 0)}({', '.join(listed)})"
        case Operation():
            text, level = _operation(expression)
            return f"({text})" if level < loosest else text
    parts = [f"in {_name(member.label)};" for member in expression.members if "in" in member.modifiers]
    return " ".join(["{", *parts, *([_text(expression.result, 0)] if expression.result else []), "}"])


def _operation(operation: Operation) -> tuple[str, int]:
    """Its text, and how tightly that binds."""
    name, operands = operation.operator, operation.operands
    if name in _POSTFIX:
        first, *rest = operands
        return _POSTFIX[name].format(_text(first, _PRIMARY), *(_text(each, 0) for each in rest)), _PRIMARY
    if name == "if" and len(operands) == 3:
        return "if {} ? {} else {}".format(*(_text(each, 1) for each in operands)), 0
    if name != "," and len(operands) == 1:
        return name + " " * name.isalpha() + _text(operands[0], _PRIMARY), _UNARY
    if name in PRECEDENCE and len(operands) == 2:
        level, is_power = PRECEDENCE[name], name in ("**", "^")
        # In KerML a sign binds tighter than a power, which few readers expect, so the brackets stay.
        left, right = _text(operands[0], _PRIMARY if is_power else level), _text(operands[1], level + (not is_power))
        return f"{left} {name} {right}", level
    return f"{name.strip(',')}({', '.join(_text(each, 0) for each in operands)})", _PRIMARY
