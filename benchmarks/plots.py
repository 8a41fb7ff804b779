"""What a plot of a ten-hour record costs, and what the trends of 10,000 ports keep."""

import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_core.readings import PortInfo
from luncosim_runtime.control.readers.history import PortHistory
from luncosim_runtime.record.chunks import pack
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter
from luncosim_tui.console.plot.window import FIRST_READING

PORTS, MOVING, TICKS = 450, 150, 10 * 3600 * 60
SLOTS = [3, 70, 140, 400]


def write_record(path: Path, chunk_ticks: int) -> None:
    rows = np.ones((chunk_ticks, PORTS))
    rows[:, :MOVING] += np.arange(chunk_ticks)[:, None] * np.random.default_rng(0).random(MOVING) * 1e-9
    chunk, writer = pack(rows), RecordWriter(path, [PortInfo(f"/A.p{at}", "out") for at in range(PORTS)])
    for first in range(0, TICKS, chunk_ticks):
        writer.add("chunks", first, chunk_ticks, chunk, None, None)
    writer.commit(wait=True)
    writer.close()


def plot(path: Path, outline: RecordOutline, ticks: range) -> str:
    began = time.process_time()
    with SeriesRecord(path) as record:
        outline.spans(record, SLOTS, ticks)
    return f"{(time.process_time() - began) * 1000:.0f} ms"


def trend_megabytes(moving: int) -> float:
    tracemalloc.start()
    history, rows = PortHistory(10_000, 1), np.zeros((16, 10_000))
    for first in range(0, 512, 16):
        rows[:, :moving] = first
        history.feed(first + np.arange(16), rows, [])
    size = tracemalloc.get_traced_memory()[0] - rows.nbytes
    tracemalloc.stop()
    return size / 1e6


def main() -> None:
    for pace, chunk_ticks in (("at 1x", 12), ("unpaced", 288)):
        with TemporaryDirectory() as folder:
            write_record(path := Path(folder) / "long.lunrec", chunk_ticks)
            outline = RecordOutline()
            part = plot(path, RecordOutline(), range(0, FIRST_READING, 14_400))
            first = plot(path, outline, range(0, TICKS - 60, 14_400))
            again = plot(path, outline, range(0, TICKS, 14_400))
            zoomed = plot(path, outline, range(10**6, 10**6 + 150 * 8, 8))
            print(f"recorded {pace}: first part {part}, whole {first}, a second later {again}, zoomed {zoomed}")
    print(
        f"trends of 10,000 ports: {trend_megabytes(500):.1f} MB if 500 move, {trend_megabytes(10_000):.1f} MB if all do"
    )


if __name__ == "__main__":
    main()
