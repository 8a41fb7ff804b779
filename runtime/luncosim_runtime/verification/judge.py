"""The requirements of one case, followed through a run."""

import dataclasses
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import NOWHERE, Diagnostic, warning
from luncosim_core.readings import ClauseResult, Extremes
from luncosim_core.text import comparison
from luncosim_runtime.verification.binding import Claim
from luncosim_runtime.verification.blocks import Block, Blocks
from luncosim_runtime.verification.bounds import idle_sizes, unreachable_limits
from luncosim_runtime.verification.case_clauses import CaseClauses
from luncosim_runtime.verification.causes import Causes
from luncosim_runtime.verification.clauses import Clause, split
from luncosim_runtime.verification.copied import copies
from luncosim_runtime.verification.doubts import Doubts
from luncosim_runtime.verification.fingerprints import digest
from luncosim_runtime.verification.limits import bound_of, untested_limits
from luncosim_runtime.verification.measures import WHOLE_RUN, Measure, Window
from luncosim_runtime.verification.modes import in_each_mode
from luncosim_runtime.verification.plan import Case
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.probes import SPEED, MeasureProbe, are_plain, impacts_on, moments_between
from luncosim_runtime.verification.probing import make_probe
from luncosim_runtime.verification.requirement_text import RequirementText
from luncosim_runtime.verification.rereadings import is_of_whole_log
from luncosim_runtime.verification.scene_values import SceneValues, other_prims
from luncosim_runtime.verification.series import series_of
from luncosim_runtime.verification.short_totals import total_doubts
from luncosim_runtime.verification.spare_limits import spare_limits
from luncosim_runtime.verification.suspicions import Asked, asked_of
from luncosim_runtime.verification.tautologies import cannot_fail
from luncosim_runtime.verification.verdicts import NEVER_HELD, Verdict, combine, conjoin, error_verdict
from luncosim_runtime.verification.watch import NO_TIME, ClauseWatch
from luncosim_sysml import (
    Element,
    FeatureType,
    Instance,
    ModelError,
    Requirement,
    Source,
    Term,
    feature_type,
)
from luncosim_sysml.operations import roughly
from luncosim_sysml.quantities import ONE

_NO_CRITERION = Verdict("inconclusive", "no criterion; add a constraint, or name one under 'criteria'")
_PROSE_ASSUMPTION = Verdict("inconclusive", "no criterion for an assumption; state it as an expression")
_CANNOT_FAIL = Verdict("inconclusive", "no value could break it; check its terms and assumptions")


class _Check(Struct, frozen=True):
    """A clause that is required, or what is already known of it, with the assumptions that are judged on their own."""

    body: ClauseWatch | Verdict
    guards: tuple[ClauseWatch | Verdict, ...] = ()
    fixed: str = ""  # the measure's key, if this only checks it against the value that the model fixes
    claim: Claim | None = None
    is_mode: bool = False  # it only asks whether a mode of another check was reached


