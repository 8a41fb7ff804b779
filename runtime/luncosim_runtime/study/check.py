"""`check`, with the studies that its targets name or hold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.launch import Launch, Outcome
from luncosim_runtime.control.jobs.check import check
from luncosim_runtime.run.setup import Progress, quietly
from luncosim_runtime.scene.twin import MANIFEST, find_twin, twin_around
from luncosim_runtime.study.preparation import files_under, prepare
from luncosim_runtime.study.studyfile import STUDY_SUFFIX


def check_with_studies(targets: Sequence[str], launch: Launch, progress: Progress = quietly) -> Outcome:
    others = [target for target in targets if not target.endswith(STUDY_SUFFIX)]
    named = [Path(target) for target in targets if target.endswith(STUDY_SUFFIX)]
    found = list(check(others, launch, progress).diagnostics or ())
    if named and (launch.values or launch.variants):
        found.append(error("bad-option", "--set and --variant change a scene; name one", Location(str(named[0]))))
    for path in (*named, *(path for target in others for path in _studies_in(target))):
        try:
            found += prepare(path, launch, progress).diagnostics
        except InputError as problem:
            found += problem.diagnostics
    refused = any(diagnostic.severity == "error" for diagnostic in found)
    return Outcome("refused" if refused else "ok", diagnostics=list(dict.fromkeys(found)))


def _studies_in(target: str) -> Iterator[Path]:
    if Path(target).is_dir() or Path(target).name == MANIFEST:
        with suppress(InputError):  # the Twin's own check reports it
            root = find_twin(target).root
            yield from (file for file in files_under(root, STUDY_SUFFIX) if twin_around(file).root == root)
