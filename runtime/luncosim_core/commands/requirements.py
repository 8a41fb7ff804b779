"""Looking into requirements, with a run or without one."""

from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command
from luncosim_core.coverage import Coverage, Evidence, Plot
from luncosim_core.readings import (
    RunStatus,
)


class Explanation(Struct, frozen=True):
    evidence: list[Evidence]
    plots: list[list[Plot]]  # for each piece of evidence
    tick: int = 0  # of the live run, when it was asked
    problem: str = ""  # why there are no plots


class Excerpt(Struct, frozen=True):
    first: int  # a line number
    lines: list[str]


class GetCoverage(Command[Coverage | None], frozen=True):
    """The model, its gaps and the evidence that was stored when it was read. None means: ask again."""

    operators_only = True


class ExplainRequirement(Command[Explanation | None], frozen=True):
    """A requirement's evidence with its plots: a live run's own, else what is stored. None means: ask again."""

    operators_only = True
    name: str
    file: str
    line: int


class ReadSource(Command[Excerpt | None], frozen=True):
    """The lines around a place in one of the Twin's requirement files. None means: ask again."""

    operators_only = True
    file: str
    line: Annotated[int, Meta(ge=1)] = 1


class RereadTwin(Command[RunStatus], frozen=True):
    """Read the requirements and the evidence again. Only where nothing runs."""

    operators_only = True
    changes_run = True
