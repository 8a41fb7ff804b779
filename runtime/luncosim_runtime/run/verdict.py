"""What a run's scripts have said of it, by LunCoSim's rules for scene tests."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, place
from luncosim_core.launch import TestResult
from luncosim_core.readings import Event, RequirementResult, Status
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.idle_checks import CHECKS, checks_on_trial
from luncosim_runtime.policy.slips import fixed_ceilings, swapped_checks
from luncosim_runtime.policy.uncalled import uncalled
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.policy.verdicts import can_fail_by_hand
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.refutations import refutation
from luncosim_runtime.verification.rereadings import is_of_the_end
from luncosim_runtime.verification.script_limits import (
    ComparedPort,
    LimitCheck,
    Outputs,
    findings,
    formal_constraints,
    is_ambiguous,
    namesakes,
)
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_runtime.verification.verdicts import NOT_JUDGED, Verdict, result
from luncosim_runtime.verification.wording import demand_of
from luncosim_sysml import Element

# LunCoSim's kinds of fault, and the codes here that each covers.
_KINDS = {
    "modelica-step-failed": ("assertion", "chattering", "solver", "non-finite"),
    "cosim-nonfinite-force": ("non-finite",),
}
_SETBACKS = ("TASK_FAILED", "OBJECTIVE_FAILED")
_CHECKS = {"fail_fast", *CHECKS}
_NEAR = 1.5  # a check whose limit is further from the text's than this factor may be of something else
_SAID_FAIL = "its script said FAIL"


def scripted_rows(
    plan: Plan,
    case: ScriptedCase,
    verdict: Verdict,
    pending: bool,
    ports: Sequence[ComparedPort],
    outputs: Outputs = lambda _: (),
) -> Iterator[RequirementResult]:
    """A script's PASS stands for a formal constraint only if a case measures it, or the run kept its limits."""
    formal = formal_constraints(plan, case.name)
    measured = {it for other in plan.cases if other.scene == case.scene for it in other.binding.credited()}
    named = partial(namesakes, plan, case.name, outputs)
    own = {key: [(at, it) for at, term in each for it in findings(term, ports, named)] for key, each in formal.items()}
    for element in case.credited:
        row = result(plan.catalog, element, verdict, case.name, pending)
        if row.status != "pass" or element not in formal or element in measured:
            yield row
        elif refuted := refutation(plan, element):
            yield replace(refuted, case=case.name, reason=f"the model refutes its script's PASS: {refuted.reason}")
        else:
            yield _on_ports(row, case, own[element], [it for each in own.values() for _, it in each])


def _on_ports(
    row: RequirementResult,
    case: ScriptedCase,
    own: Sequence[tuple[Element, LimitCheck]],
    every: Sequence[LimitCheck],
) -> RequirementResult:
    judged = set[str]()
    for constraint, it in own:
        if it.breach or not it.ports or is_ambiguous(it, every):
            what = f"{it.breach}, which breaks" if it.breach else "it compares no separate port with each limit of"
            measure = f"measures: {{ATTRIBUTE: {{port: {it.ports[0] if it.ports else '/Prim.port'}}}}}"
            lines = f"'case: CASE', 'scene: {case.scene.name}', 'until: SECONDS' and '{measure}'"
            why = f"its script said PASS, but {what} the constraint at {place(constraint.at)}"
            fix = f"to say what is judged and when, give it a second case, in a .verify.yaml with {lines}"
            return replace(row, status="inconclusive", reason=f"{why}; {fix}")
        judged.update(it.ports)
    when = "from then on" if any(is_of_the_end(it.attribute) for _, it in own) else "throughout"
    kept = f", and {', '.join(sorted(judged))} kept the constraint's limits {when}" if judged else ""
    return replace(row, reason=f"its script said PASS{kept}")


