"""What may be redeclared, and as what."""

from contextlib import suppress
from itertools import pairwise

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.instances import Class, Enumeration, Layer, Member, Root
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, is_judged
from luncosim_runtime.modelica.language.tensors import type_name

Version = tuple[s.Element, Layer]


def check(member: Member) -> Breaches:
    versions = [(it.redeclared, it.layer) for it in reversed(member.versions) if it.redeclared]  # the original first
    if not any(is_judged(it.at) for it, _ in versions):
        return
    for old, new in pairwise(versions):
        yield from _replacement(versions[0][0], old, new)
        yield from _class_extends(new, [it for it, _ in versions])
    with suppress(InputError):  # a default that cannot be found does no harm once it is replaced
        yield from _constraints(versions)


def _named_class(version: Version) -> Class | None:
    element, layer = version
    if isinstance(element, s.Declaration):
        return layer.find_class(element.type)
    return layer.find_class(element.short.name) if isinstance(element, s.Definition) and element.short else None


def _replacement(original: s.Element, earlier: Version, later: Version) -> Breaches:
    (old, _), (new, layer) = earlier, later
    # A medium is often named again on its way down, and one's own builds on those of the standard library.
    is_passed_on = old is not original and isinstance(old, s.Definition) and (old.short or not is_judged(old.at))
    if "replaceable" not in old.prefixes and not is_passed_on and is_judged(new.at):
        before, after = _named_class(earlier), _named_class(later)
        if not (before and after and before.definition is after.definition):  # only its size or its value changes
            yield Breach(f"{old.name} is not replaceable", "declare it `replaceable`, or only modify it", new.at)
    if "constant" in old.prefixes and "constant" not in new.prefixes:
        yield Breach(f"the constant {old.name} cannot be redeclared", "give it a value with a modifier", new.at)
    is_hidden = "protected" in original.prefixes
    if not isinstance(layer, Root) and new in layer.definition.elements and is_hidden != ("protected" in new.prefixes):
        was = "protected" if is_hidden else "public"
        yield Breach(f"{old.name} is {was}, and a redeclaration cannot change that", f"move it under `{was}`", new.at)


def _class_extends(version: Version, versions: list[s.Element]) -> Breaches:
    """Without `redeclare`, what is inherited would go on using the class as it was."""
    new, layer = version
    if isinstance(new, s.Definition) and new.extension and "redeclare" not in new.prefixes:
        inherited = (it.definition for base, _ in layer.bases for it in base.static.layers)
        if user := next((it for it in inherited if _uses(it, new.name, versions)), None):
            what = f"{user.name} uses {new.name}, and this extends it without replacing it there"
            yield Breach(what, "add `redeclare`, or give the new class another name", new.at)


def _uses(part: s.Element | s.Base, name: str, excluded: list[s.Element]) -> bool:
    if isinstance(part, s.Definition):
        held = (it for it in (*part.elements, part.short) if it and it not in excluded)
        return name in part.mentions or any(_uses(it, name, excluded) for it in held)
    named = part.type if isinstance(part, s.Declaration) else part.name
    return isinstance(named, s.Name) and named.parts[0].name == name


def _constraints(versions: list[Version]) -> Breaches:
    """Each version fits the constraint in force. With none stated, that is the class of the original."""
    stated: Class | None = None
    for version in versions:
        element, layer = version
        own = layer.find_class(element.constraint.name) if element.constraint else None
        if is_judged(element.at) and (own or version is not versions[0]):
            if own and stated:
                yield from _fits(own, stated, element, is_stated=True)
            given, wanted = _class_of(version), own or stated or _class_of(versions[0])
            if given and wanted:
                yield from _fits(given, wanted, element, is_stated=bool(own or stated))
        stated = own or stated


def _class_of(version: Version) -> Class | None:
    """None for one that extends its predecessor, and so has all that it had."""
    element, layer = version
    if isinstance(element, s.Definition) and not element.short:
        return None if element.extension else Class(element, layer, element.name, ())
    return _named_class(version)


def _fits(given: Class, wanted: Class, element: s.Element, is_stated: bool) -> Breaches:
    if wanted.definition.kind == "package" and not is_stated:  # whatever is used of it is looked up, and so checked
        return
    has, needs = given.static, wanted.static
    missing = [it for it in needs.top.order if not needs.is_protected(it) and it not in has.top.names]
    is_open = needs.primitive == Enumeration(()) and isinstance(has.primitive, Enumeration)
    if has.primitive != needs.primitive and not is_open and (has.primitive or needs.primitive):
        why = f"it is {type_name(has.primitive or given)}"
    elif is_stated and len(has.dimensions) != len(needs.dimensions):
        why = f"its dimensions number {len(has.dimensions)}, not {len(needs.dimensions)}"
    elif missing:
        why = f"it has no {missing[0]}"
    else:
        return
    what = f"{element.name} must fit {wanted.definition.name}, and {given.definition.name} does not, since {why}"
    yield Breach(what, "use a class that does, or name what they share after `constrainedby`", element.at)
