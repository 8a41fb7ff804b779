"""Changes to the source that get sound Modelica past rumoca. Each keeps every line where it was."""

import re
from collections.abc import Iterator

from luncosim_runtime.modelica.sources import code_of
from luncosim_runtime.modelica.translate.defaults import DEFAULT_SUFFIX

_WHOLE_DELAY = re.compile(r"delay\(\) \w+ argument must have type `Real`, found `Integer`")
_DEFINED_TWICE = re.compile(r"`[^`]*\.(\w+)(?:\[[^`]*)?` has more than one semantic definition owner")
_SCALAR = re.compile(r"\b(?:Real|SI\.\w+)\s+\w+\s*")
_EQUALS = re.compile(r"\s*=\s*")
_CALL = re.compile(r"\w\(")
_MARK = re.compile(r"[][(){},;]|\bannotation\b")
_AS_SCALAR = "0 + ("
_CLASS_HEAD = re.compile(r"\b(model|block|class|function)\s+(\w+)")

Insertions = Iterator[tuple[int, str]]


def repair(complaint: str, class_name: str, text: str) -> str:
    """The text without what the complaint is about, if that is something this module knows."""
    if _WHOLE_DELAY.search(complaint):
        insertions = _real_delays(code_of(text))
    elif twice := _DEFINED_TWICE.search(complaint):
        insertions = _separate_default(code_of(text), twice[1], class_name.rpartition(".")[2])
    elif "unbalanced model" in complaint or "shape mismatch" in complaint:
        insertions = _scalar_calls(code_of(text))
    else:
        return text
    for offset, addition in sorted(insertions, reverse=True):
        text = text[:offset] + addition + text[offset:]
    return text


def _real_delays(code: str) -> Insertions:
    """`delay(x, 1)` becomes `delay(x, 1 + 0.0)`."""
    for call in re.finditer(r"(?<![\w.])delay\s*\(", code):
        end = _expression_end(code, call.end())
        while code.startswith(",", end):
            end = _expression_end(code, end + 1)
            yield end, " + 0.0"


def _scalar_calls(code: str) -> Insertions:
    """rumoca gives `Real y = f(x, table)` the shape of the table, but not `Real y = 0 + (f(x, table))`."""
    for declaration in _SCALAR.finditer(code):
        start = declaration.end()
        if code.startswith("(", start):
            start = _expression_end(code, start + 1, within=True) + 1
        if equals := _EQUALS.match(code, start):
            binding = code[equals.end() : _expression_end(code, equals.end())].rstrip()
            if _CALL.search(binding) and not binding.startswith(_AS_SCALAR) and _owner(code, start)[0] != "function":
                yield equals.end(), _AS_SCALAR
                yield equals.end() + len(binding), ")"


def _owner(code: str, offset: int) -> tuple[str, str]:
    """The kind and name of the innermost class around a place."""
    for head in reversed(list(_CLASS_HEAD.finditer(code, 0, offset))):
        end = re.compile(rf"\bend\s+{head[2]}\s*;").search(code, head.end())
        if end and end.start() > offset:
            return head[1], head[2]
    return "", ""


def _expression_end(code: str, start: int, within: bool = False) -> int:
    """Where the expression stops; with `within`, where the brackets that it is in do."""
    depth = 0
    for mark in _MARK.finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and not within and mark[0] not in ")]}"):
            return mark.start()
    return len(code)


def _separate_default(code: str, name: str, top: str) -> Insertions:
    """A component's discrete input hands its default to a variable of its own, which is read where it is needed."""
    declaration = (
        rf"(?:\binput\s+(?!Real\b)[\w.]+|(?:Boolean|Integer)Input)\s+{name}\s*(\[[^]]*\])?\s*(?:\([^;]*?\))?\s*(?==)"
    )
    for found in re.finditer(declaration, code):
        kind, owner = _owner(code, found.start())
        if kind != "function" and owner != top:
            yield found.end(), f", {name}{DEFAULT_SUFFIX}{' '.join((found[1] or '').split())} "
