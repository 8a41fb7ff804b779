"""What the study's screen asks of the study."""

from collections.abc import Callable

from luncosim_core.studies import StudyReport, Trial, TrialResult

Latest = Callable[[], StudyReport]
RowOf = Callable[[int], tuple[Trial, TrialResult]]  # raises LookupError for a run that has not ended
