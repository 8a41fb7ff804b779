"""Calls of functions and of records' constructors. Each distinct call is written out once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from inspect import signature
from math import isnan, prod

from casadi import OP_ADD, OP_IF_ELSE_ZERO, SX
from msgspec.structs import replace

from luncosim_core.diagnostics import advice
from luncosim_runtime.modelica.language import externals, references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.algorithms import Algorithm
from luncosim_runtime.modelica.language.assertions import ACTIONS
from luncosim_runtime.modelica.language.builtins import BUILTINS, Site
from luncosim_runtime.modelica.language.clocks.operators import OPERATORS
from luncosim_runtime.modelica.language.context import Frame, Part, Scope
from luncosim_runtime.modelica.language.instances import Class, Component, Enumeration, Instance
from luncosim_runtime.modelica.language.overloads import Overloads
from luncosim_runtime.modelica.language.scalars import any_of, compare, either, negate
from luncosim_runtime.modelica.language.tensors import (
    Fields,
    Item,
    MistakeError,
    Tensor,
    Type,
    UnsupportedError,
    accepts,
    scalar,
    stack,
    type_name,
)
from luncosim_runtime.modelica.language.unknown import unknown_name
from luncosim_runtime.modelica.language.variables import UNASSIGNED, is_external, stated_extent, type_of, value_of
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import key

MAX_CALL_DEPTH = 100
_MOST_COMPARED = 64  # elements; a larger argument is the same only if it is the very same array
Named = Mapping[str, Tensor]
_QUERIES = ("cardinality", "inStream", "actualStream", "rooted", "Connections.rooted", "Connections.isRoot")
_BUILT_IN: dict[str, Callable[..., Tensor | None]] = {**BUILTINS, **OPERATORS, **ACTIONS}
_signature = cache(signature)


def results(node: s.Call, scope: Scope) -> Sequence[Tensor]:
    """All that a call gives."""
    name, site = node.function.dotted, Site(node.function.dotted, scope, node.at)
    member = None if name in ("Integer", "String") else references.callee(node.function, scope)
    given: Named = {}
    if isinstance(member, Component) and (member.owner.is_local and member.cls.definition.kind == "function"):
        member, given = value_of(member, scope).item
    if not isinstance(member, Class) or member is scope.layer.root.predefined["Clock"]:
        return _builtin(node, site)
    arguments = [scope.value(it) for it in node.arguments]
    named = {word: scope.value(it) for word, it in node.named.items()}
    if node.is_partial:
        return [scalar("function", (member, {**given, **named}))]
    if given:  # what a partial application has bound leaves the list of inputs
        open_names = [it.name for it in inputs_of(member.static) if it.name not in given]
        arguments, named = [], {**given, **dict(zip(open_names, arguments, strict=False)), **named}
    return _call_class(member, arguments, named, site)


def _builtin(node: s.Call, site: Site) -> Sequence[Tensor]:
    name, scope = site.name, site.scope
    if name in _QUERIES:
        if name not in scope.context.connection_queries or scope.depth:
            raise MistakeError(f"`{name}` cannot be used here", "use it in an equation that has no `connect`")
        site.need(len(node.arguments) == 1 and isinstance(node.arguments[0], s.Name), "the name of one component")
        return [scope.context.connection_queries[name](node, scope)]
    function = _BUILT_IN.get(name)
    if function is None:
        if name == "reinit":
            raise MistakeError("`reinit` cannot stand here", "put it in a `when` equation")
        raise unknown_name(node.function, 0, [*scope.layer.visible(), *BUILTINS, *OPERATORS])
    try:
        _signature(function).bind(site, *node.arguments, **node.named)
    except TypeError as problem:
        raise MistakeError(f"{name} is called wrongly: {problem}", "correct its arguments") from None
    if name not in BUILTINS:
        found = function(site, *node.arguments, **node.named)
        return [found] if found else []
    arguments = [scope.value(it) for it in node.arguments]
    named = {word: scope.value(it) for word, it in node.named.items()}
    if arguments and isinstance(arguments[0].type, Class) and name in ("String", "sum"):
        overloads = Overloads(call, site)
        return [overloads.total(arguments[0]) if name == "sum" else overloads.apply("String", arguments, named)]
    if node.arguments and isinstance(it := node.arguments[0], s.Comprehension) and it.is_reduction:
        site.need(name in ("sum", "product", "min", "max", "array"), "no `for`; put it in braces")
        return [arguments[0] if name == "array" else _reduced(site, arguments[0])]
    return [BUILTINS[name](site, *arguments, **named)]


def _reduced(site: Site, terms: Tensor) -> Tensor:
    """`sum(v[i] for i in ...)` may add arrays."""
    size = prod(terms.shape[1:])
    columns = (Tensor(terms.type, terms.shape[:1], terms.items[at::size]) for at in range(size))
    return stack([BUILTINS[site.name](site, it) for it in columns], terms.shape[1:])


def _call_class(cls: Class, arguments: Sequence[Tensor], named: Named, site: Site) -> Sequence[Tensor]:
    if isinstance(kind := cls.static.primitive, Enumeration):
        site.need(len(arguments) == 1 and arguments[0].type == "Integer", "one Integer")
        for item in arguments[0].items:
            outside = any_of(
                [compare(lambda a, b: a < b, item, 1), compare(lambda a, b: a > b, item, len(kind.literals))]
            )
            site.scope.check(outside, [f"{site.name} has no value number ", item], site.at)
        return [replace(arguments[0], type=kind)]
    if is_external(cls) and isinstance(constructor := cls.static.member("constructor"), Class):
        return [replace(call(constructor, arguments, named, site)[0], type=cls)]
    if cls.definition.kind not in ("function", "record") and not cls.static.has_prefix("operator"):
        raise MistakeError(f"{site.name} is a {cls.definition.kind}, and cannot be called", "call a function")
    if cls.definition.kind == "record" and (made := Overloads(call, site).constructed(cls, arguments, named)):
        return [made]
    return call(cls, arguments, named, site)


@cache
def _constructor(cls: Class) -> Instance:
    return Instance(cls, f"{cls.name}.", is_local=True).expand(())


def inputs_of(function: Instance) -> list[Component]:
    if function.kind == "function":
        return [it for it in function.components if it.causality == "input"]
    is_set = (
        it.is_protected or (it.binding and (it.is_final or it.variability == "constant")) for it in function.components
    )
    return [it for it, is_fixed in zip(function.components, is_set, strict=True) if not is_fixed]


def call(cls: Class, arguments: Sequence[Tensor], named: Named, site: Site) -> Sequence[Tensor]:
    function = cls.static if cls.definition.kind == "function" else _constructor(cls)
    frame = _bound(function, arguments, named)
    arrays = {it: value for it, value in frame.items() if len(value.shape) > len(it.dimensions)}
    if not arrays:
        return _run(function, frame, site)
    # A function of scalars applies to each element of an array.
    shapes = {value.shape[: len(value.shape) - len(it.dimensions)] for it, value in arrays.items()}
    if len(shapes) > 1:
        raise MistakeError(f"dimension mismatch between the arguments of {site.name}", "give them one size")
    (shape,) = shapes
    rows = zip(*(value.rows(len(shape)) for value in arrays.values()), strict=True)
    each = [_run(function, frame | dict(zip(arrays, row, strict=True)), site) for row in rows]
    site.need(all(len(it) == 1 for it in each), "arrays in place of scalars only if it has one output")
    return [stack([it[0] for it in each], shape)]


def _bound(function: Instance, arguments: Sequence[Tensor], named: Named) -> Frame:
    name, inputs = function.cls.definition.name, {it.name: it for it in inputs_of(function)}
    if len(arguments) > len(inputs):
        raise MistakeError(f"{name} takes {len(inputs)} arguments, not {len(arguments)}", "remove the others")
    given = dict(zip(inputs, arguments, strict=False))
    for word in named:
        if word in given or word not in inputs:
            what = f"{name} is given {word} twice" if word in given else f"{name} has no input {word}"
            raise MistakeError(what, advice(word, inputs.keys() - given.keys(), "remove it"))
    frame = {}
    for word, value in (given | dict(named)).items():
        wanted = _input_type(inputs[word])
        if (value.items and not accepts(wanted, value.type)) or len(value.shape) < len(inputs[word].dimensions):
            dimensions = f" with {len(inputs[word].dimensions)} dimensions" * bool(inputs[word].dimensions)
            raise MistakeError(
                f"{word} of {name} is {type_name(wanted)}{dimensions}, and is given {value}", "convert it"
            )
        frame[inputs[word]] = replace(value, type=wanted)
    for component in inputs.values():
        if component not in frame and not component.binding and (function.kind == "function" or component.primitive):
            raise MistakeError(f"{name} needs a value for {component.name}", "give it one")
    return frame


def _input_type(component: Component) -> Type:
    return "function" if component.cls.definition.kind == "function" else type_of(component)


def _run(function: Instance, frame: Frame, site: Site) -> Sequence[Tensor]:
    """A medium asks for the same properties many times, and each may take thousands of operations."""
    scope, calls = site.scope, site.scope.context.calls
    arguments = ((it, _identity(value)) for it, value in frame.items())
    same = function, scope.events, scope.momentary, _identity(scope.guard), *arguments
    if same not in calls:
        calls[same] = _write_out(function, dict(frame), site), (frame, scope.guard)
    return calls[same][0]


def _identity(value: Item) -> Hashable:
    match value:
        case SX():
            return SX, key(value)
        case float() | int() | str():
            return repr(value)
        case Tensor() if len(value.items) > _MOST_COMPARED:
            return value.type, value.shape, id(value.items)
        case Tensor():
            return value.type, value.shape, *map(_identity, value.items)
        case Fields():
            return tuple((name, _identity(it)) for name, it in value.items())
        case Part():
            return object()  # what a call reads of a model's record is counted
    return id(value)


def _write_out(function: Instance, frame: Frame, site: Site) -> Sequence[Tensor]:
    outer, name = site.scope, function.cls.definition.name
    if outer.depth >= MAX_CALL_DEPTH:
        raise UnsupportedError(f"the recursion of {name} does not end at a constant depth", "use a loop")
    if function.has_prefix("partial"):
        raise MistakeError(f"{name} is partial, and cannot be called", "redeclare it")
    caller = outer.caller or site.at
    scope = Scope(
        outer.context, function.top, False, outer.guard, outer.momentary, {}, frame, outer.depth + 1, None, caller
    )
    for component, value in list(frame.items()):
        for axis, extent in enumerate(value.shape):
            if (stated := stated_extent(component, axis, scope)) not in (None, extent):
                what = f"dimension mismatch: {component.name} of {name} needs {stated} elements, and is given {value}"
                raise MistakeError(what, "give them one size")
    values = Fields({it.name: value_of(it, scope) for it in function.components})
    if function.kind != "function":
        return [scalar(function.cls, values)]
    outputs = [it for it in function.components if it.causality == "output"]
    for layer in function.layers:
        if external := layer.definition.external:
            return externals.call(external, outputs, replace(scope, layer=layer), site)
        if sections := layer.definition.sections:
            frame = Algorithm(results, replace(scope, layer=layer)).run(
                tuple(it for each in sections for it in each.body)
            )
            break
    for output in outputs:
        if any(it is UNASSIGNED for it in frame[output].items):
            raise invalid(f"{name} leaves {output.name} unassigned", "assign it", output.at.location)
    # A caller need not use the later outputs.
    for output in (it for it in outputs[:1] if not it.at.source.is_standard):
        for item in filter(_may_be_unassigned, frame[output].items):
            message = f"{name} gives no number for {output.name}, which it assigns only in some cases; add an `else`"
            outer.check(negate(either(item < 1, item > 0)), [message], output.at)
    return [frame[it] for it in outputs]


def _may_be_unassigned(item: Item) -> bool:
    """CasADi writes a choice as the sum of two terms, each of which is 0 unless its condition holds."""
    pending, seen = [item] if type(item) is SX else [], set()
    while pending:
        if key(node := pending.pop()) in seen:
            continue
        seen.add(key(node))
        if node.is_constant() and isnan(float(node)):
            return True
        if node.is_op(OP_IF_ELSE_ZERO):
            pending.append(node.dep(1))
        elif node.is_op(OP_ADD):
            pending += (it for it in (node.dep(0), node.dep(1)) if it.is_op(OP_IF_ELSE_ZERO))
    return False
