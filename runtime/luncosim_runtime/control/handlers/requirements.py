"""The handlers for looking into requirements, with a run or without one."""

from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError, Excerpt, Explanation
from luncosim_core.coverage import Coverage
from luncosim_core.readings import RunStatus
from luncosim_runtime.control.modes.requirements_only import RequirementsOnly
from luncosim_runtime.control.readers.review import excerpt
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles


@handles
def _get_coverage(session: Session, command: commands.GetCoverage) -> Coverage | None:
    return review.coverage if (review := session.mode.review()) else None


@handles
def _explain_requirement(session: Session, command: commands.ExplainRequirement) -> Explanation | None:
    if not (review := session.mode.review()):
        return None
    key = command.name, command.file, command.line
    if key not in review.entries:
        raise CommandError(f"there is no requirement {command.name} there; take its place from GetCoverage")
    return review.reads.poll(command, partial(session.mode.explainer, review, key))


@handles
def _read_source(session: Session, command: commands.ReadSource) -> Excerpt | None:
    if not (review := session.mode.review()):
        return None
    if not (file := review.source(command.file)):
        raise CommandError(f"{command.file} is not among this Twin's requirement files")
    return review.reads.poll(command, lambda: partial(excerpt, file, command.line))


@handles
def _reread_twin(session: Session, command: commands.RereadTwin) -> RunStatus:
    if not isinstance(session.mode, RequirementsOnly):
        raise CommandError("a run keeps the model that it started with; start another", CommandError.WRONG_STATE)
    session.mode.take_review(None)
    session.ask_for_loading()
    return session.status()
