"""Twins with a route follower on ground that a formula gives."""

import math

import numpy as np
import rasterio

from twins import prim, program, ticking, wire, write_twin

RADIUS = 1_737_400.0
LIBRARY = "lunco://models/Lunar/Electrical"
RATING = {"topSpeed": 0.1, "turnRateDeg": 5, "maxSlopeDeg": 20, "wheelbase": 1.0, "track": 1.0, "clearance": 0.4}
ON_BUS = "token connectors:p.connect = </Site/Rover/Power/Battery.connectors:p>"
SITE = (
    "double lunco:anchor:lat = 0",
    "double lunco:anchor:lon = 0",
    'string lunco:time:epoch = "2027-03-22T00:00:00Z"',
    prim("Ground", 'token lunco:layer = "dem"', "asset lunco:layer:demSource = @ground.tif@"),
)


def write_ground(folder, height, spacing=2.0, half=150):
    """`height` takes the metres east and north of the site."""
    metres = np.arange(-half, half + 1) * spacing
    east, north = np.meshgrid(metres, -metres)
    corner = (half + 0.5) * spacing
    grid = rasterio.Affine(spacing, 0, -corner, 0, -spacing, corner)
    shape = {"width": len(metres), "height": len(metres), "count": 1, "dtype": "float32", "nodata": np.nan}
    folder.mkdir(parents=True, exist_ok=True)
    with rasterio.open(folder / "ground.tif", "w", crs=f"+proj=eqc +R={RADIUS}", transform=grid, **shape) as file:
        file.write(height(east, north) + 0 * east, 1)


def plane(degrees):
    """It rises to the north."""
    return lambda _east, north: north * math.tan(math.radians(degrees))


def hills(east, north):
    return 1.5 * np.sin(north / 12) + 0.8 * np.sin(east / 9) * np.cos(north / 31) + 0.03 * north


def power(*drive, battery=("double inputs:capacity = 20",)):
    drive = drive or ["double inputs:mass = 100"]
    wires = (wire(f"inputs:{it}", f"/Site/Rover.outputs:{it}") for it in ("driving", "wheel_speed", "climb"))
    return (
        wire("inputs:supply", "/Site/Rover/Power/Drive.outputs:supply")
        + "\n"
        + prim(
            "Power",
            "rel collection:components:includes = </Site/Rover/Power>",
            "bool lunco:feedback = true",
            program("Battery", f"{LIBRARY}/Battery.mo", *battery, "token connectors:p"),
            program("Drive", f"{LIBRARY}/Drivetrain.mo", *wires, *drive, ON_BUS),
            meta='prepend apiSchemas = ["CollectionAPI:components"]',
        )
    )


def follower(*lines, script=True, **rating):
    own = [f"double lunco:follower:{name} = {value}" for name, value in (RATING | rating).items() if value is not None]
    plan = [program("Plan", "plan.rhai")] if script else []
    return prim("Rover", *own, *lines, *plan, kind="Xform", meta='prepend apiSchemas = ["LunCoRouteFollowerAPI"]')


def site(*prims, tick=1):
    clock = ticking(tick).replace("{", "{\nfloat physics:gravityMagnitude = 1.62")
    return clock + prim("Site", *SITE, *prims, kind="Xform")


def task(steps):
    return {"plan.rhai": f"fn task(me) {{ seq([{steps}]) }}"}


def twin(folder, height, steps, *prims, tick=1, files=None):
    write_ground(folder, height)
    return write_twin(folder, site(*(prims or [follower()]), tick=tick), task(steps) | (files or {}))
