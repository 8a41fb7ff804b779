"""An `outer` only refers to its `inner`, and must describe it rightly."""

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Component, inner_of
from luncosim_runtime.modelica.language.rules.breach import Breach, Breaches
from luncosim_runtime.modelica.language.tensors import accepts, type_name
from luncosim_runtime.modelica.language.variables import is_present, shape_of, stated_extent, type_of


def check(outer: Component, context: Context) -> Breaches:
    if "outer" not in outer.prefixes or not outer.owner.is_simulated:
        return
    name = outer.name
    for modifier in outer.modifiers if "inner" not in outer.prefixes else ():
        if modifier.modification is not s.UNMODIFIED:
            yield Breach(f"{name} is an outer, and cannot be modified", f"modify the inner {name}", modifier.at)
    try:
        inner = inner_of(outer, outer.owner)
    except InputError:  # it is refused if it is read
        return
    if not isinstance(inner, Component) or not is_present(inner, context):
        return
    remedy = "give the inner and the outer one type and size"
    if inner.primitive != outer.primitive or not accepts(type_of(outer), type_of(inner)):
        what = f"the outer {name} is {type_name(type_of(outer))}, and its inner is {type_name(type_of(inner))}"
        yield Breach(what, remedy, outer.at)
    shape = shape_of(inner, Scope(context, inner.layer))
    stated = [stated_extent(outer, axis, Scope(context, outer.layer)) for axis in range(len(outer.dimensions))]
    if len(stated) != len(shape) or any(it not in (None, size) for it, size in zip(stated, shape, strict=True)):
        yield Breach(f"the outer {name} is {_size(stated)}, and its inner is {_size([*shape])}", remedy, outer.at)


def _size(extents: list[int | None]) -> str:
    return f"of size [{', '.join(':' if it is None else str(it) for it in extents)}]" if extents else "a scalar"
