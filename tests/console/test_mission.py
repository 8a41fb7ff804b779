import math
import random
from itertools import pairwise

import pytest
from msgspec.structs import replace
from pytest import approx

from console.console_pilot import SCREENS, TINY, console
from console.fake_run import FakeRun, describe
from luncosim_core.commands import CommandError
from luncosim_core.commands.mission import (
    Brief,
    BriefChecksum,
    Figure,
    Ground,
    ObjectiveBrief,
    ReadBrief,
    ReadScenery,
    Scenery,
    ScriptBrief,
    TaskNode,
    Waypoint,
    Zone,
)
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.launch import Launch
from luncosim_core.map_window import MapWindow, kept_on
from luncosim_core.readings import Decision, PortInfo, PortReading
from luncosim_runtime.run.scenery import MOST_TRIANGLES, scenery_of
from luncosim_runtime.run.setup import set_up
from luncosim_tui.console.mission import terrain
from luncosim_tui.console.mission.shapes import placed
from physics import stages
from twins import write_twin


def cube(x, y, z, half):
    return [(x + a, y + b, z + c) for a in (-half, half) for b in (-half, half) for c in (-half, half)]


# It rises by 0.1 along X, and by 0.2 along Z.
SLOPE = Ground([(x, 0.1 * x + 0.2 * z, z) for x in (-90, 90) for z in (-90, 90)], [(0, 1, 3), (0, 3, 2)])
SCENERY = Scenery(
    planar=True,
    bodies=[Figure("/M/Lander", [cube(0, 0, 0, 1.5)], True), Figure("/M/Rover", [cube(0, 0, 0, 0.5)], True)],
    ground=[SLOPE],
    zones=[Zone("keep_out", cube(-22, 1, 0, 3))],
    waypoints=[Waypoint("Crest", 30, None, 0), Waypoint("Crater", -32, None, 0)],
)
POLICY = ScriptBrief(
    "/M/Policy",
    "running",
    [
        TaskNode(0, "seq", "running"),
        TaskNode(1, 'wait_for("touchdown")', "complete"),
        TaskNode(1, "par_all", "running"),
        TaskNode(2, "wait(30)", "running", until=52),
        TaskNode(2, "wait_until(a.rhai:9)", "running", "condition a.rhai:9"),
        TaskNode(1, "once(a.rhai:12)", "pending"),
    ],
    [
        ObjectiveBrief("land", "Land softly", "complete", ""),
        ObjectiveBrief("survey", "Survey [b]it", "active", "event surveyed"),
    ],
)
ROUTE = Decision("route", "/M/Policy", "Which way round?", ("left", "right"), "left", 60)
POSE = {"position_x": 0, "position_y": 0, "position_z": 0, "quat_w": 1, "quat_x": 0, "quat_y": 0, "quat_z": 0}


class Mission(FakeRun):
    def __init__(self, *scripts):
        self.values = {f"{body.path}.{port}": value for body in SCENERY.bodies for port, value in POSE.items()}
        self.values |= {"/M/Lander.position_y": 1.5, "/M/Rover.position_x": 15, "/M/Rover.position_y": 2.5}
        super().__init__(describe([PortInfo(name, "out") for name in self.values]), "paused", tick=2400, time=40)
        self.briefs_sent, self.unknown = 0, None
        self.answers[ReadScenery] = SCENERY
        self.show(*scripts)

    def show(self, *scripts):
        checksum = self.answers.get(BriefChecksum, 0) + 1
        self.answers |= {BriefChecksum: checksum, ReadBrief: Brief(checksum, list(scripts))}
        self.advance(checksum > 1)

    def call(self, command):
        if self.unknown and isinstance(command, BriefChecksum | ReadBrief | ReadScenery):
            raise CommandError(self.unknown)
        self.briefs_sent += isinstance(command, ReadBrief)
        return super().call(command)

    def _frame(self, watch):
        values = list(self.values.values())
        return replace(super()._frame(watch), ports={slot: PortReading(values[slot]) for slot in watch.slots})