class CaseJudge:
    SAVED = ("blocks", "_followers", "doubts")

    def __init__(self, case: Case, ports: Ports, tick_s: float, raisable: Mapping[str, frozenset[str]]) -> None:
        self.case = case
        self.diagnostics: list[Diagnostic] = []
        self.probes: dict[str, MeasureProbe] = {}
        self._types: dict[str, list[FeatureType]] = defaultdict(list)
        self._ports = ports
        self._ask = partial(asked_of, events=raisable, can_move=ports.can_move)
        sources = self._sources(ports, tick_s)
        self._clauses = CaseClauses(case.binding, sources)
        signed = self._signed_speeds()
        for key in signed:
            self._types[key] = [replace(it, quantity="velocity") for it in self._types[key]]
            self.probes[key] = make_probe(self.probes[key].measure, self._types[key], ports, tick_s)
        self._series = series_of(self.probes.values())
        self.doubts = Doubts(case, ports, tick_s, raisable, self.probes, self._series)
        self.diagnostics[:0] = self.doubts.diagnostics
        self._watches: dict[tuple[Clause, tuple[Clause, ...]], ClauseWatch] = {}
        self._modes: list[ClauseWatch] = []
        walked = [each for root in case.binding.requirements for each in root.walk()]
        self._texts = {it: RequirementText(case, it, self._clauses.around(it), self.probes) for it in walked}
        read = (key for root in case.binding.requirements for it in self._texts[root].around for key in it.measures)
        self._spare = self.probes.keys() - set(read)
        self.checks = {each: self._checks_of(each) for each in walked}
        self._add_agreements()
        unread = self._unread_measures()
        self._values = SceneValues(case, ports.facts)
        open_checks = (each for each in self.checks.values() if not any(map(_is_doubt, each)))  # those say why already
        own = (it.body for each in open_checks for it in each if not (it.fixed or it.claim or it.is_mode))
        required = [it.clause for it in own if isinstance(it, ClauseWatch)]
        copied = copies(case.binding, required, self.probes, unread)
        asked = dict(it for each in self.checks for it in self._asked_of(each, unread))
        self.doubts.follow(list(self._watches.values()))
        self.doubts.misreadings.follow(self._watches.values(), self._types, copied, asked, signed)
        for requirement, checks in self.checks.items():
            checks += (_Check(Verdict("inconclusive", it)) for it in self._apart_from_run(requirement, unread))
        again = self.doubts.misreadings.probes
        slots = {slot for probe in (*self.probes.values(), *again) for slot in probe.slots} | self.doubts.blips.slots
        events = list(dict.fromkeys((*self.doubts.events, *(name for it in again for name in it.measure.events))))
        windows = list(dict.fromkeys((*self._series, *(it.measure.window for it in again))))
        causes = Causes(events, ports.facts, tick_s, impacts_on(self.probes.values()))
        watches = (*self._watches.values(), *self._modes)
        probes = [*self.probes.values(), *(it for watch in watches for it in watch.probes_in_step)]
        ahead = max((max(probe.lag, probe.skips_leftover) for probe in probes), default=0.0)
        is_plain, between = partial(are_plain, probes), partial(moments_between, probes)
        delays = list(dict.fromkeys(it for probe in (*probes, *again) for it in probe.delays))
        self.blocks = Blocks(slots, windows, causes, case.until, ports.facts, tick_s, ahead, is_plain, between, delays)
        for measure in unread:
            message = f"no constraint that this case verifies reads {measure.key}; require one, or remove the measure"
            self.diagnostics.append(warning("unread-measure", message, measure.at))

    @property
    def _followers(self) -> list[object]:
        return [*self._series.values(), *self._watches.values(), *self._modes]

    def feed(self, block: Block) -> None:
        for series in self._series.values():
            series.feed(block)
        for watch in (*self._watches.values(), *self._modes):
            watch.feed(block)
        self.doubts.feed(block)

    def verdicts(self, complete: bool) -> dict[Element, Verdict]:
        """A verdict for each counted requirement. Until the case is complete only a `fail` is final."""
        watched = {watch: self.doubts.verdict(watch, complete, self.blocks.given) for watch in self._watches.values()}
        watched |= {watch: _reached(watch.verdict(complete)) for watch in self._modes}
        judged = {each: [_check_verdict(check, watched) for check in checks] for each, checks in self.checks.items()}
        found: dict[Requirement, Verdict] = {}
        for requirement in reversed(self.checks):  # children before their parent
            parts = list(judged[requirement])
            if requirement.credited in self.case.shared and any(it.exercised and it.status == "pass" for it in parts):
                parts = [it for it in parts if it.reason != NEVER_HELD]  # `unmet` keeps them for the other cases
            if complete and self._values.starts:
                probes = (self.probes[it] for it in sorted(self._own_keys(requirement)))
                parts += (Verdict("inconclusive", it) for it in self._values.other_starts(probes))
            own = conjoin(parts).status if parts and requirement.children else None
            parts += (_from_child(child, found[child]) for child in requirement.children)
            found[requirement] = replace(conjoin(parts), own=own)
        credited: dict[Element, list[Requirement]] = defaultdict(list)
        for requirement in self.checks:
            if requirement.credited:
                credited[requirement.credited].append(requirement)
        verdicts = {}
        for element, usages in credited.items():
            unmet = self._unmet([(each, judged[each]) for usage in usages for each in usage.walk()], complete)
            verdict = self.doubts.completed(combine(found[it] for it in usages), complete)
            verdicts[element] = replace(verdict, unmet=unmet, extremes=self._extremes(usages[0]) if complete else ())
        return verdicts

    def last_reads(self) -> dict[Measure, float]:
        """For each measure that a constraint reads, the last tick that could bear on it."""
        probes = (probe for watch in self._watches.values() for probe in watch.probes)
        return {it.measure: self._series[it.measure.window].last_read(it) for it in probes}

    def _unmet(
        self, parts: Sequence[tuple[Requirement, Sequence[Verdict]]], complete: bool
    ) -> tuple[ClauseResult, ...]:
        """`parts` has the verdicts of a requirement's clauses, and then those of each that it nests."""
        found = []
        for number, (requirement, verdicts) in enumerate(parts):
            for index, verdict in enumerate(verdicts, 1):
                if verdict.status == "fail" or (complete and verdict.status != "pass"):
                    margin, unit = (it.margin, it.unit) if (it := verdict.margin) else (None, "")
                    clause = f"{index} of part {number}" if number else str(index)
                    check = self._how_measured(requirement, self.checks[requirement][index - 1])
                    found.append(ClauseResult(self.case.name, clause, verdict.status, margin, unit, check=check))
        return tuple(found)

    def _how_measured(self, requirement: Requirement, check: _Check) -> str:
        """All that the case file says of what the clause's margin is a margin of."""
        if not isinstance(check.body, ClauseWatch):
            return ""
        measures = [dataclasses.replace(self.probes[it].measure, at=NOWHERE) for it in sorted(_keys(check))]
        criterion = check.body.key() if requirement in self.case.binding.criteria else None
        return digest(measures, self.case.until, criterion) if measures else ""

    def _extremes(self, requirement: Requirement) -> tuple[Extremes, ...]:
        watches = (it.body for it in self.checks[requirement] if isinstance(it.body, ClauseWatch))
        found = (
            Extremes(key, (self.probes[key].source.unit or ONE).text, float(f"{low:.12g}"), float(f"{high:.12g}"))
            for watch in watches
            for key, (low, high) in watch.extremes().items()
            if math.isfinite(high - low)
        )
        return tuple(dict.fromkeys(found))

    def checked(self) -> dict[Element, tuple[list[object], set[str] | None]]:
        """What is judged of each counted requirement, as plain data, and which measures that reads, if known."""
        found: dict[Element, tuple[list[object], set[str] | None]] = {}
        for requirement in (each for each in self.checks if each.credited):
            assert requirement.credited
            described, keys = found.get(requirement.credited, ([], set()))
            for each in requirement.walk():
                described.append((len(each.children), len(each.assumptions), len(self.checks[each])))
                described += ["shared"] * (each.credited in self.case.shared and len(self.checks[each]) > 1)
                if self._own_keys(each):  # the run was held to these
                    described += sorted((str(it), term.value) for it, term in self._values.stated(each).items())
                described += ((at, check.claim.what) for at, check in enumerate(self.checks[each]) if check.claim)
                for part in (part for check in self.checks[each] for part in (check.body, *check.guards)):
                    if isinstance(part, ClauseWatch):
                        described.append(part.key())
                        keys = keys if keys is None else keys.union(probe.measure.key for probe in part.probes)
                    else:
                        described.append((part.status, re.sub(r" \([^()]*\)$", "", part.reason)))
                        keys = None if part.status == "error" else keys
            found[requirement.credited] = described, keys
        return found

    def _sources(self, ports: Ports, tick_s: float) -> dict[Instance, Source | ModelError]:
        binding = self.case.binding
        for instance, measure in binding.measures.items():
            with suppress(ModelError):  # a constraint that uses the feature meets the same error
                self._types[measure.key].append(feature_type(binding.world.model, instance.element))
        sources: dict[str, Source | ModelError] = {}
        for measure in self.case.measures:
            try:
                self.probes[measure.key] = probe = make_probe(measure, self._types[measure.key], ports, tick_s)
                sources[measure.key] = probe.source
            except ModelError as problem:
                sources[measure.key] = problem.located(measure.at)
                if problem.diagnostic.code == "missing-port":
                    self.diagnostics.append(problem.diagnostic)
        return {instance: sources[measure.key] for instance, measure in binding.measures.items()}

    def _checks_of(self, requirement: Requirement) -> list[_Check]:
        if requirement.problem:
            return [_Check(error_verdict(requirement.problem))]
        criterion = self.case.binding.criteria.get(requirement)
        assumed = self._clauses.parts(requirement.assumptions, _PROSE_ASSUMPTION)
        # A criterion stands for the requirement's prose.
        required = self._clauses.parts(requirement.constraints, None if criterion else _NO_CRITERION)
        required += self._clauses.parts([criterion] if criterion else [], _NO_CRITERION)
        if not required and not requirement.children:
            return [_Check(_NO_CRITERION)]
        binding = self.case.binding
        required += (Verdict("inconclusive", doubt) for doubt in binding.doubts.get(requirement, ()))
        if defaults := self._unmeasured_defaults(requirement, required, assumed):
            required.append(Verdict("inconclusive", f"only a default: {min(defaults)}; fix it with '=', or measure it"))
        clauses = [part for part in required if isinstance(part, Clause)]
        untested = (*untested_limits(binding, clauses, self._ports.resolved), *unreachable_limits(clauses, self.probes))
        untested += (*idle_sizes(clauses, self.probes), *self._texts[requirement].contradictions(clauses, self._spare))
        untested += tuple(total_doubts(self._clauses.short_totals(requirement)))
        required += (Verdict("inconclusive", doubt) for doubt in untested)
        checks = [self._check(part, assumed) for part in required]
        self.doubts.foregone.group([it.body for it in checks if isinstance(it.body, ClauseWatch)])
        if self._cannot_fail(requirement, clauses):
            checks.append(_Check(_CANNOT_FAIL))
        claimed = self._clauses.of(it.constraint for it in binding.claims.get(requirement, ()) if it.is_required)
        for clause in in_each_mode([*clauses, *claimed]):
            joined = tuple(it for it in assumed if isinstance(it, Clause) and self._joins(it, clause))
            self._modes.append(ClauseWatch(clause, joined, self.probes, self._series, self._ports.facts))
            checks.append(_Check(self._modes[-1], is_mode=True))
        return checks + [
            replace(self._check(part, assumed), claim=claim)
            for claim in binding.claims.get(requirement, ())
            for part in self._clauses.parts(
                [claim.constraint], None if criterion or claim.is_required else _NO_CRITERION
            )
        ]

    def _cannot_fail(self, requirement: Requirement, clauses: Sequence[Clause]) -> bool:
        judge = partial(cannot_fail, probes=self.probes, resolve=self._ports.resolved)
        if any(it.measures for it in clauses):
            return judge(clauses, self._clauses.of(requirement.assumptions), {})
        freed = self._clauses.freed(requirement) if clauses and not any(it.unbound for it in clauses) else None
        return bool(freed and judge(*freed))

    def doubt_cuts(self, uncut: "CaseJudge", *, is_shifted: bool) -> None:
        """A clause is no pass if its text names no phase, and it fails for the judge of the whole log."""
        for requirement, checks in self.checks.items():
            for check, whole in zip(checks, uncut.checks[requirement], strict=True):
                if not (isinstance(check.body, ClauseWatch) and isinstance(whole.body, ClauseWatch)):
                    continue
                measures, text = [it.measure for it in check.body.probes], self._texts[requirement].words
                is_open = all(not (is_shifted and it.is_timed) and is_of_whole_log(text, it) for it in measures)
                if is_open and whole.body.verdict(True).status == "fail":
                    what = "its text names no phase, and it fails in rows of the log that 'start' or 'until' leaves out"
                    fix = "remove those keys, or if that part is meant, say 'after' or 'during' in the text"
                    self.doubts.cut[check.body] = f"{what}; {fix} ({self.case.location})"

    def _signed_speeds(self) -> set[str]:
        """Those to which each requirement that reads them gives a floor below 0, or that it reads only by `abs`."""
        speeds = {k for k, it in self.probes.items() if it.floor > -1 and (it.source.unit or ONE).dimension == SPEED}
        signed, unsigned = set[str](), set[str]()
        for requirement in (it for root in self.case.binding.requirements for it in root.walk() if speeds):
            clauses = self._clauses.required(requirement)
            floors = (it for it in map(bound_of, clauses) if it and it.limit < 0 and not it.is_ceiling)
            own = {it.side.name for it in floors if it.side.operator == "measure"}
            signed |= {key for it in clauses for key in it.measures}
            unsigned |= {key for it in clauses for term in it.terms for key in _with_sign(term)} - own
        return speeds & signed - unsigned

    def _asked_of(self, requirement: Requirement, unread: Sequence[Measure]) -> Iterable[tuple[Clause, Asked]]:
        if not (clauses := self._clauses.required(requirement)):
            return ()
        assumed = self._clauses.of(requirement.assumptions)
        totals = [
            it for it in self._clauses.short_totals(requirement) if not isinstance(it, str) and it.clause.measures
        ]
        asked = self._ask(self._texts[requirement].words, clauses, assumed, self.probes, unread)
        is_doubted = any(map(_is_doubt, self.checks[requirement]))
        tighter = self._texts[requirement].tighter_limits(clauses, is_doubted=is_doubted)
        for clause, suspicion in () if is_doubted else spare_limits(self.case.binding, requirement, clauses):
            tighter[clause].append(suspicion)
        return ((clause, replace(it, suspicions=(*it.suspicions, *totals, *tighter[clause]))) for clause, it in asked)

    def _unmeasured_defaults(
        self, requirement: Requirement, required: Sequence[Clause | Verdict], assumed: Sequence[Clause | Verdict]
    ) -> set[str]:
        """A part's defaults, and those of the requirement's own that are no limit on anything about the system."""
        terms = [term for part in (*required, *assumed) if isinstance(part, Clause) for term in part.terms]
        of_parts = {name for term in terms for name in term.defaults & term.design}
        own = {name for part in required if isinstance(part, Clause) for name in part.defaults}
        if own:
            nested = (each for child in requirement.children for each in child.walk())
            parts = self._clauses.parts((constraint for each in nested for constraint in each.constraints), None)
            terms += (term for part in parts if isinstance(part, Clause) for term in part.terms)
        limits = {name for term in terms if term.measures or term.design or term.unbound for name in term.defaults}
        return of_parts | (own - limits)

    def _add_agreements(self) -> None:
        """A measure on a fixed value bears on the requirements that read it, or on all if none does."""
        for feature, measure in self.case.binding.measures.items():
            for equal in self._clauses.parts([feature], None):
                near = [equal] if isinstance(equal, Verdict) else split(roughly(*equal.options))
                if isinstance(equal, Clause) and (lacking := _open_values(equal)):
                    what = f"{measure.key} is measured, and its formula cannot be checked without {min(lacking)}"
                    fix = "measure that, or write the formula with 'default'"
                    checks = [_Check(Verdict("inconclusive", f"{what}; {fix} ({measure.at})"))]
                else:
                    checks = [_Check(self._watch(part, ()), (self._watch(equal, ()),), measure.key) for part in near]
                readers = [each for each in self.checks.values() if any(measure.key in _keys(it) for it in each)]
                for each in readers or self.checks.values():
                    each += checks

    def _apart_from_run(self, requirement: Requirement, unread: Sequence[Measure]) -> list[str]:
        """Why the run and the requirement are not about the same thing."""
        if keys := self._own_keys(requirement):
            slots = self.doubts.slots([self.probes[it] for it in sorted(keys)])
            return [*other_prims(self.case.binding, keys, self._ports), *self._values.doubts(requirement, slots)]
        if not unread or requirement.children or any(map(_is_doubt, self.checks[requirement])):
            return []
        what = f"it reads no measure, and nothing reads {unread[0].key}"
        return [f"{what}; read that, or remove the measure ({unread[0].at})"]

    def _own_keys(self, requirement: Requirement) -> set[str]:
        own = (it for it in self.checks[requirement] if not it.fixed and (not it.claim or it.claim.is_required))
        return {key for it in own for key in _keys(it)}

    def _unread_measures(self) -> list[Measure]:
        """One may be all that is left of a constraint that was lost. A check that is an error may read any."""
        checks = [check for each in self.checks.values() for check in each]
        if any(isinstance(check.body, Verdict) and check.body.status == "error" for check in checks):
            return []
        read = {key for check in checks for key in _keys(check)}
        return [measure for measure in self.case.measures if measure.key not in read]

    def _check(self, part: Clause | Verdict, assumed: Sequence[Clause | Verdict]) -> _Check:
        joined = tuple(
            a for a in assumed if isinstance(a, Clause) and isinstance(part, Clause) and self._joins(a, part)
        )
        apart = tuple(self._watch(assumption, ()) for assumption in assumed if assumption not in joined)
        return _Check(self._watch(part, joined), apart)

    def _watch(self, part: Clause | Verdict, guards: tuple[Clause, ...]) -> ClauseWatch | Verdict:
        if isinstance(part, Verdict):
            return part
        if (part, guards) not in self._watches:
            self._watches[part, guards] = ClauseWatch(part, guards, self.probes, self._series, self._ports.facts)
        return self._watches[part, guards]

    def _joins(self, assumption: Clause, clause: Clause) -> bool:
        """Whether an assumption is judged at each of the clause's own ticks or windows, not over the whole case."""
        ticks, windows = self._axes(assumption)
        own_ticks, own_windows = self._axes(clause)
        if ticks:
            return bool(own_ticks) and ticks - {WHOLE_RUN} <= own_ticks
        return any(window.repeats for window in windows & (own_windows | own_ticks))

    def _axes(self, clause: Clause) -> tuple[set[Window], set[Window]]:
        """The windows in which the clause reads ports at every tick, and those from which it takes values."""
        measures = [self.probes[key].measure for key in clause.measures]
        return {m.window for m in measures if not m.take}, {m.window for m in measures if m.take}


