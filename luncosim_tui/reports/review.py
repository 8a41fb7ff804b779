"""What a review board asks first: what fails, what is thin, what is missing and what has changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from luncosim_core.coverage import Coverage, Entry
from luncosim_core.studies import PassRate, StudyRates
from luncosim_tui import result_wording
from luncosim_tui.reports import margins, study_wording, wording
from luncosim_tui.reports.baselines import Baseline, Change, changes, rows_of

_NO_SUBSYSTEM = "Other"
_FINDING_HEADS = ("Id", "Requirement", "Observed", "Limit", "Margin", "Of limit", "Why")
SUBSYSTEM_HEADS = ("Subsystem", "Requirements", "Pass", "Of them thin", "Fail", "Waived", "Open")


class Answer(NamedTuple):
    """A table, each row of which starts with a requirement's id if it is about one."""

    question: str
    label: str  # after the count
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Review:
    coverage: Coverage
    baseline: Baseline = field(default_factory=Baseline)
    earlier: Baseline | None = None
    studies: Sequence[StudyRates] = ()
    thin_percent: float = margins.THIN_PERCENT
    mission: str = ""  # if the report is of one scene
    tool: str = ""

    @property
    def title(self) -> str:
        return f"Verification report: {self.mission or self.coverage.name}"

    def facts(self) -> list[tuple[str, str]]:
        facts = [
            ("Baseline", self.baseline.name or "not named: a working copy"),
            ("Twin", self.coverage.name + f", version {self.baseline.version}" * bool(self.baseline.version)),
            ("Git revision", self.baseline.revision),
            ("Written", ", ".join(filter(None, (self.baseline.written, self.tool)))),
        ]
        return [fact for fact in facts if fact[1]]

    def answers(self) -> list[Answer]:
        entries = self.coverage.entries
        failed = [_finding(it, _why_failed(it)) for it in entries if it.result.status == "fail"]
        thin = [_finding(it, why) for it in sorted(entries, key=_narrowness) if (why := self.why_thin(it))]
        waived = [_finding(it, it.result.reason) for it in entries if it.result.status == "waived"]
        found = [
            Answer("What fails", "fail", _FINDING_HEADS, failed),
            Answer("What is thin", "thin", _FINDING_HEADS, thin, margins.thin_rule(self.thin_percent)),
            Answer("What is missing", "missing", ("Id", "What", "State", "Why"), list(self._missing())),
            *[Answer("What is waived", "waived", _FINDING_HEADS, waived)] * bool(waived),
        ]
        if old := self.earlier:
            known = filter(None, (old.version and f"version {old.version}", old.revision and f"git {old.revision}"))
            note = f"{old.name} was kept on {', '.join((old.written, *known))}."
            heads = ("Id", "Change", f"In {old.name}", "Now")
            found.append(
                Answer(f"What changed since {old.name}", f"changes since {old.name}", heads, self.changes, note)
            )
        return found

    @cached_property
    def changes(self) -> list[Change]:
        return list(changes(self.earlier.requirements, rows_of(self.coverage))) if self.earlier else []

    @cached_property
    def subsystems(self) -> dict[str, list[int]]:
        """The places of each one's entries, in the order of the sources."""
        found = defaultdict(list)
        for index, entry in enumerate(self.coverage.entries):
            found[subsystem(entry)].append(index)
        return found

    def subsystem_rows(self) -> Iterator[tuple[str, ...]]:
        for name, indexes in self.subsystems.items():
            entries = [self.coverage.entries[index] for index in indexes]
            passed, failed, waived = (sum(it.result.status == s for it in entries) for s in ("pass", "fail", "waived"))
            thin = sum(bool(self.why_thin(it)) for it in entries)
            yield name, *map(str, (len(entries), passed, thin, failed, waived, len(entries) - passed - failed - waived))

    @property
    def has_rates(self) -> bool:
        return bool(self._rates)

    def matrix_heads(self) -> list[str]:
        return [head for head in wording.MATRIX_HEADS if head != "Studies" or self.has_rates]

    def study_facts(self, entry: Entry) -> Iterator[tuple[str, str]]:
        for name, rate in self.rates(entry):
            within = f", with a 95 % interval of {study_wording.interval(rate)}" * bool(rate.interval)
            yield "Study", _rate_text(name, rate) + within

    def columns(self, entry: Entry) -> dict[str, str | float | None]:
        """What the formats for programs add to a requirement."""
        share = margins.share(entry.result)
        return {"subsystem": subsystem(entry), "margin_percent": share and 100 * share, "thin": self.why_thin(entry)}

    def rates(self, entry: Entry) -> list[tuple[str, PassRate]]:
        return self._rates.get(entry.result.name, [])

    def rate_texts(self, entry: Entry) -> list[str]:
        return [_rate_text(name, rate) for name, rate in self.rates(entry)]

    def why_thin(self, entry: Entry) -> str:
        if entry.result.status != "pass":
            return ""
        short = (f"study {_rate_text(name, it)}" for name, it in self.rates(entry) if it.passes < it.runs)
        narrow = "" if margins.is_exact_count(entry) else margins.why_thin(entry.result, self.thin_percent)
        return "; ".join(filter(None, (narrow, *short)))

    @cached_property
    def _rates(self) -> dict[str, list[tuple[str, PassRate]]]:
        found = defaultdict(list)
        for study in self.studies:
            for rate in study.rates:
                found[rate.requirement].append((study.name, rate))
        return found

    def _missing(self) -> Iterator[tuple[str, ...]]:
        """Gaps are counted, since most repeat a row above them."""
        for result in (entry.result for entry in self.coverage.entries):
            if result_wording.is_provisional(result):
                yield result.id, result.text, result_wording.PROVISIONAL, result_wording.UNTIL_VERIFIED
            elif result.status not in ("pass", "fail", "waived"):
                yield result.id, result.text, result.status, result.reason or wording.MEANINGS[result.status]
        yield from (("", f"Study {it.file}", "no pass rate", it.lack) for it in self.studies if it.lack)
        if kinds := wording.gaps_by_kind(self.coverage):
            yield "", "Gaps in the model", "see Gaps", ", ".join(f"{len(gaps)} {kind}" for kind, gaps in kinds.items())
        if count := len(self.coverage.diagnostics):
            yield "", "Warnings on the sources or the evidence", "see Warnings", f"{count} in all"


def subsystem(entry: Entry) -> str:
    """The one that the requirement names, else the parts that satisfy it, else its heading or its package."""
    parts = (it.other.rpartition("::")[2] for it in entry.statement.relations if it.kind == "satisfied by")
    package = entry.result.name.rpartition("::")[0]
    return (
        entry.statement.subsystem
        or ", ".join(sorted(set(parts)))
        or entry.statement.section
        or package
        or _NO_SUBSYSTEM
    )


def _finding(entry: Entry, why: str) -> tuple[str, ...]:
    return entry.result.id, entry.result.text, *wording.number_cells(entry.result), why


def _why_failed(entry: Entry) -> str:
    result = entry.result
    return " ".join(filter(None, (result.reason, wording.moment(result) and f"at {wording.moment(result)}")))


def _narrowness(entry: Entry) -> tuple[bool, float]:
    share = margins.share(entry.result)
    return share is None, share or 0.0


def _rate_text(study: str, rate: PassRate) -> str:
    if rate.worst:
        return f"{study}: the worst case that was found has the status {rate.worst}"
    share = study_wording.percent(rate.passes / rate.runs).replace("%", " %")
    return f"{study}: {rate.passes} of {rate.runs} runs pass ({share})"
