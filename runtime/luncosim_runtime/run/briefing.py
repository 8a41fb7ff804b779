"""How far the scripts have got, for screens and for the record."""

from dataclasses import dataclass

from msgspec.structs import replace

from luncosim_core.commands.mission import ScriptBrief
from luncosim_runtime.policy.outline import brief_of, rows_of
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.record.timeline import PLANS
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.scenery import scenery_of
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.simulation import Simulation

# The journal's topics. Each script's own is its path.
SCENERY, SCRIPTS = "scenery", "scripts"
_RECORDED_ROWS = 120
# A script may write a row for each tick that passes, and may be this many rows ahead.
_BURST_ROWS = 20_000
_ROWS_PER_ENTRY = 20  # what an entry costs besides its rows


@dataclass
class _Account:
    SAVED = ("last", "paid_until")

    last: ScriptBrief | None = None
    paid_until: int = 0  # a tick


class Briefing:
    SAVED = ("_accounts",)

    def __init__(self, setup: Setup, simulation: Simulation, record: RecordWriter) -> None:
        self._simulation = simulation
        self._record = record
        self._accounts = {script.path: _Account() for script in simulation.scripts}
        self.scenery = scenery_of(setup.assembly.mission, simulation.inputs.as_recorded)
        record.journal(SCENERY, 0, self.scenery)
        record.journal(SCRIPTS, 0, list(self._accounts))
        if plans := setup.assembly.scripts.plans:
            record.journal(PLANS, 0, [plan.outline() for plan in plans])
        for script in simulation.scripts:
            script.observer = self._journal

    @property
    def open_decisions(self) -> int:
        return sum(len(script.decisions.pending) for script in self._simulation.scripts)

    def _journal(self, script: PolicyScript, is_last: bool) -> None:
        account, tick = self._accounts[script.path], self._simulation.clock.tick
        if account.paid_until > tick + _BURST_ROWS and not is_last:
            return  # the script is still marked as moved, so it calls again
        script.moved = False
        brief = brief_of(script, _RECORDED_ROWS)
        account.paid_until = max(account.paid_until, tick) + _ROWS_PER_ENTRY + rows_of(brief)
        if account.paid_until > tick + _BURST_ROWS and not is_last:
            brief = replace(brief, thinned=True)
        if brief != account.last:
            account.last = brief
            self._record.journal(script.path, tick, brief)
