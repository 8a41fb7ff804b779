"""Times every command and front door on a small Twin, on `lander-rover-3d`, and on ten of it in one scene.

A command's figure is the processor time of all its processes, with warm caches. Its baseline is a process that only
imports the third-party libraries that the command loaded. Runs are short, so that all else that a command does shows.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil
from fleet import write_fleet

from luncosim_core.client import Client
from luncosim_core.commands import GetStatus
from luncosim_core.registry import address_of

_DROP = Path(__file__).parents[1] / "tests/cli/cases/drop"
_UNTIL_S = 0.5
_REQUESTS = 100
_BEST_OF = 5
_NOISE_S = 0.04
_NOTING_MODULES = """
import atexit, os, sys
def note():
    names = [name for name, it in list(sys.modules.items()) if "-packages" in (getattr(it, "__file__", "") or "")]
    with open(os.environ["MODULES_FILE"], "w") as file:
        file.write(" ".join(name for name in names if not name.startswith(("luncosim", "_"))))
atexit.register(note)
"""
_COMMAND = "from luncosim_tui.cli import main; sys.exit(main())"
_PYTHON = f"from luncosim_tui import client; client.run(sys.argv[1], until={_UNTIL_S})"
_FIRST_TICK = """
import time
from luncosim_core.lazy_imports import importing
with importing():
    from luncosim_runtime.control.jobs import headless