def loosened_limits(text: str, scripts: Scripts) -> Iterator[str]:
    """A ceiling of the text that is checked with one 0 too many. Any other factor may only convert its unit."""
    ceilings = [it for parsed in scripts.parsed.values() for script in parsed for it in fixed_ceilings(script)]
    figures = figures_in(text) if ceilings else []
    for figure in (it for it in figures if demand_of(it)):
        asked = number_of(figure)
        if not any(math.isclose(limit, asked * 1000.0**power) for limit, _ in ceilings for power in (-1, 0, 1)):
            for limit, at in ceilings:
                if math.isclose(limit, 10 * asked) and limit not in map(number_of, figures):
                    fix = f"correct one, or if it is meant, write 10.0 * {asked:g}"
                    yield f"its text says {figure[0]}, but t_max at {place(at)} allows {limit:g}; {fix}"


def outdated_limits(text: str, assembly: Assembly, conduct: Conduct) -> Iterator[str]:
    """A limit of the text that no script has, where a check with a looser one passed a value that breaks it.

    The numbers are compared in the unit of each port of that kind which a script names.
    """
    scripts, figures = assembly.scripts, figures_in(text) if conduct.worst_checked else []
    numbers = {abs(it) for parsed in scripts.parsed.values() for script in parsed for it in script.numbers}
    numbers.update(abs(limit) for limit, _ in conduct.worst_checked)
    for figure in figures:
        if (is_ceiling := demand_of(figure)) is None or not (stated := unit_of(figure["unit"] or "")):
            continue
        named = {it.info.unit for it in assembly.ports if it.info.name.partition(".")[2] in scripts.strings}
        units = [unit for it in sorted(named) if (unit := unit_of(it)) and unit.dimension == stated.dimension]
        levels = [(number_of(figure) * stated.scale + stated.offset - it.offset) / it.scale for it in units]
        if any(math.isclose(abs(level), it, rel_tol=1e-3) for level in (*levels, number_of(figure)) for it in numbers):
            continue
        for (limit, is_upper), (value, at) in conduct.worst_checked.items():
            near = (it for it in levels if it and 1 / _NEAR <= limit / it <= _NEAR)
            is_broken = is_upper == is_ceiling and any(value > it if is_ceiling else value < it for it in near)
            if is_broken and limit not in map(number_of, figures):
                what = f"its text says {figure[0]}, but the check at {place(at)} allows {limit:g}, and read {value:.6g}"
                yield f"{what}; give a check the text's limit"


