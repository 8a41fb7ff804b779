"""Times a short recorded run with a Sun probe on terrains of two sizes, and the ground's heights alone."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.ground import Ground

COMMAND = Path(sys.executable).with_name("luncosim-tui")
SIDES, SPACING = (4000, 12_650), 5.0
SCENE = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 1
)
def Xform "Site"
{
    double lunco:anchor:lat = -89.99
    double lunco:anchor:lon = 30
    string lunco:time:epoch = "2027-01-01T00:00:00Z"
    def Scope "Ground"
    {
        token lunco:layer = "dem"
        asset lunco:layer:demSource = @dem.tif@
        double lunco:layer:plainHeightM = 0
    }
    def Xform "Mast" (prepend apiSchemas = ["LunCoEnvironmentProbeAPI"])
    {
        double3 xformOp:translate = (0, 2, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


def write_terrain(file: Path, side: int) -> None:
    edge, along = side * SPACING / 2, (np.arange(side) - side / 2) * SPACING
    place = rasterio.Affine(SPACING, 0, -edge, 0, -SPACING, edge)
    with rasterio.open(file, "w", "GTiff", side, side, 1, "IAU_2015:30135", place, "float32", tiled=True) as raster:
        for top in range(0, side, 256):
            rows = along[top : top + 256, None]
            heights = 80 * np.cos(rows / 900) * np.cos(along / 700) + np.sin(rows / 23) * np.sin(along / 31)
            raster.write(heights.astype("float32"), 1, window=((top, top + len(rows)), (0, side)))


def run(folder: Path) -> tuple[float, float]:
    """The whole command's processor time and peak megabytes."""
    own = {name: str(folder / name) for name in ("XDG_STATE_HOME", "XDG_CACHE_HOME")}
    # A child's peak starts from its parent's, so a small process stands between.
    meter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "it = resource.getrusage(resource.RUSAGE_CHILDREN); print(it.ru_utime + it.ru_stime, it.ru_maxrss / 1024)"
    )
    words = [sys.executable, "-c", meter, str(COMMAND), "run", str(folder / "scene.usda"), "--until", "1"]
    seconds, megabytes = map(float, subprocess.check_output(words, env=os.environ | own).split())
    return seconds, megabytes


def time_heights(file: Path) -> None:
    ground = Ground(elevation_models(file))
    north, east = ground.models[0].places(*np.random.default_rng(0).uniform(0, SIDES[0] - 1, (2, 10**6)))
    for when in ("as the file is read", "once it is read"):
        began = time.process_time()
        ground.heights(north, east)
        print(f"A million heights {when}: {time.process_time() - began:.2f} s")
    began = time.process_time()
    for place in zip(north[:10_000], east[:10_000], strict=True):
        ground.height(*place)
    print(f"One height: {(time.process_time() - began) * 100:.0f} µs")


def main() -> None:
    for side in SIDES:
        with TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "scene.usda").write_text(SCENE)
            write_terrain(folder / "dem.tif", side)
            time.sleep(2)  # the digest of a file that was only just written is not kept
            first, *later = (run(folder) for _ in range(4))
            for when, (seconds, megabytes) in (("first run", first), ("later runs", min(later))):
                print(f"{side:,} by {side:,}, {when}: {seconds:.2f} s and {megabytes:.0f} MB")
            if side == SIDES[0]:
                time_heights(folder / "dem.tif")


if __name__ == "__main__":
    main()
