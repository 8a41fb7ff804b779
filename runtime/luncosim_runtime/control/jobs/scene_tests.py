"""Runs scenes to the verdicts that their own scripts give, by LunCoSim's rules."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError, InputError, Location, error
from luncosim_core.launch import Launch, SceneResult
from luncosim_core.readings import LogLine
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Plans, Progress, Setup, set_up
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.twin import MANIFEST, find_twin
from luncosim_runtime.verification import ScriptedCase
from luncosim_runtime.verification.skipped import SKIPPED

_ESCAPE_CHECK_TICKS = 60
_LEAST_PADDING = 100.0
_GIVES_VERDICT = {"report_verdict", "fail_fast", "expect_runtime_fault"}
_MOST_OUTPUT_LINES = 2000


def scene_tests(
    targets: Sequence[str], launch: Launch, max_ticks: int, channel: str, progress: Progress
) -> Iterator[SceneResult]:
    plans = Plans()
    for target in targets or [""]:
        is_twin = not target or Path(target).is_dir() or Path(target).name == MANIFEST
        scenes = _scenes_of(target, channel) if is_twin else [(target, "")]
        tested = 0
        for scene, own_channel in scenes:
            try:
                setup = set_up(replace(launch, target=scene), progress, plans)
                if is_twin and own_channel is None and not _gives_verdict(setup):
                    continue
                progress(f"testing {setup.name}")
                result = _test(scene, with_dangling_wires_allowed(setup), max_ticks, channel or own_channel or "")
            except InputError as problem:
                result = SceneResult(scene, "NO-VERDICT", "it was refused", diagnostics=list(problem.diagnostics))
            tested += 1
            yield result
        if not tested:
            message = "no scene here has a script that gives a verdict; call report_verdict in one"
            raise InputError(error("no-tests", message, Location(str(find_twin(target).root))))


def _scenes_of(target: str, channel: str) -> list[tuple[str, str | None]]:
    """One that the manifest lists comes once for each verdict channel of its cases."""
    twin = find_twin(target)
    channels: dict[str, dict[str | None, None]] = {str(scene): {} for scene in twin.scenes()}
    for case in twin.manifest.verification.cases:
        channels.setdefault(str(twin.inside(case.scene)), {})[channel or case.verdict_channel] = None
    return [(scene, own) for scene, listed in channels.items() for own in listed or {None: None}]


def _gives_verdict(setup: Setup) -> bool:
    """A scene that is refused might, so it is not passed over."""
    scripts = setup.assembly.scripts
    calls = {call.name for parsed in scripts.parsed.values() for script in parsed for call in script.calls}
    refused = any(item.severity == "error" for item in setup.diagnostics)
    return refused or bool(calls & _GIVES_VERDICT or scripts.strings & {"PASS", "FAIL"})


def with_dangling_wires_allowed(setup: Setup) -> Setup:
    """A test may be about a broken wire, so it runs without that wire and is judged on it afterwards."""
    dangling = setup.assembly.dangling
    softened = [replace(item, severity="warning") if item in dangling else item for item in setup.diagnostics]
    return replace(setup, diagnostics=[*setup.plan.skipped, *(item for item in softened if item.code != SKIPPED)])


def _test(scene: str, setup: Setup, max_ticks: int, channel: str) -> SceneResult:
    output: list[str] = []

    def note(line: LogLine) -> None:
        if line.kind == "print" and len(output) < _MOST_OUTPUT_LINES:
            output.append(line.text)

    run = open_run(setup, note)
    run.counts = False
    _advance(run, channel, lambda: 0 if run.authored.said(channel) and not run.authored.expected_faults else max_ticks)
    result, reason = run.authored.judge(channel, run.fault)
    outcome = run.close(with_events=False)
    return SceneResult(
        scene, result, reason, run.clock.tick, run.clock.time, run.wall_s, str(outcome.record), output, run.diagnostics
    )


def to_case_end(run: Run, case: ScriptedCase) -> None:
    """A test stops at its first PASS. A case runs on, since the script may yet take it back."""
    _advance(run, case.channel, lambda: run.last_tick_of(case))


def _advance(run: Run, channel: str, last_tick: Callable[[], int]) -> None:
    run.pauses_on_verdict = True
    bounds = _bounds(run.setup.assembly.mission.mechanics)
    while (left := last_tick() - run.clock.tick) > 0 and not (run.fault or run.simulation.terminated):
        if (said := run.authored.said(channel)) and said.value == "FAIL":
            return
        run.advance(min(_ESCAPE_CHECK_TICKS - run.clock.tick % _ESCAPE_CHECK_TICKS, left))
        if bounds is not None:
            _check_escape(run, bounds)


def _bounds(mechanics: Mechanics) -> Values | None:
    """The corners of the static geometry's box, padded as LunCoSim pads it."""
    shapes = [collider.shape for collider in mechanics.colliders if not collider.body and not collider.zone]
    is_endless = mechanics.central or any(shape.kind in ("plane", "terrain") for shape in shapes)
    if not shapes or not mechanics.bodies or is_endless:
        return None
    points = [point for shape in shapes for point in shape.points]
    for shape in shapes:
        reach = np.array(shape.half_size) @ np.abs(shape.pose.axes)
        points += [] if shape.points else [shape.pose.position - reach, shape.pose.position + reach]
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    extent = float((high - low).max())
    padding = max(0.1 * extent, _LEAST_PADDING)
    return np.array([low - padding, high + padding + (0, 10 * extent, 0)])


def _check_escape(run: Run, bounds: Values) -> None:
    assembly, cells = run.setup.assembly, run.simulation.table.cells
    for body in assembly.mission.mechanics.bodies:
        position = np.array([cells[assembly.physics_slots[body.path, "out", f"position_{axis}"]] for axis in "xyz"])
        if (position < bounds[0]).any() or (position > bounds[1]).any():
            message = "has left the space around the static geometry; check its forces, or widen the ground"
            run.fail(FaultError("physics-body-escaped", body.path, message, body.origin.locate()))
