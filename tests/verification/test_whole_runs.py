"""What `verify` makes of a script's commands and last words, and of one scene among several."""

import msgspec
import pytest

from judged import judged_twin, verified
from luncosim_core.commands.catalogue import command_types
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.run.setup import set_up
from luncosim_tui.cli import main
from twins import MODELS, command, prim, program, ticking

SCENE = ticking(0.25) + prim("W", program("K", "Gain.mo", "double inputs:u = 1"), program("P", "p.rhai"), kind="Xform")
GIVEN = {"name": "u", "choice": "a", "body": "sun", "origin": [0, 0, 0], "spec_json": "{}", "interval_s": 1}
GIVEN |= {"value": 2, "writes": [["u", 2]], "paused": False}


def twin_of(folder, script, measure="port: /W/K.y"):
    return judged_twin(folder, SCENE, {**MODELS, "p.rhai": script}, "s.x < 9", measure, 1)


def test_a_run_with_no_record_answers_each_command_as_one_with_a_record_does(tmp_path):
    sent = []
    for name, kind in command_types().items():
        if kind.casts_ray:  # a fault where there are no bodies
            continue
        fields = (it.name for it in msgspec.structs.fields(kind) if it.required)
        given = ", ".join(f"{it}: {msgspec.json.encode(GIVEN.get(it, '/W/K')).decode()}" for it in fields)
        sent.append(f'print(cmd("{name}", #{{{given}}}));')
    twin, replies = twin_of(tmp_path, f"fn on_start(me) {{ {' '.join(sent)} }}"), {True: [], False: []}
    for recorded, lines in replies.items():
        run = open_run(set_up(Launch(str(twin))), lines.append, recorded=recorded)
        assert not run.fault
        run.close() if recorded else run.simulation.close()
    assert replies[True] == replies[False] and len(replies[True]) >= len(sent)


@pytest.mark.parametrize(
    ("measure", "status"), [("count_of: bad", "inconclusive"), ("count_of: good", "pass"), ("port: /W/K.y", "pass")]
)
def test_an_event_from_on_stop_costs_only_the_measures_of_it(tmp_path, measure, status):
    script = 'fn on_start(me) { emit("good"); } fn on_stop(me) { emit("bad"); }'
    result = verified(twin_of(tmp_path, script, measure))
    assert (result.status, "on_stop" in result.reason) == (status, status != "pass")


def test_one_scenes_pass_names_the_cases_that_it_leaves_out(tmp_path, capsys):
    twin = twin_of(tmp_path, "fn on_start(me) {}")
    scene = twin / "scene.usda"
    assert "scene_only" not in command(capsys, "verify", scene)[1]["requirements"][0]
    (twin / "other.usda").write_text(scene.read_text().replace("u = 1", "u = 20"))
    case = (twin / "r.verify.yaml").read_text().replace("Trial", "Other").replace("scene.usda", "other.usda")
    (twin / "other.verify.yaml").write_text(case)
    (row,) = command(capsys, "verify", scene)[1]["requirements"]
    assert row["scene_only"] and row["reason"].endswith("left out: Other")
    main(["report", str(scene)])
    assert "| pass (other scenes' cases left out) |" in capsys.readouterr().out
