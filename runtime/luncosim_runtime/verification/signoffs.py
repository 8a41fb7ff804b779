"""Waivers, and results from elsewhere. Each lapses when its requirement, or what satisfies that, changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.coverage import OUTGROWN, Signoff, Waived
from luncosim_core.diagnostics import Diagnostic, InputError, Location, warning
from luncosim_core.readings import RequirementResult
from luncosim_runtime.verification.fingerprints import (
    digest,
    has_unread_values,
    part_fingerprint,
    statement_fingerprints,
    values_around,
)
from luncosim_runtime.verification.nodes import YamlNode, read_yaml
from luncosim_runtime.verification.parts import Satisfiers, satisfying_links, satisfying_parts
from luncosim_runtime.verification.verdicts import PRECEDENCE
from luncosim_runtime.verification.waivers import WAIVER_KEYS, outgrown, read_waived, waiver_fields
from luncosim_sysml import CaseInstances, Catalog, Element, Model, ModelError

SIGNOFF_FILE = "signoffs.yaml"  # also as the end of a longer name
UNANSWERED = "unanswered"  # the code of a warning that keeps `verify` and `coverage` from succeeding
_STATUSES: tuple[Literal["waived", "pass", "fail"], ...] = ("waived", "pass", "fail")
SIGNOFF_KEYS = ("requirement", "status", "method", "reason", "by", "date", *WAIVER_KEYS, "fingerprint", "notes")
_REQUIRED = ("requirement", "status", "reason", "by")
_ANY_TIME = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_WITHOUT_VALUES = "without its attribute values"
_STEMS = {"analyze": "analy"}  # the other methods' names are part of their nouns
_FURTHEST_EAST = timedelta(hours=14)  # where it is already tomorrow


class _Entry(Struct, frozen=True):
    signoff: Signoff
    fingerprint: str
    # When it was signed, as far as its date says: a moment, a whole day, or any time at all.
    earliest: datetime
    latest: datetime

    def is_of(self, fingerprint: str) -> bool:
        """Earlier releases wrote only the first few of its pieces. A waiver of a result has three."""
        return f"{fingerprint}-".startswith(f"{self.fingerprint}-")

    def omitting_values(self) -> "_Entry":
        return replace(self, signoff=replace(self.signoff, omits_values=True))


def read_signoffs(
    files: Sequence[Path], model: Model, catalog: Catalog, satisfiers: Satisfiers, found: list[Diagnostic]
) -> dict[Element, list[Signoff]]:
    """Each requirement's, oldest first."""
    entries: dict[Element, list[_Entry]] = defaultdict(list)
    orphans: dict[str, list[_Entry]] = defaultdict(list)
    for file in files:
        try:
            root = read_yaml(file, "a sign-off")
            for node in () if root.is_empty else root.items():
                name, entry = _entry(node)
                try:
                    entries[_counted(catalog, name, node.at)].append(entry)
                except ModelError as problem:
                    found.append(warning("lapsed", f"this sign-off is ignored: {problem.diagnostic.message}", node.at))
                    orphans[name].append(entry)
        except InputError as problem:
            found += problem.diagnostics
    signoffs = {}
    parts = satisfying_links(model, catalog, satisfiers)
    for element, now in _fingerprints(model, catalog, satisfiers, parts, entries).items():
        entries[element] = _fingerprinted(element, entries[element], now, found)
        if not entries[element]:
            continue
        if element in catalog.spoilt:  # whether it has changed is not known until its text can be read
            now = max(entries[element], key=lambda entry: entry.earliest).fingerprint
        ordered = sorted(entries[element], key=lambda entry: (entry.earliest, entry.is_of(now)))
        if any("-" not in it.fingerprint for it in ordered) and has_unread_values(model, catalog, element):
            ordered = [it if "-" in it.fingerprint else it.omitting_values() for it in ordered]
        signoffs[element] = _in_force(ordered, now)
        for it in (it for it in signoffs[element] if it.omits_values and not (it.lapsed or it.superseded)):
            message = f"{it.by} signed {element.id} {_WITHOUT_VALUES}, so a change to one goes unseen; sign it again"
            found.append(warning("partly-signed", message, Location(it.file, it.line)))
        for entry, it in zip(ordered, signoffs[element], strict=True):
            hyphens, left_out = entry.fingerprint.count("-"), ""
            if element in parts and hyphens < (2 if it.waives else 3):
                left_out = "what satisfies it"
            elif hyphens < 4 and not it.waives and values_around(model, element):
                left_out = "its parents"
            if left_out and not (it.lapsed or it.superseded or it.omits_values):
                what = f"{it.by} signed {element.id} without the values of {left_out}, so a change goes unseen"
                found.append(warning("partly-signed", f"{what}; sign it again", Location(it.file, it.line)))
        if (latest := signoffs[element][-1]).lapsed:
            then, pieces = ordered[-1].fingerprint.split("-"), now.split("-")
            is_moved = then[:2] == pieces[:2] and then[:4] != pieces[:4]
            what = f"what satisfies {element.id}" if is_moved else element.id
            message = f"{what} has changed since {latest.by} signed it, so this has lapsed; sign it again"
            found.append(warning("lapsed", message, Location(latest.file, latest.line)))
    for name, unplaced in orphans.items():
        for failed in (it for it in _in_force(unplaced, "") if it.status == "fail" and not it.superseded):
            message = f"{failed.by} failed {name}, and no requirement shows that; correct the id, or remove this"
            found.append(warning(UNANSWERED, message, Location(failed.file, failed.line)))
    return signoffs


