"""A broken rule, and the questions that several rules ask."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.instances import Class, Component, Instance, Layer, Member


class Breach(NamedTuple):
    what: str
    remedy: str
    at: s.Span


Breaches = Iterator[Breach]


def is_judged(at: s.Span) -> bool:
    """The standard library bends some rules, and its users cannot mend it."""
    return not at.source.is_standard


def own_layers(instance: Instance) -> list[Layer]:
    return [it for it in instance.layers if is_judged(it.definition.at)]


def declarations(definition: s.Definition) -> list[s.Declaration]:
    return [it for it in definition.elements if isinstance(it, s.Declaration)]


def a(kind: str) -> str:
    return f"{'an' if kind[0] in 'aeiouAEIOU' else 'a'} {kind}"


def is_on_bus(component: Component) -> bool:
    holder = component.owner
    return holder.has_prefix("expandable") or bool(holder.component and is_on_bus(holder.component))


def members_named(name: s.Name, layer: Layer) -> list[Member]:
    """What its words name, by their declarations and as far as those tell."""
    found: list[Member] = []
    with suppress(InputError):  # it is refused if it is evaluated
        member = layer.first(name)
        while member:
            whole = (member if isinstance(member, Class) else member.cls).static
            found.append(member)
            member = whole.member(name.parts[len(found)].name) if len(found) < len(name.parts) else None
    return found