def _open_values(clause: Clause) -> frozenset[str]:
    return clause.unbound.union(*(it.defaults & it.design for it in clause.terms))


def _is_doubt(check: _Check) -> bool:
    return isinstance(check.body, Verdict) and check.body.status == "inconclusive"


def _keys(check: _Check) -> set[str]:
    watches = (part for part in (check.body, *check.guards) if isinstance(part, ClauseWatch))
    return {probe.measure.key for watch in watches for probe in watch.probes}


def _check_verdict(check: _Check, watched: Mapping[ClauseWatch, Verdict]) -> Verdict:
    body, *guards = (part if isinstance(part, Verdict) else watched[part] for part in (check.body, *check.guards))
    if check.fixed:
        return _agreed(check.fixed, body, *guards)
    verdict = replace(_guarded(body, guards), analysis=not _keys(check))
    return _claimed(check.claim, verdict) if check.claim else verdict


def _reached(verdict: Verdict) -> Verdict:
    """Of a mode. Whether the limit held in it is for the clause's own check to say."""
    if verdict.status == "vacuous" or (verdict.status == "inconclusive" and verdict.reason in ("", NO_TIME)):
        return Verdict(verdict.status, verdict.reason)
    return Verdict("pass", exercised=verdict.exercised)


def _claimed(claim: Claim, verdict: Verdict) -> Verdict:
    """One that holds is no evidence for the requirement, and adds nothing to its row."""
    at = claim.constraint.element.at
    if verdict.status == "error" or (claim.is_required and verdict.status == "pass"):
        return verdict
    if verdict.status in ("pass", "vacuous"):
        return Verdict("pass", is_lasting=verdict.is_lasting, analysis=verdict.analysis)
    if verdict.status != "fail":
        return Verdict(verdict.status, verdict.reason and f"{claim.what}: {verdict.reason} ({at})")
    shown = f": {comparison(it.observed, it.relation, it.limit)} {it.unit}".rstrip() if (it := verdict.margin) else ""
    reason = f"{claim.what} is violated{shown} ({at})"
    return replace(verdict, reason=reason) if claim.is_required else Verdict("inconclusive", reason)


