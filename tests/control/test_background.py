"""Real background processes, reached through their sockets."""

import os
import pty
import select
import signal
import socket
import stat
import struct
import subprocess
import sys
import time
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path

import pytest

from luncosim_core.client import Client, Request, pack
from luncosim_core.commands import (
    CommandError,
    Describe,
    Exit,
    GetPort,
    GetStatus,
    ReleasePort,
    SetPort,
    SetTimeTransport,
    StepPhysics,
    Watch,
)
from luncosim_core.commands.shifts import TakeControl
from luncosim_core.launch import Launch
from luncosim_core.registry import fate_of, is_listening, live_runs, socket_path, start_run
from luncosim_runtime.record.reader import Record
from twins import command, run, write_twin

PATIENCE_S = 60
SCENE = """
    def Scope "Tap"
    {
        float outputs:rate = 2
    }
    def Scope "Tank" (prepend apiSchemas = ["LunCoProgramAPI"])
    {
        uniform asset info:sourceAsset = @Tank.mo@
        float inputs:rate.connect = </Tap.outputs:rate>
        float outputs:level
    }
"""
TANK = """
    model Tank
      input Real rate;
      output Real level(start = 0, fixed = true);
    equation
      der(level) = rate;
      assert(level > -1, "drained");
    end Tank;
"""


def eventually(probe):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def reaches(client, state):
    return eventually(lambda: (status := client.call(GetStatus())).state == state and status)


@contextmanager
def background(target, **options):
    name, client = start_run(Launch(str(target), **options))
    try:
        yield name, client
    finally:
        client.close()
        with suppress(ConnectionError), closing(Client(socket_path(name))) as again:
            again.call(Exit())
        eventually(lambda: not socket_path(name).exists())


@pytest.fixture
def tank(tmp_path):
    return write_twin(tmp_path, SCENE, {"Tank.mo": TANK})


def test_a_paced_watched_and_paused_run_has_the_headless_digest(tank):
    with background(tank, until=30) as (_, client):
        reaches(client, "running")
        client.call(StepPhysics(steps=3))
        slots = list(range(len(client.call(Describe()).ports)))
        client.call(SetTimeTransport(playing=True, rate=200))
        eventually(lambda: client.call(Watch(slots=slots, history=8)).status.state == "finished")
        path = client.call(GetStatus()).record
    with Record(Path(path)) as record:
        assert (record.meta["status"], record.meta["what_if"]) == ("finished", False)
        assert record.meta["digest"] == run(tank, 30).digest


def test_an_override_beats_the_wire_until_it_is_released_and_makes_a_what_if(tank):
    with background(tank) as (_, client):
        reaches(client, "running")
        assert not client.call(StepPhysics()).what_if
        client.call(SetPort("/Tank", "rate", 60.0))
        assert client.call(StepPhysics()).what_if
        before = client.call(GetPort("/Tank", "level"))
        client.call(ReleasePort("/Tank", "rate"))
        client.call(StepPhysics())
        assert client.call(GetPort("/Tank", "level")) - before == pytest.approx(1)
        assert client.call(GetPort("/Tank", "rate")) == 2
        lines = client.call(Watch(log_rows=9, log_filter="Port")).log
        assert [line.text.split()[0] for line in lines] == ["SetPort", "ReleasePort"]


def test_bad_commands_are_refused_and_the_run_goes_on(tank):
    refusals = [
        ("SetProt", {}, 400, "did you mean SetPort"),
        ("GetPort", {"api_id": "/Nowhere", "name": "x"}, 404, "no entity"),
        ("GetPort", {"api_id": "/Tank", "name": "levle"}, 422, "did you mean level"),
        ("SetPort", {"api_id": "/Tank", "name": "level", "value": 1}, 422, "output"),
        ("SetPort", {"api_id": "/Tank", "name": "rate", "value": float("nan")}, 422, "finite"),
        ("SetTimeTransport", {"rate": 0}, 422, "rate"),
        ("DetachJoint", {"target": "/Tank"}, 422, "not a joint"),
        ("Watch", {"slots": [99]}, 422, "slots"),
    ]
    with background(tank) as (_, client):
        reaches(client, "running")
        for name, parameters, code, words in refusals:
            with pytest.raises(CommandError, match=words) as refusal:
                client.call_by_name(name, parameters)
            assert refusal.value.code == code
        status = client.call(GetStatus())
        assert (status.state, status.what_if) == ("running", False)


def test_a_fault_pauses_the_run_for_inspection(tank):
    with background(tank, values={"/Tap.outputs:rate": "-10"}) as (_, client):
        (fault,) = reaches(client, "fault").diagnostics
        assert "/Tank" in fault.message and "drained" in fault.message and fault.file.endswith("Tank.mo")
        assert client.call(GetPort("/Tank", "level")) == pytest.approx(-1, abs=0.2)
        with pytest.raises(CommandError, match="cannot go on"):
            client.call(SetTimeTransport(playing=True))


