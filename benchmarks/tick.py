"""The shipped mission's tick, beside bare pymunk stepping of the same bodies along the same path.

The two alternate in one process, and the best of each is reported, since noise only ever adds time.
"""

import os
import platform
import tempfile
from collections.abc import Callable
from time import perf_counter
from unittest.mock import patch

import pymunk

from luncosim_core.launch import Launch, Outcome
from luncosim_runtime.control.jobs.headless import run_scene

MISSION = "lander-rover"
ROUNDS = 7


def fly() -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return run_scene(Launch(MISSION, out=f"{folder}/run.lunrec"))


def bare_seconds() -> float:
    """The time inside `Space.step` alone, while the mission supplies the forces."""
    spent = 0.0

    def timed(space: pymunk.Space) -> Callable[[float], None]:
        def step(seconds: float) -> None:
            nonlocal spent
            began = perf_counter()
            space.step(seconds)
            spent += perf_counter() - began

        return step

    planar = "luncosim_runtime.physics.planar"
    with patch(f"{planar}.native.stepper", timed), patch(f"{planar}.substepper.Substepper.compile"):
        fly()
    return spent


def main() -> None:
    rounds = [(fly(), bare_seconds()) for _ in range(ROUNDS)]
    outcome = rounds[0][0]
    whole, bare = min(outcome.wall_s for outcome, _ in rounds), min(bare for _, bare in rounds)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"{MISSION}: {outcome.ticks} ticks, {len(outcome.ports)} ports, {len(outcome.requirements)} requirements")
    print(f"whole tick, recorded and monitored  {whole / outcome.ticks * 1e6:6.1f} us")
    print(f"bare pymunk stepping                {bare / outcome.ticks * 1e6:6.1f} us")
    print(f"ratio                               {whole / bare:6.2f}")
    print(f"times real time                     {outcome.sim_time / whole:6.0f}")


if __name__ == "__main__":
    main()
