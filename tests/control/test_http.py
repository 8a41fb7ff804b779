"""Real background runs, reached over HTTP on a port of their own choosing."""

import json
import socket
import stat
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import pytest

from control.test_background import PATIENCE_S, background, eventually, reaches
from luncosim_core.client import LENGTH, Client, Response, dial
from luncosim_core.commands import CommandError, GetStatus, SetTimeTransport
from luncosim_core.registry import api_access, errors_path, socket_path, token_path
from luncosim_runtime.control.handlers import TABLE
from luncosim_runtime.control.server.http_api import MOST_CONNECTIONS, MOST_STREAMS
from twins import command, prim, program, write_twin

SCENE = prim("Valve", "double inputs:open = 1", "double outputs:size = 2") + program("Policy", "policy.rhai")
SCRIPT = f'fn on_tick(me) {{ emit("beat", "{"x" * 2000}"); }}'  # enough to fill a socket's buffers


class Api:
    def __init__(self, name, client):
        self.name, self.client, self.access = name, client, api_access(name)
        self.port = urlsplit(self.access.url).port

    @contextmanager
    def open(self, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.access.token}"} | headers
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, data, headers)
            with connection.getresponse() as response:
                yield response

    def ask(self, path, body=None, **headers):
        with self.open(path, body, **headers) as response:
            return response.status, json.load(response)

    def send(self, name, params=None, **headers):
        return self.ask("/api/commands", {"type": "ExecuteCommand", "command": name, "params": params}, **headers)


def messages(response):
    fields = {}
    for line in response:
        key, _, value = line.decode().strip().partition(": ")
        fields[key] = value
        if not key:
            yield fields["event"], json.loads(fields["data"])


def twin(folder):
    return write_twin(folder, SCENE, {"policy.rhai": SCRIPT})


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with background(twin(tmp_path_factory.mktemp("twin")), api=0) as (name, client):
        reaches(client, "running")
        yield Api(name, client)


def test_commands_and_queries_share_one_envelope(api):
    accepted = 200, {"data": {"accepted": True}}
    assert api.send("Ping") == accepted
    writes = {"target": "/Valve", "writes": [["open", 3]], "seq": 1, "tick": 5, "producer_id": 9}
    assert api.send("SetPorts", writes) == accepted
    assert api.send("StepPhysics", {"hold": True, "steps": 1})[1]["data"]["state"] == "paused"
    assert api.send("GetPort", {"api_id": "/Valve", "name": "open"}) == (200, {"data": 3})
    assert api.send("StepPhysics", {"hold": False})[1]["data"]["state"] == "running"
    assert api.ask("/api/health")[1]["status"] == "ok"


def test_the_schema_is_the_whole_table(api):
    _, schema = api.ask("/api/commands/schema")
    assert api.ask("/api/commands", {"type": "DiscoverSchema"}) == (200, {"data": schema})
    fields = {each["name"]: each["fields"] for each in schema["commands"]}
    assert sorted([*fields, *schema["queries"]]) == sorted(schema["schemas"]) == sorted(TABLE)
    assert {"name": "value", "type_name": "float"} in fields["SetPort"]
    assert schema["schemas"]["GetPort"]["input"]["required"] == ["api_id", "name"]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ({"command": "Pign"}, 400, "did you mean Ping"),
        ({"command": "GetPort", "params": {"api_id": "/No", "name": "x"}}, 404, "no entity"),
        ({"command": "SetPort", "params": {"hold_secs": 1}}, 422, "hold_secs is not supported"),
        ({"command": "Ping", "params": []}, 422, "params"),
        ({"type": "SubscribeTelemetry", "filter": {"ports": ["/Valve.sise"]}}, 422, "did you mean /Valve.size"),
        ({"type": "SubscribeTelemetry", "filter": {"rate_hz": 0}}, 422, "rate_hz"),
        ({"type": "UnsubscribeTelemetry", "id": 999}, 404, "no such subscription"),
        pytest.param(b"{", 400, "not JSON", id="broken"),
        pytest.param(b" " * (2**20 + 1), 413, "at most", id="oversized"),
    ],
)
def test_a_refusal_has_its_code_in_the_status_and_the_body(api, body, code, words):
    status, reply = api.ask("/api/commands", body)
    assert status == reply["error_code"] == code
    assert words in reply["error"]


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wröng"}, 401),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_strangers_are_refused_on_every_route(api, headers, code):
    assert api.send("Exit", **headers)[0] == code
    for path in ("health", "ready", "diagnostics", "stream", "commands/schema"):
        assert api.ask(f"/api/{path}", **headers)[0] == code


def test_a_read_only_client_cannot_change_the_run(api):
    reader = {"Authorization": f"Bearer {api.access.readonly_token}"}
    assert api.send("RunRhai", {"code": "1 + 1"}, **reader)[1]["data"]["value"] == 2
    for name, params in [
        ("Exit", {"force": True}),
        ("StepPhysics", {}),
        ("SetTimeTransport", {"rate": 2}),
        ("RereadTwin", {}),
        ("ReloadScript", {}),
        ("SetPort", {"api_id": "/Valve", "name": "open", "value": 0}),
        ("RunRhai", {"code": 'emit("x")'}),
    ]:
        assert api.send(name, params, **reader)[0] == 403, name
    with (
        closing(Client(socket_path(api.name), readonly=True)) as client,
        pytest.raises(CommandError, match="only"),
    ):
        client.call(SetTimeTransport(rate=2))
    assert api.client.call(GetStatus()).rate == 1