def test_a_client_that_never_reads_does_not_hold_up_the_run(tank):
    with background(tank, until=20) as (name, client), socket.socket(socket.AF_UNIX) as deaf:
        reaches(client, "running")
        with chdir(socket_path(name).parent):
            deaf.connect(socket_path(name).name)
        deaf.sendall(pack(Request("Describe")) * 5000)
        client.call(SetTimeTransport(rate=100))
        assert reaches(client, "finished").tick == 1200


def test_serve_runs_and_stop(tank, capsys):
    code, served = command(capsys, "serve", tank)
    try:
        assert code == 0
        assert not stat.S_IMODE(socket_path(served["run"]).stat().st_mode) & 0o077
        assert served["run"] in [status["run"] for status in command(capsys, "runs")[1]["runs"]]
    finally:
        assert command(capsys, "stop", served["run"]) == (0, {"status": "ok", "stopped": [served["run"]]})
    assert served["run"] not in [status.run for status in live_runs()]
    with Record(Path(served["record"])) as record:
        assert record.meta["status"] == "stopped"
    assert command(capsys, "stop", served["run"])[0] == 2


def test_call_sends_typed_parameters_from_a_shell(tank, capsys):
    with background(tank) as (name, client):
        reaches(client, "running")
        assert command(capsys, "call", "SetPort", "api_id=/Tank", "name=rate", "value=7", "--run", name)[0] == 0
        client.call(StepPhysics())
        assert command(capsys, "call", "GetPort", "api_id=/Tank", "name=rate") == (0, {"status": "ok", "data": 7})
        assert command(capsys, "call", "GetPort", "api_id=/Tank")[0] == 2


def test_serve_reports_what_preflight_refuses(tank, capsys):
    code, report = command(capsys, "serve", tank, "--set", "/Tank.inputs:raet=1")
    assert (code, report["diagnostics"][0]["code"]) == (2, "unknown-input")
    eventually(lambda: not live_runs())


def test_a_finished_run_ends_its_process_when_no_one_is_attached(tank):
    with background(tank, until=0.1) as (name, client):
        reaches(client, "finished")
        client.close()
        eventually(lambda: not socket_path(name).exists())


def test_the_bare_command_starts_its_own_runtime_and_loads_no_engine(tank):
    program = (
        "import sys; from luncosim_tui.cli import main; code = main([]);"
        "print('ended', code, sorted({'numpy', 'pxr', 'casadi', 'pint', 'pymunk'} & set(sys.modules)))"
    )
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    screen = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0.05)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-c", program], cwd=tank, env=environment, **terminal) as console:
        try:
            eventually(lambda: shows(b"Tank.level"))
            os.write(ours, b"qs")
            eventually(lambda: shows(b"ended 0 []"))
        finally:
            console.kill()
    os.close(ours)
    os.close(theirs)
    assert not live_runs()


def test_closing_the_terminal_leaves_the_run_going_and_frees_control(tank):
    program = "import os, signal; signal.signal(signal.SIGHUP, signal.SIG_DFL); "  # nohup's choice is inherited
    program += "from luncosim_tui.cli import main; os.login_tty(0); main(['--as', 'day'])"
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    screen, terminal = b"", dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-c", program], cwd=tank, env=environment, **terminal) as console:
        try:
            while b"Tank.level" not in screen:
                assert select.select([ours], [], [], PATIENCE_S)[0], screen
                screen += os.read(ours, 65536)
            (held,) = live_runs()
        finally:
            os.close(theirs)
            os.close(ours)
        console.wait(PATIENCE_S)
    with closing(Client(socket_path(held.run))) as client:
        try:
            left = eventually(lambda: not (status := client.call(GetStatus())).controller and status)
            eventually(lambda: client.call(GetStatus()).tick > left.tick)
        finally:
            client.call(Exit())
    assert held.controller.endswith("(day)")
    eventually(lambda: not live_runs())


def test_stop_respects_control_unless_it_is_forced(tank, capsys):
    with background(tank) as (name, client), closing(Client(socket_path(name), operator="day")) as day:
        reaches(client, "running")
        day.call(TakeControl())
        code, report = command(capsys, "stop", name, "--as", "night")
        assert (code, report["stopped"]) == (2, []) and "(day) holds control" in report["diagnostics"][0]["message"]
        assert command(capsys, "call", "StepPhysics", "--run", name, "--as", "day")[0] == 0
        assert command(capsys, "stop", name, "--force")[0] == 0
        eventually(lambda: "stopped from elsewhere" in fate_of(name))


def test_a_killed_run_is_told_from_one_that_was_stopped(tank):
    name, client = start_run(Launch(str(tank)))
    with closing(client):
        reaches(client, "running")
        os.kill(process_of(client), signal.SIGKILL)
        eventually(lambda: not is_listening(name))
    assert "was killed" in fate_of(name)
    assert not live_runs()
    assert "was killed" in fate_of(name)


def process_of(client):
    """The run's own `listen` on the socket that it was handed has made it the peer."""
    with socket.socket(socket.AF_UNIX) as probe, chdir(socket_path("").parent):
        probe.connect(socket_path(client.call(GetStatus()).run).name)
        pid = struct.unpack("iII", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    assert pid != os.getpid()
    return pid
