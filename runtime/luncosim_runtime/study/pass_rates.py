"""The pass rates of a finished study, kept so that a report can set them beside the nominal results."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from luncosim_core.diagnostics import InputError
from luncosim_core.folders import write_whole
from luncosim_core.json_files import decode_json
from luncosim_core.large_files import content_or_reference
from luncosim_core.studies import PassRate, StudyRates, StudyReport
from luncosim_core.text import read_source
from luncosim_runtime.evidence.sources import Sources
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import MANIFEST, Twin, twin_around
from luncosim_runtime.study.preparation import Study, files_under
from luncosim_runtime.study.store import sources_of
from luncosim_runtime.study.studyfile import STUDY_SUFFIX, read_study_file
from luncosim_runtime.verification import Plan
from luncosim_runtime.verification.fingerprints import digest
from luncosim_runtime.verification.relevance import unrelated_files


class _Kept(msgspec.Struct, frozen=True):
    sources: dict[str, str]
    rates: list[PassRate]


def fingerprint(study: Study) -> dict[str, str]:
    """To be taken before the runs. A file that changes during them ends the study."""
    files = (file for file in sources_of(study) if file.is_file())
    return Sources(study.assets).digests(((file.resolve(), content_or_reference(file)) for file in files), ())


def keep_rates(study: Study, sources: dict[str, str], outside: dict[str, str], report: StudyReport) -> None:
    """A study that was excused anything is a what-if. One run, as beside a search, is no rate."""
    if report.status == "finished" and not study.job.launch.allow:
        findings = report.requirements if report.planned > 1 else ()
        rates = [PassRate(it.name, it.passes, it.runs, it.interval) for it in findings if it.runs > 1]
        if found := report.worst:
            named = (it.name for it in study.requirements if found.requirement in (it.id, it.name))
            rates += (PassRate(name, int(found.status == "pass"), 1, worst=found.status) for name in named)
        sources = sources | Sources(study.assets).portable(outside)
        with suppress(OSError):  # the report then says that the study has not run
            write_whole(_file(study.assets.twin, study.file.path), msgspec.json.encode(_Kept(sources, rates)))


def studies_of(plan: Plan, assets: Assets) -> Iterator[StudyRates]:
    """Each study of the plan's cases. One that is not current has no rates, and says why."""
    twin, sources, cases = assets.twin, Sources(assets), {case.name: case for case in plan.all_cases}
    for file in files_under(twin.root, STUDY_SUFFIX) if (twin.root / MANIFEST).is_file() else ():
        if not file.resolve().is_relative_to(twin.root.resolve()) or twin_around(file).root != twin.root:
            continue
        study = StudyRates(file.name.removesuffix(STUDY_SUFFIX), sources.name(file), [])
        try:
            case = cases.get(plan.full_name(read_study_file(file).case.text()))
        except InputError:
            yield msgspec.structs.replace(study, lack="it cannot be read; `check` says why")
            continue
        if not case:
            continue
        try:
            kept = decode_json(read_source(_file(twin, file)).encode(), _Kept)
        except (InputError, msgspec.DecodeError):
            yield msgspec.structs.replace(study, lack="it has not been run to its end")
            continue
        read = {sources.name(it.resolve()) for it in set(plan.files) - unrelated_files(plan, case)}
        if changed := [*sources.changed(kept.sources), *sorted(read - set(kept.sources))]:
            yield msgspec.structs.replace(study, lack=f"{changed[0]} changed since it ran")
        else:
            yield msgspec.structs.replace(study, rates=kept.rates)


def _file(twin: Twin, study: Path) -> Path:
    return Store(twin).folder / "studies" / f"{digest(str(study.resolve()))}.rates"
