"""For each requirement of a case, fingerprints of exactly what is judged."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from luncosim_core.coverage import MeasureInfo
from luncosim_core.diagnostics import NOWHERE
from luncosim_core.readings import PortInfo
from luncosim_runtime.verification.facts import PortFacts, SceneFacts, is_temperature
from luncosim_runtime.verification.fingerprints import digest, prose, statement_fingerprints
from luncosim_runtime.verification.judge import CaseJudge
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.plan import AnyCase, Plan
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.scene_values import scripted_values
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_sysml import Element


@dataclass(frozen=True)
class Meaning:
    requirement: str
    measures: str
    measure_infos: tuple[MeasureInfo, ...] = ()


class _Levels(SceneFacts):
    """Takes every temperature for a level."""

    def __init__(self, ports: Sequence[PortInfo]) -> None:
        self._ports = ports

    def port(self, slot: int) -> PortFacts:
        return PortFacts(seems_level=is_temperature(self._ports[slot].unit))


def meanings_of(plan: Plan, case: AnyCase, ports: Sequence[PortInfo], tick_s: float) -> Mapping[Element, Meaning]:
    """What was stored while a statement was skipped does not count once that is mended, nor the other way round."""
    return {
        element: replace(meaning, requirement="skipped") if element in plan.catalog.spoilt else meaning
        for element, meaning in _as_read(plan, case, ports, tick_s).items()
    }


def _as_read(plan: Plan, case: AnyCase, ports: Sequence[PortInfo], tick_s: float) -> Mapping[Element, Meaning]:
    if isinstance(case, ScriptedCase):
        statements = statement_fingerprints(plan.model, plan.catalog, case.credited)
        return {it: Meaning(digest(own, scripted_values(plan, case, it.id)), "") for it, own in statements.items()}
    with np.errstate(all="ignore"):
        judge = CaseJudge(case, Ports(ports), tick_s, {})
        checked = judge.checked()
        # A run may know a temperature for a level, and so judge a limit that cannot be evaluated without that.
        is_unsure = any(keys is None for _, keys in checked.values())
        as_levels = CaseJudge(case, Ports(ports, _Levels(ports)), tick_s, {}).checked() if is_unsure else {}
    by_key = {measure.key: measure for measure in case.measures}
    found = {}
    for element, (checks, keys) in checked.items():
        checks = checks if keys is not None or as_levels[element][0] == checks else [checks, as_levels[element][0]]
        # A constraint that cannot be evaluated does not say which measures it needs, so any of them may mend it.
        measures = list(case.measures) if keys is None else [by_key[key] for key in sorted(keys)]
        infos = tuple(map(measure_info, measures)) if keys else ()
        settings = [astuple(replace(measure, at=NOWHERE)) for measure in measures]
        found[element] = Meaning(digest(prose(plan.catalog, element), checks), digest(settings), infos)
    return found


def measure_info(measure: Measure) -> MeasureInfo:
    ports = (*measure.ports, *measure.minus, *measure.window.gate_ports)
    return MeasureInfo(measure.key, ports, tuple(map(str, measure.events)), measure.at.file, measure.at.line)
