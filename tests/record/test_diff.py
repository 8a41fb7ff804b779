"""Two records, side by side."""

import pytest

from luncosim_tui.cli import main
from twins import MODELS, command, program, run, wire, write_twin

SCENE = (
    program("Ramp", "Ramp.mo", "double outputs:y")
    + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double inputs:k = 1", "double outputs:y")
    + program("Pilot", "pilot.rhai")
)


def recorded(folder, seconds, name, scene=SCENE, **options):
    pilot = f'fn task(me) {{ seq([wait({seconds}), once(|me| emit("go")), once(|me| emit("{name}"))]) }}'
    return run(write_twin(folder, scene, MODELS | {"pilot.rhai": pilot}), 1, **options).record


def test_the_same_twin_in_another_folder_has_no_difference(tmp_path, capsys):
    code, found = command(capsys, "diff", recorded(tmp_path / "a", 0.5, "x"), recorded(tmp_path / "b", 0.5, "x"))
    assert code == 0
    assert {key for key, value in found.items() if value} == {"status", "digests"}


def test_ports_are_matched_by_name(tmp_path, capsys):
    a = recorded(tmp_path / "a", 0.5, "x")
    scene = program("Early", "Ramp.mo", "double outputs:y") + SCENE
    b = recorded(tmp_path / "b", 0.5, "x", scene, values={"/Gain.inputs:k": "2"}, seed=4)
    found = command(capsys, "diff", a, b)[1]
    assert [it["name"] for it in found["ports"]] == ["/Early.y"]
    assert {it["name"]: it["b"] for it in found["parameters"]} == {"seed": 4, "/Gain.inputs:k": "2"}
    assert found["divergence"]["name"].startswith("/Gain.")
    assert found["divergence"]["b"] == 2 * found["divergence"]["a"]


def test_an_edit_moves_adds_and_removes_events(tmp_path, capsys):
    records = recorded(tmp_path / "a", 0.5, "old"), recorded(tmp_path / "b", 0.25, "new")
    found = command(capsys, "diff", *records)[1]
    (source,) = found["sources"]
    assert source["name"] == "pilot.rhai" and "+fn task(me) { seq([wait(0.25)" in source["diff"]
    changes = {it["name"]: it["change"] for it in found["events"]}
    assert {"go": "moved", "old": "removed", "new": "added"}.items() <= changes.items()
    assert (found["divergence"]["kind"], found["divergence"]["time"]) == ("event", pytest.approx(0.25, abs=0.04))
    assert main(["diff", *records]) == 0
    assert "moved: go" in capsys.readouterr().out


def test_a_changed_verdict_comes_with_its_margins(tmp_path, capsys):
    files = {
        "model.sysml": """
            package P {
                requirement <'R1'> low { attribute y : ScalarValues::Real; require constraint { y <= 1.5 } }
                verification flight { objective { verify low; } }
            }
        """,
        "flight.verify.yaml": "case: P::flight\nscene: scene.usda\nuntil: 1\nmeasures:\n  low.y: {port: /Gain.y}\n",
    }
    twin = write_twin(tmp_path, SCENE, MODELS | files | {"pilot.rhai": "fn on_start(me) {}"})
    a = run(twin).record
    (twin / "scene.usda").write_text((twin / "scene.usda").read_text().replace("k = 1", "k = 2"))
    (verdict,) = command(capsys, "diff", a, run(twin).record)[1]["verdicts"]
    assert (verdict["a"]["status"], verdict["b"]["status"]) == ("pass", "fail")
    assert verdict["a"]["margin"] > 0 > verdict["b"]["margin"]


def test_a_missing_record_is_bad_input(tmp_path, capsys):
    assert command(capsys, "diff", tmp_path / "a", tmp_path / "b")[0] == 2
