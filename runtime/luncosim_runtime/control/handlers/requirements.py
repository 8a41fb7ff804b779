"""The handlers for looking into requirements, with a run or without one."""

from collections.abc import Callable
from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError, Excerpt, Explanation
from luncosim_core.coverage import Coverage, Evidence
from luncosim_core.readings import RunStatus
from luncosim_runtime.control.readers.past_review import PastReview
from luncosim_runtime.control.readers.review import Key, Review, excerpt, key_of
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles


@handles
def _get_coverage(session: Session, command: commands.GetCoverage) -> Coverage | None:
    return review.coverage if (review := _review(session)) else None


@handles
def _explain_requirement(session: Session, command: commands.ExplainRequirement) -> Explanation | None:
    if not (review := _review(session)):
        return None
    key = command.name, command.file, command.line
    if key not in review.entries:
        raise CommandError(f"there is no requirement {command.name} there; take its place from GetCoverage")
    if isinstance(review, PastReview):
        return review.errands.poll(command, lambda: partial(review.explain_recorded, key))
    if session.browsing:
        return review.errands.poll(command, lambda: partial(review.explain, review.entries[key].evidence))
    return review.errands.poll(command, partial(_explaining_the_run, session, review, key))


def _explaining_the_run(session: Session, review: Review, key: Key) -> Callable[[], Explanation]:
    run = session.run
    run.save(wait=True)  # the plots need every tick that the results have seen
    clock, ports = run.clock, [port.info for port in run.setup.assembly.ports]
    ends = {case.name: run.setup.plan.end_of(case) for case in run.setup.plan.cases}
    found = [
        Evidence(row, str(run.record.path), observed_s=min(clock.time, ends.get(row.case) or clock.time))
        for row in run.results(run.ending)
        if key_of(row) == key
    ]
    tick, tick_s = clock.tick, clock.tick_s
    return lambda: review.explain([review.with_measures(each, ports, tick_s) for each in found], tick)


@handles
def _read_source(session: Session, command: commands.ReadSource) -> Excerpt | None:
    if not (review := _review(session)):
        return None
    if not (file := review.source(command.file)):
        raise CommandError(f"{command.file} is not among this Twin's requirement files")
    return review.errands.poll(command, lambda: partial(excerpt, file, command.line))


@handles
def _find_in_log(session: Session, command: commands.FindInLog) -> int:
    if not session.playback:
        _ = session.run
    shown = session.playback or session.watcher
    return shown.log.position_at(command.time, command.log_filter, command.log_severity) if shown else 0


@handles
def _reread_twin(session: Session, command: commands.RereadTwin) -> RunStatus:
    if not session.browsing:
        raise CommandError("a run keeps the model that it started with; start another", CommandError.WRONG_STATE)
    session.wants_loading = True
    session.forget_review()
    return session.status()


def _review(session: Session) -> Review | None:
    if session.review_problem:
        raise CommandError(session.review_problem, CommandError.WRONG_STATE)
    return session.review
