"""The worst case and the fit in words, for the summary, the page and the console."""

import math
import shlex

from msgspec import Struct

from luncosim_core.studies import Fit, FittedValue, StudyReport, WorstCase, exactly
from luncosim_tui.reports.study_wording import amount

_NO_PROOF = "Finding no failure is no proof that there is none: a narrow one can lie between the runs."


class Answer(Struct, frozen=True):
    title: str
    headline: str
    tables: list[list[tuple[str, ...]]]  # each with its heading
    notes: list[str]
    command: str = ""


def answer(report: StudyReport) -> Answer | None:
    return _worst(report.worst) if report.worst else _fit(report.fit) if report.fit else None


def _worst(found: WorstCase) -> Answer:
    verb = {"fail": "fails", "pass": "passes in every run, most narrowly"}.get(found.status, f"is {found.status}")
    margin = "" if found.margin is None else f", with a margin of {amount(found.margin, found.unit)}"
    rows = [(name, exactly(value), _place(value, found.ranges.get(name))) for name, value in found.inputs.items()]
    finer = "" if found.finer_margin is None else f", with a margin of {amount(found.finer_margin, found.unit)}"
    counts = ", ".join(f"{count} {status}" for status, count in sorted(found.statuses.items()))
    notes = [
        f"Finer steps bear it out in run {found.finer_run}{finer}."
        if found.status in ("pass", "fail")
        else f"It is neither a pass nor a sure failure: {found.reason}.",
        f"Of the runs tried: {counts}.",
        "There may be a worse case that the search did not find." if found.status == "fail" else _NO_PROOF,
        "To repeat it, in the Twin's folder:" if found.arguments else f"To repeat it, add --run {found.run}.",
    ]
    command = shlex.join(["luncosim-tui", "run", *found.arguments]) if found.arguments else ""
    headline = f"{found.requirement} {verb} in run {found.run}{margin}"
    return Answer("Worst", headline, [[("input", "value", "searched"), *rows]], notes, command)


def _place(value: float | str, within: tuple[float, float] | None) -> str:
    if not within:
        return ""
    low, high = within
    return f"{low:.6g} to {high:.6g}" + {low: ", at its low end", high: ", at its high end"}.get(float(value), "")


def _fit(found: Fit) -> Answer:
    rows: list[tuple[str, ...]] = [
        (it.column, it.port, str(it.values), str(it.gaps), amount(it.rms, it.unit, 3), f"{it.independent:.0f}")
        for it in found.columns
    ]
    columns = [[("column", "port", "values", "blank", "miss (rms)", "as good as independent"), *rows]] * bool(rows)
    if found.problems:
        best = [f"The closest run is {found.run}; its values are no result."] * (found.run is not None)
        return Answer("Fit", f"no values can be given from {found.log}", columns, [*found.problems, *best])
    values = [("parameter", "value", "95% interval", "finer steps move it by"), *map(_fitted, found.parameters)]
    notes = ["The intervals take the model's form and its other values to be right."]
    if any((it.moved or 0) > (it.error or 0) for it in found.parameters):
        notes.append("The tick widens them more than the noise does; shorten it.")
    options = shlex.join(word for name, value, *_ in values[1:] for word in ("--set", f"{name}={value}"))
    return Answer(
        "Fit", f"run {found.run} fits {found.log} best", [values, *columns], [*notes, "To use them:"], options
    )


def _fitted(it: FittedValue) -> tuple[str, ...]:
    """To three digits of the interval's half, which is rounded outwards."""
    assert it.interval
    low, high = it.interval
    places = 2 - math.floor(math.log10(max((high - low) / 2, 1e-10 * abs(it.value), 1e-290)))
    step = 10.0**-places
    value, least, most = (exactly(round(at, places)) for at in (it.value, low - step / 2, high + step / 2))
    return it.name, value, f"{least} to {most}", amount(it.moved, digits=2)