def _agreed(key: str, near: Verdict, equal: Verdict) -> Verdict:
    """`near` decides, and `equal` has the two values. No margin is kept, since it would always be the tightest."""
    if near.status != "fail":
        return Verdict(near.status, near.reason, is_lasting=near.is_lasting)
    if not (margin := equal.margin):
        return Verdict("inconclusive", f"{key} is measured as the opposite of what the model fixes; make them agree")
    found, fixed = f"{margin.observed:.7g} {margin.unit}".strip(), f"{margin.limit:.7g} {margin.unit}".strip()
    return Verdict("inconclusive", f"{key} is measured as {found} but the model fixes {fixed}; make them agree")


def _guarded(body: Verdict, guards: Sequence[Verdict]) -> Verdict:
    if body.status == "error" and body.is_lasting:
        return body
    if broken := next((guard for guard in guards if guard.status == "error"), None):
        return broken
    if any(guard.status == "fail" for guard in guards):
        return Verdict("vacuous", "assumption false")
    if undecided := next((guard for guard in guards if guard.status != "pass"), None):
        return replace(body, status="inconclusive", reason=undecided.reason)
    return body


def _from_child(child: Requirement, verdict: Verdict) -> Verdict:
    name = child.credited.id if child.credited else child.instance.element.title
    return replace(verdict, reason=f"{verdict.reason} (in {name})") if verdict.reason else verdict


def _with_sign(term: Term) -> set[str]:
    """The measures that it reads other than as `abs(x)`."""
    if term.operator == "abs" and term.operands[0].operator == "measure":
        return set()
    return {term.name} if term.operator == "measure" else set[str]().union(*map(_with_sign, term.operands))
