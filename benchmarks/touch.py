"""A tick of bodies on an elevation model, beside the same bodies on a flat `Plane`. CPU time, the best of each."""

import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import rasterio

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.run.setup import set_up

ROUNDS, TICKS, SIZE = 3, 900, 1000
SCENE = """#usda 1.0
(
    defaultPrim = "W"
    upAxis = "Y"
    metersPerUnit = 1
)
def Xform "W" {{
    double lunco:anchor:lat = 0
    double lunco:anchor:lon = 0
    string lunco:time:epoch = "2027-01-01T00:00:00Z"
    def PhysicsScene "Scene" {{
        float physics:gravityMagnitude = 1.62
        uniform bool lunco:physics:planar = {planar}
    }}
    def Xform "Mast" {{
        bool lunco:linkNode = true
        string lunco:link:class = "lander"
        double3 xformOp:translate = (0, 3, 5)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}
    {ground}
    def {body}
        double3 xformOp:translate = (0, 0.5, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}
}}
"""
PLANE = 'def Plane "Ground" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {\n uniform token axis = "Y"\n}'
TERRAIN = """def Xform "Ground" (prepend apiSchemas = ["LunCoTerrainLayerAPI"]) {
        uniform token lunco:layer = "dem"
        asset lunco:layer:demSource = @dem.tif@
    }"""
ROVER = '"Rover" (prepend references = @lunco://components/rover-3d.usda@) {\n float inputs:throttle = 1'
BALL = """Sphere "Ball" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
        double radius = 0.5
        vector3f physics:velocity = (2, 0, 0)"""
CASES = {
    "rover-3d": ("false", ROVER),
    "a rolling ball, 3D": ("false", BALL),
    "a rolling ball, in the plane": ("true", BALL),
}


def write_twin(folder: Path) -> None:
    (folder / "twin.toml").write_text('name = "touch"\nversion = "1"\n\n[usd]\ndefault_scene = "scene.usda"\n')
    along = np.arange(SIZE) - SIZE / 2
    heights = 0.1 * np.cos(along / 5) + 0.1 * np.cos(along[:, None] / 7)
    place, crs = rasterio.Affine(1, 0, -SIZE / 2, 0, -1, SIZE / 2), "+proj=eqc +R=1737400 +units=m"
    with rasterio.open(folder / "dem.tif", "w", "GTiff", SIZE, SIZE, 1, crs, place, "float32") as raster:
        raster.write(heights.astype("float32"), 1)


def tick_us(folder: Path, planar: str, body: str, ground: str) -> float:
    (folder / "scene.usda").write_text(SCENE.format(planar=planar, body=body, ground=ground))
    run = open_run(set_up(Launch(str(folder), 1000)), recorded=False)
    run.advance(60)
    began = process_time()
    run.advance(TICKS)
    assert not run.fault, run.fault
    return (process_time() - began) / TICKS * 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_twin(folder := Path(name))
        for title, case in CASES.items():
            rounds = [[tick_us(folder, *case, ground) for ground in (PLANE, TERRAIN)] for _ in range(ROUNDS)]
            flat, rough = np.min(rounds, axis=0)
            print(f"{title:30} flat {flat:5.0f} us   terrain {rough:5.0f} us   ratio {rough / flat:4.2f}")


if __name__ == "__main__":
    main()
