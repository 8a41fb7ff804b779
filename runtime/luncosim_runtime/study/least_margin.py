"""Looks for the least value of a function on the unit cube, in few runs.

It tries each input's ends and the corners that they point to, then a spread of points, and then follows a cubic
radial-basis surface through the runs so far. When one hollow is used up it moves to the next.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from luncosim_runtime.study.draws import bits
from luncosim_runtime.study.statistics import Floats, latin_points

OVERALL = ""  # the key of the margin itself, beside those of its clauses
Margins = Mapping[str, float]  # empty for a run that gave none
_BATCH = 4  # fixed, so that the number of workers changes nothing
_CANDIDATES = 300
_WIDEST, _NARROWEST = 0.25, 0.004  # steps, as shares of each range
_HOLLOW = 0.25  # how far the next start is from those that are used up, as a share of each range
_NEAREST = 150  # runs that the surface goes through


def find_least(run: Callable[[Floats], Sequence[Margins]], inputs: int, budget: int, seed: int) -> None:
    """`run` is given at most `budget` points in all, and keeps what they show."""
    search = _Search(run, inputs, budget, np.random.default_rng(bits(seed, "worst")))
    search.try_ends()
    search.try_spread()
    used_up: list[Floats] = []
    while search.left:
        used_up += search.descend(search.start_away_from(used_up))


class _Search:
    def __init__(
        self, run: Callable[[Floats], Sequence[Margins]], inputs: int, budget: int, random: np.random.Generator
    ) -> None:
        self._run, self._inputs, self._random, self.left = run, inputs, random, budget
        self._points: Floats = np.zeros((0, inputs))
        self._margins: list[Margins] = []

    def _try(self, points: Iterable[Floats]) -> None:
        if len(due := np.array([*points])[: self.left]):
            self._margins += self._run(due)
            self._points, self.left = np.vstack((self._points, due)), self.left - len(due)

    def _values(self, key: str = OVERALL) -> Floats:
        """A run with no margin draws the search nowhere. A failure with none is the least."""
        values = np.array([it.get(key, np.nan) for it in self._margins])
        known = values[np.isfinite(values)]
        least, most = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        return np.asarray(np.nan_to_num(values, nan=most, neginf=least - (most - least or 1.0)))

    def try_ends(self) -> None:
        """Each clause has its own corner, since the narrowest in the middle may hide a steeper one."""
        middle, steps = np.full(self._inputs, 0.5), np.eye(self._inputs) / 2
        self._try([middle, *(middle - steps), *(middle + steps)])
        corners = []
        for key in dict.fromkeys(key for it in self._margins for key in it):
            values = self._values(key)
            low, high = values[1:].reshape(2, -1)
            corner = np.where(low == high, 0.5, high < low)
            corners += [corner, np.where(np.minimum(low, high) < values[0], corner, 0.5)]
        if corners:
            self._try(np.unique(corners, axis=0)[: self.left // 4])

    def try_spread(self) -> None:
        count = self.left // 6
        self._try(latin_points(count, self._inputs, self._random))
        self._try(np.unique(self._random.integers(0, 2, (count, self._inputs)), axis=0).astype(float))

    def start_away_from(self, used_up: Sequence[Floats]) -> int:
        """The least run that no earlier descent came near. After the first, a few new places are tried too."""
        if used_up:
            places = self._random.random((_CANDIDATES, self._inputs))
            for _ in range(2):
                self._try(places[np.argsort(-_distances(places, self._points).min(axis=1))[:: _CANDIDATES // 8][:4]])
        values = self._values()
        if used_up:
            is_near = _distances(self._points, np.array(used_up)).min(axis=1) < _HOLLOW * self._inputs**0.5
            values = np.where(is_near, np.inf, values) if not is_near.all() else self._random.random(len(values))
        return int(values.argmin())

    def descend(self, best: int) -> list[Floats]:
        """Gives where it began and where it ended."""
        step, start = _WIDEST, self._points[best]
        while self.left and step >= _NARROWEST:
            before = len(self._points)
            self._try(self._promising(self._points[best], step))
            values = self._values()
            new = before + int(values[before:].argmin())
            gain = values[best] - values[new]
            best = new if gain > 0 else best
            if gain <= 1e-3 * (np.median(values) - values[best]):
                step /= 2
        return [start, self._points[best]]

    def _promising(self, centre: Floats, step: float) -> Iterable[Floats]:
        """Steps are cut off at the bounds, which puts many on the faces and corners."""
        random, shape = self._random, (_CANDIDATES, self._inputs)
        moves = random.random(shape) < random.uniform(0.1, 1, (_CANDIDATES, 1))
        moves[np.arange(_CANDIDATES), random.integers(0, self._inputs, _CANDIDATES)] = True
        sizes = step * random.choice([0.3, 1, 3], (_CANDIDATES, 1))
        candidates = np.clip(centre + moves * sizes * random.standard_normal(shape), 0, 1)
        surface = self._surface(centre)
        lowest = candidates[surface(candidates).argmin()]
        for size in (1, 0.5, 0.25, 0.1, 0.03):
            around = np.clip(lowest + size * step * random.standard_normal(shape), 0, 1)
            lowest = (around := np.vstack((around, lowest)))[surface(around).argmin()]
        candidates = np.vstack((candidates, lowest))
        expected, room = surface(candidates), _distances(candidates, self._points).min(axis=1)
        for daring in np.linspace(0, 0.45, _BATCH):
            merit = (1 - daring) * _scaled(expected) - daring * _scaled(room) + (room < _NARROWEST / 8) * 2
            yield (chosen := candidates[merit.argmin()])
            room = np.minimum(room, np.linalg.norm(candidates - chosen, axis=1))

    def _surface(self, centre: Floats) -> Callable[[Floats], Floats]:
        near = np.argsort(np.linalg.norm(self._points - centre, axis=1), kind="stable")[:_NEAREST]
        points, values = self._points[near], _scaled(self._values()[near])

        def terms(at: Floats) -> Floats:
            return np.hstack((_distances(at, points) ** 3, np.ones((len(at), 1)), at))

        top, extra = terms(points), self._inputs + 1
        system = np.vstack((top, np.hstack((top[:, len(points) :].T, np.zeros((extra, extra))))))
        # The small diagonal lets two runs share a point.
        weights = np.linalg.solve(system + 1e-9 * np.eye(len(system)), np.append(values, np.zeros(extra)))
        return lambda at: terms(at) @ weights


def _distances(these: Floats, those: Floats) -> Floats:
    squares = (these**2).sum(axis=1)[:, np.newaxis] + (those**2).sum(axis=1) - 2 * these @ those.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _scaled(values: Floats) -> Floats:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1.0))
