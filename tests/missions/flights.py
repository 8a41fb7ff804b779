"""Runs of the shipped missions, and what their tests read from them."""

import fcntl
import os
import pickle
from pathlib import Path

from twins import run, samples


def nominal(mission):
    """One run, for every test that only reads it, in whichever worker."""
    kept = Path(os.environ["XDG_CACHE_HOME"]).with_name(f"{mission}.outcome")
    with kept.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not kept.stat().st_size:
            pickle.dump(run(mission, out=str(kept.with_suffix(".lunrec"))), file)
    return pickle.loads(kept.read_bytes())


def ports_of(outcome, under="/Mission"):
    return {name.removeprefix(f"{under}/"): values for name, values in samples(outcome).items()}


def tick_of(events, name):
    return next(event.tick for event in events if event.name == name)


def with_status(outcome, status):
    return {row.id for row in outcome.requirements if row.status == status}
