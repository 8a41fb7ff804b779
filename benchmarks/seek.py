"""How long a synthetic record takes to open and to seek in, and the memory of the process that serves it."""

import argparse
import random
import resource
import statistics
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_core.commands import Exit, GetStatus, Watch
from luncosim_core.commands.playback import SeekTime
from luncosim_core.launch import Launch
from luncosim_core.readings import Event, PortInfo
from luncosim_core.registry import start_run, wait_for_exit
from luncosim_runtime.record.writer import RecordWriter

RATE = 60
MOVING = 10  # ports; the rest hold still
SEEKS = 50


def write_record(path: Path, ticks: int, ports: int, events: int, chunk: int) -> None:
    writer = RecordWriter(path, [PortInfo(f"/P{slot}.y", "out", declared=True) for slot in range(ports)])
    writer.note(name="long", tick_s=1 / RATE, status="finished")
    for first in range(0, ticks, chunk):
        rows = np.ones((chunk, ports))
        rows[:, :MOVING] = np.sin(np.arange(first, first + chunk)[:, None] / (100 + np.arange(MOVING)))
        count = events * (first + chunk) // ticks - events * first // ticks
        writer.feed(first + np.arange(len(rows)), rows, [Event(first, first / RATE, "mark", "/P0")] * count)
        writer.commit()
    writer.commit(wait=True)
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--ports", type=int, default=200)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--chunk", type=int, default=600, help="ticks; a run at 1x writes 24")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path, seconds = Path(folder, "long.lunrec"), options.hours * 3600
        write_record(path, round(seconds * RATE), options.ports, options.events, options.chunk)
        began = time.perf_counter()
        _, client = start_run(Launch(opens=str(path)))
        with closing(client):
            while client.call(GetStatus()).state == "loading":
                time.sleep(0.05)
            opening_s, seeks, chance = time.perf_counter() - began, [], random.Random(0)
            for _ in range(SEEKS):
                began = time.perf_counter()
                client.call(SeekTime(chance.uniform(0, seconds)))
                client.call(Watch(list(range(20)), history=20, log_rows=20))
                seeks.append(time.perf_counter() - began)
            client.call(Exit())
            wait_for_exit(client)
        time.sleep(1)  # until the process has been reaped, its memory is not counted
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"opens in {opening_s:.1f} s; a seek takes {statistics.median(seeks) * 1e3:.0f} ms; peak {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
