"""Follows an algorithm's assignments until they are read, to find those that a later one always replaces."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache

from msgspec import Struct

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.scalars import Scalar, both, is_false, negate

_MOST_UNREAD = 16  # of one variable
_LOST = "the assignment `{}` is always overwritten"


class _Block(Struct, eq=False):
    is_optional: bool  # the parameters decide whether it runs


class _Write(Struct, eq=False):
    node: s.Equality
    blocks: tuple[_Block, ...]
    lasts: Scalar


class Writes:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._blocks: tuple[_Block, ...] = ()
        self._unread: dict[str, list[_Write]] = {}

    @contextmanager
    def block(self, *, is_optional: bool) -> Iterator[None]:
        self._blocks += (_Block(is_optional),)
        yield
        self._blocks = self._blocks[:-1]

    def read(self, code: s.Node) -> None:
        for name in _names(code) if self._unread else ():
            self._settle(name)

    def write(self, node: s.Equality, condition: Scalar) -> None:
        target = node.left
        if node.at.source.is_standard:
            return
        self.read(node.right)
        if not isinstance(target, s.Name) or target.parts[1:] or _names(target) != {target.dotted}:
            self.read(target)
            return
        kept = [_Write(node, self._blocks, condition)]
        for it in self._unread.get(target.dotted, ()):
            if target.parts[0].subscripts and it.node.left.at.text != target.at.text:
                kept.append(it)
                continue
            is_around = it.blocks == self._blocks[: len(it.blocks)]
            is_default = is_around and (it.blocks != self._blocks or isinstance(it.node.right, s.Constant))
            if is_default or any(own.is_optional and own not in it.blocks for own in self._blocks):
                continue
            it.lasts = both(it.lasts, negate(condition))
            if is_false(it.lasts):
                self._scope.note_dead(_LOST, it.node.at)
            else:
                kept.append(it)
        self._unread[target.dotted] = kept[:_MOST_UNREAD]

    def finish(self) -> None:
        for name in list(self._unread):
            self._settle(name)

    def _settle(self, name: str) -> None:
        for it in self._unread.pop(name, ()):
            self._scope.note_branch(_LOST, it.node.at, it.lasts)


def early_reads(body: s.Body, names: Collection[str]) -> Iterator[s.Node]:
    """The assignments that read one of those variables before any statement has given it a value."""
    unset = set(names)
    for node in body:
        parts = s.descendants(node)
        unset -= {name for it in parts if isinstance(it, s.Equality) for name in _names(it.left)}
        # A call may be `der` or `size`, which need no value.
        is_plain = isinstance(node, s.Equality) and not any(isinstance(it, s.Call | s.Comprehension) for it in parts)
        if is_plain and not unset.isdisjoint(_names(node)):
            yield node


@lru_cache(maxsize=4096)
def _names(code: s.Node) -> frozenset[str]:
    return frozenset(it.parts[0].name for it in s.descendants(code) if isinstance(it, s.Name))
