"""Reads several items in one call."""

from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import Any


def getter(keys: Sequence[Hashable]) -> Callable[[Any], tuple[Any, ...]]:
    """As `itemgetter`, but it gives a tuple for one key or none too."""
    if len(keys) == 1:
        (key,) = keys
        return lambda items: (items[key],)
    return itemgetter(*keys) if keys else lambda _items: ()
