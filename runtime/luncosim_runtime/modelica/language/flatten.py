"""From a class's name to its flat model."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from luncosim_core.diagnostics import advice, nearest
from luncosim_runtime.modelica.language import modifiers, rules
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.buses import is_bus
from luncosim_runtime.modelica.language.clocks.lowering import lower_clocks
from luncosim_runtime.modelica.language.connections import Connections
from luncosim_runtime.modelica.language.context import Context, Scope, locating
from luncosim_runtime.modelica.language.equations import Equations
from luncosim_runtime.modelica.language.expressions import evaluate
from luncosim_runtime.modelica.language.instances import Class, Component, Instance, Root
from luncosim_runtime.modelica.language.library import Library
from luncosim_runtime.modelica.language.lowering import Lowering
from luncosim_runtime.modelica.language.parser import annotated, entry_names, parse_modification
from luncosim_runtime.modelica.language.ports import add_outer_port
from luncosim_runtime.modelica.language.streams import Streams
from luncosim_runtime.modelica.language.variables import FIXED, is_present, parts_in, settled, value_of
from luncosim_runtime.modelica.program import Experiment
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import key

_SETTINGS = ("StartTime", "StopTime", "Interval", "Tolerance")
_SETTING_WORDS = {it.lower() for it in _SETTINGS}
_NEARLY = 0.82  # takes in a slip of a letter or two, but not `experimentSetupOutput`
_SOLVER_SETTINGS = ("Algorithm", "NumberOfIntervals")  # what older tools wrote with no `__Vendor_` before it


class Model(Struct, frozen=True):
    """A class with all its parts, before its equations are worked out."""

    context: Context
    top: Instance
    experiment: Experiment

    def instances(self) -> list[Instance]:
        return [self.top, *(it for it in self._walk(self.top) if isinstance(it, Instance))]

    def variables(self) -> list[Component]:
        """In the order of their declarations."""
        return [it for it in self._walk(self.top) if isinstance(it, Component)]

    def _walk(self, instance: Instance) -> Iterator[Instance | Component]:
        for component in instance.components:
            if _is_outer(component) or not is_present(component, self.context):
                continue
            if component.primitive:
                yield component
            for part in parts_in(component, self.context):
                yield part
                yield from self._walk(part)


def _is_outer(component: Component) -> bool:
    return "outer" in component.prefixes and "inner" not in component.prefixes


def instantiate(
    library: Library, class_name: str, modification: str, read_data: Callable[[str, s.Span], bytes]
) -> Model:
    main = library.own[0].definitions[0].at
    found = Root(library).find(class_name.partition(".")[0])
    for word in class_name.split(".")[1:]:
        found = found.static.member(word) if isinstance(found, Class) else None
    if not isinstance(found, Class):
        raise invalid(f"there is no model {class_name}", "name one", main.location)
    at = found.definition.at
    # Its place is the model's own first line.
    given = parse_modification(s.Source(0, "\n" * (at.location.line - 1) + f"({modification})"))
    top = Instance(found, "")
    top.expand([modifiers.written(given, found.enclosing, at, inherited=True)])
    flat = Flat(class_name, at.location)
    context = Context(flat, evaluate, read_data, flat.time, continuous={key(flat.time)})
    experiment = _experiment(top, context)
    context.start_time = experiment.start or 0.0
    context.time = flat.time + context.start_time
    return Model(context, top, experiment)


def _experiment(top: Instance, context: Context) -> Experiment:
    """Each setting is the model's own, or else that of a model that it extends."""
    for whole in (it.at for it in top.definitions if not it.at.source.is_standard):
        strays = (it for it in whole.source.stray_experiments if whole.start <= it.start < whole.end)
        for entry in (it for it in entry_names(strays) if it.text == "experiment"):
            what = "this `experiment` belongs to a declaration or an equation, and not to the model"
            raise invalid(what, "put a `;` before `annotation`, and move it to the model's end", entry.location)
    for entry in (it for each in top.definitions for it in entry_names(each.annotations)):
        word = entry.text
        is_near = word.lower() in _SETTING_WORDS or nearest(word.lower(), ["experiment"], _NEARLY)
        if is_near and word != "experiment" and not word.startswith("__") and not entry.source.is_standard:
            remedy = "write it as `annotation(experiment(StopTime = 10))`"
            raise invalid(f"{word} is no annotation", remedy, entry.location)
    stated = [it for each in top.definitions if (it := annotated(each.annotations, "experiment"))]
    for name, (argument, *_) in (entry for it in stated for entry in it.arguments.items()):
        if (
            name not in (*_SETTINGS, *_SOLVER_SETTINGS)
            and not name.startswith("__")
            and not argument.at.source.is_standard
        ):
            remedy = advice(name, _SETTINGS, f"use {', '.join(_SETTINGS)}")
            raise invalid(f"an experiment has no setting {name}", remedy, argument.at.location)

    def setting(name: str) -> float | None:
        given = (argument.modification.binding for it in stated for argument in it.arguments.get(name, ()))
        if not (expression := next(given, None)):
            return None
        value = settled(Scope(context, top.top).value(expression), context)
        if not value or value.type not in ("Real", "Integer") or value.shape:
            raise invalid(f"the experiment's {name} is not a number", "give it in seconds", expression.at.location)
        return float(value.item)

    return Experiment(*map(setting, _SETTINGS))


def flatten(model: Model) -> Flat:
    with rules.enforced(model.top.top.root, model.context):
        instances = model.instances()
    with rules.enforced(model.top.top.root, model.context):  # now for the functions that are called
        return _flatten(model, instances)


def _flatten(model: Model, instances: list[Instance]) -> Flat:
    context = model.context
    context.has_buses = any(map(is_bus, instances))
    layers = [layer for instance in instances for layer in instance.layers]
    sections = [(it, Scope(context, layer, events=True)) for layer in layers for it in layer.definition.sections]
    wired = [(it.body, Scope(context, scope.layer, momentary=it.is_initial)) for it, scope in sections]
    connections = Connections(wired, context)
    rules.check_connections(connections)
    streams, equations = Streams(connections, context), Equations(context)
    variables = model.variables()
    for section, scope in sections:
        with locating(section.at):
            equations.add(section, scope)
    for component in (it for it in variables if it.variability not in FIXED):
        with locating(component.at):
            equations.bind(component)
    equations.finish()
    variables = [it for it in variables if _is_there(it, connections, context)]
    for component in variables:
        if component.primitive != "String" or (component.binding and not component.at.source.is_standard):
            value_of(component, Scope(context, component.layer))
    with locating(model.top.cls.definition.at):
        equations.pairs += [*connections.balance(variables), *streams.equations()]
        Lowering(lower_clocks(variables, equations, context), equations, context).run()
    for component in (it for each in instances for it in each.components if _is_outer(it)):
        add_outer_port(component, context)
    return context.flat


def _is_there(component: Component, connections: Connections, context: Context) -> bool:
    """What a bus declares exists only if something uses it."""
    holder: Component | None = component
    while context.has_buses and holder:
        if is_bus(holder.owner) and not (holder in connections.on_buses or context.state(holder).reads):
            return holder.variability in FIXED
        holder = holder.owner.component
    return True