def with_results(files: Sequence[Path], catalog: Catalog) -> set[Element]:
    """The requirements for which a pass or a fail stands or has lapsed."""
    found = set()
    for file in files:
        with suppress(InputError):  # `read_signoffs` says why
            root = read_yaml(file, "a sign-off")
            for name, entry in map(_entry, () if root.is_empty else root.items()):
                with suppress(ModelError):
                    if entry.signoff.status != "waived" and entry.fingerprint:
                        found.add(_counted(catalog, name, Location()))
    return found


def _fingerprinted(element: Element, entries: Sequence[_Entry], now: str, found: list[Diagnostic]) -> list[_Entry]:
    """With no fingerprint, nothing says what was signed. A fail then stands as it is, and nothing else counts."""
    kept = [it for it in entries if it.fingerprint or it.signoff.status == "fail"]
    for it in (entry.signoff for entry in entries if entry not in kept):
        if not any(other.fingerprint and other.signoff.method.casefold() == it.method.casefold() for other in kept):
            fix = f"confirm it with `luncosim-tui sign`, or add the line 'fingerprint: {now}'"
            message = f"this sign-off of {element.id} has no fingerprint, so it does not count yet; {fix}"
            found.append(warning("lapsed", message, Location(it.file, it.line)))
    return [replace(it, fingerprint=it.fingerprint or now) for it in kept]


def _fingerprints(
    model: Model,
    catalog: Catalog,
    satisfiers: Satisfiers,
    links: Mapping[Element, set[Element]],
    elements: Iterable[Element],
) -> dict[Element, str]:
    """After the statement's two pieces come the names of the parts that it is about, and then their values.

    A nested requirement has a fifth, of the values of those around it.
    """
    found, world = {}, CaseInstances(model)
    values = cache(partial(part_fingerprint, world))
    for element, statement in statement_fingerprints(model, catalog, elements).items():
        parts = dict(it for link in links.get(element, ()) for it in satisfying_parts(world, satisfiers, link).items())
        about = set(filter(None, parts.values()))
        with suppress(ModelError):  # the statement's fingerprint has the problem
            if (subject := world.with_role(world.instance_of(element), "subject")) and world.value_of(subject):
                about.add(world.follow(subject))
        found[element] = f"{statement}-{digest(sorted(parts))}-{digest(sorted(map(values, about)))}"
        if (around := values_around(model, element)) is not None:
            found[element] += f"-{digest(around)}"
    return found


def lapsed_fail(signoffs: Sequence[Signoff]) -> Signoff | None:
    """Rewording a requirement does not mend what failed it."""
    return next((it for it in signoffs if it.status == "fail" and it.lapsed and not it.superseded), None)


def _entry(node: YamlNode) -> tuple[str, _Entry]:
    fields = node.mapping(SIGNOFF_KEYS)
    for key in _REQUIRED:
        if key not in fields:
            raise node.problem(f"this sign-off has no {key}; add that key", "bad-signoff")
    text = {key: field.text() for key, field in fields.items() if key not in ("date", "notes", *WAIVER_KEYS)}
    status = next((status for status in _STATUSES if status == text["status"]), None)
    if status is None:
        raise fields["status"].problem(f"status must be one of {', '.join(_STATUSES)}", "bad-signoff")
    method = text.get("method", "waiver" if status == "waived" else "inspection")
    is_dated = "date" in fields and not fields["date"].is_empty
    earliest, latest = _when(fields["date"]) if is_dated else _ANY_TIME
    day = earliest.date().isoformat() if is_dated else ""
    signoff = Signoff(status, method, text["reason"], text["by"], False, node.at.file, node.at.line, day)
    signoff = replace(signoff, waives=read_waived(fields, is_waiver=status == "waived"))
    return text["requirement"], _Entry(signoff, text.get("fingerprint", ""), earliest, latest)


def _when(node: YamlNode) -> tuple[datetime, datetime]:
    text = node.text()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise node.problem(
            f"{text} is not a date; write it as year-month-day, such as 2026-03-28", "bad-signoff"
        ) from None
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    if moment > datetime.now(UTC) + _FURTHEST_EAST:
        raise node.problem(f"{text} has not come yet; give the date on which this was signed", "bad-signoff")
    return moment, moment if ":" in text else datetime.combine(moment, time.max, moment.tzinfo)


