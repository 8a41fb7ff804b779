"""Tells a slip of the keys from another name."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from luncosim_core.quantity_names import is_other_quantity

_INDEX = re.compile(r"\d+|(?<![^\W_])[^\W_]$")  # what tells leg_a from leg_b, and wp1 from wp2
_SEPARATORS = re.compile(r"[\s_.-]")


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The known name that differs from it only in case, in separators, or by one slip."""
    return min((other for other in known if other != name and _is_slip(name, other)), default=None)


def _is_slip(one: str, other: str) -> bool:
    first, second = (_SEPARATORS.sub("", name).lower() for name in (one, other))
    if first == second:
        return True
    if _INDEX.sub("", one) == _INDEX.sub("", other) or is_other_quantity(one, other):
        return False
    same = len(commonprefix([first, second]))  # noqa: RUF071
    a, b = first[same:], second[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
