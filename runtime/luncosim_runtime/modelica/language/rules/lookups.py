"""Which classes a name may lead through."""

from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language.instances import Class, Instance, Root
from luncosim_runtime.modelica.language.parser import STANDARD_PACKAGES
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches, a, is_judged, own_layers


def imports(instance: Instance) -> Breaches:
    for layer in own_layers(instance):
        for it in layer.definition.imports:
            parts = it.name.parts[:-1] if it.alias else it.name.parts
            if not parts or parts[0].name in STANDARD_PACKAGES:
                continue
            with suppress(InputError):  # it is refused if it is used
                source = layer.root.find_class(replace(it.name, parts=parts)).definition
                is_package = it.alias and _is_package(layer.root.find_member(it.name))
                if source.kind in ("model", "block") and not is_package:
                    what = f"{source.name} is {a(source.kind)}, and only packages can be imported from"
                    yield Breach(what, "move what you need to a package", it.at)


def _is_package(member: object) -> bool:
    return isinstance(member, Class) and member.definition.kind == "package"


def through_classes(root: Root) -> Breaches:
    lookups, root.lookups = root.lookups, {}
    for (cls, name), at in lookups.items():
        definition, whole = cls.definition, cls.static
        if not is_judged(whole.top.definition.at):
            continue
        is_within = at.source is definition.at.source and definition.at.start <= at.start < definition.at.end
        if whole.has_prefix("partial") and "replaceable" not in definition.prefixes and not is_within:
            what = f"{definition.name} is partial, so {name} cannot be looked up in it"
            yield Breach(what, "name a class that extends it", at)
