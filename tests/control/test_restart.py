"""A scene is loaded again in its own process."""

import json
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from luncosim_core.commands import CommandError, Describe, GetPort, GetStatus, StepPhysics, Watch
from luncosim_core.commands.scenes import RestartScene
from luncosim_core.launch import Launch
from luncosim_core.registry import api_access
from luncosim_runtime.record.reader import Record
from luncosim_tui.client.local import LocalRun
from record.opened import served, status_when
from twins import prim, program, wire, write_twin

SCRIPT = 'fn on_start(me) { if get(me, "u") < 0 { throw "negative"; } emit("began", get(me, "u")); }'


def tap_twin(folder, source="/A.inputs:u"):
    scene = prim("A", "double inputs:u = 2", program("S", "s.rhai")) + prim("B", wire("inputs:x", source))
    return write_twin(folder, scene, {"s.rhai": SCRIPT})


def restarted(client, **changes):
    with suppress(CommandError):
        client.call(RestartScene(**changes))
    return status_when(client, lambda status: not status.progress and status.state != "loading")


def test_a_refused_scene_shows_its_wires_and_flies_once_it_is_mended(tmp_path):
    with served(Launch(str(tap_twin(tmp_path, "/A.inputs:typo")))) as client:
        assert client.call(GetStatus()).state == "refused"
        assert [bool(each.problem) for each in client.call(Describe()).wires] == [True]
        with pytest.raises(CommandError, match=r"RestartScene failed: .*typo"):
            client.call(RestartScene())
        again = client.call(GetStatus())
        assert (again.state, again.load) == ("refused", 1)
        tap_twin(tmp_path)
        mended = restarted(client)
        assert (mended.state, mended.load, mended.what_if, mended.diagnostics) == ("running", 2, False, [])
        assert [each.problem for each in client.call(Describe()).wires] == [""]


def test_only_a_sound_restart_replaces_the_run(tmp_path):
    out = tmp_path / "out" / "flight.lunrec"
    with served(Launch(str(tap_twin(tmp_path)), out=str(out))) as client:
        before = client.call(StepPhysics())
        revision = client.call(Watch()).requirements_revision
        for value, cause in (("much", "not a finite"), ("-1", "negative")):
            kept = restarted(client, values={"/A.inputs:u": value})
            assert (kept.load, kept.tick, kept.record, kept.what_if) == (0, before.tick, str(out), False)
            assert cause in kept.diagnostics[0].message
            assert cause in client.call(Watch(log_rows=1)).log[0].text
        tap_twin(tmp_path, "/Nowhere.outputs:y")
        assert restarted(client).diagnostics[0].code == "missing-prim"
        assert client.call(StepPhysics()).tick == before.tick + 1

        tap_twin(tmp_path)
        changed = restarted(client, values={"/A.inputs:u": "5"})
        assert (changed.load, changed.state, changed.tick, changed.what_if) == (1, "paused", 0, True)
        assert (changed.diagnostics, client.call(GetPort("/B", "x"))) == ([], 5)
        assert Path(changed.record).name == "flight-2.lunrec"
        assert client.call(Watch(requirements_revision=revision)).requirements is not None
        with Record(out) as first:
            assert (first.meta["status"], first.meta["ticks"]) == ("stopped", before.tick + 1)
        assert not restarted(client).what_if
    assert sorted(file.stem for file in out.parent.iterdir()) == ["flight", "flight-2", "flight-3"]


def test_a_stream_carries_on_and_its_ids_keep_counting(tmp_path):
    with served(Launch(str(tap_twin(tmp_path)), api=0)) as client:
        access = api_access(client.call(GetStatus()).run)
        request = urllib.request.Request(
            f"{access.url}/api/stream?ports=/B.x", headers={"Authorization": f"Bearer {access.token}"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as stream:
            lines = (line.decode().strip() for line in stream)

            def next_event():
                number = int(next(line for line in lines if line.startswith("id:"))[3:])
                return number, json.loads(next(line for line in lines if line.startswith("data:"))[5:])["value"]

            assert next_event() == (1, 2)
            restarted(client, values={"/A.inputs:u": "5"})
            assert next_event() == (2, 5)
            assert json.loads(next(line for line in lines if '"values"' in line)[5:])["values"] == [5]


def test_a_run_in_the_callers_process_says_that_it_cannot(tmp_path):
    run = LocalRun(Launch(str(tap_twin(tmp_path))))
    with pytest.raises(CommandError, match="load the scene again"):
        run.call(RestartScene())
    assert run.step().tick == 1
    run.close()
