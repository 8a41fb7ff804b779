"""Everything that happens to a Launch before anything runs."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.launch import Launch
from luncosim_runtime.evidence.lookups import NotedAssets
from luncosim_runtime.evidence.store import Store
from luncosim_runtime.preflight import Assembly, preflight
from luncosim_runtime.scene.read import read_mission
from luncosim_runtime.scene.twin import Twin, find_scene
from luncosim_runtime.verification import AnyCase, Case, Monitors, Plan, ScriptedCase, plan_of

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Setup:
    launch: Launch
    assets: NotedAssets
    assembly: Assembly
    plan: Plan
    cases: Sequence[AnyCase]
    monitors: Monitors
    store: Store
    began_ns: int  # the wall clock before any of the scene was read
    until: float | None
    what_if: bool
    diagnostics: Sequence[Diagnostic]

    @property
    def name(self) -> str:
        return self.assembly.mission.scene.stem


def quietly(_step: str) -> None:
    pass


def set_up(launch: Launch, progress: Progress = quietly) -> Setup:
    """For a scene as the user names it. It judges the cases that name the scene and change nothing in it."""
    twin, scene = find_scene(launch.target)
    progress("reading the requirements")
    plan = plan_of(twin)
    cases: list[AnyCase] = [case for case in plan.cases if case.scene == scene and not (case.set or case.variants)]
    cases += [case for case in plan.scripted if case.scene == scene]
    return set_up_cases(launch, twin, scene, plan, cases, progress)


def set_up_cases(
    launch: Launch, twin: Twin, scene: Path, plan: Plan, cases: Sequence[AnyCase], progress: Progress
) -> Setup:
    began_ns = time.time_ns()
    measured = [case for case in cases if isinstance(case, Case)]
    assets = NotedAssets(twin, [Path(library) for library in launch.libraries])
    progress(f"composing {scene.name}")
    mission = read_mission(scene, assets, launch.values, launch.variants)
    assembly = preflight(mission, assets, launch, progress)
    monitors = Monitors(plan, measured, [port.info for port in assembly.ports], mission.tick_s, assembly.raisable)
    # Where the scene is broken, a measure's port may be missing for that reason alone.
    sound = all(diagnostic.severity != "error" for diagnostic in assembly.diagnostics)
    own = (dict(measured[0].set), dict(measured[0].variants)) if measured else ({}, {})
    return Setup(
        launch=launch,
        assets=assets,
        assembly=assembly,
        plan=plan,
        cases=cases,
        monitors=monitors,
        store=Store(twin, launch.evidence),
        began_ns=began_ns,
        until=plan.longest_until(scene) if launch.until is None else launch.until,
        what_if=(launch.values, launch.variants) != own,
        diagnostics=(
            *assembly.diagnostics,
            *plan.diagnostics,
            *([*monitors.diagnostics, *_absent_scripts(cases, assembly)] if sound else ()),
        ),
    )


def _absent_scripts(cases: Sequence[AnyCase], assembly: Assembly) -> Iterator[Diagnostic]:
    """Some other script's verdict must not count for the case."""
    for case in cases:
        if isinstance(case, ScriptedCase) and case.script and case.script not in assembly.scripts.files:
            message = (
                f"{case.scene.name} does not run {case.script.name}, the script of {case.name}; add it to the scene"
            )
            yield error("bad-case", message, case.location)
