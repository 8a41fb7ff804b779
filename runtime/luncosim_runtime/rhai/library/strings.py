"""Strings and characters. Positions count characters."""

from collections.abc import Callable

from luncosim_runtime.rhai.indexing import position, set_item, span
from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.operators import add
from luncosim_runtime.rhai.values import Changed, Char, Range, Steps, Value, text_of

_PARTS = ("string int", "string range", "string int int")

standard("len", "string", getter=True, quick=True)(len)
standard("is_empty", "string", getter=True, quick=True)(lambda text: not text)
standard("bytes", "string", getter=True)(lambda text: len(text.encode(errors="replace")))
standard("contains", "string text")(lambda text, part: text_of(part) in text)
standard("starts_with", "string text")(lambda text, part: text.startswith(text_of(part)))
standard("ends_with", "string text")(lambda text, part: text.endswith(text_of(part)))
standard("clear", "string", changes=True, quick=True)(lambda _: Changed(""))
standard("trim", "string", changes=True)(lambda text: Changed(text.strip()))
standard("truncate", "string int", changes=True)(lambda text, length: Changed(text[: max(length, 0)]))
standard("remove", "string text", changes=True)(lambda text, part: Changed(text.replace(text_of(part), "")))
standard("append", "context string any", changes=True, quick=True)(
    lambda context, text, more: Changed(add(context.meter, text, more))
)
standard("get", "string int", quick=True)(lambda text, at: Char(text[at]) if -len(text) <= at < len(text) else None)


@standard("to_chars", "context string")
def _to_chars(context: Context, text: str) -> list[Char]:
    context.meter.allow_items(len(text))
    context.meter.spend(len(text))
    return list(map(Char, text))


@standard("set", "context string int char", changes=True, quick=True)
def _set(context: Context, text: str, at: int, char: Char) -> Changed:
    return Changed(set_item(context.meter, text, at, char) if -len(text) <= at < len(text) else text)


@standard("sub_string", *_PARTS)
def _part(text: str, start: int | Range = 0, count: int | None = None) -> str:
    return text[span(len(text), start, count)]


standard("crop", *_PARTS, changes=True)(lambda *args: Changed(_part(*args)))


@standard("chars", "string", *_PARTS, getter=True)
def _chars(*args: Value) -> Steps:
    return Steps("chars", (_part(*args),))


@standard("index_of", "string text", "string text int")
def _index_of(text: str, part: str | Char, start: int = 0) -> int:
    return text.find(text_of(part), position(start, len(text))) if start < len(text) else -1


@standard("pop", "string", "string int", changes=True)
def _pop(text: str, count: int | None = None) -> Changed:
    if count is None:
        return Changed(text[:-1], Char(text[-1]) if text else None)
    kept = max(len(text) - max(count, 0), 0)
    return Changed(text[:kept], text[kept:])


@standard("pad", "context string int text", changes=True)
def _pad(context: Context, text: str, length: int, padding: str | Char) -> Changed:
    missing, filler = length - len(text), text_of(padding)
    if missing <= 0 or not filler:
        return Changed(text)
    context.meter.allow_bytes(length)
    return Changed(text + (filler * (missing // len(filler) + 1))[:missing])


@standard("replace", "context string text text", changes=True)
def _replace(context: Context, text: str, old: str | Char, new: str | Char) -> Changed:
    old, new = text_of(old), text_of(new)
    count = text.count(old)
    context.meter.allow_bytes(len(text) + count * (len(new) - len(old)))
    context.meter.spend(count // 16)
    return Changed(text.replace(old, new) if text else text)


def _register_case(name: str, convert: Callable[[str], str]) -> None:
    def converted(value: str | Char) -> str | Char:
        text = convert(text_of(value))
        if isinstance(value, str):
            return text
        return Char(text) if len(text) == 1 else value

    standard(f"to_{name}", "text")(converted)
    standard(f"make_{name}", "text", changes=True)(lambda value: Changed(converted(value)))


_register_case("upper", str.upper)
_register_case("lower", str.lower)

standard("split", "string")(str.split)
standard("split", "string int")(lambda text, at: [text[:at], text[at:]] if at else [text, ""])


@standard("split", "string text", "string text int")
def _split(text: str, delimiter: str | Char, segments: int | None = None) -> list[str]:
    cuts = len(text) + 1 if segments is None else max(segments - 1, 0)
    if text_of(delimiter):
        return text.split(text_of(delimiter), cuts)
    # An empty delimiter is found on both sides of every character.
    return ["", *text[: cuts - 1], text[cuts - 1 :]] if cuts else [text]


@standard("split_rev", "string text", "string text int")
def _split_from_end(text: str, delimiter: str | Char, segments: int | None = None) -> list[str]:
    return [part[::-1] for part in _split(text[::-1], text_of(delimiter)[::-1], segments)]
