"""Respells what rumoca would silently get wrong, in forms that it gets right. Every statement stays on its line.

`a.b = 1` becomes `a(b = 1)`. The modifiers of a constraining type or a short class are copied to the declaration. A
scalar `outer` is read through a model, which rumoca does pair with its `inner`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from luncosim_runtime.modelica.translate.classes import Classes
from luncosim_runtime.modelica.translate.syntax import Argument, Class, Component, File, Modification

_Edit = tuple[int, int, str]
_SCALARS = ("Real", "Integer", "Boolean")
# The classes that carry a scalar from its `inner` to its `outer`.
CARRIERS = "".join(
    f"model Carries{prefix}{kind}_ {prefix} {kind} value; end Carries{prefix}{kind}_;"
    for kind in _SCALARS
    for prefix in ("", "parameter")
)
CARRIER_SUFFIX = "Carrier_"


def rewritten(files: Mapping[int, File]) -> dict[int, str]:
    classes = Classes(files.values())
    declared = [(it, owner) for file in files.values() for owner in file.every_class for it in owner.components]
    carried = {(it.name, kind) for it, owner in declared if (kind := _carrier(it, owner, classes, "outer"))}
    texts = {}
    for index, file in files.items():
        edits = [edit for owner in file.every_class for edit in _edits(owner, file.text, classes, carried)]
        pieces, done = [], 0
        for start, end, new in sorted(edits):
            if start >= done:  # else it is in a redeclaration, which has been respelt with what holds it
                pieces += [file.text[done:start], new]
                done = end
        texts[index] = "".join([*pieces, file.text[done:]]).encode("latin-1").decode()
    return texts


def _edits(owner: Class, text: str, classes: Classes, carried: set[tuple[str, str]]) -> Iterator[_Edit]:
    for _, modification in owner.bases:
        yield from _respelt(modification, (), text)
    for component in owner.components:
        weaker = [*_of_short_class(component, owner), *(component.constraint.arguments if component.constraint else ())]
        yield from _respelt(component.modification, weaker, text)
        yield from _respelt(component.constraint, (), text) if component.constraint else ()
        yield from _carry(component, owner, text, classes, carried)


def _of_short_class(component: Component, owner: Class) -> Sequence[Argument]:
    """rumoca looks their names up in the base class first."""
    short = owner.classes.get(component.type[0]) if len(component.type) == 1 else None
    if not short or not short.is_short or short.is_array or short.prefixes & {"replaceable", "type", "connector"}:
        return ()
    arguments = [it for it in short.bases[0][1].arguments if "final" not in it.prefixes and not it.element]
    return [replace(it, prefixes=it.prefixes | {"each"}) if component.is_array else it for it in arguments]


def _respelt(modification: Modification, weaker: Sequence[Argument], text: str) -> Iterator[_Edit]:
    if weaker or _is_dotted(modification):
        start, end = modification.start, modification.end
        lines = _Lines(text, start, end)
        new = lines.modification(replace(modification, arguments=_merged(modification.arguments, weaker)))
        yield start, end, new + lines.reach(end)


def _is_dotted(modification: Modification) -> bool:
    return any(len(it.name) > 1 or _is_dotted(_own(it)) for it in modification.arguments)


def _own(argument: Argument) -> Modification:
    if isinstance(argument.element, Class):
        return argument.element.bases[0][1] if argument.element.is_short else argument.modification
    return (argument.element or argument).modification


def _nested(argument: Argument) -> Argument:
    if len(argument.name) == 1:
        return argument
    inner = replace(argument, name=argument.name[1:], prefixes=argument.prefixes - {"each"})
    around = Modification(argument.start, argument.end, (inner,))
    return Argument(argument.name[:1], argument.prefixes & {"each"}, around, argument.start, argument.end)


def _merged(arguments: Sequence[Argument], weaker: Sequence[Argument] = ()) -> tuple[Argument, ...]:
    """With one argument for each name. What contradicts itself stays double, for rumoca to refuse."""
    groups: dict[str, tuple[list[Argument], list[Argument]]] = {}
    for side, given in enumerate((arguments, weaker)):
        for argument in map(_nested, given):
            groups.setdefault(argument.name[0], ([], []))[side].append(argument)
    merged: list[Argument] = []
    for strong, weak in groups.values():
        strong, weak = (strong, weak) if strong else (weak, [])
        values = [it.modification.value for it in strong if it.modification.value]
        if len(values) > 1 or any(it.element for it in strong) or len({"each" in it.prefixes for it in strong}) > 1:
            merged += strong
            continue
        weak = [it for it in weak if ("each" in it.prefixes) == ("each" in strong[0].prefixes)]
        values += [it.modification.value for it in weak if it.modification.value]
        inner = ([inner for it in side for inner in it.modification.arguments] for side in (strong, weak))
        modification = Modification(0, 0, _merged(*inner), values[0] if values else None)
        prefixes = frozenset[str]().union(*(it.prefixes for it in strong))
        merged.append(replace(strong[0], prefixes=prefixes, modification=modification))
    return tuple(merged)


class _Lines:
    """Writes over a stretch of text, with each word on its old line as far as the new order allows."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._done, self._end = text, start, end

    def reach(self, offset: int) -> str:
        if not self._done < offset <= self._end:
            return ""
        count, self._done = self._text.count("\n", self._done, offset), offset
        return "\n" * count

    def modification(self, modification: Modification) -> str:
        text = f"({', '.join(map(self._argument, modification.arguments))})" if modification.arguments else ""
        if value := modification.value:
            text += f" = {self.reach(value.start)}{self._copy(value.start, value.end)}"
        return text

    def _argument(self, argument: Argument) -> str:
        before = self.reach(argument.start)
        if argument.element:
            own = _own(argument)
            head = self._copy(argument.start, own.start)
            middle = self.modification(replace(own, arguments=_merged(own.arguments)))
            return f"{before}{head}{middle} {self._copy(own.end, argument.end)}"
        prefixes = "".join(f"{word} " for word in ("each", "final") if word in argument.prefixes)
        return f"{before}{prefixes}{'.'.join(argument.name)}{self.modification(argument.modification)}"

    def _copy(self, start: int, end: int) -> str:
        """On one line, without comments."""
        prose = r'("[^"\\]*(?:\\.[^"\\]*)*")|//[^\n]*|/\*.*?\*/'
        return re.sub(prose, lambda it: it[1] or " ", self._text[start:end], flags=re.DOTALL).replace("\n", " ")