to_end = headless.to_end
headless.to_end = lambda *run, **options: print(time.process_time(), file=sys.stderr) or to_end(*run, **options)
"""


class Subject(NamedTuple):
    folder: Path
    case: str
    requirement: str
    varied: str


class Cost(NamedTuple):
    seconds: float
    libraries: tuple[str, ...]
    out: str = ""
    errors: str = ""


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _libraries() -> tuple[str, ...]:
    return tuple(Path(os.environ["MODULES_FILE"]).read_text().split())


def _python(code: str, *arguments: object) -> Cost:
    before, command = _children_s(), [sys.executable, "-c", _NOTING_MODULES + code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL)
    # Runs this short fail their requirements, which is exit code 1. `test` has no verdict to find in them.
    if done.returncode > 1 + (arguments[:1] == ("test",)) or "Traceback" in done.stderr or "internal" in done.stderr:
        raise RuntimeError(f"{arguments}: {done.stderr}")
    return Cost(_children_s() - before, _libraries(), done.stdout, done.stderr)


def _command(*arguments: object) -> Cost:
    return _python(_COMMAND, *arguments)


def _importing(libraries: tuple[str, ...]) -> str:
    return f"for name in {libraries!r}: name in sys.modules or __import__(name)\n"


@cache
def _baseline_s(libraries: tuple[str, ...]) -> float:
    return _python(_importing(libraries)).seconds


def _first_tick(target: object) -> None:
    ours, theirs = [], []
    for _ in range(_BEST_OF):
        cost = _python(_FIRST_TICK + _COMMAND, "run", target, "--until", _UNTIL_S)
        ours.append(float(cost.errors.split()[0]))
        theirs.append(float(_python(_importing(cost.libraries) + "import time; print(time.process_time())").out))
    print(f"{Path(str(target)).name:14}{min(ours):6.2f} s, {min(ours) / min(theirs):.2f} times {min(theirs):.2f} s")


def _commands(subject: Subject) -> Iterator[tuple[str, Cost]]:
    twin, record, study = subject.folder, subject.folder / "run.lunrec", subject.folder / "few.study.yaml"
    yield "check", _command("check", twin)
    yield "run", _command("run", twin, "--out", record)
    yield "verify", _command("verify", twin, "--all")
    yield "verify, current", _command("verify", twin)
    yield "coverage", _command("coverage", twin)
    yield "report", _command("report", twin, "--out", twin / "report.html")
    yield "trace", _command("trace", subject.requirement, twin)
    yield "test", _command("test", twin / f"{'drop' if twin.name == 'drop' else 'fleet'}.usda", "--max-ticks", 30)
    yield "export", _command("export", record, "--out", twin / "run.csv")
    yield "diff", _command("diff", record, record)
    yield "replay", _command("replay", record)
    yield "runs", _command("runs")
    study.write_text(f"case: {subject.case}\nruns: 2\nvary:\n  {subject.varied}\n")
    yield "study, one worker", _command("study", study, "--jobs", 1)
    yield "Python's run", _python(_PYTHON, twin)


@contextmanager
def _served(twin: Path) -> Iterator[tuple[dict[str, Any], Cost]]:
    """The run is no child of `serve`, so its time is read from its own process."""
    cost = _command("serve", twin, "--api", 0, "--until", 0, "--json")
    served = json.loads(cost.out)
    words = ["luncosim_runtime", served["run"]]
    try:
        (server,) = (it for it in psutil.process_iter(["cmdline"]) if words == (it.info["cmdline"] or [])[3:5])
        yield served, cost._replace(seconds=cost.seconds + sum(server.cpu_times()[:2]))
    finally:
        _command("stop", served["run"])


def _median_ms(request: Callable[[], object]) -> float:
    times = []
    for _ in range(_REQUESTS):
        began = time.perf_counter()
        request()
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def _over_socket(served: dict[str, Any]) -> float:
    with closing(Client(address_of(served["run"]))) as client:
        return _median_ms(lambda: client.call(GetStatus()))


def _over_http(served: dict[str, Any]) -> float:
    body = json.dumps({"type": "ExecuteCommand", "command": "GetStatus", "params": {}})
    with closing(HTTPConnection(urlsplit(served["api"]["url"]).netloc)) as link:

        def request() -> None:
            link.request("POST", "/api/commands", body, {"Authorization": f"Bearer {served['api']['token']}"})
            reply = link.getresponse()
            assert reply.read() and reply.status == 200

        return _median_ms(request)


def _over_mcp(served: dict[str, Any]) -> tuple[float, Cost]:
    """A request's time, and the cost of the server with all its requests."""
    before = _children_s()
    command = [sys.executable, "-c", _NOTING_MODULES + _COMMAND, "mcp", "--run", served["run"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as server:

        def ask(method: str, **params: object) -> None:
            assert server.stdin and server.stdout
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            assert not json.loads(server.stdout.readline())["result"].get("isError")

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        median = _median_ms(lambda: ask("tools/call", name="get_status", arguments={}))
        server.communicate()
    return median, Cost(_children_s() - before, _libraries())


def _measure(subject: Subject) -> tuple[dict[str, Cost], dict[str, float]]:
    costs = dict(_commands(subject))
    with _served(subject.folder) as (served, cost):
        costs["serve"] = cost._replace(libraries=(*costs["run"].libraries, "aiohttp.web"))
        costs["call"] = _command("call", "GetStatus", "--run", served["run"])
        doors = {"Python": _over_socket(served), "HTTP": _over_http(served)}
        doors["MCP"], costs["mcp"] = _over_mcp(served)
    return costs, doors


def main(folder: Path) -> None:
    os.environ |= {"XDG_STATE_HOME": str(folder / "state"), "MODULES_FILE": str(folder / "modules")}
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    drop = shutil.copytree(_DROP, folder / "drop")
    subjects = [Subject(drop, "Drop::DropTest", "D1", "/Drop/Probe.physics:mass: {uniform: [9, 11]}")]
    for copies in (1, 10):
        write_fleet(fleet := folder / f"fleet-{copies}", copies, _UNTIL_S)
        subjects.append(Subject(fleet, "Copy0::Landing", "0-L3-1", "/Mission0/Rover.physics:mass: {uniform: [85, 90]}"))
    for target in ("lander-rover", drop, subjects[1].folder):  # to fill the caches
        _command("run", target, "--until", 0)
    _command("check", subjects[1].folder)
    print(f"To the first tick of `run`, and to the end of its libraries' imports, best of {_BEST_OF}")
    _first_tick("lander-rover")
    _first_tick(drop)
    costs, doors = zip(*map(_measure, subjects), strict=True)
    print(
        f"\n{'Seconds (imports)':18}{'drop':>14}{'one mission':>14}{'ten missions':>14}  ten over one, net of imports"
    )
    for name in costs[0]:
        pairs = [(its[name].seconds, _baseline_s(its[name].libraries)) for its in costs]
        _, one, ten = (seconds - baseline for seconds, baseline in pairs)
        cells = "".join(f"{seconds:7.2f} ({baseline:.2f})" for seconds, baseline in pairs)
        print(f"{name:18}{cells}{f'{ten / one:6.1f}' if one > _NOISE_S else ''}")
    print("\nA status request, median ms of wall time. The others add their hop to Python's, which is the bare socket")
    for name in doors[0]:
        print(f"{name:18}" + "".join(f"{its[name]:14.2f}" for its in doors))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
