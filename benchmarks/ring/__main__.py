"""Alternates the contenders in one process and reports the best of each, since noise only ever adds time."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.ring import fmpy_master, mosaik_world, native, product
from benchmarks.ring.problem import TICKS, Array, Result, Ring, error, make_ring, reference

ROUNDS = 3
ALLOWED_ERROR = 1e-6  # the runtime's default tolerance, here asked of the whole run
MODELS = 100
_SLOW_TICKS = 5  # a mosaik simulator for each model takes a good part of a second for these

OURS, OURS_LARGE = "luncosim-tui", f"luncosim-tui, {10 * MODELS:,} models"
FMPY, FMPY_TUNED = "FMPy, setReal, doStep and getReal", "FMPy, low-level calls and reused buffers"

Contenders = dict[str, tuple[Callable[[], Result], Array]]  # how to run each, and what it should get


def rivals(ring: Ring, library: Path, substeps: int) -> dict[str, Callable[[], Result]]:
    compiled, vectorised = partial(native.stepper, library, substeps), partial(mosaik_world.numpy_stepper, substeps)
    layout = partial(mosaik_world.run, ring)
    return {
        FMPY: partial(fmpy_master.run, ring, library, substeps, fmpy_master.usual),
        FMPY_TUNED: partial(fmpy_master.run, ring, library, substeps, fmpy_master.tuned),
        "mosaik, a simulator for each model": partial(layout, compiled, MODELS, _SLOW_TICKS, cache=False),
        "mosaik, one simulator, NumPy": partial(layout, vectorised, 1, TICKS, cache=True),
        "mosaik, one simulator, C": partial(layout, compiled, 1, TICKS, cache=True),
        "mosaik, one simulator, C, no cache": partial(layout, compiled, 1, TICKS, cache=False),
    }


def race(contenders: Contenders) -> dict[str, float]:
    """The seconds that a tick takes for each. Exits if any is inaccurate, as its time would mean nothing."""
    rounds = [{name: run() for name, (run, _) in contenders.items()} for _ in range(ROUNDS)]
    best = {}
    for name, (_, truth) in contenders.items():
        results = [each[name] for each in rounds]
        best[name] = min(result.seconds / len(result.speeds) for result in results)
        worst = np.max([error(result.speeds, truth) for result in results])
        print(f"  {name:42}{best[name] * 1e6:10.1f} us a tick, error {worst:.1e} over {len(results[0].speeds)} ticks")
        if not worst <= ALLOWED_ERROR:
            sys.exit(f"{name} errs by more than {ALLOWED_ERROR:g}")
    return best


def compare(library: Path, *, linear: bool) -> None:
    ring, large = make_ring(MODELS, linear=linear), make_ring(10 * MODELS, linear=linear)
    truth = reference(ring)
    substeps = native.fewest_substeps(library, ring, truth, ALLOWED_ERROR)
    swing = np.ptp(truth[-TICKS // 4 :], axis=0).min()
    print(f"\n{MODELS} {'linear' if linear else 'nonlinear'} motors; the rivals take {substeps} RK4 substeps")
    print(f"  in the last quarter of the run, the stillest motor moves by {swing:.0f} rad/s")
    best = race(
        {
            OURS: (partial(product.run, ring), truth),
            OURS_LARGE: (partial(product.run, large), reference(large)),
            **{name: (run, truth) for name, run in rivals(ring, library, substeps).items()},
        }
    )
    mosaik = min(seconds for name, seconds in best.items() if name.startswith("mosaik"))
    for label, ratio, target in (
        ("ours / FMPy", best[OURS] / best[FMPY], 0.1),
        ("ours / mosaik's best", best[OURS] / mosaik, 0.5),
        (f"{10 * MODELS:,} models / {MODELS}", best[OURS_LARGE] / best[OURS], 12),
    ):
        print(f"  {label:42}{ratio:10.3f} {'meets' if ratio <= target else 'MISSES'} the target of {target}")
    print(f"  {'ours / FMPy, low-level':42}{best[OURS] / best[FMPY_TUNED]:10.3f}")


def main() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        library = native.build(Path(folder))
        compare(library, linear=False)
        compare(library, linear=True)


if __name__ == "__main__":
    main()
