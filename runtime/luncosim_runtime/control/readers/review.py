"""A Twin's requirements, held for a console to look into."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.commands import Excerpt, Explanation
from luncosim_core.coverage import Evidence
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo, RequirementResult
from luncosim_core.text import read_source
from luncosim_runtime.control.readers.background import BackgroundReads
from luncosim_runtime.control.readers.coverage import assess
from luncosim_runtime.evidence.plots import plots_of
from luncosim_runtime.requirement_files.model import source_text
from luncosim_runtime.requirement_files.names import is_requirement_file
from luncosim_runtime.scene.twin import MANIFEST, Twin
from luncosim_runtime.verification import Plan, meanings_of

_PLOT_POINTS = 400  # more than a screen has columns
_LINES_AROUND = 200
_LONGEST_LINE = 1000

Key = tuple[str, str, int]


def key_of(result: RequirementResult) -> Key:
    return result.name, result.file, result.line


class Review:
    """The plan must not be one that a run is judging with, since `reads` uses it on other threads."""

    def __init__(self, launch: Launch, twin: Twin, plan: Plan) -> None:
        self.reads = BackgroundReads()
        self.coverage = assess(launch, twin, plan)
        self.files = {str(file): file.resolve() for file in (*plan.files, twin.root / MANIFEST)}
        self.entries = {key_of(entry.result): entry for entry in self.coverage.entries}
        self._plan, self._root = plan, twin.root

    def source(self, name: str) -> Path | None:
        file = self.files.get(name)
        # It may have become a link since it was loaded.
        return file if file and file.resolve().is_relative_to(self._root.resolve()) else None

    def explain(self, evidence: Sequence[Evidence], tick: int = 0) -> Explanation:
        try:
            plots = plots_of(self._plan, evidence, _PLOT_POINTS)
        except InputError as problem:
            return Explanation(list(evidence), [[] for _ in evidence], tick, str(problem.diagnostics[0]))
        return Explanation(list(evidence), plots, tick)

    def explain_stored(self, key: Key) -> Explanation:
        return self.explain(self.entries[key].evidence)

    def with_measures(self, evidence: Evidence, ports: Sequence[PortInfo], tick_s: float) -> Evidence:
        row = evidence.result
        measures = [
            measure
            for case in self._plan.all_cases
            if case.name == row.case
            for element, meaning in meanings_of(self._plan, case, ports, tick_s).items()
            if (element.qualified_name, element.at.line) == (row.name, row.line)
            for measure in meaning.measure_infos
        ]
        return replace(evidence, measures=tuple(measures))


def excerpt(file: Path, line: int) -> Excerpt:
    first = max(1, line - _LINES_AROUND)
    text = source_text(file) if is_requirement_file(file) else read_source(file)
    lines = text.removesuffix("\n").split("\n")[first - 1 : line + _LINES_AROUND]
    return Excerpt(first, [text[:_LONGEST_LINE] for text in lines])
