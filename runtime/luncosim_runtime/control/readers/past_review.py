"""A record's requirements: the model as the run read it, with the verdicts that the run gave."""

import weakref
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from luncosim_core.commands import Explanation
from luncosim_core.coverage import Coverage, Evidence
from luncosim_core.diagnostics import raise_errors
from luncosim_core.launch import Launch
from luncosim_core.readings import RequirementResult
from luncosim_runtime.control.readers.review import Key, Review, key_of
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import PastRun, Restored
from luncosim_runtime.run.setup import restored_twin
from luncosim_runtime.verification import plan_of, scene_coverage
from luncosim_runtime.verification.plan import redated


class PastReview(Review):
    """The sources are restored to a temporary folder, but clients see the paths that the run knew."""

    def __init__(self, path: Path) -> None:
        """Raises InputError."""
        with PastRun(path) as record:
            self._restored = restored = Restored(record)
            weakref.finalize(self, restored.remove)
            restored.fill()
            twin = restored_twin(record.facts, restored)
            plan = plan_of(twin)
            ran = [case for case in plan.cases if case.name in record.facts.cases]
            plan, _ = redated(plan, twin, ran, record.epoch_jd)
            raise_errors(map(restored.as_recorded, plan.diagnostics))
            super().__init__(Launch(), twin, plan)
            rows = [replace(row, file=str(restored.path(row.file)), record=str(path)) for row in record.verdicts()]
            ends, last_s = {case.name: plan.end_of(case) for case in plan.cases}, record.last_time()
            self._evidence: dict[Key, list[Evidence]] = {}
            for row in rows:
                observed_s = min(last_s, ends.get(row.case) or last_s)
                found = Evidence(row, str(path), record.facts.digest or "", observed_s=observed_s)
                self._evidence.setdefault(key_of(self._as_recorded(row, RequirementResult)), []).append(found)
            covered = scene_coverage(plan, rows, restored.path(record.facts.scene))
            self._ports, self._tick_s = record.ports, record.tick_s
        self.results: list[RequirementResult] = self._as_recorded(covered, list[RequirementResult])
        self.coverage = self._as_recorded(self.coverage, Coverage)
        self.files = {restored.recorded_name(name): file for name, file in self.files.items()}
        self.entries = {key_of(entry.result): entry for entry in self.coverage.entries}

    def explain_stored(self, key: Key) -> Explanation:
        found = [self.with_measures(each, self._ports, self._tick_s) for each in self._evidence.get(key, ())]
        explanation: Explanation = self._as_recorded(self.explain(found), Explanation)
        return explanation

    def _as_recorded(self, found: object, kind: Any) -> Any:
        return msgspec.convert(self._renamed(msgspec.to_builtins(found)), kind)

    def _renamed(self, found: object) -> object:
        if isinstance(found, dict):
            return {key: self._renamed(value) for key, value in found.items()}
        if isinstance(found, list | tuple):
            return [self._renamed(value) for value in found]
        return self._restored.recorded_name(found) if isinstance(found, str) else found


def results_without_model(path: Path) -> list[RequirementResult]:
    """Only the model says whether a requirement has other cases, so one case's pass is not enough."""
    with Record(path) as record:
        reason = "this case passed, but the record's model cannot be read"
        return [
            replace(row, status="inconclusive", reason=reason) if row.status == "pass" else row
            for row in record.verdicts()
        ]
