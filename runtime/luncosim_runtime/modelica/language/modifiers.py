"""Modifiers on their way to the elements that they name. An element gets a list of them, the outermost first."""

from collections.abc import Collection, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import advice
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.translate.refusals import invalid

Place = TypeVar("Place")
# Of a value that was given to a whole array or record: an element with the array's shape, or a field.
Pick = tuple[tuple[int, ...], tuple[int, ...]] | str


class Modifier(Struct, Generic[Place], frozen=True, eq=False):
    modification: s.Modification
    layer: Place  # where its names are looked up
    at: s.Span
    origin: object  # shared by those that were written in one list
    picks: tuple[Pick, ...] = ()
    is_final: bool = False
    redeclared: s.Element | None = None
    is_inherited: bool = False  # written on an `extends`, so it may name what is protected

    @property
    def is_field(self) -> bool:
        """It only passes on part of a record's value."""
        return bool(self.picks) and isinstance(self.picks[-1], str)


def written(modification: s.Modification, layer: Place, at: s.Span, *, inherited: bool = False) -> Modifier[Place]:
    return Modifier(modification, layer, at, at, is_inherited=inherited)


def inside(modifiers: Sequence[Modifier[Place]], name: str, *, is_field: bool) -> list[Modifier[Place]]:
    """Those of one element. `is_field` if a value for the whole gives it one."""
    found = []
    for outer in modifiers:
        for it in outer.modification.arguments.get(name, ()):
            picks = () if it.is_each else outer.picks
            is_final = it.is_final or outer.is_final
            found.append(Modifier(it.modification, outer.layer, it.at, outer.origin, picks, is_final, it.redeclared))
        if is_field and (binding := outer.modification.binding):
            whole = s.Modification({}, binding)
            found.append(Modifier(whole, outer.layer, outer.at, outer.origin, (*outer.picks, name)))
    return found


def of_element(modifiers: Sequence[Modifier[Place]], pick: Pick) -> list[Modifier[Place]]:
    return [replace(it, picks=(*it.picks, pick)) for it in modifiers]


def versions(
    element: s.Element, layer: Place, modifiers: Sequence[Modifier[Place]]
) -> tuple[list[Modifier[Place]], list[Modifier[Place]]]:
    """The element's declarations, the one in force first; and all the modifiers that then apply to it."""
    original = Modifier(s.UNMODIFIED, layer, element.at, element.at, redeclared=element)
    declared: list[Modifier[Place]] = []
    applied: list[Modifier[Place]] = []
    for it in (*modifiers, original):
        if not (version := it.redeclared):
            applied.append(it)
            continue
        if "final" in version.prefixes and (above := [*declared, *(m for m in applied if not m.is_field)]):
            raise invalid(f"{element.name} is final", "remove this modifier", above[0].at.location)
        # A redeclaration keeps the modifiers of the constraining class. By default that is the original one.
        if not declared or (it is original and not version.constraint):
            applied.append(Modifier(_own(version), it.layer, version.at, version.at, it.picks))
        if constraint := version.constraint:
            applied.append(Modifier(constraint.modification, it.layer, constraint.at, constraint.at, it.picks))
        declared.append(it)
    applied = [it for it in applied if it.modification is not s.UNMODIFIED or it.is_final]
    check_overrides(element.name, applied)
    return declared, applied


def _own(element: s.Element) -> s.Modification:
    if isinstance(element, s.Declaration):
        return element.modification
    return element.short.modification if isinstance(element, s.Definition) and element.short else s.UNMODIFIED


def check_overrides(name: str, modifiers: Sequence[Modifier[Place]]) -> None:
    stated = [it for it in modifiers if not it.is_field] if len(modifiers) > 1 else []
    for at, lower in enumerate(stated):
        for upper in stated[:at]:
            if upper.origin is not lower.origin and lower.is_final and upper.modification is not s.UNMODIFIED:
                raise invalid(f"{name} is final", "remove this modifier", upper.at.location)
            if upper.origin is lower.origin and upper.modification.binding and lower.modification.binding:
                raise invalid(f"{name} is given two values", "remove one", lower.at.location)


def check_names(modifiers: Sequence[Modifier[Place]], known: Collection[str], owner: str) -> None:
    for name, argument in arguments_of(modifiers):
        if name not in known:
            what = f"{owner} has no element {name} to modify"
            raise invalid(what, advice(name, known, "remove this modifier"), argument.at.location)


def arguments_of(modifiers: Sequence[Modifier[Place]]) -> Iterator[tuple[str, s.Argument]]:
    return ((name, each[0]) for it in modifiers for name, each in it.modification.arguments.items())
