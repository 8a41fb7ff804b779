"""What a run's scripts have said of it, by LunCoSim's rules for scene tests."""

from collections.abc import Iterator, Mapping

from luncosim_core.diagnostics import Diagnostic
from luncosim_core.launch import TestResult
from luncosim_core.readings import Event, Status
from luncosim_runtime.verification.verdicts import Verdict

# LunCoSim's kinds of fault, and the codes here that each covers.
_KINDS = {
    "modelica-step-failed": ("assertion", "chattering", "solver", "non-finite"),
    "cosim-nonfinite-force": ("non-finite",),
}
_SAID_FAIL = "its script said FAIL"


class AuthoredVerdict:
    def __init__(self, dangling: Mapping[Diagnostic, frozenset[str]]) -> None:
        self.expected_faults: set[str] = set()
        self._expected_dangling: set[str] = set()
        self._dangling = dangling
        self._said: dict[tuple[str, str], Event] = {}  # the first of each, as a script may repeat itself

    def hear(self, event: Event) -> bool:
        """Whether it is a verdict."""
        if event.name == "EXPECT_RUNTIME_FAULT":
            self.expected_faults.add(str(event.value))
        elif event.name == "EXPECT_FAULT":
            self._expected_dangling.add(str(event.value))
        elif event.value in ("PASS", "FAIL"):
            self._said.setdefault((event.name, str(event.value)), event)
            return True
        return False

    def said(self, channel: str = "") -> Event | None:
        """The first PASS or FAIL."""
        return next(self._heard(channel), None)

    def _heard(self, channel: str) -> Iterator[Event]:
        return (event for event in self._said.values() if channel in ("", event.name))

    def of_case(self, channel: str, fault: Diagnostic | None, running: bool) -> tuple[Verdict, bool]:
        """What it means for a case's requirements, and whether that is still pending."""
        outcome, reason = self.judge(channel, fault)
        # A scene test takes the first verdict, but no requirement passes on one that was taken back.
        if refuted := next((event for event in self._heard(channel) if event.value == "FAIL"), None):
            return Verdict("fail", _SAID_FAIL, time=refuted.time), False
        said = self.said(channel)
        status: Status = "inconclusive" if running or outcome == "NO-VERDICT" else "pass"
        if status == "pass" and outcome == "FAIL":
            status = "error" if fault else "fail"
        return Verdict(status, "running" if running else reason, time=said.time if said else None), running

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
