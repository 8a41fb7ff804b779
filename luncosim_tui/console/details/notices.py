"""The pages that are about the run as a whole, or about the console."""

import re

from luncosim_core.diagnostics import grouped
from luncosim_tui.console.details.page import Page, Row, field_rows, fixed_row, section, text_rows
from luncosim_tui.console.keys import Key
from luncosim_tui.console.requirements.verdict import LEGEND
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette

_SHARE = re.compile(r"(\d+) of (\d+)\)?$")
_BAR_CELLS = 40
# A key's meaning begins with where it works, as in "Plot, map: zoom". These are listed in the order of the digits.
_PLACES = ("Graph", "Ports", "Events", "Requirements", "Mission", "Alarms", "Plot", "A record")
_WITHIN = {
    "graph drawing": "Graph",
    "map": "Mission",
    "a requirement's page": "Requirements",
    "a requirement's source": "Requirements",
}
_ANYWHERE = "Anywhere"


def start_page(run: Mirror) -> Page:
    """What stands in for the panes while there is no mission to show."""

    def rows(width: int) -> list[Row]:
        if run.status.state == "refused":
            is_mission = not run.browsing and all(item.code != "bad-record" for item in run.status.diagnostics)
            heading = text_rows("The mission did not pass preflight.\n", width, palette.BAD) if is_mission else []
            return heading + _problem_rows(run, width)
        return _progress_rows(run.status.progress or "Starting", width)

    return Page("Start", rows)


def _progress_rows(step: str, width: int) -> list[Row]:
    rows = text_rows(f"\n{step}", width)
    if share := _SHARE.search(step):
        cells = min(_BAR_CELLS, width - 2)
        done = min(cells, cells * max(0, int(share[1]) - 1) // max(1, int(share[2])))  # the one named is not done yet
        rows += text_rows("█" * done + "░" * (cells - done), width, palette.ACCENT)
    return rows


def problems_page(run: Mirror) -> Page:
    return Page("Problems", lambda width: _problem_rows(run, width))


def _problem_rows(run: Mirror, width: int) -> list[Row]:
    rows: list[Row] = []
    for problem in sorted(grouped(run.status.diagnostics), key=lambda problem: problem.severity != "error"):
        style = palette.BAD if problem.severity == "error" else palette.WARNING
        rows += text_rows(f"{problem.severity.upper()} {problem.code} {problem.location}", width, style)
        rows += [*text_rows(problem.message, width), fixed_row()]
    return rows


def _help_rows(width: int) -> list[Row]:
    groups: dict[str, dict[str, str]] = {place: {} for place in (_ANYWHERE, *_PLACES)}
    for key in Key:
        places, meaning = _places_of(key)
        for place in places:
            fields = groups[place]
            fields[key.shown] = "\n".join(filter(None, (fields.get(key.shown), meaning)))
    rows = field_rows(groups.pop(_ANYWHERE), width)
    for title, fields in (*groups.items(), ("Requirement statuses", LEGEND)):
        rows += section(title, field_rows(fields, width)) if fields else []
    return rows


def _places_of(key: Key) -> tuple[list[str], str]:
    where, _, meaning = key.meaning.partition(": ")
    names = where.lower().split(", ")
    places = [_WITHIN.get(name, name.capitalize()) for name in names]
    if not set(places) <= set(_PLACES):
        return [_ANYWHERE], key.meaning
    return places, key.meaning if len(names) == 1 and names[0] in _WITHIN else meaning[:1].upper() + meaning[1:]


HELP_PAGE = Page("Keys", _help_rows)
