"""Flies LRO from the first state of its reconstructed orbit, and prints the largest error for each degree."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.record.reader import Record
from luncosim_runtime.scene.moon_motion import moon_motion
from luncosim_runtime.terrain.globe import SiteFrame

FIELD, STATES = "GRGM660PRIM_to150.gfc", "LRO_2022001_Moon_ICRF_4h.csv"
MINUTE_S = 60
SCENE = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 1
)
def Xform "Site"
{{
    double lunco:anchor:lat = 0
    double lunco:anchor:lon = 0
    double lunco:time:epochJd = {date}
}}
def PhysicsScene "Moon"
{{
    uniform token lunco:physics:gravity = "central"
    double lunco:physics:tick = 1
    {field}
}}
def Sphere "LRO" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])
{{
    double3 lunco:orbit:positionM = {position}
    double3 lunco:orbit:velocityMps = {velocity}
}}
"""


def largest_error(data: Path, degree: int, folder: Path) -> float:
    """In metres. Degree 0 is a point mass, with the Earth and the Sun."""
    table = np.loadtxt(data / STATES, delimiter=",")
    date, states = float(table[0, 0]), table[:, 1:] * 1000
    field = f"asset lunco:physics:gravityField = @{FIELD}@\n    int lunco:physics:gravityDegree = {degree}"
    position, velocity = (tuple(part.tolist()) for part in np.split(states[0], 2))
    (folder / FIELD).write_bytes((data / FIELD).read_bytes())
    scene = folder / "lro.usda"
    scene.write_text(SCENE.format(date=date, field=field * bool(degree), position=position, velocity=velocity))
    outcome = run_scene(Launch(str(scene), (len(states) - 1) * MINUTE_S, out=str(folder / f"{degree}.lunrec")))
    with Record(Path(outcome.record)) as record:
        names = [port.name for port in record.ports]
        rows = np.concatenate([block for _, block in record.blocks()])[::MINUTE_S]
    frame = SiteFrame(0.0, 0.0, 0.0)
    flown = (rows[:, [names.index(f"/LRO.position_{axis}") for axis in "xyz"]] - frame.centre) @ frame.axes
    known = [moon_motion(date, minute * MINUTE_S).from_icrf @ state[:3] for minute, state in enumerate(states)]
    return float(np.linalg.norm(flown - known, axis=1).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {FIELD} and {STATES}")
    parser.add_argument("degrees", type=int, nargs="*", default=[0, 2, 8, 20, 50, 100])
    options = parser.parse_args()
    print("| Degree | Largest error, m | Processor time, s |\n|---|---|---|")
    for degree in options.degrees:
        with TemporaryDirectory() as folder:
            start = time.process_time()
            error = largest_error(options.data, degree, Path(folder))
            print(f"| {degree} | {error:,.0f} | {time.process_time() - start:.1f} |", flush=True)


if __name__ == "__main__":
    main()
