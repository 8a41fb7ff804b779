"""Expressions that are written in another kind of file, such as a case. Some of their names are that file's own."""

import re
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_sysml import library
from luncosim_sysml.elements import Element, Expression, Invocation, ModelError, Operation, Reference
from luncosim_sysml.parser import parse_expression

_LOGIC = frozenset({"not", "and", "&", "or", "|", "xor", "implies"})
_ORDERS = ({"<", "<="}, {">", ">="})
# YAML cannot hold brackets within braces, so a unit may also follow its number without them.
_UNIT = re.compile(
    r"""'[^']*'|"[^"]*"|\[(?P<inner>[^\]']+)\]"""
    r"|(?<![\w.])(?P<number>(?>\d*\.?\d+(?:[eE][-+]?\d+)?))\s*+(?!(?:and|or|xor|implies|else)\b)"
    r"(?P<unit>%(?!\s*[\d(])|(?:°|[^\W\d])(?:[\w°·]|[/*](?=[^\W\d])|\^-?\d)*)"
)
_NOTE = re.compile(r"""'[^']*'|"[^"]*"|/\*.*?\*/|//(?!\*)(?P<note>[^\n]*)""", re.DOTALL)
_OPERATOR = re.compile(r"[<>=\u2264\u2265&|]|\s[-+*/\u2212]\s|\b(?:and|or|xor|implies|else)\b")


def read_expression(text: str, at: Location) -> Expression:
    """Raises ModelError."""

    def without_note(found: re.Match[str]) -> str:
        """YAML joins lines, so a note may have run over the next one."""
        if found[0].startswith("/*") and "/*" in found[0][2:]:
            raise ModelError("syntax", "this comment takes in the start of another; close it with */", at)
        if operator := _OPERATOR.search(found["note"] or ""):
            fix = "write it as /* ... */, or after the expression with #"
            raise ModelError("syntax", f"this // comment takes in '{operator[0].strip()}'; {fix}", at)
        return found[0] if found["note"] is None else ""

    def bracketed(found: re.Match[str]) -> str:
        if not (unit := found["inner"] or found["unit"]):
            return found[0]
        unit = re.sub(r"\bdeg(?=[CF]?(?:\b|_))", "°", unit.strip()).replace("·", "*")
        unit = re.sub(r"\b([ms])([23])\b", r"\1^\2", unit)
        unit = re.sub(r"°\w*|%|\w+[²³]|\bin\b", r"'\g<0>'", unit)
        return f"{found['number'] or ''} [{unit}]"

    text = _NOTE.sub(without_note, text).translate({0x2264: "<=", 0x2265: ">=", 0x2212: "-"})
    return _unchained(parse_expression(_UNIT.sub(bracketed, text), at))


def _unchained(expression: Expression) -> Expression:
    """`a <= x <= b` as people mean it. To SysML it compares a Boolean with a number."""
    if not isinstance(expression, Operation):
        return expression
    operands = tuple(map(_unchained, expression.operands))
    match expression.operands:
        case (Operation(inner, (_, middle)), _) if any({inner, expression.operator} <= it for it in _ORDERS):
            last = replace(expression, operands=(middle, operands[1]))
            return Operation("and", (operands[0], last), expression.at)
    return replace(expression, operands=operands)


def names_in(expression: Expression, *, is_truth: bool = True) -> Iterator[tuple[Reference, bool]]:
    """The values that it names, each with whether it stands where true or false is needed."""
    match expression:
        case Reference():
            yield expression, is_truth
        case Operation("[", (number, _)):
            yield from names_in(number, is_truth=False)
        case Operation(operator, operands):
            has_flag = any(isinstance(getattr(it, "value", None), bool) for it in operands)
            for index, operand in enumerate(operands):
                is_flag = (is_truth or not index) if operator == "if" else operator in _LOGIC or has_flag
                yield from names_in(operand, is_truth=is_flag)
        case Invocation(_, arguments):
            yield from (it for argument in arguments for it in names_in(argument, is_truth=False))


def linked(expression: Expression, find: Callable[[str], Element | None]) -> Expression:
    """With each name that `find` knows tied to that element."""
    match expression:
        case Reference() if found := find(str(expression)):
            return Reference((found,), expression.at)
        case Operation("[", (number, unit)):
            return replace(expression, operands=(linked(number, find), unit))
        case Operation(_, operands):
            return replace(expression, operands=tuple(linked(it, find) for it in operands))
        case Invocation(_, arguments):
            return replace(expression, arguments=tuple(linked(it, find) for it in arguments))
    return expression


def free_values(flags: Mapping[str, bool], at: Location) -> Element:
    """A holder, outside the model, of an attribute for each name. Each says whether it is a Boolean."""
    holder = Element("verification", at)
    for name, is_flag in flags.items():
        types = (Reference((library.element("Boolean"),), at),) if is_flag else ()
        holder.add(Element("attribute", at, name, types=types))
    return holder
