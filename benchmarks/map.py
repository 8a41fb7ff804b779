"""What the map's terrain costs on the south pole, and its track over ten days."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_core.map_window import MapWindow
from luncosim_core.readings import PortInfo
from luncosim_runtime.control.readers.tracks import track_in
from luncosim_runtime.record.chunks import pack
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import SiteFrame
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.relief import survey_of
from luncosim_runtime.terrain.skyline import Skyline

RIDGE = math.radians(-89.45), math.radians(222.69)
SUN = 0.6, 0.02, -0.8
PORTS, ROWS, CHUNK = 100, 864_000, 1000  # a row each second, which is more than strides leave


def cost(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{(time.process_time() - began) * 1000:.0f} ms"


def shade(file: Path) -> None:
    ground = Ground(elevation_models(file))
    frame, skyline = SiteFrame(*RIDGE, float(ground.heights(*RIDGE))), Skyline(ground)
    survey_of(skyline, frame, MapWindow("above", 78, 17, 5000.0)).relief(SUN)  # reads the file
    for columns, rows in ((78, 17), (158, 41)):
        for scale in (50.0, 2000.0):
            survey = partial(survey_of, skyline, frame, MapWindow("above", columns, rows, scale))
            heights, shadows = cost(survey), cost(partial(survey().relief, SUN))
            print(f"{columns}x{rows} at {scale:g} m: heights {heights}, shadows {shadows}")


def track(path: Path) -> None:
    writer, rows = RecordWriter(path, [PortInfo(f"/A.p{at}", "out") for at in range(PORTS)]), np.zeros((CHUNK, PORTS))
    for first in range(0, ROWS, CHUNK):
        turns = (first + np.arange(CHUNK)) / ROWS * 4
        rows[:, 0], rows[:, 2] = 1000 * np.cos(turns), 1000 * np.sin(turns)
        writer.add("chunks", first, CHUNK, pack(rows), None, None)
    writer.commit(wait=True)
    writer.close()
    with SeriesRecord(path) as record:
        read = partial(track_in, MapWindow("above", 158, 41, 50.0), [[0, 1, 2]], ROWS, record, RecordOutline())
        print(f"a track of {ROWS:,} rows: at first {cost(read)}, then {cost(read)}")


if __name__ == "__main__":
    shade(Path(sys.argv[1]))
    with TemporaryDirectory() as folder:
        track(Path(folder) / "long.lunrec")
