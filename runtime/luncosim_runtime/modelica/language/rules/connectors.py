"""What a connector carries, and what may be joined."""

from collections import Counter
from math import prod

from luncosim_runtime.modelica.language.connections import Connections, End
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Class, Component, Instance
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, is_judged, is_on_bus, own_layers
from luncosim_runtime.modelica.language.variables import FIXED, is_present, parts_in, shape_of, stated_extent


def check(instance: Instance, context: Context) -> Breaches:
    port = instance.component
    if port and port.owner.kind == "block" and instance.kind == "connector" and not port.is_protected:
        for flow in (it for it in instance.components if it.kind == "flow" and not it.causality):
            what = f"a block passes only signals, and its connector {port.name} has the flow {flow.name}"
            yield Breach(what, f"make {port.owner.cls.definition.name} a model", port.at)
    if instance.kind != "connector" or not own_layers(instance) or instance.has_prefix("expandable"):
        return
    definition, counts = own_layers(instance)[0].definition, _counts(instance, context)
    flows, potentials = counts["flow"], counts["potential"]
    if flows != 1 and any("stream" in it.prefixes for it in instance.components):
        what = f"{definition.name} has a stream variable and {flows} flows"
        yield Breach(what, "give it one flow to carry the stream", definition.at)
    if flows and flows != potentials and not (instance.component and instance.component.kind):
        what = f"the potentials and flows of the connector {definition.name} number {potentials} and {flows}"
        yield Breach(what, "give it as many of each, and declare its signals `input` or `output`", definition.at)


def _counts(instance: Instance, context: Context) -> Counter[str]:
    """Of its scalars, by their role."""
    counts = Counter[str]()
    for it in instance.components:
        if it.variability in FIXED or not is_present(it, context):
            continue
        role = it.kind or it.causality or "potential"
        if isinstance(constraint := it.cls.static.member("equalityConstraint"), Class):
            counts[role] += _residues(constraint, context)
        elif it.primitive:
            counts[role] += prod(shape_of(it, Scope(context, it.layer)))
        else:
            for part in parts_in(it, context):
                counts += _counts(part, context)
    return counts


def _residues(constraint: Class, context: Context) -> int:
    """An overdetermined variable counts for as many as its constraint has."""
    outputs = (it for it in constraint.static.components if it.causality == "output" and it.dimensions)
    return sum(stated_extent(it, 0, Scope(context, it.layer)) or 0 for it in outputs)


def signals(connections: Connections) -> Breaches:
    for group in connections.sets.groups():
        ends = [it for it in group if is_judged(connections.places[it]) and not is_on_bus(it.component)]
        if len(sources := [it for it in ends if _is_source(it)]) > 1:
            what = f"{sources[0].component.path} and {sources[1].component.path} both supply one signal"
            yield Breach(what, "connect only one of them, or add them", connections.places[sources[1]])
        fields = [it for it in ends if _is_field(it.component)]
        if directed := next((it for it in fields if it.component.causality), None):
            for end in (it for it in fields if not it.component.causality):
                signal = directed.component
                what = f"{signal.path} is an {signal.causality}, and {end.component.path} has no direction"
                yield Breach(what, "declare both as inputs or outputs, or neither", connections.places[end])


def _is_field(component: Component) -> bool:
    return component.owner.kind == "connector" and component.variability not in FIXED


def _is_source(end: End) -> bool:
    component = end.component
    if component.kind or component.variability in FIXED:
        return False
    if end.is_inside:
        return component.causality == "output"
    while component.owner.component and component.owner.kind in ("connector", "record"):
        component = component.owner.component
    return end.component.causality == "input" and not component.owner.is_protected(component.name)
