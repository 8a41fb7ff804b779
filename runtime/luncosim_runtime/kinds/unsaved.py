"""Tells whether an added kind changes anything that its `SAVED` leaves out. A restored run would go on without that."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from luncosim_runtime.kinds.stepped import Stepped
from luncosim_runtime.python.hidden import Walker


def digest_of_unsaved(participant: object, is_own: Callable[[str], bool], name: str) -> bytes:
    """With the modules whose names `is_own` takes. Raises CannotSaveError."""

    def owns(value: Any) -> bool:
        return is_own(str(getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", "")))

    parts: dict[int, object] = {}
    rest = list(_unsaved(participant, parts))

    def is_apart(value: Any) -> bool:
        is_runs = type(value).__module__.startswith(("luncosim_", "_frozen_importlib", "logging"))
        return is_runs or id(value) in parts or value is shared

    shared = vars(sys.modules["builtins"])
    classes = {kind.__module__ for part in parts.values() for kind in type(part).__mro__}
    modules = [module for title, module in sorted(sys.modules.items()) if is_own(title) and title in classes]
    return hashlib.sha256(Walker(owns, is_apart).walked((rest, modules), name).written.getbuffer()).digest()


def _unsaved(value: Any, parts: dict[int, object]) -> Iterator[object]:
    """Of each part that saving would reach."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _unsaved(item, parts)
    elif (saved := getattr(value, "SAVED", None)) is not None and id(value) not in parts:
        parts[id(value)] = value
        slots = (it for kind in type(value).__mro__ for it in getattr(kind, "__slots__", ()))
        held = getattr(value, "__dict__", {}) | {it: getattr(value, it, None) for it in slots}
        if not (isinstance(value, Stepped) and type(value).__module__.startswith("luncosim_")):
            yield [it for it in held.items() if it[0] not in saved]
        for name in saved:
            yield from _unsaved(held.get(name), parts)
