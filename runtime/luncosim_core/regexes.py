"""Regular expressions that compile when first used. A long one takes milliseconds, and most commands use few."""

import re
from typing import cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> object:
        vars(self)[name] = found = getattr(re.compile(*self._source), name)
        return found


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
