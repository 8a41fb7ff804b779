"""Saves the state of a run's parts as data, and restores it onto the same parts of a run that has just been built.

A part is an object with `SAVED`: the names of the attributes that change as it runs.

    class Tank:
        SAVED = ("level", "_history")

| To | Write |
| Save something that is no attribute | A property with a setter, and list its name |
| Refer to constants that the new run has too | `"&name"` of a collection of them, before whatever holds one |
| Rebuild what follows from the state | A method `restored`. These run last, those of inner parts first |
| Have restoring make the part itself | `SAVED_WHOLE = True`. Its `__init__` is not called |
| Say that a participant cannot save | `SAVED = None` |

An attribute may hold parts, numbers, text, bytes, arrays, the standard collections, and this package's Structs and
named tuples. Arrays and collections are filled in place, since kernels and callbacks are bound to them. What was one
object is one again. Saved state may come from a stranger, so it can name no function and no other class.
"""

import sys
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from types import MappingProxyType
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, force_setattr

Saved = tuple[str, ...] | None

_PLAIN = frozenset({type(None), bool, int, float, str, bytes})
_OWN_PACKAGES = ("luncosim_core.", "luncosim_runtime.", "luncosim_sysml.")
_MAPPINGS: dict[str, type] = {"dict": dict, "Counter": Counter, "defaultdict": defaultdict}
_NUMBERS = {np.dtype(it).str: np.dtype(it) for it in ("f8", "f4", "i8", "i4", "i1", "u8", "u1", "?")}
_ABSENT = object()
_NO_NAMES: Mapping[str, str] = MappingProxyType({})


class CannotSaveError(Exception):
    """Something in the state is no data."""


class BadStateError(Exception):
    """The saved state is damaged, or is another run's. What it was restored onto is of no more use."""


def save(value: object, renamed: Mapping[str, str] = _NO_NAMES) -> bytes:
    """Changes nothing. A text that is in `renamed`, such as a file's name, is saved as its other name."""
    try:
        return msgspec.msgpack.encode(_Saver(renamed).node(value))
    except (RecursionError, OverflowError, UnicodeError) as problem:
        raise CannotSaveError(str(problem)) from None


def restore(saved: bytes, onto: object = None, renamed: Mapping[str, str] = _NO_NAMES) -> Any:
    """Gives the value, which is `onto` itself if that is a part or a list."""
    restorer = _Restorer(renamed)
    try:
        value = restorer.value(msgspec.msgpack.decode(saved), onto)
        for finish in restorer.finishers:
            finish()
    except Exception as problem:  # data of the wrong shape can fail in any way
        raise BadStateError(f"{type(problem).__name__}: {problem}") from problem
    return value


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _own_class(name: str) -> Any:
    """Nothing is imported for it."""
    module, _, name = name.partition(":")
    kind = vars(sys.modules[module])[name] if module.startswith(_OWN_PACKAGES) else None
    if not isinstance(kind, type) or kind.__module__ != module:
        raise TypeError(f"{module}:{name} is no class of saved data")
    return kind


