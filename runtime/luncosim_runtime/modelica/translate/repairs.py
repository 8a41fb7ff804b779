"""Changes to the source that get sound Modelica past rumoca. Each keeps every line where it was."""

import re
from collections.abc import Iterator

from luncosim_runtime.modelica.sources import code_of
from luncosim_runtime.modelica.translate.defaults import DEFAULT_SUFFIX

_WHOLE_DELAY = re.compile(r"delay\(\) \w+ argument must have type `Real`, found `Integer`")
_DEFINED_TWICE = re.compile(r"`[^`]*\.(\w+)(?:\[[^`]*)?` has more than one semantic definition owner")
_CLASS_HEAD = re.compile(r"\b(model|block|class|function)\s+(\w+)")

Insertions = Iterator[tuple[int, str]]


def repair(complaint: str, class_name: str, text: str) -> str:
    """The text without what the complaint is about, if that is something this module knows."""
    if _WHOLE_DELAY.search(complaint):
        insertions = _real_delays(code_of(text))
    elif twice := _DEFINED_TWICE.search(complaint):
        insertions = _separate_default(code_of(text), twice[1], class_name.rpartition(".")[2])
    else:
        return text
    for offset, addition in sorted(insertions, reverse=True):
        text = text[:offset] + addition + text[offset:]
    return text


def _real_delays(code: str) -> Insertions:
    """`delay(x, 1)` becomes `delay(x, 1 + 0.0)`."""
    for call in re.finditer(r"(?<![\w.])delay\s*\(", code):
        depth = commas = 0
        for mark in re.compile(r"[][(){},]").finditer(code, call.end()):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth < 0 or (depth == 0 and mark[0] == ","):
                if commas:
                    yield mark.start(), " + 0.0"
                commas += 1
            if depth < 0:
                break


def _separate_default(code: str, name: str, top: str) -> Insertions:
    """A component's discrete input hands its default to a variable of its own, which is read where it is needed."""
    declaration = (
        rf"(?:\binput\s+(?!Real\b)[\w.]+|(?:Boolean|Integer)Input)\s+{name}\s*(\[[^]]*\])?\s*(?:\([^;]*?\))?\s*(?==)"
    )
    for found in re.finditer(declaration, code):
        kind, owner = _CLASS_HEAD.findall(code, 0, found.start())[-1]
        if kind != "function" and owner != top:
            yield found.end(), f", {name}{DEFAULT_SUFFIX}{' '.join((found[1] or '').split())} "
