"""Answers the runtime's requests until it closes or goes away."""

import io
from contextlib import redirect_stdout, suppress

import msgspec
import numpy as np

from luncosim_runtime.cosim.child import Parent
from luncosim_runtime.fmi.protocol import SPAN, Kind, Plan, Report, SavedInstance


def main() -> None:
    parent = Parent()
    with redirect_stdout(io.StringIO()):  # on Arm, FMPy prints while it loads
        from luncosim_runtime.fmi.host.fmi2 import Fmi2
        from luncosim_runtime.fmi.host.fmi3 import Fmi3
        from luncosim_runtime.fmi.host.instance import FailedError, Instance

    def report(kind: Kind, content: Report) -> None:
        parent.send(kind, msgspec.msgpack.encode(content))

    instance: Instance | None = None
    parent.send(Kind.DONE)
    for kind, body in parent:
        try:
            if kind == Kind.LOAD:
                plan = msgspec.msgpack.decode(body, type=Plan)
                instance = (Fmi2 if plan.interface.version == 2 else Fmi3)(plan)
                parent.send(Kind.DONE)
            elif kind == Kind.CLOSE:
                with suppress(FailedError):
                    if instance:
                        instance.close()
                parent.send(Kind.CLOSE)
            elif kind == Kind.SAVE:
                assert instance is not None
                parent.send(Kind.DONE, msgspec.msgpack.encode(instance.save()))
            elif kind == Kind.RESTORE:
                assert instance is not None
                instance.restore(msgspec.msgpack.decode(body, type=SavedInstance))
                parent.send(Kind.DONE)
            else:
                assert instance is not None
                if kind == Kind.STEP:
                    start, end = SPAN.unpack_from(body)
                    instance.rows.clear()
                    instance.advance(start, end, np.frombuffer(body, offset=SPAN.size))
                    if instance.rows:
                        parent.send(Kind.ROWS, np.array(instance.rows).tobytes())
                else:
                    instance.initialise(np.frombuffer(body))
                outputs = instance.outputs()
                for notice in instance.take_notices():
                    report(*notice)
                parent.send(Kind.DONE, outputs)
        except FailedError as failure:
            report(Kind.FAILED, failure.report)


main()