@pytest.mark.parametrize("screen", SCREENS)
async def test_the_mission_view(screen):
    async with console(Mission(POLICY), **SCREENS[screen]) as operator:
        await operator.press("6")
        await operator.sees("1 of 2 objectives", "complete Land softly", "Survey [b]it waits for event surveyed")
        await operator.sees("wait(30) 12 s left", "wait_until condition a.rhai:9")
        await operator.sees("Side", "Lander", "Rover", "Crest", "keep_out")
        assert operator.text.isascii() == (screen == "ascii")
        await operator.matches(f"mission-{screen}")
        await operator.press("m")
        await operator.sees("Above", terrain.SHADES, "Rover")
        await operator.matches(f"mission-above-{screen}")


async def test_a_question_takes_the_cursor_and_enter_starts_its_answer():
    run = Mission(POLICY)
    async with console(run, TINY) as operator:
        await operator.press("6")
        await operator.sees("wait(30)")
        run.show(replace(POLICY, decisions=[ROUTE]))
        await operator.sees("ASK route default left, 20 s left", "Which way round?", "choices: left | right")
        await operator.sees("enter answer")
        await operator.press("enter")
        await operator.sees("answer route")


async def test_a_question_that_two_scripts_ask_is_answered_for_one():
    other = ScriptBrief("/M/Other", "running", decisions=[replace(ROUTE, script="/M/Other")])
    async with console(Mission(other, replace(POLICY, decisions=[ROUTE]))) as operator:
        await operator.press("6")
        await operator.sees("ASK route")
        await operator.press("enter")
        await operator.sees("AnswerDecision name=route target=/M/Other choice=")


async def test_errors_have_their_file_and_line():
    problems = [Diagnostic("error", "a", text, "/twin/a.rhai", line) for text, line in (("no fuel", 7), ("no )", 3))]
    async with console(Mission(replace(POLICY, state="error", problems=problems))) as operator:
        await operator.press("6")
        await operator.sees("ERROR a.rhai:7: no fuel", "ERROR edit refused: a.rhai:3: no )")


async def test_a_long_tree_shows_its_active_node_and_scrolls():
    nodes = [TaskNode(1, f"wait({at})", "complete" if at < 200 else "pending") for at in range(400)]
    nodes[200] = TaskNode(1, "wait_for", "running", "event go")
    run = Mission(ScriptBrief("/M/Policy", "running", nodes))
    async with console(run) as operator:
        await operator.press("6")
        await operator.sees("event go", "wait(201)")
        await operator.press("end")
        await operator.sees("wait(399)", without=["event go"])
        await operator.press("escape")
        await operator.sees("event go")
        sent = run.briefs_sent
        run.advance(60)
        await operator.polls(15)
        assert run.briefs_sent == sent


async def test_a_script_is_named_when_its_own_row_has_scrolled_away():
    nodes = [TaskNode(0, f"wait({at})", "complete" if at < 40 else "running") for at in range(41)]
    async with console(Mission(replace(POLICY, nodes=nodes))) as operator:
        await operator.press("6")
        await operator.sees("wait(40)", "/M/Policy 44/44", without=["RUNNING"])
        await operator.press("home")
        await operator.sees("RUNNING /M/Policy", "─ 1/44")


async def test_the_map_follows_and_zooms():
    run = Mission(POLICY)
    async with console(run) as operator:
        await operator.press("6")
        await operator.sees("on all")
        await operator.press("f", "f")
        await operator.sees("┤ 1 m on Rover", without=["Lander"])
        await operator.press("Z", "Z", "Z")
        await operator.sees("┤ 10 m on Rover", "Lander")
        (rover,), (lander,) = (
            [line.index(it) + len(it) / 2 for line in operator.lines if it in line and "┤" not in line]
            for it in ("Rover", "Lander")
        )
        assert rover - lander == approx(15, abs=1)
        run.values |= {"/M/Rover.position_x": 70, "/M/Rover.position_y": 8}
        await operator.sees("Rover", without=["Lander"])


async def test_a_refusal_is_shown():
    run = Mission()
    run.unknown = "this record has format 1, which holds no script state"
    async with console(run) as operator:
        await operator.press("6")
        await operator.sees("This record has format 1")


def test_the_window_moves_only_when_a_body_nears_its_edge():
    window, moves = MapWindow("side", 80, 10, 1.0), 0
    for step in range(1000):
        body = (step / 10, 0, 0)
        before, window = window, kept_on(window, [body], fits=False)
        moves += window != before
        assert window.holds(body)
    assert moves == 3  # every 32 m


