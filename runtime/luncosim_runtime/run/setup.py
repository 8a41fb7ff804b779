"""Everything that happens to a Launch before anything runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic
from luncosim_core.launch import Launch
from luncosim_runtime.preflight import Assembly, preflight
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.read import read_mission
from luncosim_runtime.scene.twin import Twin, find_scene
from luncosim_runtime.verification import Case, Monitors, Plan, load_plan

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Setup:
    launch: Launch
    assets: Assets
    assembly: Assembly
    plan: Plan
    monitors: Monitors
    until: float | None
    what_if: bool
    diagnostics: Sequence[Diagnostic]

    @property
    def name(self) -> str:
        return self.assembly.mission.scene.stem


def quietly(_step: str) -> None:
    pass


def plan_of(twin: Twin) -> Plan:
    return load_plan(twin.root, twin.sysml_paths())


def longest_until(cases: Iterable[Case], scene: Path) -> float | None:
    return max((case.until for case in cases if case.scene == scene and case.until is not None), default=None)


def set_up(launch: Launch, progress: Progress = quietly) -> Setup:
    """For a scene as the user names it. It judges the cases that name the scene and change nothing in it."""
    twin, scene = find_scene(launch.target)
    progress("reading the requirements")
    plan = plan_of(twin)
    cases = [case for case in plan.cases if case.scene == scene and not (case.set or case.variants)]
    return set_up_cases(launch, twin, scene, plan, cases, progress)


def set_up_cases(
    launch: Launch, twin: Twin, scene: Path, plan: Plan, cases: Sequence[Case], progress: Progress
) -> Setup:
    assets = Assets(twin, [Path(library) for library in launch.libraries])
    progress(f"composing {scene.name}")
    mission = read_mission(scene, assets, launch.values, launch.variants)
    assembly = preflight(mission, assets, launch, progress)
    monitors = Monitors(plan, cases, [port.info for port in assembly.ports], mission.tick_s, assembly.raisable)
    # Where the scene is broken, a measure's port may be missing for that reason alone.
    sound = all(diagnostic.severity != "error" for diagnostic in assembly.diagnostics)
    own = (dict(cases[0].set), dict(cases[0].variants)) if cases else ({}, {})
    return Setup(
        launch=launch,
        assets=assets,
        assembly=assembly,
        plan=plan,
        monitors=monitors,
        until=longest_until(plan.cases, scene) if launch.until is None else launch.until,
        what_if=(launch.values, launch.variants) != own,
        diagnostics=(*assembly.diagnostics, *plan.diagnostics, *(monitors.diagnostics if sound else ())),
    )
