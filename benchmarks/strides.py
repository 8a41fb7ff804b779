"""What a record of 80 million ticks, 50,000 rows and 600 ports costs to write, keep and read."""

import argparse
import os
import random
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo
from luncosim_runtime.control.readers.playback import read_contents
from luncosim_runtime.record.diff import first_divergence
from luncosim_runtime.record.export import write_csv, write_parquet
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter

ROWS, PORTS, BLOCK = 50_000, 600, 873
MOVING, DISTINCT = 150, 90  # wires make the others copies
PLOTTED = [3, 70, 140, 400]


def write_record(path: Path, last_tick: int) -> None:
    """Strides keep one random length for ten rows, and each moving port is a sine of its own."""
    generator = np.random.default_rng(0)
    steps = np.repeat(generator.uniform(0.1, 1.9, ROWS // 10), 10)[1:]
    ticks = np.cumsum([0, *np.ceil(steps * last_tick / steps.sum())]).astype(np.int64)
    rates, levels = generator.uniform(1, 20, DISTINCT) / last_tick, generator.uniform(0, 300, DISTINCT)
    with closing(RecordWriter(path, [PortInfo(f"/P{slot}.y", "out") for slot in range(PORTS)])) as writer:
        writer.note(tick_s=1 / 60, scene="", twin="", launch=Launch(), status="finished")
        for some in np.split(ticks, range(BLOCK, ROWS, BLOCK)):
            rows = np.ones((len(some), PORTS))
            rows[:, :MOVING] = (levels + 50 * np.sin(some[:, None] * rates))[:, np.arange(MOVING) % DISTINCT]
            writer.feed(some, rows, [])
        writer.commit(wait=True)


def timed(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=80_000_000)
    ticks = parser.parse_args().ticks
    with TemporaryDirectory() as folder, Path(os.devnull).open("wb") as nowhere:
        path = Path(folder, "long.lunrec")
        times = {"write": timed(lambda: write_record(path, ticks)), "open": timed(lambda: read_contents(path, str))}
        with Record(path) as record:
            moments, chance = read_contents(path, str).moments, random.Random(0)
            seeks = (
                timed(lambda: moments.readings(record, chance.randrange(ticks), range(140, 160), 20)) for _ in range(50)
            )
            times["seek"] = statistics.median(seeks)
            times["export four ports as CSV"] = timed(lambda: write_csv(record, PLOTTED, nowhere))
            times["export all as CSV, every 10 min"] = timed(
                lambda: write_csv(record, [*range(PORTS)], nowhere, every=ticks / 133_333)
            )
            times["export all as Parquet"] = timed(lambda: write_parquet(record, [*range(PORTS)], nowhere))
        with SeriesRecord(path) as series:
            outline, columns = RecordOutline(), range(0, ticks, 16 * (ticks // 3200))
            times["plot four ports"] = timed(lambda: outline.spans(series, PLOTTED, columns))
            times["plot them again"] = timed(lambda: outline.spans(series, PLOTTED, columns))
        with PastRun(path) as a, PastRun(path) as b:
            times["diff"] = timed(lambda: first_divergence(a, b))
        print(f"size: {path.stat().st_size / 1e6:.1f} MB")
    for name, seconds in times.items():
        print(f"{name}: {seconds * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
