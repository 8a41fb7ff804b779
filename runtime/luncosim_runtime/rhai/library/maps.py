"""Object maps. Whatever lists a map does so in key order."""

from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.values import Value, clone

standard("len", "map", quick=True)(len)
standard("is_empty", "map", quick=True)(lambda entries: not entries)
standard("contains", "map string", quick=True)(lambda entries, key: key in entries)
standard("clear", "map", changes=True, quick=True)(dict.clear)
standard("remove", "map string", changes=True, quick=True)(lambda entries, key: entries.pop(key, None))
standard("get", "context map string", quick=True)(lambda context, entries, key: clone(entries.get(key), context.meter))
standard("set", "context map string any", changes=True, quick=True)(
    lambda context, entries, key, item: entries.update({key: clone(item, context.meter)})
)
standard("mixin", "context map map", changes=True, quick=True)(
    lambda context, entries, more: entries.update(clone(more, context.meter))
)
standard("keys", "map")(sorted)
standard("values", "context map")(
    lambda context, entries: clone([entries[key] for key in sorted(entries)], context.meter)
)


@standard("fill_with", "context map map", changes=True, quick=True)
def _fill_with(context: Context, entries: dict[str, Value], defaults: dict[str, Value]) -> None:
    for key, item in clone(defaults, context.meter).items():
        entries.setdefault(key, item)
