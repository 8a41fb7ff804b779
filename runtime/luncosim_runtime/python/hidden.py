"""Tells whether a program keeps anything that it did not declare as state. A saved run would go on without that."""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations, product
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from luncosim_runtime.cosim.saving import CannotSaveError
from luncosim_runtime.python.runner import Runner

_MUTABLE = (list, dict, set, bytearray, np.ndarray)


def _stand_in(*_: object) -> None:
    """Nothing that is pickled here is ever loaded."""


class Walker(pickle.Pickler):
    """Pickles a program's own modules, classes and functions by what they hold, and all others by identity."""

    def __init__(self, is_own: Callable[[Any], bool], is_apart: Callable[[Any], bool]) -> None:
        self.written = io.BytesIO()
        super().__init__(self.written, pickle.HIGHEST_PROTOCOL)
        self.mutable: dict[int, Any] = {}
        self._is_own, self._is_apart = is_own, is_apart

    def walked(self, value: object, name: str) -> "Walker":
        try:
            self.dump(value)
        except Exception as problem:  # such as a generator, which shows nobody how far it has got
            raise CannotSaveError(f"{name} holds something that is no data ({problem})") from None
        return self

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in (float, int, str) or value is _stand_in:
            return None
        if isinstance(value, ModuleType | type | FunctionType | CodeType) and not self._is_own(value):
            return id(value)
        if self._is_apart(value) or type(value).__module__ in ("typing", "dataclasses", "_abc"):
            return id(value)
        if type(value).__name__ in ("getset_descriptor", "member_descriptor", "_tuplegetter"):
            return id(value)
        if isinstance(value, _MUTABLE) or type(value).__module__ == "collections":
            self.mutable[id(value)] = value
        return None

    def reducer_override(self, value: Any) -> Any:
        if value is not _stand_in and (held := list(_held_by(value))):
            return _stand_in, (), held  # as state, since it may hold itself
        return NotImplemented


def _held_by(value: Any) -> Iterator[object]:
    match value:
        case ModuleType() | type():
            # Pickling leaves notes of its own on a class.
            yield [it for it in vars(value).items() if it[0] not in ("__slotnames__", "__warningregistry__")]
        case FunctionType():
            yield value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)
        case CellType():
            yield value.cell_contents
        case MethodType():
            yield value.__self__, value.__func__
        case staticmethod() | classmethod():
            yield value.__func__
        case property():
            yield value.fget, value.fset
        case cached_property():
            yield value.func
        case MappingProxyType():
            yield dict(value)


def _walked(runner: Runner, held: object) -> Walker:
    modules = runner.modules
    apart = {id(runner), id(modules), id(modules.builtins), id(modules.random), id(runner.subject)}

    def is_own(value: Any) -> bool:
        if isinstance(value, FunctionType):
            return value.__globals__.get("__builtins__") is modules.builtins
        name = getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", "")
        return str(name).startswith(modules.prefix)

    return Walker(is_own, lambda value: id(value) in apart).walked(held, runner.name)


def digest_of_rest(runner: Runner) -> bytes:
    """Of all but its declared state. Raises CannotSaveError if restoring that state would cut a tie to the rest."""
    state, others = runner.parts()
    rest, declared = _walked(runner, (others, runner.modules.loaded)), _walked(runner, state)
    own, other = ([it for it in each.mutable.values() if isinstance(it, np.ndarray)] for each in (declared, rest))
    overlaps = (np.may_share_memory(*pair) for pair in (*combinations(own, 2), *product(own, other)))
    if declared.mutable.keys() & rest.mutable.keys() or any(overlaps) or not all(it.flags.c_contiguous for it in own):
        raise CannotSaveError(f"{runner.name} has state that is shared, or is a view of an array")
    return hashlib.sha256(rest.written.getbuffer()).digest()
