"""Starts and finds background runs. Each listens on a socket in a folder that only its owner can enter."""

import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import chdir, closing, suppress
from pathlib import Path

import msgspec

from luncosim_core.client import Client, RunLink, dial
from luncosim_core.commands import CommandError, Exit, GetStatus, Ping
from luncosim_core.commands.shifts import TakeControl
from luncosim_core.diagnostics import InputError, advice, error
from luncosim_core.folders import state_folder
from luncosim_core.launch import Launch
from luncosim_core.readings import RunStatus
from luncosim_core.shared_socket import group_to_admit, remove_shared, shared_sockets

_SERVER = "luncosim_runtime"
_POLL_S = 0.02
_SHARED_PATIENCE_S = 5.0  # another account's process must not hold up a listing for long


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
    if launch.group:
        group_to_admit(launch.group)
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


def wait_until_loaded(client: RunLink, progress: Callable[[str], None] = lambda _step: None) -> RunStatus:
    """Raises InputError with what preflight refused."""
    while (status := client.call(GetStatus())).state == "loading":
        progress(status.progress)
        time.sleep(_POLL_S)
    if status.state == "refused":
        raise InputError(*status.diagnostics)
    return status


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
                remove_shared(address.stem)
    return [status for _, status in sorted(found, key=lambda pair: pair[0])]


def shared_runs() -> list[tuple[str, RunStatus]]:
    """Those that other accounts serve to one of this account's groups, each with its owner."""
    found = []
    for shared in shared_sockets():
        with (
            suppress(ConnectionError, CommandError, msgspec.ValidationError),
            closing(Client(shared.path, _SHARED_PATIENCE_S)) as client,
        ):
            found.append((shared.owner, msgspec.structs.replace(client.call(GetStatus()), run=shared.run)))
    return found


def address_of(run: str) -> Path:
    """Of a run of this account's, or else of a shared one."""
    own = socket_path(run)
    shared = [] if own.exists() else [it for it in shared_sockets() if it.run == run]
    if len(shared) > 1:
        owners = " and ".join(it.owner for it in shared)
        raise InputError(error("bad-run", f"{owners} each claim to serve {run}; ask its owner to start it again"))
    return shared[0].path if shared else own


def is_listening(run: str) -> bool:
    """True also of a run that is too busy to answer."""
    try:
        dial(address_of(run), _SHARED_PATIENCE_S).close()
    except ConnectionError as problem:
        return isinstance(problem.__cause__, BlockingIOError | TimeoutError)
    return True


def find_run(name: str) -> str:
    """By its id or its mission's name. No name means the only one, and never another account's."""
    runs = live_runs()
    matches = [status.run for status in runs if name in ("", status.run, status.name)]
    shared = [] if matches else [status for _, status in shared_runs()]
    matches += [status.run for status in shared if name and name in (status.run, status.name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(error("bad-run", f"several runs match; name one of {', '.join(matches)}"))
    if shared and not name:
        names = ", ".join(status.run for status in shared)
        raise InputError(error("bad-run", f"no run of yours is live; name one that is shared with you: {names}"))
    fix = advice(name, (status.run for status in [*runs, *shared]), "list them with `luncosim-tui runs`")
    raise InputError(error("bad-run", f"no run {name} is live; {fix}" if name else "no run is live; start one"))


def fate_of(run: str) -> str:
    """What to say of a run that no longer answers."""
    log = errors_path(run)
    if is_listening(run):
        return f"the run has stopped answering, but its process is there; try `luncosim-tui attach {run}`"
    with suppress(OSError):  # a process that is ending may remove its log at any moment
        if log.stat().st_size:
            return f"the run's process has ended; see {log}"
    if log.is_file() or address_of(run).exists():  # a process that ends by itself leaves neither
        return "the run's process was killed; `luncosim-tui resume RECORD` continues it"
    return "the run's process has ended; it finished, or was stopped from elsewhere"


def end_run(client: Client, *, force: bool = False) -> None:
    """Raises CommandError if another operator holds control, unless it is forced."""
    with suppress(ConnectionError):
        if force and client.call(GetStatus()).controller:
            client.call(TakeControl(force=True))
        client.call(Exit())
        wait_for_exit(client)


def wait_for_exit(client: RunLink) -> None:
    """The connection ends once the record is closed."""
    with suppress(ConnectionError):
        while True:
            client.call(Ping())
            time.sleep(_POLL_S)
