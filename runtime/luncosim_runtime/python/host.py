"""The process of a program that runs apart. Nothing imports this."""

import pickle
import sys
import threading
import zlib

import msgspec

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.child import Parent
from luncosim_runtime.python.code import Ask, Job, Reply
from luncosim_runtime.python.forms import RUNNERS
from luncosim_runtime.python.reading import Reading
from luncosim_runtime.python.watchdog import watch


def _numpy_state() -> bytes:
    return pickle.dumps(sys.modules["numpy"].random.get_state())


def main() -> None:
    parent = Parent()
    encode, decode = msgspec.msgpack.encode, msgspec.msgpack.decode
    in_threads: list[BaseException] = []
    threading.excepthook = lambda it: in_threads.extend([it.exc_value] if isinstance(it.exc_value, Exception) else [])
    parent.send(Ask.LOAD, encode(Reply()))
    for ask, body in parent:
        reply = Reply()
        try:
            if ask == Ask.LOAD:
                job = decode(body, type=Job)
                watch(runner := RUNNERS[job.code.form](job))
                (reading := Reading(job)).install()
            elif ask == Ask.DESCRIBE:
                reply.ports = list(runner.describe())
            elif ask == Ask.START:
                if job.seeds_numpy:
                    import numpy as np

                    np.random.seed(zlib.crc32(f"{job.seed} {job.path}".encode()))
                    undrawn = _numpy_state()
                inputs, parameters = decode(body)
                runner.job = msgspec.structs.replace(job, parameters=parameters)
                reply.outputs = list(runner.start(inputs))
            elif ask == Ask.DRAWS:
                reply.outputs = [float(runner.modules.has_drawn() or (job.seeds_numpy and _numpy_state() != undrawn))]
            else:
                reply.outputs = list(runner.guarded(runner.step, *decode(body)))
            if in_threads:
                raise runner.fault(in_threads[0])
        except FaultError as fault:
            reply.fault = fault.kind, fault.message, fault.at, fault.variable
        reply.sought, reply.seen = reading.conclude(), reading.newly_seen()
        if cause := reading.fault:
            reply.fault = cause.kind, cause.message, cause.at, cause.variable
        reply.printed = runner.printed
        parent.send(ask, encode(reply))
        runner.printed.clear()


sys.dont_write_bytecode = True
main()
