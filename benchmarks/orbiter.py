"""Flies a day of an orbiter here and in Basilisk, in turn, and compares the results and the processor times.

python benchmarks/orbiter.py PYTHON_OF_BASILISK
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from luncosim_core import dates
from luncosim_core.launch import Launch
from luncosim_runtime.control.experiments import set_up_target
from luncosim_runtime.control.jobs.headless import open_run, to_end
from luncosim_runtime.record.reader import Record
from luncosim_runtime.scene.moon_motion import moon_motion
from luncosim_runtime.scene.surroundings import GM, MOON
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, SiteFrame

HERE = Path(__file__).parent
TWIN, CRAFT = HERE / "orbiter_twin", "/Mission/Orbiter"
SITE, EPOCH = SiteFrame(-np.pi / 2, 0.0, 0.0), dates.julian_of(dates.instant_of("2027-01-01"))
DAY, SUN_EVERY, COMPARED_EVERY, ROUNDS = 86_400, 600, 600, 5


def run_ours() -> tuple[float, str]:
    """The whole command's processor time, and its record."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("luncosim-tui"), "run", TWIN, "--until", str(DAY), "--json"]
    outcome = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, outcome["record"]


def stepping_s() -> float:
    """From the first tick to the closed record, on all threads."""
    run = open_run(set_up_target(Launch(str(TWIN), DAY)))
    began = time.process_time()
    assert to_end(run).status == "finished"
    return time.process_time() - began


def ports_of(record: str) -> dict[str, Array]:
    with Record(Path(record)) as opened:
        rows = np.concatenate([block for _, block in opened.blocks()])
        return {port.name.removeprefix(CRAFT): rows[:, slot] for slot, port in enumerate(opened.ports)}


def vectors(ports: dict[str, Array], family: str) -> Array:
    return np.column_stack([ports[f"{family}_{axis}"] for axis in "xyz"])


def to_inertial(seconds: float) -> Array:
    """From the Moon's own axes then, to the scene's at time zero."""
    turn: Array = SITE.axes @ moon_motion(EPOCH, 0.0).axes @ moon_motion(EPOCH, seconds).axes.T
    return turn


def start_of(ports: dict[str, Array]) -> dict[str, Any]:
    position, spin = vectors(ports, ".position")[0] - SITE.centre, SITE.axes @ moon_motion(EPOCH, 0.0).spin
    middles = np.arange(SUN_EVERY / 2, DAY, SUN_EVERY).tolist()
    return {
        "gm": GM[MOON],
        "radius": MOON_RADIUS,
        "position": position.tolist(),
        "velocity": (vectors(ports, ".velocity")[0] + np.cross(spin, position)).tolist(),
        "attitude": (vectors(ports, ".quat")[0] / (1 + ports[".quat_w"][0])).tolist(),
        "rate": vectors(ports, "/Sensors.rate_mount")[0].tolist(),
        "suns": [
            (int(at + SUN_EVERY / 2), (to_inertial(at) @ moon_motion(EPOCH, at).to_sun).tolist()) for at in middles
        ],
    }


def edges(light: Array) -> Array:
    """When half of the Sun shows."""
    before = np.flatnonzero(np.diff(light > 0.5))
    times: Array = before + (0.5 - light[before]) / (light[before + 1] - light[before])
    return times


def compare(ports: dict[str, Array], theirs: Any) -> bool:
    times = np.arange(0, DAY + 1, COMPARED_EVERY)
    fixed = (vectors(ports, ".position")[times] - SITE.centre) @ SITE.axes
    places = np.array([to_inertial(at) @ place for at, place in zip(times, fixed, strict=True)])
    own_edges, their_edges = edges(ports["/Sensors.sun_visible"]), edges(theirs["light"])
    # A model's output shows the inputs of the tick before, and its wheels lead the body by that tick.
    pairs = {
        "position, m": (places, theirs["position"][times], 10.0),
        "pointing error, deg": (np.degrees(ports["/Bus/Pointing.error"][1:]), np.degrees(theirs["error"][:-1]), 0.01),
        "wheel speeds, rad/s": (vectors(ports, "/Bus/Wheels.speed")[:-1], theirs["speeds"][1:], 0.05),
        f"{len(own_edges)} eclipse edges, s": (own_edges, their_edges, 0.1),
        "battery's charge": (ports["/Bus/Battery.charge"], theirs["charge"], 0.001),
    }
    agreed = True
    for name, (own, other, limit) in pairs.items():
        apart = np.abs(own - other)
        worst, last = apart.max(), apart[len(apart) // 24 :].max()
        agreed &= bool(worst <= limit)
        print(f"  {name}: up to {own.max():.5g}; apart by {worst:.2g} (limit {limit:g}), {last:.2g} after an hour")
    return agreed


def main(python: str) -> int:
    with TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        given, result = Path(folder, "given.json"), Path(folder, "result.npz")
        ports = ports_of(record := run_ours()[1])  # this run also fills the caches
        given.write_text(json.dumps(start_of(ports)))
        rounds = []
        for _ in range(ROUNDS):
            subprocess.run([python, HERE / "orbiter_basilisk.py", given, result], check=True)
            theirs = dict(np.load(result))
            rounds.append((stepping_s(), theirs["stepping_s"], run_ours()[0], theirs["whole_s"]))
        print(f"{len(ports)} ports in a record of {Path(record).stat().st_size / 1e6:.0f} MB")
    agreed = compare(ports, theirs)
    for name, (own, other) in zip(("Stepping", "Whole process"), np.min(rounds, axis=0).reshape(2, 2), strict=True):
        print(f"{name}: {own:.2f} s, and Basilisk {other:.2f} s; {own / other:.2f} of its time")
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
