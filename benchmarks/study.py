"""A study of the shipped landing: its wall time over its tick loops' share of each core, and its peak memory.

The wall time is the whole command's, with the models already compiled. The memory is that of all its processes.
"""

import json
import os
import platform
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import psutil

from luncosim_runtime.scene.twin import bundled_twin

SIZES = (100, 300)
STUDY = """
case: LanderRover::Landing
runs: {runs}
seed: 1
vary:
  /Mission/Rover.physics:mass: {{uniform: [90, 110]}}
  /Mission/Lander.physics:velocity[1]: {{normal: [-5, 0.5]}}
  /Mission/Lander/Tank.inputs:dry_mass: {{normal: [420, 10]}}
  /Mission/Lander/Tank.inputs:loaded: {{uniform: [55, 65]}}
  /Mission/Lander/Guidance.inputs:carried_mass: {{normal: [130, 5]}}
"""


def megabytes(process: psutil.Process) -> float:
    with suppress(psutil.NoSuchProcess):
        return float(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 1e6)
    return 0.0


def measure(runs: int, cores: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        file, printed = Path(folder, "landings.study.yaml"), Path(folder, "report.json")
        file.write_text(STUDY.format(runs=runs))
        command = [
            str(Path(sys.executable).with_name("luncosim-tui")),
            "study",
            str(file),
            "--jobs",
            str(cores),
            "--json",
        ]
        began, peak = perf_counter(), 0.0
        with printed.open("w") as output:
            private = os.environ | {"XDG_STATE_HOME": folder}
            study = psutil.Popen(command, cwd=bundled_twin().root, env=private, stdout=output)
            while True:
                peak = max(peak, megabytes(study))
                with suppress(psutil.TimeoutExpired):
                    study.wait(0.25)
                    break
        wall_s, report = perf_counter() - began, json.loads(printed.read_text())
    if report.get("runs") != runs or report["faults"]:
        raise SystemExit(f"not every landing ran: {report}")
    loops_s = report["tick_loops_s"]
    ratio = wall_s / (loops_s / cores)
    return f"{runs} landings: {wall_s:.1f} s, tick loops {loops_s:.1f} s, ratio {ratio:.2f}, peak {peak:.0f} MB"


def main() -> None:
    cores = os.cpu_count() or 1
    print(f"{platform.machine()}, {cores} cores, Python {platform.python_version()}")
    measure(cores, cores)
    for runs in map(int, sys.argv[1:]) if sys.argv[1:] else SIZES:
        print(measure(runs, cores), flush=True)


if __name__ == "__main__":
    main()
