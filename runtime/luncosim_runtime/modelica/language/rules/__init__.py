"""The language's rules that flattening itself has no need of. Each subject's functions yield what breaks them.

Only what a model uses is judged, and nothing in the standard library. A text is judged once, however often it is used.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress

from luncosim_runtime.modelica.language.connections import Connections
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.instances import Component, Root
from luncosim_runtime.modelica.language.rules import (
    connectors,
    contents,
    inheritance,
    lookups,
    outers,
    prefixes,
    redeclarations,
    uses,
)
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, is_judged, own_layers
from luncosim_runtime.modelica.language.variables import is_present
from luncosim_runtime.modelica.translate.refusals import invalid


@contextmanager
def enforced(root: Root, context: Context) -> Iterator[None]:
    """Judges the classes that the work uses. If it fails, a broken rule is the likelier cause, and comes first."""
    try:
        yield
    except Exception:
        found: list[Breach] = []
        with suppress(Exception):  # the rules may meet the same failure
            found.extend(_breaches(root, context))
        _refuse(found)
        raise
    _refuse(_breaches(root, context))


def check_connections(connections: Connections) -> None:
    _refuse(connectors.signals(connections))


def _refuse(breaches: Iterable[Breach]) -> None:
    for what, remedy, at in breaches:
        if is_judged(at):
            raise invalid(what, remedy, at.location)


def _breaches(root: Root, context: Context) -> Breaches:
    seen: set[Hashable] = set()

    def is_new(*identity: Hashable) -> bool:
        count = len(seen)
        seen.add(identity)
        return len(seen) > count

    instances, root.expanded = root.expanded, []
    for instance in instances:
        if is_new("class", *instance.definitions):
            yield from inheritance.check(instance)
            yield from contents.check(instance)
            yield from lookups.imports(instance)
    for instance in instances:
        for member in instance.members_in_use():
            if is_new("versions", *(it.redeclared for it in member.versions)):
                yield from redeclarations.check(member)
    running = [it for it in instances if it.is_simulated or it.kind == "function"]
    for instance in running:
        holder = instance.component
        for component in instance.components:
            identity = component.declaration, holder and holder.declaration, *(it.at for it in component.modifiers)
            if _concerns_author(component) and is_present(component, context):
                yield from prefixes.check(component) if is_new(*identity) else ()
                yield from outers.check(component, context)  # each may have another inner
    for instance in running:
        holder = instance.component
        if instance.is_simulated and is_new("instance", holder and holder.declaration, *instance.definitions):
            yield from prefixes.partial(instance)
            yield from connectors.check(instance, context)
        for layer in (it for it in own_layers(instance) if is_new("text", it.definition)):
            yield from uses.check(layer, context)
    yield from lookups.through_classes(root)


def _concerns_author(component: Component) -> bool:
    holder = component.owner.component
    return any(map(is_judged, (component.at, (holder or component).at, *(it.at for it in component.modifiers))))
