"""Fits bounded parameters to columns of measured values, and says what the data leave in doubt."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from luncosim_core.studies import FittedColumn, FittedValue
from luncosim_runtime.study.draws import bits
from luncosim_runtime.study.residuals import Noise, misfit, noise_of, outliers, student
from luncosim_runtime.study.statistics import Floats, latin_points
from luncosim_runtime.study.studyfile import Bounded

# Rows of parameters -> for each, the model at every measured value, column after column. NaN if the run failed.
Model = Callable[[Floats], Sequence[Floats]]
_STARTS = 3
_SCAN = 10  # runs for each parameter, to choose the starts from
_MOST_STEPS = 40
_DIFFERENCE = 1e-3  # of a value. A solver's own error would swamp a much smaller one
_DAMPINGS = (1e-9, 1e-3, 0.1, 1.0, 10.0, 1e3)
_ALIKE = 1e-3  # the share of a parameter's effect that the others cannot copy, below which it has none of its own
_ROUNDING = 1e-9


class Measured(Struct, frozen=True):
    """One column of a log without its gaps, in its port's unit."""

    column: str
    port: str
    unit: str
    times: Floats
    values: Floats
    gaps: int = 0
    noise: float | None = None  # a standard deviation, if the study gives one


class Solution(Struct, frozen=True):
    at: Floats
    predicted: Floats
    slopes: Floats | None  # of each value by each parameter; None if the runs beside it fail
    is_settled: bool


def usual_runs(parameters: int) -> int:
    return _SCAN * parameters + 1 + _STARTS * 6 * (2 * parameters + 2)


