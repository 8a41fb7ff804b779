"""What each kind of class may extend."""

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.instances import Class, Instance, Layer
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, a, declarations, own_layers

# Besides its own kind. Anything may extend a `class`, and a `class` anything.
_ALSO_EXTENDS = {"model": ("block", "record"), "block": ("record",), "connector": ("record", "type")}


def check(instance: Instance) -> Breaches:
    for layer in own_layers(instance):
        bases = [(base, at) for base, at in layer.bases if not _is_icon(base)]
        for base, at in bases:
            yield from _kind(layer.definition, base, at)
            whole = base.static
            is_sole = whole.primitive or whole.dimensions or whole.causality
            if is_sole and (len(bases) > 1 or declarations(layer.definition)):
                what = f"{base.definition.name} is a simple type, an array or a signal, so nothing can be added to it"
                yield Breach(what, "declare a component of it instead", at)
        yield from _names(layer)


def _is_icon(cls: Class) -> bool:
    """Nothing is inherited from it, so its kind makes no difference."""
    whole = cls.static
    return not (whole.primitive or whole.names() or any(it.definition.sections for it in whole.layers))


def _is_operator_record(element: object) -> bool:
    return isinstance(element, s.Definition) and element.kind == "record" and "operator" in element.prefixes


def _kind(derived: s.Definition, cls: Class, at: s.Span) -> Breaches:
    base = cls.definition
    if derived.kind != "class" and base.kind not in ("class", derived.kind, *_ALSO_EXTENDS.get(derived.kind, ())):
        what = f"the {derived.kind} {derived.name} cannot extend the {base.kind} {base.name}"
        yield Breach(what, f"make {derived.name} {a(base.kind)}, or extend {a(derived.kind)}", at)
    if _is_operator_record(base) and derived.kind == "record":
        what = f"the operator record {base.name} cannot be extended"
        yield Breach(what, f"write `operator record {derived.name} = {base.name}(...)`", at)
    for held in (it for it in base.elements if isinstance(it, s.Definition) and not it.short):
        if _is_operator_record(held):
            yield Breach(f"{base.name} holds the operator record {held.name}, and cannot be extended", "import it", at)


def _names(layer: Layer) -> Breaches:
    """What a class inherits must be known before anything is inherited or redeclared."""
    elements = layer.definition.elements
    declared = {it.name for it in elements if isinstance(it, s.Element)}
    for base in (it for it in elements if isinstance(it, s.Base)):
        first, cls = base.name.parts[0].name, next(it for it, at in layer.bases if at is base.at)
        others = (it.static for it, _ in layer.bases if it is not cls)
        if not base.name.is_global and first not in declared and any(first in it.top.names for it in others):
            yield Breach(f"{first} is itself inherited, and cannot be extended here", "use its full name", base.at)
        if "replaceable" in cls.definition.prefixes:
            what = f"{base.name.dotted} is replaceable, and cannot be extended"
            yield Breach(what, "declare a component of it, or remove `replaceable`", base.at)
