"""The external functions that are known by name. No other native code is run."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from luncosim_runtime.modelica.language import matrices, noise, tables
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.assertions import fail
from luncosim_runtime.modelica.language.builtins import BUILTINS, Site
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.tensors import Item, Tensor, Type, UnsupportedError, parts_of
from luncosim_runtime.modelica.language.variables import type_of, value_of


def call(external: s.External, outputs: Sequence[Component], scope: Scope, site: Site) -> Sequence[Tensor]:
    """`scope` is the function's own, and `site` is where it is called."""
    function = scope.layer.instance
    name = external.call.function.dotted if external.call else scope.layer.definition.name
    inputs = {it.name: value_of(it, scope) for it in function.components if it.causality == "input"}
    if name in BUILTINS and len(outputs) == 1 and (external.language == "builtin" or name in _OF_C):
        arguments = [scope.value(it) for it in external.call.arguments] if external.call else inputs.values()
        return [BUILTINS[name](replace(site, name=name, scope=replace(site.scope, events=False)), *arguments)]
    if not (name in _KNOWN and external.at.source.is_standard) and not name.startswith(tables.PREFIX):
        what = f"{function.cls.definition.name} is an external function, which could run native code"
        raise UnsupportedError(what, "write it in Modelica")
    site = replace(site, name=name)
    found = _KNOWN[name](site, *inputs.values()) if name in _KNOWN else tables.call(site, inputs)
    return [_as_value(item, type_of(output)) for output, item in zip(outputs, found, strict=False)]


def _as_value(item: Item, kind: Type) -> Tensor:
    if isinstance(item, Tensor):
        return item
    return Tensor(kind, (len(item),), item) if isinstance(item, list) else Tensor(kind, (), [item])


def _of_constants(function: Callable[..., Item]) -> Callable[..., Sequence[Item]]:
    return lambda site, *values: [function(*site.constants(*values))]


def _compare(first: str, second: str, is_exact: int) -> int:
    """As the library's enumeration: less, equal, greater."""
    first, second = (it if is_exact else it.lower() for it in (first, second))
    return 2 + (first > second) - (first < second)


def _error(site: Site, text: Tensor) -> Sequence[Item]:
    fail(replace(site.scope, caller=site.scope.caller or site.at), 1, parts_of(text.item), site.at)
    return ()


def _print(site: Site, text: Tensor, file: Tensor) -> Sequence[Item]:
    """What a model prints cannot affect a run."""
    if site.constants(file) != [""]:
        raise UnsupportedError("this writes to a file", "make the value an output")
    return ()


_OF_C = ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "log", "log10", "sqrt")
_KNOWN: dict[str, Callable[..., Sequence[Item]]] = {
    **matrices.ROUTINES,
    **noise.GENERATORS,
    "ModelicaRandom_setInternalState_xorshift1024star": lambda *_: (),  # only `impureRandom` reads it, and is refused
    "ModelicaStrings_hashString": _of_constants(noise.hashed),
    "ModelicaError": _error,
    "ModelicaInternal_print": _print,
    "ModelicaInternal_fullPathName": _of_constants(str),
    "ModelicaStrings_length": _of_constants(len),
    "ModelicaStrings_compare": _of_constants(_compare),
    "ModelicaStrings_substring": _of_constants(lambda text, first, last: text[max(0, int(first) - 1) : int(last)]),
    "ModelicaStrings_skipWhiteSpace": _of_constants(
        lambda text, first: max(int(first), len(text) + 1 - len(text[int(first) - 1 :].lstrip()))
    ),
}
