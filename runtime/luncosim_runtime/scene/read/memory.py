"""What readers made of a stage whose only changes are to the values of a few attributes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from functools import partial
from operator import is_
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Attribute = tuple[str, str]  # a prim's path and a name
_PLACING = ("xformOp", "positions", "orientations", "scales", "protoIndices", "ids")  # a prim, or an instancer's copies


class _Answer(NamedTuple):
    item: Any
    given: Sequence[object]
    used: Sequence[Attribute]


class Memory:
    def __init__(self, targets: Iterable[str]) -> None:
        """Each target is a /Prim.attribute whose value may differ from one reading to the next."""
        self._varied = frozenset(target.partition(".")[::2] for target in targets)
        self.moved = {path for path, name in self._varied if name.startswith(_PLACING)}
        self._answers: dict[Hashable, dict[str, _Answer]] = defaultdict(dict)
        self.begin()

    def begin(self) -> None:
        self.trail: list[Attribute] = []  # each use of a value in this reading
        self.moves_met = 0  # uses of a transform that is at or below a moved prim

    def once(self, read: Callable[..., Item], context: Hashable, problems: Sized) -> Callable[..., Item]:
        """The reader, but answering from memory where it last met no varied value and added no problem."""
        return partial(self._recall, self._answers[read, context], problems, read)

    def _recall(
        self, answers: dict[str, _Answer], problems: Sized, read: Callable[..., Any], prim: Any, *given: object
    ) -> Any:
        known = answers.get(prim.path)
        if known and len(given) == len(known.given) and all(map(is_, given, known.given)):
            for path, name in known.used:
                prim.reading.by_path[path].ask(name)
            return known.item
        start, before = len(self.trail), (self.moves_met, len(problems))
        item = read(prim, *given)
        used = tuple(dict.fromkeys(self.trail[start:]))
        if before == (self.moves_met, len(problems)) and self._varied.isdisjoint(used):
            answers[prim.path] = _Answer(item, given, used)
        return item
