"""The pages that are about the run as a whole, or about the console."""

from luncosim_tui.console.details.page import Page, Row, field_rows, fixed_row, section, text_rows
from luncosim_tui.console.keys import Key
from luncosim_tui.console.requirements.verdict import LEGEND
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette


def start_page(run: Mirror) -> Page:
    """What stands in for the panes while there is no mission to show."""

    def rows(width: int) -> list[Row]:
        if run.status.state == "refused":
            heading = [] if run.browsing else text_rows("The mission did not pass preflight.\n", width, palette.BAD)
            return heading + _problem_rows(run, width)
        return text_rows(f"\n{run.status.progress or 'Starting'}", width)

    return Page("Start", rows)


def problems_page(run: Mirror) -> Page:
    return Page("Problems", lambda width: _problem_rows(run, width))


def _problem_rows(run: Mirror, width: int) -> list[Row]:
    rows: list[Row] = []
    for problem in sorted(run.status.diagnostics, key=lambda problem: problem.severity != "error"):
        style = palette.BAD if problem.severity == "error" else palette.WARNING
        rows += text_rows(f"{problem.severity.upper()} {problem.code} {problem.location}", width, style)
        rows += [*text_rows(problem.message, width), fixed_row()]
    return rows


def _help_rows(width: int) -> list[Row]:
    keys = field_rows({key.shown: key.meaning for key in Key}, width)
    return keys + section("Requirement statuses", field_rows(LEGEND, width))


HELP_PAGE = Page("Keys", _help_rows)
