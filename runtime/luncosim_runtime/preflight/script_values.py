"""What a script's variables, arrays and maps may hold, whatever the order in which its lines run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.packing import Equation

_MOST_ROUNDS = 12  # each follows one more level of arrays, maps or names that are held in them


class Text(t.Term, frozen=True):
    """A string, or the prim that it finds."""

    text: str


class Holder(t.Term, frozen=True):
    """An array or a map."""


ANY_INDEX = t.Term()  # the key of each item of an array, and of no entry of a map


def either(options: Iterable[t.Term]) -> t.Term:
    found = list(dict.fromkeys(options))
    return t.Choice(found) if found[1:] else found[0] if found else t.UNKNOWN


def local(name: str = "") -> t.Variable:
    return t.Variable(name, "", "function")


class Values:
    def __init__(self) -> None:
        self.assigned = defaultdict[t.Term, list[t.Term]](list)
        self._stored = defaultdict[t.Term, list[tuple[t.Term, t.Term]]](list)
        self._stores: list[tuple[t.Term, t.Term, t.Term]] = []  # into what may stand for several holders
        self._late: dict[t.Term, tuple[Callable[[], Iterable[t.Term]], Location]] = {}

    def holder(self, entries: Iterable[tuple[t.Term, t.Term]] = ()) -> Holder:
        """A key that is UNKNOWN stands for any."""
        self._stored[found := Holder()] += entries
        return found

    def store(self, holder: t.Term, key: t.Term, value: t.Term) -> None:
        if isinstance(holder, Holder):
            self._stored[holder].append((key, value))
        else:
            self._stores.append((holder, key, value))

    def items(self, holder: t.Term) -> Sequence[t.Term]:
        """Those that it is known to have so far."""
        return [value for _, value in self._stored.get(holder, ())]

    def member(self, holder: t.Term, key: t.Term, at: Location) -> t.Term:
        if holder is t.UNKNOWN:
            return holder
        return self.later(lambda: self.members(holder, key), at)

    def members(self, holder: t.Term, key: t.Term) -> list[t.Term]:
        wanted = self.texts(key)
        return [
            value
            for each in self.options(holder)
            for own, value in self._stored.get(each, ())
            if not (key is ANY_INDEX and isinstance(own, Text))
            if wanted is None or (keys := self.texts(own)) is None or keys & wanted
        ]

    def later(self, find: Callable[[], Iterable[t.Term]], at: Location) -> t.Term:
        """A variable for values that are known only when every script has been read."""
        self._late[found := local()] = find, at
        return found

    def options(self, term: t.Term) -> list[t.Term]:
        """All that it may stand for."""
        found, seen, plain = [term], {term}, []
        for it in found:
            if not (isinstance(it, t.Choice) or it in self.assigned or it in self._late):
                plain.append(it)
            for other in it.options if isinstance(it, t.Choice) else self.assigned.get(it, ()):
                if other not in seen:
                    seen.add(other)
                    found.append(other)
        return plain

    def texts(self, term: t.Term) -> set[str] | None:
        """Those that it may be, with a number as its digits. None if it may be any."""
        found = set()
        for it in self.options(term):
            if not isinstance(it, Text | t.Number):
                return None
            found.add(it.text if isinstance(it, Text) else f"{it.value:g}")
        return found

    def settle(self) -> list[Equation]:
        """Gives each late variable its values."""
        done: set[tuple[int, t.Term]] = set()
        self._spread(done)
        for variable in (it for it in self._late if not self.assigned[it]):
            self.assigned[variable].append(t.UNKNOWN)
        self._spread(done)  # a name that is not known may be any
        return [Equation(it, either(self.assigned[it]), "this value", at) for it, (_, at) in self._late.items()]

    def _spread(self, done: set[tuple[int, t.Term]]) -> None:
        for _ in range(_MOST_ROUNDS):
            before = len(done), sum(map(len, self.assigned.values()))
            for number, (holder, key, value) in enumerate(self._stores):
                for each in (it for it in self.options(holder) if isinstance(it, Holder) and (number, it) not in done):
                    done.add((number, each))
                    self._stored[each].append((key, value))
            for variable, (find, _) in self._late.items():
                self.assigned[variable] = list(dict.fromkeys((*self.assigned[variable], *find())))
            if before == (len(done), sum(map(len, self.assigned.values()))):
                break
