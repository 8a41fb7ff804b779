"""Whether a temperature is a level or a difference. rumoca drops `absoluteValue`, so it is read from the text."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from luncosim_runtime.modelica.sources import code_of
from luncosim_runtime.modelica.translate.dae import Dae, Json, invalid

_TEMPERATURE = re.compile(r"[mu]?K|deg(?:C|F|Rk?)|°[CF]")
_STATED = re.compile(r"\babsoluteValue\s*=\s*(true|false)\b")
_BRACKETED = re.compile(r"\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}")
_DEFINITION = re.compile(
    r"\b(?:type|connector|import)\s+(\w+)\s*(?:=\s*(?:(?:input|output)\s+)?([\w.]+)([^;]*)"
    r"|extends\s+([\w.]+)(.*?)\bend\s+\1\b)",
    re.DOTALL,
)
_TYPE = re.compile(r"([\w.]+)\s+(?:\w+\s*(?:(?:=|\bif\b)[^,]*|annotation\s*)?,\s*)*\w+\Z")


class Temperatures:
    def __init__(self, dae: Dae) -> None:
        self._dae = dae

    def is_level(self, variable: Json) -> bool | None:
        """None if it is no temperature, or if neither it nor its type says."""
        if not _TEMPERATURE.fullmatch(variable["attributes"].get("unit") or ""):
            return None
        span = variable["declaration"]["span"]
        source, end = span["source"], span["end"]  # the span ends with the name
        if source not in self._codes:
            return None
        code = self._codes[source]
        if stated := _STATED.search(_component(code, end)):
            return stated[1] == "true"
        before, replaced = code[code.rfind(";", 0, end) + 1 : end], 1
        while replaced:
            before, replaced = _BRACKETED.subn(" ", before)
        kind = _TYPE.search(before)
        answers = set(self._of_type(kind[1], source, frozenset())) if kind else set()
        if kind and False in answers and len(answers) > 1:
            what = f"of the types named {kind[1].rpartition('.')[2]}, only some are temperature differences"
            at = self._dae.locate(variable["declaration"])
            raise invalid(what, f"give {variable['name']} an absoluteValue annotation of its own", at)
        return answers.pop() if len(answers) == 1 else None

    @cached_property
    def _codes(self) -> Mapping[int, str]:
        # Spans count bytes.
        texts = {source: text.decode("latin-1") for source, (_, text) in self._dae.files.items()}
        is_stated = any("absoluteValue" in text for text in texts.values())
        return {source: code_of(text) for source, text in texts.items()} if is_stated else {}

    @cached_property
    def _definitions(self) -> Mapping[str, list[tuple[int, str, str]]]:
        """By a type's name: the file, the base type and the rest of each definition."""
        found: dict[str, list[tuple[int, str, str]]] = {}
        for source, code in self._codes.items():
            for it in _DEFINITION.finditer(code):
                found.setdefault(it[1], []).append((source, it[2] or it[4], it[3] or it[5] or ""))
        return found

    def _of_type(self, name: str, source: int, seen: frozenset[tuple[int, str, str]]) -> Iterator[bool | None]:
        candidates = [it for it in self._definitions.get(name.rpartition(".")[2], ()) if it not in seen]
        nearby = [it for it in candidates if it[0] == source and "." not in name]
        if not candidates:
            yield None
        for definition in nearby or candidates:
            home, base, rest = definition
            if stated := _STATED.search(rest):
                yield stated[1] == "true"
            else:
                yield from self._of_type(base, home, seen | {definition})


def _component(code: str, start: int) -> str:
    """One of the components that a statement declares."""
    depth = 0
    for mark in re.compile(r"[,;()\[\]{}]").finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == ";" or (mark[0] == "," and not depth):
            return code[start : mark.start()]
    return code[start:]
