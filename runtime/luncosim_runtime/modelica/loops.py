"""Newton's method and the iteration of discrete guesses, on kernels."""

from math import inf, isfinite, isnan

import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values

_MAX_NEWTON_STEPS = 100
_MAX_HALVINGS = 64  # just off zero, the step for a fourth power is some 2^50 times too long
_MAX_LEAPS = 3
_FURTHEST = 100  # times the size of what was leapt from. Beyond lie the roots of guards, as in `P / max(v, 0.001)`
_MAX_GUESSES = 200
# Squared sizes of a Newton step, as shares of the tolerance: converged, and as good as rounding allows.
_CONVERGED, _STALLED = 1e-8, 1.0
_UNSOLVED = 1e-6  # a residual that is more than rounding


class NoSolutionError(Exception):
    def __init__(self, discrete: bool, position: int) -> None:
        super().__init__(discrete, position)
        self.discrete = discrete  # whether the position is among the guesses, or else the tears
        self.position = position


def solve_loops(kernel: Kernel, from_afar: bool = False) -> None:
    """Iterate the second argument (tears) and the third (guesses) until the results agree with them.

    `from_afar` says that the tears are only start values, so there is no branch of solutions to stay on.
    """
    tears, guesses = kernel.arguments[1:3]
    better = kernel.results["guesses"]
    tried: set[bytes] = set()
    untried: list[Values] = []
    for _ in range(_MAX_GUESSES):
        kernel.run()
        solved = not len(tears) or (_from_start_values if from_afar else _newton)(kernel, tears)
        if not (wrong := changed(better, guesses)):
            if solved:
                return
            raise NoSolutionError(False, int(np.argmax(np.abs(kernel.results["residuals"]))))
        # Changing all at once can cycle, so each change alone is kept to fall back on.
        tried.add(guesses.tobytes())
        for change in (*([at] for at in reversed(wrong)), wrong):
            untried.append(guesses.copy())
            untried[-1][change] = better[change]
        untried = [option for option in untried if option.tobytes() not in tried]
        guesses[:] = untried.pop() if untried else better
    raise NoSolutionError(True, wrong[0])


def changed(new: Values, old: Values) -> list[int]:
    """The positions that differ. NaN equals NaN, since an unused branch may compute one for ever."""
    pairs = enumerate(zip(new.tolist(), old.tolist(), strict=True))
    return [at for at, (now, then) in pairs if now != then and not (isnan(now) and isnan(then))]


def _newton(kernel: Kernel, tears: Values) -> bool:
    if isfinite(kernel.results["verdict"][0]):
        return _iterate(kernel, tears, 1.0)
    # Which way leads off a singular start depends on the sign that the tear happens to have.
    start = tears.copy()
    if _iterate(kernel, tears, 1.0):
        return True
    tears[:] = start
    kernel.run()
    return _iterate(kernel, tears, -1.0)


def _from_start_values(kernel: Kernel, tears: Values) -> bool:
    """Where a slope is infinite, as a root's is at zero, the step is zero although nothing is solved."""
    for direction in (1.0, -1.0, 0.0):
        start = tears.copy()
        if not (_newton(kernel, tears) or _undamped(kernel, tears, start)):
            return False
        stuck = (kernel.results["corrections"] == 0) & (np.abs(kernel.results["residuals"]) > _UNSOLVED)
        if not stuck.any():
            return True
        tears[stuck] += direction * 1e-3
        kernel.run()
    return False


def _undamped(kernel: Kernel, tears: Values, start: Values) -> bool:
    """Far from the solution, a residual in large units can keep all damped steps short. A failure changes nothing."""
    before = tears.copy()
    tears[:] = start
    for _ in range(_MAX_NEWTON_STEPS):
        kernel.run()
        if (size := kernel.results["verdict"][0]) <= _CONVERGED:
            return True
        if not isfinite(size):
            break
        tears += kernel.results["corrections"]
    tears[:] = before
    kernel.run()
    return False


def _iterate(kernel: Kernel, tears: Values, direction: float) -> bool:
    verdict, correction = kernel.results["verdict"], kernel.results["corrections"]
    size, misfit = verdict.tolist()
    if size <= _CONVERGED or misfit == 0:
        return True  # left alone, so that an event located with these values still shows
    leaps, furthest = 0, inf
    for iteration in range(_MAX_NEWTON_STEPS):
        start, step = tears.copy(), correction.copy()
        if size <= _STALLED and np.abs(start).max() > furthest:
            return False
        if not isfinite(size):
            # A start value of zero often sits on a singularity, so try further and further off it.
            tears += direction * 1e-3 * 1.2**iteration * np.linspace(1, 2, len(tears))
            kernel.run()
        else:
            for halving in range(_MAX_HALVINGS):
                tears[:] = start + step * 0.5**halving
                kernel.run()
                if size <= _CONVERGED:
                    return True
                if verdict[1] < misfit:
                    break
            else:
                # The residual may have a false minimum at a corner, such as a limiter's. A whole step can pass it.
                leaps, furthest = leaps + 1, min(furthest, _FURTHEST * (np.abs(start).max() + 1))
                tears[:] = start if size <= _STALLED or leaps > _MAX_LEAPS else start + step
                kernel.run()
                if size <= _STALLED or leaps > _MAX_LEAPS:
                    return bool(size <= _STALLED)
        size, misfit = verdict.tolist()
    return False
