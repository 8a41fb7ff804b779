"""A bounded cache, for where `lru_cache` will not do because the key is not the arguments."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

Item = TypeVar("Item")


def stamp(file: Path) -> tuple[Path, int, int]:
    """Stands for a file's content in a key."""
    status = file.stat()
    return file, status.st_mtime_ns, status.st_size


class Recent(Generic[Item]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._items: OrderedDict[Hashable, Item] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Item]) -> Item:
        """The key must hold all that `make` depends on."""
        item = self._items.pop(key, None)
        self._items[key] = item = make() if item is None else item
        if len(self._items) > self._size:
            self._items.popitem(last=False)
        return item
