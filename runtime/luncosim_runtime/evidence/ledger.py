"""Stored results against the Twin as it is now. Nothing here opens a scene."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.case_runs import FINER
from luncosim_core.coverage import Evidence
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import PortInfo, RequirementResult
from luncosim_runtime.evidence.sources import Sources
from luncosim_runtime.evidence.store import Conditions, Store, Stored, StoredFinding
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.verification import AnyCase, Case, Meaning, Plan, meanings_of
from luncosim_runtime.verification.check_wording import check_lines
from luncosim_runtime.verification.fingerprints import digest
from luncosim_runtime.verification.uncertainty import Judged, checked
from luncosim_runtime.verification.verdicts import PRECEDENCE
from luncosim_sysml import Element


class _Match(Struct, frozen=True):
    stored: Stored
    finding: StoredFinding
    changes: Sequence[str]

    @property
    def is_finer(self) -> bool:
        return self.stored.conditions.refinement > 1


def layout_fingerprint(case: AnyCase) -> str:
    roots = case.binding.requirements if isinstance(case, Case) else ()
    return digest([each.instance.element.qualified_name for root in roots for each in root.walk()])


class Ledger:
    def __init__(self, plan: Plan, assets: Assets, store: Store) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.sources = Sources(assets)
        self._plan = plan
        self._store = store

    def setup_fingerprint(self, case: AnyCase) -> str:
        return digest(self.sources.name(case.scene), case.identity(self._plan, self.sources.name))

    def evidence(self, case: AnyCase) -> dict[Element, Evidence]:
        """Of the results that still count, the worst: another seed may have failed. Else the newest, as stale."""
        found = {}
        for element, (meaning, matches) in self._matches(case).items():
            plain = [match for match in matches if not match.is_finer]
            fresh = [_with_finer(match, matches) for match in plain if not match.changes]
            if plain:
                found[element] = self._as_evidence(element, meaning, min(fresh, key=_rank) if fresh else plain[0])
            if plain and isinstance(case, Case):
                lines = check_lines(
                    case, element, {it.key for it in meaning.measure_infos}, self.sources.name(case.scene)
                )
                found[element] = replace(found[element], check=tuple(lines))
        return found

    def current(self, case: AnyCase) -> set[Conditions]:
        """Those in which a run would only repeat what is stored. A troubled run is repeated, to be reported."""
        layout = layout_fingerprint(case)
        of_each = [
            {
                it.stored.conditions
                for it in matches
                if not (it.changes or it.stored.troubled) and it.stored.layout == layout
            }
            for _, matches in self._matches(case).values()
        ]
        return set.intersection(*of_each) if of_each else set()

    def _matches(self, case: AnyCase) -> dict[Element, tuple[Meaning, list[_Match]]]:
        found: dict[Element, tuple[Meaning, list[_Match]]] = {}
        meanings: dict[tuple[tuple[PortInfo, ...], float], Mapping[Element, Meaning]] = {}
        setup = self.setup_fingerprint(case)
        for stored in self._store.of_case(case.name, self.diagnostics):
            if (key := (stored.ports, stored.tick_s)) not in meanings:
                meanings[key] = meanings_of(self._plan, case, *key)
            shared = [*self.sources.changed(stored.sources, stored.lookups), *["the case"] * (stored.setup != setup)]
            by_name: dict[str, list[StoredFinding]] = {}
            for finding in stored.findings:
                by_name.setdefault(finding.result.name, []).append(finding)
            for element, meaning in meanings[key].items():
                candidates = by_name.get(element.qualified_name, ())
                matches = [_Match(stored, it, [*_own_changes(it, meaning), *shared]) for it in candidates]
                found.setdefault(element, (meaning, []))[1].extend(matches)
        return found

    def _as_evidence(self, element: Element, meaning: Meaning, match: _Match) -> Evidence:
        stored, finding, old = match.stored, match.finding, match.finding.result
        text, at = self._plan.catalog.text(element), element.at
        result = replace(old, id=element.id, text=text, file=at.file, line=at.line)
        if match.changes:
            others = f" and {len(match.changes) - 1} more" if len(match.changes) > 1 else ""
            reason = f"{match.changes[0]}{others} changed; it was {old.status}"
            result = RequirementResult(
                element.id, old.name, "stale", text, old.case, reason, log=old.log, file=at.file, line=at.line
            )
        fingerprint = digest(finding.requirement, finding.measures, stored.setup, sorted(stored.sources.items()))
        record = "" if old.analysis else stored.record
        result = replace(result, record=record, title=element.heading)
        return Evidence(
            result, record, stored.digest, stored.recorded, stored.observed_s, fingerprint, meaning.measure_infos
        )


def _with_finer(plain: _Match, matches: Sequence[_Match]) -> _Match:
    """Each run is stored by itself, so a later plain run neither loses its check nor escapes it."""
    wanted = replace(plain.stored.conditions, refinement=FINER), plain.stored.layout
    for finer in matches:
        if not finer.changes and (finer.stored.conditions, finer.stored.layout) == wanted:
            result = checked(*(Judged(it.finding.result, it.finding.detail) for it in (plain, finer)))
            return replace(plain, finding=replace(plain.finding, result=result))
    return plain


def _rank(match: _Match) -> tuple[int, bool]:
    result = match.finding.result
    return PRECEDENCE.index(result.status), result.provisional


def _own_changes(finding: StoredFinding, meaning: Meaning) -> Iterator[str]:
    if finding.measures != meaning.measures:
        yield "its measure"
    elif finding.requirement != meaning.requirement:
        yield "the requirement"