class AuthoredVerdict:
    SAVED = ("expected_faults", "_expected_dangling", "_said", "_setbacks", "_other")

    def __init__(self, dangling: Mapping[Diagnostic, frozenset[str]]) -> None:
        self.expected_faults: set[str] = set()
        self._expected_dangling: set[str] = set()
        self._dangling = dangling
        self._said: dict[tuple[str, str], Event] = {}  # the first of each, as a script may repeat itself
        self._setbacks: dict[tuple[str, str], Event] = {}  # the last, by name and source
        self._other: dict[str, Event] = {}  # the first of each name whose value is no verdict

    def hear(self, event: Event) -> bool:
        """Whether it is a verdict that has not been given before."""
        if event.name == "EXPECT_RUNTIME_FAULT":
            self.expected_faults.add(str(event.value))
        elif event.name == "EXPECT_FAULT":
            self._expected_dangling.add(str(event.value))
        elif event.name in _SETBACKS:
            self._setbacks[event.name, event.source] = event
        elif event.value in ("PASS", "FAIL"):
            return self._said.setdefault((event.name, str(event.value)), event) is event
        else:
            self._other.setdefault(event.name, event)
        return False

    def said(self, channel: str = "") -> Event | None:
        """The first FAIL, which takes back any PASS, or else the first PASS."""
        heard = (event for event in self._said.values() if channel in ("", event.name))
        return min(heard, key=lambda event: event.value == "PASS", default=None)

    def of_case(self, channel: str, fault: Diagnostic | None, *, complete: bool, running: bool) -> tuple[Verdict, bool]:
        """What it means for a case's requirements, and whether that is still pending."""
        said, (outcome, reason) = self.said(channel), self.judge(channel, fault)
        time = said.time if said else None
        if said and said.value == "FAIL":
            return Verdict("fail", reason, time=time), False
        if not complete and not fault:
            return Verdict("inconclusive", "running" if running else NOT_JUDGED, time=time), running
        statuses: dict[TestResult, Status] = {
            "PASS": "pass",
            "FAIL": "error" if fault else "fail",
            "NO-VERDICT": "inconclusive",
        }
        return Verdict(statuses[outcome], reason, time=time), False

    def unanswered(self, channels: Collection[str]) -> Iterator[str]:
        """Each FAIL that fails no case, given the cases' channels. It costs the run's passes instead."""
        for name, word in self._said:
            if word == "FAIL" and name not in channels and "" not in channels:
                yield f"a script said FAIL on {name}, which no case listens to"

    def doubts(self, channel: str, channels: Collection[str], conduct: Conduct, scripts: Scripts) -> Iterator[str]:
        """Why a PASS shows no requirement, though it passes a test. `channels` are those of all the scene's cases."""
        yield from self.unanswered(channels)
        on_trial = {at for parsed in scripts.parsed.values() for script in parsed for at in checks_on_trial(script)}
        for failure, at in (it for it in conduct.unreported.values() if it[1] not in on_trial):
            yield f"the check at {place(at)} failed, and no verdict was given it: {failure:.200}"
        for parsed in dict.fromkeys(scripts.parsed.values()):
            for function in (it for it in uncalled(parsed) if it in parsed[0].definitions):
                if any(isinstance(it, nodes.Call) and it.name in _CHECKS for it in walk(function)):
                    yield f"nothing calls {function.name} ({place(function.at)}), so its checks were never made"
            for name, at in (it for script in parsed for it in swapped_checks(script)):
                fix = "put the value first, or if that is meant, write the comparison in t_true"
                yield f"{name} at {place(at)} has a fixed number as its value, and a limit that varies; {fix}"
        if not (said := self.said(channel)):
            return
        if other := self._other.get(said.name):
            yield f"{said.name} was given {other.value!r:.80} at {other.time:g} s, which is neither PASS nor FAIL"
        for (name, source), event in self._setbacks.items():
            is_awaited = event.tick < said.tick and name in scripts.strings
            if source == said.source and not is_awaited:
                yield f"its script said PASS, but raised {name} at {event.time:g} s"
        if said.name in conduct.unchecked and not (self.expected_faults or self._expected_dangling):
            path, at = conduct.unchecked[said.name]
            parsed = next((its for program, its in scripts.parsed.items() if program.path == path), ())
            if path not in conduct.checkers and not can_fail_by_hand(parsed):
                yield f"{place(at)} says PASS with no check made"

    def judge(self, channel: str, fault: Diagnostic | None) -> tuple[TestResult, str]:
        """The result if the run ended now, and why."""
        said, kinds = self.said(channel), self.expected_faults
        if said and said.value == "FAIL":
            return "FAIL", _SAID_FAIL
        if fault:
            if any(fault.code in (kind, *_KINDS.get(kind, ())) for kind in kinds):
                return "PASS", f"the expected fault came: {fault.code}"
            return "FAIL", f"an unexpected fault: {fault.message}"
        if kinds:
            return "FAIL", f"the expected fault never came: {', '.join(sorted(kinds))}"
        if not said:
            return "NO-VERDICT", "its script gave no verdict"
        for problem, names in self._dangling.items():
            if self._expected_dangling.isdisjoint(names):
                return "FAIL", f"a wire dangles: {problem.message}"
        if missing := self._expected_dangling.difference(*self._dangling.values()):
            return "FAIL", f"the expected dangling port never came: {', '.join(sorted(missing))}"
        return "PASS", ""
