"""A study on screen: each requirement's pass rate and margin, what drives it, and the runs worth reopening."""

from luncosim_tui.console.study.source import Latest, RowOf


def show_study(latest: Latest, row_of: RowOf, slow_link: bool) -> int | None:
    """The number of the run to reopen, if one was chosen. The two functions are called on a thread, one at a time."""
    from luncosim_tui.console.study.app import StudyApp
    from luncosim_tui.console.study.results import StudyResults
    from luncosim_tui.console.terminal.abilities import detect_abilities

    results = StudyResults(latest, row_of)
    number = StudyApp(results, detect_abilities(slow_link=slow_link)).run(mouse=False)
    if results.problem:
        raise results.problem
    return number
