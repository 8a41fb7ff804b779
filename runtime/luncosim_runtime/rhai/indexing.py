"""Reading and writing `value[key]`, and the rules for positions that the standard library shares."""

from luncosim_runtime.rhai.errors import RhaiError
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.rhai.values import INT_BITS, Char, Range, Value, boolean, text_of, type_name, wrapped, wrong_type

_BOUNDS_KINDS = {str: "ErrorStringBounds", int: "ErrorBitFieldBounds"}


def position(start: int, length: int) -> int:
    """A position that counts from the end when negative, kept within the value."""
    return max(0, length + start) if start < 0 else min(start, length)


def span(length: int, start: int | Range, count: int | None = None) -> slice:
    """The part named by a range, or by a start and a count, kept within the value."""
    if isinstance(start, Range):
        first = min(max(start.start, 0), length)
        return slice(first, max(first, min(start.stop, length)))
    first = position(start, length)
    return slice(first, length if count is None else min(first + max(count, 0), length))


def _within(container: Value, key: Value, length: int) -> int:
    if type(key) is not int:
        raise wrong_type(key, "an integer index")
    if -length <= key < length:
        return key % length
    what = "bits of the integer" if type(container) is int else f"items of the {type_name(container)}"
    kind = _BOUNDS_KINDS.get(type(container), "ErrorArrayBounds")
    message = f"index {key} is outside the {length} {what}; check the length first"
    raise RhaiError(message, kind=kind, index=key, length=length)


def _text_span(text: str, key: Range) -> slice:
    end = key.end + len(text) if key.end < 0 else key.end
    return span(len(text), Range(position(key.start, len(text)), end, key.inclusive))


def bit_span(start: int | Range, count: int | None = None) -> slice:
    if isinstance(start, Range):
        return span(INT_BITS, _within(0, max(start.start, 0), INT_BITS), start.stop - max(start.start, 0))
    return span(INT_BITS, _within(0, start, INT_BITS), count)


def _indexed_bits(key: Range) -> slice:
    if key.start < 0 or key.stop > INT_BITS:
        raise RhaiError("the range reaches outside the 64 bits; keep it within 0..64", kind=_BOUNDS_KINDS[int])
    return bit_span(key)


def get_bits(number: int, bits: slice) -> int:
    return wrapped((number >> bits.start) & ((1 << (bits.stop - bits.start)) - 1))


def set_bits(number: int, bits: slice, new: int) -> int:
    mask = (1 << bits.stop) - (1 << bits.start)
    return wrapped(number & ~mask | (new << bits.start) & mask)


def _map_key(key: Value) -> str:
    if type(key) is not str:
        raise wrong_type(key, "a string key")
    return key


def _not_indexable(container: Value) -> RhaiError:
    message = f"{type_name(container)} cannot be indexed; index an array, map, string, BLOB or integer"
    return RhaiError(message, kind="ErrorIndexingType")


def get_item(meter: Meter, container: Value, key: Value) -> Value:
    """The item itself, not a copy."""
    kind = type(container)
    if kind is dict:
        return container.get(_map_key(key))
    if kind is list or kind is bytearray:
        return container[_within(container, key, len(container))]
    if kind is str:
        if type(key) is Range:
            return meter.text(container[_text_span(container, key)])
        return Char(container[_within(container, key, len(container))])
    if kind is int:
        if type(key) is Range:
            return get_bits(container, _indexed_bits(key))
        return bool(container >> _within(container, key, INT_BITS) & 1)
    raise _not_indexable(container)


def set_item(meter: Meter, container: Value, key: Value, new: Value) -> Value:
    """The container with the item set: the same one, unless it is a string or an integer."""
    kind = type(container)
    if kind is dict:
        container[_map_key(key)] = new
    elif kind is list:
        container[_within(container, key, len(container))] = new
    elif kind is bytearray:
        container[_within(container, key, len(container))] = _integer(new) & 0xFF
    elif kind is str:
        ranged = type(key) is Range
        if type(new) is not Char and not (ranged and type(new) is str):
            raise wrong_type(new, "a string" if ranged else "a character")
        part = (
            _text_span(container, key) if ranged else span(len(container), _within(container, key, len(container)), 1)
        )
        return meter.text(container[: part.start] + text_of(new) + container[part.stop :])
    elif kind is int:
        if type(key) is Range:
            return set_bits(container, _indexed_bits(key), _integer(new))
        return set_bits(container, bit_span(_within(container, key, INT_BITS), 1), boolean(new))
    else:
        raise _not_indexable(container)
    return container


def _integer(value: Value) -> int:
    if type(value) is not int:
        raise wrong_type(value, "an integer")
    return value
