"""Going back to five random moments of each shipped mission, or of those named.

Each is checked: `resume --at` must end with the unbroken run's digest, events and verdicts. Each is then timed, as a
`Rewind` from the mission's end in a live run. The baseline is the run itself, which a replay would have to repeat.
"""

import random
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from time import perf_counter, thread_time

from msgspec.structs import replace

from luncosim_core.commands import GetStatus
from luncosim_core.commands.scenes import Rewind
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.resume import resume
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.scene.twin import find_twin
from luncosim_tui import client

MOMENTS = 5


def shown_by(path: str | None) -> object:
    with PastRun(Path(path or "")) as record:
        return record.facts.digest, record.events(), [replace(row, record="") for row in record.verdicts()]


def measure(mission: str, folder: Path) -> None:
    with client.load(mission, out=str(folder / "live.lunrec")) as live:
        began = perf_counter()
        live._advance_to(live._run.last_tick or 0)
        whole = live.call(GetStatus())
        run_s, chance = perf_counter() - began, random.Random(mission)
        moments = sorted((chance.uniform(0, whole.time) for _ in range(MOMENTS)), reverse=True)
        times = []
        for moment in (whole.time, *moments):  # the end is the dearest
            began, used = perf_counter(), thread_time()
            live.call(Rewind(time=moment))
            times.append((perf_counter() - began, thread_time() - used))
    for number, moment in enumerate(moments):
        branch = resume(Launch(resumes=whole.record, at=repr(moment), out=str(folder / f"from-{number}.lunrec")))
        if shown_by(branch.outcome.record) != shown_by(whole.record):
            sys.exit(f"{mission}: the branch from {moment} s differs")
    with closing(sqlite3.connect(whole.record)) as database:
        count, size = database.execute("SELECT count(*), total(length(state)) FROM checkpoints").fetchone()
    share = size / Path(whole.record).stat().st_size
    slowest, busiest = map(max, zip(*times, strict=True))
    print(
        f"{mission}: {MOMENTS} branches the same; the run {run_s:.2f} s; going back at most {slowest:.2f} s "
        f"({busiest:.2f} s on its own thread); {count} checkpoints, {share:.1%} of the record"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or [scene.stem for scene in find_twin("").scenes()]:
        with tempfile.TemporaryDirectory() as temporary:
            measure(name, Path(temporary))