class LeastSquares:
    """Each column is weighted by its own residuals, so that no unit or noisy sensor outweighs the others."""

    def __init__(self, model: Model, parameters: Sequence[Bounded], columns: Sequence[Measured]) -> None:
        self._model, self._parameters, self._columns = model, parameters, columns
        self._low, self._high = np.array([(it.low, it.high) for it in parameters], float).T
        self._measured = np.concatenate([it.values for it in columns])
        self._counts = np.array([len(it.values) for it in columns])
        self._floors = np.array([_ROUNDING * (np.abs(it.values).max() or 1.0) for it in columns])

    def solve(self, seed: int) -> list[Solution]:
        """From several starts, the best first. Empty if no run gave values."""
        count = len(self._low)
        spread = latin_points(_SCAN * count, count, np.random.default_rng(bits(seed, "fit")))
        shares = np.vstack((np.full(count, 0.5), spread))
        points = self._low + shares * (self._high - self._low)
        for at in np.flatnonzero((self._low > 0) & (self._high > 20 * self._low)):  # every decade gets its share
            points[:, at] = self._low[at] * (self._high[at] / self._low[at]) ** shares[:, at]
        costs = np.array([self._cost(it) for it in self._model(points)])
        solutions: list[Solution] = []
        while len(solutions) < _STARTS and np.isfinite(costs.min()):
            solutions.append(self._descend(points[start := costs.argmin()]))
            costs[np.abs(shares - shares[start]).max(axis=1) < 0.25] = math.inf
        return sorted(solutions, key=lambda it: self._cost(it.predicted))

    def _split(self, values: Floats) -> list[Floats]:
        return np.split(values, np.cumsum(self._counts)[:-1])

    def _deviations(self, predicted: Floats) -> Floats:
        with np.errstate(over="ignore"):
            squares = [np.mean(it**2) for it in self._split(self._measured - predicted)]
        return np.asarray(np.hypot(np.sqrt(squares), self._floors))

    def _cost(self, predicted: Floats) -> float:
        """Minus twice the log of the likelihood."""
        cost = 2 * float(self._counts @ np.log(self._deviations(predicted)))
        return cost if math.isfinite(cost) else math.inf

    def _weights(self, predicted: Floats) -> Floats:
        return np.repeat(1 / self._deviations(predicted), self._counts)

    def _slopes(self, at: Floats) -> Floats | None:
        span = self._high - self._low
        least = np.where(self._low > 0, self._low, span / 100)
        steps = np.diag(_DIFFERENCE * np.minimum(span, np.maximum(np.abs(at), least)))
        above, below = np.minimum(at + steps, self._high), np.maximum(at - steps, self._low)
        ups, downs = np.split(np.array(self._model(np.vstack((above, below)))), 2)
        if not (np.isfinite(ups).all() and np.isfinite(downs).all()):
            return None
        changes = ups - downs
        changes[(np.abs(changes) <= 1e-4 * np.repeat(self._floors, self._counts)).all(axis=1)] = 0
        return np.asarray(changes.T / np.diag(above - below))

    def _descend(self, at: Floats) -> Solution:
        """Levenberg and Marquardt's method. A parameter that presses on a bound stays there."""
        (predicted,) = self._model(at[np.newaxis])
        for _ in range(_MOST_STEPS):
            if (slopes := self._slopes(at)) is None:
                break
            weights = self._weights(predicted)
            scaled, sizes = _normalised(slopes * weights[:, np.newaxis])
            pull = scaled.T @ ((self._measured - predicted) * weights)
            is_free = ~(((at <= self._low) & (pull < 0)) | ((at >= self._high) & (pull > 0)))
            normal, pull = (scaled.T @ scaled) * np.outer(is_free, is_free), pull * is_free
            for damping in _DAMPINGS:
                step = np.linalg.solve(normal + damping * np.eye(len(at)), pull)
                if step @ pull < 1e-5:  # in variances of the result
                    return Solution(at, predicted, slopes, is_settled=True)
                beyond = np.clip(at + step / sizes, self._low, self._high)
                (tried,) = self._model(beyond[np.newaxis])
                if self._cost(tried) < self._cost(predicted):
                    at, predicted = beyond, tried
                    break
            else:
                is_tiny = np.abs(pull / sizes) < 1e-5 * (self._high - self._low)
                return Solution(at, predicted, slopes, is_settled=bool(pull @ pull < 0.25 or is_tiny.all()))
        return Solution(at, predicted, self._slopes(at), is_settled=False)

    def judge(
        self, solutions: Sequence[Solution], finer: Floats
    ) -> tuple[list[FittedValue], list[FittedColumn], list[str]]:
        """`finer` is the best solution with finer steps. With any problem, no value has an interval."""
        best, names = solutions[0], [it.name for it in self._parameters]
        values = [FittedValue(name, value) for name, value in zip(names, best.at.tolist(), strict=True)]
        if best.slopes is None or not np.isfinite(finer).all():
            which = "the runs beside the best one fail" if best.slopes is None else "its run with finer steps fails"
            return values, [], [f"the fit cannot be checked, since {which}; narrow the ranges, or mend the model"]
        weights = self._weights(best.predicted)
        scaled, sizes = _normalised(best.slopes * weights[:, np.newaxis])
        residuals, slopes = self._split((self._measured - best.predicted) * weights), self._split(scaled)
        noises = list(map(noise_of, residuals, slopes))
        inverse = np.linalg.inv(scaled.T @ scaled + 1e-12 * np.eye(len(names))).astype(np.float64)
        covariance = inverse @ sum(it.scatter for it in noises) @ inverse * self._shared_noise(residuals)
        errors = np.sqrt(np.abs(np.diag(covariance))) / sizes
        moves = np.abs(inverse @ scaled.T @ ((finer - best.predicted) * weights)) / sizes
        reaches = student(min(it.freedom for it in noises)) * errors + moves
        columns, problems = self._columns_judged(best.predicted, finer, noises)
        if strays := list(self._outliers(best.predicted)):  # they would be blamed on the model or its parameters
            return values, columns, strays
        problems += self._undetermined(best.at, scaled, inverse, reaches * (not problems))
        problems += self._at_bounds(best.at) if not any("cannot tell" in it for it in problems) else ()
        if not (problems or best.is_settled):
            problems.append("the fit did not settle, as when a parameter acts in jumps; narrow the ranges")
        if not problems:
            problems += self._rivals(solutions, reaches, max(it.inflation for it in noises))
        if not problems:
            rows = zip(names, best.at.tolist(), reaches.tolist(), errors.tolist(), moves.tolist(), strict=True)
            values = [FittedValue(name, at, (at - reach, at + reach), *rest) for name, at, reach, *rest in rows]
        return values, columns, problems

    def _outliers(self, predicted: Floats) -> Iterator[str]:
        for it, own in zip(self._columns, self._split(predicted), strict=True):
            if len(rows := outliers(it.values, it.values - own)):
                listed = ", ".join(
                    f"{it.values[row]:.6g} {it.unit}".strip() + f" at {it.times[row]:g} s" for row in rows[:5]
                )
                more = f" and {len(rows) - 5} more" * (len(rows) > 5)
                yield f"{it.column} has outliers that outweigh its other rows: {listed}{more}; blank those cells"

    def _shared_noise(self, residuals: Sequence[Floats]) -> float:
        """Columns whose errors go together say less than independent ones. This is the most that it can cost."""
        together = np.eye(len(residuals))
        for one, other in combinations(range(len(residuals)), 2):
            _, here, there = np.intersect1d(self._columns[one].times, self._columns[other].times, return_indices=True)
            share = residuals[one][here] @ residuals[other][there] / math.sqrt(self._counts[one] * self._counts[other])
            together[one, other] = together[other, one] = share * (share**2 * len(here) > 9)
        return float(np.linalg.eigvalsh(together).max())

    def _columns_judged(
        self, predicted: Floats, finer: Floats, noises: Sequence[Noise]
    ) -> tuple[list[FittedColumn], list[str]]:
        columns, problems = [], []
        for it, own, fine, noise in zip(self._columns, self._split(predicted), self._split(finer), noises, strict=True):
            left, count = it.values - own, len(own)
            size = math.sqrt(np.mean(left**2))
            columns.append(FittedColumn(it.column, it.port, it.unit, count, it.gaps, size, count / noise.inflation))
            if why := misfit(it.values, left, fine - own, noise, it.noise):
                miss = f"{size:.3g} {it.unit}".strip()
                problems.append(f"the model does not fit {it.column}: it misses by {miss} (rms), {why}")
        return columns, problems

    def _undetermined(self, at: Floats, scaled: Floats, inverse: Floats, reaches: Floats) -> Iterator[str]:
        names, own = [it.name for it in self._parameters], np.sqrt(np.abs(np.diag(inverse)))
        alike = np.abs(inverse / np.outer(own, own))
        is_idle, is_wide = np.asarray(~scaled.any(axis=0)), 4 * reaches > self._high - self._low
        is_tied = ~is_idle & ((own > 1 / _ALIKE) | ((own > 7) & (is_wide | (2 * reaches > np.abs(at)))))
        if is_tied.any():
            tied = [name for name, row in zip(names, alike, strict=True) if row[is_tied].max() > 0.9]
            yield f"the log cannot tell {' from '.join(tied)}, whose effects are alike; fix one under `set`"
        for index, name in enumerate(names):
            if is_idle[index]:
                yield f"the log cannot tell {name}, which moves none of the matched ports; remove it"
            elif is_wide[index] and not is_tied[index]:
                yield f"the log cannot tell {name}, whose interval covers over half of its range; fix it under `set`"

    def _at_bounds(self, at: Floats) -> Iterator[str]:
        for it, value in zip(self._parameters, at, strict=True):
            if value in (it.low, it.high):
                yield f"{it.name} stops at its bound of {value:g}, so the best value lies beyond; widen its range"

    def _rivals(self, solutions: Sequence[Solution], reaches: Floats, inflation: float) -> Iterator[str]:
        best, *others = solutions
        apart = 2 * reaches + _DIFFERENCE * (self._high - self._low)
        for other in others:
            is_as_good = self._cost(other.predicted) - self._cost(best.predicted) < 6 * inflation
            if is_as_good and (np.abs(other.at - best.at) > apart).any():
                there = ", ".join(f"{it.name} = {at:.4g}" for it, at in zip(self._parameters, other.at, strict=True))
                yield f"the log cannot tell these values from {there}, which fit as well; narrow the ranges"
                return


def _normalised(slopes: Floats) -> tuple[Floats, Floats]:
    sizes = np.linalg.norm(slopes, axis=0)
    sizes[sizes == 0] = 1
    return slopes / sizes, sizes
