"""Arrays, and what BLOBs have in common with them."""

from itertools import groupby

from luncosim_runtime.rhai.errors import RhaiError
from luncosim_runtime.rhai.indexing import position, span
from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.limits import ITEMS_PER_OPERATION
from luncosim_runtime.rhai.operators import add_in_place, equal
from luncosim_runtime.rhai.values import CONTAINERS, Char, Range, Value, clone, type_name, weigh

_SORTABLE = (int, float, str, Char, bool, type(None))
_SPANS = ("sequence range", "sequence int int")

standard("len", "sequence", getter=True, quick=True)(len)
standard("is_empty", "sequence", getter=True, quick=True)(lambda items: not items)
standard("clear", "sequence", changes=True, quick=True)(lambda items: items.clear())
standard("reverse", "sequence", changes=True)(lambda items: items.reverse())


def _stored(context: Context, items: Value, item: Value) -> Value:
    return clone(item, context.meter) if type(items) is list else item & 0xFF


def _absent(items: Value) -> Value:
    return None if type(items) is list else 0


@standard("get", "context sequence int", quick=True)
def _get(context: Context, items: Value, at: int) -> Value:
    return clone(items[at], context.meter) if -len(items) <= at < len(items) else _absent(items)


@standard("set", "context array int any", "context blob int int", changes=True, quick=True)
def _set(context: Context, items: Value, at: int, item: Value) -> None:
    if -len(items) <= at < len(items):
        items[at] = _stored(context, items, item)


@standard("push", "context array any", "context blob int", changes=True, quick=True)
def _push(context: Context, items: Value, item: Value) -> None:
    _insert(context, items, len(items), item)


@standard("insert", "context array int any", "context blob int int", changes=True, quick=True)
def _insert(context: Context, items: Value, at: int, item: Value) -> None:
    context.meter.allow_items(len(items) + 1)
    items.insert(position(at, len(items)), _stored(context, items, item))


_APPENDED = ("context array array", "context blob blob", "context blob int", "context blob text")


@standard("append", *_APPENDED, changes=True, quick=True)
def _append(context: Context, items: Value, more: Value) -> None:
    add_in_place(context.meter, items, more)


@standard("remove", "sequence int", changes=True, quick=True)
def _remove(items: Value, at: int) -> Value:
    return items.pop(at) if -len(items) <= at < len(items) else _absent(items)


standard("pop", "sequence", changes=True, quick=True)(lambda items: _remove(items, -1))
standard("shift", "sequence", changes=True, quick=True)(lambda items: _remove(items, 0))


@standard("pad", "context array int any", "context blob int int", changes=True)
def pad(context: Context, items: Value, length: int, item: Value) -> None:
    context.meter.allow_items(length)
    missing = max(length - len(items), 0)
    if type(item) in CONTAINERS:
        items.extend([clone(item, context.meter) for _ in range(missing)])
    else:
        items.extend(type(items)([_stored(context, items, item)]) * missing)


@standard("truncate", "sequence int", changes=True, quick=True)
def _truncate(items: Value, length: int) -> None:
    del items[max(length, 0) :]


@standard("chop", "sequence int", changes=True, quick=True)
def _chop(items: Value, length: int) -> None:
    del items[: max(len(items) - max(length, 0), 0)]


@standard("extract", "context sequence int", *(f"context {kinds}" for kinds in _SPANS), quick=True)
def _extract(context: Context, items: Value, start: int | Range, count: int | None = None) -> Value:
    return clone(items[span(len(items), start, count)], context.meter)


@standard("split", "sequence int", changes=True)
@standard("drain", *_SPANS, changes=True)
def _drain(items: Value, start: int | Range, count: int | None = None) -> Value:
    part = span(len(items), start, count)
    removed = items[part]
    del items[part]
    return removed


@standard("retain", *_SPANS, changes=True)
def _retain(items: Value, start: int | Range, count: int | None = None) -> Value:
    asked = start.stop - max(start.start, 0) if isinstance(start, Range) else count or 0
    part = span(len(items), start, count)
    if asked <= 0 or (part.start == part.stop and type(items) is list):
        return type(items)()  # keeping nothing changes nothing
    kept = _drain(items, start, count)
    removed, items[:] = items[:], kept
    return removed


@standard("splice", "context array range array", "context array int int array", changes=True)
@standard("splice", "context blob range blob", "context blob int int blob", changes=True)
def _splice(context: Context, items: Value, *rest: Value) -> None:
    part = span(len(items), *rest[:-1])
    context.meter.allow_items(len(items) - (part.stop - part.start) + len(rest[-1]))
    items[part] = clone(rest[-1], context.meter)


def position_of(context: Context, items: list[Value], wanted: Value, start: int = 0) -> int:
    meter, first = context.meter, position(start, len(items))
    found = next((at for at in range(first, len(items)) if equal(meter, items[at], wanted)), -1)
    meter.spend(((len(items) if found < 0 else found) - first) * 4 // ITEMS_PER_OPERATION)
    return found


standard("contains", "context array any", quick=True)(lambda *args: position_of(*args) >= 0)


def _sort(context: Context, items: list[Value], descending: bool) -> None:
    kinds = [kind for kind, _ in groupby(map(type, items))]
    if len(items) < 2 or kinds == [type(None)]:
        return
    if len(kinds) > 1 or kinds[0] not in _SORTABLE:
        names = " and ".join(sorted(set(map(type_name, items))))
        message = f"an array of {names} has no order of its own; pass a function that compares two items"
        raise RhaiError(message, kind="ErrorFunctionNotFound", function="sort")
    weigh(items, context.meter)
    items.sort(reverse=descending, key=(lambda char: char.text) if kinds[0] is Char else None)


def _ordered(context: Context, items: list[Value], descending: bool) -> list[Value]:
    copy: list[Value] = clone(items, context.meter)
    _sort(context, copy, descending)
    return copy


standard("sort", "context array", changes=True)(lambda context, items: _sort(context, items, False))
standard("sort_desc", "context array", changes=True)(lambda context, items: _sort(context, items, True))
standard("order", "context array")(lambda context, items: _ordered(context, items, False))
standard("order_desc", "context array")(lambda context, items: _ordered(context, items, True))