def _in_force(entries: Sequence[_Entry], fingerprint: str) -> list[Signoff]:
    """Each method's latest result stands, and so does a waiver that is later than every result.

    Where the dates do not say which is the later, one of today's wording stands, and then the worse.
    """
    signoffs = [replace(entry.signoff, lapsed=not entry.is_of(fingerprint)) for entry in entries]

    def standing(rivals: Sequence[int]) -> int:
        last = max(entries[index].earliest for index in rivals)
        tied = (index for index in reversed(rivals) if entries[index].latest >= last)
        return min(tied, key=lambda index: (signoffs[index].lapsed, PRECEDENCE.index(signoffs[index].status)))

    by_method: dict[str, list[int]] = defaultdict(list)
    for index, signoff in enumerate(signoffs):
        if signoff.status != "waived":
            by_method[signoff.method.casefold().strip()].append(index)
    stand = set(map(standing, by_method.values()))
    if current := [index for index, signoff in enumerate(signoffs) if not signoff.lapsed]:
        stand |= {index for index in [standing(current)] if signoffs[index].status == "waived"}
    is_void = [signoff.status == "waived" and signoff.lapsed for signoff in signoffs]
    return [replace(each, superseded=index not in stand and not is_void[index]) for index, each in enumerate(signoffs)]


def signed(
    row: RequirementResult, signoffs: Sequence[Signoff], has_cases: bool, methods: Sequence[str]
) -> RequirementResult:
    """With the results from elsewhere. A pass never stands in for a case, or hides what one showed.

    `methods` are those that the requirement asks for.
    """
    results = [signoff for signoff in signoffs if signoff.status != "waived" and not signoff.superseded]
    unjudged = RequirementResult(row.id, row.name, "unverified", row.text, file=row.file, line=row.line)
    for signoff in results:
        if signoff.status == "fail" and not signoff.lapsed:
            return row if row.status == "fail" else replace(unjudged, status="fail", reason=_credit(signoff))
    for signoff in results:
        if signoff.lapsed and (not has_cases or row.status == "pass"):
            reason = f"changed since {signoff.by}'s {signoff.method}"
            return replace(row, status="stale", reason=reason, provisional=False)
    for signoff in results[-1:] if not has_cases else ():
        used = " ".join(it.method for it in results).casefold()
        for method in (it for it in methods if _STEMS.get(it, it.casefold()) not in used):
            fix = f"sign it with --method {method}, or change its @VerificationMethod"
            return replace(row, status="inconclusive", reason=f"it asks for {method}, not only {signoff.method}; {fix}")
        return replace(row, status="pass", reason=_credit(signoff), elsewhere=True)
    return row


def waived(row: RequirementResult, signoffs: Sequence[Signoff]) -> RequirementResult:
    """A waiver sets aside the result that it was given for, and any that is no worse."""
    for signoff in signoffs:
        if signoff.status == "waived" and not (signoff.lapsed or signoff.superseded):
            if signoff.waives and (what := outgrown(row, signoff.waives)):
                lapse = f"{OUTGROWN} by {signoff.by} ({what})"
                return replace(row, reason="; ".join(filter(None, [row.reason, lapse])))
            reason = f"{_credit(signoff)} (else {row.status})"
            return replace(row, status="waived", reason=reason, pending=False, provisional=False)
    return row


def as_they_stand(signoffs: Sequence[Signoff], row: RequirementResult) -> tuple[Signoff, ...]:
    """With the lapse of a waiver that the row's result is worse than."""
    return tuple(
        replace(it, lapsed=True) if it.waives and not it.superseded and OUTGROWN in row.reason else it
        for it in signoffs
    )


def signable(catalog: Catalog, name: str) -> Element:
    try:
        return _counted(catalog, name, Location())
    except ModelError as problem:
        raise InputError(problem.diagnostic) from None


def sign(file: Path, model: Model, catalog: Catalog, fields: Mapping[str, str], waives: Waived | None = None) -> None:
    """Add one to the end of the file's list, leaving what is there as it was written."""
    element = signable(catalog, fields["requirement"])
    satisfiers = Satisfiers(model, catalog)
    links = satisfying_links(model, catalog, satisfiers)
    fingerprint = _fingerprints(model, catalog, satisfiers, links, [element])[element]
    if waives:  # it follows the result, whatever values that comes from
        fingerprint = "-".join(fingerprint.split("-")[:3])
    from luncosim_runtime.verification.yaml_lists import append_item  # a run need not import PyYAML

    append_item(file, {**fields, **(waiver_fields(waives) if waives else {}), "fingerprint": fingerprint})


def _counted(catalog: Catalog, name: str, at: Location) -> Element:
    usages = catalog.usages(catalog.find(name, at))
    if len(usages) > 1 or usages[0] not in catalog.counted:
        message = f"{name} stands for several requirements; sign each, such as {usages[0].id}"
        raise ModelError("ambiguous-name", message, at)
    return usages[0]


def _credit(signoff: Signoff) -> str:
    return f"{signoff.method} by {signoff.by}: {signoff.reason}" + f" (signed {_WITHOUT_VALUES})" * signoff.omits_values
