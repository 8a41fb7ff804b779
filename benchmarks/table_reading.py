"""Times the reading of a CSV log of a million rows and 20 columns, with every column turned into numbers."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from luncosim_runtime.tables import read_series

ROWS, COLUMNS = 10**6, 20

with tempfile.TemporaryDirectory() as folder:
    file, random = Path(folder) / "log.csv", np.random.default_rng(1)
    loads = {f"load{at} [W]": random.normal(100, 10, ROWS).round(3) for at in range(1, COLUMNS)}
    csv.write_csv(pa.table({"time [s]": np.arange(ROWS) / 10, **loads}), file)
    wall, cpu = time.perf_counter(), time.process_time()
    series = read_series(file)
    values = [series.values(column) for column in series.columns]
    print(f"{time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
    assert np.array_equal(values, list(loads.values()))