def test_a_subscription_configures_a_stream_and_ends_it(api):
    wanted = {"names": ["/Valve.size"], "min_severity": "Critical", "rate_hz": 50}
    made = api.ask("/api/commands", {"type": "SubscribeTelemetry", "filter": wanted})[1]["data"]
    with api.open(made["stream"]) as response:
        stream = messages(response)
        assert [port["name"] for port in next(stream)[1]] == ["/Valve.size"]
        assert next(data for kind, data in stream if kind == "sample")["values"] == [2]
        api.ask("/api/commands", {"type": "UnsubscribeTelemetry", "id": made["id"]})
        assert "event" not in {kind for kind, _ in stream}


def test_clients_are_bounded_and_idle_ones_do_not_lock_the_owner_out(api):
    with ExitStack() as held:
        statuses = [held.enter_context(api.open("/api/stream?names=none")).status for _ in range(MOST_STREAMS + 1)]
        assert (statuses[0], statuses[-1]) == (200, 429)
        address = "127.0.0.1", api.port
        idle = [held.enter_context(socket.create_connection(address, PATIENCE_S)) for _ in range(MOST_CONNECTIONS)]
        assert api.send("Ping")[0] == api.send("Ping")[0] == 200
        assert idle[0].recv(1) == b""

    def is_free():
        with api.open("/api/stream") as response:
            return response.status == 200

    eventually(is_free)


def test_a_malformed_request_leaves_no_token_in_the_log(api):
    with socket.create_connection(("127.0.0.1", api.port), PATIENCE_S) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {api.access.token}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert errors_path(api.name).read_text() == ""


def test_a_client_that_does_not_read_holds_nothing_up_and_misses_no_event(tmp_path):
    with background(twin(tmp_path), api=0, until=100) as (name, client):
        reaches(client, "running")
        api = Api(name, client)
        with api.open("/api/stream?ports=/Valve*&names=beat") as response:
            client.call(SetTimeTransport(rate=10_000))
            last = reaches(client, "finished").tick
            ticks = []
            for kind, data in messages(response):
                if kind == "event":
                    ticks.append(data["tick"])
                elif kind == "status" and data["state"] == "finished":
                    break
        assert ticks == list(range(ticks[0], last + 1))
        assert ticks[0] <= 1
        with api.open("/api/stream", **{"Last-Event-ID": "100"}) as response:
            assert next(data for kind, data in messages(response) if kind == "event")["tick"] == ticks[100]


def test_serve_gives_the_tokens_and_stays_up_until_it_is_stopped(tmp_path, capsys):
    _, reply = command(capsys, "serve", twin(tmp_path), "--api", 0, "--until", 0.1)
    try:
        api, file = Api(reply["run"], None), Path(reply["api"]["token_file"])
        assert json.loads(file.read_text()) == reply["api"]
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        eventually(lambda: api.send("GetStatus")[1]["data"]["state"] == "finished")
        code, refused = command(capsys, "serve", tmp_path, "--api", api.port)
        assert code == 2
        assert f"port {api.port}: address already in use" in refused["diagnostics"][0]["message"]
        assert api.send("Exit", {"force": False}) == (200, {"data": {"accepted": True}})
        eventually(lambda: not socket_path(api.name).exists())
    finally:
        command(capsys, "stop", reply["run"])
    assert not token_path(api.name).exists()
    assert api.access.token.encode() not in Path(reply["record"]).read_bytes()


@pytest.mark.parametrize(("path", "name"), [("ready", "GetReadiness"), ("diagnostics", "GetBrokenConnections")])
def test_a_route_stands_for_its_query(api, path, name):
    status, reply = api.ask(f"/api/{path}")
    assert status == 200
    assert reply["data"].keys() == api.send(name)[1]["data"].keys()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"command": "Exit", "command": "Ping"}', 422, "`command` twice"),
        ('{"command": "SetTimeTransport", "params": {"rate": 2, "rate": 3}}', 422, "`rate` twice"),
        ('{"command": "StepPhysics", "parms": {"steps": 5}}', 422, "`parms`"),
        (f'{{"command": "EmitEvent", "params": {{"name": "big", "value": {10**30}}}}}', 422, "beyond 64 bits"),
        ('{"command": "Ping"}'.encode("utf-16"), 400, "not UTF-8"),
    ],
)
def test_a_doubtful_body_is_refused_and_one_saved_on_windows_is_not(api, body, status, cause):
    code, reply = api.ask("/api/commands", body)
    assert code == status and cause in reply["error"]
    assert api.ask("/api/commands", '\ufeff{"command": "Ping"}\r\n'.encode())[0] == 200


@pytest.mark.parametrize("frame", [b"\0\0\0\0", b"\0\0\0\1\xc1", b"\0\0\0\1\x90", b"\xff\xff\xff\xff"])
def test_the_socket_says_why_it_hangs_up(api, frame):
    with dial(socket_path(api.name), PATIENCE_S) as connection, connection.makefile("rb") as replies:
        connection.sendall(frame)
        assert "request" in msgspec.msgpack.decode(replies.read()[LENGTH.size :], type=Response).error
    assert api.send("Ping")[0] == 200
