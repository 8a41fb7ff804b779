"""Horizon maps beside topocalc and GRASS r.horizon, and what skylines cost in a run. Times are processor time.

python benchmarks/horizons.py DEM [--topocalc PYTHON] [--grass PROGRAM]

DEM is the south polar elevation model. PYTHON is an interpreter that has topocalc.
"""

import argparse
import math
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio

from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.terrain.skyline import horizon_map

SIZE, AZIMUTHS = 1000, (90, 210)  # along the grid, and across it
GRASS_RADIUS = 6_371_000.0  # it takes every body for the Earth; topocalc takes it for flat
TOPOCALC = """
import sys, time, numpy
from topocalc.horizon import horizon
heights, began = numpy.load(sys.argv[1]), time.process_time()
cosines = horizon(180 - float(sys.argv[3]), heights, float(sys.argv[2]))
print(time.process_time() - began)
numpy.save(sys.argv[4], numpy.arcsin(cosines))
"""
SCENE = """#usda 1.0
(
    defaultPrim = "W"
    upAxis = "Y"
    metersPerUnit = 1
)
def Xform "W"
{
    double lunco:anchor:lat = -89.45
    double lunco:anchor:lon = 222.69
    string lunco:time:epoch = "2027-03-12"
    def PhysicsScene "Clock"
    {
        double lunco:physics:tick = 30
    }
    def Xform "Terrain" (prepend apiSchemas = ["LunCoTerrainAPI"])
    {
        def Xform "Ground" (prepend apiSchemas = ["LunCoTerrainLayerAPI"])
        {
            uniform token lunco:layer = "dem"
            asset lunco:layer:demSource = @dem.tif@
        }
    }
    def Xform "Rover" (prepend apiSchemas = ["LunCoRouteFollowerAPI"])
    {
        double lunco:follower:topSpeed = 0.005
        double lunco:follower:turnRateDeg = 1
        double lunco:follower:maxSlopeDeg = 45
        double lunco:follower:wheelbase = 1
        double lunco:follower:track = 1
        float inputs:throttle = 1
PROBES
    }
}
"""
PROBE = """def Xform "Probe{0}" (prepend apiSchemas = ["LunCoEnvironmentProbeAPI"])
{{
    double3 xformOp:translate = (0, {0}.5, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}"""


def timed(*words: object) -> tuple[float, str]:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    printed = subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout
    return spent() - before, printed


def by_topocalc(python: str, folder: Path, heights: Array, spacing: float) -> Callable[[int], tuple[float, Array]]:
    np.save(folder / "heights.npy", heights)

    def find(azimuth: int) -> tuple[float, Array]:
        _, printed = timed(python, "-c", TOPOCALC, folder / "heights.npy", spacing, azimuth, folder / "found.npy")
        return float(printed), np.load(folder / "found.npy")

    return find


def by_grass(program: str, folder: Path, heights: Array, spacing: float) -> Callable[[int], tuple[float, Array]]:
    """On the equator of a conformal map, where its north is the grid's. The time to start GRASS is taken off."""
    half, inside = SIZE * spacing / 2, (program, folder / "grass" / "PERMANENT", "--exec")
    place = rasterio.Affine(spacing, 0, -half, 0, -spacing, half)
    with rasterio.open(folder / "in.tif", "w", "GTiff", SIZE, SIZE, 1, "EPSG:3857", place, "float32") as file:
        file.write(heights, 1)
    timed(program, "-c", folder / "in.tif", "-e", folder / "grass")
    timed(*inside, "r.in.gdal", f"input={folder / 'in.tif'}", "output=dem")
    starting, _ = timed(*inside, "g.region", "raster=dem")

    def find(azimuth: int) -> tuple[float, Array]:
        direction = (90 - azimuth) % 360
        seconds, _ = timed(*inside, "r.horizon", "elevation=dem", f"direction={direction}", "step=0", "output=h")
        name = next(it for it in timed(*inside, "g.list", "raster")[1].split() if f"h_{direction:03}" in it)
        timed(*inside, "r.out.gdal", f"input={name}", f"output={folder / 'out.tif'}", "--overwrite")
        with rasterio.open(folder / "out.tif") as file:
            return seconds - starting, file.read(1)

    return find


