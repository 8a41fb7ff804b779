"""Runs a record again from its own sources and commands, to check it."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import unheard
from luncosim_runtime.control.jobs.rerun import Rerun, has_faulted, require_written, restoring, set_up_again
from luncosim_runtime.record.diff import Difference, Divergence, environment_changes
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.run.recording import Parent
from luncosim_runtime.run.setup import Progress, quietly


class Replayed(Struct, frozen=True):
    status: Literal["same", "different"]
    matches: bool
    digest: str | None
    recorded_digest: str | None  # an incomplete record has none
    samples: int
    divergence: Divergence | None  # `a` is the record and `b` is the replay
    environment: list[Difference]
    other_build: bool  # than made the record, so the bits may differ with nothing wrong


def replay(path: Path, *, trust: bool, progress: Progress = quietly) -> Replayed:
    """From the start, whatever checkpoints it has."""
    with PastRun(path) as record, restoring(record) as restored:
        launch = Launch(trust=trust, out=str(restored.folder / "replay.lunrec"))
        samples = max((chunk.stop for chunk in record.chunks()), default=0)
        rerun = Rerun(Parent(record, samples - 1), set_up_again(record, restored, launch, progress), unheard, progress)
        run, facts, faulted = rerun.run, record.facts, has_faulted(record)
        is_whole = faulted or facts.status in ("finished", "stopped")
        try:
            if not samples and not is_whole:
                raise record.refusal("bad-record", "the record has no sample to compare; repeat the run")
            refused = rerun.catch_up()
            # The tick that faulted has no sample. A fault at the run's end comes again as it closes.
            run.advance(int(faulted and run.clock.tick != run.last_tick))
            run.save(wait=True)
            if not is_whole:  # so that on_stop does not run, as it did not then
                run.fail(FaultError("incomplete", "the record", "has no more samples", Location(str(path))))
        finally:
            digest = run.close(with_events=False).digest
        require_written(run)
        divergence = rerun.compare(refused, whole=is_whole)
        if not divergence and facts.digest not in (None, digest):
            divergence = Divergence(run.clock.tick, run.clock.time, "digest", "of the run", facts.digest, digest)
        with PastRun(run.record.path) as again:
            environment = environment_changes(record, again)
        status: Literal["same", "different"] = "different" if divergence else "same"
        other_build = not record.is_of_this_build
        return Replayed(status, not divergence, digest, facts.digest, samples, divergence, environment, other_build)
