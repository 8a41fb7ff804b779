"""Which classes a component may be of, given where it stands and the keywords before it."""

from collections.abc import Iterator

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.instances import Component, Instance
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, a, is_judged, is_on_bus, members_named

_DATA = ("type", "record", "class")
_HOLDS = {"record": _DATA, "connector": (*_DATA, "connector"), "function": (*_DATA, "function")}
_APPLIES_TO = {
    **dict.fromkeys(("constant", "parameter"), _DATA),
    **dict.fromkeys(("discrete", "flow", "stream"), (*_DATA, "connector")),
    **dict.fromkeys(("input", "output"), (*_DATA, "connector", "function")),
}
_FLOW_OPERATORS = ("'+'", "'-'", "'0'")


def partial(instance: Instance) -> Breaches:
    if instance.has_prefix("partial"):
        name, at = instance.cls.definition.name, (instance.component or instance.cls.definition).at
        yield Breach(f"{name} is partial, and cannot be used as it is", "use a class that extends it", at)


def check(component: Component) -> Breaches:
    name, at, place = component.name, component.at, component.owner.kind
    kind = "type" if component.primitive else component.cls.definition.kind
    if kind not in _HOLDS.get(place, (kind,)):
        yield Breach(f"{a(place)} cannot hold {a(kind)}, as {name} is", "use a record", at)
    for word, kinds in _APPLIES_TO.items():
        if word in component.prefixes and kind not in kinds:
            yield Breach(f"{name} is {a(kind)}, and cannot be declared `{word}`", "put that on its variables", at)
    if component.primitive:
        component.attributes  # noqa: B018 (refuses those that its type lacks)
    if component.owner.is_simulated:
        yield from _repeated(component)
        yield from _flow(component)
        yield from _value(component)


def _repeated(component: Component) -> Breaches:
    if not (holder := component.owner.component) or is_on_bus(component):
        return
    stated = component.prefixes | {component.cls.static.causality}
    for outer, words in ((holder.kind, ("flow", "stream")), (holder.causality, ("input", "output"))):
        for word in (it for it in words if outer and it in stated):
            what = f"{holder.name} is declared `{outer}`, and its {component.name} is already `{word}`"
            yield Breach(what, "remove one of the two", holder.at)


def _flow(component: Component) -> Breaches:
    name, at = component.name, component.at
    if component.kind and component.primitive not in (None, "Real"):
        yield Breach(f"the {component.kind} variable {name} is not a Real", "make it one", at)
    if "stream" in component.prefixes and component.owner.kind != "connector":
        yield Breach(f"the stream variable {name} is not in a connector", "remove `stream`", at)
    whole = component.cls.static
    if component.kind == "flow" and whole.has_prefix("operator") and is_judged(whole.top.definition.at):
        for missing in (it for it in _FLOW_OPERATORS if it not in whole.top.names):
            what = f"the flow {name} cannot be summed, since {whole.top.definition.name} has no operator {missing}"
            yield Breach(what, "define it", at)


def _value(component: Component) -> Breaches:
    if not ((given := component.binding) and (expression := given.modification.binding)):
        return
    if component.variability == "constant":
        for name in _values_read(expression):
            stated = {it.variability for it in members_named(name, given.layer) if isinstance(it, Component)}
            if "parameter" in stated and "constant" not in stated:
                what = f"the constant {component.name} depends on the parameter {name.dotted}"
                yield Breach(what, f"declare {component.name} as a parameter", name.at)
    elif component.variability != "parameter" and component.owner.has_prefix("expandable"):
        what = f"{component.name} is in an expandable connector, and cannot be given a value there"
        yield Breach(what, "connect a source to it", given.at)


def _values_read(expression: s.Expression) -> Iterator[s.Name]:
    """Without the indices of its loops, and the arrays of which it needs only the size."""
    nodes = s.descendants(expression)
    indices = {index.name for it in nodes if isinstance(it, s.Comprehension) for index in it.indices}
    calls = (it for it in nodes if isinstance(it, s.Call) and it.function.dotted in ("size", "ndims"))
    measured = {argument for it in calls for argument in it.arguments[:1]}
    return (it for it in nodes if isinstance(it, s.Name) and it not in measured and it.parts[0].name not in indices)
