"""All that a report draws on: the coverage, the baselines, the studies and the records."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from luncosim_core.commands.timeline import PlanTimeline
from luncosim_core.coverage import Coverage
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.versions import version
from luncosim_runtime.evidence.plots import plots_of
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.record.series import SeriesRecord
from luncosim_runtime.record.timeline import timeline_of
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import Twin, bundled_twin
from luncosim_runtime.study.pass_rates import studies_of
from luncosim_runtime.verification import Plan
from luncosim_tui.reports.as_html import html
from luncosim_tui.reports.baselines import Baseline, read_baseline, rows_of
from luncosim_tui.reports.margins import THIN_PERCENT
from luncosim_tui.reports.portable import portable
from luncosim_tui.reports.review import Review
from luncosim_tui.reports.revision import revision_of

_TIMELINE_COLUMNS = 200


def review_of(options: Namespace, launch: Launch, twin: Twin, plan: Plan, coverage: Coverage) -> Review:
    libraries, bundled = [Path(library) for library in launch.libraries], bundled_twin().root
    folders = {Path.home(): "~/", bundled: "", **dict.fromkeys(libraries, "lunco://")}
    shown = portable(coverage, folders | {Store(twin, launch.evidence).folder: "", twin.root: ""})
    revision = revision_of(twin.root, [*plan.files, *(case.scene for case in plan.all_cases)])
    written = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return Review(
        shown,
        Baseline(options.baseline or "", twin.manifest.version, revision, written, rows_of(shown)),
        read_baseline(baselines_home(launch, twin), options.since) if options.since else None,
        [portable(study, folders) for study in studies_of(plan, Assets(twin, libraries))],
        THIN_PERCENT if options.thin is None else options.thin,
        twin.mission.stem if twin.mission else "",
        f"luncosim-tui {version('luncosim-tui')}",
    )


def baselines_home(launch: Launch, twin: Twin) -> Path:
    """The shipped Twin belongs to the installation, so its baselines go with its evidence."""
    return Store(twin, launch.evidence).folder if twin.root == bundled_twin().root else twin.root


def illustrated(review: Review, plan: Plan, coverage: Coverage) -> str:
    """The HTML. `coverage` says where the records are, which the review's own does not."""
    evidence, shown = (
        [found for entry in it.entries for found in entry.evidence] for it in (coverage, review.coverage)
    )
    return html(review, dict(zip(shown, plots_of(plan, evidence), strict=True)), dict(_timelines(coverage)))


def _timelines(coverage: Coverage) -> Iterator[tuple[str, PlanTimeline]]:
    current = (it for entry in coverage.entries for it in entry.evidence if it.record and it.result.status != "stale")
    for case, found in {it.result.case: it for it in current}.items():
        with suppress(InputError), SeriesRecord(Path(found.record)) as record:
            is_that_run = record.meta.get("digest") == found.digest
            if is_that_run and (timeline := timeline_of(record, _TIMELINE_COLUMNS)).activities:
                yield case, timeline