class _Saver:
    """A node is plain, or a list that begins with its kind. Objects are numbered in the order in which they are met."""

    def __init__(self, renamed: Mapping[str, str]) -> None:
        self._renamed = renamed
        self._numbers: dict[int, int] = {}
        self._met: list[object] = []  # which also keeps an id from being used again

    def node(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return self._renamed.get(value, value) if kind is str else value
        if (number := self._numbers.get(id(value))) is not None:
            return ["same", number]
        if unchanging := self._unchanging(value):
            return unchanging
        self._meet(value)
        if kind in (list, set):
            return [kind.__name__, self._nodes(value)]
        if kind in (dict, Counter, defaultdict):
            return ["mapping", kind.__name__, self._nodes(chain.from_iterable(value.items()))]
        if kind is np.ndarray and value.dtype.str in _NUMBERS:
            return ["array", value.dtype.str, value.shape, value.tobytes()]
        if getattr(value, "SAVED", None) is not None and not isinstance(value, type):
            return ["part", _name_of(kind), [self._attribute(value, name) for name in value.SAVED]]
        if isinstance(value, Struct) and kind.__module__.startswith(_OWN_PACKAGES):
            return ["struct", _name_of(kind), self._nodes(astuple(value))]
        if kind is deque:
            return ["deque", value.maxlen, self._nodes(value)]
        if kind is bytearray or (kind is array and value.typecode == "d"):
            return ["blob" if kind is bytearray else "doubles", bytes(value)]
        raise CannotSaveError(f"a {kind.__name__} cannot be saved")

    def _unchanging(self, value: Any) -> list[Any] | None:
        kind = type(value)
        if kind in (tuple, frozenset):
            return [kind.__name__, self._nodes(value)]
        if kind in (range, slice):
            return [kind.__name__, self._nodes((value.start, value.stop, value.step))]
        if isinstance(value, tuple) and kind.__module__.startswith(_OWN_PACKAGES):
            return ["named", _name_of(kind), self._nodes(value)]
        if isinstance(value, np.generic) and value.dtype.str in _NUMBERS:
            return ["number", value.dtype.str, value.tobytes()]
        if kind is partial and not value.keywords:
            return ["partial", self._nodes((value.func, *value.args))]
        return None

    def _nodes(self, values: Iterable[Any]) -> list[Any]:
        node = self.node
        return [it if type(it) is float or type(it) is int else node(it) for it in values]

    def _attribute(self, part: object, name: str) -> Any:
        if not name.startswith("&"):
            return self.node(getattr(part, name))
        constants = list(getattr(part, name[1:]))
        for constant in constants:
            self._meet(constant)
        return len(constants)

    def _meet(self, value: object) -> None:
        self._numbers[id(value)] = len(self._met)
        self._met.append(value)


class _Restorer:
    """Each method takes what the new run has in that place, and then the rest of the node."""

    def __init__(self, renamed: Mapping[str, str]) -> None:
        self.finishers: list[Callable[[], None]] = []
        self._renamed = renamed
        self._met: list[Any] = []
        self._taken: set[int] = set()  # two attributes may begin as one object, and then part

    def value(self, node: Any, present: object = None) -> Any:
        if type(node) is list:
            return _READERS[node[0]](self, present, *node[1:])
        if type(node) not in _PLAIN:
            raise TypeError(f"a {type(node).__name__} is no saved value")
        return self._renamed.get(node, node) if type(node) is str else node

    def _values(self, nodes: list[Any], present: Iterable[object] = ()) -> list[Any]:
        return list(map(self.value, nodes, chain(present, repeat(None))))

    def _meet(self, value: Any) -> Any:
        self._met.append(value)
        self._taken.add(id(value))
        return value

    def _is_free(self, present: object, kind: type) -> bool:
        return type(present) is kind and id(present) not in self._taken

    def same(self, _present: object, number: int) -> Any:
        return self._met[number]

    def list_(self, present: Any, nodes: list[Any]) -> Any:
        made = self._meet(present if self._is_free(present, list) else [])
        made[:] = self._values(nodes, made)
        return made

    def set_(self, present: Any, nodes: list[Any]) -> Any:
        made = self._meet(present if self._is_free(present, set) else set())
        made.clear()
        made.update(self._values(nodes))
        return made

    def deque_(self, present: Any, longest: int | None, nodes: list[Any]) -> Any:
        made = self._meet(present if self._is_free(present, deque) else deque(maxlen=longest))
        made.clear()
        made.extend(self._values(nodes))
        return made

    def mapping(self, present: Any, name: str, nodes: list[Any]) -> Any:
        kind = _MAPPINGS[name]
        if kind is defaultdict and not self._is_free(present, kind):
            raise TypeError("a defaultdict can only be restored in place")
        made = self._meet(present if self._is_free(present, kind) else kind())
        before = dict(made)
        made.clear()
        for key_node, node in zip(nodes[::2], nodes[1::2], strict=True):
            key = self.value(key_node)
            made[key] = self.value(node, before.get(key))
        return made

    def array_(self, present: Any, dtype: str, shape: list[int], content: bytes) -> Any:
        saved = np.frombuffer(content, _NUMBERS[dtype]).reshape(shape)
        if self._is_free(present, np.ndarray) and (present.shape, present.dtype) == (saved.shape, saved.dtype):
            present[...] = saved
            return self._meet(present)
        return self._meet(saved.copy())

    def part(self, present: Any, name: str, nodes: list[Any]) -> Any:
        if _name_of(type(present)) != name or getattr(present, "SAVED_WHOLE", False):
            kind = _own_class(name)
            if not getattr(kind, "SAVED_WHOLE", False):
                raise TypeError(f"this run has no {name} there")
            present = kind.__new__(kind)
        self._meet(present)
        for attribute, node in zip(present.SAVED, nodes, strict=True):
            if attribute.startswith("&"):
                self._meet_all(list(getattr(present, attribute[1:])), node)
                continue
            # A property with a setter is given what was saved, whatever it reads now.
            is_set = getattr(getattr(type(present), attribute, None), "fset", None)
            before = _ABSENT if is_set else getattr(present, attribute, _ABSENT)
            if (value := self.value(node, before)) is not before:
                setattr(present, attribute, value)
        if hasattr(present, "restored"):
            self.finishers.append(present.restored)
        return present

    def _meet_all(self, constants: Sequence[object], count: int) -> None:
        if len(constants) != count:
            raise ValueError(f"{count} constants were saved, and this run has {len(constants)}")
        for constant in constants:
            self._meet(constant)

    def struct(self, _present: object, name: str, nodes: list[Any]) -> Any:
        """It exists before its fields do, since a closure may hold itself."""
        if not issubclass(kind := _own_class(name), Struct):
            raise TypeError(f"{name} is no Struct")
        made = self._meet(kind(**dict.fromkeys(kind.__struct_fields__)))
        for field, value in zip(kind.__struct_fields__, self._values(nodes), strict=True):
            force_setattr(made, field, value)
        return made

    def named(self, _present: object, name: str, nodes: list[Any]) -> Any:
        if not issubclass(kind := _own_class(name), tuple):
            raise TypeError(f"{name} is no tuple")
        return kind(*self._values(nodes))

    def tuple_(self, present: Any, nodes: list[Any]) -> Any:
        return tuple(self._values(nodes, present if type(present) is tuple else ()))

    def frozen(self, _present: object, nodes: list[Any], kind: Callable[[list[Any]], object]) -> Any:
        return kind(self._values(nodes))

    def number(self, _present: object, dtype: str, content: bytes) -> Any:
        return np.frombuffer(content, _NUMBERS[dtype])[0]

    def blob(self, _present: object, content: bytes) -> Any:
        return self._meet(bytearray(memoryview(content)))

    def doubles(self, _present: object, content: bytes) -> Any:
        return self._meet(array("d", content))


_READERS: dict[str, Callable[..., Any]] = {
    "same": _Restorer.same,
    "list": _Restorer.list_,
    "set": _Restorer.set_,
    "deque": _Restorer.deque_,
    "mapping": _Restorer.mapping,
    "array": _Restorer.array_,
    "part": _Restorer.part,
    "struct": _Restorer.struct,
    "named": _Restorer.named,
    "tuple": _Restorer.tuple_,
    "number": _Restorer.number,
    "blob": _Restorer.blob,
    "doubles": _Restorer.doubles,
    "frozenset": partial(_Restorer.frozen, kind=frozenset),
    "range": partial(_Restorer.frozen, kind=lambda ends: range(*ends)),
    "slice": partial(_Restorer.frozen, kind=lambda ends: slice(*ends)),
    "partial": partial(_Restorer.frozen, kind=lambda its: partial(its.pop(0), *its)),  # of a constant
}
