"""One mission, with one override at one tick, through each door."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from luncosim_core.commands import SetPort
from luncosim_runtime.record.reader import Record
from luncosim_tui import client
from twins import command

TICK = 20  # a command sent here takes effect in the next tick
OVERRIDE = {"api_id": "/Tank", "name": "rate", "value": 9.0}
SCRIPT = f"""
fn on_tick(me) {{
    if sim_tick() == {TICK + 1} {{ cmd("SetPort", #{{api_id: "/Tank", name: "rate", value: 9.0}}); }}
}}
"""


async def operate(send):
    """The mission as commands by name. Gives its record's path."""

    async def reach(test):
        async with asyncio.timeout(60):
            while not test(status := await send("GetStatus")):
                await asyncio.sleep(0.01)
        return status

    await send("StepPhysics", steps=TICK)
    await reach(lambda status: status["tick"] == TICK)
    await send("SetPort", **OVERRIDE)
    await send("SetTimeTransport", playing=True, rate=100)
    return (await reach(lambda status: status["state"] == "finished"))["record"]


async def through_http(tank, capsys):
    code, served = command(capsys, "serve", tank, "--api", "0")
    assert code == 0
    api = served["api"]
    with client.attach(served["run"]) as run:
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {api['token']}"}, trust_env=False) as http:

            async def send(name, /, **params):
                body = {"type": "ExecuteCommand", "command": name, "params": params}
                reply = await http.post(httpx.URL(api["url"]).join("/api/commands"), json=body)
                return reply.raise_for_status().json()["data"]

            record = await operate(send)
        run.stop()
    return record


async def through_mcp(tank, mcp_client):
    tools = {
        "GetStatus": "get_status",
        "StepPhysics": "step_physics",
        "SetPort": "set_port",
        "SetTimeTransport": "set_time_transport",
    }
    async with mcp_client() as mcp:

        async def send(name, /, **params):
            return (await mcp.call_tool(tools[name], params)).structured_content["data"]

        assert not (await mcp.call_tool("load_scene", {"path": str(tank)})).is_error
        return await operate(send)


def through_python(tank):
    with client.start(tank) as run:
        run.step(TICK)
        run.call(SetPort(**OVERRIDE))
        run.play(rate=100)
        return run.wait(timeout=60).record


def in_this_process(tank):
    with client.load(tank) as run:
        run.step(TICK)
        run.call(SetPort(**OVERRIDE))
        return run.finish().record


def outcome(path):
    samples = client.read(path)
    with Record(Path(path)) as record:
        return {
            "status": record.meta["status"],
            "ports": {name: values.tolist() for name, values in samples.items()},
            "events": [(event.tick, event.name) for event in samples.events],
            "verdicts": [(row.id, row.status, row.observed) for row in record.verdicts()],
        }


def digest(path):
    with Record(Path(path)) as record:
        return record.meta["digest"]


def senders(path):
    with closing(sqlite3.connect(path)) as database:
        return [sender for (sender,) in database.execute("SELECT sender FROM commands WHERE name = 'SetPort'")]


async def test_every_door_gives_the_same_outcome(tank, write_tank, tmp_path, mcp_client, capsys):
    operated = {
        "http": await through_http(tank, capsys),
        "mcp": await through_mcp(tank, mcp_client),
        "python": through_python(tank),
        "in process": in_this_process(tank),
    }
    scripted = outcome(client.run(write_tank(tmp_path / "scripted", SCRIPT)).record)

    level = (2 * (TICK + 1) + 9 * (59 - TICK)) / 60
    assert scripted["status"] == "finished"
    assert scripted["verdicts"] == [("T1", "fail", pytest.approx(level))]
    assert (TICK + 1, "cmd:SetPort") in scripted["events"] and "full" in dict(scripted["events"]).values()
    for door, record in operated.items():
        assert outcome(record) == scripted, door
    # The script's record differs in one thing: its command's event has the script as its source.
    assert len({digest(record) for record in operated.values()}) == 1
    assert [senders(operated[door])[0].endswith(f"({door})") for door in ("mcp", "python")] == [True, True]