def _carrier(component: Component, owner: Class, classes: Classes, side: str) -> str:
    if component.prefixes & {"inner", "outer"} != {side} or component.is_array or component.is_conditional:
        return ""
    kind = classes.predefined(component.type, owner)
    return "parameter" * bool(component.prefixes & {"parameter", "constant"}) + kind if kind in _SCALARS else ""


def _carry(
    component: Component, owner: Class, text: str, classes: Classes, carried: set[tuple[str, str]]
) -> Iterator[_Edit]:
    name, start = component.name, component.start
    section = "protected" if name in owner.protected else "public"
    if kind := _carrier(component, owner, classes, "inner"):
        for wanted in sorted({kind, kind.removeprefix("parameter")}):
            if (name, wanted) in carried:
                carrier = f"Carries{wanted}_ {name}{wanted}{CARRIER_SUFFIX}"
                yield start, start, f"protected inner {carrier}(value = {name}); {section} "
    elif (kind := _carrier(component, owner, classes, "outer")) and not component.prefixes & {"constant", "output"}:
        carrier, end = f"{name}{kind}{CARRIER_SUFFIX}", component.modification.end
        keyword = text.index("outer", start)
        if not component.modification.value:
            yield start, start, f"protected outer Carries{kind}_ {carrier}; {section} "
            yield keyword, keyword + len("outer"), ""
            yield end, end, f" = {carrier}.value"
