"""Forks a scheduler or a worker on loopback for each line of input, so that Dask is imported only once."""

import asyncio
import json
import os
import signal
import sys

from distributed import Scheduler, Worker

from luncosim_core.build import build_identity
from luncosim_runtime.study import cluster_worker
from luncosim_runtime.study.cluster_process import Process

KILLS_WORKER, KILLS_PROCESS = 666, 667  # seeds
ask, versions = Process.ask, build_identity()


def ask_or_die(process, question):
    seed = getattr(question, "seed", 0)
    if seed == KILLS_WORKER:
        os.kill(os.getpid(), signal.SIGKILL)
    if seed == KILLS_PROCESS:
        process.kill()
    return ask(process, question)


async def serve(folder, scheduler=None, threads=1, claims=(), idle=300):
    os.chdir(folder)
    os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", XDG_STATE_HOME=f"{folder}/state")
    versions.update(claims)
    Process.ask, cluster_worker.MAX_IDLE_SECONDS = ask_or_die, idle
    quiet = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if scheduler:
        node = await Worker(scheduler, nthreads=threads, local_directory=folder, memory_limit=0, **quiet)
    else:
        node = await Scheduler(port=0, **quiet)
    print(os.getpid(), node.address, flush=True)
    await node.finished()


for line in sys.stdin:
    if not os.fork():
        try:
            asyncio.run(serve(**json.loads(line)))
        finally:
            os._exit(0)
