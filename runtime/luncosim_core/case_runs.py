"""One of the runs that `verify` made, and what is kept of a run to set it against a finer one."""

from msgspec import Struct

from luncosim_core.launch import Outcome

FINER = 2  # the `refinement` of the run that checks another


class CaseRun(Outcome, frozen=True, omit_defaults=True):
    cases: tuple[str, ...] = ()


class ClauseMargin(Struct, frozen=True, array_like=True):
    observed: float
    relation: str
    limit: float
    margin: float
    unit: str


class Detail(Struct, frozen=True, omit_defaults=True):
    """What stands behind one requirement's result in one run."""

    clauses: dict[str, ClauseMargin] = {}  # each at its worst, those of nested requirements included
    step: str = ""  # in a finer run: the tick or period to shorten, if the two disagree
    ratio: float = 2.0  # in a finer run: how many times shorter each step is, at least
    ended_badly: bool = False  # it faulted after its last step, which no shorter step would mend
    late: dict[str, float] = {}  # in a finer run: how far polled steps may still have moved a clause's margin
    unseen: str = ""  # in a finer run: what neither run can show
    unexercised: str = ""  # in a finer run: what a prim gives a program upstream, to no effect
    foregone: str = ""  # in a finer run: why the replays of a script do not bear out its pass
    redrawn: str = ""  # in a finer run: how another seed undid its pass
    drawn: dict[str, tuple[float, float]] = {}  # in a finer run: a clause's least margin with other seeds, and spread
    motion: dict[str, float] = {}  # for a clause on one port: from its least to its most, in the margin's unit
