"""How often `worst` finds a rare failure, and how often a fit's intervals hold the truth.

Closed forms stand in for the runs. Each failing region is placed by the seed, and is 1 in 20,000 of its box.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.optimize import curve_fit
from scipy.signal import lfilter

from luncosim_runtime.study.least_margin import OVERALL, find_least
from luncosim_runtime.study.least_squares import LeastSquares, Measured
from luncosim_runtime.study.statistics import Floats
from luncosim_runtime.study.studyfile import Bounded

Margin = Callable[[Floats, Floats], Floats]  # of points, and a place in the box


def apart(points: Floats, place: Floats) -> Floats:
    return np.asarray(((points - place) ** 2).sum(axis=1))


PROBLEMS: dict[str, tuple[int, Margin]] = {
    "corner": (8, lambda x, at: -np.prod(1 + np.abs(x - at.round()), axis=1)),
    "corner of pairs": (6, lambda x, at: ((x - 0.5) * np.roll(x - 0.5, 1, axis=1) * (at - 0.5)).sum(axis=1)),
    "bowl": (6, apart),
    "resonance on a face": (5, lambda x, at: -(1 + x[:, 2:].sum(axis=1)) / (0.02 + apart(x[:, :2], at[:2]))),
    "curved valley": (4, lambda x, at: (30 * ((x - at)[:, 1:] - 2 * (x - at)[:, :-1] ** 2) ** 2).sum(1) + apart(x, at)),
    "ripples": (3, lambda x, at: 4 * apart(x, at) - 0.2 * np.cos(20 * (x - at)).sum(axis=1)),
    "well beside a slope": (4, lambda x, at: 0.2 * x.sum(axis=1) - 1.5 * np.exp(-apart(x, at) / 0.03)),
}
TIMES = np.linspace(0, 10, 200)


def worst(name: str, seed: int) -> tuple[bool, bool]:
    """Whether the search finds a failure, and whether 1,000 random runs do."""
    (inputs, margin), random = PROBLEMS[name], np.random.default_rng(seed)
    place = random.uniform(0.15, 0.85, inputs)
    limit, seen = np.quantile(margin(random.random((100_000, inputs)), place), 5e-5), list[float]()

    def run(points: Floats) -> list[dict[str, float]]:
        seen.extend(values := margin(points, place).tolist())
        return [{OVERALL: it} for it in values]

    find_least(run, inputs, 189, seed)
    return min(seen) < limit, margin(random.random((1000, inputs)), place).min() < limit


def warming(time: Floats, tau: float, rise: float) -> Floats:
    return np.asarray(rise * (1 - np.exp(-time / tau)))


def fit(kept: float, white: float, noise: float | None, seed: int) -> tuple[float, float, float]:
    """The share of our intervals that hold the truth (NaN if it gives none), that of SciPy's, and how far apart."""
    random, true = np.random.default_rng(seed), np.array([3.0, 12.0])
    lagged = lfilter([(1 - kept**2) ** 0.5], [1, -kept], random.normal(0, 0.2, 2 * len(TIMES)))[len(TIMES) :]
    values = warming(TIMES, *true) + lagged + random.normal(0, white, len(TIMES))
    ranges, column = (
        [Bounded("tau", 0.5, 20), Bounded("rise", 1, 30)],
        Measured("y", "/A.y", "", TIMES, values, 0, noise),
    )
    solver = LeastSquares(lambda points: [warming(TIMES, *it) for it in points], ranges, [column])
    found = solver.judge(solutions := solver.solve(seed), solutions[0].predicted)[0]
    theirs, covariance = curve_fit(warming, TIMES, values, true)
    errors = np.sqrt(np.diag(covariance))
    held = [it.interval[0] < at < it.interval[1] if it.interval else np.nan for it, at in zip(found, true, strict=True)]
    return np.mean(held), np.mean(abs(theirs - true) < 1.972 * errors), max(abs(theirs - solutions[0].at) / errors)


if __name__ == "__main__":
    if "fit" not in sys.argv:
        for name, (inputs, _) in PROBLEMS.items():
            found, by_chance = np.sum([worst(name, seed) for seed in range(10)], axis=0)
            print(f"{name}, {inputs} inputs: found in {found} of 10; by 1,000 random runs in {by_chance}", flush=True)
    if "worst" not in sys.argv:
        for kept, white, noise in ((0, 0, None), (0.5, 0, None), (0.8, 0, None), (0.9, 0.2, None), (0.9, 0.2, 0.28)):
            ours, theirs, gaps = np.array([fit(kept, white, noise, seed) for seed in range(200)]).T
            print(
                f"correlation {kept}, white noise {white}, stated {noise}: "
                f"{np.nanmean(ours):.1%} hold, {np.isnan(ours).mean():.1%} "
                f"refused; curve_fit {theirs.mean():.1%}, and at most {gaps.max():.3f} errors away",
                flush=True,
            )
