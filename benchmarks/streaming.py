"""Whether the shipped mission keeps real time while ten HTTP clients each stream 1,000 ports at 10 Hz.

A copy of the mission is given constant ports, so that there are enough.
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from shutil import copytree
from urllib.parse import urlsplit

from luncosim_core.commands import Describe, Exit, GetStatus
from luncosim_core.launch import Launch
from luncosim_core.registry import ApiAccess, api_access, socket_path, start_run
from luncosim_runtime.scene.twin import find_scene

MISSION = "lander-rover"
CLIENTS = 10
PORTS = 1000
RATE_HZ = 10
SECONDS = 8.0


def listen(access: ApiAccess, ports: list[str]) -> float:
    """The samples that one client gets in each second."""
    headers = {"Authorization": f"Bearer {access.readonly_token}"}
    body = json.dumps({"type": "SubscribeTelemetry", "filter": {"ports": ports, "rate_hz": RATE_HZ}})
    arrivals: list[float] = []
    with closing(HTTPConnection(urlsplit(access.url).netloc, timeout=30)) as connection:
        connection.request("POST", "/api/commands", body, headers)
        connection.request("GET", json.load(connection.getresponse())["data"]["stream"], headers=headers)
        for line in (response := connection.getresponse()):
            if line == b"event: sample\n":
                assert len(json.loads(response.readline().removeprefix(b"data:"))["values"]) == PORTS
                arrivals.append(time.monotonic())
                if arrivals[-1] - arrivals[0] >= SECONDS:
                    break
    return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])


def padded_mission(folder: Path) -> Path:
    twin, scene = find_scene(MISSION)
    copy = copytree(twin.root, folder / "twin") / scene.relative_to(twin.root)
    ports = "".join(f"    double outputs:p{index} = {(index + 1) / 7}\n" for index in range(PORTS))
    copy.write_text(f'{copy.read_text()}\ndef Scope "Padding"\n{{\n{ports}}}\n')
    return copy


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run, client = start_run(Launch(str(padded_mission(Path(folder))), api=0, out=f"{folder}/run.lunrec"))
        try:
            while (status := client.call(GetStatus())).state == "loading":
                time.sleep(0.1)
            access = api_access(run)
            assert access
            assert status.state == "running", status.diagnostics
            names = [port.name for port in client.call(Describe()).ports]
            ports = sorted(names, key=lambda name: name.startswith("/Padding"))[:PORTS]
            first, began = client.call(GetStatus()).time, time.monotonic()
            with ThreadPoolExecutor(CLIENTS) as pool:
                rates = list(pool.map(listen, [access] * CLIENTS, [ports] * CLIENTS))
            pace = (client.call(GetStatus()).time - first) / (time.monotonic() - began)
        finally:
            client.call(Exit())
            while socket_path(run).exists():
                time.sleep(0.1)
            client.close()
    print(f"{CLIENTS} clients, {PORTS} ports each: {min(rates):.2f} to {max(rates):.2f} samples a second")
    print(f"the mission ran at {pace:.3f} times real time")


if __name__ == "__main__":
    main()
