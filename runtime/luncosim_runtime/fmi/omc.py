"""The process that talks to omc through OMPython, which would wait for ever on an omc that has died."""

import os
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from luncosim_runtime.cosim.child import Parent
from luncosim_runtime.fmi.protocol import Kind

FMU_NAME = "model"
# omc fixes the tolerance in the build. It is tight because CVODE starts again at first order after every event.
TOLERANCE = 1e-8


class OmcJob(msgspec.Struct, frozen=True):
    omc: str
    class_name: str
    sources: tuple[tuple[str, str], ...]  # each file's name and text, a package before its members


def _start(omc: Path) -> Any:
    from OMPython import OMCSessionLocal

    home = omc.parent.parent
    if omc != home / "bin" / "omc":  # the only place where OMPython looks
        home = Path("home").absolute()
        (home / "bin").mkdir(parents=True)
        (home / "bin" / "omc").symlink_to(omc)
    threading.Thread(target=_follow_omc, daemon=True).start()
    return OMCSessionLocal(omhome=home)


def _build(session: Any, job: OmcJob) -> str:
    """Leave the FMU in the present folder, and return the flattened model."""
    ask, escape = session.sendExpression, session.escape_str
    # A library that only this user's omc has would escape the cache key and the record.
    ask(f'setModelicaPath("{escape(str(Path.cwd()))}")')
    # By default the FMU would take one Euler step for each period, with no error control.
    ask('setCommandLineOptions("--fmiFlags=s:cvode")')
    for name, text in job.sources:
        ask(f'loadString("{escape(text)}", "{escape(name)}", uses=false)')
    ask(f"addClassAnnotation({job.class_name}, annotate=experiment(Tolerance={TOLERANCE}))")
    flat: str = ask(f"instantiateModel({job.class_name})", parsed=False)
    ask(f'buildModelFMU({job.class_name}, version="2.0", fmuType="cs", fileNamePrefix="{FMU_NAME}")', parsed=False)
    return flat


def _follow_omc() -> None:
    """End this process when omc, its only child, ends, with omc's log as the last words."""
    while True:
        try:
            _, status = os.wait()
            break
        except ChildProcessError:  # not started yet
            time.sleep(0.05)
    for log in Path(tempfile.gettempdir()).glob("openmodelica.*.log"):
        os.write(2, log.read_bytes())
    os._exit(abs(os.waitstatus_to_exitcode(status)))


def main() -> None:
    parent = Parent()
    tempfile.tempdir = os.environ["TMPDIR"] = str(Path.cwd())
    for _, body in parent:
        job = msgspec.json.decode(body, type=OmcJob)
        try:
            session = _start(Path(job.omc))
            parent.send(Kind.DONE, _build(session, job).encode())
        except Exception as problem:  # omc's own messages are in its text
            parent.send(Kind.FAILED, str(problem).encode(errors="replace"))


if __name__ == "__main__":
    main()
