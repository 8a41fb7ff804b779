"""Array and map functions that call back into the script.

A callback may reach the collection through a captured variable, so these walk a snapshot of it. A test
holds only when it gives `true`: any other value, such as the `()` of a missing key, counts as false.
"""

from collections.abc import Callable, Iterator
from functools import cmp_to_key, partial

from luncosim_runtime.rhai.errors import RhaiError
from luncosim_runtime.rhai.indexing import position
from luncosim_runtime.rhai.library.arrays import position_of
from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.operators import equal, identical
from luncosim_runtime.rhai.values import UNBOUND, FnPtr, Value, clone, wrong_type

Callback = FnPtr | str
_EACH = "context array callback"
_FROM = "context array callback int"


def _pointer(context: Context, callback: Callback) -> FnPtr:
    return context.pointer(callback) if isinstance(callback, str) else callback


def _caller(context: Context, callback: Callback) -> Callable[..., Value]:
    call, meter = partial(context.call_pointer, _pointer(context, callback)), context.meter

    def paid(*args: Value) -> Value:
        meter.spend(2)  # a standard or host function as the callback pays nothing itself
        return call(*args)

    return paid


def _visitor(context: Context, callback: Callback, before: int = 0) -> Callable[..., Value]:
    """Adapt a callback to `(item, index, *earlier)`. It may leave out the index, or take the item as `this`."""
    arities, call = context.arities(_pointer(context, callback)), _caller(context, callback)
    if before + 1 not in arities:
        if before in arities:
            return lambda item, _, *earlier: _read_as_this(context, call, item, *earlier)
        if before + 2 in arities:
            return lambda item, index, *earlier: call(UNBOUND, *earlier, item, index)
    return lambda item, _, *earlier: call(UNBOUND, *earlier, item)


def _read_as_this(context: Context, call: Callable[..., Value], item: Value, *args: Value) -> Value:
    """The change would be lost, so making one is an error."""
    this = [clone(item, context.meter)]
    result = call(this, *args)
    if not identical(context.meter, this[0], item):
        raise RhaiError("this callback cannot change `this`; change the items with for_each")
    return result


def _results(context: Context, items: list[Value], callback: Callback, start: int = 0) -> Iterator[tuple[Value, ...]]:
    """Each index and item, with what the callback makes of them."""
    visit, first = _visitor(context, callback), position(start, len(items))
    return ((index, item, visit(item, index)) for index, item in enumerate(items[first:], first))


def _matches(context: Context, *args: Value) -> Iterator[tuple[int, Value]]:
    return ((index, item) for index, item, result in _results(context, *args) if result is True)


standard("map", _EACH)(lambda *args: [result for _, _, result in _results(*args)])
standard("some", _EACH)(lambda *args: any(_matches(*args)))
standard("all", _EACH)(lambda *args: all(result is True for _, _, result in _results(*args)))
standard("filter", _EACH)(lambda context, *args: clone([item for _, item in _matches(context, *args)], context.meter))
standard("find", _EACH, _FROM)(
    lambda context, *args: next((clone(item, context.meter) for _, item in _matches(context, *args)), None)
)
standard("find_map", _EACH, _FROM)(
    lambda *args: next((result for _, _, result in _results(*args) if result is not None), None)
)


@standard("index_of", "context array any", "context array any int")
def _index_of(context: Context, items: list[Value], wanted: Value, start: int = 0) -> int:
    if type(wanted) is FnPtr or (type(wanted) is str and context.defines(wanted, 1)):
        return next((index for index, _ in _matches(context, items, wanted, start)), -1)
    return position_of(context, items, wanted, start)


@standard("for_each", _EACH, changes=True)
def _for_each(context: Context, items: list[Value], callback: Callback) -> None:
    indexed, call = 0 not in context.arities(_pointer(context, callback)), _caller(context, callback)
    for index, item in enumerate(items[:]):
        this = [item]
        call(this, *([index] if indexed else []))
        if index < len(items):
            items[index] = this[0]


def _reduce(backwards: bool, context: Context, items: list[Value], callback: Callback, total: Value = None) -> Value:
    visit, indexed = _visitor(context, callback, before=1), list(enumerate(items))
    total = clone(total, context.meter)
    for index, item in reversed(indexed) if backwards else indexed:
        total = visit(item, index, total)
    return total


standard("reduce", _EACH, f"{_EACH} any")(partial(_reduce, False))
standard("reduce_rev", _EACH, f"{_EACH} any")(partial(_reduce, True))


@standard("zip", "context array array callback")
def _zip(context: Context, items: list[Value], others: list[Value], callback: Callback) -> list[Value]:
    visit = _visitor(context, callback, before=1)
    return [visit(other, index, item) for index, (item, other) in enumerate(zip(items[:], others[:], strict=False))]


def _map_results(context: Context, entries: dict[str, Value], callback: Callback) -> list[tuple[Value, ...]]:
    visit = _visitor(context, callback, before=1)
    return [(key, item, visit(item, None, key)) for key, item in sorted(entries.items())]


standard("map", "context map fn")(lambda *args: {key: result for key, _, result in _map_results(*args)})


@standard("filter", "context map fn")
def _filter_map(context: Context, *args: Value) -> Value:
    return clone({key: item for key, item, result in _map_results(context, *args) if result is True}, context.meter)


def _take_out(when: bool, context: Context, items: Value, callback: Callback) -> Value:
    """Remove and return the items for which the callback gives `when`."""
    if type(items) is dict:
        keys = [key for key, _, result in _map_results(context, items, callback) if (result is True) is when]
        return {key: items.pop(key) for key in keys if key in items}
    judged = [(item, result is True) for _, item, result in _results(context, items, callback)]
    items[:] = [item for item, result in judged if result is not when]
    return [item for item, result in judged if result is when]


standard("drain", _EACH, "context map fn", changes=True)(partial(_take_out, True))
standard("retain", _EACH, "context map fn", changes=True)(partial(_take_out, False))


@standard("dedup", "context array", _EACH, changes=True)
def _dedup(context: Context, items: list[Value], callback: Callback | None = None) -> None:
    same = partial(equal, context.meter) if callback is None else partial(_caller(context, callback), UNBOUND)
    context.meter.spend(len(items))
    kept = items[:1]
    for item in items[1:]:
        if same(kept[-1], item) is not True:
            kept.append(item)
    items[:] = kept


def _sorted(context: Context, items: list[Value], callback: Callback) -> list[Value]:
    call = _caller(context, callback)

    def compare(one: Value, other: Value) -> int:
        order = call(UNBOUND, one, other)
        if type(order) is bool:
            return -1 if order else 1
        if type(order) is not int:
            raise wrong_type(order, "an integer that says which item comes first")
        return order

    return sorted(items, key=cmp_to_key(compare))


standard("order order_by", _EACH)(lambda context, *args: clone(_sorted(context, *args), context.meter))


@standard("sort sort_by", _EACH, changes=True)
def _sort_by(context: Context, items: list[Value], callback: Callback) -> None:
    items[:] = _sorted(context, items, callback)
