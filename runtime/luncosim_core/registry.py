"""Starts and finds background runs. Each listens on a socket in a folder that only its owner can enter."""

import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import chdir, closing, suppress
from pathlib import Path

import msgspec

from luncosim_core.client import Client
from luncosim_core.commands import GetStatus, Ping
from luncosim_core.diagnostics import InputError, advice, error
from luncosim_core.folders import state_folder
from luncosim_core.launch import Launch
from luncosim_core.readings import RunStatus

_SERVER = "luncosim_runtime.control.server"
_POLL_S = 0.02


class ApiAccess(msgspec.Struct, frozen=True):
    url: str
    token_file: str
    token: str
    readonly_token: str


def socket_path(run: str) -> Path:
    return state_folder("live") / f"{run}.sock"


def errors_path(run: str) -> Path:
    return state_folder("live") / f"{run}.log"


def token_path(run: str) -> Path:
    return state_folder("live") / f"{run}.token"


def api_access(run: str) -> ApiAccess | None:
    """None unless the run serves HTTP. It is there once the run has answered a request."""
    try:
        return msgspec.json.decode(token_path(run).read_bytes(), type=ApiAccess)
    except FileNotFoundError:
        return None


def start_run(launch: Launch) -> tuple[str, Client]:
    """The socket listens before the process starts, so there is nothing to wait for or race against."""
    run = secrets.token_hex(3)
    address = socket_path(run)
    with socket.socket(socket.AF_UNIX) as listener, errors_path(run).open("wb") as errors:
        with chdir(address.parent):  # a socket's whole address may hold only about 100 bytes
            listener.bind(address.name)
        address.chmod(0o600)
        listener.listen()
        # -P keeps the Twin's folder off the import path.
        command = [sys.executable, "-P", "-m", _SERVER, run, str(listener.fileno())]
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=errors,
            stderr=errors,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdin
        with process.stdin:
            process.stdin.write(msgspec.json.encode(launch))
        client = Client(address)
        if launch.browsing:
            address.unlink()  # it is no run, and is for this client alone
        return run, client


def live_runs() -> list[RunStatus]:
    """Oldest first."""
    found = []
    for address in state_folder("live").glob("*.sock"):
        try:
            started = address.stat().st_mtime
            with closing(Client(address)) as client:
                found.append((started, client.call(GetStatus())))
        except (ConnectionError, FileNotFoundError) as problem:
            if isinstance(problem.__cause__, ConnectionRefusedError):  # its process was killed
                address.unlink(missing_ok=True)
                token_path(address.stem).unlink(missing_ok=True)
    return [status for _, status in sorted(found, key=lambda pair: pair[0])]


def find_run(name: str) -> str:
    """By its id or its mission's name. No name means the only one."""
    runs = live_runs()
    matches = [status.run for status in runs if name in ("", status.run, status.name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(error("bad-run", f"several runs match; name one of {', '.join(matches)}"))
    fix = advice(name, (status.run for status in runs), "list them with `luncosim-tui runs`")
    raise InputError(error("bad-run", f"no run {name} is live; {fix}" if name else "no run is live; start one"))


def wait_for_exit(client: Client) -> None:
    """The connection ends once the record is closed."""
    with suppress(ConnectionError):
        while True:
            client.call(Ping())
            time.sleep(_POLL_S)
