"""Keeps a finished run's results as evidence."""

from collections.abc import Iterator, Mapping, Sequence

from luncosim_core.diagnostics import Diagnostic
from luncosim_runtime.evidence.keeping import Keeper, Provenance
from luncosim_runtime.evidence.store import conditions_of
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import AnyCase
from luncosim_runtime.verification.uncertainty import Judged


def keep_evidence(
    setup: Setup, observed: Mapping[AnyCase, float], results: Sequence[Judged], provenance: Provenance
) -> Iterator[Diagnostic]:
    """`observed` has the cases that count, with how long each watched."""
    tick_s = setup.assembly.mission.tick_s
    keeper = Keeper(setup.plan, setup.assets, setup.store, conditions_of(setup.launch), provenance, tick_s)
    for case, seconds in observed.items():
        yield from keeper.keep(case, seconds, setup.measured_ports(case), results)
