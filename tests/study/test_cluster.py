"""Studies on a real Dask scheduler, whose workers cannot see the Twin where the machine has mount namespaces."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import dask
import psutil
import pytest
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.studies import StudyJob, Trial
from luncosim_runtime.study import bundle, cluster, cluster_link
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.cluster import ClusterWorkers
from twins import HEADER, MODELS, prim, program, ticking, wire, write_twin

SCENE = "".join([
    ticking(0.25),
    program("Ramp", "linked/Ramp.mo"),
    program("Gain", "Scaled.mo", "double inputs:k = 1", "int inputs:n = 1", wire("inputs:u", "/Ramp.outputs:y")),
    program("Policy", "policy.rhai"),
    prim(
        "Extra",
        'variantSet "kind" = {\n"none" {\n}\n"inverse" (references = @extra.usda@</Inverse>) {\n}\n}',
        meta='prepend variantSets = "kind"\nvariants = {\nstring kind = "none"\n}',
    ),
])  # fmt: skip
FILES = {
    "real/Ramp.mo": MODELS["Ramp.mo"],
    "Scaled.mo": "model Scaled\n  parameter Real k = 1;\n  parameter Integer n = 1;\n  input Real u;\n"
    "  output Real y;\n  Real parts[n] = fill(Parts.half * k * u, n);\nequation\n  y = sum(parts);\nend Scaled;",
    "Parts/package.mo": "package Parts\n  constant Real half = 0.5;\nend Parts;",
    "extra.usda": HEADER + program("Inverse", "lunco://Inverse.mo", "double inputs:u = 0"),
    "policy.rhai": 'fn on_start(me) { let name = "mod" + "ule"; import name as m; m::check(); }',
    ".cache/module.rhai": "fn check() { 1 }",
    "rig.sysml": """
        package Rig {
            part def Unit { attribute level : ScalarValues::Real; }
            requirement <'R1'> low { subject unit : Unit; require constraint { unit.level <= 5 } }
            verification def Test { subject unit : Unit; objective { verify low; } }
            verification def Other { subject unit : Unit; objective { verify low; } }
        }
        """,
    **{
        f"{case}.verify.yaml": f"case: Rig::{case}\nscene: {scene}.usda\nuntil: 2\n"
        "measures:\n  unit.level: {port: /Gain.y, take: last}\n"
        for case, scene in (("Test", "scene"), ("Other", "other"))
    },
    **dict.fromkeys(["other.usda", ".env", "notes.txt", ".git/hooks/hook.rhai", "Unused.mo"], "private"),
}


class Node(NamedTuple):
    pid: int
    address: str
    folder: Path

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def leftovers(self):
        return [*self.folder.rglob("luncosim-study-*"), *psutil.Process(self.pid).children()]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    home = tmp_path_factory.mktemp("client")
    twin = write_twin(home / "jumeau é", SCENE, FILES)
    (twin / "linked").symlink_to(twin / "real")
    (home / "library").mkdir()
    (home / "library/Inverse.mo").write_text(MODELS["Inverse.mo"])
    return StudyJob(Launch(str(twin), libraries=[str(home / "library")]), "Rig::Test")


@pytest.fixture(scope="module")
def farm(job):
    command = [sys.executable, "-P", str(Path(__file__).with_name("cluster_farm.py"))]
    hiding = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', Path(job.launch.target).parent]
    if shutil.which("unshare") and not subprocess.run([*hiding, "true"], capture_output=True).returncode:
        command = hiding + command
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.fixture
def start(farm, tmp_path):
    """Starts a scheduler, or a worker for one."""
    nodes = []

    def start(scheduler=None, **options):
        (folder := tmp_path / f"node{len(nodes)}").mkdir()
        options |= {"folder": str(folder), "scheduler": scheduler and scheduler.address}
        print(json.dumps(options), file=farm.stdin, flush=True)
        pid, address = farm.stdout.readline().split()
        nodes.append(Node(int(pid), address, folder))
        return nodes[-1]

    yield start
    for node in nodes:
        node.kill()


def trial(number, **more):
    return Trial(number, values={"/Gain.inputs:k": str(number / 4)}, **more)


def timeless(results):
    return sorted((replace(result, wall_s=0) for result in results), key=lambda result: result.number)


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(1200))


def test_results_equal_one_process_though_a_worker_is_killed(job, start, capfd, monkeypatch):
    monkeypatch.setattr(cluster, "MAX_BATCH", 3)
    trials = [
        *map(trial, range(1, 41)),
        trial(41, variants={"/Extra:kind": "inverse"}),
        Trial(42, values={"/Gain.inputs:n": "3"}),
        Trial(43, values={"/Gain.inputs:typo": "1"}),
        trial(44, variants={"/Extra:kind": "typo"}),
    ]
    local = timeless(map(Bench(job).run, trials))
    scheduler = start()
    victim = start(scheduler)
    with closing(ClusterWorkers(job, scheduler.address, [])) as workers:
        running = workers.run(trials)
        results = [next(running)]
        survivor = start(scheduler, threads=2)
        time.sleep(cluster._ROLL_CALL_SECONDS)
        while not survivor.leftovers():  # until it has joined in
            results.append(next(running))
        victim.kill()
        results += running
        kept = {file.name for file in survivor.folder.glob("**/cache/luncosim-tui/modelica/*")}
        assert kept == {entry.name for entry in workers._bundle.entries if entry.kind == "model"}, "it compiled"
    assert timeless(results) == local
    held = 2 - 0.25  # the ramp, as the gain took it at the start of its last period
    levels = [result.requirements[0].observed for result in local[:40]]
    assert levels == pytest.approx([0.5 * number / 4 * held for number in range(1, 41)])
    assert [result.status for result in local[40:]] == ["fault", "finished", "refused", "refused"]
    assert local[40].problem.file == f"{job.launch.libraries[0]}/Inverse.mo"
    assert not survivor.leftovers()
    assert eventually(lambda: not list(victim.folder.rglob("luncosim-study-*")))
    assert not capfd.readouterr().out


def test_deadly_trials_are_faults_and_spare_the_others(job, start):
    scheduler = start()
    for _ in range(cluster.MAX_LOSSES + 1):
        start(scheduler)
    with closing(ClusterWorkers(job, scheduler.address, [])) as workers:
        lost, *sound = timeless(workers.run([trial(1, seed=666), *map(trial, range(2, 9))]))
        (crashed,) = workers.run([trial(9, seed=667)])
    assert (lost.status, lost.problem.code) == ("fault", "lost-worker")
    assert (crashed.status, crashed.problem.code) == ("fault", "crashed")
    assert [(result.number, result.status) for result in sound] == [(number, "finished") for number in range(2, 9)]


def test_it_reads_little_ahead_and_reports_a_lost_scheduler(job, start, caplog):
    scheduler = start()
    worker = start(scheduler, idle=0.5)
    numbers = count(1)
    with closing(ClusterWorkers(job, scheduler.address, [])) as workers:
        running = workers.run(map(trial, numbers))
        assert len(list(islice(running, 3))) == 3
        assert next(numbers) <= 3 + 3 * cluster.MAX_BATCH
        scheduler.kill()
        with pytest.raises(InputError, match="the scheduler was lost"):
            list(running)
    assert eventually(lambda: not list(worker.folder.rglob("luncosim-study-*")))
    assert not caplog.records


def test_no_worker_and_an_unlike_worker_are_refused(job, start, monkeypatch):
    monkeypatch.setattr(cluster, "MAX_WAIT_SECONDS", 0)
    scheduler = start()
    with closing(ClusterWorkers(job, scheduler.address, [])) as workers:
        with pytest.raises(InputError, match="has had no worker"):
            list(workers.run([trial(1)]))
        old = start(scheduler, claims={"casadi": "3.0"})
        with pytest.raises(InputError, match=rf"worker {old.address} has casadi 3\.0, not"):
            list(workers.run([trial(1)]))


def test_an_unreachable_scheduler_and_a_missing_extra_are_refused(job, monkeypatch):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: cannot reach"):
            ClusterWorkers(job, address, [])
        with pytest.raises(InputError, match="with the certificates"):
            ClusterWorkers(job, address.replace("tcp", "tls"), [])
        monkeypatch.setattr(cluster_link, "find_spec", lambda name: None)
        with pytest.raises(InputError, match=r"luncosim-tui\[cluster\]"):
            ClusterWorkers(job, address, [])


def test_unrelated_files_stay_and_the_size_is_limited(job, monkeypatch):
    gathered = bundle.Bundle(job, [])
    assert gathered.cover(trial(1)) is None
    assert "module.rhai" in [Path(entry.name).name for entry in gathered.entries]
    assert not [entry.name for entry in gathered.entries if entry.content == b"private"]
    monkeypatch.setattr(bundle, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="run without --cluster"):
        bundle.Bundle(job, [])


def test_an_absolute_address_is_refused_at_its_line(job, tmp_path):
    twin = write_twin(tmp_path, SCENE.replace("linked/", f"{tmp_path}/real/"), FILES)
    with pytest.raises(InputError, match=r"scene\.usda:\d+: .* is an absolute path"):
        bundle.Bundle(StudyJob(Launch(str(twin)), job.case), []).cover(trial(1))
