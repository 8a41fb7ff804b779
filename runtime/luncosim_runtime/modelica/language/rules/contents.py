"""What each kind of class may hold."""

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.instances import Instance
from luncosim_runtime.modelica.language.library import PREDEFINED, PRIMITIVES
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, a, declarations, is_judged, own_layers

_WITH_EQUATIONS = ("model", "block", "class")
_BARRED_PREFIXES = {
    "record": ("protected", "inner", "outer", "input", "output", "flow", "stream"),
    "connector": ("protected", "inner", "outer"),
    "function": ("inner", "outer", "flow", "stream"),
}
_ENUMERATION_ATTRIBUTES = ("quantity", "min", "max", "start", "fixed")


def check(instance: Instance) -> Breaches:
    for definition in (it for it in instance.definitions if is_judged(it.at) and it is not PREDEFINED.get(it.name)):
        if definition.name in PRIMITIVES:
            yield Breach(f"{definition.name} is the name of a built-in type", "rename the class", definition.at)
        yield from _literals(definition)
    for layer in own_layers(instance):
        yield from _sections(layer.definition, instance.kind)
        yield from _elements(layer.definition, instance)
    if instance.kind == "function" and own_layers(instance):
        yield from _function(instance)


def _literals(definition: s.Definition) -> Breaches:
    seen = set()
    for literal in definition.literals or ():
        if literal in seen:
            yield Breach(f"{definition.name} lists {literal} twice", "remove one", definition.at)
        if literal in _ENUMERATION_ATTRIBUTES:
            yield Breach(f"{literal} is an attribute of every enumeration", "rename this literal", definition.at)
        seen.add(literal)


def _sections(definition: s.Definition, kind: str) -> Breaches:
    if definition.external and kind != "function":
        yield Breach(f"{a(kind)} cannot be external", "call an external function", definition.external.at)
    for section in definition.sections if kind not in _WITH_EQUATIONS else ():
        name = "initial " * section.is_initial + ("algorithm" if section.is_algorithm else "equation")
        if section.body and (kind, name) != ("function", "algorithm"):
            remedy = "assign its outputs in one `algorithm`" if kind == "function" else "move it to a model"
            yield Breach(f"{a(kind)} cannot have an `{name}` section", remedy, section.at)


def _elements(definition: s.Definition, instance: Instance) -> Breaches:
    kind = instance.kind
    for element in declarations(definition):
        for word in (it for it in _BARRED_PREFIXES.get(kind, ()) if it in element.prefixes):
            yield Breach(f"{element.name} is in {a(kind)}, and cannot be {word}", f"remove `{word}`", element.at)
        if "flow" in element.prefixes and instance.has_prefix("expandable"):
            what = f"{element.name} is in an expandable connector, and cannot be a flow"
            yield Breach(what, "put it in a connector of its own", element.at)
    for held in definition.elements if kind == "operator" else ():
        if isinstance(held, s.Element) and not (isinstance(held, s.Definition) and held.kind == "function"):
            yield Breach(f"an operator holds only functions, and {held.name} is not one", "move it out", held.at)


def _function(function: Instance) -> Breaches:
    name = function.cls.definition.name
    parts = [part for it in function.layers for part in (*it.definition.sections, it.definition.external) if part]
    parts[1:] = [it for it in parts[1:] if isinstance(it, s.External) or it.body]
    if len(parts) > 1:
        what = f"{name} has {len(parts)} bodies, counting those that it inherits"
        yield Breach(what, "keep one `algorithm` or `external`", parts[parts[1] in function.top.definition.sections].at)
    for it in function.components:
        if it.is_protected and not it.prefixes.isdisjoint(("input", "output")):
            yield Breach(f"the {it.causality} {it.name} of {name} is protected", "make it public", it.at)
        if not (it.is_protected or it.variability in ("constant", "parameter") or it.causality):
            what = f"{it.name} is public in the function {name}, and neither an input nor an output"
            yield Breach(what, "move it under `protected`", it.at)
    around = getattr(function.cls.enclosing, "definition", None)
    is_operator = function.has_prefix("operator") or (around and around.kind == "operator")
    if is_operator and (count := sum(it.causality == "output" for it in function.components)) != 1:
        yield Breach(f"the operator {name} has {count} outputs", "give it one", function.cls.definition.at)