def along_the_line(heights: Array, spacing: float, azimuth: int, radius: float, row: int, column: int) -> float:
    """By brute force. Across the grid no line meets the pixels' middles, and each program has its own way with that."""
    way = np.array([-math.cos(math.radians(azimuth)), math.sin(math.radians(azimuth))]).round(12)
    steps = np.arange(1, SIZE) / np.abs(way).max()
    points = np.array([[row], [column]]) + np.outer(way, steps)
    is_inside = ((points >= 0) & (points <= SIZE - 1)).all(axis=0)
    (top, left), distances = np.minimum(points[:, is_inside].astype(int), SIZE - 2), steps[is_inside] * spacing
    down, across = points[:, is_inside] - (top, left)
    upper, lower = (heights[it, left] * (1 - across) + heights[it, left + 1] * across for it in (top, top + 1))
    rises = upper + down * (lower - upper) - heights[row, column] - distances**2 / (2 * radius)
    return math.atan(np.max(rises / distances, initial=0))


def compare(name: str, find: Callable[[int], tuple[float, Array]], heights: Array, spacing: float) -> None:
    radius = GRASS_RADIUS if name == "GRASS" else math.inf
    horizon_map(heights[:2, :2], (spacing, spacing), 0)
    for azimuth in AZIMUTHS:
        began = time.process_time()
        ours = horizon_map(heights, (spacing, spacing), math.radians(azimuth), radius)
        own, (other, theirs) = time.process_time() - began, find(azimuth)
        apart = np.degrees(np.abs(np.maximum(ours, 0) - np.maximum(theirs, 0)))  # topocalc has none below level
        median, most = np.nanpercentile(apart, [50, 95])
        print(f"{name}, azimuth {azimuth}: {other:.3f} s, ours {own:.3f} s, a share of {own / other:.3f}; ", end="")
        print(f"degrees apart: median {median:.4f}, 95th percentile {most:.4f}")
        cells = np.random.default_rng(0).integers(0, SIZE, (2, 2000))
        exact = np.array([along_the_line(heights, spacing, azimuth, radius, *cell) for cell in cells.T])
        errors = (np.degrees(np.nanmean(np.abs(np.maximum(it[*cells], 0) - exact))) for it in (theirs, ours))
        print("  mean degrees from each cell's own line: theirs {:.3f}, ours {:.3f}".format(*errors))


def commands(folder: Path, dem: Path) -> None:
    program = Path(sys.executable).with_name("luncosim-tui")
    shutil.copyfile(dem, folder / "dem.tif")
    (folder / "twin.toml").write_text('name = "ridge"\nversion = "1"\n[usd]\ndefault_scene = "s.usda"\n')
    for count in (0, 1, 10):
        (folder / "s.usda").write_text(SCENE.replace("PROBES", "\n".join(map(PROBE.format, range(1, count + 1)))))
        seconds, _ = timed(program, "run", folder, "--until", "10d", "--out", folder / f"{count}.lunrec")
        print(f"ten days of driving with {count} probes: {seconds:.2f} s")
    year = program, "windows", folder, "--lat", -89.45, "--lon", 222.69, "--height", 10, "--until", "365d"
    print(f"a year's windows: {timed(*year)[0]:.2f} s")
    print(f"a year's maps: {timed(*year, '--maps', folder)[0]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dem", type=Path)
    parser.add_argument("--topocalc", metavar="PYTHON")
    parser.add_argument("--grass", metavar="PROGRAM")
    options = parser.parse_args()
    model = elevation_models(options.dem)[0]
    heights = model.read((model.rows - SIZE) // 2, (model.columns - SIZE) // 2, SIZE, SIZE).astype(float)
    with tempfile.TemporaryDirectory() as name:
        for peer, path, prepare in (("topocalc", options.topocalc, by_topocalc), ("GRASS", options.grass, by_grass)):
            if path:
                compare(peer, prepare(path, Path(name), heights, model.spacing), heights, model.spacing)
        commands(Path(name), options.dem)


if __name__ == "__main__":
    main()
