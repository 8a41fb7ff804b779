"""How soon any scene is ready, and where its tick goes: `python benchmarks/scene.py SCENE --library DIR --until 60`.

Ready is from the start of a new process to tick 0, first with an empty cache and then with the cache that this left.
The tick is recorded and monitored. Each figure is the best of its rounds, since noise only ever adds time.
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from time import perf_counter, process_time, thread_time

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.cosim.stopwatch import Stopwatch
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up

ROUNDS = 3


class CpuStopwatch(Stopwatch):
    def time(self, name: str, work: Callable[..., None], *arguments: int) -> None:
        began = thread_time()
        work(*arguments)
        self.spent[name] = self.spent.get(name, 0.0) + thread_time() - began


def ready_seconds() -> tuple[float, float]:
    """On the clock, and of CPU."""
    began, before = perf_counter(), children_cpu()
    if subprocess.run([sys.executable, *sys.argv, "--until", "0"], check=False).returncode:
        sys.exit(2)
    return perf_counter() - began, children_cpu() - before


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fly(launch: Launch, stopwatch: Stopwatch | None = None) -> tuple[float, Run]:
    """The CPU time of all threads, from tick 0 until the record is on disk."""
    run = open_run(set_up(launch))
    run.simulation.time_with(stopwatch)
    began = process_time()
    run.advance(run.last_tick or 0)
    run.save(wait=True)
    spent = process_time() - began
    run.close(with_events=False)
    if run.fault:
        raise InputError(run.fault)
    return spent, run


def report(launch: Launch) -> None:
    cold, warm = ready_seconds(), min(ready_seconds() for _ in range(ROUNDS))
    whole, run = min((fly(launch) for _ in range(ROUNDS)), key=lambda flown: flown[0])
    stopwatch, ticks = CpuStopwatch(), run.clock.tick
    rest = fly(launch, stopwatch)[0] - sum(stopwatch.spent.values())
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"{run.setup.name}: {ticks} ticks, {len(run.simulation.table.ports)} ports")
    for name, (clock, cpu) in ("cold", cold), ("warm", warm):
        print(f"{clock:8.2f} s   ready from a {name} cache ({cpu:.2f} s of CPU)")
    print(f"{whole / ticks * 1e6:8.1f} us  of CPU for the whole tick. In one more round, with its parts timed:")
    parts = sorted(stopwatch.spent.items(), key=lambda part: -part[1])
    for name, spent in *parts, ("wires, events, monitors, the record and this timing", rest):
        print(f"{spent / ticks * 1e6:8.1f} us    {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene")
    parser.add_argument("--library", action="append", default=[], metavar="DIR")
    parser.add_argument("--until", type=float, default=60.0, metavar="S", help="0 only loads the scene")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        launch = Launch(given.scene, given.until, libraries=given.library)
        try:
            if given.until:
                os.environ |= {"XDG_CACHE_HOME": f"{folder}/cache", "XDG_STATE_HOME": f"{folder}/state"}
                report(launch)
            else:
                fly(launch)
        except InputError as problem:
            sys.exit("\n".join(map(str, problem.diagnostics)))


if __name__ == "__main__":
    main()