def test_a_fitted_window_does_not_swing_when_a_body_hovers():
    chance = random.Random(1)
    for height in (chance.uniform(1, 300) for _ in range(100)):
        windows = [MapWindow("side", 78, 9, 1.0).fitting([(0, height, 0), (0, 0, 0)])]
        for _ in range(30):
            windows.append(kept_on(windows[-1], [(0, height * chance.uniform(0.97, 1.03), 0), (0, 0, 0)], fits=True))
        assert sum(a != b for a, b in pairwise(windows)) <= 3


def test_the_ground_is_cut_at_the_depth_of_the_body_and_shaded_by_height():
    assert terrain.height_at(terrain.section([SLOPE], "side", 10), 30) == approx(0.1 * 30 + 0.2 * 10)
    assert terrain.height_at(terrain.section([SLOPE], "end", 30), -10) == approx(0.1 * 30 + 0.2 * 10)
    cells, heights = terrain.from_above([SLOPE], MapWindow("above", 21, 11, 1.0))
    assert heights == approx((-3, 3))  # 10 m each way along both
    assert (len(cells), cells[0, 0], cells[20, 10]) == (21 * 11, terrain.SHADES[0], terrain.SHADES[-1])


def test_a_part_turns_with_its_body():
    quarter = math.cos(math.pi / 4), 0, math.sin(math.pi / 4), 0
    assert next(placed([(1, 2, 0)], (10, 0, 0), quarter)) == approx((10, 2, -1))


def scenery(folder, *prims):
    return scenery_of(set_up(Launch(str(write_twin(folder, stages.world(*prims))))).assembly.mission)


def test_a_scene_gives_its_shapes_in_their_own_frames(tmp_path):
    zone = stages.prim("Sphere", "Zone", 'token lunco:triggerZone = "waypoint"')
    found = scenery(
        tmp_path,
        stages.ground(),
        stages.prim("Cube", "Roof", api=[stages.SOLID], at=(5, 6, 0)),
        stages.box("Crate", at=(3, 4, 0), turn=90, scale=(4, 2, 1)),
        stages.prim("Xform", "Gate", zone, at=(7, 1, 0)),
        stages.prim("Scope", "Stop", "double lunco:param:x = 9"),
    )
    assert {tuple(map(abs, corner)) for corner in found.bodies[0].parts[0]} == {(2, 1, 0.5)}
    assert found.waypoints == [Waypoint("Gate", 7, 1, 0), Waypoint("Stop", 9, None, 0)]
    cuts = terrain.section(found.ground, "side", 0)
    assert (terrain.height_at(cuts, 5), terrain.height_at(cuts, 5, below=4)) == (7, 0)
    cells = terrain.from_the_side(cuts, MapWindow("side", 1, 20, 0.5, (5, 0.5)))
    assert [row for row in range(3, 13) if (0, row) not in cells] == [3, 6, 7, 8, 9, 10]  # air, over and under the roof


def test_a_large_mesh_is_cut_down_and_keeps_its_shape(tmp_path):
    def height(x, z):
        return round(3 * math.sin(x / 20) + z / 10, 4)

    side = 101
    points = [(x, height(x, z), z) for x in range(-50, 51) for z in range(-50, 51)]
    corners = [side * a + b + step for a in range(100) for b in range(100) for step in (0, 1, side + 1, side)]
    mesh = stages.prim("Mesh", "Ground", *stages.mesh(points, [4] * 10_000, corners), api=[stages.SOLID])
    (ground,) = scenery(tmp_path, mesh, stages.ball("Ball", at=(0, 9, 0))).ground
    assert MOST_TRIANGLES / 4 < len(ground.triangles) <= MOST_TRIANGLES
    for z in (-48.5, 0.3, 31):
        cuts = terrain.section([ground], "side", z)
        assert [terrain.height_at(cuts, x) for x in range(-48, 49)] == approx(
            [height(x, z) for x in range(-48, 49)], abs=0.05
        )


async def test_enter_shows_the_map_alone_where_up_and_down_move_it():
    async with console(Mission(POLICY)) as operator:
        await operator.press("6")
        await operator.sees("wait(30)", "enter map")
        await operator.press("enter")
        await operator.sees("Rover", without=["wait(30)"])
        await operator.press("pageup")
        await operator.sees("panned", without=["Rover"])
        await operator.press("f", "escape")
        await operator.sees("on all", "Rover", "wait(30)")
